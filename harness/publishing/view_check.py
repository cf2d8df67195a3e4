"""Are the files that people read those of the games? Each is made again, and compared."""

import csv
import io
import json
import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

from harness.files import read_text
from harness.leaderboard import tables
from harness.leaderboard.boards import listings_of
from harness.leaderboard.folder import (
    CARD,
    FIRST_LAYOUT,
    FLAT,
    INDEX,
    LAYOUT,
    MARK,
    MARKDOWN,
    STAGING,
    Mismatch,
    read_data,
)
from harness.leaderboard.replays import Replays, check_piece
from harness.leaderboard.shapes import Leaderboard, PublishedEpisode
from harness.publishing.audit import Audit
from harness.publishing.replay import short
from harness.publishing.views import make_views
from harness.records import FORMAT

LARGEST_VIEW = 256 << 20  # bytes
STAMPED = re.compile(rf"<!-- {MARK}(?:, layout (\d{{1,9}}))? -->")


def check_views(
    audit: Audit, folder: Path, names: Sequence[str], leaderboard: Leaderboard, replays: Replays
) -> None:
    """Those that are there: leaderboard.json and data/ are a whole leaderboard without them."""
    if (folder / STAGING).exists():
        audit.note(
            f"Publishing was stopped, and some views may show the next board. "
            f"To finish it, run `harness leaderboard --out {folder}`."
        )
    written, is_current = {}, leaderboard.version == FORMAT
    for name in names:
        if not (file := folder / name).is_file():
            continue
        with audit.at(file):
            if file.stat().st_size > LARGEST_VIEW:
                raise Mismatch(f"it is over {LARGEST_VIEW >> 20} MB")
            text = read_text(file)
            if name == CARD and MARK not in text:
                audit.note(f"{file} is its owner's own, and was not checked.")
            elif name in (MARKDOWN, INDEX, CARD) and _is_earlier(text, leaderboard.version):
                audit.note(
                    f"{file} has an earlier release's layout, and was not checked. Publish again to renew it."
                )
                is_current = False
            else:
                written[name] = text

    for name in sorted(written.keys() & FLAT):
        with audit.at(folder / name):
            text = written.pop(name)
            _check_cells(name, text, leaderboard)
            if is_current:
                written[name] = text
    if INDEX in written:
        _check_replays(audit, folder, leaderboard, replays, written[INDEX])

    right = make_views(leaderboard, replays.lists) if written else {}
    for name, text in sorted(written.items()):
        with audit.at(folder / name):
            _check_text(text, right[name])


def _is_earlier(text: str, version: int) -> bool:
    """The format says which layouts its releases wrote, so no other stamp lets a file go unchecked."""
    stamp = STAMPED.search(text)
    layout = int(stamp[1] or 0) if stamp else 0
    if FIRST_LAYOUT[version] <= layout < min(LAYOUT, FIRST_LAYOUT.get(version + 1, LAYOUT)):
        return True
    if layout != LAYOUT or version != FORMAT:
        found = f"the stamp of layout {layout}" if layout else "no stamp of a layout"
        raise Mismatch(
            f"it has {found}, which this release does not know for a leaderboard of format {version}"
        )
    return False


def _check_text(written: str, right: str) -> None:
    right = re.sub(r"\r\n?", "\n", right.encode(errors="replace").decode())
    lines = (io.StringIO(text.rstrip() + "\n") for text in (written, right))
    for number, pair in enumerate(zip_longest(*lines, fillvalue=""), 1):
        if pair[0] != pair[1]:
            place = len(os.path.commonprefix(pair))  # noqa: RUF071
            found, wanted = (line[max(place - 30, 0) : place + 30].rstrip("\n") for line in pair)
            raise Mismatch(f"line {number} has {found!r}, but should have {wanted!r}")


def _check_cells(name: str, text: str, leaderboard: Leaderboard) -> None:
    """By the columns that the file has, since an earlier release wrote fewer."""
    if (right := tables.flat_files(leaderboard).get(name)) is None:
        raise Mismatch("the leaderboard has no rows for such a file")
    if len(text) > 10 * len(right) + 2**20:
        raise Mismatch("it is far longer than its rows need")
    nothing: Mapping[str, object] = {}
    try:
        pairs = zip_longest(_rows(name, text), _rows(name, right), fillvalue=nothing)
        for number, (row, wanted) in enumerate(pairs, 2 if name.endswith(".csv") else 1):
            for column in row or wanted:
                if not _same_cell(row.get(column), wanted.get(column)):
                    found, should = short(row.get(column)), short(wanted.get(column))
                    raise Mismatch(f"line {number}: {column} is {found}, but should be {should}")
    except (ValueError, RecursionError, csv.Error) as error:
        raise Mismatch(f"it is damaged ({error})") from None


def _rows(name: str, text: str) -> Iterator[Mapping[str, object]]:
    if name.endswith(".csv"):
        return csv.DictReader(io.StringIO(text))
    rows = (json.loads(line) for line in text.split("\n") if line.strip())
    return (row if isinstance(row, dict) else {} for row in rows)


def _same_cell(written: object, wanted: object) -> bool:
    """The last digit of an interval may depend on the machine."""
    try:
        return written == wanted or math.isclose(float(str(written)), float(str(wanted)))
    except ValueError:
        return False


def _check_replays(audit: Audit, folder: Path, leaderboard: Leaderboard, replays: Replays, page: str) -> None:
    for listing in listings_of(leaderboard):
        entry = listing.entry
        if replays.lists[entry.games.path] not in page:  # Its publisher may not have had the graph.
            with replays.of(entry) as add:
                for episode in filter(
                    listing.counts(folder), read_data(PublishedEpisode, folder, entry.games)
                ):
                    add(episode, ())
            if replays.lists[entry.games.path] not in page:
                continue  # The page itself is then found wrong.
            audit.note("The replays were made without the graph, and list only the links that were stored.")
        for piece in replays.pieces[entry.games.path]:
            with audit.at(f"{entry.label}, {entry.split}"):
                check_piece(folder, piece)
