"""How a model calls the move's tool. Its chat template shows the form, so only the answer is left to choose."""

import re
from dataclasses import replace
from typing import Any, NamedTuple

from harness.providers.failures import SetupError
from harness.providers.local.models import render, shared_length
from harness.providers.local.tokens import encode
from harness.providers.question import MOVE, Message, Question
from harness.providers.turns import tool_call
from harness.records import ToolCall

PLACEHOLDER = "WikiRaceAnswer"


class CallForm(NamedTuple):
    """The text before and after the answer in a call of the move's tool."""

    before: str = ""
    after: str = ""
    end: int | None = None
    """A special token that closes the answer in place of `after`, since a grammar can't spell one."""


def move(answer: str, call_id: str = "") -> ToolCall:
    return tool_call(call_id, MOVE.name, {"link": answer})


def call_form(tokenizer: Any, end_of_thought: str) -> CallForm:
    """Find the form by having the chat template write a call."""
    question = Question("Move.", tools=(MOVE,))
    call = Message("assistant", "", tool_calls=(move(PLACEHOLDER, "c00000000"),))
    asked = render(tokenizer, question)
    answered = render(
        tokenizer, replace(question, conversation=(*question.messages, call)), add_generation_prompt=False
    )
    whole = encode(tokenizer, answered)
    shared = shared_length(encode(tokenizer, asked), whole)
    before, found, after = tokenizer.decode(whole[shared:]).partition(PLACEHOLDER)
    if not found:
        raise SetupError("The model's chat template can't write a call of a tool. Use --answer number.")
    if end_of_thought in before:
        before = before.rpartition(end_of_thought)[2].lstrip()
    # What closes the answer tells 1 from 12.
    for text, token in tokenizer.get_added_vocab().items():
        if text.strip() and after.startswith(text):
            return CallForm(before, end=token)
    closing = re.match(r".[^<\n]*", after, re.DOTALL)
    return CallForm(before, closing[0] if closing else "")
