"""Fitting a spectrum's background about a target's lines, which gives each bin its weight.

Every shape but the target's lines has a normal prior, and is scaled to make that prior's width one.
The fit is then linear in the counts, so an area is a weighted sum of events.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.counting.design import Design
from gammasift.counting.priors import Blend, Continuum, distortions
from gammasift.counting.strays import Strays

_LEAST_ROUNDS, _MOST_ROUNDS = 3, 10
_MISFIT = 0.015  # of a peak's counts in each bin
_PLAIN_SIGMAS = 4.0


@dataclass(frozen=True, eq=False)
class LineFit:
    counts: Floats
    weights: Floats
    """As [line, bin]."""
    systematic: Floats
    """The covariance of the areas from what is unknown about the shapes."""
    continuum: Floats
    background: Floats
    """Expected counts from all but the target's lines."""
    signal: Floats
    without_target: "LineFit | None" = None
    """Where a line is plain, the weights that would serve if it weren't there."""

    @cached_property
    def areas(self) -> Floats:
        return self.weights @ self.counts

    @property
    def expected(self) -> Floats:
        return self.background + np.maximum(self.signal, 0)

    def covariance(self, expected: Floats) -> Floats:
        """Of the areas, from counting alone."""
        return np.asarray(self.weights * expected @ self.weights.T)


class _Solver:
    def __init__(self, target: Floats, others: Floats, variance: Floats, in_peaks: Floats) -> None:
        misfit, lines = (_MISFIT * in_peaks) ** 2, len(target)
        self._sigma = np.sqrt(variance + misfit)
        self._whitened = np.vstack([target, others]) / self._sigma
        curvature = self._whitened @ self._whitened.T
        prior = np.r_[1e-9 * np.diag(curvature)[:lines] + 1e-30, np.ones(len(others))]
        self.covariance = np.linalg.inv(curvature + np.diag(prior))
        self.weights = self.covariance[:lines] @ self._whitened / self._sigma
        leaks = self.weights @ others.T
        self.systematic = leaks @ leaks.T + self.weights * misfit @ self.weights.T

    def solved(self, counts: Floats) -> tuple[Floats, Floats]:
        """Each shape's size, and the counts that they leave."""
        sizes = self.covariance @ (self._whitened @ (counts / self._sigma))
        return sizes, counts - sizes @ self._whitened * self._sigma


def fit_lines(design: Design, channel_counts: Floats) -> LineFit:
    """Each round sizes the priors and the variances by the one before."""
    counts, target = design.binned(channel_counts), design.target_profiles
    smooth, strays = Continuum(design, counts), Strays(design)
    blends = [Blend(one, channel_counts) for one in design.neighbours]
    sources: list[Blend | Strays] = [*blends, strays]
    variance = np.where(counts > 30, counts, np.convolve(counts, np.ones(5) / 5)[2:-2])
    variance, in_peaks = np.maximum(variance, smooth.level), np.zeros(len(counts))
    steps, changes = distortions(design, np.zeros(0), [np.zeros(0)] * 2)
    for round_number in range(1, _MOST_ROUNDS + 1):
        lines = [*(one.shapes(variance) for one in blends), strays.shapes()]
        blocks = [smooth.shapes(), steps.sum(axis=0), *lines, changes.sum(axis=0)]
        solver = _Solver(target, np.vstack(blocks), variance, in_peaks)
        sizes, residual = solver.solved(counts)
        areas, *fitted = np.split(sizes, np.cumsum([len(one) for one in (target, *blocks[:-1])]))
        continuum = np.maximum(fitted[0] @ blocks[0] + fitted[1] @ blocks[1], 0.3 * smooth.level)
        continuum += smooth.one_count  # a stretch with no events doesn't prove that none could come
        peaks = np.concatenate(fitted[2:-1]) @ np.vstack(lines) + fitted[-1] @ changes[1]
        background = np.maximum(continuum + peaks, 0.7 * continuum)
        signal = areas @ target + fitted[-1] @ changes[0]
        fit = LineFit(counts, solver.weights, solver.systematic, continuum, background, signal)
        # Weights suit a line that is just detectable, and ignore its chance size unless it's plain.
        is_plain = areas > _PLAIN_SIGMAS * np.sqrt(
            np.diag(fit.covariance(background) + fit.systematic)
        )
        faint = 2 * (target**2 / background).sum(axis=1) ** -0.5
        smooth.update(fitted[0], 1 - np.diag(solver.covariance)[len(target) :])
        for part, own in zip(sources, fitted[2:-1], strict=True):
            part.update(own)
        kev = np.concatenate([design.target_kev, *(one.kev for one in sources)])
        area = np.concatenate([areas * is_plain, *(one.areas for one in sources)])
        variance = background + np.where(is_plain, areas, faint) @ target
        in_peaks = variance - continuum
        has_strays = round_number > 1 and strays.add(
            counts, residual, variance + (_MISFIT * in_peaks) ** 2
        )
        if round_number == _MOST_ROUNDS or (round_number >= _LEAST_ROUNDS and not has_strays):
            break
        under = np.interp(kev, design.kev, continuum / design.width_kev) * design.sigma_kev(kev)
        is_strong, is_target = area > 15 * np.sqrt(under) + 50, np.arange(len(kev)) < len(target)
        apart = [(area * own)[is_strong] for own in (is_target, ~is_target)]
        steps, changes = distortions(design, kev[is_strong], apart)
    if not is_plain.any():
        return fit
    others = np.vstack([blocks[0], steps[1], *lines, changes[1]])
    null = _Solver(target, others, background + faint @ target, background - continuum)
    return replace(
        fit, without_target=replace(fit, weights=null.weights, systematic=null.systematic)
    )
