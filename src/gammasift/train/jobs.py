"""`train` and `tune`, from their options to a model folder. PyTorch loads only once they run."""

import math
import os
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gammasift.core.errors import SettingError
from gammasift.counting.sequences import EVENT_METHODS
from gammasift.models.card import CARD_FILE, Card, read_card
from gammasift.search.false_alarms import HIGHEST_RATE
from gammasift.simulate.drive import TRAINING
from gammasift.train.budget import Budget
from gammasift.train.folders import check_vacant, make_folder, save_model
from gammasift.train.hybrid_runs import quiet_hours, varied_runs, whole_runs
from gammasift.train.runs import Corpus, file_corpus, simulated_corpus, split
from gammasift.train.table3 import SPACES, preset_with

if TYPE_CHECKING:
    from gammasift.train.hybrid import HybridTrainer
    from gammasift.train.waterfalls import Trainer

PathLike = str | os.PathLike[str]
Changes = Mapping[str, str | float]
_PAPER_RUNS, _VARIED_RUNS, _VARIED_RUNS_PER_QUIET_HOUR = 300, 6000, 5.8
_MOST_RUNS = 100_000


@dataclass(frozen=True)
class TrainingOptions:
    """What `train_model` and `tune_model` share. The first three are for the simulator."""

    runs: int | None = None
    duration_s: int = 3600
    detector: str = "nai-2x4x16"
    seed: int = 0
    background_share: float = 0.1
    max_epochs: int = 500
    max_minutes: float = math.inf
    cache: PathLike = "gammasift-cache"
    workers: int = 1
    overwrite: bool = False

    def __post_init__(self) -> None:
        if self.seed < 0 or self.workers < 1:
            raise SettingError("the seed must be at least 0, and the workers at least 1")
        if self.runs is not None and not 3 <= self.runs <= _MOST_RUNS:
            raise SettingError(f"runs must be from 3 to {_MOST_RUNS:,}")
        if not 0 < self.background_share <= 1:
            raise SettingError("the background share must be over 0, and at most 1")

    @property
    def budget(self) -> Budget:
        return Budget(self.max_epochs, self.max_minutes)

    def flags(self) -> dict[str, str]:
        """Those that shape the model and are not the default, as the command spells them."""
        return {
            f"--{one.name.replace('_', '-')}": str(getattr(self, one.name))
            for one in fields(self)
            if getattr(self, one.name) != one.default
            and one.name not in ("cache", "workers", "overwrite")
        }


def train_model(
    files: PathLike | Sequence[PathLike] = (),
    *,
    method: str,
    out: PathLike,
    settings: Changes | None = None,
    **options: Any,
) -> Card:
    """Train on files that hold the truth, or with none on the simulator, and save the model."""
    chosen, paths, changes = TrainingOptions(**options), _paths(files), settings or {}
    if method in EVENT_METHODS:
        return _train_on_events(paths, method, Path(out), changes, chosen)
    if method == "hybrid":
        _refuse(chosen, "to hybrid", "--duration-s", "--detector", "--background-share")
        if changes:
            raise SettingError("--set is not for hybrid")
    else:
        _check_method(method, "hybrid", *SPACES, *EVENT_METHODS)
        preset = preset_with(method, changes)
    budget, corpus = chosen.budget, _corpus(paths, chosen)
    _prepare(Path(out), chosen)
    if method == "hybrid":
        model = _hybrid_trainer(corpus if paths else None, chosen).trained(budget)
        card = model.card
    else:
        trainer = _trainer(corpus, chosen)
        model = trainer.trained(method, preset, budget)[0]
        card = trainer.tested(model)
    return _saved(model.folder, card, Path(out), paths, changes, chosen)


def _train_on_events(
    paths: Sequence[Path], method: str, out: Path, changes: Changes, chosen: TrainingOptions
) -> Card:
    from gammasift.train.events import settings_with, trained_model

    _refuse(chosen, f"to {method}", "--runs", "--duration-s", "--detector", "--background-share")
    settings, budget = settings_with(changes), chosen.budget
    _prepare(out, chosen)
    model = trained_model(paths, method, settings, budget, chosen.seed, Path(chosen.cache))
    return _saved(model.folder, model.card, out, paths, changes, chosen)


def _prepare(out: Path, chosen: TrainingOptions) -> None:
    if not chosen.overwrite:
        check_vacant(out)
    _need("torch", "onnx", "onnxscript", "tqdm")
    make_folder(out)


def _saved(
    work: Path,
    card: Card,
    out: Path,
    paths: Sequence[Path],
    changes: Changes,
    chosen: TrainingOptions,
) -> Card:
    sets = [word for name, value in changes.items() for word in ("--set", f"{name}={value}")]
    card = _signed(card, "train", paths, [*_words(chosen.flags()), *sets])
    save_model(work, card, out)
    return card


def tune_model(
    files: PathLike | Sequence[PathLike] = (),
    *,
    method: str,
    out: PathLike,
    trials: int = 300,
    false_alarms_per_hour: float = 0.125,
    storage: str | None = None,
    **options: Any,
) -> Card:
    """Search the paper's settings for one of its networks, and save the best trial's model."""
    chosen, paths, folder = TrainingOptions(**options), _paths(files), Path(out)
    _check_method(method, *SPACES)
    if trials < 1 or not 0 < false_alarms_per_hour <= HIGHEST_RATE:
        raise SettingError("trials must be at least 1, and false alarms an hour over 0 and up to 8")
    budget, corpus = chosen.budget, _corpus(paths, chosen)
    _need("torch", "onnx", "onnxscript", "tqdm", "optuna")
    from gammasift.train.tuning import Tuner

    tuner = Tuner(_trainer(corpus, chosen), method, budget, false_alarms_per_hour)
    saved = read_card(folder).training if (folder / CARD_FILE).exists() else {}
    if not chosen.overwrite and saved.get("tuning", {}).get("study") != tuner.study_name:
        check_vacant(folder)
    model, record = tuner.best(storage or make_folder(folder) / "study.db", trials)
    flags = {"--trials": str(trials), "--false-alarms-per-hour": f"{false_alarms_per_hour:g}"}
    card = _signed(tuner.trainer.tested(model), "tune", paths, _words(flags | chosen.flags()))
    card = replace(card, training={**card.training, "tuning": record})
    save_model(model.folder, card, folder)
    return card


def _paths(files: PathLike | Sequence[PathLike]) -> list[Path]:
    return [Path(one) for one in ([files] if isinstance(files, str | os.PathLike) else files)]


def _check_method(method: str, *known: str) -> None:
    if method not in known:
        raise SettingError(f"{method!r} can't be used here; choose from {', '.join(known)}")


def _refuse(chosen: TrainingOptions, where: str, *flags: str) -> None:
    for flag in set(flags) & set(chosen.flags()):
        raise SettingError(f"{flag} does not apply {where}")


def _need(*modules: str) -> None:
    if missing := [name for name in modules if find_spec(name) is None]:
        raise SettingError(
            f"training needs {missing[0]}; in the clone, run: pip install '.[train]'"
        )


def _corpus(paths: Sequence[Path], chosen: TrainingOptions) -> Corpus:
    if paths:
        _refuse(chosen, "to files", "--runs", "--duration-s", "--detector")
        return file_corpus(paths)
    conditions = replace(TRAINING, duration_s=chosen.duration_s)
    return simulated_corpus(chosen.runs or _PAPER_RUNS, chosen.seed, chosen.detector, conditions)


def _trainer(corpus: Corpus, chosen: TrainingOptions) -> "Trainer":
    from gammasift.train.waterfalls import Trainer

    return Trainer(corpus, Path(chosen.cache), chosen.seed, chosen.background_share, chosen.workers)


def _hybrid_trainer(corpus: Corpus | None, chosen: TrainingOptions) -> "HybridTrainer":
    from gammasift.train.hybrid import HybridTrainer

    if corpus:
        training, validation, test = split(whole_runs(corpus.runs), chosen.seed)
        runs, held_out, description = training, validation + test, corpus.description
    else:
        runs = varied_runs(chosen.runs or _VARIED_RUNS, chosen.seed)
        held_out = quiet_hours(math.ceil(len(runs) / _VARIED_RUNS_PER_QUIET_HOUR), chosen.seed)
        description = {"simulated": True}
    cache = Path(chosen.cache)
    return HybridTrainer(runs, held_out, description, cache, chosen.seed, chosen.workers)


def _words(flags: Mapping[str, str]) -> list[str]:
    return [word for pair in flags.items() for word in pair]


def _signed(card: Card, verb: str, paths: Sequence[Path], words: Sequence[str]) -> Card:
    """A card travels, so its command has no folder and no storage address."""
    names = [path.name for path in paths]
    command = ["gammasift", verb, *names, "--method", card.method, *words, "--out", "DIR"]
    return replace(card, training={"command": shlex.join(command), **card.training})
