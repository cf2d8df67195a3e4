"""A run folder that is open for writing."""

import errno
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Generic

from filelock import FileLock, Timeout

from harness.errors import InputError
from harness.files import save
from harness.records import FORMAT, Key, Launch
from harness.store.folders import RunFolder
from harness.store.kinds import FILE_NAMES, LAUNCH, H, R, kind_of
from harness.store.lines import LineLog

LOCK = ".lock"


class Writer(Generic[H, R]):
    """Appends a run's records and keeps its header.

    Making one locks the folder, and `close` must follow. Read `recover` to its end before the first `add`.
    """

    def __init__(self, folder: Path, asked: H) -> None:
        """`asked` is the run as this command wants it."""
        self.folder, self._asked = folder, asked
        self._stored: RunFolder[H, R] = RunFolder(kind_of(asked), folder)
        self._header_path = folder / self._stored.kind.header_file
        self._log = LineLog(self._stored.records_path)
        self.finished: set[Key] = set()
        self.last: Key | None = None
        self.run = asked
        self._before: H | None = None
        self._launch_before: Launch | None = None
        folder.mkdir(parents=True, exist_ok=True)
        # The system frees this lock when its process dies, however it dies. A reader holds it for a moment.
        self._lock = FileLock(folder / LOCK, timeout=0.5, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise InputError(
                f"Another process is playing {folder}. Wait for it, or stop it first. "
                f"If it has died on another machine, delete {folder / LOCK}."
            ) from None
        except OSError as error:
            if error.errno not in (errno.ENOLCK, errno.ENOTSUP):
                raise
            raise InputError(f"The file system of {folder} has no locks. Choose another --out.") from None

    def recover(self) -> Iterator[R]:
        """The records so far."""
        asked = self._asked
        if self._header_path.exists():
            self.run = self._before = self._stored.run
        if self.run.hash != asked.hash or self.run.clashes(asked):
            raise InputError(f"Another process has just started a different run in {self.folder}. Try again.")
        for record in self._log.recover(self._stored.kind.record):
            if record.key in self.finished:
                raise self._stored.holds_twice(record.key)
            self.finished.add(record.key)
            self.last = record.key
            yield record
        self._save(self.run.widened(asked).replace(suite_folder=asked.suite_folder, price=asked.price))

    def update(self, **changes: object) -> None:
        self._save(self.run.replace(**changes))

    def launched(self, launch: Launch) -> None:
        """Store how this command plays the run. One that asks for only a part of it leaves the rest capped."""
        with suppress(InputError):  # A damaged one is replaced.
            self._launch_before = self._stored.launch()
        before, is_part = self._launch_before, self._asked.asked().size < self.run.asked().size
        if before and is_part and launch.max_cost is None:
            launch = launch.replace(max_cost=before.max_cost, shares_cap=before.shares_cap)
        save(launch, self.folder / LAUNCH)

    def add(self, record: R) -> None:
        self._log.append(record)
        self.finished.add(record.key)
        self.last = record.key

    def flush(self) -> bool:
        """Ends the writing. False if the records may not have reached the disk."""
        return self._log.close()

    def undo(self, is_empty: bool) -> None:
        """For a command that was a mistake: put back the plan that it widened, or remove the folder that it made."""
        if is_empty and not self.finished:
            self.close()
            for name in (*FILE_NAMES, LOCK):
                (self.folder / name).unlink(missing_ok=True)
            with suppress(OSError):
                self.folder.rmdir()
            return
        if self._launch_before:
            save(self._launch_before, self.folder / LAUNCH)
        if self._before is not None and self._before != self.run:
            self._save(self._before.replace(check=self.run.check, constraint=self.run.constraint))

    def close(self) -> None:
        self._log.close()
        self._lock.release()

    def _save(self, run: H) -> None:
        if run != self.run or not self._header_path.exists():
            run = run.replace(version=FORMAT)
            save(run, self._header_path)
            self.run = run
