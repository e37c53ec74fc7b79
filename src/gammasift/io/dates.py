"""Dates and times of day. An impossible or ambiguous date is None, and costs nothing else."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

import numpy as np

from gammasift.core.arrays import Floats

UNIX_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEARS = range(1971, 2100)
_DAY_S = 86_400
_TIME_OF_DAY = re.compile(r"(?<![\d:+])(\d\d?):(\d\d):(\d\d(?:[.,]\d{1,9})?)\s*([ap]m)?", re.I)


def plausible(moment: datetime | None) -> datetime | None:
    return moment if moment and moment.year in _YEARS else None


def from_iso(text: object) -> datetime | None:
    try:
        return plausible(datetime.fromisoformat(str(text).strip()))
    except ValueError:
        return None


def from_seconds(seconds: float, epoch: datetime = UNIX_EPOCH) -> datetime | None:
    try:
        return plausible(epoch + timedelta(seconds=float(seconds)))
    except (OverflowError, ValueError):
        return None


def unix_seconds(moment: datetime | None) -> float:
    """Not a number for None. Only differences matter, so a date without a zone counts as UTC."""
    if moment is None:
        return np.nan
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - UNIX_EPOCH).total_seconds()


def clock_seconds(texts: Iterable[str]) -> Floats:
    """Seconds on one clock, for stamps in any spelling; not a number where there is none.

    Outside ISO 8601 the order of day and month is unknown, so the time of day alone is used.
    """
    stamps = list(texts)
    seconds = np.array([unix_seconds(from_iso(text)) for text in stamps])
    if np.isfinite(seconds).sum() > len(stamps) / 2:
        return seconds
    seconds = np.array([_seconds_of_day(text) for text in stamps])
    known = np.isfinite(seconds)
    seconds[known] = np.unwrap(seconds[known], period=_DAY_S)
    return seconds


def _seconds_of_day(text: str) -> float:
    found = _TIME_OF_DAY.search(text)
    if not found:
        return np.nan
    hour = int(found[1]) % 12 + 12 * (found[4].lower() == "pm") if found[4] else int(found[1])
    return 3600 * hour + 60 * int(found[2]) + float(found[3].replace(",", "."))
