"""Two players on the same puzzles."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from pydantic import Field

from harness.analysis.sides import Sides, with_places
from harness.analysis.statistics import difference_interval, mean_interval, sign_flip_p
from harness.errors import InputError
from harness.leaderboard.puzzle_boards import first_puzzles
from harness.leaderboard.puzzles import PuzzleScore, at_first_try, puzzle_score
from harness.leaderboard.statistics import Interval
from harness.records import PuzzleAnswer, Puzzles, Record
from harness.store.sources import limit_notes

Pairs = Sequence[tuple[PuzzleAnswer, PuzzleAnswer]]


class PuzzleSide(PuzzleScore):
    label: str


class PuzzleDifferences(Record):
    """A minus B, with a 95% interval and the p of the exact sign-flip test."""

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
    a: PuzzleSide
    b: PuzzleSide
    by_distance: dict[int, PuzzleDifferences]
    complete: bool
    notes: tuple[str, ...]


def are_puzzles(given: Sides) -> bool:
    """A source that holds games too stands for its puzzles only beside one that holds nothing else."""
    return any(source.puzzles and not source.games for source in given.sources.values())


def compare_puzzles(given: Sides, name_a: str, name_b: str) -> PuzzleComparison:
    (run_a, answers_a, pending_a), (run_b, answers_b, pending_b) = (
        _side(given, name) for name in (name_a, name_b)
    )
    label_a, label_b = with_places([run_a.label, run_b.label], [name_a, name_b])
    pairs = [(answers_a[key], answers_b[key]) for key in sorted(answers_a.keys() & answers_b.keys())]
    if not pairs:
        raise InputError(f"{label_a} and {label_b} share no puzzle. Give both the same --suite and --seed.")
    notes = ["The graphs or the rules differ."] * ((run_a.graph, run_a.rules) != (run_b.graph, run_b.rules))
    for label, answers, pending in ((label_a, answers_a, pending_a), (label_b, answers_b, pending_b)):
        if pending:
            notes.append(
                f"{label} is incomplete: {pending:,} puzzles are pending, and left out. Resume the run."
            )
        if alone := len(answers) - len(pairs):
            notes.append(f"{alone:,} puzzles were answered only by {label}: left out.")
    notes += limit_notes((each for source in given.sources.values() for each in source.puzzles), "puzzle")
    distances = sorted({a.distance for a, _ in pairs})
    return PuzzleComparison(
        **dict(_differences(pairs)),
        a=PuzzleSide(label=label_a, **dict(puzzle_score([a for a, _ in pairs], run_a.player))),
        b=PuzzleSide(label=label_b, **dict(puzzle_score([b for _, b in pairs], run_b.player))),
        by_distance={d: _differences([pair for pair in pairs if pair[0].distance == d]) for d in distances},
        complete=not (pending_a or pending_b),
        notes=tuple(notes),
    )


def _side(given: Sides, name: str) -> tuple[Puzzles, dict[tuple[str, str, str], PuzzleAnswer], int]:
    """The run, its answers by puzzle, and how many are pending. The seeds of one player pool."""
    source = given.sources.get(name)
    if not (source and (found := given.on_suite(source.puzzles))):
        raise InputError(
            f"{name} holds no puzzles, but the other side holds only puzzles. "
            "Compare puzzles with puzzles, or games with games."
        )
    source.need_one_player(found)
    answers = [(stored.run, first_puzzles(list(stored.records()), stored.run.size)) for stored in found]
    by_puzzle = {(a.id, a.source, a.target): a for _, records in answers for a in records}
    return found[0].run, by_puzzle, sum(each.size - len(records) for each, records in answers)


def _differences(pairs: Pairs) -> PuzzleDifferences:
    measures: dict[str, Callable[[PuzzleAnswer], float]] = {
        "solved": lambda a: a.solved,
        "first_try": at_first_try,
    }
    if all(answer.probability is not None for pair in pairs for answer in pair):
        measures["probability"] = lambda answer: answer.probability or 0
    fields: dict[str, Any] = {}
    for name, measure in measures.items():
        leads = [measure(a) - measure(b) for a, b in pairs]
        interval = mean_interval(leads) if name == "probability" else difference_interval(leads)
        fields |= {
            f"{name}_difference": fmean(leads),
            f"{name}_interval": interval,
            f"{name}_p": sign_flip_p(leads),
        }
    return PuzzleDifferences(puzzles=len(pairs), **fields)
