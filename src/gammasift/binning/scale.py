"""Applying an energy scale: the one way from channels to keV."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.core.channels import Calibration, RawEvents, RawWaterfall
from gammasift.core.checks import ascending, require
from gammasift.core.data import Events, RawChunks, Recording, Waterfall
from gammasift.core.errors import InputError

NO_SCALE = "the file has no energy calibration; give --calibration auto, or --calibration A,B"
_GOLDEN = np.uint32(2654435769)


def from_channels(raw: RawChunks, calibration: Calibration | None, **fields: Any) -> Recording:
    """A recording of raw data. Without a scale, its `chunks()` says so and yields nothing."""
    return Recording(_in_kev(raw, calibration), raw=raw, calibration=calibration, **fields)


def with_scale(recording: Recording, calibration: Calibration) -> Recording:
    """The same recording, and any background inside it, on another scale."""
    if recording.raw is None:
        raise InputError(
            "the file holds energies, or detectors with scales of their own, so it has no "
            "channels for --calibration to apply to"
        )
    inner = recording.background
    return replace(
        recording,
        chunks=_in_kev(recording.raw, calibration),
        calibration=calibration,
        background=with_scale(inner, calibration) if inner and inner.raw else inner,
    )


def edges_kev(calibration: Calibration, channels: int) -> Floats:
    edges = calibration.kev(np.arange(channels + 1.0))
    require(ascending(edges), f"the energy scale ({calibration.origin}) doesn't increase")
    return edges


def _in_kev(raw: RawChunks, calibration: Calibration | None) -> Callable[[], Iterator[Any]]:
    def chunks() -> Iterator[Events | Waterfall]:
        if calibration is None:
            raise InputError(NO_SCALE)
        for chunk in raw():
            if isinstance(chunk, RawEvents):
                yield _events(chunk, calibration)
            else:
                yield _rows(chunk, calibration)

    return chunks


def _events(raw: RawEvents, calibration: Calibration) -> Events:
    channel = raw.channel.astype(np.float32)
    if raw.channel.dtype.kind in "iu":
        # Whole channels would beat against energy bins. Hashing the time spreads each event over
        # its channel in the same way however the stream is cut.
        channel += (raw.time_ns.astype(np.uint32) * _GOLDEN >> 20).astype(np.float32) / 4096
    kev = calibration.kev(channel)
    return Events(raw.time_ns, kev, raw.start_ns, raw.stop_ns, raw.columns, raw.live_share)


def _rows(raw: RawWaterfall, calibration: Calibration) -> Waterfall:
    # The last channel is overflow on many instruments, and on the rest it is no loss.
    counts = raw.counts[:, :-1]
    return Waterfall(counts, raw.time_edges_s, edges_kev(calibration, counts.shape[1]), raw.live_s)
