"""harness play"""

import asyncio
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, cast

from typer import Context, Option

from harness.cli import flags
from harness.cli.person import person
from harness.cli.shell import INCOMPLETE, new_app, say
from harness.cli.steps import print_episode
from harness.cli.terminal import console, table
from harness.engine.command import Command
from harness.engine.specs import RunSpec, Settings, part_of
from harness.errors import InputError
from harness.leaderboard.formats import counted
from harness.records import Episode, Run
from harness.store.reader import GAMES
from harness.work.games import GamesSpec
from harness.work.results import summarize

app = new_app()


@app.command()
def play(
    context: Context,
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
    text: flags.Text = None,
    back: flags.Back = None,
    peeks: flags.Peeks = None,
) -> int:
    """Play in the terminal, under the rules that the models get. Your games are a run like any other."""
    if (source is None) != (target is None):
        raise InputError("A pair needs both --source and --target.")
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("`harness play` needs a terminal. Run it without a pipe or a redirection.")
    games = part_of(GamesSpec, context.params | {"pair": source and (source, target)})
    command = Command([RunSpec(person(name), games, Settings(out=out, concurrency=1))])
    [runner] = command.runners
    runner.on_record = lambda episode: _debrief(episode, cast(Run, runner.state().run), out)
    try:
        asyncio.run(command.run())
    finally:
        command.close()

    results = summarize([runner.state()], []).results
    won, played = sum(result.successes for result in results), sum(result.episodes for result in results)
    console().print(f"\nYou won {won} of {played} games. They are in {runner.folder}.")
    if runner.pending:
        say(f"Games left: {runner.pending:,}. The same command goes on from this step.")
        return INCOMPLETE
    return 0


def _debrief(episode: Episode, run: Run, out: Path) -> None:
    screen = console()
    screen.print()
    silent = episode.but(steps=tuple(step.but(replies=(), calls=()) for step in episode.steps))
    print_episode(screen, run, silent)
    others: defaultdict[str, list[Episode]] = defaultdict(list)
    for other, game in _episodes_like(episode, run, out):
        others[other.label + ("" if other.rules == run.rules else " (other rules)")].append(game)
    if not others:
        screen.print(f"No other run in {out} has played this task.", style="dim")
        return
    rows = []
    for label, games in others.items():
        best = min(games, key=lambda game: (not game.won, game.moves))
        outcome = counted(best.moves, "step") if best.won else best.outcome.replace("_", " ")
        rows.append((label, f"{sum(game.won for game in games)}/{len(games)}", outcome))
    screen.print(table(("on this task", "won", "best"), rows), soft_wrap=False)


def _episodes_like(episode: Episode, run: Run, out: Path) -> Iterator[tuple[Run, Episode]]:
    """The other runs' games of the same pair on the same graph."""
    for stored in GAMES.find(out):
        with suppress(InputError):  # A damaged neighbour is not this run's concern.
            if stored.run.graph == run.graph and stored.run.hash != run.hash:
                for other in stored.records():
                    if (other.source, other.target) == (episode.source, episode.target):
                        yield stored.run, other
