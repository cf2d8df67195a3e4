"""Averages in which every pair counts once. Two thirds of people's games on the human split are of four pairs."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from statistics import fmean
from typing import Any, TypeVar

import numpy as np

from harness.analysis.games import Pair, by_pair
from harness.analysis.report.chart import Rows
from harness.analysis.sides import Side
from harness.leaderboard.statistics import mean_interval
from harness.records import Episode

Key = TypeVar("Key", bound=Hashable)

FEW = 5  # values: fewer often agree by chance, or else give an interval that dwarfs the figure


def with_interval(values: Sequence[float], least: float) -> tuple[float, float | None, float | None]:
    """The mean, and Student's interval unless there are too few values. It is cut at the least that a value can be."""
    interval = mean_interval(values) if len(values) >= FEW else None
    if interval is None:
        return fmean(values), None, None
    return fmean(values), max(least, interval[0]), interval[1]


def means(
    sides: Iterable[Side],
    values: Callable[[Episode], Iterable[tuple[tuple[Any, ...], float]]],
    least: float = 0,
) -> Rows:
    """A row for each player and key: the mean over pairs of each pair's mean, its interval, and the pairs."""
    rows = []
    for side in sides:
        found: dict[tuple[Any, ...], dict[Pair, list[float]]] = defaultdict(lambda: defaultdict(list))
        for game in side.episodes:
            for key, value in values(game):
                found[key][game.source, game.target].append(value)
        for key, pairs in sorted(found.items()):
            rows.append((side.label, *key, *with_interval([*map(fmean, pairs.values())], least), len(pairs)))
    return rows


def shares(games: Iterable[Episode], kinds: Callable[[Episode], Iterable[Key]]) -> dict[Key, float]:
    """How often each kind comes up in a game, on average."""
    found: dict[Key, float] = defaultdict(float)
    pairs = by_pair(games)
    for some in pairs.values():
        for game in some:
            for kind in kinds(game):
                found[kind] += 1 / len(pairs) / len(some)
    return found


def commonest(sides: Iterable[Side], pages: Callable[[Episode], set[str]], count: int) -> Rows:
    """For each player, the pages that come up in the largest share of its games, each with that share.

    A partial run has none, since its finished games are no fair sample.
    """
    rows = []
    for side in (side for side in sides if not side.pending):
        ranked = sorted(shares(side.episodes, pages).items(), key=lambda item: (-round(item[1], 9), item[0]))
        rows += [(side.label, *item) for item in ranked[:count]]
    return rows


def at_least(values: Sequence[int], weights: Sequence[float] | None = None) -> list[tuple[int, float]]:
    """Each value, with the share of all values that are at least as large."""
    mass = np.bincount(values, weights)
    tails = mass[::-1].cumsum()[::-1] / mass.sum()
    return [(value, float(tails[value])) for value in sorted(set(values))]
