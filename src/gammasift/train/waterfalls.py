"""Training one of the waterfall paper's networks, and setting its thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from gammasift.core.version import __version__
from gammasift.evaluate.scoring import Scorecard, as_alarms, score_runs
from gammasift.evaluate.summary import measurable_rates, rates_record, threshold_table
from gammasift.models.card import MODEL_FILE, Card, Settings
from gammasift.models.model import Model
from gammasift.search.classifier import Classifier
from gammasift.search.method import Setup
from gammasift.search.windows import WindowShape
from gammasift.train.budget import Budget
from gammasift.train.cache import CachedRun, fingerprint
from gammasift.train.export import export
from gammasift.train.fitting import Problem, fit
from gammasift.train.folders import make_folder
from gammasift.train.networks import focal_loss, paper_network
from gammasift.train.progress import in_parallel, log, with_bar
from gammasift.train.runs import Corpus, split
from gammasift.train.samples import CLASSES, Samples

_TESTED_PER_HOUR = (1, 0.25, 0.125)


@dataclass(frozen=True)
class Trainer:
    """One corpus, split once, for any number of networks."""

    corpus: Corpus
    cache: Path
    seed: int
    background_share: float
    workers: int

    @property
    def identity(self) -> str:
        runs = [run.identity for run in self.corpus.runs]
        return fingerprint(runs, self.seed, self.background_share)

    @cached_property
    def _parts(self) -> tuple[list[CachedRun], list[CachedRun], list[CachedRun]]:
        runs = self.corpus.runs
        split(runs, self.seed)  # too few fail here, before any work
        log.info("Binning %d runs into %s, unless they are there", len(runs), self.cache)
        cached = partial(CachedRun, make_folder(self.cache))
        return split(list(in_parallel(cached, runs, self.workers, "Runs")), self.seed)

    @cached_property
    def validation_hours(self) -> float:
        """Of background: no lower rate than one false alarm in this time can be measured."""
        return score_runs((run.truth(), []) for run in self._parts[1]).background_hours

    def work_folder(self, method: str, settings: Settings, *study: str) -> Path:
        """A study's trials have their own, so that they keep to its budget."""
        return (
            self.cache / f"{method}-{fingerprint(self.identity, sorted(settings.items()), *study)}"
        )

    def trained(
        self, method: str, settings: Settings, budget: Budget, *study: str
    ) -> tuple[Model, Scorecard]:
        """The model, in its work folder, and how it scores on the validation runs."""
        measurable_rates(self.validation_hours)
        shape = WindowShape.of(settings)
        training, validation = (
            Samples(runs, shape, self.background_share) for runs in self._parts[:2]
        )

        def loss(network: nn.Module, batch: list[Tensor]) -> Tensor:
            alpha, gamma = settings["focal_alpha"], settings["focal_gamma"]
            return focal_loss(network(batch[0]), batch[1], alpha, gamma)

        build = partial(paper_network, method, settings, len(CLASSES))
        problem = Problem(build, loss, training.batches, validation.batches)
        folder = make_folder(self.work_folder(method, settings, *study))
        network, record = fit(problem, settings, budget, self.seed, folder / "checkpoint.npz")
        example = np.ones((2, shape.rows, shape.bins), np.float32)
        export(network, {"windows": example}, folder / MODEL_FILE)
        card = Card(method, CLASSES, settings, {**self._description(), **record})
        scorecard = _scorecard(Model(folder, card), self._parts[1])
        card = replace(card, thresholds={"radai": threshold_table(scorecard)})
        return Model(folder, card), scorecard

    def tested(self, model: Model) -> Card:
        """With the test runs' rates at the thresholds that the validation runs set."""
        scorecard, table = _scorecard(model, self._parts[2]), model.card.thresholds["radai"]
        results = [
            {"limit_per_hour": limit, **rates_record(scorecard.rates(score))}
            for score, limit in zip(table["scores"], table["per_hour"], strict=True)
            if limit in _TESTED_PER_HOUR or limit == table["per_hour"][-1] > _TESTED_PER_HOUR[-1]
        ]
        return replace(model.card, results={"test": results})

    def _description(self) -> dict[str, Any]:
        sizes = dict(zip(("training", "validation", "test"), map(len, self._parts), strict=True))
        return {
            "version": __version__,
            **self.corpus.description,
            "runs": sizes,
            "seed": self.seed,
            "background_share": self.background_share,
        }


def _scorecard(model: Model, runs: Sequence[CachedRun]) -> Scorecard:
    classifier = Classifier(Setup(), model)
    shape = classifier.shape
    return score_runs(
        (run.truth(), as_alarms(classifier.candidates(run.densities(shape.row_s, shape.bins), 0)))
        for run in with_bar(runs, "Scoring")
    )
