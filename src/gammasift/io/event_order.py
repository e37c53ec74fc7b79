"""Putting a stream of events in time order, and finding when it was observed."""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gammasift.core.arrays import Flags, Ints, Numbers
from gammasift.core.channels import DETECTOR_COLUMN, RawEvents
from gammasift.core.checks import MAX_DURATION_S, require
from gammasift.io.event_clock import is_sorted

WINDOW_EVENTS = 1 << 21
"""How far out of order an event may be."""
PIECE_EVENTS = 1 << 18
_LEAST_PIECE_EVENTS = 4096
_MOST_STRAYS, _NEIGHBOURS = 16, 64
_LEAST_SILENCE_NS = 5 * 10**9
_STRAY_NOTE = "events with a wild time, far from all the others, are left out"


class Piece(NamedTuple):
    time_ns: Ints
    height: Numbers
    inputs: Numbers | None = None

    def part(self, which: slice | Numbers) -> "Piece":
        inputs = None if self.inputs is None else self.inputs[which]
        return Piece(self.time_ns[which], self.height[which], inputs)

    def observed(self, start_ns: int, stop_ns: int, live_share: float = 1.0) -> RawEvents:
        columns = {} if self.inputs is None else {DETECTOR_COLUMN: self.inputs}
        return RawEvents(self.time_ns, self.height, start_ns, stop_ns, columns, live_share)


def add_note(notes: list[str], note: str) -> None:
    """A file is read as often as its data is asked for."""
    if note not in notes:
        notes.append(note)


def in_order(pieces: Iterable[Piece], notes: list[str]) -> Iterator[Piece]:
    """Holds back a window of events, so that memory doesn't grow with the file."""
    held: deque[Piece] = deque()
    released_ns, strays = np.iinfo(np.int64).min, 0
    for piece in pieces:
        if (earliest_ns := piece.time_ns.min()) < released_ns:
            late = piece.time_ns < released_ns
            strays += int(late.sum())
            require(
                strays <= _MOST_STRAYS,
                f"events are out of order by more than {WINDOW_EVENTS:,} rows; sort them by "
                "time, or read one input with --digitiser-channel",
            )
            add_note(notes, _STRAY_NOTE)
            piece = piece.part(~late)
            earliest_ns = piece.time_ns.min(initial=held[-1].time_ns[-1])
        mixed = [piece]
        # Short pieces are joined too, so that each has enough events to judge its ends by.
        while held and (
            held[-1].time_ns[-1] > earliest_ns
            or min(len(held[-1].time_ns), sum(len(x.time_ns) for x in mixed)) < _LEAST_PIECE_EVENTS
        ):
            mixed.insert(0, held.pop())
        held.extend(mixed if len(mixed) == 1 and is_sorted(piece.time_ns) else _merged(mixed))
        while sum(len(one.time_ns) for one in held) - len(held[0].time_ns) >= WINDOW_EVENTS:
            released_ns = int(held[0].time_ns[-1])
            yield held.popleft()
    yield from held


def _merged(pieces: list[Piece]) -> list[Piece]:
    columns = [one for one in zip(*pieces, strict=True) if one[0] is not None]
    whole = Piece(*map(np.concatenate, columns))
    order = np.argsort(whole.time_ns, kind="stable")
    return [whole.part(part) for part in np.array_split(order, len(order) // PIECE_EVENTS + 1)]


def observed(pieces: Iterable[Piece], notes: list[str]) -> Iterator[RawEvents]:
    """Chunks that join. A silence that chance can't explain is an empty one with no live time."""
    origin_ns = clock_ns = None
    for piece in _without_strays(pieces, notes):
        time_ns = piece.time_ns
        if origin_ns is None or clock_ns is None:
            # A clock that reads almost nothing at the first event was started with the run.
            origin_ns = clock_ns = 0 if 0 <= time_ns[0] < _LEAST_SILENCE_NS else int(time_ns[0])
        require(int(time_ns[-1]) - origin_ns <= MAX_DURATION_S * 10**9, "a run is over 30 days")
        resumptions = _resumptions(time_ns, clock_ns).tolist()
        for first, end in pairwise(sorted({0, *resumptions, len(time_ns)})):
            part = piece.part(slice(first, end))
            if first or resumptions[:1] == [0]:
                resumed_ns = int(part.time_ns[0])
                yield piece.part(slice(0)).observed(clock_ns, resumed_ns, live_share=0)
                clock_ns = resumed_ns
            yield part.observed(clock_ns, int(part.time_ns[-1]))
            clock_ns = int(part.time_ns[-1])
    require(origin_ns is not None, "the file holds no events")


def _resumptions(time_ns: Ints, before_ns: int) -> Ints:
    """The events that end a silence."""
    # A glance at every 64th event clears nearly all pieces.
    glance_ns = np.diff(time_ns[::64], prepend=before_ns, append=time_ns[-1])
    if glance_ns.max() < _LEAST_SILENCE_NS:
        return np.zeros(0, np.int64)
    steps_ns = np.diff(time_ns, prepend=before_ns)
    # At a steady rate, a pause of 30 times the ninth decile has a chance of one in 1e30.
    usual_ns = float(np.percentile(steps_ns[1:], 90, method="lower")) if len(time_ns) > 1 else 0
    long = np.flatnonzero(steps_ns > max(_LEAST_SILENCE_NS, 30 * usual_ns))
    # The rate may have fallen a thousandfold, as on an air filter, so its neighbours judge too.
    first = np.clip(long - _NEIGHBOURS // 2, 0, max(len(steps_ns) - _NEIGHBOURS, 0))
    near_ns = steps_ns[first[:, None] + np.arange(min(_NEIGHBOURS, len(steps_ns)))]
    is_silence: Flags = steps_ns[long] > 100 * np.quantile(near_ns, 0.5, axis=1, method="lower")
    return long[is_silence]


def _without_strays(pieces: Iterable[Piece], notes: list[str]) -> Iterator[Piece]:
    """Sorting has moved wild times to the two ends."""

    def trimmed(piece: Piece, at_start: bool) -> Piece:
        count = len(piece.time_ns)
        breaks = _resumptions(piece.time_ns, int(piece.time_ns[0]))
        strays = breaks if at_start else count - breaks
        most = int(strays[strays <= min(_MOST_STRAYS, count // 10)].max(initial=0))
        if most:
            add_note(notes, _STRAY_NOTE)
        return piece.part(slice(most, None) if at_start else slice(count - most))

    previous = None
    for piece in pieces:
        if previous is not None:
            yield previous
        previous = trimmed(piece, at_start=True) if previous is None else piece
    if previous is not None:
        yield trimmed(previous, at_start=False)
