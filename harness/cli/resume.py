"""harness resume"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from harness.cli import flags
from harness.cli.running import print_results
from harness.cli.shell import INCOMPLETE, new_app, say
from harness.engine.resume import Resumption
from harness.progress import Display
from harness.work.games import GamesSpec

app = new_app()


@app.command()
@flags.with_flags(only=("max_cost",))
def resume(
    path: Annotated[Path, Argument(metavar="PATH", help="A run, or a folder of runs.")],
    model: Annotated[
        list[str] | None, Option("--model", "-m", metavar="M", help="Allow this model, which runs code.")
    ] = None,
    base_url: Annotated[str | None, Option(metavar="URL", help="Allow calls to this server.")] = None,
    suite: Annotated[
        str | None, Option(metavar="DIR", help="Where a suite of your own has moved to.")
    ] = None,
    **given: Any,
) -> int:
    """Go on with every unfinished run, from what it has stored."""
    runs = Resumption(path, GamesSpec.of(given | {"model": model, "base_url": base_url, "suite": suite}))
    for refusal in runs.refusals:
        say(f"Not resumed: {refusal}", "yellow")
    summaries = []
    for command in runs.commands():
        Display().execute(command)
        summaries.append(print_results(command))
    if not (summaries or runs.refusals):
        say(f"Every run in {path} is finished.")
    return INCOMPLETE if runs.refusals or not all(each.complete for each in summaries) else 0
