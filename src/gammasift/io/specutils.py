"""The one place that calls SpecUtils, and the guards against its misreadings."""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from gammasift.core.checks import require
from gammasift.core.data import Recording
from gammasift.core.errors import InputError
from gammasift.io.limits import MAX_SERIES_BYTES, MAX_SPECTRA_BYTES, check_cells
from gammasift.io.markup import check_markup
from gammasift.io.source import Source
from gammasift.io.specutils_records import recordings_of

# Each parser is asked for by name. Left to choose, SpecUtils reads any table as a spectrum.
_SIGNED_ONLY = {
    "N42": "N42_2012",  # reads the 2006 form too
    "ORTEC CHN": "Chn",
    "ARAM": "Aram",
    "spectrum text": "TxtOrCsv",
}
_SELF_CHECKING = {
    "ORTEC SPC": "Spc",
    "GADRAS PCF": "Pcf",
    "Canberra CNF": "Cnf",
    "IAEA SPE": "SpeIaea",
    "Exploranium": "Exploranium",
    "LabZY LZS": "Lzs",
    "spectroscopic portal daily file": "SPMDailyFile",
    "MicroRaider XML": "MicroRaider",
    "portal scan XML": "ScanDataXml",
    "CAEN Hexagon GXML": "CaenHexagonGXml",
    "Bridgeport JSON": "Json",
    "RadData URI": "Uri",
    "TRACS MPS": "TracsMps",
    "MultiAct": "MultiAct",
}
_SPE_RANGE = re.compile(rb"\$DATA:\s++(\d{1,9})[ ,\t]++(\d{1,9})([^$]*+)")


def read_signed(source: Source, file_format: str) -> list[Recording]:
    """A format that its first bytes have shown."""
    recordings = _read(source, {file_format: (_SIGNED_ONLY | _SELF_CHECKING)[file_format]})
    if not recordings:
        raise InputError(f"the {file_format} file is damaged or truncated, or holds no spectra")
    return recordings


def read_unsigned(source: Source) -> list[Recording]:
    """Formats that only their parsers can tell. Empty if the file is none of them."""
    return _read(source, _SELF_CHECKING) if source.stored_bytes <= MAX_SPECTRA_BYTES else []


def read_free_text(source: Source) -> list[Recording]:
    """Vendors' text that is no long table. It counts as a spectrum only if it gives a time."""
    if b"\0" in source.head or source.stored_bytes > MAX_SPECTRA_BYTES:
        return []
    with suppress(InputError):
        return [one for one in _read(source, {"spectrum text": "TxtOrCsv"}) if one.timed]
    return []


def _read(source: Source, parsers: Mapping[str, str]) -> list[Recording]:
    try:
        import SpecUtils
    except ImportError as error:
        raise InputError("can't be read without SandiaSpecUtils, which is not installed") from error
    if "N42" in parsers or (b"</" in source.head and b"\0" not in source.head[:512]):
        check_markup(source.whole(MAX_SERIES_BYTES), "N42" if "N42" in parsers else "XML")
    with source.on_disk() as path:
        for file_format, parser in parsers.items():
            file = SpecUtils.SpecFile()
            try:
                with _silenced():
                    file.loadFile(os.fspath(path), getattr(SpecUtils.ParserType, parser))
            except RuntimeError:
                continue
            skipped = _skipped_channels(source) if file_format == "IAEA SPE" else 0
            return recordings_of(file, file_format, skipped)
    return []


def _skipped_channels(source: Source) -> int:
    """SpecUtils ignores the range that an SPE file states: where it starts, and where it ends."""
    found = _SPE_RANGE.search(source.whole(MAX_SPECTRA_BYTES))
    if not found:
        return 0
    first, last = int(found[1]), int(found[2])
    check_cells(1, first)
    require(
        len(found[3].replace(b",", b" ").split()) >= last - first, "the IAEA SPE file is truncated"
    )
    return first


@contextmanager
def _silenced() -> Iterator[None]:
    """SpecUtils writes its complaints straight to the descriptors."""
    sys.stdout.flush()
    sys.stderr.flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        with Path(os.devnull).open("w") as nowhere:
            for descriptor in saved:
                os.dup2(nowhere.fileno(), descriptor)
            yield
    finally:
        for descriptor, copy in saved.items():
            os.dup2(copy, descriptor)
            os.close(copy)
