import gzip

import numpy as np
import pyarrow as pa
import pytest
import writers
from reading_tools import events_of, noted
from writers import compass_bin, compass_csv, hdf5_file, parquet_file, table

from gammasift import InputError, SettingError
from gammasift.binning.rows import join
from gammasift.io import columns, event_order
from gammasift.pipelines.reading import rows_of

TIME_US, CODE = writers.pulses(1000)
KEV = CODE + 0.25
STEPS_US = np.diff(TIME_US, prepend=0)
TURNS = np.arange(len(CODE)) % 2
BY_INPUT = np.argsort(TURNS, kind="stable")


def assert_events(recording, heights, time_us=TIME_US):
    time_ns, own_heights, _ = events_of(recording)
    assert np.array_equal(time_ns, time_us * 1000)
    assert own_heights == pytest.approx(heights)


@pytest.fixture
def small_blocks(monkeypatch):
    """Small files then take the path of large ones: many blocks, PyArrow, a sliding window."""
    monkeypatch.setattr(columns, "BLOCK_BYTES", 1500)
    monkeypatch.setattr(columns, "_LEAST_ARROW_BYTES", 1)
    for name, events in (("WINDOW", 300), ("PIECE", 100), ("_LEAST_PIECE", 30)):
        monkeypatch.setattr(event_order, f"{name}_EVENTS", events)


IN_KEV = {
    "seconds": table("time_s,energy_keV", TIME_US / 1e6, KEV),
    "reversed": table("id,Energy [MeV],Time (µs)", range(len(KEV)), KEV / 1e3, TIME_US),
    "intervals": table("dt_us\tEnergyKeV", STEPS_US, KEV, separator="\t"),
    "spaces": table("t_us   E_keV", TIME_US, KEV, separator="   "),
    "indented": b" " + table("t_us E_keV", TIME_US, KEV, separator=" ").replace(b"\n", b"\n "),
    "competition": table("", STEPS_US, KEV),
    "gzip": gzip.compress(table("", STEPS_US, KEV)),
    "calibrated CoMPASS": compass_csv(TIME_US, CODE, TURNS, calibrated=KEV),
    "Parquet": parquet_file(label=["a"] * len(KEV), time_ns=TIME_US * 1000, energy_kev=KEV),
    "typed Parquet": parquet_file(t=pa.array(TIME_US, pa.duration("us")), energy_ev=KEV * 1e3),
    "HDF5": hdf5_file({"a/time": TIME_US, "a/energy": KEV}, {"a/time": "us", "a/energy": "keV"}),
    "compound": hdf5_file({"hits": np.rec.fromarrays([TIME_US, KEV], names="time_us,e_kev")}),
}
IN_CHANNELS = {
    "table": table("timestamp_us,adc", TIME_US, CODE),
    "CSV": compass_csv(TIME_US, CODE),
    "CSV continuation": compass_csv(TIME_US, CODE, header=False),
    "CSV waveforms": compass_csv(TIME_US, CODE, waveform=70),
    "CSV placeholder": compass_csv(TIME_US, CODE, calibrated=CODE * 1.0),
    "BIN": compass_bin(TIME_US, CODE),
    "BIN waveforms": compass_bin(TIME_US, CODE, TURNS, waveforms=True),
    "gzipped BIN": gzip.compress(compass_bin(TIME_US, CODE)),
    "LIS": writers.lis(TIME_US, CODE),
}


@pytest.mark.parametrize("name", [*IN_KEV, *IN_CHANNELS])
@pytest.mark.parametrize("large", [False, True])
def test_every_format_gives_the_same_events(reader, name, large, request):
    if large:
        request.getfixturevalue("small_blocks")
    recording = reader.run((IN_KEV | IN_CHANNELS)[name])
    assert (recording.raw is None) == (name in IN_KEV)
    assert_events(recording, KEV if name in IN_KEV else CODE)


def test_an_event_without_an_energy_still_moves_the_clock(reader):
    recording = reader.run(table("dt_us,kev", STEPS_US, ["", *KEV[1:]]))
    assert_events(recording, KEV[1:], TIME_US[1:])
    assert noted(recording, "left out")


def test_times_since_1970_keep_their_nanoseconds(reader):
    time_ns = 1_700_000_000_000_000_001 + TIME_US * 1000
    own_ns, _, live_s = events_of(reader.run(table("time_ns,energy_kev", time_ns, KEV)))
    assert np.array_equal(own_ns, time_ns)
    assert live_s == pytest.approx((TIME_US[-1] - TIME_US[0]) / 1e6)


def test_times_written_as_dates(reader):
    stamps = np.datetime64("2024-03-26T23:59:55") + TIME_US.astype("timedelta64[us]")
    for texts in (stamps, [f"3/26/2024 {str(one)[11:]}" for one in stamps]):
        time_ns, _, _ = events_of(reader.run(table("time,energy_kev", texts, KEV)))
        assert np.diff(time_ns) == pytest.approx(STEPS_US[1:] * 1000, abs=500)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (table("", CODE, TIME_US // 2, separator="\t\t"), {"time_unit": "2us"}),
        (table("time,energy", TIME_US // 2 * 2, CODE), {"time_unit": "us", "energy_unit": "keV"}),
        (table("t_us,a_keV,b_keV", TIME_US // 2 * 2, KEV, CODE), {"energy_column": "B_keV"}),
        (table("t_us,cpu_time_s,keV", TIME_US // 2 * 2, KEV, CODE), {"time_column": "1"}),
    ],
    ids=range(4),
)
def test_what_is_ambiguous_names_the_option_that_settles_it(reader, content, options):
    with pytest.raises(InputError) as caught:
        reader.runs(content)
    assert all(f"--{name.replace('_', '-')}" in str(caught.value) for name in options)
    assert_events(reader.run(content, **options), CODE, TIME_US // 2 * 2)


@pytest.mark.parametrize("option", ["time_unit", "energy_unit", "digitiser_channel"])
def test_an_option_that_makes_no_sense_is_misuse(reader, option):
    with pytest.raises(SettingError, match=option.replace("_", "-")):
        reader.runs(IN_KEV["seconds"], **{option: "furlong"})


def test_intervals_under_the_name_of_times_are_refused(reader):
    with pytest.raises(InputError, match="look like intervals"):
        reader.runs(table("time_us,energy_kev", STEPS_US, KEV))


@pytest.mark.parametrize("write", [compass_csv, compass_bin])
def test_a_continuation_is_joined_and_the_time_between_is_not_live(reader, write):
    later_us = TIME_US + 700 * 10**6
    reader.save(write(later_us, CODE, header=False), "run_1.csv")
    reader.save(write(TIME_US, CODE), "run_2.csv")  # has a header, so it is another run
    recording = reader.run(write(TIME_US, CODE), "run.csv")
    assert_events(recording, np.tile(CODE, 2), np.append(TIME_US, later_us))
    assert events_of(recording)[2] == pytest.approx(2 * TIME_US[-1] / 1e6, abs=0.1)
    assert_events(reader.run(write(later_us, CODE, header=False), "run_1.csv"), CODE, later_us)


@pytest.mark.parametrize("write", [compass_csv, compass_bin])
def test_events_out_of_order_across_inputs_are_merged(reader, write):
    assert_events(reader.run(write(TIME_US[BY_INPUT], CODE[BY_INPUT], TURNS[BY_INPUT])), CODE)


def test_inputs_with_different_gains_are_separate_runs(reader):
    code = CODE * (1 + TURNS)
    content = compass_bin(TIME_US, code, 3 + TURNS)
    first, second = reader.runs(content)
    assert_events(first, code[::2], TIME_US[::2])
    assert (second.run, noted(second, "input 4 of 3, 4")) == (1, True)
    assert_events(reader.run(content, digitiser_channel="4"), code[1::2], TIME_US[1::2])
    assert_events(reader.run(content, digitiser_channel="all"), code)
    with pytest.raises(InputError, match="which has 3, 4"):
        reader.everything(content, digitiser_channel="0")


def test_disorder_is_sorted_within_the_window_and_refused_beyond(reader, small_blocks):
    near = np.argsort(np.arange(len(KEV)) + np.random.default_rng(0).uniform(0, 200, len(KEV)))
    assert_events(reader.run(table("time_us,energy_kev", TIME_US[near], KEV[near])), KEV)
    with pytest.raises(InputError, match="out of order"):
        reader.everything(table("time_us,energy_kev", TIME_US[BY_INPUT], KEV[BY_INPUT]))


@pytest.mark.parametrize("large", [False, True])
def test_a_counter_that_wraps(reader, large, request):
    if large:
        request.getfixturevalue("small_blocks")
    shown_us = TIME_US % 2**21
    for header, shown in (("time_us", shown_us), ("time_s", shown_us / 1e6)):
        recording = reader.run(table(f"{header},energy_kev", shown, KEV))
        assert_events(recording, KEV)
        assert noted(recording, "wraps every 2.09715 s")


def test_each_input_wraps_by_itself(reader):
    shown = (TIME_US % 2**22).astype(np.uint32)
    content = parquet_file(time_us=shown[BY_INPUT], kev=KEV[BY_INPUT], detector=TURNS[BY_INPUT])
    assert_events(reader.run(content), KEV)


def test_a_clock_that_is_reset_is_noted(reader):
    recording = reader.run(table("time_us,energy_kev", TIME_US % 3_100_000, KEV))
    assert len(events_of(recording)[0]) == len(KEV)
    assert noted(recording, "step back")


@pytest.mark.parametrize("wild_us", [0, 10**12, 10**15, 2**63 - 1])
@pytest.mark.parametrize("row", [0, 700, -1])
def test_one_wild_time_costs_one_event(reader, small_blocks, wild_us, row):
    time_us = TIME_US + 10**10
    shown_us = time_us.copy()
    shown_us[row] = wild_us
    recording = reader.run(table("time_us,energy_kev", shown_us, KEV))
    assert_events(recording, np.delete(KEV, row), np.delete(time_us, row))
    assert noted(recording, "left out")
    assert len(join(list(rows_of(recording))).live_s) < 30


def test_live_time_follows_the_list_files_own_clock(reader):
    content = writers.lis(TIME_US, CODE, lambda second: 0.9 if second < 5 else 0.6)
    rows = join(list(rows_of(reader.run(content))))
    assert rows.live_s[:20] == pytest.approx([0.45] * 10 + [0.3] * 10, abs=0.002)
    assert rows.counts.sum() == ((CODE * 0.75 > 10) & (CODE * 0.75 < 3000)).sum()


def test_each_group_of_an_hdf5_file_is_a_run(reader):
    datasets = {f"{one}/{name}": TIME_US for one in "ab" for name in ("time_us", "adc")}
    content = hdf5_file(datasets | {"b/adc": CODE})
    assert [one.run for one in reader.runs(content)] == [0, 1]
    assert_events(reader.run(content, energy_column="b/adc"), CODE)


def test_a_bad_line_far_into_a_file_is_named(reader, small_blocks):
    lines = IN_KEV["seconds"].splitlines(keepends=True)
    lines[900] = b"7.5,lots\n"
    with pytest.raises(InputError, match="line 901: 'lots' is not a number"):
        reader.everything(b"".join(lines))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (IN_CHANNELS["BIN"][:-3], "CoMPASS BIN file is truncated"),
        (IN_CHANNELS["BIN waveforms"][:-3], "CoMPASS BIN file is truncated"),
        (IN_CHANNELS["LIS"][:-3], "ORTEC list file is truncated"),
        (writers.lis(TIME_US, CODE, style=4), "ORTEC list files .* style 4"),
        (IN_KEV["Parquet"][:-9], "Parquet file is damaged"),
        (IN_KEV["seconds"].replace(b".", b","), "more cells"),
        (hdf5_file({"time_s": TIME_US, "kev": KEV[1:]}), "differ in length"),
        (table("time_s,energy_kev", TIME_US * 10**5, KEV), "--time-unit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(reader, content, cause):
    with pytest.raises(InputError, match=cause):
        reader.everything(content)
