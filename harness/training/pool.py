"""The games that an environment can start."""

from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self
from weakref import WeakValueDictionary

from harness.errors import InputError
from harness.game.rules import Game
from harness.game.session import Session
from harness.graph import Distances, DistancesTo, Graph
from harness.graph.distances import BATCH, CACHE_BYTES
from harness.records import Task
from harness.suites import Suite, open_suite
from harness.work.games import GamesSpec, task_of


class Start(NamedTuple):
    """All that fixes a game, as in a run."""

    split: str
    task: Task
    seed: int
    trial: int


@dataclass
class TaskOrder:
    """The places of the tasks that one environment has still to start, the next one last."""

    places: list[int] = field(default_factory=list)
    held: dict[int, DistancesTo] = field(default_factory=dict)
    """The distances for those that come next, which other environments may push out of the cache."""

    def __reduce__(self) -> tuple[Any, ...]:
        return TaskOrder, (self.places,)


@lru_cache(maxsize=4)
def _shared_distances(folder: Path, graph_hash: str, cache_mb: int) -> Distances:
    """One cache for all the environments of a process. Other processes map the same graph."""
    return Distances(Graph(folder), cache_mb << 20)


class Pool:
    """The tasks, rules and distances of an environment.

    It holds no game, so the copies of an environment share it, and a pickle only names it.
    """

    def __init__(self, suite: Suite, spec: GamesSpec, cache_mb: int) -> None:
        task_file = spec.tasks.resolve() if spec.tasks else None
        self._arguments = (suite, spec.replace(tasks=task_file), cache_mb)
        self.distances = _shared_distances(suite.graph.folder, suite.graph.hash, cache_mb)
        self.graph = self.distances.graph
        self.games = spec.open(suite, self.distances)
        self.rules = self.games.rules
        self.tasks = [(split, task) for split, plan in self.games.run.splits.items() for task in plan.tasks]
        self._by_id = {task.id: (split, task) for split, task in self.tasks}
        self._ready: WeakValueDictionary[int, DistancesTo] = WeakValueDictionary()

    @classmethod
    def of(cls, suite: str | Path, cache_mb: int = CACHE_BYTES >> 20, **arguments: Any) -> Self:
        """Make a pool from the arguments of `harness.run` that choose tasks and rules."""
        if arguments.get("render_mode") is None:  # Many RL libraries pass it to every environment.
            arguments.pop("render_mode", None)
        if unknown := arguments.keys() - {"split", "tasks", *GamesSpec.RULES}:
            raise InputError(
                f"There is no argument {min(unknown)!r}. The rules are {', '.join(GamesSpec.RULES)}."
            )
        spec = GamesSpec.of(arguments)
        return cls(open_suite(suite), spec, cache_mb)

    def __reduce__(self) -> tuple[Any, ...]:
        return Pool, self._arguments

    def __deepcopy__(self, _: object) -> Self:
        return self

    def named(self, task_id: str) -> tuple[str, Task]:
        if task_id not in self._by_id:
            raise InputError(f"There is no task {task_id!r}. Use an id such as {self.tasks[0][1].id}.")
        return self._by_id[task_id]

    def pair(self, source: str, target: str) -> tuple[str, Task]:
        task = task_of((source, target), self.distances)
        return task.id, task

    def pop(self, order: TaskOrder) -> tuple[str, Task]:
        """Take the next task. The distances of those that come after it are found in the same search."""
        split, task = self.tasks[order.places[-1]]
        if self.graph.page(task.target) not in self._ready:
            coming = (self.tasks[place][1] for place in order.places[-BATCH:])
            order.held = self.distances.to_each(self.graph.page(other.target) for other in coming)
            self._ready.update(order.held)
        order.places.pop()
        return split, task

    def session(self, start: Start) -> Session:
        split, task, seed, trial = start
        target = self.graph.page(task.target)
        distances = self._ready.get(target)
        if distances is None:
            distances = self.distances.to(target)
        return Session(Game.start(self.graph, self.rules, task, distances, seed, trial), split, task)
