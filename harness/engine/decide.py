"""Plays ordinary runs, a round of tasks at a time, until it is settled which player is best."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from itertools import takewhile
from statistics import fmean
from typing import Any

from pydantic import Field

from harness.engine.command import Command
from harness.engine.contest import SMALLEST_ROUND, Contest, Verdict, mixed, round_ends
from harness.engine.open_run import OpenRun
from harness.engine.planning import Request, plan_runs
from harness.engine.stored import spec_of
from harness.engine.summary import summarize
from harness.errors import InputError
from harness.leaderboard.formats import counted, percent
from harness.records import Header, Record, Run
from harness.work.games import GamesSpec
from harness.work.puzzles import PuzzlesSpec
from harness.work.spec import CommandSpec, Spec

log = logging.getLogger(__name__)

MARGIN = 5.0  # points
NEARLY_ALL = 0.9  # Where every player wins or loses this share, the tasks say little about them.

Order = Sequence[tuple[str, int]]


class Contestant(Record):
    """One player's part in a decision."""

    model: str
    games: int = Field(description="Or puzzles.")
    tasks: int = Field(description="The first ones, on which it was judged.")
    success_rate: float | None = Field(description="On those tasks.")
    beaten: bool
    cost_usd: float | None = Field(description="The whole bill of its run.")
    run: str = Field(description="The run's folder.")


class Decision(Record):
    """What `harness decide` has found."""

    verdict: Verdict
    best: str | None = Field(description="The leader. None if no task was finished.")
    sentence: str
    margin: float = Field(description="In points.")
    players: tuple[Contestant, ...] = Field(
        description="The leader comes first, and the first to be beaten last."
    )
    cost_usd: float | None
    complete: bool = Field(description="False if it is undecided because of the cap or a failure.")
    notes: tuple[str, ...]


def kind_and_arguments(puzzles: bool, given: Mapping[str, Any]) -> tuple[type[Spec], dict[str, Any]]:
    """The kind of work to decide on, and its arguments. For puzzles, `limit` is their number."""
    if not puzzles:
        return GamesSpec, dict(given)
    arguments = {"size" if name == "limit" else name: value for name, value in given.items()}
    for name, value in arguments.items():
        if value is not None and name not in PuzzlesSpec.argument_names():
            raise InputError(f"--{name.replace('_', '-')} is for games. Drop it, or drop --puzzles.")
    return PuzzlesSpec, arguments


def decide(
    requests: Sequence[Request], margin: float, execute: Callable[[Command], None], short_names: bool = False
) -> Decision:
    """It stores nothing of its own. The rounds are always the same, so it resumes by playing them again."""
    if not 0 <= margin < 100:
        raise InputError(f"Bad --margin: {margin:g}. Give it in points, from 0 to under 100.")
    spec, (planned, notes) = requests[0][1], plan_runs(requests)
    if len(planned) < 2:
        raise InputError("There is only one player, and so nothing to decide. Name another with --model.")
    if any(run.work.tasks != planned[0].work.tasks for run in planned):
        raise InputError(
            "These players would get different tasks. Give them one suite, and one seed for puzzles."
        )
    first = planned[0].header
    order = mixed({part.split: len(part.asked().trials) for part in first.parts()})
    contest, limits = Contest(len(planned), margin / 100), CommandSpec.from_fields(spec, is_round=True)

    asked: dict[int, int] = {}
    scores: dict[int, list[float]] = {}
    for size in round_ends(len(order)):
        # Those who are beaten play no more, but stay in the command so that the cap counts their bills.
        asked |= dict.fromkeys(contest.left, size)
        specs = (
            spec_of(_opening(run.header, order[: asked[player]]), limits, spec.suite or first.suite)
            for player, run in enumerate(planned)
        )
        command = Command([*zip((run.player for run in planned), specs, strict=True)], short_names)
        if not scores:
            notes += command.notes
        command.notes.clear()
        execute(command)
        if command.was_interrupted:
            raise KeyboardInterrupt
        runs, names = [runner.run for runner in command.runners], [*command.names.values()]
        playing = contest.left
        finished = {player: _scores(runs[player], order[:size]) for player in playing}
        contest.look(finished)
        scores |= {player: finished[player][: contest.tasks] for player in playing}
        if contest.verdict != "undecided" or contest.tasks < size:
            break
        log.info(_standing(contest, names, scores))

    players = [
        Contestant(
            model=names[player],
            games=run.done,
            tasks=len(scores[player]),
            success_rate=fmean(scores[player]) if scores[player] else None,
            beaten=player not in contest.left,
            cost_usd=run.bill.spend.cost_usd,
            run=str(run.folder),
        )
        for player, run in enumerate(runs)
    ]
    players.sort(key=lambda each: (each.beaten, -each.tasks, -(each.success_rate or 0)))
    summary, left = summarize(command), players[: len(contest.left)]
    return Decision(
        verdict=contest.verdict,
        best=left[0].model if contest.tasks else None,
        sentence=_sentence(contest.verdict, players, first, margin),
        margin=margin,
        players=tuple(players),
        cost_usd=summary.spend.cost_usd,
        complete=contest.verdict != "undecided" or contest.tasks == len(order),
        notes=tuple(filter(None, dict.fromkeys([*notes, *summary.notes, _better_split(left, first)]))),
    )


def _opening(run: Header, tasks: Order) -> Header:
    """The run, asking only for these first tasks."""
    if not isinstance(run, Run):
        return run.first(len(tasks))
    counts = Counter(split for split, _ in tasks)
    return run.replace(
        splits={name: plan.first(counts[name]) for name, plan in run.splits.items() if counts[name]}
    )


def _scores(run: OpenRun, order: Order) -> list[float]:
    """The share won of each task, up to the first that is not finished. Those after it would favour quick wins."""
    shares: dict[tuple[str, int], float] = {}
    for split, tally in run.tallies.items():
        by_task = tally.by_task(tally.main)
        shares |= {(split, place): by_task[task] for place, task in enumerate(tally.first_finished())}
    return [shares[task] for task in takewhile(shares.__contains__, order)]


def _standing(contest: Contest, names: Sequence[str], scores: dict[int, list[float]]) -> str:
    left = ", ".join(f"{names[player]} {fmean(scores[player]):.0%}" for player in contest.left)
    sure = f"{int(100 * contest.confidence)}% sure, and it stops at 95%"
    return f"After {contest.tasks:,} tasks, still in: {left}. Not settled yet: {sure}."


def _sentence(verdict: Verdict, players: Sequence[Contestant], run: Header, margin: float) -> str:
    leader = players[0]
    if leader.success_rate is None:
        return "Nothing is decided, since the first task was not finished by every player."
    where = f"{run.suite} ({', '.join(part.split for part in run.parts())})"
    score = f"{percent(leader.success_rate)} on the first {counted(leader.tasks, 'task')} of {where}"
    others = " or ".join(each.model for each in players[1:] if not each.beaten)
    if verdict == "best":
        return (
            f"{leader.model} is the best of {len(players)} players, with 95% confidence. It scored {score}."
        )
    if verdict == "within_margin":
        return (
            f"{leader.model} is at most {margin:g} points behind the best of {len(players)} players, with 95% "
            f"confidence. It scored {score}. It did not clearly beat {others}."
        )
    return f"Undecided. {leader.model} scored {score}, which is too few to tell it from {others}."


def _better_split(left: Sequence[Contestant], run: Header) -> str | None:
    rates = [each.success_rate for each in left if each.success_rate is not None]
    if len(rates) < 2 or left[0].tasks < SMALLEST_ROUND or not isinstance(run, Run):
        return None
    if min(rates) >= NEARLY_ALL:
        fix = "a lower --max-steps" if [*run.splits] == ["hard"] else "--split hard"
        return (
            f"The remaining players win nearly every game, so these tasks can't tell them apart. Try {fix}."
        )
    if 1 - max(rates) >= NEARLY_ALL:
        fix = "--puzzles in place of --split" if [*run.splits] == ["easy"] else "--split easy"
        return (
            f"The remaining players lose nearly every game, so these tasks can't tell them apart. Try {fix}."
        )
    return None
