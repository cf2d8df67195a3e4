"""The graph and the game at the benchmark's size: 549,232 pages and 20 million links, generated."""

import time
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from tempfile import mkdtemp
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from benchmarks.measure import HARNESS, Figure, timed
from harness.files import replacing_folder
from harness.graph import Graph
from harness.graph.build import Draft, matrix_of
from harness.graph.distances import BATCH, search
from harness.records import SuiteInfo
from harness.store.folders import find_folders
from harness.suites import Suite
from harness.suites.sample import sample_splits
from harness.suites.suite import write_suite

PAGES, LINKS, RAW_IDS = 549_232, 20_000_000, 80_000_000
SAMPLES = 4  # of scipy's searches


def generated(scratch: Path) -> Suite:
    """Degrees are log-normal both ways. A ring through all pages keeps the graph in one component."""
    if not (scratch / "large").exists():
        random = np.random.default_rng(0)
        ring = random.permutation(PAGES)
        weights = (random.lognormal(0, spread, PAGES) for spread in (0.9, 2.5))
        ends = [
            np.repeat(np.arange(PAGES), random.multinomial(LINKS * 11 // 10, w / w.sum())) for w in weights
        ]
        drawn = np.setdiff1d(ends[0] * PAGES + random.permutation(ends[1]), ring * PAGES + np.roll(ring, 1))
        drawn = drawn[drawn // PAGES != drawn % PAGES]
        sources, targets = np.divmod(random.choice(drawn, LINKS - PAGES, replace=False), PAGES)
        titles = [f"Article {page}" for page in range(PAGES)]
        draft = Draft.from_links(titles, np.append(sources, ring), np.append(targets, np.roll(ring, 1)))
        with replacing_folder(scratch / "large") as folder:
            graph = draft.write(folder / "graph")
            write_suite(folder, SuiteInfo(name="large"), graph, sample_splits(graph))
    return Suite.at(scratch / "large")


def cold_games(scratch: Path) -> Iterator[Figure]:
    suite, out = generated(scratch), mkdtemp(dir=scratch)
    ours = timed(*HARNESS, "run", "--model", "random", "--suite", suite.folder, "--out", out)
    played = list(find_folders(Path(out))[0].records())
    steps = sum(episode.moves for episode in played)

    raw_ids = np.sort(np.random.default_rng(0).choice(RAW_IDS, PAGES, replace=False)).astype(np.int32)
    backwards = _backwards(suite.graph).tocoo()
    raw = sparse.csr_array(
        (backwards.data, (raw_ids[backwards.row], raw_ids[backwards.col])), shape=(RAW_IDS,) * 2
    )
    theirs = mean(_scipy(raw, int(raw_ids[target]))[0] for target in _targets(suite)[:: BATCH // SAMPLES])
    detail = f"{len(played)} games, {steps:,} steps in {ours.wall:.1f} s; scipy takes {theirs:.2f} s a step"
    yield Figure(
        "Games from cold, faster than a search a step", detail, theirs * steps / ours.wall, at_least=1000
    )
    yield Figure(
        "Their peak memory", "resident, the mapped graph included", ours.megabytes, "MB", at_most=1000
    )


def distances(scratch: Path) -> Iterator[Figure]:
    suite = generated(scratch)
    targets, backwards = _targets(suite), _backwards(suite.graph)
    search(suite.graph, targets[:1])  # both sides start with the graph in memory
    began = time.perf_counter()
    found = search(suite.graph, targets)
    ours = (time.perf_counter() - began) / len(targets)
    seconds = []
    for place in range(0, BATCH, BATCH // SAMPLES):
        took, expected = _scipy(backwards, targets[place])
        assert (found[place] == expected).all()
        seconds.append(took)
    detail = f"{ours * 1000:.1f} ms against {mean(seconds) * 1000:.0f} ms"
    yield Figure("Distances per target, faster than scipy", detail, mean(seconds) / ours, at_least=15)


def environment(scratch: Path) -> Iterator[Figure]:
    import gymnasium

    def link(draw: float, observation: Any, _: Any) -> int:
        return int(draw * np.count_nonzero(observation["action_mask"]))

    def reply(draw: float, _: Any, info: Any) -> Any:
        return info["options"][int(draw * len(info["options"]))]

    for work, name, prompt, choose in [
        ("Gymnasium, with the prompt", "WikiRace-v0", "default", link),
        ("Gymnasium, without the prompt", "WikiRace-v0", None, link),
        ("Gymnasium, in text", "WikiRaceText-v0", "default", reply),
    ]:
        env = gymnasium.make(f"harness.env:{name}", suite=generated(scratch).folder, prompt=prompt)
        for game in range(450):  # so that the distances are known
            observation, info = env.reset(seed=None if game else 0)
        draws = np.random.default_rng(0).random(100_000).tolist()
        began = time.process_time()
        for draw in draws:
            observation, _, terminated, truncated, info = env.step(choose(draw, observation, info))
            if terminated or truncated:
                observation, info = env.reset()
        rate = len(draws) / (time.process_time() - began)
        detail = "random legal moves, resets and gymnasium.make's wrappers included"
        yield Figure(work, detail, rate, "steps a second", 15_000)


def _targets(suite: Suite) -> list[int]:
    """A batch from all three splits."""
    tasks = [task for split in suite.info.splits for task in suite.tasks(split)]
    return list(dict.fromkeys(suite.graph.page(task.target) for task in tasks[::5]))[:BATCH]


def _backwards(graph: Graph) -> "sparse.csr_array[np.float64]":
    """Already in the form that scipy wants, so that it pays for no conversion."""
    return matrix_of(graph).T.tocsr().astype(np.float64)


def _scipy(backwards: "sparse.csr_array[np.float64]", target: int) -> tuple[float, object]:
    began = time.perf_counter()
    found = csgraph.shortest_path(backwards, method="D", unweighted=True, indices=target)
    return time.perf_counter() - began, found
