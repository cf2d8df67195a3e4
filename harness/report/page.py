"""The report's files: one page, and each figure as SVG and CSV."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Sequence
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import jinja2
import matplotlib
import matplotlib.style

from harness.analysis.sides import Side
from harness.files import replacing_file
from harness.leaderboard.groups import visible
from harness.leaderboard.tables import FORMULA
from harness.records import InputError
from harness.report import clicks, loops, outcomes, pages, paths, routes
from harness.report.chart import STYLE, THEME, Chart, Drawn, Missing, colour
from harness.report.means import means, rate
from harness.report.study import Study
from harness.terminal import number, percent

INDEX = "index.html"
MARK = '<meta name="generator" content="harness report">'
OWN_FILE = re.compile(r'<a href="((?:figures|episodes)/[\w-]+\.(?:svg|csv|jsonl))"')
SECTIONS = {
    "Wins and clicks": (outcomes.completed_by_step, outcomes.length_by_pair),
    "Zooming out and homing in": (paths.first_clicks, paths.link_count, paths.similarity),
    "Wrong turns": (paths.distance, paths.wrong_turns, paths.first_wrong_turn),
    "Loops": (loops.frequency, loops.length, loops.traps, loops.against_success),
    "Position": (clicks.position_bias, clicks.click_map, clicks.high_and_low),
    "Pages and pairs": (pages.hubs, pages.attempts, pages.categories),
    "One task": (routes.task,),
}
FONTS = "Inter, system-ui, 'Segoe UI', Helvetica, Arial, 'DejaVu Sans', sans-serif"


class Rendered(NamedTuple):
    chart: Chart
    remark: str
    """Why it is left out, if it has no SVG."""
    svg: str = ""
    csv: str = ""
    inches: float = 0


def write_report(study: Study, out: Path, episodes: bool = False) -> list[Rendered]:
    """Replaces an earlier report in `out`, and touches no other file."""
    ours = _own_files(out)
    sections = {heading: [render(chart, study) for chart in charts] for heading, charts in SECTIONS.items()}
    figures = [figure for section in sections.values() for figure in section]
    records = _record_files(study.sides) if episodes else {}
    contents: dict[str, Iterable[str]] = {INDEX: [_page(study, sections, records)]}
    for figure in figures:
        if figure.svg:
            contents[f"figures/{figure.chart.name}.svg"] = [figure.svg]
            contents[f"figures/{figure.chart.name}.csv"] = [figure.csv]
    contents |= {name: (f"{e.model_dump_json()}\n" for e in side.episodes) for name, side in records.items()}

    for name in contents.keys() - ours:
        if (out / name).exists():
            raise InputError(f"{out / name} is not a report's. Move it, or give another --out.")
    for name in ours - contents.keys():
        (out / name).unlink(missing_ok=True)
    for name, parts in contents.items():  # the page first: it is what marks the rest as ours
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        with replacing_file(out / name) as file:
            file.writelines(part.encode() for part in parts)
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


def render(chart: Chart, study: Study) -> Rendered:
    """The same bytes for the same games, whatever the user's own matplotlib settings."""
    style = STYLE | {"svg.hashsalt": chart.name}
    with matplotlib.style.context(["default", style]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser sets the text, in its own fonts
        try:
            drawn = chart.draw(study)
        except Missing as missing:
            return Rendered(chart, str(missing))
        file = io.StringIO()
        drawn.figure.savefig(
            file, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    svg = file.getvalue()
    svg = _in_tags(svg[svg.index("<svg") :], {"'DejaVu Sans', sans-serif": FONTS})
    return Rendered(chart, drawn.remark, svg, _csv(drawn), drawn.figure.get_figwidth())


def _in_tags(svg: str, changes: dict[str, str]) -> str:
    """Text between the tags may be a title, and stays as it is."""
    old = re.compile("|".join(map(re.escape, changes)))
    return re.sub(r"<[^>]+>", lambda tag: old.sub(lambda match: changes[match[0]], tag[0]), svg)


def _inline(svg: str) -> str:
    """In the page's colours, and without the ids and the style sheet that figures would share."""
    svg = re.sub(r"<style.*?</style>", "", svg, count=1, flags=re.DOTALL)
    svg = re.sub(r'<g id="[^"]*"', "<g", svg)
    return _in_tags(svg, {value: f"var(--{name})" for name, value in THEME.items()})


def _csv(drawn: Drawn) -> str:
    file = io.StringIO()
    csv.writer(file, lineterminator="\n").writerows([drawn.columns, *(map(_cell, row) for row in drawn.rows)])
    return file.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.6g}"
    return "'" * bool(FORMULA.match(value)) + visible(value) if isinstance(value, str) else value


def _page(study: Study, sections: dict[str, list[Rendered]], records: dict[str, Side]) -> str:
    jinja = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    jinja.filters["inline"] = _inline
    here = files("harness.report")
    sheets = (files("harness.leaderboard") / "site" / "style.css", here / "report.css")
    return jinja.from_string((here / "report.html").read_text("utf-8")).render(
        mark=MARK,
        style="\n".join(sheet.read_text("utf-8") for sheet in sheets),
        study=study,
        players=[(colour(place), side, _overview(side)) for place, side in enumerate(study.sides)],
        sections=sections,
        records=records,
        census=study.people.census if study.people and study.sides[0].kind == "people" else None,
    )


def _overview(side: Side) -> list[str]:
    games, wins = side.episodes, [game for game in side.episodes if game.won]
    success, loop = rate(games, lambda game: game.won), rate(games, lambda game: game.revisits > 0)
    length = means(wins, lambda game: [("all", game.moves), ("extra", game.moves - game.shortest)])
    assert success and loop
    return [
        number(len(side.pairs)),
        number(len(games)),
        number(len(wins)),
        f"{side.pending.total():,} pending" if side.pending else percent(success.mean),
        *(number(length[kind].mean if wins else None, 1) for kind in ("all", "extra")),
        percent(loop.mean),
    ]
