"""Choose NMF's settings on each of Flight's stretches, and write them to tuned.json.

Run: python benchmarks/flight_tune.py [STRETCH...]
"""

import json
import sys
from dataclasses import replace
from functools import lru_cache
from itertools import product

import numpy as np
from gadras import SAME_LABEL
from injection import STRETCHES, measured, partner, replay, replays_for
from scenarios import TRANSFER_FOR_CHOOSING, alarms_of, in_parallel
from tune import TUNED

from gammasift.binning.rows import take
from gammasift.evaluate.scoring import score_runs, window_s
from gammasift.search.method import Setup
from gammasift.search.registry import METHODS

NAMES = ("nmf", "nmf-tracked")
HINDSIGHT = "nmf with hindsight"
COMPONENTS = (1, 2, 3, 4, 6, 8, 12, 16)
WINDOWS_S = (1.0, 2.0, 4.0, 6.0, 8.0, 12.0)
# The run being searched, the platform's other stretch, or this one before any pass is added.
TRAININGS = ("self", "other", "same")
VALIDATION_PASSES = 160
LEAST_SCORE = 3.0


def nmf_for(key, method, training, **settings):
    nmf = METHODS[method](Setup("radai"), **settings)
    if training != "self":
        nmf.train([measured(key if training == "same" else partner(key))])
    return nmf


def threshold_allowing(false_alarms, alarms):
    """The lowest threshold that only that many of a source-free stretch's alarms reach."""
    ranked = sorted((alarm.score for alarm in alarms), reverse=True)
    return np.nextafter(ranked[false_alarms], np.inf) if false_alarms < len(ranked) else LEAST_SCORE


def _alarms_at_passes(nmf, prepared, truth):
    """A window is judged alone, so the rows far from a pass need not be searched again."""
    alarms = []
    for encounter in truth.encounters:
        start_s, stop_s = window_s(encounter, truth.background_counts)
        margin_s = nmf.window_s / 2
        rows = take(prepared.waterfall, int(max(start_s - margin_s, 0)), int(stop_s + margin_s))
        alarms += alarms_of(nmf.scan_prepared(replace(prepared, waterfall=rows), LEAST_SCORE, 1))
    return alarms


@lru_cache(maxsize=1)
def _validation_runs(key, method, training):
    nmf = nmf_for(key, method, training)
    numbers = range(replays_for(key, VALIDATION_PASSES))
    runs = (replay(key, TRANSFER_FOR_CHOOSING.shapes, "validation", n) for n in numbers)
    return [(truth, counts, nmf.prepare(counts)) for truth, counts in runs]


def _merits(task):
    """For each window, a weighted mean of the TIDR at no, one and two false alarms."""
    key, method, training, components = task
    nmf = nmf_for(key, method, training, components=components)
    source_free, runs = {}, {width_s: [] for width_s in WINDOWS_S}
    for width_s in WINDOWS_S:
        nmf.window_s = width_s
        source_free[width_s] = alarms_of(nmf.scan(measured(key), LEAST_SCORE))
    for truth, counts, prepared in _validation_runs(key, method, training):
        if training == "self":
            nmf.train([counts])
        for width_s in WINDOWS_S:
            nmf.window_s = width_s
            runs[width_s].append((truth, _alarms_at_passes(nmf, prepared, truth)))
    rows = []
    for width_s in WINDOWS_S:
        card = score_runs(runs[width_s], SAME_LABEL)
        thresholds = [threshold_allowing(n, source_free[width_s]) for n in range(3)]
        tidr = [card.rates(threshold).tdr_tcr_tidr[2] for threshold in thresholds]
        settings = {"method": method, "training": training, "components": components}
        rows.append((np.average(tidr, weights=(2, 1, 1)), {**settings, "window_s": width_s}))
    print(*task, np.round([merit for merit, _ in rows], 3), flush=True)
    return rows


def main():
    tuned = json.loads(TUNED.read_text())
    for key in sys.argv[1:] or STRETCHES:
        found = in_parallel(_merits, list(product([key], NAMES, TRAININGS, COMPONENTS)))
        rows = sorted((row for rows in found for row in rows), key=lambda row: -row[0])
        ranked = [settings for _, settings in rows]
        # No user has the very counts that a source will be added to.
        usable = [one for one in ranked if one["training"] != "same"]
        tuned[key] = {name: next(one for one in usable if one["method"] == name) for name in NAMES}
        tuned[key][HINDSIGHT] = ranked[0]
        TUNED.write_text(json.dumps(tuned, indent=1) + "\n")


if __name__ == "__main__":
    main()
