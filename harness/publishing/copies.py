"""A run may be given more than once, and may be on the leaderboard already. Which copy counts, and what changes."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from harness.errors import InputError
from harness.leaderboard.boards import Listing, player_id
from harness.leaderboard.puzzle_boards import PuzzleListing
from harness.leaderboard.shapes import DataFile, Entry, PublishedProbe
from harness.records import Probe, Puzzles, digest

log = logging.getLogger(__name__)

Item = TypeVar("Item", Listing, PuzzleListing, PublishedProbe)

KEPT = -1  # the source of what the leaderboard already has


@dataclass(frozen=True)
class Copy(Generic[Item]):
    item: Item
    source: int
    """Its place among the command's arguments, or `KEPT`."""
    run: Entry | Puzzles | Probe
    player: str
    data: DataFile
    table: str
    """The same for the runs that stand side by side."""
    part: str
    partial: bool = False

    @property
    def is_kept(self) -> bool:
        return self.source == KEPT

    @property
    def fullness(self) -> tuple[bool, int]:
        return (not self.partial, self.data.rows)

    def __str__(self) -> str:
        return f"{self.run.label} ({self.run.suite}, {self.part})"


def of_games(listing: Listing, source: int) -> Copy[Listing]:
    entry, player = listing.entry, player_id(listing.player)
    return Copy(listing, source, entry, player, entry.games, listing.protocol, entry.split, listing.partial)


def of_puzzles(listing: PuzzleListing, source: int) -> Copy[PuzzleListing]:
    run = listing.run
    table = digest([run.graph, run.rules.hashed(), run.seed])
    return Copy(listing, source, run, player_id(run.player), listing.answers, table, "puzzles")


def of_probe(published: PublishedProbe, source: int) -> Copy[PublishedProbe]:
    probe = published.probe
    return Copy(published, source, probe, player_id(probe.player), published.answers, probe.graph, "probe")


class Choice:
    """Says what becomes of each row that the leaderboard already has, unless it stays as it is."""

    def __init__(self, replace: bool) -> None:
        self.replace = replace
        self.successors: dict[str, str] = {}
        """The players whose rows went to another of their label, by id."""
        self.only_kept: set[str] = set()
        """The runs that stay although no argument has them, by hash."""

    def among(self, copies: Sequence[Copy[Item]]) -> list[Item]:
        tables = defaultdict(list)
        for copy in copies:
            tables[copy.table].append(copy)
        return [copy.item for table in tables.values() for copy in self._in_table(table)]

    def _in_table(self, copies: Sequence[Copy[Item]]) -> list[Copy[Item]]:
        runs = defaultdict(list)
        for copy in copies:
            runs[copy.run.hash].append(copy)
        chosen = {run: self._one_of(alike) for run, alike in runs.items()}
        kept = {copy.run.hash: copy for copy in copies if copy.is_kept}
        given_again = {copy.player for copy in copies if not copy.is_kept and copy.run.hash in kept}
        for new in [copy for run, copy in chosen.items() if run not in kept]:
            row = [old for old in kept.values() if old.player == new.player]
            if self.replace and new.player not in given_again:
                for old in row or _namesake(new, [c for c in kept.values() if c.player not in given_again]):
                    if old.run.hash in chosen and _gives_way(old, new):
                        self.successors[old.player] = new.player
                        del chosen[old.run.hash]
            elif isinstance(new.item, Listing) and (pool := [c for c in row if c.partial == new.partial]):
                games = sum(chosen[old.run.hash].data.rows for old in pool)
                log.warning(
                    "%s: the %s games of seed %d pool into the existing row, which had %s.",
                    *(new, f"{new.data.rows:,}", new.run.seed, f"{games:,}"),
                )
        self.only_kept |= chosen.keys() - {copy.run.hash for copy in copies if not copy.is_kept}
        return list(chosen.values())

    def _one_of(self, copies: Sequence[Copy[Item]]) -> Copy[Item]:
        """Without --replace, neither the order of the arguments nor the score chooses."""
        kept = next((copy for copy in copies if copy.is_kept), None)
        given = [copy for copy in copies if not copy.is_kept]
        if self.replace:
            best = max(given or copies, key=lambda c: (not c.partial, c.run.date, c.source))
            return kept if kept and kept.data != best.data and not _gives_way(kept, best) else best
        best = min(
            copies,
            key=lambda c: (c.partial, -c.data.rows, c.run.date, not c.is_kept, c.run.model_dump_json()),
        )
        if any(copy.data != best.data and copy.fullness == best.fullness for copy in copies):
            log.warning(
                "%s: two copies of this run differ, and the earlier counts. "
                "To count the later, add --replace. To pool repeats, vary --seed.",
                best,
            )
        if kept and kept.data != best.data:
            why = "fuller" if best.fullness > kept.fullness else "earlier"
            log.warning("%s: the %s copy of this run takes the place of the published one.", best, why)
        return best


def _namesake(new: Copy[Item], kept: Sequence[Copy[Item]]) -> list[Copy[Item]]:
    """The runs of another player of its label, such as an earlier revision."""
    found = [old for old in kept if old.run.label == new.run.label]
    if (players := len({old.player for old in found})) > 1:
        raise InputError(f"--replace: {new} could take the place of {players} rows. Drop one with --remove.")
    return found


def _gives_way(old: Copy[Item], new: Copy[Item]) -> bool:
    if new.partial and not old.partial:
        log.warning("%s: an incomplete run does not replace a ranked one. Finish it first.", new)
        return False
    log.warning("%s: replaced the run of %s (seed %d).", new, old.run.date, old.run.seed)
    return True
