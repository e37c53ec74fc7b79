"""A picture of an identification: the spectrum, the fit, and the lines that decided it."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gammasift.binning.energy import centres
from gammasift.core.arrays import Floats
from gammasift.core.identification import Identification
from gammasift.report.text import printable

_TICKS_KEV = (30, 60, 100, 200, 300, 500, 700, 1000, 1500, 2000, 2500, 3000)
_HIGHEST_KEV = 3100.0
_MOST_LABELS_EACH, _LEAST_GAP = 8, 0.014  # of the axis


def draw_identification(result: Identification, path: Path, image_format: str) -> None:
    curves = result.curves
    edges_kev, width_kev = curves.edges_kev, np.diff(curves.edges_kev)
    measured, kev = curves.measured / width_kev, centres(edges_kev)
    figure = Figure(figsize=(11, 5.5), dpi=110, layout="constrained")
    axes = figure.subplots()
    if curves.background is not None:
        axes.stairs(
            curves.background / width_kev, edges_kev, fill=True, color="0.87", label="Background"
        )
    axes.stairs(measured, edges_kev, baseline=None, color="0.15", lw=0.8, label="Measured")
    axes.plot(
        kev,
        curves.fitted / width_kev,
        color="C3",
        lw=0.9,
        alpha=0.85,
        label="Fit, on a free continuum",
    )
    axes.set_xscale("function", functions=(lambda x: np.sqrt(np.abs(x)), np.square))
    low_kev, high_kev = max(edges_kev[0], 0), min(edges_kev[-1], _HIGHEST_KEV)
    floor, top = 0.5 * np.quantile(measured[measured > 0], 0.03), measured.max()
    axes.set_xticks([one for one in _TICKS_KEV if low_kev <= one <= high_kev])
    axes.set(
        yscale="log", xlim=(low_kev, high_kev), ylim=(floor, top * max(top / floor, 10) ** 0.33)
    )
    axes.set(xlabel="Energy (keV)", ylabel="Counts per keV")
    _label_lines(axes, result, kev, measured)
    found = [*result.labels, *["unexplained peaks"] * bool(result.unexplained)]
    name = printable(Path(result.file).name)
    axes.set_title(f"{name}: {', '.join(found) or 'only background was found'}", parse_math=False)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, format=image_format)


def _label_lines(axes: Axes, result: Identification, kev: Floats, measured: Floats) -> None:
    """Every source's strongest line is placed first; a label that would collide is left out."""
    colours = ("C0", "C2", "C4", "C5", "C9", "C6")
    groups = [
        (one.label, colours[i % len(colours)], one.lines) for i, one in enumerate(result.nuclides)
    ]
    groups.append(("?", "C1", result.unexplained))
    span = np.ptp(np.sqrt(axes.get_xlim()))
    placed: list[float] = []
    for rank in range(_MOST_LABELS_EACH):
        for label, colour, lines in groups:
            if rank >= len(lines):
                continue
            at = lines[rank].kev
            if all(abs(np.sqrt(at) - np.sqrt(other)) > _LEAST_GAP * span for other in placed):
                placed.append(at)
                nearest = int(np.abs(kev - at).argmin())
                height = measured[max(nearest - 2, 0) : nearest + 3].max()
                axes.annotate(
                    f"{label} {at:.0f}",
                    (at, height),
                    (0, 12),
                    textcoords="offset points",
                    rotation=90,
                    ha="center",
                    va="bottom",
                    color=colour,
                    fontsize=9,
                    arrowprops={"arrowstyle": "-", "color": colour, "lw": 0.7},
                )
