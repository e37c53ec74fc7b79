"""The stretches of a spectrum that are fitted for one target, and the shapes that lie in them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gammasift.binning.energy import centres
from gammasift.binning.rows import true_spans
from gammasift.core.arrays import Flags, Floats, Ints
from gammasift.counting.neighbours import Family
from gammasift.counting.shape import PeakShape
from gammasift.identify.peaks import even_steps
from gammasift.physics.grid import ELECTRON_MASS_KEV
from gammasift.stats.normal import normal_cdf

# Lengths are in standard deviations of a peak.
_BIN, _TARGET_REACH, _ANCHOR_REACH, _OVERLAP, _SHORTEST_WAVE = 0.45, 40.0, 10.0, 5.0, 24.0
_LEAST_REGION_COUNTS = 60
_ANCHORS = 3
_DOPPLER_SIGMA_KEV = 0.95
# Each tail's length, negative on the low side, and the share of a peak that it may hold.
_TAILS = ((-1.2, 0.08), (-4.0, 0.02), (1.5, 0.03))
# Fast neutrons leave a sawtooth above each of these levels of germanium.
_SAWTEETH_KEV, _SAWTOOTH_LENGTH_KEV, _SAWTOOTH_SHARE = (595.85, 691.4, 834.0), 10.0, 0.06


@dataclass(frozen=True, eq=False)
class Region:
    bins: slice
    known: Floats
    """Shapes of the continuum, as large as each is expected to be on a level of one."""
    ripples: Floats
    """Further shapes, whose size the data decide."""


@dataclass(frozen=True, eq=False)
class Neighbours:
    """The part of a family that lies in the regions."""

    family: Family
    inside: Flags
    profiles: Floats
    key: slice
    """Channels about its strongest line, whose counts bound its size."""
    key_share: float


class Design:
    def __init__(
        self,
        counts: Floats,
        edges: Floats,
        shape: PeakShape,
        target_kev: Floats,
        others: Sequence[Family],
    ) -> None:
        """`counts` and `edges` are the whole spectrum's, on its own axis."""
        self.shape, self.target_kev, self._channel_kev = shape, target_kev, shape.kev(edges)
        first, stop = np.searchsorted(edges, shape.working_range)
        channel_kev = self._channel_kev[first : stop + 1]
        grid_kev = np.geomspace(10.0, 4000.0, 60)
        self._sigma_table = grid_kev, shape.sigma_kev(grid_kev)
        even_kev = even_steps(channel_kev, self.sigma_kev, 1 / _BIN)
        cuts = np.unique(np.searchsorted(centres(channel_kev), even_kev)) + first
        self._range_kev = channel_kev[[0, -1]]
        wanted = self._wanted(
            centres(self._channel_kev[cuts]), np.add.reduceat(counts[: cuts[-1]], cuts[:-1]), others
        )
        self.first: Ints = cuts[:-1][wanted]
        self.stop: Ints = cuts[1:][wanted]
        self.low_kev, self.high_kev = self._channel_kev[self.first], self._channel_kev[self.stop]
        self.kev, self.width_kev = (self.low_kev + self.high_kev) / 2, self.high_kev - self.low_kev
        ends = np.cumsum([0, *(stop - first for first, stop in true_spans(wanted))]).tolist()
        self.regions = [self._region(slice(*ends[at : at + 2])) for at in range(len(ends) - 1)]
        self.target_profiles = self.profiles(target_kev)
        self.neighbours = [found for one in others if (found := self._neighbours(one))]
        self._distortions: dict[float, Floats] = {}

    def sigma_kev(self, kev: Floats) -> Floats:
        return np.interp(kev, *self._sigma_table)

    def binned(self, counts: Floats) -> Floats:
        """From channels, along the last axis."""
        ends = np.c_[self.first, self.stop].ravel()
        whole = np.add.reduceat(counts[..., : ends[-1]], ends[:-1], axis=-1)
        return np.asarray(whole[..., ::2])

    def on_channels(self, values: Floats) -> Floats:
        """Each channel takes its bin's value, or zero outside the regions."""
        channel = np.arange(len(self._channel_kev) - 1)
        at = np.minimum(np.searchsorted(self.stop, channel, "right"), len(self.stop) - 1)
        return np.where((channel >= self.first[at]) & (channel < self.stop[at]), values[at], 0)

    def profiles(self, kev: Floats) -> Floats:
        """The share of each line in each bin."""
        sigma = np.hypot(
            self.sigma_kev(kev), _DOPPLER_SIGMA_KEV * (np.abs(kev - ELECTRON_MASS_KEV) < 0.1)
        )
        reach = int(np.ceil(5 * sigma.max(initial=0) / self.width_kev.min())) + 1
        near = np.clip(
            np.searchsorted(self.kev, kev)[:, None] + np.arange(-reach, reach), 0, len(self.kev) - 1
        )
        low, high = (
            normal_cdf((end[near] - kev[:, None]) / sigma[:, None])
            for end in (self.low_kev, self.high_kev)
        )
        shares = np.zeros((len(kev), len(self.kev)))
        np.put_along_axis(shares, near, high - low, axis=1)
        return shares

    def distortions(self, kev: float) -> Floats:
        """How a line of unit area may differ from its profile: a step, then changes of no area."""
        if kev not in self._distortions:
            at = np.array([kev])
            sigma = float(self.sigma_kev(at)[0])
            u = np.clip((np.array([self.low_kev, self.high_kev]) - kev) / sigma, -40, 40)
            density = np.exp(-u * u / 2) / np.sqrt(2 * np.pi)
            shift = np.hypot(self.shape.shift.sigma(at)[0], 0.02) / sigma
            wider = np.hypot(self.shape.widening.sigma(at)[0], 0.02)
            tails = [
                share * np.sign(length) * _tail(-np.sign(length) * u, abs(length))
                for length, share in _TAILS
            ]
            changes = np.diff([shift * density, wider * u * density, *tails], axis=1)[:, 0]
            step = (4 / kev) * normal_cdf(-u.mean(axis=0)) * self.width_kev
            self._distortions[kev] = np.vstack([step, changes])
        return self._distortions[kev]

    def _wanted(self, kev: Floats, counts: Floats, others: Sequence[Family]) -> Flags:
        wanted = np.zeros(len(kev), bool)
        for line_kev, sigma in zip(self.target_kev, self.sigma_kev(self.target_kev), strict=True):
            distance = np.abs(kev - line_kev)
            order = np.argsort(distance)
            filled = np.searchsorted(
                np.cumsum(counts[order] * (distance[order] > 4 * sigma)), _LEAST_REGION_COUNTS
            )
            reach = max(_TARGET_REACH * sigma, distance[order][min(filled, len(kev) - 1)])
            wanted |= distance < max(min(reach, 0.1 * line_kev), 1.5 * _ANCHOR_REACH * sigma)
            # A family that overlaps the line is measured on its other lines nearby.
            for one in others:
                is_under = np.abs(one.kev - line_kev) < _OVERLAP * sigma
                if is_under.any():
                    worth = (
                        one.single * np.exp(-((np.log(one.kev / line_kev) / 0.6) ** 2)) * ~is_under
                    )
                    for anchor in one.kev[np.argsort(-worth)[:_ANCHORS]]:
                        wanted |= np.abs(kev - anchor) < _ANCHOR_REACH * self.sigma_kev(anchor)
        for first, stop in true_spans(wanted):
            wanted[first:stop] = stop - first > 3
        return wanted

    def _region(self, bins: slice) -> Region:
        kev, sigma = self.kev[bins], float(self.sigma_kev(self.kev[bins]).mean())
        length_kev = kev[-1] - kev[0]
        x = (kev - kev[0]) / length_kev
        bend = length_kev / min(kev.mean(), 500.0)
        known = [
            30 * np.ones(len(x)),
            3 * bend * (x - 0.5),
            6 * bend**2 * ((x - 0.5) ** 2 - 1 / 12),
        ]
        for level_kev in _SAWTEETH_KEV:
            if kev[0] - 2 * _SAWTOOTH_LENGTH_KEV < level_kev < kev[-1]:
                tooth = _tail((level_kev - kev) / sigma, _SAWTOOTH_LENGTH_KEV / sigma)
                known.append(_SAWTOOTH_SHARE * tooth)
        halves = np.arange(1, max(2 * length_kev / (_SHORTEST_WAVE * sigma), 2) + 1)[:, None]
        wave_kev = np.minimum(2 * length_kev / halves, 200.0)
        ripples = np.cos(np.pi * halves * x) * (wave_kev / 60) ** 1.5 * np.sqrt(60 / length_kev)
        width = self.width_kev[bins]
        return Region(bins, np.array(known) * width, ripples * width)

    def _neighbours(self, family: Family) -> Neighbours | None:
        at = np.minimum(np.searchsorted(self.kev, family.kev), len(self.kev) - 1)
        distance = np.minimum(*(np.abs(self.kev[one] - family.kev) for one in (at, at - 1)))
        inside = distance < 3 * self.sigma_kev(family.kev) + self.width_kev[at]
        in_range = (family.kev > self._range_kev[0]) & (family.kev < self._range_kev[1])
        # The continuum is lowest at high energies, so the bound is tightest there.
        key = int(np.argmax(family.single * family.kev * in_range))
        if not (inside.any() and in_range[key] and family.single[key]):
            return None
        ends_kev = family.kev[key] + np.array([-2, 2]) * self.sigma_kev(family.kev[key])
        first, stop = np.searchsorted(self._channel_kev, ends_kev)
        channels = slice(max(first - 1, 0), stop)
        return Neighbours(
            family, inside, self.profiles(family.kev[inside]), channels, float(family.single[key])
        )


def _tail(u: Floats, length: float) -> Floats:
    """A Gaussian smeared downwards by an exponential, times that exponential's length."""
    u = np.minimum(u, 5.0)
    return np.asarray(np.exp(u / length + 0.5 / length**2) * normal_cdf(-u - 1 / length))
