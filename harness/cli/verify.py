"""harness verify"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from harness.cli.shell import INCOMPLETE, new_app, say
from harness.leaderboard.formats import counted
from harness.terminal import console, plain

app = new_app()

MOST_SHOWN = 50
COUNTED = {"run": "run", "game": "game", "puzzle": "puzzle", "step": "step", "pair": "answer"}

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
    from harness.leaderboard.folder import JSON, READY, board_file, views_ahead
    from harness.publishing.verify import verify

    verifier = verify(path, suite or [])
    for note in verifier.notes:
        say(note, "yellow")
    out, problems = console(), verifier.problems
    for problem in problems[:MOST_SHOWN]:
        out.print(plain(problem))
    if problems:
        more = f", of which the first {MOST_SHOWN} are shown" if len(problems) > MOST_SHOWN else ""
        least = "at least " if len(problems) >= verifier.most_problems else ""
        out.print(f"Failed: {least}{counted(len(problems), 'problem')}{more}.", style="red")
        return INCOMPLETE
    counts = verifier.counts
    checked = ", ".join(counted(counts[kind], word) for kind, word in COUNTED.items() if counts[kind])
    board = board_file(path)
    ahead = [name for name in views_ahead(board.parent) if board.with_name(name).is_file()] if board else []
    if ahead:
        out.print(
            f"Verified only in part: {checked}. These views are not of {JSON}, but of another "
            f"leaderboard, in {READY}: {', '.join(ahead)}.",
            style="yellow",
        )
    else:
        out.print(f"Verified: {checked}.", style="green")
    return 0
