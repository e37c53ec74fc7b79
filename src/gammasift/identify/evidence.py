"""Peaks to show for each source, peaks left over, limits, and the fitted curve."""

from collections.abc import Sequence

import numpy as np

from gammasift.binning.energy import centres
from gammasift.binning.rows import moving_sums
from gammasift.core.arrays import Flags, Floats
from gammasift.core.identification import Curves, Line, PeakLimit
from gammasift.identify.greedy import Source
from gammasift.identify.matching import line_areas
from gammasift.identify.narrow_fit import Areas
from gammasift.identify.peaks import even_steps
from gammasift.identify.scene import Scene
from gammasift.physics.response import broaden

_LEAST_SHARE, _LEAST_SIGNIFICANCE = 0.3, 3.0
_UNEXPLAINED_SIGNIFICANCE = 5.5
_LIMIT_LINES_KEV = {"Am-241": 59.54, "Cs-137": 661.657, "Co-60": 1332.49}
_LIMIT_SIGMAS = 5.5 + 1.645  # what any peak needs to be reported, and a 5% chance to fall short


def _predicted(areas: Areas, source: Source) -> tuple[Floats, Floats]:
    area, kev = line_areas(areas.peaks, areas.scale, source.counts)
    return area.sum(axis=0), (area * kev).sum(axis=0) / np.maximum(area.sum(axis=0), 1e-300)


def _lines(areas: Areas, kev: Floats, keep: Flags) -> tuple[Line, ...]:
    significance = areas.area / np.sqrt(areas.variance)
    order = [one for one in np.argsort(-significance).tolist() if keep[one]]
    return tuple(Line(float(kev[i]), float(areas.area[i]), float(significance[i])) for i in order)


def lines_of(scene: Scene, source: Source) -> tuple[Line, ...]:
    areas = scene.areas
    predicted, kev = _predicted(areas, source)
    is_seen = areas.area > _LEAST_SIGNIFICANCE * np.sqrt(areas.variance)
    return _lines(areas, kev, is_seen & (predicted > _LEAST_SHARE * areas.area))


def unexplained(
    scene: Scene, owners: Sequence[Source], orphans: Sequence[Source]
) -> tuple[Line, ...]:
    """Peaks that no owner accounts for. `orphans` were fitted, but are given no name."""
    areas = scene.areas

    def total(sources: Sequence[Source]) -> Floats:
        return sum((_predicted(areas, one)[0] for one in sources), np.zeros(len(areas.area)))

    left = areas.area - total(owners)
    stands = (left > _UNEXPLAINED_SIGNIFICANCE * np.sqrt(areas.variance)) & (
        left > 0.85 * areas.area
    )
    stands &= left > 2.5 * areas.allowance
    if scene.is_narrow:
        # No smooth scale is exact at its far end, where a line may just miss its peak.
        kev = areas.scale.kev(areas.peaks.position)[:, None]
        for counts in (one.counts for one in owners):
            stands &= (np.abs(counts.line_kev / kev - 1) < 0.003) @ counts.line_photons < 0.2 * left
    else:
        # Compton edges and backscatter look like peaks too, and only the full fit can tell.
        stands &= total(orphans) > _LEAST_SHARE * areas.area
    return _lines(areas, areas.scale.kev(areas.peaks.position), stands)


def excess_line(scene: Scene) -> Line:
    """All that the sample has over the background, placed where that is densest."""
    drawn = curves(scene, ())
    behind = np.zeros(1) if drawn.background is None else drawn.background
    density = moving_sums(drawn.measured - behind, 9) / moving_sums(np.diff(drawn.edges_kev), 9)
    net = float(drawn.measured.sum() - behind.sum())
    noise = np.sqrt(drawn.measured.sum() + scene.exposure_ratio * behind.sum())
    return Line(float(centres(drawn.edges_kev)[density.argmax()]), net, net / float(noise))


def peak_limits(scene: Scene, found: Sequence[str]) -> tuple[PeakLimit, ...]:
    areas, limits = scene.areas, []
    for label, kev in _LIMIT_LINES_KEV.items():
        position = areas.scale.position(np.array(kev))
        variance = float(
            np.interp(position, areas.peaks.grid, areas.between_variance, np.inf, np.inf)
        )
        if label not in found and np.isfinite(variance):
            # The peak's own counts add to the noise that it must stand out of.
            half = _LIMIT_SIGMAS**2 * 0.8
            limits.append(
                PeakLimit(label, kev, half + float(np.sqrt(half**2 + _LIMIT_SIGMAS**2 * variance)))
            )
    return tuple(limits)


def curves(scene: Scene, sources: Sequence[Source]) -> Curves:
    """The fit is the background and the templates, on a continuum that follows the data."""
    sample = scene.sample
    even = even_steps(sample.spectrum.edges, sample.peaks.width, 4)
    edges = np.unique(sample.spectrum.edges[np.searchsorted(sample.spectrum.edges, even[:-1])])
    edges_kev, measured = sample.scale.kev(edges), sample.spectrum.on(edges)
    behind = (
        scene.exposure_ratio * scene.background.counts_on(edges_kev) if scene.background else None
    )
    model = np.zeros(len(measured)) if behind is None else behind.copy()
    for source in sources:
        model += broaden(source.counts, scene.detector, edges_kev).sum(axis=0)
    width_kev = np.diff(edges_kev)
    padded = np.pad((measured - model) / width_kev, 14, "edge")
    continuum = np.median(np.lib.stride_tricks.sliding_window_view(padded, 29), axis=1)
    continuum = moving_sums(continuum, 9) / moving_sums(np.ones(len(continuum)), 9)
    return Curves(edges_kev, measured, np.maximum(model + continuum * width_kev, 0), behind)
