"""Do the files that people read show the figures of the games? Each is written anew, and compared."""

import io
import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from csv import DictReader
from itertools import zip_longest
from pathlib import Path

from harness.files import read_text
from harness.leaderboard import pages, tables
from harness.leaderboard.folder import CSV, INDEX, JSON_LINES, MARK, MARKDOWN, STAMP
from harness.leaderboard.shapes import Leaderboard
from harness.publishing.audit import Audit
from harness.publishing.replay import differences

STANDINGS = re.compile(r'<div class="table standings">.*?</table>', re.DOTALL)
PAGE_DATA = re.compile(r'<script id="data" type="application/json">(.*?)</script>', re.DOTALL)


def check_views(audit: Audit, folder: Path, expected: Leaderboard) -> None:
    """Those that are there: leaderboard.json and data/ are a whole leaderboard without them."""
    checks: dict[str, Callable[[str, Leaderboard], Iterator[str]]] = {
        CSV: _csv,
        JSON_LINES: _json_lines,
        MARKDOWN: _markdown,
        INDEX: _index,
    }
    for name, check in checks.items():
        if not (file := folder / name).is_file():
            continue
        text = read_text(file)
        if name in (MARKDOWN, INDEX) and f"<!-- {STAMP} -->" not in text:
            maker = "another version" if f"<!-- {MARK}" in text else "something else"
            audit.note(f"{file} was written by {maker}, and was not checked. Publish again to renew it.")
            continue
        try:
            audit.problems += [f"{file}, {finding}." for finding in check(text, expected)]
        except json.JSONDecodeError as error:
            audit.problems.append(f"{file} is damaged ({error.msg}).")


def _csv(text: str, expected: Leaderboard) -> Iterator[str]:
    written, right = (list(DictReader(io.StringIO(each))) for each in (text, tables.csv(expected)))
    return _records(written, right, first_line=2)


def _json_lines(text: str, expected: Leaderboard) -> Iterator[str]:
    written = [json.loads(line) for line in text.split("\n") if line.strip()]
    return _records([row if isinstance(row, dict) else {} for row in written], tables.records(expected), 1)


def _records(
    written: Sequence[Mapping[str, object]], right: Sequence[Mapping[str, object]], first_line: int
) -> Iterator[str]:
    """By the columns that the file has, since a later version may write more."""
    nothing: Mapping[str, object] = {}
    for number, (row, wanted) in enumerate(zip_longest(written, right, fillvalue=nothing), first_line):
        for name in row or wanted:
            if not _same_cell(row.get(name), wanted.get(name)):
                yield f"line {number}: {name} is {row.get(name)!r}, but should be {wanted.get(name)!r}"
                break


def _same_cell(written: object, wanted: object) -> bool:
    """The last digit of an interval may depend on the machine."""
    try:
        return written == wanted or math.isclose(float(str(written)), float(str(wanted)))
    except ValueError:
        return False


def _markdown(text: str, expected: Leaderboard) -> Iterator[str]:
    def rows(markdown: str) -> list[str]:
        lines = (" ".join(line.split()) for line in markdown.split("\n"))
        return [line for line in lines if line.startswith("|") and line.strip("|:- ")]

    return _rows(rows(text), rows(tables.markdown(expected)))


def _index(text: str, expected: Leaderboard) -> Iterator[str]:
    def rows(page: str) -> list[str]:
        found = "".join(STANDINGS.findall(page)).split("</tr>")
        return [" ".join(re.sub(r"<[^>]*>", " ", row).split()) for row in found]

    def figures(page: str) -> object:
        data = json.loads(found[1]) if (found := PAGE_DATA.search(page)) else None
        return data.get("groups") if isinstance(data, dict) else None

    page = pages.index(expected, {}, {}, with_figures=False)
    yield from _rows(rows(text), rows(page))
    yield from differences(figures(text), figures(page), "data")


def _rows(written: Sequence[str], right: Sequence[str]) -> Iterator[str]:
    for row, wanted in zip_longest(written, right, fillvalue=""):
        if row != wanted:
            yield f"the table has {row!r}, but should have {wanted!r}"
            if len(written) != len(right):  # every later row is out of step
                return
