"""What a folder of runs holds, and what it has cost."""

from pathlib import Path
from typing import Any

from pydantic import Field

from harness.calls.journal import Journal
from harness.errors import InputError
from harness.leaderboard.names import flat_settings, short_names
from harness.records import Record, total
from harness.store.folders import RunFolder, runs_at
from harness.store.states import State, is_alive, state_of

KILLED = "It was killed, or it crashed."


class RunStatus(Record):
    """One run, of any kind of work."""

    folder: str
    model: str
    name: str = Field("", description="A short one, made of what varies among the runs.")
    suite: str
    splits: tuple[str, ...]
    done: int
    pending: int
    cost_usd: float | None = Field(description="Its whole bill.")
    state: State
    reason: str | None = Field(description="Why it has stopped, or the newest error of one that is running.")


class Status(Record):
    """What `harness status` finds."""

    runs: tuple[RunStatus, ...]
    cost_usd: float | None
    notes: tuple[str, ...] = Field(description="On runs that can't be read.")


def status_of(path: Path) -> Status:
    runs, settings, notes = [], [], []
    for folder in runs_at(path):
        try:
            runs.append(_status_of(folder))
            settings.append(flat_settings(folder.run))
        except InputError as error:  # One damaged run hides no other.
            notes.append(str(error))
    names = (name.partition(" #")[0] for name in short_names(settings))  # Their folders tell the rest apart.
    named = (run.replace(name=name) for run, name in zip(runs, names, strict=True))
    cost = None if notes else total(run.cost_usd for run in runs)
    return Status(runs=tuple(named), cost_usd=cost, notes=tuple(notes))


def _status_of(folder: RunFolder[Any, Any]) -> RunStatus:
    run, pending, journal = folder.run, folder.pending, Journal.of_folder(folder)
    reason = journal.newest_error if is_alive(folder.path) else journal.stop or KILLED
    return RunStatus(
        folder=str(folder.path),
        model=run.label,
        suite=run.suite,
        splits=tuple(part.split for part in run.parts()),
        done=run.asked().size - pending,
        pending=pending,
        cost_usd=journal.bill.spend.cost_usd,
        state=state_of(folder.path, pending),
        reason=reason if pending and reason else None,
    )
