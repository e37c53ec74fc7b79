"""Parquet files as tables of events."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from gammasift.core.arrays import Numbers
from gammasift.core.checks import require
from gammasift.core.data import Recording
from gammasift.core.errors import InputError
from gammasift.io.event_order import PIECE_EVENTS
from gammasift.io.event_table import Table, read_event_table
from gammasift.io.headings import Heading, heading
from gammasift.io.limits import check_expansion
from gammasift.io.options import ReadOptions
from gammasift.io.source import Source

_SAMPLE_ROWS = 2000


def read_parquet(source: Source, options: ReadOptions) -> list[Recording]:
    with _opened(source) as file:
        check_expansion(2 * file.metadata.num_rows, source.stored_bytes)
        fields = [one for one in file.schema_arrow if _is_clock(one) or _is_number(one)]
        names = [one.name for one in fields]
        require(fields, "the Parquet file has no columns of numbers")
        require(len(set(names)) == len(names), "the Parquet file repeats a column's name")

    def read(columns: Sequence[int], rows: int = PIECE_EVENTS) -> Iterator[list[Numbers]]:
        wanted = [names[column] for column in columns]
        with _opened(source) as file:
            for batch in file.iter_batches(rows, columns=wanted):
                yield [_numbers(batch.column(name)) for name in wanted]

    def sample(column: int) -> Numbers:
        values = next(read([column], _SAMPLE_ROWS), [np.zeros(0)])[0]
        return np.asarray(values[~np.isnan(values)])

    table = Table([_heading(one) for one in fields], sample, read)
    return read_event_table(table, options, format="Parquet events")


@contextmanager
def _opened(source: Source) -> Iterator[Any]:
    try:
        with source.path.open("rb") as stream, parquet.ParquetFile(stream) as file:
            yield file
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError("the Parquet file is damaged or truncated") from error


def _is_clock(field: Any) -> bool:
    return bool(pa.types.is_timestamp(field.type) or pa.types.is_duration(field.type))


def _is_number(field: Any) -> bool:
    return bool(pa.types.is_integer(field.type) or pa.types.is_floating(field.type))


def _heading(field: Any) -> Heading:
    named = heading(field.name)
    return replace(named, unit=field.type.unit) if _is_clock(field) else named


def _numbers(column: Any) -> Numbers:
    column = column.cast(pa.int64()) if _is_clock(column) else column
    column = column.cast(pa.float32()) if pa.types.is_float16(column.type) else column
    return np.asarray(column.to_numpy(zero_copy_only=False))
