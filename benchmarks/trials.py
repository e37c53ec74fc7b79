"""Detection limits from repeated trials: 5% false positives and 95% detection."""

from multiprocessing import Pool

import numpy as np
from scipy.stats import norm
from threadpoolctl import threadpool_limits

from gammasift.stats.intervals import proportion_interval

STEPS = np.array([0.0, 0.85, 1.15])
"""Each trial is run with no signal, and with these multiples of a guess at the limit."""


def in_parallel(function, items):
    with Pool(initializer=threadpool_limits, initargs=(1,)) as pool:
        return np.array(pool.map(function, items, chunksize=8))


def limit_step(scores, threshold=None):
    """`scores` is [trial, step]. With no threshold, the trials without signal set one."""
    if threshold is None:
        threshold = np.quantile(scores[:, 0], 0.95, method="higher")
    found = ((scores[:, 1:] > threshold).sum(axis=0) + 0.5) / (len(scores) + 1)
    low, high = norm.ppf(found)
    slope = max(high - low, 0.3) / (STEPS[2] - STEPS[1])
    return STEPS[1] + (norm.ppf(0.95) - low) / slope


def resampled(scores, threshold=None):
    """The limit, then 400 bootstrap values of it. Equal lengths resample alike."""
    picks = np.random.default_rng(0).integers(len(scores), size=(400, len(scores)))
    return np.array([limit_step(one, threshold) for one in (scores, *scores[picks])])


def settled_guess(scores_at, guess, rounds=4):
    """Moves a guess towards the limit, on trials that are not used again."""
    for number in range(1, rounds + 1):
        scores = scores_at(guess, number)
        mean, sigma = scores.mean(axis=0), scores.std(axis=0)
        slope = max(mean[2] - mean[0], 1e-9) / STEPS[2]
        guess *= np.clip(1.645 * (sigma[0] + sigma[1:].mean()) / slope, 0.3, 3)
    return guess


def with_interval(values, digits=2):
    low, high = np.quantile(values[1:], [0.025, 0.975])
    return f"{values[0]:,.{digits}f} ({low:,.{digits}f}-{high:,.{digits}f})"


def percent(flags):
    low, high = proportion_interval(int(np.sum(flags)), len(flags))
    return f"{100 * np.mean(flags):.1f}% ({100 * low:.1f}-{100 * high:.1f})"


def print_table(head, rows):
    for row in (head, ["---"] * len(head), *rows):
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
