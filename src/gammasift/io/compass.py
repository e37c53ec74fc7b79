"""CAEN CoMPASS list files, as CSV or BIN, with their continuations."""

import re
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from gammasift.core.arrays import Numbers
from gammasift.core.checks import require
from gammasift.core.data import Recording
from gammasift.io.columns import read_columns, sample_of
from gammasift.io.event_inputs import Pulses, input_numbers
from gammasift.io.event_runs import PulseList, event_runs
from gammasift.io.headings import CHANNEL, KEV, SECONDS, heading
from gammasift.io.layout import Layout, find_layout
from gammasift.io.options import ReadOptions, column_given
from gammasift.io.source import Source, open_source

_RAW, _CALIBRATED, _SHORT = "ENERGY", "CALIB_ENERGY", "ENERGYSHORT"
_OPTIONAL_FIELDS = ((_RAW, "<u2"), (_CALIBRATED, "<f8"), (_SHORT, "<u2"))  # by header bit
_WAVEFORM_BIT = 8
_MOST_WAVE_SAMPLES = 1 << 22
_NUMBERED = re.compile(r"(.+?)(?:_(\d{1,6}))?((?:\.(?:csv|bin))?(?:\.gz)?)", re.IGNORECASE)
_Reader = Callable[[Sequence[str]], Iterator[list[Numbers]]]


def compass_layout(layout: Layout) -> Layout | None:
    """The layout with CoMPASS's names, which a continuation lacks; None for another table."""
    names = [name.upper() for name in layout.names]
    if "TIMETAG" in names and {"FLAGS", "BOARD", _SHORT} & set(names):
        return replace(layout, names=names)
    row = layout.sample[0]
    flags = next((at for at, cell in enumerate(row[:7]) if cell.lower().startswith("0x")), 0)
    if names or flags < 3 or not all(map(str.isdecimal, row[:3])):
        return None
    between = {4: [], 5: [_SHORT if row[flags - 1].isdecimal() else _CALIBRATED]}
    before = ["BOARD", "CHANNEL", "TIMETAG", _RAW, *between.get(flags, [_CALIBRATED, _SHORT])]
    before = ["TIMETAG", _RAW, _SHORT] if flags == 3 else before
    return replace(layout, names=[*before, "FLAGS", "SAMPLES"])


def read_csv(source: Source, layout: Layout, options: ReadOptions) -> list[Recording]:
    """`layout` is from `compass_layout`."""
    parts = [(source, layout)]
    for later in _later_files(source):
        found = find_layout(later)
        if not found or found.names or not compass_layout(found):
            break
        parts.append((later, replace(found, names=layout.names)))
    names = [one.name for one in layout.headings]

    def read(wanted: Sequence[str]) -> Iterator[list[Numbers]]:
        for part in parts:
            yield from read_columns(*part, [names.index(name) for name in wanted])

    first = {name: sample_of(layout, names.index(name)) for name in names[:7]}
    return _runs(read, first, [part[0] for part in parts], "CoMPASS CSV", options)


def header_bits(source: Source) -> int | None:
    """Which fields a BIN file's records have. A continuation has its first file's."""
    stem, number, ending = _name_parts(source)
    first = source.path.with_name(stem + ending)
    if not _has_header(source) and number and first.is_file() and first.stat().st_size:
        source = open_source(first)
    return source.head[0] & 0xF if _has_header(source) else None


def read_bin(source: Source, options: ReadOptions) -> list[Recording]:
    bits = header_bits(source) or 0
    fields = [("BOARD", "<u2"), ("CHANNEL", "<u2"), ("TIMETAG", "<i8")]
    fields += [field for bit, field in enumerate(_OPTIONAL_FIELDS) if bits >> bit & 1]
    record = np.dtype([*fields, ("FLAGS", "<u4")])
    sources = [source]
    for later in _later_files(source):
        if _has_header(later):
            break
        sources.append(later)

    def read(wanted: Sequence[str]) -> Iterator[list[Numbers]]:
        for part in sources:
            for records in _records(part, record, bool(bits & _WAVEFORM_BIT)):
                yield [records[name].copy() for name in wanted]

    names = [name for name, _ in fields]
    first = next(read(names), None)
    require(first, "the file holds no events")
    return _runs(read, dict(zip(names, first or (), strict=True)), sources, "CoMPASS BIN", options)


def _has_header(source: Source) -> bool:
    return source.head[1:2] == b"\xca" and source.head[0] >> 4 == 0xE


def _name_parts(source: Source) -> tuple[str, str, str]:
    found = _NUMBERED.fullmatch(source.path.name)
    return (found[1], found[2] or "", found[3]) if found else (source.path.name, "", "")


def _later_files(source: Source) -> Iterator[Source]:
    """A run that outgrows NAME.CSV goes on in NAME_1.CSV, NAME_2.CSV and so on."""
    stem, number, ending = _name_parts(source)
    stem += f"_{number}" * bool(number)
    for later in count(1):
        path = source.path.with_name(f"{stem}_{later}{ending}")
        if not path.is_file() or not path.stat().st_size:
            return
        yield open_source(path)


def _records(source: Source, record: np.dtype[np.void], waveforms: bool) -> Iterator[Numbers]:
    rest = b""
    for block in source.blocks(skip_bytes=2 * _has_header(source)):
        block = rest + block
        if waveforms:
            packed, end = _without_waveforms(block, record.itemsize)
        else:
            packed, end = block, len(block) - len(block) % record.itemsize
        rest = block[end:]
        if records := len(packed) // record.itemsize:
            yield np.frombuffer(packed, record, records)
    require(not rest, "the CoMPASS BIN file is truncated: it ends inside a record")


def _without_waveforms(block: bytes, record_bytes: int) -> tuple[bytes, int]:
    """The whole records in a block, and where they end. Each input has its own waveform length."""
    wave = struct.Struct("<xI")
    records, start = [], 0
    while start + record_bytes + wave.size <= len(block):
        (samples,) = wave.unpack_from(block, start + record_bytes)
        require(
            samples <= _MOST_WAVE_SAMPLES, "the CoMPASS BIN file is damaged: a waveform is too long"
        )
        end = start + record_bytes + wave.size + 2 * samples
        if end > len(block):
            break
        records.append(block[start : start + record_bytes])
        start = end
    return b"".join(records), start


def _runs(
    read: _Reader,
    first: dict[str, Numbers],
    sources: Sequence[Source],
    file_format: str,
    options: ReadOptions,
) -> list[Recording]:
    height, unit = _height_column(first, options)
    inputs = [name for name in ("BOARD", "CHANNEL") if name in first]

    def pieces() -> Iterator[Pulses]:
        for ticks, heights, *ids in read(["TIMETAG", height, *inputs]):
            yield Pulses(ticks, heights, input_numbers(*ids) if ids[1:] else next(iter(ids), None))

    tick_s = options.tick_s or SECONDS["ps"]
    pulses = PulseList(pieces, tick_s, KEV.get(unit), has_inputs=bool(inputs))
    notes = [f"the run goes on in {one.path.name}, which is read too" for one in sources[1:2]]
    if len(sources) > 2:
        notes = [f"the run goes on in {len(sources) - 1} numbered files, which are read too"]
    return event_runs(pulses, options, notes, format=file_format)


def _height_column(first: dict[str, Numbers], options: ReadOptions) -> tuple[str, str]:
    """Its name and unit. Until a scale is entered, the calibrated energy repeats the channel."""
    raw, calibrated = (first.get(name, np.zeros(0)) for name in (_RAW, _CALIBRATED))
    scaled = (calibrated > 0).any() and not np.array_equal(raw, calibrated)
    name = _CALIBRATED if scaled else _RAW
    if options.energy_column:
        names = list(first)
        name = names[column_given(options.energy_column, [*map(heading, names)], "--energy-column")]
    require(name in first, "the file was saved without energies")
    if options.energy or name != _CALIBRATED or not scaled:
        return name, options.energy or CHANNEL
    require(calibrated.max() > 20, f"{_CALIBRATED} seems not to be in keV; give --energy-unit")
    return name, "kev"
