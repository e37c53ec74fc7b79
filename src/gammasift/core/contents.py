"""What a reader understood of one run."""

from dataclasses import dataclass
from datetime import datetime

from gammasift.core.channels import Calibration


@dataclass(frozen=True)
class Totals:
    """Of gamma data, overflow included."""

    counts: float
    duration_s: float | None
    """None, like `live_s`, for a spectrum that gives no time."""
    live_s: float | None
    gap_s: float
    """Of the duration, the part in which nothing was recorded."""
    rows: int | None
    """None for events, and 1 for a spectrum."""
    channels: int | None
    """For events, up to the highest that occurs. None for events in keV."""
    energy_range_kev: tuple[float, float] | None
    """None without an energy scale."""


@dataclass(frozen=True)
class Contents:
    file: str
    run: int
    format: str
    description: str
    started: datetime | None
    totals: Totals
    calibration: Calibration | None
    background: Totals | None
    neutron_counts: float | None
    gps_fixes: int
    notes: tuple[str, ...]

    @property
    def kind(self) -> str:
        return {None: "events", 1: "spectrum"}.get(self.totals.rows, "time series")
