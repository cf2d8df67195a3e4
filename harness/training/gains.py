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
    page = game.offer.item(action.choice - 1) if isinstance(action, Follow) else game.back_to
    return _far(game.setup, game.page) - _far(game.setup, None if isinstance(action, GiveUp) else page)


def miss(game: Game) -> int:
    """For a reply that names no option while the game goes on: less than any move here, and less than nothing."""
    moves: list[Action] = [Follow(choice) for choice in range(1, len(game.offer) + 1)]
    if game.back_to is not None:
        moves.append("back")
    return min(0, *(gain(game, move) for move in moves)) - 1


def _far(setup: Setup, page: int | None) -> int:
    """A page with no path must be farther than any that has one, or giving up would beat a bad move."""
    distance: int = UNREACHABLE if page is None else setup.distances.item(page)
    return max(setup.rules.max_steps, int(setup.distances.max()) + 1) if distance == UNREACHABLE else distance
