"""Single spectra with a fixed header that SpecUtils misreads or doesn't know."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime

import numpy as np

from gammasift.core.arrays import Floats
from gammasift.core.channels import Calibration
from gammasift.core.checks import require
from gammasift.core.data import Recording
from gammasift.io.dates import from_iso, from_seconds, plausible
from gammasift.io.headings import KEV, unit_named
from gammasift.io.limits import MAX_SPECTRA_BYTES, check_cells
from gammasift.io.runs import runs_of
from gammasift.io.samples import Sample, number_in, numbers_in
from gammasift.io.scales import from_points, from_polynomial
from gammasift.io.source import Source, as_text

_IEC_HEADER_RECORDS = 58
# Fixed-width fields run together when a number is negative or fills its field.
_IEC_NUMBER = re.compile(r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[Ee][-+]?\d\d?)?")


def read_iec(source: Source) -> list[Recording]:
    """IEC 61455: records that each start with A004."""
    lines = source.whole(MAX_SPECTRA_BYTES).splitlines()
    records = [as_text(line)[4:] for line in lines if line.strip(b" \x1a")]
    require(len(records) > _IEC_HEADER_RECORDS, "the IEC 61455 file is truncated")
    times = numbers_in(records[1].split(), "record 2")
    require(len(times) == 3, "record 2 must give live time, real time and channels")
    rows = [record.split() for record in records[_IEC_HEADER_RECORDS:]]
    counts = numbers_in([count for row in rows for count in row[1:]], "the spectrum")
    require(0 <= times[2] <= len(counts), "the IEC 61455 file is truncated")
    counts = counts[: int(times[2])]
    scale = _iec_scale(records, len(counts))
    sample = Sample(counts, scale, times[1], times[0], _iec_start(records[2]))
    return runs_of([sample], "IEC 61455", " ".join(records[0][:16].split()))


def _iec_scale(records: list[str], channels: int) -> Calibration | None:
    coefficients = numbers_in(_IEC_NUMBER.findall(records[3]), "record 4")
    if coefficients.any():
        return from_polynomial(coefficients, channels, at_centres=True)
    values = numbers_in(_IEC_NUMBER.findall(" ".join(records[10:22])), "the energy table")
    return from_points(values[1::2], values[:-1:2], channels)


def _iec_start(record: str) -> datetime | None:
    """The standard puts the day first and some writers the month, so only a clear date is kept."""
    readings = set()
    for order in ("%d/%m/%y", "%m/%d/%y"):
        with suppress(ValueError):
            readings.add(datetime.strptime(record[:17], f"{order} %H:%M:%S"))
    return plausible(readings.pop()) if len(readings) == 1 else None


def read_atomspectra(source: Source) -> list[Recording]:
    """The Android app's text: eleven lines of header, the coefficients, then the counts."""
    lines = [as_text(line) for line in source.whole(MAX_SPECTRA_BYTES).rstrip().splitlines()]
    version = lines[0].partition(":")[2].strip()
    require(version == "3", f"AtomSpectra text is read in format 3, not {version[:9]}")
    require(len(lines) > 11, "the AtomSpectra file is truncated")
    real_s, channels, order = numbers_in(lines[8:11], "the header")
    values = numbers_in([line for line in lines[11:] if line.strip()], "the spectrum")
    whole = channels > 0 and order >= 0 and len(values) == order + 1 + channels
    require(whole, "the AtomSpectra file is truncated, or its header is damaged")
    counts = values[int(order) + 1 :]
    scale = from_polynomial(values[: int(order) + 1], len(counts), at_centres=True)
    saved_s = number_in(lines[2], "the header") / 1000
    sample = Sample(counts, scale, real_s, real_s, from_seconds(saved_s - real_s))
    return runs_of([sample], "AtomSpectra text", " ".join(["AtomSpectra", *lines[7].split()]))


def read_lsrm(source: Source) -> list[Recording]:
    """LSRM's .spe: KEY=value lines, then 32-bit counts. It shares only its ending with IAEA's."""
    data = source.whole(MAX_SPECTRA_BYTES)
    header, _, body = data.partition(b"SPECTR=")
    lines = header.decode("cp1251", errors="replace").splitlines()
    fields = dict(_split(lines, "="))
    channels = number_in(fields.get("SPECTRSIZE"), "SPECTRSIZE") or len(body) / 4
    require(0 < channels <= len(body) // 4, "the LSRM SPE file is truncated")
    check_cells(1, int(channels))
    counts = np.frombuffer(body, "<i4", int(channels)).astype(float)
    # The first number is the polynomial's order. SpecUtils takes it for the offset.
    energy = numbers_in([x for x in fields.get("ENERGY", "").split(",") if x.strip()], "ENERGY")
    terms = int(energy[0]) + 1 if len(energy) and 0 < energy[0] < len(energy) else 0
    scale = from_polynomial(energy[1 : 1 + terms], len(counts), at_centres=True)
    real_s, live_s = (number_in(fields.get(key), key) for key in ("TREAL", "TLIVE"))
    description = " ".join(filter(None, map(fields.get, ("CONFIGNAME", "DETECTOR"))))
    return runs_of([Sample(counts, scale, real_s, live_s)], "LSRM SPE", description)


def read_amptek(source: Source) -> list[Recording]:
    """SpecUtils takes GAIN, a code for the number of channels, for keV a channel."""
    blocks = _blocks(source, "<<")
    require("<<END>>" in blocks, "the Amptek MCA file is truncated")
    header = dict(_split(blocks.get("<<PMCA SPECTRUM>>", []), " - "))
    counts = numbers_in(blocks.get("<<DATA>>"), "the spectrum")
    label, *points = blocks.get("<<CALIBRATION>>") or [""]
    channel, energy = _pairs(points, "the calibration")
    kev_per_unit = KEV.get(unit_named(label.rpartition("-")[2]) or "", 1.0)
    scale = from_points(channel, np.clip(energy, 0, 1e9) * kev_per_unit, len(counts))
    real_s, live_s = (number_in(header.get(key), key) for key in ("REAL_TIME", "LIVE_TIME"))
    description = f"Amptek {header.get('SERIAL_NUMBER', '')}".strip()
    return runs_of([Sample(counts, scale, real_s, live_s)], "Amptek MCA", description)


def read_phd(source: Source) -> list[Recording]:
    """IMS pulse height data. SpecUtils takes the nominal energy span for its scale."""
    blocks = _blocks(source, ("#", "STOP"))
    size, *rows = [line.split() for line in blocks.get("#g_Spectrum") or ["0"]]
    counts = numbers_in([count for row in rows for count in row[1:]], "the spectrum")
    channels = number_in(size[0], "the number of channels")
    require(0 < channels <= len(counts), "the IMS PHD file is truncated")
    first = number_in(rows[0][0], "the first channel")  # stations count from 0 or from 1
    require(first in (0, 1), "the IMS PHD file's spectrum doesn't start at the first channel")
    energy_kev, channel = _pairs(blocks.get("#g_Energy", []), "#g_Energy")
    scale = from_points(channel - first, energy_kev, int(channels))
    date, time, real, live, *_ = [*" ".join(blocks.get("#Acquisition", [])).split(), *[""] * 4]
    real_s, live_s = (number_in(seconds, "#Acquisition") for seconds in (real, live))
    start = from_iso(f"{date.replace('/', '-')}T{time}")
    return runs_of([Sample(counts[: int(channels)], scale, real_s, live_s, start)], "IMS PHD")


def _blocks(source: Source, marks: str | tuple[str, ...]) -> dict[str, list[str]]:
    """The lines under each line that starts with a mark."""
    blocks: dict[str, list[str]] = {}
    block: list[str] = []
    for line in filter(None, map(str.strip, as_text(source.whole(MAX_SPECTRA_BYTES)).splitlines())):
        if line.startswith(marks):
            block = blocks[line] = []
        else:
            block.append(line)
    return blocks


def _split(lines: Iterable[str], mark: str) -> Iterator[tuple[str, str]]:
    for line in lines:
        key, _, value = line.partition(mark)
        yield key.strip(), value.strip()


def _pairs(lines: Iterable[str], what: str) -> Floats:
    """The first two numbers of each line, as two rows."""
    cells = [cell for line in lines for cell in [*line.replace(",", ".").split(), "", ""][:2]]
    return numbers_in(cells, what).reshape(-1, 2).T
