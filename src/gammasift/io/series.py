"""The samples of one run, from any number of detectors, to one recording."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from gammasift.binning.energy import rebin
from gammasift.binning.scale import edges_kev, from_channels
from gammasift.core.arrays import Floats
from gammasift.core.channels import RawWaterfall
from gammasift.core.checks import require
from gammasift.core.data import Neutrons, Recording, Track, Waterfall
from gammasift.io.dates import unix_seconds
from gammasift.io.limits import check_cells
from gammasift.io.samples import Sample
from gammasift.io.scales import same_scale
from gammasift.io.timeline import timeline, track_of

LEAST_CHANNELS = 64
_LEAST_COUNTS_TO_MISS = 25  # in a usual row, for an empty one not to be chance
_MOST_SUMMED_CHANNELS = 4096  # of a time series; a single spectrum keeps them all


def by_number(samples: Sequence[Sample]) -> list[list[Sample]]:
    """What the detectors recorded together, for each interval."""
    groups: dict[int, list[Sample]] = defaultdict(list)
    for sample in samples:
        groups[sample.number].append(sample)
    return [groups[number] for number in sorted(groups)]


def clock_and_length_s(groups: Sequence[Sequence[Sample]]) -> tuple[Floats, Floats]:
    def clock_s(group: Sequence[Sample]) -> float:
        start = next((one.start for one in group if one.start), None)
        return unix_seconds(start) if group[0].clock_s is None else group[0].clock_s

    real_s = [max(max(one.real_s, one.live_s) for one in group) for group in groups]
    return np.array([clock_s(group) for group in groups]), np.array(real_s)


def with_dropouts(rows: Sequence[Sample], notes: list[str]) -> list[Sample]:
    """Loggers go on writing rows of zeros when the spectrometer doesn't answer."""
    totals = np.array([one.counts.sum() for one in rows])
    if totals.all() or np.median(totals) < _LEAST_COUNTS_TO_MISS:
        return list(rows)
    notes.append(f"{(totals == 0).sum()} row(s) without a single count are taken as a dropout")
    return [one if one.counts.any() else replace(one, live_s=0) for one in rows]


def assemble(samples: Sequence[Sample], earlier_notes: Sequence[str], **fields: Any) -> Recording:
    """Sum the gamma spectrometers on one energy scale, and name whatever is left out."""
    notes = list(earlier_notes)
    gamma = _spectrometers(samples, notes)
    groups = by_number(samples)
    clock_s, real_s = clock_and_length_s(groups)
    timed = len(groups) > 1 or bool(real_s.any())
    edges_s, rows = timeline(clock_s, real_s if timed else np.ones(1), notes)
    row_of = {group[0].number: row for group, row in zip(groups, rows.tolist(), strict=True)}
    live_s = _live_s(gamma, row_of, np.diff(edges_s), notes) if timed else np.ones(1)
    times_s = (edges_s[rows] + edges_s[rows + 1]) / 2
    fields |= {
        "neutrons": _neutrons(groups, times_s),
        "track": _track(groups, times_s, notes),
        "started": next((one.start for one in groups[0] if one.start), None),
        "timed": timed,
        "notes": tuple(dict.fromkeys(notes)),
    }
    used = [one for own in gamma.values() for one in own]
    scale, channels = used[0].calibration, len(used[0].counts)
    if all(len(one.counts) == channels and same_scale(one.calibration, scale) for one in used):
        counts = _empty_rows(len(live_s), channels)
        for one in used:
            counts[row_of[one.number]] += one.counts
        raw = RawWaterfall(counts, edges_s, live_s)
        return from_channels(lambda: iter([raw]), scale, **fields)
    counts, common_kev = _summed_in_kev(used, row_of, len(live_s))
    waterfall = Waterfall(counts, edges_s, common_kev, live_s)
    return Recording(lambda: iter([waterfall]), **fields)


def _empty_rows(rows: int, channels: int) -> Floats:
    check_cells(rows, channels)
    # One long count can pass the 16 million that single precision holds exactly.
    return np.zeros((rows, channels), np.float64 if rows == 1 else np.float32)


def _spectrometers(samples: Sequence[Sample], notes: list[str]) -> dict[str, list[Sample]]:
    usable: dict[str, list[Sample]] = defaultdict(list)
    causes: dict[str, str] = {}
    any_scale = any(one.calibration and len(one.counts) >= LEAST_CHANNELS for one in samples)
    for sample in samples:
        name = f"detector {sample.detector}" if sample.detector else "the detector"
        if len(sample.counts) >= LEAST_CHANNELS and (sample.calibration or not any_scale):
            usable[name].append(sample)
        elif len(sample.counts) >= LEAST_CHANNELS:
            causes[name] = "has no energy calibration"
        elif len(sample.counts):
            causes[name] = f"has only {len(sample.counts)} channel(s)"
    for name, own in list(usable.items()):
        if not any(one.counts[:-1].any() for one in own):
            causes[name] = "recorded no counts"
            del usable[name]
    problems = [f"{name} {cause}" for name, cause in causes.items()]
    require(usable, "; ".join(problems) or "the file holds no gamma spectra")
    notes.extend(f"not analysed: {problem}" for problem in problems)
    return usable


def _live_s(
    gamma: Mapping[str, Sequence[Sample]],
    row_of: Mapping[int, int],
    real_s: Floats,
    notes: list[str],
) -> Floats:
    live_s, shares = np.zeros(len(real_s)), 0.0
    for name, samples in gamma.items():
        own_live_s = np.array([one.live_s for one in samples])
        totals = np.array([one.counts[:-1].sum(dtype=np.float64) for one in samples])
        rows = np.array([row_of[one.number] for one in samples])
        missing = (own_live_s <= 0) & (totals > 0)
        if missing.any():
            notes.append(f"{name} lacks live times; real times are used there")
            own_live_s[missing] = real_s[rows[missing]]
        # Weighting by sensitivity keeps the summed rate steady when one detector drops out.
        share = float(totals.sum() / own_live_s.sum())
        np.add.at(live_s, rows, share * own_live_s)
        shares += share
    return live_s / shares


def _summed_in_kev(
    samples: Sequence[Sample], row_of: Mapping[int, int], rows: int
) -> tuple[Floats, Floats]:
    edges_of = lru_cache(edges_kev)

    def own_edges_kev(one: Sample) -> Floats:
        require(one.calibration, "the number of channels changes, and there is no energy scale")
        return edges_of(one.calibration, len(one.counts) - 1)  # the last channel is overflow

    common_kev = own_edges_kev(max(samples, key=lambda one: len(one.counts)))
    if rows > 1:
        common_kev = common_kev[:: -(-(len(common_kev) - 1) // _MOST_SUMMED_CHANNELS)]
    counts = _empty_rows(rows, len(common_kev) - 1)
    for one in samples:
        counts[row_of[one.number]] += rebin(one.counts[:-1], own_edges_kev(one), common_kev)
    return counts, common_kev


def _neutrons(groups: Sequence[Sequence[Sample]], times_s: Floats) -> Neutrons | None:
    counters = [[one for one in group if one.neutrons is not None] for group in groups]
    most = max(map(len, counters))
    if not most:
        return None
    counts = np.array([sum(one.neutrons or 0 for one in group) for group in counters], float)
    live_s = np.array([sum(one.real_s or one.live_s for one in group) for group in counters]) / most
    return Neutrons(times_s, counts, live_s)


def _track(groups: Sequence[Sequence[Sample]], times_s: Floats, notes: list[str]) -> Track | None:
    fixes = [
        next((one.position_deg for one in group if one.position_deg), (np.nan, np.nan))
        for group in groups
    ]
    latitude_deg, longitude_deg = np.array(fixes).T
    return track_of(times_s, latitude_deg, longitude_deg, notes)
