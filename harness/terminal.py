"""Writing to a terminal. Titles and replies come from strangers, so they are only ever text."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def console(stderr: bool = False) -> Console:
    made = Console(stderr=stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
    if not made.is_terminal and not made.is_jupyter:
        made.width = 10_000  # nothing is folded for a file or a pipe
    return made


def plain(text: object, style: str = "") -> Text:
    """Without the characters that would move the cursor, set a colour or reverse the line."""
    return Text(CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text)), style)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], left: Sequence[int] = (0,)) -> Table:
    """Columns are set right, but for those in `left`."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for place, header in enumerate(headers):
        made.add_column(header, justify="left" if place in left else "right", overflow="fold")
    for row in rows:
        made.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    return made


def percent(rate: float | None, digits: int = 1) -> str:
    return "-" if rate is None else f"{rate:.{digits}%}"


def number(value: float | None, digits: int = 0, missing: str = "-") -> str:
    return missing if value is None else f"{value:,.{digits}f}"


def dollars(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    return "$0" if not cost else f"${cost:,.2f}" if cost >= 1 else f"${cost:.4f}"
