"""From a file or a recording to the nuclides in it."""

from collections.abc import Iterator
from dataclasses import replace

from threadpoolctl import threadpool_limits

from gammasift.core.data import Recording
from gammasift.core.errors import InputError, naming_file
from gammasift.core.identification import Identification
from gammasift.identify.analysis import identification
from gammasift.identify.remarks import found_scale_note, stored_scale_notes
from gammasift.identify.setting import NOT_FOUND, Question, settle
from gammasift.identify.spectrum import Spectrum
from gammasift.io.options import ReadOptions
from gammasift.physics.response import detector_named
from gammasift.pipelines.batches import Input, all_results, input_name, outcomes, single_run
from gammasift.pipelines.scaling import CalibrationOption, as_calibration, scaling
from gammasift.pipelines.spectra import in_channels, in_kev


def identify_runs(
    source: Input,
    *,
    background: Input | None = None,
    calibration: CalibrationOption = None,
    detector: str | None = None,
) -> list[Identification]:
    """Name the nuclides in a file, a recording, a waterfall or events; one result for each run."""
    identifier = Identifier(background, calibration, detector)
    return all_results(source, identifier.identify, ReadOptions())


class Identifier:
    """Identifies any number of runs against one background."""

    def __init__(
        self,
        background: Input | None = None,
        calibration: CalibrationOption = None,
        detector: str | None = None,
        reading: ReadOptions | None = None,
    ) -> None:
        self._scaling, self._reading = scaling(calibration), reading or ReadOptions()
        self._detector = detector_named(detector) if detector else self._scaling.detector
        self._background = None if background is None else single_run(background, self._reading)
        self._background_name = input_name(background or "", "the background")
        self._behind: dict[bool, Spectrum] = {}
        file = None if background is None else self._background_name
        self._settings = (
            ("background", file),
            ("calibration", self._scaling.text),
            ("detector", detector),
        )

    def identify_file(self, file: str) -> Iterator[Identification | InputError]:
        return outcomes(file, self.identify, self._reading)

    def identify(self, recording: Recording, file: str = "") -> Identification:
        is_raw = self._scaling.finds_scale_of(recording)
        recording = self._scaling.applied(recording)
        sample = (in_channels if is_raw else in_kev)(recording)
        behind = self._background_for(recording, is_raw)
        question = Question(sample, behind, is_raw, recording.description, self._detector)
        with threadpool_limits(1):  # The matrices are small: more threads would only spin.
            scene, choice = settle(question)
            result = identification(scene, choice)
        if is_raw and behind is None and result.unexplained and not result.nuclides:
            raise InputError(NOT_FOUND)  # The weak lines that it rests on may match by chance.
        notes = [*recording.notes]
        notes += [found_scale_note(choice)] if is_raw else stored_scale_notes(scene, choice)
        if behind is not None and not (sample.live_s and behind.live_s):
            notes.append("a live time is missing, so the background was scaled to fit")
        calibration = recording.calibration
        if is_raw:
            calibration = as_calibration(scene.sample, sample.edges[-1], "found from the lines")
        return replace(
            result,
            notes=(*notes, *result.notes),
            calibration=calibration,
            file=file,
            run=recording.run,
            settings=self._settings,
        )

    def _background_for(self, recording: Recording, is_raw: bool) -> Spectrum | None:
        summed = in_channels if is_raw else in_kev
        if self._background is None:
            with naming_file("its stored background"):
                return summed(recording.background) if recording.background else None
        if is_raw not in self._behind:
            with naming_file(self._background_name):
                self._behind[is_raw] = summed(self._scaling.applied(self._background))
        return self._behind[is_raw]
