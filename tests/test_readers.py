import h5py
import numpy as np
import pytest
from helpers import channels, command, n42, place, survey
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gammasift import InputError, read, search_runs
from gammasift.io.radai import CHUNK_EVENTS


@pytest.fixture(scope="module")
def seconds():
    return survey(place("Cs-137", 40, 20), duration_s=80, row_s=1)


@pytest.fixture
def write(tmp_path):
    def save(content, name="survey.n42"):
        (tmp_path / name).write_bytes(content)
        return tmp_path / name

    return save


def rows_in(path):
    (recording,) = read(path)
    return next(recording.chunks()), recording


def test_detectors_are_summed_on_their_own_scales(seconds, write):
    pair = {"A": (channels(seconds, 6), 6), "B": (channels(seconds, 6.5), 6.5)}
    summed, _ = rows_in(write(n42(pair, live_s=0.9)))
    alone, _ = rows_in(write(n42({"A": pair["A"]})))
    peak = np.abs(alone.energy_edges_kev[:-1] - 660) < 45
    assert summed.counts[:, peak].sum() == pytest.approx(2 * alone.counts[:, peak].sum(), rel=0.02)
    assert summed.live_s == pytest.approx(0.9)


def test_position_and_neutrons_are_read(seconds, write):
    path = write(n42({"A": (channels(seconds), 6)}, neutrons=[1] * 80, gps=True))
    assert rows_in(path)[1].neutrons.counts.sum() == 80
    (alarm,) = search_runs(path)[0].alarms
    assert (alarm.latitude_deg, alarm.longitude_deg) == pytest.approx((50.004, 14.5), abs=2e-4)


def test_channels_left_out_are_named(seconds, write):
    counts = channels(seconds)
    detectors = {"A": (counts, 6), "Tube": (counts[:, 20:21], None), "Off": (0 * counts, 6)}
    waterfall, recording = rows_in(write(n42(detectors, background={"A": 4 * counts.sum(axis=0)})))
    assert waterfall.counts.sum() == counts[:, :-1].sum()
    assert waterfall.duration_s == 80
    assert all(word in " ".join(recording.notes) for word in ("Tube", "Off", "background"))


@pytest.mark.parametrize("kev_per_channel", [None, 1])
def test_no_energy_scale_is_invented(seconds, write, kev_per_channel):
    (recording,) = read(write(n42({"A": (channels(seconds), kev_per_channel)})))
    assert recording.calibration is None
    assert np.array_equal(next(recording.raw()).counts, channels(seconds))
    with pytest.raises(InputError, match="no energy calibration; give --calibration"):
        next(recording.chunks())


def test_missing_seconds_are_a_gap_and_later_times_stay_right(seconds, write):
    starts_s = [*range(20), *range(50, 110)]
    (result,) = search_runs(write(n42({"A": (channels(seconds), 6)}, starts_s=starts_s)))
    assert [(gap.start_s, gap.stop_s) for gap in result.gaps] == [(20, 50)]
    assert result.alarms[0].peak_s == pytest.approx(70, abs=1.5)


def test_a_missing_live_time_takes_the_real_time(seconds, write):
    waterfall, _ = rows_in(write(n42({"A": (channels(seconds), 6)}, live_s=0)))
    assert waterfall.live_s == pytest.approx(1)


def write_radai(path, runs):
    with h5py.File(path, "w") as file:
        for number, (steps_us, energies_kev) in runs.items():
            file[f"runs/run{number}/listmode/dt"] = steps_us
            file[f"runs/run{number}/listmode/energy"] = energies_kev
    return path


def test_radai_runs_come_in_number_order_and_the_clock_does_not_wrap(tmp_path):
    count = CHUNK_EVENTS + 5
    run = np.full(count, 60_000, np.uint16), np.full(count, 100, np.float32)
    recordings = read(write_radai(tmp_path / "a.h5", {10: run, 2: run}))
    assert [recording.run for recording in recordings] == [2, 10]
    assert list(recordings[0].chunks())[-1].time_ns[-1] == count * 60_000_000


def test_a_bad_run_costs_only_itself(tmp_path):
    rng = np.random.default_rng(0)
    good = np.full(30_000, 500, np.uint16), 30 + rng.exponential(300, 30_000)
    wild = np.array([5, 2**62], np.uint64), np.ones(2)
    path = write_radai(tmp_path / "a.h5", {0: (good[0], good[1][:5]), 1: wild, 2: good})
    done = command("search", path)
    assert done.exit_code == 1
    assert "run 0 has 30000 times and 5 energies" in done.stderr
    assert "30 days" in done.stderr
    assert "run 2: 15 s" in done.stdout


@pytest.fixture
def bad_files(tmp_path, seconds, write):
    hdf5 = write_radai(tmp_path / "whole.h5", {0: (np.ones(9999, np.uint16), np.ones(9999))})
    with h5py.File(tmp_path / "other.h5", "w") as file:
        file["temperature"] = [1, 2]
    xml = n42({"A": (channels(seconds), 6)})
    return {
        "no such file": tmp_path / "missing.n42",
        "can't be read": tmp_path,
        "is empty": write(b"", "empty.n42"),
        "HDF5 file is truncated": write(hdf5.read_bytes()[:20_000], "cut.h5"),
        "N42 file is truncated": write(xml[: len(xml) // 2], "cut.n42"),
        "not a format": write(b"\x89PNG\r\n" + bytes(range(256)), "picture.n42"),
        "not in RADAI's layout": tmp_path / "other.h5",
        "holds no spectra": write(b"<RadInstrumentData></RadInstrumentData>", "bare.n42"),
        "too short": write(n42({"A": (channels(seconds)[:1], 6)}), "one.n42"),
    }


def test_a_bad_file_gives_one_line_and_exit_1(bad_files, capfd):
    for cause, path in bad_files.items():
        done = command("search", path)
        assert (done.exit_code, done.stdout) == (1, "")
        (line,) = done.stderr.splitlines()
        assert str(path) in line
        assert cause in line
    assert capfd.readouterr().err == ""


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.floats(0, 1),
    st.sampled_from([b"", b"-7", b"nan", b"1e39", b"<", b"0", b"99999999"]),
    st.integers(0, 40),
)
def test_a_damaged_n42_gives_a_result_or_our_error(seconds, write, where, junk, length):
    xml = n42({"A": (channels(seconds)[:10, ::8], 48)})
    at = int(where * len(xml))
    try:
        (result,) = search_runs(write(xml[:at] + junk + xml[at + length :]), library="radai")
    except InputError as error:
        assert "survey.n42" in str(error)
    else:
        assert result.duration_s > 0
