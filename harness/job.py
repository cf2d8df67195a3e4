"""What a command asks for, checked and looked up before anything is spent."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from harness import identity
from harness.graph import Distances
from harness.players.entrant import Entrant, enter
from harness.records import (
    InputError,
    Record,
    Rules,
    Run,
    SplitPlan,
    Task,
    bad_flag,
    digest,
    protocol_hash,
    run_hash,
)
from harness.suites import Suite, catalog
from harness.suites.titles import Resolver

log = logging.getLogger(__name__)

CONCURRENCY, LOCAL_CONCURRENCY = 16, 32
FALLBACK = (
    f"Playing the bundled {catalog.OFFLINE} suite: {catalog.DEFAULT} could not be downloaded. "
    "These scores are not the benchmark's."
)


class Job(Record):
    """The flags of `harness run`. `rules` holds only those that differ from the suite's own."""

    model: tuple[str, ...] = Field(min_length=1)
    suite: str | Path | None = None
    split: tuple[str, ...] = ("all",)
    tasks: Path | None = None
    pair: tuple[str, str] | None = None
    limit: int | None = Field(None, ge=1)
    trials: int = Field(1, ge=1)
    seed: int = 0
    out: Path = Path("runs")
    options: dict[str, Any] = Field(default_factory=dict)
    rules: dict[str, Any] = Field(default_factory=dict)
    answer: str | None = None
    prompt: str | Path | None = None
    base_url: str | None = None
    concurrency: int | None = Field(None, ge=1)
    rpm: float | None = Field(None, gt=0, allow_inf_nan=False)
    max_cost: float | None = Field(None, ge=0, allow_inf_nan=False)
    ray: str | None = None

    @classmethod
    def of(cls, **flags: Any) -> "Job":
        """From flags by their Python names. None is a flag that was not given."""
        given = {name: value for name, value in flags.items() if value is not None}
        rules = {name: given.pop(name) for name in Rules.model_fields if name in given}
        lists = {name: (given[name],) for name in ("model", "split") if isinstance(given.get(name), str)}
        try:
            return cls(**given | lists, rules=rules)
        except ValidationError as error:
            raise bad_flag(error) from None

    def entrants(self) -> list[Entrant]:
        flags = {"answer": self.answer, "prompt": self.prompt and str(self.prompt), "base_url": self.base_url}
        return enter(self.model, self.options, flags)

    def find_suite(self, offline_allowed: bool) -> Suite:
        if self.suite is not None:
            return catalog.open_suite(self.suite)
        suite = catalog.default_suite(offline_allowed)
        if suite.name != catalog.DEFAULT:
            log.warning(FALLBACK)
        return suite

    def concurrency_for(self, entrant: Entrant) -> int:
        batches = entrant.provider is not None and entrant.provider.in_process
        return self.concurrency or (LOCAL_CONCURRENCY if batches else CONCURRENCY)


def changed_rules(rules: Rules, changes: dict[str, Any]) -> Rules:
    if changes.get("max_links") == "all":
        changes = changes | {"max_links": None}
    try:
        return Rules(**rules.model_dump() | changes)
    except ValidationError as error:
        raise bad_flag(error) from None


@dataclass(frozen=True)
class Course:
    """The games of a job: the same for each of its players."""

    suite: Suite
    rules: Rules
    splits: dict[str, SplitPlan]
    distances: Distances
    notes: list[str]

    @classmethod
    def of(cls, job: Job, offline_allowed: bool) -> "Course":
        changed_rules(Rules(), job.rules)  # a typo should not wait for a download
        suite = job.find_suite(offline_allowed)
        notes = [FALLBACK] if job.suite is None and suite.name != catalog.DEFAULT else []
        suite.graph.check()
        distances = Distances(suite.graph)
        rules = changed_rules(suite.info.rules, job.rules)
        splits = {
            name: SplitPlan(
                protocol=protocol_hash(suite.graph.hash, rules, tasks),
                limit=min(job.limit or len(tasks), len(tasks)),
                trials=job.trials,
                tasks=tuple(tasks),
            )
            for name, tasks in read_splits(job, suite, distances).items()
            if tasks
        }
        if not splits:
            raise InputError(f"{suite.name} has no tasks in that split. See `harness suite show`.")
        return cls(suite, rules, splits, distances, notes)

    def run_for(self, entrant: Entrant, seed: int) -> Run:
        graph = self.suite.graph.hash
        built_in = catalog.find_by_graph(graph)
        return Run(
            hash=run_hash(graph, self.rules, entrant.info, seed),
            label=entrant.label,
            suite=self.suite.name,
            suite_folder=None if built_in else str(self.suite.folder),
            credit="" if self.suite.name in catalog.NAMES else self.suite.info.credit,
            graph=graph,
            rules=self.rules,
            player=entrant.info,
            seed=seed,
            splits=self.splits,
            constraint=entrant.provider.constraint if entrant.provider else None,
            versions=identity.versions(),
            date=identity.today(),
        )


def read_splits(job: Job, suite: Suite, distances: Distances) -> dict[str, list[Task]]:
    if job.pair is not None:
        task = _pair_task(job.pair, suite, distances)
        return {task.id: [task]}  # a split of its own, so that one run can gather many pairs
    if job.tasks is not None:
        from harness.suites.task_file import read_tasks

        return read_tasks(job.tasks, suite, distances, job.split)
    splits = {name: suite.tasks(name) for name in suite.split_names(job.split)}
    for tasks in splits.values():
        for task in tasks[: job.limit]:
            suite.graph.page(task.source), suite.graph.page(task.target)
    return splits


def _pair_task(pair: tuple[str, str], suite: Suite, distances: Distances) -> Task:
    graph = suite.graph
    source, target = map(Resolver(graph).page, pair)
    shortest = int(distances.to(target)[source])
    if shortest < 1:
        raise InputError(f"There is no path to play from {pair[0]!r} to {pair[1]!r}. Choose another pair.")
    titles = graph.titles[source], graph.titles[target]
    return Task(id=f"pair-{digest(titles)[:8]}", source=titles[0], target=titles[1], shortest=shortest)
