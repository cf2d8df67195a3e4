"""harness play"""

import asyncio
import sys
from collections import defaultdict
from pathlib import Path
from typing import Annotated

from typer import Option

from harness.cli import flags
from harness.cli.shell import INCOMPLETE, new_app, say
from harness.cli.show import print_episode
from harness.job import Job
from harness.players.person import person
from harness.records import Episode, InputError, Run
from harness.runs import episodes_like
from harness.sweep import Sweep
from harness.terminal import console, table

app = new_app()


@app.command()
def play(
    suite: flags.SuiteName = None,
    split: flags.Splits = None,
    tasks: flags.TaskFile = None,
    source: Annotated[
        str | None,
        Option(metavar="TITLE", help="With --target: play this pair.", rich_help_panel=flags.GAMES),
    ] = None,
    target: Annotated[
        str | None, Option(metavar="TITLE", help="The page to reach.", rich_help_panel=flags.GAMES)
    ] = None,
    limit: flags.Limit = None,
    trials: flags.Trials = 1,
    seed: flags.Seed = 0,
    name: Annotated[str, Option("--name", metavar="NAME", help="Yours, for the leaderboard.")] = "person",
    out: flags.Out = Path("runs"),
    max_steps: flags.MaxSteps = None,
    max_links: flags.MaxLinks = None,
    max_visits: flags.MaxVisits = None,
    stop_on_loop: flags.StopOnLoop = None,
    link_order: flags.LinkOrder = None,
) -> int:
    """Play in the terminal, under the rules that the models get. Your games are a run like any other."""
    given = {flag: value for flag, value in locals().items() if flag not in ("name", "source", "target")}
    if (source is None) != (target is None):
        raise InputError("A pair needs both --source and --target.")
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("`harness play` needs a terminal. Run it without a pipe or a redirection.")
    sweep = Sweep(
        Job.of(**given, model=name, pair=source and (source, target), concurrency=1), [person(name)]
    )
    [runner] = sweep.runners
    runner.on_episode = lambda episode: _debrief(episode, runner.writer.run, out)
    try:
        asyncio.run(sweep.run())
    finally:
        sweep.close()

    results = sweep.summary().results
    won, played = sum(result.successes for result in results), sum(result.episodes for result in results)
    console().print(f"\nYou won {won} of {played} games. They are in {runner.writer.folder}.")
    if runner.pending:
        say(f"Games left: {runner.pending:,}. The same command goes on from this step.")
        return INCOMPLETE
    return 0


def _debrief(episode: Episode, run: Run, out: Path) -> None:
    screen = console()
    screen.print()
    silent = episode.but(steps=tuple(step.but(replies=()) for step in episode.steps))
    print_episode(screen, run.label, silent)
    others: defaultdict[str, list[Episode]] = defaultdict(list)
    for other, game in episodes_like(episode, run, out):
        others[other.label + ("" if other.rules == run.rules else " (other rules)")].append(game)
    if not others:
        screen.print(f"No other run in {out} has played this task.", style="dim")
        return
    rows = []
    for label, games in others.items():
        best = min(games, key=lambda game: (not game.won, game.moves))
        outcome = f"{best.moves} steps" if best.won else best.outcome.replace("_", " ")
        rows.append((label, f"{sum(game.won for game in games)}/{len(games)}", outcome))
    screen.print(table(("on this task", "won", "best"), rows), soft_wrap=False)
