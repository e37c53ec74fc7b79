"""Any table of events: which columns hold the time and the energy, and in what units."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gammasift.core.arrays import Numbers
from gammasift.core.checks import require
from gammasift.core.data import Recording
from gammasift.core.errors import InputError
from gammasift.io.event_inputs import Pulses
from gammasift.io.event_runs import PulseList, event_runs
from gammasift.io.headings import CHANNEL, KEV, SECONDS, Heading
from gammasift.io.options import ReadOptions, column_given, listed

_INTERVAL_WORDS = {
    "dt",
    "delta",
    "deltat",
    "deltatime",
    "interval",
    "interarrival",
    "tdiff",
    "diff",
}
_TIME_WORDS = {"t", "ts", "time", "times", "timestamp", "timestamps", "timetag", "datetime", "tick"}
_TIME_WORDS |= {"ticks", "epoch", *_INTERVAL_WORDS}
_ENERGY_WORDS = {"e", "energy", "energies", "edep"}
_HEIGHT_STEMS = {"height", "pulseheight", "amplitude", "adcvalue", "adccode", "pha", "bin"}
_INPUT_STEMS = {"detector", "det", "detectorid", "detid", "input", "crystal"}
_NOT_CLOCKS = {"live", "dead", "real", "rise", "fall", "decay"}
_HIGHEST_COMPETITION_KEV = 20_000


@dataclass(frozen=True)
class Table:
    headings: Sequence[Heading]
    sample: Callable[[int], Numbers]
    """The first values of a column."""
    read: Callable[[Sequence[int]], Iterator[list[Numbers]]]


def time_columns(headings: Sequence[Heading]) -> list[int]:
    return [
        column
        for column, one in enumerate(headings)
        if (_TIME_WORDS & set(one.words) or (one.unit in SECONDS and not one.words))
        and not _NOT_CLOCKS & set(one.words)
    ]


def energy_columns(headings: Sequence[Heading]) -> list[int]:
    """The likeliest kind that there is. Beside an energy, a channel is a digitiser's input."""
    kinds: list[Callable[[Heading], bool]] = [
        lambda one: one.unit in KEV,
        lambda one: bool(_ENERGY_WORDS & set(one.words)),
        lambda one: one.stem in _HEIGHT_STEMS or "adc" in one.name.lower(),
        lambda one: one.unit == CHANNEL,
    ]
    found = ([at for at, one in enumerate(headings) if is_kind(one)] for is_kind in kinds)
    return next(filter(None, found), [])


def read_event_table(table: Table, options: ReadOptions, **fields: Any) -> list[Recording]:
    headings, notes = table.headings, list(fields.pop("notes", ()))
    named = any(one.name for one in headings)
    time, energy = _chosen_columns(table, options, named)
    backward = _backward_share(table.sample(time))
    intervals = bool(_INTERVAL_WORDS & set(headings[time].words)) or (not named and backward > 0.25)
    tick_s = options.tick_s or SECONDS.get(headings[time].unit or "")
    unit = options.energy or _energy_unit(headings[energy])
    if not named and _is_competition(table):
        fields["format"] = "urban search competition CSV"
        tick_s, unit = tick_s or SECONDS["us"], unit or "kev"
    elif not named and not unit and table.sample(energy).dtype.kind == "i":
        unit = CHANNEL
        notes.append("the whole numbers are taken as channels; --energy-unit overrides that")
    unstated = {
        f"time column {headings[time].name or time + 1}": not tick_s and "--time-unit, such as ns",
        f"energy column {headings[energy].name or energy + 1}": not unit
        and "--energy-unit keV, MeV, eV or channel",
    }
    causes = [f"the {what} has no unit; give {fix}" for what, fix in unstated.items() if fix]
    if not tick_s or not unit:
        raise InputError("; ".join(causes))
    require(
        intervals or backward < 0.25 or not _skewed(table.sample(time)),
        "the times look like intervals between events; if they are, name their column dt",
    )
    inputs = [
        column
        for column, one in enumerate(headings)
        if column not in (time, energy)
        and (one.stem in _INPUT_STEMS or (one.unit == CHANNEL and not one.words))
        and _are_inputs(table.sample(column))
    ][:1]

    def pieces() -> Iterator[Pulses]:
        return (Pulses(*piece) for piece in table.read([time, energy, *inputs]))

    pulses = PulseList(pieces, tick_s, KEV.get(unit), intervals, has_inputs=bool(inputs))
    return event_runs(pulses, options, notes, **fields)


def _chosen_columns(table: Table, options: ReadOptions, named: bool) -> tuple[int, int]:
    headings, every = table.headings, range(len(table.headings))
    times, energies = time_columns(headings), energy_columns(headings)
    if not named and _is_competition(table):
        times = [0]
    elif not named:
        times = [column for column in every if _backward_share(table.sample(column)) < 0.1]
    if options.time_column:
        times = [column_given(options.time_column, headings, "--time-column")]
    if options.energy_column:
        energies = [column_given(options.energy_column, headings, "--energy-column")]
    elif len(times) == 1 and (not named or len(headings) == 2):
        energies = [column for column in every if column not in times]
    found = {"time": times, "energy": energies}
    unsettled = [what for what, columns in found.items() if len(columns) != 1]
    require(
        not unsettled,
        f"taken as events, the table has no clear {' or '.join(unsettled)} column among "
        f"{listed(headings)}; give {' and '.join(f'--{what}-column' for what in unsettled)}",
    )
    require(times != energies, "--time-column and --energy-column must be different columns")
    return times[0], energies[0]


def _energy_unit(named: Heading) -> str | None:
    if named.unit in KEV or named.unit == CHANNEL:
        return named.unit
    return CHANNEL if named.stem in _HEIGHT_STEMS or "adc" in named.words else None


def _backward_share(values: Numbers) -> float:
    """Of the steps that go anywhere. One for a column that never moves."""
    back, on = (values[1:] < values[:-1]).sum(), (values[1:] > values[:-1]).sum()
    return float(back / (back + on)) if back + on else 1.0


def _skewed(values: Numbers) -> bool:
    """Shuffled times spread evenly, but intervals crowd towards zero."""
    if len(values) < 100 or not (np.abs(values) < 1e30).all():
        return False
    low, middle, high = np.percentile(values, [0, 50, 99])
    return bool(0 <= low < middle / 10 and middle < high / 4)


def _are_inputs(values: Numbers) -> bool:
    return values.dtype.kind in "iu" and len(np.unique(values)) <= 256


def _is_competition(table: Table) -> bool:
    """Two bare columns: whole microseconds since the previous event, then keV with fractions."""
    if len(table.headings) != 2:
        return False
    steps, energies = table.sample(0), table.sample(1)
    if not all(len(x) and x.min() >= 0 and x.max() < 1e18 for x in (steps, energies)):
        return False
    fractional = (energies % 1).any() and not (steps % 1).any()
    in_kev = 10 < np.median(energies) < _HIGHEST_COMPETITION_KEV
    return bool(fractional and in_kev and min(map(_backward_share, (steps, energies))) > 0.25)
