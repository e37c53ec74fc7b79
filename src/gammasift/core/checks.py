"""The rules that data obeys, whether in keV or in channels."""

from collections.abc import Iterable

import numpy as np

from gammasift.core.arrays import Floats, Ints, Numbers
from gammasift.core.errors import InputError

MAX_DURATION_S = 30 * 86_400
"""The longest run accepted, so that one wild timestamp can't ask for endless empty rows."""
MAX_SPECTRUM_S = 3650 * 86_400
"""A single spectrum has no rows to fill, and may have been counted for far longer."""
MAX_CHANNELS = 1 << 17


def require(condition: object, cause: str) -> None:
    if not condition:
        raise InputError(cause)


def ascending(edges: Floats) -> bool:
    return bool(edges.ndim == 1 and np.isfinite(edges).all() and (np.diff(edges) > 0).all())


def check_events(
    times: Ints, columns: Iterable[Numbers], start_ns: int, stop_ns: int, live_share: float
) -> None:
    require(times.dtype == np.int64 and times.ndim == 1, "event times must be int64")
    require(len({len(times), *map(len, columns)}) == 1, "event columns differ in length")
    require((times[1:] >= times[:-1]).all(), "event times are out of order")
    require(start_ns <= stop_ns, "the observed interval ends before it starts")
    inside = not len(times) or (start_ns <= times[0] and times[-1] <= stop_ns)
    require(inside, "events lie outside the observed interval")
    require(stop_ns - start_ns <= MAX_DURATION_S * 10**9, "a run is over 30 days")
    require(0 <= live_share <= 1, "the live share of the time must be from 0 to 1")


def check_rows(counts: Numbers, time_edges_s: Floats, live_s: Floats) -> None:
    rows = len(time_edges_s) - 1
    matches = counts.ndim == 2 and len(counts) == rows and counts.size
    require(matches, "counts don't match their edges")
    require(counts.shape[1] <= MAX_CHANNELS, f"a spectrum has over {MAX_CHANNELS:,} channels")
    require(live_s.shape == (rows,), "each row needs one live time")
    require(ascending(time_edges_s), "times don't increase")
    require(counts.min() >= 0, "counts are negative or not numbers")
    require(np.isfinite(counts.max()), "counts are infinite")
    require(np.isfinite(live_s).all() and live_s.min() >= 0, "bad live times")
    duration_s = time_edges_s[-1] - time_edges_s[0]
    require(duration_s <= MAX_DURATION_S or rows == 1, "a run is over 30 days")
    require(duration_s <= MAX_SPECTRUM_S, "a spectrum is over ten years long")
