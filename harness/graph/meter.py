"""Progress through a long piece of work: a bar on a terminal, and a line now and then anywhere else."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

log = logging.getLogger(__name__)

PLAIN_EVERY = 10.0  # seconds


@contextmanager
def meter(label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """A progress bar, as a function that takes how much is done. Without a total, the bar only moves."""
    screen = Console(stderr=True)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn())
    printed = time.monotonic()

    def update(done: int) -> None:
        nonlocal printed
        progress.update(bar, completed=done)
        if total and not screen.is_terminal and time.monotonic() - printed > PLAIN_EVERY:
            log.info("%s: %.0f%%", label, 100 * done / total)
            printed = time.monotonic()

    with Progress(
        *columns, TimeElapsedColumn(), console=screen, transient=True, disable=not screen.is_terminal
    ) as progress:
        bar = progress.add_task(label if label.isprintable() else ascii(label), total=total)
        yield update
