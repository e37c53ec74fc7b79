"""A detector and sources drawn at random, that differ from the templates as real ones do."""

from functools import cache

import numpy as np

from gammasift.binning.energy import centres
from gammasift.core.arrays import Floats
from gammasift.core.detector import Detector
from gammasift.core.results import UNKNOWN
from gammasift.physics.labels import CATEGORY
from gammasift.physics.response import DETECTORS, TYPICAL_COUNTS_PER_S, broaden, deposits
from gammasift.physics.sources import emitted, shielded
from gammasift.physics.templates import LEAST_TRANSMISSION, SHIELDS, bodies, natural_spectra
from gammasift.physics.transport import Fields, one_field, stack, through, without_faint_lines
from gammasift.simulate.catalogue import Source
from gammasift.simulate.chance import pick
from gammasift.simulate.shapes import DISTANCES_M, EDGES_KEV, WALL

_CRYSTALS = {
    "nai-2x4x16": 30,
    "nai-4x4x16": 12,
    "nai-3x3": 12,
    "nai-2x2": 10,
    "nai-1x1": 10,
    "csi-16cm3": 6,
    "csi-1cm3": 10,
    "labr3-1.5x1.5": 5,
    "czt-2x2x1": 2.5,
    "hpge-40": 2.5,
}
_SHIELDS = {
    **SHIELDS,
    None: 1.6,
    "steel-1cm": 1.3,
    "steel-3mm+steel-3mm": 0.1,
    "steel-2cm+steel-1cm": 0.05,
    "aluminium-2cm": 0.05,
    "plastic-8cm+plastic-8cm": 0.05,
    "plastic-8cm+steel-1mm": 0.05,
}
_IN_A_PATIENT = {**_SHIELDS, "plastic-8cm": 2.5}
_SURROUNDINGS = {"ground": 0.62, "open": 0.28, "overhead": 0.1}
_KEV = centres(EDGES_KEV)


class VariedShapes:
    """Every call of `source` draws another body, shield, surroundings and error of shape."""

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng, crystal = rng, pick(rng, _CRYSTALS)
        percent = DETECTORS[crystal].fwhm_662_percent * rng.uniform(0.87, 1.25)
        self.detector = Detector(crystal, percent, rng.uniform(0.52, 0.72))
        usual = TYPICAL_COUNTS_PER_S[crystal] * rng.lognormal(0, 0.45)
        # Arrays of crystals, and hot ground, part the count rate from the crystal's size.
        self.median_counts_per_s = usual if rng.random() < 0.75 else 100 * 80 ** rng.random()
        self._error = rng.uniform(0, 1.25)
        bend = self._error * (0.008 if percent > 2 else 0.001) * self._wave(EDGES_KEV, 1.5)
        offset_kev = self._error * rng.normal(0, 1.5 if percent > 2 else 0.3)
        self._true_edges_kev = EDGES_KEV * (1 + rng.normal(0, 0.01) + bend) + offset_kev
        threshold_kev = 10 + 35 * rng.random() ** 2.5
        above_threshold = 0.5 + 0.5 * np.tanh((_KEV - threshold_kev) / (0.15 * threshold_kev))
        self._efficiency = above_threshold * np.exp(0.1 * self._error * self._wave(_KEV, 0.9))
        self._peak_widths = np.cumsum(np.diff(EDGES_KEV) / self.detector.fwhm_kev(_KEV))

    def natural(self) -> Floats:
        spectra = natural_spectra(self.detector, self._true_edges_kev)
        shared = self._distortion()
        spectra = np.array([self._scattered(one, 0.1) * self._distortion(0.3) for one in spectra])
        spectra *= shared * self._efficiency
        return np.asarray(spectra / spectra.sum(axis=1, keepdims=True))

    def source(self, source: Source) -> Floats:
        rng, surroundings = self._rng, pick(self._rng, _SURROUNDINGS)
        if source.label == UNKNOWN:
            fields = _views(one_field(np.array([[70 * 35 ** rng.random(), 1.0]])), surroundings)
        else:
            fields = _arriving(source.label, *self._form(source.label), surroundings)
        fields = without_faint_lines(deposits(fields, self.detector.crystal, "face"), 1e-4)
        spectra = self._scattered(broaden(fields, self.detector, self._true_edges_kev), 0.2)
        spectra *= self._distortion() * self._efficiency
        spectra = (spectra + 1e-30) / (spectra[0].sum() + 1e-20)
        return np.asarray(spectra).reshape(2, len(DISTANCES_M), -1)

    def _form(self, label: str) -> tuple[str | None, str | None]:
        """A shield that lets next to nothing out is seldom how a source is found."""
        while True:
            body = pick(self._rng, bodies(label))
            shield = pick(self._rng, _IN_A_PATIENT if CATEGORY[label] == "Medical" else _SHIELDS)
            share = _transmission(label, body, shield)
            if share > LEAST_TRANSMISSION and self._rng.random() < max(share / 1e-4, 0.2):
                return body, shield

    def _wave(self, kev: Floats, length: float) -> Floats:
        return self._noise(np.log(kev) / length)

    def _noise(self, position: Floats) -> Floats:
        """Smooth, of unit variance, and correlated over one unit of `position`."""
        frequencies, phases = self._rng.normal(size=(8, 1)), self._rng.uniform(0, 7, (8, 1))
        return np.asarray(np.cos(frequencies * position + phases).sum(axis=0) / 2)

    def _distortion(self, scale: float = 1.0) -> Floats:
        ripple = (0.05 + 0.35 / (1 + (_KEV / 42) ** 8)) * self._noise(self._peak_widths)
        return np.exp(scale * self._error * (0.12 * self._wave(_KEV, 0.8) + ripple))

    def _scattered(self, spectra: Floats, usual_share: float) -> Floats:
        """Some counts appear again anywhere below their energy, as walls and vehicles make them."""
        from_above = np.cumsum((spectra / _KEV)[..., ::-1], axis=-1)[..., ::-1]
        cut_kev = self._rng.uniform(40, 90)
        scatter = from_above * np.diff(EDGES_KEV) / (1 + (cut_kev / _KEV) ** 4)
        amount = usual_share * self._error * abs(self._rng.normal())
        return np.asarray(spectra + amount * scatter * np.exp(0.5 * self._wave(_KEV, 0.5)))


@cache
def _transmission(label: str, body: str | None, shield: str | None) -> float:
    bare = emitted(label, body)
    return float(shielded(bare, shield).totals()[0] / bare.totals()[0])


@cache
def _arriving(label: str, body: str | None, shield: str | None, surroundings: str) -> Fields:
    return _views(without_faint_lines(shielded(emitted(label, body), shield), 1e-5), surroundings)


def _views(leaving: Fields, surroundings: str) -> Fields:
    """In view and behind a wall, at each of the distances."""
    views = []
    for field in (leaving, shielded(leaving, WALL)):
        if surroundings == "ground":
            views += [through(field, f"path_ground-{metres}m") for metres in DISTANCES_M]
        else:
            seen = through(field, "path_overhead-100m") if surroundings == "overhead" else field
            views += [seen] * len(DISTANCES_M)
    return without_faint_lines(stack(views), 5e-5)
