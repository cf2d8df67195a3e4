"""The titles of a graph whose links name their pages by id."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from harness.errors import InputError
from harness.graph.build import Draft
from harness.graph.gather import distinct_titles
from harness.ingest.columns import Columns
from harness.ingest.damage import reading
from harness.ingest.header import DELIMITERS
from harness.ingest.hints import Hints
from harness.ingest.rows import tidy
from harness.ingest.stream import Stream
from harness.ingest.table import Table
from harness.ingest.titled import tidied

log = logging.getLogger(__name__)

NAMES = {
    "id": ["id", "pageid", "nodeid", "articleid", "node", "index"],
    "title": ["title", "pagetitle", "label", "name", "pagename", "article", "page"],
}
COLUMNS = Columns(
    NAMES,
    unnamed=tuple(NAMES),
    required=tuple(NAMES),
    unread_form="A list of titles alone is not read: put each one's id before it.",
)
ID = re.compile(r"[A-Za-z]?\d+(\.0)?")  # such as 12, n12 or Q12
SPACED = re.compile(r"^(\d+) +(\S.*)", re.MULTILINE)


def with_names(draft: Draft, path: Path, hints: Hints) -> Draft:
    """The same graph, in which each id is replaced by its title in the file."""
    names: dict[str, Any] = {}
    with reading(path):
        for cells in _rows(Stream(path), hints):
            page, title = map(tidy, cells)
            if not (isinstance(page, str) and isinstance(title, str)):
                raise InputError(f"{path} holds something other than text where ids and titles belong.")
            page = page.removesuffix(".0")  # pandas writes 7 so, in a column with gaps.
            if names.setdefault(page, title) != title:
                raise InputError(f"{path} calls {page} both {names[page]!r} and {title!r}. Keep one.")
    ids = [page.removesuffix(".0") for page in draft.titles]
    if unnamed := [page for page in ids if not names.get(page)]:
        raise InputError(
            f"{path} has no title for {len(unnamed):,} of {len(draft.titles):,} ids, such as {unnamed[0]!r}. "
            "Add their rows, or name its columns with --column id=NAME and --column title=NAME."
        )
    titles = tidied([names[page] for page in ids])
    return replace(draft, titles=distinct_titles(titles, np.array(draft.titles)))


def warn_of_ids(draft: Draft) -> None:
    if 2 * sum(bool(ID.fullmatch(title)) for title in draft.titles) > len(draft.titles):
        log.warning(
            "Most titles are numbers or ids, such as %r, which tell a model nothing. "
            "Give a file of ids and titles with --names FILE.",
            next(filter(ID.fullmatch, draft.titles)),
        )


def _rows(stream: Stream, hints: Hints) -> Iterator[tuple[Any, Any]]:
    """Each id and its title. SNAP parts them by a space, and leaves the title's own spaces unquoted."""
    table = Table(stream, COLUMNS.given(hints))
    _, start = next(stream.text())
    unquoted = [title for _, title in SPACED.findall(start) if title[0] not in f'"{DELIMITERS}']
    if 2 * len(unquoted) > start.count("\n") and "\t" not in start:
        return (pair for _, block in stream.text() for pair in SPACED.findall(block))
    return table.pairs(table.rows())
