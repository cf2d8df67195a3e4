"""Games: each task of some splits, played to its end."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PositiveInt

from harness.calls.asking import Model
from harness.errors import InputError
from harness.game.rules import Game
from harness.game.session import Session
from harness.graph import Distances, DistancesTo, Graph
from harness.graph.resolver import Resolver
from harness.ingest.hints import NO_HINTS, Hints
from harness.leaderboard.replays import Offer
from harness.players.base import Player
from harness.players.llm import LLM
from harness.players.prompts import map_lines
from harness.players.ready import ReadyPlayer
from harness.records import (
    Episode,
    Extent,
    Finished,
    Flag,
    Key,
    Rules,
    Run,
    SplitPlan,
    Task,
    digest,
    flags_of,
    protocol_hash,
)
from harness.suites import Suite
from harness.work.base import Work
from harness.work.checks import check_game
from harness.work.playing import Playing
from harness.work.prompt_check import PromptCheck
from harness.work.spec import FILES, GAMES, Spec

BACK_TITLES = 7  # The lines about going back are as long as so many titles.


class GamesSpec(Spec):
    """The arguments of `harness run`."""

    RULES = tuple(flags_of(Rules))

    split: Annotated[
        tuple[str, ...], Flag("NAME", "easy, medium, hard, or all three (the default).", GAMES)
    ] = ("all",)
    tasks: Annotated[Path | None, Flag("FILE", "Play your own pairs instead of a split.", GAMES)] = None
    limit: Annotated[PositiveInt | None, Flag("N", "Only the first N tasks of each split.", GAMES)] = None
    trials: Annotated[PositiveInt, Flag("N", "Play each task N times (1).", GAMES)] = 1
    columns: Annotated[
        tuple[str, ...] | dict[str, str],
        Flag(
            "ROLE=NAME",
            "Which column holds what, such as source=first_page. May be repeated.",
            FILES,
            ("--column",),
        ),
    ] = ()
    skip_bad_rows: Annotated[bool, Flag("", "Leave out bad rows, and count them.", FILES)] = False
    like: Annotated[
        str | Path | None,
        Flag(
            "PATH[:LABEL]",
            "Take the tasks and rules of a run or a leaderboard. With LABEL, also that prompt.",
            GAMES,
        ),
    ] = None
    pair: tuple[str, str] | None = None
    """A source and a target, in place of a split."""
    plans: dict[str, SplitPlan] = Field(default_factory=dict)
    """The splits of a stored run, in place of the suite's."""

    def open(self, suite: Suite, distances: Distances) -> "Games":
        rules = self.rules_on(suite)
        splits = {}
        for name, tasks in self._read_splits(suite, distances).items():
            asked = self.plans.get(name) or Extent(limit=len(tasks), trials=1)
            splits[name] = SplitPlan(
                protocol=protocol_hash(suite.graph.hash, rules, tasks),
                limit=min(self.limit or asked.limit, len(tasks)),
                trials=max(self.trials, asked.trials),
                more_trials=asked.more_trials,
                tasks=tuple(tasks),
            )
        return Games(Run(**self.header_fields(suite), rules=rules, splits=splits), distances, suite.graph)

    def _read_splits(self, suite: Suite, distances: Distances) -> dict[str, list[Task]]:
        hints = Hints.of(self.columns, self.skip_bad_rows)
        if self.tasks is None and hints != NO_HINTS:
            raise InputError("--column and --skip-bad-rows are for a file of pairs. Give it with --tasks.")
        if self.plans:
            if self.tasks or not {*self.split} <= {"all", *self.plans}:
                raise InputError(
                    f"--like gives the tasks. Choose among them with --split {', '.join(self.plans)}."
                )
            return {name: [*plan.tasks] for name, plan in self.plans.items() if {name, "all"} & {*self.split}}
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
            # A page that the graph lacks is refused before anything is spent.
            suite.graph.page(task.source)
            suite.graph.page(task.target)
        return splits


@dataclass(frozen=True)
class GameItem:
    """One trial of one task."""

    key: Key
    task: Task
    rules: Rules
    seed: int
    distances: DistancesTo

    def start(self, graph: Graph) -> Game:
        return Game.start(graph, self.rules, self.task, self.distances, self.seed, self.key[2])

    async def do(self, graph: Graph, player: Player, model: Model | None) -> Finished:
        game, task = self.start(graph), self.task
        if game.distance != task.shortest:
            raise InputError(
                f"Task {task.id} gives {task.shortest} as its shortest path, and the graph gives "
                f"{game.distance}. Correct the task file."
            )
        return await Playing(player, model).to_the_end(Session(game, self.key[0], task))

    def check(self, graph: Graph, record: Any, prompts: PromptCheck) -> list[Offer]:
        return check_game(Session(self.start(graph), self.key[0], self.task), record, prompts)


class Games(Work[Run, Episode]):
    def find_tasks(self) -> Iterator[Task]:
        tasks = {(split, task.id): task for split, plan in self.run.splits.items() for task in plan.tasks}
        return (tasks[name] for name in self.asked.trials)

    def item(self, key: Key) -> GameItem:
        return GameItem(key, self.tasks[key[:2]], self.rules, self.run.seed, self.distances_for(key))

    def header(self, player: ReadyPlayer) -> Run:
        check_template(player, self.rules)
        return super().header(player)

    def steps(self, key: Key) -> tuple[int, int]:
        fewest = min(self.tasks[key[:2]].shortest, self.rules.max_steps)
        return fewest, self.rules.max_steps + self.rules.peeks

    def told_once(self, key: Key) -> int:
        item = self.item(key)
        return len(map_lines(Session(item.start(self.graph), key[0], item.task).observe().map or {}))

    def extra_titles(self) -> int:
        rules, graph = self.rules, self.graph
        # Peeks add most if all come in one step, where each prompt repeats those before it.
        peeked = (rules.max_links or graph.info.links // len(graph)) * rules.peeks * (rules.peeks + 1) // 2
        each_call = peeked // (rules.max_steps + rules.peeks) + (BACK_TITLES if rules.back else 0)
        return (rules.max_links or 0) + rules.max_steps + each_call


def check_template(ready: ReadyPlayer, rules: Rules) -> None:
    """Refuse a prompt that does not show what the rules do."""
    if isinstance(ready.player, LLM):
        ready.player.prompter.template.check_rules(rules)


def task_of(pair: tuple[str, str], distances: Distances) -> Task:
    """The task between two pages, by their titles as a user types them."""
    graph = distances.graph
    source, target = map(Resolver(graph).page, pair)
    shortest = int(distances.to(target)[source])
    if shortest < 1:
        raise InputError(f"There is no path to play from {pair[0]!r} to {pair[1]!r}. Choose another pair.")
    titles = graph.titles[source], graph.titles[target]
    return Task(id=f"pair-{digest(titles)[:8]}", source=titles[0], target=titles[1], shortest=shortest)
