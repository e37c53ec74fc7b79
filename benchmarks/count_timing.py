"""What timing contributes to counting: each case as simulated, and with its times redrawn evenly.

Run: python benchmarks/count_timing.py [TRIALS [CASE...]]
"""

import sys
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from count_well import kept
from trials import STEPS, in_parallel, percent, print_table, resampled, settled_guess, with_interval

from gammasift import Events, Recording, fit_efficiency
from gammasift.binning.tally import tally
from gammasift.counting.activity import calibrated
from gammasift.counting.tags import TAGS, tagged
from gammasift.pipelines.count_options import CountOptions
from gammasift.pipelines.counting import Counter
from gammasift.simulate.well import IS_CAESIUM, WellConditions, draw_count


@dataclass(frozen=True)
class Case:
    nuclide: str
    conditions: WellConditions
    guess_bq: float
    has_standard: bool = False

    def holding(self, bq, **changes):
        amounts = {f"cs{one[3:]}_bq": bq for one in self.nuclide.split("+")}
        return replace(self.conditions, **amounts, **changes)


FILTER = WellConditions(86_400, soil_share=0.001, radon_bq=100, thoron_bq=2)
BRIEF = WellConditions(600, soil_share=0.001, radon_bq=50, silicon=True)
CASES = {
    "paper": Case("Cs-134+Cs-137", WellConditions(3600, soil_share=0.01), 0.01),
    "filter": Case("Cs-137", FILTER, 0.005),
    "thoron": Case("Cs-137", replace(FILTER, radon_bq=30, thoron_bq=6), 0.005),
    "bi-po": Case("Cs-134", BRIEF, 0.2),
    "veto": Case("Cs-137", BRIEF, 0.1),
    "coincidence": Case(
        "Cs-134", WellConditions(3600, soil_share=0.01, radon_bq=0.1, silicon=True), 0.01, True
    ),
    "release": Case("Cs-137", WellConditions(3600, soil_share=0.01, release_s=3240), 0.1),
}


def joined(chunks):
    time_ns, kev = (
        np.concatenate([getattr(one, name) for one in chunks]) for name in ("time_ns", "energy_kev")
    )
    order = np.argsort(time_ns, kind="stable")
    columns = {
        name: np.concatenate([one.columns[name] for one in chunks])[order]
        for name in chunks[0].columns
    }
    return Events(time_ns[order], kev[order], 0, max(one.stop_ns for one in chunks), columns)


def drawn(conditions, rng, only_caesium=False):
    chunks = []
    for events, origin in draw_count(conditions, rng):
        keep = IS_CAESIUM[origin] | (not only_caesium)
        columns = {name: one[keep] for name, one in events.columns.items()}
        chunks.append(
            replace(
                events,
                time_ns=events.time_ns[keep],
                energy_kev=events.energy_kev[keep],
                columns=columns,
            )
        )
    return joined(chunks)


def shuffled(events, rng):
    order, time_ns = (
        rng.permutation(len(events.time_ns)),
        np.sort(rng.integers(events.stop_ns, size=len(events.time_ns))),
    )
    columns = {name: one[order] for name, one in events.columns.items()}
    return Events(time_ns, events.energy_kev[order], 0, events.stop_ns, columns)


@cache
def counter_for(name, is_shuffled):
    case, counter = CASES[name], Counter(CASES[name].nuclide, CountOptions())
    if not case.has_standard:
        return counter, counter.targets[0]
    standard = drawn(case.holding(100, half="training"), np.random.default_rng(0))
    standard = shuffled(standard, np.random.default_rng(0)) if is_shuffled else standard
    dates = {"certified": "2020-01-01", "counted": "2020-01-01"}
    efficiency = fit_efficiency([standard], {case.nuclide: 100}, uncertainty_percent=1, **dates)
    return counter, calibrated(counter.targets[0], efficiency, {}).target


def trial(name, is_shuffled, guess_bq, seed):
    """Rows of the margin, the onset's error, and whether its interval covers it."""
    case, (counter, target), rng = (
        CASES[name],
        counter_for(name, is_shuffled),
        np.random.default_rng(seed),
    )
    mix = partial(shuffled, rng=rng) if is_shuffled else lambda one: one
    events = mix(drawn(case.conditions, rng))
    sample, rows = counter.prepared(Recording(lambda: iter([events]))), []
    for more in np.diff(STEPS, prepend=0):
        if more:
            # A trace of radon keeps the caesium on a filter, where the background's is.
            alone = case.holding(
                guess_bq * more, soil_share=0, thoron_bq=0, radon_bq=1e-9 * case.conditions.radon_bq
            )
            events = joined([events, mix(drawn(alone, rng, only_caesium=True))])
            has_tags = case.conditions.silicon
            own = tally(
                tagged([events], [0]) if has_tags else [events], 64, TAGS if has_tags else 1
            )
            sample = replace(sample, counted=replace(sample.counted, tally=own))
        measured, true_s = counter.measured(sample, target), case.conditions.release_s
        onset = measured.onset
        timed = (
            (onset.time_s - true_s, onset.interval_s[0] <= true_s <= onset.interval_s[1])
            if onset
            else (np.nan, np.nan)
        )
        rows.append((measured.margin, *timed))
    return rows


def measure(name, is_shuffled, trials):
    def results(guess_bq, number):
        seeds = [(number, one) for one in range(40 if number else trials)]
        return in_parallel(partial(trial, name, is_shuffled, guess_bq), seeds)

    guess_bq = settled_guess(lambda *one: results(*one)[..., 0], CASES[name].guess_bq, rounds=3)
    return {"guess": guess_bq, "results": results(guess_bq, 0)}


def main():
    trials, rows = int(sys.argv[1]) if sys.argv[1:] else 500, []
    for name in sys.argv[2:] or CASES:
        runs = [
            kept(f"timing-{name}-{one}-{trials}", partial(measure, name, one, trials))
            for one in (False, True)
        ]
        (timed, control), (timed_at_5, control_at_5) = (
            [1000 * one["guess"] * resampled(one["results"][..., 0], threshold) for one in runs]
            for threshold in (0, None)
        )
        # A release's margin jumps when its onset is found, so no other threshold can be tried.
        at_5 = "" if CASES[name].conditions.release_s else with_interval(control_at_5 / timed_at_5)
        false = [percent(one["results"][:, 0, 0] > 0) for one in runs]
        limits = f"{timed[0]:.3g}", f"{control[0]:.3g}"
        rows.append([name, *limits, with_interval(control / timed), at_5, *false])
        if CASES[name].conditions.release_s:
            onsets = runs[0]["results"][:, -1, 1:]
            error_s, covered = onsets[np.isfinite(onsets[:, 0])].T
            print(
                f"{len(error_s)} onsets; median error {np.median(np.abs(error_s)):.0f} s;",
                f"covered {percent(covered)}\n",
            )
    print_table(
        ["Case", "Limit, mBq", "Shuffled", "Gain", "At 5%", "False positives", "Shuffled"], rows
    )


if __name__ == "__main__":
    main()
