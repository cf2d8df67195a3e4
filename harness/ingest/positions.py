"""A file that says where on its page each link stands."""

import logging
import math
import re
from pathlib import Path

from harness.errors import InputError
from harness.graph import Graph
from harness.graph.resolver import Resolver
from harness.ingest.columns import PAIR, Columns
from harness.ingest.hints import NO_HINTS, Hints
from harness.ingest.rows import MAX_LISTED, Problems, skip_or_refuse
from harness.ingest.small_table import SmallTable, page_finder

log = logging.getLogger(__name__)

NAMES = {**PAIR, "x": ["x", "left"], "y": ["y", "top"]}
COLUMNS = Columns(NAMES, unnamed=tuple(NAMES), required=tuple(NAMES))
MAX_ROWS = 2_000_000
GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*")  # 1,371 and 1.371: the mark may be either kind

Positions = dict[tuple[str, str], tuple[float, float]]  # by page and link: pixels from the left and the top


def read_positions(path: Path, graph: Graph, hints: Hints = NO_HINTS) -> Positions:
    """The position of each link. One that stands on its page twice counts where it is first listed."""
    resolver = Resolver(graph)
    find = page_finder(resolver)
    positions: Positions = {}
    problems: Problems = []
    rows = SmallTable(path, COLUMNS.given(hints), MAX_ROWS).rows_by_meaning(dict.fromkeys(PAIR, find))
    mark = _decimal_mark(path, {_bare(row.cells.get(axis)) for row in rows for axis in "xy"})
    for row in rows:
        cells = [row.cells.get(column) for column in NAMES]
        texts = [cell for cell in cells if isinstance(cell, str)]
        if row.fault or len(texts) < len(cells):
            problem = row.fault or "It needs a source, a target, x and y."
        elif (x := _pixels(texts[2], mark)) is None or (y := _pixels(texts[3], mark)) is None:
            problem = f"{texts[2][:20]!r} and {texts[3][:20]!r} are not both a number of pixels, from 0."
        elif (source := find(texts[0])) is None or (target := find(texts[1])) is None:
            problem = resolver.unknown(texts[0 if source is None else 1], suggest=len(problems) < MAX_LISTED)
        else:
            positions.setdefault((graph.titles[source], graph.titles[target]), (x, y))
            continue
        problems.append((row.number, problem))
    if problems:
        heading = f"{path} has rows that can't be used. Mend them:"
        log.warning(skip_or_refuse(path, heading, problems, len(rows), hints))
    return positions


def _bare(cell: object) -> str:
    return "".join(cell.removesuffix("px").split()) if isinstance(cell, str) else ""


def _decimal_mark(path: Path, numbers: set[str]) -> str:
    """The file's decimal mark, as shown by the numbers that can be read in only one way."""
    unclear = {number for number in numbers if GROUPED.fullmatch(number)}
    marks = {mark for number in numbers - unclear for mark in re.findall(r"([.,])\d+$", number)}
    if len(marks) > 1:
        raise InputError(f"{path} has both decimal points and decimal commas. Use one kind.")
    dotted = [number for number in unclear if "." in number]
    if dotted and not marks:
        raise InputError(
            f"In {path}, the point in {min(dotted)} may mark decimals or thousands. Write whole pixels, with no mark."
        )
    return marks.pop() if marks else "."


def _pixels(cell: str, mark: str) -> float | None:
    thousands = "," if mark == "." else "."
    try:
        value = float(_bare(cell).replace(thousands, "").replace(mark, "."))
    except ValueError:
        return None
    return value if 0 <= value < math.inf else None
