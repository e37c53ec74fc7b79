"""Counts for each decay, from a user's standards, and when there are none to be had."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from gammasift.core.arrays import Flags, Floats
from gammasift.core.counting import Efficiency, Standard
from gammasift.counting.targets import Target, is_cascade_line
from gammasift.physics.summing import peak_yields
from gammasift.stats.regression import Curve, smooth_in_log

_SAME_KEV, _CORRECTED_KEV = 0.3, 0.6
_REPEATABILITY, _INTENSITY_ERROR, _CORRECTION_ERROR = 0.02, 0.02, 0.05
_REACH = 1.05  # beyond the standards' outermost lines
_MOST_CURVE_ERROR = 0.15
_LEAST_REACHED = 0.25  # of the photons; weak lines alone would hide what the main ones show
_USUAL_SLOPE = -0.8


class WithheldError(Exception):
    """Why no activity is given."""


@dataclass(frozen=True, eq=False)
class Calibrated:
    target: Target
    """With true counts for each decay as its yields."""
    certificate_sigma: float

    def relative_sigma(self, kev: Floats) -> float:
        """Of the yields of these lines together."""
        own = self.target.yields[0] * np.isin(self.target.kev, kev)
        variance = own @ self.target.spread @ own / own.sum() ** 2
        return float(np.sqrt(variance + self.certificate_sigma**2))


def calibrated(
    target: Target, efficiency: Efficiency, corrections: Mapping[float, float]
) -> Calibrated:
    """`corrections` are, by keV, the factors that undo summing in a line."""
    standards = {one.nuclide: one for one in efficiency.standards}
    parts = [
        _from_own_standard(standards[member])
        if member in standards
        else _from_curve(member, target, efficiency, corrections)
        for member in target.members
    ]
    kev, yields = (np.concatenate([one[at] for one in parts]) for at in (0, 1))
    spread, first = np.zeros((len(kev), len(kev))), 0
    for _, own, covariance in parts:
        spread[first : first + len(own), first : first + len(own)] = covariance
        first += len(own)
    order = np.argsort(kev)
    photons = np.concatenate(
        [_photons(member, one[0]) for member, one in zip(target.members, parts, strict=True)]
    )
    share = standards[target.label].coincident_share if target.label in standards else None
    known = replace(
        target,
        kev=kev[order],
        yields=yields[None, order],
        spread=spread[np.ix_(order, order)] + _REPEATABILITY**2 * np.eye(len(kev)),
        photons=photons[order],
        coincident_share=share if target.coincident_share is None else target.coincident_share,
    )
    return Calibrated(known, efficiency.certificate_sigma)


def _photons(nuclide: str, kev: Floats) -> Floats:
    peaks = peak_yields(nuclide)
    apart_kev = np.abs(kev[:, None] - peaks.kev)
    return np.asarray(peaks.photons[apart_kev.argmin(axis=1)] * (apart_kev.min(axis=1) < _SAME_KEV))


def _from_own_standard(standard: Standard) -> tuple[Floats, Floats, Floats]:
    kev, yields, sigma = np.array(
        [(one.kev, one.counts_per_decay, one.sigma) for one in standard.lines]
    ).T
    return kev, yields, np.diag((sigma / yields) ** 2)


def _from_curve(
    nuclide: str, target: Target, efficiency: Efficiency, corrections: Mapping[float, float]
) -> tuple[Floats, Floats, Floats]:
    kev = target.kev[_photons(nuclide, target.kev) > 0]
    factor, is_known = _summing_factors(nuclide, kev, efficiency, corrections)
    if not is_known.any():
        raise WithheldError(
            f"the photons of {nuclide} can sum, and change its peaks tenfold. Calibrate with a "
            f"{nuclide} standard, give --summing factors, or state --far"
        )
    curve = efficiency_curve(efficiency, corrections)
    usable = is_known & (kev > curve.x.min() / _REACH) & (kev < curve.x.max() * _REACH)
    usable &= curve.sigma(kev) < _MOST_CURVE_ERROR
    worth = _photons(nuclide, kev) * is_known
    if worth[usable].sum() < _LEAST_REACHED * worth.sum():
        raise WithheldError(
            f"no line of the standards that is free of summing lies near the main ones of {nuclide}"
        )
    kev, factor = kev[usable], factor[usable]
    yields = _photons(nuclide, kev) * np.exp(curve.at(kev)) * kev**_USUAL_SLOPE / factor
    errors = _INTENSITY_ERROR**2 * np.eye(len(kev)) + _CORRECTION_ERROR**2 * np.outer(
        factor != 1, factor != 1
    )
    return kev, yields, curve.covariance(kev) + errors


def _summing_factors(
    nuclide: str, kev: Floats, efficiency: Efficiency, corrections: Mapping[float, float]
) -> tuple[Floats, Flags]:
    """What undoes summing in each line, and whether that is known."""
    factor, is_known = np.ones(len(kev)), efficiency.is_far | ~is_cascade_line(nuclide, kev)
    for line_kev, given in corrections.items():
        is_named = np.abs(kev - line_kev) < _CORRECTED_KEV
        factor[is_named], is_known = given, is_known | is_named
    return factor, is_known


def efficiency_curve(efficiency: Efficiency, corrections: Mapping[float, float]) -> Curve:
    """The logarithm of counts for each photon, over the usual power of the energy."""
    rows = []
    for standard in efficiency.standards:
        kev, yields, variance = _from_own_standard(standard)
        factor, is_known = _summing_factors(standard.nuclide, kev, efficiency, corrections)
        photons = _photons(standard.nuclide, kev)
        errors = np.diag(variance) + _INTENSITY_ERROR**2 + (_CORRECTION_ERROR * (factor != 1)) ** 2
        rows.append(np.c_[kev, yields * factor, photons, errors][is_known & (photons > 0)])
    kev, yields, photons, variance = np.concatenate(rows).T
    if not len(kev):
        raise WithheldError(
            "summing may have changed every line of the standards. Calibrate with this nuclide, "
            "or with ones that emit single photons, give --summing factors, or state --far"
        )

    def prior(one: Floats, other: Floats) -> Floats:
        # A power law above 200 keV; below it, absorption bends the curve by an unknown amount.
        tilt = np.log(one / 662) * np.log(other / 662)
        bend = (0.04 + 0.8 / (1 + (one / 130) ** 3)) * (0.04 + 0.8 / (1 + (other / 130) ** 3))
        return np.asarray(100 + 0.3**2 * tilt + bend * smooth_in_log(one, other, 0.7))

    return Curve(
        prior, kev, np.log(yields / photons / kev**_USUAL_SLOPE), variance
    ).without_outliers()
