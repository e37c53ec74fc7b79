"""What a detector recorded."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from gammasift.core.arrays import Floats, Ints, Numbers
from gammasift.core.channels import Calibration, RawEvents, RawWaterfall
from gammasift.core.checks import ascending, check_events, check_rows, require

RawChunks = Callable[[], Iterator[RawEvents] | Iterator[RawWaterfall]]


@dataclass(frozen=True, eq=False)
class Events:
    """Single pulses, in time order, observed from `start_ns` to `stop_ns`."""

    time_ns: Ints
    energy_kev: Floats
    start_ns: int
    stop_ns: int
    columns: Mapping[str, Numbers] = field(default_factory=dict)
    live_share: float = 1.0
    """Of the observed interval."""

    def __post_init__(self) -> None:
        values = (self.energy_kev, *self.columns.values())
        check_events(self.time_ns, values, self.start_ns, self.stop_ns, self.live_share)


@dataclass(frozen=True, eq=False)
class Waterfall:
    """Spectra in time order. A row with no live time is a gap; a spectrum is one row."""

    counts: Numbers
    time_edges_s: Floats
    energy_edges_kev: Floats
    live_s: Floats

    def __post_init__(self) -> None:
        check_rows(self.counts, self.time_edges_s, self.live_s)
        bins = len(self.energy_edges_kev) - 1
        require(self.counts.shape[1] == bins, "counts don't match their edges")
        require(ascending(self.energy_edges_kev), "the energy scale doesn't increase")

    @property
    def duration_s(self) -> float:
        return float(self.time_edges_s[-1] - self.time_edges_s[0])

    @property
    def times_s(self) -> Floats:
        """The middle of each row."""
        return (self.time_edges_s[1:] + self.time_edges_s[:-1]) / 2


@dataclass(frozen=True, eq=False)
class Neutrons:
    """Neutron counts, and how long the counter was live, in each of a series of intervals."""

    times_s: Floats
    counts: Floats
    live_s: Floats

    def __post_init__(self) -> None:
        require(len(self.times_s) == len(self.counts) == len(self.live_s), "bad neutron series")
        require((self.counts >= 0).all(), "neutron counts are negative or not numbers")


@dataclass(frozen=True, eq=False)
class Track:
    """GPS fixes."""

    times_s: Floats
    latitude_deg: Floats
    longitude_deg: Floats

    def __post_init__(self) -> None:
        lengths = {len(self.times_s), len(self.latitude_deg), len(self.longitude_deg)}
        require(len(lengths) == 1 and len(self.times_s), "bad GPS series")


@dataclass(frozen=True, eq=False)
class Recording:
    """One run. `chunks()` yields its gamma data in time order, and can be called again."""

    chunks: Callable[[], Iterator[Events] | Iterator[Waterfall]]
    run: int = 0
    neutrons: Neutrons | None = None
    track: Track | None = None
    description: str = ""
    """Whatever the file says about the instrument."""
    notes: Sequence[str] = ()
    """What the reader left out or had to assume. Events add to it as they are read."""
    raw: RawChunks | None = None
    """The same data in channels, where the file has them."""
    calibration: Calibration | None = None
    """What turns `raw` into `chunks`."""
    background: "Recording | None" = None
    """A background stored in the same file."""
    format: str = ""
    started: datetime | None = None
    timed: bool = True
    """False for a spectrum with neither live nor real time, which is then given one second."""
