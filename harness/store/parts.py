"""Results in one shape, whether they lie in a run's folder or on a leaderboard, and which of two copies counts."""

import codecs
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, Self

from harness.errors import InputError
from harness.files import LONGEST_RECORD, parse
from harness.leaderboard.boards import grouped
from harness.leaderboard.folder import read_data, within_limits
from harness.leaderboard.formats import counted
from harness.leaderboard.shapes import DataFile, Leaderboard
from harness.leaderboard.tally import Tally
from harness.records import Episode, Finished, Key, PuzzleAnswer, Run, SplitPlan, Task, digest
from harness.store.folders import RunFolder
from harness.store.kinds import H, Kind, R, kind_of, new_tally
from harness.store.migrations import upgraded_board


@dataclass(frozen=True, eq=False)
class Part(Generic[H, R]):
    """What is scored by itself: one split of a run of games, or a whole run of puzzles or a probe."""

    run: H
    label: str
    """The player's name in the tables."""
    folder: Path
    """The run's, or the leaderboard's."""
    source: RunFolder[H, R] | DataFile
    limit: int | None = None
    """Set where a leaderboard ranks on only its first tasks or puzzles."""
    tasks: DataFile | None = None
    """A leaderboard's file of the split's tasks."""
    own_tasks: bool | None = None
    """Whether that leaderboard says that they are the suite's own."""

    @property
    def kind(self) -> Kind[H, R]:
        return kind_of(self.run)

    @property
    def is_published(self) -> bool:
        return isinstance(self.source, DataFile)

    @property
    def records_path(self) -> Path:
        return (
            self.folder / self.source.path if isinstance(self.source, DataFile) else self.source.records_path
        )

    @cached_property
    def finished(self) -> list[Key]:
        """The items that it asks for and has, in the order of play."""
        if isinstance(self.source, DataFile):
            return self.run.asked().among(record.key for record in self.records())
        return self.run.asked().among(self.source.offsets)

    def pending_within(self, limit: int | None) -> int:
        """How many items it lacks, of those that a leaderboard's limit leaves in."""
        asked = self.run.first(limit).asked()
        return asked.size - len(asked.among(self.finished))

    def records(self) -> Iterator[R]:
        """Stream the finished items, in a fixed order."""
        if isinstance(self.source, RunFolder):
            return self.source.records_of(self.finished)
        asked = self.run.asked()
        return (
            each for each in read_data(self.kind.published, self.folder, self.source) if each.key in asked
        )

    @cached_property
    def tally(self) -> Tally:
        tally = new_tally(self.run)
        for record in self.records():
            tally.add(record)
        return tally

    def as_ranked(self, limit: int | None = None) -> Self:
        """The part without what its leaderboard's limit leaves out, or a further one."""
        return replace(self, run=self.run.first(self.limit).first(limit))

    def holds(self, other: "Part[H, R]") -> bool:
        """Whether it has every item of another copy, with the same moves and the same bill."""
        return other._fingerprints <= self._fingerprints

    @cached_property
    def _fingerprints(self) -> set[str]:
        return set(map(_fingerprint, self.records()))

    def __str__(self) -> str:
        return f"{self.run.label} ({self.run.suite}, {self.run.split})"


AnyPart = Part[Any, Any]


def _fingerprint(record: Finished) -> str:
    """What a figure can depend on. The rest may differ between a run and its published copy."""
    if isinstance(record, Episode):
        moves: object = (record.path, record.outcome)
    else:
        moves = (record.tries, record.probability) if isinstance(record, PuzzleAnswer) else record.answer
    return digest([record.key[1:], moves, record.usage.model_dump(), record.cost_usd])


def distinct(parts: Iterable[AnyPart]) -> list[AnyPart]:
    """Each part once. Of two copies, the one that holds the other counts, and any other conflict is an error."""
    return [_fullest(copies) for copies in copies_of(parts)]


def copies_of(parts: Iterable[AnyPart]) -> list[list[AnyPart]]:
    """The parts, in lists of those that are copies of one."""
    return grouped(parts, lambda part: (part.kind.name, part.run.hash, part.run.protocol))


def _fullest(copies: list[AnyPart]) -> AnyPart:
    if len(copies) == 1:
        return copies[0]
    # Between equal copies, the order in which they were named leaves no trace.
    best = min(
        copies,
        key=lambda part: (
            -len(part.finished),
            part.run.asked().size,
            part.run.date,
            part.run.model_dump_json(),
        ),
    )
    for other in copies:
        # One run may have played the same tasks under two names.
        if other.folder != best.folder and not best.holds(other):
            first, second = (
                f"{each.folder} ({counted(len(each.finished), each.kind.item)})" for each in (best, other)
            )
            raise InputError(
                f"{best} has two copies that differ, in {first} and in {second}. Name only one of them, or "
                "publish one in the other's place with --replace. To pool repeats, vary --seed."
            )
    return best


def parts_in(folder: RunFolder[H, R]) -> list[Part[H, R]]:
    return [Part(run, run.label, folder.path, folder) for run in folder.run.parts()]


def read_board(file: Path) -> Leaderboard:
    """A leaderboard.json of any format."""
    with file.open("rb") as opened:
        text = opened.read(min(file.stat().st_size, LONGEST_RECORD) + 1).removeprefix(codecs.BOM_UTF8)
    return parse(Leaderboard, upgraded_board(within_limits(text, file)), file)


def parts_on(leaderboard: Leaderboard, folder: Path) -> list[AnyPart]:
    """The parts that a leaderboard lists, each with its header as the run had it."""
    parts: list[AnyPart] = []
    for board in leaderboard.boards:
        tasks = tuple(read_data(Task, folder, board.tasks))
        for row in board.rows:
            for entry in row.runs:
                splits = {entry.split: SplitPlan.from_fields(entry, protocol=board.protocol, tasks=tasks)}
                run = Run.from_fields(board, entry, player=row.player, splits=splits)
                parts.append(
                    Part(run, row.model, folder, entry.games, board.limit, board.tasks, board.own_tasks)
                )
    for table in leaderboard.puzzles:
        parts += [Part(row.run, row.model, folder, row.answers, table.limit) for row in table.rows]
    return parts + [Part(each.probe, each.probe.label, folder, each.answers) for each in leaderboard.probes]
