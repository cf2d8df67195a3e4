"""From titles and pairs of ids to a stored graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.sparse import csgraph

from harness.graph.redirects import ArrowTable, only_to, read_redirects, write_redirects
from harness.graph.store import Adjacency, Graph, write_graph

Matrix: TypeAlias = "sparse.csr_array[np.bool_]"  # True where the row's page links to the column's


@dataclass(frozen=True)
class Draft:
    """A graph in memory. `titles` are distinct and in page order."""

    titles: Sequence[str]
    matrix: Matrix
    redirects: ArrowTable | None = None

    @classmethod
    def of(cls, graph: Graph) -> "Draft":
        return cls(graph.titles.all(), matrix_of(graph), read_redirects(graph.folder))

    @classmethod
    def from_links(cls, titles: Sequence[str], sources: ArrayLike, targets: ArrayLike) -> "Draft":
        return cls(titles, link_matrix(len(titles), sources, targets))

    def only(self, keep: NDArray[np.bool_]) -> "Draft":
        """The subgraph of the pages to keep."""
        if keep.all():
            return self
        titles = list(compress(self.titles, keep.tolist()))
        redirects = None if self.redirects is None else only_to(self.redirects, keep)
        return Draft(titles, self.matrix[keep][:, keep], redirects)

    def write(self, folder: Path) -> Graph:
        self.matrix.sort_indices()
        graph = write_graph(folder, self.titles, _adjacency(self.matrix), _adjacency(self.matrix.tocsc()))
        if self.redirects:
            write_redirects(folder, self.redirects)
        return graph


def link_matrix(size: int, sources: ArrayLike, targets: ArrayLike) -> Matrix:
    """The matrix of these links, without self-links and repeats."""
    rows, columns = np.asarray(sources, np.int32), np.asarray(targets, np.int32)
    matrix = sparse.coo_array((rows != columns, (rows, columns)), shape=(size, size)).tocsr()
    matrix.eliminate_zeros()
    return matrix


def matrix_of(graph: Graph) -> Matrix:
    offsets, pages = graph.links
    shape = (len(graph), len(graph))
    return sparse.csr_array((np.ones(len(pages), bool), pages, offsets.astype(np.int32)), shape=shape)


def largest_component(matrix: Matrix) -> NDArray[np.bool_]:
    """Which pages lie in the largest strongly connected component."""
    labels = components(matrix)
    inside: NDArray[np.bool_] = labels == np.bincount(labels).argmax()
    return inside


def components(matrix: Matrix) -> NDArray[np.int32]:
    """The strongly connected component of each page."""
    return csgraph.connected_components(unweighted(matrix.indices, matrix.indptr), connection="strong")[1]


def unweighted(pages: NDArray[Any], offsets: NDArray[Any]) -> "sparse.csr_array[np.float64]":
    """For scipy's searches, which would otherwise make a weight of 8 bytes for every link."""
    size, weights = len(offsets) - 1, np.broadcast_to(1.0, len(pages))
    return sparse.csr_array((weights, pages, offsets.astype(np.int32, copy=False)), shape=(size, size))


def _adjacency(matrix: Any) -> Adjacency:
    return Adjacency(matrix.indptr.astype("<i8"), matrix.indices.astype("<i4", copy=False))
