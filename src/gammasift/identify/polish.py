"""Measuring a fit's clear lines one by one, for an exact resolution and scale.

The whole fit tolerates a percent or so in place and a tenth in width. Here each line has the fit
slid and stretched over it alone, which a neighbour doesn't pull aside as it would a centroid.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gammasift.binning.energy import centres
from gammasift.core.arrays import Flags, Floats
from gammasift.core.detector import Detector
from gammasift.identify.detectors import FWHM_POWER
from gammasift.identify.scene import Measured
from gammasift.identify.spectrum import PIVOT_KEV, Scale, shifts_kev
from gammasift.identify.trials import Trial
from gammasift.physics.response import broaden

_LEAST_SIGNIFICANCE = 6.0
_LOG_WIDTHS = np.linspace(np.log(0.55), np.log(1.6), 13)


class _Lines:
    def __init__(self, sample: Measured, trial: Trial) -> None:
        spectrum, self._sample, self._trial = sample.spectrum, sample, trial
        self._edges = sample.channel_steps(8)
        self._middle, self._width = centres(self._edges), np.diff(self._edges)
        counts = spectrum.on(self._edges)
        self._density = counts / self._width
        self._sigma = np.sqrt(counts + 2 + (0.015 * counts) ** 2) / self._width

    def model(self, detector: Detector) -> Floats:
        counts = broaden(self._trial.fitted, detector, self._sample.scale.kev(self._edges))
        return np.asarray(counts.sum(axis=0) / self._width)

    def windows(self) -> Iterator[tuple[float, float, Flags]]:
        """Each clear line's energy, its place on the present scale, and the bins around it."""
        for kev in self._trial.lines_kev:
            position = self._sample.scale.position(np.array([kev]))
            area, sigma = self._sample.peaks.at(position)
            reach = 1.5 * self._sample.peaks.width(position)
            near = np.abs(self._middle - position) < max(reach[0], 3.2 * self._width.min())
            if area[0] > _LEAST_SIGNIFICANCE * sigma[0] and near.sum() > 5:
                yield kev, float(position[0]), near

    def fit(self, model: Floats, near: Flags) -> tuple[float, float]:
        """How far the data lies above the model's place, and the chi-square that is left."""
        slope = -np.gradient(model, self._middle)
        terms = np.array([model, slope, np.ones(len(model)), self._middle - self._middle[near][0]])
        design, data = (terms / self._sigma).T[near], (self._density / self._sigma)[near]
        found = np.linalg.lstsq(design, data)[0]
        if found[0] <= 0:
            return np.inf, float(data @ data)
        return float(found[1] / found[0]), float(np.sum((data - design @ found) ** 2))


def resolution(sample: Measured, trial: Trial, rough: Detector) -> Detector:
    lines = _Lines(sample, trial)
    windows = list(lines.windows())
    percents = np.clip(rough.fwhm_662_percent * np.exp(_LOG_WIDTHS), 0.1, 25).tolist()
    models = [lines.model(replace(rough, fwhm_662_percent=one)) for one in percents if windows]
    # The unknowns are changes: in the logarithm of the width at 662 keV, and in the power.
    is_free = rough.material not in ("czt", "hpge")
    rows = [[1 / 0.25, 0, 0], [0, 1 / 0.08, (FWHM_POWER - rough.fwhm_power) / 0.08 * bool(windows)]]
    for kev, _, near in windows:
        misfit = np.array([lines.fit(model, near)[1] for model in models])
        odds = np.exp((misfit.min() - misfit) / (2 * max(misfit.min() / near.sum(), 1)))
        mean = float(odds @ _LOG_WIDTHS / odds.sum())
        sigma = np.hypot(np.sqrt(odds @ (_LOG_WIDTHS - mean) ** 2 / odds.sum()), 0.05)
        rows.append([1 / sigma, is_free * np.log(kev / PIVOT_KEV) / sigma, mean / sigma])
    wider, steeper = np.linalg.lstsq(np.array(rows)[:, :2], np.array(rows)[:, 2])[0].tolist()
    percent = float(np.clip(rough.fwhm_662_percent * np.exp(wider), 0.3, 20))
    power = float(np.clip(rough.fwhm_power + steeper, 0.4, 0.9))
    return Detector(rough.crystal, round(percent, 2), round(power, 2))


def line_positions(sample: Measured, trial: Trial, detector: Detector) -> tuple[Floats, Floats]:
    """The energies of the clear lines, and where each really lies."""
    lines, rows = _Lines(sample, trial), []
    model = lines.model(detector)
    for kev, position, near in lines.windows():
        moved = lines.fit(model, near)[0]
        if abs(moved) < 0.6 * sample.peaks.width(np.array([position]))[0]:
            rows.append((kev, position + moved))
    both = np.array(rows).reshape(-1, 2)
    return both[:, 0], both[:, 1]


def exact_scale(sample: Measured, trial: Trial, detector: Detector) -> Scale:
    for _ in range(3):
        kev, position = line_positions(sample, trial, detector)
        if not len(kev):
            break
        area, sigma = sample.peaks.at(position)
        error_kev = kev - sample.scale.kev(position)
        in_widths = np.hypot(0.6 * sigma / np.maximum(area, sigma), 0.025)
        sigma_kev = np.hypot(detector.fwhm_kev(kev) * in_widths, 0.3 * error_kev)
        slopes = shifts_kev(kev) / sigma_kev
        scale, _ = trial.belief.updated(sample.scale, slopes, error_kev / sigma_kev)
        sample = replace(sample, scale=scale)
    return sample.scale
