"""Progress on stderr: a live bar on a terminal, and a plain line now and then anywhere else."""

import time
from collections.abc import Callable
from datetime import timedelta
from typing import NamedTuple, Self

from rich.console import Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from harness.terminal import console, dollars, plain

PLAIN_EVERY = 10.0  # seconds


class Status(NamedTuple):
    label: str
    done: int
    total: int
    successes: int
    tokens: int
    cost_usd: float | None
    retries: int = 0
    unit: str = "games"
    success_word: str = "won"


class Progress:
    """Call `refresh` several times a second."""

    def __init__(self, status: Callable[[], Status | None] | None) -> None:
        self._status = status
        self._console = console(stderr=True)
        self._live = Live(console=self._console, auto_refresh=False, transient=True, redirect_stdout=False)
        self._first: tuple[Status, float] | None = None
        self._printed = 0.0

    def __enter__(self) -> Self:
        if self._status and self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def refresh(self) -> None:
        if self._status is None or (status := self._status()) is None:
            return
        now = time.monotonic()
        if self._first is None or self._first[0].label != status.label:
            self._first, self._printed = (status, now), 0.0
        first, began = self._first
        parts = [f"{status.done:,}/{status.total:,} {status.unit}"]
        if status.done:
            parts.append(f"{status.successes / status.done:.0%} {status.success_word} so far")
        if status.tokens:
            parts += [
                f"{status.tokens:,} tokens",
                "cost unknown" if status.cost_usd is None else dollars(status.cost_usd),
            ]
        if status.retries:
            parts.append(f"{status.retries:,} failed call{'s' * (status.retries > 1)}")
        if status.done > first.done:
            left = (now - began) / (status.done - first.done) * (status.total - status.done)
            parts.append(f"{timedelta(seconds=round(left))} left")

        if self._console.is_terminal:
            grid = Table.grid(padding=(0, 1))
            grid.add_row(ProgressBar(status.total, status.done, width=16), plain(", ".join(parts)))
            self._live.update(Group(plain(status.label, "bold"), grid), refresh=True)
        elif not self._printed or now - self._printed >= PLAIN_EVERY:
            self._console.print(plain(f"{status.label}: {', '.join(parts)}"))
            self._printed = now
