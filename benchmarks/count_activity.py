"""Recovering the activity of simulated Cs-134 in the well, from a standard of the training decays.

Run: python benchmarks/count_activity.py
"""

import numpy as np
from count_timing import drawn
from trials import percent, print_table

from gammasift import WellConditions, count_runs, fit_efficiency

SAMPLES = 20


def main():
    rng, rows = np.random.default_rng(0), []
    standard = drawn(WellConditions(1000, 500, soil_share=0.05, half="training"), rng)
    dates = {"certified": "2020-01-01", "counted": "2020-01-01"}
    efficiency = fit_efficiency([standard], {"Cs-134": 500}, uncertainty_percent=1, **dates)
    for bq in (1, 10, 100):
        samples = (drawn(WellConditions(3600, bq, bq, 0.05), rng) for _ in range(SAMPLES))
        results = [count_runs(one, "Cs-134", efficiency=efficiency)[0] for one in samples]
        found = [one.results[0].activity_bq for one in results]
        errors = np.array([one.value / bq - 1 for one in found])
        covered = [one.interval[0] <= bq <= one.interval[1] for one in found]
        rows.append([bq, f"{errors.mean():+.1%}", f"{np.abs(errors).max():.1%}", percent(covered)])
    print_table(["Bq", "Mean error", "Worst", "Covered"], rows)


if __name__ == "__main__":
    main()
