"""For display: the boards that share a suite, a graph and rules stand side by side, a line for each player."""

import json
import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from importlib.resources import files
from typing import Any
from urllib.parse import urlencode

from harness.leaderboard.boards import grouped, player_id
from harness.leaderboard.formats import as_flags, counted, in_words, visible
from harness.leaderboard.shapes import Board, Leaderboard, PuzzleRow, Row
from harness.records import Rules, digest, is_other_model

BENCHMARK = "llm-wikirace"
NOT_BUILT_IN = "This suite is not built in."
AGENTS = "outside agents"
WHY_APART = "An outside agent may have tools, and remembers its other games, so it is not ranked with models."


@dataclass(frozen=True)
class Line:
    """A player's rows, by column."""

    group: str
    rows: dict[str, Row]

    @property
    def first(self) -> Row:
        return next(iter(self.rows.values()))

    @property
    def id(self) -> str:
        return player_id(self.first.player) + ("-partial" if self.first.partial else "")

    @property
    def link(self) -> str:
        return "#" + urlencode({"board": self.group, "model": self.id})

    @property
    def label(self) -> str:
        return visible(self.first.model)

    @property
    def tags(self) -> list[str]:
        return tags_of(self.first)


@dataclass(frozen=True)
class Group:
    """The boards that share a suite, a graph and rules."""

    id: str
    title: str
    mark: str
    """What tells it from the other groups of its suite, if there are any."""
    boards: dict[str, Board]
    """By column: the split's name, with its hash where two have one name. Addresses hold it, so it says no more."""
    lines: list[Line]

    @property
    def first(self) -> Board:
        return next(iter(self.boards.values()))

    @property
    def rows(self) -> list[Row]:
        return [row for board in self.boards.values() for row in board.rows]

    def name(self, column: str) -> str:
        board = self.boards[column]
        return column_of(board, self._has_namesake(board))

    def heading(self, column: str) -> str:
        """The name of a column without the limit, which a table says once."""
        board = self.boards[column]
        return column_of(board.replace(limit=None), self._has_namesake(board))

    def _has_namesake(self, board: Board) -> bool:
        return sum(other.split == board.split for other in self.boards.values()) > 1

    @property
    def limit_note(self) -> str:
        if not (limit := max(board.limit or 0 for board in self.boards.values())):
            return ""
        return f"Only the first {'task' if limit == 1 else f'{limit:,} tasks'} of a split can count."

    @property
    def remark(self) -> str:
        holds = {NOT_BUILT_IN: not self.first.built_in, WHY_APART: self.first.agents}
        return " ".join(sentence for sentence in holds if holds[sentence])

    @property
    def rules(self) -> str:
        return in_words(self.first.rules)


def marked(suite: str, agents: bool) -> str:
    """The name of a suite, over results that may be those of outside agents."""
    return f"{suite} ({AGENTS})" if agents else suite


def name_of(row: Row | PuzzleRow) -> str:
    """The maintainer's name for the player, or else its label."""
    return visible((row.about.name if row.about else None) or row.model)


def tags_of(row: Row | PuzzleRow) -> list[str]:
    """What a reader must know beside a row's name."""
    player = row.player
    if player.sees_graph:
        return ["sees the graph"]
    others = [visible(name) for name in getattr(row, "served", ()) if is_other_model(player.name, name)]
    kind = [] if player.kind == "llm" else [player.kind]
    return kind + [f"served as {name}" for name in others]


def groups(leaderboard: Leaderboard) -> list[Group]:
    alike = grouped(leaderboard.boards, _group_id)
    firsts = [boards[0] for boards in alike]
    found = [_group(boards, _mark(boards[0], firsts)) for boards in alike]
    return sorted(
        found,
        key=lambda group: (group.first.agents, group.first.suite, group.first.rules != Rules(), group.id),
    )


def _group_id(board: Board) -> str:
    apart = [AGENTS] if board.agents else []
    return digest([board.suite, board.graph, board.rules.hashed(), *apart])[:8]


def _group(boards: list[Board], mark: str) -> Group:
    key, names = _group_id(boards[0]), Counter(board.split for board in boards)
    columns = {
        visible(board.split if names[board.split] == 1 else f"{board.split} ({board.protocol[:6]})"): board
        for board in boards
    }
    players: dict[tuple[str, bool], dict[str, Row]] = defaultdict(dict)
    for column, board in columns.items():
        for row in board.rows:
            players[row.model, row.partial][column] = row
    lines = sorted((Line(key, rows) for rows in players.values()), key=_standing)
    title = f"{boards[0].suite} ({mark})" if mark else boards[0].suite
    return Group(key, visible(title), mark, columns, lines)


def _mark(board: Board, firsts: list[Board]) -> str:
    """What tells a group from the others of its suite. Each group has a board in `firsts`."""
    namesakes = [each for each in firsts if each.suite == board.suite]
    marks = [AGENTS if board.agents else "", as_flags(board.rules, *(each.rules for each in namesakes))]
    if any(each.graph != board.graph for each in namesakes):
        marks.append(f"graph {board.graph[:6]}")
    return ", ".join(filter(None, marks))


def column_of(board: Board, has_namesake: bool = False) -> str:
    """The name of a split in every view. It says where the tasks are not the suite's own."""
    mark = f"edition {board.edition}" if board.edition else board.protocol[:6]
    marks = [mark] if has_namesake or board.edition == 1 else []
    if board.limit or not board.own_tasks:
        first = f"first {board.limit:,} of " if board.limit else ""
        marks.append(first + counted(board.tasks.rows, "task"))
    if not board.own_tasks:
        marks.append("origin unchecked" if board.own_tasks is None else "not the suite's")
    return visible(f"{board.split} ({', '.join(marks)})" if marks else board.split)


def _standing(line: Line) -> tuple[bool, float, float, str]:
    success = math.fsum(row.success_bounds[0] for row in line.rows.values())
    return (line.first.partial, -success, -math.fsum(row.spl or 0 for row in line.rows.values()), line.label)


def reference(leaderboard: Leaderboard) -> dict[str, Any] | None:
    """The benchmark's own results, where a board is on its suite."""
    if all(board.suite != BENCHMARK for board in leaderboard.boards):
        return None
    return dict(json.loads(files("harness.leaderboard").joinpath("reference.json").read_bytes()))
