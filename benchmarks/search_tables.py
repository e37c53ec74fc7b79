"""The tables and figures of Streets and Transfer, from the scorecards that search.py kept.

Thresholds come from the calibration runs. Run: python benchmarks/search_tables.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scenarios import RATES_PER_HOUR
from search import ALL_LABELS, METHODS, NETWORKS, scorecard

from gammasift.evaluate.summary import CATEGORIES
from gammasift.physics.labels import RADAI_LABELS
from gammasift.search.registry import curve_of
from gammasift.stats.intervals import proportion_interval

COMPARED = ("hybrid", "passby", "nmf", *NETWORKS)
TITLES = {"streets": "Streets: our simulator", "transfer": "Transfer: GADRAS spectra"}
PROBABILITY_EDGES = (0, 0.4, 0.55, 0.7, 0.85, 0.95, 1.01)


def _threshold(key, name, per_hour):
    return scorecard(key, name, "calibration").threshold_for(per_hour)


def _rates(key, name, per_hour, category=None):
    return scorecard(key, name, "test").rates(_threshold(key, name, per_hour), category)


def _cell(rates, digits):
    tdr, tcr, tidr = rates.tdr_tcr_tidr
    return f"{tdr:.2f} / {tcr:.2f} / {tidr:.{digits}f} ({rates.false_alarms_per_hour:.2f})"


def _table(header, rows):
    lines = [header, None, *rows]
    print("\n".join(f"| {' | '.join(x)} |" if x else "|---" * len(header) + "|" for x in lines))
    print()


def overall(key):
    rows = []
    for name in METHODS[key]:
        rates, card = [_rates(key, name, r) for r in RATES_PER_HOUR], scorecard(key, name, "test")
        interval = proportion_interval(rates[-1].identified, rates[-1].encounters)
        swept = card.rates(card.threshold_for(RATES_PER_HOUR[-1])).tdr_tcr_tidr[2]
        cells = [_cell(one, 3) for one in rates]
        rows.append([name, *cells, "{:.2f}-{:.2f}".format(*interval), f"{swept:.3f}"])
    _table(["Method", *(f"At {r}/h" for r in RATES_PER_HOUR), "TIDR's interval", "Swept"], rows)


def by_category(key):
    counts = [_rates(key, "hybrid", 1, one).encounters for one in CATEGORIES]
    rows = [
        [f"{rate}/h", name, *(_cell(_rates(key, name, rate, one), 2) for one in CATEGORIES)]
        for rate in RATES_PER_HOUR
        for name in COMPARED
    ]
    _table(["Limit", "Method", *map("{} ({})".format, CATEGORIES, counts)], rows)


def lead(key, other):
    """Paired over encounters, at the strictest limit."""

    def is_named(name):
        card = scorecard(key, name, "test")
        found = card.hit_scores >= _threshold(key, name, RATES_PER_HOUR[-1])
        return (found & (card.hit_labels == card.true_labels)).astype(int)

    ours, theirs = is_named("hybrid"), is_named(other)
    mean, half = np.mean(ours - theirs), 1.96 * np.std(ours - theirs) / np.sqrt(len(ours))
    ratio = ours.sum() / max(theirs.sum(), 1)
    print(
        f"{key}, over {other}: {mean:+.3f} ({mean - half:+.3f} to {mean + half:+.3f}), x{ratio:.2f}"
    )


def shipped_thresholds(key):
    rows = [
        [
            name,
            *(
                _cell(scorecard(key, name, "test").rates(curve_of(name, "radai").score_at(r)), 3)
                for r in RATES_PER_HOUR
            ),
        ]
        for name in ("hybrid", *NETWORKS)
    ]
    _table([f"{key}, shipped thresholds", *(f"At {r}/h" for r in RATES_PER_HOUR)], rows)


def reliability():
    rows = []
    for key in TITLES:
        for name in ("hybrid", ALL_LABELS, "cnn"):
            card = scorecard(key, name, "test")
            found = card.hit_scores >= _threshold(key, name, RATES_PER_HOUR[-1])
            found &= np.isfinite(card.hit_probabilities)
            stated, right = (
                card.hit_probabilities[found],
                (card.hit_labels == card.true_labels)[found],
            )
            groups = np.digitize(stated, PROBABILITY_EDGES) - 1
            masks = [groups == group for group in range(len(PROBABILITY_EDGES) - 1)]
            cells = [
                f"{stated[m].mean():.2f}: {right[m].sum()}/{m.sum()} = {right[m].mean():.2f}"
                if m.any()
                else ""
                for m in masks
            ]
            error = sum(abs((stated - right)[m].sum()) for m in masks) / max(len(stated), 1)
            rows.append([f"{key.capitalize()}, {name}", *cells, f"{error:.3f}"])
    bands = [f"Under {edge:g}" for edge in PROBABILITY_EDGES[1:-1]]
    _table(["Stated probability", *bands, "The rest", "Mean error"], rows)


def draw_curves(path):
    figure = Figure((10, 4.2), layout="constrained")
    limits = np.geomspace(0.04, 4, 40)
    for axes, key in zip(figure.subplots(1, 2, sharey=True), TITLES, strict=True):
        for name in ("oracle", *COMPARED):
            card = scorecard(key, name, "test")
            tidr = [card.rates(card.threshold_for(one)).tdr_tcr_tidr[2] for one in limits]
            style = {"oracle": {"color": "grey", "ls": "--"}, "hybrid": {"lw": 3}}.get(name, {})
            axes.semilogx(limits, tidr, label=name, **style)
        ticks = (0.0625, 0.125, 0.25, 0.5, 1, 2, 4)
        axes.set_xticks(ticks, [f"{one:g}" for one in ticks])
        axes.set(title=TITLES[key], xlabel="False alarms an hour", ylim=(0, 0.9))
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("Share of sources named (TIDR)")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=90)


def draw_confusion(path):
    figure = Figure((14, 7), layout="constrained")
    for axes, key in zip(figure.subplots(1, 2), TITLES, strict=True):
        card = scorecard(key, "hybrid", "test")
        found = card.hit_scores >= _threshold(key, "hybrid", RATES_PER_HOUR[-1])
        said = np.where(found, card.hit_labels, "missed")
        labels = [one for one in RADAI_LABELS if one in card.true_labels]
        columns = [*labels, "unknown", "missed"]
        counts = np.array(
            [[np.sum((card.true_labels == t) & (said == s)) for s in columns] for t in labels]
        )
        shares = counts / counts.sum(axis=1, keepdims=True)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        for row, column in np.argwhere(counts):
            colour = "white" if shares[row, column] > 0.55 else "black"
            axes.text(column, row, counts[row, column], ha="center", va="center", size=7, c=colour)
        axes.set_xticks(range(len(columns)), columns, rotation=90)
        axes.set_yticks(range(len(labels)), labels)
        axes.set(title=TITLES[key], xlabel="Named", ylabel="Truth")
    figure.savefig(path, dpi=90)


def main(folder="docs"):
    for key in METHODS:
        print(f"## {key}\n")
        overall(key)
        if key in TITLES:
            by_category(key)
            shipped_thresholds(key)
        for other in ("passby", "nmf", "nmf-tracked", *(["cnn"] * (key in TITLES))):
            lead(key, other)
    reliability()
    draw_curves(Path(folder, "identification-curve.png"))
    draw_confusion(Path(folder, "confusion.png"))


if __name__ == "__main__":
    main(*sys.argv[1:])
