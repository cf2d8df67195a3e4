"""What a name on a command line stands for: a run, a folder of runs or a leaderboard, or one player in it."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from harness.errors import InputError, some_of
from harness.leaderboard.folder import Datum, Mismatch, board_file, read_board, read_data
from harness.leaderboard.formats import counted, in_words
from harness.leaderboard.shapes import Board, DataFile, Entry, PublishedEpisode, PublishedPuzzle, Row
from harness.records import Header, Probe, ProbeAnswer, PuzzleAnswer, Puzzles, Run, SplitPlan, Task, digest
from harness.store.reader import GAMES, LAYOUTS, PROBES, PUZZLES, H, R, Stored, StoredRun

BOARDS_FIELD = re.compile(rb'"boards"\s*:\s*\[')
OPENING = 1 << 16  # bytes


@dataclass(frozen=True)
class Listed(Stored[H, R]):
    """A run as a leaderboard lists it, which for games is one split. `folder` is the leaderboard's."""

    header: H
    row: str
    shape: type[R]
    data: DataFile
    limit: int | None = None
    """Set where the leaderboard ranks on only its first tasks or puzzles."""

    @cached_property
    def run(self) -> H:
        return self.header

    @property
    def label(self) -> str:
        return self.row

    @property
    def records_path(self) -> Path:
        return self.folder / self.data.path

    def records(self) -> Iterator[R]:
        return _rows(self.shape, self.folder, self.data)


class Source(NamedTuple):
    path: Path
    games: list[StoredRun]
    puzzles: list[Stored[Puzzles, PuzzleAnswer]]
    probes: list[Stored[Probe, ProbeAnswer]]

    def need_games(self) -> list[StoredRun]:
        if not self.games:
            held = "puzzles" if self.puzzles else "a probe"
            raise InputError(
                f"{self.path} holds {held}, but no games. Give a folder that `harness run` wrote."
            )
        return self.games

    def need_one_player(self, runs: Sequence[Stored[Any, Any]], which: str = "", hint: str = "") -> None:
        """Its seeds may be several. `which` says how the runs were picked, and `hint` is another fix."""
        if len(names := self._names(runs)) > 1:
            raise InputError(
                f"{self.path} holds {len(names)} players{which}. Name one: {some_of(names)}.{hint}"
            )

    def of_player(self, label: str) -> "Source":
        def its(runs: Sequence[Stored[H, R]]) -> list[Stored[H, R]]:
            return [each for each in runs if label in (each.label, each.run.label, _keyed(each))]

        found = Source(self.path, its(self.games), its(self.puzzles), its(self.probes))
        if not (found.games or found.puzzles or found.probes):
            names = self._names(self.games or self.puzzles or self.probes)
            raise InputError(f"{self.path} has no player {label!r}. Name one of these: {some_of(names)}.")
        return found

    def as_ranked(self) -> "Source":
        """Each run of a leaderboard asks only for what the leaderboard's --limit leaves in."""
        games, puzzles = list(self.games), list(self.puzzles)
        for place, each in enumerate(games):
            if isinstance(each, Listed) and each.limit:
                splits = {name: plan.first(each.limit) for name, plan in each.run.splits.items()}
                games[place] = replace(each, header=each.run.but(splits=splits))
        for place, asked in enumerate(puzzles):
            if isinstance(asked, Listed) and asked.limit:
                puzzles[place] = replace(asked, header=asked.run.but(size=asked.limit))
        return self._replace(games=games, puzzles=puzzles)

    def _names(self, runs: Sequence[Stored[Any, Any]]) -> list[str]:
        """What to type for each player. A label that played on several graphs or under several rules needs a key."""
        players = list({player_key(each.run): each for each in runs}.values())
        labels, names = [each.label for each in players], []
        for each in players:
            is_shared = labels.count(each.label) > 1
            name = f"{self.path}:{_keyed(each) if is_shared else each.label}"
            name = f'"{name}"' if re.search(r"[^\w@%+=:,./\\-]", name) else name
            names.append(f"{name} ({_terms(each.run)})" if is_shared else name)
        return names


def open_source(name: str | Path) -> Source:
    path, label = path_and_label(name)
    source = Source(path, GAMES.find(path), PUZZLES.find(path), PROBES.find(path))
    if not (source.games or source.puzzles or source.probes):
        if (file := board_file(path)) is None:
            raise InputError(
                f"There is no run in {path}, and no leaderboard. "
                "Give a folder that `harness run` or `harness leaderboard` wrote, such as runs/."
            )
        source = _of_board(path, file)
    return source if label is None else source.of_player(label)


def games_in(names: Iterable[str | Path]) -> list[StoredRun]:
    """Each run once. Every name must hold one."""
    found = (stored for name in names for stored in open_source(name).need_games())
    return list({stored.records_path.resolve(): stored for stored in found}.values())


def limit_notes(runs: Iterable[Stored[Any, Any]], unit: str) -> tuple[str, ...]:
    """What `Source.as_ranked` has left out."""
    limits = {each.limit for each in runs if isinstance(each, Listed) and each.limit}
    return tuple(
        f"The leaderboard has --limit {limit}, so only its first {counted(limit, unit)} count here too."
        for limit in sorted(limits)
    )


def path_and_label(name: str | Path) -> tuple[Path, str | None]:
    """From PATH or PATH:LABEL. Either may hold colons, so the path is the longest beginning that exists."""
    text = os.path.expanduser(name)  # noqa: PTH111  # A Path would change the slashes of a label.
    exists = (
        os.path.exists
    )  # Unlike Path's, it does not raise for a label that is too long for a file's name.
    if not exists(text):
        drive = len(os.path.splitdrive(text)[0])
        for place in reversed(range(drive, len(text))):
            if text[place] == ":" and exists(text[:place]):
                return Path(text[:place]), text[place + 1 :]
    return Path(text), None


def is_source(name: str) -> bool:
    """False for any other file, such as one of someone's games, which may be JSON too."""
    path, _ = path_and_label(name)
    if not path.is_file():
        return path.is_dir()
    if board := board_file(path):
        with board.open("rb") as file:
            return bool(BOARDS_FIELD.search(file.read(OPENING)))
    return any(layout.find(path) for layout in LAYOUTS)


def player_key(run: Header) -> str:
    """The same for the runs whose results pool: the seeds of one player, on one graph and under one set of rules."""
    return digest(run.model_dump(include={"graph", "rules", "player"}))


def _keyed(stored: Stored[Any, Any]) -> str:
    return f"{stored.label}@{player_key(stored.run)[:6]}"


def _terms(run: Header) -> str:
    return f"{run.suite}, {in_words(run.rules)}" if isinstance(run, Run | Puzzles) else run.suite


def _of_board(path: Path, file: Path) -> Source:
    leaderboard, folder, source = read_board(file), file.parent, Source(path, [], [], [])
    for board in leaderboard.boards:
        tasks = tuple(_rows(Task, folder, board.tasks))
        for row in board.rows:
            for entry in row.runs:
                run = _run_of(board, row, entry, tasks)
                source.games.append(
                    Listed(GAMES, folder, run, row.model, PublishedEpisode, entry.games, board.limit)
                )
    for table in leaderboard.puzzles:
        source.puzzles.extend(
            Listed(PUZZLES, folder, each.run, each.model, PublishedPuzzle, each.answers, table.limit)
            for each in table.rows
        )
    for probe in leaderboard.probes:
        source.probes.append(
            Listed(PROBES, folder, probe.probe, probe.probe.label, ProbeAnswer, probe.answers)
        )
    return source


def _run_of(board: Board, row: Row, entry: Entry, tasks: tuple[Task, ...]) -> Run:
    def shared(shape: type[Run | SplitPlan]) -> dict[str, Any]:
        return {name: value for name, value in entry if name in shape.model_fields}

    plan = SplitPlan(**shared(SplitPlan), protocol=board.protocol, tasks=tasks)
    return Run(
        **shared(Run),
        graph=board.graph,
        player=row.player,
        rules=board.rules,
        splits={entry.split: plan},
    )


def _rows(shape: type[Datum], folder: Path, data: DataFile) -> Iterator[Datum]:
    try:
        yield from read_data(shape, folder, data)
    except Mismatch as mismatch:
        raise InputError(f"In {folder}, {mismatch}. Restore the leaderboard's data/ folder.") from None
