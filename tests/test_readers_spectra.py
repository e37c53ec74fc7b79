import gzip
import json

import numpy as np
import pytest
import SpecUtils
import writers
from reading_tools import noted, raw_rows
from writers import SCALE, lines, n42_spectra, table

from gammasift import InputError

COUNTS = writers.spectrum()
CHANNEL = np.arange(len(COUNTS))
CENTRES_KEV = np.polyval(SCALE[::-1], CHANNEL)
NOON = "2024-03-26T12:00:00Z"
WITH_POLYNOMIAL = [
    writers.spe,
    writers.lsrm,
    writers.iec,
    writers.atomspectra,
    writers.result_xml,
    writers.npes,
]


def centres_kev(recording):
    return recording.calibration.kev(CHANNEL + 0.5)


@pytest.mark.parametrize("write", WITH_POLYNOMIAL)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_spectrum_is_read_by_its_content(reader, write, pack):
    recording = reader.run(pack(write(COUNTS)), "misleading.n42")
    assert np.array_equal(raw_rows(recording).counts, [COUNTS])
    assert raw_rows(recording).time_edges_s[-1] == 300
    assert centres_kev(recording) == pytest.approx(CENTRES_KEV, abs=1e-3)


@pytest.mark.parametrize(
    "kind", ["Chn", "Cnf", "Pcf", "SpcAscii", "SpcBinaryInt", "N42_2006", "Txt", "Uri", "Csv"]
)
def test_what_specutils_writes_is_read(reader, kind):
    file = SpecUtils.SpecFile()
    file.loadFile(str(reader.save(writers.spe(COUNTS))), SpecUtils.ParserType.SpeIaea)
    with (reader.folder / "copy").open("wb") as copy:
        file.writeToStream(copy, [1], [""], getattr(SpecUtils.SaveSpectrumAsType, kind))
    recording = reader.run((reader.folder / "copy").read_bytes())
    assert np.array_equal(raw_rows(recording).counts[0, :-2], COUNTS[:-2])
    assert centres_kev(recording) == pytest.approx(CENTRES_KEV, abs=6.5)


@pytest.mark.parametrize("write", WITH_POLYNOMIAL)
@pytest.mark.parametrize("coefficients", [(0, 0, 0), (0, 1, 0), (0, 12, -0.1)])
def test_a_zero_placeholder_or_falling_scale_is_no_scale(reader, write, coefficients):
    recording = reader.run(write(COUNTS, coefficients))
    assert recording.calibration is None
    assert raw_rows(recording).counts.sum() == COUNTS.sum()
    with pytest.raises(InputError, match="--calibration"):
        next(recording.chunks())


@pytest.mark.parametrize("write", [one for one in WITH_POLYNOMIAL if one is not writers.iec])
def test_a_quartic_scale_keeps_all_its_terms(reader, write):
    quartic = (2, 11, 0.004, -2e-5, 6e-8)
    expected_kev = np.polyval(quartic[::-1], CHANNEL)
    assert centres_kev(reader.run(write(COUNTS, quartic))) == pytest.approx(expected_kev, abs=0.01)


def test_npes_version_1_holds_its_spectrum_at_the_top(reader):
    (package,) = json.loads(writers.npes(COUNTS))["data"]
    content = json.dumps({"schemaVersion": "NPESv1", **package}).encode()
    assert np.array_equal(raw_rows(reader.run(content)).counts, [COUNTS])


def test_points_may_take_the_place_of_coefficients(reader):
    iec = writers.iec(COUNTS, (0, 0), pairs=[(60, 5), (1200, 100)])
    for content in (iec, writers.amptek(COUNTS), writers.phd(COUNTS), writers.phd(COUNTS, first=0)):
        recording = reader.run(content)
        assert centres_kev(recording) == pytest.approx(12 * CHANNEL, abs=1e-6)
        assert np.array_equal(raw_rows(recording).counts, [COUNTS])
        assert raw_rows(recording).live_s[0] == 295


@pytest.mark.parametrize("write", [writers.amptek, writers.phd])
def test_a_gain_code_or_a_nominal_span_is_no_scale(reader, write):
    assert reader.run(write(COUNTS, points=())).calibration is None


def test_an_energy_column_takes_the_place_of_coefficients(reader):
    rounded = reader.run(table("Energy (MeV),Counts", (CENTRES_KEV / 1e3).round(4), COUNTS))
    assert centres_kev(rounded) == pytest.approx(CENTRES_KEV, abs=0.02)
    edges_kev = np.geomspace(20, 3000, len(COUNTS) + 1)
    uneven = reader.run(table("lower_edge_keV,counts", edges_kev[:-1], COUNTS))
    assert next(uneven.chunks()).energy_edges_kev == pytest.approx(edges_kev[:-1])
    listed = f"<EnergyBoundaryValues>{' '.join(map(str, edges_kev))}</EnergyBoundaryValues>"
    n42 = reader.run(n42_spectra(("Foreground", NOON, [COUNTS]), scale=listed))
    assert next(n42.chunks()).energy_edges_kev == pytest.approx(edges_kev[:-1])


def test_energies_in_no_clear_unit_name_the_option(reader):
    content = table("energy,counts", (CENTRES_KEV + 11) / 1e3, COUNTS)
    with pytest.raises(InputError, match="--energy-unit"):
        reader.run(content)
    assert centres_kev(reader.run(content, energy_unit="MeV")) == pytest.approx(CENTRES_KEV + 11)


@pytest.mark.parametrize("axis", ["channel", "energy_keV"])
def test_empty_bins_may_be_blank_or_left_out(reader, axis):
    counts = np.where((CHANNEL % 7 == 4) | (CHANNEL // 10 == 20), 0, COUNTS + 1)
    values, header = CHANNEL if axis == "channel" else 12.0 * CHANNEL + 6, f"{axis},counts"
    blank = table(header, values, [one or "" for one in counts])
    for content in (blank, table(header, values[counts > 0], counts[counts > 0])):
        assert np.array_equal(raw_rows(reader.run(content)).counts, [counts])


def test_the_overflow_channel_stays_out_of_the_energies(reader):
    recording = reader.run(writers.result_xml(np.append(COUNTS[:-1], 10**6)))
    assert raw_rows(recording).counts[0, -1] == 10**6
    assert next(recording.chunks()).counts.sum() == COUNTS[:-1].sum()


def test_a_long_spectrum_keeps_every_channel_and_count(reader):
    counts = writers.spectrum(32_768) + 2**25
    recording = reader.run(writers.npes(counts, (0, 0.1)))
    assert np.array_equal(raw_rows(recording).counts, [counts])


@pytest.mark.parametrize(
    ("times", "live_s", "timed"), [("0 300", 300, True), ("295 0", 295, True), ("0 0", 1, False)]
)
def test_a_zero_or_missing_live_time(reader, times, live_s, timed):
    recording = reader.run(writers.spe(COUNTS, times=times))
    assert (raw_rows(recording).live_s[0], recording.timed) == (live_s, timed)


@pytest.mark.parametrize("encoding", ["utf-8", "latin-1"])
def test_header_text_outside_ascii(reader, encoding):
    recording = reader.run(writers.spe(COUNTS, title="NaI Müller µSv").decode().encode(encoding))
    assert raw_rows(recording).counts.sum() == COUNTS.sum()
    assert encoding != "utf-8" or "Müller" in recording.description


def test_two_vendors_share_the_spe_ending(reader):
    iaea, lsrm = (reader.run(write(COUNTS), "a.spe") for write in (writers.spe, writers.lsrm))
    assert (iaea.format, lsrm.format) == ("IAEA SPE", "LSRM SPE")
    assert centres_kev(lsrm) == pytest.approx(centres_kev(iaea), abs=1e-3)


def test_a_stored_background_is_no_run(reader):
    other = writers.spectrum(seed=1)
    for content in (
        writers.result_xml(COUNTS, background=other),
        writers.npes(COUNTS, background=other),
        n42_spectra(("Background", NOON, [other]), ("Foreground", NOON, [COUNTS])),
        table("keV,background,counts", CENTRES_KEV, other, COUNTS),
    ):
        recording = reader.run(content)
        assert np.array_equal(raw_rows(recording).counts, [COUNTS])
        assert np.array_equal(next(recording.background.chunks()).counts, [other[:-1]])


def test_several_spectra_in_one_n42_measurement_are_summed(reader):
    recording = reader.run(n42_spectra(("Foreground", NOON, [COUNTS, 2 * COUNTS])))
    assert np.array_equal(raw_rows(recording).counts, [3 * COUNTS])
    assert raw_rows(recording).live_s == pytest.approx([295])


def test_detectors_without_scales_are_not_summed(reader):
    runs = reader.runs(n42_spectra(("Foreground", NOON, [COUNTS, 2 * COUNTS]), scale=""))
    assert [raw_rows(one).counts.sum() / COUNTS.sum() for one in runs] == [1, 2]


def test_one_spectrum_on_two_scales_is_counted_once(reader):
    narrow = (
        b'<EnergyCalibration id="n"><CoefficientValues>0 4</CoefficientValues></EnergyCalibration>'
    )
    content = n42_spectra(("Foreground", NOON, [COUNTS, COUNTS]))
    content = content.replace(b"<RadMeasurement ", narrow + b"<RadMeasurement ")
    content = content.replace(
        b'"d1" energyCalibrationReference="c"', b'"d0" energyCalibrationReference="n"'
    )
    recording = reader.run(content)
    assert raw_rows(recording).counts.sum() == COUNTS.sum()
    assert recording.calibration.coefficients == (0, 12)


def test_an_spe_file_that_starts_above_channel_zero(reader):
    recording = reader.run(writers.spe(COUNTS[10:]).replace(b"0 245", b"10 255"))
    assert np.array_equal(raw_rows(recording).counts[0, 10:], COUNTS[10:])
    assert centres_kev(recording) == pytest.approx(CENTRES_KEV, abs=1e-3)


def test_unrelated_spectra_are_separate_runs(reader):
    days = [("Foreground", f"2024-03-2{day}T12:00:00Z", [COUNTS]) for day in (1, 2)]
    joined = 2 * table("Energy, Data", 12 * CHANNEL, COUNTS)
    for content in (n42_spectra(*days), writers.npes(COUNTS, packages=2), joined):
        runs = reader.runs(content)
        assert [(one.run, raw_rows(one).counts.shape) for one in runs] == [
            (0, (1, 256)),
            (1, (1, 256)),
        ]


def test_many_n42_spectra_are_a_series_only_if_they_join(reader):
    for step_min, runs in ((5, 1), (8, 6)):
        starts = [f"2024-03-26T12:{step_min * at:02}:00Z" for at in range(6)]
        content = n42_spectra(*(("Foreground", start, [COUNTS]) for start in starts))
        assert len(reader.runs(content)) == runs


def test_times_kept_in_the_first_two_channels(reader):
    for content in (
        lines(295, 300, *COUNTS[2:]),
        lines(295, 300, *COUNTS),
        table("energy_keV,counts", CENTRES_KEV, [295, 300, 0, *COUNTS[3:]]),
    ):
        recording = reader.run(content, "a.csv" if b"keV" in content else "a.tka")
        assert np.array_equal(raw_rows(recording).counts[0, 3:], COUNTS[3:])
        assert (raw_rows(recording).counts[0, 0], raw_rows(recording).live_s[0]) == (0, 295)
        assert noted(recording, "live and real seconds")


def test_times_in_title_lines(reader):
    titles = lines("Live time (s):,295.5", "Real time (s):,300")
    for body in (
        table("Channel,Counts", CHANNEL, COUNTS) + lines(f"Total,{COUNTS.sum()}"),
        table("", CHANNEL, COUNTS),
        lines("Detector 7", *COUNTS),
    ):
        rows = raw_rows(reader.run(titles + body))
        assert (rows.live_s[0], rows.time_edges_s[-1]) == (295.5, 300)
        assert np.array_equal(rows.counts, [COUNTS])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (table("keV,counts", CENTRES_KEV, COUNTS - 9), "negative"),
        (table("keV,cps", CENTRES_KEV, COUNTS / 300), "no column of counts"),
        (table("", CENTRES_KEV, COUNTS, COUNTS), "add a header"),
        (table("keV,counts", CENTRES_KEV, 0 * COUNTS), "no counts"),
        (writers.iec(COUNTS)[:-200], "truncated"),
        (writers.atomspectra(COUNTS)[:-200], "truncated"),
        (writers.spe(COUNTS)[:-300], "truncated"),
        (writers.result_xml(COUNTS)[:-200], "truncated"),
        (writers.npes(COUNTS)[:-200], "truncated"),
        (gzip.compress(writers.spe(COUNTS))[:-20], "truncated"),
        (table("channel,counts", CHANNEL, COUNTS).decode().encode("utf-16"), "UTF-16"),
        (b"PK\x03\x04" + bytes(99), "zip archive or a workbook"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(reader, content, cause):
    with pytest.raises(InputError, match=cause):
        reader.runs(content)
