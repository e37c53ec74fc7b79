"""The --calibration option: a scale that is given, saved, or found from the lines."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from gammasift.binning.scale import with_scale
from gammasift.core.channels import Calibration
from gammasift.core.data import Recording
from gammasift.core.detector import Detector
from gammasift.core.errors import InputError, SettingError, naming_file
from gammasift.identify.remarks import found_scale_note
from gammasift.identify.scene import Measured
from gammasift.identify.setting import Question, settle
from gammasift.io.calibration_file import read_calibration
from gammasift.physics.response import DETECTORS
from gammasift.pipelines.spectra import in_channels

CalibrationOption = str | os.PathLike[str] | Sequence[float] | None

_MOST_TERMS = 8
_USAGE = "--calibration takes auto, a file saved by gammasift calibrate, or numbers such as 0,2.9"


@dataclass(frozen=True)
class Scaling:
    text: str | None = None
    calibration: Calibration | None = None
    detector: Detector | None = None

    @property
    def is_auto(self) -> bool:
        return self.text == "auto"

    def applied(self, recording: Recording) -> Recording:
        return with_scale(recording, self.calibration) if self.calibration else recording

    def finds_scale_of(self, recording: Recording) -> bool:
        """A file of energies has no channels, and its own scale is checked as always."""
        return self.is_auto and recording.raw is not None


def scaling(option: CalibrationOption) -> Scaling:
    if option is None:
        return Scaling()
    is_text = isinstance(option, str | os.PathLike)
    text = (
        os.fspath(option) if isinstance(option, str | os.PathLike) else ",".join(map(str, option))
    )
    if text.strip().lower() == "auto":
        return Scaling("auto")
    try:
        coefficients = tuple(map(float, text.split(",")))
    except ValueError:
        if not (is_text and os.path.isfile(text)):  # noqa: PTH113  (Path.is_file raises on long text)
            raise SettingError(_USAGE) from None
        with naming_file(text):
            calibration, detector = read_calibration(Path(text))
            if detector.crystal not in DETECTORS or not 0.3 < detector.fwhm_power < 1:
                raise InputError("its detector is not one that gammasift knows") from None
        return Scaling(text, calibration, detector)
    if not (
        2 <= len(coefficients) <= _MOST_TERMS
        and np.isfinite(coefficients).all()
        and coefficients[1] > 0
    ):
        raise SettingError(f"{_USAGE}, where keV = A + B x channel and B is above zero")
    return Scaling(text, Calibration("given by --calibration", coefficients))


def found_scale(
    recording: Recording, background: Recording | None, detector: Detector | None
) -> Recording:
    """The recording on the scale that its lines, and the background's, show."""
    behind = background or recording.background
    raw_behind = in_channels(behind) if behind and behind.raw else None
    question = Question(in_channels(recording), raw_behind, True, recording.description, detector)
    scene, choice = settle(question)
    scaled = with_scale(
        recording, as_calibration(scene.sample, question.sample.edges[-1], "found from the lines")
    )
    return replace(scaled, notes=(*scaled.notes, found_scale_note(choice)))


def as_calibration(measured: Measured, top_channel: float, origin: str) -> Calibration:
    """The simplest polynomial that follows the scale to a tenth of a peak width, and rises."""
    low, high = measured.spectrum.edges[[0, -1]]
    high = min(high, float(measured.scale.position(np.array(3000.0))))
    channel = np.linspace(np.sqrt(low), np.sqrt(high), 200) ** 2
    kev, width = measured.scale.kev(channel), measured.peaks.width(channel) * measured.scale.gain
    best: tuple[float, ...] = ()
    for degree in (1, 2, 3):
        curve = np.polynomial.Polynomial.fit(channel, kev, degree, w=1 / width).convert()
        if degree == 1 or (curve.deriv()(np.linspace(0, top_channel + 2, 400)) > 0).all():
            best = tuple(float(f"{one:.7g}") for one in curve.coef)
            if np.abs((curve(channel) - kev) / width).max() < 0.1:
                break
    return Calibration(origin, best)
