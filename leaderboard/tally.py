"""Running totals for a table of metrics, kept by task, so that no run need fit in memory."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.leaderboard.metrics import Metric
from harness.leaderboard.statistics import Difference, Interval, clustered_interval, paired_difference
from harness.records import Episode, Finished, Outcome, Spend

DIGITS = 12  # of a figure, so that the order in which items were added leaves no trace


class Tally:
    """One player's finished items. `asked` has the number of items that each task should get."""

    def __init__(self, metrics: Sequence[Metric], asked: Mapping[Any, int] | None = None) -> None:
        self.metrics = {metric.name: metric for metric in metrics}
        self.asked: Counter[Hashable] = Counter(asked)
        self.played: Counter[Hashable] = Counter()
        self._endings: Counter[tuple[Hashable, Outcome]] = Counter()
        self.spend = Spend()
        self.served: set[str] = set()
        self._sums: dict[Hashable, NDArray[np.float64]] = {}  # for each metric: its value, and its divisor

    @classmethod
    def pooled(cls, tallies: Sequence["Tally"]) -> "Tally":
        """The items of them all, such as those of a player's seeds."""
        pool = cls([*tallies[0].metrics.values()])
        for tally in tallies:
            pool.asked += tally.asked
            pool.played += tally.played
            pool._endings += tally._endings
            pool.served |= tally.served
            pool._sums |= {task: pool._sums.get(task, 0) + sums for task, sums in tally._sums.items()}
        pool.spend = Spend.sum(tally.spend for tally in tallies)
        return pool

    def add(self, item: Finished, task: Hashable = None) -> None:
        """Count an item under its task's id, or under another name for the task."""
        task = task or item.key[1]
        parts = [(each.value(item), each.per(item) if each.per else 1) for each in self.metrics.values()]
        self._sums[task] = self._sums.get(task, 0) + np.array(parts, float)  # None becomes NaN.
        self.played[task] += 1
        self.spend = Spend.sum([self.spend, item])
        self.served.update(reply.served for reply in item.replies if reply.served and reply.status != "fault")
        if isinstance(item, Episode):
            self._endings[task, item.outcome] += 1

    def only(self, tasks: Iterable[Hashable]) -> "Tally":
        """The metrics of these tasks alone, with nothing pending."""
        part = Tally([*self.metrics.values()])
        for task in tasks:
            part.played[task], part._sums[task] = self.played[task], self._sums[task]
        part._endings.update(
            {ending: games for ending, games in self._endings.items() if ending[0] in part.played}
        )
        return part

    def as_one_task(self) -> "Tally":
        """The metrics with each item weighing alike."""
        whole = Tally([*self.metrics.values()])
        whole.played[None], whole._sums[None] = self.finished, np.sum([*self._sums.values()], axis=0)
        return whole

    @property
    def finished(self) -> int:
        return self.played.total()

    @property
    def outcomes(self) -> Counter[Outcome]:
        return Counter(outcome for _, outcome in self._endings.elements())

    @property
    def pending(self) -> int:
        return (self.asked - self.played).total()

    @property
    def main(self) -> str:
        """The name of the metric that ranks the players."""
        return next(iter(self.metrics))

    def value(self, name: str) -> float | None:
        """A metric over the finished items. None where it is unknown, or has nothing to divide by."""
        values, divisors = self._means(name)
        if self.metrics[name].per is None:
            figure = math.fsum(value * self.played[task] for task, value in values.items())
        elif any(divisors.values()):
            figure = math.fsum(values.values()) / math.fsum(divisors.values())
        else:
            return None
        return None if math.isnan(figure) else round(figure, DIGITS)

    def interval(self, name: str) -> Interval:
        """The 95% interval of a metric that has a value. One without a method of its own must be a share."""
        values, divisors = self._means(name)
        method = self.metrics[name].interval or clustered_interval
        low, high = method([*values.values()], [*divisors.values()], min(self.played.values()))
        return round(low, DIGITS), round(high, DIGITS)

    def by_task(self, name: str) -> dict[Hashable, float]:
        """A metric on each task where it has a value."""
        values, divisors = self._means(name)
        return {task: round(values[task] / divisor, DIGITS) for task, divisor in divisors.items() if divisor}

    def bounds(self) -> Interval:
        """The share won if every pending item is lost, and if every one is won."""
        sizes, shares = self.asked | self.played, self.by_task(self.main)
        won = math.fsum(share * self.played[task] / sizes[task] for task, share in shares.items())
        undecided = math.fsum(1 - self.played[task] / size for task, size in sizes.items())
        tasks = len(sizes) or 1
        return round(won / tasks, DIGITS), round((won + undecided) / tasks, DIGITS)

    def first_finished(self, order: Iterable[Hashable] | None = None) -> list[Any]:
        """The tasks before the first that lacks an item. Wins end early, so later ones would flatter a player."""
        tasks = self.asked if order is None else order
        return list(takewhile(lambda task: self.played[task] >= max(self.asked[task], 1), tasks))

    def leads(self, other: "Tally", name: str) -> list[float]:
        """The difference in a metric, on each task that both have played."""
        own, theirs = self.by_task(name), other.by_task(name)
        return [own[task] - theirs[task] for task in own if task in theirs]

    def minus(self, other: "Tally", name: str) -> Difference:
        """The paired comparison on a metric between 0 and 1."""
        return paired_difference(self.leads(other, name))

    def _means(self, name: str) -> tuple[dict[Hashable, float], dict[Hashable, float]]:
        """By task: the mean of a metric's values, and of its divisors."""
        place = [*self.metrics].index(name)
        values, divisors = (
            {task: sums.item(place, side) / self.played[task] for task, sums in self._sums.items()}
            for side in (0, 1)
        )
        return values, divisors
