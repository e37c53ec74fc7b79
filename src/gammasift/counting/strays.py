"""Lines that no table foresaw: a peak or a dip that the fit leaves gets a line of its own."""

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.counting.design import Design
from gammasift.stats.poisson import unskew

_LEAST_Z = 3.7
# In standard deviations of a peak.
_CLEAR_OF_TARGET, _DRAG, _PLAY = 2.0, 30.0, 0.3
_REACH_BINS = 6


class Strays:
    def __init__(self, design: Design) -> None:
        self._design, self._sigma_kev = design, design.sigma_kev(design.kev)
        self.kev, self.areas, self._bounds = np.zeros((3, 0))

    def shapes(self) -> Floats:
        return self._design.profiles(self.kev) * self._bounds[:, None]

    def update(self, fitted: Floats) -> None:
        self.areas = fitted * self._bounds

    def add(self, counts: Floats, residual: Floats, variance: Floats) -> bool:
        design, sigma_kev = self._design, self._sigma_kev
        steps = np.arange(-_REACH_BINS, _REACH_BINS + 1) * np.median(design.width_kev / sigma_kev)

        def smeared(values: Floats, power: int) -> Floats:
            return np.convolve(values, np.exp(-0.5 * power * steps**2))[_REACH_BINS:-_REACH_BINS]

        information = smeared(1 / variance, 2)
        skewness = smeared(variance**-2, 3) / information**1.5
        z = np.abs(unskew(smeared(residual / variance, 1) / np.sqrt(information), skewness))
        is_top = (z > _LEAST_Z) & (z >= np.roll(z, 1)) & (z > np.roll(z, -1))
        is_top &= (
            np.abs(design.kev - design.target_kev[:, None]).min(axis=0)
            > _CLEAR_OF_TARGET * sigma_kev
        )
        is_top &= (np.abs(design.kev - self.kev[:, None]) > 0.5 * sigma_kev).all(axis=0)
        added: list[int] = []
        for at in sorted(np.flatnonzero(is_top).tolist(), key=lambda one: -z[one]):
            # A strong stray drags the fit about, so only the strongest near it is trusted.
            if (np.abs(design.kev[added] - design.kev[at]) > _DRAG * sigma_kev[at]).all():
                added.append(at)
        # Two lines side by side stand for one whose position is free.
        pairs_kev = design.kev[added] + np.array([[-_PLAY], [_PLAY]]) * sigma_kev[added]
        self.kev = np.append(self.kev, pairs_kev)
        self._bounds = np.append(self._bounds, np.tile(3 * smeared(counts + variance, 0)[added], 2))
        return bool(added)
