"""Writing to a terminal. Titles and replies come from strangers, so they are only ever text."""

import re
import textwrap
from collections.abc import Iterable, Sequence

from rich import box
from rich.cells import cell_len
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
    """Text without the characters that would move the cursor, set a colour or reverse the line."""
    return Text(CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text)), style)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]], left: Sequence[int] = (0,)) -> Table:
    """A table whose columns are set right, but for those in `left`. Only those fold."""
    cells = [[cell if isinstance(cell, Text) else plain(cell) for cell in row] for row in rows]
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    widths = [max(map(cell_len, map(str, column))) for column in zip(headers, *cells, strict=False)]
    narrow = sum(widths) + 2 * len(widths) > console().width
    made.padding = (0, 0) if narrow else (0, 1)
    for place, header in enumerate(headers):
        if place in left:
            made.add_column(header, overflow="fold")
        else:
            least = max(map(cell_len, [*header.split(), *(str(row[place]) for row in cells)]), default=0)
            lines = textwrap.fill(header, least or 1) if narrow else header
            made.add_column(lines, justify="right", no_wrap=True)
    for row in cells:
        made.add_row(*row)
    return made
