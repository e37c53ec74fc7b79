"""Energy scales as files store them. One that is a placeholder or makes no sense is None."""

from collections.abc import Sequence

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.core.channels import Calibration
from gammasift.core.checks import ascending

_ORIGIN = "stored in the file"
_MOST_COEFFICIENTS = 12
_TOP_KEV = (10.0, 1e6)
_MOST_PLACEHOLDER_CHANNELS = 2048


def from_polynomial(
    coefficients: Sequence[float] | Floats, channels: int, *, at_centres: bool = False
) -> Calibration | None:
    """`at_centres` is for formats whose polynomial gives the middle of a channel, not its start."""
    values = np.trim_zeros(np.array(coefficients, float), "b")
    if not 1 < len(values) <= _MOST_COEFFICIENTS or not (np.abs(values) < 1e9).all():
        return None
    # One keV a channel is what an MCA writes until it is calibrated. Long spectra that were
    # rebinned or simulated may really have it, and those give channel edges.
    if values.tolist() == [0, 1] and (at_centres or channels <= _MOST_PLACEHOLDER_CHANNELS):
        return None
    if at_centres:
        values = np.poly1d(values[::-1])(np.poly1d([1, -0.5])).coefficients[::-1]
    scale = Calibration(_ORIGIN, tuple(values.tolist()))
    return scale if _sensible(scale.kev(np.arange(channels + 1.0))) else None


def from_edges(edges_kev: Floats) -> Calibration | None:
    channels = len(edges_kev) - 1
    if np.array_equal(edges_kev, np.arange(channels + 1)):
        return from_polynomial([0, 1], channels)
    return Calibration(_ORIGIN, edges_kev=edges_kev) if _sensible(edges_kev) else None


def same_scale(one: Calibration | None, other: Calibration | None) -> bool:
    if one is None or other is None or one is other:
        return one is other
    if one.edges_kev is None or other.edges_kev is None:
        return one.coefficients == other.coefficients
    return np.array_equal(one.edges_kev, other.edges_kev)


def _sensible(edges_kev: Floats) -> bool:
    return ascending(edges_kev) and bool(_TOP_KEV[0] <= edges_kev[-1] <= _TOP_KEV[1])
