"""Finding when, during a count, the events' weights step up."""

from dataclasses import dataclass

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.core.counting import Onset
from gammasift.stats.limits import critical_z
from gammasift.stats.poisson import unskew

_STEPS_PER_SLICE = 4
_LEAST_RISE = 1.5  # drift and dead time make smaller steps in a strong peak
_INTERVAL_DROP = 7.35  # in chi-square; a change point's 95% is wider than a smooth fit's 3.84


@dataclass(frozen=True)
class Step:
    onset: Onset
    first_slice: int
    shares: Floats
    """Of each slice, the part after the onset."""
    critical_z: float
    """What it had to exceed, for having been sought at every time."""


def find_step(
    nearby: Floats, weights: Floats, exposure: Floats, time_edges_s: Floats, risk: float
) -> Step | None:
    """`nearby` is counts as [slice, bin]; a steady source gives each slice its `exposure`."""
    pooled, events = nearby.sum(axis=0), nearby.sum(axis=1)
    if len(nearby) < 4 or not pooled @ weights**2:
        return None
    exposure = np.maximum(exposure / exposure.max(), 1e-6)  # a short-lived nuclide's would vanish
    # Any event could have come at any time, so all slices share the pooled moments of a weight.
    second, third = (pooled @ weights**power / pooled.sum() for power in (2, 3))
    # A slice that is empty by chance must not look certain.
    events = (2 * events + events.sum() * exposure / exposure.sum()) / 3 + 1e-9
    starts = np.arange(_STEPS_PER_SLICE, len(nearby) * _STEPS_PER_SLICE - 1) / _STEPS_PER_SLICE
    shares = np.clip(np.arange(1, len(nearby) + 1) - starts[:, None], 0, 1)
    precision = exposure**2 / events
    contrast = (shares - (shares @ precision / precision.sum())[:, None]) * exposure / events
    norm = np.sqrt(contrast**2 @ events) + 1e-300
    unit = contrast / norm[:, None]
    skewness = unit**3 @ events * third / second**1.5
    raw = unit @ (nearby @ weights) / np.sqrt(second)
    z = unskew(raw, skewness)
    critical, best = critical_z(risk, ((unit[1:] * unit[:-1]) @ events).tolist()), int(z.argmax())
    if z[best] <= critical:
        return None
    best = int(np.argmax(np.where(z > critical, raw, 0)))
    rates = [
        side @ (nearby @ weights) / (side @ exposure) for side in (1 - shares[best], shares[best])
    ]
    if rates[1] < _LEAST_RISE * rates[0]:
        return None
    likely = starts[raw**2 * (raw > 0) > raw[best] ** 2 - _INTERVAL_DROP]
    places = [starts[best], likely[0] - 1 / _STEPS_PER_SLICE, likely[-1] + 1 / _STEPS_PER_SLICE]
    time_s, early_s, late_s = np.interp(places, np.arange(len(time_edges_s)), time_edges_s).tolist()
    return Step(Onset(time_s, (early_s, late_s)), int(starts[best]), shares[best], critical)
