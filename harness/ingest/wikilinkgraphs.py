"""WikiLinkGraphs: a row for each link, with the id and the title of both its pages."""

import re

import numpy as np
import pyarrow as pa

from harness.graph.build import Draft
from harness.graph.gather import MISSING, Dropped, IdTable, LinkCollector, distinct_titles
from harness.graph.store import Pages
from harness.graph.titles import plain_title
from harness.ingest.cells import Array, parse_block
from harness.ingest.columns import Columns, key
from harness.ingest.damage import reading
from harness.ingest.header import Header, find_header
from harness.ingest.stream import Stream

COLUMNS = {
    "page_id_from": pa.int64(),
    "page_title_from": pa.string(),
    "page_id_to": pa.int64(),
    "page_title_to": pa.string(),
}
CSV_QUOTED = re.compile(r'"([^"]|"")*"')


def header_of(stream: Stream) -> Header | None:
    """The file's header, if it is that of WikiLinkGraphs."""
    columns = Columns({name: [key(name)] for name in COLUMNS}, unnamed=(), required=list(COLUMNS))
    return find_header([_first_line(stream)], columns)


def read(stream: Stream, header: Header, dropped: Dropped) -> Draft:
    columns = {name: (header.place(name), kind) for name, kind in COLUMNS.items()}
    quoted = header.delimiter != "\t" or '"' in _first_line(stream)
    dialect = {"delimiter": header.delimiter, "quote_char": '"' if quoted else False}
    numbers = IdTable()
    ids: list[int] = []
    titles: list[str] = []

    def numbered(id_column: Array, title_column: Array) -> Pages:
        """Pages are numbered as they first occur. Only then is a title looked at."""
        row_ids = id_column.to_numpy()
        rows = np.flatnonzero(numbers[row_ids] == MISSING)
        new_ids, first = np.unique(row_ids[rows], return_index=True)
        numbers[new_ids] = len(ids) + np.arange(len(new_ids))
        ids.extend(new_ids.tolist())
        for title in title_column.take(rows[first]).to_pylist():
            titles.append(plain_title(title if quoted else _unquoted(title)))
        return numbers[row_ids]

    links = LinkCollector(dropped)
    with reading(stream.path):
        for line_number, block in stream.text():
            if not block.endswith("\n") and not stream.is_compressed:  # which has its checksum instead
                raise EOFError("its last line has no end")
            if line_number == 1:
                block = block.partition("\n")[2]
            if block:
                table = parse_block(block.encode(), len(header.names), columns, **dialect)
                links.add(numbered(table[0], table[1]), numbered(table[2], table[3]))
    order = np.argsort(ids)
    matrix = links.matrix(len(ids), pages=order.argsort().astype(np.int32))
    return Draft(distinct_titles([titles[number] for number in order], np.sort(ids)), matrix)


def _first_line(stream: Stream) -> str:
    with reading(stream.path):
        _, block = next(stream.text())
    return block.partition("\n")[0]


def _unquoted(title: str) -> str:
    """Quotes are the title's own, unless doubled ones inside show that a CSV writer added them."""
    if CSV_QUOTED.fullmatch(title) and '""' in title[1:-1]:
        return title[1:-1].replace('""', '"')
    return title
