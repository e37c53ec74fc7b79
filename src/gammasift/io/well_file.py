"""Counts with each event's origin, as HDF5. Any reader of event tables takes the events."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from gammasift.core.arrays import Flags, Ints, Numbers
from gammasift.core.checks import require
from gammasift.core.data import Events
from gammasift.io.radai import checked, opened
from gammasift.io.radai_writer import append

FORMAT, FORMAT_VERSION = "gammasift count", 1
_MOST_LABELLED_EVENTS = 50_000_000


def write_count(
    path: Path,
    chunks: Iterable[tuple[Events, Ints]],
    origins: Sequence[str],
    is_signal: Flags,
    conditions: Mapping[str, Any],
) -> int:
    """Returns how many events were written."""
    with h5py.File(path, "w") as file:
        file.attrs.update({"format": FORMAT, "format_version": FORMAT_VERSION})
        truth = file.create_group("truth")
        truth.attrs.update({**conditions, "origins": np.array(origins, h5py.string_dtype())})
        for events, origin in chunks:
            columns = {"time_ns": events.time_ns, "energy_kev": events.energy_kev, **events.columns}
            for name, values in columns.items():
                append(file, f"events/{name}", values)
            append(truth, "origin", origin)
            append(truth, "is_signal", is_signal[origin].astype(np.uint8))
        return len(truth["origin"])


def read_labelled(path: Path) -> tuple[Events, Flags]:
    """Every event with all its columns, and which events are signal."""
    with opened(path) as file:
        needed = ("events/time_ns", "events/energy_kev", "truth/is_signal")
        require(all(name in file for name in needed), f"training needs {', '.join(needed)}")
        is_known = file.attrs.get("format_version", 1) == FORMAT_VERSION
        require(is_known, "saved by a later gammasift; upgrade to read it")
        datasets = {name: checked(one) for name, one in file["events"].items()}
        is_signal = checked(file["truth/is_signal"])
        require(
            {len(one) for one in datasets.values()} == {len(is_signal)}, "columns differ in length"
        )
        require(0 < len(is_signal) <= _MOST_LABELLED_EVENTS, "a file holds 1 to 50 million events")
        columns: dict[str, Numbers] = {name: one[:] for name, one in datasets.items()}
        labels = is_signal[:] > 0
    require(all(np.isfinite(one).all() for one in columns.values()), "a value is not a number")
    time_ns, kev = columns.pop("time_ns").astype(np.int64), columns.pop("energy_kev")
    return Events(time_ns, kev, int(time_ns[0]), int(time_ns[-1]), columns), labels
