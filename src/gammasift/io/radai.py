"""RADAI's HDF5 layout, read run by run and a piece at a time."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from gammasift.core.checks import MAX_DURATION_S, require
from gammasift.core.data import Events, Recording
from gammasift.core.errors import InputError
from gammasift.core.truth import Encounter, Truth
from gammasift.io.limits import check_expansion

CHUNK_EVENTS = 1 << 18
_RUN = re.compile(r"run(0|[1-9]\d{0,8})")


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    try:
        with h5py.File(path, "r") as file:
            yield file
    except (OSError, KeyError, RuntimeError) as error:
        damage = "truncated" if "truncated" in str(error) else f"damaged ({error})"
        raise InputError(f"the HDF5 file is {damage}") from error


def run_numbers(file: Any) -> list[int]:
    names = file["runs"] if isinstance(file.get("runs"), h5py.Group) else []
    return sorted(int(name[3:]) for name in names if _RUN.fullmatch(str(name)))


def checked(dataset: Any) -> Any:
    """A dataset that was never written takes no space, however long it claims to be."""
    elsewhere = dataset.is_virtual or dataset.external
    require(not elsewhere, f"{dataset.name} is stored in another file, which is not read")
    check_expansion(dataset.size * dataset.dtype.itemsize, dataset.file.id.get_filesize())
    return dataset


def _column(file: Any, run: int, name: str, kinds: str = "uif") -> Any:
    column = file.get(f"runs/run{run}/{name}")
    if not isinstance(column, h5py.Dataset) or column.ndim != 1:
        raise InputError(f"run {run} has no {name} column")
    if column.dtype.kind not in kinds:
        raise InputError(f"run {run} holds {name} as {column.dtype}, which RADAI's layout does not")
    return checked(column)


def read_runs(path: Path) -> list[Recording]:
    """List the runs. Their events stay on disk until `chunks()` is called."""
    with opened(path) as file:
        runs = run_numbers(file)
    return [Recording(partial(read_events, path, run), run, format="RADAI HDF5") for run in runs]


def read_events(path: Path, run: int, with_ids: bool = False) -> Iterator[Events]:
    with opened(path) as file:
        steps_us = _column(file, run, "listmode/dt", "ui")
        energies_kev = _column(file, run, "listmode/energy")
        ids = _column(file, run, "listmode/id", "ui") if with_ids else None
        if len(steps_us) != len(energies_kev):
            raise InputError(
                f"run {run} has {len(steps_us)} times and {len(energies_kev)} energies"
            )
        if not len(steps_us):
            raise InputError(f"run {run} has no events")
        clock_ns = 0
        for first in range(0, len(steps_us), CHUNK_EVENTS):
            piece = slice(first, first + CHUNK_EVENTS)
            step_us = steps_us[piece]
            if step_us.dtype != np.uint16 and int(step_us.max()) > MAX_DURATION_S * 10**6:
                raise InputError(f"run {run} has a time step of over 30 days")
            time_ns = np.multiply(step_us, 1000, dtype=np.int64, casting="unsafe")
            time_ns[0] += clock_ns
            np.cumsum(time_ns, out=time_ns)
            columns = {} if ids is None else {"id": ids[piece]}
            yield Events(time_ns, energies_kev[piece], clock_ns, int(time_ns[-1]), columns)
            clock_ns = int(time_ns[-1])


def labelled_runs(path: Path) -> list[int]:
    with opened(path) as file:
        runs = run_numbers(file)
        require(runs, "an HDF5 file, but not in RADAI's layout: it has no runs/run0")
        if "source_names" not in file.attrs or f"runs/run{runs[0]}/listmode/id" not in file:
            raise InputError("the file holds no truth (source names and listmode/id)")
    return runs


def read_truths(path: Path) -> Iterator[Truth]:
    return (read_truth(path, run) for run in labelled_runs(path))


def read_truth(path: Path, run: int) -> Truth:
    """Count each source's photons by the second, which is what RADAI's scoring needs."""
    with opened(path) as file:
        texts = np.asarray(file.attrs["source_names"]).astype(str).tolist()
        names = dict(zip(file.attrs["source_ids"].tolist(), texts, strict=True))
        return _truth(path, file, run, names)


def _truth(path: Path, file: Any, run: int, names: dict[int, str]) -> Truth:
    keys = ("id", "time", "snr/peak", "standoff")
    has_sources = f"runs/run{run}/sources/id" in file
    sources = [_column(file, run, f"sources/{key}")[:].tolist() for key in keys if has_sources]
    ids = [0, *sorted(set(sources[0]))] if has_sources else [0]
    if not set(ids) <= set(names):
        raise InputError(f"run {run} has a source id that the file doesn't name")
    counts, stop_ns = np.zeros((len(ids), 0)), 0
    for chunk in read_events(path, run, with_ids=True):
        second, stop_ns = chunk.time_ns // 10**9, chunk.stop_ns
        counts = np.pad(counts, [(0, 0), (0, stop_ns // 10**9 + 1 - counts.shape[1])])
        for row, source_id in zip(counts, ids, strict=True):
            row += np.bincount(second[chunk.columns["id"] == source_id], minlength=len(row))
    encounters = tuple(
        Encounter(names[source_id], time_ms / 1000, snr, standoff_m, counts[ids.index(source_id)])
        for source_id, time_ms, snr, standoff_m in zip(*sources, strict=True)
    )
    return Truth(run, stop_ns / 1e9, encounters, counts[0])
