"""Setting up the fit of a scintillator's or CZT spectrum, on its final scale."""

from collections.abc import Collection

import numpy as np

from gammasift.binning.energy import centres
from gammasift.core.arrays import Floats
from gammasift.identify.broad_errors import binned_edges, source_covariance, whitening_for
from gammasift.identify.broad_fit import BroadFit
from gammasift.identify.misfit import Misfit, Tolerance
from gammasift.identify.scene import Scene
from gammasift.physics.forms import gross_forms, still_forms, with_lone_lines
from gammasift.physics.response import broaden
from gammasift.physics.sources import NATURAL
from gammasift.physics.templates import natural_spectra, own_activity
from gammasift.stats.poisson import smoothed_spectrum

_RANGE_KEV = np.array([15.0, 3300.0])
_ANOTHER_DAY = Tolerance(slope=0.07, scatter=0.03, ripple=0.012, x_rays=0.1, gain=0.008, width=0.05)
_FALLOUT_SHARE = 0.005


def broad_fit(scene: Scene, only: Collection[str] = (), with_natural: bool = False) -> BroadFit:
    sample, detector = scene.sample, scene.detector
    spectrum = sample.spectrum.between(*sample.scale.position(_RANGE_KEV))
    edges = binned_edges(spectrum, detector, sample.scale)
    edges_kev, counts = sample.scale.kev(edges), spectrum.on(edges)
    expected = smoothed_spectrum(counts, np.diff(edges_kev), 25)
    behind, covariance = _background(scene, edges_kev, expected)
    variance = expected + scene.exposure_ratio * behind + 0.5
    excess = np.maximum(expected - behind, 0)
    covariance += source_covariance(excess, variance, edges_kev, detector)
    whitening = whitening_for(covariance + np.diag(variance))
    forms = (still_forms if scene.background else gross_forms)(detector.crystal)
    if only:
        forms = forms.of([*only, *forms.labels[forms.is_natural & with_natural]])
    else:
        forms = with_lone_lines(forms, detector, edges_kev)
    spectra = broaden(forms.fields, detector, edges_kev)
    return BroadFit(whitening @ (counts - behind), whitening, forms, spectra, edges_kev)


def _background(scene: Scene, edges_kev: Floats, expected: Floats) -> tuple[Floats, Floats]:
    """Its counts, and their covariance apart from counting noise."""
    detector, other = scene.detector, scene.background
    natural = natural_spectra(detector, edges_kev)
    if other is None:
        shapes = np.vstack([natural[NATURAL.index("cosmic")], own_activity(detector, edges_kev)])
        ground = _room(natural[:3].sum(axis=0, keepdims=True), expected).sum()
        fallout = _FALLOUT_SHARE * ground * natural[NATURAL.index("fallout")]
        rows = np.vstack([_room(shapes, expected) / 3, fallout])
        return np.zeros(len(expected)), rows.T @ rows
    behind = scene.exposure_ratio * smoothed_spectrum(
        other.counts_on(edges_kev), np.diff(edges_kev), 25
    )
    low_kev, high_kev = other.scale.kev(other.spectrum.edges[[0, -1]])
    unseen = (edges_kev[:-1] < low_kev) | (edges_kev[1:] > high_kev)
    kev, width_kev = centres(edges_kev), np.diff(edges_kev)
    beside = width_kev * np.interp(kev, kev[~unseen], (behind / width_kev)[~unseen])
    rows = np.vstack([0.1 * behind, 0.1 * _room(natural[[NATURAL.index("rain")]], behind)])
    covariance = Misfit(detector, edges_kev, _ANOTHER_DAY).covariance(behind) + rows.T @ rows
    return behind, covariance + np.diag((unseen * beside) ** 2)


def _room(shapes: Floats, spectrum: Floats) -> Floats:
    """Each shape, about as tall as fits under the spectrum where the shape has its counts."""
    heights = [
        np.quantile(spectrum[where] / shape[where], 0.2)
        if (where := shape > 0.02 * shape.max()).any()
        else 0
        for shape in shapes
    ]
    return np.asarray(shapes * np.array(heights)[:, None])
