"""Streets and Transfer: search the calibration and the test runs, and keep each scorecard.

Run: python benchmarks/search.py [streets|steady|transfer ...] [--methods NAME ...]
Then search_tables.py prints the tables and draws the figures.
"""

import argparse
import json
from dataclasses import asdict
from functools import cache
from pathlib import Path

import numpy as np
from scenarios import BINS, STREETS, STREETS_STEADY, TRANSFER, in_parallel
from tune import FEW_COMPONENTS, LEAST_SCORE, MOST_ALARMS, TUNED, trained

from gammasift.evaluate.oracle import oracle_scan
from gammasift.evaluate.scoring import Scorecard, as_alarms, score_runs
from gammasift.search.method import Setup
from gammasift.search.registry import curve_of, new_method
from gammasift.simulate.draw import mean_waterfall

SCENARIOS = {"streets": STREETS, "steady": STREETS_STEADY, "transfer": TRANSFER}
ALL_LABELS = "hybrid, all labels"
NETWORKS = ("cnn", "mlp", "vit")
_EVERY = ("oracle", "hybrid", ALL_LABELS, "passby", "nmf", FEW_COMPONENTS, "nmf-tracked")
METHODS = {
    "streets": (*_EVERY, *NETWORKS, "mcew", "ksigma"),
    "steady": ("oracle", "hybrid", "passby", "nmf", "nmf-tracked"),
    "transfer": (*_EVERY, *NETWORKS, "mcew", "ksigma"),
}
HOURS = 160
# Calibration runs are clear of those behind the shipped false-alarm curves.
FIRST_RUN = {"calibration": 10_000, "test": 0}
CARDS = Path(__file__).with_name("scorecards")
_MOST_PER_HOUR = 6


def _path(key, name, purpose):
    return CARDS / f"{key} {name} {purpose}.npz"


def scorecard(key, name, purpose):
    with np.load(_path(key, name, purpose)) as stored:
        return Scorecard(**{field: stored[field][()] for field in stored})


@cache
def _baseline(key, name):
    return trained(name, json.loads(TUNED.read_text())[key][name], SCENARIOS[key])


def _scan(key, name, drive, counts):
    if name == "oracle":
        background = mean_waterfall(drive, bins=BINS, background_only=True)
        return oracle_scan(counts, background, Setup("radai"), 3.7)
    if name in NETWORKS:
        return new_method(name, Setup("radai")).scan(counts, 0)
    if name in ("hybrid", ALL_LABELS, "passby"):
        method, library = name.split(",")[0], "all" if name == ALL_LABELS else "radai"
        least_score = curve_of(method, library).score_at(_MOST_PER_HOUR)
        return new_method(method, Setup(library)).scan(counts, least_score)
    method = _baseline(key, name)
    return method.scan_prepared(method.prepare(counts), LEAST_SCORE, MOST_ALARMS)


def _run(task):
    key, names, purpose, number = task
    drive, counts = SCENARIOS[key].run(purpose, number)
    return drive.truth(), [as_alarms(_scan(key, one, drive, counts).candidates) for one in names]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenarios", nargs="*", default=SCENARIOS)
    parser.add_argument("--methods", nargs="+")
    asked = parser.parse_args()
    CARDS.mkdir(exist_ok=True)
    for key in asked.scenarios:
        names = [name for name in METHODS[key] if name in (asked.methods or METHODS[key])]
        for name in set(names) & set(json.loads(TUNED.read_text())[key]):
            _baseline(key, name)
        for purpose, first in FIRST_RUN.items() if names else ():
            runs = in_parallel(_run, [(key, names, purpose, first + n) for n in range(HOURS)])
            for at, name in enumerate(names):
                pairs = [(truth, found[at]) for truth, found in runs]
                card = score_runs(pairs, SCENARIOS[key].same_label)
                np.savez(_path(key, name, purpose), **asdict(card))
            print(key, purpose, "done", flush=True)


if __name__ == "__main__":
    main()
