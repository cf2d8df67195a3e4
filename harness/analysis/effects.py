"""What a setting does: runs that differ in nothing else are paired, and the task is the unit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from statistics import fmean
from typing import Any, NamedTuple

from harness.analysis.games import Pair
from harness.analysis.settings import settings_of
from harness.leaderboard.boards import grouped
from harness.leaderboard.groups import marked
from harness.leaderboard.names import spelled, value_order, varied
from harness.leaderboard.statistics import paired_difference
from harness.records import Run, digest
from harness.store.parts import AnyPart

YARDSTICKS = ("oracle", "random")  # They show the range of a score, and are in no mean with real players.


class Effect(NamedTuple):
    """The rate with `value`, minus the rate with `against`."""

    suite: str
    measure: str
    setting: str
    value: str
    against: str
    difference: float
    low: float
    high: float
    p: float
    tasks: int
    models: int
    comparisons: int
    pending: int


@dataclass
class Arm:
    """The runs with the same settings. Their seeds and splits pool."""

    model: str
    shares: dict[Pair, list[float]] = field(default_factory=lambda: defaultdict(list))
    pending: int = 0


def suite_of(part: AnyPart) -> str:
    """The name of a part's suite, which is marked for an outside agent."""
    return marked(part.run.suite, part.run.player.is_outside)


def by_suite(parts: Sequence[AnyPart]) -> list[list[AnyPart]]:
    """The parts of each suite. Those of outside agents stand apart."""
    return grouped(sorted(parts, key=suite_of), suite_of)


def effects(parts: Sequence[AnyPart], measure: str) -> list[Effect]:
    """The effect of each setting that varies among parts of one kind, on each suite."""
    return [
        Effect(suite_of(alike[0]), measure, *contrast, **figures)
        for alike in by_suite(parts)
        for contrast, comparisons in _contrasts(alike)
        if (figures := _figures(comparisons))
    ]


def _settled(part: AnyPart) -> Iterator[tuple[Pair, float]]:
    """The share won of each of the first finished tasks. Puzzles count only once all are answered."""
    tally = part.tally
    if not isinstance(part.run, Run):
        yield from (
            () if tally.pending else (((each.source, each.target), each.won) for each in part.records())
        )
        return
    shares = tally.by_task(tally.main)
    pairs = {task.id: (task.source, task.target) for task in part.run.plan.tasks}
    for task_id in tally.first_finished():
        yield pairs[task_id], shares[task_id]


def _contrasts(parts: Sequence[AnyPart]) -> Iterator[tuple[tuple[str, str, str], list[tuple[Arm, Arm]]]]:
    """Each setting with each two of its values, and the arms that differ in just that."""
    runs = settings_of([part.run for part in parts], seeds=False)
    for name in varied(runs):
        arms: dict[str, dict[str, Arm]] = defaultdict(dict)
        for part, settings in zip(parts, runs, strict=True):
            rest = digest(settings | {name: None})
            arm = arms[rest].setdefault(spelled(settings.get(name)), Arm(str(settings["model"])))
            arm.pending += part.tally.pending
            for task, share in _settled(part):
                arm.shares[task].append(share)
        values = dict.fromkeys(map(spelled, sorted((run.get(name) for run in runs), key=value_order)))
        for against, value in combinations(values, 2):
            pairs = [
                (each[value], each[against]) for each in arms.values() if {value, against} <= each.keys()
            ]
            yield (name, value, against), [pair for pair in pairs if pair[0].model not in YARDSTICKS] or pairs


def _figures(comparisons: Sequence[tuple[Arm, Arm]]) -> dict[str, Any] | None:
    """The fields of an `Effect`. All comparisons share their tasks, so each task gives one mean difference."""
    used = [(a, b) for a, b in comparisons if a.shares.keys() & b.shares.keys()]
    if not used:
        return None
    by_task = defaultdict(list)
    for a, b in used:
        for task in a.shares.keys() & b.shares.keys():
            by_task[task].append(fmean(a.shares[task]) - fmean(b.shares[task]))
    mean, (low, high), p = paired_difference([fmean(each) for each in by_task.values()])
    return {
        "difference": mean,
        "low": low,
        "high": high,
        "p": p,
        "tasks": len(by_task),
        "models": len({a.model for a, _ in used}),
        "comparisons": len(used),
        "pending": sum(a.pending + b.pending for a, b in comparisons),
    }
