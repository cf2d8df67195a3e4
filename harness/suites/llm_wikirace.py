"""Install the LLM-WikiRace benchmark: its own graph and its own splits."""

import hashlib
from contextlib import suppress
from pathlib import Path

from harness.errors import InputError
from harness.files import decode_text, sha256
from harness.graph import UNREACHABLE, Distances, Graph
from harness.ingest.bundle import Bundle
from harness.ingest.columns import PAIR, Columns, key
from harness.ingest.damage import DamagedError
from harness.ingest.header import DELIMITERS, Header, split_cells
from harness.ingest.npz import LINKS, read_graph
from harness.records import SuiteInfo, Task
from harness.suites.download import DownloadError, download, download_dataset_file
from harness.suites.suite import write_suite

DATASET, ARCHIVE = "juliusz-ziomek/LLM-WikiRace-Benchmark", "wikidata.zip"
SPLIT_URL = "https://raw.githubusercontent.com/JuliuszZiomek/LLM-WikiRace-Benchmark/HEAD/data/splits/{}"
ID_NAMES = {column: [name + end for end in ("id", "") for name in names] for column, names in PAIR.items()}
COLUMNS = Columns(ID_NAMES, unnamed=tuple(PAIR), required=tuple(PAIR))
PAGES = 549_232  # The benchmark's own code asserts this size.
FIX = "Use the benchmark's own splits with its own graph."


def install(info: SuiteInfo, folder: Path, source: Path | None) -> None:
    """Install from `source`, or download. The large download outlasts any failure but its own damage."""
    if source is not None:
        archive = _find_archive(source)
        bundle = Bundle(archive)
        nearby = [bundle, Bundle(source)] if source.is_dir() else [bundle]
        tables = {split: _find_table(f"{split}.csv", nearby, source) for split in info.splits}
        _write(info.replace(origin={}), folder, bundle, tables)
        return
    # The small files come first: if either host is gone, that shows in seconds.
    tables = {split: _download_table(f"{split}.csv") for split in info.splits}
    archive, commit = download_dataset_file(DATASET, ARCHIVE)
    try:
        _write(info.replace(origin={DATASET: commit}), folder, Bundle(archive), tables)
    except DamagedError:
        archive.unlink()
        raise
    archive.unlink()


def _write(info: SuiteInfo, folder: Path, bundle: Bundle, tables: dict[str, bytes]) -> None:
    origin = dict(info.origin)
    if bundle.path.is_file():
        origin[bundle.path.name] = sha256(bundle.path)
    origin |= {f"{split}.csv": hashlib.sha256(table).hexdigest() for split, table in tables.items()}
    draft, raw_ids = read_graph(bundle)
    if len(draft.titles) != PAGES:
        raise InputError(
            f"{bundle.path} has {len(draft.titles):,} pages, but the benchmark's graph has {PAGES:,}. "
            f"Give the benchmark's {ARCHIVE}, or make a suite of this graph with `harness suite create`."
        )
    graph = draft.write(folder / "graph")
    pages = {raw: page for page, raw in enumerate(raw_ids.tolist())}
    splits = {}
    for split, table in tables.items():  # After an error, a comprehension would keep the graph mapped.
        splits[split] = _read_tasks(split, table, pages, graph)
    write_suite(folder, info.replace(origin=origin), graph, splits)


def _find_archive(source: Path) -> Path:
    """A folder may hold the graph's files, or the zip that holds them."""
    if source.is_dir() and not any(source.rglob(LINKS)):
        return next(source.rglob(ARCHIVE), source)
    return source


def _find_table(name: str, bundles: list[Bundle], source: Path) -> bytes:
    for bundle in bundles:
        if name in bundle:
            with bundle.open(name) as file:
                return file.read()
    for beside in (source.parent / name, source.parent / "data/splits" / name):
        if beside.is_file():
            return beside.read_bytes()
    try:
        return _download_table(name)
    except DownloadError as error:
        raise InputError(f"{error} Put easy.csv, medium.csv and hard.csv in or beside {source}.") from None


def _download_table(name: str) -> bytes:
    path = download(SPLIT_URL.format(name), quick=True)
    table = path.read_bytes()
    path.unlink()
    return table


def _read_pairs(split: str, table: bytes, pages: dict[int, int]) -> list[tuple[int, int]]:
    """A split's pairs of pages. The first row is a header, whatever it says, unless it is a pair itself."""
    text = decode_text(table, f"{split}.csv")
    lines = [line for line in text.split("\n") if line.strip(f"{DELIMITERS} ")] or [""]
    delimiter = max(DELIMITERS, key=lines[0].count)
    names, *rows = (split_cells(line, delimiter) for line in lines)
    header = Header(COLUMNS.places(names), names)
    if COLUMNS.fit(header.places):
        places = [header.place(column) for column in PAIR]
    else:  # pandas writes its index first, under no name.
        places = [1, 2] if len(names) > 2 and key(names[0]) in ("", "unnamed0", "id", "gameid") else [0, 1]

    def pair_of(cells: list[str]) -> tuple[int, int] | None:
        with suppress(ValueError, LookupError):
            source, target = (pages[int(cells[place].removesuffix(".0"))] for place in places)
            return source, target
        return None

    pairs = []
    if names != ["0", "1"] and (first := pair_of(names)):
        pairs.append(first)
    for number, cells in enumerate(rows, 2):
        if (pair := pair_of(cells)) is None:
            raise InputError(f"{split}.csv, row {number}, is not two page ids of the graph. {FIX}")
        pairs.append(pair)
    if not pairs:
        raise InputError(f"{split}.csv has no pair of page ids. {FIX}")
    return pairs


def _read_tasks(split: str, table: bytes, pages: dict[int, int], graph: Graph) -> list[Task]:
    """A split's tasks in the order of its rows, since the benchmark's game id is the row number."""
    pairs = _read_pairs(split, table, pages)
    distances = Distances(graph).to_each(target for _, target in pairs)
    tasks = []
    for game, (source, target) in enumerate(pairs):
        shortest = int(distances[target][source])
        if shortest in (0, UNREACHABLE):
            raise InputError(f"{split}.csv, game {game}, has no path to play. {FIX}")
        titles = graph.titles
        tasks.append(
            Task(id=f"{split}-{game:03}", source=titles[source], target=titles[target], shortest=shortest)
        )
    return tasks
