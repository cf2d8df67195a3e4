"""What a command has found: a result for each run and split, and the bill of them all."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import Field

from harness.engine.command import Command
from harness.engine.runner import Runner
from harness.leaderboard.boards import grouped
from harness.leaderboard.scores import GameScore, Knowledge, PuzzleScore
from harness.leaderboard.shapes import Ranked
from harness.leaderboard.standings import Entrant, standings
from harness.leaderboard.statistics import Interval
from harness.leaderboard.tally import Tally
from harness.records import Constraint, Header, Record, Spend
from harness.store.kinds import GAMES, PROBES

FEW = 3  # runs; a note that more of them share is said once

AnyResult = TypeVar("AnyResult")


class Result(GameScore, Ranked):
    """A run's games on one split. Its `usage`, `cost_usd` and `lost_calls` include those of pending games."""

    suite: str
    split: str
    constraint: Constraint | None
    sees_graph: bool
    run: str = Field(description="The run's folder.")


class PuzzleResult(PuzzleScore, Ranked):
    """A run of puzzles."""

    suite: str
    pending: int
    sees_graph: bool
    spend: Spend
    run: str = Field(description="The run's folder.")


class ProbeResult(Record):
    """A probe of one model."""

    model: str
    suite: str
    pending: int
    knowledge: Knowledge | None = Field(description="None while any pair is pending.")
    spend: Spend
    folder: str
    note: str | None = Field(description="Why pairs are pending.")


class SharedResult(Record):
    """A run on the first tasks of a split, which every run of the command has finished."""

    model: str
    split: str
    tasks: int
    rank: int | None
    success_rate: float
    success_interval: Interval


class Summary(Record, Generic[AnyResult]):
    """The results of a command, with what it has cost."""

    results: tuple[AnyResult, ...]
    shared: tuple[SharedResult, ...] = Field(description="The ranking of each split that has pending games.")
    spend: Spend = Field(description="All that these runs have cost: other splits and server checks too.")
    measured_cost_usd: float = Field(description="Of the replies whose cost is known.")
    estimated_cost_usd: float = Field(
        description="Of lost calls and the other replies. --max-cost counts both."
    )
    notes: tuple[str, ...]

    @property
    def complete(self) -> bool:
        """Whether nothing is pending."""
        results: tuple[Any, ...] = self.results
        return not any(result.pending for result in results)


class Placing(NamedTuple):
    """One part of a run, in the table of those that played the same tasks under the same rules."""

    runner: Runner
    part: Header
    tally: Tally
    rank: int | None = None


def tables_of(command: Command) -> list[list[Placing]]:
    placings = [
        Placing(runner, part, runner.run.tallies[part.split])
        for runner in command.runners
        for part in runner.run.asked_header.parts()
    ]
    tables = grouped(placings, lambda each: (each.part.split, each.part.protocol, len(each.tally.asked)))
    return tables if command.runners[0].run.work.kind is PROBES else [*map(_ranked, tables)]


def on_shared_tasks(table: Sequence[Placing]) -> list[Placing]:
    """An unfinished table, ranked on the first tasks that all its runs have finished. Empty if there is none."""
    tasks = min((each.tally.first_finished() for each in table), key=len)
    is_unfinished = any(each.tally.pending for each in table)
    if not (tasks and is_unfinished and len(table) > 1) or table[0].runner.run.work.kind is PROBES:
        return []
    return _ranked([each._replace(tally=each.tally.only(tasks)) for each in table])


def _ranked(table: Sequence[Placing]) -> list[Placing]:
    by_tally = {each.tally: each for each in table}
    entrants = [
        Entrant(each.part.label, each.part.player, each.tally, each.tally.pending > 0) for each in table
    ]
    return [by_tally[entrant.tally]._replace(rank=rank) for entrant, rank, _ in standings(entrants)]


def summarize(command: Command) -> Summary[Any]:
    runners = command.runners
    notes = [(runner.run.player.label, note) for runner in runners for note in runner.notes()]
    shared = Counter(note for _, note in notes)
    said = (
        f"{shared[note]} runs: {note}" if shared[note] > FEW else f"{label}: {note}" for label, note in notes
    )
    tables = tables_of(command)
    return Summary(
        results=tuple(_result(placing) for table in tables for placing in table),
        shared=tuple(_shared_result(placing) for table in tables for placing in on_shared_tasks(table)),
        spend=Spend.sum(runner.run.bill.spend for runner in runners),
        measured_cost_usd=round(sum(runner.run.bill.measured_usd for runner in runners), 12),
        estimated_cost_usd=round(sum(runner.caller.estimated_usd for runner in runners if runner.caller), 12),
        notes=(*command.notes, *dict.fromkeys(said)),
    )


def _shared_result(placing: Placing) -> SharedResult:
    tally = placing.tally
    return SharedResult(
        model=placing.runner.run.player.label,
        split=placing.part.split,
        tasks=len(tally.played),
        rank=placing.rank,
        success_rate=tally.bounds()[0],
        success_interval=tally.interval(tally.main),
    )


def _result(placing: Placing) -> Result | PuzzleResult | ProbeResult:
    run, part, tally = placing.runner.run, placing.part, placing.tally
    score = run.work.kind.score.of(tally, part.player)
    fields = {
        "model": run.player.label,
        "rank": placing.rank,
        "suite": part.suite,
        "split": part.split,
        "pending": tally.pending,
        "constraint": run.writer.run.constraint,
        "sees_graph": part.player.sees_graph,
        "spend": run.bill.spend,
        "run": str(run.folder),
    }
    if run.work.kind is GAMES:
        asked = part.asked()
        pending = (run.journal.spend_of(key) for key in run.journal.histories if key in asked)
        return Result.from_fields(score, fields, Spend.sum([tally.spend, *pending]))
    if run.work.kind is PROBES:
        note = next(placing.runner.notes(), None) if tally.pending else None
        return ProbeResult.from_fields(
            fields, knowledge=None if tally.pending else score, folder=fields["run"], note=note
        )
    return PuzzleResult.from_fields(score, fields)
