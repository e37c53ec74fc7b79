"""The spectra that each label can give in a detector, over shields and distances."""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from gammasift.binning.energy import centres
from gammasift.core.arrays import Floats, Numbers
from gammasift.core.detector import Detector
from gammasift.core.results import UNKNOWN
from gammasift.physics.labels import (
    CATEGORY,
    PLUTONIUM_PERCENT,
    RADAI_LABELS,
    URANIUM_235_PERCENT,
    library_weights,
)
from gammasift.physics.response import broaden, deposits
from gammasift.physics.sources import emitted, natural_fields, shielded
from gammasift.physics.transport import (
    Fields,
    one_field,
    select,
    stack,
    through,
    without_faint_lines,
)

# Each shield and path has a prior weight. Uncommon labels get only the likelier combinations.
SHIELDS = {
    None: 1.0,
    "steel-1cm": 1.0,
    "plastic-8cm": 0.5,
    "steel-3mm": 0.25,
    "steel-1mm": 0.1,
    "aluminium-1cm": 0.1,
    "steel-2cm": 0.2,
    "steel-5cm": 0.25,
    "concrete-15cm": 0.1,
    "lead-3mm": 0.05,
    "lead-2cm": 0.1,
    "lead-2cm+lead-2cm": 0.06,
    "steel-5cm+steel-5cm+steel-5cm": 0.06,
    "concrete-15cm+concrete-15cm+concrete-15cm": 0.06,
}
PATHS = {
    "ground-10m": 1.0,
    "ground-30m": 0.7,
    None: 0.4,
    "overhead-100m": 0.25,
    "ground-100m": 0.15,
}
_LEAST_WEIGHT_COMMON, _LEAST_WEIGHT_UNCOMMON = 0.06, 0.25
# Behind more than this, only trace lines are left, and they would pass for anything.
LEAST_TRANSMISSION = 1e-6
UNKNOWN_PRIOR_WEIGHT = 0.02


@dataclass(frozen=True, eq=False)
class Templates:
    labels: Numbers
    log_prior: Floats
    """Zero for the likeliest form of a common label."""
    spectra: Floats
    """[template, bin], each summing to one."""

    def subset(self, which: Numbers) -> "Templates":
        return Templates(self.labels[which], self.log_prior[which], self.spectra[which])


def bodies(label: str) -> dict[str | None, float]:
    if label in PLUTONIUM_PERCENT:
        return {"plutonium-0.5kg": 0.5, "plutonium-8kg": 0.5}
    if label in URANIUM_235_PERCENT:
        ore: dict[str | None, float] = {"concrete-1kg": 0.15} if label == "NatU" else {}
        return {"uranium-1kg": 0.5, "uranium-25kg": 0.5, **ore}
    return {None: 0.7, "concrete-50kg": 0.3} if CATEGORY[label] == "NORM" else {None: 1.0}


@cache
def _arriving(library: str) -> tuple[Fields, Numbers, Floats]:
    """Every combination of label, body, shield and path, with its label and prior weight."""
    bare = [(label, *body) for label in library_weights(library) for body in bodies(label).items()]
    sources = stack([emitted(label, body) for label, body, _ in bare])
    labels = np.array([label for label, _, _ in bare])
    commonness = np.array([library_weights(library)[label] for label in labels])
    weights = commonness * [weight for _, _, weight in bare]
    least = np.where(np.isin(labels, RADAI_LABELS), _LEAST_WEIGHT_COMMON, _LEAST_WEIGHT_UNCOMMON)

    behind = stack([shielded(sources, shield) for shield in SHIELDS])
    source = np.tile(np.arange(len(sources)), len(SHIELDS))
    shield_weight = np.repeat(list(SHIELDS.values()), len(sources))
    transmission = behind.totals() / behind.totals()[source]
    gets_out = transmission > LEAST_TRANSMISSION
    plausible = np.clip(transmission / 1e-4, 0.2, 1)
    fields, owners, priors = [], [], []
    for path, path_weight in PATHS.items():
        keep = gets_out & (shield_weight * path_weight >= least[source])
        near = select(behind, keep)
        fields.append(through(near, f"path_{path}") if path else near)
        owners.append(source[keep])
        priors.append(weights[source[keep]] * (shield_weight * plausible)[keep] * path_weight)
    return stack(fields), labels[np.concatenate(owners)], np.concatenate(priors)


@lru_cache(maxsize=4)
def _deposited(library: str, crystal: str) -> Fields:
    return deposits(without_faint_lines(_arriving(library)[0], 2e-4), crystal, "face")


def single_lines(detector: Detector, edges_kev: Floats) -> Fields:
    """Lone gamma lines, half a peak width apart, for sources that no label describes."""
    kev = [max(edges_kev[0], 40.0)]
    while kev[-1] < edges_kev[-1]:
        bin_kev = np.interp(kev[-1], edges_kev[1:], np.diff(edges_kev))
        kev.append(kev[-1] + max(detector.fwhm_kev(np.array(kev[-1])) / 2, bin_kev))
    lines = stack([one_field(np.array([[energy, 1.0]])) for energy in kev])
    return deposits(through(lines, "path_ground-10m"), detector.crystal, "face")


def source_templates(library: str, detector: Detector, edges_kev: Floats) -> Templates:
    """Templates for every label in a library, and for `unknown`."""
    return _source_templates(library.lower(), detector, tuple(edges_kev.tolist()))


@lru_cache(maxsize=16)
def _source_templates(library: str, detector: Detector, edges: tuple[float, ...]) -> Templates:
    edges_kev = np.array(edges)
    _, labels, weights = _arriving(library)
    lines = single_lines(detector, edges_kev)
    fields = stack([_deposited(library, detector.crystal), lines])
    spectra = broaden(fields, detector, edges_kev)
    in_range = spectra.sum(axis=1)
    shares = spectra / np.maximum(in_range, 1e-300)[:, None]
    templates = Templates(
        np.append(labels, [UNKNOWN] * len(lines)),
        np.log(np.append(weights, [UNKNOWN_PRIOR_WEIGHT / len(lines)] * len(lines))),
        # Single precision would crawl through the denormal numbers in a template's far tail.
        np.where(shares > 1e-15, shares, 0).astype(np.float32),
    )
    return templates.subset(in_range > 0.01 * fields.totals())


@cache
def _natural_deposits(crystal: str) -> Fields:
    return deposits(natural_fields(), crystal, "all")


def natural_spectra(detector: Detector, edges_kev: Floats) -> Floats:
    """The spectra of `sources.NATURAL`, each as its share of all the counts that it gives."""
    fields = _natural_deposits(detector.crystal)
    return np.asarray(broaden(fields, detector, edges_kev) / fields.totals()[:, None])


@cache
def _own_deposits(crystal: str) -> Fields:
    return deposits(emitted("La-138"), crystal, "all")


def own_activity(detector: Detector, edges_kev: Floats) -> Floats:
    """Lanthanum bromide's La-138 peaks and continua, and its actinium alpha humps."""
    if detector.material != "labr3":
        return np.zeros((0, len(edges_kev) - 1))
    kev = centres(edges_kev)
    peaks_kev = np.array([[32.0], [37.0], [41.0], [1440.0], [1470.0]])
    peaks = np.exp(-2.77 * ((kev - peaks_kev) / detector.fwhm_kev(peaks_kev)) ** 2)
    betas = [np.clip(1 - (kev - start) / 260, 0, 1) * (kev > start) for start in (0.0, 789.0)]
    alphas = np.exp(-0.5 * ((kev - np.arange(1650, 2900, 90)[:, None]) / 60) ** 2)
    escaping = broaden(_own_deposits(detector.crystal), detector, edges_kev)
    shapes = np.vstack([np.vstack([peaks, *betas, alphas]) * np.diff(edges_kev), escaping])
    shapes = shapes[shapes.sum(axis=1) > 1e-3]
    return np.asarray(shapes / shapes.sum(axis=1, keepdims=True))
