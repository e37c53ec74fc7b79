"""Where a germanium spectrum's lines fall and how wide they are, from its own strong peaks."""

from dataclasses import dataclass, replace

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.core.checks import require
from gammasift.core.detector import Detector
from gammasift.core.errors import InputError
from gammasift.counting.peakfit import strong_peaks
from gammasift.identify.detectors import GERMANIUM, germanium_bumps
from gammasift.identify.instrument import named_material
from gammasift.identify.remarks import found_scale_note, stored_scale_notes
from gammasift.identify.setting import Question, settle
from gammasift.identify.spectrum import PIVOT_KEV, Scale, Spectrum, shifts_kev, trimmed
from gammasift.identify.widths import find_bumps
from gammasift.physics.forms import commonness
from gammasift.physics.response import DETECTORS, FWHM_PER_SIGMA
from gammasift.stats.regression import Curve, smooth_in_log

SCALE_ADVICE = (
    "Count for longer, add a --background that has lines on the same scale, or vouch for the "
    "scale with --fwhm-kev"
)
NO_PEAKS = f"no germanium peak confirms the energy scale and shows the resolution. {SCALE_ADVICE}"
WIDEST_FWHM_KEV, _WIDEST_UNPROVEN_KEV = 15.0, 5.0
_TOO_WIDE = "its peaks are too wide for germanium, which count needs; try gammasift identify"
_COMMON = 0.05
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
    sought: frozenset[str] = frozenset()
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
    widest_kev = _widest_fwhm_kev(usable, question)
    scene, choice = settle(replace(question, detector=DETECTORS[GERMANIUM]))
    sample, trial = scene.sample, choice.trial
    kev, sigma_kev, width_error, shift_kev, shift_error = strong_peaks(sample, trial)
    is_line = np.isfinite(shift_kev)
    require(
        choice.rival is None and (is_line.any() or (sample.peaks.significance > 8).sum() < 2),
        "the energy scale can't be established: the peaks don't fall on known lines. Check it "
        "with gammasift calibrate, or try --calibration auto",
    )
    # Among the rare nuclides' lines, some lies near any one peak.
    is_chance = is_line.sum() == 1 and any(
        commonness(one) < _COMMON for one in trial.man_made - known.sought
    )
    if is_chance or not is_line.any():
        raise NoPeaksError(NO_PEAKS)
    points = np.array([kev, shift_kev, shift_error])[:, is_line]
    covariance = trial.covariance
    if not question.is_raw:
        # A stored scale that is off at one line may be off in its zero as well as in its gain.
        off_kev = np.abs(points[0] - sample.scale.position(points[0])).max() / 2
        covariance = covariance + np.diag([off_kev / points[0].max(), off_kev, 0]) ** 2
    if known.twin:
        points = np.c_[points, _twin_points(known.twin, sample.scale)]
    if known.is_vouched and not question.is_raw:
        points = np.c_[points, _twin_points(None, sample.scale)]
    fwhm_kev = known.fwhm_662_kev
    detector = germanium(fwhm_kev) if fwhm_kev else scene.detector
    wider = np.log(sigma_kev * FWHM_PER_SIGMA / detector.fwhm_kev(kev))
    notes = [found_scale_note(choice)] if question.is_raw else stored_scale_notes(scene, choice)
    shape = PeakShape(
        sample.scale,
        _shift(covariance, *points),
        detector,
        _widening(0.1 if fwhm_kev else 0.5, kev, wider, width_error),
        (float(sample.spectrum.edges[0]), float(sample.spectrum.edges[-1])),
        trial.man_made,
        tuple(notes),
    )
    require(shape.fwhm_662_kev < widest_kev, _TOO_WIDE)
    return shape


def _widest_fwhm_kev(spectrum: Spectrum, question: Question) -> float:
    """Germanium may be in poor health, if some peak is too narrow for any other crystal."""
    bumps = find_bumps(spectrum)
    if len(germanium_bumps(bumps, spectrum, question.is_raw).position):
        return WIDEST_FWHM_KEV
    share = (bumps.fwhm / bumps.position)[bumps.significance > 8]
    is_broad = ((share > 0.02) & (share < 0.2)).any() and not (share < 0.01).any()
    require(not is_broad and named_material(question.description) in (None, "hpge"), _TOO_WIDE)
    return _WIDEST_UNPROVEN_KEV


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
        return np.asarray(spread**2 + 0.12**2 * tilt + 0.05**2 * smooth_in_log(one, other, 1.0))

    return Curve(prior, kev, wider, error**2).without_outliers()
