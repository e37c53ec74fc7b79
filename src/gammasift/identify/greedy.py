"""Choosing labels one at a time, each bent smoothly to the efficiency that its peaks show."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from gammasift.core.arrays import Flags, Floats, Ints
from gammasift.core.results import OWN_ACTIVITY, UNKNOWN, Finding
from gammasift.physics.forms import SERIES, Forms
from gammasift.physics.grid import NODES_KEV
from gammasift.physics.labels import CATEGORY
from gammasift.physics.transport import Fields, picked

TILT_SIGMA = np.array([np.inf, 0.3, 0.12, 0.4])
"""For the terms of `tilt_basis`. The first is the amount, which is free."""
_MOST_LABELS = 14
_ALTERNATIVE_MARGIN, _MOST_ALTERNATIVES = 6.0, 3


@dataclass(frozen=True, eq=False)
class Part:
    """One form, times the exponential of `tilt @ tilt_basis`."""

    form: int
    tilt: Floats


@dataclass(frozen=True, eq=False)
class Mix:
    parts: tuple[Part, ...]
    cost: float
    """In chi-square: misfit, bending, and the price of each label."""


@dataclass(frozen=True, eq=False)
class Source:
    """One label of a fit."""

    finding: Finding
    evidence: float
    """The chi-square that it saves, less the price of its rarity."""
    counts: Fields
    """What it leaves in the crystal, before broadening."""

    @property
    def label(self) -> str:
        return self.finding.label

    def above(self, least_kev: float) -> float:
        return float(self.counts.on_nodes()[:, least_kev < NODES_KEV].sum())


def tilt_basis(kev: Floats) -> Floats:
    """Amount, slope, curvature, and absorption at the lowest energies."""
    log = np.log(np.maximum(kev, 10) / 400)
    return np.array([np.ones(len(kev)), log, log**2, np.minimum(60 / np.maximum(kev, 1), 2.2) ** 2])


class GreedyFit(ABC):
    def __init__(self, forms: Forms, label_price: float, natural_price: float) -> None:
        self.forms = forms
        self._label_of, self._is_natural = forms.label_codes, forms.is_natural
        self._label_price = np.where(self._is_natural, natural_price, label_price)
        self._price = self._label_price - 2 * forms.log_prior

    @abstractmethod
    def settled(self, parts: tuple[Part, ...]) -> Mix:
        """The parts with their amounts and tilts fitted together."""

    @abstractmethod
    def _offers(self, mix: Mix, among: Flags, most: int) -> list[Mix]:
        """The mixture with one more part at its end, for the few labels that promise most."""

    def _saved_if_others_stray(self, mix: Mix, without: Mix) -> float:
        """What a part is still worth if the others' lines are as inexact as they come."""
        return np.inf

    def _best_of_each_label(self, forms: Ints, costs: Floats, most: int) -> list[int]:
        """Places in `forms`, cheapest first."""
        order = np.argsort(costs)[: 40 * most]
        firsts = np.unique(self._label_of[forms[order]], return_index=True)[1]
        return [int(one) for one in order[np.sort(firsts)[:most]] if np.isfinite(costs[one])]

    def _grown(self, mix: Mix, most: int) -> list[Mix]:
        used = self._label_of[[part.form for part in mix.parts]]
        offers = self._offers(mix, ~np.isin(self._label_of, used), most)
        return sorted(offers, key=lambda one: one.cost)

    def best(self, thorough: bool = True) -> Mix:
        mix, breadth = self.settled(()), 4 if thorough else 2
        for _ in range(2):
            while len(mix.parts) < _MOST_LABELS:
                offers = self._grown(mix, breadth)
                if not offers or offers[0].cost >= mix.cost:
                    break
                mix = offers[0]
            if not thorough:
                break
            before = mix.cost
            for _ in mix.parts:  # Each label is chosen again given the others, or dropped.
                first, *others = mix.parts
                without = self.settled(tuple(others))
                kept = Mix((*others, first), mix.cost)
                mix = min([kept, without, *self._grown(without, breadth)], key=lambda one: one.cost)
                if not mix.parts:
                    break
            if mix.cost > before - 1:
                break
        return mix

    def labels(self, mix: Mix) -> list[str]:
        return [str(self.forms.labels[part.form]) for part in mix.parts]

    def sources(self) -> list[Source]:
        mix = self.best()
        while True:
            saved = [self._saved(mix, part) for part in mix.parts]
            if min(saved, default=0) >= 0:
                return [
                    self._source(mix, part, one) for part, one in zip(mix.parts, saved, strict=True)
                ]
            mix = self._without(mix, [mix.parts[int(np.argmin(saved))]])

    def _without(self, mix: Mix, dropped: list[Part]) -> Mix:
        return self.settled(tuple(one for one in mix.parts if one not in dropped))

    def _saved(self, mix: Mix, part: Part) -> float:
        """Members of a natural series stand in for each other, so the largest speaks for all."""
        series = [SERIES.get(label) for label in self.labels(mix)]
        own = series[mix.parts.index(part)]
        kin = [one for one, name in zip(mix.parts, series, strict=True) if own and name == own]
        leads = (
            kin
            and part
            is kin[int(self.fitted(tuple(kin)).on_nodes()[:, NODES_KEV > 100].sum(axis=1).argmax())]
        )
        without = self._without(mix, kin if leads else [part])
        return min(without.cost - mix.cost, self._saved_if_others_stray(mix, without))

    def _source(self, mix: Mix, part: Part, saved: float) -> Source:
        label, rarity = str(self.forms.labels[part.form]), self.forms.rarity
        rivals = self._grown(self._without(mix, [part]), _MOST_ALTERNATIVES + 3)
        # Rarity chooses among labels that fit alike, but it doesn't tell them apart.
        bar = mix.cost - rarity[part.form] + _ALTERNATIVE_MARGIN
        close = [
            self.labels(one)[-1] for one in rivals if one.cost - rarity[one.parts[-1].form] < bar
        ]
        alternatives = [one for one in close if one not in (label, UNKNOWN, OWN_ACTIVITY)]
        finding = Finding(
            label, CATEGORY.get(label, "NORM"), tuple(alternatives[:_MOST_ALTERNATIVES])
        )
        return Source(finding, saved + float(self._label_price[part.form]), self.fitted((part,)))

    def fitted(self, parts: tuple[Part, ...]) -> Fields:
        """Each part's counts."""
        chosen = picked(self.forms.fields, [part.form for part in parts])
        tilts = np.array([part.tilt for part in parts]).reshape(-1, len(TILT_SIGMA))
        on_lines = np.einsum("lk,kl->l", tilts[chosen.line_owner], tilt_basis(chosen.line_kev))
        photons = chosen.line_photons * np.exp(on_lines)
        continuum = chosen.continuum * np.exp(tilts @ tilt_basis(NODES_KEV))
        return Fields(chosen.line_owner, chosen.line_kev, photons, continuum)
