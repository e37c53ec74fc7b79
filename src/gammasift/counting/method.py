"""What every counting method takes and gives."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from gammasift.binning.tally import Tally
from gammasift.core.arrays import Floats
from gammasift.core.checks import require
from gammasift.core.counting import CountedLine, FittedRegion, Onset
from gammasift.core.data import Events
from gammasift.counting.shape import SCALE_ADVICE, PeakShape
from gammasift.counting.targets import Target
from gammasift.identify.spectrum import Spectrum
from gammasift.stats.limits import Measurand

_WIDEST_CHANNEL_SIGMAS = 6.0

Scorer = Callable[[Events], Mapping[str, Floats]]
PLACE_COLUMN = "place"
"""Of `Counted.events`: where each falls in the tally, as an index into its flattened counts."""


@dataclass(frozen=True, eq=False)
class Counted:
    """A sample or a blank."""

    tally: Tally
    shape: PeakShape
    events: Callable[[], Iterator[Events]] | None = None
    """On the true scale. None for spectra."""

    @property
    def live_s(self) -> float:
        return float(self.tally.live_s.sum())

    @cached_property
    def spectrum(self) -> Spectrum:
        """On the true scale."""
        return Spectrum(self.tally.total, self.shape.kev(self.tally.edges))

    def decayed_s(self, target: Target) -> Floats:
        """Decays in each slice's live time, for each becquerel at the start of the count."""
        decays = target.decay_per_s * self.tally.time_edges_s
        during = np.maximum(np.diff(decays), 1e-12)
        return np.asarray(self.tally.live_s * np.exp(-decays[:-1]) * -np.expm1(-during) / during)


@dataclass(frozen=True, eq=False)
class Request:
    sample: Counted
    blank: Counted | None
    target: Target
    others: frozenset[str] = frozenset()
    """Further nuclides that may be there."""
    false_positive_risk: float = 0.05


@dataclass(frozen=True, eq=False)
class Measurement:
    counts: Measurand
    scores: Scorer
    decays_per_bq: float = 0.0
    """For each becquerel at the start of the count."""
    counts_per_decay: float = 0.0
    """By the target's yields; zero if the counts are not those of its lines."""
    exposure_sigma: float = 0.0
    """Relative, from an uncertain onset."""
    margin: float = 0.0
    """Standard deviations over the threshold, in the geometry where that is most."""
    lines: tuple[CountedLine, ...] = ()
    regions: tuple[FittedRegion, ...] = ()
    onset: Onset | None = None
    timing: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


Method = Callable[[Request], Measurement]


def in_reach(target: Target, *counted: Counted | None) -> Target:
    """The lines that lie in every spectrum's working range, where its scale is known."""
    keep = np.ones(len(target.kev), bool)
    for one in filter(None, counted):
        shape, sigma = one.shape, one.shape.sigma_kev(target.kev)
        low, high = shape.kev(np.array(shape.working_range))
        span = f"{max(low, 0):,.0f} to {high:,.0f} keV"
        conditions = {
            f"{target.label} has no line in the working range, {span}": (
                (target.kev - 5 * sigma > low) & (target.kev + 5 * sigma < high)
            ),
            f"the channels are too wide for the peaks of {target.label}": (
                one.spectrum.channel_width(target.kev) < _WIDEST_CHANNEL_SIGMAS * sigma
            ),
            f"the energy scale can't be established at the lines of {target.label}: too few "
            f"peaks lie near them. {SCALE_ADVICE}": shape.uncertainty(target.kev) < 1,
        }
        for cause, holds in conditions.items():
            keep &= holds
            require((keep & (target.photons > 0)).any(), cause)
    return target.where(keep)


def by_place(tables: Callable[[], Mapping[str, Floats]]) -> Scorer:
    """Scores that depend only on where an event falls in the tally. Others score zero."""

    @cache
    def flat() -> dict[str, Floats]:
        return {
            name: np.append(one.ravel(), 0).astype(np.float32) for name, one in tables().items()
        }

    return lambda chunk: {name: one[chunk.columns[PLACE_COLUMN]] for name, one in flat().items()}
