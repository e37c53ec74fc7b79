"""Writing a table of scored events, a chunk at a time."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

from gammasift.core.arrays import Numbers

SCORE_FORMATS = ("csv", "parquet")


def write_scores(path: Path, file_format: str, chunks: Iterable[Mapping[str, Numbers]]) -> None:
    import pyarrow as pa
    from pyarrow import csv, parquet

    with ExitStack() as stack:
        stream, writer = stack.enter_context(path.open("wb")), None
        for chunk in chunks:
            table = pa.table(dict(chunk))
            if writer is None and file_format == "csv":
                writer = stack.enter_context(csv.CSVWriter(stream, table.schema))
            elif writer is None:
                writer = stack.enter_context(
                    parquet.ParquetWriter(stream, table.schema, use_dictionary=False)
                )
            writer.write_table(table)
