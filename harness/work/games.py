"""Games: each task of some splits, played to its end."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field, ValidationError

from harness.calls.asking import Model
from harness.errors import InputError, bad_flag
from harness.game.rules import Game
from harness.game.session import Session
from harness.graph import Distances, DistancesTo, Graph
from harness.graph.resolver import Resolver
from harness.ingest.hints import NO_HINTS, Hints
from harness.leaderboard.tally import Tally
from harness.players.base import Player
from harness.players.llm import LLM
from harness.players.ready import ReadyPlayer
from harness.records import Episode, Key, Rules, Run, SplitPlan, Task, digest, protocol_hash
from harness.store.reader import GAMES
from harness.suites import Suite
from harness.suites.text import with_text_hash
from harness.work.base import Work, WorkSpec
from harness.work.playing import Playing

BACK_TITLES = 7  # The lines about going back are as long as so many titles.


def changed_rules(rules: Rules, changes: Mapping[str, Any]) -> Rules:
    """None is a flag that was not given."""
    given = {name: value for name, value in changes.items() if value is not None}
    try:
        return Rules(
            **rules.model_dump() | given | ({"max_links": None} if given.get("max_links") == "all" else {})
        )
    except ValidationError as error:
        raise bad_flag(error) from None


def rules_on(suite: Suite, changes: Mapping[str, Any]) -> Rules:
    return with_text_hash(changed_rules(suite.info.rules, changes), suite)


def check_prompt(ready: ReadyPlayer, rules: Rules) -> None:
    if isinstance(ready.player, LLM):
        ready.player.prompter.template.check_text(rules.text)


class GamesSpec(WorkSpec):
    RULES = tuple(name for name in Rules.model_fields if name not in ("version", "re_asks", "text_hash"))

    split: tuple[str, ...] = ("all",)
    tasks: Path | None = None
    columns: tuple[str, ...] | dict[str, str] = ()
    skip_bad_rows: bool = False
    pair: tuple[str, str] | None = None
    limit: int | None = Field(None, ge=1)
    trials: int = Field(1, ge=1)
    rules: dict[str, Any] = Field(default_factory=dict, description="Those that differ from the suite's own.")

    def open(self, suite: Suite, distances: Distances) -> "Games":
        return Games(self, suite, distances)

    def read_splits(self, suite: Suite, distances: Distances) -> dict[str, list[Task]]:
        hints = Hints.of(self.columns, self.skip_bad_rows)
        if self.tasks is None and hints != NO_HINTS:
            raise InputError("--column and --skip-bad-rows are for a file of pairs. Give it with --tasks.")
        if self.pair is not None:
            task = task_of(self.pair, distances)
            return {task.id: [task]}  # It is a split of its own, so that one run can gather many pairs.
        if self.tasks is not None:
            from harness.ingest.task_file import read_tasks

            return read_tasks(self.tasks, suite.name, distances, self.split, hints)
        splits = {name: tasks for name in suite.split_names(self.split) if (tasks := suite.tasks(name))}
        if not splits:
            raise InputError(f"{suite.name} has no tasks in that split. See `harness suite show`.")
        for task in (task for tasks in splits.values() for task in tasks[: self.limit]):
            suite.graph.page(task.source), suite.graph.page(task.target)
        return splits


class GameItem(NamedTuple):
    key: Key
    task: Task
    rules: Rules
    seed: int
    distances: DistancesTo

    async def do(self, graph: Graph, player: Player, model: Model | None) -> Episode:
        (split, _, trial), task = self.key, self.task
        game = Game.start(graph, self.rules, task, self.distances, self.seed, trial)
        if game.distance != task.shortest:
            raise InputError(
                f"Task {task.id} gives {task.shortest} as its shortest path, and the graph gives "
                f"{game.distance}. Correct the task file."
            )
        return await Playing(player, model).to_the_end(Session(game, split, task))


class Tallies(defaultdict[str, Tally]):
    """By split."""

    def add(self, episode: Episode) -> None:
        self[episode.split].add(episode)


class Games(Work[Tallies]):
    layout, unit, success_word = GAMES, "games", "won"

    def __init__(self, spec: GamesSpec, suite: Suite, distances: Distances) -> None:
        super().__init__(suite, spec.seed)
        self._distances = distances
        self.rules = rules_on(suite, spec.rules)
        self.splits = {
            name: SplitPlan(
                protocol=protocol_hash(suite.graph.hash, self.rules, tasks),
                limit=min(spec.limit or len(tasks), len(tasks)),
                trials=spec.trials,
                tasks=tuple(tasks),
            )
            for name, tasks in spec.read_splits(suite, distances).items()
        }
        self.size, self.re_asks = sum(plan.size for plan in self.splits.values()), self.rules.re_asks
        self._tasks = {
            (name, t.id): t for name, plan in self.splits.items() for t in plan.tasks[: plan.limit]
        }

    def header(self, player: ReadyPlayer) -> Run:
        check_prompt(player, self.rules)
        return Run(**self.header_fields(player), rules=self.rules, splits=self.splits).rehashed()

    def keys(self) -> Iterator[Key]:
        """The splits advance together, so that a pause leaves the first tasks of each."""
        for place in range(max(plan.limit for plan in self.splits.values())):
            for split, plan in self.splits.items():
                for trial in range(plan.trials_at(place)):
                    yield split, plan.tasks[place].id, trial

    def has(self, key: Key) -> bool:
        return key[:2] in self._tasks and key[2] < self.splits[key[0]].trials

    def items(self, keys: Iterable[Key]) -> Iterator[Sequence[GameItem]]:
        for batch in self._distances.batches(keys, lambda key: self._tasks[key[:2]].target):
            yield [GameItem(key, self._tasks[key[:2]], self.rules, self.seed, far) for key, far in batch]

    def score(self) -> Tallies:
        return Tallies(Tally)

    def describe(self, key: Key) -> str:
        task = self._tasks[key[:2]]
        return f"{task.id}: {task.source} -> {task.target}"

    def steps(self, key: Key) -> tuple[int, int]:
        return min(
            self._tasks[key[:2]].shortest, self.rules.max_steps
        ), self.rules.max_steps + self.rules.peeks

    def extra_titles(self) -> int:
        rules, graph = self.rules, self.suite.graph
        # Peeks add most if all come in one step, where each prompt repeats those before it.
        peeked = (rules.max_links or graph.info.links // len(graph)) * rules.peeks * (rules.peeks + 1) // 2
        each_call = peeked // (rules.max_steps + rules.peeks) + BACK_TITLES * rules.back
        return (rules.max_links or 0) + rules.max_steps + each_call


def task_of(pair: tuple[str, str], distances: Distances) -> Task:
    graph = distances.graph
    source, target = map(Resolver(graph).page, pair)
    shortest = int(distances.to(target)[source])
    if shortest < 1:
        raise InputError(f"There is no path to play from {pair[0]!r} to {pair[1]!r}. Choose another pair.")
    titles = graph.titles[source], graph.titles[target]
    return Task(id=f"pair-{digest(titles)[:8]}", source=titles[0], target=titles[1], shortest=shortest)
