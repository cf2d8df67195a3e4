"""harness leaderboard"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from harness.cli.shell import INCOMPLETE, new_app, say
from harness.cli.verify import Suites
from harness.errors import InputError, VerificationError
from harness.leaderboard import hub, tables, wording
from harness.leaderboard.folder import INDEX
from harness.leaderboard.groups import WHY_APART, groups
from harness.leaderboard.puzzle_tables import PUZZLE_LEGEND, puzzle_tables
from harness.suites import editions
from harness.terminal import console, plain, table

app = new_app()


@app.command()
def leaderboard(
    out: Annotated[Path, Option(metavar="DIR", help="Gets the JSON and the site. Its runs are kept.")],
    runs: Annotated[
        list[Path] | None,
        Argument(
            metavar="[RUNS]...", help="Runs, puzzles, probes, folders of them, or published leaderboards."
        ),
    ] = None,
    suite: Suites = None,
    partial: Annotated[bool, Option("--partial", help="Show incomplete runs too, unranked.")] = False,
    remove: Annotated[
        list[str] | None, Option(metavar="LABEL", help="Drop this player's rows and games. May be repeated.")
    ] = None,
    replace: Annotated[
        bool, Option("--replace", help="Let RUNS take the place of their players' earlier runs.")
    ] = False,
    limit: Annotated[
        str | None, Option(metavar="N|all", help="Rank on the first N tasks of each split, or N puzzles.")
    ] = None,
    about: Annotated[
        Path | None,
        Option(metavar="FILE", help="TOML with players' name, organisation, release_date, link and note."),
    ] = None,
    push_to_hub: Annotated[
        str | None, Option(metavar="REPO", help="Upload the folder as a Hugging Face dataset.")
    ] = None,
) -> int:
    """Publish runs as leaderboard.json, CSV, Markdown and a static site that replays every game."""
    from harness.publishing.about import read_about
    from harness.publishing.publish import publish
    from harness.publishing.upkeep import Upkeep

    upkeep = Upkeep(partial, remove or (), replace, _limit(limit), read_about(about) if about else {})
    if push_to_hub is not None:
        hub.check(push_to_hub)
    try:
        published = publish(runs or [], out, suite or [], upkeep)
    except VerificationError as error:
        say(f"Error: {error}. Nothing was published. `harness verify` lists every fault.", "red")
        return INCOMPLETE

    for label in upkeep.remove:
        say(f"Removed {label}.", "dim")
    terminal = console()
    for group in groups(published.leaderboard):
        for column, board in group.boards.items():
            terminal.print(plain(f"\n{group.title}, {group.name(column)}", "bold"))
            terminal.print(table(*tables.board_cells(board), left=(1,)), soft_wrap=False)
            terminal.print(plain(wording.who_leads(board)))
        if group.first.agents:
            terminal.print(WHY_APART, style="dim")
    if published.leaderboard.boards:
        terminal.print(f"\n{wording.RANKS}", style="dim")
    for puzzles in puzzle_tables(published.leaderboard):
        terminal.print(plain(f"\n{puzzles.title}", "bold"))
        terminal.print(table(*tables.board_cells(puzzles.board), left=(1,)), soft_wrap=False)
    if published.leaderboard.puzzles:
        terminal.print(f"\n{PUZZLE_LEGEND}", style="dim")
    if wording.abouts(published.leaderboard):
        terminal.print(wording.MAINTAINERS_WORD, style="dim")
    boards = published.leaderboard.boards
    played = [editions.Played(row.model, b.graph, b.rules, b.protocol) for b in boards for row in b.rows]
    if advice := editions.advice(played):
        say(advice, "yellow")
    say(f"Open {out / INDEX}, or check it with: harness verify {out}", "dim")
    if push_to_hub is not None:
        try:
            say(f"Uploaded to {hub.push(push_to_hub, out, published.files, published.card)}")
        except hub.UploadError as error:
            say(f"Error: {error}", "red")
            return INCOMPLETE
    return 0


def _limit(text: str | None) -> int | Literal["all"] | None:
    if text is None:
        return None
    if text.lower() == "all":
        return "all"
    if not (text.isdecimal() and len(text) < 19 and int(text)):
        raise InputError(f"Bad --limit: {text!r}. Give a number of tasks from 1, or all.")
    return int(text)
