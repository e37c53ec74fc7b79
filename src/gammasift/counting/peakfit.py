"""The centre and width of each strong, lone peak in a spectrum."""

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.identify.matching import LOWEST_GAMMA_KEV, joint_areas
from gammasift.identify.scene import Measured
from gammasift.identify.trials import Trial
from gammasift.physics.labels import composition_bq
from gammasift.physics.response import FWHM_PER_SIGMA
from gammasift.physics.summing import line_table
from gammasift.stats.normal import normal_cdf

_LEAST_SIGNIFICANCE, _MOST_PEAKS = 4.0, 20
_DOPPLER_KEV = (511.0, 477.6, 2103.5)  # these lines are wider than the detector makes them


def strong_peaks(sample: Measured, trial: Trial) -> Floats:
    """Rows of energies, widths, their relative errors, shifts to the true lines, and their errors.

    A peak that no fitted source accounts for has no shift.
    """
    peaks, scale = sample.peaks, sample.scale
    explained, line_kev = joint_areas(peaks, scale, trial.fitted)
    line_kev = _exact_kev(line_kev, trial.labels)
    kev, fwhm = scale.kev(peaks.position), peaks.width(peaks.position)
    is_near = np.abs(peaks.position[:, None] - peaks.position) < 2.5 * fwhm[:, None]
    usable = (peaks.significance > _LEAST_SIGNIFICANCE) & (is_near @ peaks.area < 1.1 * peaks.area)
    usable &= np.abs(kev[:, None] - _DOPPLER_KEV).min(axis=1) > 3
    usable &= kev > min(LOWEST_GAMMA_KEV, kev.max(initial=0) - 1)
    rows = []
    for at in np.flatnonzero(usable)[np.argsort(-peaks.significance[usable])][:_MOST_PEAKS]:
        near = sample.spectrum.between(*(peaks.position[at] + np.array([-2.5, 2.5]) * fwhm[at]))
        start = (kev[at], fwhm[at] * scale.gain / FWHM_PER_SIGMA, peaks.area[at])
        if fitted := _fitted_peak(near.counts, scale.kev(near.edges), *start):
            centre_kev, sigma_kev, centre_error, width_error = fitted
            # X-rays and the gamma rays among them come in blends.
            blend = 4.0 if centre_kev < 125 else 1.0
            shift_kev = (
                line_kev[at] - centre_kev if explained[at] > 0.5 * peaks.area[at] else np.nan
            )
            errors = np.hypot([width_error, centre_error], blend * 0.02)
            rows.append((centre_kev, sigma_kev, errors[0], shift_kev, errors[1]))
    return np.array(rows).reshape(-1, 5).T


def _exact_kev(kev: Floats, labels: frozenset[str]) -> Floats:
    """The table that names sources has some lines a tenth of a keV off the latest values."""
    parents = {"Ra-226", "Th-232", *(one for label in labels for one in composition_bq(label))}
    tables = [line_table(one) for one in sorted(parents)]
    exact_kev = np.concatenate(
        [one[one[:, 1] > 0.01 * one[:, 1].max(initial=0), 0] for one in tables]
    )
    nearest_kev = exact_kev[np.abs(exact_kev - kev[:, None]).argmin(axis=1)]
    return np.where(np.abs(nearest_kev - kev) < 0.3, nearest_kev, kev)


def _fitted_peak(
    counts: Floats, edges_kev: Floats, kev: float, sigma_kev: float, area: float
) -> tuple[float, float, float, float] | None:
    """A Gaussian on a step: its centre, its width, and their errors, the width's as a share."""
    if len(counts) < 6:
        return None
    expected = np.convolve(counts, [0.25, 0.5, 0.25], "same") + 0.5
    for _ in range(8):
        u = (edges_kev - kev) / sigma_kev
        below, density = normal_cdf(u), np.exp(-u * u / 2) / np.sqrt(2 * np.pi)
        step, width = (below[1:] + below[:-1]) / 2, np.diff(edges_kev)
        moves = [-area * np.diff(density), -area * np.diff(u * density)]
        design = np.array([np.diff(below), step * width, (1 - step) * width, *moves])
        covariance = np.linalg.inv(design / expected @ design.T + np.diag([1e-18] * 3 + [0.3, 1]))
        solution = covariance @ (design / expected @ counts)
        area, (shift, wider) = solution[0], np.clip(solution[3:], -0.5, 0.5)
        expected = np.maximum(solution[:3] @ design[:3], 0.02 * counts.mean() + 0.02)
        kev, sigma_kev = kev + shift * sigma_kev, sigma_kev * np.exp(wider)
        if area <= 0 or max(abs(shift), abs(wider)) < 0.01:
            break
    if area <= 0 or max(abs(shift), abs(wider)) > 0.1:
        return None
    errors = np.sqrt(np.diag(covariance)[3:])
    return kev, sigma_kev, float(errors[0] * sigma_kev), float(errors[1])
