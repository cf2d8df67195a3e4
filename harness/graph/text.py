"""The prose of a graph's pages. It is stored beside the graph, but is no part of it or of its hash.

The file holds its SHA-256, an offset for each page and one for the end (int64), and the pages' text (UTF-8).
It is read with seek and never mapped, so a run's memory does not grow with the pages that it has seen.
"""

import hashlib
import re
import struct
import tempfile
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np

from harness.errors import InputError
from harness.graph.store import Graph

FILE = "text.bin"
HASH_BYTES = 32
SPAN = struct.Struct("<qq")
CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ufeff]")


def _printable_line(text: str) -> str:
    """Text on one line without control characters, so that it can't pass for the prompt or steer a terminal."""
    return " ".join(CONTROL.sub(" ", text).split())


def write_text(graph: Graph, texts: Iterable[tuple[int, str]]) -> None:
    """Store the text of pages, given in any order.

    A page keeps the first text that it gets. A failure leaves the earlier file as it was.
    """
    starts, sizes = np.zeros((2, len(graph)), "<i8")
    with tempfile.TemporaryDirectory(dir=graph.folder, prefix=".text-") as scratch:
        with Path(scratch, "unsorted").open("w+b") as unsorted, Path(scratch, FILE).open("wb") as file:
            for page, text in texts:
                if not sizes[page]:
                    starts[page] = unsorted.tell()
                    sizes[page] = unsorted.write(_printable_line(text).encode(errors="replace"))
            offsets = np.append(0, sizes.cumsum()).astype("<i8").tobytes()
            sha = hashlib.sha256(graph.hash.encode() + offsets)
            file.write(bytes(HASH_BYTES) + offsets)
            for page in np.flatnonzero(sizes).tolist():
                unsorted.seek(starts[page])
                data = unsorted.read(sizes[page])
                sha.update(data)
                file.write(data)
            file.seek(0)
            file.write(sha.digest())
        Path(scratch, FILE).replace(graph.folder / FILE)


def pages_without_text(graph: Graph) -> int:
    offsets = np.fromfile(graph.folder / FILE, "<i8", len(graph) + 1, offset=HASH_BYTES)
    return int((np.diff(offsets) == 0).sum())


def text_hash(graph: Graph) -> str | None:
    """The hash of a graph's text, or None if it has none. Text that no longer has its hash is refused."""
    path = graph.folder / FILE
    if not path.is_file():
        return None
    status = path.stat()
    return _checked(path, graph.hash, (status.st_ino, status.st_size, status.st_mtime_ns))


@lru_cache(maxsize=16)
def _checked(path: Path, graph: str, state: tuple[int, ...]) -> str:
    """Check the file's hash. The runs of a study share one check, as long as its `state` stays."""
    with path.open("rb") as file:
        stored = file.read(HASH_BYTES)
        sha = hashlib.file_digest(file, lambda: hashlib.sha256(graph.encode()))
    if sha.digest() != stored:
        raise InputError(
            f"{path} is damaged, or is the text of another graph. Fetch or create its suite again."
        )
    return stored.hex()


def read_text(graph: Graph, page: int, characters: int, expected_hash: str | None) -> str:
    """The opening of a page. Refuses to go on if the text has been removed or replaced."""
    path = graph.folder / FILE
    try:
        with path.open("rb", buffering=0) as file:
            if file.read(HASH_BYTES).hex() == expected_hash:
                file.seek(HASH_BYTES + 8 * page)
                start, end = SPAN.unpack(file.read(SPAN.size))
                file.seek(HASH_BYTES + 8 * (len(graph) + 1) + start)
                return file.read(min(end - start, 4 * characters)).decode(errors="ignore")[:characters]
    except FileNotFoundError:
        pass
    raise InputError(
        f"These games show the text {str(expected_hash)[:12]}, and {graph.folder.parent} does not hold it. "
        "Install that text again, with --text-from."
    )
