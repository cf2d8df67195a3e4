"""The gate of `compare --fail-if-worse`: whether a new player is worse than an old one."""

import math
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from harness.leaderboard.statistics import Interval, difference_interval
from harness.records import Record

Outcome = Literal["pass", "fail", "too_few_tasks"]

MOST_TASKS = 1_000_000


class Gate(Record):
    """The verdict on the 95% interval of the new player's success minus the old one's."""

    points: float = Field(description="How much worse the new player may be.")
    interval: Interval
    outcome: Outcome
    tasks_needed: int | None = Field(description="To settle it, if the players go on as so far.")


def gate_of(differences: Sequence[float], points: float) -> Gate:
    def outcome(tasks: int) -> Outcome:
        low, high = difference_interval(differences, tasks)
        if low > -points / 100:
            return "pass"
        return "fail" if high < 0 else "too_few_tasks"

    needed = tasks = len(differences)
    while outcome(needed) == "too_few_tasks" and needed < MOST_TASKS:
        needed = math.ceil(needed * 1.01)
    return Gate(
        points=points,
        interval=difference_interval(differences),
        outcome=outcome(tasks),
        tasks_needed=needed if tasks < needed < MOST_TASKS else None,
    )
