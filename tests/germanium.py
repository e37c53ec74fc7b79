"""Germanium spectra and counts for the tests."""

from functools import cache

import numpy as np

from gammasift import Events, Waterfall
from gammasift.simulate.decays import GERMANIUM
from gammasift.simulate.well import WellConditions, draw_count, expected_rates
from gammasift.stats.normal import normal_cdf

EDGES_KEV = np.arange(8193) * 0.35
DATES = {"certified": "2020-01-01", "counted": "2020-01-01"}


@cache
def rates(**sample):
    """Counts a second in the well, from the caesium and from the soil."""
    return expected_rates(WellConditions(**sample), EDGES_KEV)


def peaks(lines):
    """Expected counts from {keV: area}."""
    kev = np.array(list(lines), float)[:, None]
    shares = np.diff(normal_cdf((EDGES_KEV - kev) / (GERMANIUM.fwhm_kev(kev) / 2.3548)))
    return np.array(list(lines.values())) @ shares


def counts(added=0.0, soil_events=2e5, seed=0):
    soil = rates()[1]
    return np.random.default_rng(seed).poisson(soil_events * soil / soil.sum() + added)


def spectrum(counts, live_s=1000.0, real_s=None, gain=1.0):
    return Waterfall(
        counts[None], np.array([0, real_s or live_s]), gain * EDGES_KEV, np.array([live_s])
    )


def events(seed=0, **conditions):
    chunks = [
        one for one, _ in draw_count(WellConditions(**conditions), np.random.default_rng(seed))
    ]
    time_ns, kev = (
        np.concatenate([getattr(one, name) for one in chunks]) for name in ("time_ns", "energy_kev")
    )
    columns = {
        name: np.concatenate([one.columns[name] for one in chunks]) for name in chunks[0].columns
    }
    return Events(time_ns, kev, 0, chunks[-1].stop_ns, columns)


def spe(counts, live_s=1000, date="03/15/2024 12:00:00", gain=0.35):
    head = f"$SPEC_ID:\nsample\n$DATE_MEA:\n{date}\n$MEAS_TIM:\n{live_s} {live_s}\n"
    head += f"$DATA:\n0 {len(counts) - 1}\n"
    scale = f"$MCA_CAL:\n2\n{gain / 2} {gain} keV\n" if gain else ""
    return head + "".join(f"{one}\n" for one in counts) + scale
