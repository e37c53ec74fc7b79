"""Counting on measured spectra: false positives, coverage, limits, and absent nuclides.

Run: python benchmarks/count_measured.py [COPIES]
"""

import csv
import sys
from dataclasses import replace
from functools import cache, partial

import numpy as np
from gadras import data_file
from trials import STEPS, in_parallel, percent, print_table, resampled, settled_guess, with_interval

from gammasift import InputError, Waterfall, count_runs, fit_efficiency, read
from gammasift.counting.activity import calibrated
from gammasift.counting.targets import target_named
from gammasift.pipelines.batches import as_recording
from gammasift.pipelines.count_options import CountOptions
from gammasift.pipelines.counting import Counter
from gammasift.pipelines.spectra import in_kev

RADWATCH = ("Background_Measurement.Spe", "USS_Independence_Background.Spe")
SAMPLE_S, BLANK_S = 20_000, 60_000
# Photons for each decay, on an efficiency that falls as the energy.
LINES = {
    "Cs-137": {661.657: 1.0},
    "Cs-134": {563.246: 8.34, 569.331: 15.37, 604.721: 97.62, 795.864: 85.46, 801.953: 8.69},
}
ABSENT = ("Cs-134", "I-131", "Nb-94", "Ag-110m", "Co-58", "Zr-95", "Sb-125", "Fe-59", "Ir-192")


@cache
def parent(name):
    """A background, and a maker of peaks that are copies of its own 609 keV peak, tails and all."""
    recording = read(data_file(f"spectra/HPGe_RadWatch_lowlevel/{name}"))[0]
    spectrum, shape = (
        in_kev(recording),
        Counter("Cs-137", CountOptions()).prepared(recording).counted.shape,
    )
    kev, running = shape.kev(spectrum.edges), np.append(0, np.cumsum(spectrum.counts))
    offsets = np.linspace(-2.5, 2.5, 101)
    sides = np.diff(np.interp(609.32 + np.array([-8, -3, 3, 8]), kev, running))[[0, 2]].mean() / 5
    rising = np.maximum.accumulate(np.interp(609.32 + offsets, kev, running) - sides * offsets)
    rising = (rising - rising[0]) / np.ptp(rising)

    def pattern(nuclide):
        total = 0
        for line_kev, photons in LINES[nuclide].items():
            stretch = np.divide(*shape.sigma_kev(np.array([line_kev, 609.32])))
            total += (
                photons / line_kev * np.diff(np.interp((kev - line_kev) / stretch, offsets, rising))
            )
        return total / total.sum()

    return spectrum, {nuclide: pattern(nuclide) for nuclide in LINES}


def copies(seed):
    """A sample and a blank that share no count, each with its own peaks to fit a scale to."""
    rng = np.random.default_rng(seed)
    spectrum, patterns = parent(RADWATCH[seed[-1] % 2])
    whole = spectrum.counts.astype(int)
    sample = rng.binomial(whole, SAMPLE_S / spectrum.live_s)
    blank = rng.binomial(whole - sample, BLANK_S / (spectrum.live_s - SAMPLE_S))

    def counted(counts, live_s):
        return as_recording(
            Waterfall(counts[None], np.array([0, live_s]), spectrum.edges, np.array([live_s]))
        )

    def with_caesium(amounts):
        added = rng.poisson(sum(amount * patterns[name] for name, amount in amounts.items()))
        return counted(sample + added, SAMPLE_S)

    return with_caesium, counted(blank, BLANK_S)


def thinned_trial(seed):
    with_caesium, blank = copies((0, seed))
    amounts = dict(zip(LINES, np.random.default_rng(seed).uniform(10, 150, 2), strict=True))
    against_blank, alone = (
        Counter(list(LINES), CountOptions(blank)),
        Counter("Cs-134", CountOptions()),
    )
    try:
        null, added = (with_caesium(one) for one in ({"Cs-137": 0}, amounts))
        found = [
            one.detected
            for counter in (against_blank, alone)
            for one in counter.count(null).results
        ]
        intervals = [one.counts.interval for one in against_blank.count(added).results]
    except InputError:
        return [np.nan] * 5
    return [
        *found,
        *(
            low <= true <= high
            for (low, high), true in zip(intervals, amounts.values(), strict=True)
        ),
    ]


def limit_trial(method, guess, seed):
    """Cs-134 with no blank: standard deviations over the threshold, and the limit stated."""
    with_caesium, _ = copies(seed)
    counter = Counter("Cs-134", CountOptions(method=method))
    try:
        sample = counter.prepared(with_caesium({"Cs-134": 0}))
    except InputError:
        return np.full(len(STEPS) + 1, np.nan)
    scores, stated = [], []
    for step in STEPS:
        counts = next(with_caesium({"Cs-134": guess * step}).chunks()).counts[None].astype(float)
        own = replace(sample.counted, tally=replace(sample.counted.tally, counts=counts))
        measured = counter.measured(replace(sample, counted=own), counter.targets[0])
        scores.append(
            measured.margin
            if method == "likelihood"
            else measured.counts.value / measured.counts.sigma
        )
        stated.append(measured.counts.detection_limit(0.05))
    return [*scores, stated[0]]


def limit_of(method, trials):
    def results(guess, number):
        # Only the longer background is thinned enough for its copies to be nearly independent.
        seeds = [(1 + number, 2 * one + 1) for one in range(60 if number else trials)]
        found = in_parallel(partial(limit_trial, method, guess), seeds)
        return found[np.isfinite(found[:, 0])]

    guess = settled_guess(lambda *one: results(*one)[:, :-1], 50.0, rounds=2)
    found = results(guess, 0)
    return guess * resampled(found[:, :-1]), np.median(found[:, -1])


def absent_nuclides(row):
    counter = Counter(ABSENT, CountOptions())
    verdicts = np.full(len(ABSENT), np.nan)
    try:
        sample = counter.prepared(read(data_file(row[0]))[0])
    except InputError:
        return verdicts
    for at, target in enumerate(counter.targets):
        try:
            verdicts[at] = (
                np.nan if target.label in row[2] else counter.measured(sample, target).margin
            )
        except InputError:
            continue
    return verdicts


def line_agreement():
    """An efficiency from one measured source, tried on others at the same 25 cm.

    Their activities aren't published, so each line is set against the rest of its own nuclide.
    """

    def source(nuclide):
        return data_file(f"spectra/HPGe_GEM20_lab/{nuclide.replace('-', '')}-SRC-05-25cm.n42")

    dates = {"certified": "2020-01-01", "counted": "2020-01-01"}
    efficiency = fit_efficiency(
        [source("Eu-152")], {"Eu-152": 1e5}, uncertainty_percent=1, far=True, **dates
    )
    shares = []
    for nuclide in ("Co-57", "Co-60", "Ba-133", "Th-228"):
        yields = calibrated(target_named(nuclide).from_afar(), efficiency, {}).target.yields[0]
        (result,) = count_runs(source(nuclide), nuclide, efficiency=efficiency)[0].results
        counts = np.array([line.net_counts for line in result.lines])
        shares += list(counts / yields / (counts.sum() / yields.sum()) - 1)
    print(f"{len(shares)} lines agree within {np.abs(shares).max():.1%}; rms {np.std(shares):.1%}")


def main():
    count = int(sys.argv[1]) if sys.argv[1:] else 2000
    for name in (
        "HPGe_LBNL/Mendocino_07-10-13_Acq-10-10-13.Spe",
        "HPGe_Cs134_Cs137_InterSpec/EX1_Cs134_Cs137.n42",
    ):
        for one in count_runs(data_file(f"spectra/{name}"), list(LINES))[0].results:
            print(
                name, one.nuclide, f"{one.counts.value:.0f} ± {one.counts.sigma:.0f}", one.detected
            )
    for name in RADWATCH:
        counter = Counter("Cs-134", CountOptions())
        whole = counter.prepared(read(data_file(f"spectra/HPGe_RadWatch_lowlevel/{name}"))[0])
        margin = counter.measured(whole, counter.targets[0]).margin
        print(f"{name}: Cs-134 stands {margin:.2f} sd over its threshold")
    line_agreement()
    found = in_parallel(thinned_trial, range(count))
    print(f"\nRefused: {np.isnan(found[:, 0]).sum()} of {count} copies")
    names = [
        f"False positives, {one}" for one in ("Cs-137, blank", "Cs-134, blank", "Cs-134, no blank")
    ]
    names += [f"Coverage, {one}" for one in LINES]
    parts = [one[np.isfinite(one[:, 0])] for one in (found, found[::2], found[1::2])]
    print_table(
        ["", "All", *RADWATCH],
        [[name, *(percent(one[:, at]) for one in parts)] for at, name in enumerate(names)],
    )
    (default, stated), (summation, _) = (
        limit_of(one, count // 2) for one in ("likelihood", "summation")
    )
    print(f"Cs-134 limit: default {with_interval(default, 1)}, which states {stated:.1f};", end=" ")
    print(f"summation {with_interval(summation, 1)}; ratio {with_interval(summation / default)}")
    with data_file("manifest.csv").open() as file:
        rows = [row for row in csv.reader(file) if row[0].startswith("spectra/HPGe")]
    margins = in_parallel(absent_nuclides, rows)
    asked = margins[np.isfinite(margins)]
    print(f"Unlabelled in {len(rows)} spectra: {len(asked)} asked, {percent(asked > 0)} detected")
    for row, at in np.argwhere(margins > 2):
        print(f"  {rows[row][0]}: {ABSENT[at]}, {margins[row, at]:.1f} sd over the threshold")


if __name__ == "__main__":
    main()
