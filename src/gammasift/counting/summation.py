"""Direct summation: counts in a window about each main line, less the level at its two ends."""

import numpy as np

from gammasift.binning.energy import centres
from gammasift.core.arrays import Floats
from gammasift.core.counting import CountedLine, FittedRegion
from gammasift.counting.method import Counted, Measurement, Request, by_place
from gammasift.stats.limits import Measurand, quantile
from gammasift.stats.normal import normal_cdf

WINDOW_SIGMAS = 4.0
END_SIGMAS = 2.0
"""The paper calls the ends points. Any wider, and one takes in Bi-214's line at 609 keV."""
_LEAST_SHARE = 0.2


def window_weights(
    edges_kev: Floats,
    kev: Floats,
    sigma_kev: Floats,
    window: float = WINDOW_SIGMAS,
    end: float = END_SIGMAS,
) -> Floats:
    """As [line, channel]: one inside the window, and below zero at its ends."""
    width = np.diff(edges_kev)
    distance = np.abs(centres(edges_kev) - kev[:, None])
    reach = np.maximum(window * sigma_kev[:, None], width)
    inside = distance <= reach
    ends = ~inside & (distance <= reach + np.maximum(end * sigma_kev[:, None], width))
    return np.asarray(inside - ends * (inside @ width / (ends @ width))[:, None])


def sum_windows(request: Request) -> Measurement:
    sample, blank, target = request.sample, request.blank, request.target
    is_main = target.yields[0] >= _LEAST_SHARE * target.yields[0].max()
    kev = target.kev[is_main]

    def weights_of(counted: Counted) -> Floats:
        return window_weights(counted.spectrum.edges, kev, counted.shape.sigma_kev(kev))

    weights, (counts, edges_kev) = (
        weights_of(sample),
        (sample.spectrum.counts, sample.spectrum.edges),
    )
    areas, variances = weights @ counts, weights**2 @ counts
    in_peaks = areas
    if blank:
        ratio, behind = sample.live_s / blank.live_s, weights_of(blank)
        areas = areas - ratio * behind @ blank.spectrum.counts
        variances = variances + ratio**2 * behind**2 @ blank.spectrum.counts
    value, variance = float(areas.sum()), max(float(variances.sum()), 1.0)
    null_variance = max(variance - max(value, 0), 1.0)
    threshold = max(quantile(request.false_positive_risk) * np.sqrt(null_variance), 1.0)
    regions = []
    for own, area, line_kev in zip(weights, in_peaks, kev, strict=True):
        first, last = np.flatnonzero(own)[[0, -1]]
        edges = edges_kev[first : last + 2]
        level = np.diff(edges) * (counts[own < 0].sum() / np.diff(edges_kev)[own < 0].sum())
        peak = area * np.diff(
            normal_cdf((edges - line_kev) / sample.shape.sigma_kev(np.array([line_kev])))
        )
        regions.append(FittedRegion(edges, counts[first : last + 1], level, level, peak))
    total = np.broadcast_to(weights.sum(axis=0), sample.tally.counts.shape)
    return Measurement(
        Measurand(value, np.sqrt(variance), threshold, null_variance, 1.0, 0.0),
        by_place(lambda: {"score": (total > 0) * 1.0, "weight": total}),
        float(sample.decayed_s(target).sum()),
        float(target.yields[0, is_main].sum()),
        lines=tuple(CountedLine(*row) for row in np.c_[kev, areas, np.sqrt(variances)].tolist()),
        regions=tuple(regions),
        notes=("summation takes any other line in or beside its windows for this nuclide's",),
    )
