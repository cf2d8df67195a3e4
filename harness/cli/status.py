"""harness status"""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument

from harness.cli import flags
from harness.cli.shell import INCOMPLETE, new_app, say
from harness.engine.status import Status, status_of
from harness.leaderboard.formats import counted, money
from harness.terminal import console, plain, table

app = new_app()


@app.command()
def status(
    path: Annotated[Path, Argument(metavar="[PATH]", help="A run, or a folder of runs.")] = Path("runs"),
    as_json: flags.Json = False,
) -> int:
    """List your runs: how far each has come, what it has cost, and why it stopped."""
    found = status_of(path)
    if as_json:
        print(found.model_dump_json(indent=2))
    else:
        _print(found)
        if any(run.pending and run.state != "running" for run in found.runs):
            is_capped = any((run.reason or "").startswith("--max-cost") for run in found.runs)
            say(f"Go on with: harness resume {shlex.quote(str(path))}{' --max-cost USD' * is_capped}", "dim")
    for note in found.notes:
        say(note, "yellow")
    return INCOMPLETE if found.notes else 0


def _print(found: Status) -> None:
    out = console()
    rows = [
        (
            run.name,
            ", ".join(run.splits),
            f"{run.done:,}/{run.done + run.pending:,}",
            money(run.cost_usd),
            run.state,
            Path(run.folder).name,
        )
        for run in found.runs
    ]
    out.print(
        table(("run", "splits", "done", "cost", "state", "folder"), rows, left=(0, 1, 4, 5)), soft_wrap=False
    )
    out.print()
    for run in found.runs:
        if run.reason:
            out.print(plain(f"{run.name}: {run.reason}", "yellow"))
    known = [run.cost_usd for run in found.runs if run.cost_usd is not None]
    unknown = len(found.runs) - len(known)
    more = f", and an unknown sum for {counted(unknown, 'run')}" if unknown else ""
    out.print(f"Spent in all: {money(sum(known))}{more}.")
