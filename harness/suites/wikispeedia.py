"""Install Wikispeedia. It states no licence, so its graph is downloaded and only our tasks are shipped."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from harness.files import save, sha256
from harness.graph.build import Draft, plain_title
from harness.records import InputError, SuiteInfo
from harness.suites.bundle import Bundle
from harness.suites.download import DownloadError, download

URL = "https://snap.stanford.edu/data/wikispeedia/wikispeedia_paths-and-graph.tar.gz"
SHA256 = "97697096f5d2dcb77aa69e3992305c6c561de89edb9fb10b5ad9feaf8ba534d5"
EXTRAS = ("categories.tsv", "paths_finished.tsv", "paths_unfinished.tsv")


def install(info: SuiteInfo, folder: Path, source: Path | None) -> None:
    if source is not None:
        return _unpack(info, folder, source)
    archive = download(URL)
    try:
        if (found := sha256(archive)) != SHA256:
            raise DownloadError(f"{URL} has the SHA-256 {found}, not {SHA256}.")
        return _unpack(info, folder, archive)
    finally:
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
    save(info.but(origin=origin), folder / "suite.json")


def read_graph(bundle: Bundle) -> Draft:
    with bundle.open("articles.tsv") as file:
        titles = sorted({decode_title(row[0]) for row in rows(file)})
    ids = {title: page for page, title in enumerate(titles)}
    with bundle.open("links.tsv") as file:
        links = [(ids[decode_title(source)], ids[decode_title(target)]) for source, target in rows(file)]
    return Draft.from_links(titles, [source for source, _ in links], [target for _, target in links])


def rows(file: IO[bytes]) -> Iterator[list[str]]:
    for line in file.read().decode("utf-8-sig").splitlines():
        if line.strip() and not line.startswith("#"):
            yield line.strip().split("\t")


def decode_title(field: str) -> str:
    return plain_title(unquote(field))
