"""RADAI's scoring rules."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gammasift.core.arrays import Floats, Numbers
from gammasift.core.results import Alarm, Finding
from gammasift.core.truth import Encounter, Truth
from gammasift.physics.labels import CATEGORY
from gammasift.search.method import Candidate

LONGEST_WINDOW_S = 160
_QUIET_SNR, _QUIET_BINS, _EDGE_SHARE = 0.01, 25, 0.05


def window_s(encounter: Encounter, background_counts: Floats) -> tuple[float, float]:
    """The stretch in which an alarm counts as finding this encounter."""
    signal = encounter.source_counts
    snr = signal / np.sqrt(np.maximum(signal + background_counts, 1e-12))
    last = len(snr) - 1
    centre = min(int(encounter.time_s), last)
    low, high = max(centre - 3, 0), min(centre + 3, last)
    quiet = int((snr[low : high + 1] < _QUIET_SNR).sum())
    while quiet < _QUIET_BINS and (low > 0 or high < last):
        if high == last or (low > 0 and snr[low] > snr[high]):
            low = added = low - 1
        else:
            high = added = high + 1
        quiet += int(snr[added] < _QUIET_SNR)
    span = snr[low : high + 1]
    bright = low + np.flatnonzero(span > _EDGE_SHARE * span.max())
    start, stop = (int(bright[0]), int(bright[-1]) + 1) if len(bright) else (centre, centre + 1)
    if stop - start > LONGEST_WINDOW_S:
        start = int(np.clip(centre - LONGEST_WINDOW_S // 2, start, stop - LONGEST_WINDOW_S))
        stop = start + LONGEST_WINDOW_S
    return float(start), float(stop)


@dataclass(frozen=True)
class Rates:
    """Counts at one threshold. Each of the three rates divides by `encounters`."""

    threshold: float
    encounters: int
    detected: int
    classified: int
    identified: int
    false_alarms: int
    background_hours: float

    @property
    def false_alarms_per_hour(self) -> float:
        return self.false_alarms / max(self.background_hours, 1e-12)

    @property
    def tdr_tcr_tidr(self) -> tuple[float, float, float]:
        total = max(self.encounters, 1)
        return self.detected / total, self.classified / total, self.identified / total


@dataclass(frozen=True, eq=False)
class Scorecard:
    """Each encounter's best hit and every false alarm, from which any threshold's rates follow."""

    true_labels: Numbers
    hit_labels: Numbers
    hit_scores: Floats
    """Minus infinity where nothing hit."""
    hit_probabilities: Floats
    """What each hit gave as the chance of its label, or not a number."""
    false_labels: Numbers
    false_scores: Floats
    background_hours: float

    def rates(self, threshold: float = -np.inf, category: str | None = None) -> Rates:
        def in_category(labels: Numbers) -> Numbers:
            return np.full(len(labels), True) if category is None else _category(labels) == category

        counted = in_category(self.true_labels)
        detected = counted & np.isfinite(self.hit_scores) & (self.hit_scores >= threshold)
        return Rates(
            threshold,
            int(counted.sum()),
            int(detected.sum()),
            int((detected & (_category(self.hit_labels) == _category(self.true_labels))).sum()),
            int((detected & (self.hit_labels == self.true_labels)).sum()),
            int((in_category(self.false_labels) & (self.false_scores >= threshold)).sum()),
            self.background_hours,
        )

    def threshold_for(self, false_alarms_per_hour: float) -> float:
        """The lowest threshold that keeps false alarms within the rate."""
        allowed = int(false_alarms_per_hour * self.background_hours)
        if allowed >= len(self.false_scores):
            return -np.inf
        return float(np.nextafter(np.sort(self.false_scores)[::-1][allowed], np.inf))


def _category(labels: Numbers) -> Numbers:
    return np.array([CATEGORY.get(label, "") for label in labels.tolist()], str)


def _probability(found: Finding, rename: Mapping[str, str]) -> float:
    label, chances = rename.get(found.label, found.label), found.probability_by_label
    return sum(chances[name] for name in chances if rename.get(name, name) == label) or np.nan


def as_alarms(candidates: Iterable[Candidate]) -> list[Alarm]:
    """For scoring a method before its scores stand for any rate."""
    return [Alarm(c.peak_s, c.start_s, c.stop_s, c.findings, c.score, np.nan) for c in candidates]


def score_runs(
    runs: Iterable[tuple[Truth, Sequence[Alarm]]], same_label: Mapping[str, str] | None = None
) -> Scorecard:
    """`same_label` maps labels that are to count as one to a common name."""
    rename = same_label or {}
    true_labels, hit_labels, hit_scores, background_s = [], [], [], 0.0
    false: list[Alarm] = []
    hit_probabilities = []
    for truth, alarms in runs:
        windows = [window_s(one, truth.background_counts) for one in truth.encounters]
        covered = np.zeros(len(truth.background_counts), bool)
        for encounter, (start_s, stop_s) in zip(truth.encounters, windows, strict=True):
            covered[int(start_s) : int(stop_s)] = True
            hits = [alarm for alarm in alarms if start_s <= alarm.peak_s <= stop_s]
            best = max(hits, key=lambda alarm: alarm.score, default=None)
            true_labels.append(rename.get(encounter.label, encounter.label))
            hit_labels.append(rename.get(best.label, best.label) if best else "")
            hit_scores.append(best.score if best else -np.inf)
            hit_probabilities.append(_probability(best.most_serious, rename) if best else np.nan)
        background_s += max(truth.duration_s - int(covered.sum()), 0)
        for alarm in alarms:
            if not any(start_s <= alarm.peak_s <= stop_s for start_s, stop_s in windows):
                false += [alarm] * (1 + int((alarm.stop_s - alarm.start_s) // LONGEST_WINDOW_S))
    return Scorecard(
        np.array(true_labels, str),
        np.array(hit_labels, str),
        np.array(hit_scores, float),
        np.array(hit_probabilities, float),
        np.array([alarm.label for alarm in false], str),
        np.array([alarm.score for alarm in false], float),
        background_s / 3600,
    )
