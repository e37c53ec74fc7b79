"""The other lines that may lie among a target's: natural ones, and those of other sources."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gammasift.core.arrays import Flags, Floats
from gammasift.physics.grid import ELECTRON_MASS_KEV
from gammasift.physics.labels import composition_bq
from gammasift.physics.nuclides import decay_table
from gammasift.physics.summing import peak_yields

# Each is one family without the lines of those before it, as a chain may be broken at any of them.
_NATURAL = ("Rn-222", "Ra-226", "Pb-210", "Th-228", "Th-232", "U-238", "U-235", "K-40")
# Annihilation; neutrons on the lead, copper and iron of a shield; escape peaks; lead's X-rays.
_LONE_KEV = (ELECTRON_MASS_KEV, 803.06, 669.6, 962.1, 846.8, 2103.5, 1592.5, 72.8, 74.97, 84.9)
_SAME_KEV, _BLENDED_KEV = 0.03, 0.7
_HARDENING = 0.4  # half of what walls and a shield do, as the lines may be the sample's instead
_LINE_ERROR, _X_RAY_ERROR = 0.04, 0.5


@dataclass(frozen=True, eq=False)
class Family:
    """Lines whose areas rise and fall together."""

    kev: Floats
    single: Floats
    """Their proportions from afar, the largest being 1."""
    summed: Floats
    """The same inside a well."""
    error: Floats
    """Relative, of each line by itself."""


@lru_cache(maxsize=64)
def families(
    members: tuple[str, ...], target_kev: tuple[float, ...], others: frozenset[str]
) -> list[Family]:
    """Without any line of the target's `members`. `others` are further nuclides or labels."""
    parents = sorted({parent for label in others for parent in composition_bq(label)} - {*_NATURAL})
    found, natural_kev = [], np.zeros(0)
    for name in (*_NATURAL, *parents):
        peaks = peak_yields(name)
        kin = [peak_yields(one).kev for one in members if _nuclei(one) & _nuclei(name)]
        earlier_kev = natural_kev if name in _NATURAL else np.zeros(0)
        keep = _is_new(peaks.kev, np.concatenate([earlier_kev, *kin]))
        single, summed = peaks.per_decay[0, keep], peaks.per_decay[-1, keep]
        if name in _NATURAL:
            single = single * peaks.kev[keep] ** _HARDENING
        # With no line apart from the target's, a source can't be told from it.
        is_apart = _is_new(peaks.kev[keep], np.array(target_kev), _BLENDED_KEV)
        if single.any() and (name in _NATURAL or single[is_apart].sum() > 0.05 * single.sum()):
            error = np.where(peaks.is_gamma, np.hypot(peaks.error, _LINE_ERROR), _X_RAY_ERROR)
            shares = single / single.max(), summed / summed.max()
            found.append(Family(peaks.kev[keep], *shares, error[keep]))
            natural_kev = np.append(natural_kev, peaks.kev[keep])
    lone_kev = np.array(_LONE_KEV)
    return [*found, *_lone(lone_kev[_is_new(lone_kev, np.array(target_kev))])]


def _nuclei(parent: str) -> set[str]:
    return {parent, *decay_table()[parent]["daughters"]}


def _lone(energies_kev: Iterable[float]) -> list[Family]:
    one = np.ones(1)
    return [Family(kev * one, one, 0 * one, 0 * one) for kev in energies_kev]


def _is_new(kev: Floats, taken: Floats, within_kev: float = _SAME_KEV) -> Flags:
    return np.asarray(np.abs(kev[:, None] - taken).min(axis=1, initial=np.inf) > within_kev)
