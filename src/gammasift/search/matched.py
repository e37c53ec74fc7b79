"""The matched filter: how significant each template is at each moment and time scale.

A template has a part that no change of background can imitate, which meets only Poisson noise,
and a part inside the background's basis. There the background is predicted from both flanks, and
each direction is trusted as far as that prediction has worked in the run's quiet stretches.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gammasift.core.arrays import Floats, Ints
from gammasift.core.results import UNKNOWN
from gammasift.physics.templates import Templates
from gammasift.search.prediction import BIN_ERROR, Prediction, Steps
from gammasift.search.timescales import Timescale
from gammasift.stats.poisson import unskew

_SHAPE_ERROR = 0.05  # the share of a change of background that may look like any one template
_UNTAUGHT_SHAPE_ERROR = 0.08  # more of that, where the run is too short to mend the basis
_HIGHEST_LEVEL = 6.0  # above this, counts are a source's, and add to no systematic error
_SLOW_STEP_S, _UNTAUGHT_SLOW_STEP_S = 16.0, 2.0
_ALIKE, _ROUGHLY_ALIKE = 0.98, 0.8
_SHORT_RUN_PRICE = 2.0  # off the squared score: a briefly seen background surprises more often
_DESIGN_Z = 5.0

Skewness = Callable[[Ints], Floats]
"""For the steps given, that of each template's weighted sum."""


def distinct_templates(templates: Templates, rate: Floats, varying: Floats) -> Templates:
    """One template for each group that detection can't tell apart, with the group's prior.

    `varying` holds the orthonormal directions in which the background `rate` changes most.
    """
    shapes = templates.spectra / np.sqrt(rate)
    shapes = shapes - 0.8 * shapes @ varying.T @ varying
    shapes = (shapes / np.linalg.norm(shapes, axis=1, keepdims=True)).astype(np.float32)
    prior = np.exp(templates.log_prior)
    left, kept, weights = prior.copy(), [], []
    # An unlikely template earns a filter of its own only if nothing else comes near it.
    near_enough = np.interp(templates.log_prior, np.log([0.002, 0.2]), [_ROUGHLY_ALIKE, _ALIKE])
    near_enough[templates.labels == UNKNOWN] = _ROUGHLY_ALIKE + 0.1
    while left.any():
        kept.append(int(left.argmax()))
        likeness = shapes @ shapes[kept[-1]]
        weights.append(prior[likeness > _ALIKE].sum())
        left[likeness > near_enough] = 0
    log_prior = np.log(np.minimum(np.array(weights) / 4, 1))
    return Templates(templates.labels[kept], log_prior, templates.spectra[kept])


@dataclass(frozen=True, eq=False)
class Significance:
    """One time scale's answer, a step to a row."""

    scale: Timescale
    z: Floats
    """[step, template], in standard deviations."""
    score: Floats
    """The best template's significance, made exact for few counts, less its prices."""
    best: Ints


def scored(
    scale: Timescale, z: Floats, skewness: Skewness, log_prior: Floats, least_score: float
) -> Significance:
    """`z` is [step, template]. Scores that can't reach `least_score` are left at zero."""
    price = (scale.price - 2 * log_prior).astype(np.float32)
    steps = np.flatnonzero((z > np.sqrt(price + least_score**2)).any(axis=1))
    squared = np.maximum(unskew(z[steps], skewness(steps)), 0) ** 2 - price
    best, score = np.zeros(len(z), np.int64), np.zeros(len(z))
    best[steps], score[steps] = squared.argmax(axis=1), np.sqrt(np.maximum(squared.max(axis=1), 0))
    # Where something is missing, unrelated templates rise too, but less than its own one falls.
    score[steps[-z[steps].min(axis=1) > 1.5 + z[steps].max(axis=1)]] = 0
    return Significance(scale, z, score, best)


def detection_weights(spectra: Floats, rate: Floats, exposure_s: float) -> Floats:
    """Whitened log-likelihood weights for a source just at the threshold.

    With many counts they are the template itself; with few, they keep one count in an empty bin
    from deciding everything.
    """
    ratio = spectra / rate
    amount = _DESIGN_Z / np.sqrt(exposure_s * (spectra * ratio).sum(axis=1, keepdims=True))
    weights = np.log1p(amount * ratio) * np.sqrt(rate)
    return np.asarray(weights / np.linalg.norm(weights, axis=1, keepdims=True), np.float32)


def significance(
    prediction: Prediction, templates: Templates, least_score: float, rescale: bool
) -> Significance:
    """With `rescale`, a template too noisy in quiet stretches is scaled to unit variance.

    That is the answer that raises alarms, so a short run then pays its price too.
    """
    z, skewness = _z(
        prediction, templates.spectra, prediction.summed, prediction.surprise, slice(None)
    )
    if rescale and prediction.samples >= 4:
        squares = np.square(z)
        quiet = _single(prediction.is_quiet / prediction.is_quiet.sum())
        measured = quiet @ np.minimum(squares, 12, out=squares)
        error = np.sqrt(2 / prediction.samples)
        # Some instruments are noisier than Poisson throughout, which all templates show together.
        pooled = np.median(measured) - 0.4 * error
        z /= _single(np.sqrt(np.maximum(measured - 2.5 * error, max(pooled, 1))))
    log_prior = _final_log_prior(prediction, templates) if rescale else templates.log_prior
    return scored(prediction.scale, z, skewness, log_prior, least_score)


def _final_log_prior(prediction: Prediction, templates: Templates) -> Floats:
    return templates.log_prior - prediction.shortness * _SHORT_RUN_PRICE / 2


def expected_scores(prediction: Prediction, templates: Templates, spectra: Floats) -> Floats:
    """The mean score of passes with these peak rates, at the run's median background."""
    whole = prediction.exposure_s >= 0.9 * prediction.exposure_s.max()
    usable = np.flatnonzero(whole & (prediction.drop <= prediction.drop[whole].min()))
    step = int(usable[np.argsort(prediction.level[usable])[len(usable) // 2]])
    summed = spectra / prediction.root * prediction.noise_s[step]
    surprise = summed @ prediction.basis.T / prediction.exposure_s[step]
    z, skewness = _z(prediction, templates.spectra, summed, surprise, [step] * len(spectra))
    return scored(prediction.scale, z, skewness, _final_log_prior(prediction, templates), 0).score


def _single(values: Floats) -> Floats:
    return values.astype(np.float32, copy=False)


def _z(
    prediction: Prediction, spectra: Floats, summed: Floats, surprise: Floats, steps: Steps
) -> tuple[Floats, Skewness]:
    """Standard deviations above background, and the skewness of each, as [step, template]."""
    rate, root, basis = prediction.rate, prediction.root, _single(prediction.basis)
    exposure_s, noise_s = prediction.exposure_s[steps], prediction.noise_s[steps]
    weights = detection_weights(spectra, rate, float(prediction.noise_s.max()))
    inside = weights @ basis.T
    outside = weights - inside @ basis
    trust = prediction.trust(surprise, steps)
    signal = _single(summed) @ outside.T
    signal += _single(trust * surprise * exposure_s[:, None]) @ inside.T
    shares = np.column_stack([inside**2, (outside**2).sum(axis=1)])

    # Poisson variance follows the local background under each template's own weights.
    effective = outside + (inside * trust.mean(axis=0)) @ basis
    effective /= np.linalg.norm(effective, axis=1, keepdims=True)
    local = prediction.predicted[steps] + (1 - trust) * surprise
    level = np.maximum(1 + local @ prediction.gross, 0.1)
    natural_level = np.minimum(level, _HIGHEST_LEVEL)
    per_s = exposure_s**2 / noise_s
    terms = np.column_stack(
        [
            local,
            1 + _shape_variance(prediction, surprise, trust, steps, natural_level) * per_s,
            (BIN_ERROR * natural_level) ** 2 * per_s,
            per_s,
        ]
    )
    factors = np.vstack([basis / root, np.ones(len(rate)), rate]) @ (effective**2).T
    factors = np.vstack([factors, (effective @ prediction.fallout) ** 2])
    variance = _single(terms) @ _single(factors)
    np.maximum(variance, _single(0.4 * level[:, None]), out=variance)
    step_noise = noise_s * prediction.mean_error(natural_level, steps)
    variance *= _single(np.column_stack([trust * step_noise[:, None], step_noise])) @ shares.T
    step_skew = prediction.third_s[steps] / noise_s**1.5 / np.sqrt(level)
    template_skew = (effective**2 * effective) @ (1 / root)
    signal /= np.sqrt(variance, out=variance)
    return signal, lambda some: np.outer(step_skew[some], template_skew)


def _shape_variance(
    prediction: Prediction, surprise: Floats, trust: Floats, steps: Steps, level: Floats
) -> Floats:
    """The basis is inexact, so a background of unusual shape leaks out of it."""
    # A slow change is the background's far more often than a source's, so it counts too.
    # While the basis is in doubt, so does a quick one along a direction in which the ground varies.
    doubt = prediction.basis_doubt
    quick = doubt * (1 - trust)
    slowness = prediction.step_s * ((1 - quick) / _SLOW_STEP_S + quick / _UNTAUGHT_SLOW_STEP_S)
    change = prediction.predicted[steps] + surprise * np.minimum(1.0, slowness)
    total = prediction.rate.sum()
    unusual = (change**2).sum(axis=1) - (change @ prediction.gross) ** 2 * total
    unusual *= 1 + doubt * (_UNTAUGHT_SHAPE_ERROR / _SHAPE_ERROR) ** 2
    return np.asarray(_SHAPE_ERROR**2 * np.clip(unusual, 0, 0.1 * total * level))
