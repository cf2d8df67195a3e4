"""A JSON Lines file that only grows, and survives being cut at any byte."""

import asyncio
import json
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Generic

from pydantic import BaseModel

from harness.errors import DamagedRecordError, InputError
from harness.files import LONGEST_RECORD, Shape, parse, replacing_file

BOM = b"\xef\xbb\xbf"
LEAST_REST, MOST_REST = 0.005, 0.25  # seconds between flushes: the slower the disk, the longer


def read_lines(shape: type[Shape], path: Path) -> Iterator[Shape]:
    """Every whole record. A torn last line is passed over; damage anywhere else is an error."""
    return (record for record, _ in _scan(shape, path))


def _scan(shape: type[Shape], path: Path, start: int = 0, first: int = 1) -> Iterator[tuple[Shape, int]]:
    """Each record, with the offset at which its line ends. The line at `start` has the number `first`."""
    if not path.exists():
        return
    with path.open("rb") as file:
        end, lines = file.seek(start), iter(lambda: file.readline(LONGEST_RECORD + 1), b"")
        for number, line in enumerate(lines, first):
            if len(line) > LONGEST_RECORD:
                raise DamagedRecordError(
                    f"{path}, line {number}, is over {LONGEST_RECORD >> 20} MB. Restore it from a copy."
                )
            end += len(line)
            line = line.removeprefix(BOM)
            if line.strip():
                try:
                    yield parse(shape, line, f"{path}, line {number},"), end
                except InputError:
                    if _is_json(line) or any(rest.strip() for rest in lines):
                        raise


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    except RecursionError:  # No record is that deep, so no kill left this.
        return True
    return True


class Tail(Generic[Shape]):
    """Reads a file that another process appends to, each record once. It keeps no file open."""

    def __init__(self, shape: type[Shape], path: Path) -> None:
        self._shape, self._path = shape, path
        self._end = self._count = 0
        self._mark = (0, b"")

    def fresh(self) -> Iterator[tuple[int, Shape]]:
        """The records since the last call, each with the offset that `at` takes."""
        number, _ = self._read_mark()  # It is taken first, since the file may be replaced while it is read.
        try:
            for record, end in _scan(self._shape, self._path, self._end, self._count + 1):
                yield self._end, record
                self._end, self._count = end, self._count + 1
        finally:
            self._mark = number, self._read_mark()[1]

    def at(self, offset: int) -> Shape:
        for record, _ in _scan(self._shape, self._path, offset):
            return record
        raise InputError(f"{self._path} has changed. Try again.")

    def is_replaced(self) -> bool:
        """Whether what was read is no longer the file's beginning."""
        return self._end > 0 and self._read_mark() != self._mark

    def _read_mark(self) -> tuple[int, bytes]:
        """What tells this file from its replacement: its inode, which may be reused, and the last bytes read."""
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            start = file.seek(max(self._end - 256, 0))
            return os.fstat(file.fileno()).st_ino, file.read(self._end - start)
        return 0, b""


class LineLog:
    """A JSON Lines file that is open for appending. Read `recover` to its end before the first `append`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = -1
        self._size = self._synced = 0
        self._next_flush = 0.0

    def recover(self, shape: type[Shape]) -> Iterator[Shape]:
        """Every whole record. What follows the last one is then cut off."""
        end = 0
        for record, end in _scan(shape, self.path):  # noqa: B007
            yield record
        with self.path.open("a+b") as file:
            if file.seek(0, os.SEEK_END) > end:
                file.truncate(end)
            file.seek(max(end - 1, 0))
            if file.read(1) not in (b"", b"\n"):
                file.write(b"\n")
        self._open()

    def append(self, record: BaseModel, terse: bool = False) -> None:
        """Write a line, which then survives the death of the process. `sync` covers a power cut."""
        line = record.model_dump_json(exclude_defaults=terse).encode() + b"\n"
        try:
            written = 0
            while written < len(line):
                written += os.write(self._file, line[written:])
        except OSError as error:
            try:
                os.ftruncate(self._file, self._size)
            except OSError:
                self.close()  # so that half a line stays the last line
            raise OSError(error.errno, error.strerror, str(self.path)) from None
        self._size += len(line)

    async def sync(self) -> None:
        """Wait until all that is written is on the disk. Callers close in time share one flush.

        The flush blocks the event loop: a thread's turn at the interpreter would take far longer.
        """
        wanted = self._size
        if (wait := self._next_flush - time.monotonic()) > 0:
            await asyncio.sleep(wait)
        if self._synced < wanted:
            began = time.monotonic()
            os.fsync(self._file)
            self._synced, now = self._size, time.monotonic()
            self._next_flush = now + min(max(LEAST_REST, 4 * (now - began)), MOST_REST)

    def rewrite(self, records: Iterable[BaseModel], terse: bool = False) -> None:
        with replacing_file(self.path) as file:
            file.writelines(
                record.model_dump_json(exclude_defaults=terse).encode() + b"\n" for record in records
            )
            self.close()  # Windows replaces no open file
        self._open()

    def close(self) -> bool:
        """Flush and close the file. Returns False if what was written may not have reached the disk."""
        file, self._file = self._file, -1
        with suppress(OSError):
            try:
                os.fsync(file)
            finally:
                os.close(file)
            return True
        return False

    def _open(self) -> None:
        self._file = os.open(self.path, os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0))
        self._size = self._synced = os.fstat(self._file).st_size
