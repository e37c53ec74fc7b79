"""A picture of a count: each fitted stretch of the spectrum, for each nuclide."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gammasift.binning.energy import centres
from gammasift.core.counting import CountResult, FittedRegion, NuclideCount
from gammasift.report.text import printable

_COLUMNS, _MARGIN_KEV = 3, 14.0


def draw_count(result: CountResult, path: Path, image_format: str) -> None:
    panels = [(one, region) for one in result.results for region in one.regions]
    columns = min(len(panels), _COLUMNS)
    rows = -(-len(panels) // columns)
    figure = Figure(
        figsize=(max(4.6 * columns, 7), 3.1 * rows + 0.9), dpi=110, layout="constrained"
    )
    for number, (one, region) in enumerate(panels, 1):
        _draw_region(figure.add_subplot(rows, columns, number), one, region)
    figure.suptitle(printable(Path(result.file).name), parse_math=False)
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(),
        loc="outside lower center",
        ncols=4,
        frameon=False,
    )
    figure.savefig(path, format=image_format)


def _draw_region(axes: Axes, one: NuclideCount, region: FittedRegion) -> None:
    kev, width = centres(region.edges_kev), np.diff(region.edges_kev)
    lines = [line.kev for line in one.lines if kev[0] < line.kev < kev[-1]]
    shown = (kev > min(lines) - _MARGIN_KEV) & (kev < max(lines) + _MARGIN_KEV)
    kev = kev[shown]
    curves = (region.measured, region.continuum, region.background, region.signal)
    measured, continuum, background, signal = (curve[shown] / width[shown] for curve in curves)
    axes.errorbar(
        kev,
        measured,
        np.sqrt(measured / width[shown]),
        fmt=".",
        ms=2.5,
        lw=0.4,
        color="0.3",
        label="Measured",
    )
    axes.plot(kev, continuum, color="0.5", ls="--", lw=1, label="Continuum")
    axes.plot(kev, background, color="C0", lw=1.2, label="With other lines")
    axes.fill_between(
        kev,
        background,
        background + signal,
        color="C3",
        alpha=0.6,
        lw=0,
        label="The nuclide's lines, before any blank",
    )
    for line_kev in lines:
        axes.axvline(line_kev, color="C3", lw=0.6, ls=":")
    if measured.max() > 8 * continuum.max() and measured.min() > 0:
        axes.set_yscale("log")
    verdict = "detected" if one.detected else "not detected"
    axes.set(xlabel="Energy (keV)", ylabel="Counts per keV", title=f"{one.nuclide}: {verdict}")
