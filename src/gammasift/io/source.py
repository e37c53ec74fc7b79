"""A file's bytes, gzipped or not."""

import gzip
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from gammasift.core.checks import require
from gammasift.core.errors import InputError
from gammasift.io.limits import MAX_LINE_BYTES, MAX_SERIES_BYTES, check_expansion

HEAD_BYTES = 2 * MAX_LINE_BYTES
BLOCK_BYTES = 1 << 23


def as_text(data: bytes) -> str:
    """Only titles and names fall outside ASCII, so one in another encoding costs no data."""
    return data.decode("utf-8-sig", errors="replace")


@dataclass(frozen=True)
class Source:
    path: Path
    stored_bytes: int
    gzipped: bool
    head: bytes = b""
    """The start of the content, decompressed."""

    @property
    def fits_in_head(self) -> bool:
        return len(self.head) < HEAD_BYTES

    def blocks(self, size: int = BLOCK_BYTES, skip_bytes: int = 0) -> Iterator[bytes]:
        with _explained(), gzip.open(self.path) if self.gzipped else self.path.open("rb") as file:
            total_bytes = file.seek(skip_bytes)
            while block := file.read(size):
                total_bytes += len(block)
                if self.gzipped:
                    check_expansion(total_bytes, self.stored_bytes)
                yield block

    def whole(self, limit_bytes: int) -> bytes:
        too_big = f"a file in this format may hold {limit_bytes >> 20:,} MiB at most; split it"
        require(self.stored_bytes <= limit_bytes, too_big)
        if self.fits_in_head:
            return self.head
        blocks, total_bytes = [], 0
        for block in self.blocks():
            total_bytes += len(block)
            require(total_bytes <= limit_bytes, too_big)
            blocks.append(block)
        return b"".join(blocks)

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """For libraries that open the file themselves."""
        # A name that is no text can't be passed to them.
        if not self.gzipped and str(self.path).isprintable():
            yield self.path
            return
        with _explained(), tempfile.TemporaryDirectory() as folder:
            unpacked = Path(folder, "unpacked")
            unpacked.write_bytes(self.whole(MAX_SERIES_BYTES))
            yield unpacked


def open_source(path: Path) -> Source:
    with _explained():
        stored_bytes = path.stat().st_size
        # Files are read more than once, which a pipe can't be.
        require(path.is_file(), "can't be read (not a regular file)")
        with path.open("rb") as file:
            source = Source(path, stored_bytes, gzipped=file.read(3) == b"\x1f\x8b\x08")
    head = next(source.blocks(HEAD_BYTES), b"")
    require(head.strip(), "the file is empty")
    return replace(source, head=head)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (gzip.BadGzipFile, zlib.error) as error:
        raise InputError("the gzip file is damaged") from error
    except EOFError as error:
        raise InputError("the gzip file is truncated") from error
    except FileNotFoundError as error:
        raise InputError("no such file") from error
    except OSError as error:
        raise InputError(f"can't be read ({error.strerror or error})") from error
