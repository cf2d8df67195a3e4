"""`--dry-run`: what a command would play, send and cost. Makes no call and writes nothing."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from harness import episode
from harness.calls.caller import Interrupted
from harness.game import Game
from harness.job import Course, Job
from harness.pairs import sample_pairs
from harness.players.base import Model
from harness.players.entrant import Entrant
from harness.probe import provider_of, question_about
from harness.providers.base import Provider
from harness.providers.prices import Prices
from harness.providers.question import Question
from harness.records import Record, Reply, Run, Usage
from harness.runner import Ticket, tickets
from harness.runs import StoredRun
from harness.sweep import place

SAMPLE = 32  # games whose first prompts are measured
CHARACTERS_PER_TOKEN = (4.0, 2.5)
TITLE_CHARACTERS = 20
SHORT_REPLY, LONG_REPLY = 8, 2000
ESTIMATED = (
    "Tokens are estimated from characters, with no re-asks and no cache. --max-cost sets a real limit."
)
CUSTOM = "Calls in a step: {}. Multiply the cost if your player makes more."


class Calls(Record):
    """What one model would be sent, and what that would cost."""

    model: str
    suite: str
    prompt: str | None = None
    json_schema: dict[str, Any] | None = None
    cost_usd: tuple[float, float] | None = (0.0, 0.0)
    assumptions: tuple[str, ...] = ()


class Preview(Calls):
    run: str
    games: dict[str, int]
    """Still to be played, by split."""
    done: int
    first_games: tuple[str, ...]


async def preview(job: Job) -> list[Preview]:
    entrants = job.entrants()
    course = Course.of(job, all(entrant.is_local for entrant in entrants))
    runs = [course.run_for(entrant, job.seed) for entrant in entrants]
    previews = []
    for entrant, run, folder in zip(entrants, runs, place(runs, job.out), strict=True):
        finished = {played.key for played in StoredRun(folder).episodes()}
        left = [ticket for ticket in tickets(run) if ticket.key not in finished]
        found = Preview(
            model=run.label,
            suite=run.suite,
            run=str(folder),
            games={split: sum(ticket.split == split for ticket in left) for split in run.splits},
            done=sum(1 for _ in tickets(run)) - len(left),
            first_games=tuple(f"{t.task.id}: {t.task.source} -> {t.task.target}" for t in left[:3]),
        )
        if entrant.provider is not None and left:
            found = found.but(**await _calls(entrant, entrant.provider, run, course, left))
        previews.append(found)
    return previews


def preview_probes(job: Job, size: int) -> Iterator[Calls]:
    entrants = job.entrants()
    suite = job.find_suite(all(entrant.is_local for entrant in entrants))
    pairs = sample_pairs(suite.graph, size, job.seed)
    for entrant in entrants:
        provider = provider_of(entrant)
        question = question_about(pairs[0], job.seed, provider)
        schema = provider.schema(question)
        tokens = round((len(question.prompt) + len(json.dumps(schema))) / CHARACTERS_PER_TOKEN[0])
        replies = SHORT_REPLY, _long_reply(provider)
        low, high = (Prices(provider).of(Usage(input=tokens, output=output)) for output in replies)
        yield Calls(
            model=entrant.label,
            suite=suite.name,
            prompt=question.prompt,
            json_schema=schema,
            cost_usd=None if low is None or high is None else (low * size, high * size),
            assumptions=(
                f"All {size:,} pairs, with {tokens} tokens in and {replies[0]} to {replies[1]:,} out.",
                ESTIMATED,
            ),
        )


def _long_reply(provider: Provider) -> int:
    return getattr(provider.options, "max_tokens", None) or LONG_REPLY


async def _calls(
    entrant: Entrant, provider: Provider, run: Run, course: Course, left: list[Ticket]
) -> dict[str, Any]:
    sample = list(islice(left, SAMPLE))
    graph = course.suite.graph
    course.distances.to_each(graph.page(ticket.task.target) for ticket in sample)
    entrant.player.prepare(graph)
    asked = [await _first_question(entrant, provider, t, t.start(run, course.distances)) for t in sample]
    questions = [question for question in asked if question is not None]
    if not questions:
        return {"cost_usd": None, "assumptions": ("The player made no call in the games that were tried.",)}

    schema = provider.schema(questions[0])
    lengths = [len(question.prompt) for question in questions]
    hub = (run.rules.max_links or 0) + run.rules.max_steps  # titles that a later prompt may have besides
    least = round(sum(lengths) / len(lengths) / CHARACTERS_PER_TOKEN[0])
    most = round((max(lengths) + hub * TITLE_CHARACTERS + len(json.dumps(schema))) / CHARACTERS_PER_TOKEN[1])
    long_reply = _long_reply(provider)
    a_step = 1 if questions[0].options else 2  # free reasoning is followed by the choice
    calls = (a_step * sum(ticket.task.shortest for ticket in left), a_step * len(left) * run.rules.max_steps)
    prices = Prices(provider)
    low, high = (
        prices.of(Usage(input=least, output=SHORT_REPLY)),
        prices.of(Usage(input=most, output=long_reply)),
    )
    return {
        "prompt": questions[0].prompt,
        "json_schema": schema,
        "cost_usd": None if low is None or high is None else (low * calls[0], high * calls[1]),
        "assumptions": (
            f"Low: every game takes a shortest path; {calls[0]:,} calls of {least:,} tokens in, {SHORT_REPLY} out.",
            f"High: every game takes {run.rules.max_steps} steps; {calls[1]:,} calls of {most:,} tokens in, "
            f"{long_reply:,} out.",
            ESTIMATED,
            *[CUSTOM.format(a_step)] * (entrant.info.kind == "custom"),
        ),
    }


async def _first_question(
    entrant: Entrant, provider: Provider, ticket: Ticket, game: Game
) -> Question | None:
    """Play the real loop up to its first call."""
    asked: list[Question] = []

    async def note(question: Question) -> Reply:
        asked.append(question)
        raise Interrupted

    with suppress(Interrupted):
        await episode.play(
            game, ticket.split, ticket.task, entrant.player, Model(note, provider.constraint, "")
        )
    return asked[0] if asked else None
