"""Tell which format of graph a file or a folder holds."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from harness.errors import InputError
from harness.graph.build import Draft
from harness.graph.gather import Dropped
from harness.ingest import dataset, edges, graphml, mediawiki, npz, sql, titled, wikilinkgraphs, wikispeedia
from harness.ingest.bundle import Bundle
from harness.ingest.hints import NO_HINTS, Hints
from harness.ingest.other_formats import refuse_other_formats
from harness.ingest.stream import Stream, is_archive

WIKIHOP = "wikihop.db"
LAYOUTS = ({npz.LINKS, npz.TITLES}, {wikispeedia.PAGES, wikispeedia.LINKS})


class GraphReader(NamedTuple):
    """A recognised source: its format's name, its files, and the function that reads them."""

    format: str
    files: list[Path]
    read: Callable[[Dropped], Draft]


def recognise(path: Path, hints: Hints = NO_HINTS) -> GraphReader:
    if dumps := mediawiki.find_dumps(path):
        return GraphReader(mediawiki.FORMAT, list(dumps.values()), partial(mediawiki.read, dumps))
    if path.is_dir():
        return _layout(Bundle(path)) or _folder(path, hints)
    if any(path.name in names and all(path.with_name(name).exists() for name in names) for names in LAYOUTS):
        return _layout(Bundle(path.parent)) or _file(path, hints)
    return _file(path, hints)


def _layout(bundle: Bundle) -> GraphReader | None:
    if npz.LINKS in bundle and npz.TITLES in bundle:
        files = bundle.files(npz.LINKS, npz.TITLES)
        return GraphReader("LLM-WikiRace's layout", files, lambda dropped: npz.read_graph(bundle, dropped)[0])
    if wikispeedia.PAGES in bundle and wikispeedia.LINKS in bundle:
        files = bundle.files(wikispeedia.PAGES, wikispeedia.LINKS)
        return GraphReader("Wikispeedia's layout", files, partial(wikispeedia.read_graph, bundle))
    return None


def _folder(path: Path, hints: Hints) -> GraphReader:
    files = [file for file in sorted(path.iterdir()) if not file.name.startswith((".", "README"))]
    if (path / WIKIHOP).is_file():
        return _file(path / WIKIHOP, hints)
    if len(files) == 1 and files[0].is_file():
        return _file(files[0], hints)
    if not any(dataset.is_data(file.name) for file in path.rglob("*")):
        raise InputError(f"{path} holds no graph that the harness knows. {edges.FORMATS}")
    files = dataset.files_of(path)
    return GraphReader("a Hugging Face dataset", files, partial(titled.read, dataset.batches(files, hints)))


def _file(path: Path, hints: Hints) -> GraphReader:
    if is_archive(path):
        if reader := _layout(Bundle(path)):
            return reader
        wanted = ", or ".join(" and ".join(sorted(names)) for names in LAYOUTS)
        raise InputError(f"{path} is an archive without {wanted}. Give their folder, or unpack it.")
    stream = Stream(path)
    if not stream.head.strip():
        raise InputError(f"{path} is empty. {edges.FORMATS}")
    if sql.CREATE.search(stream.head) and not stream.head.startswith(b"SQLite"):
        raise InputError(
            f"{path} is an SQL dump. Keep the names as published, such as WIKI-DATE-page.sql.gz."
        )
    if graphml.START.match(stream.head):
        return GraphReader("GraphML", [path], partial(graphml.read, stream))
    refuse_other_formats(stream)
    if not stream.head.startswith(edges.BINARY) and (header := wikilinkgraphs.header_of(stream)):
        return GraphReader("WikiLinkGraphs", [path], partial(wikilinkgraphs.read, stream, header))
    return GraphReader("a list of links", [path], partial(titled.read, edges.batches(stream, hints)))
