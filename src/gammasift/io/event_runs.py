"""Pulses as a file lists them, to recordings: the one path for every event format but RADAI."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from gammasift.binning.scale import from_channels
from gammasift.core.arrays import Flags, Numbers
from gammasift.core.channels import RawEvents
from gammasift.core.checks import MAX_CHANNELS, require
from gammasift.core.data import Events, Recording
from gammasift.io.event_clock import CounterClock, IntervalClock, countable, nanoseconds
from gammasift.io.event_order import Piece, add_note, in_order, observed
from gammasift.io.options import ALL_INPUTS, ReadOptions

_INPUTS_PER_BOARD = 1 << 16
_MOST_INPUTS = 256
_SURVEYED_PIECES = 2
_NOTED_STEP_BACK_S = 1.0
_MOST_ENERGY = 1e12


class Pulses(NamedTuple):
    ticks: Numbers
    height: Numbers
    """A channel, or an energy."""
    inputs: Numbers | None = None
    """Which input of a digitiser each came from."""

    def part(self, which: Flags) -> "Pulses":
        inputs = None if self.inputs is None else self.inputs[which]
        return Pulses(self.ticks[which], self.height[which], inputs)


@dataclass(frozen=True)
class PulseList:
    pieces: Callable[[], Iterator[Pulses]]
    tick_s: float
    kev_per_unit: float | None = None
    """None for raw channels."""
    intervals: bool = False
    """Whether each time counts from the previous event."""
    has_inputs: bool = False


def input_numbers(board: Numbers, channel: Numbers) -> Numbers:
    return (
        np.asarray(board.astype(np.float64) * _INPUTS_PER_BOARD + channel)
        if board.any()
        else channel
    )


def event_runs(
    pulses: PulseList, options: ReadOptions, notes: Iterable[str] = (), **fields: Any
) -> list[Recording]:
    """One run, unless the file holds the raw channels of detectors whose spectra differ."""
    wanted, notes = options.digitiser_channel, list(notes)
    if wanted not in (None, ALL_INPUTS):
        assert wanted is not None
        require(pulses.has_inputs, "the file names no inputs for --digitiser-channel to pick from")
        board, _, channel = wanted.rpartition(":")
        number = int(board or 0) * _INPUTS_PER_BOARD + int(channel)
        return [_recording(pulses, partial(_picked, number), notes, **fields)]
    if wanted or not pulses.has_inputs or pulses.kev_per_unit:
        return [_recording(pulses, None, notes, **fields)]
    heights = _first_heights(pulses)
    names = ", ".join(map(_name, heights))
    known = list(heights)
    if _alike(list(heights.values())):
        if len(known) > 1:
            notes.append(f"inputs {names} have the same spectrum, and are summed")
        return [_recording(pulses, partial(_among, known, None), notes, **fields)]
    note = (
        f"this is input {{}} of {names}, whose spectra differ; --digitiser-channel "
        f"{ALL_INPUTS} sums them"
    )
    return [
        _recording(
            pulses,
            partial(_among, known, one),
            [*notes, note.format(_name(one))],
            run=run,
            **fields,
        )
        for run, one in enumerate(known)
    ]


def raw_chunks(
    pulses: PulseList, notes: list[str], choose: Callable[..., Iterator[Pulses]] | None = None
) -> Iterator[RawEvents]:
    pieces = _valid(pulses, notes)
    if pulses.intervals:  # they count from the previous event of any input
        clock = IntervalClock()
        pieces = (one._replace(ticks=clock.times_ns(one.ticks)) for one in pieces)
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
            yield Events(one.time_ns, kev, one.start_ns, one.stop_ns, live_share=one.live_share)

    return Recording(chunks, notes=notes, **fields)


def _valid(pulses: PulseList, notes: list[str]) -> Iterator[Pulses]:
    """The usable events, with their times in nanoseconds."""
    low, high = (-_MOST_ENERGY, _MOST_ENERGY) if pulses.kev_per_unit else (0, MAX_CHANNELS)

    def usable(ticks: Numbers, height: Numbers) -> Flags:
        return countable(ticks, pulses.tick_s) & (height >= low) & (height < high)

    for piece in pulses.pieces():
        if not len(piece.ticks):
            continue
        if not usable(*(np.array([x.min(), x.max()]) for x in piece[:2])).all():
            most = len(piece.ticks) / 10 + 1
            require(
                (piece.height >= high).sum() <= most,
                f"the pulse heights go beyond the limit of {high:,.0f}",
            )
            require(
                (~countable(piece.ticks, pulses.tick_s) & ~np.isnan(piece.ticks)).sum() <= most,
                "the times are too large to be true; check --time-unit",
            )
            good = usable(*piece[:2])
            if not (good | (np.isnan(piece.ticks) & np.isnan(piece.height))).all():
                add_note(notes, "events with a missing or impossible time or height are left out")
            piece = piece.part(good)
        if len(piece.ticks):
            yield piece._replace(ticks=nanoseconds(piece.ticks, pulses.tick_s))


def _by_input(piece: Pulses) -> Iterator[tuple[int, Flags | slice]]:
    inputs = piece.inputs
    if inputs is None:
        yield 0, slice(None)
        return
    low, high = inputs.min(), inputs.max()
    require(0 <= low <= high < 2**32, "an event's input number is missing or impossible")
    if low == high:
        yield int(low), slice(None)
        return
    numbers = np.unique(inputs).tolist()
    require(len(numbers) <= _MOST_INPUTS, f"the file has over {_MOST_INPUTS} inputs")
    for number in numbers:
        yield int(number), inputs == number


def _unwrapped(pieces: Iterable[Pulses], tick_s: float, notes: list[str]) -> Iterator[Piece]:
    """Each input has a counter of its own, and is in order only by itself."""
    clocks: dict[int, CounterClock] = defaultdict(partial(CounterClock, tick_s))
    for piece in pieces:
        for number, own in _by_input(piece):
            shown_ns = piece.ticks[own]
            if (time_ns := clocks[number].times_ns(shown_ns)) is not shown_ns:
                piece.ticks[own] = time_ns
        yield Piece(piece.ticks, piece.height)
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


def _picked(number: int, pieces: Iterable[Pulses]) -> Iterator[Pulses]:
    seen: set[int] = set()
    for piece in pieces:
        for one, own in _by_input(piece):
            seen.add(one)
            if one == number:
                yield piece if isinstance(own, slice) else piece.part(own)
    names = ", ".join(map(_name, sorted(seen)[:_MOST_INPUTS]))
    require(number in seen, f"--digitiser-channel names no input of the file, which has {names}")


def _among(known: list[int], wanted: int | None, pieces: Iterable[Pulses]) -> Iterator[Pulses]:
    for piece in pieces:
        for number, own in _by_input(piece):
            require(
                number in known,
                f"input {_name(number)} appears only far into the file; give "
                f"--digitiser-channel with one input, or with {ALL_INPUTS}",
            )
            if number == wanted:
                yield piece if isinstance(own, slice) else piece.part(own)
        if wanted is None:
            yield piece


def _name(number: int) -> str:
    board, channel = divmod(number, _INPUTS_PER_BOARD)
    return f"{board}:{channel}" if board else str(channel)


def _first_heights(pulses: PulseList) -> dict[int, Numbers]:
    parts: dict[int, list[Numbers]] = defaultdict(list)
    for piece in islice(_valid(pulses, []), _SURVEYED_PIECES):
        for number, own in _by_input(piece):
            parts[number].append(piece.height[own])
    require(parts, "the file holds no events")
    return {number: np.concatenate(parts[number]) for number in sorted(parts)}


def _alike(heights: list[Numbers]) -> bool:
    """Whether a chi-squared test finds one spectrum in all, so that summing blurs nothing."""
    if len(heights) == 1:
        return True
    pooled = np.concatenate(heights)
    bins = int(np.clip(len(pooled) / len(heights) / 20, 8, 512))
    edges = np.unique(np.quantile(pooled, np.linspace(0, 1, bins + 1)[1:-1], method="lower"))
    counts = np.array([np.bincount(edges.searchsorted(x), minlength=bins) for x in heights])
    counts = counts[:, counts.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(pooled)
    freedom = (len(counts) - 1) * (counts.shape[1] - 1)
    return bool(
        ((counts - expected) ** 2 / expected).sum() < freedom + 5 * (2 * freedom) ** 0.5 + 10
    )
