"""The games that a run has not finished, as far as its journal tells. It calls no provider and changes no file."""

import asyncio
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Literal

from pydantic import Field

from harness.calls.journal import Journal
from harness.calls.scripted import OutOfReplies, ScriptedModel
from harness.game.replay import session_of
from harness.game.session import GiveUp
from harness.graph import Distances
from harness.players.llm import LLM, TAKES_TARGET, LLMOptions
from harness.players.prompts import Prompter
from harness.records import Call, Episode, Key, Reply, Run, Spend, Step, Task
from harness.suites import catalog
from harness.work.playing import Playing

BY_TITLE = ("person", "agent")  # Their moves are stored as the replies of a model that answers by title.
NO_GRAPH = "The graph of {suite} is not on this machine, so these replies can't be turned into steps."
OWN_CODE = "Only the player's own code can turn these replies into steps."


class PendingGame(Episode):
    """The game so far. Its last step has made no move yet, and holds the replies since the last one."""

    outcome: Literal["pending"] = "pending"  # type: ignore[assignment]
    error: str = Field("", description="Of its last call that failed, unless a reply has come since.")
    note: str = Field("", description="Why its steps are not known.")

    @property
    def cause(self) -> None:
        return None


class PendingGames:
    """The unfinished games of one run."""

    def __init__(self, run: Run, journal: Journal, distances: Distances | None = None) -> None:
        self._run, self._journal, self._given = run, journal, distances
        self.tasks = {(split, task.id): task for split, plan in run.splits.items() for task in plan.tasks}

    def keys(self, finished: Container[Key]) -> Iterator[Key]:
        return (key for key in self._run.asked() if key not in finished)

    def game(self, key: Key) -> PendingGame:
        history = self._journal.of(key)
        game = _unreplayed(key, self.tasks[key[:2]], [*history.answers.values()])
        if self._distances is None:
            game = game.replace(note=NO_GRAPH.format(suite=self._run.suite) if history.answers else "")
        elif self._run.player.kind not in ("llm", *BY_TITLE) and history.answers:
            game = game.replace(note=OWN_CODE)
        else:
            game = _replayed(self._run, game, history.answers, self._distances)
        return game.billed(history.unused(game.replies), history.lost_calls).replace(error=history.error)

    @cached_property
    def _distances(self) -> Distances | None:
        suite = None if self._given else catalog.find_by_graph(self._run.graph, self._run.suite_folder)
        return Distances(suite.graph) if suite else self._given


def _replayed(run: Run, game: PendingGame, answers: Mapping[str, Reply], distances: Distances) -> PendingGame:
    """The game with the steps that its replies have led to. A loss among them is not yet confirmed."""
    session, replies = session_of(run, game, distances), [*answers.values()]
    model = ScriptedModel(replies, run.constraint or "none")
    if replies:
        with suppress(OutOfReplies):
            asyncio.run(Playing(_player(run), model).to_the_end(session))
    if session.outcome is None:
        used = sum(len(move.replies) for move in session.moves)
        session.act(GiveUp("no_answer"), replies=replies[used:])
    steps = list(map(session.step_of, session.moves))
    if any(question.digest != asked for question, asked in zip(model.questions, answers, strict=False)):
        # These prompts are not those that the run sent, as when they lack the pages' text.
        steps = [
            step.replace(calls=tuple(Call(purpose=call.purpose) for call in step.calls)) for step in steps
        ]
    return PendingGame.from_fields(session.episode(steps), outcome="pending")


def _player(run: Run) -> LLM:
    prompter = Prompter.of(run.player, run.constraint or "none")
    if run.player.kind in BY_TITLE:
        prompter = prompter._replace(answer="title")
    made = LLM(LLMOptions(answer=prompter.answer, conversation=prompter.conversation))
    made.prompter, made.takes_target = prompter, run.player.wording >= TAKES_TARGET
    return made


def _unreplayed(key: Key, task: Task, replies: Sequence[Reply]) -> PendingGame:
    """A game that is still on its first page, with all its replies in one step."""
    step = Step(
        choice=None,
        distance=task.shortest,
        link_count=0,
        offered_count=0,
        offered_digest="",
        replies=tuple(replies),
    )
    return PendingGame(
        split=key[0],
        task_id=task.id,
        trial=key[2],
        source=task.source,
        target=task.target,
        shortest=task.shortest,
        shortest_path=(),
        path=(task.source,),
        revisits=0,
        first_loop_step=None,
        most_visits=1,
        recovered=False,
        usage=Spend().usage,
        cost_usd=0.0,
        steps=(step,),
    )
