"""index.html: the tables, with the style, the script and what the script needs, in one file."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

from harness.leaderboard import columns, formats, groups, wording
from harness.leaderboard.folder import STAMP
from harness.leaderboard.metrics import GAME_METRICS
from harness.leaderboard.puzzle_tables import COLUMNS, DIAGNOSIS, PUZZLE_LEGEND, puzzle_tables
from harness.leaderboard.shapes import Leaderboard, Row

# The scripts share one scope, and run in this order.
CONTROLS = ("basics.js", "address.js", "loading.js", "controls.js", "lists.js", "plots.js")
VIEWS = ("home.js", "model.js", "game.js", "task.js", "versus.js", "router.js")


def site_file(name: str) -> str:
    return files("harness.leaderboard").joinpath("site", name).read_text("utf-8")


def fill(template: str, **values: object) -> str:
    """A Jinja template, filled. Every value is escaped, unless the template says otherwise."""
    from jinja2 import Environment, StrictUndefined

    jinja = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    figures = (formats.percent, formats.number, formats.tokens, formats.counted)
    words = (formats.visible, groups.tags_of, groups.name_of, columns.capitalized)
    jinja.filters |= {f.__name__: f for f in (*figures, *words)}
    jinja.filters["columns"] = lambda row: row.columns()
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
        game_metrics=GAME_METRICS,
        puzzle_metrics=COLUMNS,
        games=sum(row.episodes for board in leaderboard.boards for row in board.rows),
        puzzles=sum(board.size * len(board.rows) for board in leaderboard.puzzles),
        puzzle_tables=puzzle_tables(leaderboard),
        puzzle_legend=f"{PUZZLE_LEGEND} {DIAGNOSIS}",
        links={(g.first.graph, line.first.model): line.link for g in shown[::-1] for line in g.lines[::-1]},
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
            "plain_name": groups.name_of(line.first),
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
        "opening": group.opening,
        "splits": splits,
        "lines": lines,
    }


def _row_data(row: Row, lists: Mapping[str, str]) -> dict[str, Any]:
    runs = [run.model_dump(exclude={"check", "games"}) | {"list": lists[run.games.path]} for run in row.runs]
    figures = row.columns()
    shown = {
        "shown": columns.main_cells(GAME_METRICS[0], figures),
        "shown_rank": wording.shown_rank(row.rank, row.player),
        "shown_metrics": [metric.shown(figures) for metric in GAME_METRICS[1:]],
    }
    return row.model_dump(exclude={"player", "runs"}) | shown | {"runs": runs}
