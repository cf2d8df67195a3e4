"""harness puzzles"""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from harness.cli import flags
from harness.cli.running import finish, perform, print_spend
from harness.cli.shell import new_app
from harness.cli.terminal import console, dollars, percent, plain, table
from harness.leaderboard.formats import counted
from harness.suites.puzzles import DISTANCES
from harness.work.puzzles import PuzzleResult, PuzzlesSpec, PuzzleSummary, summarize

app = new_app()

HEADERS = ("model", "solved", "95% interval", "first try", *(f"at {d}" for d in DISTANCES), "repeats", "cost")


@app.command()
def puzzles(
    context: Context,
    study: flags.Study = None,
    model: flags.Models = None,
    suite: flags.SuiteName = None,
    size: Annotated[int, Option(metavar="N", help="Puzzles to ask.", rich_help_panel=flags.GAMES)] = 600,
    seed: flags.Seed = 0,
    out: flags.Out = Path("runs"),
    as_json: flags.Json = False,
    max_links: flags.MaxLinks = None,
    max_visits: flags.MaxVisits = None,
    link_order: flags.LinkOrder = None,
    text: flags.Text = None,
    options: flags.Options = None,
    answer: flags.Answer = None,
    prompt: flags.Prompt = None,
    system: flags.System = None,
    conversation: flags.Conversation = None,
    base_url: flags.BaseUrl = None,
    concurrency: flags.Concurrency = None,
    rpm: flags.Rpm = None,
    max_cost: flags.MaxCost = None,
    count_blocked: flags.CountBlocked = False,
    batch: flags.Batch = False,
    dry_run: flags.DryRun = False,
    ray: flags.Ray = None,
) -> int:
    """Ask for single moves, the same for every player. They tell models apart in far fewer calls than games."""
    if (performed := perform(PuzzlesSpec, context)) is None:
        return 0
    command, states = performed
    summary = summarize(states, command.notes)
    if as_json:
        print(summary.model_dump_json(indent=2))
    else:
        print_summary(summary.but(results=[row.but(model=command.names[row.run]) for row in summary.results]))
    return finish(command, summary, sum(result.pending for result in summary.results))


def print_summary(summary: PuzzleSummary) -> None:
    out, first = console(), summary.results[0]
    has_scores = any(result.probability is not None for result in summary.results)
    rows = [[*_cells(result), *[percent(result.probability)] * has_scores] for result in summary.results]
    out.print(plain(f"\n{first.suite}, {counted(first.size, 'puzzle')}", "bold"))
    out.print(table([*HEADERS, *["probability"] * has_scores], rows), soft_wrap=False)
    out.print(
        "\nSolved is within three tries. The first try is also shown by the distance to the target.",
        style="dim",
    )
    if first.chance is not None:
        out.print(f"A random link is right at the first try {first.chance:.1%} of the time.", style="dim")
    if any(result.sees_graph for result in summary.results):
        out.print("* sees the graph", style="dim")
    print_spend(summary)


def _cells(result: PuzzleResult) -> list[object]:
    low, high = result.solved_interval or (0, 1)
    by_distance = result.by_distance or {}
    return [
        result.model + "*" * result.sees_graph,
        percent(result.solved),
        f"{result.pending} pending" if result.pending else f"{low * 100:.1f}-{high:.1%}",
        percent(result.first_try),
        *(percent(by_distance[d].first_try if d in by_distance else None, 0) for d in DISTANCES),
        "no history" if result.shows_history is False else percent(result.repeat_rate, 0),
        dollars(result.spend.cost_usd),
    ]
