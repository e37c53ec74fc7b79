"""What is believed of an energy scale, and what trying one on a spectrum gives."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Protocol

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.core.detector import Detector
from gammasift.identify.peaks import Peaks
from gammasift.identify.spectrum import Scale
from gammasift.physics.forms import Forms, gross_forms, man_made
from gammasift.physics.transport import Fields

LEAST_LINES = 2
_USUAL_STRAIN = 4.5  # chi-square; a scale this close to the stored one is within its tolerance
_MIXING_PRICE = 3.5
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
    detector: Detector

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
        return man_made(self.labels)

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
    peaks: Peaks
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
