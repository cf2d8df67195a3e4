"""The report's files: one page, each figure as SVG, PDF and CSV, and tables as LaTeX."""

import re
from collections.abc import Callable, Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from harness.analysis.paper import effects_table, results_table
from harness.analysis.report import clicks, outcomes, pages, paths
from harness.analysis.report.chart import Chart, Rows
from harness.analysis.report.drawing import GLYPHS, Drawing, draw
from harness.analysis.report.subject import Subject, tracked
from harness.analysis.report.tables import ENDINGS, endings, tables
from harness.analysis.sides import Side
from harness.errors import InputError
from harness.files import replacing_file
from harness.leaderboard.pages import fill, site_file
from harness.leaderboard.tables import csv_text

INDEX = "index.html"
MARK = '<meta name="generator" content="harness report">'
OWN_FILE = re.compile(r'<a href="((?:figures|tables|episodes)/[\w-]+\.(?:svg|pdf|csv|tex|jsonl))"')
Figures = Sequence[Callable[[Subject], Chart]]
OF_PLAYERS: Figures = (
    *(outcomes.setting_effects, outcomes.completed_by_step, paths.distance, paths.task),
    *(pages.traps, clicks.position_bias, paths.link_count, paths.similarity),
)
WITH_PEOPLE: Figures = (
    paths.first_clicks,
    outcomes.length_by_pair,
    pages.hubs,
    pages.attempts,
    pages.categories,
)
WITH_POSITIONS: Figures = (clicks.click_map, clicks.high_and_low)


class Rendered(NamedTuple):
    """A figure and its files. One without files is left out, and `remark` says why."""

    chart: Chart
    remark: str
    files: dict[str, str | bytes]
    drawing: Drawing | None = None


def figures_of(subject: Subject) -> Figures:
    """The figures that may say something about these players."""
    return [
        *OF_PLAYERS,
        *(WITH_PEOPLE if subject.people else ()),
        *(WITH_POSITIONS if subject.positions is not None else ()),
    ]


def write_report(subject: Subject, out: Path, episodes: bool = False) -> list[Rendered]:
    """Replaces an earlier report in `out`, and touches no other file."""
    ours = _own_files(out)
    rendered = (_render(chart(subject), subject) for chart in tracked(figures_of(subject), "Drawing figures"))
    figures = [figure for figure in rendered if figure.files or figure.remark]
    records = _record_files(subject.sides) if episodes else {}
    latex = {"results": results_table(subject.parts), "effects": effects_table(subject.effects)}
    losses = [(side.label, *endings(side).values()) for side in subject.sides]
    written = {"tables/losses.csv": _csv(["player", *ENDINGS], losses)}
    written |= {f"tables/{name}.tex": text for name, text in latex.items() if text}
    contents: dict[str, Iterable[str | bytes]] = {INDEX: [_page(subject, figures, records, [*written])]}
    contents |= {name: [text] for name, text in written.items()}
    contents |= {name: [file] for figure in figures for name, file in figure.files.items()}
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
    named = (dict(zip(chart.columns, row, strict=True)) for row in chart.rows)
    undrawn = {side.label for side in subject.sides} - subject.colours.keys()
    rows = [row for row in named if row.get("player") not in undrawn]
    if not rows:
        return Rendered(chart, chart.missing, {})
    drawing = draw(chart, rows, f"{chart.title} ({subject.suite_name})")
    made: dict[str, str | bytes] = {
        "svg": drawing.svg,
        "pdf": drawing.pdf,
        "csv": _csv(chart.columns, chart.rows),
    }
    return Rendered(chart, "", {f"figures/{chart.name}.{kind}": made[kind] for kind in made}, drawing)


def _csv(columns: Sequence[str], rows: Rows) -> str:
    rounded = ([float(f"{cell:.6g}") if isinstance(cell, float) else cell for cell in row] for row in rows)
    return csv_text([columns, *rounded])


def _page(subject: Subject, figures: list[Rendered], records: dict[str, Side], downloads: list[str]) -> str:
    here = files("harness.analysis.report")
    return fill(
        (here / "report.html").read_text("utf-8"),
        mark=MARK,
        style=site_file("style.css") + (here / "report.css").read_text("utf-8"),
        subject=subject,
        tables=tables(subject),
        figures=figures,
        glyphs=GLYPHS,
        records=records,
        downloads=downloads,
    )
