"""What a user can tell a reader that the file itself leaves open."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from gammasift.core.errors import InputError, SettingError
from gammasift.io.headings import CHANNEL, KEV, SECONDS, Heading, unit_named

ALL_INPUTS = "all"
_TICK = re.compile(r"(\d{1,9}(?:\.\d{1,12})?)?\s*(\D+)")


@dataclass(frozen=True)
class ReadOptions:
    """Each field has the command-line option of the same name."""

    time_column: str | None = None
    energy_column: str | None = None
    time_unit: str | None = None
    energy_unit: str | None = None
    digitiser_channel: str | None = None

    def __post_init__(self) -> None:
        if self.time_unit is not None and not self.tick_s:
            raise SettingError("--time-unit takes s, ms, us, ns, ps, or a tick such as 10ns")
        if self.energy_unit is not None and self.energy not in (*KEV, CHANNEL):
            raise SettingError("--energy-unit takes keV, MeV, eV or channel")
        wanted = self.digitiser_channel
        if wanted is not None and not re.fullmatch(rf"{ALL_INPUTS}|(\d{{1,5}}:)?\d{{1,5}}", wanted):
            raise SettingError(f"--digitiser-channel takes N, BOARD:N or {ALL_INPUTS}")

    @property
    def tick_s(self) -> float | None:
        found = _TICK.fullmatch((self.time_unit or "").strip())
        return float(found[1] or 1) * SECONDS.get(unit_named(found[2]) or "", 0) if found else None

    @property
    def energy(self) -> str | None:
        """The energy unit, spelt as `headings` spells it."""
        return unit_named(self.energy_unit or "")


def column_given(wanted: str, headings: Sequence[Heading], option: str) -> int:
    """The index of the column that an option names, or numbers from 1."""
    names = [one.name.lower() for one in headings]
    name = wanted.strip().lower()
    if names.count(name) == 1:
        return names.index(name)
    if name in map(str, range(1, len(names) + 1)):
        return int(name) - 1
    problem = "more than one column" if name in names else "no column"
    raise InputError(f"{option} {wanted} names {problem}; the columns are {listed(headings)}")


def listed(headings: Sequence[Heading], most: int = 12) -> str:
    names = [one.name[:40] or str(number) for number, one in enumerate(headings[:most], 1)]
    return ", ".join(names) + " ..." * (len(headings) > most)
