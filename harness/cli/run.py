"""harness run"""

import shlex
from itertools import islice
from pathlib import Path
from typing import Any

from harness.cli import flags
from harness.cli.running import exit_status, perform
from harness.cli.shell import new_app, say
from harness.engine.summary import Result, Summary
from harness.store.folders import RunFolder
from harness.store.kinds import GAMES
from harness.work.games import GamesSpec

app = new_app()

GAMES_LOOKED_AT = 100  # for one to suggest


@app.command()
@flags.with_flags(GamesSpec)
def run(
    study: flags.Study = None, as_json: flags.Json = False, dry_run: flags.DryRun = False, **given: Any
) -> int:
    """Have models play, and score them.

    The same command again goes on where it stopped.
    """
    summary = perform(GamesSpec, given, study, as_json, dry_run)
    if summary and summary.complete:
        say(f"See a game with: harness show {_worth_seeing(summary)}", "dim")
    return exit_status(summary)


def _worth_seeing(summary: Summary[Result]) -> str:
    """The run of the best player that can't see the graph, and its quickest win, or else its shortest task."""
    run = min(summary.results, key=lambda result: result.sees_graph).run
    games = [
        game for game in islice(RunFolder(GAMES, Path(run)).records(), GAMES_LOOKED_AT) if not game.trial
    ]
    if not games:
        return run
    best = min(
        games, key=lambda game: (not game.won, game.moves if game.won else game.shortest, game.task_id)
    )
    return f"{run} {shlex.quote(best.task_id)}"
