"""How far a real spectrum may stray from the right template."""

from dataclasses import dataclass

import numpy as np

from gammasift.binning.energy import centres, stretch_derivative
from gammasift.core.arrays import Floats
from gammasift.core.detector import Detector
from gammasift.physics.response import FWHM_PER_SIGMA


@dataclass(frozen=True)
class Tolerance:
    """Standard deviations, as shares of the spectrum unless a unit is given."""

    slope: float = 0.16
    """Slow changes with energy: efficiency, and absorbers that no template has."""
    scatter: float = 0.22
    """Extra continuum below the lines."""
    continuum: float = 0.08
    """Error in whatever continuum is measured, for surroundings that no template has."""
    ripple: float = 0.055
    """Changes about a peak wide: line intensities, escape peaks and backscatter."""
    x_rays: float = 0.4
    """Further ripple under 45 keV."""
    gain: float = 0.008
    offset_kev: float = 1.5
    width: float = 0.15


def _correlation(position: Floats) -> Floats:
    return np.asarray(np.exp(-0.5 * (position[:, None] - position) ** 2))


class Misfit:
    """The covariance of template error, for one detector and binning."""

    def __init__(self, detector: Detector, edges_kev: Floats, tolerance: Tolerance) -> None:
        self._edges_kev, self._tolerance = edges_kev, tolerance
        kev, width_kev = centres(edges_kev), np.diff(edges_kev)
        in_widths = np.cumsum(width_kev / np.maximum(detector.fwhm_kev(kev), 1.5 * width_kev))
        peak_wide = _correlation(in_widths * 1.5)
        self.peak_wide = peak_wide
        self._peak_smoothing = peak_wide / peak_wide.sum(axis=1, keepdims=True)
        self._relative = tolerance.slope**2 * _correlation(np.log(kev) / 0.8)
        # X-rays under 45 keV depend on the last tenth of a millimetre of capsule and housing.
        ripple = tolerance.ripple + tolerance.x_rays / (1 + (kev / 42) ** 8)
        self._relative += np.outer(ripple, ripple) * peak_wide
        self._broad = _correlation(np.log(kev) / 0.35)
        broad = _correlation(np.log(kev) / 0.12)
        self._broad_smoothing = broad / broad.sum(axis=1, keepdims=True)
        self._sigma_kev = detector.fwhm_kev(edges_kev) / FWHM_PER_SIGMA
        # A scintillator's scale bends, so its error at one energy says little about a distant one.
        self._scale = _correlation(np.log(kev) / 1.5)
        self._scale_error = 1.0 if detector.fwhm_662_percent > 2 else 0.2
        # Each count may also appear, scattered, anywhere below its energy; seldom under 50 keV.
        spread = np.triu(np.outer(width_kev / (1 + (50 / kev) ** 3), 1 / kev), 1)
        self._downscatter = spread
        self._sum_bin = np.searchsorted(edges_kev[1:], (kev[:, None] + kev).ravel())

    def smoothed_excess(self, counts: Floats, variance: Floats) -> Floats:
        """A measured signal with most of its noise taken off."""
        noise = np.sqrt(self._peak_smoothing**2 @ variance)
        return np.asarray(np.maximum(self._peak_smoothing @ counts - noise, 0))

    def pile_up(self, spectrum: Floats, with_spectrum: Floats, unlike: bool = False) -> Floats:
        """The spectrum that results if every count is summed with one from `with_spectrum`.

        `unlike` leaves out pairs from one peak, which a single decay seldom gives.
        """
        pairs = np.outer(spectrum, with_spectrum / max(with_spectrum.sum(), 1e-12))
        if unlike:
            pairs *= 1 - self.peak_wide**0.15
        summed = np.bincount(self._sum_bin, pairs.ravel(), len(spectrum) + 1)[: len(spectrum)]
        return np.asarray(self._peak_smoothing @ summed)

    def continuum_covariance(self, measured: Floats, shavings: int = 4) -> Floats:
        continuum = measured
        for _ in range(shavings):  # shaves the peaks off
            continuum = np.minimum(continuum, self._broad_smoothing @ continuum)
        continuum = self._tolerance.continuum * continuum
        return np.asarray(np.outer(continuum, continuum) * self._broad)

    def covariance(self, spectrum: Floats) -> Floats:
        edges_kev, tolerance = self._edges_kev, self._tolerance
        scatter = tolerance.scatter * self._downscatter @ spectrum
        shift_kev = self._scale_error * np.hypot(tolerance.gain * edges_kev, tolerance.offset_kev)
        shifted = stretch_derivative(spectrum, edges_kev, shift_kev)
        slope = stretch_derivative(spectrum, edges_kev, self._sigma_kev)
        widened = tolerance.width * stretch_derivative(slope, edges_kev, self._sigma_kev)
        return np.asarray(
            np.outer(spectrum, spectrum) * self._relative
            + np.outer(scatter, scatter) * self._broad
            + (np.outer(shifted, shifted) + np.outer(widened, widened)) * self._scale
        )
