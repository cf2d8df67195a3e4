"""One game as it is played: observe, act, and in the end its episode.

Runs, replays, imported games, the environments and the export all play through this.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from harness.game.rules import Game, loops
from harness.graph.distances import shortest_path
from harness.graph.store import Pages
from harness.records import Call, Episode, Outcome, Peek, Reply, Spend, Step, Task, offer_digest

LONGEST_LIST = 100  # of links kept in a step; the rules can recompute any list from the path


class Follow(NamedTuple):
    choice: int
    """A place among the links on offer, from 1."""


class GiveUp(NamedTuple):
    outcome: Literal["gave_up", "no_answer", "blocked", "context_full"]


@dataclass(frozen=True)  # As a tuple it would equal the Follow of the same link.
class PeekAt:
    """The one action that takes no step."""

    choice: int


Action = Follow | PeekAt | GiveUp | Literal["back", "stay"]


class Peeked(NamedTuple):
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
    """A step that is not yet written out. Training takes millions, and asks for no record of them."""

    action: Action
    page: int
    offer: Pages
    links: tuple[str, ...] | None
    distance: int | None
    calls: Sequence[Call]
    replies: Sequence[Reply]
    peeked: tuple[Peeked, ...]


class Session:
    def __init__(self, game: Game, split: str, task: Task, visited: tuple[str, ...] = ()) -> None:
        """`visited` are the titles of the game's path, for a caller that has them."""
        self.game, self.split, self.task = game, split, task
        self.outcome: Outcome | None = game.outcome
        self.moves: list[Move] = []
        self.peeks_left = game.setup.rules.peeks
        self._peeked: tuple[Peeked, ...] = ()
        self._titles = game.setup.graph.titles
        self._visited: tuple[str, ...] = visited or (task.source,)
        self._links: tuple[str, ...] | None = None

    def __getstate__(self) -> dict[str, Any]:
        """The titles are mapped from a file, so a copy takes them from its graph."""
        return vars(self) | {"_titles": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _titles=state["game"].setup.graph.titles)

    def links(self) -> tuple[str, ...]:
        """Those on offer."""
        if self._links is None:
            self._links = tuple(self._titles.of(self.game.offer))
        return self._links

    def observe(self) -> Observation:
        game, links = self.game, self.links()
        while len(self._visited) < len(game.path):
            self._visited += (self._titles[game.path[len(self._visited)]],)
        visited, rules = self._visited, game.setup.rules
        back_to = self._titles[previous] if rules.back and (previous := game.back_to) is not None else None
        text = game.text if rules.text else None
        return Observation(
            visited,
            self.task.target,
            links,
            rules.max_steps,
            back_to,
            self.peeks_left,
            self._peeked,
            text,
        )

    def act(self, action: Action, calls: Sequence[Call] = (), replies: Sequence[Reply] = ()) -> None:
        """Raises `ValueError` for an action that the position does not allow."""
        if isinstance(action, PeekAt):
            self._peek(action.choice)
            return
        before = self.game
        if isinstance(action, Follow):
            self.game = before.follow(action.choice)
            # Reading the title from the graph again would slow down training.
            if self._links is not None and len(self._visited) == len(before.path):
                self._visited += (self._links[action.choice - 1],)
        elif not isinstance(action, GiveUp):
            self.game = before.back() if action == "back" else before.stay()
        self.outcome = action.outcome if isinstance(action, GiveUp) else self.game.outcome
        self.moves.append(
            Move(
                action,
                before.page,
                before.offer,
                self._links,
                self.game.distance,
                calls,
                replies,
                self._peeked,
            )
        )
        self._links, self._peeked = None, ()

    def _peek(self, choice: int) -> None:
        """It shows the very list that following the link now would bring."""
        if not self.peeks_left:
            raise ValueError(f"a peek is one too many: the rules allow {self.game.setup.rules.peeks}")
        there = self.game.follow(choice)
        self.peeks_left -= 1
        self._peeked += (Peeked(choice, self._titles[there.page], tuple(self._titles.of(there.offer))),)

    def step_of(self, move: Move) -> Step:
        return Step(**self.step_fields(move))

    def step_fields(self, move: Move) -> dict[str, Any]:
        """A replay compares these with the stored step, which is far quicker than making a second one."""
        action, links = move.action, move.links or tuple(self._titles.of(move.offer))
        return {
            "kind": "back" if action == "back" else "link",
            "choice": action.choice if isinstance(action, Follow) else None,
            "distance": move.distance,
            "link_count": self.game.setup.graph.links.count_of(move.page),
            "offered_count": len(links),
            "offered_digest": offer_digest(links),
            "offered": kept_links(links) if move.replies else (),
            "replies": tuple(move.replies),
            "calls": tuple(move.calls),
            "peeks": move.peeked and tuple(_peek_of(peeked, move) for peeked in move.peeked),
        }

    def episode(self, steps: Sequence[Step] | None = None) -> Episode:
        """Of a game that is over. A caller that has written out the `steps` already may pass them."""
        spend = Spend.sum(reply for move in self.moves for reply in move.replies)
        steps = tuple(map(self.step_of, self.moves) if steps is None else steps)
        return Episode(**self.episode_fields(), usage=spend.usage, cost_usd=spend.cost_usd, steps=steps)

    def episode_fields(self, best: tuple[str, ...] | None = None) -> dict[str, Any]:
        """All but the steps and the bill. `best` is the task's shortest path, for a caller that has it."""
        assert self.outcome is not None, "the game is not over"
        game, task, titles = self.game, self.task, self._titles
        looped = loops(game.path)
        if best is None:
            best = tuple(
                titles[p] for p in shortest_path(game.setup.graph, game.setup.distances, game.path[0])
            )
        return {
            "split": self.split,
            "task_id": task.id,
            "trial": game.setup.chance.trial,
            "source": task.source,
            "target": task.target,
            "shortest": task.shortest,
            "shortest_path": best,
            "path": (*self._visited, *map(titles.__getitem__, game.path[len(self._visited) :])),
            "outcome": self.outcome,
            **looped._asdict(),
            "recovered": self.outcome == "reached" and looped.revisits > 0,
        }


def _peek_of(peeked: Peeked, move: Move) -> Peek:
    return Peek(
        choice=peeked.choice,
        page=peeked.page,
        offered_count=len(peeked.links),
        offered_digest=offer_digest(peeked.links),
        offered=kept_links(peeked.links) if move.replies else (),
    )


def kept_links(links: tuple[str, ...]) -> tuple[str, ...]:
    """What the step of a model keeps of the links on offer."""
    return links if len(links) <= LONGEST_LIST else ()


def unanswered(replies: Sequence[Reply]) -> GiveUp:
    """How a game ends where these replies of a step led to no move."""
    status = replies[-1].status if replies else None
    return GiveUp(status if status in ("blocked", "context_full") else "no_answer")


def action_of(step: Step, outcome: Outcome) -> Action:
    """What ended a stored step of a run, whose game ended in `outcome`."""
    if step.kind == "back":
        return "back"
    if step.choice is not None:
        return Follow(step.choice)
    return GiveUp(outcome if outcome in ("gave_up", "blocked", "context_full") else "no_answer")
