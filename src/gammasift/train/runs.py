"""Labelled runs to learn from: files in RADAI's layout, or the simulator."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from gammasift.binning.events import bin_events
from gammasift.core.checks import require
from gammasift.core.data import Waterfall
from gammasift.core.errors import InputError, SettingError, naming_file
from gammasift.core.truth import Truth
from gammasift.core.version import __version__
from gammasift.io.files import is_hdf5
from gammasift.io.radai import labelled_runs, read_events, read_truth
from gammasift.physics.labels import RADAI_LABELS
from gammasift.physics.response import detector_named
from gammasift.pipelines.simulating import seeded_drive
from gammasift.simulate.draw import draw_waterfall
from gammasift.simulate.drive import Conditions

BASE_ROW_S, BASE_BINS = 0.1, 1024
MOST_RUN_S = 4 * 3600
_HELD_OUT_SHARE = 0.15

Item = TypeVar("Item")


@dataclass(frozen=True)
class LabelledRun:
    identity: str
    """Differs whenever the run's data would."""
    load: Callable[[], tuple[Iterable[Waterfall], Truth]]
    """Its rows at the base resolution, and its truth."""


@dataclass(frozen=True)
class Corpus:
    runs: Sequence[LabelledRun]
    description: dict[str, Any]
    """For the card. It names files without their folders."""


def file_corpus(files: Sequence[Path]) -> Corpus:
    if len({file.resolve() for file in files}) < len(files):
        raise SettingError("a file is given twice, which would put its runs in training and test")
    runs = []
    for file in files:
        with naming_file(file):
            require(is_hdf5(file), "only a file in RADAI's layout holds the truth to learn from")
            stamp = f"{file.resolve()} {file.stat().st_size} {file.stat().st_mtime_ns}"
            runs += [
                LabelledRun(f"{stamp} {run}", partial(_from_file, file, run))
                for run in labelled_runs(file)
            ]
    # A file doesn't say whether it was measured.
    return Corpus(runs, {"simulated": None, "files": [file.name for file in files]})


def _from_file(file: Path, run: int) -> tuple[Iterable[Waterfall], Truth]:
    with naming_file(file):
        truth = read_truth(file, run)
        require(truth.duration_s <= MOST_RUN_S, f"run {run} is over 4 hours long; split it")
        for one in truth.encounters:
            if one.label not in RADAI_LABELS:
                raise InputError(f"run {run} has {one.source_name!r}, not one of RADAI's labels")
    return bin_events(read_events(file, run), BASE_ROW_S, BASE_BINS), truth


def simulated_corpus(runs: int, seed: int, detector: str, conditions: Conditions) -> Corpus:
    detector = detector_named(detector).crystal

    load = partial(_simulated, seed, detector, conditions)
    stamp = f"{__version__} {detector} {conditions} {seed}"
    return Corpus(
        [LabelledRun(f"{stamp} {run}", partial(load, run)) for run in range(runs)],
        {"simulated": True, "detector": detector},
    )


def _simulated(
    seed: int, detector: str, conditions: Conditions, run: int
) -> tuple[Iterable[Waterfall], Truth]:
    drive, rng = seeded_drive(run, seed, detector, conditions)
    return [draw_waterfall(drive, rng, BASE_ROW_S, BASE_BINS)], drive.truth(run)


def split(runs: Sequence[Item], seed: int) -> tuple[list[Item], list[Item], list[Item]]:
    """Whole runs, at random: 70% for training, 15% for validation and 15% for test."""
    if len(runs) < 3:
        raise SettingError("training needs at least 3 runs: to learn from, to validate and to test")
    held = max(1, round(_HELD_OUT_SHARE * len(runs)))
    shuffled = [runs[index] for index in np.random.default_rng(seed).permutation(len(runs))]
    return shuffled[2 * held :], shuffled[:held], shuffled[held : 2 * held]
