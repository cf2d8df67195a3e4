"""Progress on stderr: live bars on a terminal, and a plain line now and then anywhere else."""

import time
from collections.abc import Sequence
from contextlib import nullcontext
from datetime import timedelta
from typing import Any

from rich.console import Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from harness.engine.command import Command
from harness.engine.runner import Progress
from harness.leaderboard.formats import counted, money
from harness.records import total
from harness.terminal import console, plain

PLAIN_EVERY, WAITING_EVERY = 10.0, 600.0  # seconds
MOST_LINES = 3  # Beyond so many runs, one line gives their sum.


class Display:
    """Shows the runs of one command after another, while they play."""

    def __init__(self) -> None:
        self.screen = console(stderr=True)
        self.live = Live(console=self.screen, auto_refresh=False, transient=True, redirect_stdout=False)
        self._first: dict[str, tuple[int, float]] = {}  # by run: the items done at first, and when
        self._printed: dict[str, tuple[float, str]] = {}  # by run: when, and what it then waited for

    def execute(self, command: Command) -> None:
        with self.live if self.screen.is_terminal else nullcontext():
            command.execute(self.show)

    def show(self, runs: Sequence[Progress]) -> None:
        now, going = time.monotonic(), [run for run in runs if run.done < run.total]
        if len(going) > (self.screen.height // 2 - 1 if self.screen.is_terminal else MOST_LINES):
            going = []
        if len(runs) > MOST_LINES:
            going.append(_total(runs))
        if self.screen.is_terminal:
            self.live.update(Group(*(self._bar(run, now) for run in going)), refresh=True)
            return
        for run in going:
            last, waited_for = self._printed.get(run.label, (-WAITING_EVERY, ""))
            is_same_wait = run.waits_for and run.waits_for == waited_for
            is_first_wait = run.waits_for and not waited_for
            if is_first_wait or now - last >= (WAITING_EVERY if is_same_wait else PLAIN_EVERY):
                self.screen.print(plain(f"{run.label}: {self._figures(run, now)}"))
                self._printed[run.label] = now, run.waits_for

    def _bar(self, run: Progress, now: float) -> RenderableType:
        grid = Table.grid(padding=(0, 1))
        grid.add_row(ProgressBar(run.total, run.done, width=16), plain(self._figures(run, now)))
        return Group(plain(run.label, "bold"), grid)

    def _figures(self, run: Progress, now: float) -> str:
        """It gives no rate of success, since wins end early and would flatter."""
        done_at_first, began = self._first.setdefault(run.label, (run.done, now))
        parts = [f"{run.done:,}/{run.total:,} {run.unit}"]
        if run.tokens:
            cost = "cost unknown" if run.cost_usd is None else money(run.cost_usd)
            parts += [f"{run.tokens:,} tokens", cost]
        if run.failed_calls:
            parts.append(counted(run.failed_calls, "failed call"))
        if run.waits_for:
            parts.append(f"waiting for {run.waits_for}")
        elif run.done > done_at_first:
            left = (now - began) / (run.done - done_at_first) * (run.total - run.done)
            parts.append(f"{timedelta(seconds=round(left))} left")
        return ", ".join(parts)


def _total(runs: Sequence[Progress]) -> Progress:
    counts = ("done", "total", "tokens", "failed_calls")
    sums: dict[str, Any] = {name: sum(getattr(run, name) for run in runs) for name in counts}
    waiting = sum(bool(run.waits_for) for run in runs)
    sums["waits_for"] = f"the batches of {waiting} of {len(runs)} runs" if waiting else ""
    return runs[0]._replace(label="all runs", cost_usd=total(run.cost_usd for run in runs), **sums)
