"""The one reader of results. A name stands for a run, a folder of runs or a leaderboard, or for one player in it."""

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from harness.errors import InputError, some_of
from harness.leaderboard.folder import board_file
from harness.leaderboard.formats import counted, in_words
from harness.records import Header, Puzzles, Run, digest
from harness.store.folders import find_folders
from harness.store.kinds import GAMES, PUZZLES, H, Kind, R
from harness.store.parts import AnyPart, Part, distinct, parts_in, parts_on, read_board

BOARDS_FIELD = re.compile(rb'"boards"\s*:\s*\[')
OPENING = 1 << 16  # bytes


class Source(NamedTuple):
    """All that one name stands for. Copies of a run are not yet told apart: `distinct` does that."""

    path: Path
    parts: list[AnyPart]

    def of(self, kind: Kind[H, R]) -> list[Part[H, R]]:
        return [part for part in self.parts if part.kind is kind]

    def need_games(self) -> list[AnyPart]:
        if not self.of(GAMES):
            held = "puzzles" if self.of(PUZZLES) else "a probe"
            raise InputError(
                f"{self.path} holds {held}, but no games. Give a folder that `harness run` wrote."
            )
        return self.of(GAMES)

    def need_one_player(self, parts: Sequence[AnyPart], which: str = "", hint: str = "") -> None:
        """Refuse parts of several players. `which` says how they were picked, and `hint` is another fix."""
        names = self._names(parts)
        if len(names) > 1:
            raise InputError(
                f"{self.path} holds {len(names)} players{which}. Name one: {some_of(names)}.{hint}"
            )

    def of_player(self, label: str) -> "Source":
        found = [part for part in self.parts if is_called(label, part.run, part.label)]
        if not found:
            names = self._names(self.of(GAMES) or self.parts)
            raise InputError(f"{self.path} has no player {label!r}. Name one of these: {some_of(names)}.")
        return Source(self.path, found)

    def as_ranked(self, limit: int | None = None) -> "Source":
        return Source(self.path, [part.as_ranked(limit) for part in self.parts])

    def _names(self, parts: Sequence[AnyPart]) -> list[str]:
        """What to type for each player. A label that played on several graphs or under several rules needs a key."""
        players = {player_key(part.run): part for part in parts}.values()
        labels, names = [part.label for part in players], []
        for part in players:
            is_shared = labels.count(part.label) > 1
            name = f"{self.path}:{_keyed(part.run, part.label) if is_shared else part.label}"
            name = f'"{name}"' if re.search(r"[^\w@%+=:,./\\-]", name) else name
            names.append(f"{name} ({_terms(part)})" if is_shared else name)
        return names


def open_source(name: str | Path) -> Source:
    path, label = path_and_label(name)
    if folders := find_folders(path):
        parts = [part for folder in folders for part in parts_in(folder)]
    elif file := board_file(path):
        parts = parts_on(read_board(file), file.parent)
    else:
        raise nothing_in(path)
    return Source(path, parts) if label is None else Source(path, parts).of_player(label)


def read_parts(names: Iterable[str | Path]) -> list[AnyPart]:
    """Every part that the names stand for, each once, in the order of their labels."""
    parts = distinct(part for name in names for part in open_source(name).parts)
    return sorted(parts, key=lambda part: (part.run.label, part.run.seed, part.run.hash))


def nothing_in(path: Path) -> InputError:
    cause = (
        f"There is no run in {path}, and no leaderboard"
        if path.exists()
        else f"There is no such folder: {path}"
    )
    return InputError(
        f"{cause}. Give a folder that `harness run` or `harness leaderboard` wrote, such as runs/."
    )


def limit_notes(parts: Iterable[AnyPart]) -> tuple[str, ...]:
    """Sentences on what `as_ranked` has left out."""
    limits = {(part.limit, "task" if part.kind is GAMES else "puzzle") for part in parts if part.limit}
    return tuple(
        f"The leaderboard has --limit {limit}, so only its first {counted(limit, unit)} count here too."
        for limit, unit in sorted(limits)
    )


def path_and_label(name: str | Path) -> tuple[Path, str | None]:
    """The two halves of PATH:LABEL. Either may hold colons, so the path is the longest beginning that exists."""
    # A Path would change the slashes of a label, and raise for one that is too long for a file's name.
    text = os.path.expanduser(name)  # noqa: PTH111
    if not os.path.exists(text):  # noqa: PTH110
        drive = len(os.path.splitdrive(text)[0])
        for place in reversed(range(drive, len(text))):
            if text[place] == ":" and os.path.exists(text[:place]):  # noqa: PTH110
                return Path(text[:place]), text[place + 1 :]
    return Path(text), None


def is_source(name: str) -> bool:
    """Whether `open_source` is the reader for it. A file of someone else's games may be JSON too."""
    path, _ = path_and_label(name)
    if not path.is_file():
        return path.is_dir()
    if board := board_file(path):
        with board.open("rb") as file:
            return bool(BOARDS_FIELD.search(file.read(OPENING)))
    return bool(find_folders(path))


def is_called(name: str, run: Header, label: str) -> bool:
    """Whether the LABEL of PATH:LABEL names this run, which the tables call `label`."""
    return name in (label, run.label, _keyed(run, label))


def player_key(run: Header) -> str:
    """A hash that is equal for the seeds of one player, on one graph and under one set of rules."""
    return digest(run.identity() | {"seed": None})


def _keyed(run: Header, label: str) -> str:
    return f"{label}@{player_key(run)[:6]}"


def _terms(part: AnyPart) -> str:
    """What tells players of one label apart. Where only their servers or their code differ, the folder does."""
    run = part.run
    terms = f"{run.suite}, {in_words(run.rules)}" if isinstance(run, Run | Puzzles) else run.suite
    return f"{terms}, in {part.folder}"
