"""Draws a chart as a grid of tiles, each as wide as a phone. Its files hold the grid, and the page lets them flow."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.axis import XAxis, YAxis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.patheffects import Normal
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator
from rich.cells import cell_len

from harness.analysis.report.chart import BLUE, GREY, PALETTE, Axis, Chart
from harness.leaderboard.boards import grouped
from harness.leaderboard.formats import visible

Row = dict[str, Any]

TILE, ACROSS, DOWN = 4.2, 2, 20  # a tile's width in inches, the tiles side by side, and the most rows in one
GLYPHS = dict(zip("osD^vP*X<>", "●■◆▲▼✚★✖◀▶", strict=True))  # matplotlib's markers, as text
FAINT = f"{GREY}50"  # It lets the page shine through, and so suits both themes.
STYLE: dict[str, Any] = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans"],  # wide, so that any font of the page fits the layout
    "axes.facecolor": "none",
    "axes.edgecolor": FAINT,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1,  # A fixed place spares matplotlib a search for one at each drawing.
    "axes.axisbelow": True,
    "axes.grid": True,
    "grid.color": FAINT,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "legend.frameon": False,
    "lines.markersize": 4.5,
}


class Key(NamedTuple):
    """An entry of a legend."""

    colour: str
    marker: str


class Tile(NamedTuple):
    """One panel. Where the y axis is text, `labels` has each value with its place from the top."""

    title: str
    rows: list[Row]
    labels: dict[str, int]


class Drawing(NamedTuple):
    """A chart as two files, and for the page as a picture of each tile and a legend."""

    svg: str
    pdf: bytes
    tiles: list[str]
    keys: dict[str, Key]


def draw(chart: Chart, rows: list[Row], title: str) -> Drawing:
    """The same rows give the same bytes every time."""
    tiles, keys = list(_tiles(chart, rows)), _keys(chart, rows)
    down = max(len(tile.labels) for tile in tiles)
    row_height = 0.4 if "\n" in str(chart.y) else 0.23
    across = min(len(tiles), ACROSS)
    lines = math.ceil(len(tiles) / across)
    with _styled(chart.name):
        figure = Figure((TILE * across, lines * (0.9 + down * row_height if down else 2.9)))
        grid = figure.add_gridspec(lines, across)
        first = None
        for place, tile in enumerate(tiles):
            part = figure.add_subfigure(grid[place])
            part.suptitle(_fitted_lines(tile.title, 44, 16), x=0.015, ha="left", fontsize=9.5, weight="bold")
            axes = part.add_subplot(sharex=first, sharey=None if down else first)
            first = first or axes
            _plot(axes, chart, tile, keys)
        for axes, tile in zip(figure.axes, tiles, strict=True):
            axes.set(**chart.settings)
            _name_axis(axes.xaxis, chart.x, rows[0])
            if isinstance(chart.y, Axis):
                _name_axis(axes.yaxis, chart.y, rows[0])
            else:
                _name_rows(axes, tile, down)
        _add_title(figure, title, keys)
        # The layout is found once. Left to `savefig`, it would cost one more drawing for each file.
        ConstrainedLayoutEngine(h_pad=0.06, w_pad=0.08).execute(FigureCanvasAgg(figure).figure)
        svg = _saved(figure, "svg", "Date", "Creator", "Format", "Type").decode()
        # Outlines: publishers refuse matplotlib's Type 3 fonts, and embedding TrueType takes a second.
        for text in figure.findobj(Text):
            text.set_path_effects([Normal()])
        pdf = _saved(figure, "pdf", "CreationDate", "Creator", "Producer")
    return Drawing(svg, pdf, _pictures(figure, svg, chart.title), keys)


def _fitted(text: str, width: int, tail: int = 0) -> str:
    """The text on one line, with its last `tail` characters kept, since model names differ at their ends."""
    text = visible(text)
    if cell_len(text) <= width:
        return text
    width = width * len(text) // cell_len(text)  # A Chinese or Japanese character takes the room of two.
    return f"{text[: width - tail - 1]}…{text[len(text) - tail :]}"


def _fitted_lines(text: str, width: int, tail: int) -> str:
    return "\n".join(_fitted(line, width, tail) for line in text.split("\n"))


@contextmanager
def _styled(name: str) -> Iterator[None]:
    """The report's look, whatever the user's own settings. `name` keeps a figure's ids apart from others'."""
    with style.context(["default", STYLE, {"svg.hashsalt": name}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # The browser sets the text.
        yield


def _tiles(chart: Chart, rows: list[Row]) -> Iterator[Tile]:
    for own in grouped(rows, chart.tile.format_map):
        title = chart.tile.format_map(own[0])
        if isinstance(chart.y, Axis):
            yield Tile(title, own, {})
            continue
        named = grouped(own, chart.y.format_map)[: chart.most]
        for start in range(0, len(named), DOWN):
            some = named[start : start + DOWN]
            labels = {chart.y.format_map(alike[0]): place for place, alike in enumerate(some)}
            yield Tile(title, [row for alike in some for row in alike], labels)


def _keys(chart: Chart, rows: list[Row]) -> dict[str, Key]:
    names = dict.fromkeys(map(chart.colour.format_map, rows))
    colours = chart.colours or dict(zip(names, PALETTE, strict=False))
    markers = GLYPHS if chart.mark in ("line", "dot") else "s" * len(colours)
    return {
        name: Key(colours[name], marker)
        for name, marker in zip(colours, markers, strict=False)
        if name and name in names
    }


def _plot(axes: Axes, chart: Chart, tile: Tile, keys: dict[str, Key]) -> None:
    """The marks of one tile, a colour at a time."""
    series = grouped(tile.rows, chart.colour.format_map)
    lane = 0.8 / len(series)  # In a named row, each colour has a lane of its own.
    for place, rows in enumerate(series):
        colour, marker = keys.get(chart.colour.format_map(rows[0]), Key(BLUE, "o"))
        x, low, high = (_column(rows, name) for name in (chart.x.column, "low", "high"))
        if isinstance(chart.y, Axis):
            y = _column(rows, chart.y.column)
        else:
            y = np.array([tile.labels[chart.y.format_map(row)] for row in rows]) + lane * (place + 0.5) - 0.4
        if chart.mark == "line":
            axes.plot(x, y, color=colour, marker=marker, markevery=1 if tile.labels else 1 + len(x) // 9)
            axes.fill_between(x, low, high, color=colour, alpha=0.13, linewidth=0)
        elif chart.mark == "bar":
            axes.barh(y, x, lane, color=colour)
        elif chart.mark == "dot":
            axes.axvline(0, color=GREY, linewidth=1)
            axes.hlines(y, low, high, color=colour, linewidth=1.2)
            axes.plot(x, y, marker, color=colour)
        else:
            right, bottom = _column(rows, "right"), _column(rows, "bottom")
            corners = np.transpose([(x, right, right, x), (y, y, bottom, bottom)])
            axes.add_collection(PolyCollection([*corners], color=colour, linewidth=0))
            axes.autoscale_view()


def _column(rows: Sequence[Row], name: str) -> Any:
    """None becomes NaN, which is not drawn."""
    return np.array([row.get(name) for row in rows], float)


def _name_axis(drawn: XAxis | YAxis, axis: Axis, sample: Row) -> None:
    drawn.set_label_text(axis.label)
    drawn.set_major_formatter(lambda value, _: axis.ticks(value))
    if drawn.get_scale() == "linear":
        is_count = isinstance(sample[axis.column], int)
        drawn.set_major_locator(MaxNLocator(6, integer=is_count, steps=[1, 2, 5, 10]))
    drawn.set_ticks([], minor=True)


def _name_rows(axes: Axes, tile: Tile, down: int) -> None:
    names = (_fitted_lines(label, 26, 6) for label in tile.labels)
    axes.set_yticks(range(len(tile.labels)), names, linespacing=1)
    axes.set_ylim(down - 0.5, -0.5)


def _add_title(figure: Figure, title: str, keys: dict[str, Key]) -> None:
    """The title and the legend of the files. The page has both as its own text."""
    width, height = figure.get_size_inches()
    lines = textwrap.wrap(_fitted(title, 120), round(38 * width / TILE))
    figure.suptitle("\n".join(lines), x=0.08 / width, ha="left", fontsize=11, weight="bold")
    across = round(width / TILE)
    if keys:
        marks = [
            Line2D([], [], color=colour, marker=marker, linestyle="") for colour, marker in keys.values()
        ]
        legend = figure.legend(marks, ["-"] * len(keys), loc="outside lower left", ncols=across)
        for text, name in zip(legend.get_texts(), keys, strict=True):
            # Given directly, a name that starts with _ would be dropped.
            text.set_text(_fitted(name, 44, 16))
    figure.set_figheight(height + 0.2 * (1 + len(lines) + len(keys) / across))


def _saved(figure: Figure, kind: str, *stamps: str) -> bytes:
    """The file, without the metadata that would differ from one time to the next."""
    file = io.BytesIO()
    figure.savefig(file, format=kind, metadata=dict.fromkeys(stamps))
    return file.getvalue()


def _pictures(figure: Figure, svg: str, title: str) -> list[str]:
    """Each tile of the SVG as a picture of its own, for a page. The first holds the clip paths of them all."""
    root, (width, height) = ElementTree.fromstring(svg), 72 * figure.get_size_inches()
    groups = [group for group in root.iter() if group.get("id", "").startswith("subfigure_")]
    for element in root.iter():  # HTML has no namespaces, and every figure has the same ids for its groups.
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {key.rpartition("}")[2]: value for key, value in element.items()}
        if element.tag == "g":
            element.attrib.pop("id", "")
    pictures: list[str] = []
    for group, tile in zip(groups, figure.subfigs, strict=True):
        left, bottom, across, down = tile.bbox_relative.bounds
        view = (
            f"{left * width:.1f} {(1 - bottom - down) * height:.1f} {across * width:.1f} {down * height:.1f}"
        )
        picture = ElementTree.Element(
            "svg", {"aria-label": f"{title} {tile.get_suptitle()}"}, viewBox=view, role="img"
        )
        picture.extend([group] if pictures else [group, *root.findall("defs[clipPath]")])
        pictures.append(ElementTree.tostring(picture, encoding="unicode"))
    return pictures
