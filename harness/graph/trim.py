"""Cut a graph down to the part that is worth playing on."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csgraph

from harness.graph.build import Draft, Matrix, components, largest_component, unweighted
from harness.graph.gather import Dropped

Keep = Literal["component", "pruned", "all"]


def trim(draft: Draft, keep: Keep, dropped: Dropped) -> Draft:
    """The part of the graph that `--keep` names."""
    if keep == "component":
        return cut(draft, largest_component(draft.matrix), "outside the largest component", dropped)
    if keep == "pruned":
        return cut(draft, without_dead_ends(draft.matrix), "dead ends, or leading only to them", dropped)
    return draft


def cut(draft: Draft, keep: NDArray[np.bool_], reason: str, dropped: Dropped) -> Draft:
    """The subgraph of the pages to keep. The rest is counted under `reason`."""
    smaller = draft.only(keep)
    dropped.pages[reason] += len(draft.titles) - len(smaller.titles)
    dropped.links[reason] += draft.matrix.nnz - smaller.matrix.nnz
    dropped.trimmed |= smaller is not draft
    return smaller


def without_dead_ends(matrix: Matrix) -> NDArray[np.bool_]:
    """What is left when pages without links are removed until none is: the pages that lead to a cycle."""
    labels = components(matrix)
    on_cycle = np.flatnonzero(np.bincount(labels)[labels] > 1).astype(np.int32)
    # One search backwards, from an extra page that stands for every cycle.
    back, extra = matrix.tocsc(), len(labels)
    rooted = unweighted(np.append(back.indices, on_cycle), np.append(back.indptr, back.nnz + len(on_cycle)))
    keep = np.zeros(extra + 1, bool)
    keep[csgraph.breadth_first_order(rooted, extra, return_predecessors=False)] = True
    return keep[:extra]


def ball(matrix: Matrix, centre: int, radius: int, most: int | None) -> NDArray[np.bool_]:
    """The pages within `radius` links of `centre`. A ring that does not fit keeps its most linked pages."""
    inside = np.zeros(matrix.shape[0], bool)
    inside[centre] = True
    ring, room = np.array([centre]), (most or len(inside)) - 1
    for _ in range(radius):
        linked = matrix[ring].indices
        ring, votes = np.unique(linked[~inside[linked]], return_counts=True)
        if len(ring) > room:
            ring = ring[np.argsort(-votes, kind="stable")[:room]]
        if not len(ring):
            break
        inside[ring] = True
        room -= len(ring)
    return inside
