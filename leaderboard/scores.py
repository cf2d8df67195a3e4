"""A player's scores in each kind of work, as they are printed, returned and published.

metrics.py says what each figure means. None is unknown or undefined, and so is a rate while any item is pending.
"""

import re
from typing import Any, Self, get_args

from pydantic import Field

from harness.leaderboard.metrics import PUZZLE_DISTANCES
from harness.leaderboard.statistics import Interval
from harness.leaderboard.tally import Tally
from harness.records import Outcome, PairKind, PlayerInfo, Record, Spend, Usage

Figures = dict[str, Any]

HISTORY = re.compile(r"\{\{\s*(visited|history)\s*\}\}|\{(visited|history)\}")
LOSSES = [outcome for outcome in get_args(Outcome) if outcome != "reached"]


def score(tally: Tally) -> Figures:
    """Every metric of a tally, and the interval of each that has one. All views get their figures from here."""
    figures: Figures = {}
    for name, metric in tally.metrics.items():
        is_final = metric.per is None or metric.is_spend or not tally.pending
        figures[name] = tally.value(name) if is_final else None
        if metric.interval:
            figures[metric.interval_name] = None if figures[name] is None else tally.interval(name)
    return figures


class Score(Record):
    """The figures of one kind of work."""

    @classmethod
    def of(cls, tally: Tally, player: PlayerInfo | None = None) -> Self:
        raise NotImplementedError

    def columns(self) -> Figures:
        """The record as a row of a flat table, with a plain value in each column."""
        flat: Figures = {}
        for name, value in self:
            if name.endswith(("_interval", "_bounds")):
                flat[f"{name}_low"], flat[f"{name}_high"] = value or (None, None)
            elif isinstance(value, Usage | Spend):
                flat |= spend_columns(value)
            elif not isinstance(value, dict | tuple | Record):
                flat[name] = value
        return flat


def spend_columns(spend: Spend | Usage) -> Figures:
    if isinstance(spend, Spend):
        return spend_columns(spend.usage) | {"cost_usd": spend.cost_usd}
    return {f"{name}_tokens": count for name, count in spend}


class GameScore(Score):
    """A player's games on one split."""

    episodes: int = Field(description="The games that are finished.")
    pending: int
    successes: int
    success_rate: float | None
    success_interval: Interval | None
    success_bounds: Interval = Field(description="If every pending game is lost, and if every one is won.")
    spl: float | None = None
    suboptimal_steps: float | None
    loop_rate: float | None
    recovery_rate: float | None
    no_answer: int = 0
    blocked: int = 0
    context_full: int = 0
    losses: dict[Outcome, int] = Field(description="The games lost, by their outcome.")
    steps: int
    moves: int
    unconstrained_replies: int
    tokens_per_step: float | None
    input_tokens_per_step: float | None
    output_tokens_per_step: float | None
    reasoning_tokens_per_step: float | None
    cost_per_game_usd: float | None
    cost_per_win_usd: float | None
    usage: Usage
    cost_usd: float | None
    lost_calls: int = Field(description="Calls whose reply never came, and that may have been billed.")
    served: tuple[str, ...] = Field(description="The models that the server said it used.")

    @classmethod
    def of(cls, tally: Tally, player: PlayerInfo | None = None) -> Self:
        return cls.from_fields(
            score(tally),
            tally.spend,
            episodes=tally.finished,
            pending=tally.pending,
            successes=tally.outcomes["reached"],
            success_bounds=tally.bounds(),
            losses={outcome: games for outcome, games in sorted(tally.outcomes.items()) if outcome in LOSSES},
            served=sorted(tally.served),
        )

    def columns(self) -> Figures:
        return super().columns() | {f"lost_{outcome}": self.losses.get(outcome, 0) for outcome in LOSSES}


class PuzzleRates(Score):
    """A player's answers to some puzzles."""

    size: int
    first_try: float | None
    first_try_interval: Interval | None
    solved: float | None
    solved_interval: Interval | None
    repeat_rate: float | None
    repeat_rate_interval: Interval | None
    chance: float | None
    probability: float | None
    probability_interval: Interval | None
    no_answer: int


class PuzzleScore(PuzzleRates):
    """A player's puzzles in all, and by their distance to the target."""

    shows_history: bool
    by_distance: dict[int, PuzzleRates]

    @classmethod
    def of(cls, tally: Tally, player: PlayerInfo | None = None) -> Self:
        shows_history = player is None or _shows_history(player)
        unseen = {} if shows_history else {"repeat_rate": None, "repeat_rate_interval": None}

        def rates(part: Tally) -> PuzzleRates:
            return PuzzleRates.from_fields(score(part), unseen, size=part.finished + part.pending)

        parts = {} if tally.pending else by_distance(tally)
        rates_by_distance = {distance: rates(part) for distance, part in parts.items()}
        return cls.from_fields(rates(tally), shows_history=shows_history, by_distance=rates_by_distance)

    def columns(self) -> Figures:
        first_tries = {distance: rates.first_try for distance, rates in self.by_distance.items()}
        return super().columns() | {
            f"first_try_at_{each}": first_tries.get(each) for each in PUZZLE_DISTANCES
        }


def by_distance(tally: Tally) -> dict[int, Tally]:
    """A tally of puzzles, divided by their distance to the target."""
    puzzles = {distance: tally.by_task(f"first_try_at_{distance}") for distance in PUZZLE_DISTANCES}
    return {distance: tally.only(some) for distance, some in puzzles.items() if some}


def _shows_history(player: PlayerInfo) -> bool:
    return player.prompt is None or bool(HISTORY.search(player.prompt) or player.settings.get("conversation"))


class Knowledge(Score):
    """A model's answers to a probe: how well it knows which pages link to which."""

    questions: int
    no_answer: int
    f1: float | None
    f1_interval: Interval | None
    accuracy: dict[PairKind, float]

    @classmethod
    def of(cls, tally: Tally, player: PlayerInfo | None = None) -> Self:
        figures = score(tally)
        accuracy = {kind: figures[f"accuracy_{kind}"] for kind in get_args(PairKind)}
        known = {kind: share for kind, share in accuracy.items() if share is not None}
        return cls.from_fields(figures, questions=tally.finished, accuracy=known)

    def columns(self) -> Figures:
        return super().columns() | {
            f"accuracy_{kind}": self.accuracy.get(kind) for kind in get_args(PairKind)
        }
