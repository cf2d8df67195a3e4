"""What `--text-from` names: files on disk, a suite or a Hugging Face dataset."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from harness.errors import InputError
from harness.files import sha256
from harness.graph.text import read_text
from harness.ingest import page_text
from harness.ingest.hints import NO_HINTS, Hints
from harness.suites import catalog
from harness.suites.download import DownloadError
from harness.suites.source import DOWNLOAD_FIX, dataset_folder, deleting_downloads, is_dataset, suite_called
from harness.suites.suite import Suite
from harness.suites.text import hash_of, install_text


class TextSource(NamedTuple):
    """Page text that is ready to be read, and where it comes from."""

    texts: Iterator[page_text.PageText]
    origin: dict[str, str]
    credit: str = ""


@contextmanager
def open_text(name: str, hints: Hints = NO_HINTS) -> Iterator[TextSource]:
    path = Path(name).expanduser()
    with deleting_downloads() as deletions:
        if suite := suite_called(name):
            origin = {f"the text of {suite.name}": hash_of(suite)}
            source = TextSource(_of_suite(Suite.at(suite.folder)), origin, suite.info.credit)
            del suite  # Its mapped graph would keep Windows from replacing it with its copy.
        elif name and path.exists():
            files = page_text.files_of(path)
            origin = {file.name: sha256(file) for file in files if file.is_file()}
            source = TextSource(_of_files(files, hints), origin)
        elif is_dataset(name):
            try:
                folder, commit = dataset_folder(name, deletions)
            except DownloadError as error:
                raise InputError(f"{error} {DOWNLOAD_FIX}") from None
            texts = _of_files(page_text.files_of(folder), hints)
            source = TextSource(texts, {name: commit}, f"The Hugging Face dataset {name}.")
        else:
            raise InputError(
                f"There is no text {name!r}. Give a file, a folder, a suite, "
                "or a Hugging Face dataset as OWNER/NAME."
            )
        yield source


def fetch_with_text(name: str, graph_copy: Path | None, text_from: str) -> Suite:
    """A built-in suite, fetched if need be, with this text in place of any that it had."""
    if name == catalog.OFFLINE:
        raise InputError(
            f"{name} comes with its text. For other text, make a copy with `harness suite create`."
        )
    with open_text(text_from) as source:
        suite = None if graph_copy else catalog.whole(name)
        if suite is None:
            suite = catalog.fetch(name, graph_copy)
        install_text(suite.graph, source.texts, text_from)
    return suite


def _of_files(files: list[Path], hints: Hints) -> Iterator[page_text.PageText]:
    for file in files:
        yield from page_text.read(file, hints)


def _of_suite(suite: Suite) -> Iterator[page_text.PageText]:
    graph, stored = suite.graph, hash_of(suite)
    for page, title in enumerate(graph.titles.all()):
        yield title, read_text(graph, page, sys.maxsize, stored)
