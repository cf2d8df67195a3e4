"""The rows of a table that is written as JSON or JSON Lines, however they are nested."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.ingest.columns import Columns, key, listed
from harness.ingest.header import Header, unnamed_places
from harness.ingest.rows import RawRow, fault_of, tidy

JSON_START = re.compile(r'\s*(\{\s*["}]|\[\s*[\[\]{"])')
JSON = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)  # 1984 and NaN are titles.
SPACE = re.compile(r"[\s\ufeff]*")
MAX_BYTES = 256 << 20  # of a file that must be held in memory
MAX_DEPTH = 6  # levels of nesting that are searched
GROUP = "grouped by key"  # the column for the key under which a row stood
NO_HEADER = Header({}, [])

Object = dict[str, Any]


class JsonRows:
    """The reader of one JSON file."""

    def __init__(self, path: Path, columns: Columns) -> None:
        self._path, self._columns = path, columns
        self._list_header: Header | None = None
        self._header_of = lru_cache(256)(lambda names: Header(columns.places(names), names))

    def read(self, blocks: Iterator[tuple[int, str]]) -> Iterator[RawRow]:
        """The rows in these blocks of text, of which each comes with its first line's number."""
        start = ""
        for _, block in blocks:
            start += block
            if len(start) > MAX_BYTES:
                raise InputError(
                    f"{self._path} is over {MAX_BYTES >> 20} MiB, the limit. Save it as JSON Lines."
                )
            if _is_json_lines(start):
                for number, text in chain([(1, start)], blocks):
                    yield from self._rows(self._values(text, number, self._columns.hints.skip_bad_rows))
                return
        values = list(self._values(start, 1, past_errors=False))
        inner = self.inner_rows(values[0][1]) if len(values) == 1 else None
        yield from self._rows(values if inner is None else enumerate(inner, 1))

    def inner_rows(self, value: Any) -> list[Any] | None:
        """The rows of a file that is one JSON value. None if that value is itself a row."""
        if isinstance(value, list):
            return None if value and isinstance(value[0], str) else value
        places = self._columns.places(list(value))
        if self._columns.fit(places):
            first = [*value.values()][Header(places, []).place(self._columns.required[0])]
            if isinstance(first, list) or (isinstance(first, dict) and not self._is_row(value)):
                return _by_column(value)
            return None
        if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
            return [value["columns"], *value["data"]]
        groups = {name: rows for name, rows in value.items() if _holds_rows(rows)}
        groups = {name: rows for name, rows in groups.items() if any(map(self._is_row, rows))}
        if len(groups) > 1:
            return [self._in_group(row, name) for name, rows in groups.items() for row in rows]
        return next(iter(groups.values()), None) or self._nested_rows(value, {}) or _likely_rows(value)

    def _rows(self, values: Iterable[tuple[int, Any]]) -> Iterator[RawRow]:
        for number, value in values:
            if isinstance(value, dict):
                cells, header = self.cells_of(value)
                fault = fault_of(cells, header, self._columns.required)
                if fault and (inner := self._nested_rows(value, {})):
                    yield from self._rows((number, each) for each in inner)
                elif any(map(tidy, value.values())):
                    yield number, cells, header, fault
            elif isinstance(value, json.JSONDecodeError):
                yield number, [], NO_HEADER, f"It is not valid JSON ({value.msg})."
            elif not isinstance(value, list):
                yield number, [], NO_HEADER, f"It is not an object with {listed(self._columns.unnamed)}."
            elif value:
                yield from self._of_list(number, value)

    def cells_of(self, value: Object) -> tuple[list[Any], Header]:
        """An object's cells, with the header that its keys make."""
        flat = flattened(value)
        return list(flat.values()), self._header_of(tuple(flat))

    def _of_list(self, number: int, cells: list[Any]) -> Iterator[RawRow]:
        """The row that a list is, unless it is the header. Only the first may be: Start and Goal are titles too."""
        if self._list_header is None:
            self._list_header = self._header_of(tuple(map(str, cells)))
            if not self._columns.fit(self._list_header.places):
                width = len(self._columns.unnamed)
                numbered = unnamed_places(self._columns, len(cells))
                places = numbered or unnamed_places(self._columns, width)
                self._list_header = Header(places, [""] * (len(cells) if numbered else width), named=False)
        if cells != list(self._list_header.names):
            yield number, cells, self._list_header, fault_of(cells, self._list_header, self._columns.required)

    def _is_row(self, value: Any) -> bool:
        if isinstance(value, dict):
            return self._columns.fit(self._header_of(tuple(flattened(value))).places)
        return isinstance(value, list)

    def _nested_rows(self, value: Any, outer: Object, depth: int = 0) -> list[Any]:
        """The rows at any depth, each with the cells of the objects around it. Bad ones beside them stay."""
        if depth > MAX_DEPTH or not isinstance(value, list | dict):
            return []
        if isinstance(value, list):
            found = [self._nested_rows(item, outer, depth + 1) for item in value]
            if not any(found):
                return []
            return [row for item, rows in zip(value, found, strict=True) for row in rows or [item]]
        if self._is_row(outer | value):
            return [outer | value]
        outer = outer | {name: cell for name, cell in value.items() if _is_inherited(name, cell)}
        objects = [cell for cell in value.values() if isinstance(cell, dict)]
        if any(self._is_row(outer | each) for each in objects):  # These are rows by their ids.
            return [outer | each for each in objects]
        groups = {
            name: rows for name, cell in value.items() if (rows := self._nested_rows(cell, outer, depth + 1))
        }
        if len(groups) > 1:
            return [self._in_group(row, name) for name, rows in groups.items() for row in rows]
        return next(iter(groups.values()), [])

    def _in_group(self, row: Any, group: str) -> Any:
        """A row with its key as a cell. In {"easy": [...]}, that is the split of pairs, or the player of games."""
        if isinstance(row, list) and len(row) == len(self._columns.unnamed):
            row = dict(zip(self._columns.unnamed, row, strict=True))
        if not isinstance(row, dict):
            return row
        if "split" in self._columns.usual:
            return row if "split" in map(key, row) else row | {"split": group}
        return row | {GROUP: f"{group}/{row[GROUP]}" if GROUP in row else group}

    def _values(self, text: str, first_line: int, past_errors: bool) -> Iterator[tuple[int, Any]]:
        """Each value at the top of the file, with its line. With `past_errors`, a bad line gives its error."""
        place, counted, line = 0, 0, first_line
        while (place := SPACE.match(text, place).end()) < len(text):  # type: ignore[union-attr]
            line += text.count("\n", counted, place)
            counted = place
            try:
                value, place = JSON.raw_decode(text, place)
            except json.JSONDecodeError as error:
                if not past_errors:
                    where = f"{self._path}, line {first_line + error.lineno - 1},"
                    raise InputError(f"{where} is not valid JSON ({error.msg}). Mend it.") from None
                value = error
                place = text.find("\n", place) + 1 or len(text)  # the next line
            except RecursionError:
                raise InputError(
                    f"{self._path}, line {line}, is nested too deeply. Give a list of rows."
                ) from None
            yield line, value


def _is_json_lines(text: str) -> bool:
    """Whether the first line is a whole value, and more follows."""
    first, _, rest = text.lstrip().partition("\n")
    with suppress(ValueError, RecursionError):
        return bool(rest.strip()) and JSON.decode(first) is not None
    return False


def flattened(value: Object, depth: int = 0) -> Object:
    """An object's field becomes `task.start`. A field of the objects in a list becomes `steps[].article`."""
    flat: Object = {}
    for name, cell in value.items():
        if depth < MAX_DEPTH and isinstance(cell, dict):
            flat |= {f"{name}.{inner}": each for inner, each in flattened(cell, depth + 1).items()}
        elif depth < MAX_DEPTH and holds_only_objects(cell):
            items = [flattened(item, depth + 1) for item in cell]
            for inner in dict.fromkeys(inner for item in items for inner in item):
                flat[f"{name}[].{inner}"] = [item.get(inner) or "" for item in items]
        else:
            flat[name] = cell
    return flat


def _by_column(value: Object) -> list[Object]:
    """The rows of a table that has a list or an object for each column, as pandas writes."""
    lists = {
        name: dict(enumerate(cells)) if isinstance(cells, list) else cells for name, cells in value.items()
    }
    by_column = {name: cells for name, cells in lists.items() if isinstance(cells, dict)}
    indices = dict.fromkeys(index for cells in by_column.values() for index in cells)
    return [{name: cells.get(index) for name, cells in by_column.items()} for index in indices]


def _likely_rows(value: Object) -> list[Any] | None:
    """Where no object has the required columns: pairs by their ids, or else rows for the error to describe."""
    cells = list(value.values())
    if lists := list(filter(_holds_rows, cells)):
        longest: list[Any] = max(lists, key=len)
        return longest
    return cells if all(isinstance(cell, list | dict) for cell in cells) else None


def _holds_rows(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(row, list | dict) for row in value)


def holds_only_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _is_inherited(name: str, cell: Any) -> bool:
    return isinstance(cell, str) and key(name) != "id"
