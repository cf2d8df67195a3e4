"""The user's own pairs, checked against a graph. Every mistake in a file is named at once."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness.errors import InputError
from harness.graph import UNREACHABLE, Distances
from harness.graph.resolver import Resolver
from harness.ingest.columns import PAIR, Columns
from harness.ingest.hints import NO_HINTS, Hints
from harness.ingest.rows import MAX_LISTED, Problems, Row, skip_or_refuse
from harness.ingest.small_table import SmallTable, page_finder
from harness.records import Task

log = logging.getLogger(__name__)

CUSTOM = "custom"
NAMES = {
    **PAIR,
    "id": ("id", "taskid"),
    "split": ("split",),
    "shortest": ("shortest", "shortestpathlength", "shortestdistance"),
}
COLUMNS = Columns(NAMES, unnamed=tuple(PAIR), required=tuple(PAIR))
SPLIT_NAME = re.compile(r"(?!(all|con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,39}")
MAX_ID = 200
SUGGEST_WORK = 5 * 10**7  # titles compared in all, to suggest the nearest


class PairRow(NamedTuple):
    row: Row
    source: int
    target: int


def read_tasks(
    path: Path, suite: str, distances: Distances, splits: Sequence[str], hints: Hints = NO_HINTS
) -> dict[str, list[Task]]:
    """The tasks of the splits asked for, in the file's order. `all` is every split of the file."""
    found = tasks_of(SmallTable(path, COLUMNS.given(hints)), distances, suite)
    names = [name for word in splits for name in (found if word == "all" else [word])]
    for name in names:
        if name not in found:
            raise InputError(f"{path} has no split {name!r}. Use --split {', '.join(found)} or all.")
    return {name: found[name] for name in names}


def tasks_of(table: SmallTable, distances: Distances, suite: str) -> dict[str, list[Task]]:
    """The table's tasks, by split."""
    path, resolver = table.path, Resolver(distances.graph)
    rows = table.rows_by_meaning(dict.fromkeys(PAIR, page_finder(resolver)))
    problems: Problems = []
    sound = []
    for row in rows:
        faults = _faults(row)
        problems += [(row.number, fault) for fault in faults]
        if not faults:
            sound.append(row)
    names = _names(sound, problems)
    pairs = _pairs(sound, resolver, problems)
    lengths = _lengths(pairs, distances, problems)
    if problems:
        heading = f"{path} does not fit the graph of {suite}. Mend or remove these rows:"
        log.warning(skip_or_refuse(path, heading, problems, len(rows), table.columns.hints))
        bad = {number for number, _ in problems}
        pairs = [pair for pair in pairs if pair.row.number not in bad]

    if repeats := len(pairs) - len({(pair.source, pair.target) for pair in pairs}):
        log.warning("%s repeats an earlier pair in %d of its rows. Each row is played.", path, repeats)
    titles = distances.graph.titles
    splits = defaultdict(list)
    for row, source, target in pairs:
        split, task_id = names[row.number]
        shortest = lengths[row.number]
        splits[split].append(
            Task(id=task_id, source=titles[source], target=titles[target], shortest=shortest)
        )
    return dict(splits)


def split_name_problem(name: str) -> str | None:
    """Why this can't name a split, or None. It must be fit to name a file on any system."""
    if SPLIT_NAME.fullmatch(name):
        return None
    return f"{name[:50]!r} can't name a split. Use up to 40 of a-z, 0-9, - and _, and not the word all."


def _faults(row: Row) -> list[str]:
    if row.fault:
        return [row.fault]
    faults = [f"It has no {column}." for column in PAIR if column not in row.cells]
    return faults + [
        f"Its {name} is not text." for name, cell in row.cells.items() if not isinstance(cell, str)
    ]


def _names(rows: Sequence[Row], problems: Problems) -> dict[int, tuple[str, str]]:
    """The split and the id, by row. An id counts rows, not lines, so a blank line changes none."""
    names = {}
    sizes: Counter[str] = Counter()
    first_use: dict[str, int] = {}
    for row in rows:
        split = row.cells.get("split", CUSTOM).lower()
        task_id = row.cells.get("id", f"{split}-{sizes[split]:03}")
        if problem := split_name_problem(split):
            problems.append((row.number, problem))
        elif len(task_id) > MAX_ID or not task_id.isprintable():
            problems.append((row.number, f"Its id is not one line of at most {MAX_ID} characters."))
        elif task_id in first_use:
            problems.append((row.number, f"Row {first_use[task_id]} has the id {task_id!r} too. Change one."))
        first_use.setdefault(task_id, row.number)
        sizes[split] += 1
        names[row.number] = split, task_id
    return names


def _pairs(rows: Sequence[Row], resolver: Resolver, problems: Problems) -> list[PairRow]:
    """The rows whose titles name pages."""
    titles = dict.fromkeys(row.cells[column] for row in rows for column in PAIR)
    pages = {title: resolver.find(title) for title in titles}
    suggestions = min(MAX_LISTED, max(3, SUGGEST_WORK // len(resolver.graph)))
    unknown = [title for title, page in pages.items() if page is None]
    messages = {title: resolver.unknown(title, suggest=n < suggestions) for n, title in enumerate(unknown)}
    pairs = []
    for row in rows:
        ends = [row.cells[column] for column in PAIR]
        problems += [(row.number, messages[title]) for title in dict.fromkeys(ends) if title in messages]
        source, target = (pages[title] for title in ends)
        if source is not None and target is not None:
            pairs.append(PairRow(row, source, target))
    return pairs


def _lengths(pairs: Sequence[PairRow], distances: Distances, problems: Problems) -> dict[int, int]:
    """The length of the shortest path, by row."""
    titles = distances.graph.titles
    lengths = {}
    by_target = sorted(pairs, key=lambda pair: pair.target)
    for batch in distances.batches(by_target, lambda pair: titles[pair.target]):
        for (row, source, target), to_target in batch:
            length = lengths[row.number] = int(to_target[source])
            stated = row.cells.get("shortest")
            if source == target:
                problem = f"Its source and target are the same page, {titles[source]!r}."
            elif length == UNREACHABLE:
                problem = f"{titles[target]!r} is unreachable: no path leads there from {titles[source]!r}."
            elif stated is not None and _number(stated) != length:
                problem = f"Its shortest is {stated[:20]}, but the shortest path takes {length}."
            else:
                continue
            problems.append((row.number, problem))
    return lengths


def _number(text: str) -> float | None:
    """The number in a cell, or None. A spreadsheet may write 3 as 3.0, 3,00 or 3E+00."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None
