"""Labelled examples for the hybrid's two networks, made by the code that searches."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from gammasift.core.arrays import Floats, Numbers
from gammasift.core.data import Waterfall
from gammasift.core.results import UNKNOWN
from gammasift.core.truth import Encounter, Truth
from gammasift.evaluate.scoring import window_s
from gammasift.physics.labels import library_weights
from gammasift.search.attribution import Attribution
from gammasift.search.context import pass_features
from gammasift.search.hybrid import PROPOSAL_SCORE
from gammasift.search.passes import Pass
from gammasift.search.prepare import Prepared, prepare
from gammasift.search.ranking import CONTENDERS, RankingNamer
from gammasift.search.settling import Settled, settle

Examples = dict[str, Numbers]
"""Columns, with the examples along their first axis."""

_PLAIN_SHARE = 0.25  # of a source's best second: a proposal further out found it by luck
_LEAST_NAMED_SCORE = 3.6  # weaker passes seldom become alarms
_RARITY_POWER, _UNKNOWN_SHARE = 0.6, 0.005


def label_chances(library: str) -> dict[str, float]:
    """Rare labels are drawn more often than they are met; their examples weigh less to match."""
    chances = {name: one**_RARITY_POWER for name, one in library_weights(library).items()}
    return {**chances, UNKNOWN: _UNKNOWN_SHARE * sum(chances.values())}


def _label_weight(label: str, library: str) -> float:
    return float(library_weights(library).get(label, 0.3) ** (1 - _RARITY_POWER))


def examples_of(waterfall: Waterfall, truth: Truth, library: str) -> tuple[Examples, Examples]:
    """For the judge, and for naming."""
    prepared = prepare(waterfall, library)
    settled = settle(prepared, PROPOSAL_SCORE)
    if not settled.passes:
        return {}, {}
    scores = np.array([one.score for one in settled.passes], np.float32)
    times_s = prepared.waterfall.times_s[[one.peak_row for one in settled.passes]]
    is_source, is_near = np.zeros((2, len(scores)), bool)
    found: dict[Pass, list[Encounter]] = defaultdict(list)
    for encounter in truth.encounters:
        start_s, stop_s = window_s(encounter, truth.background_counts)
        inside = (start_s <= times_s) & (times_s <= stop_s)
        counts = encounter.source_counts
        plain = np.flatnonzero(counts >= _PLAIN_SHARE * counts.max())
        reach_s = prepared.row_s + 1
        hits = inside & (plain[0] - reach_s <= times_s) & (times_s <= plain[-1] + 1 + reach_s)
        is_near |= inside
        if hits.any():
            is_source[hits.argmax()] = True
            found[settled.passes[hits.argmax()]].append(encounter)
    judged = {**pass_features(prepared, settled), "score": scores, "is_source": is_source}
    judged["weight"] = np.ones_like(scores)
    # A second proposal beside a source is neither a find nor a false alarm.
    judged = {name: column[is_source | ~is_near] for name, column in judged.items()}
    return judged, _naming_examples(prepared, settled, found, library)


def _naming_examples(
    prepared: Prepared, settled: Settled, found: dict[Pass, list[Encounter]], library: str
) -> Examples:
    seen: list[tuple[list[str], Examples]] = []

    def record(names: list[str], features: Examples) -> Floats:
        seen.append((names, features))
        return np.ones(len(names) + 1)

    namer, examples = RankingNamer(prepared, record), []
    attribution = Attribution(prepared.waterfall, settled.filters, namer, PROPOSAL_SCORE)
    for one, encounters in found.items():
        if one.score < _LEAST_NAMED_SCORE:
            continue
        seen.clear()
        namer.explain(attribution.fullest(one))
        labels = [encounter.label for encounter in encounters]
        weight = np.array([_label_weight(labels[0], library)], np.float32)
        for (_, features), target in zip(seen, _targets(seen, labels), strict=True):
            examples.append({**features, "target": np.array([target]), "weight": weight})
    return joined(examples)


def _targets(places: Sequence[tuple[list[str], Examples]], labels: Sequence[str]) -> list[int]:
    """Each true label goes to the place that ranks it best. In other places, none is right."""
    targets = [CONTENDERS] * len(places)
    claims = sorted(
        (float(features["costs"][0, names.index(label)].min()), at, label)
        for at, (names, features) in enumerate(places)
        for label in labels
        if label in names
    )
    left = set(labels)
    for _, at, label in claims:
        if label in left and targets[at] == CONTENDERS:
            targets[at] = places[at][0].index(label)
            left.remove(label)
    return targets


def joined(parts: Sequence[Examples]) -> Examples:
    parts = [one for one in parts if one]
    return (
        {name: np.concatenate([one[name] for one in parts]) for name in parts[0]} if parts else {}
    )
