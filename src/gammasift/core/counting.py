"""What counting a sample gives, and the efficiency that turns counts into becquerels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from gammasift.core.arrays import Floats, Numbers


@dataclass(frozen=True)
class Estimate:
    value: float
    """Below zero for about half of all samples that hold nothing."""
    sigma: float
    interval: tuple[float, float]
    """Covers the true value with a probability of 95%."""
    decision_threshold: float
    detection_limit: float | None
    """None where the calibration is too uncertain for any amount to be found surely."""


@dataclass(frozen=True)
class CountedLine:
    kev: float
    net_counts: float
    sigma: float


@dataclass(frozen=True)
class Onset:
    """When a nuclide arrived, from the start of the count."""

    time_s: float
    interval_s: tuple[float, float]


@dataclass(frozen=True, eq=False)
class FittedRegion:
    """Part of the spectrum, and its fit, in counts for each bin."""

    edges_kev: Floats
    measured: Floats
    continuum: Floats
    background: Floats
    """The continuum with every other line."""
    signal: Floats


@dataclass(frozen=True)
class NuclideCount:
    nuclide: str
    detected: bool
    counts: Estimate
    """Net counts in all its `lines`."""
    lines: tuple[CountedLine, ...] = ()
    activity_bq: Estimate | None = None
    concentration: Estimate | None = None
    """In becquerels for each of the result's `amount_unit`."""
    activity_withheld: str | None = None
    """Why an efficiency gave no activity."""
    onset: Onset | None = None
    timing: tuple[str, ...] = ()
    """Which kinds of timing weighed the events."""
    regions: tuple[FittedRegion, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class CountResult:
    results: tuple[NuclideCount, ...]
    method: str
    events: float
    live_s: float | None
    fwhm_662_kev: float
    has_blank: bool
    amount_unit: str | None = None
    reference_date: datetime | None = None
    """What activities refer to. None for the start of a count that has no date."""
    notes: tuple[str, ...] = ()
    file: str = ""
    run: int = 0
    settings: tuple[tuple[str, Any], ...] = ()
    scored_events: Callable[[], Iterator[dict[str, Numbers]]] | None = field(
        default=None, repr=False
    )
    """Reads the events again, and yields their columns a chunk at a time. None for a spectrum."""


@dataclass(frozen=True)
class StandardLine:
    kev: float
    counts_per_decay: float
    sigma: float


@dataclass(frozen=True)
class Standard:
    """One certified nuclide, as the detector saw it."""

    nuclide: str
    lines: tuple[StandardLine, ...]
    coincident_share: float | None = None
    """Of its peak counts, those with a prompt pulse in another detector, if there was one."""


@dataclass(frozen=True)
class Efficiency:
    """Of one detector, for samples of one shape and material in one place."""

    standards: tuple[Standard, ...]
    certificate_sigma: float
    """Relative, and taken to be common to all the nuclides."""
    is_far: bool
    """Whether the user stated that summing is negligible."""
    fwhm_662_kev: float
