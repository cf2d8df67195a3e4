"""A run may be given more than once, and may be on the leaderboard already. Which copy counts, and what changes."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from harness.errors import InputError
from harness.leaderboard.boards import Listing, player_id
from harness.leaderboard.folder import read_data
from harness.leaderboard.formats import counted
from harness.leaderboard.puzzle_boards import PuzzleListing
from harness.leaderboard.shapes import DataFile, Entry, PublishedEpisode, PublishedProbe
from harness.records import Key, Probe, Puzzles, digest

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

    @property
    def unit(self) -> str:
        return (
            "game" if isinstance(self.run, Entry) else "puzzle" if isinstance(self.run, Puzzles) else "answer"
        )

    @property
    def size(self) -> str:
        return counted(self.data.rows, self.unit)

    def covers(self, other: "Copy[Item]", folder: Path) -> bool:
        """Whether it has every game of another copy. A larger sample of puzzles or questions holds the smaller."""
        if not (isinstance(self.run, Entry) and isinstance(other.run, Entry)):
            return self.data.rows >= other.data.rows
        if self.data == other.data or self.data.rows == self.run.widened(other.run).size:
            return True
        return self.data.rows >= other.data.rows and other._keys(folder) <= self._keys(folder)

    def tasks(self, folder: Path) -> int:
        """How many tasks, puzzles or questions it has a result for."""
        if not isinstance(self.run, Entry):
            return self.data.rows
        return self.run.limit if self.data.rows == self.run.size else len({k[1] for k in self._keys(folder)})

    def _keys(self, folder: Path) -> set[Key]:
        return {game.key for game in read_data(PublishedEpisode, folder, self.data)}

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

    def __init__(self, replace: bool, paths: Sequence[Path], draft: Path) -> None:
        self.replace, self.paths, self.draft = replace, paths, draft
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
                    if old.run.hash in chosen and self._gives_way(old, new):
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
            if kept and kept.data != best.data and not self._gives_way(kept, best):
                return kept
            copies = given
        else:
            best = min(
                (copy for copy in copies if kept is None or copy.covers(kept, self.draft)),
                key=lambda c: (c.partial, -c.data.rows, c.run.date, not c.is_kept, c.run.model_dump_json()),
            )
        for other in {copy.data: copy for copy in copies if copy.data != best.data}.values():
            log.warning(
                "%s: two copies of this run differ. Left out %s for %s, %s",
                *(best, self._named(other), self._named(best), self._why(best, other, kept)),
            )
        return best

    def _named(self, copy: Copy[Item]) -> str:
        name = "the published one" if copy.is_kept else f"the one in {self.paths[copy.source]}"
        return f"{name} ({copy.size})"

    def _why(self, best: Copy[Item], other: Copy[Item], kept: Copy[Item] | None) -> str:
        if self.replace:
            return (
                "which is complete."
                if other.partial and not best.partial
                else "which is later, or named last."
            )
        if kept and not other.covers(kept, self.draft):
            return f"which has published {best.unit}s that the other lacks. Extend that run to have it count."
        if best.fullness > other.fullness:
            return "which is fuller."
        if best.run.date < other.run.date:
            why = "which is of an earlier day."
        else:
            why = (
                "which was there first."
                if best.is_kept
                else "by an arbitrary rule, since both are of one day."
            )
        fix = " To count the other, name it alone and add --replace. To pool repeats, vary --seed."
        return why if other.is_kept else why + fix

    def _gives_way(self, old: Copy[Item], new: Copy[Item]) -> bool:
        if new.partial and not old.partial:
            log.warning("%s: an incomplete run does not replace a ranked one. Finish it first.", new)
            return False
        if (fewer := new.tasks(self.draft)) < (more := old.tasks(self.draft)):
            unit, flag = ("task", "--limit") if isinstance(new.run, Entry) else (new.unit, "--size")
            raise InputError(
                f"--replace: {new} has {counted(fewer, unit)}, and the published run has {more:,}. "
                f"Extend the run with {flag} {more}, or first drop the player with --remove."
            )
        log.warning(
            "%s: replaced the run of %s (seed %d, %s) with one of %s.",
            *(new, old.run.date, old.run.seed, old.size, new.size),
        )
        return True


def _namesake(new: Copy[Item], kept: Sequence[Copy[Item]]) -> list[Copy[Item]]:
    """The runs of another player of its label, such as an earlier revision."""
    found = [old for old in kept if old.run.label == new.run.label]
    if (players := len({old.player for old in found})) > 1:
        raise InputError(f"--replace: {new} could take the place of {players} rows. Drop one with --remove.")
    return found
