"""The published folder. Data files are named by their contents, so that new ones never spoil an old board."""

import gzip
import hashlib
import math
import re
import shutil
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

from harness.errors import DamagedRecordError, InputError
from harness.files import LONGEST_RECORD, move, parse
from harness.leaderboard.shapes import DataFile, PublishedPuzzle
from harness.records import FORMAT, Finished, ProbeAnswer, Record, Task

JSON, CSV, JSON_LINES = "leaderboard.json", "leaderboard.csv", "leaderboard.jsonl"
PUZZLES_CSV, PUZZLES_JSON_LINES = "leaderboard-puzzles.csv", "leaderboard-puzzles.jsonl"
FLAT = (CSV, JSON_LINES, PUZZLES_CSV, PUZZLES_JSON_LINES)
MARKDOWN, INDEX, CARD = "leaderboard.md", "index.html", "README.md"
MARK = "Written by wikirace-harness"  # in the files whose names anyone may have used
VIEWS = (INDEX, MARKDOWN, *FLAT, CARD)
STAGING = ".publishing"
READY = f"{STAGING}/ready"  # what is left of a finished draft, while its files are moved into place
# `verify` makes the views of today's format again, so a release that changes any view needs a new format.
STAMP = f"{MARK}, format {FORMAT}"
# In one record. Parsed, each takes far more room than its text.
MOST_VALUES, MOST_OBJECTS = 1_000_000, 200_000
STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
NAMED_BY_CONTENTS = re.compile(r"data/[a-z0-9-]+-[0-9a-f]{16}\.jsonl\.gz|replays/[0-9a-f]{16}\.js")
# Of the files that are held whole.
MOST_BYTES: dict[type, int] = {Task: 32 << 20, ProbeAnswer: 256 << 20, PublishedPuzzle: 256 << 20}

Datum = TypeVar("Datum", bound=Task | Finished)


def board_file(path: Path) -> Path | None:
    """The leaderboard.json that `path` holds, or is under any name. A site's page stands for its folder."""
    file = path / JSON if path.is_dir() else path.with_name(JSON) if path.name == INDEX else path
    is_header = file.stem in ("run", "probe", "puzzles")
    return file if file.is_file() and file.suffix == ".json" and not is_header else None


def write_data(folder: Path, name: str, records: Iterable[Record]) -> DataFile:
    """Write a data file, which is named by `name` and by its contents."""
    draft, sha, rows = folder / "data" / "draft", hashlib.sha256(), 0
    draft.parent.mkdir(exist_ok=True)
    with draft.open("wb") as raw, gzip.GzipFile("", "wb", 6, raw, mtime=0) as file:
        for record in records:
            line = record.model_dump_json().encode() + b"\n"
            file.write(line)
            sha.update(line)
            rows += 1
    words = re.sub(r"[^a-z0-9]+", "-", name.lower())[:70].strip("-")
    path = f"data/{words}-{sha.hexdigest()[:16]}.jsonl.gz"
    draft.replace(folder / path)
    return DataFile(path=path, rows=rows, sha256=sha.hexdigest())


def read_data(shape: type[Datum], folder: Path, data: DataFile) -> Iterator[Datum]:
    """Stream the rows of a data file. Its checksum is compared last, so that a bad row can name itself first."""
    path = folder / data.path

    def damaged(problem: str) -> DamagedRecordError:
        return DamagedRecordError(f"{path} {problem}. Restore the leaderboard's data/ folder.")

    if not path.is_file():
        raise damaged("is missing")
    sha, rows, size, keys = hashlib.sha256(), 0, 0, set()
    most = MOST_BYTES.get(shape, math.inf)
    try:
        with gzip.open(path) as file:
            for rows, line in enumerate(iter(lambda: file.readline(LONGEST_RECORD + 1), b""), 1):
                sha.update(line)
                size += len(line)
                if size > most:
                    raise damaged(f"unpacks to over {most / 2**20:.0f} MB")
                place = f"{path}, line {rows},"
                row = parse(shape, within_limits(line, place), place)
                yield row
                keys.add(hash(row.id if isinstance(row, Task) else row.key))
                if len(keys) < rows:
                    raise damaged(f"has a line, {rows}, that repeats an earlier one")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise damaged(f"is damaged ({error})") from None
    if rows != data.rows:
        raise damaged(f"has {rows} rows, but {JSON} says {data.rows}")
    if sha.hexdigest() != data.sha256:
        raise damaged(f"does not have the SHA-256 that {JSON} gives")


def within_limits(text: bytes, place: object) -> bytes:
    """The JSON of a record, unless it is too large to parse: a stranger's small gzip file can hold a vast one."""
    if len(text) > LONGEST_RECORD:
        raise DamagedRecordError(
            f"{place} is over {LONGEST_RECORD >> 20} MB, which is too long for a record."
        )
    if _is_crowded(text) and _is_crowded(STRING.sub(b"", text, 2 * MOST_VALUES)):
        raise DamagedRecordError(f"{place} has too many values for a record.")
    return text


def _is_crowded(text: bytes) -> bool:
    if len(text) <= MOST_OBJECTS:
        return False
    return text.count(b",") + text.count(b"[") > MOST_VALUES or text.count(b"{") > MOST_OBJECTS


def is_foreign(path: Path) -> bool:
    """Whether the file is someone else's, and so must not be replaced."""
    return path.exists() and MARK.encode() not in path.read_bytes()


def files_in(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


@contextmanager
def drafting(out: Path) -> Iterator[Path]:
    """An empty folder on the disk of `out`, which no other publisher may touch meanwhile."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    ours = (out / JSON).exists() or (out / INDEX).exists()
    for name in (INDEX,) if ours else (*FLAT, MARKDOWN):
        if is_foreign(out / name):
            raise InputError(f"{out / name} is not a leaderboard's. Move it, or give another --out.")
    is_new, staging = not out.exists(), out / STAGING
    staging.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(staging / "lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another process is publishing to {out}. Wait for it.") from None
    try:
        with lock:
            if (out / READY / JSON).is_file():
                _bring_in(out / READY, out)
            for part in ("draft", "old", "ready"):
                shutil.rmtree(staging / part, ignore_errors=True)
            (staging / "draft").mkdir()
            yield staging / "draft"
    finally:
        if not (out / READY / JSON).exists():  # Else the next publisher needs it, to finish the job.
            shutil.rmtree(staging, ignore_errors=True)
        if is_new and not any(out.iterdir()):
            out.rmdir()


def install(draft: Path, out: Path) -> list[str]:
    """Move a draft into place, and return the names of its files.

    No rename can change several files, so they are replaced one by one, and leaderboard.json last.
    A kill leaves each view whole, and of the old board or of the new. `views_ahead` tells which, and the next
    publisher moves in the rest.
    """
    names, old, ready = files_in(draft), draft.with_name("old"), out / READY
    views = [name for name in VIEWS if name != CARD or not is_foreign(out / CARD)]
    for name in names:
        if name not in (JSON, *VIEWS):
            (out / name).parent.mkdir(exist_ok=True)
            (draft / name).replace(out / name)
    old.mkdir()
    for name in views:
        if (out / name).is_file():
            shutil.copy2(out / name, old / name)
    try:
        for name in set(views).difference(names):
            (out / name).unlink(missing_ok=True)
        draft.replace(ready)
        _bring_in(ready, out)
    finally:
        if (draft / JSON).exists() or (ready / JSON).exists():
            # In this order, a second failure leaves no view that is taken for the other board's.
            for name in set(views).intersection(views_ahead(out)):
                if (out / name).is_file():
                    (out / name).unlink()
            (ready / JSON).unlink(missing_ok=True)
            for name in files_in(old):
                (old / name).replace(out / name)
    there = {
        path.relative_to(out).as_posix() for part in ("data", "replays") for path in (out / part).glob("*")
    }
    for name in there.difference(names):
        if NAMED_BY_CONTENTS.fullmatch(name):
            (out / name).unlink()
    return names


def _bring_in(ready: Path, out: Path) -> None:
    for name in (*VIEWS, JSON):
        if (ready / name).exists() and (name != CARD or not is_foreign(out / CARD)):
            move(ready / name, out / name)


def views_ahead(folder: Path) -> list[str]:
    """Where a publisher was killed: the views that are already those of the leaderboard.json in `READY`."""
    ready = folder / READY
    return [name for name in VIEWS if not (ready / name).exists()] if (ready / JSON).is_file() else []
