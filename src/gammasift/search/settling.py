"""Learning the background from a run while finding the passes that must stay out of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gammasift.core.arrays import Flags
from gammasift.core.results import UNKNOWN
from gammasift.physics.labels import CATEGORY
from gammasift.physics.templates import Templates
from gammasift.search.background import Background, learn_background
from gammasift.search.matched import Significance, distinct_templates, significance
from gammasift.search.passes import Pass, find_passes
from gammasift.search.prediction import Prediction, predictions
from gammasift.search.prepare import Prepared, calm_rows
from gammasift.search.timescales import Timescale, timescales

_MASK_SCORE = 4.3
_LONGEST_NATURAL_PASS_S, _HIGHEST_NATURAL_SCORE = 60.0, 20.0
_MASKING_PRIOR = 0.1  # likely templates and lone lines are enough to find what must not be learned
_SUSPECT_STEPS_S = (0.75, 12.0)
# Less is too little ground to judge a suspect by; with more, leaving it out gains nothing.
_LEAST_JUDGING_S, _MOST_JUDGING_S = 90.0, 600.0
_MOST_ROUNDS = 5
_LEAST_QUIET_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Settled:
    background: Background
    templates: Templates
    filters: list[Prediction]
    answers: list[Significance]
    """One for each of `filters`."""
    passes: list[Pass]
    """Strongest first."""


def settle(prepared: Prepared, least_score: float, steady: Sequence[str] = ()) -> Settled:
    """Search, take what was found out of the background, and repeat until that changes little."""
    waterfall, row_s = prepared.waterfall, prepared.row_s
    rows = len(waterfall.live_s)
    scales = timescales(row_s, rows)
    calm = calm_rows(waterfall, 4.0)
    quiet, settled = calm, False
    background = learn_background(prepared, quiet, learn_shapes=False, steady=steady)
    distinct = distinct_templates(prepared.templates, background.rate, background.basis[:4])
    likeliest = distinct.subset(
        (distinct.log_prior > np.log(_MASKING_PRIOR)) | (distinct.labels == UNKNOWN)
    )
    for round_number in range(1, _MOST_ROUNDS + 1):
        templates = distinct if settled else likeliest
        filters = predictions(waterfall, background, scales)
        least = least_score if settled else _MASK_SCORE
        answers = [significance(one, templates, least, rescale=settled) for one in filters]
        passes = find_passes(answers, rows, row_s, least)
        if settled:
            break
        # Rain and geology are background, however well a natural source's template fits them.
        passes = [
            one
            for one in passes
            if CATEGORY[templates.labels[answers[one.scale].best[one.step]]] != "NORM"
            or len(one.rows) * row_s < _LONGEST_NATURAL_PASS_S
            or one.score > _HIGHEST_NATURAL_SCORE
        ]
        before, quiet = quiet, _quiet_rows(calm, passes)
        # A source left in the mean spectrum distorts every other answer by its share of the time.
        leaks = sum(one.score * (before[one.rows].sum() / rows) ** 0.5 > 4 for one in passes)
        settled = not leaks or round_number == _MOST_ROUNDS - 1
        if settled and _LEAST_JUDGING_S < waterfall.live_s[quiet].sum() < _MOST_JUDGING_S:
            if (quiet != before).any():
                background = learn_background(prepared, quiet, learn_shapes=False, steady=steady)
            quiet = _quiet_rows(quiet, _suspects(prepared, background, likeliest, scales)[:1])
        background = learn_background(prepared, quiet, learn_shapes=settled, steady=steady)
    return Settled(background, templates, filters, answers, passes)


def _suspects(
    prepared: Prepared, background: Background, templates: Templates, scales: list[Timescale]
) -> list[Pass]:
    """What may be a pass among the quiet rows, likeliest first.

    In a short run, one pass that resembles the background is most of the variation that is learned,
    and so hides itself. Leaving it out lets the rest of the run judge it.
    """
    shortest_s, longest_s = _SUSPECT_STEPS_S
    row_s = prepared.row_s
    scales = [one for one in scales if shortest_s <= one.rows_per_step * row_s <= longest_s]
    if not scales:
        return []
    filters = predictions(prepared.waterfall, background, scales, hopeful=True)
    answers = [significance(one, templates, _MASK_SCORE, rescale=False) for one in filters]
    return [
        one
        for one in find_passes(answers, len(background.quiet), row_s, _MASK_SCORE)
        if background.quiet[one.peak_row] and len(one.rows) * row_s < _LONGEST_NATURAL_PASS_S
    ]


def _quiet_rows(calm: Flags, passes: list[Pass]) -> Flags:
    quiet = calm.copy()
    for one in passes:
        for rows in (one.reach, one.rows):
            remaining = quiet.copy()
            remaining[rows.start : rows.stop] = False
            if remaining.sum() >= _LEAST_QUIET_SHARE * calm.sum():
                quiet = remaining
                break
    return quiet
