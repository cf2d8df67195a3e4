"""The report's files: one page, each figure as SVG, PDF and CSV, and tables as LaTeX."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from matplotlib import rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D

from harness.analysis.paper import effects_table, results_table
from harness.analysis.report import clicks, loops, outcomes, pages, paths, routes
from harness.analysis.report.chart import GLYPHS, TILE, Chart, Drawn, Key, Missing, fitted
from harness.analysis.report.drawing import inline, pdf_of, styled, svg_of
from harness.analysis.report.findings import findings
from harness.analysis.report.subject import Subject, tracked
from harness.analysis.sides import Side
from harness.errors import InputError
from harness.files import replacing_file
from harness.leaderboard.boards import split_order
from harness.leaderboard.columns import TableRow, capitalized, cells
from harness.leaderboard.formats import counted, number
from harness.leaderboard.metrics import GAME_METRICS
from harness.leaderboard.pages import fill, site_file
from harness.leaderboard.scores import GameScore
from harness.leaderboard.tables import csv_text

INDEX = "index.html"
MARK = '<meta name="generator" content="harness report">'
OWN_FILE = re.compile(r'<a href="((?:figures|tables|episodes)/[\w-]+\.(?:svg|pdf|csv|tex|jsonl))"')
# The main figures are open, and the rest are folded.
MAIN = (
    *(outcomes.endings, outcomes.completed_by_step, outcomes.effects, paths.first_wrong_turn),
    *(paths.distance, loops.frequency, paths.first_clicks, routes.task, clicks.click_map),
)
MORE = (
    *(outcomes.length_by_pair, paths.wrong_turns, paths.link_count, paths.similarity, pages.hubs),
    *(loops.length, loops.traps, loops.against_success, clicks.position_bias),
    *(clicks.high_and_low, pages.attempts, pages.categories),
)


class Rendered(NamedTuple):
    chart: Chart
    remark: str
    """Why it is left out, if it has no files."""
    files: dict[str, str | bytes]
    tiles: Sequence[str] = ()
    keys: Sequence[Key] = ()


def write_report(subject: Subject, out: Path, episodes: bool = False) -> list[Rendered]:
    """Replaces an earlier report in `out`, and touches no other file."""
    ours = _own_files(out)
    with styled():
        figures = [_render(chart, subject) for chart in tracked(MAIN + MORE, "Drawing figures")]
    records = _record_files(subject.sides) if episodes else {}
    latex = {"results": results_table(subject.parts), "effects": effects_table(subject.effects)}
    tables = {f"tables/{name}.tex": [text] for name, text in latex.items() if text}
    contents: dict[str, Iterable[str | bytes]] = {INDEX: [_page(subject, figures, records, [*tables])]}
    contents |= tables | {name: [file] for figure in figures for name, file in figure.files.items()}
    contents |= {name: (f"{e.model_dump_json()}\n" for e in side.episodes) for name, side in records.items()}

    for name in contents.keys() - ours:
        if (out / name).exists():
            raise InputError(f"{out / name} is not a report's. Move it, or give another --out.")
    for name in ours - contents.keys():
        (out / name).unlink(missing_ok=True)
    for name, parts in contents.items():  # the page first: it is what marks the rest as ours
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing_file(out / name) as file:
            file.writelines(part.encode() if isinstance(part, str) else part for part in parts)
    return figures


def _own_files(out: Path) -> set[str]:
    """Those that an earlier report's page links to."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    if not (out / INDEX).exists():
        return set()
    page = (out / INDEX).read_bytes().decode(errors="replace")
    if MARK not in page:
        raise InputError(f"{out / INDEX} is not a report's. Move it, or give another --out.")
    return {INDEX, *OWN_FILE.findall(page)}


def _record_files(sides: Sequence[Side]) -> dict[str, Side]:
    found: dict[str, Side] = {}
    for side in sides:
        if side.kind != "run":
            name = re.sub(r"[^a-z0-9]+", "-", side.label.lower())[:60].strip("-") or "games"
            while f"episodes/{name}.jsonl" in found:
                name += "-2"
            found[f"episodes/{name}.jsonl"] = side
    return found


def _render(chart: Chart, subject: Subject) -> Rendered:
    try:
        drawn = chart.draw(subject)
    except Missing as missing:
        return Rendered(chart, str(missing), {})
    keys, remark = [*drawn.keys], drawn.remark
    if not chart.has_everyone and len(subject.drawn) < len(subject.sides):
        remark += (
            f" At most {len(subject.drawn)} of the {len(subject.sides):,} players are drawn; the CSV has all."
        )
    _add_title(drawn.figure, f"{chart.title} ({subject.suite_name})", keys)
    # The layout is found once. Left to `savefig`, it would cost one more drawing for each file.
    ConstrainedLayoutEngine().execute(FigureCanvasAgg(drawn.figure).figure)
    with rc_context({"figure.constrained_layout.use": False}):
        svg = svg_of(drawn.figure, chart.name)
        made: dict[str, str | bytes] = {"svg": svg, "pdf": pdf_of(drawn.figure), "csv": _csv(drawn)}
    tiles = _tiles(drawn.figure, svg, chart.title)
    return Rendered(chart, remark, {f"figures/{chart.name}.{kind}": made[kind] for kind in made}, tiles, keys)


def _add_title(figure: Figure, title: str, keys: Sequence[Key]) -> None:
    """And the legend. They are for the files: the page has both as its own text."""
    width, height = figure.get_size_inches()
    lines = textwrap.wrap(fitted(title, 120), round(38 * width / TILE))
    figure.suptitle("\n".join(lines), x=0.08 / width, ha="left", fontsize=11, weight="bold")
    names = [fitted(key.name, 44) for key in keys]
    across = max(1, int(width / (0.7 + 0.075 * max(map(len, names), default=0))))
    if keys:
        marks = [Line2D([], [], color=k.colour, marker=k.marker, linestyle="", markersize=7) for k in keys]
        legend = figure.legend(marks, ["-"] * len(keys), loc="outside lower left", ncols=across)
        for text, name in zip(legend.get_texts(), names, strict=True):
            text.set_text(name)  # Given directly, a name that starts with _ would be dropped.
    figure.set_figheight(height + 0.15 + 0.2 * len(lines) + 0.2 * -(-len(keys) // across))


def _tiles(figure: Figure, svg: str, title: str) -> list[str]:
    """Each tile of the SVG as a picture of its own. The first holds the definitions that all of them use."""
    root, (width, height) = ElementTree.fromstring(svg), 72 * figure.get_size_inches()
    groups = [group for group in root.iter() if group.get("id", "").startswith("subfigure_")]
    tiles: list[str] = []
    for group, tile in zip(groups, figure.subfigs, strict=True):
        box = tile.bbox_relative
        view = f"{box.x0 * width:.1f} {(1 - box.y1) * height:.1f} {box.width * width:.1f} {box.height * height:.1f}"
        picture = ElementTree.Element("svg", viewBox=view)
        picture.extend([group, *([] if tiles else root.findall("{*}defs"))])
        name = ": ".join(filter(None, [title, tile.get_suptitle()]))
        tiles.append(inline(ElementTree.tostring(picture, encoding="unicode"), name))
    return tiles


def _csv(drawn: Drawn) -> str:
    rows = ([float(f"{cell:.6g}") if isinstance(cell, float) else cell for cell in row] for row in drawn.rows)
    return csv_text([drawn.columns, *rows])


def _page(subject: Subject, figures: list[Rendered], records: dict[str, Side], tables: list[str]) -> str:
    here = files("harness.analysis.report")
    return fill(
        (here / "report.html").read_text("utf-8"),
        mark=MARK,
        style=site_file("style.css") + (here / "report.css").read_text("utf-8"),
        subject=subject,
        findings=findings(subject.sides),
        overview=_overview(subject.sides),
        splits=_splits,
        figures={figure.chart.name: figure for figure in figures},
        main=MAIN,
        glyphs=GLYPHS,
        records=records,
        tables=tables,
        census=subject.people.census if subject.people and subject.sides[0].kind == "people" else None,
    )


def _splits(side: Side) -> str:
    """A sentence on the splits that a run has played."""
    pairs = Counter(split for split, *_ in {(game.split, game.source, game.target) for game in side.episodes})
    splits = sorted(pairs, key=split_order)
    named = ", ".join(f"{split} ({counted(pairs[split], 'pair')})" for split in splits)
    return f"Splits, taken together: {named}." if len(splits) > 1 else f"Split: {named}."


def _overview(sides: Sequence[Side]) -> list[list[str]]:
    """The headings and the rows of the table of scores. It has no ranks, since the players' tasks may differ."""
    rows = [TableRow("", side.label, GameScore.of(side.tally).columns()) for side in sides]
    headings, lines = cells(GAME_METRICS, rows)
    pairs = ["pairs", *(number(len(side.pairs)) for side in sides)]
    table = [[name, count, *rest] for (_, name, *rest), count in zip([headings, *lines], pairs, strict=True)]
    return [[*map(capitalized, table[0])], *table[1:]]
