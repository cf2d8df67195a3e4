"""The rule of `harness decide`: who is beaten, and when the question is settled."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import numpy as np

from harness.leaderboard.statistics import ALPHA, betting_wealth

Verdict = Literal["best", "within_margin", "undecided"]

SMALLEST_ROUND = 10  # tasks
GROWTH = 5  # A round adds a fifth, since each ends by waiting for its slowest game.


def round_ends(tasks: int) -> Iterator[int]:
    """How many tasks have been played after each round."""
    played = 0
    while played < tasks:
        played = min(tasks, played + max(SMALLEST_ROUND, played // GROWTH))
        yield played


def mixed(sizes: Mapping[str, int]) -> list[tuple[str, int]]:
    """Each task as its split and its place there, in an order whose every beginning has the splits in proportion."""
    tasks = [(split, place) for split, size in sizes.items() for place in range(size)]
    return sorted(tasks, key=lambda task: (task[1] + 0.5) / sizes[task[0]])


class Contest:
    """Players, by their numbers, who take the same tasks in the same order. `margin` is a share.

    A verdict is wrong if the best player is dropped, or if one that is worse by more than the margin passes for
    close to it. Each gets half of the 5%, shared among the other players.
    """

    def __init__(self, players: int, margin: float) -> None:
        self._rivals, self._margin = players - 1, margin
        self.left = list(range(players))
        """The leader comes first."""
        self.tasks = 0
        self.confidence = 0.0
        """That no player who is left is better than the leader by more than the margin."""

    def look(self, scores: Mapping[int, Sequence[float]]) -> None:
        """Take the scores of those who are left, as far as all of them have come."""
        self.tasks = min(len(scores[player]) for player in self.left)
        wins = {player: np.array(scores[player][: self.tasks], float) for player in self.left}
        leader, *others = sorted(self.left, key=lambda player: (-wins[player].sum(), player))

        def confidence(ahead: int, behind: int, margin: float) -> float:
            return max(0, 1 - 2 * self._rivals / betting_wealth(wins[ahead] - wins[behind], margin))

        others = [each for each in others if all(confidence(rival, each, 0) < 1 - ALPHA for rival in wins)]
        self.left = [leader, *others]
        self.confidence = min((confidence(leader, each, self._margin) for each in others), default=1)

    @property
    def verdict(self) -> Verdict:
        if len(self.left) == 1:
            return "best"
        return "within_margin" if self.confidence >= 1 - ALPHA else "undecided"
