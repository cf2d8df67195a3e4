"""harness run"""

import json
from itertools import groupby
from pathlib import Path

from harness.api import Stopped, carry_out
from harness.background import run_in_background
from harness.cli import exit_now, flags
from harness.cli.dry_run import print_previews
from harness.cli.shell import INCOMPLETE, new_app, say
from harness.job import Job
from harness.players.lookup import key_values
from harness.preview import preview
from harness.summary import Result, Summary
from harness.sweep import Sweep
from harness.terminal import console, dollars, number, percent, plain, table

app = new_app()

HEADERS = (
    "#",
    "model",
    "won",
    "success",
    "95% interval",
    "extra steps",
    "loops",
    "no answer",
    "tokens /step",
    "cost",
)


@app.command()
def run(
    model: flags.Models,
    suite: flags.SuiteName = None,
    split: flags.Splits = None,
    tasks: flags.TaskFile = None,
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
    options: flags.Options = None,
    answer: flags.Answer = None,
    prompt: flags.Prompt = None,
    base_url: flags.BaseUrl = None,
    concurrency: flags.Concurrency = None,
    rpm: flags.Rpm = None,
    max_cost: flags.MaxCost = None,
    dry_run: flags.DryRun = False,
    ray: flags.Ray = None,
) -> int:
    """Have models play, and score them. The same command again goes on where it stopped."""
    given = {name: value for name, value in locals().items() if name not in ("as_json", "dry_run")}
    job = Job.of(**given | {"options": key_values(options or [])})
    if dry_run:
        print_previews(run_in_background(preview(job)), as_json)
        return 0
    try:
        summary = carry_out(Sweep(job))
    except Stopped as stopped:
        print_summary(stopped.summary, as_json)
        exit_now(INCOMPLETE)
    print_summary(summary, as_json)
    return 0 if summary.complete else INCOMPLETE


def print_summary(summary: Summary, as_json: bool) -> None:
    if as_json:
        print(json.dumps(summary.model_dump(mode="json"), indent=2))
    else:
        out = console()
        for (suite, split), results in groupby(summary.results, lambda result: (result.suite, result.split)):
            out.print(plain(f"\n{suite}, {split}", "bold"))
            out.print(table(HEADERS, map(_cells, results), left=(1,)), soft_wrap=False)
        out.print()
        if any(result.sees_graph for result in summary.results):
            out.print("* sees the graph", style="dim")
        if (spend := summary.spend).usage.total:
            tokens = f"{spend.usage.input:,} tokens in, {spend.usage.output:,} out"
            out.print(f"Spent on these runs so far: {tokens}, cost {dollars(spend.cost_usd)}.")
    for note in summary.notes:
        say(note, "yellow")
    folders = list(dict.fromkeys(result.run for result in summary.results))
    if summary.complete:
        say(f"See a game with: harness show {folders[-1]}", "dim")
    else:
        pending = sum(result.pending for result in summary.results)
        say(
            f"Games pending: {pending:,}. None counts as lost, and the same command resumes them.",
            "yellow",
        )


def _cells(result: Result) -> list[object]:
    low, high = result.success_interval or result.success_bounds
    span = f"{low * 100:.1f}-{high:.1%}"
    return [
        result.rank or "-",
        result.model + "*" * result.sees_graph,
        f"{result.successes}/{result.episodes + result.pending}",
        span if result.pending else percent(result.success_rate),
        f"{result.pending} pending" if result.pending else span,
        number(result.suboptimal_steps, 2),
        percent(result.loop_rate, 0),
        result.no_answer,
        number(result.tokens_per_step, missing="unknown" if result.episodes else "-"),
        dollars(result.cost_usd),
    ]
