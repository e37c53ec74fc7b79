"""Training the hybrid's judge and ranker, and setting its thresholds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from gammasift.core.arrays import Numbers
from gammasift.core.errors import SettingError
from gammasift.core.version import __version__
from gammasift.evaluate.scoring import score_runs
from gammasift.evaluate.summary import threshold_table
from gammasift.models.card import MODEL_FILE, Card
from gammasift.models.model import Model
from gammasift.physics.labels import LIBRARIES
from gammasift.search.hybrid import NAMING_FILE
from gammasift.train.batching import shuffled_batches
from gammasift.train.budget import Budget
from gammasift.train.cache import fingerprint
from gammasift.train.export import export
from gammasift.train.fitting import Batches, Problem, fit
from gammasift.train.folders import make_folder
from gammasift.train.hybrid_networks import Judge, Ranker, judge_loss, ranker_loss
from gammasift.train.hybrid_runs import Shard, WholeRun, judged_alarms, shards_of
from gammasift.train.progress import in_parallel, log

SETTINGS = {"learning_rate": 3e-3, "weight_decay": 0.1, "batch_size": 256, "averaging": 0.998}
_JUDGE_WIDTH, _RANKER_WIDTH = 24, 64
_VALIDATED_EVERY = 8
_INPUTS = {
    "judge": ("series", "scalars"),
    "ranker": ("costs", "rarity", "summary"),
}
_ANSWERS = {"judge": ("score", "is_source", "weight"), "ranker": ("target", "weight")}


@dataclass(frozen=True)
class HybridTrainer:
    runs: Sequence[WholeRun]
    threshold_runs: Sequence[WholeRun]
    description: dict[str, Any]
    cache: Path
    seed: int
    workers: int

    def trained(self, budget: Budget) -> Model:
        """The model, in its work folder. The budget is for each of its networks."""
        shards = shards_of(make_folder(self.cache), self.runs)
        log.info("Searching %d runs for examples, unless %s has them", len(self.runs), self.cache)
        list(in_parallel(Shard.make, shards, self.workers, "Examples"))
        name = fingerprint([one.path.name for one in shards], self.seed, SETTINGS)
        folder = make_folder(self.cache / f"hybrid-{name}")
        training = {
            "version": __version__,
            **self.description,
            "runs": {
                "training and validation": len(self.runs),
                "thresholds": len(self.threshold_runs),
            },
            "seed": self.seed,
            "judge": self._fitted("judge", shards, budget, folder / MODEL_FILE),
            "ranker": self._fitted("ranker", shards, budget, folder / NAMING_FILE),
        }
        card = Card("hybrid", [], SETTINGS, training)
        return Model(folder, replace(card, thresholds=self._thresholds(folder, card)))

    def _fitted(self, name: str, shards: list[Shard], budget: Budget, path: Path) -> dict[str, Any]:
        shards = [one for one in shards if one.examples(name, "weight")]
        if len(shards) < 2:
            raise SettingError("too few runs hold a source that can be found; give more runs")
        validation = shards[::_VALIDATED_EVERY]
        training = [one for at, one in enumerate(shards) if at % _VALIDATED_EVERY]
        first = shards[0].examples(name, *_INPUTS[name])
        example = {
            key: _as_input(one[[0, 0]]) for key, one in zip(_INPUTS[name], first, strict=True)
        }
        problem = Problem(
            _builder(name, [one.shape[1:] for one in first]),
            judge_loss if name == "judge" else ranker_loss,
            _batches(name, training),
            _batches(name, validation),
        )
        log.info("Training the %s", name)
        network, record = fit(problem, SETTINGS, budget, self.seed, path.with_suffix(".npz"))
        export(network, example, path)
        return {"examples": sum(len(one.examples(name, "weight")[0]) for one in training), **record}

    def _thresholds(self, folder: Path, card: Card) -> dict[str, dict[str, list[float]]]:
        log.info("Setting thresholds on %d other runs", len(self.threshold_runs))
        search = partial(judged_alarms, folder, card)
        found = list(in_parallel(search, self.threshold_runs, self.workers, "Thresholds"))
        return {
            library: threshold_table(
                score_runs((truth, alarms[library]) for truth, alarms in found)
            )
            for library in LIBRARIES
        }


def _as_input(column: Numbers) -> Numbers:
    return column.astype(np.float32) if column.dtype == np.float16 else column


def _builder(name: str, shapes: list[tuple[int, ...]]) -> Callable[[], nn.Module]:
    if name == "judge":
        return partial(Judge, shapes[0], shapes[1][0], _JUDGE_WIDTH)
    return partial(Ranker, shapes[0][1], shapes[2][0], _RANKER_WIDTH)


def _batches(name: str, shards: Sequence[Shard]) -> Batches:
    columns = _INPUTS[name] + _ANSWERS[name]
    return partial(
        shuffled_batches, lambda index: shards[index].examples(name, *columns), len(shards)
    )
