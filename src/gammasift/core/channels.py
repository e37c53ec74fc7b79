"""Data in a detector's own channels, and the scale that turns channels into keV."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from gammasift.core.arrays import Floats, Ints, Numbers
from gammasift.core.checks import check_events, check_rows, require

DETECTOR_COLUMN = "detector"
"""The column of events that says which input of a digitiser each came from."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """keV = A + B ch + C ch² ..., where channel n spans n to n + 1, as in N42.

    A scale that is no polynomial has `edges_kev` instead: one more value than there are channels.
    """

    origin: str
    """Where it came from, in words that follow "the energy scale is": "stored in the file"."""
    coefficients: tuple[float, ...] = ()
    edges_kev: Floats | None = None

    def __post_init__(self) -> None:
        values = self.coefficients if self.edges_kev is None else self.edges_kev
        require(len(values) > 1, "an energy scale needs at least two numbers")
        require(np.isfinite(values).all(), "the energy scale holds something that is no number")

    def kev(self, channel: Floats) -> Floats:
        if self.edges_kev is not None:
            return np.interp(channel, np.arange(len(self.edges_kev)), self.edges_kev)
        return np.asarray(np.polyval(self.coefficients[::-1], channel))


@dataclass(frozen=True, eq=False)
class RawEvents:
    """As `Events`, with a channel in place of each energy. Channels need not be whole numbers."""

    time_ns: Ints
    channel: Numbers
    start_ns: int
    stop_ns: int
    columns: Mapping[str, Numbers] = field(default_factory=dict)
    live_share: float = 1.0

    def __post_init__(self) -> None:
        values = (self.channel, *self.columns.values())
        check_events(self.time_ns, values, self.start_ns, self.stop_ns, self.live_share)


@dataclass(frozen=True, eq=False)
class RawWaterfall:
    """As `Waterfall`, with one column for each channel, the overflow channel included."""

    counts: Numbers
    time_edges_s: Floats
    live_s: Floats

    def __post_init__(self) -> None:
        check_rows(self.counts, self.time_edges_s, self.live_s)
