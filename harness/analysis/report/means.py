"""Averages in which every pair counts once. Two thirds of people's games on the human split are of four pairs."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from statistics import fmean
from typing import NamedTuple, TypeVar

import numpy as np

from harness.analysis.games import Pair, by_pair
from harness.leaderboard.statistics import Interval, student_interval
from harness.leaderboard.tally import Tally
from harness.records import Episode

Key = TypeVar("Key", bound=Hashable)
Bound = float | None


class Mean(NamedTuple):
    """A mean over pairs, with its interval."""

    mean: float
    low: Bound
    high: Bound
    pairs: int
    size: int
    """How many values went into it."""


class Rate(NamedTuple):
    """A share of games, with its interval."""

    mean: float
    low: float
    high: float
    pairs: int
    games: int


def means(
    games: Iterable[Episode],
    values: Callable[[Episode], Iterable[tuple[Key, float]]],
    bounds: Interval = (0, math.inf),
) -> dict[Key, Mean]:
    """For each key, the mean over pairs of each pair's mean. `bounds` are the least and most that a value can be."""
    found: dict[Key, dict[Pair, list[float]]] = defaultdict(lambda: defaultdict(list))
    for game in games:
        pair = (game.source, game.target)
        for key, value in values(game):
            found[key][pair].append(value)
    each = {key: [fmean(some) for some in pairs.values()] for key, pairs in found.items()}
    spread = float(np.std(np.concatenate([*each.values()]))) if each else 0.0
    return {
        key: Mean(*bounded_mean(each[key], spread, bounds), len(pairs), sum(map(len, pairs.values())))
        for key, pairs in found.items()
    }


def bounded_mean(values: Sequence[float], spread: float, bounds: Interval) -> tuple[float, Bound, Bound]:
    """The mean with Student's 95% interval, cut to the bounds. One value has none.

    A few values often agree by chance. So that they do not look certain, one more is imagined `spread` away.
    """
    mean, size = fmean(values), len(values)
    if size < 2:
        return mean, None, None
    squares = math.fsum((value - mean) ** 2 for value in values) + spread**2
    low, high = student_interval(mean, math.sqrt(squares / (size - 1) / size), size - 1)
    return mean, max(bounds[0], low), min(bounds[1], high)


def rate(tally: Tally, metric: str) -> Rate | None:
    """A metric that is a share, over the finished games. None where it has nothing to divide by."""
    share = tally.value(metric)
    return (
        None
        if share is None
        else Rate(share, *tally.interval(metric), len(tally.by_task(metric)), tally.finished)
    )


def shares(games: Iterable[Episode], kinds: Callable[[Episode], Iterable[Key]]) -> dict[Key, float]:
    """How often each kind comes up in a game, on average."""
    found: dict[Key, float] = defaultdict(float)
    for game, weight in weights(games):
        for kind in kinds(game):
            found[kind] += weight
    return found


def commonest(
    games: Iterable[Episode], pages: Callable[[Episode], Iterable[str]], count: int
) -> list[tuple[str, float]]:
    """The pages that come up in the largest share of the games, with that share."""
    found = shares(games, lambda game: set(pages(game)))
    return sorted(found.items(), key=lambda item: (-round(item[1], 9), item[0]))[:count]


def weights(games: Iterable[Episode]) -> list[tuple[Episode, float]]:
    """Each game with its weight. They add up to 1, and to the same for every pair."""
    pairs = by_pair(games)
    return [(game, 1 / len(pairs) / len(some)) for some in pairs.values() for game in some]
