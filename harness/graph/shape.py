"""The shape of a graph: its degrees, and how far its pages lie from each other."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from harness.graph.distances import BATCH, UNREACHABLE, search
from harness.graph.store import Adjacency, Graph

WORK = 10**9  # pages times links: up to here, every pair is counted
MAX_TARGETS = 10_000


class Degrees(NamedTuple):
    least: int
    median: float
    mean: float
    most: int
    most_page: int


class Histogram(NamedTuple):
    pairs: Counter[int]
    """By distance, UNREACHABLE included, from every page to each of the targets."""
    targets: int


def degrees(links: Adjacency) -> Degrees:
    counts = np.diff(links.offsets)
    least, most = int(counts.min()), int(counts.max())
    return Degrees(least, float(np.median(counts)), float(counts.mean()), most, int(counts.argmax()))


def histogram(graph: Graph) -> Histogram:
    """The histogram of distances: exact for a small graph, else from a fixed sample of targets."""
    small = len(graph) <= MAX_TARGETS and len(graph) * graph.info.links <= WORK
    targets = np.random.default_rng(0).permutation(len(graph)).tolist()
    if not small:
        targets = targets[:BATCH]
    pairs: Counter[int] = Counter()
    for start in range(0, len(targets), BATCH):
        for distances in search(graph, targets[start : start + BATCH]):
            counts = np.bincount(distances.astype(np.intp) - UNREACHABLE).tolist()
            pairs.update(dict(enumerate(counts, UNREACHABLE)))
    del pairs[0]
    return Histogram(+pairs, len(targets))
