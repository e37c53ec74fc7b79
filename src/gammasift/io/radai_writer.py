"""Writing RADAI's HDF5 layout."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from gammasift.core.arrays import Numbers
from gammasift.core.data import Events

RADAI_FORMAT = 7
_LISTMODE_TYPES = {"energy": np.float32, "id": np.uint16, "background_id": np.uint8}


def write_runs(
    path: Path,
    source_names: Sequence[str],
    runs: Iterable[tuple[Iterable[Events], Mapping[str, Numbers]]],
    long_pauses: bool,
) -> None:
    """Each run is its events, with "id" and "background_id" columns, and its other datasets.

    RADAI's 16-bit time steps end at 65 ms. With `long_pauses` they are 32 bits wide.
    """
    with h5py.File(path, "w") as file:
        file.attrs["format"] = RADAI_FORMAT
        file.attrs["source_ids"] = np.arange(len(source_names))
        file.attrs["source_names"] = np.array(source_names, h5py.string_dtype())
        for number, (chunks, datasets) in enumerate(runs):
            group = file.create_group(f"runs/run{number}")
            stop_s = _write_events(group, chunks, np.uint32 if long_pauses else np.uint16)
            group.attrs["start_timestamp"], group.attrs["end_timestamp"] = 0.0, stop_s
            for name, values in datasets.items():
                group[name] = values


def _write_events(
    group: Any, chunks: Iterable[Events], step_type: type[np.unsignedinteger[Any]]
) -> float:
    types = {"dt": step_type, **_LISTMODE_TYPES}
    clock_us, stop_ns = 0, 0
    for chunk in chunks:
        steps_us = np.diff(chunk.time_ns // 1000, prepend=clock_us)
        if steps_us.max(initial=0) > np.iinfo(step_type).max:
            raise OverflowError("a pause between events is too long for the time step's type")
        clock_us, stop_ns = clock_us + int(steps_us.sum()), chunk.stop_ns
        columns = {"dt": steps_us, "energy": chunk.energy_kev, **chunk.columns}
        for name, kind in types.items():
            append(group, f"listmode/{name}", columns[name].astype(kind))
    return stop_ns / 1e9


def append(group: Any, name: str, values: Numbers) -> None:
    """To a dataset that is made if it isn't there."""
    if name not in group:
        group.create_dataset(name, (0,), values.dtype, maxshape=(None,), chunks=(1 << 16,))
    dataset = group[name]
    written = len(dataset)
    dataset.resize((written + len(values),))
    dataset[written:] = values
