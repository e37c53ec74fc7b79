"""Labelled windows, drawn from runs on disk a few runs at a time."""

from collections.abc import Iterator, Sequence

import numpy as np

from gammasift.core.arrays import Ints, Numbers
from gammasift.core.truth import Truth
from gammasift.physics.labels import RADAI_LABELS
from gammasift.search.windows import BACKGROUND, WindowShape, sliding_windows
from gammasift.train.batching import shuffled_batches
from gammasift.train.cache import CachedRun

CLASSES = [BACKGROUND, *RADAI_LABELS]


def window_labels(truth: Truth, windows: int, shape: WindowShape) -> Ints:
    """A window takes the label of the first source whose closest approach falls inside it."""
    labels = np.zeros(windows, np.int64)
    for one in sorted(truth.encounters, key=lambda one: -one.time_s):
        row = int(one.time_s / shape.row_s)
        labels[max(row - shape.rows + 1, 0) : row + 1] = CLASSES.index(one.label)
    return labels


class Samples:
    """An epoch has every source window and a fresh share of the others, weighted to match."""

    def __init__(
        self, runs: Sequence[CachedRun], shape: WindowShape, background_share: float
    ) -> None:
        self._runs, self._shape, self._share = runs, shape, background_share

    def batches(self, size: int, rng: np.random.Generator) -> Iterator[list[Numbers]]:
        """Windows, labels and weights."""
        return shuffled_batches(lambda index: self._drawn(index, rng), len(self._runs), size, rng)

    def _drawn(self, index: int, rng: np.random.Generator) -> list[Numbers]:
        shape = self._shape
        windows = sliding_windows(self._runs[index].densities(shape.row_s, shape.bins), shape.rows)
        labels = window_labels(self._runs[index].truth(), len(windows), shape)
        kept = (labels > 0) | (rng.random(len(labels)) < self._share)
        weights = np.where(labels[kept] > 0, self._share, 1).astype(np.float32)
        return [np.asarray(windows[kept]), labels[kept], weights]
