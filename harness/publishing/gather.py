"""Copy runs, probes, puzzles and older leaderboards into a draft's data files: each game once, in a fixed order."""

import logging
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

from harness.errors import InputError
from harness.leaderboard.boards import Listing, limit_on, listings_of, player_id
from harness.leaderboard.folder import Datum, Mismatch, read_data, write_data
from harness.leaderboard.knowledge import knowledge
from harness.leaderboard.puzzle_boards import PuzzleListing, puzzle_listings_of
from harness.leaderboard.shapes import (
    About,
    DataFile,
    Entry,
    Leaderboard,
    PublishedEpisode,
    PublishedProbe,
    PublishedPuzzle,
)
from harness.publishing.copies import Choice, Copy, of_games, of_probe, of_puzzles
from harness.publishing.graphs import Graphs
from harness.publishing.identity import check_header, check_identity, check_label
from harness.publishing.inputs import Inputs
from harness.publishing.privacy import public_answer, public_run, public_steps
from harness.publishing.upkeep import Upkeep
from harness.records import (
    FORMAT,
    Header,
    Key,
    Probe,
    ProbeAnswer,
    PuzzleAnswer,
    Puzzles,
    Record,
    Run,
    SplitPlan,
    Task,
)
from harness.store.reader import Stored, StoredRun

log = logging.getLogger(__name__)


@dataclass
class Gathered:
    """What a draft's data files hold, and what its maintainer has said."""

    listings: list[Listing]
    puzzles: list[PuzzleListing]
    probes: list[PublishedProbe]
    limit: int | None
    about: dict[str, About]
    """By the player's id."""
    stated: dict[tuple[str, str, str], bool]
    """What older leaderboards say of `own_tasks`, by protocol, suite and split."""


def gather(inputs: Inputs, draft: Path, graphs: Graphs, partial: bool, upkeep: Upkeep) -> Gathered:
    limit, about = inputs.limit(upkeep), inputs.about(upkeep)
    copier = _Copier(draft, graphs, partial, limit, inputs.removed(upkeep))
    for source, stored in inputs.runs:
        with _naming(stored.folder):
            copier.add_run(stored, source)
    for source, puzzles in inputs.puzzles:
        with _naming(puzzles.folder):
            copier.add_puzzles(puzzles, source)
    for source, probe in inputs.probes:
        copier.add_probe(probe, source)
    for source, folder, leaderboard in inputs.boards:
        copier.add_board(leaderboard, folder, source)

    choice = Choice(upkeep.replace, inputs.paths, draft)
    chosen = choice.among(copier.games), choice.among(copier.puzzles), choice.among(copier.probes)
    about = {new: about[old] for old, new in choice.successors.items() if old in about} | about
    boards = (board for _, _, leaderboard in inputs.boards for board in leaderboard.boards)
    stated = {(b.protocol, b.suite, b.split): b.own_tasks for b in boards if b.own_tasks is not None}
    gathered = Gathered(*chosen, limit, about, stated)
    if not (gathered.listings or gathered.puzzles):
        if upkeep.remove:
            raise InputError("--remove would leave no row. To have no leaderboard, delete its folder.")
        fix = "Play some games first." if partial else "Finish a run, or show it unranked with --partial."
        raise InputError(f"There is no complete run to publish. {fix}")
    if choice.only_kept and (inputs.runs or inputs.puzzles or inputs.others):
        log.info(
            "Kept the runs that the leaderboard had (%d). To drop a player, use --remove.",
            len(choice.only_kept),
        )
    _drop_unlisted(draft, gathered)
    return gathered


@dataclass
class _Copier:
    draft: Path
    graphs: Graphs
    partial: bool
    limit: int | None
    removed: set[str]
    """Their files are never opened, so that a damaged row can be removed too."""
    games: list[Copy[Listing]] = field(default_factory=list)
    puzzles: list[Copy[PuzzleListing]] = field(default_factory=list)
    probes: list[Copy[PublishedProbe]] = field(default_factory=list)

    def _takes(self, run: Header) -> bool:
        if player_id(public_run(run).player) in self.removed:
            return False
        self.graphs.find(run.graph, run.suite_folder)  # while its folder is still known
        return True

    def add_run(self, stored: StoredRun, source: int) -> None:
        if not self._takes(stored.run):
            return
        check_identity(stored.run)
        run = public_run(stored.run)
        # Games end in any order, and may not fit in memory.
        with tempfile.TemporaryFile(dir=self.draft) as spool:
            places: dict[Key, int] = {}
            for episode in stored.records():
                if episode.key in places:
                    raise Mismatch(f"{episode.task_id}, trial {episode.trial}, is there twice")
                places[episode.key] = spool.tell()
                named = PublishedEpisode(**dict(public_steps(episode)), model=run.label, run=run.hash)
                spool.write(named.model_dump_json().encode() + b"\n")

            left_out = defaultdict(list)
            for split, plan in run.splits.items():
                ranked = limit_on(len(plan.tasks), self.limit) or len(plan.tasks)
                first = plan.first(ranked)
                if first.limit == ranked and len(first.asked(places, split)) < first.size:
                    # An unfinished closer look holds no ranking back.
                    plan, first = plan.but(more_trials=()), first.but(more_trials=())
                counted, whole = len(first.asked(places, split)), first.but(limit=ranked).size
                if counted == whole or (counted and self.partial):
                    lines = _lines(spool, [places[key] for key in plan.asked(places, split)])
                    self.games.append(of_games(self._listing(run, split, plan, lines, counted), source))
                else:
                    left_out[_why_left_out(first, counted)].append(
                        f"{split} ({counted:,} of {whole:,} games)"
                    )
        for why, splits in left_out.items():
            log.warning("Left out of %s: %s. %s", run.label, ", ".join(splits), why)

    def _listing(
        self, run: Run, split: str, plan: SplitPlan, lines: Iterable[bytes], counted: int
    ) -> Listing:
        limit = limit_on(len(plan.tasks), self.limit)
        entry = Entry(
            **{name: value for name, value in run if name in Entry.model_fields},
            split=split,
            limit=plan.limit,
            trials=plan.trials,
            more_trials=plan.more_trials,
            games=write_data(self.draft, f"games-{split}-{run.label}", lines),
            counted=limit and counted,
        )
        tasks = self._write("tasks", plan.tasks)
        return Listing(plan.protocol, run.graph, run.rules, tasks, run.player, entry, limit)

    def add_probe(self, stored: Stored[Probe, ProbeAnswer], source: int) -> None:
        if not self._takes(stored.run):
            return
        check_label(stored.run)
        probe, answers = public_run(stored.run), sorted(stored.records(), key=lambda answer: answer.id)
        if len(answers) < probe.size or not answers:
            log.warning("Left out the probe of %s: %d of %d answers.", probe.label, len(answers), probe.size)
            return
        answers = [public_answer(answer) for answer in answers]
        file = self._write(f"probe-{probe.label}", answers)
        published = PublishedProbe(probe=probe, knowledge=knowledge(answers), answers=file)
        self.probes.append(of_probe(published, source))

    def add_puzzles(self, stored: Stored[Puzzles, PuzzleAnswer], source: int) -> None:
        if not self._takes(stored.run):
            return
        check_header(stored.run)
        run, answers = public_run(stored.run), sorted(stored.records(), key=lambda answer: answer.id)
        if len(answers) < run.size:
            log.warning("Left out the puzzles of %s: %d of %d answers.", run.label, len(answers), run.size)
            return
        named = (PublishedPuzzle(**dict(public_steps(a)), model=run.label, run=run.hash) for a in answers)
        self.puzzles.append(
            of_puzzles(PuzzleListing(run, self._write(f"puzzles-{run.label}", named)), source)
        )

    def add_board(self, leaderboard: Leaderboard, folder: Path, source: int) -> None:
        for listing in listings_of(leaderboard):
            if player_id(listing.player) not in self.removed:
                self.games.append(of_games(self._renewed_games(listing, folder), source))
        for probe in leaderboard.probes:
            if player_id(probe.probe.player) not in self.removed:
                answers = self._renewed(ProbeAnswer, folder, probe.answers)
                renewed = probe.but(probe=probe.probe.but(version=FORMAT), answers=answers)
                self.probes.append(of_probe(renewed, source))
        for run, data in puzzle_listings_of(leaderboard):
            if player_id(run.player) not in self.removed:
                answers = self._renewed(PublishedPuzzle, folder, data)
                self.puzzles.append(of_puzzles(PuzzleListing(run, answers), source))

    def _renewed_games(self, listing: Listing, folder: Path) -> Listing:
        tasks, entry = self._renewed(Task, folder, listing.tasks), listing.entry
        games, counted = self._renewed(PublishedEpisode, folder, entry.games), None
        listing = replace(listing, tasks=tasks, limit=limit_on(tasks.rows, self.limit))
        if listing.limit and games.rows == entry.size:
            counted = entry.first(listing.limit).size
        elif listing.limit:
            counts = listing.counts(self.draft)
            counted = sum(map(counts, read_data(PublishedEpisode, self.draft, games)))
        return replace(listing, entry=entry.but(games=games, counted=counted))

    def _renewed(self, shape: type[Datum], folder: Path, data: DataFile) -> DataFile:
        """A copy in today's format, so that all the files of a kind have the same columns and load as one table."""
        if not (folder / data.path).is_file():
            raise InputError(
                f"{folder / data.path} is missing. Restore the leaderboard's data/ folder, or --remove the row."
            )
        changes = {"version": FORMAT} if "version" in shape.model_fields else {}
        rows = (row.but(**changes) for row in read_data(shape, folder, data))
        return self._write(data.path.removeprefix("data/").rpartition("-")[0], rows)

    def _write(self, name: str, rows: Iterable[Record]) -> DataFile:
        return write_data(self.draft, name, (row.model_dump_json().encode() for row in rows))


def _why_left_out(plan: SplitPlan, games: int) -> str:
    if games == plan.size > 0:
        return (
            f"It was run with --limit {plan.limit}. To rank every row on those tasks, add --limit {plan.limit} "
            "here too. To show it unranked, add --partial."
        )
    return "It is incomplete: resume the run" + ", or add --partial to show it unranked" * (games > 0) + "."


def _drop_unlisted(draft: Path, gathered: Gathered) -> None:
    files = [file for each in gathered.listings for file in (each.tasks, each.entry.games)]
    files += [probe.answers for probe in gathered.probes] + [each.answers for each in gathered.puzzles]
    for path in set(draft.glob("data/*")) - {draft / file.path for file in files}:
        path.unlink()


@contextmanager
def _naming(folder: Path) -> Iterator[None]:
    try:
        yield
    except Mismatch as mismatch:
        raise Mismatch(f"{folder}: {mismatch}") from None


def _lines(spool: BinaryIO, places: Sequence[int]) -> Iterator[bytes]:
    for place in places:
        spool.seek(place)
        yield spool.readline()[:-1]
