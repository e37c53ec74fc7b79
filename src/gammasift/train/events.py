"""Training the event paper's networks, on the simulated well or on labelled files."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal

import numpy as np

from gammasift.core.arrays import Flags, Floats, Numbers
from gammasift.core.checks import require
from gammasift.core.data import Events
from gammasift.core.errors import SettingError, naming_file
from gammasift.core.version import __version__
from gammasift.counting.sequences import Encoder
from gammasift.io.well_file import read_labelled
from gammasift.models.card import MODEL_FILE, Card, Settings
from gammasift.models.model import Model
from gammasift.simulate.well import CAESIUM, IS_CAESIUM, WellConditions, draw_count
from gammasift.train.budget import Budget
from gammasift.train.cache import fingerprint
from gammasift.train.folders import make_folder

PAPER_SETTINGS: Settings = {
    "length": 1000,
    "channels": 128,
    "iterations": 25_000,
    "batch_size": 4,  # the paper adds up the gradients of four sequences
    "learning_rate": 1e-4,
    "weight_decay": 0.0,
    "nuclide": "+".join(CAESIUM),
    "columns": "",
}
_EPOCH_SEQUENCES, _VALIDATION_SEQUENCES, _CUT_SEQUENCES = 500, 24, 400
_LOG_RATIOS = (-2.0, 1.0)  # of signal to background
_FAINT_LOG_RATIOS = (-2.0, -1.5)  # cuts are for samples near the detection limit
_SOIL_PER_S, _PULSES_PER_BQ = 1840.0, 0.9  # roughly; they only size the draws
_SEQUENCES_PER_DRAW = 4

Labelled = tuple[Floats, Flags]
"""Features and which events are signal, as [sequence, place, ...]."""
Use = Literal["training", "validation", "cuts"]
Draw = Callable[[int, Use, np.random.Generator], Labelled]


def settings_with(changes: Mapping[str, str | float]) -> Settings:
    settings = dict(PAPER_SETTINGS)
    for name, value in changes.items():
        if name not in settings:
            raise SettingError(f"--set takes {', '.join(settings)}")
        try:
            settings[name] = type(settings[name])(value)
        except (ValueError, OverflowError):
            raise SettingError(f"{value!r} is no value for {name}") from None
    if not (
        all(8 <= settings[name] <= 4096 for name in ("length", "channels"))
        and settings["iterations"] >= settings["batch_size"] >= 1
        and 0 < settings["learning_rate"] < 1
        and 0 <= settings["weight_decay"] < 1
    ):
        raise SettingError("length and channels are 8 to 4,096, and the other settings above 0")
    return settings


def simulated_sequences(
    encoder: Encoder, count: int, ratio: float, half: str, rng: np.random.Generator
) -> Labelled:
    """Consecutive sequences of one count, with about `ratio` signal events to each other one."""
    bq = ratio * _SOIL_PER_S / _PULSES_PER_BQ / 2
    duration_s = 1.5 * (count + 0.2) * encoder.length / (_SOIL_PER_S * (1 + ratio)) + 0.05
    conditions = WellConditions(duration_s, bq, bq, half=half)
    chunks = [(one, IS_CAESIUM[origin]) for one, origin in draw_count(conditions, rng)]
    places = [encoder.places(len(is_signal))[:-1] for _, is_signal in chunks]
    pairs = list(zip(chunks, places, strict=True))
    features = np.concatenate([encoder.features(events, at) for (events, _), at in pairs])
    return features[:count], np.concatenate([labels[at] for (_, labels), at in pairs])[:count]


def _from_simulator(encoder: Encoder, count: int, use: Use, rng: np.random.Generator) -> Labelled:
    """Times and broadening are drawn afresh, so no event recurs."""
    log_ratios = _FAINT_LOG_RATIOS if use == "cuts" else _LOG_RATIOS
    ratios = 10 ** rng.uniform(*log_ratios, math.ceil(count / _SEQUENCES_PER_DRAW))
    drawn = [
        simulated_sequences(encoder, _SEQUENCES_PER_DRAW, one, "training", rng) for one in ratios
    ]
    features, is_signal = map(np.concatenate, zip(*drawn, strict=True))
    order = rng.permutation(len(features))[:count]
    return features[order], is_signal[order]


def _from_files(
    files: Sequence[tuple[Events, Flags]],
    encoder: Encoder,
    count: int,
    use: Use,
    rng: np.random.Generator,
) -> Labelled:
    """The last fifth of each file is held out."""
    drawn = []
    for events, is_signal in (files[at] for at in rng.integers(len(files), size=count)):
        border = 4 * len(is_signal) // 5
        first, stop = (0, border) if use == "training" else (border, len(is_signal))
        places = rng.integers(first, stop - encoder.length + 1) + np.arange(encoder.length)[None]
        drawn.append((encoder.features(events, places), is_signal[places]))
    features, labels = map(np.concatenate, zip(*drawn, strict=True))
    return features, labels


def _source(paths: Sequence[Path], method: str, settings: Settings) -> tuple[Draw, Card]:
    names = [name.strip() for name in settings["columns"].split(",") if name.strip()]
    if not paths and (names or settings["nuclide"] != PAPER_SETTINGS["nuclide"]):
        raise SettingError("columns and nuclide are for training on files")
    files = []
    for path in paths:
        with naming_file(path):
            files.append(read_labelled(path))
            require(len(files[-1][1]) >= 5 * settings["length"], "it has under five sequences")
            require(set(names) <= set(files[-1][0].columns), "it lacks one of the columns named")
    ranges = {
        name: [float(end([end(one.columns[name]) for one, _ in files])) for end in (np.min, np.max)]
        for name in names
    }
    training = {"version": __version__, "simulated": None if paths else True}
    card = Card(method, [settings["nuclide"]], {**settings, "columns": ranges}, training)
    encoder = Encoder.of(card)
    return partial(_from_files, files, encoder) if paths else partial(
        _from_simulator, encoder
    ), card


def trained_model(
    paths: Sequence[Path], method: str, settings: Settings, budget: Budget, seed: int, work: Path
) -> Model:
    from gammasift.train.event_networks import EventNetwork, event_loss
    from gammasift.train.export import export
    from gammasift.train.fitting import Problem, fit

    draw, card = _source(paths, method, settings)
    encoder, epochs = Encoder.of(card), math.ceil(settings["iterations"] / _EPOCH_SEQUENCES)

    @cache
    def signal_share() -> float:
        share = float(draw(_EPOCH_SEQUENCES, "training", np.random.default_rng(seed))[1].mean())
        require(0 < share < 1, "the training events must hold both signal and background")
        return share

    def batches(count: int, use: Use, _: int, rng: np.random.Generator) -> Iterator[list[Numbers]]:
        features, is_signal = draw(count, use, rng)
        weights = np.where(is_signal, 0.5 / signal_share(), 0.5 / (1 - signal_share()))
        for first in range(0, len(features), settings["batch_size"]):
            rows = slice(first, first + settings["batch_size"])
            labels = (one[rows].astype(np.float32) for one in (is_signal, weights))
            yield [*encoder.inputs(features[rows]).values(), *labels]

    sizes = (encoder.feature_count, encoder.channels, encoder.length)
    problem = Problem(
        partial(EventNetwork, *sizes, method == "context"),
        event_loss,
        partial(batches, math.ceil(settings["iterations"] / epochs), "training"),
        partial(batches, _VALIDATION_SEQUENCES, "validation"),
    )
    stamps = [(path.resolve(), path.stat().st_mtime_ns) for path in paths]
    folder = make_folder(work / f"{method}-{fingerprint(stamps, seed, sorted(settings.items()))}")
    budget = replace(budget, epochs=min(budget.epochs, epochs), patience_epochs=epochs + 1)
    schedule = {**settings, "cosine_epochs": epochs}
    network, record = fit(problem, schedule, budget, seed, folder / "checkpoint.npz")
    export(network, encoder.inputs(np.zeros((2, encoder.length, sizes[0]))), folder / MODEL_FILE)
    card = replace(card, training={**card.training, "seed": seed, **record})
    features, is_signal = draw(_CUT_SEQUENCES, "cuts", np.random.default_rng((seed, 0, 1)))
    logits = encoder.logits(Model(folder, card).network(), features)
    return Model(folder, replace(card, results={"cuts": cut_table(logits, is_signal)}))


def cut_table(logits: Floats, is_signal: Flags) -> dict[str, Any]:
    """Thresholds that accept from 1 to 99% of the signal, and the background that each rejects."""
    require(is_signal.any() and not is_signal.all(), "the held-out events lack a class")
    cuts = np.quantile(logits[is_signal], np.linspace(0.01, 0.99, 99)).round(4)
    signal, rest = (np.sort(logits[which]) for which in (is_signal, ~is_signal))
    return {
        "logits": cuts.tolist(),
        "true_positive": (1 - np.searchsorted(signal, cuts) / len(signal)).round(4).tolist(),
        # Half an event is added, so that a cut is never taken to reject everything.
        "true_negative": ((np.searchsorted(rest, cuts) + 0.5) / (len(rest) + 1)).round(7).tolist(),
    }
