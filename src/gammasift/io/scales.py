"""Energy scales as files store them. One that is a placeholder or makes no sense is None."""

from collections.abc import Sequence

import numpy as np

from gammasift.core.arrays import Floats, Ints
from gammasift.core.channels import Calibration
from gammasift.core.checks import MAX_CHANNELS, ascending

_ORIGIN = "stored in the file"
_MOST_COEFFICIENTS = 12
_TOP_KEV = (10.0, 1e6)
_MOST_PLACEHOLDER_CHANNELS = 2048


def from_polynomial(
    coefficients: Sequence[float] | Floats,
    channels: int,
    *,
    at_centres: bool = False,
    rebinned: bool = False,
) -> Calibration | None:
    """`at_centres` is for formats whose polynomial gives the middle of a channel, not its start.

    One keV a channel is what an analyser writes until it is calibrated. Only a long spectrum in a
    format that may have been `rebinned` can really have it.
    """
    values = np.trim_zeros(np.array(coefficients, float), "b")
    if not 1 < len(values) <= _MOST_COEFFICIENTS or not (np.abs(values) < 1e9).all():
        return None
    if values.tolist() == [0, 1] and not (rebinned and channels > _MOST_PLACEHOLDER_CHANNELS):
        return None
    if at_centres:
        values = np.poly1d(values[::-1])(np.poly1d([1, -0.5])).coefficients[::-1]
    scale = Calibration(_ORIGIN, tuple(values.tolist()))
    return scale if _sensible(scale.kev(np.arange(channels + 1.0))) else None


def from_points(channel: Floats, energy_kev: Floats, channels: int) -> Calibration | None:
    """A line through the centres of known peaks, or a parabola where a fourth can check it."""
    usable = (channel > 0) & (channel < 1e6) & (energy_kev > 0) & (energy_kev < 1e6)
    points = len(set(channel[usable].round()))
    if points < 2:
        return None
    degree = 2 if points > 3 else 1
    fit = np.polynomial.polynomial.polyfit(channel[usable], energy_kev[usable], degree, full=True)
    return from_polynomial(np.asarray(fit[0], float), channels, at_centres=True)


def from_edges(edges_kev: Floats) -> Calibration | None:
    channels = len(edges_kev) - 1
    if np.array_equal(edges_kev, np.arange(channels + 1)):
        return from_polynomial([0, 1], channels, rebinned=True)
    return Calibration(_ORIGIN, edges_kev=edges_kev) if _sensible(edges_kev) else None


def from_column(kev: Floats, index: Ints, at_edges: bool) -> tuple[Ints, Calibration | None]:
    """Each row's channel, and the scale, from a column of energies.

    A polynomial is fitted if one can be: it undoes the rounding, and spans channels left out.
    """
    if len(kev) < 8 or not ascending(kev) or kev[-1] - kev[0] < 1e-3:
        return index, None
    steps = np.diff(kev)
    step = float(np.median(steps))
    spread = np.concatenate([[0], np.cumsum(np.clip(np.rint(steps / step), 1, MAX_CHANNELS))])
    for channel in (index, spread.astype(np.int64)):
        channels = int(channel[-1]) + 1
        for degree in (1, 2, 3) if channels <= MAX_CHANNELS else ():
            fit, _ = np.polynomial.Polynomial.fit(channel, kev, degree, full=True)
            if np.abs(fit(channel) - kev).max() < step * (0.3 if degree == 3 else 0.04):
                coefficients = np.array(fit.convert().coef, float)
                coefficients[:2] = coefficients[:2].round(9)
                return channel, from_polynomial(
                    coefficients, channels, at_centres=not at_edges, rebinned=True
                )
    padded = np.concatenate([[kev[0] - steps[0]], kev, [kev[-1] + steps[-1]]])
    edges_kev = padded[1:] if at_edges else (padded[1:] + padded[:-1]) / 2
    return np.arange(len(kev)), from_edges(edges_kev)


def same_scale(one: Calibration | None, other: Calibration | None) -> bool:
    if one is None or other is None or one is other:
        return one is other
    if one.edges_kev is None or other.edges_kev is None:
        return one.coefficients == other.coefficients
    return np.array_equal(one.edges_kev, other.edges_kev)


def _sensible(edges_kev: Floats) -> bool:
    return ascending(edges_kev) and bool(_TOP_KEV[0] <= edges_kev[-1] <= _TOP_KEV[1])
