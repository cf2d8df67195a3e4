"""harness run"""

import json
import shlex
from collections.abc import Mapping, Sequence
from itertools import groupby, islice
from pathlib import Path

from typer import Context

from harness.cli import flags
from harness.cli.running import finish, perform, print_spend
from harness.cli.shell import new_app, say
from harness.cli.terminal import console, dollars, percent, plain, table
from harness.leaderboard.formats import number
from harness.store.reader import GAMES, Stored
from harness.work.games import GamesSpec
from harness.work.results import GamesState, Result, Summary, summarize

app = new_app()

GAMES_LOOKED_AT = 100  # for one to suggest

HEADERS = (
    "#",
    "model",
    "won",
    "success",
    "95% interval",
    "SPL",
    "extra steps",
    "loops",
    "no answer",
    "tokens /step",
    "cost",
)


@app.command()
def run(
    context: Context,
    study: flags.Study = None,
    model: flags.Models = None,
    suite: flags.SuiteName = None,
    split: flags.Splits = None,
    tasks: flags.TaskFile = None,
    columns: flags.Columns = None,
    skip_bad_rows: flags.SkipBadRows = False,
    limit: flags.Limit = None,
    trials: flags.Trials = 1,
    seed: flags.Seed = 0,
    out: flags.Out = Path("runs"),
    as_json: flags.Json = False,
    max_steps: flags.MaxSteps = None,
    max_links: flags.MaxLinks = None,
    max_visits: flags.MaxVisits = None,
    stop_on_loop: flags.StopOnLoop = None,
    link_order: flags.LinkOrder = None,
    text: flags.Text = None,
    back: flags.Back = None,
    peeks: flags.Peeks = None,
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
    """Have models play, and score them. The same command again goes on where it stopped."""
    if (performed := perform(GamesSpec, context)) is None:
        return 0
    command, states = performed
    summary = summarize(states, command.notes, ranked=not command.was_interrupted)
    if as_json:
        print(json.dumps(summary.model_dump(mode="json"), indent=2))
    else:
        print_summary(summary, command.names, states)
    status = finish(command, summary, sum(result.pending for result in summary.results))
    if summary.complete:
        say(f"See a game with: harness show {_worth_seeing(summary)}", "dim")
    return status


def _worth_seeing(summary: Summary) -> str:
    """The run of the best player that can't see the graph, and its quickest win, or else its shortest task."""
    run = min(summary.results, key=lambda result: result.sees_graph).run
    games = islice(Stored(GAMES, Path(run)).records(), GAMES_LOOKED_AT)
    best = min(
        (
            (not game.won, game.moves if game.won else game.shortest, game.task_id)
            for game in games
            if not game.trial
        ),
        default=None,
    )
    return f"{run} {shlex.quote(best[-1])}" if best else run


def print_summary(summary: Summary, names: Mapping[str, str], states: Sequence[GamesState]) -> None:
    out, any_blocked = console(), any(result.blocked for result in summary.results)
    works = {str(state.folder): state.work for state in states}
    # Runs are ranked together only on the same tasks and rules, so each such group has a table.
    for _, group in groupby(
        summary.results, lambda row: (row.split, works[row.run].splits[row.split].protocol)
    ):
        results = [result.but(model=names[result.run]) for result in group]
        out.print(plain(f"\n{results[0].suite}, {results[0].split}", "bold"))
        rows = [[*_cells(result), *[result.blocked] * any_blocked] for result in results]
        out.print(table([*HEADERS, *["blocked"] * any_blocked], rows, left=(1,)), soft_wrap=False)
    out.print()
    if any(result.sees_graph for result in summary.results):
        out.print("* sees the graph", style="dim")
    for result in summary.results:
        if result.context_full:
            lost = f"{result.context_full:,} of its {result.split} games"
            out.print(plain(f"{result.model} lost {lost} by filling its context.", "yellow"))
    print_spend(summary)


def _cells(result: Result) -> list[object]:
    low, high = result.success_interval or result.success_bounds
    span = f"{low * 100:.1f}-{high:.1%}"
    return [
        result.rank or "-",
        result.model + "*" * result.sees_graph,
        f"{result.successes}/{result.episodes + result.pending}",
        span if result.pending else percent(result.success_rate),
        f"{result.pending} pending" if result.pending else span,
        number(result.spl, 2),
        number(result.suboptimal_steps, 2),
        percent(result.loop_rate, 0),
        result.no_answer,
        number(result.tokens_per_step, missing="unknown" if result.episodes else "-"),
        dollars(result.cost_usd),
    ]
