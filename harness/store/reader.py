"""Reading run folders. Format 1 needs no migration: each field that it lacks reads as its default."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from harness.errors import InputError
from harness.files import load
from harness.records import Episode, Finished, Header, Probe, ProbeAnswer, PuzzleAnswer, Puzzles, Run
from harness.store.lines import read_lines

JOURNAL, BATCHES = "journal.jsonl", "batches.json"

H = TypeVar("H", bound=Header)
R = TypeVar("R", bound=Finished)


@dataclass(frozen=True)
class Layout(Generic[H, R]):
    """The files of one kind of run: a header, and a record for each finished item."""

    header: type[H]
    header_file: str
    record: type[R]
    records_file: str
    suffix: str = ""
    """Tells the kind in a folder's name."""

    def find(self, path: Path) -> list["Stored[H, R]"]:
        """`path` is a run, a file of one, or a folder of runs."""
        folder = (
            path.parent if path.name in (self.header_file, self.records_file) and path.is_file() else path
        )
        headers = [*folder.glob(self.header_file)] or sorted(folder.glob(f"*/{self.header_file}"))
        return [Stored(self, header.parent) for header in headers]

    def find_all(self, paths: Iterable[Path]) -> list["Stored[H, R]"]:
        """Each run once."""
        return list(
            {stored.folder.resolve(): stored for path in paths for stored in self.find(path)}.values()
        )


@dataclass(frozen=True)
class Stored(Generic[H, R]):
    layout: Layout[H, R]
    folder: Path

    @cached_property
    def run(self) -> H:
        return load(self.layout.header, self.folder / self.layout.header_file)

    @property
    def label(self) -> str:
        return self.run.label

    @property
    def records_path(self) -> Path:
        return self.folder / self.layout.records_file

    def records(self) -> Iterator[R]:
        """Streams them in the order in which they finished. Safe while the run is going on."""
        return read_lines(self.layout.record, self.records_path)


GAMES = Layout(Run, "run.json", Episode, "episodes.jsonl")
PROBES = Layout(Probe, "probe.json", ProbeAnswer, "answers.jsonl", "-probe")
PUZZLES = Layout(Puzzles, "puzzles.json", PuzzleAnswer, "puzzles.jsonl", "-puzzles")
LAYOUTS: tuple[Layout[Any, Any], ...] = (GAMES, PROBES, PUZZLES)
FILE_NAMES = {
    JOURNAL,
    BATCHES,
    *(name for layout in LAYOUTS for name in (layout.header_file, layout.records_file)),
}

StoredRun = Stored[Run, Episode]


def find_runs(paths: Iterable[Path]) -> list[StoredRun]:
    """The runs of games. Each path must hold one."""
    paths = list(paths)
    for path in paths:
        if not GAMES.find(path) and PUZZLES.find(path):
            raise InputError(f"{path} holds puzzles, but no games. Give a folder that `harness run` wrote.")
        if not GAMES.find(path):
            raise InputError(
                f"There is no run in {path}. Give a folder that `harness run` wrote, such as runs/."
            )
    return GAMES.find_all(paths)
