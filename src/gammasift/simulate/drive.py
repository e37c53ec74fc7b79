"""A whole simulated drive: what the detector would count on average, and the truth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gammasift.binning.rows import group_sums
from gammasift.core.arrays import Floats, Ints
from gammasift.core.errors import SettingError
from gammasift.core.truth import Encounter, Truth
from gammasift.physics.sources import NATURAL
from gammasift.simulate import street
from gammasift.simulate.catalogue import SNR_LOG_SPREAD, SOURCES, Source
from gammasift.simulate.shapes import DISTANCES_M, Shapes
from gammasift.simulate.street import STEP_S

STEPS_PER_S = round(1 / STEP_S)
MAX_RUN_S = 7200
_LEAST_APART_S = 30.0


@dataclass(frozen=True)
class Conditions:
    """The defaults are RADAI's test conditions; `TRAINING` has its easier training ones."""

    duration_s: int = 3600
    top_speed_m_per_s: float = 13.4
    natural_activity: float = 1.2
    test_only_sources: bool = True
    sources_per_hour: float = 9.0
    gain_drift: float = 0.01
    rain_chance: float = 0.25
    dead_time_s: float = 1e-6

    def __post_init__(self) -> None:
        if not 10 <= self.duration_s <= MAX_RUN_S:
            raise SettingError(f"a simulated run lasts 10 to {MAX_RUN_S} s; ask for more runs")
        if not 0 <= self.sources_per_hour <= 60:
            raise SettingError("sources an hour must be 0 to 60")
        if not 0 <= self.gain_drift <= 0.1:
            raise SettingError("gain drift must be 0 to 10%")


TRAINING = replace(
    Conditions(), top_speed_m_per_s=8.0, natural_activity=1.0, test_only_sources=False
)


@dataclass(frozen=True)
class Placement:
    source: Source
    time_s: float
    standoff_m: float
    """Negative on the left."""
    peak_snr: float
    occluded: bool = True


@dataclass(frozen=True, eq=False)
class Drive:
    """The mean count rate is `rates @ spectra`, before gain and dead time."""

    rates: Floats
    """[step, part], in counts a second. The parts of NATURAL come first."""
    spectra: Floats
    """[part, bin], each summing to one."""
    placement_of_part: Ints
    """-1 for background."""
    placements: tuple[Placement, ...]
    gain: Floats
    speed_m_per_s: Floats
    dead_time_s: float

    @property
    def route_m(self) -> Floats:
        return np.cumsum(self.speed_m_per_s) * STEP_S

    @property
    def live_fraction(self) -> Floats:
        return np.asarray(1 / (1 + self.rates.sum(axis=1) * self.dead_time_s))

    def truth(self, run: int = 0) -> Truth:
        counts = group_sums(self.rates * (self.live_fraction * STEP_S)[:, None], STEPS_PER_S)

        def counts_of(placement: int) -> Floats:
            return np.asarray(counts[:, self.placement_of_part == placement].sum(axis=1))

        encounters = tuple(
            Encounter(one.source.name, one.time_s, one.peak_snr, one.standoff_m, counts_of(index))
            for index, one in enumerate(self.placements)
        )
        return Truth(run, len(self.rates) * STEP_S, encounters, counts_of(-1))


def simulate_drive(
    seed: int | Sequence[int],
    shapes: Shapes,
    conditions: Conditions,
    placements: Sequence[Placement] | None = None,
    speed_m_per_s: Floats | None = None,
    terrain: Callable[[np.random.Generator, Floats, Floats], Floats] | None = None,
) -> Drive:
    """One seed gives one route and one set of sources, whatever the shapes and the drift.

    `placements` and `speed_m_per_s`, one for each step, take the place of random ones.
    `terrain` changes the streets' natural rates along the route.
    """
    route_rng, gain_rng, source_rng = np.random.default_rng(seed).spawn(3)
    steps = conditions.duration_s * STEPS_PER_S
    speed = street.speeds_m_per_s(route_rng, steps, conditions.top_speed_m_per_s)
    speed = speed if speed_m_per_s is None else speed_m_per_s
    route_m = np.cumsum(speed) * STEP_S
    natural = street.natural_rates(route_rng, route_m, conditions.rain_chance)
    natural = terrain(route_rng, route_m, natural) if terrain else natural
    natural *= shapes.median_counts_per_s * conditions.natural_activity
    if placements is None:
        placements = draw_placements(source_rng, conditions)
    rates, spectra, owners = [natural], [shapes.natural()], [-1] * len(NATURAL)
    for index, placement in enumerate(placements):
        counts = shapes.source(placement.source).reshape(2 * len(DISTANCES_M), -1)
        totals = np.maximum(counts.sum(axis=1), 1e-30)
        relative = exposure(source_rng, placement, route_m) * totals
        rates.append(relative * strength(placement.peak_snr, relative, natural))
        spectra.append(counts / totals[:, None])
        owners += [index] * len(totals)
    return Drive(
        np.concatenate(rates, axis=1, dtype=np.float32),
        np.concatenate(spectra),
        np.array(owners),
        tuple(placements),
        street.drifting_gain(gain_rng, steps, conditions.gain_drift),
        speed,
        conditions.dead_time_s,
    )


def draw_placements(rng: np.random.Generator, conditions: Conditions) -> list[Placement]:
    count = int(conditions.sources_per_hour * conditions.duration_s / 3600 + rng.random())
    count = min(count, int(conditions.duration_s / _LEAST_APART_S) - 1)
    if count < 1:
        return []
    slack_s = conditions.duration_s - (count + 1) * _LEAST_APART_S
    times_s = np.sort(rng.uniform(0, slack_s, count)) + _LEAST_APART_S * np.arange(1, count + 1)
    allowed = [one for one in SOURCES if conditions.test_only_sources or not one.test_only]
    placements = []
    for time_s in times_s.tolist():
        source = allowed[rng.integers(len(allowed))]
        standoff_m = float(rng.choice([-6, 6]) * (46 / 6) ** rng.random())
        peak_snr = source.median_snr * rng.lognormal(0, SNR_LOG_SPREAD)
        placements.append(Placement(source, time_s, standoff_m, peak_snr))
    return placements


def exposure(rng: np.random.Generator, placement: Placement, route_m: Floats) -> Floats:
    """Weights of the source's tabulated spectra at each step, the inverse square included."""
    along_m = route_m - route_m[int(placement.time_s / STEP_S)]
    distance_m = np.hypot(along_m, placement.standoff_m)
    in_view = np.ones(len(route_m))
    if placement.occluded:
        # Buildings close the view at some angle on each side, and vehicles cast shadows.
        before_m, after_m = abs(placement.standoff_m) * np.tan(np.radians(rng.uniform(45, 85, 2)))
        in_view = np.clip(np.minimum(along_m + before_m, after_m - along_m) / 3 + 0.5, 0, 1)
        for centre_m in rng.uniform(-60, 60, 3):
            in_view *= 1 - rng.uniform(0.2, 0.8) * np.clip(3 - np.abs(along_m - centre_m), 0, 1)
    position = np.interp(np.log(distance_m), np.log(DISTANCES_M), np.arange(len(DISTANCES_M)))
    weights = np.maximum(1 - np.abs(position[:, None] - np.arange(len(DISTANCES_M))), 0)
    beyond_tables = np.exp(-np.maximum(distance_m - DISTANCES_M[-1], 0) / 120)
    weights *= (beyond_tables / distance_m**2)[:, None]
    return np.hstack([weights * in_view[:, None], weights * (1 - in_view)[:, None]])


def strength(peak_snr: float, source_rates: Floats, natural_rates: Floats) -> float:
    """The factor at which the best second has S / sqrt(S + B) equal to `peak_snr`."""
    signal = group_sums(source_rates.sum(axis=1), STEPS_PER_S) * STEP_S
    background = group_sums(natural_rates.sum(axis=1), STEPS_PER_S) * STEP_S
    needed = (peak_snr**2 + np.sqrt(peak_snr**4 + 4 * peak_snr**2 * background)) / 2
    return float(1 / np.max(signal / needed))
