"""Parting a count by time and by tag, wherever that changes the odds of an event being signal."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.counting.method import Request
from gammasift.counting.tags import ALONE, CONTROL, DELAYED, DELAYED_NS, PROMPT, PROMPT_NS

_MOST_STRETCHES, _LEAST_EVENTS, _LEAST_GAIN, _LEAST_Z = 5, 300, 0.02, 5.0
_MOST_CHANCE = 0.3


@dataclass(frozen=True)
class Cell:
    slices: slice
    tags: tuple[int, ...]
    share: float
    """Of the target's counts."""
    steady_s: float
    """Its live time, less the time in which chance gives an event another tag."""

    def of(self, counts: Floats) -> Floats:
        return np.asarray(counts[self.slices][:, self.tags].sum(axis=(0, 1)))


def whole(request: Request, first: int = 0) -> Cell:
    """Every event, from one slice on."""
    tally = request.sample.tally
    return Cell(
        slice(first, None), tuple(range(tally.counts.shape[1])), 1.0, tally.live_s[first:].sum()
    )


def parted(request: Request, nearby: Floats) -> tuple[list[Cell], tuple[str, ...]]:
    """The cells, and what parts them. `nearby` is the counts about the lines, as [slice, tag]."""
    tally, target = request.sample.tally, request.target
    if target.follows_radon:
        return [whole(request)], ()
    groups, spared, kinds = _tag_groups(request)
    in_time = request.sample.decayed_s(target)
    cells = []
    for tags, share in groups.items():
        signal = in_time / in_time.sum() * spared * share
        for first, stop in pairwise(_borders(signal, nearby[:, tags].sum(axis=1))):
            steady_s = (tally.live_s * spared)[first:stop].sum()
            cells.append(Cell(slice(first, stop), tags, signal[first:stop].sum(), steady_s))
    return cells, kinds + ("changing background",) * (len(cells) > len(groups))


def spared_by_chance(counts: Floats) -> Floats:
    """For each slice of a tally, the share of the time in which chance gives no delayed tag."""
    alone, control = counts[:, ALONE].sum(axis=1), counts[:, CONTROL].sum(axis=1)
    return np.asarray((alone + 1) / (alone + control + 1))


def _tag_groups(request: Request) -> tuple[dict[tuple[int, ...], float], Floats, tuple[str, ...]]:
    """The tags that are fitted together, each set with its share of the target's counts."""
    counts = request.sample.tally.counts
    everything, always = {whole(request).tags: 1.0}, np.ones(len(counts))
    if counts.shape[1] == 1 or (request.blank and request.blank.tally.counts.shape[1] == 1):
        return everything, always, ()
    spared, totals = spared_by_chance(counts), counts.sum(axis=(0, 2))
    by_chance = (1 - spared) @ counts.sum(axis=(1, 2))
    if by_chance > _MOST_CHANCE * totals.sum():
        return everything, always, ()
    has_delayed = totals[DELAYED] > 2 * by_chance + 20
    has_prompt = totals[PROMPT] > 4 * by_chance * PROMPT_NS / DELAYED_NS + 20
    share = request.target.coincident_share
    share = share if share or has_prompt else None
    if share is None and not has_delayed:
        return everything, always, ()
    groups: dict[tuple[int, ...], float] = {(ALONE, CONTROL, PROMPT): 1.0}
    if share is not None:
        groups = {(ALONE, CONTROL): 1 - share, (PROMPT,): share}
    kinds = ("Bi-214 followed by Po-214",) * bool(has_delayed) + ("coincidences",) * (
        share is not None
    )
    return {tags: one for tags, one in groups.items() if one > 0.02}, spared, kinds


def _borders(signal: Floats, events: Floats) -> list[int]:
    """Splits time while that raises the sum of signal squared over background."""
    signal, events = (np.append(0, np.cumsum(one)) for one in (signal, events))
    borders = [0, len(signal) - 1]
    while len(borders) <= _MOST_STRETCHES:
        cut = np.setdiff1d(np.arange(borders[-1]), borders)
        after = np.searchsorted(borders, cut)
        spans = np.array([np.take(borders, after - 1), cut, np.take(borders, after)])
        s, n = np.diff(signal[spans], axis=0) + 1e-30, np.diff(events[spans], axis=0) + 1
        gain = (s**2 / n).sum(axis=0) - s.sum(axis=0) ** 2 / n.sum(axis=0)
        share = s[0] / s.sum(axis=0)
        surprise = (n[0] - share * n.sum(axis=0)) ** 2 > _LEAST_Z**2 * n.sum(axis=0) * share * (
            1 - share
        )
        gain *= surprise & (n.min(axis=0) >= _LEAST_EVENTS)
        worth = np.sum(np.diff(signal[borders]) ** 2 / (np.diff(events[borders]) + 1))
        if gain.max(initial=0) <= _LEAST_GAIN * worth:
            break
        borders = sorted([*borders, int(cut[gain.argmax()])])
    return borders
