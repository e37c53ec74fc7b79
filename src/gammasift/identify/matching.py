"""Which measured peaks a fitted source's own lines account for."""

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.identify.peaks import Peaks
from gammasift.identify.spectrum import Scale
from gammasift.physics.transport import Fields

_LEAST_SIGNIFICANCE, _LEAST_SHARE = 3.5, 0.4
# Lower peaks are mostly X-rays, which many nuclides share and which say little about the gain.
LOWEST_GAMMA_KEV = 52.0
THRESHOLD_REACH = 1.3
"""Up to this many times the lowest working channel, a threshold's shoulder looks like a peak."""


def line_areas(peaks: Peaks, scale: Scale, lines: Fields) -> tuple[Floats, Floats]:
    """What each field's lines put into each peak, and their mean energy, as [field, peak]."""
    shape = (len(lines), len(peaks.position))
    if not len(peaks.position):
        return np.zeros(shape), np.zeros(shape)
    index, distance = peaks.nearest(scale.position(lines.line_kev))
    counts = lines.line_photons * np.exp(-(np.minimum(distance / 0.7, 3) ** 4))
    cell = lines.line_owner * shape[1] + index
    area = np.bincount(cell, counts, shape[0] * shape[1]).reshape(shape).astype(np.float64)
    moment = np.bincount(cell, counts * lines.line_kev, area.size).reshape(shape)
    return area, moment / np.maximum(area, 1e-300)


def joint_areas(peaks: Peaks, scale: Scale, lines: Fields) -> tuple[Floats, Floats]:
    """As `line_areas`, for all the fields together."""
    area, kev = line_areas(peaks, scale, lines)
    total = area.sum(axis=0)
    return total, (area * kev).sum(axis=0) / np.maximum(total, 1e-300)


def confirming_kev(peaks: Peaks, scale: Scale, fitted: Fields) -> tuple[float, ...]:
    """The separate gamma lines of a fit that are each seen as a peak."""
    total, mean_kev = joint_areas(peaks, scale, fitted)
    seen = (total > _LEAST_SHARE * peaks.area) & (peaks.significance > _LEAST_SIGNIFICANCE)
    seen &= peaks.position > THRESHOLD_REACH * peaks.grid[0]
    return tuple(mean_kev[seen & (mean_kev > LOWEST_GAMMA_KEV)].tolist())
