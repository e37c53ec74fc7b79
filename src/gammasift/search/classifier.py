"""The waterfall paper's method: a network classifies every window, and its alarms are clustered."""

import numpy as np

from gammasift.binning.rows import take, true_spans
from gammasift.core.arrays import Floats
from gammasift.core.checks import require
from gammasift.core.data import Waterfall
from gammasift.core.errors import naming_file
from gammasift.core.results import Finding
from gammasift.identify.instrument import guess_detector
from gammasift.models.model import Model
from gammasift.physics.labels import CATEGORY
from gammasift.search.method import CLUSTER_S, Candidate, Scan, Setup
from gammasift.search.windows import BACKGROUND, WindowShape, sliding_windows, spectral_densities

_LABELS_REPORTED = 3


class Classifier:
    def __init__(self, setup: Setup, model: Model) -> None:
        self._setup, self._network, self._labels = setup, model.network(), model.card.labels
        with naming_file(model.folder):
            self.shape = WindowShape.of(model.card.settings)
            known = self._labels[:1] == [BACKGROUND] and set(self._labels[1:]) <= set(CATEGORY)
            require(known, f"its labels must be {BACKGROUND!r}, and then nuclides")
        simulated = model.card.training.get("detector")
        taught = (
            f"simulated streets and a {simulated} crystal" if simulated else "its training files"
        )
        self._caveat = (
            f"{model.card.method} knows {len(self._labels) - 1} labels, and only {taught}; "
            "on other data its names and its false-alarm rate may be far off"
        )

    def scan(self, waterfall: Waterfall, least_score: float) -> Scan:
        shape, alive = self.shape, waterfall.live_s > 0
        longest_s = np.diff(waterfall.time_edges_s)[alive].max()
        require(
            longest_s <= shape.span_s <= waterfall.duration_s,
            f"this network needs {shape.span_s:g} s of data, in rows no longer than that",
        )
        found = []
        for start, stop in true_spans(alive):
            densities = spectral_densities(take(waterfall, start, stop), shape.row_s, shape.bins)
            found += self.candidates(densities, float(waterfall.time_edges_s[start]))
        counts, live_s = waterfall.counts.sum(axis=0, dtype=np.float64), waterfall.live_s.sum()
        detector = self._setup.detector or guess_detector(
            counts, waterfall.energy_edges_kev, live_s, self._setup.description
        )
        rate = np.median(waterfall.counts.sum(axis=1)[alive] / waterfall.live_s[alive])
        kept = tuple(one for one in found if one.score >= least_score)
        return Scan(kept, detector, float(rate), notes=(self._caveat,))

    def candidates(self, densities: Floats, start_s: float) -> list[Candidate]:
        """The surest window of each cluster of those whose likeliest class is a source."""
        shape = self.shape
        windows = sliding_windows(densities, shape.rows)
        if not len(windows):
            return []
        logits = self._network((len(self._labels),), windows=windows)
        flagged = np.flatnonzero(logits.argmax(axis=1) > 0)
        scores = confidence_scores(logits)
        clusters = np.split(flagged, 1 + np.flatnonzero(np.diff(flagged) * shape.row_s > CLUSTER_S))
        found = []
        for best in (int(one[scores[one].argmax()]) for one in clusters if len(one)):
            first_s = start_s + best * shape.row_s
            times_s = first_s + shape.span_s / 2, first_s, first_s + shape.span_s
            found.append(Candidate(*times_s, (self._finding(logits[best]),), float(scores[best])))
        return found

    def _finding(self, logits: Floats) -> Finding:
        probabilities = np.exp(logits - np.logaddexp.reduce(logits))
        top = 1 + np.argsort(-logits[1:])[:_LABELS_REPORTED]
        label, *others = (self._labels[index] for index in top)
        return Finding(label, CATEGORY[label], tuple(others), tuple(probabilities[top].tolist()))


def confidence_scores(logits: Floats) -> Floats:
    """sqrt(-2 ln(1 - p)) of the likeliest class: it ranks as p does, but never saturates."""
    ranked = np.sort(logits, axis=1)
    log_odds = ranked[:, -1] - np.logaddexp.reduce(ranked[:, :-1], axis=1)
    return np.asarray(np.sqrt(2 * np.logaddexp(0, log_odds)))
