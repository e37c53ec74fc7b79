"""The spectra that a simulated detector draws its counts from."""

from functools import cache
from typing import Protocol

import numpy as np

from gammasift.binning.energy import sqrt_edges_kev
from gammasift.core.arrays import Floats
from gammasift.core.detector import Detector
from gammasift.physics.response import TYPICAL_COUNTS_PER_S, broaden, deposits
from gammasift.physics.sources import emitted, shielded
from gammasift.physics.templates import natural_spectra
from gammasift.physics.transport import stack, through
from gammasift.simulate.catalogue import Source

EDGES_KEV = sqrt_edges_kev(2048, 15.0, 3500.0)
DISTANCES_M = (3, 10, 30, 100, 200)
WALL = "concrete-15cm+concrete-15cm"


class Shapes(Protocol):
    """Spectra on `EDGES_KEV`. The simulator's routes and rates can be given other people's."""

    @property
    def median_counts_per_s(self) -> float: ...

    def natural(self) -> Floats:
        """One spectrum for each of `physics.sources.NATURAL`, summing to one."""

    def source(self, source: Source) -> Floats:
        """[in view or behind a wall, distance, bin], with the inverse square left out."""


class PhysicsShapes:
    """Spectra from the shipped Geant4 tables."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self.median_counts_per_s = TYPICAL_COUNTS_PER_S[detector.crystal]

    def natural(self) -> Floats:
        return _natural(self._detector)

    def source(self, source: Source) -> Floats:
        return _source(self._detector, source)


@cache
def _natural(detector: Detector) -> Floats:
    spectra = natural_spectra(detector, EDGES_KEV)
    return np.asarray(spectra / spectra.sum(axis=1, keepdims=True))


@cache
def _source(detector: Detector, source: Source) -> Floats:
    leaving = shielded(emitted(source.label, source.body), source.shield)
    walled = shielded(leaving, WALL)
    paths = [f"path_ground-{distance_m}m" for distance_m in DISTANCES_M]
    fields = stack([through(field, path) for field in (leaving, walled) for path in paths])
    spectra = broaden(deposits(fields, detector.crystal, "face"), detector, EDGES_KEV)
    return np.asarray(spectra / spectra[0].sum()).reshape(2, len(paths), -1)
