"""One reply of a game as a row of training data, in each of the formats that TRL's trainers take."""

import json
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

from harness.calls.conversation import turn_of
from harness.game.rules import Game
from harness.game.session import Action, Follow, Observation, PeekAt
from harness.players.prompts import Prompter
from harness.providers.question import MOVE, Message, spelled
from harness.providers.turns import JSON, chat_message, tool_call
from harness.records import Record, Reply
from harness.training.gains import gain

Format = Literal["messages", "prompt-completion", "preference", "prompt-only"]
Text = tuple[JSON, ...] | str  # Messages, or the plain text that likelihood scores.
Fields = dict[str, Any]


class Example(Record):
    """A row of training data. It leaves out the fields of the other formats."""

    messages: tuple[JSON, ...] | None = None
    prompt: Text | None = None
    completion: Text | None = None
    chosen: Text | None = None
    rejected: Text | None = None
    options: tuple[str, ...] | None = None
    gains: tuple[int, ...] | None = None
    """For each of the options."""
    tools: tuple[JSON, ...] | None = None
    model: str
    suite: str
    split: str
    task_id: str
    trial: int
    step: int
    won: bool
    closer: bool
    """Whether the player's move shortened the distance to the target."""


class PromptedDecision(NamedTuple):
    """A position and what the player did there, with the prompter that puts it to a model."""

    prompter: Prompter
    game: Game
    seen: Observation
    action: Action

    @property
    def actions(self) -> list[Action]:
        """The action for each of the prompter's options."""
        follows = map(Follow, range(1, len(self.seen.links) + 1))
        return [*follows, *self.prompter.named_answers(self.seen).values()]

    def reply(self, action: Action, place: int) -> Reply:
        """The answer that names one of the `actions`. Its `place` in the chat names a call."""
        prompter = self.prompter
        options = prompter.options(self.seen)
        written = spelled(options) if prompter.constraint == "json_schema" else options
        option = written[self.actions.index(action)]
        text = json.dumps({"link": option}, ensure_ascii=False)
        if prompter.answer == "tool":
            return Reply(text="", tool_calls=(tool_call(f"c{place:08}", MOVE.name, text),))
        return Reply(text=option if prompter.constraint == "grammar" else text)


class Said(NamedTuple):
    """A reply, with all that came before it."""

    decision: PromptedDecision
    asked: Sequence[Message]
    reply: Reply
    is_answer: bool
    """Otherwise it is the reasoning that comes before the answer."""
    place: int

    @property
    def is_plain(self) -> bool:
        return self.decision.prompter.answer == "likelihood"

    @property
    def prompt(self) -> Text:
        return self.asked[-1].content if self.is_plain else _chat(self.asked)

    def completion(self, reply: Reply) -> Text:
        return f" {reply.text}\n" if self.is_plain else _chat([turn_of(reply)])


def _chat(messages: Sequence[Message]) -> tuple[JSON, ...]:
    return tuple(chat_message(message, parsed=True) for message in messages)


def _messages(said: Said) -> Fields:
    return {"messages": _chat([*said.asked, turn_of(said.reply)])}


def _prompt_completion(said: Said) -> Fields | None:
    if said.is_plain and not said.is_answer:  # Reasoning is asked for in a chat, and a column has one type.
        return None
    return {"prompt": said.prompt, "completion": said.completion(said.reply)}


def _preference(said: Said) -> Fields | None:
    """The player's move, against one drawn from the other kind: those that lead closer, or the rest."""
    decision, game = said.decision, said.decision.game
    if not said.is_answer or isinstance(decision.action, PeekAt):
        return None
    was_right = gain(game, decision.action) > 0
    moves = [action for action in decision.actions if not isinstance(action, PeekAt)]
    others = [move for move in moves if (gain(game, move) > 0) != was_right]
    if not others:
        return None
    other = others[int(game.setup.chance.fraction(game.step, "pair") * len(others))]
    own, drawn = said.completion(said.reply), said.completion(decision.reply(other, said.place))
    chosen, rejected = (own, drawn) if was_right else (drawn, own)
    return {"prompt": said.prompt, "chosen": chosen, "rejected": rejected}


def _prompt_only(said: Said) -> Fields | None:
    decision = said.decision
    if not said.is_answer:
        return None
    options = decision.prompter.options(decision.seen)
    gains = tuple(gain(decision.game, action) for action in decision.actions)
    return {"prompt": said.prompt, "options": options, "gains": gains}


# Each gives None for a reply that has no row in its format.
FORMATS: dict[Format, Callable[[Said], Fields | None]] = {
    "messages": _messages,
    "prompt-completion": _prompt_completion,
    "preference": _preference,
    "prompt-only": _prompt_only,
}
