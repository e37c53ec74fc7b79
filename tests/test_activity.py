"""Efficiencies, becquerels, and the count command."""

import json

import numpy as np
import pytest
from germanium import DATES, counts, peaks, rates, spe, spectrum
from helpers import command
from pyarrow import csv, parquet

from gammasift import InputError, count_runs, fit_efficiency
from gammasift.physics.summing import line_table

SINGLE = {"Cs-137": 1000, "Mn-54": 1000, "Be-7": 5000, "Zn-65": 2000}
STORED_V1 = """{"format": "gammasift efficiency", "format_version": 1, "standards": [{"nuclide":
"Cs-137", "lines": [{"kev": 661.66, "counts_per_decay": 0.02, "sigma": 0.0001}],
"coincident_share": null}], "certificate_sigma": 0.03, "is_far": false, "fwhm_662_kev": 1.46}"""


def source(decays):
    """On an efficiency of 2% at 662 keV that falls as the energy to the power 0.9."""
    lines = np.concatenate([line_table(name)[:, :2] * [1, one] for name, one in decays.items()])
    return peaks({kev: 0.02 * photons * (kev / 662) ** -0.9 for kev, photons in lines if kev > 100})


def standard(activities, **options):
    counted = spectrum(counts(source({name: 1000 * bq for name, bq in activities.items()})))
    return fit_efficiency([counted], activities, uncertainty_percent=2, **DATES, **options)


def counted(decays, efficiency, live_s=1000.0, real_s=None, **options):
    sample = spectrum(counts(source(decays), seed=1), live_s, real_s)
    return count_runs(sample, list(decays), efficiency=efficiency, **options)[0].results[0]


@pytest.fixture(scope="module")
def single():
    return standard(SINGLE)


def test_caesium_134_in_the_well_is_recovered_with_its_own_standard():
    def in_well(bq, half):
        return spectrum(counts(1000 * bq * rates(cs134_bq=1.0, half=half)[0]))

    efficiency = fit_efficiency(
        [in_well(300, "training")], {"cs134": 300}, uncertainty_percent=1, **DATES
    )
    found = count_runs(in_well(10, "test"), "Cs-134", efficiency=efficiency)[0].results[0]
    assert found.activity_bq.value == pytest.approx(10, rel=0.06)


def test_a_cascade_emitter_gets_no_activity_until_summing_is_dealt_with(single):
    withheld = counted({"Cs-134": 1e6}, single)
    assert (
        withheld.detected and withheld.activity_bq is None and "sum" in withheld.activity_withheld
    )
    assert counted({"Cs-134": 1e6}, single, far=True).activity_bq.value == pytest.approx(
        1000, rel=0.04
    )
    corrected = counted({"Cs-134": 1e6}, single, summing={604.7: 1.25})
    assert (
        corrected.activity_bq.value == pytest.approx(1250, rel=0.05) and len(corrected.lines) == 1
    )


def test_a_cascade_standard_gives_no_curve_unless_it_was_far():
    assert "summing" in counted({"Cs-137": 1e6}, standard({"Eu-152": 5000})).activity_withheld
    far = counted({"Cs-137": 1e6}, standard({"Eu-152": 5000}, far=True)).activity_bq
    assert far.value == pytest.approx(1000, rel=0.04) and 0.02 < far.sigma / far.value < 0.06


def test_an_efficiency_is_never_extrapolated(single):
    assert "no line of the standards" in counted({"K-40": 1e6}, single).activity_withheld


def test_dead_time_decay_and_the_amount_are_carried(single):
    half_life_s = 53.22 * 86_400
    dates = {"counted": "2024-03-01", "reference_date": "2024-01-07T18:43"}
    found = counted({"Be-7": 1e7}, single, half_life_s / 2, half_life_s, amount="250 mL", **dates)
    expected_bq = 1e7 / (half_life_s / 2) * np.log(2) / 0.5 * 2
    assert found.activity_bq.value == pytest.approx(expected_bq, rel=0.03)
    assert found.concentration.value == pytest.approx(found.activity_bq.value / 250)
    assert (
        "--counted" in counted({"Be-7": 1e7}, single, reference_date="2024-01-01").activity_withheld
    )


def test_a_standard_is_decayed_from_its_certificate_and_checked():
    counted = [spectrum(counts(source({"Cs-137": 1e6})))]
    old = fit_efficiency(
        counted,
        {"Cs-137": 2000},
        uncertainty_percent=1,
        certified="1990-01-01",
        counted="2020-01-31",
    )
    assert old.standards[0].lines[0].counts_per_decay == pytest.approx(0.02 * 0.85, rel=0.03)
    for activities, cause in (
        ({"Cs-137": 1.0}, "more counts than decays"),
        ({"Co-60": 9}, "stands out"),
    ):
        with pytest.raises(InputError, match=cause):
            fit_efficiency(counted, activities, uncertainty_percent=1, **DATES)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "standard.spe").write_text(spe(counts(source({"Cs-137": 1e6}))))
    (tmp_path / "sample.spe").write_text(spe(counts(source({"Cs-137": 5e4}), seed=1)))
    (tmp_path / "stored.json").write_text(STORED_V1)
    return tmp_path


def test_from_a_standard_to_becquerels_on_the_command_line(folder):
    certificate = (
        "--activity",
        "cs137=1000,0",
        "--uncertainty-percent",
        2,
        "--certified",
        "2024-03-15",
    )
    assert command("calibrate", "standard.spe", *certificate, "-o", "e.json").exit_code == 0
    options = (
        "--nuclide",
        "Cs-137",
        "--nuclide",
        "I-131",
        "--efficiency",
        "e.json",
        "--amount",
        "0,5 kg",
    )
    done = command(
        "count", "sample.spe", "lost", "standard.spe", *options, "--json", "--plot", "fit.png"
    )
    first, second = map(json.loads, done.stdout.splitlines())
    assert (done.exit_code, first["file"], first["run"], first["method"]) == (
        1,
        "sample.spe",
        0,
        "likelihood",
    )
    caesium, iodine = first["results"]
    assert caesium["detected"] and caesium["activity_bq"] == pytest.approx(50, rel=0.12)
    assert (
        caesium["net_counts"]
        > caesium["detection_limit_counts"]
        > caesium["decision_threshold_counts"]
    )
    assert (caesium["concentration"], first["concentration_unit"]) == (
        pytest.approx(2 * caesium["activity_bq"], rel=1e-4),
        "Bq/kg",
    )
    assert iodine["activity_bq"] is None and iodine["net_counts_sigma"] > 0
    assert second["results"][0]["activity_bq"] == pytest.approx(1000, rel=0.01)
    assert all(
        (folder / name).read_bytes().startswith(b"\x89PNG") for name in ("fit.png", "fit-2.png")
    )
    text = command("count", "sample.spe", *options).stdout
    assert (
        "not detected" in text
        and "Bq/kg" in text
        and not {"safe", "clear"} & set(text.lower().split())
    )


def test_an_efficiency_of_format_version_1_opens(folder):
    found = count_runs("sample.spe", "Cs-137", efficiency="stored.json")[0].results[0]
    assert found.activity_bq.value == pytest.approx(found.counts.value / 0.02 / 1000, rel=1e-3)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("0.02", "0"),
        ("0.02", "NaN"),
        ('"Cs-137"', "[]"),
        ("false", '"no"'),
        ('n": 1,', 'n": 2,'),
        ("lines", "x"),
        ("661.66", "700"),
    ],
)
def test_a_damaged_efficiency_is_an_error(folder, old, new):
    (folder / "bad.json").write_text(STORED_V1.replace(old, new))
    done = command("count", "sample.spe", "--nuclide", "Cs-137", "--efficiency", "bad.json")
    assert (done.exit_code, done.stdout) == (1, "") and "bad.json" in done.stderr


@pytest.mark.parametrize(
    "options",
    [
        "--amount 1kg",
        "--efficiency stored.json --amount 1,200kg",
        "--efficiency stored.json --amount 3furlongs",
        "--efficiency stored.json --reference-date 03/04/2024",
        "--efficiency stored.json --summing 605",
        "--false-positive-risk 5",
        "--method guess",
        "--method context",
        "--fwhm-kev 50",
        "--scores out.txt",
        "--nuclide Sr-90",
    ],
)
def test_misuse_is_exit_2_and_no_number(folder, options):
    done = command("count", "sample.spe", "--nuclide", "Cs-137", *options.split())
    assert (done.exit_code, done.stdout) == (2, "")


def test_calibrate_keeps_its_two_jobs_apart(folder):
    for options in ("--far", "--activity Cs-137=1000", "--activity Cs-137=1000 --source Cs-137"):
        assert command("calibrate", "standard.spe", *options.split()).exit_code == 2


def test_raw_channels_need_a_scale_which_can_be_found(folder):
    (folder / "raw.spe").write_text(spe(counts(source({"Cs-137": 5e4}), seed=1), gain=None))
    refused = command("count", "raw.spe", "--nuclide", "Cs-137")
    assert (refused.exit_code, refused.stdout) == (1, "") and "--calibration" in refused.stderr
    found, stored = (
        count_runs("raw.spe", "Cs-137", calibration="auto"),
        count_runs("sample.spe", "Cs-137"),
    )
    assert found[0].results[0].counts.value == pytest.approx(
        stored[0].results[0].counts.value, rel=0.02
    )


def test_scores_are_saved_for_every_event_and_never_over_an_input(folder):
    events = int(
        command("simulate", "c.h5", "--well", "--duration-s", 20, "--cs137-bq", 9)
        .stdout.split()[1]
        .replace(",", "")
    )
    for name, read in (("s.csv", csv.read_csv), ("s.parquet", parquet.read_table)):
        record = json.loads(
            command("count", "c.h5", "--nuclide", "cs137", "--scores", name, "--json").stdout
        )
        table = read(folder / name)
        assert table.num_rows == events
        assert table["Cs-137 weight"].to_numpy().sum() == pytest.approx(
            record["results"][0]["net_counts"], rel=1e-3
        )
    before = (folder / "s.csv").read_bytes()
    assert command("count", "s.csv", "--nuclide", "cs137", "--scores", "s.csv").exit_code == 2
    assert (folder / "s.csv").read_bytes() == before


def test_a_stored_scale_that_is_far_off_and_bent_is_found_afresh(folder):
    text = spe(counts(source({"Co-60": 2e5}), 2e6))
    (folder / "good.spe").write_text(text)
    (folder / "bent.spe").write_text(text.replace("2\n0.175 0.35 keV", "3\n0.175 0.32 4e-6 keV"))
    good, bent = (count_runs(name, "Co-60")[0] for name in ("good.spe", "bent.spe"))
    assert "far off" in bent.notes[0]
    assert bent.results[0].counts.value == pytest.approx(good.results[0].counts.value, rel=0.01)
