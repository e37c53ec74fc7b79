"""The hybrid's naming: a network turns every label's evidence into a probability."""

from collections.abc import Callable

import numpy as np

from gammasift.core.arrays import Floats, Numbers
from gammasift.core.results import UNKNOWN, Finding
from gammasift.identify.naming import ALTERNATIVE_ODDS, MOST_ALTERNATIVES, Namer, Place
from gammasift.physics.labels import CATEGORY
from gammasift.search.prepare import Prepared

CONTENDERS = 12
_TEMPLATE_ERRORS = (0.03, 0.25, 1.0, 4.0)  # times the usual variance
_WORST_COST = 400.0
_SPURIOUS_ODDS = 3.0

Rank = Callable[[list[str], dict[str, Numbers]], Floats]
"""From the contenders and their features to the probability of each, and last of none."""


class RankingNamer(Namer):
    """The fit proposes the nuclides; the network names each, and may reject all but the first.

    It sees how well each label fits, and not what the label is, so it serves any library.
    """

    def __init__(self, prepared: Prepared, rank: Rank) -> None:
        self._rank = rank
        self._fwhm_percent = prepared.detector.fwhm_662_percent
        super().__init__(prepared.templates, prepared.detector, prepared.waterfall.energy_edges_kev)
        self._names, self._name_of = np.unique(prepared.templates.labels, return_inverse=True)
        self._rarity = np.full(len(self._names), -np.inf)
        np.maximum.at(self._rarity, self._name_of, prepared.templates.log_prior)

    def finding(self, place: Place) -> Finding | None:
        names, features = self._features(place)
        probabilities, none = np.split(self._rank(names, features), [len(names)])
        if not place.is_first and none[0] > _SPURIOUS_ODDS * probabilities.max():
            return None
        first, *rest = np.argsort(-probabilities).tolist()
        least = probabilities[first] / ALTERNATIVE_ODDS
        rest = [one for one in rest if names[one] != UNKNOWN and probabilities[one] >= least]
        kept = [first, *rest[:MOST_ALTERNATIVES]]
        label, *others = (names[one] for one in kept)
        return Finding(label, CATEGORY[label], tuple(others), tuple(probabilities[kept].tolist()))

    def _features(self, place: Place) -> tuple[list[str], dict[str, Numbers]]:
        fitted = self._fitted(place.mixer, place.parts)
        is_own = self._label_of[list(place.parts)] == place.label
        others, own = fitted[~is_own], fitted[is_own].sum(axis=0)
        fit_costs = np.full(len(self._names), np.inf)
        for label, cost in self._rival_costs(place).items():
            at = np.searchsorted(self._names, self._labels[label])
            fit_costs[at] = min(fit_costs[at], cost)
        # The other labels' amounts are free, and their shapes as inexact as ever.
        noise = place.noise + 100 * others.T @ others + self._misfit.covariance(others.sum(axis=0))
        rest = place.counts - others.sum(axis=0)
        own_misfit = self._misfit.covariance(own)
        trials = [self._costs(rest, noise + error * own_misfit) for error in _TEMPLATE_ERRORS]
        costs = np.array([fit_costs, *(one[0] for one in trials)])
        costs = np.minimum(costs - costs.min(axis=1, keepdims=True), _WORST_COST)
        is_taken = np.isin(self._names, self._templates.labels[list(place.parts)][~is_own])
        is_taken &= self._names != UNKNOWN
        standing = costs.min(axis=0) + 0.01 * costs.mean(axis=0) + 1e4 * is_taken
        order = np.argsort(standing)[:CONTENDERS]
        names = self._names[order].tolist()
        chi_squares, saved = np.array([one[1:] for one in trials]).T
        summary = [
            *np.log(np.maximum(chi_squares, 1) / len(rest)),
            *np.log1p(saved) / 3,
            np.log1p(max(place.evidence, 0)) / 3,
            np.log1p(own.sum()) / 5,
            np.log(self._fwhm_percent),
            own.sum() / fitted.sum(),
            float(len(others) > 0),
            is_own.sum() - 1,
        ]
        return names, {
            "costs": costs[:, order].T[None].astype(np.float32),
            "rarity": self._rarity[order][None].astype(np.float32),
            "summary": np.array([summary], np.float32),
        }

    def _costs(self, counts: Floats, covariance: Floats) -> tuple[Floats, float, float]:
        """-2 ln of each name's likelihood over its forms; the best fit's chi-square and gain."""
        whitening = np.linalg.inv(np.linalg.cholesky(covariance))
        shapes, data = self._templates.spectra @ whitening.T.astype(np.float32), whitening @ counts
        overlap = np.maximum(shapes @ data.astype(np.float32), 0).astype(np.float64)
        saved = overlap**2 / (np.einsum("ij,ij->i", shapes, shapes) + 1e-30)
        logs = saved / 2 + self._templates.log_prior
        odds = np.bincount(self._name_of, np.exp(logs - logs.max()))
        return -2 * np.log(odds + 1e-200), float(data @ data - saved.max()), float(saved.max())
