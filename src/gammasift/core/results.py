"""What a search finds."""

from dataclasses import dataclass

from gammasift.core.detector import Detector

UNKNOWN = "unknown"
NEUTRONS = "neutrons"
SATURATED = "saturated"
OWN_ACTIVITY = "own activity"

CATEGORIES = ("NuclearMaterial", "Neutron", "Industrial", "Unknown", "Medical", "NORM")
"""From most to least serious."""


@dataclass(frozen=True)
class Finding:
    """One nuclide in an alarm, and the labels that fit nearly as well, best first."""

    label: str
    category: str
    alternatives: tuple[str, ...] = ()
    probabilities: tuple[float, ...] = ()
    """Of the label and then of each alternative, where the method gives them."""

    @property
    def probability_by_label(self) -> dict[str, float]:
        return dict(zip((self.label, *self.alternatives), self.probabilities, strict=False))


@dataclass(frozen=True)
class Alarm:
    """One pass. Times are from the start of the record."""

    peak_s: float
    start_s: float
    stop_s: float
    findings: tuple[Finding, ...]
    score: float
    false_alarms_per_hour: float
    """How often background alone reaches this score."""
    latitude_deg: float | None = None
    longitude_deg: float | None = None

    def __post_init__(self) -> None:
        if not self.start_s <= self.peak_s <= self.stop_s or not self.findings:
            raise ValueError("an alarm needs a finding, and a peak between its start and stop")

    @property
    def most_serious(self) -> Finding:
        return min(self.findings, key=lambda finding: CATEGORIES.index(finding.category))

    @property
    def label(self) -> str:
        return self.most_serious.label

    @property
    def category(self) -> str:
        return self.most_serious.category

    @property
    def nuclides(self) -> tuple[str, ...]:
        return tuple(finding.label for finding in self.findings)


@dataclass(frozen=True)
class Gap:
    """A stretch that was not searched: "no data", or "learning" the background."""

    start_s: float
    stop_s: float
    cause: str = "no data"


@dataclass(frozen=True)
class DetectionLimit:
    """The net count rate at closest approach that raises an alarm 95 times in 100."""

    label: str
    peak_counts_per_s: float
    pass_fwhm_s: float


@dataclass(frozen=True)
class SearchResult:
    """Everything found in one run."""

    file: str
    run: int
    method: str
    settings: dict[str, str | float | None]
    duration_s: float
    alarms: tuple[Alarm, ...]
    throughout: tuple[Finding, ...]
    gaps: tuple[Gap, ...]
    detection_limits: tuple[DetectionLimit, ...]
    detector: Detector
    background_counts_per_s: float
    notes: tuple[str, ...]
