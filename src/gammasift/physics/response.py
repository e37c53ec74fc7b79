"""Photon fields to the spectra that a detector records."""

from functools import lru_cache
from typing import Literal

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.core.detector import Detector
from gammasift.core.errors import SettingError
from gammasift.physics.grid import NODE_EDGES_KEV, NODES_KEV
from gammasift.physics.transport import Fields, through
from gammasift.stats.normal import normal_cdf

FWHM_PER_SIGMA = 2.35482

# Usual FWHM at 662 keV in percent, and usual counts a second outdoors.
_TYPICAL = {
    "nai-2x4x16": (7.5, 2550.0),
    "nai-4x4x16": (7.5, 3500.0),
    "nai-3x3": (7.0, 450.0),
    "nai-2x2": (7.0, 180.0),
    "nai-1x1": (7.0, 40.0),
    "csi-16cm3": (7.5, 55.0),
    "csi-1cm3": (8.5, 5.0),
    "labr3-1.5x1.5": (3.0, 110.0),
    "czt-2x2x1": (1.5, 18.0),
    "hpge-40": (0.25, 200.0),
}
DETECTORS = {crystal: Detector(crystal, fwhm) for crystal, (fwhm, _) in _TYPICAL.items()}
TYPICAL_COUNTS_PER_S = {crystal: rate for crystal, (_, rate) in _TYPICAL.items()}


def detector_named(name: str) -> Detector:
    if name.lower() not in DETECTORS:
        raise SettingError(f"no detector is called {name!r}; choose from {', '.join(DETECTORS)}")
    return DETECTORS[name.lower()]


def deposits(fields: Fields, crystal: str, view: Literal["face", "all"]) -> Fields:
    """Energy left in a housed crystal, lit on its largest face or from all sides."""
    return through(through(fields, "shield_aluminium-1mm"), f"crystal_{crystal}_{view}")


@lru_cache(maxsize=2)
def _node_spread(detector: Detector, edges: bytes) -> Floats:
    sigma = np.hypot(detector.fwhm_kev(NODES_KEV) / FWHM_PER_SIGMA, np.diff(NODE_EDGES_KEV) / 2)
    return np.diff(normal_cdf((np.frombuffer(edges) - NODES_KEV[:, None]) / sigma[:, None]), axis=1)


def broaden(deposited: Fields, detector: Detector, edges_kev: Floats) -> Floats:
    """Counts as [spectrum, bin], at the detector's resolution."""
    bins = len(edges_kev) - 1
    spread = _node_spread(detector, edges_kev.astype(np.float64).tobytes())

    # Each distinct line is integrated once, and only over the bins that it reaches.
    kev, which = np.unique(deposited.line_kev, return_inverse=True)
    sigma = detector.fwhm_kev(kev) / FWHM_PER_SIGMA
    first = np.maximum(np.searchsorted(edges_kev, kev - 4 * sigma) - 1, 0)
    reach = int((np.searchsorted(edges_kev, kev + 4 * sigma) - first).max(initial=1))
    edge = np.minimum(first[:, None] + np.arange(reach + 1), bins)
    shares = np.diff(normal_cdf((edges_kev[edge] - kev[:, None]) / sigma[:, None]), axis=1)
    cell = deposited.line_owner[:, None] * (bins + 1) + edge[which, :-1]
    counts = shares[which] * deposited.line_photons[:, None]
    lines = np.bincount(cell.ravel(), counts.ravel(), len(deposited) * (bins + 1))
    return np.asarray(deposited.continuum @ spread + lines.reshape(-1, bins + 1)[:, :-1])
