"""A table that is read whole: pairs, games or link positions. Its cells can then settle what its names leave open."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.graph.resolver import Resolver
from harness.ingest.columns import PAIR, Columns, key, listed, warn_of_choice
from harness.ingest.damage import reading
from harness.ingest.json_rows import MAX_BYTES
from harness.ingest.rows import Row
from harness.ingest.stream import Stream
from harness.ingest.table import Table

MAX_ROWS = 100_000
SAMPLE = 200  # rows that show what a column holds

Meaning = Callable[[Any], object]  # what a cell stands for, or None if it makes no sense in its column


class SmallTable(Table):
    """A table whose rows are all in memory."""

    def __init__(self, path: Path, columns: Columns, max_rows: int = MAX_ROWS) -> None:
        if not path.is_file():
            raise InputError(f"There is no file {path}. Give a CSV, TSV, JSON or JSON Lines file.")
        with reading(path):
            super().__init__(Stream(path, MAX_BYTES), columns)
            self._all = [Row(*fields) for fields in islice(self.rows(), max_rows + 1)]
        if len({row.number for row in self._all}) < len(self._all):  # A line of JSON held several rows.
            for number, row in enumerate(self._all, 1):
                row.number = number
        if len(self._all) > max_rows:
            raise InputError(f"{path} has over {max_rows:,} rows, the limit. Divide it into several files.")
        if not self._all:
            raise InputError(f"{path} has no rows. Give one for each {listed(columns.unnamed)}.")
        if not any(columns.fit(row.header.places) for row in self._all):
            raise columns.missing(path, self._all[0].header.names)

    def rows_by_meaning(self, meanings: Mapping[str, Meaning]) -> list[Row]:
        """The rows. Of several names for a column, the first is read whose cells have a meaning."""
        rows = self._all
        if not (self.is_json or self.header.named):
            self._check_first_row(meanings["target"])
        self.columns.warn_of_unused_hints(self.path, rows[0].header.places)
        for column, meaning in meanings.items():
            if name := self._choose(column, meaning):
                rows = [row.preferring(column, name) for row in rows]
        return rows

    def _check_first_row(self, page_of: Meaning) -> None:
        """Refuse a file whose first row names no pages, since that is a header with unknown names."""
        names = self.header.names
        if self.columns.hints.columns and all(name.isdigit() for _, name in self.columns.hints.columns):
            return
        first, *rest = [
            [page_of(row.cells.get(column)) is not None for column in PAIR] for row in self._all[:SAMPLE]
        ]
        if not all(first) and (self.columns.places(names) or (not any(first) and any(map(all, rest)))):
            raise self.columns.missing(self.path, names)
        self.warn_if_unnamed(self.header)

    def _choose(self, column: str, meaning: Meaning) -> str | None:
        """The name to read a column from. None if the file has only one, or none whose cells fit."""
        choices = (row.choices(column) for row in self._all)
        sample = list(islice((cells for cells in choices if len(cells) > 1), SAMPLE))
        names = list(dict.fromkeys(name for cells in sample for name in cells))
        meant = {name: [meaning(cells.get(name)) for cells in sample] for name in names}
        fitting = [name for name in names if 2 * meant[name].count(None) <= len(sample)]
        if not fitting:
            return None
        best = fitting[0]
        rivals = [name for name in fitting if meant[name] != meant[best]]
        if not rivals or key(best) == "path":  # A path's steps often stand beside it.
            rivals = names[: names.index(best)]
        if rivals:
            warn_of_choice(self.path, column, best, rivals)
        return best

    def _is_comment(self, cells: Sequence[str]) -> bool:
        """Only a lone cell is a comment here: any other row is checked against the graph, not dropped unseen."""
        return not "".join(cells[1:]).strip()


def page_finder(resolver: Resolver) -> Callable[[Any], int | None]:
    """A function that gives the page that a cell names, or None."""
    find = cache(resolver.find)
    return lambda cell: find(cell) if isinstance(cell, str) else None
