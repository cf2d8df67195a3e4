"""harness puzzles"""

from typing import Any

from harness.cli import flags
from harness.cli.running import exit_status, perform
from harness.cli.shell import new_app
from harness.leaderboard.puzzle_tables import PUZZLE_LEGEND
from harness.work.puzzles import PuzzlesSpec

app = new_app()


@app.command()
@flags.with_flags(PuzzlesSpec)
def puzzles(
    study: flags.Study = None, as_json: flags.Json = False, dry_run: flags.DryRun = False, **given: Any
) -> int:
    """Ask for single moves, which tell models apart in fewer calls than games."""
    return exit_status(perform(PuzzlesSpec, given, study, as_json, dry_run, PUZZLE_LEGEND))
