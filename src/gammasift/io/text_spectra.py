"""Single spectra with a fixed header that SpecUtils misreads or doesn't know."""

import re
from contextlib import suppress
from datetime import datetime

import numpy as np

from gammasift.core.channels import Calibration
from gammasift.core.checks import require
from gammasift.core.data import Recording
from gammasift.io.dates import from_seconds, plausible
from gammasift.io.limits import MAX_SPECTRA_BYTES, check_cells
from gammasift.io.runs import runs_of
from gammasift.io.samples import Sample, number_in, numbers_in
from gammasift.io.scales import from_polynomial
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
    values = numbers_in(_IEC_NUMBER.findall(" ".join(records[10:22])), "the energy table")
    pairs = values[: len(values) // 2 * 2].reshape(-1, 2)
    energy_kev, channel = pairs[((pairs > 0) & (pairs < 1e6)).all(axis=1)].T
    points = len(set(channel.round()))
    if not coefficients.any() and points > 1:
        fit = np.polynomial.polynomial.polyfit(channel, energy_kev, min(2, points - 1), full=True)
        coefficients = np.asarray(fit[0], float)
    return from_polynomial(coefficients, channels, at_centres=True)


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
    fields = {key.strip(): value.strip() for key, _, value in (x.partition("=") for x in lines)}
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
