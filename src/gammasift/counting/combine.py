"""From the areas of several lines, in several cells and a blank, to one net count."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.counting.linefit import LineFit
from gammasift.counting.targets import Target
from gammasift.stats.limits import Measurand, critical_z, skewed_quantile

_DESIGN_SIGMAS = 3.3  # weights suit a signal at the detection limit
_SHAPE_SIGMAS = 30.0
_PLAIN_SIGMAS = 4.0  # over the threshold; from there on, weights suit the signal found


@dataclass(frozen=True, eq=False)
class Part:
    """One cell of the sample, and the blank's events of the same tags."""

    fit: LineFit
    share: float
    blank: LineFit | None = None
    exposure_ratio: float = 0.0


@dataclass(frozen=True, eq=False)
class Combined:
    counts: Measurand
    margin: float
    geometry: int
    line_weights: Floats
    """As [part, line]."""
    areas: Floats
    """Of each line by itself, with their covariance."""
    covariance: Floats


class Combiner:
    def __init__(
        self, parts: Sequence[Part], target: Target, profiles: Floats, shape_error: float
    ) -> None:
        """`shape_error` is the share by which a wrong width or position may change any area."""
        self._parts, self._target, self._shape_error = parts, target, shape_error
        self._profiles, self._shares = profiles, np.array([one.share for one in parts])
        self._blanks = list({id(one.blank): one.blank for one in parts if one.blank}.values())
        self._ratios = np.array(
            [[one.exposure_ratio * (one.blank is blank) for blank in self._blanks] for one in parts]
        )
        behind = [
            one.exposure_ratio * one.blank.areas if one.blank else 0 * target.kev for one in parts
        ]
        self._net = np.concatenate(
            [one.fit.areas - own for one, own in zip(parts, behind, strict=True)]
        )
        self._null = [
            one.fit.background + np.maximum(own, 0) @ profiles
            for one, own in zip(parts, behind, strict=True)
        ]
        # What is unknown about the background's shape errs alike in every cell.
        roots = np.vstack([_root(one.fit.systematic) for one in parts])
        self._covariance = roots @ roots.T + self._counting(self._null)
        for ratios, blank in zip(self._ratios.T, self._blanks, strict=True):
            own = blank.covariance(blank.expected) + blank.systematic
            self._covariance += np.kron(np.outer(ratios, ratios), own)

    def combined(self, risk: float, least_z: float = 0.0) -> Combined:
        """The threshold pays for having tried every geometry.

        The first one is reported, unless another detects what it doesn't, or far more clearly.
        """
        weights = [self._design_weights(one) for one in range(len(self._target.yields))]
        units = [one / self._sigma(one) for one in weights]
        correlations = [a @ self._covariance @ b for a, b in pairwise(units)]
        z = max(critical_z(risk, correlations), least_z)
        margins = [
            (one @ self._net - self._threshold(one, z)) / self._sigma(one) for one in weights
        ]
        margin = float(max(margins))
        is_first = margin <= 0 or margins[0] > max(margin - 1, 0)
        best = 0 if is_first else int(np.argmax(margins))
        own, limits = weights[best], self._limits(best, z)
        value = float(own @ self._net)
        if margin > 0 and any(one.fit.without_target for one in self._parts):
            parts = [replace(one, fit=one.fit.without_target or one.fit) for one in self._parts]
            null = Combiner(parts, self._target, self._profiles, self._shape_error)
            limits = min(limits, null._limits(best, z))
        for _ in range(3 if margins[best] > _PLAIN_SIGMAS else 0):
            own = self._weights(best, value)
            value = max(float(own @ self._net), 1.001 * limits[0])
        # A strong peak shows its own shape, and the fit's errors then cover that.
        from_shape = self._shape_error * value / np.hypot(1, max(margin, 0) / _SHAPE_SIGMAS)
        sigma = float(np.sqrt(own @ self._at(best, max(value, 0)) @ own + from_shape**2))
        by_part, lines = own.reshape(len(self._parts), -1), self._lines(best, max(value, 0))
        return Combined(Measurand(value, sigma, *limits), margin, best, by_part, *lines)

    def _design_weights(self, geometry: int) -> Floats:
        return self._weights(geometry, _DESIGN_SIGMAS * self._sigma(self._weights(geometry, 0)))

    def _limits(self, geometry: int, z: float) -> tuple[float, float, float, float]:
        """The threshold, and the three terms of the variance."""
        own = self._design_weights(geometry)
        per_unit, relative = (float(own @ one @ own) for one in self._signal_covariances(geometry))
        return (
            self._threshold(own, z),
            self._sigma(own) ** 2,
            per_unit,
            relative + self._shape_error**2,
        )

    def _counting(self, expected: Sequence[Floats]) -> Floats:
        lines = len(self._target.kev)
        blocks = np.zeros((len(self._net), len(self._net)))
        for at, (part, own) in enumerate(zip(self._parts, expected, strict=True)):
            blocks[at * lines : (at + 1) * lines, at * lines : (at + 1) * lines] = (
                part.fit.covariance(own)
            )
        return blocks

    def _signal_covariances(self, geometry: int) -> tuple[Floats, Floats]:
        """For each net count, and for each squared."""
        pattern = self._target.patterns[geometry]
        counting = self._counting([share * pattern @ self._profiles for share in self._shares])
        proportions = self._target.pattern_covariance(geometry)
        return counting, np.kron(np.outer(self._shares, self._shares), proportions)

    def _at(self, geometry: int, counts: float) -> Floats:
        counting, proportions = self._signal_covariances(geometry)
        return np.asarray(self._covariance + counts * counting + counts**2 * proportions)

    def _weights(self, geometry: int, counts: float) -> Floats:
        expected = np.kron(self._shares, self._target.patterns[geometry])
        own, weights = expected > 0, np.zeros(len(expected))
        weights[own] = np.linalg.solve(self._at(geometry, counts)[np.ix_(own, own)], expected[own])
        return np.asarray(weights / (weights @ expected))

    def _sigma(self, weights: Floats) -> float:
        return float(np.sqrt(weights @ self._covariance @ weights))

    def _threshold(self, weights: Floats, z: float) -> float:
        by_part = weights.reshape(len(self._parts), -1)
        per_event = [own @ part.fit.weights for own, part in zip(by_part, self._parts, strict=True)]
        events = list(zip(per_event, self._null, strict=True))
        third = sum(own**3 @ null for own, null in events)
        subtracted = sum(np.minimum(own, 0) ** 2 @ null for own, null in events)
        for own, blank in zip(self._ratios.T @ by_part, self._blanks, strict=True):
            third -= (own @ blank.weights) ** 3 @ blank.expected
            subtracted += np.maximum(own @ blank.weights, 0) ** 2 @ blank.expected
        sigma, under = self._sigma(weights), sum(np.maximum(own, 0) @ null for own, null in events)
        # A background that is low by chance raises the net count, and lowers sigma with it.
        low_by_chance = z**2 / 2 * min(subtracted / under / sigma, 1)
        threshold = sigma * (skewed_quantile(z, third / sigma**3) + low_by_chance)
        # However low the background seems, one event is never enough.
        return float(max(threshold, *(one.max() for one in per_event)))

    def _lines(self, geometry: int, counts: float) -> tuple[Floats, Floats]:
        covariance = self._covariance + counts * self._signal_covariances(geometry)[0]
        expected = np.kron(self._shares[:, None], np.eye(len(self._target.kev)))
        weighted = np.linalg.solve(covariance, expected).T
        of_lines = np.linalg.inv(weighted @ expected)
        return of_lines @ weighted @ self._net, of_lines


def _root(covariance: Floats) -> Floats:
    values, vectors = np.linalg.eigh(covariance)
    return np.asarray(vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T)
