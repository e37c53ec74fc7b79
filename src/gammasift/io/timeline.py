"""Placing the rows of a time series in time and space, whatever its clock and GPS did."""

import numpy as np

from gammasift.core.arrays import Floats, Ints
from gammasift.core.checks import MAX_DURATION_S, require
from gammasift.core.data import Track

_CLOCK_STEP_S = 1.0  # many instruments stamp samples in whole seconds
_LONGEST_TRUSTED_JUMP_S = MAX_DURATION_S / 2
_LONE_JUMP_S = 60.0
_FASTEST_DEG_PER_S = 0.01  # about a kilometre a second


def timeline(clock_s: Floats, real_s: Floats, notes: list[str]) -> tuple[Floats, Ints]:
    """Return row edges, with a row for each dropout, and the row of each sample.

    `clock_s` is each sample's start, or not a number. `real_s` is its length, or zero.
    """
    require((real_s > 0).any(), "the file gives no real or live times")
    real_s = np.where(real_s > 0, real_s, np.median(real_s[real_s > 0]))
    clock_s = np.where(np.abs(clock_s) < 1e18, clock_s, np.nan)
    wild = _lone_jumps(clock_s - np.cumsum(real_s) + real_s, _LONE_JUMP_S)
    if len(wild):
        clock_s[wild] = np.nan
        notes.append(f"{len(wild)} impossible time stamp(s) were ignored")
    rows: list[int] = []
    edges_s, offset_s = [0.0], np.nan
    for stamp_s, length_s in zip(clock_s.tolist(), real_s.tolist(), strict=True):
        if np.isnan(offset_s):
            offset_s = edges_s[-1] - stamp_s
        late_s = stamp_s + offset_s - edges_s[-1]
        if late_s < -max(length_s, _CLOCK_STEP_S) * 3 or late_s > _LONGEST_TRUSTED_JUMP_S:
            offset_s -= late_s
            notes.append("the clock stalls, leaps or steps back; samples keep the file's order")
        elif late_s > max(length_s, _CLOCK_STEP_S) / 2:
            edges_s.append(edges_s[-1] + late_s)
        elif late_s > 0 and rows:
            edges_s[-1] += late_s
        rows.append(len(edges_s) - 1)
        edges_s.append(edges_s[-1] + length_s)
    return np.array(edges_s), np.array(rows)


def track_of(
    times_s: Floats, latitude_deg: Floats, longitude_deg: Floats, notes: list[str]
) -> Track | None:
    """Keep the fixes that can be true. Not a number means that there was no fix."""
    given = ~(np.isnan(latitude_deg) & np.isnan(longitude_deg))
    # A receiver without a fix writes zeros.
    given &= (latitude_deg != 0) | (longitude_deg != 0)
    good = np.flatnonzero(given & (np.abs(latitude_deg) <= 90) & (np.abs(longitude_deg) <= 180))
    reach_deg = _FASTEST_DEG_PER_S * np.maximum(np.diff(times_s[good]), _CLOCK_STEP_S)
    leaps = [_lone_jumps(angle_deg[good], reach_deg) for angle_deg in (latitude_deg, longitude_deg)]
    good = np.delete(good, np.concatenate(leaps))
    if len(good) < given.sum():
        notes.append(f"{given.sum() - len(good)} impossible GPS fix(es) were ignored")
    return Track(times_s[good], latitude_deg[good], longitude_deg[good]) if len(good) else None


def _lone_jumps(values: Floats, reach: Floats | float) -> Ints:
    """Where one value leaps away from its neighbours, and the next comes back."""
    known = np.flatnonzero(np.isfinite(values))
    steps = np.diff(values[known])
    far = np.abs(steps) > reach
    returns = np.abs(steps[1:] + steps[:-1]) < np.abs(steps[1:]) / 2
    return np.asarray(known[1:-1][far[1:] & far[:-1] & returns])
