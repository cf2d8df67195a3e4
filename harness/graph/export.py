"""A graph in the formats of other tools. A page's id is its place in page order, from 0."""

import re
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from xml.sax.saxutils import escape

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from harness.errors import InputError
from harness.files import replacing_file
from harness.graph.meter import meter
from harness.graph.store import Adjacency, Graph, Pages

CHUNK = 1 << 20  # links
ENDINGS = {".parquet": "parquet", ".graphml": "graphml", ".nkb": "networkit", ".nkbg": "networkit"}
NKB_HEADER = struct.Struct("<8s11Q")
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
GRAPHML = """\
<?xml version="1.0" encoding="UTF-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="title" for="node" attr.name="title" attr.type="string"/>
<graph id="G" edgedefault="directed">
"""


def export(graph: Graph, path: Path, format: str | None = None) -> list[Path]:
    """The files written. Without a format, the ending of `path` decides."""
    format = format or ENDINGS.get(path.suffix.lower())
    if format not in WRITERS:
        raise InputError(f"Use --format {', '.join(WRITERS)}, or a file that ends in {', '.join(ENDINGS)}.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Name a file.")
    graph.check()
    path.parent.mkdir(parents=True, exist_ok=True)
    return WRITERS[format](graph, path)


def _parquet(graph: Graph, path: Path) -> list[Path]:
    titles = pa.array(graph.titles.all(), pa.string())
    schema = pa.schema(
        {"source": pa.string(), "target": pa.string(), "source_id": pa.int32(), "target_id": pa.int32()}
    )
    with replacing_file(path) as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for sources, targets in _links(graph):
            writer.write_table(
                pa.table([titles.take(sources), titles.take(targets), sources, targets], schema=schema)
            )
    return [path]


def _graphml(graph: Graph, path: Path) -> list[Path]:
    with replacing_file(path) as file:
        file.write(GRAPHML.encode())
        for page, title in enumerate(graph.titles.all()):
            text = escape(NOT_XML.sub("\ufffd", title))
            file.write(f'<node id="n{page}"><data key="title">{text}</data></node>\n'.encode())
        for sources, targets in _links(graph):
            for source, target in zip(sources.tolist(), targets.tolist(), strict=True):
                file.write(b'<edge source="n%d" target="n%d"/>\n' % (source, target))
        file.write(b"</graph>\n</graphml>\n")
    return [path]


def _networkit(graph: Graph, path: Path) -> list[Path]:
    """NetworKit's binary format. It has no place for titles, so they go in a file beside it."""
    beside = path.with_name(f"{path.stem}.titles.parquet")
    with replacing_file(path) as file, replacing_file(beside) as titles:
        file.write(bytes(NKB_HEADER.size + len(graph)))  # Each page has a byte of flags, and none is set.
        sections = []
        for links in (graph.links, graph.backlinks):
            sections.append(file.tell())
            file.write(struct.pack("<Q", len(links.pages)))
            file.writelines(_varints(numbers) for numbers in _counted_rows(links))
        file.seek(0)
        # No checksum, directed, the pages in one chunk, and no sections for weights or link ids.
        file.write(NKB_HEADER.pack(b"nkbg003", 0, 1, len(graph), 1, NKB_HEADER.size, *sections, 0, 0, 0, 0))
        pq.write_table(
            pa.table({"id": np.arange(len(graph), dtype=np.int32), "title": graph.titles.all()}), titles
        )
    return [path, beside]


def _counted_rows(links: Adjacency) -> list[Pages]:
    """For each page, the number of its neighbours and then the neighbours; in chunks."""
    numbers = np.insert(links.pages, links.offsets[:-1], np.diff(links.offsets))
    return np.array_split(numbers, len(numbers) // CHUNK + 1)


def _varints(numbers: Pages) -> bytes:
    """Seven bits to a byte, little-endian. The lowest bit that is set tells how many bytes follow the first."""
    more = np.searchsorted([1 << 7, 1 << 14, 1 << 21, 1 << 28], numbers, side="right")
    words = ((numbers.astype(np.int64) * 2 + 1) << more).astype("<i8")
    return words.view(np.uint8).reshape(-1, 8)[np.arange(8) <= more[:, None]].tobytes()


def _links(graph: Graph) -> Iterator[tuple[Pages, Pages]]:
    offsets, pages = graph.links
    with meter("Writing links", len(pages)) as progress:
        for start in range(0, len(pages), CHUNK):
            targets = pages[start : start + CHUNK]
            sources = np.searchsorted(offsets, np.arange(start, start + len(targets)), side="right") - 1
            yield sources.astype(np.int32), targets
            progress(start + len(targets))


WRITERS: dict[str, Callable[[Graph, Path], list[Path]]] = {
    "parquet": _parquet,
    "graphml": _graphml,
    "networkit": _networkit,
}
