"""HDF5 files: RADAI's layout, or any group or compound dataset with times and energies."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import h5py
import numpy as np

from gammasift.core.arrays import Numbers
from gammasift.core.checks import require
from gammasift.core.data import Recording
from gammasift.io import radai
from gammasift.io.event_order import PIECE_EVENTS
from gammasift.io.event_table import Table, energy_columns, read_event_table, time_columns
from gammasift.io.headings import Heading, heading, unit_named
from gammasift.io.limits import MAX_RUNS
from gammasift.io.options import ReadOptions, listed
from gammasift.io.runs import numbered
from gammasift.io.source import Source

_SAMPLE_ROWS = 2000


@dataclass(frozen=True)
class _Column:
    heading: Heading
    dataset: str
    field: str | None


def read_hdf5(source: Source, options: ReadOptions) -> list[Recording]:
    """Each group that holds events is a run."""
    with radai.opened(source.path) as file:
        if radai.run_numbers(file):
            return radai.read_runs(source.path)
        groups = _groups(file)
    # The options may give a column by its path, which then picks the group too.
    time_group, _, time_name = (options.time_column or "").rpartition("/")
    energy_group, _, energy_name = (options.energy_column or "").rpartition("/")
    options = replace(options, time_column=time_name or None, energy_column=energy_name or None)
    wanted = {name.strip("/") for name in (time_group, energy_group) if name}
    usable = {
        name: columns
        for name, columns in groups.items()
        if wanted <= {name} and _holds_events([one.heading for one in columns], options)
    }
    paths = [heading(f"{name}/{one.heading.name}") for name in groups for one in groups[name]]
    require(
        usable,
        "an HDF5 file, but not in RADAI's layout, and with no clear times and energies in one "
        f"group; give --time-column and --energy-column from: {listed(paths) or 'none'}",
    )
    require(len(usable) <= MAX_RUNS, f"the file holds over {MAX_RUNS:,} groups of events")
    return numbered(
        recording
        for name, columns in usable.items()
        for recording in read_event_table(
            _table(source, columns),
            options,
            format="HDF5 events",
            notes=[f"this run is /{name}"] * (len(usable) > 1),
        )
    )


def _groups(file: Any) -> dict[str, list[_Column]]:
    groups: dict[str, list[_Column]] = defaultdict(list)

    def visit(path: Any, item: Any) -> None:
        if not isinstance(path, str) or not isinstance(item, h5py.Dataset) or item.ndim != 1:
            return
        for field in item.dtype.names or ():
            if item.dtype[field].kind in "uif":
                groups[path].append(_Column(heading(field), path, field))
        if item.dtype.kind in "uif":
            group, _, name = path.rpartition("/")
            stated = item.attrs.get("units", item.attrs.get("unit", ""))
            text = stated.decode(errors="replace") if isinstance(stated, bytes) else str(stated)
            named = heading(name)
            named = replace(named, unit=unit_named(text) or named.unit)
            groups[group].append(_Column(named, path, None))

    file.visititems(visit)
    return groups


def _holds_events(headings: Sequence[Heading], options: ReadOptions) -> bool:
    names = [one.name.lower() for one in headings]
    given = (options.time_column, options.energy_column)
    guessed = (time_columns(headings), energy_columns(headings))
    return all(
        name.lower() in names if name else bool(found)
        for name, found in zip(given, guessed, strict=True)
    )


def _table(source: Source, columns: Sequence[_Column]) -> Table:
    def read(wanted: Sequence[int], rows: int) -> Iterator[list[Numbers]]:
        with radai.opened(source.path) as file:
            chosen = [(columns[at], radai.checked(file[columns[at].dataset])) for at in wanted]
            lengths = {len(dataset) for _, dataset in chosen}
            require(len(lengths) == 1, "the columns of times and energies differ in length")
            views = [data.fields(one.field) if one.field else data for one, data in chosen]
            for first in range(0, lengths.pop(), rows):
                yield [_widened(view[first : first + rows]) for view in views]

    def sample(column: int) -> Numbers:
        values = next(read([column], _SAMPLE_ROWS), [np.zeros(0)])[0]
        return np.asarray(values[~np.isnan(values)])

    return Table([one.heading for one in columns], sample, partial(read, rows=PIECE_EVENTS))


def _widened(values: Numbers) -> Numbers:
    return values.astype(np.float64) if values.dtype.kind == "f" else values
