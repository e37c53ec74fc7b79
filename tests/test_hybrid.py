"""What the default's two networks add to the matched filter, and the runs that they learn from."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import place, survey
from hypothesis import given, settings
from hypothesis import strategies as st

from gammasift import search_runs
from gammasift.binning.rows import take
from gammasift.models.model import SHIPPED, Network
from gammasift.report.records import search_record
from gammasift.search.context import local_noise, pass_features
from gammasift.search.method import Setup
from gammasift.search.passes import Pass
from gammasift.search.prepare import prepare
from gammasift.search.registry import new_method
from gammasift.search.settling import settle
from gammasift.simulate.varied import varied_run
from gammasift.train.examples import examples_of, label_chances
from gammasift.train.hybrid_networks import MOST_CHANGE


def test_the_judge_finds_potassium_that_the_filter_takes_for_the_ground():
    places = [place("K-40", time_s, 8) for time_s in range(300, 3600, 300)]
    waterfall = survey(*places, duration_s=3600)

    def found(method):
        (result,) = search_runs(waterfall, method=method)
        at_passes = [one for one in result.alarms if abs((one.peak_s + 150) % 300 - 150) < 10]
        assert len(result.alarms) <= len(at_passes) + 1
        return sum(one.label == "K-40" for one in at_passes)

    assert found("hybrid") >= found("passby") + 3


def test_probabilities_are_high_for_a_plain_nuclide_and_shared_between_look_alikes():
    places = place("Co-60", 100, 12), place("DU", 200, 9, shield_id=2, mass_kg=25)
    (result,) = search_runs(survey(*places))
    cobalt, uranium = (alarm["probabilities"] for alarm in search_record(result)["alarms"])
    assert cobalt["Co-60"]["Co-60"] > 0.95
    (grades,) = uranium.values()
    assert min(grades["DU"], grades["RefinedU"]) > 0.15
    assert 0.85 < sum(grades.values()) <= 1.001
    assert list(grades.values()) == sorted(grades.values(), reverse=True)


def test_the_judge_cannot_veto_a_strong_pass_whatever_it_sees():
    prepared = prepare(survey(place("Cs-137", 150, 9)), "all")
    features = pass_features(prepared, settle(prepared, 2.5))
    for factor in (1000, -1000):
        wild = {name: factor * one for name, one in features.items()}
        assert np.abs(Network(SHIPPED / "hybrid" / "model.onnx")((), **wild)).max() <= MOST_CHANGE


def test_the_judge_raises_no_score_where_an_instrument_misbehaves():
    waterfall = survey(row_s=1)
    prepared = prepare(waterfall, "all")
    assert local_noise(pass_features(prepared, settle(prepared, 2.5))).max() < 1
    doubled = replace(waterfall, counts=2 * waterfall.counts)  # twice the Poisson variance
    prepared = prepare(doubled, "all")
    proposed = {one.peak_row: one.score for one in settle(prepared, 2.5).passes}
    judged = new_method("hybrid", Setup()).search(prepared, 0, []).passes
    assert len(judged) == len(proposed) > 0
    assert all(one.score <= proposed[one.peak_row] + 1e-9 for one in judged)


@pytest.mark.parametrize("rows", [193, 200, 257])
def test_a_pass_in_the_last_part_of_a_step_has_features(rows):
    prepared = prepare(take(survey(duration_s=130), 0, rows), "radai")
    settled = settle(prepared, 2.5)
    last = [
        Pass(3.0, scale, len(one.z) - 1, rows - 1, range(rows - 1, rows), range(rows - 1, rows))
        for scale, one in enumerate(settled.answers)
    ]
    features = pass_features(prepared, replace(settled, passes=last))
    assert all(np.isfinite(one).all() and len(one) == len(last) for one in features.values())


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.sampled_from(["all", "radai"]))
def test_any_varied_run_gives_sound_examples(seed, library):
    waterfall, truth = varied_run((seed, 0), label_chances(library), 20)
    assert waterfall.duration_s == pytest.approx(truth.duration_s)
    judged, named = examples_of(waterfall, truth, library)
    assert all(np.isfinite(one).all() for one in (*judged.values(), *named.values()))
    assert sum(judged.get("is_source", ())) <= len(truth.encounters)
