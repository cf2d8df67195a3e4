"""One game as it is played: observe, act, and in the end its episode.

Runs, replays, imported games, the environments and the export all play through this.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from harness.game.aids import draw_backlinks, draw_map
from harness.game.rules import Game, loops
from harness.graph.distances import shortest_path
from harness.graph.store import Pages
from harness.records import (
    Call,
    Episode,
    InventedTitle,
    Outcome,
    Peek,
    Reply,
    Spend,
    Step,
    Task,
    offer_digest,
)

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
    """All that a player may know of a position. Its titles are those that the rules show, which may be invented."""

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
    backlinks: tuple[str, ...] = ()
    """Some pages that link to the target. Empty where the rules show none."""
    map: Mapping[str, tuple[str, ...]] | None = None
    """Each page of the map, with its links that stay on the map. None where the rules show no map."""

    @property
    def steps_left(self) -> int:
        return self.max_steps - len(self.visited) + 1


@dataclass(slots=True)
class Move:
    """A step that has been taken. `Session.step_of` makes its record, which training never needs."""

    action: Action
    page: int
    offer: Pages
    distance: int | None
    calls: Sequence[Call]
    replies: Sequence[Reply]
    peeks: Sequence[tuple[int, Pages]]
    """The place of each link that was peeked at, and the links behind it."""


class Session:
    """A game in progress, with its moves so far. A player gets `observe()`. All else may hold real titles."""

    def __init__(self, game: Game, split: str, task: Task) -> None:
        self.game, self.split, self.task = game, split, task
        self.outcome: Outcome | None = game.outcome
        self.moves: list[Move] = []
        self.peeks_left = game.setup.rules.peeks
        self._peeks: tuple[tuple[int, Pages], ...] = ()
        setup = game.setup
        self.backlinks = draw_backlinks(setup).tolist() if setup.rules.backlinks else []
        self.map = draw_map(setup, game.path[0]) if setup.rules.map else {}
        self._visited = tuple(map(setup.shown_title, game.path))
        self._target = setup.shown_title(setup.target)
        self._shown_backlinks = tuple(map(setup.shown_title, self.backlinks))
        self._shown_map = {
            setup.shown_title(page): setup.shown_titles(links) for page, links in self.map.items()
        }

    def links(self) -> tuple[str, ...]:
        """The titles of the links on offer, as they are shown."""
        return self.game.setup.shown_titles(self.game.offer)

    def observe(self) -> Observation:
        game, setup = self.game, self.game.setup
        return Observation(
            visited=self._visited,
            target=self._target,
            links=self.links(),
            max_steps=setup.rules.max_steps,
            back_to=None if game.back_to is None else setup.shown_title(game.back_to),
            peeks_left=self.peeks_left,
            peeked=tuple(map(self._peeked, self._peeks)),
            text=game.text,
            backlinks=self._shown_backlinks,
            map=self._shown_map or None,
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
            self._visited += (self.game.setup.shown_title(self.game.page),)
        self.outcome = action.outcome if isinstance(action, GiveUp) else self.game.outcome
        self.moves.append(
            Move(action, before.page, before.offer, self.game.distance, calls, replies, self._peeks)
        )
        self._peeks = ()

    def real_titles(self, pages: ArrayLike) -> tuple[str, ...]:
        """The titles that a record keeps."""
        return tuple(self.game.setup.graph.titles.of(np.asarray(pages, np.int32)))

    def _peeked(self, peek: tuple[int, Pages]) -> Peeked:
        choice, there = peek
        return Peeked(choice, self.links()[choice - 1], self.game.setup.shown_titles(there))

    def _peek(self, choice: int) -> None:
        """Show the very list that following the link now would bring."""
        if not self.peeks_left:
            raise ValueError(f"a peek is one too many: the rules allow {self.game.setup.rules.peeks}")
        there = self.game.follow(choice)
        self.peeks_left -= 1
        self._peeks += ((choice, there.offer),)

    def step_of(self, move: Move) -> Step:
        return Step(**self.fields_of(move))

    def fields_of(self, move: Move) -> dict[str, Any]:
        """What the step of a move stores."""
        action, links = move.action, self.real_titles(move.offer)
        peeks = [
            Peek(choice=choice, page=links[choice - 1], **_offer_fields(self.real_titles(there), move))
            for choice, there in move.peeks
        ]
        return {
            "kind": "back" if action == "back" else "link",
            "choice": action.choice if isinstance(action, Follow) else None,
            "distance": move.distance,
            "link_count": self.game.setup.graph.links.count_of(move.page),
            **_offer_fields(links, move),
            "replies": tuple(move.replies),
            "calls": tuple(move.calls),
            "peeks": tuple(peeks),
        }

    def episode(self, steps: Sequence[Step] | None = None) -> Episode:
        """The record of a game that is over. A caller that has the records of the `steps` already may pass them."""
        assert self.outcome is not None, "the game is not over"
        game, task = self.game, self.task
        looped = loops(game.path)
        best = shortest_path(game.setup.graph, game.setup.distances, game.path[0])
        steps = tuple(map(self.step_of, self.moves) if steps is None else steps)
        return Episode(
            split=self.split,
            task_id=task.id,
            trial=game.setup.chance.trial,
            source=task.source,
            target=task.target,
            shortest=task.shortest,
            shortest_path=self.real_titles(best),
            path=self.real_titles(game.path),
            outcome=self.outcome,
            recovered=self.outcome == "reached" and looped.revisits > 0,
            steps=steps,
            backlinks=self.real_titles(self.backlinks),
            invented=self.invented([*game.path, *best, *self.backlinks], self.moves),
            **looped._asdict(),
            **dict(Spend.sum(reply for move in self.moves for reply in move.replies)),
        )

    def invented(self, pages: Iterable[int], moves: Iterable[Move]) -> tuple[InventedTitle, ...]:
        """The invented titles of these pages, and of those that the moves' records name."""
        setup = self.game.setup
        if setup.rules.titles == "real":
            return ()
        named = set(pages)
        for move in moves:
            named.update(move.offer.item(choice - 1) for choice, _ in move.peeks)
            for offer in (move.offer, *(there for _, there in move.peeks)):
                named.update(offer.tolist() if move.replies and len(offer) <= LONGEST_LIST else ())
        return tuple(
            InventedTitle(real=setup.graph.titles[page], shown=setup.shown_title(page))
            for page in sorted(named)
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
