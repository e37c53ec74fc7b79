"""Classifier-based counting: events that a network scores over a cut, less those of a blank."""

from collections.abc import Iterator, Mapping

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.core.checks import require
from gammasift.core.data import Events
from gammasift.core.errors import InputError, SettingError
from gammasift.counting.formulas import best_cut
from gammasift.counting.method import Counted, Measurement, Request
from gammasift.counting.sequences import Encoder
from gammasift.models.model import Model
from gammasift.stats.limits import Measurand, quantile


class EventClassifier:
    def __init__(self, model: Model) -> None:
        self._model, self._encoder = model, Encoder.of(model.card)
        self.columns = tuple(self._encoder.columns)
        try:
            table = model.card.results["cuts"]
            names = ("logits", "true_positive", "true_negative")
            self.cuts = np.array([table[name] for name in names], np.float64).reshape(3, -1)
        except (KeyError, TypeError, ValueError) as error:
            raise InputError("the model's card lacks its table of cuts") from error
        require(
            self.cuts.size and np.isfinite(self.cuts).all(), "the model's table of cuts is damaged"
        )
        self._blank_passes: tuple[Counted, Floats] | None = None

    def logits(self, events: Events) -> Floats:
        """Sequences don't reach across chunks, which are hundreds of times as long."""
        logits = np.zeros(len(events.time_ns))
        if len(logits):
            places = self._encoder.places(len(logits))
            logits[places] = self._encoder.logits(
                self._model.network(), self._encoder.features(events, places)
            )
        return logits

    def __call__(self, request: Request) -> Measurement:
        sample, blank, label = request.sample, request.blank, request.target.label
        if [label] != self._model.card.labels:
            raise SettingError(
                f"this model counts only --nuclide {' '.join(self._model.card.labels)}"
            )
        if not (blank and blank.events and sample.events):
            raise InputError(
                "a network needs list-mode events, and a list-mode blank as --background"
            )
        ratio = sample.live_s / blank.live_s
        cut = best_cut(self.cuts[1], self.cuts[2], ratio * blank.tally.total.sum())
        if not self._blank_passes or self._blank_passes[0] is not blank:
            self._blank_passes = blank, self._passes(blank.events())
        own, behind = self._passes(sample.events())[cut], self._blank_passes[1][cut]
        null_variance = (behind + 1) * ratio * (1 + ratio)
        threshold = quantile(request.false_positive_risk) * np.sqrt(null_variance)
        sigma = np.sqrt(own + 1 + behind * ratio**2)

        def scores(chunk: Events) -> Mapping[str, Floats]:
            logits = self.logits(chunk)
            return {
                "score": (1 + np.tanh(logits / 2)) / 2,
                "weight": 1.0 * (logits >= self.cuts[0, cut]),
            }

        note = "a network knows only its own detector, and takes a rise in background for signal"
        net = float(own - ratio * behind)
        counts = Measurand(net, float(sigma), float(threshold), float(null_variance), 1.0, 0.0)
        return Measurement(counts, scores, notes=(note,))

    def _passes(self, chunks: Iterator[Events]) -> Floats:
        """Events over each cut."""
        passes = np.zeros(self.cuts.shape[1])
        for chunk in chunks:
            logits = np.sort(self.logits(chunk))
            passes += len(logits) - np.searchsorted(logits, self.cuts[0])
        return passes
