"""What a run would send, and a guess at its cost before any call has been made."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from harness.calls.scripted import OutOfReplies, ScriptedModel
from harness.engine.forecast import Forecast
from harness.engine.planning import PlannedRun
from harness.providers.base import Provider
from harness.providers.prices import Prices
from harness.providers.question import Question
from harness.records import Key, Usage

SAMPLE = 32  # items whose first prompts are measured
CHARACTERS_PER_TOKEN = (4.0, 2.5)
TITLE_CHARACTERS = 20
SHORT_REPLY, USUAL_REPLY = 8, 300  # tokens
ESTIMATED = (
    "Tokens are estimated from characters, with no re-asks and no cache. --max-cost sets a real limit."
)
CUSTOM = "Calls in a step: {}. Multiply the cost if your player makes more."


class Guess(NamedTuple):
    """A run's first prompt, and its cost by the size of its prompts."""

    prompt: str | None = None
    json_schema: dict[str, Any] | None = None
    cost: Forecast | None = None
    assumptions: tuple[str, ...] = ()


async def guess(run: PlannedRun, provider: Provider, left: Sequence[Key], tier: str | None) -> Guess:
    run.player.player.prepare(run.work.graph)
    questions = [asked[0] for key in left[:SAMPLE] if (asked := await _first_questions(run, provider, key))]
    if not questions:
        return Guess(assumptions=("The player made no call in the games that were tried.",))

    schema, prices = provider.schema(questions[0]), Prices(provider)
    lengths = [len(question.prompt) for question in questions]
    longest = max(lengths) + run.work.extra_titles() * TITLE_CHARACTERS + len(json.dumps(schema))
    least, most = (
        round(sum(lengths) / len(lengths) / CHARACTERS_PER_TOKEN[0]),
        round(longest / CHARACTERS_PER_TOKEN[1]),
    )
    a_step = 1 if questions[0].options else 2  # Free reasoning is followed by the choice.
    low, high = zip(*map(run.work.steps, left), strict=True)
    few, many = a_step * sum(low), a_step * sum(high)
    if questions[0].goes_on:  # Each call sends those before it again.
        once = [run.work.told_once(key) for key in left[:SAMPLE]]
        least = _grown(least, sum(once) / len(once) / CHARACTERS_PER_TOKEN[0], SHORT_REPLY, low, a_step)
        most = _grown(most, max(once) / CHARACTERS_PER_TOKEN[1], USUAL_REPLY, high, a_step)
    cases = {
        "Low": (few, least, SHORT_REPLY),
        "Likely": ((few + many) // 2, (least + most) // 2, min(USUAL_REPLY, prices.long_reply)),
        "High": (many, most, prices.long_reply),
    }
    costs = [
        calls * price
        for calls, tokens_in, tokens_out in cases.values()
        if (price := prices.of(Usage(input=tokens_in, output=tokens_out), tier)) is not None
    ]
    assumptions = [
        f"{name}: {case[0]:,} calls of {case[1]:,} tokens in, {case[2]:,} out."
        for name, case in cases.items()
    ]
    assumptions.append(ESTIMATED)
    if run.player.info.kind == "custom":
        assumptions.append(CUSTOM.format(a_step))
    return Guess(questions[0].prompt, schema, Forecast(*costs) if costs else None, tuple(assumptions))


def _grown(prompt: int, once: float, reply: int, lengths: Sequence[int], a_step: int) -> int:
    """The tokens that the mean call sends, in conversations of so many steps. `once` of them open it."""
    earlier = sum(steps * (steps - 1) / 2 for steps in lengths) / sum(lengths)
    return round(prompt + earlier * (max(0, prompt - once) + a_step * reply))


async def _first_questions(run: PlannedRun, provider: Provider, key: Key) -> list[Question]:
    """Do the real item with a model that never answers."""
    model = ScriptedModel([], provider.constraint)
    try:
        await run.work.item(key).do(run.work.graph, run.player.player, model)
    except* OutOfReplies:
        pass
    return model.questions
