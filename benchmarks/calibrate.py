"""Measure the score that background alone reaches at each rate, and write the shipped curves.

Only our own simulator is used. Trained models carry their own curves, from `gammasift train`.
Run: python benchmarks/calibrate.py [METHOD...]
"""

import json
import sys
from functools import cache

import numpy as np
from scenarios import POCKET, STREETS, in_parallel
from tune import MOST_ALARMS, trained

from gammasift.physics.labels import LIBRARIES
from gammasift.search.false_alarms import CURVES
from gammasift.search.method import Setup
from gammasift.search.registry import METHODS

PER_HOUR = [8, 4, 2, 1, 0.5, 0.25, 0.125, 0.0625]
PASSBY_HOURS, BASELINE_HOURS = 400, 128
LEAST_SCORE = 3.1


@cache
def _method(key):
    name, library, *is_trained = key.split("/")
    return trained(name, {}, STREETS, library) if is_trained else METHODS[name](Setup(library))


def _scores(task):
    scenario, number, keys = task
    counts = scenario.source_free().run("calibration", number)[1]
    scans = [
        method.scan(counts, LEAST_SCORE)
        if key.startswith("passby")
        else method.scan_prepared(method.prepare(counts), 1.0, MOST_ALARMS)
        for key, method in zip(keys, map(_method, keys), strict=True)
    ]
    return [[one.score for one in scan.candidates] for scan in scans]


def main():
    table = json.loads(CURVES.read_text())
    for name in sys.argv[1:] or METHODS:
        keys = [f"{name}/{library}" for library in LIBRARIES]
        if name == "passby":
            tasks = [(STREETS, n, keys) for n in range(PASSBY_HOURS)]
            tasks += [(POCKET, PASSBY_HOURS + n, keys) for n in range(PASSBY_HOURS)]
        else:
            keys += [f"{key}/trained" for key in keys]
            tasks = [(STREETS, n, keys) for n in range(BASELINE_HOURS)]
        for key, runs in zip(keys, zip(*in_parallel(_scores, tasks), strict=True), strict=True):
            scores = np.sort(np.concatenate(runs))[::-1]
            ranks = np.multiply(PER_HOUR, len(tasks)).astype(int)
            table["scores"][key] = scores[ranks].round(3).tolist()
            print(key, table["scores"][key], flush=True)
        rows = ",\n".join(f'  "{key}": {row}' for key, row in table["scores"].items())
        CURVES.write_text(f'{{"per_hour": {PER_HOUR}, "scores": {{\n{rows}\n}}}}\n')


if __name__ == "__main__":
    main()
