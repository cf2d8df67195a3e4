"""Success against tokens, cost, loops and knowledge, as SVG that takes its colours from the page."""

import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple
from xml.etree import ElementTree

from harness.leaderboard.groups import Group, Line, money, percent, tokens
from harness.leaderboard.shapes import Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Matplotlib draws in these stand-ins, and the style sheet's colours take their place.
COLOURS = {"ink": "#000001", "muted": "#000002", "line": "#000003", "accent": "#000004", "card": "#000005"}
INK, MUTED, LINE, ACCENT, CARD = COLOURS.values()
STYLE = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 10,
    "axes.edgecolor": LINE,
    "axes.labelcolor": MUTED,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": LINE,
    "grid.linewidth": 0.5,
    **{f"{axis}tick.{name}": value for axis in "xy" for name, value in (("color", MUTED), ("major.size", 0))},
}
LONGEST_LABEL = 30
BESIDE = [(5, 8), (-5, 8), (7, 0), (-7, 0), (6, -9), (-6, -9), (10, 19), (-10, 19), (10, 29), (-10, 29)]


class Axis(NamedTuple):
    title: str
    reading: str
    label: str
    value: Callable[[Row], float | None]
    spell: Callable[[float], str]
    is_price: bool = False
    """A log scale, with the Pareto front."""


FRONT = "The line is the Pareto front: no other model wins more for less."
AXES = (
    Axis(
        "Success against tokens", FRONT, "tokens per step", lambda r: r.tokens_per_step or None, tokens, True
    ),
    Axis(
        "Success against cost",
        f"{FRONT} Free and unpriced models are left out.",
        "cost per game",
        lambda row: row.cost_per_game_usd or None,
        money,
        True,
    ),
    Axis(
        "Success against loops",
        "A game loops when it comes back to a page. Players that can't change their plan sit at the lower right.",
        "games with a loop",
        lambda row: row.loop_rate,
        lambda rate: percent(rate, 0),
    ),
    Axis(
        "The planning gap",
        "Models one above the other know the links about equally well: a gap between them points to planning.",
        "knowledge of links (F1)",
        lambda row: row.knowledge.f1 if row.knowledge else None,
        lambda f1: f"{f1:.2f}",
    ),
)


class Point(NamedTuple):
    x: float
    y: float
    row: Row
    line: Line


class Figure(NamedTuple):
    title: str
    reading: str
    svg: str


def figures(group: Group, column: str) -> Iterator[Figure]:
    """Of the ranked rows of one split. A figure that would be empty is left out."""
    rows = [
        (line.rows[column], line) for line in group.lines if column in line.rows and not line.first.partial
    ]
    for axis in AXES:
        points = [
            Point(x, row.success_bounds[0], row, line)
            for row, line in rows
            if (x := axis.value(row)) is not None
        ]
        if points:
            yield Figure(
                axis.title, axis.reading, _draw(axis, points, column, f"{group.id}{column}{axis.label}")
            )


def pareto(points: Sequence[Point]) -> list[Point]:
    """From the cheapest up. A player that sees the graph is in no race with the others."""
    front: list[Point] = []
    for point in sorted(points, key=lambda point: (point.x, -point.y)):
        is_better = not front or point.y > front[-1].y or point[:2] == front[-1][:2]
        if is_better and not point.row.player.sees_graph:
            front.append(point)
    return front


def _draw(axis: Axis, points: Sequence[Point], column: str, salt: str) -> str:
    from matplotlib import figure, style, ticker
    from matplotlib.backends.backend_svg import FigureCanvasSVG

    with style.context(["default", STYLE | {"svg.hashsalt": salt}]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently")  # the browser sets the text
        canvas = FigureCanvasSVG(figure.Figure(figsize=(5.4, 3.7), dpi=72))
        axes = canvas.figure.add_axes((0.13, 0.125, 0.84, 0.86))
        xs = [point.x for point in points]
        if axis.is_price:
            axes.set(xscale="log", xlim=(min(xs) / 1.6, max(xs) * 1.9))
            steps = (1.0,) if max(xs) / min(xs) > 60 else (1.0, 2.0, 5.0)
            axes.xaxis.set_major_locator(ticker.LogLocator(subs=steps))
            axes.minorticks_off()
        else:
            axes.set_xlim(-0.04, 1.04)
        top = max((point.row.success_interval or (0, 1))[1] for point in points)
        axes.set(xlabel=axis.label, ylabel=f"success, {column}", ylim=(-0.05 * top, 1.09 * top))
        axes.xaxis.set_major_formatter(
            lambda value, _: re.sub(r"(?<=\.\d\d)(\d*?)0$", r"\1", axis.spell(value))
        )
        axes.yaxis.set_major_formatter(lambda value, _: f"{round(value * 100, 3):g}%")
        axes.yaxis.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))

        front = pareto(points) if axis.is_price else []
        if front:
            corners = [*(point[:2] for point in front), (axes.get_xlim()[1], front[-1].y)]
            axes.step(*zip(*corners, strict=True), where="post", color=ACCENT, linewidth=1.2, alpha=0.6)
        for number, point in enumerate(points):
            _mark(axes, point, f"point-{number}", axis is AXES[-1])
        _label(axes, sorted(points, key=lambda p: (p not in front, p.row.player.kind == "baseline", -p.y)))
        svg = io.StringIO()
        canvas.figure.savefig(svg, format="svg", transparent=True, metadata={"Date": None})
    return _for_page(svg.getvalue(), axis, points)


def _mark(axes: "Axes", point: Point, name: str, with_knowledge: bool) -> None:
    row, player = point.row, point.row.player
    colour = MUTED if player.kind == "baseline" else ACCENT
    axes.plot([point.x] * 2, row.success_interval or (), color=colour, alpha=0.3, linewidth=1.2)
    if with_knowledge and row.knowledge:
        axes.plot(row.knowledge.f1_interval, [point.y] * 2, color=colour, alpha=0.3, linewidth=1.2)
    face = CARD if player.sees_graph else colour
    axes.plot(point.x, point.y, "o", markersize=7, color=colour, markerfacecolor=face, gid=name, zorder=3)


def _label(axes: "Axes", points: Sequence[Point]) -> None:
    """Each name goes in the first free place beside its point. Where there is none, hovering shows it."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import text_to_path
    from matplotlib.transforms import Bbox

    spots = [axes.transData.transform(point[:2]) for point in points]
    taken = [Bbox.from_bounds(x - 4, y - 4, 8, 8) for x, y in spots]
    for point, (x, y) in zip(points, spots, strict=True):
        name, mark, settings = point.line.label.partition("?")
        text = name.rpartition("/")[2] + mark + settings
        text = text if len(text) <= LONGEST_LABEL else f"{text[: LONGEST_LABEL - 10]}…{text[-9:]}"
        width = text_to_path.get_text_width_height_descent(text, FontProperties(size=9), False)[0]
        for dx, dy in BESIDE:
            box = Bbox.from_bounds(x + dx - width * (dx < 0), y + dy - 5, width, 10)
            if axes.bbox.x0 <= box.x0 and box.x1 <= axes.bbox.x1 + 10 and axes.bbox.containsy(box.y0):
                if box.y1 > axes.bbox.y1 + 4 or box.count_overlaps(taken):
                    continue
                if abs(dy) > 10:
                    ends = axes.transData.inverted().transform([(x, y), (x + dx * 0.8, y + dy)])
                    axes.plot(*ends.T, color=MUTED, linewidth=0.5)
                axes.text(
                    *axes.transData.inverted().transform((x + dx, y + dy - 3)),
                    text,
                    size=9,
                    color=MUTED if point.row.player.kind == "baseline" else INK,
                    horizontalalignment="left" if dx > 0 else "right",
                )
                taken.append(box)
                break


def _for_page(svg: str, axis: Axis, points: Sequence[Point]) -> str:
    """Each point becomes a link with a tooltip, and nothing is left that would clash with the next figure."""
    root = ElementTree.fromstring(svg)
    variables = {colour: f"var(--{name})" for name, colour in COLOURS.items()}
    for element in list(root.iter()):
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {key.rpartition("}")[2]: " ".join(value.split()) for key, value in element.items()}
        element[:] = [child for child in element if not child.tag.endswith(("}metadata", "}style"))]
        element.tail = None
        if style := element.get("style"):
            style = re.sub(r"font-family: [^;]*;? ?", "", style)
            element.set("style", re.sub(r"#\w{6}", lambda match: variables.get(match[0], match[0]), style))
        if element.tag == "g" and (name := element.attrib.pop("id", "")).startswith("point-"):
            point = points[int(name.removeprefix("point-"))]
            element.tag, element.attrib = "a", {"href": point.line.link}
            tip = f"{point.line.label}: {percent(point.y)} success, {axis.spell(point.x)} {axis.label}"
            ElementTree.SubElement(element, "title").text = tip
    root.attrib = {"viewBox": root.attrib["viewBox"], "role": "group", "aria-label": axis.title}
    return ElementTree.tostring(root, encoding="unicode")
