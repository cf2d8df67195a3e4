"""Check runs and leaderboards against the graph, offline."""

import logging
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.leaderboard.boards import Listing, about_players, build, described, listings_of, player_id
from harness.leaderboard.folder import JSON, READY, VIEWS, Mismatch, board_file, read_board, views_ahead
from harness.leaderboard.puzzle_boards import puzzle_listings_of
from harness.leaderboard.replays import Replays
from harness.leaderboard.shapes import Board, Leaderboard
from harness.publishing.audit import Audit, EnoughError
from harness.publishing.graphs import Graphs, built_in_name
from harness.publishing.puzzles import check_puzzles, listed_puzzles
from harness.publishing.replay import differences
from harness.publishing.view_check import check_views
from harness.publishing.views import shown
from harness.records import FORMAT, Episode, Record
from harness.store.reader import GAMES, PROBES, PUZZLES, StoredRun, find_runs

log = logging.getLogger(__name__)


def verify(path: Path, suites: Sequence[str] = ()) -> Audit:
    """`path` is a run of games or puzzles, a probe, a folder of them, or a leaderboard."""
    audit = Audit(Graphs(suites))
    with suppress(EnoughError):
        _verify(audit, path)
    if not audit.problems:
        audit.graphs.refuse_unused()
    return audit


def _verify(audit: Audit, path: Path) -> None:
    board, probes, puzzles = board_file(path), PROBES.find(path), PUZZLES.find(path)
    if board is not None:
        folder, ahead = board.parent, views_ahead(board.parent)
        if ahead:
            with audit.at(folder / READY / JSON):
                _verify_board(audit, folder / READY / JSON, folder, ahead)
            audit.counts.clear()
            audit.views_ahead = [name for name in ahead if (folder / name).is_file()]
        with audit.at(board):
            _verify_board(audit, board, folder, [name for name in VIEWS if name not in ahead])
    if not (board or probes or puzzles) or GAMES.find(path):
        for stored in find_runs([path]):
            with audit.at(stored.folder / GAMES.header_file):
                _verify_run(audit, stored)
    for probe in probes:
        with audit.at(probe.folder):
            audit.answers(probe.run, list(probe.records()), probe.folder)
    for each in puzzles:
        with audit.at(each.folder):
            check_puzzles(audit, each.run, list(each.records()), each.folder)
            audit.counts.update(runs=1)


def _verify_run(audit: Audit, stored: StoredRun) -> None:
    run, seen = stored.run, set()
    log.info("Replaying %s", stored.folder)

    def episodes() -> Iterator[Episode]:
        for episode in stored.records():
            seen.add(episode.key)
            yield episode

    deque(audit.games(run, episodes(), stored.folder), 0)
    asked = {key for split, plan in run.splits.items() for key in plan.asked(seen, split)}
    if extra := seen.difference(asked):
        audit.note(
            f"{stored.folder} has {len(extra):,} games beyond its --limit or --trials. No score counts them."
        )
    audit.missing(run, asked, stored.folder, " If the run was stopped, its command resumes it.")
    audit.compare_tasks(run)
    audit.counts.update(runs=1)


def _verify_board(audit: Audit, file: Path, folder: Path, views: Sequence[str]) -> None:
    stored = read_board(file)
    listings = list(listings_of(stored))
    for key, count in Counter((each.entry.hash, each.protocol) for each in listings).items():
        if count > 1:
            raise Mismatch(f"the run {key[0][:12]} is on the board {key[1][:12]} twice")
    asked = list(puzzle_listings_of(stored))
    if len({each.run.hash for each in asked}) < len(asked):
        raise Mismatch("a run of puzzles is there twice")

    def games(listing: Listing) -> Iterator[Episode]:
        unread.remove(listing)
        log.info("Replaying %s, %s", listing.entry.label, listing.entry.split)
        yield from shown(audit.listed_games(listing, folder, stored.version), listing.entry, replays)
        if audit.problems:
            raise _Unsound

    unread, replays = list(listings), Replays()
    probes = [audit.listed_probe(probe, folder) for probe in stored.probes]
    puzzles = [found for each in asked if (found := listed_puzzles(audit, each, folder, stored.limit))]
    audit.counts.update(runs=len({listing.entry.hash for listing in listings}) + len(asked))
    try:
        if len(puzzles) < len(asked):
            raise _Unsound
        expected = build(listings, games, probes, puzzles).but(version=stored.version, limit=stored.limit)
    except _Unsound:  # figures from bad games would only bury the cause
        for listing in unread:
            deque(audit.listed_games(listing, folder, stored.version), 0)
        return
    stated = {board.protocol: board.own_tasks for board in stored.boards}
    expected = described(expected, about_players(stored))
    expected = expected.but(
        boards=tuple(_with_origin(audit, b, folder, stated[b.protocol]) for b in expected.boards)
    )
    _compare_boards(
        audit, stored, _as_stated(expected, stored) if stored.version < FORMAT else expected, file
    )
    if not audit.problems:
        # As stored, since the last digit of a figure may differ.
        check_views(audit, folder, views, stored, replays)


class _Unsound(Exception):
    """Ends the adding up."""


def _with_origin(audit: Audit, board: Board, folder: Path, stated: bool | None) -> Board:
    """Only a built-in suite can refute what is stated: a user's own may have changed since. Unknown claims nothing."""
    found = audit.with_origin(board, folder, stated)
    return found if stated is not None and built_in_name(board.suite) else found.but(own_tasks=stated)


def _as_stated(expected: Any, stored: Any) -> Any:
    """Without the fields, at any depth, that the release which wrote `stored` did not know."""
    if isinstance(expected, Record) and type(stored) is type(expected):
        stated = {
            name: _as_stated(getattr(expected, name), getattr(stored, name))
            for name in stored.model_fields_set
        }
        return stored.but(**stated)
    if isinstance(expected, tuple) and isinstance(stored, tuple) and len(expected) == len(stored):
        return tuple(map(_as_stated, expected, stored))
    return expected


def _compare_boards(audit: Audit, stored: Leaderboard, expected: Leaderboard, file: Path) -> None:
    """Row by row first, for places that a person can find."""
    rows = {(b.protocol, player_id(r.player), r.runs[0].hash): r for b in expected.boards for r in b.rows}
    found = []
    for board in stored.boards:
        for row in board.rows:
            if right := rows.get((board.protocol, player_id(row.player), row.runs[0].hash)):
                found += [f"{board.split}, {row.model}: {text}" for text in differences(row, right, "")]
    for text in found or differences(stored, expected, ""):
        audit.fault(f"{file}, {text}.")
