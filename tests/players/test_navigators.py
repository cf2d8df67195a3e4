import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

import harness
from harness.players import centrality, embeddings, navigators
from tests.support.making import episodes, make_suite

# Hub lies on most shortest paths, and Side on the next most.
LINKS = {
    "Start": ["Dog", "Hub"],
    "Hub": ["Start", "Side", "Tax", "Bond", "Loan"],
    "Side": ["Hub", "Far"],
    "Far": ["Hub"],
    "Dog": ["Puppy", "Hub"],
    "Puppy": ["Dog", "Bone"],
    "Bone": ["Kitten"],
    "Kitten": ["Hub"],
    **{title: ["Hub"] for title in ("Tax", "Bond", "Loan")},
}
SIMILARITY = {"Kitten": 1, "Puppy": 0.8, "Dog": 0.6, "Bone": 0.2, "Far": 0.1}
CENTRALITY = {"Hub": 9, "Side": 5, "Start": 4}


@pytest.fixture
def known_scores(monkeypatch):
    def vectors(_, titles):
        cosines = np.array([SIMILARITY.get(title, 0.0) for title in titles])
        return np.stack([cosines, np.sqrt(1 - cosines**2)], axis=1)

    monkeypatch.setattr(embeddings.Embeddings, "of", vectors)
    monkeypatch.setattr(
        navigators,
        "betweenness",
        lambda graph, *_: np.array([CENTRALITY.get(t, 0) for t in graph.titles.all()]),
    )


def path_of(model, **flags):
    make_suite("s", LINKS, [("Start", "Kitten")])
    [result] = harness.run(model, suite="s", max_steps=5, progress=False, **flags).results
    return " ".join(episodes(result.run)[0].path[1:])


@pytest.mark.parametrize(
    ("model", "path"),
    [
        ("betweenness", "Hub Side Far Hub Side"),
        ("betweenness-unvisited", "Hub Side Far Hub Tax"),
        ("semantic", "Dog Puppy Dog Puppy Dog"),
        ("semantic-unvisited", "Dog Puppy Bone Kitten"),
        ("semantic-epsilon?epsilon=0", "Dog Puppy Bone Kitten"),
        ("betweenness-then-semantic?hops=1", "Hub Side Far Hub Tax"),
        ("betweenness-then-semantic?hops=0", "Dog Puppy Bone Kitten"),
        ("semantic-fallback", "Dog Puppy Bone Kitten"),
        ("semantic-fallback?threshold=0.7", "Hub Side Far Hub Tax"),
    ],
)
def test_each_navigator_follows_its_rule(model, path, known_scores):
    assert path_of(model) == path


def test_epsilon_is_the_chance_of_a_random_link(known_scores):
    path_of("semantic-epsilon?epsilon=0.4", trials=500)
    assert 0.15 < np.mean([game.path[1] == "Hub" for game in episodes("runs")]) < 0.25  # one link of two


# Two ways lead from Start to Puppy.
FORKED = LINKS | {"Hub": [*LINKS["Hub"], "Puppy"]}


def shortest_paths(source):
    """Every shortest path from a page, by trying them all."""
    paths, seen = [[source]], {source}
    while paths:
        paths = [[*path, link] for path in paths for link in FORKED[path[-1]] if link not in seen]
        seen |= {path[-1] for path in paths}
        yield from paths


def test_with_every_page_as_a_source_betweenness_equals_a_count_of_all_paths():
    paths = [path for source in LINKS for path in shortest_paths(source)]
    equally_short = Counter((path[0], path[-1]) for path in paths)
    expected = dict.fromkeys(LINKS, 0.0)
    for path in paths:
        for step, page in enumerate(path[1:-1], 1):
            expected[page] += 2 * step / (len(path) - 1) / equally_short[path[0], path[-1]]
    graph = make_suite("s", FORKED, []).graph
    scores = centrality.betweenness(graph, 512, 0)
    assert dict(zip(graph.titles.all(), scores, strict=True)) == pytest.approx(expected)


def test_the_seed_chooses_the_sources(foldoc):
    assert (centrality.betweenness(foldoc.graph, 4, 0) != centrality.betweenness(foldoc.graph, 4, 1)).any()


def test_betweenness_is_kept(foldoc, monkeypatch):
    first = centrality.betweenness(foldoc.graph, 4, 0)
    monkeypatch.delattr(centrality, "_dependencies")
    assert (centrality.betweenness(foldoc.graph, 4, 0) == first).all()


def test_betweenness_holds_where_paths_are_too_many_for_a_float():
    rungs = 1100  # Each doubles the number of shortest paths.
    links = {f"{n}{side}": [f"{(n + 1) % rungs}{to}" for to in "ab"] for n in range(rungs) for side in "ab"}
    assert np.isfinite(centrality.betweenness(make_suite("s", links, []).graph, 1, 0)).all()


def test_real_embeddings_cover_only_the_titles_met_and_need_no_torch_when_warm(monkeypatch):
    pytest.importorskip("sentence_transformers")
    monkeypatch.setattr(navigators, "EMBED_ALL", 0)
    assert path_of("semantic-unvisited") == "Dog Puppy Bone Kitten"
    graph = make_suite("s", LINKS, []).graph
    code = (
        f"import sys; from harness.players.embeddings import Embeddings; sys.modules['transformers'] = None; "
        f"known = Embeddings({graph.hash!r}); print(known.of(['Dog', 'Kitten']).shape); known.of(['Tax'])"
    )
    warm = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert warm.stdout.strip() == "(2, 384)" and "transformers" in warm.stderr
