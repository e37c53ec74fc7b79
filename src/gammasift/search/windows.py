"""The waterfall paper's input: sliding windows of spectral density."""

from dataclasses import dataclass

import numpy as np

from gammasift.binning.energy import rebin, sqrt_edges_kev
from gammasift.core.arrays import Floats
from gammasift.core.checks import require
from gammasift.core.data import Waterfall
from gammasift.models.card import Settings

BACKGROUND = "background"
"""The label of a window that holds no closest approach."""


@dataclass(frozen=True)
class WindowShape:
    row_s: float
    rows: int
    bins: int

    @classmethod
    def of(cls, settings: Settings) -> "WindowShape":
        row_s, rows, bins = (settings.get(name) for name in ("row_s", "rows", "bins"))
        cause = "a window needs row_s from 0.1 to 60, rows from 1 to 256 and bins from 8 to 1024"
        require(isinstance(row_s, int | float) and 0.1 <= row_s <= 60, cause)
        require(isinstance(rows, int) and 1 <= rows <= 256, cause)
        require(isinstance(bins, int) and 8 <= bins <= 1024, cause)
        return cls(settings["row_s"], settings["rows"], settings["bins"])

    @property
    def span_s(self) -> float:
        return self.row_s * self.rows


def spectral_densities(waterfall: Waterfall, row_s: float, bins: int) -> Floats:
    """Counts per keV and live second, in whole rows from the start. A gap is all zero."""
    edges_kev, old_edges_s = sqrt_edges_kev(bins), waterfall.time_edges_s
    rows = int(waterfall.duration_s / row_s + 1e-6)
    if not rows:
        return np.zeros((0, bins), np.float32)
    edges_s = old_edges_s[0] + row_s * np.arange(rows + 1)
    counts = rebin(waterfall.counts, waterfall.energy_edges_kev, edges_kev)
    counts = rebin(counts.T, old_edges_s, edges_s).T
    live_s = rebin(waterfall.live_s, old_edges_s, edges_s)[:, None]
    per_s = np.divide(counts, live_s, out=np.zeros_like(counts), where=live_s > 1e-6 * row_s)
    return np.ascontiguousarray(per_s / np.diff(edges_kev), np.float32)


def sliding_windows(densities: Floats, rows: int) -> Floats:
    """A view as [window, row, bin], with a stride of one row."""
    if len(densities) < rows:
        return np.zeros((0, rows, densities.shape[1]), densities.dtype)
    return np.lib.stride_tricks.sliding_window_view(densities, rows, axis=0).transpose(0, 2, 1)
