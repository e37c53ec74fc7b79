"""How strong a source could have been in a spectrum without being named."""

from dataclasses import replace

import numpy as np

from gammasift.core.identification import PeakLimit
from gammasift.identify.broad_naming import broad_fit
from gammasift.identify.scene import Scene
from gammasift.identify.verdict import least_evidence
from gammasift.physics.forms import still_forms
from gammasift.physics.response import broaden
from gammasift.physics.transport import picked

_MAIN_LINES_KEV = {"Am-241": 59.54, "Cs-137": 661.657, "Co-60": 1332.49}
_ONE_SIDED_95 = 1.645
_PEAK_SIGMAS = 5.5 + _ONE_SIDED_95
_MOST_STEPS = 7
_UNSETTLED_MARGIN = 1.4  # with no background, the scale and resolution bend towards a weak source


def peak_limits(scene: Scene) -> tuple[PeakLimit, ...]:
    """A nuclide has none if its line is out of range, or if no amount of it would be named."""
    areas, limits = scene.areas, []
    for label, kev in _MAIN_LINES_KEV.items():
        position = areas.scale.position(np.array(kev))
        variance = np.interp(position, areas.peaks.grid, areas.between_variance, np.inf, np.inf)
        # The peak's own counts add to the noise that it must stand out of.
        half = 0.8 * _PEAK_SIGMAS**2
        counts = half + float(np.sqrt(half**2 + _PEAK_SIGMAS**2 * variance))
        if np.isfinite(counts) and not scene.is_narrow:
            counts = _by_adding(scene, label, kev, counts)
        if np.isfinite(counts):
            limits.append(PeakLimit(label, kev, counts))
    return tuple(limits)


def _by_adding(scene: Scene, label: str, kev: float, counts: float) -> float:
    """Where peaks overlap, the fit's doubts set the limit: add the source until it is named."""
    forms, sample = still_forms(scene.detector.crystal).of([label]), scene.sample
    bare = picked(forms.fields, [0])
    shape = broaden(bare, scene.detector, sample.scale.kev(sample.spectrum.edges))[0]
    shape /= bare.line_photons[np.abs(bare.line_kev - kev) < 1].sum()
    wanted = (np.sqrt(least_evidence(scene)) + _ONE_SIDED_95) ** 2
    for _ in range(_MOST_STEPS):
        spectrum = replace(sample.spectrum, counts=sample.spectrum.counts + counts * shape)
        fit = broad_fit(replace(scene, sample=replace(sample, spectrum=spectrum)), [label], True)
        evidence = max((one.evidence for one in fit.sources() if one.label == label), default=0)
        if evidence >= wanted:
            return counts * (1 if scene.background else _UNSETTLED_MARGIN)
        counts *= float(np.clip(wanted / max(evidence, 1), 1.25, 4))
    return np.inf
