"""What the judge sees of a proposed pass: whitened residuals around it, and the filter's view."""

import numpy as np

from gammasift.binning.energy import centres
from gammasift.core.arrays import Floats, Ints
from gammasift.physics.labels import CATEGORY
from gammasift.search.passes import Pass
from gammasift.search.prepare import Prepared
from gammasift.search.settling import Settled

_POINTS = 32
_MINUTE_STEP_S = 2.0
# The template is seen with the background's variance scaled by each of these. The first leaves
# only what no background can imitate, and the last leaves the template itself.
_CAUTIONS = (1e9, 10.0, 1.0, 0.1, 0.0)
_TEMPLATE = len(_CAUTIONS) - 1
_BLIND_DIRECTIONS = 5
_FURTHER_CHANNELS, _MISFIT, _ALIVE = 6, -5, -2  # of a series, after those along each direction
_NEIGHBOUR_SCALES = (-2, -1, 0, 1, 2)
_BAND_EDGES_KEV = np.array([50, 80, 120, 170, 250, 450, 800, 1300, 1600])
_GROUPS = ("NORM", "NuclearMaterial", "Medical", "Industrial", "Unknown")


def pass_features(prepared: Prepared, settled: Settled) -> dict[str, Floats]:
    """`series` is [pass, span, channel, time], over the pass's own flanks and over a minute."""
    context = _Context(prepared, settled)
    series, scalars = zip(*map(context.of, settled.passes), strict=True)
    return {"series": np.array(series, np.float32), "scalars": np.array(scalars, np.float32)}


def local_noise(features: dict[str, Floats]) -> Floats:
    """Variance around each pass that no change of background explains: about 0.8 if Poisson."""
    misfit, alive = (features["series"][:, 0, channel] for channel in (_MISFIT, _ALIVE))
    return np.asarray(np.expm1(misfit).sum(axis=1) / np.maximum(alive.sum(axis=1), 1))


def _unit(vectors: Floats) -> Floats:
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-9))


def _running(values: Floats) -> Floats:
    sums = np.zeros((len(values) + 1, *values.shape[1:]))
    np.cumsum(values, axis=0, out=sums[1:])
    return sums


def _middle(values: Floats) -> Floats:
    """Near enough the median along the first axis, and several times quicker."""
    return np.asarray(np.sort(values, axis=0)[len(values) // 2])


class _Context:
    def __init__(self, prepared: Prepared, settled: Settled) -> None:
        self.prepared, self.settled = prepared, settled
        waterfall, background = self.prepared.waterfall, self.settled.background
        templates = self.settled.templates
        self._row_s, self._root = self.prepared.row_s, np.sqrt(background.rate)
        self._counts = _running(waterfall.counts)
        self._times = _running(np.c_[waterfall.live_s, waterfall.live_s * background.quiet])
        basis = background.basis[:_BLIND_DIRECTIONS]
        self._changes = basis * np.sign(np.diag(basis @ background.changes.T))[:, None]
        self._band = np.searchsorted(_BAND_EDGES_KEV, centres(waterfall.energy_edges_kev))
        groups = np.array([CATEGORY[label] for label in templates.labels.tolist()])
        self._in_group = groups == np.array(_GROUPS)[:, None]
        self._peaks = np.array([one.peak_row for one in self.settled.passes])
        self._scores = np.array([one.score for one in self.settled.passes])

    def of(self, one: Pass) -> tuple[Floats, Floats]:
        answer, prediction = self.settled.answers[one.scale], self.settled.filters[one.scale]
        template, size = int(answer.best[one.step]), answer.scale.rows_per_step
        shape = _unit(self.settled.templates.spectra[template] / self._root)
        inside = prediction.basis @ shape
        per_s = prediction.exposure_s[one.step] ** 2 / prediction.noise_s[one.step]
        unrest = prediction.variance * per_s  # over Poisson's variance
        trust = 1 / (1 + np.outer(_CAUTIONS, unrest + 1e-6))
        towards = _unit(shape - (1 - trust) * inside @ prediction.basis)
        # What the background does where this source can't be the cause.
        blind, sizes = np.linalg.qr(np.vstack([shape, self._changes]).T)
        directions = np.vstack([towards, (blind * np.sign(np.diag(sizes))).T[1:]])
        centre = one.step * size + size // 2
        widths = max(1, size // 2), max(1, round(_MINUTE_STEP_S / self._row_s))
        series = [self._series(centre, width, directions, one, template) for width in widths]
        scalars = [
            self._filter_view(one, template),
            self._setting(one),
            np.log1p((directions @ prediction.basis.T) ** 2 @ unrest) / 2,
            towards @ shape,
            self._changes @ shape,
            np.sqrt(np.bincount(self._band, shape**2, len(_BAND_EDGES_KEV) + 1)),
        ]
        return np.array(series), np.concatenate(scalars)

    def _series(
        self, centre: int, width: int, directions: Floats, one: Pass, template: int
    ) -> Floats:
        edges: Ints = centre + width * (np.arange(_POINTS + 1) - _POINTS // 2)
        edges = np.clip(edges, 0, len(self._counts) - 1)
        counts = np.diff(self._counts[edges], axis=0)
        live_s, quiet_s = np.diff(self._times[edges], axis=0).T
        alive = live_s > 0
        if not alive.any():
            return np.zeros((len(directions) + _FURTHER_CHANNELS, _POINTS))
        rates = counts / (np.maximum(live_s, 1e-9)[:, None] * self._root)
        level = rates @ self._root / (self._root @ self._root)
        usual = max(float(_middle(level[alive])), 0.1)
        per_sigma = np.sqrt(live_s / usual)[:, None]
        along = rates @ directions.T
        along = (along - _middle(along[alive])) * per_sigma
        # How far each spectrum is from its neighbours' shape, leaving out source and level.
        basis = self.settled.background.basis
        rest = (rates - rates[alive].mean(axis=0)) * per_sigma
        for direction in directions[_TEMPLATE : _TEMPLATE + 2]:
            rest -= np.outer(rest @ direction, direction)
        in_basis = ((rest @ basis.T) ** 2).sum(axis=1)
        outside = (rest**2).sum(axis=1) - in_basis
        answer = self.settled.answers[one.scale]
        steps = np.minimum(
            (edges[1:] + edges[:-1]) // (2 * answer.scale.rows_per_step), len(answer.z) - 1
        )
        extra = [
            np.log1p(in_basis / len(basis)),
            np.log1p(np.maximum(outside, 0) / len(self._root)),
            np.arcsinh(4 * np.log((level + 0.02) / (usual + 0.02))),
            np.arcsinh(answer.z[steps, template] / 2),
            np.ones(_POINTS),
            1 - quiet_s / np.maximum(live_s, 1e-9),
        ]
        return np.asarray(np.vstack([np.arcsinh(along.T / 2), extra]) * alive)

    def _filter_view(self, one: Pass, template: int) -> Floats:
        answers, log_prior = self.settled.answers, self.settled.templates.log_prior
        answer, prediction = answers[one.scale], self.settled.filters[one.scale]
        centre = one.step * answer.scale.rows_per_step + answer.scale.rows_per_step // 2
        neighbours = []
        for offset in _NEIGHBOUR_SCALES:
            other = answers[int(np.clip(one.scale + offset, 0, len(answers) - 1))]
            step = min(centre // other.scale.rows_per_step, len(other.z) - 1)
            neighbours.append(other.z[max(step - 1, 0) : step + 2, template].max())
        z = answer.z[one.step]
        odds = np.maximum(z, 0) ** 2 / 2 + log_prior
        by_group = np.logaddexp.reduce(np.where(self._in_group, odds, 0), axis=1)
        quiet = answer.z[prediction.is_quiet, template]
        dips = np.minimum(quiet, 0) ** 2  # no source causes these, so they show the tails fairly
        nearby = answer.z[max(one.step - 40, 0) : one.step + 41]
        return np.concatenate(
            [
                np.arcsinh(np.array([one.score, *neighbours]) - 3),
                np.arcsinh(np.sqrt(2 * np.maximum(by_group, 0)) - 3),
                np.arcsinh([z.min(), z.mean(), log_prior[template]]),
                np.log(
                    [
                        (2 * dips.sum() + 5) / (len(dips) + 5),
                        (2 * (dips**2).sum() + 60) / (len(dips) + 20),
                    ]
                ),
                [np.log(2 * (np.minimum(nearby, 0) ** 2).mean() + 0.1)],
            ]
        )

    def _setting(self, one: Pass) -> Floats:
        background, prediction = self.settled.background, self.settled.filters[one.scale]
        size = prediction.scale.rows_per_step
        steps_apart = np.abs(self._peaks - one.peak_row) / size
        glare = (self._scores / (1 + (steps_apart / 8) ** 2))[self._scores > max(one.score, 5)]
        return np.array(
            [
                np.log(size * self._row_s * prediction.scale.fwhm_steps),
                np.log(self._row_s),
                np.log(background.rate.sum() * prediction.step_s + 1e-3) / 3,
                np.log(prediction.level[one.step]),
                np.log(self.prepared.detector.fwhm_662_percent),
                np.log(background.restlessness),
                background.shortness,
                np.log1p(prediction.samples) / 3,
                np.log1p(prediction.drop[one.step]),
                np.log1p(len(one.rows) / size),
                np.log1p(glare.max(initial=0)),
                float(size == 1),
            ]
        )
