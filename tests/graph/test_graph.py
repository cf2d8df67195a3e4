"""The store, distances and trimming, against scipy and against the plain way to do each."""

from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csgraph

from harness.errors import InputError
from harness.graph import UNREACHABLE, Distances, Graph, distances
from harness.graph.build import Draft, matrix_of
from harness.graph.trim import ball, without_dead_ends
from tests.support.making import make_graph
from tests.support.sources import LINKS, LISTS, links_of

few = settings(max_examples=25)


@st.composite
def drafts(draw):
    """From scattered pages to a dense graph, some with a chain too long for distances of one byte."""
    size = draw(st.sampled_from([2, 9, 70, 140]))
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    links = random.integers(size, size=(int(size * draw(st.sampled_from([0, 0.1, 1, 2, 8]))), 2))
    if draw(st.booleans()):
        links = np.concatenate([links, np.arange(size - 1)[:, None] + [0, 1]])
    return Draft.from_links([f"Page {n}" for n in range(size)], *links.T)


def scipys(matrix):
    """From the row's page to the column's."""
    return np.nan_to_num(csgraph.shortest_path(matrix, unweighted=True), posinf=UNREACHABLE)


@given(drafts(), st.sampled_from([1, 8, 9, 33, 64, 70]), st.sampled_from([16, distances.CHUNK]))
def test_distances_equal_scipys(draft, count, chunk):
    graph, expected = draft.write(Path("graph")), scipys(draft.matrix)
    with patch.object(distances, "CHUNK", chunk):
        found = Distances(graph, cache_bytes=0).to_each(range(len(graph))[-count:])
    for target, to_target in found.items():
        assert to_target.tolist() == expected[:, target].tolist()
    path = distances.shortest_path(graph, found[len(graph) - 1], 0)
    assert len(path) - 1 == expected[0, -1]
    assert all(path[n + 1] in graph.links.of(path[n]) for n in range(len(path) - 1))


@few
@given(drafts())
def test_pruning_equals_removing_dead_ends_until_none_is_left(draft):
    links, keep = draft.matrix.toarray(), np.ones(len(draft.titles), bool)
    while (dead := keep & ~links[:, keep].any(axis=1)).any():
        keep &= ~dead
    assert without_dead_ends(draft.matrix).tolist() == keep.tolist()


@few
@given(drafts(), st.integers(0, 1000))
def test_a_part_of_a_graph_keeps_the_links_between_its_pages(draft, seed):
    keep = np.random.default_rng(seed).random(len(draft.titles)) < 0.7
    part = draft.only(keep)
    assert list(part.titles) == np.array(draft.titles)[keep].tolist()
    assert np.array_equal(part.matrix.toarray(), draft.matrix.toarray()[keep][:, keep])


@few
@given(drafts(), st.integers(1, 4), st.none() | st.integers(2, 30))
def test_a_ball_holds_the_nearest_pages(draft, radius, most):
    far = csgraph.shortest_path(draft.matrix, unweighted=True, indices=0)
    nearest = np.sort(far[far <= radius])[:most]
    assert np.sort(far[ball(draft.matrix, 0, radius, most)]).tolist() == nearest.tolist()


def test_a_stored_graph_reads_back():
    graph = make_graph("graph", LISTS)
    assert links_of(Graph(graph.folder)) == LINKS
    assert [graph.page(title) for title in LISTS] == list(range(len(LISTS)))
    assert graph.titles.find("aids") is None
    assert np.array_equal(matrix_of(graph).tocsc().indices, graph.backlinks.pages)


def test_a_changed_or_cut_graph_is_refused():
    file = make_graph("graph", LISTS).folder / "links.npy"
    whole = file.read_bytes()
    file.write_bytes(whole[:-4] + (3).to_bytes(4, "little"))
    with pytest.raises(InputError, match="do not match its hash"):
        Graph(file.parent).check()
    file.write_bytes(whole[:-4])
    with pytest.raises(InputError, match="damaged"):
        Graph(file.parent)


@pytest.mark.parametrize("name", ["backlinks", "backlink_offsets", "title_offsets"])
def test_a_changed_index_is_refused(name):
    file = make_graph("graph", LISTS).folder / f"{name}.npy"
    values = np.load(file)
    values[1] += 1
    np.save(file, values)
    with pytest.raises(InputError, match="indices do not match"):
        Graph(file.parent).check()
