"""Tagging each germanium pulse by what the other detectors saw with it, and just after."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TypeVar

import numpy as np

from gammasift.binning.tally import TAG_COLUMN, heights, tally
from gammasift.core.arrays import Flags, Ints, Numbers
from gammasift.core.channels import DETECTOR_COLUMN, RawEvents
from gammasift.core.data import Events
from gammasift.core.errors import InputError
from gammasift.identify.detectors import germanium_bumps
from gammasift.identify.spectrum import Spectrum
from gammasift.identify.widths import find_bumps

ALONE, PROMPT, DELAYED, CONTROL = range(4)
"""`CONTROL` is alone but for a pulse just before it, and shows how often chance gives `DELAYED`."""
TAGS = 4
PROMPT_NS = 1_000
DELAYED_NS = 600_000
"""Po-214 follows Bi-214 within this time in 92% of decays."""

_SURVEYED_CHUNKS, _MOST_DETECTORS = 4, 32
_WIDEST_CHANNELS = 128

Pulses = TypeVar("Pulses", Events, RawEvents)


def germanium_inputs(chunks: Iterable[Pulses]) -> tuple[list[int], list[int]]:
    """The inputs whose first events show narrow peaks, and the others."""
    first = list(islice(chunks, _SURVEYED_CHUNKS))
    columns = [one.columns[DETECTOR_COLUMN] for one in first if DETECTOR_COLUMN in one.columns]
    inputs = np.unique(np.concatenate(columns)).astype(int).tolist() if columns else []
    if not 1 < len(inputs) <= _MOST_DETECTORS:
        return [], []

    def is_germanium(number: int) -> bool:
        try:
            own = tally(part(one, one.columns[DETECTOR_COLUMN] == number) for one in first)
        except InputError:
            return False
        spectrum = Spectrum(own.total, own.edges)
        bumps = find_bumps(spectrum, _WIDEST_CHANNELS)
        return len(germanium_bumps(bumps, spectrum, isinstance(first[0], RawEvents)).position) > 0

    narrow = list(filter(is_germanium, inputs))
    return narrow, [one for one in inputs if one not in narrow]


def part(events: Pulses, which: Flags | slice | Ints, **more: Numbers) -> Pulses:
    columns = {name: one[which] for name, one in events.columns.items()} | more
    time_ns, span = events.time_ns[which], (events.start_ns, events.stop_ns)
    return type(events)(time_ns, heights(events)[which], *span, columns, events.live_share)


def tagged(chunks: Iterable[Pulses], germanium: list[int]) -> Iterator[Pulses]:
    """The germanium's events. Each chunk looks into its neighbours, so cuts change nothing."""
    before_ns: Ints = np.zeros(0, np.int64)
    before_inputs: Numbers = np.zeros(0, np.uint8)
    waiting: list[Pulses] = []
    for chunk in chain(chunks, [None]):
        waiting += [] if chunk is None else [chunk]
        while waiting and (chunk is None or chunk.stop_ns > waiting[0].stop_ns + DELAYED_NS):
            own: Pulses = waiting.pop(0)
            near: list[Pulses] = [own] + [_until(one, own.stop_ns + DELAYED_NS) for one in waiting]
            time_ns = np.concatenate([before_ns, *(one.time_ns for one in near)])
            inputs = np.concatenate(
                [before_inputs, *(one.columns[DETECTOR_COLUMN] for one in near)]
            )
            tag = np.full(len(own.time_ns), -1, np.int8)
            for number in germanium:
                here = np.flatnonzero(own.columns[DETECTOR_COLUMN] == number)
                tag[here] = _tags(own.time_ns[here], time_ns[inputs != number])
            kept = np.flatnonzero(tag >= 0)
            yield part(own, kept, **{TAG_COLUMN: tag[kept]})
            stop = len(before_ns) + len(own.time_ns)
            recent = slice(np.searchsorted(time_ns, own.stop_ns - DELAYED_NS), stop)
            before_ns, before_inputs = time_ns[recent], inputs[recent]


def _until(events: Pulses, time_ns: int) -> Pulses:
    return part(events, slice(np.searchsorted(events.time_ns, time_ns, "right")))


def _tags(time_ns: Ints, others_ns: Ints) -> Ints:
    others_ns = np.r_[np.iinfo(np.int64).min, others_ns, np.iinfo(np.int64).max]
    following = np.searchsorted(others_ns, time_ns - PROMPT_NS)
    is_prompt = others_ns[following] <= time_ns + PROMPT_NS
    tag = np.where(is_prompt, PROMPT, CONTROL * (others_ns[following - 1] >= time_ns - DELAYED_NS))
    following[is_prompt] = np.searchsorted(others_ns, time_ns[is_prompt] + PROMPT_NS, "right")
    return np.where(others_ns[following] <= time_ns + DELAYED_NS, DELAYED, tag)
