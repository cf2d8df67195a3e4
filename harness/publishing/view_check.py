"""Checks the files that people read: each is made again from the games, and compared."""

import csv
import io
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

from harness.errors import VerificationError
from harness.files import read_text
from harness.leaderboard import tables
from harness.leaderboard.folder import CARD, FLAT, INDEX, MARK, STAGING
from harness.leaderboard.replays import ReplayWriter, check_piece
from harness.leaderboard.shapes import Leaderboard
from harness.publishing.verifier import Verifier
from harness.publishing.views import make_views
from harness.records import FORMAT, Rules
from harness.store.kinds import GAMES
from harness.store.migrations import upgraded_row
from harness.store.parts import AnyPart
from harness.work.checks import is_close, short

LARGEST_VIEW = 256 << 20  # bytes


def check_views(
    verifier: Verifier, folder: Path, names: Sequence[str], leaderboard: Leaderboard, parts: Sequence[AnyPart]
) -> None:
    """Check the views that are there. leaderboard.json and data/ are a whole leaderboard without them."""
    if (folder / STAGING).exists():
        verifier.note(
            f"Publishing was stopped, and some views may show the next board. "
            f"To finish it, run `harness leaderboard --out {folder}`."
        )
    written = {}
    for file in (folder / name for name in names if (folder / name).is_file()):
        with verifier.at(file):
            if file.stat().st_size > LARGEST_VIEW:
                raise VerificationError(f"it is over {LARGEST_VIEW >> 20} MB")
            text = read_text(file)
            if file.name in FLAT:
                _check_cells(file.name, text, leaderboard)
            if file.name == CARD and MARK not in text:
                verifier.note(f"{file} is its owner's own, and was not checked.")
            elif leaderboard.version == FORMAT:  # An earlier format has pages that this release can't make.
                written[file.name] = text

    lists = {path: pieces[-1].name for path, pieces in verifier.pieces.items()}
    for part in parts if INDEX in written else ():
        if part.kind is GAMES:
            lists |= _check_replays(verifier, part, written[INDEX])
    right = make_views(leaderboard, lists) if written else {}
    for name, text in sorted(written.items()):
        with verifier.at(folder / name):
            _check_text(text, right[name])


def _check_text(written: str, right: str) -> None:
    right = re.sub(r"\r\n?", "\n", right.encode(errors="replace").decode())
    lines = (io.StringIO(text.rstrip() + "\n") for text in (written, right))
    for number, pair in enumerate(zip_longest(*lines, fillvalue=""), 1):
        if pair[0] != pair[1]:
            place = len(os.path.commonprefix(pair))  # noqa: RUF071
            found, wanted = (line[max(place - 30, 0) : place + 30].rstrip("\n") for line in pair)
            raise VerificationError(f"line {number} has {found!r}, but should have {wanted!r}")


def _check_cells(name: str, text: str, leaderboard: Leaderboard) -> None:
    """Check a flat file by the columns that it has, since an earlier release wrote fewer."""
    if (right := tables.flat_files(leaderboard).get(name)) is None:
        raise VerificationError("the leaderboard has no rows for such a file")
    if len(text) > 10 * len(right) + 2**20:
        raise VerificationError("it is far longer than its rows need")
    nothing: Mapping[str, object] = {}
    try:
        pairs = zip_longest(_rows(name, text), _rows(name, right), fillvalue=nothing)
        for number, (row, wanted) in enumerate(pairs, 2 if name.endswith(".csv") else 1):
            row = row if leaderboard.version == FORMAT else upgraded_row(dict(row))
            for column in row or wanted:
                if not _same_cell(column, row.get(column), wanted.get(column)):
                    found, should = short(row.get(column)), short(wanted.get(column))
                    raise VerificationError(f"line {number}: {column} is {found}, but should be {should}")
    except (ValueError, RecursionError, csv.Error) as error:
        raise VerificationError(f"it is damaged ({error})") from None


def _rows(name: str, text: str) -> Iterator[Mapping[str, object]]:
    if name.endswith(".csv"):
        return csv.DictReader(io.StringIO(text))
    rows = (json.loads(line) for line in text.split("\n") if line.strip())
    return (row if isinstance(row, dict) else {} for row in rows)


def _same_cell(column: str, written: object, wanted: object) -> bool:
    try:
        if column == "rules":  # An earlier release had fewer, and the others read as their defaults.
            return Rules.model_validate_json(str(written)) == Rules.model_validate_json(str(wanted))
        return written == wanted or is_close(float(str(written)), float(str(wanted)))
    except ValueError:
        return False


def _check_replays(verifier: Verifier, part: AnyPart, page: str) -> dict[str, str]:
    """Check the replays of a part. Returns the name of the piece that lists its games, by their path."""
    path = part.records_path.relative_to(part.folder).as_posix()
    pieces = verifier.pieces[path]
    if pieces[-1].name not in page:  # Its publisher may not have had the graph.
        writer = ReplayWriter(None)
        for episode in part.as_ranked().records():
            writer.add(episode, ())
        pieces = writer.finish()
        if pieces[-1].name not in page:
            return {}  # The page itself is then found wrong.
        verifier.note("The replays were made without the graph, and list only the links that were stored.")
    for piece in pieces:
        with verifier.at(f"{part.run.label}, {part.run.split}"):
            check_piece(part.folder, piece)
    return {path: pieces[-1].name}
