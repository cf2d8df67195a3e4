"""Intervals, paired tests and ranks. The task is the unit throughout: trials of one task are not independent."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import combinations

TaskScores = dict[str, tuple[int, int]]  # by task id: wins, games
Interval = tuple[float, float]
Tests = dict[tuple[int, int], tuple[float, float]]  # by two players' numbers: the first's lead, and its p

ALPHA = 0.05
LEVELS = 1000  # of a task's difference, in the paired test
Z = 1.959963984540054  # the normal distribution's 97.5th percentile


def wilson(rate: float, size: float) -> Interval:
    """Written out, since scipy's takes no fractional size, and importing it would add a second to each run."""
    centre = rate + Z**2 / (2 * size)
    spread = Z * math.sqrt(rate * (1 - rate) / size + Z**2 / (4 * size**2))
    scale = 1 + Z**2 / size
    return (0.0 if rate == 0 else (centre - spread) / scale, 1.0 if rate == 1 else (centre + spread) / scale)


def mean_rate(scores: TaskScores) -> float:
    return math.fsum(won / played for won, played in scores.values()) / len(scores)


def evened(scores: TaskScores) -> dict[str, tuple[float, int]]:
    """As if each task had been played as seldom as any was."""
    least = min(played for _, played in scores.values())
    return {task: (won * least / played, least) for task, (won, played) in scores.items()}


def success_interval(scores: Mapping[str, tuple[float, int]]) -> Interval:
    """Wilson's 95% interval, for as many independent games as the spread between tasks is worth."""
    wins, games = (sum(column) for column in zip(*scores.values(), strict=True))
    rate = wins / games
    variance = math.fsum((won - rate * played) ** 2 for won, played in scores.values()) / games**2
    size = rate * (1 - rate) / variance if variance else len(scores) if rate in (0, 1) else games
    return wilson(rate, min(max(size, len(scores)), games))


def paired_test(a: TaskScores, b: TaskScores) -> tuple[float, float]:
    """A's mean lead over the shared tasks, and its exact two-sided p.

    Under the null, each task's difference is as likely to have either sign. With one trial a task,
    this is McNemar's exact test.
    """
    import numpy as np
    from scipy import signal, stats

    shared = [(a[task], b[task]) for task in a if task in b]
    scale = math.lcm(*(games for pair in shared for _, games in pair))
    leads = [
        won_a * scale // games_a - won_b * scale // games_b for (won_a, games_a), (won_b, games_b) in shared
    ]
    if not sum(leads):
        return 0.0, 1.0
    mean, unit = sum(leads) / (scale * len(shared)), math.gcd(*leads)
    if (largest := max(map(abs, leads))) > LEVELS * unit:
        # Many unlike numbers of trials. Rounding treats both signs alike, so the test stays valid.
        leads, unit = [round(LEVELS * lead / largest) for lead in leads], 1
    chances = np.ones(1)  # of each total of the differences that come out positive
    for size, tasks in sorted(Counter(abs(lead) // unit for lead in leads if lead).items()):
        spaced = np.zeros(size * tasks + 1)
        spaced[::size] = stats.binom.pmf(np.arange(tasks + 1), tasks, 0.5)
        chances = signal.convolve(
            chances, spaced, method="direct" if len(chances) * len(spaced) < 1e8 else "fft"
        )
    smaller = min(sum(lead for lead in leads if lead > 0), -sum(lead for lead in leads if lead < 0)) // unit
    return mean, min(1.0, max(0.0, 2 * float(chances[: smaller + 1].sum())))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted so that the chance of any false finding among them stays below the level."""
    adjusted, floor = [1.0] * len(p_values), 0.0
    for done, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = adjusted[place] = max(floor, min(1.0, (len(p_values) - done) * p_values[place]))
    return adjusted


def paired_tests(players: Sequence[TaskScores]) -> Tests:
    return _paired_tests(tuple(tuple(scores.items()) for scores in players))


@lru_cache(maxsize=16)  # `harness view` ranks the same finished rows at every refresh.
def _paired_tests(items: tuple[tuple[tuple[str, tuple[int, int]], ...], ...]) -> Tests:
    players = [dict(each) for each in items]
    return {(a, b): paired_test(players[a], players[b]) for a, b in combinations(range(len(players)), 2)}


def ranks(players: Sequence[TaskScores]) -> list[int]:
    """1 + the number of players that are significantly better, with Holm's correction over all pairs."""
    return ranks_from(paired_tests(players), len(players))


def ranks_from(tests: Tests, players: int) -> list[int]:
    found = [1] * players
    for ((a, b), (lead, _)), p in zip(tests.items(), holm([p for _, p in tests.values()]), strict=True):
        if p < ALPHA:
            found[b if lead > 0 else a] += 1
    return found
