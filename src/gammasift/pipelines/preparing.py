"""From a recording to a tally on a known scale, for counting."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gammasift.binning.tally import TAG_COLUMN, Tally, bin_numbers, heights, tally
from gammasift.core.arrays import Floats
from gammasift.core.channels import RawEvents
from gammasift.core.data import Events, Recording
from gammasift.counting.method import PLACE_COLUMN, Counted
from gammasift.counting.shape import Known, PeakShape, shape_of
from gammasift.counting.tags import TAGS, germanium_inputs, tagged
from gammasift.identify.setting import Question
from gammasift.identify.spectrum import Spectrum
from gammasift.io.event_inputs import input_name
from gammasift.pipelines.scaling import Scaling
from gammasift.pipelines.spectra import scaled, stored_scale

_SLICES = 64


@dataclass(frozen=True, eq=False)
class Tallied:
    """A recording whose peaks are yet to be looked at."""

    tally: Tally
    is_raw: bool
    is_timed: bool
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


def tallied(recording: Recording, scaling: Scaling) -> Tallied:
    is_raw, recording = scaling.finds_scale_of(recording), scaling.applied(recording)
    calibration = stored_scale(recording) if recording.raw and not is_raw else None
    read: Callable[[], Iterator[Any]] = recording.raw or recording.chunks
    has_events = isinstance(next(read(), None), Events | RawEvents)
    germanium, others = germanium_inputs(read()) if has_events else ([], [])

    def chunks() -> Iterator[Any]:
        return tagged(read(), germanium) if germanium else read()

    own = tally(chunks(), _SLICES, TAGS if germanium else 1)
    counted = scaled(own, calibration) if calibration else own
    notes = tuple(recording.notes)
    if germanium and others:
        names = ", ".join(map(input_name, others))
        notes += (f"input {names} shows no germanium peaks, and serves only to tag coincidences",)
    events = (
        partial(_placed, chunks, counted, own.edges[: len(counted.edges)]) if has_events else None
    )
    return Tallied(counted, is_raw, recording.timed and counted.live_s.sum() > 0, events, notes)


def shaped(own: Tallied, known: Known, other: tuple[Tallied, Counted | None] | None) -> Counted:
    """`other` is the blank of a sample, or the sample of a blank that has no peaks."""
    question = Question(own.spectrum, None, own.is_raw)
    if other and other[1]:
        bins = min(len(own.tally.edges), len(other[0].tally.edges))
        is_twin = np.allclose(own.tally.edges[:bins], other[0].tally.edges[:bins], atol=1e-3)
        twin = other[1].shape if is_twin else None
        known = replace(known, fwhm_662_kev=other[1].shape.fwhm_662_kev, twin=twin)
        # Its lines help to find a scale, or to tell a drifted one from another nuclide.
        if twin and (own.is_raw or twin.notes):
            question = replace(question, background=other[0].spectrum)
    return own.with_shape(shape_of(question, known))


def _placed(
    chunks: Callable[[], Iterator[Any]], counted: Tally, own_edges: Floats, true_kev: Floats
) -> Iterator[Events]:
    origin_ns = None
    for chunk in chunks():
        origin_ns = chunk.start_ns if origin_ns is None else origin_ns
        values = heights(chunk)
        inner_s, time_s = counted.time_edges_s[1:-1], (chunk.time_ns - origin_ns) / 1e9
        bins = bin_numbers(values, own_edges)
        where = (np.searchsorted(inner_s, time_s, "right"), chunk.columns.get(TAG_COLUMN, 0), bins)
        place = np.ravel_multi_index(where, counted.counts.shape, "clip")
        place[bins == len(own_edges) - 1] = counted.counts.size
        middle = 0.5 if values.dtype.kind in "iu" else 0.0
        kev = np.interp(values + middle, own_edges, true_kev, np.nan, np.nan).astype(np.float32)
        columns = {**chunk.columns, PLACE_COLUMN: place}
        yield Events(chunk.time_ns, kev, chunk.start_ns, chunk.stop_ns, columns, chunk.live_share)
