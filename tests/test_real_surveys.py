"""Measured surveys. Their publishers state no truth, so these readings are model-labelled."""

import pytest

from gammasift import read, search_runs


def test_technetium_from_a_vehicle(outside):
    (result,) = search_runs(outside("surveys/NaI_RSI_mobile/Q67_Mobile.N42"))
    best = max(result.alarms, key=lambda alarm: alarm.score)
    assert best.peak_s == pytest.approx(128, abs=1.5)
    assert {alarm.nuclides for alarm in result.alarms} == {("Tc-99m",)}
    assert result.throughout == ()


def test_cobalt_through_a_germanium_portal(outside):
    (result,) = search_runs(outside("surveys/HPGe_ORTEC_portal/passthrough.n42"))
    (alarm,) = result.alarms
    assert alarm.nuclides == ("Co-60",)
    assert 20 <= alarm.peak_s <= 23
    assert [one.label for one in result.throughout] == ["Co-60"]


def test_a_natural_excess_gets_no_man_made_label(outside):
    (result,) = search_runs(outside("surveys/NaI_RSI_mobile/Q345_Racetrack.n42"))
    findings = [*result.throughout, *(one for alarm in result.alarms for one in alarm.findings)]
    assert {one.category for one in findings} <= {"NORM"}


def test_thorium_beside_a_still_detector(outside):
    (result,) = search_runs(outside("surveys/AtomSpectra_waterfall/example-waterfall.n42"))
    assert [one.label for one in result.throughout] == ["Th-232"]
    assert len(result.alarms) <= 1  # its uneven rows


def test_a_radai_file_from_another_simulator(outside):
    path = outside("listmode/radai_layout_sample.h5")
    assert [sum(len(c.time_ns) for c in run.chunks()) for run in read(path)] == [879219, 1294221]
    best = max(search_runs(path)[0].alarms, key=lambda alarm: alarm.score)
    assert (best.label, best.peak_s) == ("HEU", pytest.approx(126.6, abs=3))
