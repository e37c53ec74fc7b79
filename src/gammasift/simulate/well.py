"""A sample counted in a germanium well detector that stands on soil."""

import math
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from itertools import pairwise

import numpy as np

from gammasift.core.arrays import Floats, Ints
from gammasift.core.checks import MAX_DURATION_S
from gammasift.core.data import Events
from gammasift.core.errors import SettingError
from gammasift.physics.chains import CHAINS, HALF_LIVES_S
from gammasift.simulate.decays import HALVES, THRESHOLD_KEV, Library, Pulses, library

SOIL_BQ_PER_KG = {"K-40": 400.0, "U-238": 35.0, "Th-232": 30.0, "U-235": 1.6}
CAESIUM = ("Cs-134", "Cs-137")
ORIGINS = (
    *(f"sample {name}" for name in HALF_LIVES_S),
    *(f"soil {name}" for chain in SOIL_BQ_PER_KG for name in CHAINS[chain]),
)
"""Where the nucleus behind a pulse was, and which it was."""
IS_CAESIUM = np.array([name.split()[1] in (*CAESIUM, "Ba-137m") for name in ORIGINS])

_SOIL_KG, _DISC_KG = 1.6e-3 * math.pi * 50**2 * 25, 1.6e-3 * math.pi * 0.5**2 * 0.1
_BLOCK_PULSES = 1_000_000
_MOST_BQ, _MOST_FRESH_BQ, _MOST_PULSES = 1e5, 1e3, 2e9


@dataclass(frozen=True)
class WellConditions:
    duration_s: float = 3600.0
    cs134_bq: float = 0.0
    cs137_bq: float = 0.0
    soil_share: float = 1.0
    """Of the soil's radiation, what a shield lets through."""
    release_s: float = 0.0
    """When the caesium arrives."""
    radon_bq: float = 0.0
    """Of each of Po-218, Pb-214 and Bi-214 at the start. They are not replenished."""
    thoron_bq: float = 0.0
    """The same for Pb-212 and Bi-212."""
    silicon: bool = False
    """Whether a silicon detector that faces the filter is recorded too, as detector 1."""
    half: str = "test"
    """Of the library: training and test share no decay."""

    def __post_init__(self) -> None:
        if not all(0 <= one < math.inf for one in astuple(self)[:-1]) or self.half not in HALVES:
            raise SettingError("times, activities and shares must be numbers from 0 up")
        if not 0 <= self.release_s < self.duration_s <= MAX_DURATION_S:
            raise SettingError("a count lasts up to 30 days, and a release comes before its end")
        if max(self.cs134_bq, self.cs137_bq) > _MOST_BQ or self.soil_share > 10:
            raise SettingError("the limits are 100,000 Bq of caesium and 10 times the soil")
        if max(self.radon_bq, 20 * self.thoron_bq) > _MOST_FRESH_BQ:
            raise SettingError("the limits are 1,000 Bq of radon's daughters and 50 of thoron's")

    @property
    def sample(self) -> str:
        return "filter" if self.radon_bq or self.thoron_bq or self.silicon else "disc"


@dataclass(frozen=True)
class _Part:
    place: str
    library: Library
    bq: float


def _steady_parts(conditions: WellConditions) -> list[_Part]:
    soil_kg, sample = _SOIL_KG * conditions.soil_share, conditions.sample
    amounts = [("soil", chain, soil_kg * bq) for chain, bq in SOIL_BQ_PER_KG.items()]
    if sample == "disc":
        amounts += [(sample, chain, _DISC_KG * bq) for chain, bq in SOIL_BQ_PER_KG.items()]
    amounts += [(sample, "Cs-134", conditions.cs134_bq), (sample, "Cs-137", conditions.cs137_bq)]
    return [
        _Part(place, library(place, chain, conditions.half), bq)
        for place, chain, bq in amounts
        if bq
    ]


def expected_rates(conditions: WellConditions, edges_kev: Floats) -> tuple[Floats, Floats]:
    """Counts a second in each bin from the caesium, and from all that is steady beside it."""
    rates = np.zeros((2, len(edges_kev) - 1))
    for part in _steady_parts(conditions):
        rates[int(part.library.chain not in CAESIUM)] += part.bq * part.library.spectrum(edges_kev)
    return rates[0], rates[1]


def draw_count(
    conditions: WellConditions, rng: np.random.Generator
) -> Iterator[tuple[Events, Ints]]:
    """Chunks of events, each with its events' places in `ORIGINS`."""
    parts = _steady_parts(conditions)
    pulses = conditions.duration_s * sum(one.bq * one.library.pulses_per_atom for one in parts)
    if pulses > _MOST_PULSES:
        raise SettingError("that would be over 2 billion events; count for less time")
    fresh = _joined(conditions, _fresh_pulses(conditions, rng))
    edges_s = np.linspace(0, conditions.duration_s, int(pulses / _BLOCK_PULSES) + 2)
    for start_s, stop_s in pairwise(edges_s.tolist()):
        drawn = [fresh.where((fresh.time_s >= start_s) & (fresh.time_s < stop_s))]
        for part in parts:
            from_s = max(start_s, conditions.release_s * (part.library.chain in CAESIUM))
            if from_s < stop_s:
                own = part.library.draw(part.bq * (stop_s - from_s), stop_s - from_s, rng)
                drawn.append(_placed(own, part.place, part.library.chain, from_s))
        block = _joined(conditions, drawn)
        order = np.argsort(block.time_s)
        time_ns = (block.time_s[order] * 1e9).astype(np.int64)
        columns = {"detector": block.detector[order]} if conditions.silicon else {}
        span_ns = int(start_s * 1e9), int(stop_s * 1e9)
        yield Events(time_ns, block.kev[order], *span_ns, columns), block.member[order]


def _fresh_pulses(conditions: WellConditions, rng: np.random.Generator) -> list[Pulses]:
    drawn = []
    for chain, names, bq in (
        ("U-238", ("Po-218", "Pb-214", "Bi-214"), conditions.radon_bq),
        ("Th-232", ("Pb-212", "Bi-212"), conditions.thoron_bq),
    ):
        for name in names if bq else ():
            atoms, start = bq * HALF_LIVES_S[name] / math.log(2), list(CHAINS[chain]).index(name)
            own = library("filter", chain, conditions.half).draw(atoms, None, rng, start)
            drawn.append(_placed(own, "filter", chain, 0.0))
    return drawn


def _placed(pulses: Pulses, place: str, chain: str, from_s: float) -> Pulses:
    """With each member's number in `ORIGINS`."""
    first = ORIGINS.index(f"{'soil' if place == 'soil' else 'sample'} {chain}")
    return pulses._replace(time_s=pulses.time_s + from_s, member=pulses.member + first)


def _joined(conditions: WellConditions, drawn: list[Pulses]) -> Pulses:
    """Only what is recorded."""
    none = Pulses(np.zeros(0), np.zeros(0, np.float32), *np.zeros((2, 0), np.uint8))
    whole = Pulses(*map(np.concatenate, zip(none, *drawn, strict=True)))
    return whole.where((whole.kev > THRESHOLD_KEV) & (whole.detector <= conditions.silicon))
