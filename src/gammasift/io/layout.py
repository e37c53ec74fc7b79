"""Finding the table in a text file: its separator, title lines, header and first row."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from gammasift.io.headings import CHANNEL, Heading, heading, unit_named
from gammasift.io.source import Source, as_text

SPACES = " "
_SEPARATORS = (";", "\t", "|", ",", SPACES)
_MOST_LINES, _MOST_CELLS = 2000, 50_000
_BODY_LINES = 21
_NUMBER = re.compile(r"[-+]?(?:\d[\d.,]*+|[.,]\d++)(?:[eE][-+]?\d++)?|0[xX][\da-fA-F]++")
_LABEL = re.compile(r"(?!(?:nan?|n/a|inf|null)$)[^\W\d](?!\w*+ \d)", re.IGNORECASE)
_OTHER_UNIT = re.compile(r"-|[(\[].*[)\]]|counts?|cps|deg|m")
_STRUCTURED = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?:<[?!\w]|\[\s*+[{\[]|\{)")  # XML or JSON
_FILLER = ' \t,;|"#'
_TELLING = re.compile(r"time|energ|count|chan|[km]ev", re.IGNORECASE)
_BLANK = re.compile(r'[ \t,;|"\x1a]*+(?:$|#(?!N/A|[A-Z/0]++[!?]))')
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
    def width(self) -> int:
        return len(self.names) or self.columns[-1] + 1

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
    """An empty row, as spreadsheets save one, or a comment, which #DIV/0! is not."""
    return _BLANK.match(line) is not None


def find_layout(source: Source) -> Layout | None:
    """None if the file holds no table of numbers."""
    if b"\0" in source.head[:4096] or _STRUCTURED.match(source.head):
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
    titles = [line for line in lines[:first] if line.strip(_FILLER)]
    set_off = first > 0 and not lines[first - 1].strip(_FILLER)
    names = _take_header(titles, separator, len(numeric), set_off)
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
    """A row with a faulty cell is data too, so that its fault is reported and not skipped."""
    if not numeric or len(cells) <= numeric[len(numeric) // 2]:
        return False
    given = [cells[index] for index in numeric if index < len(cells) and cells[index]]
    # Channel numbers may be the names of a survey table's columns.
    last = [int(cell) for cell in given[-64:] if cell.isdecimal() and len(cell) < 9]
    if len(last) == 64 and last == list(range(last[0], last[0] + 64)):
        return False
    others = [cell for cell in given if not is_number(cell)]
    return 2 * (len(given) - len(others)) >= len(numeric) and not any(map(_LABEL.match, others))


def _take_header(
    titles: list[str], separator: str, numeric_columns: int, set_off: bool
) -> list[str]:
    """The last title line is the header if it has a name for each column.

    One that is `set_off` by an empty row must also sound like a header.
    """

    def names_in(line: str) -> list[str]:
        line = line.lstrip("# ")
        glued = re.sub(r"(?<=\S) (?=[(\[])", "", line) if separator == SPACES else line
        return split_line(glued, separator)

    names = names_in(titles[-1]) if titles else []
    above = names_in(titles[-2]) if titles[1:] else []
    units = [name for name in names if name]
    if units and len(above) == len(names) and all(above[1:]) and all(map(_is_unit, units)):
        del titles[-2:]
        pairs = zip(above, names, strict=True)
        return [
            name if heading(name).unit else f"{name} {unit_named(unit) or ''}".strip()
            for name, unit in pairs
        ]
    named = sum(bool(name) and (len(names) > 64 or not is_number(name)) for name in names)
    # CoMPASS has one name for all the samples of a waveform, and a row index may have none.
    complete = named and named >= min(numeric_columns, 5) - (names[0] == "")
    complete = complete and (len(names) > 64 or not any(map(is_number, names)))
    telling = sum(bool(_TELLING.search(name)) for name in names)
    if separator == SPACES and named != numeric_columns and numeric_columns < 3:
        return []
    if telling < 2 and not (complete and (telling or not set_off or named > 4)):
        return []
    titles.pop()
    return names


def _is_unit(cell: str) -> bool:
    return unit_named(cell) not in (None, CHANNEL) or _OTHER_UNIT.fullmatch(cell) is not None
