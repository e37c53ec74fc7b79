"""One spectrum as a table: counts, perhaps beside channels, energies or a background."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gammasift.core.arrays import Floats, Ints, Numbers
from gammasift.core.channels import Calibration
from gammasift.core.checks import MAX_CHANNELS, ascending, require
from gammasift.core.data import Recording
from gammasift.io.columns import read_columns, sample_of
from gammasift.io.event_table import time_columns
from gammasift.io.headings import CHANNEL, KEV, Heading
from gammasift.io.layout import Layout
from gammasift.io.limits import MAX_RUNS, check_cells
from gammasift.io.options import ReadOptions, column_given
from gammasift.io.runs import numbered, runs_of
from gammasift.io.samples import BACKGROUND, FOREGROUND, Sample
from gammasift.io.scales import from_column
from gammasift.io.series import LEAST_CHANNELS
from gammasift.io.source import Source

_COUNTS = {"count", "counts", "cnt", "cnts", "cts", "data", "spectrum", "foreground", "gross"}
_BACKGROUND = {"background", "bg", "bkg", "bgd", "bkgd"}
_DERIVED = {"net", "error", "err", "sigma", "uncertainty", "unc", "rate", "cps", "fit", "smoothed"}
_LOWER_EDGE = {"low", "lower", "lo", "edge", "min", "left"}
_PLAUSIBLE_TOP_KEV = (100, 20_000)
_TITLE_TIME = r"\b{}[ _]?time\s*+(?:[(\[]s\w*+[)\]])?[\s:=,;\"]*+(\d++(?:[.,]\d++)?)(?![:\d]| ?m)"


def holds_spectrum(layout: Layout) -> bool:
    """By its names if it has any. Otherwise a lone column, or one that rises in even steps."""
    if len(layout.columns) == 1:
        return not (_is_energy(layout.headings[0]) or time_columns(layout.headings))
    if layout.names and _count_columns(layout.headings, _COUNTS):
        return any(_is_energy(one) or _is_channel(one) for one in layout.headings)
    first = layout.headings[0]
    steps = np.diff(np.clip(sample_of(layout, 0), -1e18, 1e18))
    even = len(steps) > 8 and steps.min() > 0 and steps.max() < 2.5 * np.median(steps)
    return bool(even and (_is_energy(first) or _is_channel(first) or not layout.names))


class _Roles(NamedTuple):
    """Which columns hold what."""

    channel: int | None
    energy: int | None
    counts: list[int]
    background: list[int]


def read_spectrum_table(source: Source, layout: Layout, options: ReadOptions) -> list[Recording]:
    require(len(layout.columns) <= MAX_RUNS, f"the table has over {MAX_RUNS:,} columns")
    roles = _roles(layout, options)
    wanted = [one for one in (*roles[:2], *roles.counts, *roles.background) if one is not None]
    table = _whole_columns(source, layout, wanted)
    # Where the channels or energies start again, so does a spectrum.
    axis = table[0] if roles[:2] != (None, None) else np.zeros(1)
    starts = np.flatnonzero(axis[1:] < np.minimum(axis[:-1] / 10, axis[:-1])) + 1
    require(len(starts) * LEAST_CHANNELS <= table.shape[1], "the channels or energies don't rise")
    is_tka = ".tka" in source.path.name.lower()
    return numbered(
        recording
        for part in np.split(table, starts, axis=1)
        for recording in _runs(dict(zip(wanted, part, strict=True)), roles, layout, options, is_tka)
    )


def _runs(
    table: Mapping[int, Floats], roles: _Roles, layout: Layout, options: ReadOptions, is_tka: bool
) -> list[Recording]:
    channel, energy, counts, background = roles
    notes: list[str] = []
    index = np.arange(len(table[counts[0]])) if channel is None else _channel_index(table[channel])
    scale = None
    if energy is not None:
        named = layout.headings[energy]
        require(not np.isnan(table[energy]).any(), "a row of the spectrum has no energy")
        kev = table[energy] * _kev_per_unit(named, table[energy], options, notes)
        # SpecUtils and InterSpec, which name the counts Data, list where each channel starts.
        at_edges = bool(_LOWER_EDGE & set(named.words)) or layout.headings[counts[0]].stem == "data"
        index, scale = from_column(kev, index, at_edges or kev[0] == 0)
    samples = [
        _sample(table[column], index, scale, layout, number, column in background, is_tka, notes)
        for number, column in enumerate([*counts, *background])
    ]
    return runs_of(samples, "spectrum table", notes=notes)


def _is_energy(one: Heading) -> bool:
    return one.unit != CHANNEL and (one.unit in KEV or "energ" in one.stem or one.stem == "e")


def _is_channel(one: Heading) -> bool:
    stems = ("bin", "channelno", "channelnumber", "chno")
    return (one.unit == CHANNEL and not _COUNTS & set(one.words)) or one.stem in stems


def _count_columns(headings: Sequence[Heading], words: set[str]) -> list[int]:
    return [
        column
        for column, one in enumerate(headings)
        if words & set(one.words) and not _DERIVED & set(one.words) and one.unit in (None, CHANNEL)
    ]


def _roles(layout: Layout, options: ReadOptions) -> _Roles:
    headings, every = layout.headings, range(len(layout.columns))
    if len(headings) == 1:
        return _Roles(None, None, [0], [])
    channel = next((column for column in every if _is_channel(headings[column])), None)
    energy = next((column for column in every if _is_energy(headings[column])), None)
    if not layout.names:
        axes = [column for column in every[:-1][:2] if ascending(sample_of(layout, column) * 1.0)]
        channel = next((x for x in axes if (np.diff(sample_of(layout, x)) == 1).all()), None)
        energy = next((column for column in axes if column != channel), None)
    if options.energy_column:
        energy = column_given(options.energy_column, headings, "--energy-column")
        channel = None if channel == energy else channel
    rest = [column for column in every if column not in (channel, energy)]
    if options.energy == CHANNEL:
        channel, energy = energy if channel is None else channel, None
    background = [one for one in _count_columns(headings, _BACKGROUND) if one in rest][:1]
    rest = [one for one in rest if one not in background]
    counts = [one for one in _count_columns(headings, _COUNTS) if one in rest] or [
        one for one in rest if not _DERIVED & set(headings[one].words) and not headings[one].unit
    ]
    require(counts or background, "the spectrum has no column of counts; rates can't be analysed")
    require(
        layout.names or len(counts) == 1,
        "the spectrum has several columns that may be its counts; add a header, such as "
        "energy_keV,counts,background",
    )
    return _Roles(channel, energy, counts or background, background if counts else [])


def _whole_columns(source: Source, layout: Layout, wanted: Sequence[int]) -> Floats:
    pieces: list[list[Numbers]] = []
    for piece in read_columns(source, layout, wanted):
        pieces.append(piece)
        require(
            sum(len(one[0]) for one in pieces) <= MAX_CHANNELS,
            f"taken as a spectrum, the table has over {MAX_CHANNELS:,} channels; if it lists "
            "events, name its columns with --time-column and --energy-column",
        )
    table = np.concatenate([np.array(piece, np.float64) for piece in pieces], axis=1)
    table = table[:, ~np.isnan(table).all(axis=0)]
    require(table.size and not (np.abs(table) > 1e18).any(), "the table's numbers make no spectrum")
    return table


def _channel_index(channel: Floats) -> Ints:
    """Some programs leave out empty channels, and some count from 1."""
    whole = ascending(channel) and channel[0] >= 0 and (channel % 1 == 0).all()
    require(whole, "the channel numbers don't rise in whole steps")
    check_cells(1, int(channel[-1]))
    return channel.astype(np.int64) - int(channel[0] == 1 and channel[-1] == len(channel))


def _kev_per_unit(named: Heading, values: Floats, options: ReadOptions, notes: list[str]) -> float:
    if unit := options.energy or named.unit:
        return KEV.get(unit, 1.0)
    require(
        not values.any() or _PLAUSIBLE_TOP_KEV[0] <= values[-1] <= _PLAUSIBLE_TOP_KEV[1],
        f"the energies run to {values[-1]:g} in no stated unit; give --energy-unit",
    )
    notes.append("the energies have no unit and are taken as keV; --energy-unit overrides that")
    return 1.0


def _sample(
    values: Floats,
    index: Ints,
    scale: Calibration | None,
    layout: Layout,
    number: int,
    is_background: bool,
    is_tka: bool,
    notes: list[str],
) -> Sample:
    if np.isnan(values).any():
        notes.append("empty cells are taken as no counts")
    counts = np.zeros(int(index[-1]) + 1)
    counts[index] = np.nan_to_num(values)
    live_s, real_s = (0.0 if is_background else _title_time_s(layout, x) for x in ("live", "real"))
    extra_lines = len(layout.columns) == 1 and (len(counts) - 2).bit_count() == 1
    if not live_s and not real_s and _starts_with_times(counts, extra_lines or is_tka):
        live_s, real_s = counts[:2]
        counts[:2] = 0
        counts = counts[2:] if extra_lines else counts
        notes.append("the first two values of the counts are taken as live and real seconds")
    kind = BACKGROUND if is_background else FOREGROUND
    return Sample(counts, scale, real_s, live_s, kind=kind, number=number)


def _title_time_s(layout: Layout, word: str) -> float:
    found = re.search(_TITLE_TIME.format(word), "\n".join(layout.titles), re.IGNORECASE)
    return float(found[1].replace(",", ".")) if found else 0.0


def _starts_with_times(counts: Floats, expected: bool) -> bool:
    """Canberra's analysers, and so TKA files, keep the times in the first two channels."""
    if len(counts) < 4 or not 0 < counts[0] <= counts[1] <= 10 * counts[0]:
        return False
    only_fractions = (counts[:2] % 1).any() and not (counts[2:] % 1).any()
    return bool(expected or only_fractions or 10 * (counts[2] + 1) < counts[0])
