"""Simulated spectra of a detector that stands still, and files that hold them."""

from dataclasses import replace

import numpy as np

from gammasift import Waterfall
from gammasift.physics.response import DETECTORS, broaden, deposits
from gammasift.physics.sources import emitted, shielded
from gammasift.physics.templates import natural_spectra
from gammasift.physics.transport import one_field, through

TOP_KEV = 3072.0


def counts_of(
    sources,
    *,
    crystal="nai-3x3",
    channels=1024,
    natural=30_000,
    shield=None,
    gain=1.0,
    seed=0,
    fwhm=None,
):
    """`sources` maps a label, or a lone line's keV, to its counts. `gain` is recorded over true."""
    detector = DETECTORS[crystal]
    detector = replace(detector, fwhm_662_percent=fwhm or detector.fwhm_662_percent)
    edges_kev = np.linspace(0, TOP_KEV, channels + 1) / gain
    mean = natural * np.array([0.2, 0.5, 0.3]) @ natural_spectra(detector, edges_kev)[:3]
    for source, counts in sources.items():
        field = emitted(source) if isinstance(source, str) else one_field(np.array([[source, 1.0]]))
        arriving = through(shielded(field, shield), "path_ground-3m")
        shape = broaden(deposits(arriving, crystal, "face"), detector, edges_kev)[0]
        mean = mean + counts * shape / shape.sum()
    return np.random.default_rng(seed).poisson(mean * (edges_kev[:-1] > 18))


def spectrum(sources, live_s=100.0, **options):
    counts = counts_of(sources, **options)
    edges_kev = np.linspace(0, TOP_KEV, len(counts) + 1)
    return Waterfall(counts[None], np.array([0, live_s]), edges_kev, np.array([live_s]))


def background(**options):
    natural = 10 * options.pop("natural", 30_000)
    return spectrum({}, 1000.0, natural=natural, seed=99, **options)


def spe(path, counts, *, live_s=100, kev_per_channel=None):
    lines = [
        "$SPEC_ID:",
        "test",
        "$MEAS_TIM:",
        f"{live_s} {live_s}",
        "$DATA:",
        f"0 {len(counts) - 1}",
    ]
    lines += map(str, counts)
    if kev_per_channel:
        lines += ["$MCA_CAL:", "2", f"{kev_per_channel / 2} {kev_per_channel} keV"]
    path.write_text("\n".join(lines) + "\n")
    return path
