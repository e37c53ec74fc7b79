"""Simulated drives and counts, as files or as arrays."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from gammasift.core.arrays import Numbers
from gammasift.core.data import Events, Waterfall
from gammasift.core.errors import SettingError
from gammasift.core.truth import Truth
from gammasift.io.atomic import replacing
from gammasift.physics.response import TYPICAL_COUNTS_PER_S, detector_named
from gammasift.physics.sources import NATURAL
from gammasift.simulate.catalogue import SOURCES
from gammasift.simulate.draw import draw_events, draw_waterfall
from gammasift.simulate.drive import Conditions, Drive, simulate_drive
from gammasift.simulate.shapes import PhysicsShapes
from gammasift.simulate.street import STEP_S
from gammasift.simulate.well import IS_CAESIUM, ORIGINS, WellConditions, draw_count

# RADAI's background ids. Rain is one part here, and takes the id of Bi-214.
_BACKGROUND_ID = {"K": 1, "U": 2, "Th": 3, "fallout": 4, "rain": 6, "cosmic": 7}


def drives(
    runs: int, seed: int, detector: str, conditions: Conditions
) -> Iterator[tuple[Drive, np.random.Generator]]:
    """Each drive, with the generator that draws its counts."""
    if runs < 1 or seed < 0:
        raise SettingError("runs must be at least 1, and the seed at least 0")
    detector_named(detector)
    return (seeded_drive(run, seed, detector, conditions) for run in range(runs))


def seeded_drive(
    run: int, seed: int, detector: str, conditions: Conditions
) -> tuple[Drive, np.random.Generator]:
    shapes = PhysicsShapes(detector_named(detector))
    return simulate_drive((seed, run), shapes, conditions), np.random.default_rng((seed, run, 1))


def simulate_runs(
    runs: int = 1,
    *,
    seed: int = 0,
    detector: str = "nai-2x4x16",
    conditions: Conditions | None = None,
    row_s: float = 0.5,
    bins: int = 1024,
) -> Iterator[tuple[Waterfall, Truth]]:
    """Binned runs, with their truth. No events are made, which is several times faster."""
    if not (row_s >= STEP_S and abs(row_s / STEP_S - round(row_s / STEP_S)) < 1e-6 and bins > 0):
        raise SettingError("row_s must be a multiple of 0.1 s, and bins at least 1")
    return (
        (draw_waterfall(drive, rng, row_s, bins), drive.truth(run))
        for run, (drive, rng) in enumerate(drives(runs, seed, detector, conditions or Conditions()))
    )


def write_drives(
    path: Path, simulated: Iterable[tuple[Drive, np.random.Generator]], detector: str
) -> None:
    from gammasift.io.radai_writer import write_runs  # h5py is slow to import

    names = ["BKG", *(source.name for source in SOURCES)]
    runs = ((_labelled_events(drive, rng), _datasets(drive)) for drive, rng in simulated)
    long_pauses = TYPICAL_COUNTS_PER_S[detector_named(detector).crystal] < 2000
    with replacing(path) as scratch:
        write_runs(scratch, names, runs, long_pauses)


def simulate_count(
    conditions: WellConditions, *, seed: int = 0
) -> Iterator[tuple[Events, Numbers]]:
    """Chunks of a well detector's events, each with every event's origin, such as "soil K-40"."""
    names = np.array(ORIGINS, object)
    return ((events, names[origin]) for events, origin in draw_count(conditions, _seeded(seed)))


def write_simulated_count(path: Path, conditions: WellConditions, seed: int) -> int:
    from gammasift.io.well_file import write_count  # h5py is slow to import

    chunks = draw_count(conditions, _seeded(seed))
    with replacing(path) as scratch:
        return write_count(scratch, chunks, ORIGINS, IS_CAESIUM, asdict(conditions))


def _seeded(seed: int) -> np.random.Generator:
    if seed < 0:
        raise SettingError("the seed must be at least 0")
    return np.random.default_rng(seed)


def _source_ids(drive: Drive) -> Numbers:
    return np.array([SOURCES.index(one.source) + 1 for one in drive.placements], np.uint16)


def _labelled_events(drive: Drive, rng: np.random.Generator) -> Iterator[Events]:
    ids = np.append(_source_ids(drive), 0)[drive.placement_of_part]
    background_ids = np.zeros(len(ids), np.uint8)
    background_ids[: len(NATURAL)] = [_BACKGROUND_ID[name.split()[0]] for name in NATURAL]
    for chunk in draw_events(drive, rng):
        part = chunk.columns["part"]
        yield replace(chunk, columns={"id": ids[part], "background_id": background_ids[part]})


def _datasets(drive: Drive) -> dict[str, Numbers]:
    placed, route_m = drive.placements, drive.route_m
    closest = [int(one.time_s / STEP_S) for one in placed]
    peak_rates = [
        drive.rates[:, drive.placement_of_part == index].sum(axis=1).max()
        for index in range(len(placed))
    ]
    strengths = np.multiply(peak_rates, [one.standoff_m**2 for one in placed])
    return {
        "sources/id": _source_ids(drive),
        "sources/shielding": np.array([one.source.shield_id for one in placed], np.uint16),
        "sources/location_id": np.arange(len(placed), dtype=np.uint16),
        "sources/time": np.array([round(1000 * one.time_s) for one in placed], np.uint32),
        "sources/standoff": np.array([one.standoff_m for one in placed], np.float32),
        "sources/distance": route_m[closest].astype(np.float32),
        "sources/activity": strengths.astype(np.float32),
        "sources/snr/peak": np.array([one.peak_snr for one in placed], np.float32),
        "detector/position/time": np.arange(len(route_m), dtype=np.uint32) * round(1000 * STEP_S),
        "detector/position/distance": route_m.astype(np.float32),
        "detector/position/velocity": drive.speed_m_per_s.astype(np.float32),
    }
