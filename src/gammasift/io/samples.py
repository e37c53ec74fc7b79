"""What readers of spectra produce, before it is sorted into runs."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.core.channels import Calibration
from gammasift.core.checks import MAX_SPECTRUM_S, require
from gammasift.core.errors import InputError
from gammasift.io.limits import check_cells

FOREGROUND, BACKGROUND = "Foreground", "Background"
MOST_COUNTS = 1e18


@dataclass(frozen=True, eq=False)
class Sample:
    """What one detector recorded over one interval. A time that is not given is zero."""

    counts: Floats
    calibration: Calibration | None
    real_s: float = 0.0
    live_s: float = 0.0
    start: datetime | None = None
    kind: str = FOREGROUND
    """Or "Background", "Calibration", "IntrinsicActivity" or "Derived"."""
    number: int = 0
    detector: str = ""
    neutrons: float | None = None
    position_deg: tuple[float, float] | None = None
    clock_s: float | None = None
    """Takes the place of `start` where the file's clock gives no date."""

    def __post_init__(self) -> None:
        check_cells(1, len(self.counts))
        require(
            ((self.counts >= 0) & (self.counts < MOST_COUNTS)).all(),
            "counts are negative or not numbers; a net spectrum can't be analysed",
        )
        # Instruments write -1 for a time that they didn't measure.
        for name in ("real_s", "live_s"):
            seconds = getattr(self, name)
            require(not seconds > MAX_SPECTRUM_S, "a spectrum is over ten years long")
            object.__setattr__(self, name, float(seconds) if seconds > 1e-6 else 0.0)


def numbers_in(values: Any, what: str) -> Floats:
    """A list of numbers, or of their spellings, from a parsed file."""
    try:
        array = np.array(values, np.float64)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(f"{what} holds something that is no number") from error
    require(array.ndim == 1, f"{what} is missing, or is no list of numbers")
    return array


def number_in(value: Any, what: str) -> float:
    """Zero for one that is absent."""
    return float(numbers_in([value or 0], what)[0])
