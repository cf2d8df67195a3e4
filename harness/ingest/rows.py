"""A row of a table, whatever its file's format, and what becomes of the bad ones."""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.ingest.header import Header
from harness.ingest.hints import Hints

MAX_LISTED = 200  # problems in one message
SKIP = "--skip-bad-rows leaves them out."
QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""
NUMPY_LIST = re.compile(rf"\[{QUOTED}(?:\s+{QUOTED})+\]")

RawRow = tuple[int, Sequence[Any], Header, str]  # the fields of a `Row`, cheap enough for millions
Problems = list[tuple[int, str]]  # by row number


@dataclass
class Row:
    number: int
    """Its line in the file, or its place in a JSON list, from 1."""
    values: Sequence[Any]
    """Its cells as the file has them: text, or a list where JSON has one."""
    header: Header
    fault: str = ""
    """Why the cells can't be trusted, as a sentence."""

    @cached_property
    def cells(self) -> dict[str, Any]:
        """The cells that are not blank, by column."""
        places = {column: self.header.place(column) for column in self.header.places}
        cells = {
            column: tidy(self.values[place]) for column, place in places.items() if place < len(self.values)
        }
        return {column: cell for column, cell in cells.items() if cell}

    def preferring(self, column: str, name: str) -> "Row":
        """The same row, but the column is read from the cell under this name, if it has one."""
        if name not in self.choices(column):
            return self
        names = self.header.places[column]
        places = self.header.places | {column: {name: names[name]} | names}
        return replace(self, header=self.header._replace(places=places))

    def choices(self, column: str) -> dict[str, Any]:
        """The cells that may stand for a column, by their names in the file, best first."""
        places = self.header.places.get(column, {})
        return {name: tidy(self.values[place]) for name, place in places.items() if place < len(self.values)}


def fault_of(values: Sequence[Any], header: Header, required: Sequence[str]) -> str:
    """What is wrong with a row that has too many cells or too few. Empty if nothing is."""
    if any(map(tidy, values[len(header.names) :])):
        return (
            f"It has more cells than the header. Put quotes around a title that holds {header.delimiter!r}."
        )
    absent = [
        column for column in required if column not in header.places or header.place(column) >= len(values)
    ]
    return " ".join(f"It has no {column}." for column in absent)


def tidy(value: Any) -> Any:
    """A cell without spaces around it, or the lone surrogates that JSON allows. True and false become text."""
    if isinstance(value, bool):
        return json.dumps(value)
    return value.strip().encode(errors="replace").decode() if isinstance(value, str) else value


def written_list(text: str) -> list[Any] | None:
    """A list as JSON, Python or NumPy writes it into a cell."""
    if NUMPY_LIST.fullmatch(text):  # Python would join its titles into one.
        text = f"[{', '.join(re.findall(QUOTED, text))}]"
    if text.startswith("[") and text.endswith("]"):
        for read in (json.loads, ast.literal_eval):
            with (
                suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError),
                warnings.catch_warnings(action="ignore"),
            ):
                return [str(title) if isinstance(title, int) else title for title in read(text)]
    return None


def may_skip(bad: int, total: int) -> bool:
    """Whether few enough rows are bad. Where most are, the file is misread or belongs to another graph."""
    return 2 * bad <= total


def skip_or_refuse(path: Path, heading: str, problems: Problems, total: int, hints: Hints) -> str:
    """A note that counts the skipped rows. Unless they may be skipped, one error names every mistake."""
    problems = sorted(problems, key=lambda problem: problem[0])
    bad = len({number for number, _ in problems})
    if hints.skip_bad_rows and may_skip(bad, total):
        return skipped_note(path, bad, total, problems[0])
    lines = [f"  row {number}: {text}" for number, text in problems]
    if len(lines) > MAX_LISTED:
        lines[MAX_LISTED:] = [f"  and {len(lines) - MAX_LISTED:,} more."]
    if hints.skip_bad_rows:
        lines.append(f"That is {bad:,} of {total:,} rows: --skip-bad-rows skips at most half.")
    elif may_skip(bad, total):
        lines.append(SKIP)
    raise InputError("\n".join([heading, *lines]))


def skipped_note(path: Path, bad: int, total: int, first: tuple[int, str]) -> str:
    return f"{path.name}: skipped {bad:,} of {total:,} rows as bad. The first is row {first[0]:,}: {first[1]}"
