"""Measured backgrounds with simulated passes added. The measured counts are never redrawn."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from gadras import data_file
from scenarios import PURPOSES, shapes_named

import gammasift
from gammasift.binning.energy import rebin
from gammasift.binning.rows import group_sums, join
from gammasift.binning.scale import with_scale
from gammasift.core.channels import Calibration
from gammasift.core.data import Waterfall
from gammasift.core.truth import Encounter, Truth
from gammasift.simulate.drive import STEPS_PER_S, Conditions, draw_placements, exposure, strength
from gammasift.simulate.shapes import EDGES_KEV
from gammasift.simulate.street import STEP_S

_AIRBORNE = "NaI_4x4x16_airborne_IRIS/Australia_Uluru_DEMO_01_PEI_data_with_spectra_rev2.csv"
_AIRBORNE_CHANNELS, _AIRBORNE_KEV = (249.5, 444.5), (1460.8, 2614.5)
# About the range that the surveys' own GPS and radar altimeter give.
_SPEEDS_M_PER_S = {"air": (20, 34), "vehicle": (3, 13)}
_SLANT_RANGE_M = (80, 140)
_CLEAR_OF_SOURCE_S = 30


@dataclass(frozen=True)
class Stretch:
    """Source-free rows of one second."""

    platform: str
    file: str
    span_s: tuple[float, float] = (0, np.inf)
    sources_at_s: tuple[float, ...] = ()


STRETCHES = {
    "air-1": Stretch("air", _AIRBORNE, (0, 1500)),
    "air-2": Stretch("air", _AIRBORNE, (1500, 3000)),
    "vehicle-1": Stretch("vehicle", "NaI_RSI_mobile/Q67_Mobile.N42", sources_at_s=(103, 128, 370)),
    "vehicle-2": Stretch("vehicle", "NaI_RSI_mobile/Q345_Racetrack.n42"),
}


def keys_of(platform):
    return [key for key, stretch in STRETCHES.items() if stretch.platform == platform]


def partner(key):
    """The same platform's other stretch."""
    return next(other for other in keys_of(STRETCHES[key].platform) if other != key)


def _survey(file):
    recording = gammasift.read(data_file(f"surveys/{file}"))[0]
    if file == _AIRBORNE:
        slope, offset = np.polyfit(_AIRBORNE_CHANNELS, _AIRBORNE_KEV, 1)
        recording = with_scale(recording, Calibration("given", (offset, slope)))
    return join(list(recording.chunks()))


@cache
def measured(key):
    """The rows on either side of a real source are spliced together."""
    stretch = STRETCHES[key]
    survey = _survey(stretch.file)
    times_s = survey.times_s - survey.time_edges_s[0]
    kept = (times_s > stretch.span_s[0]) & (times_s < stretch.span_s[1])
    for time_s in stretch.sources_at_s:
        kept &= np.abs(times_s - time_s) > _CLEAR_OF_SOURCE_S
    counts = survey.counts[kept].astype(np.float32)
    edges_s = np.arange(len(counts) + 1.0)
    return Waterfall(counts, edges_s, survey.energy_edges_kev, survey.live_s[kept])


def _conditions(key):
    """RADAI's density of sources, but at least one in a short stretch."""
    duration_s = len(measured(key).counts)
    per_hour = max(Conditions().sources_per_hour, 3600 / duration_s)
    return Conditions(duration_s, sources_per_hour=per_hour)


def replays_for(key, passes):
    conditions = _conditions(key)
    return round(passes * 3600 / (conditions.sources_per_hour * conditions.duration_s))


@cache
def _spectra(key, shapes, source):
    """In the survey's own channels, and empty below its discriminator."""
    background = measured(key)
    spectra = shapes_named(shapes).source(source).reshape(-1, len(EDGES_KEV) - 1)
    recorded = background.counts.sum(axis=0).cumsum() > 0
    return rebin(spectra, EDGES_KEV, background.energy_edges_kev) * recorded


def replay(key, shapes, purpose, number):
    """Return the truth, and the stretch with one random set of passes added."""
    background, platform = measured(key), STRETCHES[key].platform
    rng = np.random.default_rng((PURPOSES.index(purpose), list(STRETCHES).index(key), number))
    gross = background.counts.sum(axis=1, dtype=float)
    step_gross = np.repeat(gross, STEPS_PER_S)[:, None]
    step_live = np.repeat(background.live_s, STEPS_PER_S)[:, None]
    route_m = np.arange(len(step_gross)) * STEP_S * rng.uniform(*_SPEEDS_M_PER_S[platform])
    added, encounters = np.zeros(background.counts.shape), []
    for one in draw_placements(rng, _conditions(key)):
        if platform == "air":
            one = replace(one, standoff_m=rng.uniform(*_SLANT_RANGE_M), occluded=False)
        spectra = _spectra(key, shapes, one.source)
        weights = exposure(rng, one, route_m) * step_live
        weights *= strength(one.peak_snr, weights * spectra.sum(axis=1), step_gross)
        mean = group_sums(weights * STEP_S, STEPS_PER_S) @ spectra
        added += mean
        encounters.append(
            Encounter(one.source.name, one.time_s, one.peak_snr, one.standoff_m, mean.sum(axis=1))
        )
    counts = background.counts + rng.poisson(added).astype(np.float32)
    return Truth(number, len(gross), tuple(encounters), gross), replace(background, counts=counts)
