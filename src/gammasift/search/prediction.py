"""The background under a pass-by profile, predicted from both flanks, and how well that works."""

import numpy as np

from gammasift.binning.rows import group_sums
from gammasift.core.arrays import Floats
from gammasift.core.data import Waterfall
from gammasift.identify.naming import NetSpectrum
from gammasift.search.background import Background
from gammasift.search.timescales import REACH, Timescale, convolved

BIN_ERROR = 0.007
"""What is left in a bin, as a share of it, when every known change has been removed."""
_SIDE = np.array([0.2, 0.3, 0.45, 0.6, 0.8, 1.0], np.float32)
_FLANKS = np.concatenate([_SIDE, np.zeros(2 * REACH + 1, np.float32), _SIDE[::-1]])
FLANK_REACH = len(_FLANKS) // 2
_STEPS_PER_SAMPLE = 4  # neighbouring profiles overlap
_PRIOR_SAMPLES = 4.0
_LASTING_PRIOR = 0.05  # rare places, such as a bridge, stay possible however calm the run has been
_TAIL_DEGREES = 3.0  # of the Student distribution that a background's surprises follow
_HOPEFUL_TAIL_DEGREES, _HOPEFUL_PRIOR = 100.0, 0.3
_USUAL_DROP = 0.15
_MOST_STRETCH = 4.0
_LEAST_EXPOSURE_S = 1e-6

Steps = slice | list[int]


class Prediction:
    """One time scale, a step to a row. Rates are whitened, and relative to the run's mean.

    `predicted` and `surprise` are coordinates along `basis`, whose rows err independently.

    A `hopeful` one takes every outlier for a source's, and none for the background's. It serves to
    choose what not to learn from, and would raise many false alarms.
    """

    def __init__(
        self,
        scale: Timescale,
        excess: Floats,
        live_s: Floats,
        quiet_s: Floats,
        background: Background,
        hopeful: bool = False,
    ) -> None:
        self._hopeful, self.shortness = hopeful, background.shortness
        self.basis_doubt = background.shortness * background.restlessness
        """From 0 to 1: how far the background moves in shapes that the run could not teach."""
        self.scale, self.rate, self.root = scale, background.rate, np.sqrt(background.rate)
        self.fallout, self.step_s = background.fallout, float(live_s.max())
        profile = scale.profile
        self.summed = convolved(excess, profile)
        self.exposure_s, self.noise_s, self.third_s = (
            np.maximum(convolved(live_s, profile**power), _LEAST_EXPOSURE_S) for power in (1, 2, 3)
        )
        quiet_exposure_s = convolved(quiet_s, profile)
        self.is_quiet = quiet_exposure_s > 0.9 * self.exposure_s
        self.samples = float(self.is_quiet.sum()) / _STEPS_PER_SAMPLE
        self._quiet_exposure_s = quiet_exposure_s

        basis, prior = background.basis, background.prior
        if hopeful:
            prior = prior * _HOPEFUL_PRIOR * background.restlessness
        along = excess @ basis.T.astype(np.float32)
        centre = convolved(along, profile) / self.exposure_s[:, None]
        flanks = _flank_mean(along, live_s)
        gain = self._flank_gain(centre[self.is_quiet], flanks[self.is_quiet], prior)
        predicted = flanks @ gain
        gross = basis @ self.root / self.rate.sum()
        self.level = np.maximum(1 + predicted @ gross, 0.1)
        # The flanks miss quick changes, and the part of slow ones that their gain leaves.
        left = np.eye(len(gain)) - gain
        quick_prior = prior * min(1.0, (self.step_s / 4) ** 1.5) + left @ prior @ left
        self.variance, turn = self._missed_covariance(centre - predicted, quick_prior)
        self.basis, self.gross = turn.T @ basis, gross @ turn
        self.predicted, self.surprise = predicted @ turn, (centre - predicted) @ turn
        self._prior = turn.T @ prior @ turn
        self._along, self._gain, self._live_s, self._quiet_s = along, gain @ turn, live_s, quiet_s

        # No source lowers the count rate: where it drops, the surroundings have changed.
        gross_noise = np.sqrt(self.noise_s / self.rate.sum()) / self.exposure_s
        self.drop = np.maximum(-self.surprise @ self.gross - gross_noise, 0) / _USUAL_DROP

    def _flank_gain(self, centre: Floats, flanks: Floats, prior: Floats) -> Floats:
        """The matrix that predicts the centre: flanks count as far as a direction really varies."""
        weight = _STEPS_PER_SAMPLE * _PRIOR_SAMPLES + _LASTING_PRIOR * len(centre)
        directions = np.linalg.eigh(centre.T @ centre + weight * prior)[1]
        centre, flanks = centre @ directions, flanks @ directions
        expected = weight * np.diag(directions.T @ prior @ directions)
        shared = (centre * flanks).sum(axis=0) + expected
        power = (flanks**2).sum(axis=0) + expected + weight / float(self.exposure_s.max())
        return np.asarray(directions * np.clip(shared / power, 0, 1) @ directions.T)

    def _missed_covariance(self, surprise: Floats, prior: Floats) -> tuple[Floats, Floats]:
        """Eigenvalues and vectors of what the prediction misses beyond Poisson noise."""
        variance, turn = np.linalg.eigh(prior)
        variance = np.maximum(variance, 0)
        if not self.samples:
            return variance, turn
        relative = surprise[self.is_quiet] / self.level[self.is_quiet, None]
        noise = (self.noise_s / self.exposure_s**2 / self.level)[self.is_quiet]
        typical_noise, size = float(np.median(noise)), len(prior)
        by_chance = typical_noise * (1 + 1.5 * np.sqrt(size / self.samples))
        prior_share = max(_PRIOR_SAMPLES / (self.samples + _PRIOR_SAMPLES), _LASTING_PRIOR)
        even = typical_noise / np.maximum(noise, typical_noise)

        def discounted(variance: Floats, turn: Floats) -> Floats:
            distance = ((relative @ turn) ** 2 / (variance + noise[:, None])).sum(axis=1)
            nearness = size / np.maximum(distance, 1e-12)
            kept = (1.5 * nearness) ** 2 if self._hopeful else 2.5 * nearness
            return np.asarray(even * np.minimum(1, kept))

        for again in (False, True):
            # Among few samples an outlier hides itself, unless the prior alone judges it first.
            weights = discounted(variance, turn) if again or self._hopeful else even
            measured, turn = np.linalg.eigh((relative.T * weights) @ relative / len(relative))
            measured = (turn * np.maximum(measured - by_chance, 0)) @ turn.T
            variance, turn = np.linalg.eigh((1 - prior_share) * measured + prior_share * prior)
            variance = np.maximum(variance, 0)
        return variance, turn

    def mean_error(self, level: Floats, steps: Steps) -> Floats:
        """The factor on Poisson variance due to the mean spectrum being a measurement too.

        It is below 1 where these very rows went into that mean.
        """
        exposure_s = self.exposure_s[steps]
        overlap = (level * exposure_s - 2 * self._quiet_exposure_s[steps]) / self._quiet_s.sum()
        return np.asarray(np.maximum(1 + overlap * exposure_s / self.noise_s[steps], 0.6))

    def trust(self, surprise: Floats, steps: Steps) -> Floats:
        """Each direction's weight, from 1 for pure Poisson noise down to 0.

        A background that surprises in one direction is likely to in the others, so the variance
        is scaled by how surprising this step is, as a Student distribution has it.
        """
        level = self.level[steps, None]
        noise = (self.noise_s / self.exposure_s**2)[steps, None] * level
        variance = self.variance * level**2 + self.drop[steps, None] ** 2 * np.diag(self._prior)
        share = variance / (variance + noise)
        distance = (share * surprise**2 / (variance + noise)).sum(axis=1, keepdims=True)
        degrees = _HOPEFUL_TAIL_DEGREES if self._hopeful else _TAIL_DEGREES
        stretch = (degrees + distance) / (degrees + share.sum(axis=1, keepdims=True))
        return np.asarray(noise / (noise + np.maximum(stretch, 1) * variance))

    def net_spectrum(self, step: int) -> NetSpectrum:
        """Profile-weighted counts at one step, less the background that quiet flanks predict."""
        near = np.arange(max(step - FLANK_REACH, 0), min(step + FLANK_REACH + 1, len(self._along)))
        weights = _FLANKS[near - step + FLANK_REACH]
        weights = weights * (self._quiet_s[near] > 0.9 * self._live_s[near])
        flank_s = float(weights @ self._live_s[near])
        predicted = weights @ self._along[near] / (flank_s + _LEAST_EXPOSURE_S) @ self._gain
        level = max(1 + float(predicted @ self.gross), 0.1)
        unseen = 1 - flank_s / (self.step_s * float(_FLANKS.sum()))

        exposure_s, noise_s = float(self.exposure_s[step]), float(self.noise_s[step])
        trust = self.trust(self.surprise[[step]], [step])[0]
        stretched = (1 / trust - 1) * noise_s * level / exposure_s**2
        covariance = np.diag(np.minimum(stretched, _MOST_STRETCH * level**2 * self.variance))
        covariance += (2 * unseen**2) ** 2 * self._prior
        variance, turn = np.linalg.eigh(covariance)
        spread = exposure_s * np.sqrt(np.maximum(variance, 0))[:, None] * turn.T

        change = predicted @ self.basis * self.root
        expected = np.maximum(self.rate + change, 0.4 * level * self.rate)
        return NetSpectrum(
            self.summed[step] * self.root - exposure_s * change,
            noise_s * self.mean_error(np.array(level), [step]) * expected
            + (BIN_ERROR * exposure_s * expected) ** 2,
            np.vstack([spread @ self.basis, exposure_s * self.fallout]) * self.root,
            noise_s / exposure_s,
            float(self.rate.sum() + self.summed[step] @ self.root / noise_s),
        )


def _flank_mean(along: Floats, live_s: Floats) -> Floats:
    return convolved(along, _FLANKS) / (convolved(live_s, _FLANKS)[:, None] + _LEAST_EXPOSURE_S)


def predictions(
    waterfall: Waterfall, background: Background, scales: list[Timescale], hopeful: bool = False
) -> list[Prediction]:
    live_s = waterfall.live_s
    root = np.sqrt(background.rate).astype(np.float32)
    excess: Floats = waterfall.counts / root - np.outer(live_s.astype(np.float32), root)
    quiet_s: Floats = live_s * background.quiet
    made, rows_per_step = [], 1
    for scale in scales:
        size, rows_per_step = scale.rows_per_step // rows_per_step, scale.rows_per_step
        excess, live_s, quiet_s = (group_sums(one, size) for one in (excess, live_s, quiet_s))
        made.append(Prediction(scale, excess, live_s, quiet_s, background, hopeful))
    return made
