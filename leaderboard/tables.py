"""The leaderboard as CSV, JSON Lines and Markdown. A name is text in each: never a formula, a link or a tag."""

import io
import json
import re
from collections.abc import Iterable, Sequence
from csv import writer
from typing import get_args
from urllib.parse import quote

from harness.leaderboard import wording
from harness.leaderboard.folder import CSV, JSON_LINES, PUZZLES_CSV, PUZZLES_JSON_LINES, STAMP
from harness.leaderboard.formats import number, percent, tokens, visible
from harness.leaderboard.groups import Group, bill, groups, reference, success, tags_of
from harness.leaderboard.puzzle_tables import DIAGNOSIS, PUZZLE_LEGEND, puzzle_records, puzzle_tables
from harness.leaderboard.shapes import About, Board, Lead, Leaderboard, Row
from harness.records import Outcome

LEGEND = f"Under a split's name are the place, the share of games won and its 95% interval. {wording.PLACES}"
# Fields of a row that `_flat` spells out at the end, so that the first columns keep their positions.
LATER_COLUMNS = ("served", "about", "place", "lead", "spl", "knowledge", "puzzles", "player", "runs")
FIRST_LOSSES = ("step_limit", "loop", "dead_end", "no_answer", "gave_up")  # Any other comes at the end too.
FORMULA = re.compile(r"\s*[=+\-@]")
PUNCTUATION = re.compile(r"[\\`*_{}\[\]<>|~&$!@]|:(?=//|\w+:)|(?<=www)\.")


def records(leaderboard: Leaderboard) -> list[dict[str, object]]:
    """A flat record for each player and split."""
    return [_flat(board, row) for board in leaderboard.boards for row in board.rows]


def flat_files(leaderboard: Leaderboard) -> dict[str, str]:
    """The CSV and the JSON Lines, by name. Those that would have no row are left out."""
    texts = {}
    for csv, json_lines, flat in (
        (CSV, JSON_LINES, records(leaderboard)),
        (PUZZLES_CSV, PUZZLES_JSON_LINES, puzzle_records(leaderboard)),
    ):
        if flat:
            texts[csv] = csv_text([list(flat[0]), *(record.values() for record in flat)])
            texts[json_lines] = "".join(f"{json.dumps(record)}\n" for record in flat)
    return texts


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    writer(text, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return text.getvalue()


def _flat(board: Board, row: Row) -> dict[str, object]:
    flat: dict[str, object] = {"suite": board.suite, "split": board.split}
    for name, value in row:
        if name in ("success_interval", "success_bounds"):
            flat[f"{name}_low"], flat[f"{name}_high"] = value or (None, None)
        elif name == "losses":
            flat |= {f"lost_{way}": value.get(way, 0) for way in FIRST_LOSSES}
        elif name == "usage":
            flat |= {f"{part}_tokens": count for part, count in value}
        elif name not in LATER_COLUMNS:
            flat[name] = value
    return flat | {
        "knowledge_f1": row.knowledge and row.knowledge.f1,
        "kind": row.player.kind,
        "sees_graph": row.player.sees_graph,
        "served": "; ".join(row.served),
        "settings": json.dumps(row.player.settings, sort_keys=True),
        "constraint": "; ".join(sorted({entry.constraint for entry in row.runs if entry.constraint})),
        "date": max(entry.date for entry in row.runs),
        "protocol": board.protocol,
        "tasks": board.tasks.rows,
        "own_tasks": board.own_tasks,
        "built_in": board.built_in,
        "edition": board.edition,
        "spl": row.spl,
        "puzzles_first_try": row.puzzles and row.puzzles.first_try,
        "puzzles_solved": row.puzzles and row.puzzles.solved,
        "puzzles_repeat_rate": row.puzzles and row.puzzles.repeat_rate,
        "place": row.place,
        **{f"lead_{name}": row.lead and getattr(row.lead, name) for name in Lead.model_fields},
        "limit": board.limit,
        **wording.about_record(row.about),
        **{f"lost_{way}": row.losses.get(way, 0) for way in get_args(Outcome) if way != "reached"},
    }


def _inert(value: object) -> object:
    if not isinstance(value, str):
        return value
    return "'" * bool(FORMULA.match(value)) + visible(value)


def cells(group: Group, column: str) -> tuple[list[str], list[list[str]]]:
    """The headers and rows of one split's table, as plain text."""
    rows = [
        [
            wording.titled(row, tags_of(row.player) + ["partial"] * row.partial),
            _score(row),
            *[f"{row.losses.get('blocked', 0):,}"] * group.any_blocked,
            number(row.spl, 2, "–"),
            percent(row.loop_rate, 0),
            *bill(row),
        ]
        for row in group.boards[column].rows
    ]
    blocked = ["blocked"] * group.any_blocked
    return ["model", group.name(column), *blocked, "spl", "loops", "tokens /step", "cost /game"], rows


def _score(row: Row) -> str:
    rate, detail = success(row)
    return f"{wording.place_of(row.place, row.player)} {rate} ({detail})".strip()


def markdown(leaderboard: Leaderboard) -> str:
    parts = [f"<!-- {STAMP} -->", "# WikiRace leaderboard", wording.introduction(leaderboard)]
    if leaderboard.boards:
        parts.append(f"{LEGEND} {wording.SPL} {wording.LOOPS}")
    for group in groups(leaderboard):
        parts += [f"## {escape(group.title)}", f"Rules: {group.rules}. {group.remark}".rstrip()]
        for column, board in group.boards.items():
            parts += [
                f"**{escape(group.name(column))}:** {escape(wording.who_leads(board))}",
                _table(*cells(group, column)),
            ]
    for table in puzzle_tables(leaderboard):
        parts += [f"## {escape(table.title)}", table.terms, _table(*table.cells())]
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


def _table(headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [list(map(escape, row)) for row in (headers, *rows)]
    lines.insert(1, [":--", *["--:"] * (len(headers) - 1)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def escape(text: str) -> str:
    return PUNCTUATION.sub(r"\\\g<0>", visible(text))
