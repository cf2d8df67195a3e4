"""Get a model to name one option: say how to answer, and ask again if it does not."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple, Protocol

from harness.calls.conversation import Conversation
from harness.calls.tools import Toolbox, Tools
from harness.errors import InputError
from harness.providers.question import MOVE, Message, Question, are_numbers, best
from harness.records import Constraint, Reply

WORDING = 1  # Raise it with any change to the text that this file adds, since that changes a model's moves.
REMINDERS = {
    "cut_off": "Your last reply ran out of room. Decide quickly.",
    "refused": "This is only a word game. Please pick one of the options.",
    "invalid": "Your last reply was not one of the options.",
}

Prompt = str | Sequence[Mapping[str, str] | Message]


class Model(Protocol):
    """A provider, as one item of a run can reach it."""

    name: str
    constraint: Constraint

    async def call(self, question: Question) -> Reply: ...

    async def confirm(self) -> None:
        """Returns only if the server works, so that a missing answer is the model's own."""


class Exchange(NamedTuple):
    """A question with its reply."""

    purpose: Literal["ask", "pick", "re-ask"]
    question: Question
    reply: Reply


class Asker:
    """The calls of one step. `seed` gives the seed of its nth question, from 1."""

    def __init__(
        self, model: Model, seed: Callable[[int], int], re_asks: int, conversation: Conversation | None = None
    ) -> None:
        self._model, self._seed, self._re_asks = model, seed, re_asks
        self._conversation = conversation or Conversation()
        self._questions: list[list[Exchange]] = []  # Several may be open at once, and end in any order.

    @property
    def exchanges(self) -> list[Exchange]:
        return [exchange for tries in self._questions for exchange in tries]

    async def ask(self, prompt: Prompt, conversation: bool = False, tools: Tools = None) -> Reply:
        question, tries = self._open(prompt)
        toolbox = Toolbox(tools)
        asked: Question | None = self._equipped(question, conversation, tools, toolbox)
        while asked:
            reply = await self._model.call(asked)
            tries.append(Exchange("ask", asked, reply))
            asked = await toolbox.following(asked, reply)
        if conversation:
            self._conversation.keep(tries[-1].question.messages, reply)
        return reply

    async def pick(
        self,
        prompt: Prompt,
        options: Sequence[str],
        key: str = "link",
        named: bool = False,
        conversation: bool = False,
        tools: Tools = None,
    ) -> str | None:
        if not options or len(set(options)) < len(options):
            raise InputError("turn.pick needs at least one option, and no two alike.")
        question, tries = self._open(prompt, options=tuple(options), key=key, named=named)
        toolbox = Toolbox(tools)
        question = self._equipped(question, conversation, tools, toolbox)
        asked: Question | None = with_instruction(question, self._model.constraint)
        while asked:
            answer, more = await until_valid(self._model.call, asked, self._re_asks)
            tries += more
            asked = await toolbox.following(tries[-1].question, tries[-1].reply)
        if answer is None:
            await self._model.confirm()
        elif conversation:
            self._conversation.keep(tries[-1].question.messages, tries[-1].reply)
        return answer

    async def likeliest(self, prompt: str, options: Sequence[str]) -> str:
        """The option that the model scores highest. Nothing is added to the prompt, and no re-ask is needed."""
        question, tries = self._open(prompt, options=tuple(options), scored=True)
        reply = await self._model.call(question)
        tries.append(Exchange("pick", question, reply))
        if len(reply.scores) != len(options):
            raise InputError("The model did not score every link. Use --answer title or --answer number.")
        return options[best(reply.scores)]

    def _open(self, prompt: Prompt, **fields: Any) -> tuple[Question, list[Exchange]]:
        self._questions.append([])
        question = Question("", seed=self._seed(len(self._questions)), episode=self._model.name, **fields)
        return question.saying(messages_of(prompt)), self._questions[-1]

    def _equipped(self, question: Question, conversation: bool, tools: Tools, toolbox: Toolbox) -> Question:
        if tools is None and not conversation:
            return question
        if tools is None and any(message.tool_calls for message in self._conversation.messages):
            tools = ()  # A vendor may reject earlier calls in a request that has no tools.
        moves = tools is not None and bool(question.options or conversation)
        offered = (MOVE, *toolbox.tools) if moves else toolbox.tools
        question = replace(question, tools=offered, goes_on=conversation or bool(tools))
        return (
            self._conversation.continued_by(question) if conversation else question.saying(question.messages)
        )


def messages_of(prompt: Prompt) -> list[Message]:
    if isinstance(prompt, str):
        return [Message("user", prompt)]
    try:
        messages = [m if isinstance(m, Message) else Message(m["role"], m["content"]) for m in prompt]
    except (TypeError, KeyError):
        messages = []
    sound = all(m.role in ("system", "user", "assistant") and isinstance(m.content, str) for m in messages)
    if not (messages and sound and messages[-1].role == "user"):
        raise InputError(
            'A prompt is a string, or a list of {"role": ..., "content": TEXT} that ends with a message of the '
            "user. A role is system, user or assistant."
        )
    return messages


def instructed(
    prompt: str,
    options: tuple[str, ...],
    constraint: Constraint,
    key: str = "link",
    named: bool = False,
    by_tool: bool = False,
) -> str:
    """The prompt with the line that says how to answer, since some servers never show the schema to the model."""
    if key != "link":
        what, example = " or ".join(options), "..."
    elif named:
        what, example = "your answer", "ANSWER"
    else:
        what, example = ("its number", "NUMBER") if are_numbers(options) else ("its title", "TITLE")
    if by_tool:
        line = f"Call the tool {MOVE.name} with {what}."
    elif constraint == "grammar":
        line = f"Reply with only {what}."
    else:
        line = f'Reply with {what}, as JSON and nothing else: {{"{key}": "{example}"}}'
    # A prompt that ends in a link must not seem to go on.
    return f"{prompt} {line}" if prompt.endswith("?") else f"{prompt}\n\n{line}"


def with_instruction(question: Question, constraint: Constraint) -> Question:
    text, by_tool = question.messages[-1].content, bool(question.tools)
    text = instructed(text, question.options, constraint, question.key, question.named, by_tool)
    return _ending_in(question, text)


def with_reminder(prompt: str, status: str) -> str:
    """The prompt of a re-ask, after a reply that had this status."""
    return f"{prompt}\n\n{REMINDERS.get(status, REMINDERS['invalid'])}"


def judged(question: Question, reply: Reply) -> Reply:
    """The reply, marked invalid if it names no option: no constraint is trusted."""
    invalid = question.options and reply.status == "ok" and question.answer_in(reply) is None
    return reply.replace(status="invalid") if invalid and not question.is_put_off_by(reply) else reply


async def until_valid(
    call: Callable[[Question], Awaitable[Reply]], question: Question, re_asks: int
) -> tuple[str | None, list[Exchange]]:
    """The option that the model names, or None; and every try that it took."""
    reply = await call(question)
    tries = [Exchange("pick", question, reply)]
    while reply.status != "ok" and len(tries) <= re_asks:
        text = with_reminder(question.messages[-1].content, reply.status)
        again = replace(_ending_in(question, text), seed=question.seed + len(tries))
        reply = await call(again)
        tries.append(Exchange("re-ask", again, reply))
    return question.answer_in(reply), tries


def _ending_in(question: Question, text: str) -> Question:
    *earlier, last = question.messages
    return question.saying([*earlier, last._replace(content=text)])
