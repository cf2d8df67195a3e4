"""The leaderboard as CSV, JSON Lines and Markdown. A name is text in each: never a formula, a link or a tag."""

import io
import json
import re
from collections.abc import Iterable, Sequence
from csv import writer
from urllib.parse import quote

from harness.leaderboard import wording
from harness.leaderboard.columns import TableRow, cells, legend, shown_metrics
from harness.leaderboard.folder import CSV, JSON_LINES, PUZZLES_CSV, PUZZLES_JSON_LINES, STAMP
from harness.leaderboard.formats import percent, tokens, visible
from harness.leaderboard.groups import groups, reference, tags_of
from harness.leaderboard.metrics import GAME_METRICS
from harness.leaderboard.puzzle_tables import COLUMNS, DIAGNOSIS, PUZZLE_LEGEND, puzzle_tables
from harness.leaderboard.scores import Figures
from harness.leaderboard.shapes import About, Board, Leaderboard, PuzzleBoard, PuzzleRow, Row
from harness.leaderboard.standings import Lead

FORMULA = re.compile(r"\s*[=+\-@]")
PUNCTUATION = re.compile(r"[\\`*_{}\[\]<>|~&$!@]|:(?=//|\w+:)|(?<=www)\.")


def flat_files(leaderboard: Leaderboard) -> dict[str, str]:
    """The CSV and the JSON Lines, by name. Those that would have no row are left out."""
    texts = {}
    for csv, json_lines, flat in (
        (CSV, JSON_LINES, [_of_games(board, row) for board in leaderboard.boards for row in board.rows]),
        (
            PUZZLES_CSV,
            PUZZLES_JSON_LINES,
            [_of_puzzles(b, row) for b in leaderboard.puzzles for row in b.rows],
        ),
    ):
        if flat:
            texts[csv] = csv_text([list(flat[0]), *(record.values() for record in flat)])
            texts[json_lines] = "".join(f"{json.dumps(record)}\n" for record in flat)
    return texts


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    writer(text, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _of_games(board: Board, row: Row) -> Figures:
    """A flat record for a player on a split."""
    lead = dict(row.lead or {})
    puzzles = dict(row.puzzles or {})
    scored = {
        name: value
        for name, value in row.columns().items()
        if name not in ("about", "lead", "knowledge", "puzzles")
    }
    return {
        "suite": board.suite,
        "split": board.split,
        **scored,
        **{f"lead_{name}": lead.get(name) for name in Lead.model_fields},
        "knowledge_f1": row.knowledge.f1 if row.knowledge else None,
        **{f"puzzles_{name}": puzzles.get(name) for name in ("first_try", "solved", "repeat_rate")},
        "served": "; ".join(row.served),
        "constraint": "; ".join(sorted({entry.constraint for entry in row.runs if entry.constraint})),
        "date": max(entry.date for entry in row.runs),
        "tasks": board.tasks.rows,
        **board.model_dump(include={"protocol", "own_tasks", "edition"}),
        **_terms(board, row),
    }


def _of_puzzles(board: PuzzleBoard, row: PuzzleRow) -> Figures:
    """A flat record for a run of puzzles."""
    return {
        "suite": board.suite,
        **row.columns(),
        "seed": board.seed,
        "date": row.run.date,
        **_terms(board, row),
    }


def _terms(board: Board | PuzzleBoard, row: Row | PuzzleRow) -> Figures:
    """The columns that say who played, and under which rules."""
    return {
        "kind": row.player.kind,
        "sees_graph": row.player.sees_graph,
        "settings": json.dumps(row.player.settings, sort_keys=True),
        "rules": board.rules.model_dump_json(),
        "built_in": board.built_in,
        "limit": board.limit,
        **{f"about_{name}": value for name, value in row.about or About()},
    }


def _inert(value: object) -> object:
    """A cell that no spreadsheet takes for a formula."""
    if not isinstance(value, str):
        return value
    return f"'{visible(value)}" if FORMULA.match(value) else visible(value)


def board_cells(board: Board | PuzzleBoard) -> tuple[list[str], list[list[str]]]:
    """The headings and rows of a board's table, as plain text."""
    rows = []
    for row in board.rows:
        tags = tags_of(row) + (["partial"] if isinstance(row, Row) and row.partial else [])
        rows.append(
            TableRow(
                wording.shown_rank(row.rank, row.player).lstrip("#"), wording.titled(row, tags), row.columns()
            )
        )
    return cells(GAME_METRICS if isinstance(board, Board) else COLUMNS, rows)


def game_legend(leaderboard: Leaderboard) -> str:
    """What the columns of the tables of games mean."""
    rows = [row.columns() for board in leaderboard.boards for row in board.rows]
    return f"{wording.RANKS} {legend(shown_metrics(GAME_METRICS, rows))}"


def markdown(leaderboard: Leaderboard) -> str:
    parts = [f"<!-- {STAMP} -->", "# WikiRace leaderboard", wording.introduction(leaderboard)]
    if leaderboard.boards:
        parts.append(game_legend(leaderboard))
    for group in groups(leaderboard):
        parts += [f"## {escape(group.title)}", f"Rules: {group.rules}. {group.remark}".rstrip()]
        for column, board in group.boards.items():
            parts += [
                f"**{escape(group.name(column))}:** {escape(wording.who_leads(board))}",
                _table(*board_cells(board), left=2),
            ]
    for table in puzzle_tables(leaderboard):
        parts += [f"## {escape(table.title)}", table.terms, _table(*board_cells(table.board), left=2)]
    if leaderboard.puzzles:
        parts.append(f"{PUZZLE_LEGEND} {DIAGNOSIS}")
    if abouts := wording.abouts(leaderboard):
        lines = "\n".join(_about(label, about) for label, about in sorted(abouts.items()))
        parts += ["## About the players", wording.MAINTAINERS_WORD, lines]
    if published := reference(leaderboard):
        splits = ("easy", "medium", "hard")
        rows = [
            [row["model"], *(percent(row[split]) for split in splits), tokens(row["tokens_per_step"])]
            for row in published["results"]
        ]
        parts += [
            "## LLM-WikiRace, as published",
            f"{published['caveat']} From [{published['credit']}]({published['url']}).",
            _table(["model", *splits, "tokens /step"], rows),
        ]
    return "\n\n".join(parts) + "\n"


def _about(label: str, about: About) -> str:
    words = escape(" · ".join(filter(None, [about.name, wording.about_in_words(about)])))
    link = about.link and f"[link]({quote(about.link, safe=':/?#&=%+,;@', errors='replace')})"
    return f"- About {escape(label)}: {' · '.join(filter(None, [words, link]))}"


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> str:
    """A Markdown table whose first `left` columns hold text."""
    lines = [list(map(escape, row)) for row in (headers, *rows)]
    lines.insert(1, [":--" if place < left else "--:" for place in range(len(headers))])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def escape(text: str) -> str:
    return PUNCTUATION.sub(r"\\\g<0>", visible(text))
