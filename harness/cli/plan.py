"""What `--dry-run` prints."""

import json

from rich.console import Console

from harness.engine.estimate import Estimate, Plan
from harness.leaderboard.formats import counted, money
from harness.terminal import console, plain, table


def print_plan(plan: Plan, as_json: bool, short_names: bool) -> None:
    if as_json:
        print(json.dumps(plan.model_dump(mode="json"), indent=2))
        return
    out, calling = console(), [run for run in plan.runs if run.prompt is not None]
    if len({run.prompt for run in calling}) == 1:
        _print_first_call(out, calling[0])
    _print_costs(out, plan, short_names)
    if (
        plan.max_cost is not None
        and plan.cost_interval
        and plan.cost_interval[1] > max(plan.max_cost, plan.spent_usd)
    ):
        chance = "will probably" if (plan.cost_usd or 0) > plan.max_cost else "may"
        out.print(f"It {chance} pause at its cap of {money(plan.max_cost)}.", style="yellow")
    if len(calling) == 1:
        for assumption in calling[0].assumptions:
            out.print(plain(assumption, "dim"))
    elif calling:
        out.print("--json has each run's first prompt, its schema and what its cost assumes.", style="dim")
    if any(run.cost_usd and not run.measured_on for run in calling):
        smaller = "--limit 5" if plan.unit == "games" else "--size 30"
        out.print(f"For a measured cost, run a pilot with {smaller}, and then this again. The pilot counts.")
    _print_power(out, plan)


def _print_first_call(out: Console, run: Estimate) -> None:
    out.print("First prompt:", style="bold")
    out.print(plain(run.prompt))
    out.print("\nSchema:", style="bold")
    out.print(
        plain(json.dumps(run.json_schema, ensure_ascii=False) if run.json_schema else "none"), end="\n\n"
    )


def _print_costs(out: Console, plan: Plan, short_names: bool) -> None:
    left, done = [sum(run.games.values()) for run in plan.runs], sum(run.done for run in plan.runs)
    rows = [
        [
            run.name if short_names else run.model,
            f"{run.done:,}",
            f"{todo:,}",
            *_costs(run),
            _basis(run) if todo and run.cost_usd else "",
        ]
        for run, todo in zip(plan.runs, left, strict=True)
    ]
    total = [plain(cell, "bold") for cell in ("total", f"{done:,}", f"{sum(left):,}", *_costs(plan), "")]
    suites = ", ".join(dict.fromkeys(run.suite for run in plan.runs))
    out.print(plain(f"{counted(len(plan.runs), 'run')} of {plan.unit} on {suites}", "bold"))
    out.print(
        table(("run", "done", "to do", "spent", "in all", "interval", "from"), [*rows, total]),
        soft_wrap=False,
    )
    out.print()


def _basis(run: Estimate) -> str:
    return "pilot" if run.measured_on else "guess"


def _costs(costed: Estimate | Plan) -> list[str]:
    span = " to ".join(dict.fromkeys(map(money, costed.cost_interval or ())))
    return [money(costed.spent_usd), money(costed.cost_usd), span]


def _print_power(out: Console, plan: Plan) -> None:
    unit = "tasks" if plan.unit == "games" else plan.unit
    out.print("\nThe smallest difference that these tasks can detect, with 80% power", style="bold")
    for split, difference in plan.detectable.items():
        found = "too few to find any" if difference is None else f"{difference * 100:.0f} points"
        where = "" if split in ("puzzles", "probe") else f" of {split}"
        out.print(plain(f"{plan.tasks[split]:,} {unit}{where}: {found}"))
    needs = ", ".join(
        f"{count:,} for {difference * 100:.0f} points" for difference, count in plan.tasks_needed.items()
    )
    out.print(f"{unit.title()} needed: {needs}.")
    out.print(f"That assumes that two runs differ on {plan.discord:.0%} of the {unit}.", style="dim")
