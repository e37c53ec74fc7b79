import json

import numpy as np
import pytest
from helpers import command
from hypothesis import given, settings
from hypothesis import strategies as st
from spectra import background, counts_of, spe, spectrum

from gammasift import Events, InputError, Waterfall, identify_runs
from gammasift.identify.peaks import find_peaks
from gammasift.identify.spectrum import Spectrum
from gammasift.identify.widths import find_bumps
from gammasift.stats.normal import normal_cdf

GERMANIUM = {"crystal": "hpge-40", "channels": 16_384}


def identified(sources, shield=None, **options):
    sample = spectrum(sources, shield=shield, **options)
    return identify_runs(sample, background=background(**options))[0]


@pytest.mark.parametrize(
    ("options", "material"),
    [
        ({"crystal": "csi-1cm3", "channels": 256}, ("csi", "nai")),
        ({"crystal": "nai-2x4x16"}, ("nai",)),
        ({"crystal": "czt-2x2x1", "channels": 4096}, ("czt",)),
        (GERMANIUM, ("hpge",)),
    ],
)
def test_a_mixture_is_named_in_every_kind_of_detector(options, material):
    result = identified({"Ba-133": 40_000, "Cs-137": 40_000, "Co-60": 80_000}, **options)
    assert set(result.labels) == {"Ba-133", "Cs-137", "Co-60"}
    assert result.detector.material in material
    assert not result.unexplained
    caesium = result.nuclides[result.labels.index("Cs-137")]
    assert caesium.lines[0].kev == pytest.approx(661.7, abs=1)


@pytest.mark.parametrize("options", [{}, GERMANIUM])
@pytest.mark.parametrize(
    ("label", "shield"), [("Ir-192", "lead-3mm+steel-2cm"), ("Eu-152", "aluminium-2cm")]
)
def test_shields_that_no_template_has(label, shield, options):
    assert identified({label: 60_000}, shield, **options).labels == (label,)


@pytest.mark.parametrize("options", [{}, GERMANIUM, {"crystal": "csi-1cm3", "channels": 256}])
def test_only_background_is_an_answer_with_limits(options):
    for result in (identified({}, **options), identify_runs(spectrum({}, **options))[0]):
        assert (result.labels, result.unexplained_kev) == ((), ())
        assert {one.label for one in result.detection_limits} == {"Am-241", "Cs-137", "Co-60"}


@pytest.mark.parametrize("options", [{}, GERMANIUM])
def test_a_source_at_the_stated_limit_is_found(options):
    limit = next(x for x in identified({}, **options).detection_limits if x.label == "Cs-137")
    strong = identified({"Cs-137": 1e6}, **options).nuclides[0].lines[0]
    assert identified({"Cs-137": 1e6 * limit.net_counts / strong.net_counts}, **options).labels == (
        "Cs-137",
    )


def test_no_background_is_needed():
    assert identify_runs(spectrum({"I-131": 20_000}))[0].labels == ("I-131",)
    assert identify_runs(spectrum({"Th-232": 400_000}))[0].labels == ("Th-232",)


@pytest.mark.parametrize("options", [{}, GERMANIUM])
def test_refined_uranium_is_not_taken_for_the_grounds(options):
    result = identify_runs(
        spectrum({"DU": 150_000}, natural=300_000, shield="steel-1cm", **options)
    )[0]
    assert [one.category for one in result.nuclides] == ["NuclearMaterial"]


def test_a_background_from_another_day():
    other_day = spectrum({"Rn-222": 20_000}, 1000.0, natural=330_000, gain=1.02, seed=5)
    assert identify_runs(spectrum({}), background=other_day)[0].labels == ()
    assert identify_runs(spectrum({"Cs-137": 5000}), background=other_day)[0].labels == ("Cs-137",)


@pytest.mark.parametrize("options", [{}, GERMANIUM])
def test_a_line_of_no_nuclide_is_unexplained(options):
    result = identified({2000.0: 30_000, "Cs-137": 20_000}, **options)
    assert result.labels == ("Cs-137",)
    assert result.unexplained_kev[0] == pytest.approx(2000, rel=0.01)


def test_an_excess_without_peaks_is_not_called_background():
    plain = spectrum({})
    hump = 3000 * np.exp(-0.5 * (np.log(np.arange(1, 1025) / 15) / 0.6) ** 2)
    raised = Waterfall(
        plain.counts + hump, plain.time_edges_s, plain.energy_edges_kev, plain.live_s
    )
    result = identify_runs(raised, background=background())[0]
    assert result.labels or result.unexplained


@pytest.mark.parametrize("kev", [47.0, 75.0])
def test_a_peak_with_most_of_the_counts_is_never_background(kev):
    result = identify_runs(spectrum({kev: 300_000}))[0]
    assert result.labels or result.unexplained


def test_daughters_go_under_their_parent():
    assert identified({"Th-232": 200_000, "Th-228": 100_000}, **GERMANIUM).labels == ("Th-232",)
    assert identified({"Mo-99": 200_000}, **GERMANIUM).labels == ("Mo-99",)


def test_look_alikes_are_shown_as_such():
    found = identified({"F-18": 5000}).nuclides[0]
    assert found.label == "F-18"
    assert "Cu-64" in found.alternatives


def test_sum_peaks_need_no_nuclide():
    counts = counts_of({"Cs-137": 3e6}, **GERMANIUM).astype(float)
    counts += 0.01 * np.convolve(counts, counts / counts.sum())[: len(counts)]
    piled = Waterfall(
        counts[None].round(), np.array([0, 100.0]), np.linspace(0, 3072, 16_385), np.array([100.0])
    )
    result = identify_runs(piled, background=background(**GERMANIUM))[0]
    assert (result.labels, result.unexplained_kev) == (("Cs-137",), ())


@pytest.mark.parametrize("step_kev", [1e-4, 1.0, 3.0])
def test_events_are_identified_whatever_steps_their_energies_come_in(step_kev):
    rng = np.random.default_rng(0)
    kev = 3.0 * np.repeat(np.arange(1024), counts_of({"Co-60": 50_000}))
    kev = np.round((rng.permutation(kev) + rng.uniform(0, 3, len(kev))) / step_kev) * step_kev
    events = Events(np.arange(len(kev)) * 10**6, kev, 0, len(kev) * 10**6)
    result = identify_runs(events)[0]
    assert (result.labels, result.detector.material) == (("Co-60",), "nai")


@given(fwhm=st.floats(2.5, 60), centre=st.floats(500, 1500), seed=st.integers(0, 99))
def test_a_peaks_width_place_and_area_are_measured(fwhm, centre, seed):
    edges = np.arange(2001.0)
    mean = 50 - edges[1:] / 100 + 1e5 * np.diff(normal_cdf((edges - centre) * 2.355 / fwhm))
    drawn = Spectrum(np.random.default_rng(seed).poisson(mean).astype(float), edges)
    bumps = find_bumps(drawn)
    assert bumps.fwhm[bumps.significance.argmax()] == pytest.approx(fwhm, rel=0.25)
    peaks = find_peaks(drawn, lambda position: np.full(len(position), fwhm), 0.01)
    assert peaks.position[peaks.area.argmax()] == pytest.approx(centre, abs=0.05 * fwhm)
    assert peaks.area.max() == pytest.approx(1e5, rel=0.08)


@settings(max_examples=25)
@given(
    channels=st.sampled_from([8, 64, 300, 4096]),
    top_kev=st.sampled_from([0.5, 30.0, 200.0, 3000.0, 1e5]),
    level=st.sampled_from([0.0, 0.01, 3.0, 1e9]),
    spikes=st.integers(0, 30),
    seed=st.integers(0, 999),
)
def test_any_spectrum_gives_a_result_or_our_own_error(channels, top_kev, level, spikes, seed):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(level * np.exp(-np.arange(channels) / channels * rng.uniform(0, 20)))
    counts[rng.integers(0, channels, spikes)] += (10 ** rng.uniform(0, 7, spikes)).astype(int)
    odd = Waterfall(
        counts[None], np.array([0, 1.0]), np.linspace(0, top_kev, channels + 1), np.ones(1)
    )
    try:
        result = identify_runs(odd, background=background() if seed % 2 else None)[0]
    except InputError:
        return
    assert np.isfinite([one.score for one in result.nuclides]).all()
    assert np.isfinite(result.curves.fitted).all()


def test_the_command_prints_json_and_draws(tmp_path):
    sample = spe(tmp_path / "$a$.spe", counts_of({"Cs-137": 20_000}), kev_per_channel=3)
    quiet = spe(tmp_path / "b.spe", counts_of({}, seed=1), kev_per_channel=3)
    ran = command(
        "identify", sample, tmp_path / "none", quiet, "--json", "--plot", tmp_path / "p.png"
    )
    assert ran.exit_code == 1
    assert "none: no such file" in ran.stderr
    first, second = map(json.loads, ran.stdout.splitlines())
    assert {"file", "run", "version", "method", "settings"} <= set(first)
    assert {"label": "Cs-137", "category": "Industrial"}.items() <= first["nuclides"][0].items()
    assert (second["nuclides"], second["unexplained_kev"]) == ([], [])
    assert (
        (tmp_path / "p.png").read_bytes()[1:4] == (tmp_path / "p-2.png").read_bytes()[1:4] == b"PNG"
    )
    words = command("identify", quiet).stdout
    assert "Only background was found" in words
    assert "Cs-137" in words.splitlines()[-1]


def test_another_detectors_background_is_refused():
    with pytest.raises(InputError, match="different kinds of detector"):
        identify_runs(spectrum({"Cs-137": 9000}), background=background(**GERMANIUM))


def test_a_missing_live_time_does_not_stop_a_subtraction(tmp_path):
    sample = spe(tmp_path / "a.spe", counts_of({"Cs-137": 9000}), live_s=0, kev_per_channel=3)
    result = identify_runs(sample, background=background())[0]
    assert result.labels == ("Cs-137",)
    assert any("scaled to fit" in note for note in result.notes)
