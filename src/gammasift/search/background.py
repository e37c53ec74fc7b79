"""The background of a run: its mean spectrum, and the few ways in which it changes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gammasift.binning.energy import centres, stretch_derivative
from gammasift.binning.rows import group_sums
from gammasift.core.arrays import Flags, Floats
from gammasift.physics.sources import NATURAL
from gammasift.physics.templates import natural_spectra
from gammasift.search.prepare import Prepared
from gammasift.stats.poisson import mixture_weights, smoothed_spectrum

# How much each part usually changes, as a share of all counts, until the run shows otherwise.
_USUAL_CHANGE = {"rain": 0.01, "cosmic": 0.002}
_LEVEL_CHANGE, _GROUND_CHANGE, _WALL_CHANGE, _DISTANCE_CHANGE = 0.3, 0.07, 0.04, 0.015
_MOST_FALLOUT_CHANGE = 0.02
_MOST_LEARNED = 6
_SHORT_RUN_S, _LONG_RUN_S = 400.0, 1600.0
_USUAL_SPAN = 0.5  # of a street's count rate, between its 15th and 85th percentiles
_LEAST_RESTLESSNESS = 0.02


@dataclass(frozen=True, eq=False)
class Background:
    """Directions are in whitened space: counts a second divided by the root of `rate`."""

    rate: Floats
    """Mean counts a second in each bin."""
    basis: Floats
    """Orthonormal rows that span every change the background makes."""
    changes: Floats
    """The usual ones, each a standard deviation long, that the first rows of `basis` come from."""
    prior: Floats
    """The covariance expected along `basis` before the run is seen."""
    fallout: Floats
    """One standard deviation of the change in old caesium. It is never learned from the run."""
    quiet: Flags
    """The rows that it was learned from."""
    restlessness: float
    """The variance of the count rate as a share of a street's, up to 1."""
    shortness: float
    """From 1 for a run of minutes, which can teach little, down to 0 for a long one."""


def learn_background(
    prepared: Prepared, quiet: Flags, learn_shapes: bool, steady: Sequence[str] = ()
) -> Background:
    """`steady` names sources that are in the mean spectrum, but don't change with the ground."""
    waterfall = prepared.waterfall
    edges_kev = waterfall.energy_edges_kev
    counts = (quiet.astype(np.float32) @ waterfall.counts).astype(np.float64)
    # With fallout in the basis, a caesium source would pass for background.
    with_fallout = natural_spectra(prepared.detector, edges_kev)
    natural = with_fallout[: NATURAL.index("fallout")]
    forms = prepared.templates.spectra[np.isin(prepared.templates.labels, steady)]
    weights, amounts = np.split(
        mixture_weights(counts + 1e-3, np.vstack([natural, forms])), [len(natural)]
    )
    source = amounts @ forms
    fitted = (weights + 1e-3 * weights.sum()) @ natural + source
    rate = smoothed_spectrum(counts, fitted) / waterfall.live_s[quiet].sum()

    # Scaling by measured over fitted carries this detector's quirks into each part's shape.
    natural_rate = rate * (1 - source / fitted)
    parts = natural * (rate / fitted)
    parts *= natural_rate.sum() / parts.sum(axis=1, keepdims=True)
    soil, walls, far = parts[0:3], parts[3:6], parts[6:9]
    softness = np.exp(-centres(edges_kev) / np.array([[40.0], [120.0]]))
    changes = np.vstack(
        [
            _LEVEL_CHANGE * natural_rate,
            _GROUND_CHANGE * soil,
            _WALL_CHANGE * (walls - soil),
            _DISTANCE_CHANGE * (far - soil),
            *(share * parts[NATURAL.index(name)] for name, share in _USUAL_CHANGE.items()),
            0.02 * natural_rate * softness,
            stretch_derivative(rate, edges_kev, 0.001 * edges_kev),
        ]
    ) / np.sqrt(rate)
    basis = np.linalg.qr(changes.T)[0].T
    if learn_shapes:
        basis = np.vstack([basis, _unexpected_changes(prepared, quiet, rate, basis)])
    along = changes @ basis.T
    fallout = _fallout_change(rate, edges_kev, with_fallout)
    shortness = np.interp(
        np.log(waterfall.live_s.sum()), np.log([_SHORT_RUN_S, _LONG_RUN_S]), [1, 0]
    )
    return Background(
        rate,
        basis,
        changes,
        along.T @ along,
        fallout / np.sqrt(rate),
        quiet,
        _restlessness(prepared, quiet, float(rate.sum())),
        float(shortness),
    )


def _restlessness(prepared: Prepared, quiet: Flags, counts_per_s: float) -> float:
    """Quantiles ignore a pass that has not been found yet."""
    size = max(1, round(4 / prepared.row_s))
    counts = group_sums(prepared.waterfall.counts.sum(axis=1) * quiet, size)
    live_s = group_sums(prepared.waterfall.live_s * quiet, size)
    whole = live_s > 0.5 * live_s.max()
    low, high = np.quantile(counts[whole] / live_s[whole], [0.15, 0.85]) / counts_per_s
    return float(np.clip(((high - low) / _USUAL_SPAN) ** 2, _LEAST_RESTLESSNESS, 1))


def _fallout_change(rate: Floats, edges_kev: Floats, with_fallout: Floats) -> Floats:
    """Where the soil holds caesium at all, it varies by about half."""
    near_peak = np.abs(centres(edges_kev) - 680) < 170
    shape = with_fallout[NATURAL.index("fallout")]
    amount = mixture_weights(rate[near_peak], with_fallout[:, near_peak], 200)[-1]
    return np.asarray(min(amount / 2, _MOST_FALLOUT_CHANGE * rate.sum()) * shape)


def _unexpected_changes(prepared: Prepared, quiet: Flags, rate: Floats, basis: Floats) -> Floats:
    """Principal components, outside `basis`, that stand above what noise alone would give."""
    size = max(1, round(16 / prepared.row_s))
    blocks = group_sums(prepared.waterfall.counts * quiet[:, None], size).astype(np.float64)
    totals = blocks.sum(axis=1)
    blocks, totals = blocks[totals > 10 * len(rate)], totals[totals > 10 * len(rate)]
    if len(blocks) < 8:
        return basis[:0]
    expected = np.outer(totals / rate.sum(), rate)
    noise = (blocks - expected) / np.sqrt(expected)
    noise -= noise @ basis.T @ basis
    power, directions = np.linalg.eigh(noise.T @ noise / len(noise))
    noise_edge = (1 + np.sqrt(len(rate) / len(noise))) ** 2
    # What shows in only a few blocks is a source that the masks missed, not the background.
    shares = np.sort((noise @ directions) ** 2, axis=0) / (len(noise) * np.maximum(power, 1e-12))
    is_brief = shares[-3:].sum(axis=0) > 0.8
    return np.asarray(directions.T[(power > 1.15 * noise_edge) & ~is_brief][-_MOST_LEARNED:])
