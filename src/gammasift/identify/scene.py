"""A spectrum and its background on their settled scales, ready for naming."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.core.detector import Detector
from gammasift.identify.allowances import allowances
from gammasift.identify.narrow_fit import Areas
from gammasift.identify.peaks import Peaks, even_steps
from gammasift.identify.spectrum import Scale, Spectrum

_DAY_TO_DAY = 0.2  # of a background line: radon changes, and a sample shields the room


@dataclass(frozen=True, eq=False)
class Measured:
    spectrum: Spectrum
    scale: Scale
    peaks: Peaks

    def counts_on(self, edges_kev: Floats) -> Floats:
        return self.spectrum.on(self.scale.position(edges_kev))

    def channel_steps(self, steps_per_fwhm: float) -> Floats:
        """Channel edges about evenly spaced in peak widths."""
        edges = self.spectrum.edges
        even = even_steps(edges, self.peaks.width, steps_per_fwhm)[:-1]
        return np.unique(edges[np.searchsorted(edges, even)])

    def above(self, least_kev: float) -> float:
        return float(self.counts_on(np.array([least_kev, 3000.0]))[0])


@dataclass(frozen=True, eq=False)
class Scene:
    sample: Measured
    detector: Detector
    background: Measured | None = None
    exposure_ratio: float = 0.0
    """The sample's live time over the background's."""

    @property
    def is_narrow(self) -> bool:
        return self.detector.material == "hpge"

    def behind(self, least_kev: float) -> float:
        """The background's share of the sample's counts above an energy."""
        return self.exposure_ratio * self.background.above(least_kev) if self.background else 0.0

    @property
    def has_large_excess(self) -> bool:
        """More than one room's background differs from another's, and more than chance."""
        if self.background is None:
            return False
        ends = (one.scale.kev(one.spectrum.edges[:1])[0] for one in (self.sample, self.background))
        least_kev = float(max(ends))
        counts, behind = self.sample.above(least_kev), self.behind(least_kev)
        return bool(
            counts - behind > 0.6 * behind + 6 * np.sqrt(counts + self.exposure_ratio * behind)
        )

    @cached_property
    def areas(self) -> Areas:
        """Above the background."""
        peaks, scale = self.sample.peaks, self.sample.scale
        area, variance = self._net(peaks.position, peaks.area, peaks.sigma)
        between = self._net(peaks.grid, peaks.left_area, peaks.left_sigma)
        excused = allowances(self.sample.spectrum, peaks, scale)
        return Areas(
            peaks,
            scale,
            float(self.sample.spectrum.counts.sum()),
            np.maximum(area, 0),
            variance,
            excused,
            *between,
        )

    def _net(self, position: Floats, area: Floats, sigma: Floats) -> tuple[Floats, Floats]:
        if self.background is None:
            return area, sigma**2
        there = self.background.scale.position(self.sample.scale.kev(position))
        behind, error = self.background.peaks.at(there)
        covered = np.isfinite(error)
        behind = self.exposure_ratio * np.maximum(behind, 0) * covered
        error = self.exposure_ratio * np.where(covered, error, 0)
        return area - behind, sigma**2 + error**2 + (_DAY_TO_DAY * behind) ** 2
