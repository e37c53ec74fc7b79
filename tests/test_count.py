"""The default method on spectra: what it finds, what it refuses, and its statistics."""

import numpy as np
import pytest
from germanium import EDGES_KEV, counts, peaks, rates, spectrum
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from gammasift import InputError, SettingError, Waterfall, count_runs
from gammasift.counting.targets import target_named
from gammasift.physics.nuclides import decay_table
from gammasift.pipelines.batches import as_recording
from gammasift.pipelines.count_options import CountOptions
from gammasift.pipelines.counting import Counter
from gammasift.stats.limits import Measurand, critical_z

CS134 = {563.25: 0.042, 569.33: 0.077, 604.72: 0.475, 795.86: 0.37, 801.95: 0.036}


def counted(added, nuclide, gain=1.0, **options):
    return count_runs(spectrum(counts(added), gain=gain), nuclide, **options)[0].results[0]


def is_near(estimate, true):
    return (
        abs(estimate.value - true) < 3 * estimate.sigma < 0.3 * true + 2 * estimate.detection_limit
    )


@pytest.mark.parametrize("area", [100, 3000, 1e6])
@pytest.mark.parametrize("gain", [1.0, 1.004])
def test_a_line_is_measured_on_a_good_or_a_drifted_scale(area, gain):
    found = counted(peaks({661.657: area}), "137Cs", gain)
    assert found.detected and is_near(found.counts, area) and found.activity_bq is None
    assert found.counts.decision_threshold < found.counts.detection_limit < 100 + 0.002 * area


@pytest.mark.parametrize("nuclide", ["Cs-134", "Cs-137"])
def test_natural_lines_beside_caesiums_are_not_taken_for_them(nuclide):
    without_noise = spectrum(3e6 * rates()[1] / rates()[1].sum())
    net = count_runs(without_noise, nuclide)[0].results[0].counts
    assert abs(net.value) < net.sigma


def test_caesium_134_is_found_from_afar_and_by_its_sum_peaks():
    far = counted(400 * peaks(CS134), "Cs-134")
    assert far.detected and is_near(far.counts, 400)
    assert [round(one.kev) for one in far.lines] == [563, 569, 605, 796, 802]
    in_well = 250 * rates(cs134_bq=1.0)[0]
    summed = counted(in_well, "Cs-134")
    assert summed.detected and 1401 in [round(one.kev) for one in summed.lines]
    assert not counted(in_well, "Cs-134", far=True).detected


def test_an_unknown_peak_nearby_does_not_bias_a_line():
    assert is_near(counted(peaks({661.657: 300, 658.9: 3000, 671: 20_000}), "Cs-137").counts, 300)


def test_one_foreign_peak_is_not_a_nuclide_whose_other_lines_are_missing():
    (result,) = count_runs(spectrum(counts(peaks({657.76: 2000}))), "Ag-110m")
    assert not result.results[0].detected and "658 keV is left out" in result.notes[0]


def test_a_line_that_another_source_shares_is_credited_to_that_source():
    barium = peaks(
        {79.61: 1600, 81.0: 20_000, 276.4: 3500, 302.85: 8500, 356.01: 26_000, 383.85: 3500}
    )
    found = count_runs(spectrum(counts(barium)), ["Xe-133", "Ba-133"])[0].results
    assert [one.detected for one in found] == [False, True]


def test_a_blank_that_holds_the_line_is_subtracted_by_live_time():
    blank = spectrum(counts(peaks({661.657: 2000}), 4e5, seed=5), live_s=2000, real_s=2500)
    assert (
        abs((net := counted(peaks({661.657: 1000}), "Cs-137", background=blank).counts).value)
        < 3 * net.sigma
    )
    assert is_near(counted(peaks({661.657: 1500}), "Cs-137", background=blank).counts, 500)


def test_the_stated_risks_hold():
    counter, soil = Counter("Cs-137", CountOptions()), counts(soil_events=1e5)
    stated = counter.count(as_recording(spectrum(soil))).results[0].counts.detection_limit
    found = [
        [
            counter.count(
                as_recording(spectrum(counts(peaks({661.657: area}), 1e5, seed)))
            ).results[0]
            for seed in range(40)
        ]
        for area in (0, stated)
    ]
    assert (
        sum(one.detected for one in found[0]) <= 6 and sum(one.detected for one in found[1]) >= 34
    )
    assert sum(one.counts.interval[0] < stated < one.counts.interval[1] for one in found[1]) >= 34


def test_a_count_with_no_peaks_needs_a_blank_or_the_users_word():
    sparse = spectrum(counts(soil_events=60), live_s=0.3)
    with pytest.raises(InputError, match=r"no germanium peak|too few"):
        count_runs(sparse, "Cs-137")
    for options in ({"fwhm_kev": 1.5}, {"background": spectrum(counts())}):
        (result,) = count_runs(sparse, "Cs-137", **options)
        assert not result.results[0].detected and "no peak" in result.notes[0]


def test_what_cannot_be_counted_gives_no_number():
    soil = counts()
    with pytest.raises(InputError, match="no line in the working range"):
        count_runs(
            Waterfall(soil[None, :2800], np.array([0, 9.0]), EDGES_KEV[:2801], np.array([9.0])),
            "Co-60",
        )
    with pytest.raises(InputError, match="scale can't be established"):
        count_runs(
            spectrum(counts(peaks({433.1: 9000, 1289.9: 9000, 2011.3: 9000}) + 3, 0)), "Cs-137"
        )
    with pytest.raises(InputError, match="too wide"):
        count_runs(
            spectrum(np.convolve(counts(soil_events=2e6), np.hanning(241) / 120, "same")), "Cs-137"
        )
    for name, cause in (("Sr-90", "no line"), ("HEU", "U-235"), ("Cs-999", "no nuclide")):
        with pytest.raises(SettingError, match=cause):
            count_runs(spectrum(soil), name)


def test_every_nuclide_in_the_table_is_counted_or_has_no_line():
    counter, without = Counter("K-40", CountOptions()), []
    sample = counter.prepared(as_recording(spectrum(counts(soil_events=3e4))))
    found = set()
    for name in decay_table():
        try:
            measured = counter.measured(sample, target_named(name))
        except (SettingError, InputError) as error:
            assert "no line" in str(error)
            without.append(name)
        else:
            assert 0 < measured.counts.threshold < measured.counts.detection_limit(0.05)
            found |= {name} if measured.margin > 3 else set()
    assert {"K-40", "Ra-226", "Rn-222", "Th-228", "Th-232"} <= found and len(found) < 9
    assert {"Sr-90", "P-32", "Fe-55"} <= set(without) and len(without) < 9


def test_limits_match_curries_formulas():
    plain = Measurand(0, 10, 1.645 * 10, 100, 1, 0)
    assert plain.detection_limit(0.05) == pytest.approx(2.71 + 3.29 * 10, rel=1e-3)
    assert plain.times(2, 0.7).detection_limit(0.05) is None
    assert plain.estimate(0.05).interval == pytest.approx((0.313, 22.41), rel=2e-3)


@given(st.floats(-1e3, 1e6), st.floats(0.1, 1e3), st.floats(0, 0.5))
def test_a_limit_solves_its_equation_and_an_interval_is_never_negative(value, sigma, relative):
    estimate = Measurand(value, sigma, 1.7 * sigma, sigma**2, 1.2, relative**2).estimate(0.05)
    limit = estimate.detection_limit
    scatter = np.sqrt(sigma**2 + 1.2 * limit + (relative * limit) ** 2)
    assert limit == pytest.approx(1.7 * sigma + 1.64485 * scatter, rel=1e-4)
    assert 0 <= estimate.interval[0] < estimate.interval[1] > value


@pytest.mark.parametrize("correlation", [0.0, 0.6, 0.99])
def test_the_larger_of_two_scores_passes_its_threshold_as_often_as_asked(correlation):
    z = critical_z(0.05, [correlation])
    assert multivariate_normal(cov=[[1, correlation], [correlation, 1]]).cdf(
        [z, z]
    ) == pytest.approx(0.95, abs=3e-4)


def test_measured_kelp_and_environmental_caesium(outside):
    (kelp,) = count_runs(outside("spectra/HPGe_LBNL/Mendocino_07-10-13_Acq-10-10-13.Spe"), "Cs-137")
    assert kelp.results[0].counts.value == pytest.approx(586, abs=64)
    path = outside("spectra/HPGe_Cs134_Cs137_InterSpec/EX1_Cs134_Cs137.n42")
    (sample,) = count_runs(path, ["Cs-134", "Cs-137", "I-131"])
    assert sample.has_blank and [one.detected for one in sample.results] == [True, True, False]


def test_measured_list_mode_from_a_detector_in_poor_health(outside):
    (result,) = count_runs(outside("listmode/ortec_lis/sample_Ba-133.Lis"), "Ba-133")
    weight = sum(one["Ba-133 weight"].sum(dtype=float) for one in result.scored_events())
    assert result.results[0].detected and weight == pytest.approx(
        result.results[0].counts.value, rel=1e-3
    )


def test_one_line_does_not_settle_a_scale_that_it_shows_to_be_off():
    lone = counts(peaks({1460.82: 400}) + 0.5, soil_events=0)
    shifted = Waterfall(lone[None], np.array([0, 9.0]), EDGES_KEV - 3, np.array([9.0]))
    assert not count_runs(spectrum(lone), "Cs-137")[0].results[0].detected
    with pytest.raises(InputError, match="scale can't be established"):
        count_runs(shifted, "Cs-137")
