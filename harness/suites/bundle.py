"""Find files by name in a folder, a zip or a tar, without unpacking anything to disk."""

import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from harness.records import InputError

MAX_UNPACKED_BYTES = 16 << 30

# What the standard library and numpy raise for a file that is cut short or is not what its name says.
DAMAGE = (EOFError, OSError, ValueError, KeyError, tarfile.TarError, zipfile.BadZipFile, zlib.error)


class Bundle:
    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"{path} does not exist. Give an archive or a folder.")
        self.path = path
        with reading(path):
            members = self._list()
        # Where a name occurs twice, the shallowest one counts.
        ordered = sorted(members, key=lambda member: (member.count("/"), member), reverse=True)
        self._members = {PurePosixPath(member).name: (member, members[member]) for member in ordered}

    def __contains__(self, name: str) -> bool:
        return name in self._members

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        if name not in self:
            raise InputError(f"{self.path} holds no {name}. Give the original archive, or its folder.")
        member, size = self._members[name]
        if size > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{name} in {self.path} unpacks to over {MAX_UNPACKED_BYTES >> 30} GiB, the limit."
            )
        with reading(f"{name} in {self.path}"):
            if self.path.is_dir():
                with (self.path / member).open("rb") as file:
                    yield file
            elif zipfile.is_zipfile(self.path):
                with zipfile.ZipFile(self.path) as archive, archive.open(member) as zipped:
                    yield zipped
            else:
                with tarfile.open(self.path) as tar:
                    packed = tar.extractfile(member)
                    assert packed is not None
                    yield packed

    def _list(self) -> dict[str, int]:
        if self.path.is_dir():
            files = [path for path in self.path.rglob("*") if path.is_file()]
            return {path.relative_to(self.path).as_posix(): path.stat().st_size for path in files}
        if zipfile.is_zipfile(self.path):
            with zipfile.ZipFile(self.path) as archive:
                return {member.filename: member.file_size for member in archive.infolist()}
        if not tarfile.is_tarfile(self.path):
            raise ValueError("it is no zip or tar archive")
        with tarfile.open(self.path) as tar:
            return {member.name: member.size for member in tar if member.isfile()}


@contextmanager
def reading(place: object) -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise InputError(f"Could not read {place} ({error}). Get a whole copy and try again.") from None
