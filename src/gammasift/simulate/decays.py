"""The library of atoms that Geant4 followed to the well detector, and drawing pulses from it."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from gammasift.binning.energy import centres
from gammasift.core.arrays import Flags, Floats, Ints
from gammasift.core.detector import Detector
from gammasift.physics.chains import CHAINS
from gammasift.physics.nuclides import TABLES
from gammasift.physics.response import FWHM_PER_SIGMA
from gammasift.stats.normal import normal_cdf

HALVES = ("training", "test")
GERMANIUM = Detector("hpge-40", 0.22)
THRESHOLD_KEV = 10.0
_SILICON_SIGMA_KEV = 8.0
# Drawn many times over, the library's own counting noise would look like small peaks. So the
# continuum is smoothed over this share of the energy, but never across a strong line's step.
_SMOOTHING = 0.025
_STEP_SHARE = 0.02


class Pulses(NamedTuple):
    time_s: Floats
    kev: Floats
    detector: Ints
    member: Ints
    """Its place in the chain."""

    def where(self, keep: Flags) -> "Pulses":
        return Pulses(self.time_s[keep], self.kev[keep], self.detector[keep], self.member[keep])


@dataclass(frozen=True, eq=False)
class Library:
    """The pulses of those atoms that gave any, atom after atom."""

    chain: str
    atoms: float
    """Detected or not."""
    first: Ints
    """Where each detected atom's pulses start; the last entry is where they end."""
    kev: Floats
    is_line: Flags
    detector: Ints
    member: Ints

    @property
    def pulses_per_atom(self) -> float:
        return float(np.sum(self.detector == 0) / self.atoms)

    def draw(
        self, atoms: float, span_s: float | None, rng: np.random.Generator, start: int = 0
    ) -> Pulses:
        """The pulses of about so many atoms, in no order.

        With a `span_s` the chain is in equilibrium: atoms decay evenly over it, and a daughter
        that would come after its end takes the place of one born before its start. With None,
        the atoms are all there at time zero, as the member numbered `start`.
        """
        detected = len(self.first) - 1
        chosen = rng.integers(detected, size=rng.poisson(atoms * detected / self.atoms))
        sizes = self.first[chosen + 1] - self.first[chosen]
        atom = np.repeat(np.arange(len(chosen)), sizes)
        row = np.arange(len(atom)) + (self.first[chosen] - np.cumsum(sizes) + sizes)[atom]
        keep = self.member[row] >= start
        atom, row = atom[keep], row[keep]
        member = self.member[row]
        if span_s is None:
            time_s = self.delays_s(len(chosen), start, np.inf, rng)[member, atom]
        else:
            time_s, several = span_s * rng.random(len(chosen))[atom], sizes > 1
            delays_s = self.delays_s(int(several.sum()), 1, span_s, rng)
            later = np.flatnonzero(several[atom])
            delay_s = delays_s[member[later], (np.cumsum(several) - 1)[atom[later]]]
            time_s[later] = (time_s[later] + delay_s) % span_s
        return Pulses(time_s, self._measured_kev(row, rng), self.detector[row], member)

    def spectrum(self, edges_kev: Floats) -> Floats:
        """The germanium's expected counts for one atom in equilibrium."""
        own = self.detector == 0
        line_kev, line_counts = np.unique(self.kev[own & self.is_line], return_counts=True)
        grid_kev, (_, smooth) = np.arange(0.0, edges_kev[-1] + 10, 0.25), self._continuum
        rest_counts = np.diff(np.interp(grid_kev, np.arange(len(smooth)), smooth))
        kev, counts = np.r_[line_kev, centres(grid_kev)], np.r_[line_counts, rest_counts]
        sigma_kev = GERMANIUM.fwhm_kev(kev) / FWHM_PER_SIGMA
        reach = int(6 * sigma_kev.max() / np.diff(edges_kev).min()) + 2
        near = np.reshape(np.searchsorted(edges_kev, kev), (-1, 1)) + np.arange(-reach, reach + 1)
        near = np.clip(near, 0, len(edges_kev) - 1)
        shares = np.diff(normal_cdf((edges_kev[near] - kev[:, None]) / sigma_kev[:, None]))
        total = np.bincount(
            near[:, :-1].ravel(), (shares * counts[:, None]).ravel(), len(edges_kev)
        )
        return np.asarray(total[:-1] * (edges_kev[:-1] >= THRESHOLD_KEV) / self.atoms)

    def delays_s(self, atoms: int, start: int, span_s: float, rng: np.random.Generator) -> Floats:
        """When each member decays, as [member, atom]."""
        half_lives_s = list(CHAINS[self.chain].values())
        delays_s = np.zeros((len(half_lives_s), atoms))
        for at in range(start, self.member.max() + 1):
            # Beyond a thousand spans any life looks the same, and would only cost precision.
            life_s = min(half_lives_s[at] / np.log(2), 1000 * span_s)
            delays_s[at] = delays_s[at - 1] + rng.exponential(life_s, atoms)
        return delays_s

    def _measured_kev(self, row: Ints, rng: np.random.Generator) -> Floats:
        kev, in_silicon = self.kev[row], self.detector[row] > 0
        rest = np.flatnonzero(~self.is_line[row] & ~in_silicon)
        # Each pulse keeps its rank in the continuum, and takes that rank's smoothed energy.
        (stored, smooth), whole_kev = self._continuum, kev[rest].astype(np.intp)
        rank = stored[whole_kev] + rng.random(len(rest)) * np.diff(stored)[whole_kev]
        kev[rest] = np.interp(rank, smooth, np.arange(len(smooth)))
        sigma_kev = np.where(
            in_silicon, _SILICON_SIGMA_KEV, GERMANIUM.fwhm_kev(kev) / FWHM_PER_SIGMA
        )
        return np.asarray(kev + sigma_kev * rng.standard_normal(len(kev), np.float32))

    @cached_property
    def _continuum(self) -> tuple[Floats, Floats]:
        """Pulses below each whole keV: as stored, and by a local straight line through them."""
        own = self.detector == 0
        counts = np.bincount(self.kev[own & ~self.is_line].astype(np.intp), minlength=50)
        kev, (line_kev, times) = (
            np.arange(len(counts)),
            np.unique(self.kev[own & self.is_line], return_counts=True),
        )
        stretch = np.searchsorted(
            [THRESHOLD_KEV, *line_kev[times > _STEP_SHARE * times.sum()]], kev + 0.5
        )
        sigma_kev = np.clip(_SMOOTHING * kev, 2, 40)[:, None]
        offset = np.arange(-120, 121)
        near = np.clip(kev[:, None] + offset, 0, len(kev) - 1)
        weight = np.exp(-0.5 * (offset / sigma_kev) ** 2) * (stretch[near] == stretch[:, None])
        offset = offset - (weight @ offset / weight.sum(axis=1))[:, None]
        mean = np.average(counts[near], axis=1, weights=weight)
        slope = (weight * offset * counts[near]).sum(axis=1) / (
            (weight * offset**2).sum(axis=1) + 1
        )
        smooth = np.maximum(mean + slope * offset[:, 120], 0.3 * mean)
        smooth *= counts.sum() / max(smooth.sum(), 1e-300)
        return np.append(0.0, np.cumsum(counts)), np.append(0.0, np.cumsum(smooth))


@cache
def library(place: str, chain: str, half: str) -> Library:
    """`place` is "soil", "disc" or "filter". Alternate atoms belong to each of `HALVES`."""
    with np.load(TABLES / f"well_{place}.npz") as file:
        atoms, signed_kev, code_bytes, tags = (
            file[f"{chain}/{name}"] for name in ("atoms", "signed_kev", "code_bytes", "tags")
        )
    own = np.cumsum(tags >> 5) % 2 == HALVES.index(half)
    kev, tags = signed_kev[code_bytes[0, own] + 256 * code_bytes[1, own].astype(np.intp)], tags[own]
    first = np.append(np.flatnonzero(tags >> 5), len(tags))
    return Library(chain, float(atoms) / 2, first, np.abs(kev), kev > 0, tags >> 4 & 1, tags & 15)
