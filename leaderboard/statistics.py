"""Every interval and test that the harness reports. Intervals are of 95%, and tests are two-sided.

The task is the unit throughout, since the trials of one task are not independent.
"""

import math
from collections.abc import Iterable, Sequence
from statistics import fmean, variance
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Interval = tuple[float, float]

ALPHA = 0.05
Z = 1.959963984540054  # the normal distribution's 97.5th percentile
STAKES = (0.15, 0.3, 0.5, 0.75)  # shares of the wealth
MOST_LOG_WEALTH = 100  # far beyond any threshold, and short of an overflow


class Difference(NamedTuple):
    """How far one player is ahead of another, on the tasks that both played."""

    mean: float
    interval: Interval
    p: float


class TTest(NamedTuple):
    """The result of a t-test. What too few or equal values leave undefined is None."""

    size: int
    mean: float | None = None
    interval: Interval | None = None
    t: float | None = None
    p: float | None = None


def wilson_interval(rate: float, size: float) -> Interval:
    """Wilson's score interval for a proportion (Wilson, 1927). Unlike scipy's, it takes a fractional size."""
    centre = rate + Z**2 / (2 * size)
    spread = Z * math.sqrt(rate * (1 - rate) / size + Z**2 / (4 * size**2))
    scale = 1 + Z**2 / size
    return (0.0 if rate == 0 else (centre - spread) / scale, 1.0 if rate == 1 else (centre + spread) / scale)


def clustered_interval(hits: Sequence[float], chances: Sequence[float], trials: int) -> Interval:
    """Wilson's interval for a proportion over tasks, at the effective sample size (Kish, 1965).

    `hits` and `chances` are each task's means over at least `trials` games. The spread between tasks says how
    many independent games they are worth: from one a task up to `trials` a task.
    """
    tasks = math.fsum(chances)
    rate = round(math.fsum(hits) / tasks, 12)
    spread = math.fsum((hit - rate * chance) ** 2 for hit, chance in zip(hits, chances, strict=True))
    if rate in (0, 1):
        return wilson_interval(rate, tasks)
    effective_size = rate * (1 - rate) * tasks**2 / spread if spread else math.inf
    return wilson_interval(rate, min(max(effective_size, tasks), tasks * trials))


def student_interval(mean: float, standard_error: float, degrees: int) -> Interval:
    """Student's t-interval (Student, 1908)."""
    from scipy.special import stdtrit

    reach = float(stdtrit(degrees, 1 - ALPHA / 2)) * standard_error
    return mean - reach, mean + reach


def mean_interval(values: Sequence[float]) -> Interval | None:
    """Student's interval for the mean of the values. A single value has none."""
    if len(values) < 2:
        return None
    return student_interval(fmean(values), math.sqrt(variance(values) / len(values)), len(values) - 1)


def paired_difference(differences: Sequence[float]) -> Difference:
    """The comparison of two players, from their difference on each task, which lies between -1 and 1."""
    return Difference(fmean(differences), difference_interval(differences), paired_test(differences))


def difference_interval(differences: Sequence[float], tasks: int | None = None) -> Interval:
    """The adjusted Wald interval for paired proportions (Bonett and Price, 2012), or what it would be on more `tasks`.

    It adds a task that each side wins, which keeps it from shrinking to a point when the sides never disagree.
    """
    size = tasks or len(differences)
    mean = size * fmean(differences) / (size + 2)
    mean_square = (size * fmean(each**2 for each in differences) + 2) / (size + 2)
    reach = Z * math.sqrt((mean_square - mean**2) / (size + 2))
    return max(-1.0, mean - reach), min(1.0, mean + reach)


def betting_wealth(differences: NDArray[np.float64], margin: float) -> float:
    """The most that a bet of 1 has grown to, on the mean difference being above -margin.

    Where it is not, the chance of ever reaching W is at most 1 / W, however often one looks (Waudby-Smith and
    Ramdas, 2024). No one stake suits every gap, so the bet is spread over several.
    """
    gains = 1 + np.outer(STAKES, (differences + margin) / (1 + margin))
    logs = np.log(gains).cumsum(axis=1).clip(max=MOST_LOG_WEALTH)
    return float(np.exp(logs).mean(axis=0).max(initial=1))


def paired_test(differences: Sequence[float]) -> float:
    """The p of Gaffke's test (Gaffke, 2005) that differences between -1 and 1 have a mean of 0.

    With one game a task, it is McNemar's exact test. Unlike a sign-flip test or a t-test, it assumes nothing of
    the differences' shape, which is lopsided wherever one side has more trials or leaves less to chance.
    site/versus.js has the same test for the browser.
    """
    ahead = sorted(each for each in differences if each > 0)
    behind = sorted(-each for each in differences if each < 0)
    one_sided = min(_chance_of_less(ahead, [*behind, 1]), _chance_of_less(behind, [*ahead, 1]))
    return min(1.0, 2 * one_sided)


def _chance_of_less(first: Sequence[float], second: Sequence[float]) -> float:
    """The chance that the first sum is the smaller, if each term is multiplied by its own exponential draw.

    Think of two runners, each with a row of legs whose mean times are the terms. Such a time has no memory, so
    whichever two legs are being run, the first runner's ends first with the chance b / (a + b).
    """
    a, b = np.array(first, float), np.array(second, float)
    # By the legs that the first runner has ended: the chance of that, after so many legs of both.
    chances = np.zeros(len(a) + 1)
    chances[0] = 1
    for legs in range(len(a) + len(b) - 1):
        ended = np.arange(max(0, legs - len(b) + 1), min(legs + 1, len(a)))
        advancing = chances[ended] * b[legs - ended] / (a[ended] + b[legs - ended])
        chances[ended] -= advancing
        chances[ended + 1] += advancing
    return float(chances[-1])


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction (Holm, 1979), which keeps the chance of any false finding among them below the level."""
    adjusted, floor = [1.0] * len(p_values), 0.0
    for done, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = max(floor, min(1.0, (len(p_values) - done) * p_values[place]))
        adjusted[place] = floor
    return adjusted


def welch_test(a: Sequence[int], b: Sequence[int]) -> float | None:
    """The p of Welch's t-test for equal means (Welch, 1947). None unless each side has two values."""
    from scipy import stats

    if min(len(a), len(b)) < 2:
        return None
    spread_a, spread_b = np.std(a, ddof=1), np.std(b, ddof=1)
    if not spread_a and not spread_b:  # No t exists. This is the chance that shuffled games part so cleanly.
        return 1.0 if a[0] == b[0] else 2 / math.comb(len(a) + len(b), len(a))
    test = stats.ttest_ind_from_stats(fmean(a), spread_a, len(a), fmean(b), spread_b, len(b), equal_var=False)
    return float(test.pvalue)


def matched_t_test(pairs: Iterable[tuple[Sequence[float], Sequence[float]]]) -> TTest:
    """The paired t-test on as many games of each side, on each task, as the smaller side has.

    No sample is drawn: the sum and the sum of squares are their averages over every possible matching.
    With one game a side, this is the ordinary paired t-test.
    """
    from scipy.special import stdtr

    parts = [
        (min(len(a), len(b)), fmean(a) - fmean(b), float(np.var(a) + np.var(b))) for a, b in pairs if a and b
    ]
    size = sum(games for games, _, _ in parts)
    if not size:
        return TTest(0)
    mean = math.fsum(games * gap for games, gap, _ in parts) / size
    squares = math.fsum(games * (spread + (gap - mean) ** 2) for games, gap, spread in parts)
    if size < 2 or not squares:
        return TTest(size, mean)
    error = math.sqrt(squares / (size - 1) / size)
    t = mean / error
    return TTest(size, mean, student_interval(mean, error, size - 1), t, float(2 * stdtr(size - 1, -abs(t))))
