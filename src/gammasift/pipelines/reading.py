"""From a file to recordings, and from a recording to rows."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import cast

from gammasift.binning.events import bin_events
from gammasift.core.data import Events, Recording, Waterfall
from gammasift.core.errors import naming_file
from gammasift.io.files import read_recordings
from gammasift.io.options import ReadOptions


def read(
    path: str | os.PathLike[str],
    *,
    time_column: str | None = None,
    energy_column: str | None = None,
    time_unit: str | None = None,
    energy_unit: str | None = None,
    digitiser_channel: str | None = None,
) -> list[Recording]:
    """The runs in a file. The keywords settle what the file itself leaves open."""
    options = ReadOptions(time_column, energy_column, time_unit, energy_unit, digitiser_channel)
    return read_with(path, options)


def read_with(path: str | os.PathLike[str], options: ReadOptions) -> list[Recording]:
    with naming_file(path):
        return read_recordings(Path(path), options)


def rows_of(recording: Recording) -> Iterator[Waterfall]:
    """A recording's gamma data as rows, binned if it is events."""
    chunks = recording.chunks()
    for first in islice(chunks, 1):
        everything = chain([first], chunks)
        if isinstance(first, Events):
            yield from bin_events(cast("Iterable[Events]", everything))
        else:
            yield from cast("Iterable[Waterfall]", everything)
