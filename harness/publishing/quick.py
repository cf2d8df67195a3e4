"""Checks a game of plain moves, made without any call, in a third of the time that `replay` takes.

Such games are free, so they come by the ten thousand. It plays them by the same `Game` and compares the same fields,
but works out each list of links only once. It names no fault: whatever it does not pass goes to `replay`.
"""

from typing import Any, NamedTuple

import numpy as np

from harness.game.rules import Game
from harness.game.session import Session
from harness.graph import Graph
from harness.graph.store import Pages
from harness.leaderboard.replays import Offer
from harness.leaderboard.tally import FREE
from harness.records import Episode, Step, Task, offer_digest

MOST_KEPT = 300_000  # links, with each list counted as ten more
MOST_MET = 1000  # pages of one task

_Met = tuple[tuple[str, ...], Offer, dict[str, Any]]  # at a page: the titles, the offer and a step's fields


class _Links(NamedTuple):
    """What follows from a list of links on offer, whatever the game."""

    titles: tuple[str, ...]
    digest: str
    pages: list[int]
    """In page order, as a replay shows them."""
    shown: tuple[str, ...]


class QuickReplay:
    """For the games of one graph."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._lists: dict[bytes, _Links] = {}
        self._kept = 0
        # A task's trials follow one another, and share its shortest path and the links that lead closer.
        self._task: Task | None = None
        self._best: tuple[str, ...] | None = None
        self._met: dict[tuple[int, bytes], _Met] = {}
        self._plain: dict[str, Any] = vars(
            Step(choice=1, distance=0, link_count=0, offered_count=0, offered_digest="")
        )

    def offers(self, game: Game, task: Task, episode: Episode) -> list[Offer] | None:
        """The offer at each step, if the episode is the sound record of such a game from this start."""
        if task is not self._task or len(self._met) > MOST_MET:
            self._task, self._best, self._met = task, None, {}
        offers, expected, path, met = [], self._plain.copy(), [task.source], self._met
        for step in episode.steps:
            key = (game.path[-1], game.offer.tobytes())
            titles, offer, fields = met.get(key) or met.setdefault(key, self._meet(game))
            choice = step.choice or 0
            try:
                game = game.follow(choice)
            except ValueError:
                return None
            expected.update(fields, choice=choice, distance=game.distance)
            if expected != step.__dict__:
                return None
            offers.append(offer)
            path.append(titles[choice - 1])
        if game.outcome is None:
            return None
        whole = Session(game, episode.split, task, tuple(path)).episode_fields(self._best)
        self._best = whole["shortest_path"]
        is_free = not episode.unused_replies and (vars(episode.usage), episode.cost_usd) == FREE[:2]
        return offers if is_free and whole.items() <= vars(episode).items() else None

    def _meet(self, game: Game) -> _Met:
        titles, digest, pages, shown = self._lists.get(game.offer.tobytes()) or self._links(game.offer)
        distances, here = game.setup.distances.data, game.distance or 0
        closer = [place for place, page in enumerate(pages) if 0 <= distances[page] < here]
        link_count = self._graph.links.count_of(game.path[-1])
        fields = {"link_count": link_count, "offered_count": len(titles), "offered_digest": digest}
        return titles, Offer(shown, tuple(closer)), fields

    def _links(self, offer: Pages) -> _Links:
        titles, pages = tuple(self._graph.titles.of(offer)), sorted(offer.tolist())
        if pages != offer.tolist():  # A shuffled list does not come again, and is not kept.
            return _Links(titles, offer_digest(titles), pages, tuple(self._graph.titles.of(np.sort(offer))))
        if self._kept > MOST_KEPT:
            self._lists.clear()
            self._kept = 0
        self._kept += 10 + len(offer)
        links = self._lists[offer.tobytes()] = _Links(titles, offer_digest(titles), pages, titles)
        return links
