"""Distances to a target, by a breadth-first search that follows 64 targets at once, one bit each."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from harness.graph.store import Adjacency, Graph

DistancesTo = NDArray[np.signedinteger[Any]]  # by page
Bits = NDArray[np.unsignedinteger[Any]]
Indices = NDArray[np.integer[Any]]
Item = TypeVar("Item")

UNREACHABLE = -1
BATCH = 64
MAX_BATCH_ITEMS = 1024  # items in a batch, however few their targets
CACHE_BYTES = 256 << 20
CHUNK = 1 << 16  # links gathered at a time: few enough to stay in the processor's cache
PUSH_COST = 8  # of following one link backwards, in links followed forwards


class Distances:
    """A cache of distances by target. It keeps the latest, up to `cache_bytes` but at least one batch."""

    def __init__(self, graph: Graph, cache_bytes: int = CACHE_BYTES) -> None:
        self.graph = graph
        self.capacity = max(BATCH, cache_bytes // len(graph))
        self._known: OrderedDict[int, DistancesTo] = OrderedDict()
        self._lock = threading.Lock()

    def to(self, target: int) -> DistancesTo:
        return self.to_each([target])[target]

    def known(self, target: int | None) -> DistancesTo | None:
        """The distances to this target, if they are in the cache."""
        return None if target is None else self._known.get(target)

    def to_each(self, targets: Iterable[int]) -> dict[int, DistancesTo]:
        """The distances to each target. Up to 64 cost little more than one, so ask for them together."""
        wanted = list(dict.fromkeys(targets))
        with self._lock:
            missing = [target for target in wanted if target not in self._known]
            for start in range(0, len(missing), BATCH):
                batch = missing[start : start + BATCH]
                for target, distances in zip(batch, search(self.graph, batch), strict=True):
                    distances.setflags(write=False)  # Games share them, and players may read them.
                    self._known[target] = distances
            for target in wanted:
                self._known.move_to_end(target)
            found = {target: self._known[target] for target in wanted}
            while len(self._known) > self.capacity:
                self._known.popitem(last=False)
        return found

    def batches(
        self, items: Iterable[Item], target: Callable[[Item], str]
    ) -> Iterator[list[tuple[Item, DistancesTo]]]:
        """Each item with the distances to its target, in batches that share one search."""
        held: list[Item] = []
        pages: dict[str, int] = {}

        def release() -> list[tuple[Item, DistancesTo]]:
            found = self.to_each(pages.values())
            return [(item, found[pages[target(item)]]) for item in held]

        for item in items:
            title = target(item)
            if title not in pages or len(held) == MAX_BATCH_ITEMS:
                if len(pages) == BATCH or len(held) == MAX_BATCH_ITEMS:
                    yield release()
                    held, pages = [], {}
                pages[title] = self.graph.page(title)
            held.append(item)
        if held:
            yield release()


def shortest_path(graph: Graph, distances: DistancesTo, source: int) -> list[int]:
    """The shortest path that takes the first link in page order; empty if there is none."""
    path = [] if distances[source] == UNREACHABLE else [source]
    for remaining in reversed(range(int(distances[source]))):
        links = graph.links.of(path[-1])
        path.append(links.item(distances.take(links).tolist().index(remaining)))
    return path


def search(graph: Graph, targets: Sequence[int]) -> list[DistancesTo]:
    """The distances to each of at most 64 targets."""
    everyone = (1 << len(targets)) - 1
    word = np.min_scalar_type(everyone).newbyteorder("<")
    unseen: Bits = np.full(len(graph), everyone, word)
    scratch: Bits = np.zeros(len(graph), word)
    planes: list[Bits] = []  # plane k holds bit k of (distance + 1), for every target
    degrees = np.diff(graph.links.offsets)

    pages: Indices = np.array(targets)
    np.bitwise_or.at(scratch, pages, np.array([1 << bit for bit in range(len(targets))], word))
    pages = np.unique(pages)
    bits = scratch[pages]
    scratch[pages] = 0
    open_links, level = len(graph.links.pages), 1
    while len(pages):
        left = unseen[pages] ^ bits
        unseen[pages] = left
        open_links -= int(degrees[pages[left == 0]].sum())
        if level.bit_length() > len(planes):
            planes.append(np.zeros(len(graph), word))
        for k, plane in enumerate(planes):
            if level >> k & 1:
                plane[pages] |= bits

        incoming = graph.backlinks.offsets[pages + 1] - graph.backlinks.offsets[pages]
        if incoming.sum() * PUSH_COST <= open_links:
            pages, bits = _push(graph.backlinks, pages, bits, incoming, scratch)
        else:
            scratch[pages] = bits
            pages, bits = _pull(graph.links, np.flatnonzero((unseen != 0) & (degrees > 0)), scratch)
            scratch[:] = 0
        bits &= unseen[pages]
        fresh = np.flatnonzero(bits)
        pages, bits = pages[fresh], bits[fresh]
        level += 1
    return _unpack(planes, len(targets))


def _push(
    links: Adjacency, pages: Indices, bits: Bits, counts: Indices, scratch: Bits
) -> tuple[Indices, Bits]:
    """A narrow frontier hands its bits to the pages that link to it."""
    sources = links.pages[_spans(links.offsets[pages], counts)]
    np.bitwise_or.at(scratch, sources, np.repeat(bits, counts))
    reached: Indices = np.unique(sources) if len(sources) * 100 < len(scratch) else np.flatnonzero(scratch)
    bits = scratch[reached]
    scratch[reached] = 0
    return reached, bits


def _pull(links: Adjacency, pages: Indices, frontier: Bits) -> tuple[Indices, Bits]:
    """Each unfinished page collects the bits of a wide frontier from its own links."""
    starts = links.offsets[pages]
    counts = links.offsets[pages + 1] - starts
    ends = np.cumsum(counts)
    bits = np.empty(len(pages), frontier.dtype)
    cuts = np.searchsorted(ends, np.arange(0, counts.sum(), CHUNK), side="right")
    for low, high in pairwise([*np.unique(cuts).tolist(), len(pages)]):
        first, last = starts[low], starts[high - 1] + counts[high - 1]
        places = ends[low:high] - counts[low:high] - (ends[low] - counts[low])
        if last - first < 2 * (places[-1] + counts[high - 1]):  # few gaps: reading through them is cheaper
            edges = np.stack([starts[low:high], starts[low:high] + counts[low:high]], axis=1).ravel()[:-1]
            gathered = frontier.take(links.pages[first:last], mode="wrap")
            bits[low:high] = np.bitwise_or.reduceat(gathered, edges - first)[::2]
        else:
            gathered = frontier.take(links.pages[_spans(starts[low:high], counts[low:high])], mode="wrap")
            bits[low:high] = np.bitwise_or.reduceat(gathered, places)
    return pages, bits


def _spans(starts: Indices, counts: Indices) -> Indices:
    """The ranges `start .. start + count`, end to end."""
    spans: Indices = np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
    return spans


def _unpack(planes: list[Bits], count: int) -> list[DistancesTo]:
    kind = np.dtype(np.int8 if len(planes) < 8 else np.int32)
    octets = [np.ascontiguousarray(plane.view(np.uint8).reshape(len(plane), -1).T) for plane in planes]
    found = []
    for target in range(count):
        distances: DistancesTo = np.zeros(len(planes[0]), kind)
        for plane in reversed(octets):
            distances += distances
            distances += ((plane[target // 8] & (1 << target % 8)) != 0).view(np.int8)
        distances -= 1
        found.append(distances)
    return found
