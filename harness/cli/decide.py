"""harness decide"""

from typing import Annotated, Any

from typer import Option

from harness.cli import flags
from harness.cli.plan import print_plan
from harness.cli.running import requested_by
from harness.cli.shell import INCOMPLETE, new_app, say
from harness.engine import decide as deciding
from harness.engine.background import run_in_background
from harness.engine.estimate import plan
from harness.leaderboard.formats import counted, money, percent
from harness.progress import Display
from harness.terminal import console, plain, table
from harness.work.games import GamesSpec

app = new_app()


@app.command()
@flags.with_flags(GamesSpec)
def decide(
    study: flags.Study = None,
    margin: Annotated[
        float, Option(metavar="POINTS", help="Stop once the leader is within so many points of the best (5).")
    ] = deciding.MARGIN,
    puzzles: Annotated[bool, Option("--puzzles", help="Decide on puzzles: 600 at most, or --limit.")] = False,
    as_json: flags.Json = False,
    dry_run: flags.DryRun = False,
    **given: Any,
) -> int:
    """Find the best of several models, and play only until that is settled."""
    with requested_by(*deciding.kind_and_arguments(puzzles, given), study) as requests:
        if dry_run:
            print_plan(run_in_background(plan(requests)), as_json, short_names=study is not None)
            say("That is for every task. A decision stops as soon as it can.", "dim")
            return 0
        decision = deciding.decide(requests, margin, Display().execute, short_names=study is not None)
    for note in decision.notes:
        say(note, "yellow")
    if as_json:
        print(decision.model_dump_json(indent=2))
    else:
        rows = [
            (
                each.model,
                f"{each.games:,}",
                percent(each.success_rate),
                money(each.cost_usd),
                f"beaten after {counted(each.tasks, 'task')}" if each.beaten else "",
            )
            for each in decision.players
        ]
        headings = ("model", "puzzles" if puzzles else "games", "success", "cost", "")
        console().print(table(headings, rows, left=(0, 4)), soft_wrap=False)
        console().print(plain(f"\n{decision.sentence}", "bold"))
    return 0 if decision.complete else INCOMPLETE
