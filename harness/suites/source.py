"""What `--graph` names: a suite, files on disk, a wiki or a Hugging Face dataset."""

import logging
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from harness.errors import InputError, require
from harness.files import sha256
from harness.graph import Graph
from harness.graph.build import Draft
from harness.ingest import dataset, mediawiki
from harness.ingest.damage import DamagedError
from harness.ingest.formats import WIKIHOP, GraphReader, recognise
from harness.ingest.hints import Hints
from harness.records import SuiteInfo
from harness.suites import catalog
from harness.suites.download import DownloadError, download, download_dataset, hub_folder
from harness.suites.suite import Suite

log = logging.getLogger(__name__)

WIKI = re.compile(r"[a-z][a-z0-9_]*(wiki|wiktionary|wiki(books|news|quote|source|versity|voyage))")
DUMP_URL = "https://dumps.wikimedia.org/{wiki}/latest/{wiki}-latest-{table}.sql.gz"
DATASET = re.compile(r"\w[\w.-]*/\w[\w.-]*")
FILE_ENDING = re.compile(r"\.(csv|tsv|txt|jsonl?|graphml|parquet|arrow|sql|db|npz|zip|tar|t?gz|bz2|xz|zst)$")
DOWNLOAD_FIX = (
    "Check the name. The same command goes on from here; or download the files and give their folder."
)


class GraphSource(NamedTuple):
    """A graph that is ready to be read."""

    reader: GraphReader
    info: SuiteInfo
    """Its name, credit, rules and origin, which a suite that is made of it inherits."""


@contextmanager
def open_source(name: str, hints: Hints) -> Iterator[GraphSource]:
    with deleting_downloads() as deletions:
        yield _find(name, hints, deletions)


@contextmanager
def deleting_downloads() -> Iterator[list[Callable[[], None]]]:
    """A list for functions that delete downloads. They run after a success or damage, but no other failure."""
    deletions: list[Callable[[], None]] = []

    def delete_all() -> None:
        for delete in deletions:
            with suppress(OSError):
                delete()

    try:
        yield deletions
    except DamagedError:
        delete_all()
        raise
    delete_all()


def _find(name: str, hints: Hints, deletions: list[Callable[[], None]]) -> GraphSource:
    if suite := suite_called(name):
        return _of_suite(suite)
    path = Path(name).expanduser()
    if name and path.exists():
        reader = recognise(path, hints)
        origin = {file.name: sha256(file) for file in reader.files}
        return GraphSource(reader, SuiteInfo(name=path.resolve().name, origin=origin))
    try:
        if WIKI.fullmatch(name):
            return _of_wiki(name, deletions)
        if is_dataset(name):
            return _of_dataset(name, hints, deletions)
    except DownloadError as error:
        raise InputError(f"{error} {DOWNLOAD_FIX}") from None
    raise InputError(
        f"There is no graph {name!r}. Give a file, a folder, a suite, a wiki such as simplewiki, "
        "or a Hugging Face dataset as OWNER/NAME."
    )


def suite_called(name: str) -> Suite | None:
    """The suite in this folder or of this built-in name, or None if the name is that of something else."""
    path = Path(name).expanduser()
    if (path / "suite.json").is_file() or (name in catalog.NAMES and not path.exists()):
        return catalog.open_suite(path if path.exists() else name)
    return None


def is_dataset(name: str) -> bool:
    """Whether a name that is no path is one for the Hub, and not a mistyped path."""
    return bool(DATASET.fullmatch(name)) and not FILE_ENDING.search(name) and not Path(name).parent.exists()


def _of_suite(suite: Suite) -> GraphSource:
    suite.graph.check()
    info = suite.info.replace(origin={suite.name: suite.graph.hash})
    # Holding the graph would keep Windows from replacing the suite with its copy.
    folder = suite.graph.folder
    return GraphSource(GraphReader("a suite", [], lambda _: Draft.of(Graph(folder))), info)


def _of_wiki(wiki: str, deletions: list[Callable[[], None]]) -> GraphSource:
    contact = os.environ.get("HARNESS_CONTACT", "").strip()
    if not contact and not os.environ.get("HARNESS_MIRROR"):
        log.warning(
            "Wikimedia may refuse a download that names no contact. "
            "Set HARNESS_CONTACT to your email address or web page."
        )
    dumps: dict[str, Path] = {}
    for table in ("page", "redirect", "pagelinks", "linktarget"):
        if table != "linktarget" or mediawiki.needs_link_targets(dumps["pagelinks"]):
            dumps[table] = download(DUMP_URL.format(wiki=wiki, table=table), contact=contact)
            deletions.append(dumps[table].unlink)
    origin = {DUMP_URL.format(wiki=wiki, table=table): sha256(path) for table, path in dumps.items()}
    credit = f"The contributors to {wiki}, from dumps.wikimedia.org."
    reader = GraphReader(mediawiki.FORMAT, [], lambda dropped: mediawiki.read(dumps, dropped))
    return GraphSource(reader, SuiteInfo(name=wiki, credit=credit, origin=origin))


def dataset_folder(repository: str, deletions: list[Callable[[], None]]) -> tuple[Path, str]:
    """Download a dataset's data files. Gives their folder and their commit."""

    def choose(names: list[str]) -> list[str]:
        if WIKIHOP in names:
            return [WIKIHOP]
        if not any(map(dataset.is_data, names)):
            raise InputError(f"The dataset {repository} has no data files. Check its name.")
        require("data", "datasets")
        return [name for name in names if dataset.is_data(name) or name == "README.md"]

    folder, commit = download_dataset(repository, choose)
    deletions.append(lambda: shutil.rmtree(hub_folder(repository)))
    return folder, commit


def _of_dataset(repository: str, hints: Hints, deletions: list[Callable[[], None]]) -> GraphSource:
    folder, commit = dataset_folder(repository, deletions)
    credit = f"The Hugging Face dataset {repository}."
    return GraphSource(
        recognise(folder, hints), SuiteInfo(name=repository, credit=credit, origin={repository: commit})
    )
