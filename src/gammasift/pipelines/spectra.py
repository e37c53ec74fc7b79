"""A whole recording as one spectrum, or as a few in time."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gammasift.binning.scale import NO_SCALE, edges_kev
from gammasift.binning.tally import Chunk, Tally, tally
from gammasift.core.channels import Calibration
from gammasift.core.data import Recording
from gammasift.core.errors import InputError
from gammasift.identify.spectrum import Spectrum


def in_channels(recording: Recording) -> Spectrum:
    return _summed(tally(channel_chunks(recording)), recording.timed)


def in_kev(recording: Recording) -> Spectrum:
    if recording.raw is None:
        return _summed(tally(recording.chunks()), recording.timed)
    calibration = stored_scale(recording)
    return _summed(scaled(tally(recording.raw()), calibration), recording.timed)


def channel_chunks(recording: Recording) -> Iterator[Chunk]:
    if recording.raw is None:
        raise InputError("the file holds energies, and has no channels to calibrate")
    return recording.raw()


def stored_scale(recording: Recording) -> Calibration:
    if recording.calibration is None:
        raise InputError(NO_SCALE)
    return recording.calibration


def scaled(raw: Tally, calibration: Calibration) -> Tally:
    kev, counts = calibration.kev(raw.edges), raw.total
    # A polynomial may turn over far above the channels that it was fitted on.
    rising = int(np.argmin(np.append(np.diff(kev) > 0, False)))
    if counts[rising:].sum() > 0.01 * counts.sum():
        edges_kev(calibration, round(raw.edges[-1]))
    return replace(raw, counts=raw.counts[..., :rising], edges=kev[: rising + 1])


def _summed(counted: Tally, timed: bool) -> Spectrum:
    live_s = float(counted.live_s.sum())
    return Spectrum(counted.total, counted.edges, live_s if timed and live_s > 0 else None)
