"""What a command's arguments hold, and which leaderboard among them is the one that is kept up."""

import logging
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from harness.errors import InputError
from harness.leaderboard.boards import about_players, listings_of
from harness.leaderboard.folder import JSON, board_file, read_board
from harness.leaderboard.puzzle_boards import puzzle_listings_of
from harness.leaderboard.shapes import About
from harness.publishing.copies import KEPT
from harness.publishing.privacy import public_run
from harness.publishing.upkeep import Labels, Upkeep
from harness.store.reader import GAMES, PROBES, PUZZLES, H, Layout, R, Stored, find_runs

log = logging.getLogger(__name__)


class Inputs:
    """The kept leaderboard is the one in `out`, or else the very first argument. Only its limit and its word on
    the players carry over, since any other may be a stranger's.

    Each run and leaderboard comes with its source: its place among the arguments, or `KEPT`.
    """

    def __init__(self, paths: Sequence[Path], out: Path) -> None:
        named = {path: board_file(path) for path in (out / JSON, *paths)}
        find_runs(path for path in paths if not (named[path] or PROBES.find(path) or PUZZLES.find(path)))
        self.runs, self.puzzles, self.probes = (
            _find(GAMES, paths),
            _find(PUZZLES, paths),
            _find(PROBES, paths),
        )
        self.paths = paths
        own = named[out / JSON] or (named[paths[0]] if paths else None)
        if not (paths or own):
            raise InputError(f"{out} holds no leaderboard yet. Name the runs to publish, such as runs/.")
        files = {own.resolve(): (KEPT, own)} if own else {}
        for source, path in enumerate(paths):
            if file := named[path]:
                files.setdefault(file.resolve(), (source, file))
        self.boards = [(source, file.parent, read_board(file)) for source, file in files.values()]
        self.kept = self.boards[0][2] if own else None
        self.others = [(folder, board) for source, folder, board in self.boards if source != KEPT]

    def limit(self, upkeep: Upkeep) -> int | None:
        if upkeep.limit is not None:
            return None if upkeep.limit == "all" else upkeep.limit
        if limit := self.kept.limit if self.kept else None:
            log.info("Kept the leaderboard's --limit %d. To rank on every task, add --limit all.", limit)
        for folder, leaderboard in self.others:
            if leaderboard.limit not in (None, limit):
                log.warning(
                    "Left out the --limit %d of %s. Give your own with --limit.", leaderboard.limit, folder
                )
        return limit

    def about(self, upkeep: Upkeep) -> dict[str, About]:
        """By the player's id."""
        about = about_players(self.kept) if self.kept else {}
        about |= {self._labels.player(label, "--about"): each for label, each in upkeep.about.items()}
        for folder, leaderboard in self.others:
            if about_players(leaderboard).keys() - about.keys():
                log.warning(
                    "Left out what %s says about its players. Give your own word with --about.", folder
                )
        return about

    def removed(self, upkeep: Upkeep) -> set[str]:
        """The players' ids."""
        if not upkeep.remove:
            return set()
        return self._labels.with_probes({self._labels.player(label, "--remove") for label in upkeep.remove})

    @cached_property
    def _labels(self) -> Labels:
        players = [(run.label, run.player) for _, each in self.runs for run in [public_run(each.run)]]
        puzzles = [public_run(each.run) for _, each in self.puzzles]
        probes = [public_run(each.run) for _, each in self.probes]
        for _, _, leaderboard in self.boards:
            players += [(each.entry.label, each.player) for each in listings_of(leaderboard)]
            puzzles += [each.run for each in puzzle_listings_of(leaderboard)]
            probes += [each.probe for each in leaderboard.probes]
        return Labels(self.kept, players + [(run.label, run.player) for run in puzzles], probes)


def _find(layout: Layout[H, R], paths: Sequence[Path]) -> list[tuple[int, Stored[H, R]]]:
    """Each run once."""
    found = ((source, stored) for source, path in enumerate(paths) for stored in layout.find(path))
    return list({stored.folder.resolve(): (source, stored) for source, stored in found}.values())
