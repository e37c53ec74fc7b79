"""Small files in each format that gammasift reads, as bytes."""

import io
import json
import struct

import h5py
import numpy as np
import pyarrow as pa
from pyarrow import parquet

SCALE = (-5.0, 12.0, 0.001)


def spectrum(channels=256, seed=0):
    channel = np.arange(channels)
    peak = 400 * np.exp(-0.5 * ((channel - channels // 5) / 2) ** 2)
    counts = np.random.default_rng(seed).poisson(300 * np.exp(-6 * channel / channels) + peak + 2)
    counts[:2] = 0
    return counts


def rows(count=12, channels=128):
    return np.array([spectrum(channels, seed) for seed in range(count)])


def pulses(count=400, seed=0, rate_per_s=100):
    """Whole microseconds, and whole channels."""
    rng = np.random.default_rng(seed)
    steps_us = 1 + rng.exponential(1e6 / rate_per_s, count).astype(np.int64)
    return np.cumsum(steps_us), 20 + rng.exponential(300, count).astype(np.int64) % 4000


def lines(*parts):
    return "".join(f"{part}\n" for part in parts).encode()


def table(header, *columns, separator=","):
    body = (separator.join(map(str, row)) for row in zip(*columns, strict=True))
    return lines(*[header] * bool(header), *body)


def survey(counts, prefix="ch", **metadata):
    names = [*metadata, *(f"{prefix}{number}" for number in range(1, counts.shape[1] + 1))]
    return table(",".join(names), *metadata.values(), *counts.T)


def spe(counts, coefficients=SCALE, times="295 300", title="A sample"):
    return lines(
        *("$SPEC_ID:", title, "$SPEC_REM:", f"DETDESC# {title}"),
        *("$DATE_MEA:", "03/26/2024 10:00:00", "$MEAS_TIM:", times),
        *("$DATA:", f"0 {len(counts) - 1}", *counts),
        *("$MCA_CAL:", len(coefficients), " ".join(map(str, coefficients)) + " keV"),
    )


def lsrm(counts, coefficients=SCALE):
    energy = ",".join(map(str, (len(coefficients) - 1, *coefficients, 0, 0)))
    header = f"SHIFR=Проба\r\nDETECTOR=NaI Гамма\r\nTLIVE=295\r\nTREAL=300\r\nENERGY={energy}\r\n"
    return (header + "SPECTR=").encode("cp1251") + counts.astype("<i4").tobytes()


def iec(counts, coefficients=SCALE, pairs=()):
    header = ["MAKER   NAI        0   0     0", f"{295:12.2f}{300:12.2f}{len(counts):6}"]
    header += ["26/03/24 10:00:00", "".join(f"{one:15.8E}" for one in coefficients)]
    header += [""] * 6 + [f"{kev:16.8E}{channel:16.8E}" for kev, channel in pairs]
    padded = np.append(counts, [0] * (-len(counts) % 5)).reshape(-1, 5)
    data = [f"{5 * at:6}" + "".join(f"{one:10}" for one in row) for at, row in enumerate(padded)]
    return lines(*(f"A004{one:64}" for one in [*header, *[""] * (58 - len(header)), *data]))


def amptek(counts, points=((10, 120), (100, 1200))):
    header = ["<<PMCA SPECTRUM>>", "GAIN - 2", "LIVE_TIME - 295.0", "REAL_TIME - 300.0"]
    scale = ["<<CALIBRATION>>", "LABEL - keV", *(f"{channel} {kev}" for channel, kev in points)]
    return lines(*header, *scale * bool(points), "<<DATA>>", *counts, "<<END>>")


def phd(counts, points=((10, 120), (100, 1200)), first=1):
    header = ["BEGIN IMS2.0", "#Acquisition", "2024/03/26 10:00:00.0 300 295", "#g_Energy"]
    scale = [f"{kev} {channel + first} 0.1" for channel, kev in points]
    starts = range(0, len(counts), 5)
    data = [" ".join(map(str, [first + at, *counts[at : at + 5]])) for at in starts]
    return lines(*header, *scale, "#g_Spectrum", f"{len(counts)} 2700", *data, "STOP")


def atomspectra(counts, coefficients=SCALE):
    header = ["FORMAT: 3", "A title", 1711447500000, 0, 0.0, 0.0, "Sample", "", 300.0]
    return lines(*header, len(counts), len(coefficients) - 1, *coefficients, *counts)


def result_xml(counts, coefficients=SCALE, background=None):
    def element(tag, values, seconds):
        terms = "".join(f"<Coefficient>{one}</Coefficient>" for one in coefficients)
        points = "".join(f"<DataPoint>{one}</DataPoint>" for one in values)
        return (
            f"<{tag}><NumberOfChannels>{len(values)}</NumberOfChannels>"
            f"<EnergyCalibration><Coefficients>{terms}</Coefficients></EnergyCalibration>"
            f"<MeasurementTime>{seconds}</MeasurementTime><Spectrum>{points}</Spectrum></{tag}>"
        )

    return lines(
        '<?xml version="1.0"?>',
        "<ResultDataFile><ResultDataList><ResultData>",
        "<DeviceConfigReference><Name>RadiaCode-102</Name></DeviceConfigReference>",
        element("EnergySpectrum", counts, 300),
        "" if background is None else element("BackgroundEnergySpectrum", background, 900),
        "</ResultData></ResultDataList></ResultDataFile>",
    )


def npes(counts, coefficients=SCALE, background=None, packages=1):
    own = {"numberOfChannels": len(counts), "measurementTime": 300, "spectrum": counts.tolist()}
    result = {"energySpectrum": own | {"energyCalibration": {"coefficients": coefficients}}}
    if background is not None:
        stored = {"measurementTime": 900, "spectrum": background.tolist()}
        result["backgroundEnergySpectrum"] = own | stored
    package = {"deviceData": {"deviceName": "Pocket"}, "resultData": result}
    return json.dumps({"schemaVersion": "NPESv2", "data": [package] * packages}).encode()


def n42_spectra(*measurements, scale="<CoefficientValues>0 12</CoefficientValues>"):
    """Each measurement is a class, a start, and the counts of each spectrum in it."""
    parts = [
        "<RadInstrumentData>",
        *(f'<RadDetectorInformation id="d{number}"/>' for number in range(3)),
        f'<EnergyCalibration id="c">{scale}</EnergyCalibration>',
    ]
    for key, (kind, start, spectra) in enumerate(measurements):
        parts.append(
            f'<RadMeasurement id="m{key}"><MeasurementClassCode>{kind}</MeasurementClassCode>'
            f"<StartDateTime>{start}</StartDateTime><RealTimeDuration>PT300S</RealTimeDuration>"
        )
        parts += [
            f'<Spectrum radDetectorInformationReference="d{at}" energyCalibrationReference="c">'
            "<LiveTimeDuration>PT295S</LiveTimeDuration>"
            f"<ChannelData>{' '.join(map(str, counts))}</ChannelData></Spectrum>"
            for at, counts in enumerate(spectra)
        ]
        parts.append("</RadMeasurement>")
    return lines(*parts, "</RadInstrumentData>")


def spectrogram(counts, row_s=10):
    start = 133_500_000_000_000_000
    first = struct.pack("<I3f", 0, *SCALE) + bytes(4 * counts.shape[1])
    body = (
        "\t".join(map(str, [start + at * row_s * 10**7, row_s, *np.trim_zeros(row, "b")]))
        for at, row in enumerate(counts, 1)
    )
    header = f"Spectrogram: a\tChannels: {counts.shape[1]}\tDevice serial: RC-102-1\tComment: "
    return lines(header, f"Spectrum: {first.hex(' ')}", *body)


def radiacode_log(totals, durations_s):
    fixed = {"serial_number": "RC-103-1", "calibration": SCALE}
    return lines(
        *(
            json.dumps({"timestamp": 1.7e9 + at, "duration": s, "counts": row.tolist()} | fixed)
            for at, (row, s) in enumerate(zip(totals, durations_s, strict=True))
        )
    )


def compass_csv(time_us, code, inputs=0, header=True, calibrated=None, waveform=0):
    count, wave = len(code), ";1" + ";13150" * waveform
    names = ["BOARD;CHANNEL;TIMETAG;ENERGY", *["CALIB_ENERGY"] * (calibrated is not None)]
    names += ["ENERGYSHORT;FLAGS", *["PROBE_CODE;SAMPLES"] * bool(waveform)]
    columns = [[0] * count, np.broadcast_to(inputs, count), time_us * 10**6, code]
    columns += [calibrated] * (calibrated is not None)
    columns += [code // 8, ["0x4000" + wave * bool(waveform)] * count]
    return table(";".join(names) * header, *columns, separator=";")


def compass_bin(time_us, code, inputs=0, header=True, waveforms=False):
    """Each input's waveforms have a length of their own."""
    parts = [struct.pack("<H", 0xCAE5 | 8 * waveforms)] * header
    for us, one, number in zip(time_us, code, np.broadcast_to(inputs, len(code)), strict=True):
        parts.append(struct.pack("<HHQHHI", 0, number, us * 10**6, one, one // 8, 0x4000))
        parts += [struct.pack("<BI", 1, 3 + number) + bytes(6 + 2 * number)] * waveforms
    return b"".join(parts)


def lis(time_us, code, live_share=lambda second: 1.0, style=2):
    ticks = int(time_us[-1]) // 10_000 + 1
    header = bytearray(256)
    struct.pack_into("<iid", header, 0, -13, style, 45377.5)
    struct.pack_into("<?4s3f", header, 201, True, b"keV", 0, 0.75, 0)
    struct.pack_into("<i4xff", header, 231, 4096, ticks / 100, ticks / 100)
    live = np.cumsum([0] + [live_share(tick / 100) for tick in range(ticks)]).round().astype(int)
    clock_us = np.arange(ticks + 1) * 10_000
    events = 3 << 30 | code << 16 | time_us % 10_000 * 5
    words = np.concatenate([1 << 30 | live, 2 << 30 | np.arange(ticks + 1), events])
    order = np.argsort(np.concatenate([clock_us, clock_us, time_us]), kind="stable")
    return bytes(header) + words[order].astype("<u4").tobytes()


def parquet_file(**columns):
    stream = io.BytesIO()
    parquet.write_table(pa.table(columns), stream)
    return stream.getvalue()


def hdf5_file(datasets, units=()):
    stream = io.BytesIO()
    with h5py.File(stream, "w") as file:
        for name, values in datasets.items():
            file[name] = values
        for name, unit in dict(units).items():
            file[name].attrs["units"] = unit
    return stream.getvalue()


def one_of_each():
    """A name and a sound file, for each parser."""
    counts, series, (time_us, code) = spectrum(), rows(), pulses()
    seconds = np.arange(len(series))
    kev = (6 + 12.02 * np.arange(len(counts))).round(2)
    place = {"lat": 50 + seconds / 1e4, "lon": 14.5 + seconds / 1e4}
    stamps = [f"2024-03-26 10:00:{second:02}" for second in seconds]
    return {
        "a.spe": spe(counts),
        "lsrm.spe": lsrm(counts),
        "a.iec": iec(counts),
        "a.mca": amptek(counts),
        "a.phd": phd(counts),
        "atom.txt": atomspectra(counts),
        "a.xml": result_xml(counts, background=counts),
        "a.json": npes(counts, background=counts),
        "a.n42": n42_spectra(("Foreground", "2024-03-26T10:00:00Z", [counts])),
        "a.tka": lines(295.5, 300, *counts[2:]),
        "spectrum.csv": table("Energy (keV),Counts,Background", kev, counts, counts // 2),
        "channels.csv": table("", range(len(counts)), counts),
        "survey.csv": survey(series, time=stamps, live_time_s=[0.95] * len(series), **place),
        "a.rcspg": spectrogram(series),
        "a.ndjson": radiacode_log(series.cumsum(axis=0), (seconds + 1).tolist()),
        "events.csv": table("time_s,energy_keV", time_us / 1e6, code + 0.25),
        "competition.csv": table("", np.diff(time_us, prepend=0), code + 0.25),
        "compass.csv": compass_csv(time_us, code, code % 2),
        "a.bin": compass_bin(time_us, code, code % 2),
        "waves.bin": compass_bin(time_us, code, code % 2, waveforms=True),
        "a.lis": lis(time_us, code),
        "a.parquet": parquet_file(time_us=time_us, energy_kev=code + 0.25),
        "a.h5": hdf5_file({"time_us": time_us, "energy_kev": code + 0.25}),
    }
