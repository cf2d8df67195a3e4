"""What a player must do, and what it gets to see."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

from harness.calls.asking import Ask, insist, with_instruction
from harness.game import Game
from harness.graph import Graph
from harness.providers.base import Options
from harness.providers.question import Question
from harness.records import Constraint, InputError, Reply


class GiveUp(Exception):
    """Raised by a player to end its game as `gave_up`."""


class Model(NamedTuple):
    """One episode's line to the provider."""

    ask: Ask
    constraint: Constraint
    episode: str


@dataclass(slots=True)
class Turn:
    """One step, as the player sees it: titles only."""

    visited: tuple[str, ...]
    """Every page so far, from the source to the current one."""
    target: str
    links: tuple[str, ...]
    memory: dict[str, Any]
    """The player's own, for the length of this episode."""
    _game: Game
    _sees_graph: bool = False
    _model: Model | None = None
    _replies: list[list[Reply]] = field(default_factory=list)  # by question: several may be open at once
    _draws: int = 0

    @classmethod
    def at(cls, game: Game) -> "Turn":
        """The turn at any position, with no model behind it."""
        titles = game.board.graph.titles
        visited = tuple(titles[page] for page in game.path)
        return cls(visited, titles[game.board.target], tuple(titles.of(game.offer)), {}, game)

    @property
    def page(self) -> str:
        return self.visited[-1]

    @property
    def step(self) -> int:
        """From 1."""
        return len(self.visited)

    @property
    def max_steps(self) -> int:
        return self._game.board.rules.max_steps

    @property
    def game(self) -> Game:
        """The graph and the true distances."""
        if not self._sees_graph:
            raise InputError("Only a player with `sees_graph = True` may read turn.game.")
        return self._game

    def random(self) -> float:
        """Uniform in [0, 1), and the same in every run with this seed."""
        self._draws += 1
        return self._game.board.chance.fraction(self.step, f"player{self._draws}")

    async def ask(self, prompt: str) -> str:
        """The model's reply, in free text."""
        model = self._require_model()
        question, replies = self._open(model, prompt, ())
        replies.append(await model.ask(question))
        return replies[0].text

    async def pick(self, prompt: str, options: Sequence[str]) -> str | None:
        """The option that the model names, or None after the re-asks. How to answer is added to the prompt."""
        if not options or len(set(options)) < len(options):
            raise InputError("turn.pick needs at least one option, and no two alike.")
        model = self._require_model()
        question, replies = self._open(model, prompt, tuple(options))
        asked = with_instruction(question, model.constraint)
        answer, replies[:] = await insist(model.ask, asked, self._game.board.rules.re_asks)
        return answer

    def _open(self, model: Model, prompt: str, options: tuple[str, ...]) -> tuple[Question, list[Reply]]:
        """A question with a seed of its own, and the place for its replies."""
        self._replies.append([])
        seed = self._game.board.chance.call_seed(self.step, len(self._replies))
        return Question(prompt, options, seed, model.episode), self._replies[-1]

    def _require_model(self) -> Model:
        if self._model is None:
            raise InputError(
                "This player asks a model. Name one after it, as in player.py:Planner/gpt-5-mini."
            )
        return self._model


class Player(ABC):
    """Subclass this and write `choose`. One object plays many episodes at once: keep state in `turn.memory`."""

    Options: ClassVar[type[Options]] = Options

    sees_graph: ClassVar[bool] = False
    """Opens `turn.game`, and labels the player's results."""

    def __init__(self, options: Any) -> None:
        self.options = options

    def prepare(self, graph: Graph) -> None:  # noqa: B027
        """Slow work before the first game. Only a player that `sees_graph` may read the links."""

    @abstractmethod
    def choose(self, turn: Turn) -> str | Awaitable[str | None] | None:
        """One of `turn.links`, or None for no answer. Make it `async def` to ask a model."""
