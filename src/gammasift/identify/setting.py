"""Settling a spectrum's detector and energy scale, before anything is named."""

from dataclasses import dataclass, replace

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.core.detector import Detector
from gammasift.core.errors import InputError
from gammasift.identify import detectors
from gammasift.identify.broad_scale import CURVATURE, BroadFitter
from gammasift.identify.choosing import Choice, check_stored_scale, find_scale
from gammasift.identify.instrument import named_material
from gammasift.identify.narrow_scale import NarrowFitter
from gammasift.identify.peaks import find_peaks
from gammasift.identify.polish import exact_scale, resolution
from gammasift.identify.scene import Measured, Scene
from gammasift.identify.spectrum import PIVOT_KEV, Scale, Spectrum, trimmed
from gammasift.identify.trials import Expectation
from gammasift.identify.widths import Bumps, find_bumps, germanium_width

NOT_FOUND = (
    "the energy scale can't be found: no two lines fix it. Count for longer, add a --background "
    "with natural lines, or give --calibration A,B"
)
_NARROW_CURVATURE = 0.004
_BACKGROUND = Expectation(others_price=10.0)
_NO_OTHERS_PRICE = 200.0


@dataclass(frozen=True, eq=False)
class Question:
    """A spectrum, and all that is known about it."""

    sample: Spectrum
    background: Spectrum | None = None
    is_raw: bool = False
    """Whether the spectra are in channels, and not on a stored scale."""
    description: str = ""
    detector: Detector | None = None
    known: tuple[str, ...] = ()
    """If given, the only man-made sources that the sample holds."""


def settle(question: Question) -> tuple[Scene, Choice]:
    sample, *others = _fitters(question)
    background = others[0] if others else None
    if not question.is_raw:
        choice = check_stored_scale(sample, background)
    elif found := find_scale(sample, background, question.known):
        choice = found
    elif question.known:
        raise InputError(f"no energy scale makes the peaks those of {', '.join(question.known)}")
    else:
        raise InputError(NOT_FOUND)
    detector = choice.trial.detector
    measured = _measured(sample, choice.trial.scale, detector)
    if isinstance(sample, BroadFitter):
        detector = resolution(measured, choice.trial, detector)
        measured = _measured(sample, choice.trial.scale, detector)
        if question.is_raw:
            measured = replace(measured, scale=exact_scale(measured, choice.trial, detector))
    if background is None:
        return Scene(measured, detector), choice
    behind = _measured(background, choice.background_scale or measured.scale, detector)
    low_kev, high_kev = np.transpose(
        [one.scale.kev(one.spectrum.edges[[0, -1]]) for one in (measured, behind)]
    )
    if high_kev.min() < 1.5 * max(*low_kev, 30) or low_kev.max() > 2000:
        raise InputError("the spectrum and its background cover different energies")
    return Scene(measured, detector, behind, _exposure_ratio(measured, behind)), choice


def _fitters(question: Question) -> list[BroadFitter] | list[NarrowFitter]:
    spectra = [trimmed(question.sample, "the spectrum")]
    spectra += [trimmed(question.background, "the background")] if question.background else []
    expectations = [
        Expectation(question.known, _NO_OTHERS_PRICE * bool(question.known)),
        _BACKGROUND,
    ]
    for spectrum in spectra if not question.is_raw else ():
        low_kev, high_kev = spectrum.edges[[0, -1]]
        if len(spectrum.between(15.0, 3300.0).counts) < 24 or high_kev < 50 or low_kev > 1200:
            raise InputError(
                f"the spectrum spans {low_kev:.4g} to {high_kev:.4g} keV in too few usable "
                "channels; if its scale is wrong, give --calibration"
            )
    bumps = [find_bumps(one) for one in spectra]
    given, is_raw = question.detector, question.is_raw
    material = given.material if given else named_material(question.description)
    narrow = [detectors.germanium_bumps(*pair, is_raw) for pair in zip(bumps, spectra, strict=True)]
    proven = [one for one in narrow if len(one.position)]
    if proven and any(
        detectors.is_plainly_broad(*pair) for pair in zip(bumps, narrow, strict=True)
    ):
        raise InputError("the spectrum and its background are from different kinds of detector")
    if material == "hpge" or (material is None and proven):
        return [
            _narrow_fitter(
                spectrum, own if len(own.position) or not proven else proven[0], is_raw, expectation
            )
            for spectrum, own, expectation in zip(spectra, narrow, expectations, strict=False)
        ]
    bumps = [detectors.without_spikes(*pair) for pair in zip(bumps, spectra, strict=True)]
    fitters = []
    for spectrum, own, expectation in zip(spectra, bumps, expectations, strict=False):
        rough, shown = detectors.rough_scale(own, spectrum) if is_raw else (Scale(), None)
        crystals = detectors.Crystals(bumps, rough, material or shown, given)
        fitters.append(BroadFitter(spectrum, crystals, rough, expectation))
    return fitters


def _narrow_fitter(
    spectrum: Spectrum, bumps: Bumps, is_raw: bool, expectation: Expectation
) -> NarrowFitter:
    pivot = float(spectrum.edges[-1]) / 4 if is_raw else PIVOT_KEV
    width = germanium_width(bumps, pivot)
    return NarrowFitter(spectrum, find_peaks(spectrum, width, _NARROW_CURVATURE), expectation)


def _measured(fitter: BroadFitter | NarrowFitter, scale: Scale, detector: Detector) -> Measured:
    if isinstance(fitter, NarrowFitter):
        return Measured(fitter.spectrum, scale, fitter.peaks)

    def fwhm(position: Floats) -> Floats:
        return detector.fwhm_kev(np.maximum(scale.kev(position), 5)) / scale.gain

    return Measured(fitter.spectrum, scale, find_peaks(fitter.spectrum, fwhm, CURVATURE))


def _exposure_ratio(sample: Measured, background: Measured) -> float:
    """Without both live times, the background is made as tall as fits under the sample."""
    if sample.spectrum.live_s and background.spectrum.live_s:
        return sample.spectrum.live_s / background.spectrum.live_s
    edges_kev = np.array([100.0, 250.0, 550.0, 900.0, 1400.0, 2000.0, 2800.0])
    own, behind = sample.counts_on(edges_kev), background.counts_on(edges_kev)
    usable = (own > 0) & (behind > 20)
    return float(np.min((own + np.sqrt(own))[usable] / behind[usable])) if usable.any() else 0.0
