"""One row of a file of games: its pair and its clicks."""

import re
from collections.abc import Sequence
from typing import Any

from harness.game.recorded import BACK, Recording
from harness.graph.resolver import Resolver
from harness.ingest.columns import key
from harness.ingest.rows import Row, written_list
from harness.ingest.small_table import page_finder

SEPARATORS = (";", "->", "→", "=>", "|", ">", "\n", ",", " ")
BACK_CLICK = "<"
STEP_WORDS = (  # The link that a step took comes before its page, because only the link shows the last click.
    *("to", "next", "nextpage", "nextarticle", "link", "chosenlink", "selectedlink", "choice"),
    *("article", "title", "page", "pagetitle", "currentpage", "currentarticle", "name", "url"),
)
ENDING_WORDS = (
    "win|won|success|done|finish(ed)?|end|stop(ped)?|lose|los[st]|fail(ed|ure)?|error|invalid|illegal"
    "|time(d )?out|dead ?end|g[ai]ve ?up|quit|abort(ed)?|stuck|loop|max steps"
)
END_MARKER = re.compile(rf"[A-Z]+(_[A-Z]+)+(:.*)?|<.+>|\[.+\]|(?i:{ENDING_WORDS})(:.*)?")


class BadRowError(Exception):
    """A row is no game on this graph. The message says why."""


class GameRows:
    """Turns the rows of a file of games into recordings."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self.find = page_finder(resolver)

    def pages(self, cell: Any) -> tuple[int, ...] | None:
        """The pages in a cell, if it is mostly a path. A lone number is a count, even where it is a title."""
        titles = [] if isinstance(cell, str) and cell.isdigit() else self._titles(cell)
        pages = tuple(page for title in titles if (page := self.find(title)) is not None)
        return pages if pages and 2 * len(pages) >= len(titles) else None

    def omit_their_source(self, rows: Sequence[Row]) -> bool:
        """Whether the file lists only the clicks. A few may stay on the source, by a self-link."""
        starts = [
            self.find(titles[0]) == self.find(row.cells["source"])
            for row in rows
            if "source" in row.cells and (titles := self._titles(row.cells.get("path")))
        ]
        return 10 * sum(starts) < len(starts)

    def recording(self, row: Row, omits_source: bool, suggest: bool) -> tuple[Recording, str | None]:
        """The game, and the end marker that closed its path."""
        if row.fault:
            raise BadRowError(row.fault)
        titles = self._titles(row.cells.get("path"))
        has_source = "source" in row.header.places
        for column in ("source", "target") if has_source else ("target",):
            if column not in row.cells:
                raise BadRowError(f"It has no {column}.")
        if omits_source and has_source:
            titles = [row.cells["source"], *titles]
        if not titles:
            raise BadRowError("It has no path.")
        first, *rest = titles
        source, target = (
            self._page(title, suggest) for title in (row.cells.get("source", first), row.cells["target"])
        )
        if self._page(first, suggest) != source:
            raise BadRowError(f"Its path starts at {first!r}, not at its source.")

        kinds = _kinds(row, len(rest))
        marker = rest.pop() if rest and self._is_marker(rest[-1]) else None
        if rest and not marker and END_MARKER.fullmatch(kinds[-1]) and titles[-1] == titles[-2]:
            rest.pop()  # The last step only repeats the page on which the game ended.
        clicks = (
            BACK if kind == "back" or self._is_back(title) else self._page(title, suggest)
            for title, kind in zip(rest, kinds, strict=False)
        )
        return Recording(source, target, tuple(clicks)), marker

    def _page(self, title: object, suggest: bool) -> int:
        if not isinstance(title, str):
            raise BadRowError(f"{str(title)[:40]} is not a title.")
        page = self.find(title)
        if page is None:
            raise BadRowError(self._resolver.unknown(title, suggest))
        return page

    def _is_back(self, title: object) -> bool:
        return title == BACK_CLICK and self.find(title) is None

    def _is_marker(self, title: object) -> bool:
        return isinstance(title, str) and bool(END_MARKER.fullmatch(title)) and self.find(title) is None

    def _titles(self, cell: Any) -> list[Any]:
        """The titles of a path: a list, one written out as text, or titles joined by a mark that they may hold."""
        steps = written_list(cell) if isinstance(cell, str) else cell
        if isinstance(steps, list):
            return [title for title in map(_title_of, steps) if title != ""]
        if not isinstance(cell, str):
            return [cell] if cell else []
        readings = [[cell]] + [
            [part.strip() for part in cell.split(mark) if part.strip()] for mark in SEPARATORS if mark in cell
        ]
        readings = [titles for titles in readings if titles]
        for titles in readings:
            pages = titles[:-1] if len(titles) > 1 and self._is_marker(titles[-1]) else titles
            if all(title == BACK_CLICK or self.find(title) is not None for title in pages):
                return titles
        return readings[1] if len(readings) > 1 else readings[0]  # the likeliest, for the message


def _title_of(step: Any) -> Any:
    if not isinstance(step, dict):
        return step
    cells = {key(str(name)): cell for name, cell in step.items()}
    return next((cells[word] for word in STEP_WORDS if isinstance(cells.get(word), str)), step)


def _kinds(row: Row, clicks: int) -> list[str]:
    """The kind of each click, where the steps say. An episode record has its back-clicks only there."""
    cell = row.cells.get("kinds")
    kinds = [str(kind) for kind in cell] if isinstance(cell, list) else []
    if len(kinds) == clicks + 1 or kinds[:1] == ["start"]:  # The first step only stands on the source.
        del kinds[0]
    return (kinds + [""] * clicks)[:clicks]
