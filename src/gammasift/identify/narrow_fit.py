"""Explaining a germanium detector's peaks by nuclides' lines."""

from dataclasses import dataclass

import numpy as np

from gammasift.core.arrays import Flags, Floats, Ints
from gammasift.identify.greedy import TILT_SIGMA, GreedyFit, Mix, Part, tilt_basis
from gammasift.identify.matching import line_areas
from gammasift.identify.peaks import Peaks
from gammasift.identify.spectrum import Scale
from gammasift.physics.forms import Forms

_TAILS = 16.0  # degrees of freedom: no one peak, missing or unexplained, can outvote the rest
_LABEL_PRICE, _NATURAL_PRICE = 15.0, 7.0
_BAND_EDGES_KEV = np.geomspace(10.0, 3500.0, 25)
_BANDS_KEV = np.sqrt(_BAND_EDGES_KEV[1:] * _BAND_EDGES_KEV[:-1])


@dataclass(frozen=True, eq=False)
class Areas:
    """Net peak areas at the peaks, and at every line that falls between them."""

    peaks: Peaks
    scale: Scale
    all_counts: float
    area: Floats
    variance: Floats
    allowance: Floats
    """How much of each peak needs no nuclide: sums, fluorescence and annihilation."""
    between_area: Floats
    between_variance: Floats
    """On `peaks.grid`."""


def _saturated(chi_square: Floats) -> Floats:
    return np.asarray(_TAILS * np.log1p(chi_square / _TAILS))


class NarrowFit(GreedyFit):
    """Each peak's area is matched, and each line that is predicted but not seen has its cost."""

    def __init__(self, areas: Areas, forms: Forms) -> None:
        super().__init__(forms, _LABEL_PRICE, _NATURAL_PRICE)
        self._areas = areas
        peaks, lines = areas.peaks, forms.fields
        self._kev = areas.scale.kev(peaks.position)
        self._into_peaks = line_areas(peaks, areas.scale, lines)[0]
        # X-rays depend on the last tenth of a millimetre of capsule, window and dead layer.
        self._relative = (0.2 + 0.5 / (1 + (self._kev / 50) ** 6)) ** 2
        self._basis, self._band_basis = tilt_basis(self._kev), tilt_basis(_BANDS_KEV)

        position = areas.scale.position(lines.line_kev)
        variance = np.interp(position, peaks.grid, areas.between_variance, np.inf, np.inf)
        variance *= 1 + (42 / lines.line_kev) ** 8
        weight = lines.line_photons / variance * (peaks.nearest(position)[1] > 0.8)
        band = np.clip(np.searchsorted(_BAND_EDGES_KEV, lines.line_kev) - 1, 0, len(_BANDS_KEV) - 1)
        cell, shape = lines.line_owner * len(_BANDS_KEV) + band, (len(lines), len(_BANDS_KEV))
        found = np.interp(position, peaks.grid, areas.between_area)
        self._unseen, self._half_seen = (
            np.bincount(cell, weight * one, shape[0] * shape[1]).reshape(shape)
            for one in (lines.line_photons, found)
        )

    def _misfits(self, predicted: Floats) -> Floats:
        """The cost of each peak. A factor too high and a factor too low count the same."""
        areas = self._areas
        excess = areas.area - predicted
        variance = areas.variance + self._relative * areas.area * predicted
        return _saturated(excess**2 / (variance + (excess > 0) * areas.allowance**2))

    def _in_vain(self, form: Ints | int, amount: Floats) -> Floats:
        chi_square = amount**2 * self._unseen[form] - 2 * amount * self._half_seen[form]
        return np.asarray(_saturated(np.maximum(chi_square, 0)).sum(axis=-1))

    def _predicted(self, *parts: Part) -> Floats:
        each = (self._into_peaks[one.form] * np.exp(one.tilt @ self._basis) for one in parts)
        return sum(each, np.zeros(len(self._kev)))

    def _own_cost(self, part: Part) -> float:
        unseen = self._in_vain(part.form, np.exp(part.tilt @ self._band_basis))
        return float(self._price[part.form] + np.sum((part.tilt / TILT_SIGMA) ** 2) + unseen)

    def _mix(self, parts: list[Part]) -> Mix:
        misfit = float(self._misfits(self._predicted(*parts)).sum())
        return Mix(tuple(parts), misfit + sum(map(self._own_cost, parts)))

    def settled(self, parts: tuple[Part, ...]) -> Mix:
        return self._mix(list(parts))

    def _offers(self, mix: Mix, among: Flags, most: int) -> list[Mix]:
        areas, before = self._areas, self._predicted(*mix.parts)
        wanted = np.maximum(areas.area - before, 0)
        is_open = (self._misfits(before) > 3) & (wanted > 0)
        worth = self._into_peaks[:, is_open] / np.sqrt(areas.variance[is_open])
        forms = np.flatnonzero(among & worth.any(axis=1))
        if not len(forms):
            return []
        # Each form is scaled to fill one of the two open peaks that it would show best.
        anchor = np.flatnonzero(is_open)[np.argsort(-worth[forms], axis=1)[:, :2]]
        into = self._into_peaks[forms]
        at_anchor = np.take_along_axis(into, anchor, axis=1)
        amount = np.where(at_anchor > 1e-7, wanted[anchor] / np.maximum(at_anchor, 1e-7), 0)
        costs = self._misfits(before + amount[..., None] * into[:, None]).sum(axis=2)
        costs += self._in_vain(forms[:, None], amount[..., None]) + self._price[forms, None]
        costs[(amount == 0) | (amount > 10 * areas.all_counts)] = np.inf
        offers = []
        for one in self._best_of_each_label(forms, costs.min(axis=1), most):
            tilt = np.log(amount[one, costs[one].argmin()]) * np.eye(len(TILT_SIGMA))[0]
            parts = [*mix.parts, self._bent(Part(int(forms[one]), tilt), before)]
            # An earlier label may have stretched to cover a peak that now has an owner.
            is_new = self._predicted(parts[-1]) > 0.1 * areas.area
            for index, part in enumerate(mix.parts):
                if (self._predicted(part) > 0.1 * areas.area)[is_new].any():
                    parts[index] = self._bent(part, self._predicted(*parts) - self._predicted(part))
            offers.append(self._mix(parts))
        return offers

    def _bent(self, part: Part, before: Floats) -> Part:
        areas, noise, tried = self._areas, np.sqrt(self._areas.variance), [part]
        precision = TILT_SIGMA**-2.0 + 1e-3
        for _ in range(3):
            own, tilt = self._predicted(tried[-1]), tried[-1].tilt
            measured, total = areas.area + noise, before + own + noise
            error = np.log(measured / total)
            weight = 1 / (self._relative + areas.variance / (measured * total) + error**2 / 4)
            slopes = self._basis * own / total
            unseen = np.exp(2 * tilt @ self._band_basis) * self._unseen[part.form]
            unseen /= 1 + unseen / _TAILS
            gram = slopes * weight @ slopes.T + self._band_basis * unseen @ self._band_basis.T
            pull = slopes @ (weight * error) - self._band_basis @ unseen - tilt / TILT_SIGMA**2
            step = np.linalg.solve(gram + np.diag(precision), pull)
            tried.append(Part(part.form, tilt + step / max(np.abs(step).max(), 1)))
        return min(
            tried,
            key=lambda one: (
                self._misfits(before + self._predicted(one)).sum() + self._own_cost(one)
            ),
        )
