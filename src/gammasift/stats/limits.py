"""Decision thresholds, detection limits and coverage intervals, by the formulas of ISO 11929."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from gammasift.core.counting import Estimate

_NORMAL = NormalDist()
_COVERAGE = 0.95
_MOST_SKEWNESS = 4.0


def quantile(risk: float) -> float:
    return -_NORMAL.inv_cdf(risk)


def critical_z(risk: float, correlations: Sequence[float] = ()) -> float:
    """What the largest of several normal scores exceeds with this risk, at most.

    `correlations` are between each score and the next (Hunter's bound, with Owen's T).
    """
    rho = np.clip(np.asarray(correlations, np.float64), -0.9, 1)[:, None]
    reach = np.sqrt((1 - rho) / (1 + rho))
    spread = 1 + (reach * (np.arange(16) + 0.5) / 16) ** 2
    low, high = quantile(risk), quantile(risk / (len(rho) + 1))
    while high - low > 1e-4:
        z = (low + high) / 2
        crossings = (reach * np.exp(-z * z * spread / 2) / spread).sum() / 16 / math.pi
        low, high = (z, high) if _NORMAL.cdf(-z) + crossings > risk else (low, z)
    return low


def skewed_quantile(z: float, skewness: float) -> float:
    """In standard deviations, by the first term of Cornish and Fisher."""
    return z + min(max(skewness, 0), _MOST_SKEWNESS) * (z * z - 1) / 6


@dataclass(frozen=True)
class Measurand:
    """A measured value, and how it would scatter for any true one."""

    value: float
    sigma: float
    threshold: float
    null_variance: float
    variance_per_unit: float
    relative_variance: float

    def times(self, factor: float, relative_sigma: float) -> "Measurand":
        return replace(
            self,
            value=factor * self.value,
            sigma=factor * math.hypot(self.sigma, self.value * relative_sigma),
            threshold=factor * self.threshold,
            null_variance=factor**2 * self.null_variance,
            variance_per_unit=factor * self.variance_per_unit,
            relative_variance=self.relative_variance + relative_sigma**2,
        )

    def detection_limit(self, miss_risk: float) -> float | None:
        """Solves limit = threshold + k sigma(limit). None if no amount is found surely enough."""
        k2 = quantile(miss_risk) ** 2
        a, b = 1 - k2 * self.relative_variance, self.threshold + k2 * self.variance_per_unit / 2
        c = self.threshold**2 - k2 * self.null_variance
        return (b + math.sqrt(max(b * b - a * c, 0))) / a if a > 0 else None

    def estimate(self, miss_risk: float) -> Estimate:
        """The interval knows that the true value is not negative."""
        z = max(self.value / self.sigma, -5.0)
        omega, tail = _NORMAL.cdf(z), (1 - _COVERAGE) / 2
        ends = z - _NORMAL.inv_cdf(omega * (1 - tail)), z - _NORMAL.inv_cdf(omega * tail)
        low, high = (max(end, 0) * self.sigma for end in ends)
        limit = self.detection_limit(miss_risk)
        return Estimate(self.value, self.sigma, (low, high), self.threshold, limit)
