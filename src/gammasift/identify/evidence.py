"""Peaks to show for each source, peaks left over, limits, and the fitted curve."""

from collections.abc import Sequence

import numpy as np

from gammasift.binning.energy import centres
from gammasift.binning.rows import moving_sums
from gammasift.core.arrays import Flags, Floats
from gammasift.core.identification import Curves, Line
from gammasift.identify.greedy import Source
from gammasift.identify.matching import LOWEST_GAMMA_KEV, THRESHOLD_REACH, joint_areas
from gammasift.identify.narrow_fit import Areas
from gammasift.identify.peaks import find_peaks
from gammasift.identify.scene import Scene
from gammasift.identify.spectrum import Spectrum
from gammasift.physics.response import broaden

_LEAST_SHARE, _LEAST_SIGNIFICANCE = 0.3, 3.0
_UNEXPLAINED_SIGNIFICANCE, _TALL_SIGNIFICANCE = 5.5, 12.0
_DOMINANT_SHARE = 0.2
_LANTHANUM_KEV = ((780, 860), (1420, 1490), (1620, 2900))  # its own step, peak and alphas
_STRAY_RANGES_KEV = ((0, LOWEST_GAMMA_KEV), (66, 100), (160, 260), (490, 530))


def may_be_stray(kev: float) -> bool:
    """Whether a shield's X-rays, backscatter or annihilation could give a broad peak here."""
    return any(low < kev < high for low, high in _STRAY_RANGES_KEV)


def _lines(areas: Areas, kev: Floats, keep: Flags) -> tuple[Line, ...]:
    significance = areas.area / np.sqrt(areas.variance)
    order = [one for one in np.argsort(-significance).tolist() if keep[one]]
    return tuple(Line(float(kev[i]), float(areas.area[i]), float(significance[i])) for i in order)


def lines_of(scene: Scene, source: Source) -> tuple[Line, ...]:
    areas = scene.areas
    predicted, kev = joint_areas(areas.peaks, areas.scale, source.counts)
    is_seen = areas.area > _LEAST_SIGNIFICANCE * np.sqrt(areas.variance)
    return _lines(areas, kev, is_seen & (predicted > _LEAST_SHARE * areas.area))


def unexplained(
    scene: Scene, owners: Sequence[Source], orphans: Sequence[Source]
) -> tuple[Line, ...]:
    """Peaks that no owner accounts for. `orphans` were fitted, but are given no name."""
    areas = scene.areas

    def total(sources: Sequence[Source]) -> Floats:
        each = (joint_areas(areas.peaks, areas.scale, one.counts)[0] for one in sources)
        return sum(each, np.zeros(len(areas.area)))

    left, kev = areas.area - total(owners), areas.scale.kev(areas.peaks.position)
    stands = (left > _UNEXPLAINED_SIGNIFICANCE * np.sqrt(areas.variance)) & (
        left > 0.85 * areas.area
    )
    stands &= left > 2.5 * areas.allowance
    if scene.is_narrow:
        # No smooth scale is exact at its far end, where a line may just miss its peak.
        for counts in (one.counts for one in owners):
            stands &= (
                np.abs(counts.line_kev / kev[:, None] - 1) < 0.003
            ) @ counts.line_photons < 0.03 * left
    else:
        is_tall = stands & (left > _TALL_SIGNIFICANCE * np.sqrt(areas.variance))
        is_tall &= ~np.array([may_be_stray(one) for one in kev.tolist()], bool)
        is_tall &= areas.peaks.position > THRESHOLD_REACH * areas.peaks.grid[0]
        if scene.detector.material == "labr3" and not scene.background:
            for low_kev, high_kev in _LANTHANUM_KEV:
                stands &= (kev < low_kev) | (kev > high_kev)
        if is_tall.any():  # Compton edges look like peaks too, in the fit as in the data.
            spectrum = scene.sample.spectrum
            model = _model(scene, owners, areas.scale.kev(spectrum.edges))
            drawn = find_peaks(Spectrum(model, spectrum.edges), areas.peaks.width, 0.0)
            is_tall &= drawn.at(areas.peaks.position)[0] < 0.2 * areas.area
        stands &= is_tall | (total(orphans) > _LEAST_SHARE * areas.area)
    return _lines(areas, kev, stands)


def _model(scene: Scene, sources: Sequence[Source], edges_kev: Floats) -> Floats:
    each = (broaden(one.counts, scene.detector, edges_kev).sum(axis=0) for one in sources)
    return sum(each, np.zeros(len(edges_kev) - 1))


def dominant_peaks(scene: Scene) -> tuple[Line, ...]:
    """Peaks with more of the counts than any background gives one, wherever they lie."""
    areas = scene.areas
    kev = areas.scale.kev(areas.peaks.position)
    is_large = areas.area > _DOMINANT_SHARE * areas.all_counts
    is_large &= areas.area > _TALL_SIGNIFICANCE * np.sqrt(areas.variance)
    is_own = (scene.detector.material == "labr3") & ((kev < 45) | (np.abs(kev - 1460) < 40))
    return _lines(areas, kev, is_large & ~is_own)


def excess_line(scene: Scene) -> Line:
    """All that the sample has over the background, placed where that is densest."""
    drawn = curves(scene, ())
    behind = np.zeros(1) if drawn.background is None else drawn.background
    density = moving_sums(drawn.measured - behind, 9) / moving_sums(np.diff(drawn.edges_kev), 9)
    net = float(drawn.measured.sum() - behind.sum())
    noise = np.sqrt(drawn.measured.sum() + scene.exposure_ratio * behind.sum())
    return Line(float(centres(drawn.edges_kev)[density.argmax()]), net, net / float(noise))


def curves(scene: Scene, sources: Sequence[Source]) -> Curves:
    """The fit is the background and the templates, on a continuum that follows the data."""
    sample = scene.sample
    edges = sample.channel_steps(4)
    edges_kev, measured = sample.scale.kev(edges), sample.spectrum.on(edges)
    behind = (
        scene.exposure_ratio * scene.background.counts_on(edges_kev) if scene.background else None
    )
    model = _model(scene, sources, edges_kev) + (0 if behind is None else behind)
    width_kev = np.diff(edges_kev)
    padded = np.pad((measured - model) / width_kev, 14, "edge")
    continuum = np.median(np.lib.stride_tricks.sliding_window_view(padded, 29), axis=1)
    continuum = moving_sums(continuum, 9) / moving_sums(np.ones(len(continuum)), 9)
    return Curves(edges_kev, measured, np.maximum(model + continuum * width_kev, 0), behind)
