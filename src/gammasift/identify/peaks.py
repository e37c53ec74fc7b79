"""Finding peaks of a known width, whatever continuum they stand on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gammasift.binning.energy import centres
from gammasift.core.arrays import Floats, Ints
from gammasift.identify.spectrum import Spectrum
from gammasift.physics.response import FWHM_PER_SIGMA

Width = Callable[[Floats], Floats]

_STEPS_PER_FWHM = 5
_REACH = 8  # steps on each side of a peak that set its continuum
_LEAST_SIGNIFICANCE = 3.3
_MOST_PEAKS = 250
_OFFSETS = np.arange(-_REACH, _REACH + 1.0)


def _gaussian(steps: Floats) -> Floats:
    sigma = _STEPS_PER_FWHM / FWHM_PER_SIGMA
    return np.asarray(np.exp(-0.5 * (steps / sigma) ** 2) / (sigma * np.sqrt(2 * np.pi)))


# Answers with the area of a centred peak, and with nothing to a straight continuum.
_FILTER = _gaussian(_OFFSETS) - _gaussian(_OFFSETS).mean()
_FILTER /= _FILTER @ _gaussian(_OFFSETS)
_LAGS = np.linspace(-2.5 * _REACH, 2.5 * _REACH, 401)
_ANSWER = _gaussian(_OFFSETS - _LAGS[:, None]) @ _FILTER


@dataclass(frozen=True, eq=False)
class Peaks:
    """Peaks in order of position, and what is left between them."""

    position: Floats
    area: Floats
    sigma: Floats
    """Counting error, with allowances for the continuum's curvature and for neighbours' tails."""
    grid: Floats
    left_area: Floats
    left_sigma: Floats
    width: Width

    @property
    def significance(self) -> Floats:
        return self.area / self.sigma

    def nearest(self, position: Floats) -> tuple[Ints, Floats]:
        """The nearest peak to each position, and the distance to it in peak widths."""
        if not len(self.position):
            return np.zeros(len(position), np.int64), np.full(len(position), np.inf)
        index = np.searchsorted(centres(self.position), position)
        return index, np.abs(position - self.position[index]) / self.width(self.position)[index]

    def between(self, position: Floats) -> tuple[Floats, Floats]:
        """The area, and its error, of a further peak at each position."""
        sigma = np.interp(position, self.grid, self.left_sigma, np.inf, np.inf)
        return np.interp(position, self.grid, self.left_area), sigma

    def at(self, position: Floats) -> tuple[Floats, Floats]:
        """The area, and its error, of whatever lies at each position."""
        area, sigma = self.between(position)
        index, distance = self.nearest(position)
        hit = distance < 0.7
        area[hit], sigma[hit] = self.area[index[hit]], self.sigma[index[hit]]
        return area, sigma


def even_steps(edges: Floats, width: Width, steps_per_fwhm: float) -> Floats:
    """Edges that are evenly spaced in peak widths."""
    in_widths = np.append(0, np.cumsum(np.diff(edges) / width(centres(edges))))
    steps = max(round(in_widths[-1] * steps_per_fwhm), 1)
    return np.asarray(np.interp(np.linspace(0, in_widths[-1], steps + 1), in_widths, edges))


def find_peaks(spectrum: Spectrum, fwhm: Width, curvature: float) -> Peaks:
    """`curvature` is how far the continuum may bulge under a peak, as a share of itself."""

    def width(position: Floats) -> Floats:
        return np.asarray(np.hypot(fwhm(position), 1.1 * spectrum.channel_width(position)))

    edges = even_steps(spectrum.edges, width, _STEPS_PER_FWHM)
    counts, steps = spectrum.on(edges), np.arange(len(edges) - 1)
    padded = np.pad(counts, _REACH, "edge")
    answer = np.convolve(padded, _FILTER, "valid")
    level = np.convolve(padded, np.full(len(_FILTER), 1 / len(_FILTER)), "valid")
    variance = np.convolve(padded, _FILTER**2, "valid") + 2
    # At the very ends a peak can't be told from the threshold's shoulder.
    variance += (6 * level * (np.minimum(steps, steps[::-1]) < 4)) ** 2

    at, area, left = np.zeros(0), np.zeros(0), answer
    sigma = np.sqrt(
        variance + (curvature * _STEPS_PER_FWHM * np.maximum(level - answer / 17, 0)) ** 2
    )
    alone, noise = sigma, sigma
    for _ in range(3):  # A doublet's weaker part shows once the stronger is taken away.
        z = left / noise
        tops = 1 + np.flatnonzero((left[1:-1] >= left[:-2]) & (left[1:-1] > left[2:]))
        tops = tops[z[tops] > _LEAST_SIGNIFICANCE]
        tops = tops[(np.abs(tops[:, None] - at) > 0.9 * _STEPS_PER_FWHM).all(axis=1)]
        tops = tops[np.argsort(-z[tops])[: _MOST_PEAKS - len(at)]]
        if not len(tops):
            break
        before, top, after = left[tops - 1], left[tops], left[tops + 1]
        at = np.sort(np.append(at, tops + 0.5 * (before - after) / (before - 2 * top + after)))
        overlap = np.interp(at[:, None] - at, _LAGS, _ANSWER, 0, 0)
        area = np.maximum(
            np.linalg.solve(overlap + 0.01 * np.eye(len(at)), np.interp(at, steps, answer)), 0
        )
        near = np.round(at).astype(int)[:, None] + np.arange(-3 * _REACH, 3 * _REACH + 1)
        lag, cell = near - at[:, None], np.clip(near, 0, len(steps) - 1).ravel()
        removed = area[:, None] * np.interp(lag, _LAGS, _ANSWER, 0, 0)
        left = answer - np.bincount(cell, removed.ravel(), len(steps))
        noise = np.hypot(alone, np.bincount(cell, (area[:, None] * _tail(lag)).ravel(), len(steps)))
    from_others = (_tail(at[:, None] - at) * (1 - np.eye(len(at)))) @ area
    sigma = np.hypot(np.interp(at, steps, alone), from_others)
    keep = area > 0.8 * _LEAST_SIGNIFICANCE * sigma
    grid = centres(edges)
    return Peaks(
        np.interp(at, steps, grid)[keep], area[keep], sigma[keep], grid, left, noise, width
    )


def _tail(lag: Floats) -> Floats:
    """The share of a peak's area that an imperfect shape leaves so many steps away."""
    return np.asarray(0.05 * np.exp(-((lag / (2.0 * _STEPS_PER_FWHM)) ** 2)))
