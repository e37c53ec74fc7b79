"""The ways in which a background may vary, each as large as it is expected to."""

from collections.abc import Sequence

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.counting.design import Design, Neighbours

_USUAL_RIPPLE = 0.002  # of the continuum, until the data show more
_SUM_ERROR = 0.3
_OWN_STEP = 0.3


class Continuum:
    def __init__(self, design: Design, counts: Floats) -> None:
        self._regions, self._bins = design.regions, len(counts)
        self._ripples = np.full(len(self._regions), _USUAL_RIPPLE)
        self._per_kev: list[float] = []
        self.level, self.one_count = np.zeros((2, len(counts)))
        for bins in (one.bins for one in self._regions):
            without_peaks = np.minimum(counts[bins], 2 * np.median(counts[bins]) + 3)
            self._per_kev.append(max(without_peaks.sum(), 1.0) / design.width_kev[bins].sum())
            self.level[bins] = self._per_kev[-1] * design.width_kev[bins]
            self.one_count[bins] = design.width_kev[bins] / design.width_kev[bins].sum()

    def shapes(self) -> Floats:
        blocks = []
        for region, per_kev, ripple in zip(
            self._regions, self._per_kev, self._ripples, strict=True
        ):
            blocks.append(np.zeros((len(region.known) + len(region.ripples), self._bins)))
            blocks[-1][:, region.bins] = per_kev * np.vstack(
                [region.known, ripple * region.ripples]
            )
        return np.vstack(blocks)

    def update(self, fitted: Floats, determined: Floats) -> None:
        """MacKay's rule, with one further ripple of the usual size to steady it."""
        stop = 0
        for at, region in enumerate(self._regions):
            first = stop + len(region.known)
            stop = first + len(region.ripples)
            squares = np.sum((self._ripples[at] * fitted[first:stop]) ** 2) + _USUAL_RIPPLE**2
            self._ripples[at] = np.sqrt(squares / (determined[first:stop].sum() + 1))


class Blend:
    """One family's lines: part seen from afar, part summed, and each a little off its table."""

    def __init__(self, near: Neighbours, channel_counts: Floats) -> None:
        family, self._profiles = near.family, near.profiles
        self.kev, self._single, self._summed, self._error = (
            one[near.inside] for one in (family.kev, family.single, family.summed, family.error)
        )
        self._bound = 3 * (channel_counts[near.key].sum() + 1) / near.key_share
        self._sizes, self._ways = np.zeros(2), np.zeros((0, len(self.kev)))
        self.areas = np.zeros(len(self.kev))

    def _size_priors(self) -> Floats:
        return np.array([self._bound, 0.1 * self._bound + self._sizes.sum()])

    def shapes(self, variance: Floats) -> Floats:
        both = np.array([self._single, self._summed])
        ways, area = [self._size_priors()[:, None] * both], self._sizes @ both
        noise = np.sqrt(
            self._profiles @ variance / np.maximum((self._profiles**2).sum(axis=1), 1e-3)
        )
        if len(area) > 1 and (area > noise).any():
            # The efficiency, and whatever shields the family, tilt and bend its proportions.
            x = np.log(self.kev / np.average(self.kev, weights=area))
            ways.append(
                area * [0.5 * x, 0.25 * x**2, 0.1 * x**3, np.minimum((80 / self.kev) ** 2, 2)]
            )
            error = np.hypot(self._error * area, _SUM_ERROR * self._sizes[1] * self._summed)
            ways.append(np.diag(error)[error > 0.1 * noise])
        self._ways = np.vstack(ways)
        return self._ways @ self._profiles

    def update(self, fitted: Floats) -> None:
        self.areas = fitted @ self._ways
        self._sizes = np.clip(fitted[:2] * self._size_priors(), 0, 10 * self._bound)


def distortions(design: Design, kev: Floats, areas: Sequence[Floats]) -> tuple[Floats, Floats]:
    """The steps under strong peaks, then the changes to their shape, as [set of areas, way, bin].

    The peaks of a region share their shift, width and tails, and most of their step.
    """
    none = np.zeros((len(areas), 0, len(design.kev)))
    steps, changes, area = [none], [none], np.array(areas)
    for region in design.regions:
        low_kev, high_kev = design.kev[region.bins][[0, -1]]
        near = np.flatnonzero((kev > low_kev - 3) & (kev < high_kev + 3))
        if len(near):
            own = np.zeros((len(near), 6, len(design.kev)))
            own[..., region.bins] = [design.distortions(one)[:, region.bins] for one in kev[near]]
            shared = np.tensordot(area[:, near], own, 1)
            tilt = area[:, near] * (kev[near] - (low_kev + high_kev) / 2) / 100 @ own[:, 1]
            steps += [shared[:, :1], _OWN_STEP * area[:, near, None] * own[:, 0]]
            changes += [shared[:, 1:], tilt[:, None]]
    return np.concatenate(steps, axis=1), np.concatenate(changes, axis=1)
