"""The forms that each label takes in front of a detector that stands still."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache

import numpy as np

from gammasift.core.arrays import Flags, Floats, Ints, Numbers
from gammasift.core.detector import Detector
from gammasift.core.results import OWN_ACTIVITY, UNKNOWN
from gammasift.physics.cascades import CLOSENESS, PAIRS, with_sums
from gammasift.physics.grid import NODE_EDGES_KEV, NODES_KEV
from gammasift.physics.labels import PRIOR_WEIGHT, URANIUM_235_PERCENT
from gammasift.physics.response import deposits
from gammasift.physics.sources import NATURAL, NATURAL_PARENTS, emitted, natural_fields, shielded
from gammasift.physics.templates import LEAST_TRANSMISSION, bodies, single_lines
from gammasift.physics.transport import (
    Fields,
    one_field,
    select,
    stack,
    through,
    without_faint_lines,
)

_ROOM = "+room"  # the floor and walls scatter about as the ground does at 10 m
_FEW_SHIELDS = {"": 1.0, _ROOM: 1.0, "steel-1cm" + _ROOM: 0.5, "lead-2cm": 0.1}
_SHIELDS = {
    **_FEW_SHIELDS,
    "aluminium-1cm": 0.7,
    "steel-1mm": 0.7,
    "steel-3mm": 0.5,
    "plastic-8cm" + _ROOM: 0.4,
    "steel-2cm": 0.25,
    "steel-5cm" + _ROOM: 0.15,
    "lead-3mm": 0.15,
    "concrete-15cm" + _ROOM: 0.1,
    "lead-2cm+lead-2cm": 0.03,
}
# A bench sees rare nuclides more often than a street does.
_RARITY_POWER, _CHECK_SOURCE_WEIGHT = 0.7, 0.3
_CHECK_SOURCES = [
    "Bi-207",
    "Cd-109",
    "Ce-139",
    "Eu-152",
    "Mn-54",
    "Na-22",
    "Sn-113",
    "Pb-210",
    "Th-228",
    "Y-88",
    "Zn-65",
]
_UNKNOWN_WEIGHT = 0.03

SERIES = {
    "K-40": "K-40",
    **dict.fromkeys(("Ra-226", "Rn-222", "Pb-210", "NatU"), "Ra-226"),
    **dict.fromkeys(("Th-232", "Th-228"), "Th-232"),
}
"""What ordinary ground and air hold, and the series that each belongs to."""
NATURAL_LABELS = tuple(SERIES)


@dataclass(frozen=True, eq=False)
class Forms:
    labels: Numbers
    log_prior: Floats
    fields: Fields
    """Each sums to one."""

    @cached_property
    def label_codes(self) -> Ints:
        """The same number for forms of one label; each lone line or own activity has its own."""
        codes = np.unique(self.labels, return_inverse=True)[1]
        return np.where(
            np.isin(self.labels, (UNKNOWN, OWN_ACTIVITY)), len(codes) + np.arange(len(codes)), codes
        )

    @cached_property
    def is_natural(self) -> Flags:
        """Expected in any spectrum. Pb-210 isn't: its bremsstrahlung would pass for any other."""
        return np.isin(self.labels, list({*NATURAL_LABELS, OWN_ACTIVITY} - {"Pb-210"}))

    @cached_property
    def rarity(self) -> Floats:
        """The price in chi-square of each form's label in its likeliest form."""
        best = np.full(self.label_codes.max() + 1, -np.inf)
        np.maximum.at(best, self.label_codes, self.log_prior)
        return np.asarray(-2 * best[self.label_codes])

    def of(self, labels: Collection[str]) -> "Forms":
        keep = np.isin(self.labels, list(labels))
        return Forms(self.labels[keep], self.log_prior[keep], select(self.fields, keep))

    def joined(self, label: str, log_prior: float, fields: Fields) -> "Forms":
        labels = np.append(self.labels, [label] * len(fields))
        log_priors = np.append(self.log_prior, [log_prior] * len(fields))
        return Forms(labels, log_priors, stack([self.fields, fields]))


def man_made(labels: Iterable[str]) -> frozenset[str]:
    return frozenset(labels) - {*NATURAL_LABELS, OWN_ACTIVITY}


def commonness(label: str) -> float:
    return (
        _CHECK_SOURCE_WEIGHT
        if label in _CHECK_SOURCES
        else float(PRIOR_WEIGHT[label] ** _RARITY_POWER)
    )


def _bodies(label: str, few: bool) -> dict[str | None, float]:
    if label in URANIUM_235_PERCENT:  # glazes, glass and ore are thin beside the metal
        thin = {None: 0.5, "concrete-1kg": 0.5}
        return thin if label == "NatU" else {**thin, "uranium-1kg": 1.0}
    return dict(list(bodies(label).items())[:1]) if few else bodies(label)


def _in_place(sources: Fields, shield: str) -> Fields:
    behind = shielded(sources, shield.removesuffix(_ROOM))
    return through(behind, "path_ground-10m") if shield.endswith(_ROOM) else behind


@cache
def _arriving(few: bool) -> tuple[Fields, Numbers, Floats]:
    shields = _FEW_SHIELDS if few else _SHIELDS
    bare = [(label, *body) for label in PRIOR_WEIGHT for body in _bodies(label, few).items()]
    sources = stack([emitted(label, body) for label, body, _ in bare])
    behind = stack([_in_place(sources, shield) for shield in shields])
    weights = [commonness(label) * weight for label, _, weight in bare]
    labels = np.tile([label for label, _, _ in bare], len(shields))
    unshielded = {True: _in_place(sources, _ROOM).totals(), False: sources.totals()}
    transmission = behind.totals() / np.concatenate(
        [unshielded[one.endswith(_ROOM)] for one in shields]
    )
    weight = np.outer(list(shields.values()), weights).ravel() * np.clip(
        transmission / 0.01, 3e-4, 1
    )
    keep = transmission > LEAST_TRANSMISSION
    is_ground = np.array([name.split()[0] in NATURAL_PARENTS for name in NATURAL])
    ground = [NATURAL_PARENTS[name.split()[0]] for name in np.array(NATURAL)[is_ground]]
    return (
        stack([select(behind, keep), select(natural_fields(), is_ground)]),
        np.append(labels[keep], ground),
        np.append(weight[keep], np.ones(len(ground))),
    )


@lru_cache(maxsize=16)
def still_forms(crystal: str, few: bool = False) -> Forms:
    """Deposits in a crystal. `few` keeps enough shields to find a scale, and is quicker."""
    arriving, labels, weights = _arriving(few)
    fields = deposits(without_faint_lines(arriving, 2e-5), crystal, "face")
    fields = stack([fields, *(with_sums(label, crystal) for label in PAIRS)])
    labels = np.append(labels, np.repeat(list(PAIRS), len(CLOSENESS)))
    weights = np.append(weights, np.outer(list(map(commonness, PAIRS)), list(CLOSENESS.values())))
    totals = np.maximum(fields.totals(), 1e-300)
    photons = fields.line_photons / totals[fields.line_owner]
    shares = Fields(fields.line_owner, fields.line_kev, photons, fields.continuum / totals[:, None])
    return Forms(labels, np.log(weights), without_faint_lines(shares, 1e-5))


def with_lone_lines(forms: Forms, detector: Detector, edges_kev: Floats) -> Forms:
    """With `unknown` at every energy, so that a stray peak is not forced on some nuclide."""
    lines = single_lines(detector, edges_kev)
    return forms.joined(UNKNOWN, np.log(_UNKNOWN_WEIGHT / len(lines)), lines)


@lru_cache(maxsize=16)
def gross_forms(crystal: str, few: bool = False) -> Forms:
    """For a spectrum with no background taken off: lanthanum bromide also counts itself."""
    forms = still_forms(crystal, few)
    if not crystal.startswith("labr3"):
        return forms
    # La-138's capture gives 1436 keV, mostly with barium's X-rays; its betas add to 789 keV.
    hard = deposits(
        one_field(np.array([[1435.8, 0.25], [1441.0, 0.1], [1470.0, 0.65]])), crystal, "all"
    )
    betas = [
        np.clip(1 - (NODES_KEV - start) / 260, 0, 1) * (start < NODES_KEV) for start in (0, 789)
    ]
    shapes = np.array(betas) * np.diff(NODE_EDGES_KEV)
    continuum = hard.continuum[0] / hard.totals() + [0.9, 0.2] @ (
        shapes / shapes.sum(axis=1)[:, None]
    )
    lines = np.array([hard.line_kev, hard.line_photons / hard.totals()]).T
    # The alphas of the Ac-227 chain give as much light as gammas of these energies, roughly.
    alphas = [np.exp(-0.5 * ((NODES_KEV - kev) / 85) ** 2) for kev in range(1750, 2800, 150)]
    own = [
        one_field(lines, continuum),
        *(one_field(np.zeros((0, 2)), one / one.sum()) for one in alphas),
    ]
    return forms.joined(OWN_ACTIVITY, 0.0, stack(own))
