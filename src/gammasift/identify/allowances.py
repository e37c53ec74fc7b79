"""Peaks that need no nuclide of their own: sums, escapes, fluorescence and annihilation."""

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.identify.peaks import Peaks
from gammasift.identify.spectrum import Scale, Spectrum

# keV, and the share of all the counts above that energy which the line may hold.
_STRAY_LINES = np.array(
    [
        *[(72.8, 0.006), (75.0, 0.01), (84.8, 0.004), (87.3, 0.0012)],  # lead
        *[(77.1, 0.001), (58.0, 0.0003), (59.3, 0.0005), (67.2, 0.0002)],  # bismuth, tungsten
        *[(23.2, 0.001), (25.3, 0.001), (26.1, 0.0003), (28.5, 0.0003)],  # cadmium and tin liners
        *[(53.4, 0.0005), (66.7, 0.001), (139.7, 0.0007), (198.4, 0.0007)],  # germanium, neutrons
        *[(596.5, 0.002), (692.5, 0.002), (558.5, 0.001), (2223.2, 0.01)],
        *[(803.1, 0.001), (669.6, 0.0007), (962.1, 0.001)],  # lead and copper, neutrons
        *[(90.0, 0.0015), (93.4, 0.0025), (105.3, 0.001), (108.7, 0.0004)],  # thorium
        *[(94.7, 0.001), (98.4, 0.0015), (111.0, 0.0006), (114.6, 0.0003)],  # uranium
        *[(67.0, 0.0006), (68.8, 0.001), (78.0, 0.0004)],  # gold
        *[(46.5, 0.002), (511.0, 0.03)],  # Pb-210 in a shield, and annihilation
    ]
)
_LOWEST_KEV, _HIGHEST_X_RAY_KEV = 21.0, 120.0
_ESCAPES = np.array([(9.89, 0.03), (10.98, 0.006)])  # germanium's K X-rays, from soft photons
_MOST_SUMMED = 25


def allowances(spectrum: Spectrum, peaks: Peaks, scale: Scale) -> Floats:
    """The area, as one standard deviation, that each peak may have from such causes."""
    kev, area = scale.kev(peaks.position), peaks.area
    reach_kev = 0.6 * peaks.width(peaks.position) * scale.gain

    def near(energy_kev: Floats, counts: Floats) -> Floats:
        return np.asarray((np.abs(kev[:, None] - energy_kev) < reach_kev[:, None]) @ counts)

    below = np.append(0, np.cumsum(spectrum.counts))
    above = below[-1] - np.interp(scale.position(_STRAY_LINES[:, 0]), spectrum.edges, below)
    allowed = near(_STRAY_LINES[:, 0], _STRAY_LINES[:, 1] * above)
    # The motion of the electrons widens the annihilation line.
    allowed += 0.3 * area[np.abs(kev - 511) < 1].sum() * (np.abs(np.abs(kev - 511) - 2.25) < 1.75)
    top = np.argsort(-area)[:_MOST_SUMMED]
    first, second = (top[one] for one in np.triu_indices(len(top)))
    # Close to the crystal, a cascade's sum can reach a tenth of its weaker line.
    summed = 0.2 * area[first] * area[second] / max(area.sum(), 1)
    allowed += near(kev[first] + kev[second], summed * np.where(first == second, 0.1, 1))
    for loss_kev, share in _ESCAPES.tolist():
        allowed += near(kev - loss_kev, share * area / (1 + (kev / 50) ** 3))
    # Tables merge or omit the weaker lines of a group of K X-rays.
    is_soft = kev < _HIGHEST_X_RAY_KEV
    ratio = kev[:, None] / kev
    in_group = (ratio > 0.95) & (ratio < 1.2) & (area > area[:, None]) & is_soft & is_soft[:, None]
    allowed += 0.04 * (in_group * area).max(axis=1, initial=0)
    allowed += 0.01 * area.sum() * (kev < 42)  # these may be any nuclide's companions
    return np.asarray(allowed + area * (kev < _LOWEST_KEV))
