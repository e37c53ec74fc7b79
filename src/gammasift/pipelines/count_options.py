"""The options of count, checked and put into the units that the job uses."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from pathlib import Path

from gammasift.core.counting import Efficiency
from gammasift.core.errors import SettingError, naming_file
from gammasift.counting.likelihood import weigh_events
from gammasift.counting.method import Method
from gammasift.counting.sequences import EVENT_METHODS
from gammasift.counting.shape import WIDEST_FWHM_KEV
from gammasift.counting.summation import sum_windows
from gammasift.io.dates import from_iso
from gammasift.io.efficiency_file import read_efficiency
from gammasift.models.model import Model, shipped_model
from gammasift.pipelines.batches import Input
from gammasift.pipelines.scaling import CalibrationOption

Date = str | date | datetime | None
_METHODS: dict[str, Method] = {"likelihood": weigh_events, "summation": sum_windows}
_UNITS = ("kg", "g", "mg", "L", "mL", "m3", "cm3", "m2", "cm2")
_AMOUNT = re.compile(r"\s*([\d.,]+(?:e[+-]?\d{1,2})?)\s*([a-z]{1,2})\^?([23]?)\s*", re.I)


@dataclass(frozen=True)
class CountOptions:
    """Each field has the command-line option of the same name."""

    background: Input | None = None
    efficiency: str | os.PathLike[str] | Efficiency | None = None
    method: str | None = None
    model: str | os.PathLike[str] | None = None
    calibration: CalibrationOption = None
    fwhm_kev: float | None = None
    far: bool = False
    summing: Mapping[float, float] = field(default_factory=dict)
    amount: str | None = None
    reference_date: Date = None
    counted: Date = None
    false_positive_risk: float = 0.05
    miss_risk: float = 0.05

    def __post_init__(self) -> None:
        if not all(1e-9 <= one <= 0.25 for one in (self.false_positive_risk, self.miss_risk)):
            raise SettingError("a risk is a share from 1e-9 to 0.25, such as 0.05")
        if self.fwhm_kev is not None and not 0.4 <= self.fwhm_kev < WIDEST_FWHM_KEV:
            raise SettingError("--fwhm-kev is the width at 662 keV, from 0.4 to 15 keV")
        if not all(kev > 0 and 0.01 <= factor <= 100 for kev, factor in self.summing.items()):
            raise SettingError("--summing takes KEV=FACTOR, with a factor from 0.01 to 100")
        if self.efficiency is None and (self.amount or self.reference_date or self.summing):
            raise SettingError("--amount, --reference-date and --summing need an --efficiency")

    def loaded_efficiency(self) -> Efficiency | None:
        if self.efficiency is None or isinstance(self.efficiency, Efficiency):
            return self.efficiency
        with naming_file(self.efficiency):
            return read_efficiency(Path(self.efficiency))

    def loaded_method(self) -> tuple[str, Method]:
        name = (self.method or "").lower()
        if self.model is None and name not in EVENT_METHODS:
            if (name := name or "likelihood") not in _METHODS:
                known = ", ".join([*_METHODS, *EVENT_METHODS])
                raise SettingError(f"no method is called {self.method!r}; choose from {known}")
            return name, _METHODS[name]
        from gammasift.counting.classifier import EventClassifier

        model = shipped_model(name) if self.model is None else Model(Path(self.model))
        if model.card.method not in EVENT_METHODS or name not in ("", model.card.method):
            raise SettingError(
                f"that model's method is {model.card.method!r}, which can't be used here"
            )
        with naming_file(model.folder):
            return model.card.method, EventClassifier(model)


def parsed_date(given: Date, option: str) -> datetime | None:
    if given is None:
        return None
    if (moment := from_iso(given)) is None:
        raise SettingError(
            f"{option} takes a date as 2024-03-31, or 2024-03-31T14:30, from 1971 on"
        )
    return moment


def parsed_number(text: str, option: str) -> float:
    """A decimal comma is taken, unless it could be a thousands separator."""
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text.strip()):
        raise SettingError(
            f"{option}: {text.strip()} is ambiguous; leave out the comma, or use a point"
        )
    try:
        value = float(text.replace(",", "."))
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        raise SettingError(f"{option}: {text.strip()!r} is not a number above zero")
    return value


def parsed_amount(text: str | None) -> tuple[float, str] | None:
    if text is None:
        return None
    found = _AMOUNT.fullmatch(text.replace("³", "3").replace("²", "2"))
    units = [one for one in _UNITS if found and one.lower() == (found[2] + found[3]).lower()]
    if not (found and units):
        raise SettingError(
            f"--amount takes a number and a unit, such as 0.5kg; units are {', '.join(_UNITS)}"
        )
    return parsed_number(found[1], "--amount"), units[0]
