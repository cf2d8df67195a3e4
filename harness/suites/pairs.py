"""The sample for a probe: pairs of pages that are linked, and four kinds that are not."""

import math
from collections.abc import Iterator
from typing import get_args

import numpy as np

from harness.errors import InputError
from harness.game.rules import Chance
from harness.graph import DistancesTo, Graph
from harness.graph.distances import BATCH, search
from harness.graph.store import Pages
from harness.records import PairKind, ProbeAnswer

KINDS: tuple[PairKind, ...] = get_args(PairKind)
TARGETS_PER_PAIR = 20  # targets tried for each pair that is wanted


def sample_pairs(graph: Graph, size: int, seed: int) -> list[ProbeAnswer]:
    """Unanswered pairs, as many of each kind. A larger sample begins with the smaller one."""
    chance = Chance(seed, "probe", 0)
    each = math.ceil(size / len(KINDS))
    if each > len(graph):  # A page is the target of one pair of each kind at most.
        raise InputError(f"This graph has too few pairs for a sample of {size:,}. Use a smaller --size.")
    shuffled = chance.words(0, "targets", len(graph)).argsort(kind="stable")
    targets = shuffled[: max(BATCH, each * TARGETS_PER_PAIR)].tolist()
    found: dict[PairKind, list[tuple[int, int]]] = {kind: [] for kind in KINDS}
    for start in range(0, len(targets), BATCH):
        batch = targets[start : start + BATCH]
        for target, distances in zip(batch, search(graph, batch), strict=True):
            for kind, sources in _sources(graph, target, distances):
                if len(sources):
                    source = sources[int(chance.fraction(target, kind) * len(sources))]
                    found[kind].append((int(source), target))
        if min(map(len, found.values())) >= each:
            break
    else:
        most = min(map(len, found.values())) * len(KINDS)
        fix = f"Use --size {most} or less." if most else "Use a larger suite."
        raise InputError(f"This graph has too few pairs of some kind for a sample of {size:,}. {fix}")

    picks = [(kind, n, *found[kind][n]) for n in range(each) for kind in KINDS][:size]
    titles = graph.titles
    return [
        ProbeAnswer(id=f"{kind}-{n:03}", kind=kind, source=titles[source], target=titles[target], answer=None)
        for kind, n, source, target in picks
    ]


def _sources(graph: Graph, target: int, distances: DistancesTo) -> Iterator[tuple[PairKind, Pages]]:
    linked_from_target = graph.links.of(target)
    yield "link", graph.backlinks.of(target)
    yield "reversed", linked_from_target[distances[linked_from_target] != 1]
    for far, kind in enumerate(KINDS[2:], 2):
        at_distance = distances == far
        at_distance[linked_from_target] = False  # those are the reversed kind
        yield kind, np.flatnonzero(at_distance).astype(np.int32)
