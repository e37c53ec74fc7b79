"""A recording of any length as a few spectra, at the full resolution of its channels."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from gammasift.binning.energy import rebin
from gammasift.core.arrays import Floats, Ints, Numbers
from gammasift.core.channels import RawEvents, RawWaterfall
from gammasift.core.checks import require
from gammasift.core.data import Events, Waterfall

Chunk = Events | RawEvents | Waterfall | RawWaterfall
TAG_COLUMN = "tag"
"""Events with this column are tallied apart for each of its values, which count from 0."""

_MOST_BINS = 1 << 16
_FINEST_KEV, _HIGHEST_KEV = 0.2, 4000.0
_SHORTEST_SLICE_S = 2.0**-4


@dataclass(frozen=True, eq=False)
class Tally:
    counts: Floats
    """As [slice of time, tag, bin]."""
    edges: Floats
    """In keV or in channels, as the chunks were."""
    time_edges_s: Floats
    """From the start of the recording."""
    live_s: Floats

    @cached_property
    def total(self) -> Floats:
        return np.asarray(self.counts.sum(axis=(0, 1)))


def heights(events: Events | RawEvents) -> Numbers:
    return events.energy_kev if isinstance(events, Events) else events.channel


def tally(chunks: Iterable[Chunk], most_slices: int = 1, tags: int = 1) -> Tally:
    """One pass, in memory that doesn't grow with the recording."""
    slices, chunk = _Slices(most_slices, tags), None
    for chunk in chunks:
        if isinstance(chunk, Events | RawEvents):
            slices.add_events(chunk)
        else:
            slices.add_rows(chunk)
    tops = [np.flatnonzero(one.any(axis=0)).max(initial=-1) for one in slices.counts.values()]
    require(max(tops, default=-1) >= 0, "the file holds no counts")
    # A digitiser's range isn't stored, and its top code collects whatever saturates.
    bins = max(tops) if isinstance(chunk, RawEvents) else len(slices.edges) - 1
    used = np.union1d(np.flatnonzero(slices.live_s), list(slices.counts)).astype(int).tolist()
    counts = np.array([slices.counts.get(at, np.zeros((tags, bins)))[:, :bins] for at in used])
    time_edges_s = np.append(slices.start_s[used], slices.stop_s)
    return Tally(counts, slices.edges[: bins + 1], time_edges_s, slices.live_s[used])


def bin_numbers(values: Numbers, edges: Floats) -> Ints:
    """`edges` are even. What lies outside them, or is no number, is in a bin past the last."""
    place, bins = (values - edges[0]) / (edges[1] - edges[0]), len(edges) - 1
    place[~((place >= 0) & (place < bins))] = bins
    return np.asarray(place.astype(np.intp))


class _Slices:
    """Slices of equal length, which join in pairs whenever the recording outgrows them."""

    def __init__(self, most: int, tags: int) -> None:
        self._most, self._tags, self._width_s = most, tags, _SHORTEST_SLICE_S
        self._origin_ns: int | None = None
        self.counts: dict[int, Floats] = {}
        self.edges: Floats = np.zeros(0)
        self.live_s, self.start_s, self.stop_s = np.zeros(most), np.full(most, np.inf), 0.0

    def add_events(self, chunk: Events | RawEvents) -> None:
        self._origin_ns = origin_ns = chunk.start_ns if self._origin_ns is None else self._origin_ns
        start_s, stop_s = (chunk.start_ns - origin_ns) / 1e9, (chunk.stop_ns - origin_ns) / 1e9
        first, last = self._numbers(np.array([start_s, stop_s]), stop_s).tolist()
        inner_s = np.arange(first + 1, last + 1) * self._width_s
        times_s = np.r_[start_s, inner_s, stop_s]
        self._observe(np.arange(first, last + 1), times_s, np.diff(times_s) * chunk.live_share)
        if not len(values := heights(chunk)):
            return
        if not len(self.edges):
            self.edges = _event_edges(values, isinstance(chunk, Events))
        cell, size = bin_numbers(values, self.edges), len(self.edges)
        if self._tags > 1:
            cell += size * chunk.columns[TAG_COLUMN].astype(np.intp)
        cuts = np.searchsorted(chunk.time_ns, origin_ns + (inner_s * 1e9).astype(np.int64))
        for at, (low, high) in enumerate(pairwise([0, *cuts.tolist(), len(cell)]), first):
            if high > low:
                counts = np.bincount(cell[low:high], minlength=self._tags * size)
                self._add(at, counts.reshape(self._tags, size)[:, :-1])

    def add_rows(self, chunk: Waterfall | RawWaterfall) -> None:
        if self._origin_ns is None:
            self._origin_ns = round(chunk.time_edges_s[0] * 1e9)
        times_s = np.maximum(chunk.time_edges_s - self._origin_ns / 1e9, 0)
        numbers = self._numbers(times_s[:-1], float(times_s[-1]))
        self._observe(numbers, times_s, chunk.live_s)
        if isinstance(chunk, RawWaterfall):  # the last channel may be overflow
            counts, edges = chunk.counts[:, :-1], np.arange(float(chunk.counts.shape[1]))
        else:
            counts, edges = chunk.counts, chunk.energy_edges_kev
        self.edges = self.edges if len(self.edges) else edges
        is_same = np.array_equal(edges, self.edges)
        used, firsts = np.unique(numbers, return_index=True)
        for at, (low, high) in zip(used.tolist(), pairwise([*firsts, len(numbers)]), strict=True):
            rows = counts[low:high].sum(axis=0, dtype=np.float64)
            self._add(at, (rows if is_same else rebin(rows, edges, self.edges))[None])

    def _numbers(self, times_s: Floats, stop_s: float) -> Ints:
        while stop_s >= self._most * self._width_s:
            self._width_s *= 2
            counts, self.counts = self.counts, {}
            for at, one in counts.items():
                self._add(at // 2, one)
            halves, starts_s = np.arange(self._most) // 2, self.start_s
            self.live_s = np.bincount(halves, self.live_s, self._most).astype(np.float64)
            self.start_s = np.full(self._most, np.inf)
            np.minimum.at(self.start_s, halves, starts_s)
        self.stop_s = stop_s
        return (times_s // self._width_s).astype(np.intp)

    def _observe(self, numbers: Ints, time_edges_s: Floats, live_s: Floats) -> None:
        np.add.at(self.live_s, numbers, live_s)
        np.minimum.at(self.start_s, numbers, time_edges_s[:-1])

    def _add(self, at: int, counts: Numbers) -> None:
        if at not in self.counts:
            self.counts[at] = np.zeros(counts.shape)
        self.counts[at] += counts


def _event_edges(values: Numbers, is_kev: bool) -> Floats:
    """Bins that match the steps which the values come in, as a comb would look like peaks."""
    finite = values[np.isfinite(values)][:200_000]
    distinct = np.unique(finite).astype(np.float64)
    step = float(np.median(np.diff(distinct))) if len(distinct) > 1 else 1.0
    is_stepped = len(distinct) < len(finite) / 2
    if is_kev:
        width = step * np.ceil(_FINEST_KEV / step) if is_stepped else _FINEST_KEV
        first = (distinct[0] - step / 2) % width if is_stepped else 0.0
        return np.arange(first, _HIGHEST_KEV + width, width)
    top = 4 * float(np.quantile(finite, 0.999)) + 1 if len(finite) else 1.0
    if values.dtype.kind in "iu":
        step = step if is_stepped else 1.0
        return np.arange(_MOST_BINS + 1) * float(step * np.ceil(top / step / _MOST_BINS))
    width = max(top / _MOST_BINS, 1e-12)
    return np.arange(_MOST_BINS + 1) * (step * np.ceil(width / step) if is_stepped else width)
