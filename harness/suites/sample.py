"""Draw tasks, target first.

Drawing pairs uniformly would hand most of a hard split to the few pages that are far from everything.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from harness.graph import Graph
from harness.graph.build import largest_component, matrix_of
from harness.graph.distances import BATCH, search
from harness.records import Task

PER_TARGET = 3  # the most tasks of one split that share a target
SMALL_WORK = 10**10  # pages times links: up to here, every page is tried as a target
SEARCH_WORK = 2 * 10**10  # targets times links: here the search for rare distances gives up


class Band(NamedTuple):
    size: int
    distances: range


BANDS = {"easy": Band(200, range(3, 5)), "medium": Band(150, range(5, 7)), "hard": Band(100, range(7, 9))}

Sources = dict[int, list[int]]  # by target: a few sources at one distance, in random order
Pair = tuple[int, int, int]  # source, target, distance


def sample_splits(graph: Graph, bands: Mapping[str, Band] = BANDS, seed: int = 0) -> dict[str, list[Task]]:
    """Shuffled splits inside the largest component. One is short if the graph has too few pairs."""
    random = np.random.default_rng(seed)
    sources = _survey(graph, list(bands.values()), random)
    splits = {}
    for name, band in bands.items():
        pairs = _draw(band, sources, random)
        splits[name] = [
            Task(id=f"{name}-{n:03}", source=graph.titles[source], target=graph.titles[target], shortest=far)
            for n, (source, target, far) in enumerate(pairs[i] for i in random.permutation(len(pairs)))
        ]
    return splits


def _survey(graph: Graph, bands: Sequence[Band], random: np.random.Generator) -> dict[int, Sources]:
    """Try targets in random order, and note a few sources at each distance."""
    inside = largest_component(matrix_of(graph))
    targets = random.permutation(np.flatnonzero(inside)).tolist()
    links = max(graph.info.links, 1)
    least = len(targets) if len(targets) * links <= SMALL_WORK else sum(band.size for band in bands)
    most = max(least, SEARCH_WORK // links)
    need = {far: band.size / len(band.distances) for band in bands for far in band.distances}

    found: dict[int, Sources] = {far: {} for far in need}
    for start in range(0, min(most, len(targets)), BATCH):
        if start >= least and all(len(found[far]) >= count for far, count in need.items()):
            break
        batch = targets[start : start + BATCH]
        for target, distances in zip(batch, search(graph, batch), strict=True):
            for far, sources in found.items():
                pages = np.flatnonzero((distances == far) & inside)
                if len(pages):
                    sources[target] = random.choice(
                        pages, min(PER_TARGET, len(pages)), replace=False
                    ).tolist()
    return found


def _draw(band: Band, sources: Mapping[int, Sources], random: np.random.Generator) -> list[Pair]:
    """The rarest distance takes its share first, or the others could use up its few targets."""
    uses: Counter[int] = Counter()
    rarest_first = sorted(band.distances, key=lambda far: len(sources[far]))
    draws = [_pairs_at(far, sources[far], uses, random) for far in rarest_first]
    pairs: list[Pair] = []
    for place, draw in enumerate(draws):
        pairs += islice(draw, (band.size - len(pairs)) // (len(draws) - place))
    pairs += islice(chain(*draws), band.size - len(pairs))
    return pairs


def _pairs_at(far: int, sources: Sources, uses: Counter[int], random: np.random.Generator) -> Iterator[Pair]:
    left = [(target, list(pages)) for target, pages in sources.items()]
    while left:
        place = int(random.integers(len(left)))
        target, pages = left[place]
        if pages and uses[target] < PER_TARGET:
            uses[target] += 1
            yield pages.pop(), target, far
        else:
            left[place] = left[-1]
            left.pop()
