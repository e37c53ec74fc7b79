"""A detector, as far as templates depend on it."""

from dataclasses import dataclass

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.core.errors import SettingError


@dataclass(frozen=True)
class Detector:
    """`crystal` names a response table, such as "nai-2x4x16"."""

    crystal: str
    fwhm_662_percent: float
    fwhm_power: float = 0.65
    """A scintillator's peaks widen as this power of their energy."""

    def __post_init__(self) -> None:
        if not 0.05 <= self.fwhm_662_percent <= 25:
            raise SettingError("a detector's resolution must be 0.05 to 25% FWHM at 662 keV")

    @property
    def material(self) -> str:
        return self.crystal.split("-")[0]

    def fwhm_kev(self, energy_kev: Floats) -> Floats:
        relative = energy_kev / 661.657
        # Electronic noise sets a semiconductor's width at low energy; light statistics, the rest.
        semiconductor = self.material in ("hpge", "czt")
        shape = np.sqrt(0.35 + 0.65 * relative) if semiconductor else relative**self.fwhm_power
        return np.asarray(6.61657 * self.fwhm_662_percent * shape)
