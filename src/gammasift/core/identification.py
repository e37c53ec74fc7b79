"""What is found in a spectrum."""

from dataclasses import dataclass

from gammasift.core.arrays import Floats
from gammasift.core.channels import Calibration
from gammasift.core.detector import Detector


@dataclass(frozen=True)
class Line:
    """A peak. Its counts are above the continuum and the background."""

    kev: float
    net_counts: float
    significance: float


@dataclass(frozen=True)
class Nuclide:
    label: str
    category: str
    score: float
    """Roughly in standard deviations, after allowing for inexact templates."""
    alternatives: tuple[str, ...]
    """Labels that the data can't tell from this one."""
    lines: tuple[Line, ...]
    """The peaks that it accounts for, strongest first."""


@dataclass(frozen=True)
class PeakLimit:
    """The net counts in a nuclide's main peak that would have stood out 95 times in 100."""

    label: str
    kev: float
    net_counts: float


@dataclass(frozen=True, eq=False)
class Curves:
    """Counts in each bin, for drawing."""

    edges_kev: Floats
    measured: Floats
    fitted: Floats
    background: Floats | None


@dataclass(frozen=True)
class Identification:
    """Only background was found if there are no `nuclides` and nothing is `unexplained`."""

    nuclides: tuple[Nuclide, ...]
    unexplained: tuple[Line, ...]
    natural: tuple[str, ...]
    """Natural series that are there, but no more than a background may hold them."""
    detection_limits: tuple[PeakLimit, ...]
    detector: Detector
    live_s: float | None
    curves: Curves
    notes: tuple[str, ...] = ()
    calibration: Calibration | None = None
    file: str = ""
    run: int = 0
    settings: tuple[tuple[str, str | None], ...] = ()

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(nuclide.label for nuclide in self.nuclides)

    @property
    def unexplained_kev(self) -> tuple[float, ...]:
        return tuple(line.kev for line in self.unexplained)


@dataclass(frozen=True)
class FittedLine:
    kev: float
    channel: float
    """Where its peak lies."""
    error_kev: float
    """What the scale makes of that channel, less the line's energy."""


@dataclass(frozen=True)
class Fitted:
    """An energy scale and resolution, and the lines that they rest on."""

    calibration: Calibration
    detector: Detector
    sources: tuple[str, ...]
    lines: tuple[FittedLine, ...]
