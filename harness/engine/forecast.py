"""What the rest of a run will cost, from the part that is done; and what so many tasks can show."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from statistics import NormalDist, fmean, variance
from typing import NamedTuple

from harness.leaderboard.statistics import Z, student_interval
from harness.records import Key

POWER = 0.8
USUAL_DISCORD, ITS_WEIGHT = 0.3, 10  # the share of tasks that one of two players wins alone, and in tasks
UNSEEN = (0.7, 1.3)  # how far the cost of a step may lie from that in other splits


class Forecast(NamedTuple):
    """A cost in dollars, with its interval."""

    low: float
    likely: float
    high: float

    @classmethod
    def sum(cls, parts: Sequence["Forecast"]) -> "Forecast":
        """Their sum. The ends add up too: runs are piloted on the same tasks, so their errors go the same way."""
        return cls(*(math.fsum(part[place] for part in parts) for place in range(3)))

    def plus(self, usd: float) -> "Forecast":
        return Forecast(*(max(0.0, end + usd) for end in self))


def forecast(costs: Sequence[float], step_usd: float, steps: Sequence[tuple[int, int]]) -> Forecast:
    """The cost of items with these fewest and most `steps`, from the `costs` of others like them."""
    count = len(steps)
    least, most = (step_usd * math.fsum(ends) for ends in zip(*steps, strict=True))
    if not costs:
        return Forecast(least * UNSEEN[0], (least + most) / 2, most * UNSEEN[1])
    # A small pilot may by chance hold only long games, or only short ones. So one of each widens the spread.
    spread = variance([*costs, least / count * UNSEEN[0], most / count * UNSEEN[1]])
    likely = count * fmean(costs)
    low, high = student_interval(likely, math.sqrt(spread * (count + count**2 / len(costs))), len(costs) + 1)
    return Forecast(max(low, min(likely, least) * UNSEEN[0]), likely, high)


def discord(wins: Sequence[Mapping[Key, bool]]) -> float:
    """How often just one of two runs wins a task. A small pilot is drawn toward the usual share."""
    differs = [a[task] != b[task] for a, b in combinations(wins, 2) for task in a.keys() & b.keys()]
    tasks = max(map(len, wins)) if differs else 0
    return ((fmean(differs) if differs else 0) * tasks + USUAL_DISCORD * ITS_WEIGHT) / (tasks + ITS_WEIGHT)


def tasks_needed(difference: float, discordant: float) -> int:
    """The tasks that McNemar's exact test needs to find that difference in success four times in five."""
    discordant = max(discordant, difference)
    reach = Z * math.sqrt(discordant) + NormalDist().inv_cdf(POWER) * math.sqrt(discordant - difference**2)
    continuity_correction = 2 / difference
    return math.ceil((reach / difference) ** 2 + continuity_correction)


def detectable(tasks: int, discordant: float) -> float | None:
    """The least difference that so many tasks find, to a tenth of a point. None if they find none."""
    return next((n / 1000 for n in range(1, 1001) if tasks_needed(n / 1000, discordant) <= tasks), None)
