"""From a file to an account of what it holds. All of it is read, so a fault anywhere shows."""

from dataclasses import replace

import numpy as np

from gammasift.core.channels import RawEvents
from gammasift.core.contents import Contents, Totals
from gammasift.core.data import Events, Recording, Waterfall


def describe(recording: Recording, file: str = "") -> Contents:
    totals = _totals(recording)
    return Contents(
        file=file,
        run=recording.run,
        format=recording.format,
        description=recording.description,
        started=recording.started,
        totals=totals,
        calibration=recording.calibration,
        background=_totals(recording.background) if recording.background else None,
        neutron_counts=float(recording.neutrons.counts.sum()) if recording.neutrons else None,
        gps_fixes=len(recording.track.times_s) if recording.track else 0,
        notes=tuple(recording.notes),
    )


def _totals(recording: Recording) -> Totals:
    counts = duration_s = live_s = gap_s = 0.0
    rows = channels = None
    low, high = np.inf, -np.inf  # in channels where the file has them, and otherwise in keV
    for chunk in (recording.raw or recording.chunks)():
        if isinstance(chunk, Events | RawEvents):
            values = chunk.energy_kev if isinstance(chunk, Events) else chunk.channel
            counts += len(values)
            lengths_s = np.array([chunk.stop_ns - chunk.start_ns]) / 1e9
            own_live_s = lengths_s * chunk.live_share
        else:
            channels = chunk.counts.shape[1]
            values = chunk.energy_edges_kev if isinstance(chunk, Waterfall) else np.r_[0, channels]
            counts += float(chunk.counts.sum(dtype=np.float64))
            lengths_s, own_live_s = np.diff(chunk.time_edges_s), chunk.live_s
            rows = (rows or 0) + int((own_live_s > 0).sum())
        duration_s += float(lengths_s.sum())
        live_s += float(own_live_s.sum())
        gap_s += float(lengths_s[own_live_s == 0].sum())
        if len(values := values[np.isfinite(values)]):
            low, high = min(low, float(values.min())), max(high, float(values.max()))
    if recording.raw and channels is None:
        channels = int(high) + 1
    span = np.array([low, high])
    if recording.calibration:
        span = recording.calibration.kev(span)
    in_kev = (recording.calibration or not recording.raw) and low <= high
    range_kev = (float(span[0]), float(span[1])) if in_kev else None
    totals = Totals(counts, duration_s, live_s, gap_s, rows, channels, range_kev)
    return totals if recording.timed else replace(totals, duration_s=None, live_s=None)
