import json

import numpy as np
import pytest
from helpers import channels, command, n42, place, survey
from spectra import background, counts_of, spe, spectrum

from gammasift import InputError, SettingError, fit_calibration, identify_runs, search_runs

GERMANIUM = {"crystal": "hpge-40", "channels": 8192}

SAVED_VERSION_1 = """{"format": "gammasift calibration", "format_version": 1,
"coefficients": [0.0, 3.0], "sources": ["Cs-137"], "lines": [],
"detector": {"crystal": "nai-3x3", "fwhm_662_percent": 7.0, "fwhm_power": 0.7}}"""


def kev_at(result, channel):
    return float(result.calibration.kev(np.array(channel)))


@pytest.mark.parametrize("options", [{}, GERMANIUM])
@pytest.mark.parametrize("gain", [0.95, 1.05])
def test_a_stored_scale_is_corrected_on_two_lines_and_says_so(gain, options):
    result = identify_runs(spectrum({"Co-60": 100_000}, gain=gain, natural=0, **options))[0]
    assert result.labels == ("Co-60",)
    (note,) = result.notes
    assert float(note.split("was ")[1].split("%")[0]) == pytest.approx(100 * (gain - 1), abs=0.6)


@pytest.mark.parametrize("label", ["Ac-225", "W-187", "Re-188"])
def test_a_rare_nuclides_lines_correct_germanium_too(label):
    assert identify_runs(spectrum({label: 3e5}, gain=0.95, natural=0, **GERMANIUM))[0].labels == (
        label,
    )


def test_a_right_scale_is_left_alone():
    assert identify_runs(spectrum({"Co-60": 100_000}))[0].notes == ()


def test_one_line_corrects_nothing():
    lone = spectrum({"Cs-137": 50_000}, gain=1.05, natural=0, shield="steel-1cm")
    result = identify_runs(lone)[0]
    assert result.labels == ()
    assert result.unexplained_kev == pytest.approx([695], abs=12)
    assert "would fit Cs-137" in result.notes[0]
    assert identify_runs(lone, background=background(gain=1.05))[0].labels == ("Cs-137",)


@pytest.mark.parametrize("options", [{}, {"crystal": "csi-1cm3", "channels": 256}, GERMANIUM])
@pytest.mark.parametrize(
    ("label", "other", "towards"), [("Ba-133", "I-131", 1.024), ("I-131", "Ba-133", 0.976)]
)
def test_barium_and_iodine_never_turn_into_each_other(label, other, towards, options):
    for gain, shield in ((1, "steel-2cm"), (towards, None), (towards, "steel-2cm")):
        sample = spectrum({label: 50_000}, gain=gain, shield=shield, natural=2000, **options)
        result = identify_runs(sample)[0]
        assert other not in result.labels
        assert label in result.labels or (gain != 1 and result.unexplained)


@pytest.mark.parametrize("options", [{}, GERMANIUM])
def test_raw_channels_are_calibrated_on_their_lines(tmp_path, options):
    counts = counts_of({"Eu-152": 200_000}, gain=0.7, **options)
    file = spe(tmp_path / "raw.spe", counts)
    with pytest.raises(InputError, match="--calibration auto"):
        identify_runs(file)
    result = identify_runs(file, calibration="auto")[0]
    assert result.labels == ("Eu-152",)
    assert kev_at(result, 1408 * 0.7 * len(counts) / 3072) == pytest.approx(1408, rel=0.01)
    assert identify_runs(file, calibration=result.calibration.coefficients)[0].labels == ("Eu-152",)


def test_a_lone_raw_line_needs_a_background(tmp_path):
    lone = spe(tmp_path / "a.spe", counts_of({"Mn-54": 50_000}, natural=0))
    with pytest.raises(InputError, match="can't be found"):
        identify_runs(lone, calibration="auto")
    room = spe(tmp_path / "b.spe", counts_of({}, natural=400_000), live_s=10**6)
    assert identify_runs(lone, calibration="auto", background=room)[0].labels == ("Mn-54",)


def test_a_stored_scale_that_is_far_off_names_nothing():
    result = identify_runs(spectrum({}, natural=2e6, gain=0.22))[0]
    assert result.labels == ()
    assert "--calibration auto" in result.notes[0]


def test_calibrate_saves_what_identify_loads(tmp_path):
    def file(label):
        return spe(tmp_path / f"{label}.spe", counts_of({label: 200_000}, gain=1.3, fwhm=8.5))

    saved = tmp_path / "mine.json"
    arguments = (
        "calibrate",
        file("Cs-137"),
        file("Co-60"),
        "--source",
        "cs137",
        "--source",
        "60Co",
    )
    assert "--calibration=" in command(*arguments, "-o", saved).stdout
    record = json.loads(saved.read_text())
    assert max(abs(one["error_kev"]) for one in record["lines"] if one["kev"] < 1400) < 3
    assert record["detector"]["fwhm_662_percent"] == pytest.approx(8.5, rel=0.08)
    assert np.polyval(record["coefficients"][::-1], 1000 * 1.3 / 3) == pytest.approx(1000, rel=0.01)
    assert identify_runs(file("Ba-133"), calibration=saved)[0].labels == ("Ba-133",)
    before = saved.read_bytes()
    assert command(*arguments, "-o", saved).exit_code == 2
    assert saved.read_bytes() == before


def test_calibrate_refuses_sources_that_are_not_there(tmp_path):
    file = spe(tmp_path / "a.spe", counts_of({"Cs-137": 200_000}))
    lines = {round(one.kev): one.channel for one in fit_calibration([file], ["Cs-137"]).lines}
    assert lines[662] == pytest.approx(661.7 / 3, abs=0.3)
    with pytest.raises(InputError, match="no energy scale"):
        fit_calibration([file], ["Eu-152"])


def test_saved_calibrations_open_or_are_refused_by_name(tmp_path):
    file, saved = spe(tmp_path / "a.spe", counts_of({"Cs-137": 9000})), tmp_path / "c.json"
    saved.write_text(SAVED_VERSION_1)
    assert identify_runs(file, calibration=saved)[0].labels == ("Cs-137",)
    for text, cause in [
        (SAVED_VERSION_1.replace('version": 1', 'version": 2'), "later gammasift"),
        (SAVED_VERSION_1.replace("nai-3x3", "../x"), "its detector"),
        (SAVED_VERSION_1.replace("3.0]", "NaN]"), "no number"),
        ("[" * 100_000, "not a calibration"),
    ]:
        saved.write_text(text)
        with pytest.raises(InputError, match=f"c.json: .*{cause}"):
            identify_runs(file, calibration=saved)


@pytest.mark.parametrize("text", ["3", "0,-3", "0,nan", "0;3", "automatic", "", "1," * 9 + "1"])
def test_a_bad_calibration_option_is_misuse(text):
    with pytest.raises(SettingError, match="--calibration takes"):
        identify_runs(spectrum({}), calibration=text)


def test_search_takes_raw_channels(tmp_path):
    file = tmp_path / "raw.n42"
    file.write_bytes(n42({"a": (channels(survey(place("Co-60", 150, 15), row_s=1.0)), None)}))
    for calibration in ("auto", "0,6"):
        assert [one.label for one in search_runs(file, calibration=calibration)[0].alarms] == [
            "Co-60"
        ]
