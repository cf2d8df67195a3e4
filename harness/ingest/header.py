"""Find the header of a delimited table."""

import csv
import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from harness.ingest.columns import Columns, Places

if TYPE_CHECKING:
    from _csv import Reader

log = logging.getLogger(__name__)

DELIMITERS = "\t,;|"
COMMENTS = ("# ", "% ")  # how a comment starts where spaces part the cells
HEADER_LINES = 100  # how far down a header may stand
BELOW_ROWS = (
    "Line %d (%s) is taken for the header, so %d rows above it are left out. If they count, add a header."
)


class Header(NamedTuple):
    """Where a table has its columns."""

    places: Places
    names: Sequence[str]
    """Its cells. In a table without a header, those of the first row."""
    named: bool = True
    line: int = 0
    """From 0. In a table without a header, the line before its first row."""
    delimiter: str = ","

    def place(self, column: str) -> int:
        return next(iter(self.places[column].values()))


def find_header(lines: Sequence[str], columns: Columns) -> Header | None:
    """The first line that names the required columns; failing that, the columns are told by their places."""
    tables = {mark: [split_cells(line, mark) for line in lines] for mark in DELIMITERS}
    if header := _named_header(lines, tables, columns):
        return header
    if _is_parted_by_spaces(lines):
        tables = {" ": [split_cells(line, " ") for line in lines]}
        if header := _named_header(lines, tables, columns):
            return header
    for mark, rows in tables.items():
        first = next((line for line, row in enumerate(rows) if any(row) and not row[0].startswith("#")), None)
        if first is not None and (places := unnamed_places(columns, len(rows[first]))):
            return Header(places, rows[first], False, first - 1, mark)
    return None


def _named_header(
    lines: Sequence[str], tables: Mapping[str, Sequence[list[str]]], columns: Columns
) -> Header | None:
    for line in range(len(lines)):
        for mark, rows in tables.items():
            names = rows[line]
            places = columns.places(names)
            if not columns.fit(places):
                continue
            above = [row for row in rows[:line] if len(row) == len(names) and all(row)]
            above = [row for row in above if not row[0].startswith("#")]
            if above:
                if any(set(row) & set(filter(None, names)) for row in rows if row != names):
                    continue  # Start and Finish are pages here, since other rows have them too.
                log.warning(BELOW_ROWS, line + 1, lines[line].rstrip(), len(above))
            return Header(places, [name.strip() for name in names], True, line, mark)
    return None


def _is_parted_by_spaces(lines: Sequence[str]) -> bool:
    """Whether spaces part most rows into equally many cells, and no other delimiter stands in most."""
    rows = [line for line in lines if line.strip() and not line.startswith(("#", *COMMENTS))]
    if any(2 * sum(mark in row for row in rows) > len(rows) for mark in DELIMITERS):
        return False
    widths = [len(split_cells(row, " ")) for row in rows]
    return bool(rows) and widths[0] > 1 and 2 * widths.count(widths[0]) > len(rows)


def unnamed_places(columns: Columns, width: int) -> Places:
    """The columns of a table without a header: as `--column` numbers them, or else in their usual order."""
    numbers = {str(place + 1): place for place in range(width)}
    places = {
        column: {name: numbers[name]}
        for column, name in columns.hints.columns
        if name in numbers and column in columns.usual
    }
    if not places and width == len(columns.unnamed):
        places = {column: {str(place + 1): place} for place, column in enumerate(columns.unnamed)}
    return places if columns.fit(places) else {}


def likely_names(lines: Sequence[str], columns: Columns) -> list[str]:
    """The cells of the line that is most like a header, for a message."""
    rows = [split_cells(line, mark) for line in lines for mark in DELIMITERS]
    return max(rows, key=lambda row: (len(columns.places(row)), len(row) > 1, any(row)))


def csv_rows(lines: Iterable[str], delimiter: str, quoted: bool) -> "Reader":
    """Parse lines strictly, except that spaces may stand around a cell. Unless `quoted`, quotes are text."""
    if delimiter == " ":
        lines = ("" if line.startswith(COMMENTS) else line.strip() for line in lines)
    if quoted:
        spaces = re.compile(f'" +(?=[{delimiter}]|$)')
        lines = (spaces.sub('"', line) if '" ' in line else line for line in lines)
    return csv.reader(
        lines,
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )


def split_cells(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv_rows([line], delimiter, quoted=True), [])
    except csv.Error:  # quotes that belong to a title
        return line.split() if delimiter == " " else line.rstrip("\n").split(delimiter)
