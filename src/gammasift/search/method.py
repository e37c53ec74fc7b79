"""What every search method offers."""

from dataclasses import dataclass
from typing import Protocol

from gammasift.core.data import Waterfall
from gammasift.core.detector import Detector
from gammasift.core.results import Alarm, DetectionLimit, Finding
from gammasift.physics.labels import CATEGORY

CLUSTER_S = 20.0
"""The published methods join alarms that are this close."""


@dataclass(frozen=True)
class Candidate:
    """A scored stretch of time. Deciding what its score stands for is not the method's job."""

    peak_s: float
    start_s: float
    stop_s: float
    findings: tuple[Finding, ...]
    score: float


def overlap(one: Candidate | Alarm, other: Candidate | Alarm) -> bool:
    return one.start_s <= other.stop_s and other.start_s <= one.stop_s


def plain_findings(label: str) -> tuple[Finding, ...]:
    return (Finding(label, CATEGORY[label]),)


@dataclass(frozen=True)
class Scan:
    candidates: tuple[Candidate, ...]
    detector: Detector
    background_counts_per_s: float
    steady: tuple[Candidate, ...] = ()
    """Sources that are there for the whole stretch."""
    detection_limits: tuple[DetectionLimit, ...] = ()
    gain: float = 1.0
    """The mean of recorded over true energy, as the natural lines show it."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Setup:
    library: str = "all"
    detector: Detector | None = None
    description: str = ""


class Method(Protocol):
    def scan(self, waterfall: Waterfall, least_score: float) -> Scan:
        """Search one stretch of a run, and return what scores `least_score` or more."""
