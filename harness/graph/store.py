"""A graph on disk: flat arrays that are memory-mapped, so opening one costs nothing.

Pages have dense ids in page order. A page's links are sorted, without repeats or the page itself.
"""

import bisect
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.errors import InputError
from harness.files import load, save
from harness.records import GraphInfo

Pages = NDArray[np.int32]

MAX_HELD = 1_000_000  # titles; a larger graph's are always read from its file
ROWS = 1 << 14  # pages worked on at a time


class Adjacency(NamedTuple):
    """Compressed rows: the neighbours of page `p` are `pages[offsets[p]:offsets[p + 1]]`."""

    offsets: NDArray[np.int64]
    pages: Pages

    def of(self, page: int) -> Pages:
        return self.pages[self.offsets.item(page) : self.offsets.item(page + 1)]

    def count_of(self, page: int) -> int:
        count: int = self.offsets.item(page + 1) - self.offsets.item(page)
        return count


class Titles:
    """A list of titles that can be searched without loading it."""

    def __init__(self, text: NDArray[np.uint8], offsets: NDArray[np.int64], order: Pages) -> None:
        self.text = text.data  # UTF-8, with a newline after each title
        self._starts, self._ends = offsets[:-1], offsets[1:]
        self._order = order  # ids sorted by title
        self._held: NDArray[Any] | None = None

    def __len__(self) -> int:
        return len(self._order)

    def __getitem__(self, page: int) -> str:
        if self._held is not None:
            held: str = self._held[page]
            return held
        return str(self.text[self._starts[page] : self._ends[page] - 1], "utf-8")

    def hold(self) -> None:
        """Keep them as strings, at about 80 bytes each, which makes `of` several times faster."""
        if self._held is None and len(self) <= MAX_HELD:
            self._held = np.array(self.all(), object)

    def of(self, pages: Pages) -> list[str]:
        if self._held is not None:
            held: list[str] = self._held.take(pages).tolist()
            return held
        return [self[page] for page in pages.tolist()]

    def all(self) -> list[str]:
        return str(self.text, "utf-8").split("\n")[:-1]

    def is_indexed(self) -> bool:
        """Whether the offsets match the text."""
        ends = np.flatnonzero(np.asarray(self.text) == ord("\n")) + 1
        return np.array_equal(self._ends, ends) and not self._starts[:1].any()

    def find(self, title: str) -> int | None:
        """The id of exactly this title."""
        place = bisect.bisect_left(self._order.data, title, key=self.__getitem__)
        found = place < len(self) and self[self._order[place]] == title
        return int(self._order[place]) if found else None


class Graph:
    """The pages and links that are stored in a folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            self.info = load(GraphInfo, folder / "graph.json")
            self.links = Adjacency(self._map("link_offsets"), self._map("links"))
            self.backlinks = Adjacency(self._map("backlink_offsets"), self._map("backlinks"))
            self.titles = Titles(self._map("titles"), self._map("title_offsets"), self._map("title_order"))
        except (OSError, ValueError, EOFError) as error:
            raise self._damaged(str(error)) from None

    def __len__(self) -> int:
        return self.info.pages

    def __reduce__(self) -> tuple[type["Graph"], tuple[Path]]:
        """Another process maps the same files instead of copying them."""
        return Graph, (self.folder,)

    def __deepcopy__(self, _: object) -> "Graph":
        return self

    @property
    def hash(self) -> str:
        return self.info.hash

    def page(self, title: str) -> int:
        page = self.titles.find(title)
        if page is None:
            raise InputError(f"The graph has no page {title!r}. Check its spelling, and the suite.")
        return page

    def check(self) -> None:
        """Read the whole graph, and refuse it if it no longer has its hash."""
        if content_hash(self.titles.text, self.links) != self.hash:
            raise self._damaged("its contents do not match its hash")
        # The hash leaves out what follows from the rest, but distances and titles are read from that.
        own, other = np.random.default_rng().integers(1 << 63, size=(2, len(self)), dtype=np.uint64)
        try:
            mirrored = _checksum(self.links, own, other) == _checksum(self.backlinks, other, own)
        except (IndexError, ValueError):
            mirrored = False
        if not (mirrored and self.titles.is_indexed()):
            raise self._damaged("its indices do not match its contents")

    def _map(self, name: str) -> NDArray[Any]:
        # A plain view: slicing np.memmap itself is several times slower.
        return np.asarray(np.load(self.folder / f"{name}.npy", mmap_mode="r", allow_pickle=False))

    def _damaged(self, cause: str) -> InputError:
        return InputError(
            f"The graph in {self.folder} is damaged ({cause}). Fetch or create its suite again."
        )


def _checksum(links: Adjacency, own: NDArray[np.uint64], other: NDArray[np.uint64]) -> int:
    """The sum over all links of one end's weight times the other's, which no order of the links changes."""
    total = 0
    for start in range(0, len(own), ROWS):
        offsets = links.offsets[start : start + ROWS + 1]
        sums = np.append(np.uint64(0), other.take(links.pages[offsets[0] : offsets[-1]]).cumsum())
        total += int((np.diff(sums[offsets - offsets[0]]) * own[start : start + ROWS]).sum())
    return total % (1 << 64)


def content_hash(titles: memoryview, links: Adjacency) -> str:
    """SHA-256 of the titles (UTF-8, a newline after each), the offsets (int64) and the links (int32)."""
    sha = hashlib.sha256(titles)
    sha.update(links.offsets.astype("<i8", copy=False).data)
    sha.update(links.pages.astype("<i4", copy=False).data)
    return sha.hexdigest()


def write_graph(folder: Path, titles: Sequence[str], links: Adjacency, backlinks: Adjacency) -> Graph:
    """Store a graph whose titles are distinct and free of newlines."""
    text = np.frombuffer(("\n".join(titles) + "\n").encode(), np.uint8)
    arrays: dict[str, NDArray[Any]] = {
        "titles": text,
        "title_offsets": np.concatenate([[0], np.flatnonzero(text == ord("\n")) + 1]).astype("<i8"),
        "title_order": np.array(sorted(range(len(titles)), key=titles.__getitem__), "<i4"),
        "link_offsets": links.offsets,
        "links": links.pages,
        "backlink_offsets": backlinks.offsets,
        "backlinks": backlinks.pages,
    }
    if len(arrays["title_offsets"]) != len(titles) + 1:
        raise ValueError("a title holds a newline")
    folder.mkdir(parents=True, exist_ok=True)
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)
    info = GraphInfo(hash=content_hash(text.data, links), pages=len(titles), links=len(links.pages))
    save(info, folder / "graph.json")
    return Graph(folder)
