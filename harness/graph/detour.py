"""A shortest path that keeps off one page. It searches from both ends, so it sees little of a large graph."""

import numpy as np

from harness.graph.store import Adjacency, Graph, Pages


def detour(graph: Graph, start: int, end: int, avoid: int) -> list[int]:
    """The pages from `start` to `end`. Of several paths, the first in page order; empty if there is none."""
    ahead, behind = [np.array([start], np.int32)], [np.array([end], np.int32)]
    while not np.isin(ahead[-1], behind[-1]).any():
        if len(ahead[-1]) <= len(behind[-1]):
            rings, links = ahead, graph.links
        else:
            rings, links = behind, graph.backlinks
        rings.append(np.setdiff1d(_neighbours(links, rings[-1]), np.concatenate([*rings, [avoid]])))
        if not len(rings[-1]):
            return []
    on_the_way = [np.intersect1d(ahead[-1], behind[-1])]
    for ring in reversed(ahead[:-1]):
        on_the_way.insert(0, ring[np.isin(ring, _neighbours(graph.backlinks, on_the_way[0]))])
    path = [start]
    for ring in (*on_the_way[1:], *reversed(behind[:-1])):
        path.append(int(np.intersect1d(graph.links.of(path[-1]), ring)[0]))
    return path


def _neighbours(links: Adjacency, pages: Pages) -> Pages:
    return np.concatenate([links.of(page) for page in pages.tolist()])
