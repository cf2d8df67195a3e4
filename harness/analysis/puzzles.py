"""Two players on the same puzzles."""

from typing import Any

from pydantic import Field

from harness.analysis.gate import Gate, gate_of
from harness.analysis.sides import Sides, with_places
from harness.errors import InputError
from harness.leaderboard.scores import PuzzleScore, by_distance
from harness.leaderboard.statistics import Interval
from harness.leaderboard.tally import Tally
from harness.records import Puzzles, Record
from harness.store.kinds import GAMES, PUZZLES
from harness.store.parts import distinct
from harness.store.reader import limit_notes

MEASURES = ("solved", "first_try", "probability")


class PuzzleSide(PuzzleScore):
    """One side's scores on the puzzles that both answered."""

    label: str


class PuzzleDifferences(Record):
    """A minus B, with a 95% interval and the p of the paired test."""

    puzzles: int
    solved_difference: float
    solved_interval: Interval
    solved_p: float
    first_try_difference: float
    first_try_interval: Interval
    first_try_p: float
    probability_difference: float | None = Field(None, description="None unless both sides have scores.")
    probability_interval: Interval | None = None
    probability_p: float | None = None


class PuzzleComparison(PuzzleDifferences):
    """What `harness compare` finds for two runs of puzzles."""

    a: PuzzleSide
    b: PuzzleSide
    by_distance: dict[int, PuzzleDifferences]
    complete: bool
    gate: Gate | None
    notes: tuple[str, ...]


def are_puzzles(given: Sides) -> bool:
    """Whether to compare puzzles: a source that holds games too stands for its puzzles only beside one that doesn't."""
    return any(source.of(PUZZLES) and not source.of(GAMES) for source in given.sources.values())


def compare_puzzles(
    given: Sides, name_a: str, name_b: str, may_lose: float | None = None
) -> PuzzleComparison:
    (run_a, all_a, pending_a), (run_b, all_b, pending_b) = (_side(given, name) for name in (name_a, name_b))
    label_a, label_b = with_places([run_a.label, run_b.label], [name_a, name_b])
    shared = all_a.played.keys() & all_b.played.keys()
    if not shared:
        raise InputError(f"{label_a} and {label_b} share no puzzle. Give both the same --suite and --seed.")
    notes = (
        []
        if (run_a.graph, run_a.rules) == (run_b.graph, run_b.rules)
        else ["The graphs or the rules differ."]
    )
    for label, tally, pending in ((label_a, all_a, pending_a), (label_b, all_b, pending_b)):
        if pending:
            notes.append(
                f"{label} is incomplete: {pending:,} puzzles are pending, and left out. Resume the run."
            )
        if alone := len(tally.played) - len(shared):
            notes.append(f"{alone:,} puzzles were answered only by {label}: left out.")
    notes += limit_notes(part for source in given.sources.values() for part in source.of(PUZZLES))
    a, b, complete = all_a.only(shared), all_b.only(shared), not (pending_a or pending_b)
    return PuzzleComparison.from_fields(
        _differences(a, b),
        a=PuzzleSide.from_fields(PuzzleScore.of(a, run_a.player), label=label_a),
        b=PuzzleSide.from_fields(PuzzleScore.of(b, run_b.player), label=label_b),
        by_distance={
            distance: _differences(part, b.only(part.played)) for distance, part in by_distance(a).items()
        },
        complete=complete,
        gate=gate_of(a.leads(b, a.main), may_lose) if complete and may_lose is not None else None,
        notes=notes,
    )


def _side(given: Sides, name: str) -> tuple[Puzzles, Tally, int]:
    """The run, its answers by puzzle, and how many are pending. The seeds of one player pool."""
    source = given.sources.get(name)
    parts = distinct(given.on_suite(source.of(PUZZLES))) if source else []
    if not (source and parts):
        raise InputError(
            f"{name} holds no puzzles, but the other side holds only puzzles. "
            "Compare puzzles with puzzles, or games with games."
        )
    source.need_one_player(parts)
    tally = Tally(PUZZLES.metrics)
    for answer in (answer for part in parts for answer in part.records()):
        tally.add(answer, (answer.id, answer.source, answer.target))
    return parts[0].run, tally, sum(part.run.size for part in parts) - tally.finished


def _differences(a: Tally, b: Tally) -> PuzzleDifferences:
    fields: dict[str, Any] = {}
    for name in MEASURES:
        if a.value(name) is not None and b.value(name) is not None:
            mean, interval, p = a.minus(b, name)
            fields |= {f"{name}_difference": mean, f"{name}_interval": interval, f"{name}_p": p}
    return PuzzleDifferences(puzzles=len(a.played), **fields)
