"""What every figure of the report is made of, and the layouts that they share.

A figure is a grid of tiles, each as wide as a phone. Its files hold the grid, and the page lets the tiles flow.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from rich.cells import cell_len

from harness.analysis.report.drawing import INK, LINE, MUTED, percents, short
from harness.analysis.report.subject import MOST_DRAWN, Subject

Data = TypeVar("Data")
Rows = list[tuple[object, ...]]

# These read on both themes.
BLUE, ORANGE, GREEN, RED, PURPLE = "#4276d9", "#e8833a", "#35a562", "#d9484f", "#9d6be0"
TEAL, PINK, GOLD, BROWN, LIME, GREY = "#22a7b8", "#e272b4", "#b39a1f", "#a06f50", "#86b52c", "#8a909c"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, TEAL, PINK, GOLD, BROWN, LIME, GREY)
RAMP = (
    "#d9484f",
    "#e8833a",
    "#e3b93c",
    "#c9cf6a",
    "#7fc4c9",
    "#7fa3e8",
    "#b595e8",
)  # for kinds that have an order
GLYPHS = dict(zip("osD^vP*X<>h_|", "●■◆▲▼✚★✖◀▶⬢━┃", strict=True))  # matplotlib's markers, as text
TILE, ACROSS = 4.2, 2  # inches, and tiles in a row
LINE_LENGTH = 52  # characters across a tile
MOST_ROWS = 13  # in one tile


class Key(NamedTuple):
    """An entry of a legend."""

    name: str
    colour: str
    marker: str = "s"


class Drawn(NamedTuple):
    figure: Figure
    columns: Sequence[str]
    rows: Rows
    keys: Iterable[Key] = ()
    remark: str = ""


class Missing(Exception):
    """A figure has no data. The message says why, and how to get it."""


class Chart(NamedTuple):
    name: str
    title: str
    reading: str
    """What the marks stand for. It holds for any data, so it draws no conclusion."""
    has_everyone: bool
    """Otherwise it has only the players in `Subject.drawn`, and its CSV has the rest."""
    draw: Callable[[Subject], Drawn]


def chart(
    name: str, title: str, reading: str, has_everyone: bool = False
) -> Callable[[Callable[[Subject], Drawn]], Chart]:
    return lambda draw: Chart(name, title, reading, has_everyone, draw)


def keys_of(names: Iterable[str]) -> dict[str, Key]:
    return {key[0]: Key(*key) for key in zip(names, PALETTE, GLYPHS, strict=False)}


def fitted(text: str, width: int = LINE_LENGTH, tail: int = 16) -> str:
    """On one line, where a Chinese or Japanese character takes the room of two."""
    width = width * len(text) // max(cell_len(text), len(text), 1)
    return short(text, width, min(tail, width // 3))


def share(part: float) -> str:
    """0% and 100% are kept for none and all."""
    part = round(part, 9)
    return "<1%" if 0 < part <= 0.005 else ">99%" if 0.995 <= part < 1 else f"{part:.0%}"


def tiles(titles: Sequence[str], height: float = 2.7, **settings: object) -> tuple[Figure, list[Axes]]:
    """A tile for each title, each with these settings of its axes."""
    across = min(len(titles), ACROSS)
    down = math.ceil(len(titles) / across)
    figure = Figure((TILE * across, height * down))
    figure.set_layout_engine("none")
    grid, made = figure.add_gridspec(down, across), []
    for place, title in enumerate(titles):
        tile = figure.add_subfigure(grid[place])
        axes = tile.add_subplot()
        if title:
            tile.suptitle(fitted(title, 44), x=0.015, ha="left", fontsize=9.5, weight="bold")
        axes.xaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
        axes.set_title("", y=1)  # A fixed place spares matplotlib a search for one at each drawing.
        axes.set(**settings)
        made.append(axes)
    return figure, made


def player_tiles(
    subject: Subject, found: Mapping[str, Data], height: float = 2.5, **settings: object
) -> tuple[Figure, list[tuple[Axes, Data]]]:
    """A tile for each player who has data and is drawn."""
    names = [name for name in found if name in subject.drawn] or [*found][:MOST_DRAWN]
    figure, axes = tiles(names, height, **settings)
    return figure, [(one, found[name]) for one, name in zip(axes, names, strict=True)]


def row_tiles(names: Sequence[str], titles: Sequence[str] = ("",)) -> tuple[Figure, list[tuple[Axes, int]]]:
    """For each title, a row for each name, which stands above it. Gives each row's axes and height."""
    down = math.ceil(len(names) / math.ceil(len(names) / MOST_ROWS))
    starts = range(0, len(names), down)
    height = 0.4 + 0.25 * any(titles) + 0.42 * down
    figure, axes = tiles([*titles] * len(starts), height, ylim=(down - 0.6, -0.7), yticks=[], xlim=(0, 1))
    rows = []
    for place, name in enumerate(names):
        piece, y = divmod(place, down)
        for one in axes[piece * len(titles) : (piece + 1) * len(titles)]:
            one.text(0, y - 0.3, fitted(name), transform=one.get_yaxis_transform(), in_layout=False)
            rows.append((one, y))
    for one in axes:
        one.spines["left"].set_visible(False)
        one.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
        one.xaxis.set_major_formatter(percents())
    return figure, rows


def stacked(shares: Mapping[str, Sequence[float]], colours: Sequence[str]) -> Figure:
    """A bar for each player, divided into its shares."""
    figure, rows = row_tiles([*shares])
    for (axes, y), parts in zip(rows, shares.values(), strict=True):
        spans = [(sum(parts[:n]), part) for n, part in enumerate(parts)]
        axes.broken_barh(spans, (y - 0.22, 0.5), facecolors=colours)
        for left, part in spans:
            if part >= 0.085:
                axes.text(left + part / 2, y + 0.05, share(part), ha="center", va="center", color="#111111")
    return figure


def interval(axes: Axes, y: float, mean: float, low: float, high: float, text: str) -> None:
    """In a row of `row_tiles`, with the text at its right."""
    axes.axhline(y, color=LINE, linewidth=0.6)
    axes.plot([low, high, mean], [y] * 3, color=BLUE, marker="o", markevery=[2], markersize=6, clip_on=False)
    axes.text(1.03, y, text, va="center", transform=axes.get_yaxis_transform())


def name_rows(axes: Axes, names: Sequence[str], rows: int) -> None:
    """A row for each name, from the top, with room for so many."""
    axes.set_yticks(range(len(names)), names, color=INK, linespacing=1)
    axes.set_ylim(rows - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(False, axis="y")
    axes.grid(True, axis="x")


def top_pages(
    subject: Subject, tops: Mapping[str, Sequence[tuple[str, float]]], links: Mapping[str, int] | None = None
) -> Figure:
    """For each player, a bar for each page with its share of games."""
    longest, most = max(map(len, tops.values())), max(top[0][1] for top in tops.values())
    figure, panels = player_tiles(subject, tops, 0.4 + 0.21 * longest, xlim=(0, most), xticks=[])
    for axes, top in panels:
        name_rows(axes, [], longest)
        axes.spines[:].set_visible(False)
        for y, (page, part) in enumerate(top):
            axes.barh(y, part, 0.84, color=BLUE, alpha=0.3, linewidth=0)
            axes.text(
                0.01 * most, y, fitted(page, 38, 0) + (f" ({links[page]})" if links else ""), va="center"
            )
            axes.text(1.02 * most, y, f"{part:.1%}", va="center", color=MUTED)
    return figure
