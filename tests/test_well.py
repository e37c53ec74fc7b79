"""The well detector's decay library and simulator."""

import csv

import h5py
import numpy as np
import pytest
from germanium import EDGES_KEV, events, rates
from helpers import command

from gammasift import SettingError, WellConditions, read, simulate_count
from gammasift.physics.nuclides import TABLES
from gammasift.simulate.decays import library


def drawn(**conditions):
    chunks = list(simulate_count(WellConditions(**conditions), seed=3))
    time_s = np.concatenate([one.time_ns for one, _ in chunks]) / 1e9
    return (
        time_s,
        np.concatenate([one.energy_kev for one, _ in chunks]),
        np.concatenate([one for _, one in chunks]),
    )


def test_the_library_agrees_with_reference_geant4_values(outside):
    with outside("reference/geant4.csv").open() as file:
        rows = [
            one
            for one in csv.DictReader(file)
            if one["case"] == "well_lined_all" and one["energy_keV"]
        ]
    assert len(rows) > 10
    for row in rows:
        own = library("disc", row["source"], "test")
        share = (np.abs(own.kev[own.is_line] - float(row["energy_keV"])) < 0.1).sum() / own.atoms
        # The reference doesn't say where its liner is, which moves single peaks by some percent.
        expected = float(row["fraction"])
        assert abs(share - expected) < 4 * float(row["std_error"]) + 0.06 * expected


def test_the_halves_share_out_every_stored_pulse_and_stay_small():
    halves = [library("disc", "Cs-137", half) for half in ("training", "test")]
    with np.load(TABLES / "well_disc.npz") as file:
        assert sum(len(one.kev) for one in halves) == len(file["Cs-137/tags"])
    assert not np.array_equal(halves[0].kev[:50], halves[1].kev[:50])
    assert sum(one.stat().st_size for one in TABLES.glob("well_*")) < 10e6


def test_events_follow_the_expected_spectrum():
    expected = 200 * sum(rates(cs134_bq=50.0, cs137_bq=50.0))
    measured = np.histogram(events(duration_s=200, cs134_bq=50, cs137_bq=50).energy_kev, EDGES_KEV)[
        0
    ]
    own = expected > 10
    assert np.mean((measured - expected)[own] ** 2 / expected[own]) == pytest.approx(1, abs=0.07)


def test_a_release_brings_only_caesium_and_only_from_its_time():
    time_s, kev, origin = drawn(duration_s=100, cs137_bq=50, release_s=60, soil_share=0.05)
    own = origin == "sample Ba-137m"
    assert 60 <= time_s[own].min() < 61 and time_s[origin == "soil K-40"].min() < 1
    assert (np.abs(kev[own] - 661.66) < 3).sum() == pytest.approx(40 * 50 * 0.53, rel=0.1)


def test_a_fresh_filter_decays_and_its_alphas_follow_bismuth():
    time_s, _, origin = drawn(duration_s=20_000, radon_bq=5, soil_share=0, silicon=True)
    lead_s = time_s[origin == "sample Pb-214"]
    assert lead_s.mean() == pytest.approx(26.8 * 60 / np.log(2), rel=0.05)
    bismuth_s, alphas_s = (time_s[origin == f"sample {one}"] for one in ("Bi-214", "Po-214"))
    after_s = alphas_s - bismuth_s[np.searchsorted(bismuth_s, alphas_s) - 1]
    assert np.median(after_s[after_s < 2e-3]) == pytest.approx(164e-6, rel=0.06)


@pytest.mark.parametrize(
    "bad",
    [
        {"cs137_bq": -1},
        {"cs134_bq": np.nan},
        {"duration_s": 0},
        {"release_s": 4000},
        {"radon_bq": 1e9},
    ],
)
def test_impossible_conditions_are_refused(bad):
    with pytest.raises(SettingError):
        WellConditions(**bad)


def test_the_command_writes_events_that_read_back_without_the_truth(tmp_path):
    path, options = (
        tmp_path / "count.h5",
        ("--well", "--duration-s", 20, "--cs134-bq", 30, "--silicon"),
    )
    assert command("simulate", path, *options).exit_code == 0
    ((chunk, *_),) = (list(one.chunks()) for one in read(path))
    with h5py.File(path) as file:
        assert np.array_equal(chunk.time_ns, file["events/time_ns"])
        names = file["truth"].attrs["origins"][file["truth/origin"][:]]
        assert np.array_equal(names == "sample Cs-134", file["truth/is_signal"][:] > 0)
    assert set(chunk.columns) == {"detector"}
    assert command("simulate", path, *options).exit_code == 2
    for misuse in (
        ("--well", "--runs", 2),
        ("--cs137-bq", 1),
        ("--well", "--duration-s", 2_000_000),
    ):
        assert command("simulate", tmp_path / "other.h5", *misuse).exit_code == 2
    assert [one.name for one in tmp_path.iterdir()] == ["count.h5"]
