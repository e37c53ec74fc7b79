"""From a recording to a tally on a known scale, for counting."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from gammasift.binning.tally import TAG_COLUMN, Tally, bin_numbers, heights, tally
from gammasift.core.arrays import Floats
from gammasift.core.channels import RawEvents
from gammasift.core.checks import require
from gammasift.core.data import Events, Recording
from gammasift.core.errors import InputError, naming_file
from gammasift.counting.method import PLACE_COLUMN, Counted
from gammasift.counting.shape import Known, NoPeaksError, PeakShape, shape_of
from gammasift.counting.tags import TAGS, germanium_inputs, tagged
from gammasift.identify.setting import Question
from gammasift.identify.spectrum import Spectrum
from gammasift.io.event_inputs import input_name
from gammasift.pipelines.scaling import Scaling
from gammasift.pipelines.spectra import scaled, stored_scale

_SLICES = 64
_SURE_POSITION = 0.3
_CHECKED_KEV, _FAR_OFF = np.array([300.0, 1500.0]), 0.02


@dataclass(frozen=True, eq=False)
class Tallied:
    """A recording whose peaks are yet to be looked at."""

    tally: Tally
    is_raw: bool
    is_timed: bool
    description: str
    events: Callable[[Floats], Iterator[Events]] | None
    """Given the true energies of the tally's edges."""
    notes: tuple[str, ...]

    @property
    def spectrum(self) -> Spectrum:
        return Spectrum(self.tally.total, self.tally.edges, float(self.tally.live_s.sum()))

    def with_shape(self, shape: PeakShape) -> Counted:
        return Counted(
            self.tally, shape, self.events and partial(self.events, shape.kev(self.tally.edges))
        )


@dataclass(frozen=True, eq=False)
class Sample:
    """A run that is ready to be asked about any nuclide."""

    counted: Counted
    blank: Counted | None
    is_timed: bool
    started: datetime | None
    notes: tuple[str, ...]


Pair = tuple[Tallied, Counted | None]
"""A recording, and the same on its true scale if its own peaks show that."""


class Preparer:
    def __init__(self, scaling: Scaling, known: Known, sought_kev: Floats, tags: bool) -> None:
        """Without `tags`, the events of every detector stay together."""
        self._tags = tags
        self._scaling, self._known, self._sought_kev = scaling, known, sought_kev
        self._blank: Pair | None = None

    def set_blank(self, recording: Recording) -> None:
        self._blank = self._as_blank(recording)

    def prepared(self, recording: Recording) -> Sample:
        own, blank = _tallied(recording, self._scaling, self._tags), self._blank
        notes = [*own.notes]
        if blank is None and recording.background:
            try:
                require(own.is_timed, "the sample has no live time")
                blank = self._as_blank(recording.background)
            except InputError as error:
                notes.append(f"its stored background is not used: {error}")
        (own, counted), behind = self._on_scale(recording, own, self._known, blank), None
        notes += counted.shape.notes
        if blank:
            require(own.is_timed, "it has no live time, so a background can't be scaled to it")
            behind = blank[1]
            if not behind or behind.shape.uncertainty(self._sought_kev).max() > _SURE_POSITION:
                with naming_file("the background"):
                    behind = _shaped(blank[0], self._known, (own, counted))
            notes += [f"background: {note}" for note in (*blank[0].notes, *behind.shape.notes)]
        return Sample(counted, behind, own.is_timed, recording.started, tuple(notes))

    def _as_blank(self, recording: Recording) -> Pair:
        own = _tallied(recording, self._scaling, self._tags)
        require(own.is_timed, "it has no live time, so it can't be scaled to a sample")
        with suppress(NoPeaksError):
            return self._on_scale(recording, own, replace(self._known, is_vouched=False), None)
        return own, None

    def _on_scale(
        self, recording: Recording, own: Tallied, known: Known, blank: Pair | None
    ) -> tuple[Tallied, Counted]:
        """A scale that is far off may bend as no correction can, so it is dropped."""
        counted = _shaped(own, known, blank)
        stored_kev = counted.shape.scale.position(_CHECKED_KEV)
        if (
            recording.raw
            and not own.is_raw
            and np.abs(stored_kev / _CHECKED_KEV - 1).max() > _FAR_OFF
        ):
            with suppress(InputError):
                raw = _tallied(recording, Scaling("auto"), self._tags)
                found = _shaped(raw, known, blank)
                notes = ("its own energy scale is far off, and is not used", *found.shape.notes)
                return raw, replace(found, shape=replace(found.shape, notes=notes))
        return own, counted


def _tallied(recording: Recording, scaling: Scaling, tags: bool) -> Tallied:
    is_raw, recording = scaling.finds_scale_of(recording), scaling.applied(recording)
    calibration = stored_scale(recording) if recording.raw and not is_raw else None
    read: Callable[[], Iterator[Any]] = recording.raw or recording.chunks
    has_events, germanium, others = _first_look(read(), tags)

    def chunks() -> Iterator[Any]:
        return tagged(read(), germanium) if germanium else read()

    own = tally(chunks(), _SLICES, TAGS if germanium else 1)
    counted = scaled(own, calibration) if calibration else own
    is_timed, notes = bool(recording.timed and counted.live_s.any()), tuple(recording.notes)
    if not is_timed:
        counted = replace(counted, live_s=np.diff(counted.time_edges_s))
    if germanium and others:
        names = ", ".join(map(input_name, others))
        notes += (f"input {names} shows no germanium peaks, and serves only to tag coincidences",)
    events = (
        partial(_placed, chunks, counted, own.edges[: len(counted.edges)]) if has_events else None
    )
    return Tallied(
        counted,
        is_raw,
        is_timed,
        recording.description,
        events,
        notes,
    )


def _first_look(chunks: Iterator[Any], tags: bool) -> tuple[bool, list[int], list[int]]:
    """Whether the chunks are events, and if so their germanium inputs and the others."""
    first: Any = next(chunks, None)
    has_events = isinstance(first, Events | RawEvents)
    inputs = germanium_inputs(chain([first], chunks)) if has_events and tags else ([], [])
    return has_events, *inputs


def _shaped(own: Tallied, known: Known, other: Pair | None) -> Counted:
    """`other` is the blank of a sample, or the sample of a blank that has no peaks."""
    question = Question(own.spectrum, None, own.is_raw, own.description)
    if other and other[1]:
        bins = min(len(own.tally.edges), len(other[0].tally.edges))
        is_twin = np.allclose(own.tally.edges[:bins], other[0].tally.edges[:bins], atol=1e-3)
        twin = other[1].shape if is_twin else None
        known = replace(known, fwhm_662_kev=other[1].shape.fwhm_662_kev, twin=twin)
        # Its lines help to find a scale, or to tell a drifted one from another nuclide.
        if twin and (own.is_raw or twin.notes):
            question = replace(question, background=other[0].spectrum)
    with threadpool_limits(1):  # The matrices are small: more threads would only spin.
        return own.with_shape(shape_of(question, known))


def _placed(
    chunks: Callable[[], Iterator[Any]], counted: Tally, own_edges: Floats, true_kev: Floats
) -> Iterator[Events]:
    _, tags, bins = counted.counts.shape
    gain = np.append(np.diff(true_kev) / np.diff(own_edges), np.nan)
    offset_kev, origin_ns = true_kev - gain * own_edges, None
    for chunk in chunks():
        origin_ns = chunk.start_ns if origin_ns is None else origin_ns
        values, inner_ns = heights(chunk), (counted.time_edges_s[1:-1] * 1e9).astype(np.int64)
        cuts = np.r_[0, np.searchsorted(chunk.time_ns, origin_ns + inner_ns), len(values)]
        place, own = (
            np.repeat(np.arange(len(cuts) - 1) * tags, np.diff(cuts)),
            bin_numbers(values, own_edges),
        )
        place = (place + chunk.columns.get(TAG_COLUMN, 0)) * bins + own
        place[own == bins] = counted.counts.size
        middle = 0.5 if values.dtype.kind in "iu" else 0.0
        kev = (offset_kev[own] + gain[own] * (values + middle)).astype(np.float32)
        columns = {**chunk.columns, PLACE_COLUMN: place}
        yield Events(chunk.time_ns, kev, chunk.start_ns, chunk.stop_ns, columns, chunk.live_share)
