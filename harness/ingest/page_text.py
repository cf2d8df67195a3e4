"""Titles with their text: a table, a Hugging Face dataset, or a text file for each page."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from harness.errors import InputError
from harness.files import decode_text
from harness.ingest import articles, columnar, dataset
from harness.ingest.bundle import Bundle
from harness.ingest.columns import Columns
from harness.ingest.damage import reading
from harness.ingest.hints import Hints
from harness.ingest.rows import RawRow, Row, tidy
from harness.ingest.stream import MAX_LINE, Stream, is_archive
from harness.ingest.table import Table

NAMES = {
    "title": ["title", "pagetitle", "articletitle", "page", "article", "name"],
    "text": [
        "text",
        "plaintext",
        "prose",
        "content",
        "body",
        "abstract",
        "extract",
        "summary",
        "description",
    ],
}
COLUMNS = Columns(NAMES, unnamed=tuple(NAMES), required=tuple(NAMES))
BATCH_ROWS = 1 << 10  # few, since a cell may be a whole article
ENDING = ".txt"

PageText = tuple[str, str]  # a title and its text


def files_of(path: Path) -> list[Path]:
    """The files that `read` takes. A folder of text files counts as one."""
    if not path.is_dir():
        return [path]
    tables = [file for file in path.rglob("*") if dataset.is_data(file.name) and file.is_file()]
    if len(tables) < sum(1 for _ in path.rglob(f"*{ENDING}")) or not tables:
        return [path]
    return tables if len(tables) == 1 else dataset.files_of(path)


def read(path: Path, hints: Hints) -> Iterator[PageText]:
    if path.is_dir() or is_archive(path):
        yield from _of_files(Bundle(path))
        return
    stream = Stream(path)
    with reading(path):
        if stream.head.startswith(columnar.STARTS):
            yield from _of_columnar(stream, COLUMNS.given(hints))
        else:
            yield from _of_table(Table(stream, COLUMNS.given(hints)))


def _of_files(bundle: Bundle) -> Iterator[PageText]:
    for name, data in bundle.read_all(ENDING, MAX_LINE):
        if name.startswith("._"):  # macOS keeps a file's attributes in these.
            continue
        text = decode_text(data, f"{name} in {bundle.path}")
        yield name.removesuffix(ENDING), articles.prose(text) if articles.is_article(text) else text


def _of_columnar(stream: Stream, columns: Columns) -> Iterator[PageText]:
    for batch in columnar.batches(stream, columns, BATCH_ROWS):
        if any(pa.types.is_nested(column.type) for column in batch):
            raise InputError(
                f"{stream.path} holds lists or objects where text belongs. Give a text for a row."
            )
        titles, texts = (column.cast(pa.large_string()).fill_null("").to_pylist() for column in batch)
        yield from zip(titles, texts, strict=True)


def _of_table(table: Table) -> Iterator[PageText]:
    for title, text in table.pairs(map(_refusing_lists, table.rows())):
        yield tidy(title) or "", tidy(text) or ""


def _refusing_lists(fields: RawRow) -> RawRow:
    row = Row(*fields)
    if all(isinstance(cell, str) for cell in row.cells.values()):
        return fields
    return row.number, row.values, row.header, "It has a list where text belongs."
