"""index.html: the tables, with the style, the script and what the script needs, in one file."""

from collections.abc import Iterable, Mapping, Sequence
from importlib.resources import files
from typing import Any

from harness.leaderboard import columns, formats, groups, wording
from harness.leaderboard.folder import STAMP
from harness.leaderboard.metrics import GAME_METRICS
from harness.leaderboard.names import without_provider
from harness.leaderboard.puzzle_tables import COLUMNS, DIAGNOSIS, puzzle_tables
from harness.leaderboard.scores import Figures
from harness.leaderboard.shapes import Board, Leaderboard, PuzzleBoard, PuzzleRow, Row

# The scripts share one scope, and run in this order.
CONTROLS = ("basics.js", "address.js", "loading.js", "controls.js", "lists.js", "plots.js")
VIEWS = ("home.js", "model.js", "game.js", "task.js", "versus.js", "router.js")
# What stands above each part of a table.
RANKED = "A rank is 1 plus the number of players that did clearly better."
SEEING = "Not ranked: these see the graph of links, and are here for reference."
PARTIAL = "Not ranked: these have played only a part. A range spans losing and winning all pending games."


def site_file(name: str) -> str:
    return files("harness.leaderboard").joinpath("site", name).read_text("utf-8")


def fill(template: str, **values: object) -> str:
    """A Jinja template, filled. Every value is escaped, unless the template says otherwise."""
    from jinja2 import Environment, StrictUndefined

    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    figures = (formats.percent, formats.number, formats.tokens, formats.counted, formats.p_equals, figures_of)
    words = (formats.visible, groups.tags_of, groups.name_of, columns.capitalized, without_provider)
    jinja.filters |= {f.__name__: f for f in (*figures, *words)}
    return jinja.from_string(template).render(values)


def index(
    leaderboard: Leaderboard,
    lists: Mapping[str, str],
    credits: Mapping[str, str],
    scripts: Sequence[str] = (),
) -> str:
    """The page. `lists` names the piece that lists each file of games, and `credits` the source of each graph.

    `scripts` are more files of site/. They run after the site's own, and before the first view is shown.
    """
    shown = groups.groups(leaderboard)
    entries = [entry for board in leaderboard.boards for row in board.rows for entry in row.runs]
    puzzles = [row.run for board in leaderboard.puzzles for row in board.rows]
    return fill(
        site_file("index.html"),
        mark=STAMP,
        style=site_file("style.css") + site_file("site.css"),
        script="\n".join(map(site_file, [*CONTROLS, *VIEWS, *scripts])),
        groups=shown,
        leaderboard=leaderboard,
        wording=wording,
        columns=columns,
        parts_of=_parts_of,
        extent_of=_extent_of,
        links_of=_links_of,
        game_metrics=(*GAME_METRICS, COLUMNS[-1]),  # The last is the probe's F1.
        puzzle_metrics=COLUMNS,
        games=sum(row.episodes for board in leaderboard.boards for row in board.rows),
        puzzles=sum(board.size * len(board.rows) for board in leaderboard.puzzles),
        puzzle_tables=puzzle_tables(leaderboard),
        diagnosis=DIAGNOSIS,
        date=max(
            [entry.date for entry in entries] + [run.date for run in puzzles], default="is not finished"
        ),
        reference=groups.reference(leaderboard),
        credits=sorted(set(credits.values())),
        data={
            "groups": [_group_data(group, lists) for group in shown],
            "metrics": [[columns.capitalized(each.heading), each.meaning] for each in GAME_METRICS[1:]],
        },
    )


def figures_of(row: Row | PuzzleRow) -> Figures:
    return row.columns() | {"knowledge_f1": row.knowledge and row.knowledge.f1}


def _parts_of(board: Board | PuzzleBoard) -> dict[str, list[Row | PuzzleRow]]:
    """A table's rows by the part that they stand in, with the ranked ones first."""
    parts: dict[str, list[Row | PuzzleRow]] = {RANKED: [], PARTIAL: [], SEEING: []}
    for row in board.rows:
        parts[RANKED if row.rank else PARTIAL if getattr(row, "partial", False) else SEEING].append(row)
    return {title: rows for title, rows in parts.items() if rows}


def _extent_of(row: Row, board: Board) -> str:
    """Such as "50 tasks, 3 trials". Empty for a row with one game on every task."""
    whole, games = board.limit or board.tasks.rows, row.episodes + row.pending
    tasks = min(whole, max(run.limit for run in row.runs))
    if games == tasks:
        return "" if tasks == whole else formats.counted(tasks, "task")
    trials = row.runs[0].trials
    repeats = f"{trials} trials" if games == tasks * trials else f"{games:,} games"
    return f"{formats.counted(tasks, 'task')}, {repeats}"


def _links_of(shown: Iterable[groups.Group]) -> dict[tuple[str, bool], str]:
    """The address of each player's page, by its label and whether its row is partial."""
    return {(line.first.model, line.first.partial): line.link for group in shown for line in group.lines}


def _separation(board: Board) -> tuple[int, float]:
    """How well a split separates the players: the pairs that it tells apart, and then the spread of its rates."""
    ranked = [(row.rank, row.success_bounds[0]) for row in board.rows if row.rank]
    if not ranked:
        return -1, 0
    return sum(rank - 1 for rank, _ in ranked), ranked[0][1] - ranked[-1][1]


def _group_data(group: groups.Group, lists: Mapping[str, str]) -> dict[str, Any]:
    names = {
        column: {"column": column, "name": group.name(column), "heading": group.heading(column)}
        for column in group.boards
    }
    marks = [group.mark] if group.mark else []
    splits = [names[column] | {"tasks": board.tasks.sha256} for column, board in group.boards.items()]
    lines = [
        {
            "board": group.id,
            "id": line.id,
            "label": line.label,
            "name": wording.titled(line.first, marks),
            "short_name": without_provider(groups.name_of(line.first)),
            "tags": line.tags,
            "partial": line.first.partial,
            "player": line.first.player.model_dump(),
            "rows": [
                _row_data(row, lists) | names[column] | {"protocol": group.boards[column].protocol}
                for column, row in line.rows.items()
            ],
        }
        for line in group.lines
    ]
    return {
        "id": group.id,
        "title": group.title,
        "rules": group.rules,
        "limit": group.limit_note,
        "opening": max(group.boards, key=lambda column: _separation(group.boards[column])),
        "splits": splits,
        "lines": lines,
    }


def _row_data(row: Row, lists: Mapping[str, str]) -> dict[str, Any]:
    runs = [run.model_dump(exclude={"check", "games"}) | {"list": lists[run.games.path]} for run in row.runs]
    figures = row.columns()
    shown = {
        "shown": columns.main_cells(GAME_METRICS[0], figures),
        "shown_metrics": [metric.shown(figures) for metric in GAME_METRICS[1:]],
    }
    return row.model_dump(exclude={"player", "runs"}) | shown | {"runs": runs}
