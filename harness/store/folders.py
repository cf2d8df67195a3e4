"""Finding and reading run folders. Reading is safe while the run is going on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic

from harness.errors import DamagedRecordError, InputError
from harness.files import load
from harness.records import Key, Launch
from harness.store.kinds import KINDS, LAUNCH, H, Kind, R
from harness.store.lines import Tail, read_lines


@dataclass(frozen=True)
class RunFolder(Generic[H, R]):
    """The folder of one run, of any kind of work."""

    kind: Kind[H, R]
    path: Path

    @cached_property
    def run(self) -> H:
        return load(self.kind.header, self.path / self.kind.header_file)

    def launch(self) -> Launch | None:
        return load(Launch, self.path / LAUNCH) if (self.path / LAUNCH).exists() else None

    @property
    def pending(self) -> int:
        asked = self.run.asked()
        return asked.size - sum(key in asked for key in self.offsets)

    @property
    def records_path(self) -> Path:
        return self.path / self.kind.records_file

    def records(self) -> Iterator[R]:
        """Stream every record, in the order in which they finished."""
        return (self.run.priced(each) for each in read_lines(self.kind.record, self.records_path))

    @cached_property
    def offsets(self) -> dict[Key, int]:
        """Where each record stands in the file."""
        found: dict[Key, int] = {}
        for offset, record in Tail(self.kind.record, self.records_path).fresh():
            if found.setdefault(record.key, offset) != offset:
                raise self.holds_twice(record.key)
        return found

    def records_of(self, keys: Iterable[Key]) -> Iterator[R]:
        """Stream these finished items, in this order."""
        file = Tail(self.kind.record, self.records_path)
        return (self.run.priced(file.at(self.offsets[key])) for key in keys)

    def holds_twice(self, key: Key) -> DamagedRecordError:
        return DamagedRecordError(f"{self.records_path} holds {key[1]} twice. Delete one of the two lines.")


def find_folders(path: Path, kinds: Sequence[Kind[Any, Any]] = KINDS) -> list[RunFolder[Any, Any]]:
    """The runs at `path`, which is a run, a file of one, or a folder of runs."""
    found = []
    for kind in kinds:
        is_its_file = path.name in (kind.header_file, kind.records_file) and path.is_file()
        folder = path.parent if is_its_file else path
        folder = folder.resolve() if folder.name in ("", "..") else folder  # A run goes by its folder's name.
        headers = [*folder.glob(kind.header_file)] or sorted(folder.glob(f"*/{kind.header_file}"))
        found += [RunFolder(kind, header.parent) for header in headers]
    return found


def runs_at(path: Path) -> list[RunFolder[Any, Any]]:
    """The runs at `path`, of which there must be one."""
    if not (folders := find_folders(path)):
        cause = f"There is no run directly in {path}" if path.exists() else f"There is no such folder: {path}"
        raise InputError(f"{cause}. Give the folder that was a command's --out, such as runs.")
    return folders
