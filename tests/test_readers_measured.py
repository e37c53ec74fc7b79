"""Measured files, against published figures, a second reader, and the energies of known lines."""

import re

import numpy as np
import pytest
import SpecUtils
from reading_tools import events_of, raw_rows

from gammasift import InputError, read
from gammasift.pipelines.describing import describe

LIBRA = "listmode/compass_csv_NaI_LIBRA/"
# For each run: counts, real seconds and live seconds, as published or as counted separately.
EXPECTED = {
    "formats/iec61455/*": [(74_305_419, 3600, 3564)],
    "formats/npes_json/example1.json": [(60_800, 86_843, 86_843)],
    "formats/npes_json/example2.json": [(154_633, 1, 1)] * 2,
    "spectra/AtomSpectra/*.txt": [(86_934, 5739.3, 5739.3)],
    "listmode/compass_bin_LaBr3/*.BIN": [(65_644, 44.86, 44.86), (69_149, 44.86, 44.86)],
    "listmode/compass_bin_waveforms/*": [(51, 5.1, 5.1)] * 2,
    LIBRA + "run1_Co60/*07.CSV": [(200_001, 782.85, 51.13)],
    LIBRA + "run1_Co60/*_1.CSV": [(100_001, 25.56, 25.56)],
    LIBRA + "run1_Cs137/*.CSV": [(100_000, 2.68, 2.68)],
    LIBRA + "run1_Na22/*.CSV": [(100_000, 13.15, 13.15)],
    LIBRA + "run1_background/*.CSV": [(100_000, 4520.88, 4520.88)],
    "listmode/compass_csv_waveforms/*in.CSV": [(8, 14.3, 0.01)],
    "listmode/compass_csv_waveforms/*_1.CSV": [(2, 0, 0)],
    "listmode/ortec_lis/*": [(467_295, 317.1, 300)],
    "listmode/*.h5": [(879_219, 300, 300), (1_294_221, 300, 300)],
    "surveys/CsI_Radiacode/*.rcspg": [(249_362, 43_512.5, 43_510)],
    "surveys/CsI_Radiacode/*.ndjson": [(1_430_769, 152.1, 142)],
    "surveys/NaI_4x4x16_airborne_IRIS/*.csv": [(12_591_335, 3000, 2998.3)],
    "surveys/NaI_drone_DRONES-G/*.csv": [(158_689, 1558, 1534)],
}
NO_DATA = re.compile(r"\.info$|PEI_header")
NO_UNIT = "listmode/two_column_txt/gui_test_data_tlist.txt"


def only(outside, pattern):
    (path,) = outside("").glob(pattern)
    return path


@pytest.mark.parametrize("pattern", EXPECTED)
def test_counts_and_times(outside, pattern):
    totals = [describe(recording).totals for recording in read(only(outside, pattern))]
    found = np.array([(one.counts, one.duration_s, one.live_s) for one in totals])
    assert found == pytest.approx(np.array(EXPECTED[pattern]), abs=0.06)


def test_a_time_without_a_unit_names_the_option(outside):
    with pytest.raises(InputError, match="--time-unit"):
        read(outside(NO_UNIT))
    time_ns, channel, _ = events_of(read(outside(NO_UNIT), time_unit="us")[0])
    own_channel, own_us = np.loadtxt(outside(NO_UNIT)).T
    assert np.array_equal(time_ns, np.sort(own_us) * 1000)
    assert channel.sum() == own_channel.sum()


def assert_as_specutils_reads(path):
    file = SpecUtils.SpecFile()
    file.loadFile(str(path), SpecUtils.ParserType.Auto)
    spectra = [one for one in file.measurements() if one.numGammaChannels() >= 64]
    (recording,) = read(path)
    parts = [describe(one).totals for one in (recording, recording.background) if one]
    # Detectors that are summed in keV lose their overflow, and what lies beyond the common range.
    counts = sum(one.gammaCountSum() for one in spectra)
    assert sum(one.counts for one in parts) == pytest.approx(
        counts, rel=1e-6 if recording.raw else 0.01
    ), path
    if recording.timed:
        live_s = sum(one.liveTime() or one.realTime() for one in spectra)
        live_s /= len({one.detectorName() for one in spectra})
        # For Radiacode's files SpecUtils adds a dead time of its own estimating.
        tolerance = 0.05 if "XML" in recording.format else 1e-6 if recording.raw else 0.01
        assert sum(one.live_s for one in parts) == pytest.approx(live_s, rel=tolerance), path


def assert_as_numpy_reads(path):
    kev, *columns = np.loadtxt(path, delimiter=",", skiprows=1).T
    (recording,) = read(path)
    for own, column in zip(filter(None, (recording, recording.background)), columns, strict=True):
        rows = raw_rows(own)
        assert (rows.live_s[0], rows.time_edges_s[-1]) == tuple(column[:2]), path
        assert np.array_equal(rows.counts[0, 2:], column[2:]), path
        assert own.calibration.kev(np.arange(len(kev)) + 0.5) == pytest.approx(kev, abs=0.011)


def test_every_other_file_agrees_with_a_second_reader(outside):
    folders = [outside(name) for name in ("formats", "listmode", "spectra", "surveys")]
    paths = {path for folder in folders for path in folder.rglob("*") if path.is_file()}
    paths -= {outside(NO_UNIT), *(only(outside, pattern) for pattern in EXPECTED)}
    assert len(paths) > 250
    for path in sorted(paths):
        if NO_DATA.search(path.name):
            with pytest.raises(InputError, match=r"CoMPASS's run summary|Pico Envirotec header"):
                read(path)
        elif path.parent.name == "HPGe_gammadb":
            assert_as_numpy_reads(path)
        else:
            assert_as_specutils_reads(path)


def peak(counts, axis, near, width):
    for _ in range(5):
        inside = np.abs(axis - near) <= width
        near = np.average(axis[inside], weights=(counts[inside] - counts[inside].min()) ** 2)
    return near


@pytest.mark.parametrize(
    ("name", "line_kev", "width_kev", "within_kev"),
    [
        ("spectra/HPGe_gammadb/Ba-133.csv", 81.0, 1, 0.1),
        ("spectra/HPGe_LBNL/Mendocino_07-10-13_Acq-10-10-13.Spe", 1460.82, 3, 0.1),
        ("spectra/HPGe_ORTEC_portal/ba133_source_640s_20100317.n42", 356.01, 2, 0.4),
        ("formats/ortec_spc/Alcatraz14.Spc", 609.31, 2, 0.4),
        ("formats/canberra_cnf/background_8.CNF", 609.31, 3, 1),
        ("formats/pcf/drf_cal_NaI_cs137.pcf", 661.66, 50, 2),
        ("spectra/AtomSpectra/Cs137_0_sm.xml", 661.66, 50, 3),
        ("spectra/CsI_Radiacode_ckuethe/Ba133_a.xml", 356.01, 30, 5),
        ("surveys/CsI_Radiacode/K40.rcspg", 1460.82, 90, 30),
    ],
)
def test_known_lines_fall_at_their_energies(outside, name, line_kev, width_kev, within_kev):
    rows = next(read(outside(name))[0].chunks())
    centres_kev = (rows.energy_edges_kev[1:] + rows.energy_edges_kev[:-1]) / 2
    found_kev = peak(rows.counts.sum(axis=0), centres_kev, line_kev, width_kev)
    assert found_kev == pytest.approx(line_kev, abs=within_kev)


def test_lines_in_events_and_raw_channels(outside):
    (barium,) = read(only(outside, "listmode/ortec_lis/*"))
    kev = np.concatenate([chunk.energy_kev for chunk in barium.chunks()])
    assert np.median(kev[np.abs(kev - 356) < 3]) == pytest.approx(356.01, abs=0.3)
    codes = events_of(read(only(outside, LIBRA + "run1_Cs137/*.CSV"))[0])[1]
    assert peak(np.bincount(codes), np.arange(codes.max() + 1), 900, 80) == pytest.approx(
        926, abs=5
    )
    (flight,) = read(only(outside, "surveys/NaI_4x4x16_airborne_IRIS/*.csv"))
    potassium = peak(raw_rows(flight).counts.sum(axis=0), np.arange(512), 245, 15)
    assert potassium == pytest.approx(249, abs=1)
    assert len(flight.track.times_s) == 3000
