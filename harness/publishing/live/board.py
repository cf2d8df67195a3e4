"""The leaderboard that watched runs would make now. No game is checked, and it has no data files."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from harness.leaderboard.boards import Listing, build, limit_on
from harness.leaderboard.knowledge import knowledge
from harness.leaderboard.puzzle_boards import PuzzleListing, scored
from harness.leaderboard.shapes import Board, DataFile, Entry, Leaderboard, PublishedProbe
from harness.publishing.graphs import Graphs, on_built_in_suite
from harness.publishing.live.watched import Watched
from harness.publishing.privacy import public_text
from harness.records import Probe, Puzzles, Run, Task, digest
from harness.suites import catalog, editions

Runs = Sequence[Watched[Any, Any]]


def leaderboard_of(runs: Runs, graphs: Graphs) -> tuple[Leaderboard | None, dict[str, str]]:
    """With the name of the list of each file of games. None while there is no row."""
    # Of two copies of a run, the fuller one counts.
    runs = sorted(runs, key=lambda each: len(each.finished))
    games = [each for each in runs if isinstance(each.public, Run)]
    # Runs under --limit are ranked on the tasks that they were given.
    limit = max((plan.limit for each in games for plan in each.public.splits.values()), default=None)
    owners = {
        (listing.entry.hash, listing.protocol): (listing, each)
        for each in games
        for listing in _listings(each, limit)
    }
    answered = {each.public.hash: each for each in runs if 0 < each.size == len(each.answers)}.values()
    puzzles = [
        scored(
            PuzzleListing(each.public, _file(each, "", each.size)),
            each.answers,
            on_built_in_suite(each.public),
        )
        for each in answered
        if isinstance(each.public, Puzzles)
    ]
    probes = [
        PublishedProbe(
            probe=each.public, knowledge=knowledge(each.answers), answers=_file(each, "", each.size)
        )
        for each in answered
        if isinstance(each.public, Probe)
    ]
    if not (owners or puzzles):
        return None, {}

    listings = [listing for listing, _ in owners.values()]
    tallies = {each.entry.games.path: run.splits[each.entry.split].tally for each, run in owners.values()}
    built = build(listings, lambda listing: tallies[listing.entry.games.path], probes, puzzles)
    boards = tuple(
        _completed(board, owners[board.rows[0].runs[0].hash, board.protocol][1], graphs)
        for board in built.boards
    )
    limit = limit if any(board.limit for board in boards) else None
    lists = {path: path.removeprefix("data/").removesuffix(".jsonl.gz") for path in tallies}
    return built.but(boards=boards, limit=limit), lists


def _listings(watched: Watched[Any, Any], most: int | None) -> Iterator[Listing]:
    run = watched.public
    for number, (split, plan) in enumerate(run.splits.items()):
        count, limit = len(watched.splits[split].facts), limit_on(len(plan.tasks), most)
        entry = Entry(
            **{name: value for name, value in (*run, *plan) if name in Entry.model_fields},
            split=split,
            games=_file(watched, f"list-{number}", count),
            counted=limit and count,
        )
        tasks = DataFile(path="data/tasks.jsonl.gz", rows=len(plan.tasks), sha256=_hash_of(plan.tasks))
        if plan.size:
            yield Listing(plan.protocol, run.graph, run.rules, tasks, run.player, entry, limit)


@lru_cache(maxsize=64)
def _hash_of(tasks: tuple[Task, ...]) -> str:
    return digest([task.hashed() for task in tasks])


def _file(watched: Watched[Any, Any], name: str, rows: int) -> DataFile:
    return DataFile(path=f"data/{watched.reading}-{name}-{rows}.jsonl.gz", rows=rows, sha256="")


def _completed(board: Board, watched: Watched[Any, Any], graphs: Graphs) -> Board:
    """With where its tasks come from, and without the private names that a server may give its model."""
    run = watched.header
    graphs.find(run.graph, run.suite_folder)
    tasks = next(plan.tasks for plan in run.splits.values() if plan.protocol == board.protocol)
    own = graphs.are_own(board.suite, board.split, board.graph, tasks)
    return board.but(
        own_tasks=own,
        built_in=board.suite in catalog.NAMES,
        edition=editions.edition_of(board.graph, board.rules, board.protocol) if own else None,
        rows=tuple(row.but(served=tuple(map(public_text, row.served))) for row in board.rows),
    )
