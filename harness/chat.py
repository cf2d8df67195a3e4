"""A run's games as chat examples. The real LLM player writes the prompts, so they are the ones a run sends."""

import json
from collections.abc import AsyncIterator
from itertools import islice
from typing import Literal

from harness.game import Game
from harness.graph import Distances, Graph
from harness.graph.distances import BATCH
from harness.players.base import Model, Turn
from harness.players.llm import LLM, LLMOptions
from harness.players.prompts import Template
from harness.providers.question import Question, spelled
from harness.records import Constraint, Episode, InputError, Record, Reply, Run, Step, Task, offer_digest
from harness.runs import StoredRun


class Message(Record):
    role: Literal["user", "assistant"]
    content: str


class Example(Record):
    messages: tuple[Message, Message]
    model: str
    suite: str
    split: str
    task_id: str
    trial: int
    step: int
    won: bool
    closer: bool
    """Whether the move shortened the distance to the target."""


async def examples(
    stored: StoredRun, graph: Graph, answer: Literal["number", "title"] | None = None
) -> AsyncIterator[Example]:
    """One for each reply that led to a move. A baseline's moves are put as a local model would give them."""
    run = stored.run
    constraint = run.constraint or "grammar" if run.player.kind == "llm" else "grammar"
    own = run.player.settings.get("answer", "number") if run.player.kind == "llm" else "number"
    llm = LLM(LLMOptions(answer=answer or own), constraint)
    if run.player.prompt is not None:
        llm.template = Template(run.player.prompt)

    distances, episodes = Distances(graph), stored.episodes()
    while batch := list(islice(episodes, BATCH)):
        known = distances.to_each(graph.page(episode.target) for episode in batch)
        for episode in batch:
            task = Task(
                id=episode.task_id, source=episode.source, target=episode.target, shortest=episode.shortest
            )
            game = Game.start(graph, run.rules, task, known[graph.page(task.target)], run.seed, episode.trial)
            async for example in _of_episode(run, episode, game, llm):
                yield example


async def _of_episode(run: Run, episode: Episode, game: Game, llm: LLM) -> AsyncIterator[Example]:
    for step in episode.steps:
        if step.choice is None:
            return
        turn = Turn.at(game)
        if offer_digest(turn.links) != step.offered_digest:
            raise InputError(f"{episode.task_id} does not replay on this graph. `harness verify` says why.")
        exchanges = await _exchanges(llm, turn, step, step.choice)
        before, game = game.distance, game.follow(step.choice)
        closer = game.distance is not None and before is not None and game.distance < before
        for prompt, reply in exchanges:
            yield Example(
                messages=(Message(role="user", content=prompt), Message(role="assistant", content=reply)),
                model=run.label,
                suite=run.suite,
                split=episode.split,
                task_id=episode.task_id,
                trial=episode.trial,
                step=turn.step,
                won=episode.won,
                closer=closer,
            )


async def _exchanges(llm: LLM, turn: Turn, step: Step, choice: int) -> list[tuple[str, str]]:
    exchanges = []

    async def recite(question: Question) -> Reply:
        text = _answer(question, choice, llm.constraint) if question.options else step.replies[0].text
        exchanges.append((question.prompt, text))
        return Reply(text=text)

    turn._model = Model(recite, llm.constraint, "")
    await llm.choose(turn)
    return exchanges


def _answer(question: Question, choice: int, constraint: Constraint) -> str:
    options = spelled(question.options) if constraint == "json_schema" else question.options
    option = options[choice - 1]
    return option if constraint == "grammar" else json.dumps({question.key: option}, ensure_ascii=False)
