"""How much a file may ask for. Limits on channels and duration are in `core.checks`."""

from gammasift.core.checks import MAX_CHANNELS, require

MAX_SERIES_BYTES = 1 << 30
"""For a time series that is parsed whole. Event files are streamed, and may be of any size."""
MAX_SPECTRA_BYTES = 1 << 26
MAX_LINE_BYTES = 1 << 20
MAX_CELLS = 1 << 28
"""Rows times channels of one time series."""
MAX_RUNS = 4096
MAX_XML_DEPTH = 100
MAX_EXPANSION = 500
_ALWAYS_ALLOWED_BYTES = 1 << 25


def check_cells(rows: int, channels: float) -> None:
    require(channels <= MAX_CHANNELS, f"a spectrum has over {MAX_CHANNELS:,} channels")
    require(
        rows * channels <= MAX_CELLS,
        f"rows times channels come to over {MAX_CELLS:,}; split the survey",
    )


def check_expansion(unpacked_bytes: int, stored_bytes: int) -> None:
    require(
        unpacked_bytes <= max(_ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * stored_bytes),
        f"the file decompresses to over {MAX_EXPANSION} times its size, which is the limit",
    )
