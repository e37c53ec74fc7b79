"""What a background learned from the run would swallow: steady sources, and look-alikes of it."""

import numpy as np

from gammasift.binning.rows import moving_sums, true_spans
from gammasift.core.arrays import Flags, Floats
from gammasift.core.data import Waterfall
from gammasift.identify.confirming import confirmed_steady
from gammasift.identify.spectrum import Spectrum
from gammasift.identify.steady import steady_sources
from gammasift.search.method import Candidate
from gammasift.search.passes import Pass
from gammasift.search.prediction import Prediction
from gammasift.search.prepare import Prepared, calm_rows, typical_row_s
from gammasift.stats.poisson import count_significance

_RISE_OVER_QUARTILE = 6.0  # rare in a street, and enough once a source is known to be in view
_RISE_OVER_MEDIAN = 12.0  # no street does this
_RATE_WINDOW_S = 3.0
_LASTING_S = 30.0


def steady_candidates(prepared: Prepared, quiet: Flags) -> tuple[Candidate, ...]:
    waterfall = prepared.waterfall
    counts = (quiet.astype(np.float32) @ waterfall.counts).astype(np.float64)
    found = steady_sources(
        counts, waterfall.energy_edges_kev, prepared.detector, prepared.templates
    )
    if found:
        recorded = prepared.recorded
        total = (quiet.astype(np.float32) @ recorded.counts).astype(np.float64)
        spectrum = Spectrum(total, recorded.energy_edges_kev)
        found = confirmed_steady(found, spectrum, set(prepared.templates.labels.tolist()))
    start_s, stop_s = waterfall.time_edges_s[[0, -1]].tolist()
    return tuple(
        Candidate((start_s + stop_s) / 2, start_s, stop_s, (finding,), score)
        for finding, score in found.items()
    )


def _counts_and_live_s(waterfall: Waterfall) -> tuple[Floats, Floats]:
    size = max(1, round(_RATE_WINDOW_S / typical_row_s(waterfall)))
    live_s = np.maximum(moving_sums(waterfall.live_s, size), 1e-9)
    return moving_sums(waterfall.counts.sum(axis=1), size), live_s


def with_gross_passes(
    waterfall: Waterfall, scales: list[Prediction], passes: list[Pass], source_in_mean: bool
) -> list[Pass]:
    """Add great rises in the count rate, which have the mean spectrum's own shape.

    With a source in that mean, only the rate can time its pass, so these then take precedence.
    """
    counts, live_s = _counts_and_live_s(waterfall)
    rates, alive = counts / live_s, waterfall.live_s > 0
    quantile, rise = (0.25, _RISE_OVER_QUARTILE) if source_in_mean else (0.5, _RISE_OVER_MEDIAN)
    usual = np.quantile(rates[alive], quantile) * live_s
    index = int(np.argmin([abs(one.step_s - 1) for one in scales]))
    size = scales[index].scale.rows_per_step
    for start, stop in true_spans(~calm_rows(waterfall, 2.0) & alive):
        peak, rows = start + int(rates[start:stop].argmax()), range(start, stop)
        others = [one for one in passes if one.peak_row not in rows]
        is_found = any(peak in one.reach for one in passes)
        if counts[peak] > rise * (usual[peak] + 1) and (source_in_mean or not is_found):
            score = float(count_significance(counts[peak], usual[peak]))
            passes = [*others, Pass(score, index, peak // size, peak, rows, rows)]
    return sorted(passes, key=lambda one: -one.score)


def without_absences(
    waterfall: Waterfall, candidates: tuple[Candidate, ...]
) -> tuple[Candidate, ...]:
    """With a source in the mean spectrum, plain background differs from the mean too."""
    counts, live_s = _counts_and_live_s(waterfall)
    typical = np.median((counts / live_s)[waterfall.live_s > 0]) * live_s
    is_low = count_significance(counts, typical) < -3

    def is_absence(one: Candidate) -> bool:
        natural = all(found.category == "NORM" or found.label == "NatU" for found in one.findings)
        row = np.searchsorted(waterfall.time_edges_s, one.peak_s) - 1
        return bool(is_low[row]) and (natural or one.stop_s - one.start_s > _LASTING_S)

    return tuple(one for one in candidates if not is_absence(one))
