"""Events to waterfalls."""

from collections.abc import Iterable, Iterator

import numpy as np

from gammasift.binning.energy import sqrt_edges_kev
from gammasift.core.arrays import Floats, Ints
from gammasift.core.data import Events, Waterfall

ROW_S = 0.5
BINS = 1024
_MAX_ROWS = 256  # keeps the histogram in cache; a longer silence becomes one row with no live time


def bin_events(
    chunks: Iterable[Events], row_s: float = ROW_S, bins: int = BINS
) -> Iterator[Waterfall]:
    """Yield finished rows in square-root bins from 10 to 3,000 keV, timed from the first chunk.

    A row is live for the time that chunks cover, times their live share.
    """
    edges_kev = sqrt_edges_kev(bins)
    row_ns = round(row_s * 1e9)
    origin_ns, stop_ns, open_row = None, 0, 0
    unfinished, unfinished_ns = np.zeros(bins, np.float32), 0.0
    for chunk in chunks:
        origin_ns = chunk.start_ns if origin_ns is None else origin_ns
        stop_ns = chunk.stop_ns - origin_ns
        done, counted_ns = 0, chunk.start_ns - origin_ns
        while True:
            next_ns = chunk.time_ns[done] - origin_ns if done < len(chunk.time_ns) else stop_ns
            if next_ns // row_ns - open_row > _MAX_ROWS and not unfinished.any():
                edges_s = np.array([open_row, next_ns // row_ns]) * row_s
                yield Waterfall(unfinished[None], edges_s, edges_kev, np.zeros(1))
                open_row, unfinished_ns = int(next_ns // row_ns), 0.0
            last_row = min(stop_ns // row_ns, open_row + _MAX_ROWS)
            edges_ns = row_ns * np.arange(open_row, last_row + 2)
            stops = np.searchsorted(chunk.time_ns, origin_ns + edges_ns[1:])
            energy_kev = chunk.energy_kev[done : stops[-1]]
            counts = _histogram(energy_kev, np.diff(stops, prepend=done), edges_kev)
            counts[0] += unfinished
            covered_ns = np.diff(np.clip(edges_ns, counted_ns, stop_ns)).astype(np.float64)
            live_ns = covered_ns * chunk.live_share
            live_ns[0] += unfinished_ns
            if last_row > open_row:
                yield Waterfall(counts[:-1], edges_ns[:-1] / 1e9, edges_kev, live_ns[:-1] / 1e9)
            unfinished_ns, counted_ns = live_ns[-1], max(counted_ns, int(edges_ns[-1]))
            unfinished, open_row, done = counts[-1], last_row, int(stops[-1])
            if last_row == stop_ns // row_ns:
                break
    if stop_ns > open_row * row_ns:
        edges_s = np.array([open_row * row_ns, stop_ns]) / 1e9
        yield Waterfall(unfinished[None], edges_s, edges_kev, np.array([unfinished_ns / 1e9]))


def _histogram(energy_kev: Floats, events_per_row: Ints, edges_kev: Floats) -> Floats:
    """One extra column on each side takes whatever is out of range or not a number."""
    bins, rows = len(edges_kev) - 1, len(events_per_row)
    low, high = float(np.sqrt(edges_kev[0])), float(np.sqrt(edges_kev[-1]))
    with np.errstate(over="ignore"):
        position = np.fmax(energy_kev, 0, dtype=np.float32)
    np.sqrt(position, out=position)
    position *= bins / (high - low)
    position += 1 - low * bins / (high - low)
    cell = np.clip(position, 0, bins + 1, out=position).astype(np.intp)
    cell += np.repeat(np.arange(rows) * (bins + 2), events_per_row)
    counts = np.bincount(cell, minlength=rows * (bins + 2)).reshape(rows, bins + 2)
    return counts[:, 1:-1].astype(np.float32)
