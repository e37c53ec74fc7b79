"""The efficiency that `gammasift calibrate --activity` saves."""

import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from gammasift.core.checks import require
from gammasift.core.counting import Efficiency, Standard, StandardLine
from gammasift.io.calibration_file import stored_record
from gammasift.physics.nuclides import decay_table
from gammasift.physics.summing import peak_yields

_FORMAT, _VERSION = "gammasift efficiency", 1
_MOST_LINES = 200


def efficiency_record(efficiency: Efficiency) -> dict[str, object]:
    return {"format": _FORMAT, "format_version": _VERSION, **asdict(efficiency)}


def read_efficiency(path: Path) -> Efficiency:
    with stored_record(path, _FORMAT, _VERSION, "an efficiency") as record:
        standards = tuple(map(_standard, record["standards"]))
        require(
            0 < sum(len(one.lines) for one in standards) <= _MOST_LINES, "it needs 1 to 200 lines"
        )
        require(isinstance(record["is_far"], bool), "is_far must be true or false")
        sigma, fwhm_kev = (
            _within(record, "certificate_sigma", 0, 1),
            _within(record, "fwhm_662_kev", 0.4, 15),
        )
        return Efficiency(standards, sigma, record["is_far"], fwhm_kev)


def _standard(record: Any) -> Standard:
    require(record["nuclide"] in decay_table(), "it names a nuclide that gammasift doesn't know")
    lines = tuple(
        StandardLine(
            _within(one, "kev", 10, 4000),
            _within(one, "counts_per_decay", 1e-15, 2),
            _within(one, "sigma", 0, 2),
        )
        for one in record["lines"]
    )
    require(
        lines and len({one.kev for one in lines}) == len(lines),
        "a standard has no line, or one twice",
    )
    known_kev = peak_yields(record["nuclide"]).kev
    is_known = all(np.abs(known_kev - one.kev).min(initial=1) < 0.3 for one in lines)
    require(is_known, f"it has a line that is not one of {record['nuclide']}")
    share = (
        None if record["coincident_share"] is None else _within(record, "coincident_share", 0, 1)
    )
    return Standard(record["nuclide"], lines, share)


def _within(record: Any, name: str, low: float, high: float) -> float:
    value = float(record[name])
    require(
        math.isfinite(value) and low <= value <= high, f"{name} must be from {low:g} to {high:g}"
    )
    return value
