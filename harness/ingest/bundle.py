"""Find files by name in a folder, a zip or a tar. No name in an archive becomes a path on disk."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO

from fsspec import AbstractFileSystem
from fsspec.implementations.dirfs import DirFileSystem
from fsspec.implementations.tar import TarFileSystem
from fsspec.implementations.zip import ZipFileSystem

from harness.errors import InputError
from harness.ingest.damage import reading
from harness.ingest.stream import MAX_UNPACKED_BYTES, TAR_ENDING, Stream, check_size, is_zip


class Bundle:
    """A folder or an archive, whose files are known by their names at any depth."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise InputError(f"{path} does not exist. Give an archive or a folder.")
        self.path = path
        with reading(path), self._file_system() as files:
            if isinstance(files, TarFileSystem):  # Its `find` lists links too, and fails on an absolute name.
                members = [member.name for member in files.tar if member.isfile()]
            else:
                members = list(filter(files.isfile, files.find("")))
        # Where a name occurs twice, the shallowest one counts.
        members.sort(key=lambda member: (member.count("/"), member), reverse=True)
        self._members = {PurePosixPath(member).name: member for member in members}

    def __contains__(self, name: str) -> bool:
        return name in self._members

    def files(self, *names: str) -> list[Path]:
        """The files on disk that hold these members."""
        return [self.path / self._members[name] for name in names] if self.path.is_dir() else [self.path]

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        if name not in self:
            raise InputError(f"{self.path} holds no {name}. Give the original archive, or its folder.")
        place = f"{name} in {self.path}"
        with reading(place), self._file_system() as files:
            check_size(place, files.size(self._members[name]), MAX_UNPACKED_BYTES)
            with files.open(self._members[name]) as file:
                yield file

    def read_all(self, ending: str, max_bytes: int) -> Iterator[tuple[str, bytes]]:
        """The name and the first `max_bytes` of every file with this ending."""
        with reading(self.path), self._file_system() as files:
            for name, member in self._members.items():
                if name.endswith(ending):
                    with files.open(member) as file:
                        yield name, file.read(min(max_bytes, files.size(member)))

    @contextmanager
    def _file_system(self) -> Iterator[AbstractFileSystem]:
        """Opened for each use, since Windows deletes no download that is still open."""
        if self.path.is_dir():
            yield DirFileSystem(str(self.path.resolve()), target_protocol="file")
        elif is_zip(self.path):
            with self.path.open("rb") as file:
                yield ZipFileSystem(file)
        elif TAR_ENDING.search(self.path.name):
            # Unpacking it whole checks its size and its checksum, and makes seeking cheap.
            with Stream(self.path).on_disk() as tar, tar.open("rb") as file:
                yield TarFileSystem(file)
        else:
            raise InputError(f"{self.path} is not named as an archive. Give it its ending: .zip or .tar.gz.")
