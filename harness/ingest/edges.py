"""Edge lists and page lists, as batches of titles: CSV, TSV, JSON, Parquet, Arrow and wikihop.db."""

import logging
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa

from harness.errors import InputError
from harness.graph.meter import meter
from harness.ingest import columnar
from harness.ingest.columns import PAIR, Columns
from harness.ingest.damage import reading
from harness.ingest.hints import Hints
from harness.ingest.json_graph import JsonGraph
from harness.ingest.json_rows import JSON
from harness.ingest.rows import Row, tidy, written_list
from harness.ingest.stream import Stream
from harness.ingest.table import Table
from harness.ingest.titled import TEXT, Batch, is_list

log = logging.getLogger(__name__)

NAMES = {
    "source": [*PAIR["source"], "pagetitlefrom", "linksource", "fromnodeid", "article", "title", "page"],
    "target": [
        *PAIR["target"],
        *("pagetitleto", "linktarget", "tonodeid", "links", "link"),
        *("linkstitle", "outlinks", "outgoinglinks", "neighbors", "neighbours"),
    ],
}
COLUMNS = Columns(
    NAMES,
    unnamed=tuple(NAMES),
    required=tuple(NAMES),
    unread_form="An adjacency list or matrix, with a cell for each link, is not read: write a row for each link.",
)
SQLITE = b"SQLite format 3\0"
BINARY = (*columnar.STARTS, SQLITE)
LIST_IN_CELL = re.compile(r"""\[(["'].*)?\]""", re.DOTALL)
BATCH_ROWS = 1 << 12
FORMATS = (
    "Give a format that `harness suite create --help` lists; an edge list has the columns source and target."
)

Rows = Iterator[tuple[Any, Any]]  # each a source, and a target or a list of targets


def batches(stream: Stream, hints: Hints) -> Iterator[Batch]:
    columns = COLUMNS.given(hints)
    with reading(stream.path):
        if stream.head.startswith(columnar.STARTS):
            yield from _of_columnar(stream, columns)
        elif stream.head.startswith(SQLITE):
            yield from _batched(_of_wikihop(stream), stream.path)
        else:
            yield from _batched(_of_table(Table(stream, columns, JsonGraph)), stream.path)


def _of_columnar(stream: Stream, columns: Columns) -> Iterator[Batch]:
    for sources, targets in columnar.batches(stream, columns, BATCH_ROWS):
        for kind in (sources.type, targets.type.value_type if is_list(targets) else targets.type):
            if pa.types.is_nested(kind):
                raise InputError(f"{stream.path} holds {kind} where titles belong. {FORMATS}")
        yield sources, targets


def _of_wikihop(stream: Stream) -> Rows:
    with (
        stream.on_disk() as path,
        closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database,
    ):
        if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'core_articles'").fetchone():
            raise InputError(f"{stream.path} has no table core_articles, so it is no wikihop.db. {FORMATS}")
        [total] = database.execute("SELECT count(*) FROM core_articles").fetchone()
        rows = database.execute("SELECT CAST(title AS TEXT), CAST(links_json AS TEXT) FROM core_articles")
        with meter(f"Reading {stream.path.name}", total) as progress:
            for done, (title, links) in enumerate(rows):
                progress(done)
                yield title, JSON.decode(links or "[]") or []


def _of_table(table: Table) -> Rows:
    rows = table.rows()
    top = list(islice(rows, 2))
    pairs = table.pairs(chain(top, rows))
    if len(top) == 2 and not Row(*top[0]).header.named:
        pairs = _without_header(pairs, table.path)
    if table.is_json:
        return ((tidy(source), tidy(target)) for source, target in pairs)
    first = next(pairs, None)
    if first is None:
        return pairs
    if LIST_IN_CELL.fullmatch(first[1].strip()):  # as pandas writes a page's links
        return ((source, _titles_in(cell, table.path)) for source, cell in chain([first], pairs))
    return chain([first], pairs)


def _without_header(pairs: Rows, path: Path) -> Rows:
    """The rows, but for a first one that shares no title with any other: that is a header with unknown names."""
    first = next(pairs)
    source, target = map(tidy, first)
    is_link = not isinstance(target, str) or bool(LIST_IN_CELL.fullmatch(target))
    while not is_link and (pair := next(pairs, None)):
        yield pair
        is_link = any(tidy(cell) in (source, target) for cell in pair)
    if is_link:
        yield first
        yield from pairs
    else:
        log.warning(
            "%s: %r and %r occur in no other row, so they are taken for its header.", path, source, target
        )


def _titles_in(cell: str, path: Path) -> list[Any]:
    titles = written_list(cell.strip() or "[]")
    if titles is None:
        raise InputError(f"{path} has both lists and titles in its target column. Use one kind.")
    return titles


def _batched(rows: Rows, path: Path) -> Iterator[Batch]:
    cells = chain.from_iterable(rows)  # Holding the rows themselves would keep the garbage collector busy.
    while batch := list(islice(cells, 2 * BATCH_ROWS)):
        sources, targets = batch[::2], batch[1::2]
        has_lists = list in set(map(type, targets))
        try:
            if has_lists and any(isinstance(target, str) and target for target in targets):
                raise TypeError  # pyarrow would take the title for a list of letters.
            columns = pa.array(sources, TEXT), pa.array(targets, pa.list_(TEXT) if has_lists else TEXT)
        except TypeError:
            raise InputError(
                f"{path} holds something other than text where titles belong. Put quotes around each."
            ) from None
        yield columns
