"""One task, with each player's game as a graph of the pages that it visits."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import pairwise

from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from harness.analysis.report import chart as draw
from harness.analysis.report.chart import BLUE, GREEN, RED, Drawn, Key, Rows, chart, fitted
from harness.analysis.report.paths import distances
from harness.analysis.report.subject import Subject
from harness.records import Episode

MOST_PAGES = 12  # drawn of each game
BEST = "a shortest path"


@chart(
    "task",
    "One task as a graph",
    "Each player's median game, and a shortest path. Pages are listed in the order of their first visit, and a "
    "page's dot stands at its true distance from the target. An arrow that goes up is a revisit.",
)
def task(subject: Subject) -> Drawn:
    games = {side.label: _typical(some) for side in subject.sides if (some := side.on({subject.pair}))}
    best = next(iter(games.values())).shortest_path
    far: dict[str, float] = {page: len(best) - 1 - step for step, page in enumerate(best)}
    for game in games.values():
        far.update(zip(game.path, distances(game), strict=True))
    paths = {BEST: best} | {name: game.path for name, game in games.items()}
    rows: Rows = [
        (name, step, page, far[page] if far[page] < math.inf else None)
        for name, path in paths.items()
        for step, page in enumerate(path)
    ]

    most = max(MOST_PAGES, len(best))
    drawn = {name: _opening(path, most) for name, path in paths.items() if name in (BEST, *subject.drawn)}
    down = max(len(set(pages)) for pages in drawn.values())
    figure, tiles = draw.tiles([*drawn], 1.1 + 0.2 * down, xlabel="distance to the target")
    columns = sorted({far[page] for pages in drawn.values() for page in pages}, reverse=True)
    for axes, (name, pages) in zip(tiles, drawn.items(), strict=True):
        _graph(axes, pages, {page: columns.index(far[page]) for page in pages}, down)
        axes.set_xticks(range(len(columns)), [str(n) if n < math.inf else "∞" for n in columns])
        clicks, ending = len(paths[name]) - 1, "won in" if paths[name][-1] == best[-1] else "lost after"
        cut = f"; {len(pages) - 1} drawn" * (pages != paths[name])
        axes.set_title(f"{ending} {clicks} click{'s' * (clicks != 1)}{cut}", y=1, weight="normal", fontsize=9)
        axes.set_xlim(-0.5, len(columns) - 0.5)
    keys = (Key("closer", GREEN, "_"), Key("no closer, or further away", RED, "_"))
    remark = f"The task is {subject.pair[0]} → {subject.pair[1]}. Pick another with --task."
    return Drawn(figure, ("player", "step", "page", "distance"), rows, keys, remark)


def _opening(pages: Sequence[str], most: int) -> Sequence[str]:
    """Going round a loop again takes no room."""
    distinct = list(dict.fromkeys(pages))
    return pages if len(distinct) <= most else pages[: pages.index(distinct[most])]


def _typical(games: Sequence[Episode]) -> Episode:
    """The median game from quickest win to loss, and of those like it the path that was taken most often."""
    started = [game for game in games if game.moves] or games
    middle = sorted((not game.won, game.moves) for game in started)[(len(started) - 1) // 2]
    alike = [game for game in started if (not game.won, game.moves) == middle]
    times = Counter(game.path for game in alike)
    return min(alike, key=lambda game: (-times[game.path], game.path))


def _graph(axes: Axes, pages: Sequence[str], columns: Mapping[str, int], down: int) -> None:
    places = {page: (columns[page], y) for y, page in enumerate(dict.fromkeys(pages))}
    draw.name_rows(axes, [fitted(page, 26, 0) for page in places], down)
    axes.grid(True, axis="y")
    axes.plot(*zip(*places.values(), strict=True), "o", color=BLUE, markersize=5)
    for a, b in dict.fromkeys(pairwise(places[page] for page in pages)):
        if a != b:
            bend = 0 if b[1] == a[1] + 1 else 0.35  # So a revisit does not lie on the way there.
            arrow = FancyArrowPatch(
                a, b, arrowstyle="-|>", connectionstyle=f"arc3,rad={bend}", mutation_scale=8
            )
            axes.add_patch(arrow).set(color=GREEN if b[0] > a[0] else RED, in_layout=False, zorder=3)
