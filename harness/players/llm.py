"""The player that asks a language model: a fresh prompt for each step, or one conversation for a game."""

from typing import Any, Self

from pydantic import Field, model_validator

from harness.game.session import Action, Follow, PeekAt
from harness.players.base import BACK, Choice, Player, Turn
from harness.players.prompts import Answer, Prompter, Template, system_message
from harness.providers.base import Options
from harness.records import Constraint

TAKES_TARGET = 2  # The first `wording` at which a player by likelihood takes a target that is on offer.


class LLMOptions(Options):
    answer: Answer = "number"
    prompt: str = Field("default", exclude=True, description="A name or a file. Its text is what is hashed.")
    system: str | None = Field(None, exclude=True, description="A file. Its text is what is hashed.")
    conversation: bool = False

    @model_validator(mode="after")
    def _check_likelihood(self) -> Self:
        if self.answer == "likelihood" and (self.system or self.conversation):
            raise ValueError("likelihood scores plain text, so it takes no --system and no --conversation")
        return self


class LLM(Player):
    Options = LLMOptions
    takes_target = True

    def __init__(self, options: LLMOptions, constraint: Constraint = "none") -> None:
        super().__init__(options)
        template = Template.named(options.prompt, options.answer)
        system = None if options.system is None else system_message(options.system)
        self.prompter = Prompter(template, options.answer, constraint, system, options.conversation)
        tools = () if options.answer == "tool" else None
        self._ask_arguments: dict[str, Any] = {"conversation": options.conversation, "tools": tools}

    async def choose(self, turn: Turn) -> Choice:
        while isinstance(action := await self._decide(turn), PeekAt):
            turn.peek(turn.links[action.choice - 1])
        if isinstance(action, Follow):
            return turn.links[action.choice - 1]
        return None if action is None else BACK

    async def _decide(self, turn: Turn) -> Action | None:
        prompter, seen = self.prompter, turn.seen
        options = prompter.options(seen)
        reasoning = None
        if prompter.template.reasons:
            reasoning = await turn.ask(prompter.messages(prompter.text(seen)), **self._ask_arguments)
        if prompter.answer == "likelihood":
            likeliest = await turn.likeliest(prompter.text(seen, reasoning), options)
            # The prompt never asks for the target, and no article lists itself under "See also".
            is_won = self.takes_target and seen.target in seen.links
            return prompter.action(seen, seen.target if is_won else likeliest)
        messages = prompter.messages(prompter.text(seen, reasoning))
        answer = await turn.pick(
            messages, options, named=len(options) > len(seen.links), **self._ask_arguments
        )
        return None if answer is None else prompter.action(seen, answer)
