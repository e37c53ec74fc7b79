"""Classifier-based counting: equations 5 to 11 of the event paper.

`true_positive` is the share of signal events that are accepted, and `true_negative` the share of
background events that are rejected.
"""

import numpy as np

from gammasift.core.arrays import Floats

_K = 1.645


def limit_counts(false_positives: Floats) -> Floats:
    """Accepted signal events at the detection limit: the numerator of equation 5, with 6."""
    critical = 2.33 * np.sqrt(false_positives + 0.4) + 1.35
    return np.asarray(critical + _K**2 / 2 + _K * np.sqrt(_K**2 / 4 + critical))


def printed_limit(true_positive: Floats, true_negative: Floats, background: float) -> Floats:
    """Equation 5 as printed, for so many background events."""
    eta = true_positive / (true_positive + 1 - true_negative)
    return limit_counts((1 - true_negative) * background) / (eta * background)


def limit_events(true_positive: Floats, true_negative: Floats, background: float) -> Floats:
    """Equation 5 in signal events, with the share accepted as the efficiency.

    The printed efficiency is a purity, which is best for a cut that accepts almost nothing.
    """
    return limit_counts((1 - true_negative) * background) / np.maximum(true_positive, 1e-12)


def best_cut(true_positive: Floats, true_negative: Floats, background: float) -> int:
    """Which of several thresholds minimises the detection limit."""
    return int(limit_events(true_positive, true_negative, background).argmin())


def quantification_uncertainty(
    true_positive: Floats, true_negative: Floats, signal: float, background: float
) -> Floats:
    """Equations 7 and 8."""
    tp, tn, fp, fn = true_positive, true_negative, 1 - true_negative, 1 - true_positive
    a = tp * tn - fp * fn
    b = tn**2 * tp * (1 - tp) + fn**2 * fp * (1 - fp) + 2 * tn * tp * fn * fp
    c = tn**2 * fn * (1 - fn) + fn**2 * tn * (1 - tn) + 2 * tn**2 * fn**2
    return np.asarray(signal + (signal * b + background * c) / a**2)


def mutual_information(
    true_positive: Floats, true_negative: Floats, signal: float, background: float
) -> Floats:
    """Equations 9 to 11, in bits."""
    entropy = signal * _entropy(true_positive) + background * _entropy(true_negative)
    return 1 - entropy / (signal + background)


def _entropy(p: Floats) -> Floats:
    both = np.array([p, 1 - p])
    return np.asarray(-(both * np.log2(np.maximum(both, 1e-300))).sum(axis=0))
