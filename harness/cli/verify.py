"""harness verify"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli.shell import INCOMPLETE, new_app, say
from harness.cli.terminal import console, plain

app = new_app()

MOST_SHOWN = 50

Suites = Annotated[
    list[str] | None,
    Option(metavar="NAME|DIR", help="Where the graph is, if its hash does not find it. May be repeated."),
]


@app.command()
def verify(
    path: Annotated[
        Path, Argument(metavar="PATH", help="A run, a folder of runs, or a leaderboard's folder or JSON.")
    ],
    suite: Suites = None,
) -> int:
    """Replay every game and puzzle against the graph, offline, and recompute every number."""
    from harness.leaderboard.folder import JSON, READY
    from harness.publishing import verify

    audit = verify.verify(path, suite or [])
    for note in audit.notes:
        say(note, "yellow")
    out, problems = console(), audit.problems
    for problem in problems[:MOST_SHOWN]:
        out.print(plain(problem))
    if problems:
        more = f", of which the first {MOST_SHOWN} are shown" if len(problems) > MOST_SHOWN else ""
        least = "at least " * (len(problems) >= audit.most_problems)
        out.print(f"Failed: {least}{_counted(len(problems), 'problems')}{more}.", style="red")
        return INCOMPLETE
    kinds = ("runs", "games", "puzzles", "steps", "answers")
    checked = (_counted(audit.counts[kind], kind) for kind in kinds if audit.counts[kind])
    if audit.views_ahead:
        out.print(
            f"Verified only in part: {', '.join(checked)}. These views are not of {JSON}, but of another "
            f"leaderboard, in {READY}: {', '.join(audit.views_ahead)}.",
            style="yellow",
        )
    else:
        out.print(f"Verified: {', '.join(checked)}.", style="green")
    return 0


def _counted(count: int, plural: str) -> str:
    return f"{count:,} {plural[:-1] if count == 1 else plural}"
