"""Betweenness centrality, estimated from sampled sources and kept on disk by graph.

The estimate is Geisberger, Sanders and Schultes's, with linear scaling.
"""

import logging
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.files import home, replacing_file
from harness.graph import Graph
from harness.graph.meter import meter
from harness.graph.store import Pages

log = logging.getLogger(__name__)

REVISION = "2"  # Change it with any change to the scores: their last bit can decide between two links.

Floats = NDArray[np.float64]
Level = tuple[Pages, Pages]  # the starts and ends of the links that lead one step farther from a source


def betweenness(graph: Graph, samples: int, seed: int) -> Floats:
    """The score of each page. No source is drawn twice."""
    path = home() / "cache" / graph.hash[:16] / f"betweenness-r{REVISION}-{samples}-{seed}.npy"
    with suppress(OSError, ValueError, EOFError):  # absent or damaged: compute it again
        return np.asarray(np.load(path, allow_pickle=False)).reshape(len(graph))

    from harness.graph.build import matrix_of

    sources = np.random.default_rng(seed).permutation(len(graph))[:samples]
    log.info("Estimating betweenness from %d sources. It is kept for next time.", len(sources))
    links = matrix_of(graph)
    scores = np.zeros(len(graph))
    with meter("Estimating betweenness", len(sources)) as progress:
        for done, source in enumerate(sources, 1):
            scores += _dependencies(_levels(links, source), len(graph))
            progress(done)
    scores *= 2 * len(graph) / len(sources)
    path.parent.mkdir(parents=True, exist_ok=True)
    # On Windows, another run may be reading it.
    with suppress(PermissionError), replacing_file(path) as file:
        np.save(file, scores)
    return scores


def _levels(links: Any, source: int) -> list[Level]:
    """The links on shortest paths from the source, by distance: a breadth-first search."""
    unseen = np.ones(links.shape[0], bool)
    frontier = np.array([source])
    levels = []
    while len(frontier):
        unseen[frontier] = False
        rows = links[frontier]
        onward = unseen[rows.indices]
        ends = rows.indices[onward]
        levels.append((np.repeat(frontier, np.diff(rows.indptr))[onward], ends))
        frontier = np.flatnonzero(np.bincount(ends))
    return levels[:-1]  # The last one leads nowhere.


def _dependencies(levels: list[Level], size: int) -> Floats:
    """Each page's share of the shortest paths from one source, weighted by how far along them it lies."""
    paths = np.zeros(size)
    shares = []
    for distance, (starts, ends) in enumerate(levels):
        arriving = paths[starts] if distance else np.ones(len(starts))
        # Only ratios within a level matter, and on a lattice the counts would overflow.
        arriving = (arriving / arriving.max()).clip(2.0**-900)
        np.add.at(paths, ends, arriving)
        shares.append(arriving / paths[ends])
    dependencies = np.zeros(size)
    for distance in reversed(range(1, len(levels))):
        starts, ends = levels[distance]
        np.add.at(
            dependencies, starts, distance / (distance + 1) * shares[distance] * (1 + dependencies[ends])
        )
    return dependencies
