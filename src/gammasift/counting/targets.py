"""What is sought: a nuclide's peaks, and their proportions in each geometry that may hold."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from gammasift.core.arrays import Flags, Floats
from gammasift.core.errors import SettingError
from gammasift.physics.grid import ELECTRON_MASS_KEV
from gammasift.physics.labels import CATEGORY, canonical_label, composition_bq
from gammasift.physics.nuclides import decay_table
from gammasift.physics.summing import peak_yields

LOWEST_KEV, HIGHEST_KEV = 25.0, 3300.0
_MOST_LINES, _LEAST_SHARE = 8, np.array([0.025, 0.025, 0.01])
_ABSORBED_KEV = 50.0
_LEAST_PHOTONS = 1e-6
_MOST_MEMBERS = 4
_SUMMING_SURVIVAL = 0.9
_RADON_SERIES = {"Ra-226", "Rn-222", "Th-232", "Th-228", "Ra-223", "Ac-227"}
_ISOMERIC = {"Cs-137", "Tc-99m", "Cd-109", "Sn-113"}  # the gamma ray comes late, and alone


@dataclass(frozen=True, eq=False)
class Target:
    label: str
    members: tuple[str, ...]
    """More than one for a mixture, in which all are equally active."""
    kev: Floats
    yields: Floats
    """As [geometry, line]; zero for a line that a geometry doesn't count."""
    spread: Floats
    """The covariance of the lines' relative errors in `yields`."""
    photons: Floats
    """For each decay; zero for a sum peak."""
    coincident_share: float | None
    """Of its peak counts, those with a prompt pulse in another detector. None if unknown."""

    @property
    def patterns(self) -> Floats:
        return np.asarray(self.yields / self.yields.sum(axis=1, keepdims=True))

    @property
    def decay_per_s(self) -> float:
        return float(np.log(2) / decay_table()[self.members[0]]["half_life_s"])

    @property
    def follows_radon(self) -> bool:
        """Such lines rise and fall with the gas, and not with their parent's half-life."""
        return bool(_RADON_SERIES & set(self.members))

    def pattern_covariance(self, geometry: int) -> Floats:
        """The net count is the sum of the lines, so errors of proportion add up to nothing."""
        pattern = self.patterns[geometry]
        moves = pattern[:, None] * (np.eye(len(pattern)) - pattern)
        return np.asarray(moves @ self.spread @ moves.T)

    def where(self, keep: Flags) -> "Target":
        yields = self.yields[:, keep]
        return replace(
            self,
            kev=self.kev[keep],
            yields=yields[yields.any(axis=1)],
            spread=self.spread[np.ix_(keep, keep)],
            photons=self.photons[keep],
        )

    def from_afar(self) -> "Target":
        return replace(self, yields=self.yields[:1]).where(self.yields[0] > 0)


def nuclide_label(text: str) -> str:
    label = canonical_label(text, [*decay_table(), *CATEGORY])
    if label not in decay_table():
        parents = [one for one in composition_bq(label) if one in decay_table()]
        advice = f"; count {' or '.join(parents)}" if parents else ""
        raise SettingError(f"{label} is not one nuclide{advice}")
    return label


def target_named(text: str) -> Target:
    """Takes "cs137", or "Cs-134+Cs-137" for the two at equal activity."""
    members = tuple(sorted({nuclide_label(one) for one in text.split("+", _MOST_MEMBERS)}))
    return _target(members)


@cache
def _target(members: tuple[str, ...]) -> Target:
    label, parts = "+".join(members), [peak_yields(one) for one in members]
    kev, photons, is_gamma = (
        np.concatenate([getattr(one, name) for one in parts])
        for name in ("kev", "photons", "is_gamma")
    )
    yields = np.concatenate([one.per_decay for one in parts], axis=1)
    usable = (
        (kev > LOWEST_KEV) & (kev < HIGHEST_KEV) & ((photons > _LEAST_PHOTONS) | (photons == 0))
    )
    # X-rays and 511 keV come from many nuclides, so they serve only where there is little else.
    own = usable & is_gamma & (np.abs(kev - ELECTRON_MASS_KEV) > 0.1)
    usable = own if yields[0, own].sum() > 0.05 * yields[0, usable].sum() else usable
    if not yields[0, usable].any():
        raise SettingError(f"{label} has no line from {LOWEST_KEV:.0f} to {HIGHEST_KEV:,.0f} keV")
    # A sample absorbs its own low lines, and the background is far higher there.
    yields = yields * usable * np.exp(-((_ABSORBED_KEV / kev) ** 2))
    worth = yields * kev**0.75
    least = np.maximum(
        np.sort(worth)[:, -_MOST_LINES:].min(axis=1), _LEAST_SHARE * worth.sum(axis=1)
    )
    yields = yields * (worth >= np.minimum(least, worth.max(axis=1))[:, None])
    order = np.flatnonzero(yields.any(axis=0))
    order = order[np.argsort(kev[order])]
    kev, photons = kev[order], photons[order]
    # An unknown efficiency tilts the pattern, absorption takes low lines, and sums are rougher yet.
    tilt, absorbed, is_sum = 0.3 * np.log(kev), np.minimum(0.5 * (60 / kev) ** 2, 0.6), photons == 0
    spread = sum(np.outer(one, one) for one in (tilt, absorbed, 0.3 * is_sum)) + 0.1**2 * np.eye(
        len(kev)
    )
    coincident_share = 0.0 if set(members) <= _ISOMERIC else None
    return Target(label, members, kev, yields[:, order], spread, photons, coincident_share)


def is_cascade_line(nuclide: str, kev: Floats) -> Flags:
    """Whether summing could take from, or add to, each of these peaks."""
    peaks = peak_yields(nuclide)
    at = np.abs(peaks.kev[:, None] - kev).argmin(axis=0)
    return np.asarray((peaks.survival[at] < _SUMMING_SURVIVAL) | (peaks.summed_in[at] > 0.1))
