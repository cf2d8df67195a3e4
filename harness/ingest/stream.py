"""Read a file from start to end. Its ending tells how it is compressed."""

import gzip
import io
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
from fsspec.compression import compr
from fsspec.implementations.zip import ZipFileSystem
from fsspec.utils import infer_compression

from harness.errors import InputError
from harness.files import detect_encoding, not_text
from harness.graph.meter import meter
from harness.ingest.damage import CHECK_ENDING, reading

BLOCK = 4 << 20
HEAD = 1 << 16
MAX_LINE = 64 << 20
MAX_STREAMED_BYTES = 256 << 30
MAX_UNPACKED_BYTES = 16 << 30  # of an archive, or of a file that is unpacked to disk
TAR_ENDING = re.compile(r"\.(tar(\.(gz|bz2|xz|zst))*|tgz)$", re.IGNORECASE)
PADDING = "\x1a\0"  # Old programs fill up the end of a file with these.
MOJIBAKE = re.compile("[Â-Å][\xa0-\xbf]|â€")  # how UTF-8 looks when it is read as Windows-1252
GZIP_START = b"\x1f\x8b"


class Stream:
    """A file that is unpacked as it is read, up to `max_bytes`."""

    def __init__(self, path: Path, max_bytes: int | None = None) -> None:
        self.path = path
        self._max_bytes = max_bytes or MAX_STREAMED_BYTES
        self._max_line = max_bytes or MAX_LINE  # A file that is held whole may be one line of JSON.
        with reading(path, CHECK_ENDING), self._open() as (raw, file):
            self.is_compressed = file is not raw
            self.head: bytes = file.read(HEAD)
            """Its first bytes, unpacked."""

    @cached_property
    def encoding(self) -> str:
        """Told from the first part that is not ASCII, which may lie gigabytes into the file."""
        with self._open() as (_, file):
            for _ in range(0, self._max_bytes, HEAD):
                sample = file.read(HEAD)
                if not (sample and sample.isascii()):
                    break
            # The sample must not end inside a character, of UTF-8 or of UTF-16.
            sample += file.readline(MAX_LINE)
            if len(sample) % 2:
                sample += b" "
        return detect_encoding(sample, self.path)

    def text(self) -> Iterator[tuple[int, str]]:
        """Blocks of whole lines, each with its first line's number. A byte that does not fit is an error."""
        number = 1
        for block in self.blocks(self.encoding):
            if block.rstrip("\n").endswith(tuple(PADDING)):
                block = block.rstrip(PADDING + "\n") + "\n"
            if "\0" in block:
                raise not_text(self.path)
            if (stray := self._first_stray(block)) is not None:
                line = number + block.count("\n", 0, stray)
                raise InputError(
                    f"{self.path}, line {line:,}, is not in the encoding of the rest ({self.encoding}). "
                    "Save the whole file as UTF-8."
                )
            # Files that were joined have a byte-order mark each.
            yield number, block.lstrip("\ufeff").replace("\n\ufeff", "\n")
            number += block.count("\n")

    def _first_stray(self, block: str) -> int | None:
        """The place of the first character that came from another encoding."""
        if self.encoding == "cp1252" and (mojibake := MOJIBAKE.search(block)):
            return mojibake.start()
        try:
            block.encode()
        except UnicodeEncodeError as error:
            return error.start
        return None

    def blocks(self, encoding: str) -> Iterator[str]:
        """Whole lines, with \\n for every line end. A byte that does not fit becomes a lone surrogate."""
        with self._open() as (raw, file), self._meter() as progress:
            text = io.TextIOWrapper(file, encoding, "surrogateescape")
            size = 0
            while block := text.read(BLOCK):
                rest_of_line = text.readline(self._max_line)
                size += len(block) + len(rest_of_line)
                check_size(self.path, size, self._max_bytes)
                if len(rest_of_line) == self._max_line:
                    raise InputError(
                        f"{self.path} has a line of over {MAX_LINE >> 20} MiB, the limit. Check the file."
                    )
                progress(raw.tell())
                yield block + rest_of_line

    @contextmanager
    def on_disk(self) -> Iterator[Path]:
        """An unpacked copy, for a format that is not read from start to end."""
        if not self.is_compressed:
            yield self.path
            return
        with tempfile.TemporaryDirectory() as scratch:
            unpacked = Path(scratch, "unpacked")
            with self._open() as (raw, file), self._meter() as progress, unpacked.open("wb") as copy:
                while chunk := file.read(BLOCK):
                    copy.write(chunk)
                    check_size(self.path, copy.tell(), MAX_UNPACKED_BYTES)
                    progress(raw.tell())
            yield unpacked

    def _meter(self) -> AbstractContextManager[Callable[[int], None]]:
        return meter(f"Reading {self.path.name}", self.path.stat().st_size)

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, Any]]:
        """The file as it is on disk, and its contents."""
        with ExitStack() as stack:
            raw = stack.enter_context(self.path.open("rb"))
            file: Any = raw
            name = self.path.name
            if is_zip(self.path):
                archive = ZipFileSystem(raw)
                [name] = _files_in(archive)
                file = stack.enter_context(archive.open(name))
            for ending in reversed(name.lower().replace(".tgz", ".tar.gz").split(".")[1:]):
                if ending == "zst":  # fsspec would need another package for it
                    file = io.BufferedReader(pa.CompressedInputStream(file, "zstd"))
                elif ending != "zip" and (compression := infer_compression(f"file.{ending}")):
                    file = compr[compression](file, mode="rb")
                else:
                    break
                stack.enter_context(file)
            # WikiLinkGraphs may arrive gzipped twice, under one .gz.
            if isinstance(file, gzip.GzipFile) and file.peek(2).startswith(GZIP_START):
                file = stack.enter_context(gzip.open(file))
            yield raw, file


def is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def is_archive(path: Path) -> bool:
    """Whether this is a tar, or a zip of several files. A zip of one is only a compressed file."""
    if not is_zip(path):
        return bool(TAR_ENDING.search(path.name))
    with reading(path, CHECK_ENDING), path.open("rb") as file:
        return len(_files_in(ZipFileSystem(file))) != 1


def _files_in(archive: ZipFileSystem) -> list[str]:
    return [name for name in archive.find("") if not name.startswith("__MACOSX")]


def check_size(place: object, size: int, limit: int) -> None:
    if size > limit:
        shown = f"{limit >> 30} GiB" if limit >> 30 else f"{limit >> 20} MiB"
        raise InputError(f"{place} unpacks to over {shown}, the limit. Give a part of it.")
