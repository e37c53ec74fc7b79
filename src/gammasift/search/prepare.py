"""From a stretch of recorded rows to what every method works on."""

from dataclasses import dataclass

import numpy as np

from gammasift.binning.energy import rebin, sqrt_edges_kev
from gammasift.binning.rows import group_sums, moving_sums
from gammasift.core.arrays import Flags, Floats
from gammasift.core.data import Waterfall
from gammasift.core.detector import Detector
from gammasift.core.errors import InputError
from gammasift.identify.drift import relative_gains
from gammasift.identify.instrument import fit_detector, guess_detector, named_material
from gammasift.physics.templates import Templates, source_templates

_SHORTEST_ROW_S = 0.5
_GAIN_BLOCK_S = 30.0
_LOWEST_KEV, _HIGHEST_KEV = 22.0, 2900.0


@dataclass(frozen=True, eq=False)
class Prepared:
    """Rows of at least half a second, in bins of about half a peak's width."""

    waterfall: Waterfall
    detector: Detector
    templates: Templates
    gains: Floats
    """The recorded over the true energy, in each block of 30 s."""
    recorded: Waterfall
    """The same rows at their full resolution."""

    @property
    def row_s(self) -> float:
        return typical_row_s(self.waterfall)


def typical_row_s(waterfall: Waterfall) -> float:
    return float(np.median(np.diff(waterfall.time_edges_s)[waterfall.live_s > 0]))


def calm_rows(waterfall: Waterfall, most_over_quartile: float) -> Flags:
    """Live rows whose count rate is not far above the run's lower quartile."""
    size = max(1, round(4 / typical_row_s(waterfall)))
    counts = moving_sums(waterfall.counts.sum(axis=1), size)
    live_s = moving_sums(waterfall.live_s, size)
    alive = waterfall.live_s > 0
    quartile = np.quantile(counts[alive] / live_s[alive], 0.25)
    most = most_over_quartile * quartile * live_s
    return np.asarray(alive & (counts <= most + 5 * np.sqrt(most) + 5))


def prepare(
    recorded: Waterfall,
    library: str,
    detector: Detector | None = None,
    description: str = "",
    *,
    follow_gain: bool = True,
    edges_kev: Floats | None = None,
) -> Prepared:
    """Infer the detector unless it is given, undo gain drift, and rebin."""
    waterfall = _long_enough_rows(recorded)
    own_kev = waterfall.energy_edges_kev
    calm = calm_rows(waterfall, 3.0)
    size = _rows_per_gain_block(waterfall)
    starts = range(0, len(calm), size)
    weights = calm.astype(np.float32)
    blocks = np.array([weights[at : at + size] @ waterfall.counts[at : at + size] for at in starts])
    live_s = float(waterfall.live_s[calm].sum())
    spectrum = blocks.sum(axis=0, dtype=np.float64)
    guess = detector or guess_detector(spectrum, own_kev, live_s, description)
    usable_kev = _usable_range_kev(spectrum, own_kev)

    gains: Floats = np.ones(len(blocks))
    if follow_gain:
        gains = relative_gains(blocks, waterfall.times_s[::size], own_kev, guess)
        pairs = zip(blocks, gains, strict=True)
        spectrum = np.sum([rebin(block, own_kev, own_kev * gain) for block, gain in pairs], axis=0)
    material = named_material(description)
    materials = () if detector else (material,) if material else ("nai", "csi", "labr3", "czt")
    detector, gain = fit_detector(spectrum, own_kev, live_s, guess, materials)
    gains *= gain if follow_gain else 1

    if edges_kev is None:
        bins = 128 if detector.fwhm_662_percent > 5 else 256
        grid_kev = sqrt_edges_kev(bins, _LOWEST_KEV, _HIGHEST_KEV)
        usable = (grid_kev * gains.min() >= usable_kev[0]) & (
            grid_kev * gains.max() <= usable_kev[1]
        )
        edges_kev = grid_kev[usable]
    if len(edges_kev) < 25:
        raise InputError(f"the spectra span only {own_kev[0]:.0f} to {own_kev[-1]:.0f} keV")
    if not rebin(spectrum, own_kev, edges_kev).any():
        raise InputError(f"there are no counts from {edges_kev[0]:.0f} to {edges_kev[-1]:.0f} keV")
    templates = source_templates(library, detector, edges_kev)
    return Prepared(regained(waterfall, gains, edges_kev), detector, templates, gains, waterfall)


def regained(waterfall: Waterfall, gains: Floats, edges_kev: Floats) -> Waterfall:
    """Rebin each block of 30 s on its own gain."""
    size = _rows_per_gain_block(waterfall)
    counts = np.empty((len(waterfall.counts), len(edges_kev) - 1), np.float32)
    for block, gain in enumerate(gains):
        rows = slice(block * size, (block + 1) * size)
        counts[rows] = rebin(waterfall.counts[rows], waterfall.energy_edges_kev, edges_kev * gain)
    return Waterfall(counts, waterfall.time_edges_s, edges_kev, waterfall.live_s)


def _rows_per_gain_block(waterfall: Waterfall) -> int:
    return max(1, round(_GAIN_BLOCK_S / typical_row_s(waterfall)))


def _long_enough_rows(waterfall: Waterfall) -> Waterfall:
    size = max(1, round(_SHORTEST_ROW_S / typical_row_s(waterfall)))
    edges_s = waterfall.time_edges_s
    return Waterfall(
        group_sums(waterfall.counts.astype(np.float32, copy=False), size),
        np.append(edges_s[:-1:size], edges_s[-1]),
        waterfall.energy_edges_kev,
        group_sums(waterfall.live_s, size),
    )


def _usable_range_kev(spectrum: Floats, edges_kev: Floats) -> tuple[float, float]:
    """Stay clear of the discriminator, whose edge wanders with noise and gain."""
    first = np.searchsorted(np.cumsum(spectrum), 0.002 * spectrum.sum())
    return min(1.2 * float(edges_kev[first]) + 3, 55.0), float(edges_kev[-1])
