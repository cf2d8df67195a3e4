"""Install the LLM-WikiRace benchmark: its own graph and its own splits."""

import csv
import gzip
import hashlib
import io
import json
import shutil
import tempfile
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from harness.files import sha256
from harness.graph import UNREACHABLE, Distances, Graph
from harness.graph.build import Draft, plain_title
from harness.records import InputError, SuiteInfo, Task
from harness.suites.bundle import Bundle
from harness.suites.download import DownloadError, download, download_dataset_file
from harness.suites.suite import write_suite

DATASET, ARCHIVE = "juliusz-ziomek/LLM-WikiRace-Benchmark", "wikidata.zip"
SPLIT_URL = "https://raw.githubusercontent.com/JuliuszZiomek/LLM-WikiRace-Benchmark/HEAD/data/splits/{}"
LINKS, TITLES = "wiki_graph_sparse_filtered.npz", "id_to_title_filtered.json.gz"


def install(info: SuiteInfo, folder: Path, source: Path | None) -> None:
    with ExitStack() as cleanup:
        origin = {}
        if source is None:
            archive, origin[DATASET] = download_dataset_file(DATASET, ARCHIVE)
            cleanup.callback(archive.unlink)
        else:
            archive = _find_archive(source)
        bundle = Bundle(archive)
        if archive.is_file():
            origin[archive.name] = sha256(archive)

        nearby = [bundle, Bundle(source)] if source and source.is_dir() else [bundle]
        tables = {split: _split_table(f"{split}.csv", nearby, source) for split in info.splits}
        origin |= {f"{split}.csv": hashlib.sha256(table).hexdigest() for split, table in tables.items()}
        draft, raw_ids = read_graph(bundle)

    graph = draft.write(folder / "graph")
    pages = {raw: page for page, raw in enumerate(raw_ids.tolist())}
    splits = {split: _read_tasks(split, table, pages, graph) for split, table in tables.items()}
    write_suite(folder, info.but(origin=origin), graph, splits)


def read_graph(bundle: Bundle) -> tuple[Draft, NDArray[np.int64]]:
    """The graph with dense ids, and the raw id of each page."""
    with bundle.open(TITLES) as file, gzip.open(file) as unpacked:
        named = {int(raw): plain_title(str(title)) for raw, title in dict(json.load(unpacked)).items()}
    raw_ids = np.array(sorted(named), np.int64)
    # Records name pages by title, so two pages can't share one.
    uses = Counter(named.values())
    titles = [named[raw] if uses[named[raw]] == 1 else f"{named[raw]} ({raw})" for raw in raw_ids.tolist()]

    with bundle.open(LINKS) as file, tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(file, copy)  # numpy seeks, which is slow inside a zip
        copy.seek(0)
        with np.load(copy, allow_pickle=False) as arrays:
            offsets, columns = arrays["row_ptr"], arrays["col_indices"]
        if not len(raw_ids) or raw_ids[0] < 0 or offsets[-1] != len(columns) or columns.min(initial=0) < 0:
            raise ValueError("its arrays do not fit together")
    dense = np.full(max(len(offsets), raw_ids[-1] + 1, columns.max(initial=0) + 1), -1, np.int32)
    dense[raw_ids] = np.arange(len(raw_ids))
    rows = np.flatnonzero(offsets[1:] != offsets[:-1])
    sources, targets = np.repeat(dense[rows], offsets[rows + 1] - offsets[rows]), dense[columns]
    keep = (sources >= 0) & (targets >= 0)
    return Draft.from_links(titles, sources[keep], targets[keep]), raw_ids


def _find_archive(source: Path) -> Path:
    """A folder may hold the graph's files, or the zip that holds them."""
    if source.is_dir() and not any(source.rglob(LINKS)):
        return next(source.rglob(ARCHIVE), source)
    return source


def _split_table(name: str, bundles: list[Bundle], source: Path | None) -> bytes:
    if source is not None:
        for bundle in bundles:
            if name in bundle:
                with bundle.open(name) as file:
                    return file.read()
        for beside in (source.parent / name, source.parent / "data/splits" / name):
            if beside.is_file():
                return beside.read_bytes()
    try:
        path = download(SPLIT_URL.format(name))
    except DownloadError as error:
        if source is None:
            raise
        raise InputError(f"{error} Put easy.csv, medium.csv and hard.csv in or beside {source}.") from None
    table = path.read_bytes()
    path.unlink()
    return table


def _read_tasks(split: str, table: bytes, pages: dict[int, int], graph: Graph) -> list[Task]:
    """The benchmark's game id is the row number, so the rows keep their order."""
    rows = [
        row for row in csv.reader(io.StringIO(table.decode("utf-8-sig", "replace"), newline="")) if any(row)
    ]
    fix = "Use the benchmark's own splits with its own graph."
    if len(rows) < 2 or rows[0] != ["0", "1"]:
        raise InputError(f"{split}.csv does not start with the header 0,1 and a pair. {fix}")
    pairs = []
    for number, row in enumerate(rows[1:], 2):
        try:
            source, target = (pages[int(raw)] for raw in row)
        except (ValueError, KeyError):
            raise InputError(f"{split}.csv, row {number}, is not two page ids of the graph. {fix}") from None
        pairs.append((source, target))

    distances = Distances(graph).to_each(target for _, target in pairs)
    tasks = []
    for game, (source, target) in enumerate(pairs):
        shortest = int(distances[target][source])
        if shortest in (0, UNREACHABLE):
            raise InputError(f"{split}.csv, row {game + 2}, has no path to play. {fix}")
        titles = graph.titles
        tasks.append(
            Task(id=f"{split}-{game:03}", source=titles[source], target=titles[target], shortest=shortest)
        )
    return tasks
