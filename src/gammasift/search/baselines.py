"""Published methods that judge a sliding window against a background learned beforehand."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gammasift.binning.rows import group_sums, moving_sums
from gammasift.core.arrays import Floats
from gammasift.core.data import Waterfall
from gammasift.core.detector import Detector
from gammasift.core.results import UNKNOWN
from gammasift.physics.templates import Templates
from gammasift.search.matched import distinct_templates
from gammasift.search.method import CLUSTER_S, Candidate, Scan, Setup, plain_findings
from gammasift.search.prepare import Prepared, calm_rows, prepare, typical_row_s
from gammasift.stats.factorise import log_likelihood, masked_inverse, nonnegative_fits, poisson_nmf

_TEMPLATES_FITTED = 16
_LEAST_RIDGE = 1e-3  # keeps the regression solvable with fewer windows than bins


@dataclass(frozen=True, eq=False)
class Training:
    """Source-free rows, in the bins that the method will search in."""

    runs: Sequence[Waterfall]
    detector: Detector
    templates: Templates

    def spectra(self, window_s: float) -> Floats:
        windows = [group_sums(run.counts, _rows(run, window_s)) for run in self.runs]
        spectra = np.concatenate(windows).astype(np.float64)
        return np.asarray(spectra[spectra.any(axis=1)])

    @cached_property
    def mean_shape(self) -> Floats:
        total = self.spectra(60).sum(axis=0) + 1
        return np.asarray(total / total.sum())

    @cached_property
    def distinct(self) -> Templates:
        return distinct_templates(self.templates, self.mean_shape, np.sqrt(self.mean_shape)[None])


def _rows(waterfall: Waterfall, window_s: float) -> int:
    return max(1, round(window_s / typical_row_s(waterfall)))


def _calm_part(waterfall: Waterfall) -> Waterfall:
    calm = calm_rows(waterfall, 4.0)
    return Waterfall(
        waterfall.counts * calm[:, None],
        waterfall.time_edges_s,
        waterfall.energy_edges_kev,
        waterfall.live_s,
    )


class WindowMethod(ABC):
    """Until `train` is called, each stretch that is searched also serves as its own training."""

    follow_gain = False

    def __init__(self, setup: Setup, window_s: float) -> None:
        self._setup, self.window_s = setup, window_s
        self._training: Training | None = None
        self._keep_training = False

    def train(self, backgrounds: Iterable[Waterfall]) -> None:
        self._keep_training = False
        backgrounds = iter(backgrounds)
        first = self.prepare(next(backgrounds))
        runs = [first.waterfall]
        self._training, self._keep_training = Training(runs, first.detector, first.templates), True
        runs += [self.prepare(one).waterfall for one in backgrounds]
        self._learn(self._training)

    def prepare(self, waterfall: Waterfall) -> Prepared:
        setup, training = self._setup, self._training if self._keep_training else None
        return prepare(
            waterfall,
            setup.library,
            training.detector if training else setup.detector,
            setup.description,
            follow_gain=self.follow_gain,
            edges_kev=training.runs[0].energy_edges_kev if training else None,
        )

    def scan(self, waterfall: Waterfall, least_score: float) -> Scan:
        return self.scan_prepared(self.prepare(waterfall), least_score)

    def scan_prepared(self, prepared: Prepared, least_score: float, most: float = np.inf) -> Scan:
        """`most` stops after that many candidates, the best first."""
        waterfall = prepared.waterfall
        if self._training is None or not self._keep_training:
            self._training = Training(
                [_calm_part(waterfall)], prepared.detector, prepared.templates
            )
            self._learn(self._training)
        size = _rows(waterfall, self.window_s)
        stride = max(1, size // 4)
        spectra = moving_sums(waterfall.counts, size)[::stride]
        live_s = moving_sums(waterfall.live_s, size)[::stride]
        times_s = waterfall.times_s[::stride]
        left = np.where(live_s > 0, self._scores(self._training, spectra, live_s), 0)
        start_s, stop_s = waterfall.time_edges_s[[0, -1]].tolist()
        candidates: list[Candidate] = []
        while left.max() >= max(0.85 * least_score, 1e-9) and len(candidates) < most:
            at = int(left.argmax())
            score, label = self._judge(self._training, spectra[at], float(left[at]))
            left[np.abs(times_s - times_s[at]) <= CLUSTER_S] = 0
            time_s = float(times_s[at])
            span = max(time_s - self.window_s / 2, start_s), min(time_s + self.window_s / 2, stop_s)
            if score >= least_score:
                candidates.append(Candidate(time_s, *span, plain_findings(label), score))
        rate = float(np.median(spectra.sum(axis=1)[live_s > 0] / live_s[live_s > 0]))
        return Scan(tuple(candidates), prepared.detector, rate)

    @abstractmethod
    def _learn(self, training: Training) -> None: ...

    @abstractmethod
    def _scores(self, training: Training, spectra: Floats, live_s: Floats) -> Floats: ...

    @abstractmethod
    def _judge(self, training: Training, spectrum: Floats, score: float) -> tuple[float, str]:
        """The final score and label of one window."""


class Nmf(WindowMethod):
    """Bilton et al. 2019. The score is the root of twice the log-likelihood ratio.

    A score test screens every window, and the exact fits decide those that it passes.
    """

    def __init__(self, setup: Setup, window_s: float, components: int) -> None:
        super().__init__(setup, window_s)
        self.components = components

    def _learn(self, training: Training) -> None:
        self._parts = poisson_nmf(training.spectra(16), self.components, 1500)

    def _background(self, training: Training, spectra: Floats) -> tuple[Floats, Floats]:
        start = np.maximum(spectra.sum(axis=1, keepdims=True), 1) * training.mean_shape
        return nonnegative_fits(spectra, self._parts, start)

    def _score_test(self, training: Training, spectra: Floats, templates: Templates) -> Floats:
        """Squared significance less the template's price, as [window, template]."""
        weights, expected = self._background(training, spectra)
        shapes, precision = templates.spectra, 1 / expected
        weighted = self._parts * precision[:, None]
        inverse = masked_inverse(weighted @ self._parts.T, weights > 0)
        cross = (weighted.reshape(-1, spectra.shape[1]) @ shapes.T).reshape(*weights.shape, -1)
        power = precision @ (shapes**2).T - np.einsum("nkt,nkt->nt", inverse @ cross, cross)
        overlap = np.maximum((spectra * precision - 1) @ shapes.T, 0)
        return np.asarray(overlap**2 / np.maximum(power, 1e-12) + 2 * templates.log_prior)

    def _scores(self, training: Training, spectra: Floats, live_s: Floats) -> Floats:
        pieces = np.array_split(spectra, len(spectra) // 512 + 1)
        best = [
            self._score_test(training, piece, training.distinct).max(axis=1) for piece in pieces
        ]
        return np.asarray(np.sqrt(np.maximum(np.concatenate(best), 0)))

    def _judge(self, training: Training, spectrum: Floats, score: float) -> tuple[float, str]:
        ranks = np.argsort(-self._score_test(training, spectrum[None], training.templates)[0])
        tried = training.templates.subset(ranks[:_TEMPLATES_FITTED])
        count = len(tried.labels)
        without = self._background(training, spectrum[None])[1]
        shapes = np.concatenate(
            [np.tile(self._parts, (count, 1, 1)), tried.spectra[:, None]], axis=1
        )
        spectra, start = np.tile(spectrum, (count, 1)), np.tile(without, (count, 1))
        fitted = nonnegative_fits(spectra, shapes, start)[1]
        ratios = 2 * (log_likelihood(spectra, fitted) - log_likelihood(spectrum, without))
        ratios += 2 * tried.log_prior
        return float(np.sqrt(max(ratios.max(), 0))), str(tried.labels[ratios.argmax()])


class GainTrackedNmf(Nmf):
    follow_gain = True


class Mcew(WindowMethod):
    """The best, over templates, of the excess in a censored energy window."""

    def __init__(self, setup: Setup, window_s: float, ridge: float) -> None:
        super().__init__(setup, window_s)
        self.ridge = ridge

    def _learn(self, training: Training) -> None:
        shape, spectra = training.mean_shape, training.spectra(self.window_s)
        moments = spectra.T @ spectra / len(spectra)
        moments += (self.ridge + _LEAST_RIDGE) * np.diag(spectra.mean(axis=0) + 1e-3)
        self._weights = np.zeros_like(training.distinct.spectra)
        for weights, source in zip(self._weights, training.distinct.spectra, strict=True):
            order = np.argsort(-source / shape)
            merit = np.cumsum(source[order]) / np.sqrt(np.cumsum(shape[order]))
            inside, outside = np.split(order, [min(int(merit.argmax()) + 1, len(order) - 4)])
            weights[inside] = 1
            shared = moments[np.ix_(outside, inside)].sum(axis=1)
            weights[outside] = -np.linalg.solve(moments[np.ix_(outside, outside)], shared)
        self._weights /= np.sqrt(self._weights**2 @ shape)[:, None]
        self._weights /= np.maximum(self._excess(spectra).std(axis=0), 1)[:, None]

    def _excess(self, spectra: Floats) -> Floats:
        totals = np.maximum(spectra.sum(axis=-1, keepdims=True), 1)
        return np.asarray(spectra @ self._weights.T / np.sqrt(totals))

    def _scores(self, training: Training, spectra: Floats, live_s: Floats) -> Floats:
        return np.asarray(self._excess(spectra).max(axis=1))

    def _judge(self, training: Training, spectrum: Floats, score: float) -> tuple[float, str]:
        return score, str(training.distinct.labels[self._excess(spectrum).argmax()])


class KSigma(WindowMethod):
    """The gross count rate against the mean and spread of the time before. It names nothing."""

    def __init__(self, setup: Setup, window_s: float, memory: int) -> None:
        super().__init__(setup, window_s)
        self.memory = memory

    def _learn(self, training: Training) -> None:
        """Its background is the recent past."""

    def _scores(self, training: Training, spectra: Floats, live_s: Floats) -> Floats:
        alive = live_s > 0
        rate = spectra.sum(axis=1) / np.where(alive, live_s, 1)
        lag = self.memory // 2 + 6
        sums = moving_sums(np.column_stack([alive, rate, rate**2]), self.memory)
        count, total, squares = sums[np.maximum(np.arange(len(rate)) - lag, 0)].T
        mean = total / np.maximum(count, 1)
        variance = np.maximum(
            squares / np.maximum(count, 1) - mean**2, (mean + 1) / (live_s + 1e-9)
        )
        return np.asarray((rate - mean) / np.sqrt(variance) * (count > 0))

    def _judge(self, training: Training, spectrum: Floats, score: float) -> tuple[float, str]:
        return score, UNKNOWN
