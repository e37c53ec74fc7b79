"""The default method's profiles and templates, given the true background: its upper limit."""

import numpy as np

from gammasift.binning.rows import group_sums
from gammasift.core.data import Waterfall
from gammasift.identify.naming import Namer, NetSpectrum
from gammasift.search.attribution import candidate
from gammasift.search.matched import detection_weights, distinct_templates, scored
from gammasift.search.method import Scan, Setup
from gammasift.search.passes import find_passes
from gammasift.search.prepare import prepare, regained
from gammasift.search.timescales import convolved, timescales


def oracle_scan(
    waterfall: Waterfall, true_background: Waterfall, setup: Setup, least_score: float
) -> Scan:
    prepared = prepare(waterfall, setup.library, setup.detector, setup.description)
    waterfall = prepared.waterfall
    edges_kev = waterfall.energy_edges_kev
    expected = regained(true_background, prepared.gains, edges_kev).counts
    rate = expected.sum(axis=0, dtype=np.float64) / waterfall.live_s.sum() + 1e-9
    templates = distinct_templates(prepared.templates, rate, np.zeros((0, len(rate))))
    answers, sums = [], []
    for scale in timescales(prepared.row_s, len(expected)):
        mean = group_sums(expected, scale.rows_per_step)
        net = convolved(group_sums(waterfall.counts, scale.rows_per_step) - mean, scale.profile)
        variance, third = convolved(mean, scale.profile**2), convolved(mean, scale.profile**3)
        exposure_s = prepared.row_s * scale.rows_per_step * float((scale.profile**2).sum())
        weights = (detection_weights(templates.spectra, rate, exposure_s) / np.sqrt(rate)).T
        sigma = np.sqrt(variance @ weights**2)
        skewness = (third @ weights**3 / sigma**3).__getitem__
        answers.append(
            scored(scale, net @ weights / sigma, skewness, templates.log_prior, least_score)
        )
        sums.append((net, variance))
    namer = Namer(prepared.templates, prepared.detector, edges_kev)
    candidates = []
    for one in find_passes(answers, len(expected), prepared.row_s, least_score):
        net, variance = (rows[one.step] for rows in sums[one.scale])
        spectrum = NetSpectrum(net, variance + 1e-6, np.zeros((0, len(rate))), 0.7)
        candidates.append(candidate(waterfall, one, tuple(namer.explain(spectrum))))
    return Scan(tuple(candidates), prepared.detector, float(rate.sum()))
