"""From titles and pairs of ids to a stored graph."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.sparse import csgraph

from harness.graph.store import Adjacency, Graph, write_graph


@dataclass(frozen=True)
class Draft:
    """A graph in memory. `titles` are distinct and in page order."""

    titles: Sequence[str]
    matrix: "sparse.csr_array[np.bool_]"

    @classmethod
    def from_links(cls, titles: Sequence[str], sources: ArrayLike, targets: ArrayLike) -> "Draft":
        """Drops self-links and repeats."""
        rows, columns = np.asarray(sources, np.int32), np.asarray(targets, np.int32)
        matrix = sparse.coo_array((rows != columns, (rows, columns)), shape=(len(titles),) * 2).tocsr()
        matrix.eliminate_zeros()
        return cls(titles, matrix)

    def only(self, keep: NDArray[np.bool_]) -> "Draft":
        pages = np.flatnonzero(keep)
        return Draft([self.titles[page] for page in pages.tolist()], self.matrix[pages][:, pages])

    def write(self, folder: Path) -> Graph:
        self.matrix.sort_indices()
        return write_graph(folder, self.titles, _adjacency(self.matrix), _adjacency(self.matrix.tocsc()))


def matrix_of(graph: Graph) -> "sparse.csr_array[np.bool_]":
    offsets, pages = graph.links
    shape = (len(graph), len(graph))
    return sparse.csr_array((np.ones(len(pages), bool), pages, offsets.astype(np.int32)), shape=shape)


def largest_component(matrix: "sparse.csr_array[np.bool_]") -> NDArray[np.bool_]:
    """Which pages lie in the largest strongly connected component."""
    _, labels = csgraph.connected_components(matrix, connection="strong")
    inside: NDArray[np.bool_] = labels == np.bincount(labels).argmax()
    return inside


def plain_title(title: str) -> str:
    """A wiki's title as people write it: spaces for underscores, composed accents, one line."""
    return unicodedata.normalize("NFC", " ".join(title.replace("_", " ").split()))


def _adjacency(matrix: Any) -> Adjacency:
    return Adjacency(matrix.indptr.astype("<i8"), matrix.indices.astype("<i4", copy=False))
