"""Get a model to name one option: say how to answer, and ask again if it does not."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from harness.providers.question import Question, numbers
from harness.records import Constraint, Reply

Ask = Callable[[Question], Awaitable[Reply]]

REMINDERS = {
    "cut_off": "Your last reply ran out of room. Decide quickly.",
    "refused": "This is only a word game. Please pick one of the options.",
    "invalid": "Your last reply was not one of the options.",
}


def instruction(question: Question, constraint: Constraint) -> str:
    """Some servers never show the schema to the model, so the prompt states the format too."""
    numbered = question.options == numbers(len(question.options))
    if question.key != "link":
        what, example = " or ".join(question.options), "..."
    else:
        what, example = ("its number", "NUMBER") if numbered else ("its title", "TITLE")
    if constraint == "grammar":
        return f"Reply with only {what}."
    return f'Reply with {what}, as JSON and nothing else: {{"{question.key}": "{example}"}}'


def with_instruction(question: Question, constraint: Constraint) -> Question:
    return replace(question, prompt=joined(question.prompt, instruction(question, constraint)))


def joined(prompt: str, instruction: str) -> str:
    """On the line of a closing question. A prompt that ends in a link must not seem to go on."""
    return f"{prompt} {instruction}" if prompt.endswith("?") else f"{prompt}\n\n{instruction}"


def judged(question: Question, reply: Reply) -> Reply:
    """Never trust a constraint: a reply that names no option is invalid."""
    invalid = question.options and reply.status == "ok" and question.read(reply.text) is None
    return reply.but(status="invalid") if invalid else reply


async def insist(ask: Ask, question: Question, re_asks: int) -> tuple[str | None, list[Reply]]:
    """The option that the model names, or None; and every reply that it took."""
    replies = [await ask(question)]
    while replies[-1].status != "ok" and len(replies) <= re_asks:
        prompt = f"{question.prompt}\n\n{REMINDERS.get(replies[-1].status, REMINDERS['invalid'])}"
        replies.append(await ask(replace(question, prompt=prompt, seed=question.seed + len(replies))))
    return question.read(replies[-1].text) if replies[-1].status == "ok" else None, replies
