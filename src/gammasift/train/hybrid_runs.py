"""The runs that the hybrid learns from, and their examples, kept on disk in shards."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from gammasift.binning.rows import join
from gammasift.core.arrays import Numbers
from gammasift.core.data import Waterfall
from gammasift.core.errors import InputError
from gammasift.core.results import Alarm
from gammasift.core.truth import Truth
from gammasift.core.version import __version__
from gammasift.evaluate.scoring import as_alarms
from gammasift.io.atomic import replacing
from gammasift.models.card import Card
from gammasift.models.model import Model
from gammasift.physics.labels import LIBRARIES
from gammasift.pipelines.simulating import seeded_drive
from gammasift.search.attribution import candidate
from gammasift.search.hybrid import Hybrid
from gammasift.search.method import Setup
from gammasift.search.prepare import prepare
from gammasift.simulate.draw import draw_waterfall
from gammasift.simulate.drive import Conditions
from gammasift.simulate.varied import varied_run
from gammasift.train.cache import fingerprint
from gammasift.train.examples import Examples, examples_of, joined, label_chances
from gammasift.train.runs import LabelledRun

_MOST_SOURCES_PER_HOUR = 40.0
_VARIED_SEEDS, _QUIET_SEEDS = 1000, 2000  # clear of the seeds that `gammasift simulate` starts with
_QUIET_DETECTORS = ("nai-2x4x16", "csi-1cm3")
_RUNS_PER_SHARD = 25


@dataclass(frozen=True)
class WholeRun:
    identity: str
    load: Callable[[], tuple[Waterfall, Truth]]
    library: str = "radai"


def _joined(run: LabelledRun) -> tuple[Waterfall, Truth]:
    pieces, truth = run.load()
    return join(list(pieces)), truth


def whole_runs(runs: Sequence[LabelledRun]) -> list[WholeRun]:
    return [WholeRun(run.identity, partial(_joined, run)) for run in runs]


def varied_runs(count: int, seed: int) -> list[WholeRun]:
    """The libraries take turns."""
    runs = []
    for number in range(count):
        library, seeds = list(LIBRARIES)[number % len(LIBRARIES)], (_VARIED_SEEDS + seed, number)
        load = partial(varied_run, seeds, label_chances(library), _MOST_SOURCES_PER_HOUR)
        runs.append(WholeRun(f"{__version__} varied {seeds}", load, library))
    return runs


def _quiet_hour(number: int, seed: int) -> tuple[Waterfall, Truth]:
    detector, conditions = _QUIET_DETECTORS[number % 2], Conditions(sources_per_hour=0)
    drive, rng = seeded_drive(number, _QUIET_SEEDS + seed, detector, conditions)
    return draw_waterfall(drive, rng, bins=384), drive.truth()


def quiet_hours(count: int, seed: int) -> list[WholeRun]:
    """Source-free streets, seen by a large and a pocket detector in turn."""
    return [
        WholeRun(f"{__version__} quiet {seed} {number}", partial(_quiet_hour, number, seed))
        for number in range(count)
    ]


@dataclass(frozen=True)
class Shard:
    folder: Path
    runs: Sequence[WholeRun]

    @property
    def path(self) -> Path:
        return self.folder / f"{fingerprint('examples', [run.identity for run in self.runs])}.npz"

    def make(self) -> None:
        if self.path.exists():
            return
        judged, named = zip(*map(_examples, self.runs), strict=True)
        arrays: dict[str, Any] = {
            f"{network}/{name}": column.astype(np.float16) if name == "series" else column
            for network, parts in (("judge", judged), ("ranker", named))
            for name, column in joined(parts).items()
        }
        with replacing(self.path) as scratch, scratch.open("wb") as file:
            np.savez(file, **arrays)

    def examples(self, network: str, *columns: str) -> list[Numbers]:
        """Empty if these runs gave the network none."""
        keys = [f"{network}/{name}" for name in columns]
        with np.load(self.path) as arrays:
            return [arrays[key] for key in keys if key in arrays]


def _examples(run: WholeRun) -> tuple[Examples, Examples]:
    waterfall, truth = run.load()
    try:
        return examples_of(waterfall, truth, run.library)
    except InputError as error:
        raise InputError(f"run {truth.run}: {error}") from error


def judged_alarms(folder: Path, card: Card, run: WholeRun) -> tuple[Truth, dict[str, list[Alarm]]]:
    """By library. Naming is left out: it changes no score, and takes most of the time."""
    (waterfall, truth), model, found = run.load(), Model(folder, card), {}
    for library in LIBRARIES:
        prepared = prepare(waterfall, library)
        passes = Hybrid(Setup(library), model).search(prepared, 1.0, []).passes
        found[library] = as_alarms(candidate(prepared.waterfall, one, ()) for one in passes)
    return truth, found


def shards_of(folder: Path, runs: Sequence[WholeRun]) -> list[Shard]:
    size = _RUNS_PER_SHARD if len(runs) > 20 * _RUNS_PER_SHARD else 1
    return [Shard(folder, runs[first : first + size]) for first in range(0, len(runs), size)]
