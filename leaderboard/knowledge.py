"""The score of a probe: how well a model knows which pages link to which."""

from collections.abc import Sequence
from typing import get_args

from harness.leaderboard.statistics import Interval, wilson
from harness.records import PairKind, ProbeAnswer, Record


class Knowledge(Record):
    questions: int
    no_answer: int
    f1: float
    f1_interval: Interval
    accuracy: dict[PairKind, float]


def knowledge(answers: Sequence[ProbeAnswer]) -> Knowledge:
    """A real link is the positive class. No answer is a wrong answer."""
    right = [answer for answer in answers if answer.answer == (answer.kind == "link")]
    found = sum(answer.kind == "link" for answer in right)
    at_stake = found + len(answers) - len(right)  # true positives, false positives and false negatives
    # F1 is 2J / (1 + J), where J is the share of true positives among these: a proportion, so Wilson fits.
    share = found / at_stake if at_stake else 0.0
    low, high = wilson(share, at_stake) if at_stake else (0.0, 1.0)
    asked = {kind: sum(answer.kind == kind for answer in answers) for kind in get_args(PairKind)}
    return Knowledge(
        questions=len(answers),
        no_answer=sum(answer.answer is None for answer in answers),
        f1=_f1(share),
        f1_interval=(_f1(low), _f1(high)),
        accuracy={kind: sum(a.kind == kind for a in right) / count for kind, count in asked.items() if count},
    )


def _f1(share: float) -> float:
    return 2 * share / (1 + share)
