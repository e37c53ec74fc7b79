"""The default method: every event weighs in by its odds of being signal, in energy and in time."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.core.counting import CountedLine, FittedRegion
from gammasift.counting.cells import Cell, parted, spared_by_chance, whole
from gammasift.counting.combine import Combined, Combiner, Part
from gammasift.counting.design import Design
from gammasift.counting.linefit import LineFit, fit_lines
from gammasift.counting.method import Counted, Measurement, Request, by_place
from gammasift.counting.neighbours import families
from gammasift.counting.onset import Step, find_step
from gammasift.counting.targets import Target

_ONSET_SHARE = 0.02  # of the risk of a false positive
_DISAGREEING_SIGMAS = 3.5
_ABSORBED_KEV = 400.0


def weigh_events(request: Request) -> Measurement:
    fitter, sample = _Fitter(request), request.sample
    nearby = fitter.design.binned(sample.tally.counts)
    pooled = fitter.outcome([whole(request)])
    if (foreign := _foreign_line(request.target, pooled.combined)) is not None:
        rest = request.target.where(np.arange(len(request.target.kev)) != foreign)
        measured = weigh_events(replace(request, target=rest))
        kev = request.target.kev[foreign]
        note = f"the peak at {kev:.0f} keV is left out: the lines that come with it are missing"
        return replace(measured, notes=(note, *measured.notes))
    decayed_s = sample.decayed_s(request.target)
    step = None
    if not request.target.follows_radon:
        weights = pooled.combined.line_weights[0] @ pooled.parts[0].fit.weights
        risk = _ONSET_SHARE * request.false_positive_risk
        step = find_step(nearby.sum(axis=1), weights, decayed_s, sample.tally.time_edges_s, risk)
    if step and (released := _released(fitter, pooled, step, decayed_s)):
        return released
    cells, timing = parted(request, nearby.sum(axis=2))
    timed = fitter.outcome(cells) if timing else pooled
    if _disagree(timed.combined, pooled.combined):
        note = "its counts don't follow its half-life and coincidences, so timing was not used"
        return _measurement(fitter, pooled, pooled, decayed_s.sum(), (note,))
    return replace(_measurement(fitter, timed, pooled, decayed_s.sum()), timing=timing)


def _foreign_line(target: Target, combined: Combined) -> int | None:
    """The strongest line whose companion is plainly absent, and too high to have been absorbed."""
    pattern, sigma = target.patterns[combined.geometry], np.sqrt(np.diag(combined.covariance))
    significance = combined.areas / sigma * (pattern > 0)
    if combined.margin <= 0:
        return None
    for line in np.argsort(-significance)[: np.sum(significance > _DISAGREEING_SIGMAS)].tolist():
        expected = combined.areas[line] * pattern / pattern[line]
        is_witness = (pattern > 0.4 * pattern[line]) & (target.photons > 0)
        is_witness &= target.kev > max(0.6 * target.kev[line], min(target.kev[line], _ABSORBED_KEV))
        is_witness &= (target.kev > target.kev[line]) | (significance < 3)
        if (is_witness & (np.maximum(combined.areas, 0) + 2 * sigma < 0.25 * expected)).any():
            return int(line)
    return None


def _disagree(timed: Combined, pooled: Combined) -> bool:
    """Judged on the same lines, as each may have favoured another geometry."""
    allowed = np.sqrt(np.diag(pooled.covariance) + (0.03 * pooled.areas) ** 2)
    return bool((np.abs(timed.areas - pooled.areas) > _DISAGREEING_SIGMAS * allowed).any())


@dataclass(frozen=True, eq=False)
class _Outcome:
    cells: list[Cell]
    parts: list[Part]
    combined: Combined


class _Fitter:
    def __init__(self, request: Request) -> None:
        self.request, self.design = request, _design(request, request.sample)
        self._blank_design = request.blank and _design(request, request.blank)
        self._blank_fits: dict[tuple[int, ...], tuple[LineFit, float]] = {}
        target, shape = request.target, request.sample.shape
        errors = np.hypot(
            shape.widening.sigma(target.kev) / 2, shape.uncertainty(target.kev) ** 2 / 2
        )
        self._shape_error = float(target.patterns[0] @ errors)

    def outcome(self, cells: list[Cell], least_z: float = 0.0) -> _Outcome:
        request, parts = self.request, []
        for cell in cells:
            part = Part(fit_lines(self.design, cell.of(request.sample.tally.counts)), cell.share)
            if request.blank and self._blank_design:
                blank, steady_s = self._blank_fit(request.blank, self._blank_design, cell.tags)
                part = replace(part, blank=blank, exposure_ratio=cell.steady_s / steady_s)
            parts.append(part)
        combiner = Combiner(parts, request.target, self.design.target_profiles, self._shape_error)
        return _Outcome(cells, parts, combiner.combined(request.false_positive_risk, least_z))

    def _blank_fit(
        self, blank: Counted, design: Design, tags: tuple[int, ...]
    ) -> tuple[LineFit, float]:
        if tags not in self._blank_fits:
            counts, live_s = blank.tally.counts, blank.tally.live_s
            if tags != whole(self.request).tags:
                own, live_s = counts[:, tags].sum(axis=(0, 1)), live_s * spared_by_chance(counts)
            else:
                own = blank.tally.total
            self._blank_fits[tags] = fit_lines(design, own), float(live_s.sum())
        return self._blank_fits[tags]


def _design(request: Request, counted: Counted) -> Design:
    target = request.target
    others = families(target.members, tuple(target.kev), request.others | counted.shape.man_made)
    return Design(counted.tally.total, counted.tally.edges, counted.shape, target.kev, others)


def _released(
    fitter: _Fitter, pooled: _Outcome, step: Step, decayed_s: Floats
) -> Measurement | None:
    """Only what follows the onset counts, unless the nuclide was there before it too."""
    after = fitter.outcome([whole(fitter.request, step.first_slice)], step.critical_z)
    counts = after.combined.counts
    if counts.value <= counts.threshold:
        return None
    own = after.combined.line_weights[0]
    earlier = own @ (pooled.combined.areas - after.combined.areas)
    if earlier > _DISAGREEING_SIGMAS * np.sqrt(own @ pooled.combined.covariance @ own):
        note = "it was there before its rise, and its activity is the mean over the count"
        return replace(
            _measurement(fitter, pooled, pooled, decayed_s.sum(), (note,)), onset=step.onset
        )
    (early_s, late_s), stop_s = step.onset.interval_s, fitter.request.sample.tally.time_edges_s[-1]
    return replace(
        _measurement(fitter, after, after, float(decayed_s @ step.shares)),
        onset=step.onset,
        timing=("onset",),
        exposure_sigma=(late_s - early_s) / 4 / (stop_s - step.onset.time_s),
    )


def _measurement(
    fitter: _Fitter,
    outcome: _Outcome,
    shown: _Outcome,
    decays_per_bq: float,
    notes: tuple[str, ...] = (),
) -> Measurement:
    target, combined = fitter.request.target, outcome.combined
    pattern, counts = target.patterns[combined.geometry], combined.counts
    own = pattern > 0
    sigma = np.sqrt(np.diag(combined.covariance))
    lines = tuple(
        CountedLine(*row) for row in np.c_[target.kev, combined.areas, sigma][own].tolist()
    )
    if counts.value > counts.threshold and _misfit_z(combined, target) > _DISAGREEING_SIGMAS:
        notes += ("its lines are out of proportion; one may be another nuclide's, or absorbed",)
    return Measurement(
        counts,
        by_place(partial(_score_tables, fitter, outcome)),
        decays_per_bq,
        float(target.yields[combined.geometry].sum()),
        margin=combined.margin,
        lines=lines,
        regions=_regions(fitter.design, shown.parts[0].fit, target.kev[own]),
        notes=notes,
    )


def _misfit_z(combined: Combined, target: Target) -> float:
    """How far the line that is most out of proportion stands from the pattern."""
    pattern, net = target.patterns[combined.geometry], combined.counts.value
    expected, proportions = net * pattern, net**2 * target.pattern_covariance(combined.geometry)
    variance = np.diag(combined.covariance + proportions) + (0.1 * expected) ** 2
    return float((np.abs(combined.areas - expected) / np.sqrt(variance))[pattern > 0].max())


def _regions(design: Design, fit: LineFit, line_kev: Floats) -> tuple[FittedRegion, ...]:
    curves = (fit.counts, fit.continuum, fit.background, fit.signal)
    return tuple(
        FittedRegion(edges_kev, *(one[region.bins] for one in curves))
        for region in design.regions
        for edges_kev in [np.append(design.low_kev[region.bins], design.high_kev[region.bins][-1])]
        if ((line_kev > edges_kev[0]) & (line_kev < edges_kev[-1])).any()
    )


def _score_tables(fitter: _Fitter, outcome: _Outcome) -> Mapping[str, Floats]:
    request, design, combined = fitter.request, fitter.design, outcome.combined
    tables = {
        name: np.zeros(request.sample.tally.counts.shape, np.float32)
        for name in ("score", "weight")
    }
    amount = max(combined.counts.value, combined.counts.threshold)
    signal = amount * request.target.patterns[combined.geometry] @ design.target_profiles
    for cell, part, own in zip(outcome.cells, outcome.parts, combined.line_weights, strict=True):
        score = cell.share * signal / (cell.share * signal + part.fit.background)
        for name, values in (("score", score), ("weight", own @ part.fit.weights)):
            tables[name][cell.slices, cell.tags] = design.on_channels(values)
    return tables
