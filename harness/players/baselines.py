"""The best and the worst that a player can do."""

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
