"""One spectrum on the axis that it came with, and the map from that axis to true energy."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from gammasift.binning.energy import centres, rebin
from gammasift.core.arrays import Floats
from gammasift.core.errors import InputError

PIVOT_KEV = 661.657
_LEAST_COUNTS, _LEAST_CHANNELS = 20, 24


@dataclass(frozen=True, eq=False)
class Spectrum:
    """`edges` are keV on a stored scale, or channels."""

    counts: Floats
    edges: Floats
    live_s: float | None = None

    def between(self, low: float, high: float) -> "Spectrum":
        """The whole channels in a range."""
        first, stop = np.searchsorted(self.edges, low), np.searchsorted(self.edges, high, "right")
        counts = self.counts[first : max(stop - 1, first)]
        return replace(self, counts=counts, edges=self.edges[first:stop])

    def on(self, edges: Floats) -> Floats:
        return rebin(self.counts, self.edges, edges)

    def channel_width(self, position: Floats) -> Floats:
        return np.interp(position, centres(self.edges), np.diff(self.edges))


@dataclass(frozen=True)
class Scale:
    """keV = offset + g x (g x / 662) ** bend, for a position x and a gain g."""

    gain: float = 1.0
    offset_kev: float = 0.0
    bend: float = 0.0

    def kev(self, position: Floats) -> Floats:
        linear = self.gain * position
        return np.asarray(
            self.offset_kev + linear * (np.maximum(linear, 1.0) / PIVOT_KEV) ** self.bend
        )

    def position(self, kev: Floats) -> Floats:
        above = np.maximum(kev - self.offset_kev, 1.0)
        return np.asarray(PIVOT_KEV * (above / PIVOT_KEV) ** (1 / (1 + self.bend)) / self.gain)

    def vector(self) -> Floats:
        return np.array([np.log(self.gain), self.offset_kev, self.bend])

    def moved(self, step: Floats) -> "Scale":
        log_gain, offset_kev, bend = (self.vector() + step).tolist()
        return Scale(float(np.exp(log_gain)), offset_kev, bend)


def shifts_kev(kev: Floats) -> Floats:
    """How energies move for a unit step in each term of `Scale.vector`, as [term, energy]."""
    return np.array([kev, np.ones(len(kev)), kev * np.log(np.maximum(kev, 1) / PIVOT_KEV)])


@lru_cache(maxsize=2)
def trimmed(spectrum: Spectrum, name: str) -> Spectrum:
    """Without what lies under the instrument's threshold or past its last working channel."""
    usable = _working_range(spectrum.between(max(spectrum.edges[-1] / 2000, 1e-9), np.inf))
    if usable.counts.sum() < _LEAST_COUNTS:
        raise InputError(f"{name} has under {_LEAST_COUNTS} usable counts; count for longer")
    if len(usable.counts) < _LEAST_CHANNELS or usable.edges[-1] < 2 * usable.edges[0]:
        raise InputError(f"{name} has counts in too few channels to show peaks")
    return usable


def _working_range(spectrum: Spectrum) -> Spectrum:
    filled = np.flatnonzero(spectrum.counts)
    if len(filled) < 3:
        return spectrum
    edges, counts = spectrum.edges, spectrum.counts
    # A spectrum that fades out says that nothing lies higher; one that stops dead doesn't.
    before, last = np.split(counts[max(filled[-1] - 15, 0) : filled[-1] + 1], [-4])
    stops_dead = len(before) and np.median(last) >= max(3.0, 0.5 * float(np.median(before)))
    high = edges[filled[-1]] if stops_dead else edges[-1]
    return spectrum.between(1.08 * max(_threshold(spectrum), edges[filled[0]]), high)


def _threshold(spectrum: Spectrum) -> float:
    edges = spectrum.edges
    # Noise may sit below the threshold, so it is sought from the bulk of the counts downwards.
    coarse = np.unique(edges[np.searchsorted(edges, np.geomspace(edges[0], edges[-1], 160)[:-1])])
    if len(coarse) < 8:
        return 0.0
    amounts = spectrum.on(coarse)
    density, middle = amounts / np.diff(coarse), centres(coarse)
    above = (middle > middle[:, None]) & (middle < 2.5 * middle[:, None])
    level = np.array([np.median(density[row]) if row.any() else 0.0 for row in above])
    is_dead = (density < 0.02 * level) & (level * np.diff(coarse) > 8)
    is_dead &= np.cumsum(amounts) < 0.4 * amounts.sum()
    if not is_dead.any():
        return 0.0
    # A soft threshold's foot goes too.
    next_up, first = above & (middle < 1.4 * middle[:, None]), np.flatnonzero(is_dead)[-1] + 1
    while next_up[first].any() and density[first] <= 0.45 * np.median(density[next_up[first]]):
        first += 1
    return float(coarse[first])
