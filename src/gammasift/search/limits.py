"""The weakest pass that a search would have caught."""

import numpy as np

from gammasift.core.results import DetectionLimit
from gammasift.physics.labels import RADAI_LABELS
from gammasift.physics.templates import Templates
from gammasift.search.matched import expected_scores
from gammasift.search.prediction import Prediction
from gammasift.search.prepare import Prepared

_LIMIT_FWHM_S = 6.0
_OFF_DESIGN = 1.3  # a real pass falls between steps, on a background that is also changing
_Z_95 = 1.645


def detection_limits(
    prepared: Prepared, templates: Templates, filters: list[Prediction], least_score: float
) -> tuple[DetectionLimit, ...]:
    """For each common label in its likeliest form, at the time scale nearest a usual pass."""

    def fwhm_s(one: Prediction) -> float:
        return one.scale.fwhm_steps * one.scale.rows_per_step * prepared.row_s

    chosen = min(filters, key=lambda one: abs(np.log(fwhm_s(one) / _LIMIT_FWHM_S)))
    library = prepared.templates
    labels = [label for label in RADAI_LABELS if label in library.labels]
    likeliest = [
        np.where(library.labels == one, library.log_prior, -np.inf).argmax() for one in labels
    ]
    rates = np.geomspace(0.05, 5e4, 37)
    spectra = (library.spectra[likeliest, None] * rates[:, None]).reshape(
        len(labels) * len(rates), -1
    )
    scores = expected_scores(chosen, templates, spectra).reshape(len(labels), -1)
    needed = [
        np.interp(least_score + _Z_95, np.maximum.accumulate(row), np.log(rates)) for row in scores
    ]
    return tuple(
        DetectionLimit(label, _OFF_DESIGN * float(np.exp(log_rate)), fwhm_s(chosen))
        for label, log_rate in zip(labels, needed, strict=True)
    )
