"""Where a germanium spectrum's lines fall and how wide they are, from its own strong peaks."""

from dataclasses import dataclass, replace

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.core.checks import require
from gammasift.core.detector import Detector
from gammasift.core.errors import InputError
from gammasift.identify.detectors import GERMANIUM, germanium_bumps, is_plainly_broad
from gammasift.identify.matching import LOWEST_GAMMA_KEV, joint_areas
from gammasift.identify.remarks import found_scale_note, stored_scale_notes
from gammasift.identify.scene import Measured
from gammasift.identify.setting import Question, settle
from gammasift.identify.spectrum import PIVOT_KEV, Scale, shifts_kev, trimmed
from gammasift.identify.trials import Trial
from gammasift.identify.widths import find_bumps
from gammasift.physics.labels import composition_bq
from gammasift.physics.response import DETECTORS, FWHM_PER_SIGMA
from gammasift.physics.summing import line_table
from gammasift.stats.normal import normal_cdf
from gammasift.stats.regression import Curve, smooth_in_log

SCALE_ADVICE = (
    "Count for longer, add a --background that has lines on the same scale, or vouch for the "
    "scale with --fwhm-kev"
)
NO_PEAKS = f"no germanium peak confirms the energy scale and shows the resolution. {SCALE_ADVICE}"
WIDEST_FWHM_KEV = 5.0
_TOO_WIDE = "its peaks are too wide for germanium, which count needs; try gammasift identify"
_LEAST_SIGNIFICANCE, _MOST_PEAKS = 4.0, 20
_DOPPLER_KEV = (511.0, 477.6, 2103.5)  # these lines are wider than the detector makes them
_VOUCHED = np.diag([5e-5, 0.05, 0.0]) ** 2
_TWIN_KEV, _DRIFT = np.array([150.0, 700.0, 2000.0]), 3e-4


class NoPeaksError(InputError):
    """Nothing in a spectrum fixes its scale and resolution."""


@dataclass(frozen=True, eq=False)
class PeakShape:
    scale: Scale
    shift: Curve
    """What is added to `scale`, in keV."""
    detector: Detector
    widening: Curve
    """The logarithm of the true width over the detector's."""
    working_range: tuple[float, float]
    """On the spectrum's own axis."""
    man_made: frozenset[str] = frozenset()
    """Sources whose lines helped to fix the scale."""
    notes: tuple[str, ...] = ()

    def kev(self, position: Floats) -> Floats:
        rough = self.scale.kev(position)
        grid = np.geomspace(10.0, 4000.0, 80)
        return np.asarray(rough + np.interp(rough, grid, self.shift.at(grid)))

    def sigma_kev(self, kev: Floats) -> Floats:
        usual_kev = self.detector.fwhm_kev(kev) / FWHM_PER_SIGMA
        return np.asarray(usual_kev * np.exp(self.widening.at(kev)))

    def uncertainty(self, kev: Floats) -> Floats:
        """Of a line's position, in standard deviations of its peak."""
        return self.shift.sigma(kev) / self.sigma_kev(kev)

    @property
    def fwhm_662_kev(self) -> float:
        return float(self.sigma_kev(np.array([PIVOT_KEV]))[0] * FWHM_PER_SIGMA)


def germanium(fwhm_662_kev: float) -> Detector:
    return Detector(GERMANIUM, 100 * fwhm_662_kev / PIVOT_KEV)


@dataclass(frozen=True, eq=False)
class Known:
    """What is known of a spectrum beside its own peaks, to which it all gives way."""

    fwhm_662_kev: float | None = None
    is_vouched: bool = False
    """Whether the user answers for the scale."""
    twin: PeakShape | None = None
    """Of a blank on the same axis."""


def shape_of(question: Question, known: Known) -> PeakShape:
    try:
        return _measured_shape(question, known)
    except NoPeaksError:
        edges = question.sample.edges
        if known.twin:
            low, high = np.clip(known.twin.working_range, edges[0], edges[-1]).tolist()
            note = "it has no peaks of its own, and is taken to share the other count's scale"
            return replace(known.twin, working_range=(low, high), notes=(note,))
        if question.is_raw or not (known.is_vouched and known.fwhm_662_kev):
            raise
        shift, widening = _shift(_VOUCHED, *np.zeros((3, 0))), _widening(0.03, *np.zeros((3, 0)))
        note = "no peak checks the energy scale and the resolution, which are taken as given"
        ends = float(edges[0]), float(edges[-1])
        return PeakShape(
            Scale(), shift, germanium(known.fwhm_662_kev), widening, ends, notes=(note,)
        )


def _measured_shape(question: Question, known: Known) -> PeakShape:
    try:
        usable = trimmed(question.sample, "the spectrum")
    except InputError as error:
        raise NoPeaksError(str(error)) from error
    bumps = find_bumps(usable)
    require(not is_plainly_broad(bumps, germanium_bumps(bumps, usable, question.is_raw)), _TOO_WIDE)
    scene, choice = settle(replace(question, detector=DETECTORS[GERMANIUM]))
    sample, trial = scene.sample, choice.trial
    kev, sigma_kev, width_error, shift_kev, shift_error = _strong_peaks(sample, trial)
    is_line = np.isfinite(shift_kev)
    require(
        choice.rival is None and (is_line.any() or (sample.peaks.significance > 8).sum() < 2),
        "the energy scale can't be established: the peaks don't fall on known lines. Check it "
        "with gammasift calibrate, or try --calibration auto",
    )
    if not is_line.any():
        raise NoPeaksError(NO_PEAKS)
    points = np.array([kev, shift_kev, shift_error])[:, is_line]
    if known.twin:
        points = np.c_[points, _twin_points(known.twin, sample.scale)]
    if known.is_vouched and not question.is_raw:
        points = np.c_[points, _twin_points(None, sample.scale)]
    fwhm_kev = known.twin.fwhm_662_kev if known.twin else known.fwhm_662_kev
    detector = germanium(fwhm_kev) if fwhm_kev else scene.detector
    wider = np.log(sigma_kev * FWHM_PER_SIGMA / detector.fwhm_kev(kev))
    notes = [found_scale_note(choice)] if question.is_raw else stored_scale_notes(scene, choice)
    shape = PeakShape(
        sample.scale,
        _shift(trial.covariance, *points),
        detector,
        _widening(0.1 if fwhm_kev else 0.5, kev, wider, width_error),
        (float(sample.spectrum.edges[0]), float(sample.spectrum.edges[-1])),
        trial.man_made,
        tuple(notes),
    )
    require(shape.fwhm_662_kev < WIDEST_FWHM_KEV, _TOO_WIDE)
    return shape


def _twin_points(twin: PeakShape | None, scale: Scale) -> Floats:
    """Energies, shifts and errors that stand for another count's scale, or for the stored one."""
    position = scale.position(_TWIN_KEV)
    drift_kev = 0.1 + _DRIFT * _TWIN_KEV
    if twin is None:
        return np.array([_TWIN_KEV, position - _TWIN_KEV, drift_kev])
    error_kev = np.hypot(twin.shift.sigma(_TWIN_KEV), drift_kev)
    return np.array([_TWIN_KEV, twin.kev(position) - _TWIN_KEV, error_kev])


def _shift(covariance: Floats, kev: Floats, shift_kev: Floats, error_kev: Floats) -> Curve:
    def prior(one: Floats, other: Floats) -> Floats:
        ripple = (0.03 + 2e-5 * one) * (0.03 + 2e-5 * other) * smooth_in_log(one, other, 0.5)
        return np.asarray(shifts_kev(one[:, 0]).T @ covariance @ shifts_kev(other) + ripple)

    return Curve(prior, kev, shift_kev, error_kev**2).without_outliers()


def _widening(spread: float, kev: Floats, wider: Floats, error: Floats) -> Curve:
    def prior(one: Floats, other: Floats) -> Floats:
        tilt = np.log(one / PIVOT_KEV) * np.log(other / PIVOT_KEV)
        return np.asarray(spread**2 + 0.07**2 * tilt + 0.05**2 * smooth_in_log(one, other, 1.0))

    return Curve(prior, kev, wider, error**2).without_outliers()


def _strong_peaks(sample: Measured, trial: Trial) -> Floats:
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
