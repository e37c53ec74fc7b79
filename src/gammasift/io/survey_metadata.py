"""What a survey table's other columns say of each row: when, for how long, and where."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from gammasift.core.arrays import Floats, Numbers
from gammasift.core.checks import require
from gammasift.io.columns import lenient_numbers
from gammasift.io.dates import clock_seconds, from_iso, from_seconds
from gammasift.io.headings import SECONDS, Heading
from gammasift.io.layout import Layout
from gammasift.io.options import ReadOptions, column_given

# Patterns for a name in lower case without its unit. Of several clocks, the first kind is used.
_CLOCKS = (
    r"(unix|gps)?epoch(time)?|unix(time)?(stamp)?",
    r"(date)?time(stamp)?(utc|local)?|(utc|gps|local|start)(date)?(time)?|t|elapsed(time)?|",
    r"date",
)
_ROLES = {
    "counter": r"recs?|record(no|number)?|fid(ucial)?",
    "real": r"real(time)?|duration|(acq|acquisition|integration|sample|dwell)time|ta\d+",
    "live": r"live(time)?\d*|lt|tl\d+",
    "latitude": r"(gps)?lat(itude)?(deg|degrees|dd|wgs84)?",
    "longitude": r"(gps)?(lon|long|lng|longitude)(deg|degrees|dd|wgs84)?",
    "fix": r"(gps)?fix",
}
_LONGEST_ROW_S = 300.0
_MOST_COLUMNS = 128


@dataclass(frozen=True)
class Metadata:
    clock_s: Floats
    real_s: Floats
    live_s: Floats
    latitude_deg: Floats
    longitude_deg: Floats
    started: datetime | None


def metadata_columns(layout: Layout, options: ReadOptions) -> list[int]:
    roles = _matching(layout, "|".join(_ROLES.values()))
    return list(dict.fromkeys([*_clock_columns(layout, options), *roles]))


def read_metadata(
    layout: Layout, texts: Mapping[int, Numbers], rows: int, options: ReadOptions, notes: list[str]
) -> Metadata:
    def numbers(role: str) -> list[tuple[Heading, Floats]]:
        columns = [column for column in _matching(layout, _ROLES[role]) if column in texts]
        return [(layout.headings[column], _finite(texts[column])) for column in columns]

    def first(role: str) -> Floats:
        return next((values for _, values in numbers(role)), np.full(rows, np.nan))

    clock_s, started = _clock(layout, texts, rows, options, notes)
    step_s = _usual_step(clock_s)
    real_s, live_s = (_seconds(numbers(role), step_s, rows, notes) for role in ("real", "live"))
    lengths_s = np.concatenate([real_s[real_s > 0], live_s[live_s > 0]])
    if not step_s:
        step_s = float(np.median(lengths_s)) if len(lengths_s) else 1.0
        if not len(lengths_s):
            notes.append("no column gives the time; each row is taken as one second")
        if _usual_step(counter := first("counter")) == 1:
            clock_s = counter * (float(np.median(real_s)) or step_s)
    real_s = np.where(real_s > 0, real_s, np.maximum(step_s, live_s))
    # Where there is a live time, a zero in it is a fault that the user should hear of.
    live_s = np.minimum(live_s, real_s) if live_s.any() else real_s
    lost = np.where(first("fix") == 0, np.nan, 0)
    latitude_deg, longitude_deg = first("latitude") + lost, first("longitude") + lost
    return Metadata(clock_s, real_s, live_s, latitude_deg, longitude_deg, started)


def _matching(layout: Layout, pattern: str) -> list[int]:
    names = re.compile(pattern)
    return [
        column
        for column, one in enumerate(layout.headings)
        if names.fullmatch(one.stem) and (one.stem or one.unit in SECONDS)
    ][:_MOST_COLUMNS]


def _clock_columns(layout: Layout, options: ReadOptions) -> list[int]:
    if options.time_column:
        return [column_given(options.time_column, layout.headings, "--time-column")]
    return [column for pattern in _CLOCKS for column in _matching(layout, pattern)]


def _finite(cells: Numbers) -> Floats:
    values = lenient_numbers(cells)
    return np.where(np.abs(values) < 1e19, values, np.nan)


def _usual_step(clock: Floats) -> float:
    """Zero for a clock that hardly moves, as when a spreadsheet has rounded it."""
    known = np.flatnonzero(np.isfinite(clock))
    # Rows may come faster than the clock ticks.
    ticks = known[np.diff(clock[known], prepend=np.nan) != 0]
    if len(ticks) < max(2, len(clock) / 20):
        return 0.0
    return max(0.0, float(np.median(np.diff(clock[ticks]) / np.diff(ticks))))


def _clock(
    layout: Layout, texts: Mapping[int, Numbers], rows: int, options: ReadOptions, notes: list[str]
) -> tuple[Floats, datetime | None]:
    for column in _clock_columns(layout, options):
        named, cells = layout.headings[column], texts.get(column, np.zeros(0, object))
        values = _finite(cells)
        if step := _usual_step(values):
            clock_s = values * _tick_s(named, values, step, options)
            since_1970 = 3e8 < np.nanmedian(clock_s) < 2.5e9
            return clock_s, from_seconds(clock_s[0]) if since_1970 else None
        if len(cells) and _usual_step(clock_s := clock_seconds(cells)):
            return clock_s, from_iso(cells[0])
        require(not options.time_column, f"the column {named.name} holds no times that advance")
        if np.isfinite(values).any() and rows > 1:
            notes.append(f"the column {named.name} doesn't advance, and isn't used")
    return np.full(rows, np.nan), None


def _tick_s(named: Heading, values: Floats, step: float, options: ReadOptions) -> float:
    if tick_s := options.tick_s or SECONDS.get(named.unit or ""):
        return tick_s
    # Times since 1970 show their unit by their size.
    for tick_s in SECONDS.values():
        if 6e8 < np.nanmedian(values) * tick_s < 4e9 and 0.01 <= step * tick_s <= 3600:
            return tick_s
    if 3e4 < np.nanmedian(values) < 7e4 and step < 0.01:  # a spreadsheet's days since 1900
        return 86_400.0
    require(
        0.05 <= step <= 10,
        f"the time column {named.name} has no unit, and moves by {step:g} a row; give --time-unit",
    )
    return 1.0


def _seconds(
    columns: list[tuple[Heading, Floats]], step_s: float, rows: int, notes: list[str]
) -> Floats:
    """The mean over the crystals, or zeros. Without a unit, the one that fits a row is taken."""
    usable = []
    for named, values in columns:
        values = np.where(values > 0, values, 0)
        typical = float(np.median(values[values > 0])) if values.any() else np.nan
        low_s, high_s = (step_s / 5, step_s * 1.5) if step_s else (0.3, _LONGEST_ROW_S)
        fitting = [one for one in SECONDS.values() if low_s <= typical * one <= high_s]
        tick_s = SECONDS.get(named.unit or "") or next(iter(fitting), None)
        if tick_s and values.any():
            usable.append(values * tick_s)
        else:
            notes.append(f"the column {named.name} holds no usable times")
    return np.mean(usable, axis=0) if usable else np.zeros(rows)
