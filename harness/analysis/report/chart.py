"""What a figure is: rows of data, and which columns become its tiles, colours and axes. drawing.py draws it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

# These read on both themes.
BLUE, ORANGE, GREEN, RED, PURPLE = "#4276d9", "#e8833a", "#35a562", "#d9484f", "#9d6be0"
TEAL, PINK, GOLD, BROWN, LIME, GREY = "#22a7b8", "#e272b4", "#b39a1f", "#a06f50", "#86b52c", "#8a909c"
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, TEAL, PINK, GOLD, BROWN, LIME)

Rows = Sequence[Sequence[Any]]


def plain(value: float) -> str:
    return f"{value:,g}"


def percent(share: float) -> str:
    return f"{round(100 * share, 3):g}%"


class Axis(NamedTuple):
    """An axis of numbers."""

    column: str
    label: str
    ticks: Callable[[float], str] = plain


class Chart(NamedTuple):
    """A figure. `tile`, `colour` and a `y` that is text are filled from each row, as "{player}" is."""

    name: str
    title: str
    caption: str
    """How to read it, and which games it has. It draws no conclusion."""
    columns: Sequence[str]
    """Those named `low` and `high` are drawn as an interval."""
    rows: Rows
    mark: Literal["line", "bar", "dot", "cell"]
    x: Axis
    y: Axis | str
    """Text gives each of its values a row, from the top."""
    tile: str = "{player}"
    colour: str = ""
    colours: Mapping[str, str] = {}
    """In the order of the legend. By default, the palette's."""
    most: int | None = None
    """How many values of a `y` that is text are drawn for each `tile`."""
    settings: Mapping[str, Any] = {}
    """Of matplotlib's axes."""
    missing: str = ""
    """Why it has no rows, where the user can do something about it."""
