"""Two columns of a Parquet or Arrow file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from harness.graph.meter import meter
from harness.ingest.cells import Array
from harness.ingest.columns import Columns
from harness.ingest.header import Header
from harness.ingest.stream import Stream

PARQUET, ARROW_FILE, ARROW_STREAM = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"  # how each starts
STARTS = (PARQUET, ARROW_FILE, ARROW_STREAM)


def batches(stream: Stream, columns: Columns, rows: int) -> Iterator[list[Array]]:
    """The required columns, in batches of so many rows."""
    with stream.on_disk() as path:
        if stream.head.startswith(PARQUET):
            with (
                pq.ParquetFile(
                    path, page_checksum_verification=True, pre_buffer=False, buffer_size=1 << 20
                ) as file,
                meter(f"Reading {stream.path.name}", file.metadata.num_rows) as progress,
            ):
                names = _names(stream.path, columns, file.schema_arrow.names)
                for number, batch in enumerate(file.iter_batches(rows, columns=names, use_threads=False)):
                    progress(number * rows)
                    yield [batch[name] for name in names]
        else:
            open_arrow = pa.ipc.open_file if stream.head.startswith(ARROW_FILE) else pa.ipc.open_stream
            with pa.memory_map(str(path)) as file:
                table = open_arrow(file).read_all()
                table.validate(full=True)
                names = _names(stream.path, columns, table.schema.names)
                for batch in table.to_batches(rows):
                    yield [batch[name] for name in names]


def _names(path: Path, columns: Columns, names: Sequence[str]) -> list[str]:
    """What a file with these `names` calls the required columns."""
    header = Header(columns.places(names), names)
    if not columns.fit(header.places):
        raise columns.missing(path, names)
    columns.warn_of_rivals(path, header.places)
    return [names[header.place(column)] for column in columns.required]
