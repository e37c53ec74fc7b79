"""Trying energy scales on a spectrum, and choosing one only where the lines bear it out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Protocol

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.core.results import OWN_ACTIVITY
from gammasift.identify.spectrum import Scale, shifts_kev
from gammasift.physics.forms import NATURAL_LABELS, Forms, gross_forms
from gammasift.physics.transport import Fields

LEAST_LINES = 2
_USUAL_STRAIN = 4.5  # chi-square; a scale this close to the stored one is within its tolerance
_CLEAR_MARGIN = 7.0
_ANCHOR_PRICE, _DRIFT_PRICE, _MIXING_PRICE = 1.5, 20.0, 3.5
_MOST_ANCHORS = 3
_USUAL_OFFSET_KEV, _LOW_KEV = 8.0, 700.0


@dataclass(frozen=True)
class Expectation:
    """Labels known to be there, and a further price in chi-square for other man-made ones."""

    labels: tuple[str, ...] = ()
    others_price: float = 0.0


@lru_cache(maxsize=32)
def trial_forms(crystal: str, expectation: Expectation) -> Forms:
    forms = gross_forms(crystal, few=True)
    log_prior = forms.log_prior - expectation.others_price / 2 * ~forms.is_natural
    is_known = np.isin(forms.labels, expectation.labels)
    return replace(
        forms, log_prior=np.where(is_known, forms.log_prior + forms.rarity / 2, log_prior)
    )


@dataclass(frozen=True, eq=False)
class Belief:
    """Where the scale may lie, and the price in chi-square of looking there."""

    scale: Scale
    covariance: Floats
    price: float = 0.0
    is_wide: bool = False
    """Too wide to stand without the spectrum's own lines."""
    lines_kev: tuple[float, ...] = ()
    """The background's lines that it rests on."""

    @property
    def is_unknown(self) -> bool:
        return bool(self.covariance[0, 0] > 0.25)

    def strain(self, scale: Scale) -> float:
        step = scale.vector() - self.scale.vector()
        return float(step @ np.linalg.solve(self.covariance, step))

    def updated(self, scale: Scale, slopes: Floats, residual: Floats) -> tuple[Scale, Floats]:
        """One Gauss-Newton step from `scale`, given whitened slopes as [term, datum]."""
        precision = np.linalg.inv(self.covariance)
        covariance = np.linalg.inv(precision + slopes @ slopes.T)
        pull = precision @ (self.scale.vector() - scale.vector())
        return scale.moved(covariance @ (slopes @ residual + pull)), covariance


@dataclass(frozen=True, eq=False)
class Trial:
    """The best account of a spectrum near one scale."""

    scale: Scale
    covariance: Floats
    misfit: float
    labels: frozenset[str]
    lines_kev: tuple[float, ...]
    """Separate peaks that the labels' own gamma lines account for."""
    belief: Belief
    fitted: Fields

    @property
    def cost(self) -> float:
        # Among all scales, some mixture of rare nuclides fits anything.
        mixing = _MIXING_PRICE * max(len(self.man_made) - 1, 0) * (1 + self.belief.is_wide)
        return self.misfit + mixing + self.belief.price + self.belief.strain(self.scale)

    @property
    def is_tolerated(self) -> bool:
        return not self.belief.is_wide and self.belief.strain(self.scale) < _USUAL_STRAIN

    @property
    def man_made(self) -> frozenset[str]:
        return self.labels - {*NATURAL_LABELS, OWN_ACTIVITY}

    @property
    def is_borne_out(self) -> bool:
        """Each further label is one more unknown. So is a large offset, which low lines show."""
        is_offset = abs(self.scale.offset_kev) > _USUAL_OFFSET_KEV
        lines = sum(kev < _LOW_KEV or not is_offset for kev in self.lines_kev)
        return lines >= LEAST_LINES and len(self.lines_kev) > len(self.man_made)

    @property
    def support_kev(self) -> tuple[float, ...]:
        shared = self.belief.lines_kev if self.is_tolerated else ()
        extra = [one for one in shared if all(abs(one / own - 1) > 0.02 for own in self.lines_kev)]
        return tuple(sorted([*self.lines_kev, *extra]))


class Fitter(Protocol):
    drift: Floats
    """Usual errors of a good scale, in the terms of `Scale.vector`."""
    stored: Belief
    miscalibrated: Belief
    unknown: Belief

    def trials(self, belief: Belief) -> list[Trial]: ...

    def suspects(self, chosen: Trial) -> list[Trial]:
        """A quick look for a wholly different scale, if the chosen one has little to show."""

    def agree(self, one: Scale, other: Scale) -> bool:
        """Whether two scales put the spectrum's peaks on the same lines."""


@dataclass(frozen=True, eq=False)
class Choice:
    trial: Trial
    background_scale: Scale | None
    """None where the background shares the sample's."""
    rival: Trial | None = None
    """A clearly better account, on a scale that too few lines bear out."""
    near: tuple[Trial, ...] = ()
    """Accounts that are almost as good, on scales that are allowed too."""
    is_corrected: bool = False


def check_stored_scale(fitter: Fitter, background: Fitter | None) -> Choice:
    """Keep a stored scale within its tolerance, or correct it on two or more lines."""
    behind = (
        _ranked(background, [background.stored, background.miscalibrated]) if background else []
    )
    behind = [one for one in behind[:1] if one.is_borne_out]
    moved = [one for one in behind if not fitter.agree(one.scale, Scale())]
    # A background that is off casts doubt on the scale stored with the sample.
    stored = replace(fitter.stored, price=_CLEAR_MARGIN * 1.5 * bool(moved))
    beliefs = [stored, fitter.miscalibrated, *_anchors(moved, fitter.drift)]
    trials = _ranked(fitter, beliefs)
    allowed = [one for one in trials if one.is_tolerated or one.is_borne_out]
    as_stored = next(one for one in trials if one.belief is stored)
    chosen = allowed[0] if allowed else replace(as_stored, scale=Scale(), labels=frozenset())
    # Changing the answer takes more than a marginally better fit.
    close = as_stored in allowed and as_stored.cost < chosen.cost + _CLEAR_MARGIN
    chosen = as_stored if close and chosen.belief.is_wide else chosen
    is_beaten = not allowed or trials[0].cost < chosen.cost - _CLEAR_MARGIN
    rival = trials[0] if is_beaten and not fitter.agree(trials[0].scale, chosen.scale) else None
    for suspect in fitter.suspects(chosen):
        is_better = suspect.cost < (rival or chosen).cost - 2 * _CLEAR_MARGIN
        if (
            is_better
            and len(suspect.lines_kev) >= LEAST_LINES
            and not fitter.agree(suspect.scale, chosen.scale)
        ):
            rival = suspect
    near = tuple(one for one in allowed if one.cost < chosen.cost + 1.5 * _CLEAR_MARGIN)
    return Choice(
        chosen, _background_scale(chosen, behind), rival, near, chosen.belief is not stored
    )


def find_scale(
    fitter: Fitter, background: Fitter | None, known: Sequence[str] = ()
) -> Choice | None:
    """The scale of raw channels, if one fits on two or more lines and no other comes close.

    One line is enough if the sources are `known`.
    """
    behind = _ranked(background, [background.unknown]) if background else []
    behind = [
        one
        for one in behind[:_MOST_ANCHORS]
        if one.lines_kev and one.cost < behind[0].cost + _CLEAR_MARGIN
    ]
    # A background is taken at the sample's gain, or nearly.
    is_anchored = any(len(one.lines_kev) >= LEAST_LINES for one in behind)
    unknown = replace(fitter.unknown, price=fitter.unknown.price + _DRIFT_PRICE * is_anchored)
    anchors, near = _anchors(behind, fitter.drift), fitter.miscalibrated
    drifted = [replace(near, scale=one.scale, price=near.price + 3) for one in anchors[:1]]
    trials = _ranked(fitter, [unknown, *anchors, *drifted])
    trials = [one for one in trials if one.labels >= set(known)]
    if not trials:
        return None
    best = trials[0]
    rivals = [one for one in trials if not fitter.agree(one.scale, best.scale)]
    is_clear = not rivals or rivals[0].cost > best.cost + _CLEAR_MARGIN
    is_clear &= bool(known) or len(best.support_kev) > len(best.man_made)
    if not is_clear or len(best.support_kev) < (1 if known else LEAST_LINES):
        return None
    same = [one for one in behind if len(one.lines_kev) >= LEAST_LINES]
    return Choice(best, _background_scale(best, same))


def _ranked(fitter: Fitter, beliefs: Sequence[Belief]) -> list[Trial]:
    trials = [trial for belief in beliefs for trial in fitter.trials(belief)]
    return sorted(trials, key=lambda trial: trial.cost)


def _anchors(behind: Sequence[Trial], drift: Floats) -> list[Belief]:
    """The background's scale holds for the spectrum too, but for drift between the two."""
    return [
        Belief(
            one.scale,
            one.covariance + np.diag(drift**2),
            _ANCHOR_PRICE + one.cost - behind[0].cost,
            lines_kev=one.lines_kev,
        )
        for one in behind
    ]


def _background_scale(chosen: Trial, behind: Sequence[Trial]) -> Scale | None:
    """Sharing a scale keeps the subtraction exact, unless the background's lines object."""
    if not behind:
        return None
    own = behind[0]
    kev = np.array(own.lines_kev)
    slopes = shifts_kev(kev)
    error_kev = chosen.scale.kev(own.scale.position(kev)) - kev
    variance = np.einsum("ik,ij,jk->k", slopes, own.covariance, slopes)
    return own.scale if np.max(error_kev**2 / variance) > 9 else None
