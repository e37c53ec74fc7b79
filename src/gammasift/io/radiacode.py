"""Radiacode's time series: the app's spectrograms, and logs of its running spectrum."""

import struct
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

import numpy as np

from gammasift.core.checks import require
from gammasift.core.data import Recording
from gammasift.core.errors import InputError
from gammasift.io.dates import from_seconds
from gammasift.io.limits import MAX_RUNS, MAX_SERIES_BYTES, check_cells
from gammasift.io.result_data import parse_json
from gammasift.io.runs import numbered
from gammasift.io.samples import MOST_COUNTS, Sample, number_in, numbers_in
from gammasift.io.scales import from_polynomial
from gammasift.io.series import assemble, with_dropouts
from gammasift.io.source import Source, as_text

_FILETIME_EPOCH, _FILETIME_TICK_S = datetime(1601, 1, 1, tzinfo=UTC), 1e-7
_SPECTRUM_START = struct.Struct("<4x3f")


def read_spectrogram(source: Source) -> list[Recording]:
    lines = [as_text(line) for line in source.whole(MAX_SERIES_BYTES).splitlines() if line.strip()]
    require(len(lines) > 2, "the Radiacode spectrogram holds no rows")
    header = {
        key: text.strip() for key, _, text in (x.partition(":") for x in lines[0].split("\t"))
    }
    channels = number_in(header.get("Channels"), "Channels") or 1024
    require(channels >= 1, "the Radiacode spectrogram's header is damaged")
    check_cells(len(lines), channels)
    try:
        coefficients = _SPECTRUM_START.unpack_from(bytes.fromhex(lines[1].partition(":")[2]))
    except (ValueError, struct.error) as error:
        raise InputError("the Radiacode spectrogram's Spectrum line is damaged") from error
    scale = from_polynomial(coefficients, int(channels), at_centres=True)
    samples = []
    for number, line in enumerate(lines[2:], 1):
        values = numbers_in(line.split(), f"row {number}")
        require(2 <= len(values) <= channels + 2, f"row {number} doesn't fit the channels")
        # A row leaves out the zeros at its end, and is stamped when it ends.
        counts = np.zeros(int(channels), np.float32)
        counts[: len(values) - 2] = np.clip(values[2:], -1, 2 * MOST_COUNTS)
        stamp, seconds = values[:2].tolist()
        start = from_seconds(stamp * _FILETIME_TICK_S - seconds, _FILETIME_EPOCH)
        samples.append(Sample(counts, scale, seconds, seconds, start, number=number))
    description = f"RadiaCode {header.get('Device serial', '')}".strip()
    return [assemble(samples, [], format="Radiacode spectrogram", description=description)]


def read_log(source: Source) -> list[Recording]:
    """One JSON object a line. Each instrument in it is a run."""
    by_serial: dict[str, list[Sample]] = defaultdict(list)
    for number, line in enumerate(source.whole(MAX_SERIES_BYTES).splitlines(), 1):
        record = parse_json(line, f"line {number}") if line.strip() else None
        if isinstance(record, dict) and "counts" in record:
            by_serial[str(record.get("serial_number", ""))].append(_total(record, number))
    require(by_serial, "the Radiacode log holds no spectra")
    require(len(by_serial) <= MAX_RUNS, f"the log names over {MAX_RUNS:,} instruments")
    return numbered(_run(totals, serial) for serial, totals in by_serial.items())


def _total(record: dict[str, Any], number: int) -> Sample:
    """All that has been counted since the last reset. `start` holds the time of the reading."""
    where = f"line {number}"
    counts = numbers_in(record["counts"], where)
    polynomial = numbers_in(record.get("calibration") or [], where)
    scale = from_polynomial(polynomial, len(counts), at_centres=True)
    seconds, stamp_s = (number_in(record.get(key), where) for key in ("duration", "timestamp"))
    return Sample(counts, scale, seconds, seconds, from_seconds(stamp_s), number=number)


def _run(totals: Sequence[Sample], serial: str) -> Recording:
    require(len({len(one.counts) for one in totals}) == 1, "the number of channels changes")
    # Readings within one tick of the instrument's clock belong to the next row.
    ticked = [totals[0], *(now for last, now in pairwise(totals) if now.real_s != last.real_s)]
    notes, rows = [], []
    for last, now in pairwise(ticked):
        was_reset = now.real_s < last.real_s or (now.counts < last.counts).any()
        counts = now.counts if was_reset else now.counts - last.counts
        seconds = now.real_s if was_reset else now.real_s - last.real_s
        start = now.start and from_seconds(-seconds, now.start)
        rows.append(replace(now, counts=counts, real_s=seconds, live_s=seconds, start=start))
    if rows and totals[0].real_s:
        notes.append(f"not in the run: the {totals[0].real_s:g} s counted before the log began")
    fields = {"format": "Radiacode log", "description": f"RadiaCode {serial}".strip()}
    return assemble(with_dropouts(rows, notes) if rows else totals[-1:], notes, **fields)
