"""Explaining a spectrum whose peaks overlap by whole templates."""

from copy import copy

import numpy as np

from gammasift.binning.energy import centres
from gammasift.core.arrays import Flags, Floats
from gammasift.identify.broad_errors import shaved, whitening_for
from gammasift.identify.greedy import TILT_SIGMA, GreedyFit, Mix, Part, tilt_basis
from gammasift.physics.forms import Forms

_LABEL_PRICE, _NATURAL_PRICE = 12.0, 2.0
_TERMS = len(TILT_SIGMA)
_ROUNDS = 4


def _unpacked(parts: tuple[Part, ...]) -> tuple[list[int], Floats]:
    return [one.form for one in parts], np.array([one.tilt for one in parts]).reshape(-1, _TERMS)


class BroadFit(GreedyFit):
    """Generalised least squares. `whitening` already allows for all that no template holds."""

    def __init__(
        self, data: Floats, whitening: Floats, forms: Forms, spectra: Floats, edges_kev: Floats
    ) -> None:
        """`data` is whitened; `spectra` is [form, bin]."""
        super().__init__(forms, _LABEL_PRICE, _NATURAL_PRICE)
        self._data, self._whitening, self._spectra = data, whitening, spectra
        self._edges_kev, self._basis = edges_kev, tilt_basis(centres(edges_kev))
        self._shapes = spectra @ whitening.T.astype(spectra.dtype)
        self._power = np.einsum("ij,ij->i", self._shapes, self._shapes)

    def spectra(self, forms: list[int], tilts: Floats) -> Floats:
        return np.asarray(self._spectra[forms] * np.exp(np.minimum(tilts @ self._basis, 60)))

    def _linearised(self, forms: list[int], tilts: Floats) -> tuple[Floats, Floats]:
        """Slopes as [term, datum] and what is left, each with the tilts' priors as further data."""
        own = self.spectra(forms, tilts)
        slopes = (own[:, None] * self._basis).reshape(-1, own.shape[1]) @ self._whitening.T
        prior = np.tile(1 / TILT_SIGMA, len(forms)) + 1e-4
        left = self._data - slopes[::_TERMS].sum(axis=0)
        return np.hstack([slopes, np.diag(prior)]), np.append(left, -(tilts / TILT_SIGMA).ravel())

    def linearised(self, mix: Mix) -> tuple[Floats, Floats]:
        return self._linearised(*_unpacked(mix.parts))

    def settled(self, parts: tuple[Part, ...]) -> Mix:
        forms, tilts = _unpacked(parts)
        slopes, left = self._linearised(forms, tilts)
        best, reach = float(left @ left), 1.0
        for _ in range(_ROUNDS if parts else 0):
            step = np.linalg.solve(slopes @ slopes.T, slopes @ left).reshape(-1, _TERMS)
            step[:, 1:] *= reach / np.maximum(np.abs(step[:, :1]), 1)
            step[:, 0] = np.log(np.clip(1 + reach * step[:, 0], 0.1, 10))
            new_slopes, new_left = self._linearised(forms, tilts + step)
            saved = best - float(new_left @ new_left)
            if saved > 0:
                tilts, slopes, left, best = tilts + step, new_slopes, new_left, best - saved
            reach *= 1 if saved > 0 else 0.35
            if abs(saved) < 0.5:
                break
        # Where even the best account is poor, differences between accounts mean less.
        bins = 2 * len(self._data)
        cost = bins * np.log1p(best / bins) + self._price[forms].sum()
        return Mix(tuple(map(Part, forms, tilts)), float(cost))

    def _saved_if_others_stray(self, mix: Mix, without: Mix) -> float:
        if not without.parts:
            return np.inf
        forms, tilts = _unpacked(without.parts)
        # The tilt can't mend X-rays, which hang on self-absorption and on dated tables.
        others = self.spectra(forms, tilts).sum(axis=0)
        peaks = others - shaved(others, self._edges_kev)
        error = 0.04 * others + 0.7 * peaks / (1 + (centres(self._edges_kev) / 105) ** 8)
        steps = np.arange(len(error))
        stray = np.outer(error, error) * np.exp(-0.5 * ((steps[:, None] - steps) / 1.6) ** 2)
        further = whitening_for(np.eye(len(error)) + self._whitening @ stray @ self._whitening.T)
        doubting = copy(self)
        doubting._data, doubting._whitening = further @ self._data, further @ self._whitening
        return doubting.settled(without.parts).cost - doubting.settled(mix.parts).cost

    def _offers(self, mix: Mix, among: Flags, most: int) -> list[Mix]:
        slopes, left = self.linearised(mix)
        bins, power = len(self._data), self._power
        if mix.parts:
            basis = np.linalg.qr(slopes.T)[0]
            left = left - basis @ (left @ basis)
            power = power - ((self._shapes @ basis[:bins].astype(self._shapes.dtype)) ** 2).sum(
                axis=1
            )
        overlap = self._shapes @ left[:bins].astype(self._shapes.dtype)
        forms = np.flatnonzero(
            among & (overlap > 0) & (power > 1e-4 * self._power) & (power > 1e-30)
        )
        amount = overlap[forms] / power[forms]
        saved = amount * overlap[forms] / (1 + left @ left / (2 * bins))
        costs = np.where(saved > 0.4 * self._price[forms], self._price[forms] - saved, np.inf)
        return [
            self.settled(
                (*mix.parts, Part(int(forms[one]), np.log(amount[one]) * np.eye(_TERMS)[0]))
            )
            for one in self._best_of_each_label(forms, costs, most)
        ]
