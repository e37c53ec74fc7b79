"""Every method's detection limit in the event paper's geometry, by repeated trials.

Run: python benchmarks/count_well.py [--trials N] [--models DIR...]
Finished parts are kept in benchmarks/scorecards/count; delete them to measure again.
"""

import argparse
from dataclasses import replace
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np
from trials import STEPS, in_parallel, percent, print_table, resampled, settled_guess, with_interval

from gammasift import Events, Waterfall, fit_efficiency
from gammasift.counting.activity import calibrated
from gammasift.counting.classifier import EventClassifier
from gammasift.counting.formulas import best_cut, limit_events, printed_limit
from gammasift.counting.sequences import Encoder
from gammasift.counting.summation import END_SIGMAS, WINDOW_SIGMAS, window_weights
from gammasift.models.model import Model, shipped_model
from gammasift.physics.response import FWHM_PER_SIGMA
from gammasift.pipelines.batches import as_recording
from gammasift.pipelines.count_options import CountOptions
from gammasift.pipelines.counting import Counter
from gammasift.simulate.decays import GERMANIUM
from gammasift.simulate.well import WellConditions, expected_rates
from gammasift.train.events import simulated_sequences

BACKGROUNDS = (10**2, 10**3, 10**4, 10**5, 10**6, 10**7)
"""Events. With the paper's 10,000 of signal, these are ratios of 100 down to 0.001."""
MIXTURE = "Cs-134+Cs-137"
EDGES_KEV = np.arange(0.0, 3400.0, 0.2)
PAPER_KEV, SUM_KEV = [604.72, 661.657, 795.86], [1400.59, 1969.92]
SAVED = Path(__file__).with_name("scorecards") / "count"
CHEAP_TRIALS, POOL_SEQUENCES = 20_000, 2000


@cache
def densities(half):
    signal, background = expected_rates(WellConditions(1, 1, 1, half=half), EDGES_KEV)
    return signal / signal.sum(), background / background.sum()


def as_spectrum(counts, live_s=1000.0):
    return Waterfall(counts[None], np.array([0, live_s]), EDGES_KEV, np.array([live_s]))


def kept(name, compute):
    path = SAVED / f"{name}.npz"
    if not path.exists():
        SAVED.mkdir(parents=True, exist_ok=True)
        np.savez(path, **compute())
    return dict(np.load(path))


def linear_trials(weights, events):
    """For a weighted sum of counts. Bins of nearly equal weight are drawn as one."""
    rounded, group = np.unique([float(f"{one:.3g}") for one in weights], return_inverse=True)
    signal, background = (np.bincount(group, one) for one in densities("test"))

    def scores_at(guess, seed):
        rng = np.random.default_rng((events, seed))
        return np.transpose(
            [
                rng.poisson(
                    events * background + guess * step * signal, (CHEAP_TRIALS, len(rounded))
                )
                @ rounded
                for step in STEPS
            ]
        )

    return measured(scores_at, formula_guess(weights, events, "test"))


def measured(scores_at, guess):
    guess = settled_guess(scores_at, guess, rounds=2)
    return {"guess": guess, "scores": scores_at(guess, 0)}


def formula_guess(weights, events, half):
    signal, background = densities(half)
    gain = weights @ signal
    return (
        3.29 * np.sqrt(events * weights**2 @ background) / gain
        + 2.71 * (weights**2 @ signal) / gain**2
    )


def oracle_weights(events):
    """The likelihood ratio's, for the true densities, background rate and limit."""
    (signal, background), limit = densities("test"), np.sqrt(events)
    for _ in range(8):
        weights = np.log1p(limit * signal / np.maximum(events * background, 1e-12))
        limit = formula_guess(weights, events, "test")
    return weights


def summation_weights(lines_kev, window=WINDOW_SIGMAS, end=END_SIGMAS):
    kev = np.array(lines_kev)
    return window_weights(
        EDGES_KEV, kev, GERMANIUM.fwhm_kev(kev) / FWHM_PER_SIGMA, window, end
    ).sum(axis=0)


def tuned_summation_weights(events):
    """The best lines, window and ends, chosen on the training decays."""
    lines = (PAPER_KEV, PAPER_KEV + SUM_KEV, [661.657], [661.657, 1400.59], [661.657, *SUM_KEV])
    choices = [
        summation_weights(*one) for one in product(lines, (1, 1.4, 2, 3, 4), (1, 2, 4, 8, 16))
    ]
    return min(choices, key=lambda one: formula_guess(one, events, "training"))


@cache
def default_counters(is_sparse):
    """With no options, and with a standard of the training decays. A sparse count has no peaks."""
    rates = expected_rates(WellConditions(1, 500, 500, half="training"), EDGES_KEV)
    standard = as_spectrum(np.random.default_rng(1).poisson(1000 * sum(rates)))
    dates = {"certified": "2020-01-01", "counted": "2020-01-01"}
    efficiency = fit_efficiency(
        [standard], {"Cs-134": 500, "Cs-137": 500}, uncertainty_percent=1, **dates
    )
    counter = Counter(
        MIXTURE, CountOptions(fwhm_kev=efficiency.fwhm_662_kev if is_sparse else None)
    )
    return counter, (counter.targets[0], calibrated(counter.targets[0], efficiency, {}).target)


def default_trial(events, guess, seed):
    """The whole job. The scale and peak shape are fitted once, to the trial's background."""
    (signal, background), rng = densities("test"), np.random.default_rng((events, *seed))
    counter, targets = default_counters(events < 10**4)
    counts = rng.poisson(events * background).astype(float)
    sample, margins = counter.prepared(as_recording(as_spectrum(counts))), []
    for more in np.diff(STEPS, prepend=0):
        counts = counts + rng.poisson(guess * more * signal)
        tally = replace(sample.counted.tally, counts=counts[None, None])
        own = replace(sample, counted=replace(sample.counted, tally=tally))
        margins.append([counter.measured(own, one).margin for one in targets])
    return margins


def default_trials(events, trials):
    def scores_at(guess, number):
        seeds = [(number, one) for one in range(120 if number else trials)]
        return in_parallel(partial(default_trial, events, guess), seeds)

    guess = formula_guess(oracle_weights(events), events, "test")
    guess = 1.04 * settled_guess(lambda *one: scores_at(*one)[..., 0], 1.1 * guess, rounds=1)
    return {"guess": guess, "scores": scores_at(guess, 0)}


def scored_pool(model, ratio, sequences):
    encoder = Encoder.of(model.card)
    features, is_signal = simulated_sequences(
        encoder, sequences, ratio, "test", np.random.default_rng(7)
    )
    return {"logits": encoder.logits(model.network(), features), "is_signal": is_signal}


def pool_of(model, ratio=0.01, sequences=POOL_SEQUENCES):
    name = f"pool-{model.folder.name}-{ratio}-{sequences}"
    return kept(name, partial(scored_pool, model, ratio, sequences))


def accuracies(model, events):
    """At the cut that the model's card gives for this background."""
    cuts, pool = EventClassifier(model).cuts, pool_of(model)
    cut = cuts[0, best_cut(cuts[1], cuts[2], events)]
    passed = pool["logits"] >= cut
    return cut, passed[pool["is_signal"]].mean(), 1 - passed[~pool["is_signal"]].mean()


def network_trials(model, events, trials):
    """A count of up to one sequence is scored afresh in each trial, and longer ones from a pool."""
    classifier, (cut, true_positive, true_negative) = (
        EventClassifier(model),
        accuracies(model, events),
    )
    signal, background = densities("test")

    def passes(amount, rng):
        kev = np.repeat(EDGES_KEV[:-1], rng.poisson(events * background + amount * signal))
        kev = rng.permutation(kev) + 0.2 * rng.random(len(kev))
        time_ns = np.sort(rng.integers(10**9, size=len(kev)))
        return np.sum(classifier.logits(Events(time_ns, kev, 0, 10**9)) >= cut)

    def scores_at(guess, seed):
        rng = np.random.default_rng((events, seed))
        if events <= 1000:
            return np.array(
                [
                    [passes(guess * step, rng) for step in STEPS]
                    for _ in range(150 if seed else trials)
                ]
            )
        return rng.poisson(
            events * (1 - true_negative) + guess * STEPS * true_positive, (CHEAP_TRIALS, len(STEPS))
        )

    return measured(scores_at, limit_events(true_positive, true_negative, events))


def summation_accuracies():
    """As the paper counts them: only what stands above the ends is accepted."""
    (signal, background), weights = densities("test"), summation_weights(PAPER_KEV)
    return weights @ signal, 1 - max(weights @ background, 0)


def limits_at(events, models, trials):
    """For each method, its limit and bootstrap values of it, in caesium events."""
    weights = {
        "Oracle": oracle_weights,
        "Summation": lambda _: summation_weights(PAPER_KEV),
        "Summation with sum peaks": lambda _: summation_weights(PAPER_KEV + SUM_KEV),
        "Summation, all tuned": tuned_summation_weights,
    }
    runs = {
        name: kept(f"{name}-{events}", lambda one=one: linear_trials(one(events), events))
        for name, one in weights.items()
    }
    for model in models:
        runs[model.folder.name] = kept(
            f"{model.folder.name}-{events}", partial(network_trials, model, events, trials // 2)
        )
    limits = {name: run["guess"] * resampled(run["scores"]) for name, run in runs.items()}
    default = kept(f"default-{events}", partial(default_trials, events, trials))
    for at, name in enumerate(("Default", "Default, with a standard")):
        limits[name] = default["guess"] * resampled(default["scores"][..., at])
        limits[f"{name}, own threshold"] = default["guess"] * resampled(
            default["scores"][..., at], 0
        )
    return limits, default["scores"][:, 0] > 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1500)
    parser.add_argument("--models", type=Path, nargs="*", default=[], help="beside the shipped")
    arguments = parser.parse_args()
    models = [shipped_model("energy"), shipped_model("context"), *map(Model, arguments.models)]
    limits, false = zip(
        *(limits_at(one, models, arguments.trials) for one in BACKGROUNDS), strict=True
    )
    head = ["Background events", *(f"{one:,}" for one in BACKGROUNDS)]
    print_table(
        head,
        [
            [
                name,
                *(
                    f"{one[name][0]:,.0f}" if one[name][0] > 30 else f"{one[name][0]:.1f}"
                    for one in limits
                ),
            ]
            for name in limits[0]
        ],
    )
    pairs = [(name, "Default") for name in ("Summation", "Summation, all tuned", "context")]
    pairs += [
        ("Summation", "context"),
        *((name, "Oracle") for name in limits[0] if "Default" in name),
    ]
    rows = [[f"{a} / {b}", *(with_interval(one[a] / one[b]) for one in limits)] for a, b in pairs]
    for at, name in enumerate(("Default", "With a standard")):
        rows.append([f"{name}: false positives", *(percent(one[:, at]) for one in false)])
    print_table(head, rows)
    rows = []
    for name, of in [("Summation", lambda _: summation_accuracies())] + [
        (one.folder.name, lambda events, one=one: accuracies(one, events)[1:]) for one in models
    ]:
        rows.append(
            [f"{name}, in events", *(f"{limit_events(*of(n), n):,.0f}" for n in BACKGROUNDS)]
        )
        rows.append(
            [f"{name}, as printed", *(f"{printed_limit(*of(n), n):.2g}" for n in BACKGROUNDS)]
        )
    print_table(head, rows)


if __name__ == "__main__":
    main()
