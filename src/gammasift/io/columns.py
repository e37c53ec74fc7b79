"""Reading chosen columns of a text table, a block at a time."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from gammasift.core.arrays import Numbers
from gammasift.core.checks import require
from gammasift.core.errors import InputError
from gammasift.io.layout import SPACES, Layout, is_blank, split_line
from gammasift.io.limits import MAX_LINE_BYTES
from gammasift.io.source import BLOCK_BYTES, Source, as_text

_LEAST_ARROW_BYTES = 1 << 19  # below this, loading PyArrow takes longer than it saves
_MOST_ARROW_COLUMNS = 2500  # each costs it kilobytes in every block
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:[.,]\d{3})+")
_GROUPED_FOR_SURE = re.compile(r"\d{1,3}(?:[.,]\d{3}[.,]|[\s']\d{3})")
_PADDING = re.compile(rb" (?<![^ \r\n] ) *+")  # spaces at the start of a line, or after a space
_FIRST_LINE = re.compile(rb"[^\r\n]++")
_WHOLE, _FRACTIONAL, _DOUBTFUL, _TEXT = "whole", "fractional", "doubtful", "text"
_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL")


def read_columns(
    source: Source, layout: Layout, columns: Sequence[int], texts: Collection[int] = ()
) -> Iterator[list[Numbers]]:
    """Whole numbers come as int64, others and empty cells as float64, and `texts` as strings."""
    kinds = [_TEXT if column in texts else _kind(layout, column) for column in columns]
    places = [layout.columns[column] for column in columns]
    pieces = _pieces(source, layout, places, kinds)
    if source.fits_in_head:
        yield from pieces
        return
    from concurrent.futures import ThreadPoolExecutor

    # The next block is parsed while the caller works on this one.
    with ThreadPoolExecutor(1) as worker:
        coming = worker.submit(next, pieces, None)
        while piece := coming.result():
            coming = worker.submit(next, pieces, None)
            yield piece


def _pieces(
    source: Source, layout: Layout, places: Sequence[int], kinds: Sequence[str]
) -> Iterator[list[Numbers]]:
    suits_arrow = _DOUBTFUL not in kinds and len(places) <= _MOST_ARROW_COLUMNS
    for offset_bytes, block in _whole_lines(source, layout.skip_bytes):
        large = suits_arrow and len(block) >= _LEAST_ARROW_BYTES
        arrays = _by_arrow(block, layout, places, kinds) if large else None
        try:
            yield arrays or _by_line(bytes(block), layout, places, kinds)
        except _LineError as error:
            line = error.index + 1 + _lines_before(source, offset_bytes)
            raise InputError(f"line {line}: {error}") from error


def sample_of(layout: Layout, column: int) -> Numbers:
    """A column's first values. Whatever is no number is left out."""
    return np.array([x for x in map(_value, layout.sampled(column)) if x is not None and x == x])


def lenient_numbers(cells: Sequence[str] | Numbers) -> Numbers:
    """For columns that a survey can do without: what is no number becomes NaN."""
    return np.array([_value(cell.strip()) for cell in cells], np.float64)


class _LineError(Exception):
    def __init__(self, index: int, cause: str) -> None:
        super().__init__(cause)
        self.index = index


def _whole_lines(source: Source, skip_bytes: int) -> Iterator[tuple[int, memoryview]]:
    """Blocks that end where a line does, each with its place in the file."""
    rest, offset_bytes = b"", skip_bytes
    for block in source.blocks(BLOCK_BYTES, skip_bytes):
        block = rest + block
        end = len(block)
        if len(block) - len(rest) == BLOCK_BYTES:
            end = block.rfind(b"\n") + 1 or block.rfind(b"\r") + 1
        rest = block[end:]
        require(len(rest) <= MAX_LINE_BYTES, f"a line is over {MAX_LINE_BYTES >> 20} MiB long")
        yield offset_bytes, memoryview(block)[:end]
        offset_bytes += end
    if rest:
        yield offset_bytes, memoryview(rest)


def _lines_before(source: Source, offset_bytes: int) -> int:
    lines = 0
    for start_bytes, block in _whole_lines(source, 0):
        if start_bytes >= offset_bytes:
            break
        part = bytes(block[: offset_bytes - start_bytes])
        lines += part.count(b"\n") or part.count(b"\r")
    return lines


def _by_arrow(
    block: memoryview, layout: Layout, places: Sequence[int], kinds: Sequence[str]
) -> list[Numbers] | None:
    """None for a block with anything irregular in it, which `_by_line` then reads or explains."""
    import pyarrow as pa
    from pyarrow import csv

    names = [f"f{place}" for place in places]
    types = {_WHOLE: pa.int64(), _FRACTIONAL: pa.float64(), _TEXT: pa.string()}
    if layout.separator == SPACES:
        block = memoryview(_PADDING.sub(b"", block))
    try:
        table = csv.read_csv(
            pa.BufferReader(pa.py_buffer(block)),
            csv.ReadOptions(autogenerate_column_names=True),
            csv.ParseOptions(delimiter=layout.separator),
            csv.ConvertOptions(
                include_columns=names,
                column_types={name: types[kind] for name, kind in zip(names, kinds, strict=True)},
                decimal_point="," if layout.decimal_comma else ".",
                null_values=_MISSING,
            ),
        )
    except pa.ArrowException:
        return None
    # PyArrow has checked that all rows are as long as the first.
    first_line = _FIRST_LINE.search(block)
    if not first_line or not _fits(layout, split_line(as_text(first_line[0]), layout.separator)):
        return None
    return [column.to_numpy() for column in table.columns]


def _fits(layout: Layout, cells: Sequence[str]) -> bool:
    """More cells than names is how unquoted decimal commas show, unless they are a waveform."""
    return "SAMPLES" in layout.names[-1:] or not "".join(cells[layout.width :]).strip(",;|\t ")


def _by_line(
    block: bytes, layout: Layout, places: Sequence[int], kinds: Sequence[str]
) -> list[Numbers]:
    needed = max(places) + 1
    header = list(layout.names[:2]) if layout.names[1:] else None
    lines, rows = [], []
    for index, raw_line in enumerate(block.splitlines()):
        if not raw_line or is_blank(line := as_text(raw_line)):
            continue
        cells = split_line(line, layout.separator, layout.width)
        # Files get joined, header and all, and spreadsheets get a last row of sums.
        if cells[:2] == header or "".join(cells[:1]).lower() in ("total", "sum"):
            continue
        if len(cells) < needed:
            raise _LineError(index, f"it has {len(cells)} cell(s), and {needed} are needed")
        if len(cells) > layout.width and not _fits(layout, cells):
            raise _LineError(index, "it has more cells than the table has columns")
        lines.append(index)
        rows.append(cells)
    return [
        np.array([row[place] for row in rows], object)
        if kind == _TEXT
        else _numbers([row[place] for row in rows], lines, kind)
        for place, kind in zip(places, kinds, strict=True)
    ]


def _numbers(cells: list[str], lines: Sequence[int], kind: str) -> Numbers:
    try:
        return np.array(cells, np.int64)
    except (ValueError, OverflowError):
        values = list(map(_value, cells))
    if kind != _FRACTIONAL and (marked := _grouped(cells)):
        cause = f"{cells[marked[0]]!r} is ambiguous; save the file without thousands separators"
        raise _LineError(lines[marked[0]], cause)
    if None in values:
        at = values.index(None)
        grouped = _GROUPED_FOR_SURE.match(cells[at])
        cause = "has thousands separators; save it without" if grouped else "is not a number"
        raise _LineError(lines[at], f"{cells[at][:40]!r} {cause}")
    return np.array(values, np.float64)


def _kind(layout: Layout, column: int) -> str:
    """Among whole numbers, 1.234 and 1,234 may well be thousands."""
    if sample_of(layout, column).dtype.kind == "i":
        return _WHOLE
    cells = layout.sampled(column)
    doubtful = len(_grouped(cells)) > 2 and any(map(str.isdecimal, cells))
    return _DOUBTFUL if doubtful else _FRACTIONAL


def _grouped(cells: Sequence[str]) -> list[int]:
    """The cells with a point or a comma, if each could be a thousands separator."""
    marked = [at for at, cell in enumerate(cells) if "," in cell or "." in cell]
    return marked if all(_GROUPED.fullmatch(cells[at]) for at in marked) else []


def _value(cell: str) -> Any:
    """An int, a float, NaN for an empty cell, or None for what is no number."""
    if cell.isascii() and cell.isdecimal() and len(cell) < 19 + (cell < "9"):
        return int(cell)
    try:
        return np.nan if cell in _MISSING else float(cell.replace(",", "."))
    except ValueError:
        return None
