"""From spectra of known sources to an energy scale and a resolution."""

import os
from collections.abc import Sequence
from contextlib import nullcontext

import numpy as np
from threadpoolctl import threadpool_limits

from gammasift.core.errors import InputError, SettingError, naming_file
from gammasift.core.identification import Fitted, FittedLine
from gammasift.identify.polish import line_positions
from gammasift.identify.setting import Question, settle
from gammasift.identify.spectrum import Spectrum
from gammasift.io.options import ReadOptions
from gammasift.physics.labels import PRIOR_WEIGHT, canonical_label
from gammasift.physics.response import detector_named
from gammasift.pipelines.reading import read_with
from gammasift.pipelines.scaling import as_calibration
from gammasift.pipelines.spectra import in_channels


def fit_calibration(
    files: Sequence[str | os.PathLike[str]],
    sources: Sequence[str] = (),
    *,
    detector: str | None = None,
    reading: ReadOptions | None = None,
) -> Fitted:
    """Add up spectra taken at one gain, and fit the lines of `sources` and of the background."""
    known = tuple(dict.fromkeys(map(canonical_label, sources)))
    if not files or not set(known) <= set(PRIOR_WEIGHT):
        raise SettingError("give at least one file, and sources spelt like Cs-137")
    given = detector_named(detector) if detector else None
    spectra, description = [], ""
    for file in files:
        for recording in read_with(file, reading or ReadOptions()):
            with naming_file(file):
                spectra.append(in_channels(recording))
            description = description or recording.description
    edges = max((one.edges for one in spectra), key=lambda one: one[-1])
    total = Spectrum(np.sum([one.on(edges) for one in spectra], axis=0), edges)
    with naming_file(files[0]) if len(files) == 1 else nullcontext(), threadpool_limits(1):
        scene, choice = settle(Question(total, None, True, description, given, known))
    origin = f"fitted to {', '.join(known) or 'the lines found'}"
    calibration = as_calibration(scene.sample, edges[-1], origin)
    kev, channel = line_positions(scene.sample, choice.trial, scene.detector)
    if not len(kev):
        raise InputError("no line of the sources stands out as a peak; count for longer")
    rows = np.array([kev, channel, calibration.kev(channel) - kev]).T.round(2)
    lines = tuple(FittedLine(*row) for row in rows.tolist())
    return Fitted(calibration, scene.detector, known, lines)
