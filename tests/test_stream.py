from functools import cache
from itertools import pairwise

import pytest
from helpers import place, survey
from hypothesis import given, settings
from hypothesis import strategies as st

from gammasift import Recording, search_runs
from gammasift.binning.rows import take
from gammasift.search.method import Setup
from gammasift.search.registry import curve_of, new_method
from gammasift.search.stream import Pace, SearchStream

both_methods = pytest.mark.parametrize("method", ["hybrid", "passby"])


@cache
def waterfall():
    return survey(place("Cs-137", 70, 15), place("Co-60", 120, 15), duration_s=180, bins=256)


def stream(method, pace):
    return SearchStream(new_method(method, Setup("radai")), curve_of(method, "radai"), 0.125, pace)


@cache
def alarms(method, cuts):
    running = stream(method, Pace(60, 60, 20))
    bounds = pairwise([0, *cuts, 360])
    blocks = [block for a, b in bounds for block in running.push(take(waterfall(), a, b))]
    return [alarm for block in blocks + running.finish() for alarm in block.alarms]


@both_methods
@settings(max_examples=8)
@given(cuts=st.sets(st.integers(1, 359), min_size=1, max_size=12))
def test_how_a_stream_is_cut_changes_no_alarm(method, cuts):
    assert alarms(method, tuple(sorted(cuts))) == alarms(method, ())


@both_methods
def test_a_pass_on_a_block_boundary_is_reported_once(method):
    assert [alarm.label for alarm in alarms(method, ())] == ["Cs-137", "Co-60"]


@both_methods
def test_a_causal_search_alarms_within_seconds(method):
    running, raised, causes = (
        stream(method, Pace(block_s=2, history_s=120, lookahead_s=0)),
        [],
        set(),
    )
    for row in range(170):
        for block in running.push(take(waterfall(), row, row + 1)):
            raised += [(row / 2, alarm.label) for alarm in block.alarms]
            causes |= {gap.cause for gap in block.gaps}
    assert raised == [(pytest.approx(70, abs=5), "Cs-137")]
    assert causes == {"learning"}


def test_a_long_run_is_searched_in_blocks_and_missing_time_is_one_gap():
    hours = survey(
        place("Cs-137", 3600, 15), place("Co-60", 7000, 15), duration_s=7200, row_s=1, bins=256
    )
    pieces = [take(hours, 0, 4000), take(hours, 6000, 7200)]
    (result,) = search_runs(Recording(lambda: iter(pieces)), false_alarms_per_hour=0.01)
    assert [alarm.label for alarm in result.alarms] == ["Cs-137", "Co-60"]
    assert [(gap.start_s, gap.stop_s) for gap in result.gaps] == [(4000, 6000)]


@both_methods
@given(per_hour=st.floats(0.001, 8))
def test_a_rate_and_its_score_are_inverses(method, per_hour):
    curve = curve_of(method, "all")
    assert curve.rate_at(curve.score_at(per_hour)) == pytest.approx(per_hour, rel=1e-6)
