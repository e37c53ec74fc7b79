"""A smooth curve through a few uncertain points, with its own uncertainty."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gammasift.core.arrays import Floats

Covariance = Callable[[Floats, Floats], Floats]
"""Of the curve before any point is seen, between a column of places and a row."""


@dataclass(frozen=True, eq=False)
class Curve:
    """A Gaussian process with a mean of zero."""

    prior: Covariance
    x: Floats
    y: Floats
    variance: Floats

    def at(self, x: Floats) -> Floats:
        return np.asarray(self.prior(x[:, None], self.x) @ self._solved(self.y))

    def covariance(self, x: Floats) -> Floats:
        across = self.prior(x[:, None], self.x)
        return np.asarray(self.prior(x[:, None], x) - across @ self._solved(across.T))

    def sigma(self, x: Floats) -> Floats:
        return np.sqrt(np.maximum(np.diag(self.covariance(x)), 0))

    def without_outliers(self) -> "Curve":
        """Points that the others contradict lose their weight, as under Student's t."""
        curve = self
        for _ in range(5 if len(self.x) > 1 else 0):
            precision = curve._solved(np.eye(len(self.x)))
            error = precision @ self.y / np.diag(precision)  # of each point, from the others
            expected = 1 / np.diag(precision) - curve.variance + self.variance
            variance = self.variance + np.maximum(error**2 - 4 * expected, 0)
            curve = Curve(self.prior, self.x, self.y, variance)
        return curve

    def _solved(self, right: Floats) -> Floats:
        return np.linalg.solve(self.prior(self.x[:, None], self.x) + np.diag(self.variance), right)


def smooth_in_log(one: Floats, other: Floats, reach: float) -> Floats:
    """A correlation that fades over a factor of exp(`reach`)."""
    return np.asarray(np.exp(-0.5 * (np.log(one / other) / reach) ** 2))
