"""A question for a model: the schema that holds it to the options, and the check of what comes back."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

from harness.records import Reply, ToolCall


class Dialect(NamedTuple):
    """The schemas that a server takes."""

    enum_values: int = 100
    enum_characters: int = 3000
    many_numbers: Literal["pattern", "range"] = "pattern"
    in_prompt: bool = True
    """The schema opens the prompt, so another one misses the cache."""


NUMBER_ENUM = 100  # beyond this many, a pattern or a range says the same in far fewer tokens
MOST_WORDS = 4  # in a pattern
UNSAFE = str.maketrans({'"': "”", "\\": "＼", "\n": " ", "\0": " "})  # some vendor rejects each in an enum
FIELD = re.compile(r"""["'](?:link|answer)["']\s*:\s*("(?:[^"\\]|\\.)*"|'[^']*'|\d+(?![\d.]))""")


class Message(NamedTuple):
    """One message of a conversation."""

    role: str
    """`system`, `user`, `assistant` or `tool`."""
    content: str
    raw: str = ""
    """An assistant's turn as `Reply.raw` had it."""
    tool_calls: tuple[ToolCall, ...] = ()
    call_id: str = ""
    """For a tool's result: the call that it answers."""

    def plain(self) -> dict[str, str]:
        return {"role": self.role, "content": self.content}

    def stored(self) -> list[Any]:
        """The form for digests and transcripts. It has three fields, unless the message has to do with tools."""
        calls = [call.model_dump() for call in self.tool_calls]
        if calls or self.call_id:
            return [*self[:3], calls, self.call_id]
        return [*self[:3]]

    @classmethod
    def restored(cls, fields: Sequence[Any]) -> "Message":
        calls, call_id = fields[3:] or ((), "")
        role, content, raw = map(str, fields[:3])
        return cls(role, content, raw, tuple(map(ToolCall.model_validate, calls)), str(call_id))

    def spelled_out(self) -> str:
        """The message as plain text, for a provider that takes only a prompt."""
        calls = [f'{{"name": "{call.name}", "arguments": {call.arguments}}}' for call in self.tool_calls]
        return f"{self.role.title()}: {' '.join(filter(None, [self.content, *calls]))}"


class Tool(NamedTuple):
    """A function that the model may call."""

    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema."""


def object_of(key: str, value: dict[str, Any]) -> dict[str, Any]:
    """The JSON Schema of an object with just this property."""
    return {"type": "object", "properties": {key: value}, "required": [key], "additionalProperties": False}


# It lists no options, so that it is the same at every step.
MOVE = Tool("move", "Make your move, by giving your answer as `link`.", object_of("link", {"type": "string"}))
HOW_TO_CALL = 'To call one of these tools, reply with only {"name": NAME, "arguments": {...}}.'


@dataclass(frozen=True)
class Question:
    """What a provider is asked. `options` are the allowed answers; without any, the model may write freely."""

    prompt: str
    options: tuple[str, ...] = ()
    seed: int = 0
    """For a provider that samples: the same in every run of this step."""
    episode: str = ""
    """The same for all the questions of one episode, whose prompts tend to start alike."""
    key: str = "link"
    """The one property of a JSON answer."""
    conversation: tuple[Message, ...] = ()
    """Empty for a lone prompt. Otherwise `prompt` spells it out, for a provider that reads only that."""
    scored: bool = False
    """Asks for `Reply.scores`: how likely each option is as the next words of the plain prompt."""
    named: bool = False
    """Some of the options are no links, but named answers such as `back`."""
    tools: tuple[Tool, ...] = ()
    """With any, an option is named by a call of `move`. `prompt` spells them out too."""
    goes_on: bool = False
    """The reply joins a conversation that goes on, and that is worth caching."""
    tokens_before: int = 0
    """The input tokens of the conversation's last call, or 0 if they are unknown."""

    @property
    def messages(self) -> tuple[Message, ...]:
        return self.conversation or (Message("user", self.prompt),)

    @cached_property
    def digest(self) -> str:
        """Its hash in a journal. A lone prompt keeps format 1's, so that a paused run finds its replies."""
        messages = [message.stored() for message in self.conversation]
        said = json.dumps([*messages, *self.tools]) if messages else self.prompt
        text = "\n".join((str(self.seed), said, *self.options))
        if self.scored:
            text += "\n\0scored"
        if self.goes_on:
            text += "\n\0goes on"
        return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]

    def saying(self, messages: Sequence[Message]) -> "Question":
        """The same question, with other messages."""
        if len(messages) == 1 and messages[0].role == "user" and not self.tools:
            return replace(self, prompt=messages[0].content, conversation=())
        tools = [HOW_TO_CALL, *(json.dumps(tool._asdict()) for tool in self.tools)] if self.tools else []
        prompt = "\n\n".join([*tools, *(message.spelled_out() for message in messages)])
        return replace(self, prompt=prompt, conversation=tuple(messages))

    def schema(self, dialect: Dialect = Dialect()) -> dict[str, Any] | None:  # noqa: B008
        """A JSON Schema for `{"link": OPTION}`, or None where none can list the options.

        In a conversation it takes any string, since a schema that changed at each step would miss the cache.
        """
        count = len(self.options)
        value: dict[str, Any]
        if self.tools:
            return None
        if count and self.goes_on and dialect.in_prompt:
            value = {"type": "string"}
        elif count > NUMBER_ENUM and are_numbers(self.options):
            first, last = int(self.options[0]), int(self.options[-1])
            if dialect.many_numbers == "range":
                value = {"type": "integer", "minimum": first, "maximum": last}
            else:
                value = {"type": "string", "pattern": number_pattern(last, first)}
        elif 0 < count <= dialect.enum_values and sum(map(len, self.options)) <= dialect.enum_characters:
            value = {"type": "string", "enum": list(spelled(self.options))}
        elif dialect.many_numbers == "pattern" and (pattern := named_pattern(self.options)):
            value = {"type": "string", "pattern": pattern}
        else:
            return None
        return object_of(self.key, value)

    @property
    def has_grown(self) -> bool:
        """Whether it is part of a conversation in which the model has had a turn."""
        return self.goes_on and any(message.role == "assistant" for message in self.messages)

    @property
    def may_call(self) -> bool:
        """Whether the model may call a tool. Free text keeps the move's tool only for the sake of the cache."""
        return any(self.options or tool != MOVE for tool in self.tools)

    def is_put_off_by(self, reply: Reply) -> bool:
        """Whether the reply calls a tool of the player's own, and so answers nothing yet."""
        return any(call.name == tool.name != MOVE.name for call in reply.tool_calls for tool in self.tools)

    def answer_in(self, reply: Reply) -> str | None:
        """The option that the reply names, in the way that was asked for."""
        if reply.status != "ok":
            return None
        if not self.tools:
            return self.read(reply.text)
        is_one_move = [call.name for call in reply.tool_calls] == [MOVE.name]
        return self.read(reply.tool_calls[0].arguments) if is_one_move else None

    def read(self, text: str) -> str | None:
        """The option that a reply names. None if it names none, or leaves a doubt."""
        return _option_in(text.rpartition("</think>")[2].strip(), self.options)


@lru_cache(maxsize=1024)  # The same few answers come again and again.
def _option_in(text: str, options: tuple[str, ...]) -> str | None:
    if text in options:
        return text
    named = {_match(_unquote(value), options) for value in FIELD.findall(text)}
    if named:
        return named.pop() if len(named) == 1 else None
    forms = (text, text.removesuffix("."), text.removesuffix(".").strip("`*\"'"))
    return next((option for form in forms if (option := _match(form, options)) is not None), None)


def _match(answer: str, options: tuple[str, ...]) -> str | None:
    if answer in options:
        return answer
    spellings = spelled(options)
    if answer in spellings:
        return options[spellings.index(answer)]
    # Some models change the case of an enum value. That is still their choice, unless two options fit.
    folded = _fold(answer)
    close = [option for option in options if _fold(option) == folded]
    return close[0] if len(close) == 1 else None


def best(scores: Sequence[float]) -> int:
    """The place of the highest score, from 0. Of equals, the first."""
    return scores.index(max(scores))


@lru_cache(maxsize=256)
def numbers(count: int, first: int = 1) -> tuple[str, ...]:
    return tuple(str(number) for number in range(first, first + count))


def are_numbers(options: tuple[str, ...]) -> bool:
    """Whether the options count up from 1, or from 0."""
    return options == numbers(len(options), 1) or options == numbers(len(options), 0)


def numbered(titles: Sequence[str], first: int = 1) -> str:
    """The titles as a numbered list, with lines such as "1. Sun"."""
    return _numbered_lines(len(titles), first) % tuple(titles)


@lru_cache(maxsize=256)
def _numbered_lines(count: int, first: int) -> str:
    return "\n".join(f"{number}. %s" for number in numbers(count, first))


@lru_cache(maxsize=256)
def spelled(options: tuple[str, ...]) -> tuple[str, ...]:
    """The options in characters that every vendor takes in an enum, still all distinct."""
    taken, spellings = set(options), []
    for option in options:
        spelling = option.translate(UNSAFE)
        while spelling != option and spelling in taken:
            spelling += "*"
        taken.add(spelling)
        spellings.append(spelling)
    return tuple(spellings)


def number_pattern(last: int, first: int = 1) -> str:
    """A regular expression for exactly `first` (0 or 1) to `last`, in the simple forms that vendors support."""
    digits = str(last)
    parts = [] if first else ["0"]
    parts += ["[1-9]" + "[0-9]" * more for more in range(len(digits) - 1)]
    for place, digit in enumerate(map(int, digits)):
        low = 0 if place else 1
        if digit > low:
            parts.append(f"{digits[:place]}[{low}-{digit - 1}]" + "[0-9]" * (len(digits) - place - 1))
    return f"^({'|'.join([*parts, digits])})$"


def named_pattern(options: tuple[str, ...]) -> str | None:
    """A regular expression for the links' numbers, and a few words alone or before them: 2, back, peek 2."""
    after: dict[str, list[str]] = {}
    for option in options:
        word = option.rstrip("0123456789")
        after.setdefault(word, []).append(option.removeprefix(word))
    if "" not in after or len(after) > MOST_WORDS or not re.fullmatch("[a-z ]*", "".join(after)):
        return None
    if any(ends != [""] and not are_numbers(tuple(ends)) for ends in after.values()):
        return None
    parts = [
        word if ends == [""] else word + number_pattern(int(ends[-1]), int(ends[0]))[1:-1]
        for word, ends in after.items()
    ]
    return f"^({'|'.join(parts)})$"


def _unquote(value: str) -> str:
    try:
        return str(json.loads(value, strict=False))
    except ValueError:
        return value.strip("\"'")


def _fold(text: str) -> str:
    return unicodedata.normalize("NFC", text.translate(UNSAFE)).strip().casefold()
