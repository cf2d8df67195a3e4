"""What a player must do, and what it gets to see."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Sequence
from enum import Enum
from typing import Any, ClassVar, Final

from harness.calls.asking import Asker, Prompt
from harness.calls.tools import Tools
from harness.errors import InputError
from harness.game.rules import Game
from harness.game.session import GiveUp, PeekAt, Session
from harness.graph import Graph
from harness.providers.base import Options


class Back(Enum):
    """It is no string, since a page may have any title."""

    BACK = "back"

    def __repr__(self) -> str:
        return "harness.BACK"


BACK: Final = Back.BACK
Choice = str | Back | GiveUp | None


class Turn:
    """One step, as the player sees it: titles only. The game reads none of its attributes back."""

    def __init__(
        self, session: Session, memory: dict[str, Any], sees_graph: bool, asker: Asker | None
    ) -> None:
        self._session, self._game, self._sees_graph, self._asker = session, session.game, sees_graph, asker
        self.seen = seen = session.observe()
        self.visited = seen.visited
        """Every page so far, from the source to the current one."""
        self.target, self.links, self.max_steps = seen.target, seen.links, seen.max_steps
        self.back_to = seen.back_to
        """The page that `harness.BACK` leads to, or None where that is no move."""
        self.text = seen.text or ""
        """The opening of the current page, under --text."""
        self.backlinks = seen.backlinks
        """Some pages that link to the target, under --backlinks."""
        self.map = dict(seen.map or {})
        """Each page of the map with its links that stay on the map, under --map."""
        self.memory = memory
        """The player's own, for the length of this game."""
        self._draws = 0

    @property
    def page(self) -> str:
        return self.visited[-1]

    @property
    def step(self) -> int:
        """From 1."""
        return len(self.visited)

    @property
    def game(self) -> Game:
        """The graph and the true distances."""
        if not self._sees_graph:
            raise InputError("Only a player with `sees_graph = True` may read turn.game.")
        game = copy.copy(self._game)
        game.offer = game.offer.copy()
        return game

    @property
    def peeks_left(self) -> int:
        """In this game."""
        return self._session.peeks_left

    def peek(self, title: str) -> tuple[str, ...]:
        """The links that a page on offer would offer. Each call uses up one of the game's peeks."""
        session, allowed = self._session, self._game.setup.rules.peeks
        if session.game is not self._game or session.outcome is not None:
            raise InputError(
                "The player peeked from a turn that is over. Use the one that `choose` was given."
            )
        if not session.peeks_left:
            raise InputError(
                f"The player peeked once more than --peeks {allowed} allows. Check turn.peeks_left first."
            )
        if title not in (links := session.observe().links):
            raise InputError(
                f"The player peeked at {title!r}, which is not on offer. Name one of turn.links."
            )
        session.act(PeekAt(links.index(title) + 1))
        self.seen = session.observe()
        return self.seen.peeked[-1].links

    def random(self) -> float:
        """Uniform in [0, 1), and the same in every run with this seed."""
        self._draws += 1
        return self._game.setup.chance.fraction(self._game.step, f"player{self._draws}")

    async def ask(self, prompt: Prompt, *, conversation: bool = False, tools: Tools = None) -> str:
        """The model's reply, in free text.

        With `conversation`, the prompt and the reply join this game's one conversation. `tools` are functions
        that the model may call first.
        """
        return (await self._model().ask(prompt, conversation, tools)).text

    async def pick(
        self,
        prompt: Prompt,
        options: Sequence[str],
        *,
        named: bool = False,
        conversation: bool = False,
        tools: Tools = None,
    ) -> str | None:
        """The option that the model names, or None after the re-asks. How to answer is added to the prompt.

        With `named`, that line asks for an answer and not for a link, as some options are no links.
        With `tools`, even an empty list, the model names it by calling one more tool, `move`.
        """
        return await self._model().pick(prompt, options, named=named, conversation=conversation, tools=tools)

    async def likeliest(self, prompt: str, options: Sequence[str]) -> str:
        """The option that a local model finds likeliest as the prompt's next words."""
        return await self._model().likeliest(prompt, options)

    def _model(self) -> Asker:
        if self._asker is None:
            raise InputError(
                "This player asks a model. Name one after it, as in player.py:Planner/gpt-6-luna, "
                "or give harness.run one as `asks`."
            )
        return self._asker


class Player(ABC):
    """Subclass this and write `choose`. One object plays many games at once: keep state in `turn.memory`."""

    Options: ClassVar[type[Options]] = Options

    sees_graph: ClassVar[bool] = False
    """Opens `turn.game`, and labels the player's results."""

    revision: ClassVar[str | None] = None
    """A baseline sets it anew when its moves change. A plug-in is known by its code instead."""

    def __init__(self, options: Any = None) -> None:
        self.options: Any = self.Options() if options is None else options

    def prepare(self, graph: Graph) -> None:  # noqa: B027
        """Slow work before the first game. Only a player that `sees_graph` may read the links."""

    @abstractmethod
    def choose(self, turn: Turn) -> Choice | Awaitable[Choice]:
        """One of `turn.links`, `harness.BACK`, or None for no answer. Make it `async def` to ask a model."""
