"""The rules that tell knowledge from planning: how long a map takes to draw, and how hard it is for simple players."""

import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import mkdtemp

import harness
from benchmarks.engine import generated
from benchmarks.measure import Figure
from harness.players.lookup import ModelName
from harness.training.pool import Pool, Start

LOOKS_AHEAD = 4  # links, the one on offer included


class AnyLink(harness.Player):
    """Takes a target that is on offer, and otherwise an unvisited page of the map."""

    def choose(self, turn: harness.Turn) -> str:
        if turn.target in turn.links:
            return turn.target
        fresh = [link for link in turn.links if link not in turn.visited]
        on_map = [link for link in turn.links if link in turn.map]
        links = [link for link in fresh if link in turn.map] or on_map or fresh or list(turn.links)
        best = self.best(turn, links)
        return best[int(turn.random() * len(best))]

    def best(self, turn: harness.Turn, links: list[str]) -> list[str]:
        return links


class MostLinks(AnyLink):
    """Of those pages, takes the one with most links on the map."""

    def best(self, turn: harness.Turn, links: list[str]) -> list[str]:
        most = max(len(turn.map.get(link, ())) for link in links)
        return [link for link in links if len(turn.map.get(link, ())) == most]


class LooksAhead(AnyLink):
    """Looks four links ahead on the map. It heads for the target once it sees it, and until then avoids dead ends."""

    def best(self, turn: harness.Turn, links: list[str]) -> list[str]:
        near, leading_on = {turn.target}, set(turn.map).difference(turn.visited)
        for _ in range(LOOKS_AHEAD - 1):
            near |= {page for page, linked in turn.map.items() if near.intersection(linked)}
            if found := [link for link in turn.links if link in near]:
                return found
            leading_on = {page for page in leading_on if leading_on.intersection(turn.map[page])}
        return [link for link in links if link in leading_on] or links


def drawing(scratch: Path) -> Iterator[Figure]:
    pool = Pool.of(generated(scratch).folder, split="hard", map=200, backlinks=5, titles="invented")
    pool.distances.to_each(pool.graph.page(task.target) for _, task in pool.tasks)
    seconds = []
    for split, task in pool.tasks:
        began = time.process_time()
        pool.session(Start(split, task, 0, 0)).observe()
        seconds.append(time.process_time() - began)
    detail = (
        f"with backlinks and invented titles; the slowest of {len(seconds)} took {max(seconds) * 1000:.0f} ms"
    )
    yield Figure("A map of 200 pages", detail, 1000 * sum(seconds) / len(seconds), "ms a game", at_most=50)


def simple_players(scratch: Path, suite: str = "foldoc") -> Iterator[Figure]:
    players: list[ModelName] = [AnyLink, MostLinks, LooksAhead, "map-search"]
    summary = harness.run(
        players, suite=suite, split="hard", map=200, out=mkdtemp(dir=scratch), progress=False
    )
    for result in summary.results:
        yield Figure(
            f"{result.model} on {suite}", f"SPL {result.spl:.2f}", 100 * (result.success_rate or 0), "%"
        )
