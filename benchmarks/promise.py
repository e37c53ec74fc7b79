"""Is the false-alarm rate asked for the rate measured? Source-free drives, rain included.

Run: python benchmarks/promise.py [HOURS]
"""

import sys

import numpy as np
from scenarios import POCKET, STREETS, TRANSFER, in_parallel

from gammasift import search_runs
from gammasift.binning.rows import take
from gammasift.stats.intervals import count_interval

ASKED_PER_HOUR = (4, 1, 0.25, 0.125)


def _false_alarms(task):
    scenario, number, run_s = task
    hour = scenario.source_free().run("promise", number)[1]
    counts = np.zeros(len(ASKED_PER_HOUR), int)
    for start in range(0, len(hour.live_s), 2 * run_s):
        # A score doesn't depend on the rate asked for, so one search serves for all of them.
        run = take(hour, start, start + 2 * run_s)
        (result,) = search_runs(run, false_alarms_per_hour=max(ASKED_PER_HOUR))
        rates = [alarm.false_alarms_per_hour for alarm in result.alarms]
        counts += np.less_equal.outer(rates, ASKED_PER_HOUR).sum(axis=0) + len(result.throughout)
    return counts


def main(hours=500):
    hours = int(hours)
    cases = {
        "Large NaI": (STREETS, hours, 3600),
        "Pocket CsI": (POCKET, hours, 3600),
        "Transfer": (TRANSFER, hours, 3600),
        "Large NaI, runs of 10 minutes": (STREETS, hours // 5, 600),
        "Large NaI, runs of 1 minute": (STREETS, hours // 20, 60),
    }
    print("| Background | Hours |", " | ".join(f"Asked {r}/h" for r in ASKED_PER_HOUR), "|")
    print("|---" * (2 + len(ASKED_PER_HOUR)) + "|")
    for name, (scenario, total, run_s) in cases.items():
        counts = np.sum(in_parallel(_false_alarms, [(scenario, n, run_s) for n in range(total)]), 0)
        cells = [
            "{:.2f} ({:.2f}-{:.2f})".format(*np.divide([n, *count_interval(n)], total))
            for n in counts
        ]
        print(f"| {name} | {total} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
