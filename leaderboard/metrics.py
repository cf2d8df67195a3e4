"""The table of metrics. The terminal, JSON, CSV, Markdown, Arrow, LaTeX, the report and the site all read it.

To add one, write a row here and a field of the same name in scores.py. The first of each table ranks the players.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

from harness.leaderboard.formats import NONE, decimal, money, number, percent, tokens
from harness.leaderboard.statistics import Interval, clustered_interval, mean_interval, wilson_interval
from harness.records import Episode, Outcome, PairKind, ProbeAnswer, PuzzleAnswer, Spend

PUZZLE_DISTANCES = (1, 2, 3)


def once(item: object) -> int:
    return 1


@dataclass(frozen=True)
class Metric:
    """A figure of a player: the sum of `value` over its items, divided by the sum of `per`.

    Both are first averaged within each task, so more trials give a task no more weight.
    """

    name: str
    heading: str
    meaning: str
    value: Callable[[Any], float | None]
    """An item's part of the figure. None is unknown, and makes the whole figure unknown."""
    per: Callable[[Any], float] | None = once
    """None makes the figure a plain total."""
    format: Callable[[float | None], str] = percent
    in_tables: bool = True
    """Whether it has a column in the ranked tables. The files and a player's page have every metric."""
    lower_is_better: bool = False
    is_spend: bool = False
    """Whether it is given while items are pending. Other rates are not, since wins end early and flatter."""
    interval: Callable[[Sequence[float], Sequence[float], int], Interval] | None = None
    """Its 95% interval, from each task's `value` and `per`, and the fewest trials of any task."""

    @property
    def interval_name(self) -> str:
        return "success_interval" if self.name == "success_rate" else f"{self.name}_interval"

    def shown(self, figures: Mapping[str, Any]) -> str:
        """Its figure as text. A spend is missing either since it is unknown, or since it has no divisor."""
        divisor = "successes" if self.per is _won else "episodes"
        return NONE if self.is_spend and figures.get(divisor) == 0 else self.format(figures[self.name])


def _total(name: str, heading: str, meaning: str, value: Callable[[Any], float], in_tables: bool) -> Metric:
    return Metric(name, heading, meaning, value, None, number, in_tables, lower_is_better=True)


def _losses(outcome: Outcome, meaning: str) -> Metric:
    heading = outcome.replace("_", " ")
    return _total(outcome, heading, meaning, lambda game: game.outcome == outcome, in_tables=True)


def _tokens(part: str, meaning: str) -> Metric:
    prefix = "" if part == "total" else f"{part} "
    return Metric(
        f"{prefix}tokens_per_step".replace(" ", "_"),
        f"{prefix}tokens /step",
        meaning,
        lambda game: getattr(_used(game).usage, part),
        per=_steps,
        format=tokens,
        in_tables=not prefix,
        lower_is_better=True,
        is_spend=True,
    )


def _cost(name: str, heading: str, meaning: str, per: Callable[[Any], float] | None) -> Metric:
    return Metric(
        name,
        heading,
        meaning,
        lambda item: (_used(item) if per else item).cost_usd,
        per,
        money,
        in_tables=per is not _won,
        lower_is_better=True,
        is_spend=True,
    )


def _won(item: Episode | PuzzleAnswer) -> bool:
    return item.won


def _used(game: Episode) -> Episode | Spend:
    """What a game's own steps cost. Replies that an outage spoiled are on the bill, but are not the model's."""
    if not getattr(game, "unused_replies", ()):
        return game
    return Spend.sum(reply for step in game.steps for reply in step.replies)


def _steps(game: Episode) -> int:
    return len(game.steps)


def _looped(game: Episode) -> bool:
    return game.revisits > 0


def _unconstrained_replies(game: Episode) -> int:
    return sum(reply.constraint in ("none", "json_object") for step in game.steps for reply in step.replies)


GAME_METRICS = (
    Metric("success_rate", "success", "The share of games won.", _won, interval=clustered_interval),
    Metric(
        "spl",
        "SPL",
        "Success weighted by path length: shortest / steps for a win, else 0.",
        lambda game: game.spl,
        format=decimal,
    ),
    Metric(
        "suboptimal_steps",
        "extra steps",
        "The steps beyond the shortest path, in a game that is won.",
        lambda game: game.moves - game.shortest if game.won else 0,
        per=_won,
        format=decimal,
        lower_is_better=True,
    ),
    Metric(
        "loop_rate", "loops", "The share of games that come back to a page.", _looped, lower_is_better=True
    ),
    Metric(
        "recovery_rate",
        "recovery",
        "The share of the games with a loop that are still won.",
        lambda game: game.recovered,
        per=_looped,
        in_tables=False,
    ),
    _losses("no_answer", "Games lost for want of a valid reply."),
    _losses("blocked", "Games lost to a vendor's filter, under --count-blocked."),
    _losses("context_full", "Games lost because their conversation outgrew the context."),
    _total("steps", "steps", "The moves, and the turns that ended a game without one.", _steps, False),
    _total("moves", "moves", "The links followed, and the steps back.", lambda game: game.moves, False),
    _total(
        "unconstrained_replies",
        "unconstrained replies",
        "Replies that nothing held to the links on offer.",
        _unconstrained_replies,
        False,
    ),
    _tokens("total", "Input and output, re-asks included."),
    _tokens("input", "What the model read, cached or not."),
    _tokens("output", "What the model wrote, its reasoning included."),
    _tokens("reasoning", "A part of the output."),
    _cost("cost_per_game_usd", "cost /game", "What a game costs, in US dollars.", once),
    _cost("cost_per_win_usd", "cost /win", "What the games cost, divided by the wins.", _won),
)


def at_first_try(answer: PuzzleAnswer) -> bool:
    return answer.solved and len(answer.tries) == 1


def _first_try_at(distance: int) -> Metric:
    return Metric(
        f"first_try_at_{distance}",
        f"at {distance}",
        f"The first try, at distance {distance} from the target.",
        lambda answer: answer.distance == distance and at_first_try(answer),
        per=lambda answer: answer.distance == distance,
    )


def _probability_interval(shares: Sequence[float], chances: Sequence[float], trials: int) -> Interval:
    low, high = mean_interval(shares) or (0, 1)
    return max(0.0, low), min(1.0, high)


PUZZLE_METRICS = (
    Metric("solved", "solved", "A right link within three tries.", _won, interval=clustered_interval),
    Metric("first_try", "first try", "A right link at once.", at_first_try, interval=clustered_interval),
    *map(_first_try_at, PUZZLE_DISTANCES),
    Metric(
        "probability",
        "probability",
        "The share of a model's scores that falls on right links, at the first try.",
        lambda answer: answer.probability,
        interval=_probability_interval,
    ),
    Metric(
        "repeat_rate",
        "repeats",
        "The share of second tries that take the same wrong link again, where the prompt shows a history.",
        lambda answer: answer.tries[1:2] == answer.tries[:1],
        per=lambda answer: len(answer.tries) > 1,
        lower_is_better=True,
        interval=clustered_interval,
    ),
    Metric(
        "chance",
        "chance",
        "How often a random link is right at the first try.",
        lambda answer: len(answer.right_links) / answer.steps[0].offered_count,
        in_tables=False,
    ),
    _total("no_answer", "no answer", "Puzzles without a valid reply.", lambda a: a.tries[-1] is None, True),
    _cost("cost_usd", "cost", "What the puzzles cost, in US dollars.", None),
)


def _twice_found(answer: ProbeAnswer) -> int:
    """A real link is the positive class, and no answer is a wrong answer."""
    return 2 if answer.won and answer.kind == "link" else 0


def _f1_interval(twice_found: Sequence[float], divisors: Sequence[float], trials: int) -> Interval:
    """F1 is 2J / (1 + J), where the Jaccard index J is a proportion, and so has a Wilson interval."""
    found = sum(twice_found) / 2
    at_stake = sum(divisors) - found
    low, high = wilson_interval(found / at_stake, at_stake)
    return 2 * low / (1 + low), 2 * high / (1 + high)


def _accuracy_on(kind: PairKind) -> Metric:
    return Metric(
        f"accuracy_{kind}",
        kind.replace("_", " "),
        "The share of right answers on this kind of pair.",
        lambda answer: answer.kind == kind and answer.won,
        per=lambda answer: answer.kind == kind,
    )


PROBE_METRICS = (
    Metric(
        "f1",
        "F1",
        "How well a model knows which pages link to which.",
        _twice_found,
        per=lambda answer: _twice_found(answer) + (not answer.won),
        format=decimal,
        interval=_f1_interval,
    ),
    *map(_accuracy_on, get_args(PairKind)),
    _total("no_answer", "no answer", "Pairs without a valid reply.", lambda a: a.answer is None, True),
    _cost("cost_usd", "cost", "What the probe cost, in US dollars.", None),
)
