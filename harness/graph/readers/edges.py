"""Edge lists and page lists, as batches of titles: CSV, TSV, JSON Lines, Parquet, Arrow and wikihop.db."""

import csv
import logging
import re
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json
import pyarrow.parquet as pq

from harness.graph.meter import meter
from harness.graph.readers.cells import Array, parse_block, unquoted
from harness.graph.readers.damage import reading
from harness.graph.readers.header import (
    JSON,
    JSON_START,
    PAIR,
    Header,
    csv_rows,
    find_header,
    places_of,
    split_cells,
)
from harness.graph.readers.stream import MAX_LINE, Stream
from harness.graph.readers.titled import TEXT, Batch, is_list
from harness.records import InputError

log = logging.getLogger(__name__)

COLUMNS = {
    "source": [*PAIR["source"], "pagetitlefrom", "linksource", "fromnodeid", "article", "title", "page"],
    "target": [*PAIR["target"], "pagetitleto", "linktarget", "tonodeid", "links", "link"],
}
ROWS = 1 << 16  # in a batch
FORMATS = (
    "Give a format that `harness suite create --help` lists; an edge list has the columns source and target."
)


def batches(stream: Stream) -> Iterator[Batch]:
    with reading(stream.path):
        if stream.head.startswith((b"PAR1", b"ARROW1", b"\xff\xff\xff\xff")):
            with stream.on_disk() as path:
                yield from of_records(
                    _parquet(path) if stream.head[:1] == b"P" else _arrow(path), stream.path
                )
        elif stream.head.startswith(b"SQLite format 3\0"):
            with stream.on_disk() as path:
                yield from _wikihop(path)
        elif JSON_START.match("\n".join(stream.first_lines)):
            yield from _json_lines(stream)
        else:
            yield from _delimited(stream)


def of_records(records: Iterable[Any], place: object) -> Iterator[Batch]:
    """From pyarrow's record batches."""
    for record in records:
        sources, targets = (record[name] for name in _names(record.schema.names, place))
        for kind in (sources.type, targets.type.value_type if is_list(targets.type) else targets.type):
            if pa.types.is_nested(kind):
                raise InputError(f"{place} holds {kind} where titles belong. {FORMATS}")
        yield sources, targets


def _names(names: Sequence[str], place: object) -> list[str]:
    places = places_of(names, COLUMNS)
    if len(places) < len(COLUMNS):
        raise InputError(f"{place} has no source and target among {', '.join(names)[:200]}. {FORMATS}")
    return [names[places[column]] for column in COLUMNS]


def _parquet(path: Path) -> Iterator[Any]:
    with pq.ParquetFile(path, page_checksum_verification=True, pre_buffer=False, buffer_size=1 << 20) as file:
        names, done = _names(file.schema_arrow.names, path), 0
        with meter(f"Reading {path.name}", file.metadata.num_rows) as progress:
            for record in file.iter_batches(ROWS, columns=names, use_threads=False):
                progress(done := done + len(record))
                yield record


def _arrow(path: Path) -> Iterator[Any]:
    with pa.memory_map(str(path)) as file:
        open_ = pa.ipc.open_file if file.read_at(6, 0) == b"ARROW1" else pa.ipc.open_stream
        file.seek(0)
        table = open_(file).read_all()
        table.validate(full=True)
        yield from table.to_batches(ROWS)


def _wikihop(path: Path) -> Iterator[Batch]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
        if not database.execute("SELECT 1 FROM sqlite_master WHERE name = 'core_articles'").fetchone():
            raise InputError(f"{path} has no table core_articles, so it is no wikihop.db. {FORMATS}")
        [total], done = database.execute("SELECT count(*) FROM core_articles").fetchone(), 0
        query = "SELECT CAST(title AS TEXT), coalesce(nullif(CAST(links_json AS TEXT), ''), '[]') FROM core_articles"
        cursor = database.execute(query)
        with meter(f"Reading {path.name}", total) as progress:
            while rows := cursor.fetchmany(ROWS // 16):
                progress(done := done + len(rows))
                yield _batch([(title, JSON.decode(links) or []) for title, links in rows], path)


def _batch(rows: Sequence[Sequence[Any]], path: Path) -> Batch:
    sources, targets = [row[0] for row in rows], [row[1] for row in rows]
    listed = any(isinstance(target, list) for target in targets)
    try:
        if not listed or not any(isinstance(target, str) for target in targets):
            return pa.array(sources, TEXT), pa.array(targets, pa.list_(TEXT) if listed else TEXT)
    except pa.ArrowTypeError:
        pass
    raise InputError(f"{path} holds something other than text where titles belong. Put quotes around each.")


def _lines(stream: Stream) -> Iterator[tuple[int, bytes]]:
    """Blocks in UTF-8, each with the number of its first line."""
    number = 1
    for block in stream.blocks():
        if b"\0" in block:
            raise ValueError("it holds zero bytes, which no text does")
        try:
            block.isascii() or block.decode()
        except UnicodeDecodeError as error:
            if not block.decode(errors="ignore").isascii():  # partly UTF-8, so not Windows-1252
                line = number + block.count(b"\n", 0, error.start)
                raise ValueError(f"line {line:,} is not UTF-8") from None
            block = block.decode("cp1252").encode()
        yield number, block
        number += block.count(b"\n")


def _json_lines(stream: Stream) -> Iterator[Batch]:
    schema = None
    for number, block in _lines(stream):
        if schema is None and block.strip():
            schema = _json_schema(block.lstrip().partition(b"\n")[0], stream.path)
        yield (schema and _uniform_json(block, schema)) or _any_json(number, block, stream.path)


def _json_schema(line: bytes, path: Path) -> Any:
    with suppress(ValueError, RecursionError):
        if isinstance(row := JSON.decode(line.decode()), dict):
            source, target = _names(list(row), path)
            return pa.schema(
                {source: TEXT, target: pa.list_(TEXT) if isinstance(row[target], list) else TEXT}
            )
    return pa.schema({})


def _uniform_json(block: bytes, schema: Any) -> Batch | None:
    """The fast way, for a block whose rows are all like the first, with text for titles."""
    with suppress(pa.ArrowException):
        table = pyarrow.json.read_json(
            pa.py_buffer(block),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
        )
        if not any(column.null_count for column in table.columns):
            return table[0].combine_chunks(), table[1].combine_chunks()
    return None


def _any_json(first: int, block: bytes, path: Path) -> Batch:
    rows = []
    for number, line in enumerate(block.decode().split("\n"), first):
        if line.strip():
            place = f"{path}, line {number:,},"
            try:
                row = JSON.decode(line)
            except (ValueError, RecursionError):
                raise InputError(
                    f"{place} is not whole JSON. Give JSON Lines, with a row on each line."
                ) from None
            if not isinstance(row, dict) and not (isinstance(row, list) and len(row) == len(COLUMNS)):
                raise InputError(f"{place} is not one source and one target. Give a row on each line.")
            rows.append([row[name] for name in _names(list(row), place)] if isinstance(row, dict) else row)
    return _batch(rows, path)


def _delimited(stream: Stream) -> Iterator[Batch]:
    lines = stream.first_lines
    header = find_header(lines, COLUMNS, list(COLUMNS))
    if header is None or "\0" in "".join(lines):
        raise InputError(f"{stream.path} is no graph that the harness knows. {FORMATS}")
    if not header.named:
        log.warning("%s has no header that names source and target: reading its columns so.", stream.path)
    quoted = header.delimiter != "\t" or (header.named and '"' in lines[header.line])
    cells = split_cells(lines[header.line], header.delimiter) if header.named else []
    names = [cells[header.places[name]] for name in COLUMNS] if cells else []
    held, held_from = b"", 0
    for number, block in _lines(stream):
        if (above := header.line + 2 - number) > 0:
            number, block = number + above, b"".join(block.split(b"\n", above)[above:])
        if not held and not block.strip():
            continue
        if held:
            number, block = held_from, held + block
        batch = _even_rows(block, header, quoted) or _any_rows(number, block, header, quoted, stream.path)
        held, held_from = b"" if batch else block, number  # the block ended inside a quoted cell
        if len(held) > MAX_LINE:
            break
        if batch:
            batch = batch if quoted else (_unquoted(batch[0]), _unquoted(batch[1]))
            yield _only_links(batch, names, stream.path)
    if held:
        raise EOFError(f"a quote on line {held_from:,} or after is never closed")


def _only_links(batch: Batch, names: Sequence[str], path: Path) -> Batch:
    """Without comments, and without the headers of files that were joined end to end."""
    sources, targets = batch
    if len(targets) and re.match(r"""\[["'].*\]$""", targets[0].as_py() or ""):
        raise InputError(f"{path} has lists where titles belong. Save it as JSON Lines or Parquet.")
    other = pc.starts_with(sources, "# ")
    if names:
        other = pc.or_(other, pc.and_(pc.equal(sources, names[0]), pc.equal(targets, names[1])))
    return (
        (sources.filter(links := pc.invert(other)), targets.filter(links)) if pc.any(other).as_py() else batch
    )


def _even_rows(block: bytes, header: Header, quoted: bool) -> Batch | None:
    """The fast way, for a block with one whole row on every line."""
    if quoted and (block.count(b'"') % 2 or f'{header.delimiter} "'.encode() in block):
        return None
    columns = {name: (header.places[name], TEXT) for name in COLUMNS}
    with suppress(pa.ArrowInvalid):
        table = parse_block(
            block, header.width, columns, delimiter=header.delimiter, quote_char=quoted and '"'
        )
        if len(table) == block.count(b"\n"):
            return table[0].combine_chunks(), table[1].combine_chunks()
    return None


def _any_rows(first: int, block: bytes, header: Header, quoted: bool, path: Path) -> Batch | None:
    """None if the block ends inside a quoted cell."""
    reader = csv_rows(block.decode(), header.delimiter, quoted)
    places, rows = [header.places[name] for name in COLUMNS], []
    try:
        for cells in reader:
            if not "".join(cells).strip() or (len(cells) != header.width and cells[0].startswith("#")):
                continue
            if len(cells) <= max(places) or "".join(cells[header.width :]).strip():
                raise csv.Error(f"it has {len(cells)} cells, not {header.width}")
            rows.append([cells[place] for place in places])
    except csv.Error as error:
        if "unexpected end" in str(error):
            return None
        fix = "Check that the file is whole, and that a title with a delimiter or a quote is quoted."
        raise InputError(
            f"{path}, line {first + reader.line_num - 1:,}, can't be read ({error}). {fix}"
        ) from None
    return _batch(rows, path)


def _unquoted(titles: Array) -> Array:
    suspects = pc.starts_with(titles, '"')
    mended = [unquoted(title, ('""', ",")) for title in titles.filter(suspects).to_pylist()]
    return pc.replace_with_mask(titles, suspects, pa.array(mended, TEXT)) if mended else titles
