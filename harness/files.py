"""Files and folders that are either whole or absent, and where the harness keeps its downloads."""

import gc
import hashlib
import io
import math
import os
import shutil
import tempfile
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeVar

import platformdirs
from filelock import FileLock
from pydantic import BaseModel, ValidationError

from harness.errors import DamagedRecordError, InputError, explain

Shape = TypeVar("Shape", bound=BaseModel)

WAITS = (0.01, 0.05, 0.2, 0.5, 1.0) if os.name == "nt" else ()  # seconds
LONGEST_RECORD = 128 << 20  # bytes
MAX_ERRORS = 1000  # that are looked at, in one record: listing millions would fill the memory
ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # in order of preference


def home() -> Path:
    """The folder for suites, downloads and caches."""
    return Path(
        os.environ.get("HARNESS_HOME") or platformdirs.user_cache_dir("wikirace-harness")
    ).expanduser()


def move(path: Path, place: Path) -> None:
    """Rename a file or a folder. Windows refuses while anything in it is open, as when a virus scanner looks."""
    for wait in WAITS:
        with suppress(PermissionError):
            path.replace(place)
            return
        gc.collect()  # An array that is no longer used keeps its file mapped until it is collected.
        time.sleep(wait)
    path.replace(place)


@contextmanager
def replacing_file(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block ends without an error."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        move(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def parse(shape: type[Shape], data: bytes | str, place: object) -> Shape:
    """Read stored JSON, or say where and how it is damaged."""
    try:
        return shape.model_validate_json(data)
    except ValidationError as error:
        count = error.error_count()
        if count > MAX_ERRORS:
            raise DamagedRecordError(
                f"{place} is damaged ({count:,} wrong values). Restore it from a copy."
            ) from None
        if any(problem["loc"] == ("version",) for problem in error.errors()):
            raise InputError(f"{place} has a newer format. Upgrade wikirace-harness to open it.") from None
        raise DamagedRecordError(f"{place} is damaged ({explain(error)}). Restore it from a copy.") from None


def load(shape: type[Shape], path: Path) -> Shape:
    return parse(shape, path.read_bytes().removeprefix(b"\xef\xbb\xbf"), path)


def save(record: BaseModel, path: Path) -> None:
    with replacing_file(path) as file:
        file.write(record.model_dump_json(indent=2).encode() + b"\n")


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """An empty folder that takes the place of `path` once the block ends without an error.

    By then no `Graph` of either folder may be left in use: Windows renames no folder with a mapped file.
    """
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    staging = path.with_name(f".{path.name}.staging")
    draft, old = staging / "new", staging / "old"
    lock = Path(tempfile.gettempdir(), f"harness-{_fingerprint(path)}.lock")
    with FileLock(lock):
        if old.exists() and not path.exists():  # a kill came between the two renames below
            move(old, path)
        shutil.rmtree(staging, ignore_errors=True)
        draft.mkdir(parents=True)
        try:
            yield draft
            if path.exists():
                move(path, old)
            move(draft, path)
        except BaseException as error:
            _release_frames(error)
            raise
        finally:
            if old.exists() and not path.exists():
                move(old, path)
            shutil.rmtree(staging, ignore_errors=True)
            with suppress(OSError):  # Windows refuses, and there filelock deletes it.
                lock.unlink()


def _release_frames(error: BaseException | None) -> None:
    """Clear an error's frames. Their variables keep files mapped, which Windows would then not delete."""
    while error is not None:
        traceback.clear_frames(error.__traceback__)
        error = error.__context__
    gc.collect()


def _fingerprint(path: Path) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:16]


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def detect_encoding(data: bytes, place: object) -> str:
    """The first of `ENCODINGS` that fits the bytes. UTF-16 needs its byte-order mark."""
    from charset_normalizer import from_bytes

    # The library's own ranking takes some valid UTF-8 for Windows-1252, so it only says which ones fit.
    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    if not matches:
        raise not_text(place)
    return min((match.encoding for match in matches), key=ENCODINGS.index)


def not_text(place: object) -> InputError:
    return InputError(
        f"{place} is not text in UTF-8, Windows-1252 or UTF-16 with a byte-order mark. "
        "Save it as UTF-8 text, or if it is compressed, give it its ending, such as .gz."
    )


def read_text(path: Path) -> str:
    return decode_text(path.read_bytes(), path)


def decode_text(data: bytes, place: object) -> str:
    """Text as people save it, with \\n for every line end. `place` names the file in an error."""
    text = io.TextIOWrapper(io.BytesIO(data), detect_encoding(data, place)).read()
    if "\0" in text:
        raise not_text(place)
    return text.removeprefix("\ufeff")
