"""Counting list-mode events: tallies, tags, timing and scores."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from germanium import DATES, events
from helpers import command
from hypothesis import given
from hypothesis import strategies as st

from gammasift import Events, Recording, count_runs, fit_efficiency
from gammasift.binning.tally import tally
from gammasift.counting.tags import ALONE, CONTROL, DELAYED, PROMPT, part, tagged

FILTER = {"duration_s": 40_000, "soil_share": 0.001, "radon_bq": 30}


def in_chunks(whole, cuts):
    cuts = sorted(cuts)
    ends_ns = [whole.start_ns, *whole.time_ns[cuts].tolist(), whole.stop_ns]
    return [
        replace(part(whole, slice(*rows)), start_ns=start_ns, stop_ns=stop_ns)
        for rows, (start_ns, stop_ns) in zip(
            pairwise([0, *cuts, None]), pairwise(ends_ns), strict=True
        )
    ]


def evenly_timed(whole):
    rng = np.random.default_rng(0)
    mixed = rng.permutation(len(whole.time_ns))
    time_ns = np.sort(rng.integers(whole.stop_ns, size=len(mixed)))
    columns = {name: one[mixed] for name, one in whole.columns.items()}
    return Events(time_ns, whole.energy_kev[mixed], 0, whole.stop_ns, columns)


def counted(whole, nuclide="Cs-137", **options):
    return count_runs(whole, nuclide, **options)[0].results[0]


def test_each_tag_means_what_it_says():
    time_us = np.array([0, 5000, 5000.4, 10_000, 10_200, 15_000, 15_300, 20_000, 20_000.1, 20_100])
    detector = np.array([0, 0, 1, 0, 1, 1, 0, 1, 0, 1])
    whole = Events((time_us * 1000).astype(np.int64), np.ones(10), 0, 10**8, {"detector": detector})
    (own,) = tagged([whole], [0])
    assert own.columns["tag"].tolist() == [ALONE, PROMPT, DELAYED, CONTROL, DELAYED]


@given(st.lists(st.integers(0, 599), max_size=8), st.integers(0, 9))
def test_cutting_the_stream_anywhere_changes_no_tag_and_no_count(cuts, seed):
    rng = np.random.default_rng(seed)
    time_ns = np.cumsum(rng.choice([300, 200_000, 30_000_000], 600))
    whole = Events(
        time_ns,
        rng.uniform(0, 4500, 600),
        0,
        int(time_ns[-1]),
        {"detector": rng.integers(3, size=600)},
        0.9,
    )
    one, many = (tally(tagged(in_chunks(whole, own), [0, 2]), 16, 4) for own in ([], cuts))
    assert np.array_equal(one.counts, many.counts) and np.allclose(one.live_s, many.live_s)
    assert one.total.sum() == np.sum((whole.columns["detector"] != 1) & (whole.energy_kev < 4000))
    assert one.live_s.sum() == pytest.approx(0.9 * whole.stop_ns / 1e9)


def test_a_steady_count_uses_no_timing():
    found = counted(events(duration_s=2000, soil_share=0.03, cs137_bq=0.2))
    assert (found.detected, found.timing, found.onset) == (True, (), None)


def test_a_decaying_background_lowers_the_limit_and_biases_nothing():
    whole = events(**FILTER, cs137_bq=0.02)
    timed, control = counted(whole), counted(evenly_timed(whole))
    assert (timed.timing, control.timing) == (("changing background",), ())
    assert timed.counts.detection_limit < control.counts.detection_limit / 1.25
    assert timed.counts.value == pytest.approx(0.02 * 40_000 * 0.52, abs=3 * timed.counts.sigma)


def test_the_weights_of_the_events_add_up_to_the_net_count():
    whole = events(**FILTER, cs137_bq=0.02, silicon=True)
    (result,) = count_runs(Recording(lambda: iter(in_chunks(whole, [5000, 200_000]))), "Cs-137")
    kev, score, weight = (
        np.concatenate([one[name] for one in result.scored_events()])
        for name in ("energy_kev", "Cs-137 score", "Cs-137 weight")
    )
    assert len(kev) == np.sum(whole.columns["detector"] == 0)
    assert weight.sum() == pytest.approx(result.results[0].counts.value, rel=1e-4)
    assert np.abs(kev[score > 0.3] - 661.66).max() < 3 and 0 <= score.min() < score.max() < 1
    assert set(result.results[0].timing) >= {"Bi-214 followed by Po-214", "coincidences"}


def test_coincidences_count_once_a_standard_has_measured_their_share():
    room = {"duration_s": 2000, "soil_share": 0.02, "silicon": True}
    efficiency = fit_efficiency(
        [events(**room, cs134_bq=50, half="training")],
        {"Cs-134": 50},
        uncertainty_percent=1,
        **DATES,
    )
    assert 0.2 < efficiency.standards[0].coincident_share < 0.5
    whole = events(**room, cs134_bq=0.3)
    timed, plain = counted(whole, "Cs-134", efficiency=efficiency), counted(whole, "Cs-134")
    assert (timed.timing, plain.timing) == (("coincidences",), ())
    assert timed.activity_bq.value == pytest.approx(0.3, abs=3 * timed.activity_bq.sigma)
    assert timed.counts.detection_limit < plain.counts.detection_limit / 1.3


def test_a_release_is_timed_and_its_activity_is_not_diluted():
    room = {"duration_s": 2000, "soil_share": 0.03}
    efficiency = fit_efficiency(
        [events(**room, cs137_bq=30, half="training")],
        {"Cs-137": 30},
        uncertainty_percent=1,
        **DATES,
    )
    found = counted(events(**room, cs137_bq=2, release_s=1700), efficiency=efficiency)
    assert (
        found.onset.interval_s[0]
        < 1700
        < found.onset.interval_s[1]
        < found.onset.interval_s[0] + 100
    )
    assert found.activity_bq.value == pytest.approx(2, abs=3 * found.activity_bq.sigma)


def test_a_source_that_is_taken_away_is_counted_in_full():
    whole = events(duration_s=2000, soil_share=0.01, cs137_bq=200, release_s=1800)
    backwards = Events(
        whole.stop_ns - whole.time_ns[::-1], whole.energy_kev[::-1], 0, whole.stop_ns
    )
    (result,) = count_runs(backwards, "Cs-137")
    assert result.results[0].counts.value == pytest.approx(200 * 200 * 0.53, rel=0.04)
    assert "timing was not used" in result.notes[0]


def test_a_rate_that_falls_a_thousandfold_loses_no_live_time(tmp_path):
    options = ("--duration-s", 60_000, "--soil-share", 0.0001, "--radon-bq", 30)
    command("simulate", tmp_path / "filter.h5", "--well", *options)
    assert count_runs(tmp_path / "filter.h5", "Cs-137")[0].live_s == pytest.approx(60_000, rel=1e-3)
