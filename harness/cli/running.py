"""What `run`, `puzzles` and `probe` share: doing what the flags ask for, and printing the result."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from harness.calls.cap import CapError
from harness.cli import exit_now
from harness.cli.plan import print_plan
from harness.cli.shell import INCOMPLETE, say
from harness.engine.background import run_in_background
from harness.engine.command import Command
from harness.engine.estimate import plan
from harness.engine.open_run import OpenRun
from harness.engine.planning import Request
from harness.engine.study import requested
from harness.engine.summary import Placing, Summary, on_shared_tasks, summarize, tables_of
from harness.leaderboard.columns import TableRow, cells
from harness.leaderboard.formats import NONE, as_flags, counted, money
from harness.leaderboard.scores import spend_columns
from harness.players.lookup import key_values
from harness.progress import Display
from harness.store.kinds import GAMES
from harness.terminal import console, plain, table
from harness.work.spec import Spec


def requested_by(
    kind: type[Spec], given: dict[str, Any], study: Path | None
) -> AbstractContextManager[list[Request]]:
    return requested(kind, given | {"options": key_values(given["options"] or [])}, study)


def perform(
    kind: type[Spec],
    given: dict[str, Any],
    study: Path | None,
    as_json: bool,
    dry_run: bool,
    legend: str = "",
) -> Summary[Any] | None:
    """Do what a command's flags and its study file ask for, and print the result. A dry run has no summary."""
    with requested_by(kind, given, study) as requests:
        if dry_run:
            print_plan(run_in_background(plan(requests)), as_json, short_names=study is not None)
            return None
        command = Command(requests, short_names=study is not None)
        for run in (runner.run for runner in command.runners if runner.run.done):
            asked = f"{run.work.asked.size:,} {run.work.kind.item}s"
            say(f"{run.player.label}: {run.done:,} of {asked} are done already.", "dim")
        Display().execute(command)
    return print_results(command, as_json, legend)


def print_results(command: Command, as_json: bool = False, legend: str = "") -> Summary[Any]:
    """Print what a command has found. After Ctrl-C, it then leaves."""
    summary = summarize(command)
    if as_json:
        print(json.dumps(summary.model_dump(mode="json"), indent=2))
    else:
        for placings in tables_of(command):
            shared = on_shared_tasks(placings)
            if not (shared and any(isinstance(each.runner.guard.stop, CapError) for each in placings)):
                _print_table(placings, command)
            if shared:
                tasks = counted(len(shared[0].tally.played), "task")
                _print_table(shared, command, f": ranked on the first {tasks}, which every run has finished")
        _print_footer(command, summary, legend)
    for note in summary.notes:
        say(note, "yellow")
    if pending := sum(result.pending for result in summary.results):
        items = f"{command.runners[0].run.work.kind.item}s".title()
        say(
            f"{items} pending: {pending:,}. None counts as lost, and the same command resumes them.", "yellow"
        )
    if command.was_interrupted:
        exit_now(INCOMPLETE)
    return summary


def say_how_it_went(run: OpenRun) -> int:
    """The last words to a person or an outside agent, and the exit status."""
    won = sum(tally.outcomes["reached"] for tally in run.tallies.values())
    say(f"\n{run.player.label} won {won:,} of {counted(run.done, 'game')}. They are in {run.folder}.")
    if run.pending:
        say(f"Games left: {run.pending:,}. The same command goes on from this step.")
    return INCOMPLETE if run.pending else 0


def exit_status(summary: Summary[Any] | None) -> int:
    return INCOMPLETE if summary and not summary.complete else 0


def _print_table(placings: Sequence[Placing], command: Command, remark: str = "") -> None:
    kind, first = placings[0].runner.run.work.kind, placings[0].part
    rows = []
    for each in placings:
        name, tally = command.names[each.runner.run.folder], each.tally
        spend = each.runner.run.tallies[first.split].spend
        figures = kind.score.of(tally, each.part.player).columns() | spend_columns(spend)
        marked = f"{name}*" if each.part.player.sees_graph else name
        rows.append(TableRow(str(each.rank or NONE), marked, figures | {"pending": tally.pending}))
    what = first.split if kind is GAMES else counted(first.asked().size, kind.item)
    if hasattr(first, "rules") and (
        flags := as_flags(first.rules, *(runner.run.work.rules for runner in command.runners))
    ):
        what += f" ({flags})"
    console().print(plain(f"\n{first.suite}, {what}{remark}", "bold"))
    console().print(table(*cells(kind.metrics, rows), left=(1,)), soft_wrap=False)


def _print_footer(command: Command, summary: Summary[Any], legend: str) -> None:
    out, usage = console(), summary.spend.usage
    out.print()
    if legend:
        out.print(legend, style="dim")
    if any(runner.run.player.info.sees_graph for runner in command.runners):
        out.print("* sees the graph, and so has no rank", style="dim")
    parts = [f"{usage.input:,} tokens in, {usage.output:,} out"] if usage.total else []
    if summary.estimated_cost_usd:
        parts.append(
            f"{money(summary.measured_cost_usd)} measured, and {money(summary.estimated_cost_usd)} more estimated"
        )
    elif parts:
        parts.append(f"cost {money(summary.spend.cost_usd)}")
    if parts:
        out.print(f"Spent on these runs so far: {', '.join(parts)}.")
