from datetime import datetime, timedelta

import numpy as np
import pytest
import writers
from helpers import n42
from reading_tools import noted, raw_rows
from writers import survey

from gammasift import InputError

ROWS = writers.rows(20)
SECONDS = np.arange(len(ROWS))
WITH_GAP = np.where(SECONDS < 8, SECONDS, SECONDS + 30)


def gaps_s(recording):
    rows = raw_rows(recording)
    return [tuple(rows.time_edges_s[at : at + 2]) for at in np.flatnonzero(rows.live_s == 0)]


def stamps(spelling):
    start = datetime(2024, 3, 26, 23, 59, 55)
    return [f"{start + timedelta(seconds=int(second)):{spelling}}" for second in WITH_GAP]


@pytest.mark.parametrize(
    "clock",
    [
        {"Epoch": 1_700_000_000 + WITH_GAP},
        {"timestamp": (1_700_000_000 + WITH_GAP) * 1000},
        {"Time (ms)": WITH_GAP * 1000},
        {"time": 45_377 + WITH_GAP / 86_400},
        {"DateTime": stamps("%Y-%m-%dT%H:%M:%SZ")},
        {"Date": stamps("%d.%m.%Y"), "Time": stamps("%H:%M:%S")},
        {"Time": stamps("%m/%d/%Y %I:%M:%S %p")},
        {"Epoch": ["1.55E+09"] * len(ROWS), "RECS": WITH_GAP + 1},
    ],
    ids=range(8),
)
def test_a_surveys_clock_in_any_spelling(reader, clock):
    recording = reader.run(survey(ROWS, **clock))
    rows = raw_rows(recording)
    assert np.array_equal(rows.counts[rows.live_s > 0], ROWS)
    assert gaps_s(recording) == [pytest.approx((8, 38), abs=1e-3)]


def test_a_clock_in_no_clear_unit_names_the_option(reader):
    content = survey(ROWS, time=SECONDS * 500)
    with pytest.raises(InputError, match="--time-unit"):
        reader.run(content)
    assert raw_rows(reader.run(content, time_unit="ms")).time_edges_s[-1] == 10


@pytest.mark.parametrize(
    "live",
    [{"LiveTime": 900}, {"live_s": 0.9}, {"TL1_µs": 850_000, "TL2_µs": 950_000}],
    ids=range(3),
)
def test_live_time_in_a_table(reader, live):
    columns = {name: [value] * len(ROWS) for name, value in live.items()}
    content = survey(ROWS, time_s=SECONDS, **columns).decode().encode("latin-1")
    assert raw_rows(reader.run(content)).live_s == pytest.approx(0.9)


def test_rows_of_zeros_are_a_dropout_only_where_chance_fails(reader):
    silent = ROWS * (SECONDS != 5)[:, None]
    assert gaps_s(reader.run(survey(silent, time_s=SECONDS))) == [(5, 6)]
    assert gaps_s(reader.run(survey((silent > 290) * 1, time_s=SECONDS))) == []


def test_impossible_gps_fixes_are_left_out(reader):
    latitude, longitude = 50 + SECONDS / 1e4, np.full(len(ROWS), 14.5)
    latitude[[2, 5, 9]], longitude[[2, 12]] = (0, 999, 12.3), (0, -200)
    fix = (SECONDS != 15) * 1
    recording = reader.run(survey(ROWS, time_s=SECONDS, Lat=latitude, Lon=longitude, GPSFix=fix))
    assert np.array_equal(recording.track.times_s - 0.5, np.delete(SECONDS, [2, 5, 9, 12, 15]))
    assert noted(recording, "3 impossible GPS")


@pytest.mark.parametrize("date", [b"2025-13-45", b"1970-01-01", b"2025-05-09", b"9999-05-01"])
def test_an_impossible_date_costs_nothing(reader, date):
    content = n42({"A": (ROWS, 24)}).replace(b"2025-05-01T12:00:07", date + b"T12:00:07")
    rows = raw_rows(reader.run(content))
    assert np.array_equal(rows.time_edges_s, np.arange(len(ROWS) + 1))
    assert np.array_equal(rows.counts, ROWS)


def test_each_spectrometer_of_a_table_is_a_run(reader):
    down, up = survey(ROWS, "down_", t=SECONDS), survey(ROWS // 2, "up_")
    pairs = zip(down.splitlines(), up.splitlines(), strict=True)
    runs = reader.runs(b"\n".join(map(b",".join, pairs)))
    assert [raw_rows(one).counts.sum() for one in runs] == [ROWS.sum(), (ROWS // 2).sum()]


def test_channels_named_by_number_alone_and_a_row_of_totals(reader):
    content = survey(np.vstack([ROWS, ROWS.sum(axis=0)]), "", time=[*SECONDS, "Total"])
    assert np.array_equal(raw_rows(reader.run(content)).counts, ROWS)


def test_a_radiacode_spectrogram(reader):
    counts = ROWS * (np.arange(ROWS.shape[1]) < 90 + SECONDS[:, None])
    recording = reader.run(writers.spectrogram(counts))
    assert np.array_equal(raw_rows(recording).counts, counts)
    assert raw_rows(recording).time_edges_s == pytest.approx(10 * np.arange(21), abs=1e-3)
    assert recording.calibration.kev(np.array(50.5)) == pytest.approx(597.5)
    assert "RadiaCode" in recording.description


def test_a_radiacode_log_is_cumulative_and_may_be_reset(reader):
    totals = np.vstack([ROWS[:12].cumsum(axis=0), ROWS[12:].cumsum(axis=0)])
    content = writers.radiacode_log(totals, [*range(1, 13), *range(1, 9)])
    rows = raw_rows(
        reader.run(b'{"timestamp": 1.7e9, "serial_number": "x", "dose": 1}\n' + content)
    )
    assert np.array_equal(rows.counts, ROWS[1:])
    assert np.array_equal(rows.live_s, np.ones(19))
