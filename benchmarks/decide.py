"""How many games `harness decide` plays, and how often it is wrong. docs/reference/benchmarks.md has the method."""

import json
from collections.abc import Callable, Iterator
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from benchmarks.measure import Figure
from harness.engine.contest import Contest, mixed, round_ends
from harness.leaderboard.statistics import ALPHA, paired_test

SIZES = {"easy": 200, "medium": 150, "hard": 100}
SPLITS = np.array([[*SIZES].index(split) for split, _ in mixed(SIZES)])
ROWS = json.loads(files("harness.leaderboard").joinpath("reference.json").read_bytes())["results"]
PUBLISHED = np.array([[row[split] for split in SIZES] for row in ROWS])
OPPOSED = np.array([[0.8, 0.3, 0.1], [0.4, 0.5, 0.6]])  # Both win 47.8% of all tasks.

Rates = NDArray[np.float64]  # for each player, on each split


class Case(NamedTuple):
    rates: Callable[[np.random.Generator], Rates]
    margin: float = 0.05
    goal: float | None = None
    """For the median share of the games, in percent."""
    correlation: float = 0.5
    """Players fail on the same tasks. Between those of results/foldoc, the median is 0.7 (tetrachoric, on easy)."""


class Outcome(NamedTuple):
    share_played: float
    is_undecided: bool
    is_wrong: bool
    one_test_decides: bool
    """Whether one test of all the games tells the first two players apart."""


def simulated(case: Case, random: np.random.Generator) -> Outcome:
    rates, margin = case.rates(random), case.margin
    difficulty, luck = random.normal(size=len(SPLITS)), random.normal(size=(len(rates), len(SPLITS)))
    draws = ndtr(np.sqrt(case.correlation) * difficulty + np.sqrt(1 - case.correlation) * luck)
    wins = (draws < rates[:, SPLITS]).astype(float)
    contest, played = Contest(len(rates), margin), 0
    for size in round_ends(len(SPLITS)):
        played += len(contest.left) * (size - contest.tasks)
        contest.look({player: wins[player, :size].tolist() for player in contest.left})
        if contest.verdict != "undecided":
            break
    truth = rates[:, SPLITS].mean(axis=1).round(9)
    own, best_other = truth[contest.left[0]], np.delete(truth, contest.left[0]).max()
    is_wrong = {"best": own <= best_other, "within_margin": own < best_other - margin, "undecided": False}
    one_test = paired_test((wins[0] - wins[1]).tolist()) < ALPHA
    return Outcome(played / wins.size, contest.verdict == "undecided", is_wrong[contest.verdict], one_test)


def drawn(players: int) -> Callable[[np.random.Generator], Rates]:
    return lambda random: random.choice(PUBLISHED, players, replace=False)


def equal(players: int) -> Callable[[np.random.Generator], Rates]:
    return lambda random: random.choice(PUBLISHED, 1).repeat(players, axis=0)


def close(random: np.random.Generator) -> Rates:
    while True:
        rates = drawn(2)(random)
        if 0.03 <= np.ptp(rates[:, SPLITS].mean(axis=1)) <= 0.07:
            return rates


CASES = {
    "2 players": Case(drawn(2), goal=15),
    "5 players": Case(drawn(5), goal=35),
    "5 players whose wins are independent": Case(drawn(5), correlation=0),
    "2 equal players, no margin": Case(equal(2), margin=0),
    "5 equal players": Case(equal(5)),
    "2 equal players whose splits disagree, no margin": Case(lambda random: OPPOSED, margin=0),
    "2 players 6 points apart whose splits disagree": Case(lambda random: OPPOSED - [[0.06], [0]]),
    "2 players 3 to 7 points apart": Case(close),
    "2 players 3 to 7 points apart, no margin": Case(close, margin=0),
}


def simulated_players(scratch: Path, repeats: int = 1000) -> Iterator[Figure]:
    for name, case in CASES.items():
        random = np.random.default_rng(0)
        outcomes = [simulated(case, random) for _ in range(repeats)]
        played, undecided, wrong, one_test = 100 * np.array(outcomes, float).T
        detail = f"mean {played.mean():.0f}%; {undecided.mean():.0f}% undecided"
        yield Figure(
            f"{name}: games played, median", detail, float(np.median(played)), "%", at_most=case.goal
        )
        detail = f"One test of all the games tells the first two apart in {one_test.mean():.0f}%."
        yield Figure(f"{name}: wrong", detail, wrong.mean(), "%", at_most=100 * ALPHA)
