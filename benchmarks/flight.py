"""Flight: simulated passes over measured airborne and vehicle backgrounds, against tuned NMF.

Run: python benchmarks/flight.py
"""

import json
from dataclasses import dataclass
from functools import cache
from itertools import product

import numpy as np
from flight_tune import HINDSIGHT, LEAST_SCORE, NAMES, nmf_for, threshold_allowing
from gadras import SAME_LABEL
from injection import keys_of, measured, partner, replay, replays_for
from scenarios import RATES_PER_HOUR, TRANSFER, alarms_of, in_parallel
from tune import TUNED

from gammasift.core.results import Alarm
from gammasift.evaluate.scoring import Scorecard, score_runs
from gammasift.evaluate.summary import CATEGORIES
from gammasift.search.method import Setup
from gammasift.search.registry import curve_of, new_method

# Platform and source shapes. GADRAS's spectra have no air path, so ours are flown as well.
TABLES = (("air", TRANSFER.shapes), ("vehicle", TRANSFER.shapes), ("air", "nai-4x4x16"))
LIBRARY_OF = {"hybrid": "radai", "hybrid, all labels": "all", "passby": "radai"}
ROWS = (*LIBRARY_OF, *NAMES, HINDSIGHT)
PASSES_PER_STRETCH = 450
BLOCK_S, RESAMPLES = 50, 2000


@cache
def _method(key, name):
    """Return a row's method for one stretch, and its shipped threshold."""
    if name in LIBRARY_OF:
        method, library = name.split(",")[0], LIBRARY_OF[name]
        threshold = curve_of(method, library).score_at(RATES_PER_HOUR[-1])
        return new_method(method, Setup(library)), threshold
    settings = json.loads(TUNED.read_text())[key if name == HINDSIGHT else partner(key)][name]
    method = nmf_for(key, **settings)
    curve = curve_of(settings["method"], "radai", trained=settings["training"] != "self")
    return method, curve.score_at(RATES_PER_HOUR[-1])


def _alarms(key, name, counts):
    return alarms_of(_method(key, name)[0].scan(counts, LEAST_SCORE))


def _run(task):
    key, shapes, number = task
    truth, counts = replay(key, shapes, "test", number)
    return truth, {name: _alarms(key, name, counts) for name in ROWS}


@dataclass(frozen=True)
class Outcome:
    """One method on one stretch."""

    shipped: float
    source_free: list[Alarm]
    card: Scorecard
    pass_blocks: np.ndarray
    replays: int

    @property
    def false_alarms(self):
        return [alarm for alarm in self.source_free if alarm.score >= self.shipped]

    def counts(self, block_weights):
        """Passes named at the shipped and matched thresholds, then all passes."""
        weights = block_weights[self.pass_blocks]
        right = weights * (self.card.hit_labels == self.card.true_labels)
        alarms = [a for a in self.source_free for _ in range(block_weights[_block(a.peak_s)])]
        thresholds = (self.shipped, threshold_allowing(0, alarms), threshold_allowing(1, alarms))
        return [*(right[self.card.hit_scores >= one].sum() for one in thresholds), weights.sum()]


def _block(time_s):
    return int(time_s // BLOCK_S)


def _outcomes(key, shapes):
    numbers = range(replays_for(key, PASSES_PER_STRETCH))
    runs = in_parallel(_run, [(key, shapes, number) for number in numbers])
    blocks = np.array([_block(one.time_s) for truth, _ in runs for one in truth.encounters])
    return {
        name: Outcome(
            _method(key, name)[1],
            _alarms(key, name, measured(key)),
            score_runs([(truth, found[name]) for truth, found in runs], SAME_LABEL),
            blocks,
            len(runs),
        )
        for name in ROWS
    }


def _tidr(outcomes):
    """As [sample, row, threshold]. The first sample is the record itself.

    The others resample blocks of background, with their passes and false alarms, because replays
    add no background. Every method gets the same blocks, so differences are paired.
    """
    rng, counts = np.random.default_rng(0), 0
    for key, by_name in outcomes.items():
        blocks = _block(measured(key).times_s[-1]) + 1
        drawn = rng.multinomial(blocks, np.full(blocks, 1 / blocks), RESAMPLES)
        samples = [np.ones(blocks, int), *drawn]
        counts += np.array([[by_name[name].counts(one) for name in ROWS] for one in samples])
    return counts[..., :-1] / counts[..., -1:]


def _cells(samples, sign=""):
    lows, highs = np.quantile(samples[1:], (0.025, 0.975), axis=0)
    between = " to " if sign else "-"
    return " | ".join(
        f"{value:{sign}.2f} ({low:{sign}.2f}{between}{high:{sign}.2f})"
        for value, low, high in zip(samples[0], lows, highs, strict=True)
    )


def _print_rates(outcomes):
    print("\n| Method | Shipped | No false alarm | One a stretch | False alarms |")
    print("|---" * 5 + "|")
    tidr = _tidr(outcomes)
    for row, name in enumerate(ROWS):
        own = [by_name[name] for by_name in outcomes.values()]
        distinct = sum(len(one.false_alarms) for one in own)
        replayed = sum(one.card.rates(one.shipped).false_alarms / one.replays for one in own)
        print(f"| {name} | {_cells(tidr[:, row])} | {distinct} ({replayed:.1f}) |")
    for name in ("passby", *NAMES, HINDSIGHT):
        lead = tidr[:, ROWS.index("hybrid")] - tidr[:, ROWS.index(name)]
        print(f"| hybrid's lead over {name} | {_cells(lead, '+')} | |")


def _print_categories(outcomes):
    print(f"\n| No false alarm | {' | '.join(CATEGORIES)} |\n" + "|---" * 5 + "|")
    for name in ROWS:
        own = [by_name[name] for by_name in outcomes.values()]
        cells = []
        for category in CATEGORIES:
            rates = [o.card.rates(threshold_allowing(0, o.source_free), category) for o in own]
            cells.append(f"{sum(r.identified for r in rates)}/{sum(r.encounters for r in rates)}")
        print(f"| {name} | {' | '.join(cells)} |")


def _print_false_alarms(outcomes):
    print()
    for key, name in product(outcomes, ROWS):
        for alarm in outcomes[key][name].false_alarms:
            print(f"{key}, {name}: {alarm.label} at {alarm.peak_s:.0f} s, score {alarm.score:.1f}")


def main():
    for platform, shapes in TABLES:
        outcomes = {key: _outcomes(key, shapes) for key in keys_of(platform)}
        seconds = sum(len(measured(key).counts) for key in outcomes)
        passes = sum(len(by_name["passby"].pass_blocks) for by_name in outcomes.values())
        print(f"\n{platform}, with {shapes} shapes: {seconds} s of background, {passes} passes")
        _print_rates(outcomes)
        _print_categories(outcomes)
        _print_false_alarms(outcomes)


if __name__ == "__main__":
    main()
