"""The best and the worst that a player can do, and the best that it can do with a map."""

from collections import defaultdict

import numpy as np

from harness.players.base import BACK, Choice, Player, Turn


class Oracle(Player):
    """Takes a shortest path."""

    sees_graph = True

    def choose(self, turn: Turn) -> str:
        game = turn.game
        # Unsigned, UNREACHABLE is the largest.
        distances = game.setup.distances[game.offer].astype(np.uint32)
        return turn.links[distances.argmin()]


class Random(Player):
    """Takes any link."""

    def choose(self, turn: Turn) -> Choice:
        return turn.links[int(turn.random() * len(turn.links))] if turn.links else BACK


class MapSearch(Player):
    """Takes a shortest path on the map. Where the map shows none, it takes any link, unvisited ones first."""

    def choose(self, turn: Turn) -> Choice:
        if not turn.links:
            return BACK
        backlinks = defaultdict(set)
        for page, links in turn.map.items():
            for link in links:
                backlinks[link].add(page)
        ring, seen = {turn.target}, {turn.target}
        while ring and ring.isdisjoint(turn.links):
            ring = {page for link in ring for page in backlinks[link]} - seen
            seen |= ring
        nearest = [link for link in turn.links if link in ring]
        best = nearest or [link for link in turn.links if link not in turn.visited] or turn.links
        return best[int(turn.random() * len(best))]
