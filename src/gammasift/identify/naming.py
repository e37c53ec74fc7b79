"""Naming the nuclides in a net spectrum."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.core.detector import Detector
from gammasift.core.results import UNKNOWN, Finding
from gammasift.identify.misfit import Misfit, Tolerance
from gammasift.identify.mixture import Mixer
from gammasift.physics.labels import CATEGORY
from gammasift.physics.templates import Templates

ALTERNATIVE_ODDS = 20.0
MOST_ALTERNATIVES, _RIVALS = 3, 5
_RESOLVING_S, _CASCADE_SUMMING = 5e-7, 0.002
_LABEL_PRICE = 8.0  # in chi-square, for each label that a fit uses
# Most patients carry Tc-99m, and U-235's own 144 keV line hides it, so that pair comes cheaper.
_MASK, _MASKED = "Tc-99m", "HEU"
_LEAST_EVIDENCE = 14.0  # for a second label
_PILE_UP_DOUBT = 30.0  # summed pulses imitate other nuclides, which then need more evidence
_WORST_MISFIT = 3.0


@dataclass(frozen=True, eq=False)
class NetSpectrum:
    """Counts above a predicted background, and how uncertain that prediction is."""

    counts: Floats
    variance: Floats
    """Of the background alone."""
    nuisance: Floats
    """Rows that the background may differ by, each one standard deviation long."""
    variance_per_count: float = 1.0
    """Below one when the spectrum is a weighted sum over time."""
    counts_per_s: float = 0.0
    """The gross rate, which says how many pulses may have piled up."""


@dataclass(frozen=True, eq=False)
class Place:
    """The part that one label plays in a fit, which another label might play better."""

    counts: Floats
    noise: Floats
    """The covariance of all but the templates' errors."""
    mixer: Mixer
    parts: tuple[int, ...]
    label: int
    evidence: float
    is_first: bool
    """No label of this spectrum has been named yet."""


def _price_beside_another(label: str) -> float:
    if label == _MASK:
        return _LABEL_PRICE / 3
    # The ground itself often changes under a pass.
    return _LABEL_PRICE * (2.5 if CATEGORY[label] == "NORM" else 1)


class Namer:
    def __init__(
        self,
        templates: Templates,
        detector: Detector,
        edges_kev: Floats,
        tolerance: Tolerance | None = None,
    ) -> None:
        self._templates = templates
        self._misfit = Misfit(detector, edges_kev, tolerance or Tolerance())
        # Each lone line is a label of its own here, so that a second one pays the full price.
        is_line = templates.labels == UNKNOWN
        named, label_of = np.unique(templates.labels[~is_line], return_inverse=True)
        self._labels = np.append(named, templates.labels[is_line])
        self._label_of = len(named) + np.cumsum(is_line) - 1
        self._label_of[~is_line] = label_of
        beside = [_price_beside_another(label) for label in self._labels.tolist()]
        self._prices = np.array([np.full(len(beside), _LABEL_PRICE), beside])

    def explain(
        self, net: NetSpectrum, known: Collection[str] = (), misfit_of: Floats | None = None
    ) -> dict[Finding, float]:
        """Every nuclide that the spectrum needs, best supported first, with its evidence.

        Evidence is the chi-square that a label saves, less the price of its rarity. The last label
        left is kept however little it has. `known` labels are taken to be there. `misfit_of` is a
        further spectrum, fitted by the nuisance rows, that is as inexact as a template.
        """
        is_known = np.isin(self._labels, list(known))
        prices = self._prices * ~is_known
        background_error = net.nuisance.T @ net.nuisance
        fixed = background_error + (0 if misfit_of is None else self._misfit.covariance(misfit_of))

        # Template errors scale with the signal: first as measured, and then as fitted.
        measured, model = net.counts, None
        for _ in range(3):
            rough = self._misfit.smoothed_excess(measured, net.variance)
            previous = rough if model is None else model
            noise = fixed + self._unmodelled(rough, net.counts_per_s)
            noise += np.diag(net.variance + net.variance_per_count * (0.8 * previous + 0.2 * rough))
            whitening = np.linalg.inv(np.linalg.cholesky(noise + self._misfit.covariance(previous)))
            mixer = self._mixer(net.counts, whitening, prices)
            parts = mixer.best(is_known[self._label_of]).parts if known else ()
            parts = parts or mixer.best(np.full(len(self._label_of), True)).parts
            if not parts:
                return {}
            fitted = self._fitted(mixer, parts)
            is_first, model = model is None, fitted.sum(axis=0)
            if is_known[self._label_of[list(parts)]].all():
                break
            if not is_first and np.abs(model - previous).sum() < 0.15 * model.sum():
                break
            pull = whitening.T @ (whitening @ (net.counts - model))
            measured = net.counts - background_error @ pull
        is_masked = {_MASK, _MASKED} <= set(self._templates.labels[list(parts)])
        least = prices[1] if is_masked else np.maximum(prices[1], _LEAST_EVIDENCE * ~is_known)
        least = least * (1 + _PILE_UP_DOUBT * max(_RESOLVING_S * net.counts_per_s - 0.03, 0))
        believed = self._believed(net.counts, noise, fitted, parts, least)
        findings: dict[Finding, float] = {}
        for label, evidence in sorted(believed.items(), key=lambda pair: -pair[1]):
            name = str(self._labels[label])
            place = Place(net.counts, noise, mixer, parts, label, evidence, not findings)
            found = Finding(name, CATEGORY[name]) if is_known[label] else self.finding(place)
            if found and found.label not in (earlier.label for earlier in findings):
                findings[found] = evidence
        return findings

    def finding(self, place: Place) -> Finding | None:
        costs = self._rival_costs(place)
        worst = min(costs.values()) + 2 * np.log(ALTERNATIVE_ODDS)
        ranked = sorted((one for one in costs if costs[one] <= worst), key=costs.__getitem__)
        name, *alternatives = self._labels[ranked].tolist()
        alternatives = [one for one in alternatives if one != UNKNOWN][:MOST_ALTERNATIVES]
        return Finding(name, CATEGORY[name], tuple(alternatives))

    def _unmodelled(self, rough: Floats, counts_per_s: float) -> Floats:
        """The covariance of what no template holds: stray continuum, and summed pulses."""
        share = _CASCADE_SUMMING + _RESOLVING_S * counts_per_s
        piled = share * self._misfit.pile_up(rough, rough)
        piled += share * self._misfit.pile_up(piled, rough)
        # Heavy pile-up crowds into the peak of a pass, where the mean rate understates it: a bin
        # that it could fill altogether is wholly in doubt.
        could_fill = np.minimum((1 + 20 * min(share, 0.25)) * piled / (rough + 1e-9), 1)
        doubt = 0.5 * piled + (0.02 + could_fill**3) * rough
        covariance = self._misfit.continuum_covariance(rough) + 4 * np.outer(piled, piled)
        return np.asarray(covariance + np.diag(doubt**2))

    def _fitted(self, mixer: Mixer, parts: tuple[int, ...]) -> Floats:
        return np.asarray(mixer.amounts(parts)[:, None] * self._templates.spectra[list(parts)])

    def _believed(
        self, counts: Floats, noise: Floats, fitted: Floats, parts: tuple[int, ...], least: Floats
    ) -> dict[int, float]:
        """Labels that are still needed if the other labels' templates are as bad as they come."""
        label_of, log_prior = self._label_of[list(parts)], self._templates.log_prior[list(parts)]
        evidence = dict.fromkeys(label_of.tolist(), 0.0)
        while True:
            for label in evidence:
                own = label_of == label
                others = fitted[np.isin(label_of, list(evidence)) & ~own]
                misfit = self._misfit.covariance(_WORST_MISFIT * others.sum(axis=0))
                shapes = np.vstack([others, fitted[own].sum(axis=0)])
                solved = np.linalg.solve(noise + misfit, shapes.T)
                inverse = np.linalg.pinv(shapes @ solved)
                amount = max(float(inverse[-1] @ (counts @ solved)), 0)
                evidence[label] = float(amount**2 / inverse[-1, -1] + 2 * log_prior[own].max())
            weak = [one for one in evidence if least[one] and evidence[one] < least[one]]
            if not weak or len(evidence) == 1:
                return evidence
            # Of two labels that can stand in for each other, the one with fewer counts goes.
            del evidence[min(weak, key=lambda one: fitted[label_of == one].sum())]

    def _mixer(self, counts: Floats, whitening: Floats, label_price: Floats) -> Mixer:
        shapes = self._templates.spectra @ whitening.T.astype(np.float32)
        price = -2 * self._templates.log_prior
        return Mixer(whitening @ counts, shapes, self._label_of, price, label_price)

    def _rival_costs(self, place: Place) -> dict[int, float]:
        """Labels that could take this place, with the chi-square and price of each.

        Each is judged under its own template errors, and credited for all its forms that fit.
        """
        counts, noise, mixer = place.counts, place.noise, place.mixer
        parts, label = place.parts, place.label
        others = tuple(part for part in parts if self._label_of[part] != label)
        is_taken = np.isin(self._label_of, self._label_of[list(others)])
        gains = np.where(is_taken, -np.inf, mixer.gains(others))
        if not np.isfinite(gains.max()):
            return {label: 0.0}
        form_odds = np.exp((gains - gains.max()) / 2)
        odds = np.bincount(self._label_of, form_odds)
        trials = [(label, parts, 0.0)]
        for rival in np.argsort(-odds)[:_RIVALS].tolist():
            if odds[rival] > 1e-6:
                form = int(np.where(self._label_of == rival, form_odds, 0).argmax())
                trials.append((rival, (*others, form), 2 * np.log(odds[rival] / form_odds[form])))
        costs: dict[int, float] = {}
        for rival, trial, credit in trials:
            cost = self._deviance(counts, noise, self._fitted(mixer, trial)) + mixer.price(trial)
            costs[rival] = min(cost - credit, costs.get(rival, np.inf))
        return costs

    def _deviance(self, counts: Floats, noise: Floats, fitted: Floats) -> float:
        """Minus twice the log-likelihood, with the amounts of `fitted` free."""
        covariance = noise + self._misfit.covariance(fitted.sum(axis=0))
        # Factorising with the vectors as a border whitens them too, with no separate solve.
        vectors = np.vstack([fitted, counts])
        corner = np.eye(len(vectors)) * 1e30
        factor = np.linalg.cholesky(np.block([[covariance, vectors.T], [vectors, corner]]))
        white = factor[len(counts) :, : len(counts)]
        amounts = np.linalg.lstsq(white[:-1].T, white[-1])[0]
        chi_square = ((white[-1] - amounts @ white[:-1]) ** 2).sum()
        return float(chi_square + 2 * np.log(np.diag(factor)[: len(counts)]).sum())
