"""harness play"""

import asyncio
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from harness.cli import flags
from harness.cli.person import person
from harness.cli.running import say_how_it_went
from harness.cli.shell import new_app
from harness.cli.steps import print_episode
from harness.engine.command import Command
from harness.errors import InputError
from harness.leaderboard.formats import counted
from harness.records import Episode, Run
from harness.store.folders import find_folders
from harness.store.kinds import GAMES
from harness.terminal import console, table
from harness.work import spec
from harness.work.games import GamesSpec

app = new_app()


@app.command()
@flags.with_flags(only=("suite", "split", "tasks", "limit", "trials", "seed", "out", *GamesSpec.RULES))
def play(
    source: Annotated[
        str | None, Option(metavar="TITLE", help="With --target: play this pair.", rich_help_panel=spec.GAMES)
    ] = None,
    target: Annotated[
        str | None, Option(metavar="TITLE", help="The page to reach.", rich_help_panel=spec.GAMES)
    ] = None,
    name: Annotated[str, Option("--name", metavar="NAME", help="Yours, for the leaderboard.")] = "person",
    **given: Any,
) -> int:
    """Play in the terminal, under the rules that the models get.

    Your games are a run like any other.
    """
    if (source is None) != (target is None):
        raise InputError("A pair needs both --source and --target.")
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise InputError("`harness play` needs a terminal. Run it without a pipe or a redirection.")
    games = GamesSpec.of(given | {"pair": None if source is None else (source, target), "concurrency": 1})
    command = Command([(person(name), games)])
    [runner] = command.runners
    run = runner.run
    runner.on_record = lambda episode: _debrief(episode, run.writer.run, games.out)
    try:
        asyncio.run(command.play())
    finally:
        command.close()

    return say_how_it_went(run)


def _debrief(episode: Episode, run: Run, out: Path) -> None:
    """Print a game that has just ended, and how the other runs did on its task."""
    screen = console()
    screen.print()
    silent = episode.replace(steps=tuple(step.replace(replies=(), calls=()) for step in episode.steps))
    print_episode(screen, run, silent, hides_real=True)  # Invented titles hold for the games to come.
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
    for folder in find_folders(out, [GAMES]):
        with suppress(InputError):  # A damaged neighbour is not this run's concern.
            if folder.run.graph == run.graph and folder.run.hash != run.hash:
                for other in folder.records():
                    if (other.source, other.target) == (episode.source, episode.target):
                        yield folder.run, other
