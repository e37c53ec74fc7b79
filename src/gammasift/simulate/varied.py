"""Runs with everything drawn at random, for training a method that must work on any detector."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from gammasift.core.data import Waterfall
from gammasift.core.truth import Truth
from gammasift.simulate.catalogue import Source
from gammasift.simulate.chance import pick
from gammasift.simulate.draw import draw_waterfall
from gammasift.simulate.drive import Conditions, Placement, draw_placements, simulate_drive
from gammasift.simulate.varied_ground import varied_ground
from gammasift.simulate.varied_shapes import VariedShapes

_DURATIONS_S = {3600: 0.4, 1800: 0.2, 900: 0.12, 500: 0.12, 240: 0.08, 120: 0.04, 60: 0.04}
_ROWS_S = {0.5: 0.58, 1.0: 0.35, 2.0: 0.04, 5.0: 0.03}
_TOP_SPEEDS_M_PER_S = {13.4: 0.5, 8.0: 0.25, 3.0: 0.1, 22.0: 0.15}
# The same for every label, so that how strong a source is says nothing of what it is.
_MEDIAN_SNR, _SNR_LOG_SPREAD = 5.2, 0.6
_STRONG_SHARE, _PAIRED_SHARE = 0.08, 0.05


def varied_run(
    seed: Sequence[int], labels: Mapping[str, float], most_sources_per_hour: float
) -> tuple[Waterfall, Truth]:
    """`labels` weighs what the sources are. Some passes hold two, with the same `time_s`."""
    rng = np.random.default_rng((*seed, 2))
    shapes, speed_m_per_s = VariedShapes(rng), pick(rng, _TOP_SPEEDS_M_PER_S)
    conditions = Conditions(
        duration_s=pick(rng, _DURATIONS_S),
        top_speed_m_per_s=speed_m_per_s,
        natural_activity=1.0,
        sources_per_hour=most_sources_per_hour * rng.uniform(0.15, 1) * min(speed_m_per_s / 10, 1),
        gain_drift=0.018 * rng.random(),
    )
    # A small or slow detector finds sources of less signal-to-noise: its threshold must be met too.
    snr = _MEDIAN_SNR * (shapes.median_counts_per_s / 2550) ** 0.16 * (speed_m_per_s / 13.4) ** 0.25
    places = [replace(one, peak_snr=snr) for one in draw_placements(rng, conditions)]
    placements = [one for place in places for one in _varied(rng, place, labels)]
    drive = simulate_drive(seed, shapes, conditions, placements, terrain=varied_ground)
    row_s = min(pick(rng, _ROWS_S), conditions.duration_s / 60)
    bins = 384 if shapes.detector.fwhm_662_percent > 5 else 1024
    return draw_waterfall(drive, rng, row_s, bins), drive.truth()


def _varied(
    rng: np.random.Generator, place: Placement, labels: Mapping[str, float]
) -> list[Placement]:
    snr = place.peak_snr * rng.lognormal(0, _SNR_LOG_SPREAD)
    snr *= 20 ** rng.random() if rng.random() < _STRONG_SHARE else 1
    standoff_m = place.standoff_m * (0.4 if rng.random() < 0.15 else 1)
    first = Placement(Source(pick(rng, labels)), place.time_s, standoff_m, snr, rng.random() < 0.7)
    if rng.random() >= _PAIRED_SHARE:
        return [first]
    pair = ("Tc-99m", "HEU") if rng.random() < 0.3 else (first.source.label, pick(rng, labels))
    return [
        replace(first, source=Source(label), peak_snr=snr * 8 ** rng.random())
        for label in dict.fromkeys(pair)
    ]
