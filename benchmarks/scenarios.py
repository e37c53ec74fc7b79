"""The simulated drives that the benchmarks share. Each purpose has seeds of its own."""

from dataclasses import dataclass, replace
from functools import cache
from multiprocessing import Pool

import numpy as np
from gadras import SAME_LABEL, GadrasShapes
from threadpoolctl import threadpool_limits

from gammasift.evaluate.scoring import as_alarms
from gammasift.physics.response import DETECTORS
from gammasift.simulate.draw import draw_waterfall
from gammasift.simulate.drive import TRAINING, Conditions, simulate_drive
from gammasift.simulate.shapes import PhysicsShapes

PURPOSES = ("training", "validation", "calibration", "test", "promise")
RATES_PER_HOUR = (1, 0.25, 0.125)
BINS = 512


@cache
def shapes_named(name):
    return PhysicsShapes(DETECTORS[name]) if name in DETECTORS else GadrasShapes(name)


@dataclass(frozen=True)
class Scenario:
    shapes: str
    gain_drift: float = 0.01
    sources_per_hour: float = 9.0

    @property
    def same_label(self):
        return {} if self.shapes in DETECTORS else SAME_LABEL

    def source_free(self):
        return replace(self, sources_per_hour=0)

    def run(self, purpose, number, placements=None, speed_m_per_s=None, **changes):
        """Return a drive of one hour and its counts. Training has RADAI's easier conditions."""
        conditions = replace(
            TRAINING if purpose == "training" else Conditions(),
            gain_drift=self.gain_drift,
            sources_per_hour=self.sources_per_hour,
            **changes,
        )
        seed = (PURPOSES.index(purpose), number)
        drive = simulate_drive(
            seed, shapes_named(self.shapes), conditions, placements, speed_m_per_s
        )
        return drive, draw_waterfall(drive, np.random.default_rng((*seed, 1)), bins=BINS)


STREETS = Scenario("nai-2x4x16")
STREETS_STEADY = Scenario("nai-2x4x16", gain_drift=0.0)
POCKET = Scenario("csi-1cm3")
TRANSFER_FOR_CHOOSING = Scenario("nai_r500")
TRANSFER = Scenario("nai_3x1")


def alarms_of(scan):
    return as_alarms(scan.candidates)


def in_parallel(function, items):
    with Pool(initializer=threadpool_limits, initargs=(1,)) as pool:
        return pool.map(function, items, chunksize=1)
