"""A whole recording as one spectrum."""

from collections.abc import Callable, Iterator

import numpy as np

from gammasift.binning.energy import rebin
from gammasift.binning.scale import NO_SCALE, edges_kev
from gammasift.core.arrays import Floats, Numbers
from gammasift.core.channels import RawEvents, RawWaterfall
from gammasift.core.data import Events, Recording, Waterfall
from gammasift.core.errors import InputError
from gammasift.identify.spectrum import Spectrum

Chunks = Callable[[], Iterator[Events | RawEvents | Waterfall | RawWaterfall]]

_MOST_BINS = 1 << 16
_FINEST_KEV, _HIGHEST_KEV = 0.2, 4000.0


def in_channels(recording: Recording) -> Spectrum:
    if recording.raw is None:
        raise InputError("the file holds energies, and has no channels to calibrate")
    return _summed(recording.raw, recording.timed)


def in_kev(recording: Recording) -> Spectrum:
    if recording.raw is None:
        return _summed(recording.chunks, recording.timed)
    if recording.calibration is None:
        raise InputError(NO_SCALE)
    raw = _summed(recording.raw, recording.timed)
    kev = recording.calibration.kev(raw.edges)
    # A polynomial may turn over far above the channels that it was fitted on.
    rising = int(np.argmin(np.append(np.diff(kev) > 0, False)))
    if raw.counts[rising:].sum() > 0.01 * raw.counts.sum():
        edges_kev(recording.calibration, round(raw.edges[-1]))
    return Spectrum(raw.counts[:rising], kev[: rising + 1], raw.live_s)


def _summed(chunks: Chunks, timed: bool) -> Spectrum:
    counts: Floats = np.zeros(0)
    edges: Floats = np.zeros(0)
    live_s = 0.0
    for chunk in chunks():
        if isinstance(chunk, Events | RawEvents):
            values = chunk.energy_kev if isinstance(chunk, Events) else chunk.channel
            if len(values):
                edges = edges if len(edges) else _event_edges(values, isinstance(chunk, Events))
                counts = _histogram(values, edges) + (counts if len(counts) else 0)
            live_s += (chunk.stop_ns - chunk.start_ns) / 1e9 * chunk.live_share
            continue
        rows = chunk.counts.sum(axis=0, dtype=np.float64)
        if isinstance(chunk, RawWaterfall):  # the last channel may be overflow
            rows, own_edges = rows[:-1], np.arange(float(len(rows)))
        else:
            own_edges = chunk.energy_edges_kev
        counts, edges = (
            (counts + rebin(rows, own_edges, edges), edges) if len(edges) else (rows, own_edges)
        )
        live_s += float(chunk.live_s.sum())
    if not counts.any():
        raise InputError("the file holds no counts")
    spectrum = Spectrum(counts, edges, live_s if timed and live_s > 0 else None)
    if isinstance(chunk, RawEvents):
        # A digitiser's range isn't stored, and its top code collects whatever saturates.
        return spectrum.between(0, edges[np.flatnonzero(counts)[-1]])
    return spectrum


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


def _histogram(values: Numbers, edges: Floats) -> Floats:
    """`edges` are even. Whatever lies outside them, or is no number, is left out."""
    place = (values - edges[0]) / (edges[1] - edges[0])
    inside = place[(place >= 0) & (place < len(edges) - 1)]
    return np.bincount(inside.astype(np.intp), minlength=len(edges) - 1).astype(np.float64)
