"""A player's own functions, as tools that its model may call."""

import inspect
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pydantic import BaseModel, ConfigDict, PydanticUserError, ValidationError, create_model

from harness.calls.conversation import turn_of
from harness.errors import InputError, explain
from harness.providers.question import MOVE, Message, Question, Tool
from harness.providers.turns import arguments_of
from harness.records import Reply, ToolCall

Tools = Sequence[Callable[..., Any]] | None

MOST_ROUNDS = 20  # of calls, for one question
LAST_ROUND = "\n\nThat was your last use of a tool. Give your answer now."
NOT_NOW = "Nothing was done. Call this tool on its own, when you are asked for a move."


class Toolbox:
    """The tools of one question. A function's name, docstring and annotations describe it to the model."""

    def __init__(self, functions: Tools) -> None:
        self._functions: dict[str, tuple[Callable[..., Any], type[BaseModel]]] = {}
        self._rounds = 0
        self.tools = tuple(map(self._add, functions or ()))

    def _add(self, function: Callable[..., Any]) -> Tool:
        name = getattr(function, "__name__", "")
        if not re.fullmatch(r"\w{1,64}", name, re.ASCII) or name in (MOVE.name, *self._functions):
            raise InputError(
                f"{name or function!r} can't be a tool. Pass functions made with def, each with a name of its "
                f"own, and none named {MOVE.name}."
            )
        try:
            fields: dict[str, Any] = {
                each.name: (
                    str if each.annotation is each.empty else each.annotation,
                    ... if each.default is each.empty else each.default,
                )
                for each in inspect.signature(function, eval_str=True).parameters.values()
            }
            config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)
            arguments = create_model(name, __config__=config, **fields)
            schema = arguments.model_json_schema()
        except (PydanticUserError, NameError):
            raise InputError(
                f"The tool {name} takes an argument that JSON can't hold. Annotate each as str, int or the like."
            ) from None
        self._functions[name] = function, arguments
        return Tool(name, inspect.getdoc(function) or name, schema)

    async def following(self, question: Question, reply: Reply) -> Question | None:
        """The question again, with the results of the reply's calls. None if it made none, or too many."""
        if reply.status != "ok" or not question.is_put_off_by(reply) or self._rounds == MOST_ROUNDS:
            return None
        self._rounds += 1
        note = LAST_ROUND if self._rounds == MOST_ROUNDS else ""
        results = [
            Message("tool", await self._result(call) + note, call_id=call.id) for call in reply.tool_calls
        ]
        question = replace(question, tokens_before=reply.usage.input or 0)
        return question.saying([*question.messages, turn_of(reply), *results])

    async def _result(self, call: ToolCall) -> str:
        """What a call gives. The model is told of its own mistakes, but an error in the function stops the run."""
        if call.name not in self._functions:
            return NOT_NOW if call.name == MOVE.name else "There is no such tool."
        function, arguments = self._functions[call.name]
        try:
            given = arguments.model_validate(arguments_of(call))
        except ValidationError as error:
            return f"Bad arguments: {explain(error)}."
        result = function(**dict(given))
        if inspect.isawaitable(result):
            result = await result
        if isinstance(result, str) and result.strip():
            return result
        return json.dumps(result, ensure_ascii=False, default=_plain)


def _plain(value: object) -> object:
    """A value for JSON that reads the same when its game resumes, as the order of a set or a `repr` would not."""
    if isinstance(value, set | frozenset):
        return sorted(value, key=str)
    raise InputError(f"A tool returned a {type(value).__name__}. Return text, or what JSON can hold.")
