"""Choosing a reader by what a file holds."""

import re
from pathlib import Path

from gammasift.core.data import Recording
from gammasift.core.errors import InputError
from gammasift.io.options import ReadOptions

MAX_N42_BYTES = 1 << 30
_PEEK_BYTES = 1 << 16
_HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_N42_ROOT = re.compile(rb"<((?:[\w.-]+:)?(?:RadInstrumentData|N42InstrumentData))\b")


def file_format(path: Path) -> str:
    """Return "radai" or "n42", or raise the reason that the file is neither."""
    try:
        with path.open("rb") as file:
            head = file.read(_PEEK_BYTES)
            size = file.seek(0, 2)
            file.seek(max(0, size - _PEEK_BYTES))
            tail = file.read(_PEEK_BYTES)
    except FileNotFoundError as error:
        raise InputError("no such file") from error
    except OSError as error:
        raise InputError(f"can't be read ({error.strerror or error})") from error
    if not head.strip():
        raise InputError("the file is empty")
    if head.startswith(_HDF5_SIGNATURE):
        return "radai"
    root = _N42_ROOT.search(head)
    if root is None:
        raise InputError("not a format that gammasift reads (RADAI HDF5, or N42 in UTF-8)")
    if size > MAX_N42_BYTES:
        raise InputError("N42 files over 1 GiB are not read; split the survey")
    # SpecUtils would return the first part of a cut file as if it were the whole.
    if b"</" + root[1] not in tail:
        raise InputError("the N42 file is truncated: its closing tag is missing")
    return "n42"


def read_recordings(path: Path, options: ReadOptions) -> list[Recording]:
    """Each reader is imported only when its format is met, to keep start-up short."""
    if file_format(path) == "radai":
        from gammasift.io.radai import read_runs

        return read_runs(path)
    from gammasift.io.series import assemble
    from gammasift.io.specutils import read_n42

    return [assemble(*read_n42(path))]
