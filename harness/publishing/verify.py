"""`harness verify`: check runs and leaderboards against the graph, offline."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.errors import VerificationError
from harness.leaderboard.boards import Listing, about_players, build
from harness.leaderboard.folder import JSON, READY, VIEWS, board_file, views_ahead
from harness.leaderboard.shapes import Leaderboard
from harness.publishing.graphs import Graphs, built_in_name
from harness.publishing.verifier import TooManyProblemsError, Verifier
from harness.publishing.view_check import check_views
from harness.records import FORMAT
from harness.store import migrations
from harness.store.folders import find_folders
from harness.store.kinds import PROBES
from harness.store.parts import copies_of, parts_on, read_board
from harness.store.reader import nothing_in
from harness.work.checks import differences

log = logging.getLogger(__name__)


def verify(path: Path, suites: Sequence[str] = ()) -> Verifier:
    """Check a run of any kind, a folder of them, or a leaderboard. Returns the verifier, with its findings."""
    verifier, board, folders = Verifier(Graphs(suites)), board_file(path), find_folders(path)
    if not (board or folders):
        raise nothing_in(path)
    with suppress(TooManyProblemsError):
        if board:
            # A publisher that was killed may have put some views of the next leaderboard in place.
            ahead = views_ahead(board.parent)
            if ahead:
                _verify_board(verifier, board.parent / READY / JSON, board.parent, ahead)
                verifier.counts.clear()
            _verify_board(verifier, board, board.parent, [name for name in VIEWS if name not in ahead])
        for folder in folders:
            log.info("Replaying %s", folder.path)
            verifier.check_folder(folder)
            verifier.counts["run"] += folder.kind is not PROBES
    if not verifier.problems:
        verifier.graphs.refuse_unused()
    return verifier


def _verify_board(verifier: Verifier, file: Path, folder: Path, views: Sequence[str]) -> None:
    """Replay a leaderboard's data, build it again from that, and compare it and its views."""
    with verifier.at(file):
        stored = read_board(file)
        parts = parts_on(stored, folder)
        for copies in (copies for copies in copies_of(parts) if len(copies) > 1):
            raise VerificationError(
                f"the run {copies[0].run.hash[:12]} is on the board {copies[0].run.split} twice"
            )
        verifier.counts["run"] += len({part.run.hash for part in parts if part.kind is not PROBES})

        listings = []
        for part in parts:
            log.info("Replaying %s, %s", part.run.label, part.run.split)
            listing = verifier.check_part(part, stored.limit, stored.version)
            if part.own_tasks is None or not built_in_name(part.run.suite):
                # Unknown claims nothing, and a user's own suite may have changed since.
                listing = listing._replace(origin=listing.origin._replace(own_tasks=part.own_tasks))
            listings.append(listing)
        if verifier.problems:  # Figures from bad games would only bury the cause.
            return

        expected = build(listings, stored.limit, about_players(stored)).replace(version=stored.version)
        if stored.version < FORMAT:
            expected = _by_older_methods(verifier, stored, expected, listings)
        for text in [*_row_differences(stored, expected)] or differences(stored, expected, ""):
            verifier.fault(f"{file}, {text}.")
        if not verifier.problems:
            check_views(verifier, folder, views, stored, parts)  # As stored, since a last digit may differ.


def _tables(leaderboard: Leaderboard) -> dict[object, Any]:
    """The boards of games and of puzzles, each under a key that no release has changed."""
    games = {(board.protocol, board.agents): board for board in leaderboard.boards}
    return games | {
        (each.suite, each.graph, each.rules, each.seed, each.size): each for each in leaderboard.puzzles
    }


def _row_key(row: Any) -> tuple[str, ...]:
    return tuple(entry.hash for entry in getattr(row, "runs", None) or [row.run])


def _row_differences(stored: Leaderboard, expected: Leaderboard) -> Iterator[str]:
    """Row by row, for places that a person can find."""
    right = {(key, _row_key(row)): row for key, table in _tables(expected).items() for row in table.rows}
    for key, table in _tables(stored).items():
        for row in table.rows:
            for text in differences(row, right.get((key, _row_key(row)), row), ""):
                yield f"{getattr(table, 'split', 'puzzles')}, {row.model}: {text}"


def _by_older_methods(
    verifier: Verifier, stored: Leaderboard, expected: Leaderboard, listings: Sequence[Listing]
) -> Leaderboard:
    """What a leaderboard of an earlier format should hold. Notes the figures that differ only by their method."""
    theirs, renewed = _tables(stored), {}
    tallies = {each.data.path: each.tally for each in listings}
    differing: set[str] = set()
    for key, table in _tables(expected).items():
        rows = {_row_key(row): row for row in table.rows}
        kept = []
        for row in theirs[key].rows if key in theirs else ():  # Their order follows an older method too.
            if right := rows.pop(_row_key(row), None):
                older = migrations.older_methods(row, tallies)
                kept.append(migrations.as_stated(right, row, older, differing))
        renewed[key] = table.replace(rows=(*kept, *rows.values()))
    verifier.note(migrations.older_note(stored.version, differing))
    tables = list(renewed.values())
    expected = expected.replace(
        boards=tuple(tables[: len(expected.boards)]), puzzles=tuple(tables[len(expected.boards) :])
    )
    stated: Leaderboard = migrations.as_stated(expected, stored, set(), differing)
    return stated
