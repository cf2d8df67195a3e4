"""Which links get clicked: by their place in the list, and by their place on the page."""

from bisect import bisect_right
from collections import Counter
from functools import cache
from typing import NamedTuple

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba

from harness.analysis.report import chart as draw
from harness.analysis.report.chart import BLUE, ORANGE, Drawn, Key, Missing, Rows, chart, share
from harness.analysis.report.drawing import INK, percents
from harness.analysis.report.means import weights
from harness.analysis.report.subject import Subject

STARTS = (1, 2, 3, 6, 11, 21)
PLACES = ("1", "2", "3-5", "6-10", "11-20", "21+", "last")
TOP = 1000  # pixels: above this is the top of the page, as in the Human vs AI study
CELLS = (20, 24)  # of the heat map, across and down


def _column(place: int, offered: int) -> int:
    return len(PLACES) - 1 if place == offered else bisect_right(STARTS, place) - 1


@cache
def _chance(offered: int) -> tuple[float, ...]:
    columns = Counter(_column(place, offered) for place in range(1, offered + 1))
    return tuple(columns[column] / offered for column in range(len(PLACES)))


@chart(
    "position-bias",
    "Position bias",
    "A bar is the share of a player's choices that fell on those places in the list. Its stroke is the share "
    "for blind choices from lists of the same lengths.",
)
def position_bias(subject: Subject) -> Drawn:
    listed = [side for side in subject.sides if side.kind != "people"]
    found = {}
    for side in listed:
        steps = (step for game in side.episodes for step in game.steps if step.offered_count > 1)
        if made := Counter((step.choice, step.offered_count) for step in steps if step.choice):
            chosen, chance = np.zeros(len(PLACES), int), np.zeros(len(PLACES))
            for (choice, offered), times in sorted(made.items()):
                chosen[_column(choice, offered)] += times
                chance += times * np.array(_chance(offered))
            found[side.label] = (chosen, chosen / made.total(), chance / made.total())
    if not found:
        raise Missing("Nobody here chose from a list of links. People saw the page itself.")
    top, columns = 1.05 * np.max([own[1:] for own in found.values()]), np.arange(len(PLACES))
    figure, panels = draw.player_tiles(subject, found, 2.2, xlabel="place in the list", ylim=(0, top))
    for axes, (_, taken, expected) in panels:
        axes.bar(columns, taken, 0.7, color=BLUE)
        axes.hlines(expected, columns - 0.45, columns + 0.45, color=ORANGE, linewidth=2)
        axes.set_xticks(columns, PLACES)
        axes.yaxis.set_major_formatter(percents())
    rows: Rows = [(name, *row) for name, own in found.items() for row in zip(PLACES, *own, strict=True)]
    orders = {side.rules.link_order if side.rules else None for side in listed}
    remarks = ["Good links may gather in some places unless a run has --link-order shuffled."] * bool(
        orders - {"shuffled", None}
    )
    remarks += ["A file does not say what was shown, so its places are in page order."] * (None in orders)
    keys = (Key("chosen", BLUE), Key("by chance", ORANGE, "_"))
    return Drawn(figure, ("player", "place", "choices", "share", "chance"), rows, keys, " ".join(remarks))


class Click(NamedTuple):
    x: float
    y: float
    page: str
    weight: float


def _placed(subject: Subject) -> tuple[dict[str, list[Click]], str]:
    """By player: the clicks whose position is known. And a remark on how many those are."""
    places = subject.positions
    if places is None:
        raise Missing("Give the links' places on their pages with --link-positions FILE.")
    placed, known = {}, []
    for side in subject.sides:
        links = [
            ((game.path[step], game.path[step + 1]), weight)
            for game, weight in weights(side.episodes)
            for step in range(game.moves)
            if game.steps[step].kind == "link"
        ]
        if clicks := [Click(*places[link], link[1], weight) for link, weight in links if link in places]:
            placed[side.label] = clicks
            known.append(len(clicks) / len(links))
    if not placed:
        raise Missing("The file of link positions has none of the links that were clicked.")
    span = " to ".join(dict.fromkeys(map(share, (min(known), max(known)))))
    return placed, f"Only clicks with a known position count, which are {span} of a player's."


@chart(
    "click-map",
    "Clicks on the page",
    "Where the clicked links stand on their pages, in pixels. A stronger colour is more clicks, on one "
    "square-root scale for all. A model that is given a list of links does not see these places.",
)
def click_map(subject: Subject) -> Drawn:
    placed, remark = _placed(subject)
    every = [click for clicks in placed.values() for click in clicks]
    right, bottom = max(c.x for c in every), max(float(np.percentile([c.y for c in every], 98)), 1.2 * TOP)
    xs, ys = np.linspace(0, right or 1, CELLS[0] + 1), np.linspace(0, bottom, CELLS[1] + 1)
    found = {}
    for name, clicks in placed.items():
        x, y, weight = np.array([(click.x, click.y, click.weight) for click in clicks]).T
        weight /= weight.sum()
        grid = np.histogram2d(x, y, [xs, ys], weights=weight)[0]
        cells = [(xs[i], xs[i + 1], ys[j], ys[j + 1], grid[i, j]) for i, j in np.argwhere(grid)]
        high, off = weight[y < TOP].sum(), weight[y > bottom].sum()
        found[name] = cells, f"{share(high)} above the line, {off:.1%} below the map"
    rows: Rows = [(name, *cell) for name, (cells, _) in found.items() for cell in cells]
    most = max(cell[-1] for cells, _ in found.values() for cell in cells)
    figure, panels = draw.player_tiles(subject, found, 3.4, xlim=(0, xs[-1]), ylim=(bottom, 0))
    for axes, (cells, summary) in panels:
        squares = [[(a, c), (b, c), (b, d), (a, d)] for a, b, c, d, _ in cells]
        shades = [to_rgba(BLUE, (cell[-1] / most) ** 0.5) for cell in cells]
        axes.add_collection(PolyCollection(squares, facecolors=shades, linewidths=0))
        axes.axhline(TOP, color=INK, linewidth=0.8, linestyle="--")
        axes.set_xlabel(summary)
        axes.grid(False)
    return Drawn(figure, ("player", "left", "right", "top", "bottom", "share"), rows, remark=remark)


@chart(
    "high-and-low-links",
    "Where high and low links lead",
    f"For clicks above and below {TOP:,} pixels: the share that lead to a page with at least so many links.",
)
def high_and_low(subject: Subject) -> Drawn:
    placed, remark = _placed(subject)
    assert subject.suite
    graph = subject.suite.graph
    links = cache(lambda page: len(graph.links.of(graph.page(page))))
    keys = {"high": Key("high links", BLUE, "_"), "low": Key("low links", ORANGE, "_")}
    found: dict[str, dict[str, list[tuple[int, float]]]] = {name: {} for name in placed}
    for name, clicks in placed.items():
        for kind in keys:
            if some := [click for click in clicks if (click.y < TOP) == (kind == "high")]:
                mass = np.bincount([links(click.page) for click in some], [click.weight for click in some])
                at_least = mass[::-1].cumsum()[::-1] / mass.sum()
                found[name][kind] = [(int(n), at_least[n]) for n in np.flatnonzero(mass)]
    right = 1 + max(line[-1][0] for own in found.values() for line in own.values())
    figure, panels = draw.player_tiles(subject, found, xlabel="links on the page reached", xlim=(0, right))
    for axes, own in panels:
        for kind, line in own.items():
            axes.step(*zip((0, 1), *line, (line[-1][0], 0), strict=True), color=keys[kind].colour)
        axes.yaxis.set_major_formatter(percents())
    rows: Rows = [(name, kind, *at) for name, own in found.items() for kind in own for at in own[kind]]
    return Drawn(figure, ("player", "position", "links", "share_at_least"), rows, keys.values(), remark)
