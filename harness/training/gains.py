"""What an action earns, in the environments and in exported rows."""

from typing import Literal

from harness.game.rules import Game, Setup
from harness.game.session import Action, Follow, GiveUp, PeekAt
from harness.graph import UNREACHABLE

Reward = Literal["win", "progress"]


def gain(game: Game, action: Action) -> int:
    """The links gained toward the target. Giving up is paid as a move to a page with no path left."""
    if isinstance(action, PeekAt):
        return 0
    page = None
    if isinstance(action, Follow):
        page = int(game.offer[action.choice - 1])
    elif not isinstance(action, GiveUp):
        page = game.back_to
    return _distance(game.setup, game.page) - _distance(game.setup, page)


def miss_penalty(game: Game) -> int:
    """The reward for a reply that names no option while the game goes on: below 0, and below any move here."""
    moves: list[Action] = [Follow(choice) for choice in range(1, len(game.offer) + 1)]
    if game.back_to is not None:
        moves.append("back")
    return min(0, *(gain(game, move) for move in moves)) - 1


def _distance(setup: Setup, page: int | None) -> int:
    """The links from a page to the target.

    A page with no path must be farther than any that has one, or giving up would beat a bad move.
    """
    distance: int = UNREACHABLE if page is None else setup.distances.item(page)
    if distance == UNREACHABLE:
        return max(setup.rules.max_steps, int(setup.distances.max()) + 1)
    return distance
