"""Finding the table in a text file: its separator, title lines, header and first row."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from gammasift.io.headings import Heading, heading, unit_named
from gammasift.io.source import Source, as_text

SPACES = " "
_SEPARATORS = (";", "\t", "|", ",", SPACES)
_MOST_LINES, _MOST_CELLS = 2000, 50_000
_BODY_LINES = 21
_NUMBER = re.compile(r"[-+]?(?:\d[\d.,]*+|[.,]\d++)(?:[eE][-+]?\d++)?|0[xX][\da-fA-F]++")
_DECIMAL_COMMA = re.compile(r"[-+]?\d*+,\d++(?:[eE][-+]?\d++)?")


@dataclass(frozen=True)
class Layout:
    separator: str
    titles: Sequence[str]
    names: Sequence[str]
    """Empty for a table without a header."""
    sample: Sequence[Sequence[str]]
    """The first rows of data."""
    first_line: int
    skip_bytes: int

    @cached_property
    def columns(self) -> list[int]:
        """Where each column is in a row. Padding between and after columns is left out."""
        if self.names:
            return [index for index, name in enumerate(self.names) if name]
        return sorted({index for row in self.sample for index, cell in enumerate(row) if cell})

    @cached_property
    def headings(self) -> list[Heading]:
        return [heading(self.names[index] if self.names else "") for index in self.columns]

    @cached_property
    def decimal_comma(self) -> bool:
        return any(_DECIMAL_COMMA.fullmatch(cell) for row in self.sample for cell in row)

    def sampled(self, column: int) -> list[str]:
        index = self.columns[column]
        return [row[index] if index < len(row) else "" for row in self.sample]


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def split_line(line: str, separator: str, most: int = -1) -> list[str]:
    """With `most`, only that many cells are sure to be apart."""
    if '"' in line:
        try:
            cells = next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            cells = [line]
    else:
        cells = line.split(None if separator == SPACES else separator, most)
    return [cell.strip() for cell in cells]


def is_blank(line: str) -> bool:
    """An empty row, as spreadsheets save one, or a comment."""
    return line.lstrip(' \t,;|"\x1a')[:1] in ("", "#")


def find_layout(source: Source) -> Layout | None:
    """None if the file holds no table of numbers."""
    if b"\0" in source.head[:4096]:
        return None
    raw_lines = source.head.splitlines(keepends=True)[: None if source.fits_in_head else -1]
    lines = [as_text(line).rstrip("\r\n") for line in raw_lines[:_MOST_LINES]]
    filled = [index for index, line in enumerate(lines) if not is_blank(line)]
    # Title lines and the header are few, so lines from the middle are data.
    middle = [lines[index] for index in filled[len(filled) // 2 :][:_BODY_LINES]]
    separator = next((one for one in _SEPARATORS if _splits(middle, one)), None)
    if separator is None:
        return None
    body = [split_line(line, separator) for line in middle]
    votes = Counter(index for row in body for index, cell in enumerate(row) if is_number(cell))
    numeric = [index for index, count in votes.items() if count > len(body) / 2]
    first = next((at for at in filled if _is_data(split_line(lines[at], separator), numeric)), None)
    if first is None:
        return None
    rows = [at for at in filled if at >= first][: max(8, _MOST_CELLS // max(map(len, body)))]
    titles = [line for line in lines[:first] if line.strip(' \t,;|"#')]
    names = _take_header(titles, separator, len(numeric))
    sample = [split_line(lines[at], separator) for at in rows]
    return Layout(separator, titles, names, sample, first + 1, sum(map(len, raw_lines[:first])))


def _splits(lines: Sequence[str], separator: str) -> bool:
    """Whether most lines fall into cells, and numbers make up a fair part of them."""

    def tabular(cells: list[str]) -> bool:
        numbers = sum(map(is_number, cells))
        if separator == SPACES:
            return 2 * numbers > len(cells) or numbers >= 2
        # Numbers with decimal commas, and spaces between them, would split at the commas too.
        broken = separator == "," and any(re.fullmatch(r"\d++\s++[-\d]++", one) for one in cells)
        return len(cells) > 1 and numbers > 0 and not broken

    return sum(tabular(split_line(line, separator)) for line in lines) > len(lines) / 2


def _is_data(cells: Sequence[str], numeric: Sequence[int]) -> bool:
    given = [cells[index] for index in numeric if index < len(cells) and cells[index]]
    if len(given) > 64 and all(map(str.isdecimal, given[-64:])):
        # Channel numbers may be the names of a survey table's columns.
        first = int(given[-64][:9])
        if given[-64:] == [str(number) for number in range(first, first + 64)]:
            return False
    numbers = sum(is_number(cell) or cell.lower() in ("nan", "na") for cell in given)
    return numbers > len(numeric) / 2 and numbers >= len(given) * 0.9


def _take_header(titles: list[str], separator: str, numeric_columns: int) -> list[str]:
    """The last title line is the header if it has a name for each column."""

    def names_in(line: str) -> list[str]:
        line = line.lstrip("# ")
        glued = re.sub(r"(?<=\S) (?=[(\[])", "", line) if separator == SPACES else line
        return split_line(glued, separator)

    if not titles:
        return []
    names = names_in(titles[-1])
    named = [name for name in names if name]
    # CoMPASS has one name for all the samples of a waveform.
    if len(named) < min(numeric_columns, 5) - (names[:1] == [""]) or not named:
        return []
    if separator == SPACES and len(named) != numeric_columns and numeric_columns < 3:
        return []
    titles.pop()
    above = names_in(titles[-1]) if titles else []
    if len(above) == len(names) and all(above) and all(map(unit_named, named)):
        titles.pop()
        return [f"{name} {unit}".strip() for name, unit in zip(above, names, strict=True)]
    return names
