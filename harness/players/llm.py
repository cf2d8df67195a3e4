"""The player that asks a language model: one fresh prompt for each step."""

from typing import Literal

from pydantic import Field

from harness.players.base import Player, Turn
from harness.players.prompts import Template, bulleted, numbered
from harness.providers.base import Options
from harness.providers.question import numbers, spelled
from harness.records import Constraint


class LLMOptions(Options):
    answer: Literal["number", "title"] = "number"
    prompt: str = Field("default", exclude=True, description="A name or a file. Its text is what is hashed.")


class LLM(Player):
    Options = LLMOptions

    def __init__(self, options: LLMOptions, constraint: Constraint = "none") -> None:
        super().__init__(options)
        self.template = Template.named(options.prompt)
        self.constraint = constraint

    async def choose(self, turn: Turn) -> str | None:
        options, listing = self.listing(turn)
        reasoning = await turn.ask(self.template.render(turn, listing)) if self.template.reasons else None
        answer = await turn.pick(self.template.render(turn, listing, reasoning), options)
        return None if answer is None else turn.links[options.index(answer)]

    def listing(self, turn: Turn) -> tuple[tuple[str, ...], str]:
        """The allowed answers, and the links as the prompt shows them."""
        if self.options.answer == "number":
            return numbers(len(turn.links)), numbered(turn.links)
        # The model must see a title just as the schema lets it write it.
        return turn.links, bulleted(spelled(turn.links) if self.constraint == "json_schema" else turn.links)
