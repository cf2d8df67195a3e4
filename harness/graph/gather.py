"""What a reader collects as it streams: ids, links and a count of what it dropped."""

from array import array
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.errors import InputError
from harness.graph.build import Matrix, link_matrix
from harness.graph.store import Pages

Numbers = NDArray[np.integer[Any]]

MISSING = -1
MAX_ID = 2**32 - 1
MAX_LINKS = 2**31 - 1
MAX_TITLE = 1000  # characters; MediaWiki allows 255 bytes


@dataclass
class Dropped:
    """How many pages and links of a source are not in its graph, by reason."""

    pages: Counter[str] = field(default_factory=Counter)
    links: Counter[str] = field(default_factory=Counter)
    trimmed: bool = False
    """Whether some of them were sound, and dropped by choice."""


class IdTable:
    """A map from a source's own ids, which may be sparse, to numbers. An id not yet set gives MISSING."""

    BLOCK = 256  # ids; a block takes memory only once one of them is set

    def __init__(self) -> None:
        self._block_of = np.zeros(MAX_ID // self.BLOCK + 1, np.int32)  # block 0 stays all MISSING
        self._values = np.full(self.BLOCK, MISSING, np.int32)
        self._blocks = 1

    def __getitem__(self, ids: Numbers) -> Pages:
        return self._values.take(self._places(self._checked(ids)))

    def __setitem__(self, ids: Numbers, values: Numbers) -> None:
        ids = self._checked(ids)
        blocks = ids // self.BLOCK
        fresh = np.unique(blocks[self._block_of[blocks] == 0])
        self._block_of[fresh] = np.arange(self._blocks, self._blocks + len(fresh))
        self._blocks += len(fresh)
        lacking = self._blocks * self.BLOCK - len(self._values)
        if lacking > 0:
            self._values = np.pad(
                self._values, (0, max(lacking, len(self._values) // 4)), constant_values=MISSING
            )
        self._values[self._places(ids)] = values

    def _places(self, ids: NDArray[np.int64]) -> NDArray[np.int64]:
        block, within = np.divmod(ids, self.BLOCK)
        return self._block_of[block].astype(np.int64) * self.BLOCK + within

    @staticmethod
    def _checked(ids: Numbers) -> NDArray[np.int64]:
        if ids.dtype.kind not in "iu":
            raise ValueError("an id is not a whole number")
        if len(ids) and not 0 <= ids.min() <= ids.max() <= MAX_ID:
            raise ValueError(f"an id is not between 0 and {MAX_ID:,}")
        return ids.astype(np.int64, copy=False)


class LinkCollector:
    """The links that were read so far, as pairs of numbers, at 8 bytes a link."""

    def __init__(self, dropped: Dropped) -> None:
        self._dropped = dropped
        self._sources, self._targets = array("i"), array("i")  # These grow without a copy.

    def add(self, sources: Numbers, targets: Numbers) -> None:
        self._sources.frombytes(sources.astype(np.int32, copy=False).tobytes())
        self._targets.frombytes(targets.astype(np.int32, copy=False).tobytes())
        if len(self._sources) > MAX_LINKS:
            raise InputError(f"The graph has over {MAX_LINKS:,} links, the limit. Give a part of it.")

    def matrix(self, size: int, pages: Pages | None = None) -> Matrix:
        """The links as a matrix, which uses them up. `pages` gives the page, or MISSING, for each number."""
        sources, targets = np.asarray(self._sources), np.asarray(self._targets)
        del self._sources, self._targets
        if pages is not None:
            sources = pages[sources]
            targets = pages[targets]
        has_both_pages = (sources != MISSING) & (targets != MISSING)
        sources = sources[has_both_pages]
        targets = targets[has_both_pages]
        matrix = link_matrix(size, sources, targets)
        self_links = int((sources == targets).sum())
        self._dropped.links["to or from a page that is missing"] += len(has_both_pages) - len(sources)
        self._dropped.links["to their own page"] += self_links
        self._dropped.links["repeats"] += len(sources) - self_links - matrix.nnz
        return matrix


def distinct_titles(titles: list[str], ids: Numbers) -> list[str]:
    """Add its id to each title that is shared or blank, since records name pages by title."""
    check_lengths(titles)
    while len(set(titles)) < len(titles) or not all(titles):
        uses = Counter(titles)
        titles = [
            title if title and uses[title] == 1 else f"{title} ({raw})".lstrip()
            for title, raw in zip(titles, ids.tolist(), strict=True)
        ]
    return titles


def check_lengths(titles: Sequence[str]) -> None:
    longest = max(titles, key=len, default="")
    if len(longest) > MAX_TITLE:
        raise InputError(
            f"The title {longest[:60]!r}... is over {MAX_TITLE:,} characters, the limit. Shorten it."
        )
