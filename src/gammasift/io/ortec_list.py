"""ORTEC's .Lis files in the PRO List style."""

import struct
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import pairwise

import numpy as np

from gammasift.binning.scale import from_channels
from gammasift.core.arrays import Floats, Ints
from gammasift.core.channels import RawEvents
from gammasift.core.checks import MAX_CHANNELS, require
from gammasift.core.data import Recording
from gammasift.io.dates import from_seconds
from gammasift.io.event_inputs import Pulses
from gammasift.io.event_runs import PulseList, raw_chunks
from gammasift.io.headings import KEV, SECONDS
from gammasift.io.scales import from_polynomial
from gammasift.io.source import Source, as_text

_HEADER = struct.Struct("<4xid80x9s16s80s?4s3f13xi4xff9x")
_PRO_LIST = 2
_EVENT, _REAL_TIME, _LIVE_TIME = 3, 2, 1  # a word's top two bits
_EVENT_TICK_NS, _CLOCK_TICK_NS = 200, 10_000_000
# Live time comes in 10 ms ticks, which over a shorter span would add noise to the count rate.
_TICKS_PER_LIVE_SHARE = 500
_FIRST_DAY = datetime(1899, 12, 30)


def read_lis(source: Source) -> list[Recording]:
    require(len(source.head) >= _HEADER.size, "the ORTEC list file is truncated")
    style, days, model, serial, title, calibrated, unit, *rest = _HEADER.unpack_from(source.head)
    *coefficients, channels, real_s, _ = rest
    require(
        style == _PRO_LIST,
        f"ORTEC list files are read in the PRO List style (2), and this has style {style}; "
        "save it as a spectrum",
    )
    require(0 <= channels <= MAX_CHANNELS, f"a spectrum has over {MAX_CHANNELS:,} channels")
    kev_per_unit = KEV.get(_text(unit).lower(), 1.0) * calibrated
    polynomial = [kev_per_unit * one for one in coefficients]
    scale = from_polynomial(polynomial, channels or 1 << 14)
    real_ns, live_ns = _live_clock(source)
    notes = []
    if real_ns[-1] / 1e9 + 1 < real_s:
        notes.append(f"the file is cut short: it holds {real_ns[-1] / 1e9:.0f} s of {real_s:.0f} s")
    pulses = PulseList(lambda: _pulses(source), SECONDS["ns"])
    recording = from_channels(
        lambda: _with_live_time(raw_chunks(pulses, notes), real_ns, live_ns),
        scale,
        format="ORTEC list mode",
        description=" ".join(filter(None, map(_text, (model, serial, title)))),
        started=from_seconds(days * 86_400, _FIRST_DAY),
        notes=notes,
    )
    return [recording]


def _text(field: bytes) -> str:
    return as_text(field.partition(b"\0")[0]).strip()


def _words(source: Source) -> Iterator[tuple[Ints, Ints]]:
    """Each word's kind, and its other 30 bits."""
    for block in source.blocks(1 << 21, _HEADER.size):
        require(len(block) % 4 == 0, "the ORTEC list file is truncated: it ends inside a word")
        words = np.frombuffer(block, "<u4")
        yield words >> 30, (words & 0x3FFF_FFFF).astype(np.int64)


def _latest(kinds: Ints, values: Ints, kind: int, before: int) -> Ints:
    """For every word, the value of the last word of one kind."""
    is_kind = kinds == kind
    return np.asarray(np.append(before, values[is_kind])[np.cumsum(is_kind)])


def _pulses(source: Source) -> Iterator[Pulses]:
    now = 0
    for kinds, values in _words(source):
        real = _latest(kinds, values, _REAL_TIME, now)
        now, events = int(real[-1]), kinds == _EVENT
        time_ns = real[events] * _CLOCK_TICK_NS + (values[events] & 0xFFFF) * _EVENT_TICK_NS
        yield Pulses(time_ns, values[events] >> 16)


def _live_clock(source: Source) -> tuple[Floats, Floats]:
    """Real and live nanoseconds, every few seconds and at the end."""
    marks, last, live_now = [(0, 0)], (0, 0), 0
    for kinds, values in _words(source):
        live = _latest(kinds, values, _LIVE_TIME, live_now)
        live_now, stamps = int(live[-1]), kinds == _REAL_TIME
        pairs = np.column_stack([values[stamps], live[stamps]])
        marks += map(tuple, pairs[pairs[:, 0] % _TICKS_PER_LIVE_SHARE == 0].tolist())
        last = tuple(pairs[-1].tolist()) if len(pairs) else last
    real, live_ticks = np.array(sorted(dict([*marks, last]).items()), float).T
    return real * _CLOCK_TICK_NS, (live_ticks if live_now else real) * _CLOCK_TICK_NS


def _with_live_time(
    chunks: Iterable[RawEvents], real_ns: Floats, live_ns: Floats
) -> Iterator[RawEvents]:
    shares = np.clip(np.diff(live_ns) / np.diff(real_ns), 0, 1).tolist() or [1.0]
    for chunk in chunks:
        first, end = np.searchsorted(real_ns, [chunk.start_ns, chunk.stop_ns], "right").tolist()
        cuts_ns = real_ns[first:end].astype(np.int64).tolist()
        spans = pairwise([chunk.start_ns, *cuts_ns, chunk.stop_ns])
        parts = pairwise([0, *np.searchsorted(chunk.time_ns, cuts_ns), len(chunk.time_ns)])
        for mark, (span, part) in enumerate(zip(spans, parts, strict=True), first - 1):
            share = shares[min(mark, len(shares) - 1)] * chunk.live_share
            own = slice(*part)
            yield RawEvents(chunk.time_ns[own], chunk.channel[own], *span, live_share=share)
