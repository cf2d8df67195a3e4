"""Install Wikispeedia. It states no licence, so its graph is downloaded and only our tasks are shipped."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.errors import InputError
from harness.files import save, sha256
from harness.graph import Graph
from harness.ingest import page_text
from harness.ingest.bundle import Bundle
from harness.ingest.hints import NO_HINTS
from harness.ingest.wikispeedia import read_graph
from harness.records import SuiteInfo
from harness.suites.download import DownloadError, download
from harness.suites.text import install_text

URL = "https://snap.stanford.edu/data/wikispeedia/wikispeedia_paths-and-graph.tar.gz"
SHA256 = "97697096f5d2dcb77aa69e3992305c6c561de89edb9fb10b5ad9feaf8ba534d5"
TEXT_URL = "https://snap.stanford.edu/data/wikispeedia/wikispeedia_articles_plaintext.tar.gz"
TEXT_SHA256 = "8e43d12822d05746a59f7de8987ffd6eafa57d248303d1c02cfe85b519359dc1"
EXTRAS = ("categories.tsv", "paths_finished.tsv", "paths_unfinished.tsv")


def install(info: SuiteInfo, folder: Path, source: Path | None) -> None:
    if source is not None:
        return _unpack(info, folder, source)
    with _downloaded(URL, SHA256) as archive:
        return _unpack(info, folder, archive)


def download_text(graph: Graph) -> None:
    try:
        with _downloaded(TEXT_URL, TEXT_SHA256) as archive:
            install_text(graph, page_text.read(archive, NO_HINTS), TEXT_URL)
    except DownloadError as error:
        fix = "Try again, or install it from a copy: harness suite fetch wikispeedia --text-from PATH"
        raise InputError(f"{error} {fix}") from None


@contextmanager
def _downloaded(url: str, checksum: str) -> Iterator[Path]:
    archive = download(url)
    if (found := sha256(archive)) != checksum:
        archive.unlink()
        raise DownloadError(f"{url} has the SHA-256 {found}, not {checksum}.")
    yield archive  # If its use fails, as on a full disk, the next try finds the download.
    archive.unlink()


def _unpack(info: SuiteInfo, folder: Path, source: Path) -> None:
    bundle = Bundle(source)
    graph = read_graph(bundle).write(folder / "graph")
    if graph.hash != info.graph:
        raise InputError(
            f"{source} is not Wikispeedia's graph: it has {len(graph):,} pages and {graph.info.links:,} links "
            "and another hash. Give the original archive, or make a suite of it with `harness suite create`."
        )
    for name in EXTRAS:
        if name in bundle:
            with bundle.open(name) as file, (folder / name).open("wb") as copy:
                shutil.copyfileobj(file, copy)
    origin = {source.name: sha256(source)} if source.is_file() else {}
    save(info.replace(origin=origin), folder / "suite.json")
