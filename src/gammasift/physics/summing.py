"""The peaks that a nuclide leaves in germanium, from afar and where its photons sum."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np

from gammasift.core.arrays import Flags, Floats, Ints
from gammasift.physics.nuclides import TABLES
from gammasift.physics.response import deposits
from gammasift.physics.transport import one_field, stack

GEOMETRIES = ("far", "well", "large well")
# Rough stand-ins that set the proportions of peaks, never an activity. Each has the share of
# photons that head for the crystal, their path in it relative to a 40% coaxial's length, and a
# power that raises that detector's peak-to-total ratio.
_SOLID_ANGLE = np.array([[1e-3], [0.95], [0.99]])
_PATH = np.array([[1.0], [0.6], [1.2]])
_PEAK_POWER = np.array([[1.0], [0.9], [0.45]])
_GRID_KEV = np.geomspace(20.0, 3400.0, 40)
_SAME_KEV = 0.15
_HIGHEST_X_RAY_KEV = 120.0
_MOST_SUMMED = 5
_WEAKEST_SUM = 0.002  # of the strongest peak


@dataclass(frozen=True, eq=False)
class PeakYields:
    kev: Floats
    per_decay: Floats
    """Counts, as [geometry, peak]."""
    photons: Floats
    """For each decay; zero for a peak that only summing makes."""
    error: Floats
    """Relative, of `photons`; zero where the table gives none."""
    is_gamma: Flags
    """False for X-rays, and for sums that hold one."""
    survival: Floats
    """The share of a line's photons whose companions all miss the last geometry's crystal."""
    summed_in: Floats
    """The share of a peak there that sums make."""


@cache
def _on_grid() -> tuple[Floats, Floats]:
    lit = deposits(
        stack([one_field(np.array([[kev, 1.0]])) for kev in _GRID_KEV]), "hpge-40", "face"
    )
    is_full = lit.line_kev == _GRID_KEV[lit.line_owner]
    peak, total = np.bincount(lit.line_owner, lit.line_photons * is_full), lit.totals()
    caught = _SOLID_ANGLE * np.where(
        _GRID_KEV > 150, 1 - (1 - np.minimum(total, 1)) ** _PATH, total
    )
    return caught * (peak / total) ** _PEAK_POWER, caught


def _efficiencies(kev: Floats) -> tuple[Floats, Floats]:
    """Full-energy and total, as [geometry, ...]. Zero keV stands for no photon."""
    peak, total = (
        np.array([np.interp(kev, _GRID_KEV, one, left=0) for one in table]) for table in _on_grid()
    )
    return peak, total


@cache
def _tables() -> Mapping[str, Floats]:
    tables: Mapping[str, Floats] = np.load(io.BytesIO((TABLES / "cascades.npz").read_bytes()))
    return tables


@cache
def line_table(nuclide: str) -> Floats:
    """Rows of keV, photons for each decay, their relative error, and 1 unless an X-ray."""
    return _tables()[f"{nuclide}/lines"]


@cache
def peak_yields(nuclide: str) -> PeakYields:
    """With its daughters in equilibrium, and no angular correlation."""
    lines, cascades = line_table(nuclide), _tables()[f"{nuclide}/cascades"].astype(np.float64)
    kev, photons, error, is_gamma = *lines.T[:3], lines[:, 3] > 0
    if not len(kev):
        return PeakYields(kev, np.zeros((len(GEOMETRIES), 0)), photons, error, is_gamma, kev, kev)
    odds, together = cascades[:, 0], np.sort(cascades[:, 1:])[:, -_MOST_SUMMED:]
    caught, hit = _efficiencies(together)
    missed = np.maximum(1 - hit, 1e-6)
    all_missed = missed.prod(axis=2, keepdims=True)

    line, is_listed = _nearest(kev, together)
    emitted = np.bincount(line.ravel(), (odds[:, None] * is_listed).ravel(), len(kev))
    alone = odds[:, None] * is_listed * all_missed / missed
    survived = np.array([np.bincount(line.ravel(), one.ravel(), len(kev)) for one in alone])
    usual = (survived.sum(axis=1, keepdims=True) + 1e-30) / (emitted.sum() + 1e-30)
    survival = np.where(emitted > 0, survived / np.maximum(emitted, 1e-30), usual)
    single = photons * _efficiencies(kev)[0] * survival

    subsets = np.array([one for one in product((0.0, 1.0), repeat=_MOST_SUMMED) if sum(one) > 1])
    summed = odds[:, None] * all_missed * np.exp(np.log(caught / missed + 1e-300) @ subsets.T)
    summed[0] = 0
    is_seen = summed[-1] > 1e-3 * _WEAKEST_SUM * single[-1].max()
    sum_kev, summed = (together @ subsets.T)[is_seen], summed[:, is_seen]
    is_x_ray = np.where(
        is_listed, ~is_gamma[line], (together > 0) & (together < _HIGHEST_X_RAY_KEV)
    )
    has_x_ray = (is_x_ray @ subsets.T)[is_seen] > 0
    crossover, is_known = _nearest(kev, sum_kev)
    cells, cell = np.unique(np.round(sum_kev[~is_known] / (2 * _SAME_KEV)), return_inverse=True)
    peak = crossover.copy()
    peak[~is_known] = len(kev) + cell
    gained = np.array([np.bincount(peak, one, len(kev) + len(cells)) for one in summed])
    sum_kev, x_ray_share = (
        (np.bincount(peak, summed[-1] * one, gained.shape[1]) / (gained[-1] + 1e-300))[len(kev) :]
        for one in (sum_kev, has_x_ray)
    )
    per_decay, none = gained + np.pad(single, ((0, 0), (0, len(cells)))), np.zeros(len(cells))
    keep = np.r_[kev > 0, gained[-1, len(kev) :] > _WEAKEST_SUM * per_decay[-1].max()]
    return PeakYields(
        np.r_[kev, sum_kev][keep],
        per_decay[:, keep],
        np.r_[photons, none][keep],
        np.r_[error, none][keep],
        np.r_[is_gamma, x_ray_share < 0.5][keep],
        np.r_[survival[-1], none][keep],
        (gained[-1] / (per_decay[-1] + 1e-300))[keep],
    )


def _nearest(ascending_kev: Floats, kev: Floats) -> tuple[Ints, Flags]:
    index = np.searchsorted((ascending_kev[1:] + ascending_kev[:-1]) / 2, kev)
    return index, np.abs(ascending_kev[index] - kev) < _SAME_KEV
