from dataclasses import replace

import numpy as np
import pytest
from helpers import drive, place, survey

from gammasift import InputError, Recording, SettingError, search_runs
from gammasift.binning.rows import take
from gammasift.core.data import Neutrons
from gammasift.core.results import Gap
from gammasift.physics.response import DETECTORS, broaden, deposits
from gammasift.physics.transport import one_field
from gammasift.search.method import Setup
from gammasift.search.prepare import prepare
from gammasift.search.registry import METHODS
from gammasift.simulate.draw import draw_waterfall, mean_waterfall


def search(source, **options):
    (result,) = search_runs(source, **options)
    return result


def named(result):
    return [set(alarm.nuclides) for alarm in result.alarms]


@pytest.mark.parametrize("label", ["Cs-137", "Co-60", "I-131", "Ba-133", "Tc-99m", "Ir-192"])
def test_a_pass_is_timed_and_named(label):
    (alarm,) = search(survey(place(label, 140, 15))).alarms
    assert alarm.nuclides == (label,)
    assert alarm.start_s < 140 < alarm.stop_s
    assert alarm.peak_s == pytest.approx(140, abs=1.5)


def test_background_gives_no_alarm_and_says_what_it_could_have_seen():
    result = search(survey(duration_s=1200, rain_chance=1))
    assert (result.alarms, result.throughout, result.gaps) == ((), (), ())
    limit = next(one for one in result.detection_limits if one.label == "Cs-137")
    snr = limit.peak_counts_per_s / np.sqrt(result.background_counts_per_s)
    standoff_m = 3 * limit.pass_fwhm_s
    assert named(search(survey(place("Cs-137", 150, 1.3 * snr, standoff_m)))) == [{"Cs-137"}]
    assert named(search(survey(place("Cs-137", 150, 0.25 * snr, standoff_m)))) == []


def test_scores_keep_growing_and_one_pass_stays_one_alarm():
    results = [
        search(survey(place("Ir-192", 300, snr, 100), duration_s=600)) for snr in (15, 90, 816)
    ]
    assert [named(result) for result in results] == [[{"Ir-192"}]] * 3
    weak, strong, overwhelming = (result.alarms[0].score for result in results)
    assert overwhelming > 3 * strong > 6 * weak


def test_a_medical_source_hides_nothing():
    masked = place("Tc-99m", 150, 40, shield_id=5), place("HEU", 150, 10, mass_kg=10)
    (alarm,) = search(survey(*masked)).alarms
    assert (set(alarm.nuclides), alarm.label) == ({"Tc-99m", "HEU"}, "HEU")
    beside = place("Tc-99m", 150, 300, shield_id=5), place("Cs-137", 180, 10)
    assert named(search(survey(*beside))) == [{"Tc-99m"}, {"Cs-137"}]


def test_a_run_of_one_minute():
    assert named(search(survey(place("Co-60", 30, 12), duration_s=60))) == [{"Co-60"}]


@pytest.mark.parametrize("label", ["K-40", "Th-232"])
def test_a_natural_source_does_not_hide_itself_in_a_short_run(label):
    def is_named(seed):
        street = drive(place(label, 80, 8), duration_s=180, seed=seed)
        rates, natural = street.rates.copy(), street.placement_of_part < 0
        rates[:, natural] = 0.25 * rates[:, natural] + 0.75 * rates[:, natural].mean(axis=0)
        calm = draw_waterfall(replace(street, rates=rates), np.random.default_rng(seed))
        return named(search(calm)) == [{label}]

    assert sum(map(is_named, range(8))) >= 6


def test_a_pocket_detector():
    result = search(survey(place("Cs-137", 150, 5, 3), crystal="csi-1cm3", speed=1.4))
    assert result.background_counts_per_s < 15
    assert (named(result), result.detector.crystal) == ([{"Cs-137"}], "csi-1cm3")


@pytest.mark.parametrize("crystal", ["hpge-40", "labr3-1.5x1.5", "nai-3x3"])
def test_the_detectors_material_is_inferred(crystal):
    result = search(
        survey(place("Ba-133", 300, 10), crystal=crystal, duration_s=900, bins=1024, gain_drift=0)
    )
    assert (named(result), result.detector.material) == ([{"Ba-133"}], DETECTORS[crystal].material)


def test_a_stop_beside_a_source_is_one_alarm():
    speed = np.where(np.abs(np.arange(6000) / 10 - 300) < 100, 0.0, 8.0)
    (alarm,) = search(survey(place("Cs-137", 300, 6), duration_s=600, speed=speed)).alarms
    assert alarm.nuclides == ("Cs-137",)
    assert (alarm.start_s, alarm.stop_s) == pytest.approx((200, 400), abs=15)


def test_a_source_present_throughout_is_not_learned():
    result = search(survey(place("Co-60", 150, 6), speed=0.0))
    assert ([one.label for one in result.throughout], result.alarms) == (["Co-60"], ())


@pytest.mark.parametrize("label", ["Cs-137", "Tc-99m"])
def test_a_patient_in_the_vehicle_hides_no_pass(label):
    passing, patient = (
        survey(place(label, 150, 15)),
        survey(place("Tc-99m", 9, 20, shield_id=5), speed=0.0, seed=2),
    )
    rng = np.random.default_rng(1)
    counts = passing.counts + rng.permutation(patient.counts)
    result = search(replace(passing, counts=counts))
    assert ([one.label for one in result.throughout], named(result)) == (["Tc-99m"], [{label}])


def test_a_great_rise_alarms_even_with_the_backgrounds_own_shape():
    mean = mean_waterfall(drive(), bins=512)
    mean.counts[290:310] *= 30
    (alarm,) = search(replace(mean, counts=np.random.default_rng(0).poisson(mean.counts))).alarms
    assert alarm.start_s < 150 < alarm.stop_s


def test_a_line_of_no_nuclide_is_unknown():
    quiet, detector = survey(), DETECTORS["nai-2x4x16"]
    line = deposits(one_field(np.array([[2223.0, 1.0]])), detector.crystal, "face")
    profile = 800 / (1 + ((quiet.times_s - 150) / 2) ** 2)
    mean = np.outer(profile, broaden(line, detector, quiet.energy_edges_kev)[0])
    counts = quiet.counts + np.random.default_rng(0).poisson(mean)
    assert named(search(replace(quiet, counts=counts))) == [{"unknown"}]


def test_gain_drift_is_followed():
    one = drive(duration_s=1800, gain_drift=0.02)
    gains = prepare(draw_waterfall(one, np.random.default_rng(0)), "radai").gains
    assert np.ptp(one.gain) > 0.015
    assert gains == pytest.approx(one.gain[150::300], abs=0.004)


def test_a_dropout_is_a_gap_and_no_alarm():
    waterfall = survey()
    waterfall.counts[200:240] = 0
    result = search(waterfall)
    assert (result.gaps, result.alarms) == ((Gap(100, 120),), ())


def test_a_detector_that_is_nearly_always_busy_is_an_alarm():
    (alarm,) = search(survey(place("Cs-137", 150, 2500))).alarms
    assert set(alarm.nuclides) == {"Cs-137", "saturated"}


def test_a_paralysed_detector_is_an_alarm_and_not_just_a_gap():
    waterfall = survey(place("Co-60", 150, 600))
    waterfall.counts[296:304] = 0
    assert named(search(waterfall)) == [{"Co-60", "saturated"}]


def test_neutrons_alarm_alone_or_join_their_gamma_alarm():
    waterfall, times_s = survey(place("Cs-137", 80, 20)), np.arange(300) + 0.5
    mean = 1 + 12 * (np.abs(times_s - 80) < 2) + 12 * (np.abs(times_s - 220) < 2)
    neutrons = Neutrons(times_s, np.random.default_rng(0).poisson(mean), np.ones(300))
    result = search(Recording(lambda: iter([waterfall]), neutrons=neutrons))
    assert named(result) == [{"Cs-137", "neutrons"}, {"neutrons"}]
    assert result.alarms[1].category == "Neutron"


@pytest.mark.parametrize(
    ("method", "snr", "label"),
    [
        ("nmf", 15, "Cs-137"),
        ("nmf-tracked", 15, "Cs-137"),
        ("ksigma", 400, "unknown"),
    ],
)
def test_baselines_find_a_plain_source(method, snr, label):
    waterfall = survey(place("Cs-137", 900, snr, 3), duration_s=1800, speed=13.0)
    result = search(waterfall, method=method, false_alarms_per_hour=4)
    best = max(result.alarms, key=lambda alarm: alarm.score)
    assert (best.peak_s, best.label) == (pytest.approx(900, abs=4), label)


@pytest.mark.parametrize("name", ["nmf", "mcew"])
def test_a_baseline_trained_beforehand_names_a_source(name):
    method = METHODS[name](Setup("radai"))
    method.train(survey(duration_s=1800, seed=seed, gain_drift=0) for seed in (2, 3, 4))
    scan = method.scan(survey(place("Cs-137", 150, 15), gain_drift=0), least_score=6)
    best = max(scan.candidates, key=lambda one: one.score)
    assert (best.peak_s, best.findings[0].label) == (pytest.approx(150, abs=4), "Cs-137")


def test_a_single_spectrum_is_refused():
    with pytest.raises(InputError, match="too short"):
        search(take(survey(duration_s=10), 0, 1))


@pytest.mark.parametrize(
    "options",
    [
        {"false_alarms_per_hour": 0},
        {"false_alarms_per_hour": float("nan")},
        {"method": "magic"},
        {"library": "none"},
        {"detector": "geiger"},
        {"background": "b.h5"},
    ],
)
def test_bad_settings_are_refused(options):
    with pytest.raises(SettingError):
        search("unread.h5", **options)


@pytest.mark.parametrize("gain", [0.9, 0.975, 1.08])
def test_a_wrong_energy_scale_is_corrected_and_reported(gain):
    right = survey(place("I-131", 150, 20), gain_drift=0)
    result = search(replace(right, energy_edges_kev=right.energy_edges_kev * gain))
    assert (named(result), result.throughout) == ([{"I-131"}], ())
    assert "energy scale" in result.notes[0]
