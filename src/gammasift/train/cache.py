"""Each run binned once, finely, on disk; and merged from there to the shape that is asked for."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from gammasift.binning.energy import sqrt_edges_kev
from gammasift.core.arrays import Floats
from gammasift.core.data import Waterfall
from gammasift.core.truth import Encounter, Truth
from gammasift.io.atomic import replacing
from gammasift.search.windows import spectral_densities
from gammasift.train.runs import BASE_BINS, BASE_ROW_S, LabelledRun

_CACHE_VERSION = 1
_CHUNK_ROWS, _ROWS_MERGED_AT_ONCE = 200, 2000


def fingerprint(*parts: object) -> str:
    return hashlib.sha256(repr((_CACHE_VERSION, *parts)).encode()).hexdigest()[:20]


class CachedRun:
    """Files appear whole or not at all, so a killed or a second process does no harm."""

    def __init__(self, folder: Path, run: LabelledRun) -> None:
        self._path = folder / f"{fingerprint(run.identity)}.h5"
        if not self._path.exists():
            pieces, truth = run.load()
            with replacing(self._path) as scratch, h5py.File(scratch, "w") as file:
                _write_rows(file, pieces, truth.duration_s)
                _write_truth(file, truth)

    def truth(self) -> Truth:
        with h5py.File(self._path, "r") as file:
            background, *sources = file["counts_by_source"][:]
            rows = zip(file["names"].asstr()[:], file["encounters"][:], sources, strict=True)
            encounters = tuple(
                Encounter(name, time_s, snr, standoff_m, counts)
                for name, (time_s, snr, standoff_m), counts in rows
            )
            return Truth(int(file.attrs["run"]), file.attrs["duration_s"], encounters, background)

    def densities(self, row_s: float, bins: int) -> Floats:
        """Mapped from disk, not read."""
        path = self._path.with_suffix(f".{row_s:g}s-{bins}.npy")
        if not path.exists():
            merged = np.concatenate(list(self._merged(row_s, bins)))
            with replacing(path) as scratch, scratch.open("wb") as file:
                np.save(file, merged)
        densities: Floats = np.load(path, mmap_mode="r")
        return densities

    def _merged(self, row_s: float, bins: int) -> Iterable[Floats]:
        size = round(row_s / BASE_ROW_S)
        at_once = size * max(1, _ROWS_MERGED_AT_ONCE // size)
        with h5py.File(self._path, "r") as file:
            for first in range(0, len(file["live_s"]), at_once):
                counts, live_s = (file[name][first : first + at_once] for name in _ROW_COLUMNS)
                edges_s = np.arange(len(counts) + 1) * BASE_ROW_S
                rows = Waterfall(counts, edges_s, sqrt_edges_kev(BASE_BINS), live_s)
                yield spectral_densities(rows, row_s, bins)


_ROW_COLUMNS = ("counts", "live_s")


def _write_rows(file: Any, pieces: Iterable[Waterfall], duration_s: float) -> None:
    rows = int(duration_s / BASE_ROW_S + 1e-6) + 1
    chunks = (min(_CHUNK_ROWS, rows), BASE_BINS)
    counts = file.create_dataset(
        "counts", (rows, BASE_BINS), np.uint16, chunks=chunks, compression="lzf", shuffle=True
    )
    live_s = np.zeros(rows)
    for piece in pieces:
        first = round(piece.time_edges_s[0] / BASE_ROW_S)
        place = slice(first, first + len(piece.counts))
        counts[place] = np.minimum(piece.counts, np.iinfo(np.uint16).max).astype(np.uint16)
        live_s[place] = piece.live_s
    file["live_s"] = live_s


def _write_truth(file: Any, truth: Truth) -> None:
    passes = truth.encounters
    file.attrs.update(run=truth.run, duration_s=truth.duration_s)
    names = np.array([one.source_name for one in passes], h5py.string_dtype())
    file.create_dataset("names", data=names)
    file["encounters"] = [(one.time_s, one.peak_snr, one.standoff_m) for one in passes]
    file["counts_by_source"] = [truth.background_counts, *(one.source_counts for one in passes)]
