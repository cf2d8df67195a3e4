"""The leaderboard that watched runs would make now. No game is checked, and it has no data files."""

from collections.abc import Sequence
from typing import Any

from harness.errors import InputError
from harness.leaderboard.boards import Listing, build
from harness.leaderboard.shapes import DataFile, Leaderboard
from harness.publishing.graphs import Graphs
from harness.publishing.live.watched import Watched
from harness.publishing.privacy import public_text
from harness.records import Probe, Run, digest
from harness.store.folders import RunFolder
from harness.store.parts import Part, copies_of, distinct


def leaderboard_of(
    runs: Sequence[Watched[Any, Any]], graphs: Graphs, conflicts: list[str]
) -> tuple[Leaderboard | None, dict[str, str]]:
    """The leaderboard, or None while it has no row; and the name of the list of each file of games.

    Copies of a run that differ are left out, and `conflicts` gets a message on them.
    """
    listings = {}
    for watched in runs:
        folder = RunFolder(watched.folder.kind, watched.folder.path)  # A new one, which has read nothing yet.
        graphs.find(watched.header.graph, watched.header.suite_folder)
        for number, run in enumerate(watched.public.parts()):
            tally = watched.tallies[run.split]
            if tally.asked and (isinstance(run, Run) or not tally.pending):
                tally.served = set(map(public_text, tally.served))
                path = f"data/{watched.reading}-list-{number}-{tally.finished}.jsonl.gz"
                data, tasks = DataFile(path=path, rows=tally.finished, sha256=""), _tasks_file(run)
                listings[Part(run, run.label, folder.path, folder)] = Listing(
                    run, data, tasks, tally, graphs.origin(run)
                )
    chosen = []
    for copies in copies_of(listings):
        try:
            chosen += [listings[part] for part in distinct(copies)]
        except InputError as error:
            conflicts.append(str(error))
    if all(isinstance(each.run, Probe) for each in chosen):
        return None, {}
    # Runs under --limit are ranked on the tasks that they were given.
    plans = [each.run.plan for each in chosen if isinstance(each.run, Run)]
    most = max((plan.limit for plan in plans), default=None)
    limit = most if any(len(plan.tasks) > (most or 0) for plan in plans) else None
    lists = {
        each.data.path: each.data.path.removeprefix("data/").removesuffix(".jsonl.gz") for each in chosen
    }
    return build(chosen, limit, {}), lists


def _tasks_file(run: Any) -> DataFile | None:
    """A stand-in for the file of a split's tasks, whose hash tells the site which boards share them."""
    if not isinstance(run, Run):
        return None
    tasks = run.plan.tasks
    return DataFile(
        path="data/tasks.jsonl.gz", rows=len(tasks), sha256=digest([dict(task) for task in tasks])
    )
