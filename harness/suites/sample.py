"""Draw tasks, target first.

Drawing pairs uniformly would hand most of a hard split to the few pages that are far from everything.
"""

import copy
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, compress, islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse import csgraph

from harness.graph import Graph
from harness.graph.build import largest_component, matrix_of, unweighted
from harness.graph.distances import BATCH, search
from harness.graph.meter import meter
from harness.records import Task

PER_TARGET = 3  # the most tasks of one split that share a target
CHOICES = 100  # sources noted for a target where sources are capped, so that some are still free

# Work is counted, never timed, so that a seed gives the same tasks on every machine.
PAGE_WORK = 10  # the work of one target is its graph's links, and this much for each page
SMALL_WORK = 10**9  # up to here, every page is tried as a target
AMPLE_WORK = 10**10  # up to here, a target is tried for each task; beyond, the distances share theirs
SEARCH_WORK = 2 * 10**10  # here the search for rare distances gives up
DEEP = 200  # steps: where paths get longer, searches stop at the farthest distance wanted


class Band(NamedTuple):
    """What a split asks for: how many tasks, and at which distances."""

    size: int
    distances: range


class Quota(NamedTuple):
    """By page: how many more tasks of a split may start there, and end there."""

    sources: dict[int, int]
    targets: dict[int, int]


BANDS = {"easy": Band(200, range(3, 5)), "medium": Band(150, range(5, 7)), "hard": Band(100, range(7, 9))}

Sources = dict[int, list[int]]  # by target: a few sources at one distance, in random order
DrawnPair = tuple[int, int, int]  # source, target, distance
Taken = Mapping[int, list[int]]  # by target: the sources that no task may use


def sample_splits(
    graph: Graph,
    bands: Mapping[str, Band] = BANDS,
    seed: int = 0,
    source: int | None = None,
    avoid: Iterable[tuple[int, int]] = (),
    per_source: int | None = None,
    held_out: Collection[int] = (),
) -> dict[str, list[Task]]:
    """Shuffled splits that share no pair. One is short if the graph has too few pairs.

    Tasks lie inside the largest component, or all start at `source`.
    None is a (source, target) of `avoid`, or ends on a page of `held_out`.
    At most `per_source` tasks of a split share a source.
    """
    random = np.random.default_rng(seed)
    taken = defaultdict(list)
    for start, target in avoid:
        taken[target].append(start)
    may_end = np.ones(len(graph), bool)
    may_end[list(held_out)] = False
    if source is None:
        inside = largest_component(matrix_of(graph))
        sources = _survey(graph, inside, may_end, list(bands.values()), taken, random, per_source)
    else:
        sources = _survey_from(graph, source, may_end, list(bands.values()), taken, random)
    splits = {}
    for name, band in bands.items():
        pairs = _draw(band, sources, random, per_source or band.size)
        if per_source and len(pairs) < band.size:
            pairs = _rearranged(pairs, band, sources, per_source)
        for start, target, far in pairs:
            sources[far][target].remove(start)
        splits[name] = [
            Task(id=f"{name}-{n:03}", source=graph.titles[start], target=graph.titles[target], shortest=far)
            for n, (start, target, far) in enumerate(pairs[i] for i in random.permutation(len(pairs)))
        ]
    return splits


def _survey(
    graph: Graph,
    inside: NDArray[np.bool_],
    may_end: NDArray[np.bool_],
    bands: Sequence[Band],
    taken: Taken,
    random: np.random.Generator,
    per_source: int | None,
) -> dict[int, Sources]:
    """Try targets in random order, and note a few sources at each distance."""
    targets = random.permutation(np.flatnonzero(inside & may_end))
    if not len(targets):
        return defaultdict(dict)
    least, most = _effort(graph, len(targets), bands)
    need: dict[int, float] = defaultdict(float)
    for band in bands:
        for far in band.distances:
            need[far] += band.size / len(band.distances)
    wanted_by = Counter(far for band in bands for far in band.distances)
    look = _searcher(graph, int(targets[0]), max(need))

    found: dict[int, Sources] = {far: {} for far in need}
    choices = CHOICES if per_source else 0

    def is_enough(far: int) -> bool:
        starts = chain.from_iterable(found[far].values())
        return len(found[far]) >= need[far] and (not per_source or len(set(starts)) * per_source >= need[far])

    with meter("Sampling tasks", most) as progress:
        for start in range(0, most, BATCH):
            if start >= least and all(map(is_enough, need)):
                break
            batch = targets[start : start + BATCH].tolist()
            for target, distances in zip(batch, look(batch), strict=True):
                distances *= inside
                distances[taken.get(target, [])] = 0
                farthest = distances.max()
                for far, sources in found.items():
                    if far > farthest:  # A split may name a thousand distances.
                        continue
                    pages = np.flatnonzero(distances == far)
                    if len(pages):
                        count = min(PER_TARGET * wanted_by[far] + choices, len(pages))
                        sources[target] = random.choice(pages, count, replace=False).tolist()
            progress(start + len(batch))
    return found


def _effort(graph: Graph, targets: int, bands: Sequence[Band]) -> tuple[int, int]:
    """The fewest targets to try, and the most."""
    work = graph.info.links + PAGE_WORK * len(graph)
    if targets * work <= SMALL_WORK:
        return targets, targets
    sizes = [band.size for band in bands]
    least = min(sum(sizes), AMPLE_WORK // work)
    return least, min(targets, max(*sizes, least, SEARCH_WORK // work))


def _searcher(graph: Graph, start: int, farthest: int) -> Callable[[list[int]], Iterable[NDArray[Any]]]:
    """A function from targets to their distances.

    `search` takes a round for each step of the longest path, so a very deep graph gets scipy's search instead.
    """
    back = unweighted(graph.backlinks.pages, graph.backlinks.offsets)
    order, parents = csgraph.breadth_first_order(back, start)
    last = order[-1]
    for _ in range(DEEP):
        last = parents[last]
        if last < 0:
            return partial(search, graph)
    back.data = np.ones(back.nnz)
    return lambda batch: (
        np.nan_to_num(csgraph.dijkstra(back, indices=[page], limit=farthest)[0], posinf=0) for page in batch
    )


def _survey_from(
    graph: Graph,
    source: int,
    may_end: NDArray[np.bool_],
    bands: Sequence[Band],
    taken: Taken,
    random: np.random.Generator,
) -> dict[int, Sources]:
    turned = copy.copy(graph)
    turned.links, turned.backlinks = graph.backlinks, graph.links
    [distances] = search(turned, [source])
    distances *= may_end
    distances[[target for target, starts in taken.items() if source in starts]] = 0
    most = sum(band.size for band in bands)
    return {
        far: {page: [source] for page in random.permutation(np.flatnonzero(distances == far))[:most].tolist()}
        for far in sorted({far for band in bands for far in band.distances})
    }


def _draw(
    band: Band, sources: Mapping[int, Sources], random: np.random.Generator, per_source: int
) -> list[DrawnPair]:
    """Draw a split's pairs. The rarest distance goes first, or the others could use up its few targets."""
    quota = Quota(defaultdict(lambda: per_source), defaultdict(lambda: PER_TARGET))
    rarest_first = sorted(band.distances, key=lambda far: len(sources[far]))
    draws = [_pairs_at(far, sources[far], quota, random) for far in rarest_first]
    pairs: list[DrawnPair] = []
    for place, draw in enumerate(draws):
        pairs += islice(draw, (band.size - len(pairs)) // (len(draws) - place))
    pairs += islice(chain(*draws), band.size - len(pairs))
    return pairs


def _pairs_at(far: int, sources: Sources, quota: Quota, random: np.random.Generator) -> Iterator[DrawnPair]:
    left = [(target, list(pages)) for target, pages in sources.items()]
    while left:
        place = int(random.integers(len(left)))
        target, pages = left[place]
        while pages and not quota.sources[pages[-1]]:
            pages.pop()
        if pages and quota.targets[target]:
            quota.targets[target] -= 1
            quota.sources[pages[-1]] -= 1
            yield pages.pop(), target, far
        else:
            left[place] = left[-1]
            left.pop()


def _rearranged(
    pairs: list[DrawnPair], band: Band, sources: Mapping[int, Sources], per_source: int
) -> list[DrawnPair]:
    """Trade some pairs of a draw that blocked itself for more, by a maximum flow from targets to sources."""
    offered = [
        (page, target, far)
        for far in band.distances
        for target in sources[far]
        for page in sources[far][target]
    ]
    if not offered:
        return pairs
    chosen = set(pairs)
    drawn = np.array([pair in chosen for pair in offered])
    starts, ends, _ = np.array(offered).T
    size = max(starts.max(), ends.max()) + 1
    pages, inlet, spread, outlet = np.arange(size), 2 * size, 2 * size + 1, 2 * size + 2
    # A page is node `page` as a target, and node `size + page` as a source. Flow back along a pair gives it up.
    tails, heads = np.where(drawn, size + starts, ends), np.where(drawn, ends, size + starts)
    edges: list[tuple[Any, Any, Any]] = [  # from, to, and how much may flow
        ([inlet], spread, band.size - len(pairs)),
        (spread, pages, PER_TARGET - np.bincount(ends[drawn], minlength=size)),
        (tails, heads, 1),
        (size + pages, outlet, min(per_source, band.size) - np.bincount(starts[drawn], minlength=size)),
    ]
    rows, columns, capacity = np.hstack([np.broadcast_arrays(*edge) for edge in edges]).astype(np.int32)
    network = sparse.csr_array((capacity, (rows, columns)), shape=(outlet + 1, outlet + 1))
    traded = csgraph.maximum_flow(network, inlet, outlet).flow[tails, heads] > 0
    return list(compress(offered, drawn ^ traded))
