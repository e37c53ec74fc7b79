"""A time column to nanoseconds: ticks or intervals, from a counter that may wrap."""

import numpy as np

from gammasift.core.arrays import Flags, Ints, Numbers
from gammasift.core.checks import MAX_DURATION_S, require

_LATEST_NS = 4e18  # the year 2096; differences of such times still fit 64 bits
_DAY_NS = 86_400e9
_LEAST_COUNTER_BITS = 16
_MOST_STEPS_ACROSS_WRAP = 30


def countable(ticks: Numbers, tick_s: float) -> Flags:
    """Which times can be held as nanoseconds."""
    reach = _LATEST_NS / (tick_s * 1e9)
    return (ticks > -reach) & (ticks < reach)


def nanoseconds(ticks: Numbers, tick_s: float) -> Ints:
    """Whole ticks stay exact: a double can't hold the nanoseconds since 1970."""
    tick_ns = round(tick_s * 1e9, 12)
    if ticks.dtype.kind in "iu" and tick_ns % 1 == 0:
        return np.multiply(ticks, int(tick_ns), dtype=np.int64, casting="unsafe")
    if ticks.dtype.kind in "iu" and round(1 / tick_ns, 9) % 1 == 0:
        return np.asarray(ticks.astype(np.int64, copy=False) // round(1 / tick_ns))
    return np.rint(np.multiply(ticks, tick_ns, dtype=np.float64)).astype(np.int64)


class IntervalClock:
    """Adds up the times since the previous event."""

    def __init__(self, tick_s: float) -> None:
        self._tick_s = tick_s
        self._now_ns = 0

    def times_ns(self, steps: Numbers) -> Ints:
        steps = np.where(np.isnan(steps), 0, steps) if steps.dtype.kind == "f" else steps
        require(steps.min() >= 0, "a time since the previous event is negative")
        left = (MAX_DURATION_S - self._now_ns / 1e9) / self._tick_s
        in_time = float(steps.max()) <= left and steps.sum(dtype=np.float64) <= left
        require(in_time, "the time steps add up to over 30 days")
        time_ns = np.cumsum(nanoseconds(steps, self._tick_s))
        time_ns += self._now_ns
        self._now_ns = int(time_ns[-1])
        return time_ns


class CounterClock:
    """Undoes the wraps of one counter, which overflows at a power of two or at midnight."""

    def __init__(self, tick_s: float) -> None:
        # A counter's ticks may have been converted to another unit before they were saved.
        self._units_ns = (tick_s * 1e9, 1e6, 1e3, 1.0)
        self._last_ns: int | None = None
        self._wraps = 0
        self.period_ns = 0.0
        self.longest_step_back_ns = 0

    def times_ns(self, shown_ns: Ints) -> Ints:
        last_ns = shown_ns[0] if self._last_ns is None else self._last_ns
        self._last_ns = int(shown_ns[-1])
        if not self.period_ns and last_ns <= shown_ns[0] and is_sorted(shown_ns):
            return shown_ns
        steps_ns = np.diff(shown_ns, prepend=last_ns)
        self.period_ns = self.period_ns or self._period_ns(shown_ns, steps_ns)
        if not self.period_ns:
            self.longest_step_back_ns = max(self.longest_step_back_ns, -int(steps_ns.min()))
            return shown_ns
        # An event from just before a wrap may be listed just after it.
        turns = (steps_ns < -self.period_ns / 2).astype(np.int64) - (steps_ns > self.period_ns / 2)
        wraps = self._wraps + np.cumsum(turns)
        self._wraps = int(wraps[-1])
        require(np.abs(wraps).max() * self.period_ns < _LATEST_NS, "a run is over 30 days")
        return np.asarray(shown_ns + np.rint(wraps * self.period_ns).astype(np.int64))

    def _period_ns(self, shown_ns: Ints, steps_ns: Ints) -> float:
        """A period that turns a step back into an ordinary step on, or zero."""
        moves_ns = np.abs(steps_ns[steps_ns != 0])
        usual_ns = float(np.median(moves_ns))
        low_ns, high_ns = np.percentile(shown_ns, [0.5, 99.5])
        back_ns = -steps_ns[steps_ns < min(low_ns - high_ns, -20 * usual_ns) * 0.9].astype(float)
        if not len(back_ns):
            return 0.0
        candidates_ns = [np.full_like(back_ns, _DAY_NS)] + [
            unit_ns * 2 ** np.maximum(np.ceil(np.log2(back_ns / unit_ns)), _LEAST_COUNTER_BITS)
            for unit_ns in self._units_ns
        ]
        periods_ns = np.array(candidates_ns)
        onward_ns = np.where(periods_ns >= back_ns, periods_ns - back_ns, np.inf)
        fits = onward_ns < np.minimum(_MOST_STEPS_ACROSS_WRAP * usual_ns, periods_ns / 4)
        # The column's own tick is the likeliest unit, and comes first after midnight.
        return float(periods_ns[fits][0]) if fits.any() else 0.0


def is_sorted(times: Numbers) -> bool:
    return bool((times[1:] >= times[:-1]).all())
