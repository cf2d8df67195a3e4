"""The games that a run has not finished, as far as its journal tells. It calls no provider and changes no file."""

import asyncio
from collections import deque
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Literal

from pydantic import Field

from harness.calls.caller import Pending
from harness.calls.ledger import Ledger
from harness.game.rules import Game
from harness.game.session import GiveUp, Session
from harness.graph import Distances
from harness.players.llm import LLM, LLMOptions
from harness.players.prompts import Prompter
from harness.providers.question import Question
from harness.records import Call, Constraint, Episode, Key, Reply, Run, Spend, Step, Task
from harness.store.reader import JOURNAL, StoredRun
from harness.store.sources import Listed
from harness.suites import catalog
from harness.work.playing import Playing

NO_GRAPH = "The graph of {suite} is not on this machine, so these replies can't be turned into steps."
OWN_CODE = "Only the player's own code can turn these replies into steps."


class PendingGame(Episode):
    """The game so far. Its last step has made no move yet, and holds the replies since the last one."""

    outcome: Literal["pending"] = "pending"  # type: ignore[assignment]
    error: str = Field("", description="Of its last call that failed, unless a reply has come since.")
    note: str = Field("", description="Why its steps are not known.")


def ledger_of(stored: StoredRun, finished: Container[Key]) -> Ledger:
    """A leaderboard keeps no journal."""
    ledger = Ledger(stored.folder / JOURNAL, lambda: 0.0)
    if not isinstance(stored, Listed):
        ledger.read(finished, lambda reply: reply)
    return ledger


class PendingGames:
    def __init__(self, run: Run, ledger: Ledger, distances: Distances | None = None) -> None:
        self._run, self._ledger, self._given = run, ledger, distances
        self.tasks = {(split, task.id): task for split, plan in run.splits.items() for task in plan.tasks}

    def keys(self, finished: Container[Key]) -> Iterator[Key]:
        asked = (key for split, plan in self._run.splits.items() for key in plan.keys(split))
        return (key for key in asked if key not in finished)

    def game(self, key: Key) -> PendingGame:
        task, answers = self.tasks[key[:2]], self._ledger.answers_of(key)
        if self._distances is None:
            game = _unreplayed(key, task, [*answers.values()], NO_GRAPH.format(suite=self._run.suite))
        elif self._run.player.kind not in ("llm", "person") and answers:
            game = _unreplayed(key, task, [*answers.values()], OWN_CODE)
        else:
            game = _replayed(self._run, key, task, answers, self._distances)
        replies, lost_calls = self._ledger.calls_of(key)
        used = set(map(id, game.replies))
        unused = [reply for reply in replies if id(reply) not in used]
        return game.billed(unused, lost_calls).but(error=self._ledger.error_of(key))

    @cached_property
    def _distances(self) -> Distances | None:
        suite = None if self._given else catalog.find_by_graph(self._run.graph, self._run.suite_folder)
        return Distances(suite.graph) if suite else self._given


class _Journal:
    """Stands in for the model, and gives its replies again in their order."""

    name = ""

    def __init__(self, answers: Mapping[str, Reply], constraint: Constraint) -> None:
        self.constraint: Constraint = constraint
        self._left = deque(answers.items())
        self.is_exact = True
        """Whether each question was the one that the run asked."""

    async def call(self, question: Question) -> Reply:
        if not self._left:
            raise Pending
        asked, reply = self._left.popleft()
        self.is_exact = self.is_exact and asked == question.digest
        return reply

    async def confirm(self) -> None:
        """A loss that the run had confirmed would be in a record."""
        raise Pending


def _replayed(
    run: Run, key: Key, task: Task, answers: Mapping[str, Reply], distances: Distances
) -> PendingGame:
    graph, (split, _, trial) = distances.graph, key
    rules = run.rules.but(text=0)  # No move depends on the text, which may not be here.
    start = Game.start(graph, rules, task, distances.to(graph.page(task.target)), run.seed, trial)
    session, journal = Session(start, split, task), _Journal(answers, run.constraint or "none")
    if answers:
        with suppress(Pending):
            asyncio.run(Playing(_player(run), journal).to_the_end(session))
    if session.outcome is None:
        since = [*answers.values()][sum(len(move.replies) for move in session.moves) :]
        session.act(GiveUp("no_answer"), replies=since)
    steps = list(map(session.step_of, session.moves))
    if not journal.is_exact:
        steps = [step.but(calls=tuple(Call(purpose=c.purpose) for c in step.calls)) for step in steps]
    return PendingGame(**dict(session.episode(steps)) | {"outcome": "pending"})


def _player(run: Run) -> LLM:
    prompter = Prompter.of(run.player, run.constraint or "none")
    if run.player.kind == "person":  # A person answers as a model does by title.
        prompter = prompter._replace(answer="title")
    made = LLM(LLMOptions(answer=prompter.answer, conversation=prompter.conversation))
    made.prompter = prompter
    return made


def _unreplayed(key: Key, task: Task, replies: Sequence[Reply], note: str) -> PendingGame:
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
        note=note if replies else "",
    )
