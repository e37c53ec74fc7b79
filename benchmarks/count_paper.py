"""The event paper's Table 1, accuracies and figures, and the well against reference Geant4 values.

Run: python benchmarks/count_paper.py [--models DIR...], after count_well.py, whose limits it draws.
"""

import argparse
import csv
from pathlib import Path

import numpy as np
import onnx
from count_well import (
    BACKGROUNDS,
    EDGES_KEV,
    PAPER_KEV,
    SAVED,
    accuracies,
    densities,
    limits_at,
    pool_of,
    summation_weights,
)
from gadras import data_file
from matplotlib.figure import Figure
from trials import print_table

from gammasift.counting import formulas
from gammasift.counting.sequences import Encoder
from gammasift.models.model import Model, Network, shipped_model
from gammasift.physics.chains import CHAINS
from gammasift.simulate.decays import HALVES, library
from gammasift.simulate.well import (
    CAESIUM,
    IS_CAESIUM,
    SOIL_BQ_PER_KG,
    WellConditions,
    draw_count,
)
from gammasift.train.events import simulated_sequences

DOCS = Path(__file__).parents[1] / "docs"
DAY_S = 86_400


def reference_rows():
    with data_file("reference/geant4.csv").open() as file:
        wanted = [row for row in csv.DictReader(file) if row["case"] == "well_lined_all"]
    for row in wanted:
        halves = [library("disc", row["source"], half) for half in HALVES]
        if row["energy_keV"]:
            hits = sum(
                (np.abs(one.kev[one.is_line] - float(row["energy_keV"])) < 0.1).sum()
                for one in halves
            )
        else:
            hits = sum((np.diff(one.first) > ("two" in row["quantity"])).sum() for one in halves)
        atoms = sum(one.atoms for one in halves)
        ours, theirs = hits / atoms, float(row["fraction"])
        sigma = np.hypot(float(row["std_error"]), np.sqrt(ours * (1 - ours) / atoms)) + 1e-9
        yield (
            row["source"],
            row["quantity"],
            f"{ours:.4f}",
            f"{theirs:.4f}",
            f"{(ours - theirs) / sigma:+.1f}",
        )


def pulses_in_a_day(place, amounts, rng):
    """As the paper does it: each member decays at an even rate, and its daughters follow it."""
    shares = np.zeros(12)
    for chain, amount in amounts.items():
        own = library(place, chain, "test")
        atom = np.repeat(np.arange(len(own.first) - 1), np.diff(own.first))
        for start in range(len(CHAINS[chain]) if place == "soil" else 1):
            delays_s = own.delays_s(atom[-1] + 1, start + 1, np.inf, rng) + rng.uniform(
                0, DAY_S, atom[-1] + 1
            )
            is_seen = (own.member >= start) & (delays_s[own.member, atom] < DAY_S)
            shares += np.bincount(np.bincount(atom[is_seen]), minlength=12) * amount / own.atoms
    return [f"{one:.2%}" for one in shares[1:5] / shares[1:].sum()]


def accuracy_rows(models):
    (signal, background), weights = densities("test"), summation_weights(PAPER_KEV)
    kept, false = weights @ signal, max(weights @ background, 0)
    yield "Summation", f"{(kept + 1 - false) / 2:.1%}", f"{kept:.1%}", f"{false:.2%}"
    for model in models:
        pool = pool_of(model, 1.0, 200)
        own, rest = pool["logits"][pool["is_signal"]], pool["logits"][~pool["is_signal"]]
        cuts = np.quantile(own, np.linspace(0.01, 0.99, 99))
        balanced = max(((own >= cut).mean() + (rest < cut).mean()) / 2 for cut in cuts)
        _, true_positive, true_negative = accuracies(model, 10_000)
        yield (
            model.folder.name,
            f"{balanced:.1%}",
            f"{true_positive:.1%}",
            f"{1 - true_negative:.2%}",
        )


def draw_directions(axes, figure_of_merit, title):
    shares = np.linspace(0.01, 0.99, 197)
    accepted, rejected = np.meshgrid(shares, shares)
    with np.errstate(all="ignore"):
        rising = np.array(np.gradient(formulas.mutual_information(accepted, rejected, 1e4, 1e3)))
        falling = -np.array(np.gradient(figure_of_merit(accepted, rejected)))
        cosine = (rising * falling).sum(axis=0) / np.hypot(*rising) / np.hypot(*falling)
    shown = axes.pcolormesh(shares, shares, cosine, cmap="RdBu", vmin=-1, vmax=1)
    axes.figure.colorbar(shown, label="Cosine similarity")
    axes.set(xlabel="True positive rate", ylabel="True negative rate", title=title)


def draw_spectrum(axes, density, marks, title):
    per_kev = density.reshape(-1, 5).sum(axis=1)
    axes.semilogy(EDGES_KEV[2:-1:5], per_kev, lw=0.6, color="0.2")
    for kev, name in marks.items():
        axes.annotate(
            name,
            (kev, per_kev[int(kev)] * 1.3),
            rotation=90,
            ha="center",
            va="bottom",
            fontsize=7,
            color="C0",
        )
    axes.set(
        xlabel="Energy (keV)",
        ylabel="Share of events a keV",
        title=title,
        xlim=(0, 2800),
        ylim=(1e-6, 20),
    )


def draw_times(axes, rng):
    ((events, origin),) = draw_count(WellConditions(DAY_S, 0.5, 0.5, soil_share=0.003), rng)
    for name, own in (("Soil", ~IS_CAESIUM[origin]), ("Caesium", IS_CAESIUM[origin])):
        axes.hist(events.time_ns[own] / 3.6e12, 96, histtype="step", label=name)
    axes.set(
        xlabel="Time (h)", ylabel="Events in 15 minutes", title="Figure 4: times of the events"
    )
    axes.legend(loc="center right")


def draw_limits(axes, ratios, models):
    limits = [limits_at(one, models, 0)[0] for one in BACKGROUNDS]
    for name in ("Summation", "energy", "context", "Default", "Oracle"):
        own, base = (np.array([one[key][0] for one in limits]) for key in (name, "Summation"))
        axes.loglog(1e4 / np.array(BACKGROUNDS), own, "o-", ms=3, label=name)
        ratios.semilogx(1e4 / np.array(BACKGROUNDS), own / base, "o-", ms=3)
    across = "10,000 over the background events"
    axes.set(xlabel=across, ylabel="Detection limit (caesium events)", title="Figure 7a: by trials")
    ratios.set(xlabel=across, ylabel="Over summation's", title="Figure 7b", ylim=(0, 1.1))
    axes.legend()


def draw_attention(axes, model, rng, scratch):
    graph = onnx.load(model.folder / "model.onnx")
    (softmax,) = (node for node in graph.graph.node if node.op_type == "Softmax")
    graph.graph.output[0].CopyFrom(onnx.helper.make_empty_tensor_value_info(softmax.output[0]))
    onnx.save(graph, scratch)
    encoder = Encoder.of(model.card)
    features, _ = simulated_sequences(encoder, 12, 1.0, "test", rng)
    weights = Network(scratch)((encoder.length, encoder.length), **encoder.inputs(features))
    kev, span = (
        np.abs(features[:, :, None, at] - features[:, None, :, at]).ravel() for at in (0, 1)
    )
    cells = (1500 * kev, np.log10(span / 2 + 1e-9)), (30, 20), ((0, 2700), (-3.5, 0))
    (total, x, y), pairs = (
        np.histogram2d(*cells[0], *cells[1:], weights=weights.ravel()),
        np.histogram2d(*cells[0], *cells[1:])[0],
    )
    axes.figure.colorbar(
        axes.pcolormesh(x, y, 1000 * (total / np.maximum(pairs, 1)).T),
        label="Mean attention, over even",
    )
    axes.set(
        xlabel="Energy difference (keV)",
        ylabel="log10 of time apart, in sequences",
        title="Figure 8: attention",
    )


def draw_scores(axes, model, ratio, rng):
    encoder = Encoder.of(model.card)
    features, is_signal = simulated_sequences(encoder, 300, ratio, "test", rng)
    score = 1 / (1 + np.exp(-encoder.logits(model.network(), features)))
    cell = ((features[..., 0] + 1) * 1500 / 4).astype(int)
    for own, sign in ((is_signal, 1), (~is_signal, -1)):
        counts = np.bincount(cell[own], minlength=751)[:700]
        mean = np.bincount(cell[own], score[own], 751)[:700] / np.maximum(counts, 1)
        axes.vlines(
            4 * np.arange(700),
            0,
            sign * np.log10(1 + counts),
            array=mean,
            cmap="coolwarm",
            clim=(0, 1),
            lw=0.7,
        )
    axes.set(
        xlabel="Energy (keV)",
        ylabel="log10 of events: soil down, caesium up",
        title=f"Figure 9: ratio {ratio:g}",
    )
    axes.figure.colorbar(axes.collections[0], label="Mean score")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=Path, nargs="*", default=[], help="beside the shipped")
    shipped, rng = [shipped_model("energy"), shipped_model("context")], np.random.default_rng(0)
    print_table(["Source", "Share of decays", "Ours", "Reference", "Sigmas"], reference_rows())
    rows = [
        ["Soil", *pulses_in_a_day("soil", SOIL_BQ_PER_KG, rng)],
        ["Caesium", *pulses_in_a_day("disc", dict.fromkeys(CAESIUM, 1), rng)],
    ]
    print_table(["Pulses", 1, 2, 3, 4], rows)
    models = [*shipped, *map(Model, parser.parse_args().models)]
    print_table(
        ["Method", "Balanced accuracy", "Signal efficiency", "False positives"],
        accuracy_rows(models),
    )
    figure = Figure(figsize=(15, 14.5), dpi=80, layout="constrained")
    axes = iter(figure.subplots(4, 3).ravel())
    draw_directions(
        next(axes), lambda *one: formulas.printed_limit(*one, 1e3), "Figure 1: detection limit"
    )
    draw_directions(
        next(axes),
        lambda *one: formulas.quantification_uncertainty(*one, 1e4, 1e3),
        "Figure 1: uncertainty",
    )
    draw_times(next(axes), rng)
    signal, background = (np.append(one, 0) for one in densities("test"))
    soil = {
        238.6: "Pb-212",
        351.9: "Pb-214",
        609.3: "Bi-214",
        911.2: "Ac-228",
        1460.8: "K-40",
        1764.5: "Bi-214",
        2614.5: "Tl-208",
    }
    draw_spectrum(next(axes), background, soil, "Figure 3: soil")
    caesium = {604.7: "Cs-134", 661.7: "Cs-137", 795.9: "Cs-134", 1400.6: "sum", 1969.9: "sum"}
    draw_spectrum(next(axes), signal, caesium, "Figure 5: caesium")
    draw_attention(next(axes), shipped[1], rng, SAVED / "attention.onnx")
    draw_limits(next(axes), next(axes), shipped)
    next(axes).set_axis_off()
    for ratio in (0.5, 1, 2):
        draw_scores(next(axes), shipped[1], ratio, rng)
    figure.savefig(DOCS / "event-paper.png")


if __name__ == "__main__":
    main()
