"""Pulses as a file lists them, to recordings: the one path for every event format but RADAI."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from gammasift.binning.scale import from_channels
from gammasift.core.arrays import Flags, Numbers
from gammasift.core.channels import RawEvents
from gammasift.core.checks import MAX_CHANNELS, require
from gammasift.core.data import Events, Recording
from gammasift.io.event_clock import CounterClock, IntervalClock, countable, nanoseconds
from gammasift.io.event_inputs import Pulses, alike, among, by_input, input_name, picked
from gammasift.io.event_order import Piece, add_note, in_order, observed
from gammasift.io.headings import SECONDS
from gammasift.io.options import ALL_INPUTS, ReadOptions

_SURVEYED_PIECES = 2
_NOTED_STEP_BACK_S = 1.0
_MOST_ENERGY = 1e12


@dataclass(frozen=True)
class PulseList:
    pieces: Callable[[], Iterator[Pulses]]
    tick_s: float
    kev_per_unit: float | None = None
    """None for raw channels."""
    intervals: bool = False
    """Whether each time counts from the previous event."""
    has_inputs: bool = False


def event_runs(
    pulses: PulseList, options: ReadOptions, notes: Iterable[str] = (), **fields: Any
) -> list[Recording]:
    """One run, unless the file holds the raw channels of detectors whose spectra differ."""
    wanted, notes = options.digitiser_channel, list(notes)
    if wanted and wanted != ALL_INPUTS:
        require(pulses.has_inputs, "the file names no inputs for --digitiser-channel to pick from")
        return [_recording(pulses, partial(picked, wanted), notes, **fields)]
    if wanted or not pulses.has_inputs or pulses.kev_per_unit:
        return [_recording(pulses, None, notes, **fields)]
    heights = _first_heights(pulses)
    names = ", ".join(map(input_name, heights))
    known = list(heights)
    if alike(list(heights.values())):
        if len(known) > 1:
            notes.append(f"inputs {names} have the same spectrum, and are summed")
        return [_recording(pulses, partial(among, known, None), notes, **fields)]
    note = (
        f"this is input {{}} of {names}, whose spectra differ; --digitiser-channel "
        f"{ALL_INPUTS} sums them"
    )
    return [
        _recording(
            pulses,
            partial(among, known, one),
            [*notes, note.format(input_name(one))],
            run=run,
            **fields,
        )
        for run, one in enumerate(known)
    ]


def raw_chunks(
    pulses: PulseList, notes: list[str], choose: Callable[..., Iterator[Pulses]] | None = None
) -> Iterator[RawEvents]:
    pieces = _valid(pulses, notes)
    pieces = choose(pieces) if choose else pieces
    return observed(in_order(_unwrapped(pieces, pulses.tick_s, notes), notes), notes)


def _recording(
    pulses: PulseList,
    choose: Callable[..., Iterator[Pulses]] | None,
    notes: list[str],
    **fields: Any,
) -> Recording:
    raw = partial(raw_chunks, pulses, notes, choose)
    kev_per_unit = pulses.kev_per_unit
    if kev_per_unit is None:
        return from_channels(raw, None, notes=notes, **fields)

    def chunks() -> Iterator[Events]:
        for one in raw():
            as_is = kev_per_unit == 1 and one.channel.dtype.kind == "f"
            kev = one.channel if as_is else one.channel * np.float64(kev_per_unit)
            yield Events(one.time_ns, kev, one.start_ns, one.stop_ns, one.columns, one.live_share)

    return Recording(chunks, notes=notes, **fields)


def _valid(pulses: PulseList, notes: list[str]) -> Iterator[Pulses]:
    """The usable events, with their times in nanoseconds."""
    low, high = (-_MOST_ENERGY, _MOST_ENERGY) if pulses.kev_per_unit else (0, MAX_CHANNELS)
    tick_s = SECONDS["ns"] if pulses.intervals else pulses.tick_s

    def usable(ticks: Numbers, height: Numbers) -> Flags:
        return countable(ticks, tick_s) & (height >= low) & (height < high)

    clock = IntervalClock(pulses.tick_s)
    for piece in pulses.pieces():
        if not len(piece.ticks):
            continue
        # An event that is left out still moves the clock on.
        piece = piece._replace(ticks=clock.times_ns(piece.ticks)) if pulses.intervals else piece
        if not usable(*(np.array([x.min(), x.max()]) for x in piece[:2])).all():
            most = len(piece.ticks) / 10 + 1
            require(
                (piece.height >= high).sum() <= most,
                f"the pulse heights go beyond the limit of {high:,.0f}",
            )
            require(
                (~countable(piece.ticks, tick_s) & ~np.isnan(piece.ticks)).sum() <= most,
                "the times are too large to be true; check --time-unit",
            )
            good = usable(*piece[:2])
            if not (good | (np.isnan(piece.ticks) & np.isnan(piece.height))).all():
                add_note(notes, "events with a missing or impossible time or height are left out")
            piece = piece.part(good)
        if len(piece.ticks):
            yield piece._replace(ticks=nanoseconds(piece.ticks, tick_s))


def _unwrapped(pieces: Iterable[Pulses], tick_s: float, notes: list[str]) -> Iterator[Piece]:
    """Each input has a counter of its own, and is in order only by itself."""
    clocks: dict[int, CounterClock] = defaultdict(partial(CounterClock, tick_s))
    for piece in pieces:
        for number, own in by_input(piece):
            shown_ns = piece.ticks[own]
            if (time_ns := clocks[number].times_ns(shown_ns)) is not shown_ns:
                piece.ticks[own] = time_ns
        yield Piece(*piece)
    for clock in clocks.values():
        if clock.period_ns:
            add_note(notes, f"the clock wraps every {clock.period_ns / 1e9:.6g} s; that is undone")
    back_s = max((clock.longest_step_back_ns for clock in clocks.values()), default=0) / 1e9
    if back_s > _NOTED_STEP_BACK_S:
        add_note(
            notes,
            f"times step back by up to {back_s:.3g} s, and events are sorted by them; if the "
            "clock was reset, split the file there",
        )


def _first_heights(pulses: PulseList) -> dict[int, Numbers]:
    parts: dict[int, list[Numbers]] = defaultdict(list)
    for piece in islice(_valid(pulses, []), _SURVEYED_PIECES):
        for number, own in by_input(piece):
            parts[number].append(piece.height[own])
    require(parts, "the file holds no events")
    return {number: np.concatenate(parts[number]) for number in sorted(parts)}
