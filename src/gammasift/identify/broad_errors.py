"""What a scintillator's or CZT spectrum may hold besides its templates, judged from the data."""

from dataclasses import replace

import numpy as np

from gammasift.binning.energy import centres
from gammasift.core.arrays import Floats
from gammasift.core.detector import Detector
from gammasift.identify.misfit import Misfit, Tolerance
from gammasift.identify.spectrum import Scale, Spectrum
from gammasift.physics.grid import ELECTRON_MASS_KEV
from gammasift.physics.response import broaden
from gammasift.physics.transport import one_field, stack

# Slow changes in efficiency are fitted for each label: as an error in proportion to the data,
# they could explain a whole source away.
TOLERANCE = Tolerance(
    slope=0.0, scatter=0.2, continuum=0.3, ripple=0.025, gain=0.006, offset_kev=2.0, width=0.15
)
_MOST_BINS = 260
_MOST_SUMMED, _PILED_UP = 0.12, 0.003
_PEAK_RIPPLE, _FLANK, _CZT_TAIL = 0.05, 0.008, 0.03
_BACKSCATTER_SHARE = 0.03
# Lines, the energy from which photons give rise to them, and their share of those counts.
_STRAY_LINES = (
    (np.array([[72.8, 0.28], [75.0, 0.47], [84.8, 0.19], [87.3, 0.06]]), 100.0, 0.04),
    (np.array([[77.1, 0.5], [87.3, 0.2], [93.0, 0.3]]), 130.0, 0.02),
    (np.array([[ELECTRON_MASS_KEV, 1.0]]), 1500.0, 0.04),
)


def binned_edges(spectrum: Spectrum, detector: Detector, scale: Scale) -> Floats:
    """Channel edges about 2.3 to a peak width. No channel is split, and bins never narrow."""
    kev = scale.kev(spectrum.edges)
    channels = detector.fwhm_kev(np.maximum(centres(kev), 5)) / np.diff(kev) / 2.3
    channels *= max(np.sum(1 / np.maximum(channels, 1)) / _MOST_BINS, 1)
    wanted = np.maximum.accumulate(np.maximum(channels.round(), 1)).astype(int).tolist()
    starts = [0]
    while starts[-1] + wanted[starts[-1]] < len(wanted):
        starts.append(starts[-1] + wanted[starts[-1]])
    return spectrum.edges[starts]


def source_covariance(
    excess: Floats, variance: Floats, edges_kev: Floats, detector: Detector
) -> Floats:
    """For the counts of sources: inexact shapes, free continuum, threshold and summing."""
    # Soft X-rays are in doubt as the companions of harder lines; alone, they are all the evidence.
    is_soft = centres(edges_kev) < 45
    companions = min(2 * excess[~is_soft].sum() / (excess[is_soft].sum() + 1), 1)
    misfit = Misfit(detector, edges_kev, replace(TOLERANCE, x_rays=0.05 + 0.3 * companions))
    peaks = excess - shaved(excess, edges_kev)
    rows = np.vstack(
        [_near_threshold(excess - peaks, edges_kev), _surroundings(excess, edges_kev, detector)]
    )
    ripple = np.hypot(_PEAK_RIPPLE * peaks, _summed(peaks, excess + np.sqrt(variance), misfit))
    ripple = np.hypot(ripple, _flanks(peaks, detector))
    covariance = (
        misfit.covariance(excess) + misfit.continuum_covariance(excess - peaks, 0) + rows.T @ rows
    )
    covariance += np.diag((0.012 * excess + 0.02 * peaks) ** 2)  # uneven channels, odd shapes
    return np.asarray(covariance + np.outer(ripple, ripple) * misfit.peak_wide)


def whitening_for(covariance: Floats) -> Floats:
    return np.asarray(np.linalg.inv(np.linalg.cholesky(covariance)))


def _near_threshold(counts: Floats, edges_kev: Floats) -> Floats:
    """In the lowest bins a trigger or a housing may lose most counts."""
    kev, density = centres(edges_kev), counts / np.diff(edges_kev)
    level = np.quantile(density[(kev < 3.5 * edges_kev[0]) | (kev == kev[0])], 0.35)
    octaves = np.log2(kev / edges_kev[0])
    shapes = np.exp(-((octaves / np.array([[0.25], [0.5], [0.9]])) ** 2))
    return np.asarray(level * np.diff(edges_kev) * shapes)


def _surroundings(excess: Floats, edges_kev: Floats, detector: Detector) -> Floats:
    """What a shield or a bench sends back: X-rays, annihilation photons and backscatter."""
    kev = centres(edges_kev)
    fields = [
        one_field(lines * [1, share * excess[kev > least_kev].sum()])
        for lines, least_kev, share in _STRAY_LINES
    ]
    # The highest counts stand for the source's own photons; smaller angles give the peak's tail.
    photons = _BACKSCATTER_SHARE * excess.sum() * excess * kev / (excess @ kev + 1e-9)
    for cosine in (-0.97, -0.85, -0.65, -0.4):
        returned_kev = kev / (1 + kev / ELECTRON_MASS_KEV * (1 - cosine))
        fields.append(one_field(np.array([returned_kev, photons]).T))
    return broaden(stack(fields), detector, edges_kev)


def shaved(counts: Floats, edges_kev: Floats) -> Floats:
    """The continuum under peaks a few bins wide."""
    logs = np.log(counts / np.diff(edges_kev) + 1e-3)
    for reach in (4, 3, 2, 1):
        sides = (logs[: -2 * reach] + logs[2 * reach :]) / 2
        logs[reach:-reach] = np.minimum(logs[reach:-reach], sides)
    return np.minimum(np.exp(logs) * np.diff(edges_kev), counts)


def _flanks(peaks: Floats, detector: Detector) -> Floats:
    """Real peaks have tails, and the valley below one is the least exact part of a template."""
    bins_above = np.arange(len(peaks))[:, None] - np.arange(len(peaks))
    reach = np.where(bins_above < 0, 6.0, 3.5)
    share = np.where((bins_above < 0) & (detector.material == "czt"), _CZT_TAIL, _FLANK)
    return np.asarray((share * np.exp(-0.5 * (bins_above / reach) ** 2)) @ peaks)


def _summed(peaks: Floats, most: Floats, misfit: Misfit) -> Floats:
    """Two photons of one decay, in as large a share as the spectrum has room for."""
    piled = misfit.pile_up(peaks, peaks, unlike=True)
    room = most / (piled + 1e-12)
    order = np.argsort(room)
    tight = order[np.searchsorted(np.cumsum(piled[order]), 0.08 * piled.sum())]
    share = min(float(room[tight]), _MOST_SUMMED)
    return np.minimum(share * piled + _PILED_UP * misfit.pile_up(peaks, peaks), most)
