"""One game as it is played: observe, act, and in the end its episode.

Runs, replays, imported games, the environments and the export all play through this.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from harness.game.rules import Game, loops
from harness.graph.distances import shortest_path
from harness.graph.store import Pages
from harness.records import Call, Episode, Outcome, Peek, Reply, Spend, Step, Task, offer_digest

LONGEST_LIST = 100  # of links kept in a step; the rules can recompute any list from the path


class Follow(NamedTuple):
    """The action of following a link."""

    choice: int
    """A place among the links on offer, from 1."""


class GiveUp(NamedTuple):
    """The action that ends a game without a move."""

    outcome: Literal["gave_up", "no_answer", "blocked", "context_full"]


@dataclass(frozen=True)  # As a tuple it would equal the Follow of the same link.
class PeekAt:
    """The action of looking at the links behind a link. It takes no step."""

    choice: int


Action = Follow | PeekAt | GiveUp | Literal["back", "stay"]


class Peeked(NamedTuple):
    """What a peek has shown."""

    choice: int
    page: str
    links: tuple[str, ...]


class Observation(NamedTuple):
    """All that a player may know of a position, as titles."""

    visited: tuple[str, ...]
    target: str
    links: tuple[str, ...]
    max_steps: int
    back_to: str | None = None
    """None where going back is no move."""
    peeks_left: int = 0
    peeked: tuple[Peeked, ...] = ()
    """In this step."""
    text: str | None = None
    """The opening of the current page. None where the rules show no text."""


@dataclass(slots=True)
class Move:
    """A step that has been taken. `Session.step_of` makes its record, which training never needs."""

    action: Action
    page: int
    offer: Pages
    distance: int | None
    calls: Sequence[Call]
    replies: Sequence[Reply]
    peeked: tuple[Peeked, ...]


class Session:
    """A game in progress, with its moves so far."""

    def __init__(self, game: Game, split: str, task: Task) -> None:
        self.game, self.split, self.task = game, split, task
        self.outcome: Outcome | None = game.outcome
        self.moves: list[Move] = []
        self.peeks_left = game.setup.rules.peeks
        self._peeked: tuple[Peeked, ...] = ()
        self._visited = self._titles(game.path)

    def links(self) -> tuple[str, ...]:
        """The titles of the links on offer."""
        return self._titles(self.game.offer)

    def observe(self) -> Observation:
        game = self.game
        return Observation(
            visited=self._visited,
            target=self.task.target,
            links=self.links(),
            max_steps=game.setup.rules.max_steps,
            back_to=None if game.back_to is None else game.setup.graph.titles[game.back_to],
            peeks_left=self.peeks_left,
            peeked=self._peeked,
            text=game.text,
        )

    def act(self, action: Action, calls: Sequence[Call] = (), replies: Sequence[Reply] = ()) -> None:
        """Take an action. Raises `ValueError` for one that the position does not allow."""
        if isinstance(action, PeekAt):
            self._peek(action.choice)
            return
        before = self.game
        if isinstance(action, Follow):
            self.game = before.follow(action.choice)
        elif action == "back":
            self.game = before.back()
        elif action == "stay":
            self.game = before.stay()
        if self.game is not before:
            self._visited += (self.game.setup.graph.titles[self.game.page],)
        self.outcome = action.outcome if isinstance(action, GiveUp) else self.game.outcome
        self.moves.append(
            Move(action, before.page, before.offer, self.game.distance, calls, replies, self._peeked)
        )
        self._peeked = ()

    def _titles(self, pages: ArrayLike) -> tuple[str, ...]:
        return tuple(self.game.setup.graph.titles.of(np.asarray(pages, np.int32)))

    def _peek(self, choice: int) -> None:
        """Show the very list that following the link now would bring."""
        if not self.peeks_left:
            raise ValueError(f"a peek is one too many: the rules allow {self.game.setup.rules.peeks}")
        there = self.game.follow(choice)
        self.peeks_left -= 1
        self._peeked += (Peeked(choice, self.links()[choice - 1], self._titles(there.offer)),)

    def step_of(self, move: Move) -> Step:
        action = move.action
        peeks = [
            Peek(choice=each.choice, page=each.page, **_offer_fields(each.links, move))
            for each in move.peeked
        ]
        return Step(
            kind="back" if action == "back" else "link",
            choice=action.choice if isinstance(action, Follow) else None,
            distance=move.distance,
            link_count=self.game.setup.graph.links.count_of(move.page),
            replies=tuple(move.replies),
            calls=tuple(move.calls),
            peeks=tuple(peeks),
            **_offer_fields(self._titles(move.offer), move),
        )

    def episode(self, steps: Sequence[Step] | None = None) -> Episode:
        """The record of a game that is over. A caller that has the records of the `steps` already may pass them."""
        assert self.outcome is not None, "the game is not over"
        game, task = self.game, self.task
        looped = loops(game.path)
        return Episode(
            split=self.split,
            task_id=task.id,
            trial=game.setup.chance.trial,
            source=task.source,
            target=task.target,
            shortest=task.shortest,
            shortest_path=self._titles(shortest_path(game.setup.graph, game.setup.distances, game.path[0])),
            path=self._visited,
            outcome=self.outcome,
            recovered=self.outcome == "reached" and looped.revisits > 0,
            steps=tuple(map(self.step_of, self.moves) if steps is None else steps),
            **looped._asdict(),
            **dict(Spend.sum(reply for move in self.moves for reply in move.replies)),
        )


def _offer_fields(links: tuple[str, ...], move: Move) -> dict[str, Any]:
    """What a step or a peek stores of the links that it showed."""
    return {
        "offered_count": len(links),
        "offered_digest": offer_digest(links),
        "offered": kept_links(links) if move.replies else (),
    }


def kept_links(links: tuple[str, ...]) -> tuple[str, ...]:
    """What the step of a model keeps of the links on offer."""
    return links if len(links) <= LONGEST_LIST else ()


def unanswered(replies: Sequence[Reply]) -> GiveUp:
    """How a game ends where these replies of a step led to no move."""
    status = replies[-1].status if replies else None
    return GiveUp(status if status in ("blocked", "context_full") else "no_answer")
