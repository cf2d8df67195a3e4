"""A small table as people save it: CSV, TSV, JSON or JSON Lines, told by content. Every cell is text."""

import csv
import io
import json
import logging
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from harness.files import read_text
from harness.graph.readers.header import (
    HEADER_LINES,
    JSON,
    JSON_START,
    PAIR,
    Columns,
    Header,
    csv_rows,
    find_header,
    key,
    places_of,
    split_cells,
)
from harness.records import InputError

__all__ = ["MAX_LISTED", "PAIR", "Row", "bad_rows", "read_table"]

MAX_LISTED = 200  # problems in one message
log = logging.getLogger(__name__)

MAX_BYTES = 256 << 20
MAX_ROWS = 100_000
SPACE = re.compile(r"[\s\ufeff]*")
NOT_DATA = re.compile(r"^(```\w*|// [^\t,;|\n]*) *$", re.MULTILINE)  # a code fence, or a comment
NEEDLESS_QUOTES = re.compile(r'(?:^|\t)"[^",;\t\n]*"(?=\t|$)', re.MULTILINE)


class Row(NamedTuple):
    number: int
    """Its line in the file, or its place in a JSON list, from 1."""
    cells: dict[str, Any]
    """By column, without the blank ones. Text, or a list or an object where JSON has one."""
    fault: str = ""
    """Why the cells can't be trusted, as a sentence."""


def read_table(
    path: Path, columns: Columns = PAIR, required: Sequence[str] = tuple(PAIR), max_rows: int = MAX_ROWS
) -> list[Row]:
    """The rows that are not blank. Other columns than `columns` are left out."""
    text = _text(path)
    read = _json_rows if JSON_START.match(text) else _delimited_rows
    rows = list(islice(read(path, text, columns, required), max_rows + 1))
    if len(rows) > max_rows:
        raise InputError(f"{path} has over {max_rows:,} rows, the limit. Divide it into several files.")
    if not rows:
        raise InputError(f"{path} has no rows. Give one for each {_listed(required)}.")
    if not any(column in row.cells for row in rows for column in required):
        raise _no_columns(path, required)
    return rows


def _text(path: Path) -> str:
    if path.is_dir() or not path.exists():
        raise InputError(f"There is no file {path}. Give a CSV, TSV, JSON or JSON Lines file.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES >> 20} MiB, the limit. Divide it into several files.")
    text = read_text(path).lstrip("\ufeff").rstrip("\x1a\0")
    if "\0" in text or text.startswith(("PK\x03", "\u4b50\u0403")):
        raise InputError(f"{path} is not text. Save it as CSV, TSV, JSON or JSON Lines.")
    text = NOT_DATA.sub("", text)
    if not text.strip():
        raise InputError(f"{path} is empty. Give a file with a header and rows.")
    return text


def bad_rows(heading: str, problems: Sequence[tuple[int, str]]) -> InputError:
    """One error for a file's mistakes, each with its row's number."""
    lines = [f"  row {number}: {text}" for number, text in sorted(problems, key=lambda problem: problem[0])]
    if len(lines) > MAX_LISTED:
        lines[MAX_LISTED:] = [f"  and {len(lines) - MAX_LISTED:,} more."]
    return InputError("\n".join([heading, *lines]))


def _no_columns(path: Path, required: Sequence[str]) -> InputError:
    return InputError(f"{path} has no columns named {_listed(required)}. Name them so in its header.")


def _delimited_rows(path: Path, text: str, columns: Columns, required: Sequence[str]) -> Iterator[Row]:
    lines = text.split("\n", HEADER_LINES)
    header = find_header(lines, columns, required)
    if header is None:
        raise _no_columns(path, required)
    if not header.named:
        log.warning("%s has no header that names %s: reading its columns so.", path, _listed(required))
    body = "\n".join(lines[header.line + 1 :])
    # Tab-separated files are often written with no quoting, and then their quotes belong to the titles.
    literal = header.delimiter == "\t" and '"' not in lines[max(header.line, 0)] and _has_own_quotes(body)
    names = split_cells(lines[header.line], header.delimiter)
    for number, cells in _records(path, body, header, literal):
        filled = [cell for cell in cells if cell.strip()]
        comment = len(filled) == 1 and cells[0].startswith("#")
        if filled and not comment and not (header.named and _repeats(cells, names)):
            yield _row(number, cells, header)


def _has_own_quotes(body: str) -> bool:
    try:
        for _ in csv.reader(io.StringIO(body), delimiter="\t", strict=True):
            pass
    except csv.Error:
        return True
    return bool(NEEDLESS_QUOTES.search(body))


def _records(path: Path, body: str, header: Header, literal: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv_rows(body, header.delimiter, quoted=not literal)
    number = first = header.line + 2
    try:
        for cells in reader:
            yield number, cells
            number = first + reader.line_num
    except csv.Error as error:
        fix = 'Keep cells short, close each quote, and write a title\'s own quotes twice ("").'
        raise InputError(f"{path}, row {number}, can't be read ({error}). {fix}") from None


def _repeats(cells: Sequence[str], names: Sequence[str]) -> bool:
    """Files that were joined repeat their header. Any other row is a pair, even `start,goal`."""
    return [cell.strip("\ufeff ") for cell in cells] == [name.strip() for name in names]


def _row(number: int, cells: Sequence[Any], header: Header) -> Row:
    named = {column: _cell(cells[place]) for column, place in header.places.items() if place < len(cells)}
    extra = any(_cell(cell) for cell in cells[header.width :])
    fault = f"It has more cells than the header. Put quotes around a title that holds {header.delimiter!r}."
    return Row(number, {column: cell for column, cell in named.items() if cell}, fault if extra else "")


def _cell(value: Any) -> Any:
    if isinstance(value, bool):
        return json.dumps(value)
    return value.strip().encode(errors="replace").decode() if isinstance(value, str) else value


def _json_rows(path: Path, text: str, columns: Columns, required: Sequence[str]) -> Iterator[Row]:
    values = _json_values(path, text)
    first = list(islice(values, 2))
    inner = _inner_rows(first[0][1], columns, required) if len(first) == 1 else None
    numbered = (pair for part in (first, values) for pair in part) if inner is None else enumerate(inner, 1)
    header = Header(0, ",", len(required), {column: place for place, column in enumerate(required)})
    names: list[Any] | None = None
    for number, value in numbered:
        if isinstance(value, dict):
            if any(_cell(cell) for cell in value.values()):
                yield _row(number, [*value.values()], Header(0, ",", len(value), places_of(value, columns)))
        elif not isinstance(value, list):
            yield Row(number, {}, f"It is not an object with {_listed(required)}.")
        elif names in (None, value) and set(required) <= set(places := places_of(map(str, value), columns)):
            header, names = Header(0, ",", len(value), places), value
        elif value:
            names = names or []  # below a row, Start and Goal are titles
            yield _row(number, value, header)


def _json_values(path: Path, text: str) -> Iterator[tuple[int, Any]]:
    """Each value at the top of the file, with its line."""
    place, counted, line = 0, 0, 1
    while (place := SPACE.match(text, place).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, place), place
        try:
            value, place = JSON.raw_decode(text, place)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}, line {error.lineno}, is not valid JSON ({error.msg}). Mend it."
            ) from None
        except RecursionError:
            raise InputError(f"{path}, line {line}, is nested too deeply. Give a list of rows.") from None
        yield line, value


def _inner_rows(value: Any, columns: Columns, required: Sequence[str]) -> list[Any] | None:
    """The rows of a file that is one JSON value. None if that value is itself a row."""
    if isinstance(value, list):
        return None if value and isinstance(value[0], str) else value
    if set(required) <= set(places := places_of(value, columns)):
        if not isinstance([*value.values()][places[required[0]]], list | dict):
            return None
        # A list or an object for each column, as pandas writes.
        lists = {name: dict(enumerate(c)) if isinstance(c, list) else c for name, c in value.items()}
        by_column = {name: cells for name, cells in lists.items() if isinstance(cells, dict)}
        indices = dict.fromkeys(index for cells in by_column.values() for index in cells)
        return [{name: cells.get(index) for name, cells in by_column.items()} for index in indices]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [value["columns"], *value["data"]]
    groups = {name: rows for name, rows in value.items() if _holds_rows(rows)}
    if len(groups) > 1 and "split" in columns:  # {"easy": [...], "hard": [...]}
        return [_in_split(row, name, required) for name, rows in groups.items() for row in rows]
    return [row for rows in groups.values() for row in rows] or list(value.values())


def _holds_rows(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(row, list | dict) for row in value)


def _in_split(row: Any, split: str, required: Sequence[str]) -> Any:
    if isinstance(row, list) and len(row) == len(required):
        row = dict(zip(required, row, strict=True))
    return row | {"split": split} if isinstance(row, dict) and "split" not in map(key, row) else row


def _listed(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}"
