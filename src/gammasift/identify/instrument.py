"""Which detector recorded a background spectrum, and how far off its gain is."""

import math
import re
from dataclasses import replace
from functools import lru_cache

import numpy as np

from gammasift.binning.energy import centres, rebin, sqrt_edges_kev
from gammasift.binning.rows import moving_sums
from gammasift.core.arrays import Floats
from gammasift.core.detector import Detector
from gammasift.identify.spectrum import Spectrum
from gammasift.identify.widths import find_bumps
from gammasift.physics.response import DETECTORS, TYPICAL_COUNTS_PER_S
from gammasift.physics.sources import NATURAL
from gammasift.physics.templates import natural_spectra, own_activity
from gammasift.stats.poisson import smoothed_spectrum

LINE_EDGES_KEV = sqrt_edges_kev(112, 480.0, 2850.0)
"""Where the natural lines stand out, above most sources' own."""

_MATERIAL_WORDS = {
    "hpge": r"hpge|germanium|detective",
    "labr3": r"labr|cebr|lanthanum",
    "czt": r"czt|cdznte",
    "csi": r"csi\b|radiacode",
    "nai": r"nai\b|sodium iodide",
}
_FWHM_662_PERCENT = {
    "nai": (6.0, 6.7, 7.5, 8.4, 9.5, 11.0),
    "csi": (6.0, 6.7, 7.5, 8.5, 9.5, 11.0),
    "labr3": (2.6, 3.0, 3.6, 4.4),
    "czt": (1.0, 1.5, 2.2),
}
_NEAR_GAINS = np.linspace(0.96, 1.04, 17)
_FAR_GAINS = np.r_[np.arange(0.85, 0.955, 0.01), np.arange(1.05, 1.155, 0.01)]
_LEAST_TOP_KEV = 2500.0
_FAR_EVIDENCE = 20.0
_GAIN_SPREAD = 0.015
_WORST_REDUCED_CHI_SQUARE = 3.0


def named_material(description: str) -> str | None:
    words = description.lower()
    return next((name for name, word in _MATERIAL_WORDS.items() if re.search(word, words)), None)


def guess_detector(counts: Floats, edges_kev: Floats, live_s: float, description: str) -> Detector:
    """From the file's own words, the count rate, and whether any peak is germanium-narrow."""
    material = named_material(description)
    percent = None if material else _semiconductor_percent(counts, edges_kev)
    if percent is not None:
        sharp = [DETECTORS[one] for one in ("hpge-40", "czt-2x2x1")][: 1 + (percent > 0.5)]
        best = min(sharp, key=lambda one: _rate_surprise(one, float(counts.sum()) / live_s))
        return replace(best, fwhm_662_percent=percent) if percent > 0.5 else best
    materials = ("nai", "csi") if material is None else (material,)
    options = [one for one in DETECTORS.values() if one.material in materials]
    return min(options, key=lambda one: _rate_surprise(one, float(counts.sum()) / live_s))


def _rate_surprise(detector: Detector, counts_per_s: float) -> float:
    return float(np.log(max(counts_per_s, 0.1) / TYPICAL_COUNTS_PER_S[detector.crystal]) ** 2)


def _semiconductor_percent(counts: Floats, edges_kev: Floats) -> float | None:
    """The resolution, if some tall peak is narrower than any scintillator's."""
    spectrum = Spectrum(counts, edges_kev)
    bumps = find_bumps(spectrum, widest_channels=24 if len(counts) <= 2048 else 60)
    own = np.sqrt(np.maximum(bumps.fwhm**2 - spectrum.channel_width(bumps.position) ** 2, 0))
    percent = own / Detector("hpge", 1.0).fwhm_kev(np.maximum(bumps.position, 1))
    sharp = (
        (percent < 1.3) & (bumps.position > 75) & (bumps.contrast > 2) & (bumps.significance > 6)
    )
    return round(float(np.median(percent[sharp])), 1) if sharp.any() else None


@lru_cache(maxsize=128)
def line_spectra(detector: Detector) -> Floats:
    """Potassium, uranium, thorium and cosmic rays, on `LINE_EDGES_KEV`."""
    parts = [NATURAL.index(name) for name in ("K soil", "U soil", "Th soil", "cosmic")]
    return natural_spectra(detector, LINE_EDGES_KEV)[parts]


def slopes(spectrum: Floats, count: int) -> Floats:
    """Copies of a spectrum on `LINE_EDGES_KEV`, tilted and bent."""
    position = np.log(centres(LINE_EDGES_KEV) / 1170)
    return np.asarray(spectrum * position ** np.arange(count)[:, None])


def _chi_square(lines: Floats, detector: Detector) -> float:
    return float(_misfit_by_bin(lines, detector).sum())


def _misfit_by_bin(lines: Floats, detector: Detector) -> Floats:
    natural = line_spectra(detector)
    typical = np.array([0.17, 0.55, 0.28, 0.01]) @ natural
    expected = smoothed_spectrum(lines, typical)
    sigma = np.sqrt(expected + (0.04 * expected) ** 2)
    continuum = np.exp(moving_sums(np.log(expected), 31) / moving_sums(np.ones(len(lines)), 31))
    # The continuum depends on the surroundings as much as on the crystal, so it may stray.
    own = own_activity(detector, LINE_EDGES_KEV)
    free = np.vstack([natural / typical.sum(), 0.1 * own]) * lines.sum()
    design = np.vstack([free, 0.15 * slopes(continuum, 3)]) / sigma
    data = lines / sigma
    prior = np.diag([1e-2] * len(free) + [1.0] * 3)
    trust = np.ones(len(data))
    for _ in range(4):  # A source only adds counts, so a large excess is discounted.
        weights = np.linalg.solve(design * trust @ design.T + prior, design * trust @ data)
        residual = data - weights @ design
        excess = (np.maximum(residual, 2) / 2) ** 2
        trust = 1 / excess
    price = weights @ prior @ weights + 3 * len(own)
    return np.asarray(trust * residual**2 + 4 * np.log(excess) + price / len(data))


def _gain(counts: Floats, edges_kev: Floats, detector: Detector) -> float:
    def misfits(gains: Floats) -> Floats:
        spectra = [rebin(counts, edges_kev, LINE_EDGES_KEV * gain) for gain in gains]
        return np.array([_misfit_by_bin(lines, detector) for lines in spectra])

    near, far = misfits(_NEAR_GAINS), misfits(_FAR_GAINS)
    costs, best_far = near.sum(axis=1), int(far.sum(axis=1).argmin())
    # A large error is believed only if potassium and the lines above it each show it: alone,
    # Co-60's peak could pass for potassium's.
    better = near[costs.argmin()] - far[best_far]
    kev = centres(LINE_EDGES_KEV)
    if min(better[(kev > 1250) & (kev < 1620)].sum(), better[kev > 1620].sum()) > _FAR_EVIDENCE:
        return float(_FAR_GAINS[best_far])
    odds = np.exp((costs.min() - costs) / 2 - ((_NEAR_GAINS - 1) / _GAIN_SPREAD) ** 2 / 2)
    return float(odds @ _NEAR_GAINS / odds.sum())


def fit_detector(
    counts: Floats, edges_kev: Floats, live_s: float, guess: Detector, materials: tuple[str, ...]
) -> tuple[Detector, float]:
    """Refine a guess on the natural lines, among crystals of `materials`; none keeps the guess.

    Also returns the gain, recorded over true energy. Where natural lines don't explain the
    spectrum, nothing is changed.
    """
    covered = edges_kev[0] < LINE_EDGES_KEV[0] and edges_kev[-1] > _LEAST_TOP_KEV
    if guess.material == "hpge" or not covered:
        return guess, 1.0
    # Lanthanum's own peaks, taken for potassium's in another crystal, would spoil the gain.
    as_recorded = rebin(counts, edges_kev, LINE_EDGES_KEV)
    lanthanum = DETECTORS["labr3-1.5x1.5"]
    crystals = [one for one in DETECTORS.values() if one.material in materials]
    if (
        "labr3" in materials
        and (own := _chi_square(as_recorded, lanthanum)) < _chi_square(as_recorded, guess) / 2
    ):
        # Its own activity also absorbs the misfit of a crystal guessed in the wrong size.
        others = (_chi_square(as_recorded, one) for one in crystals if one != lanthanum)
        guess = lanthanum if all(own < other / 1.5 for other in others) else guess
    gain = _gain(counts, edges_kev, guess)
    lines = rebin(counts, edges_kev, LINE_EDGES_KEV * gain)
    if lines.sum() < 500:
        return guess, 1.0

    def cost(detector: Detector) -> float:
        widths = math.log(detector.fwhm_662_percent / DETECTORS[detector.crystal].fwhm_662_percent)
        surprise = _rate_surprise(detector, float(counts.sum()) / live_s) + (widths / 0.12) ** 2
        return _chi_square(lines, detector) + surprise + 9 * (detector.crystal != guess.crystal)

    best = min([guess, *crystals], key=cost)
    if materials:
        widths = _FWHM_662_PERCENT[best.material]
        best = min([best, *(replace(best, fwhm_662_percent=one) for one in widths)], key=cost)
    if _chi_square(lines, best) > _WORST_REDUCED_CHI_SQUARE * len(lines):
        return guess, 1.0
    return best, gain
