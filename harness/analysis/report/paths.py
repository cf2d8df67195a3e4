"""What happens along a path: zooming out, homing in, and wrong turns."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from statistics import median

import numpy as np
from matplotlib.axes import Axes

from harness.analysis.report import chart as draw
from harness.analysis.report.chart import Drawn, Key, Missing, Rows, chart, keys_of
from harness.analysis.report.drawing import percents
from harness.analysis.report.means import Mean, means, shares
from harness.analysis.report.outcomes import last_step
from harness.analysis.report.subject import Subject
from harness.analysis.sides import Side
from harness.errors import InputError
from harness.leaderboard.statistics import Interval
from harness.players.embeddings import Embeddings, model_name
from harness.records import Episode

STROKES = "An upright stroke is a 95% interval; for a single pair it spans the whole height."
OPENING, LONGEST = 5, 8  # clicks: of `first-clicks`, and of the games in `link-count`
LENGTHS = keys_of([*map(str, range(3, LONGEST + 1))]) | {"lost": Key("lost", draw.GREY, "X")}
TURNS = (Key("closer", draw.GREEN), Key("no closer", draw.GREY), Key("further away", draw.RED))
FIRSTS = ("1", "2", "3", "4", "5", "6+", "never")
SPIKE = 6  # times the median: a higher mean would flatten the rest on a linear scale

Lines = Mapping[Key, Mapping[int, Mean]]  # by step


def distances(game: Episode) -> list[float]:
    """At the source, and after each move. Where no path is left, it is infinite."""
    after = (math.inf if step.distance is None else step.distance for step in game.steps[: game.moves])
    return [game.shortest, *after]


def turns(game: Episode) -> list[int]:
    """For each click, its place in `TURNS`."""
    return [0 if b < a else 1 if b == a else 2 for a, b in pairwise(distances(game))]


def first_wrong_turns(side: Side) -> list[float]:
    """For each of `FIRSTS`, its share of the games with a click."""

    def first(game: Episode) -> list[str]:
        return [next((FIRSTS[min(step, 5)] for step, turn in enumerate(turns(game)) if turn), "never")]

    found = shares((game for game in side.episodes if game.moves), first)
    return [found[column] for column in FIRSTS]


def _plot(panels: Sequence[tuple[Axes, Lines]], name: str) -> None:
    """All on one scale, which fits the means. An interval may run off it, and is never left out."""
    heights = [mean.mean for _, lines in panels for line in lines.values() for mean in line.values()] or [1]
    last = max((step for _, lines in panels for line in lines.values() for step in line), default=1)
    is_log = min(heights) >= 1 and max(heights) > SPIKE * median(heights)
    top = 1.3 * max(*heights, 0.1)
    bottom = min(heights) / 1.3 if is_log else min(0, *heights) - 0.02 * top
    for axes, lines in panels:
        if is_log:
            axes.set_yscale("log", subs=[])
            axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.set(xlabel="clicks so far", ylabel=name + " (log scale)" * is_log, ylim=(bottom, top))
        axes.set_xlim(-0.3 - last / 50, last * 1.02 + 0.3)
        for place, (key, line) in enumerate(lines.items()):
            steps, points = np.array(sorted(line)), [line[step] for step in sorted(line)]
            steps = steps + 0.4 * (
                (place + 0.5) / len(lines) - 0.5
            )  # Apart, so that no stroke hides another.
            every = 1 + last // 10
            axes.plot(steps, [m.mean for m in points], color=key.colour, marker=key.marker, markevery=every)
            lows = [bottom if m.low is None else max(bottom, m.low) for m in points]
            highs = [top if m.high is None else m.high for m in points]
            axes.vlines(steps, lows, highs, color=key.colour, linewidth=1, alpha=0.45)


def _rows(found: Mapping[str, Mapping[str, Mapping[int, Mean]]]) -> Rows:
    return [
        (player, kind, step, *line[step])
        for player, lines in found.items()
        for kind, line in lines.items()
        for step in sorted(line)
    ]


@chart(
    "first-clicks",
    "Zooming out: the first clicks",
    f"The mean number of links on the page, in the games that are still going after so many clicks. {STROKES}",
)
def first_clicks(subject: Subject) -> Drawn:
    def values(game: Episode) -> Iterator[tuple[int, float]]:
        return enumerate(step.link_count for step in game.steps[: OPENING + 1])

    found = {side.label: means(side.episodes, values) for side in subject.sides}
    if not any(found.values()):
        raise Missing("No game has a step.")
    figure, [axes] = draw.tiles([""], 3)
    keys = keys_of(subject.drawn)
    _plot([(axes, {key: found[name] for name, key in keys.items()})], "links on the page")
    rows: Rows = [(name, step, *line[step]) for name, line in found.items() for step in sorted(line)]
    return Drawn(figure, ("player", "step", "links", "low", "high", "pairs", "games"), rows, keys.values())


@chart(
    "link-count",
    "Zooming out: links along the path",
    f"The mean number of links on each page before the target, for wins of each length and for losses. {STROKES}",
)
def link_count(subject: Subject) -> Drawn:
    def along(game: Episode) -> list[float]:
        return [step.link_count for step in game.steps[:LONGEST]]

    return _by_length(subject, "links", along, (0, math.inf))


@chart(
    "similarity",
    "Homing in: similarity to the target",
    "The mean cosine similarity of each page's title to the target's, for wins of each length and for losses. "
    + STROKES,
)
def similarity(subject: Subject) -> Drawn:
    if subject.embedding_model is None:
        raise Missing("It needs an --embedding-model.")
    games = [game for side in subject.sides for game in side.episodes]
    titles = sorted({title for game in games for title in (game.target, *game.path[:LONGEST])})
    graph = subject.suite.graph.hash if subject.suite else next(s.run.graph for s in subject.sides if s.run)
    try:
        vectors = dict(zip(titles, Embeddings(graph, subject.embedding_model).of(titles), strict=True))
    except InputError as error:
        raise Missing(str(error).replace("-o embedding_model", "--embedding-model")) from None

    def along(game: Episode) -> list[float]:
        pages = game.path[: min(len(game.steps), LONGEST)]
        return [round(float(vectors[page] @ vectors[game.target]), 4) for page in pages]

    drawn = _by_length(subject, "similarity", along, (-1, 1))
    return drawn._replace(remark=f"The titles are embedded by {model_name(subject.embedding_model)}.")


def _by_length(
    subject: Subject, name: str, along: Callable[[Episode], list[float]], bounds: Interval
) -> Drawn:
    def values(game: Episode) -> Iterator[tuple[tuple[str, int], float]]:
        length = str(game.moves) if game.won else "lost"
        if game.moves and length in LENGTHS:
            yield from (((length, step), value) for step, value in enumerate(along(game)))

    found: dict[str, dict[str, dict[int, Mean]]] = {}
    for side in subject.sides:
        for (length, step), mean in sorted(means(side.episodes, values, bounds).items()):
            found.setdefault(side.label, {}).setdefault(length, {})[step] = mean
    if not found:
        raise Missing(f"No game was lost after a click, or won in 3 to {LONGEST} clicks.")
    figure, panels = draw.player_tiles(subject, found)
    _plot([(axes, {LENGTHS[length]: line for length, line in own.items()}) for axes, own in panels], name)
    seen = [key for key in LENGTHS.values() if any(key.name in own for _, own in panels)]
    keys = [key._replace(name=f"won in {key.name}") if key.name.isdigit() else key for key in seen]
    columns = ("player", "length", "step", name, "low", "high", "pairs", "games")
    return Drawn(figure, columns, _rows(found), keys)


@chart(
    "distance",
    "True distance to the target",
    "The mean number of clicks that are still needed. A won game stays at 0 once it arrives, and a lost one counts "
    f"while it lasts and has a path left. Its nearest so far counts to the end. {STROKES}",
)
def distance(subject: Subject) -> Drawn:
    steps = last_step(subject) + 1

    def now(game: Episode) -> Iterator[tuple[int, float]]:
        along = distances(game) + [0] * (steps * game.won)
        return ((step, far) for step, far in enumerate(along[:steps]) if far < math.inf)

    def nearest(game: Episode) -> Iterator[tuple[int, float]]:
        return enumerate(accumulate((distances(game) + [math.inf] * steps)[:steps], min))

    found = {}
    for side in subject.sides:
        won, lost = ([game for game in side.episodes if game.won == end] for end in (True, False))
        found[side.label] = {
            "won": means(won, now),
            "lost": means(lost, now, (1, math.inf)),
            "lost_nearest": means(lost, nearest, (1, math.inf)),
        }
    keys = [
        Key("won games", draw.GREEN, "o"),
        Key("lost games", draw.RED, "X"),
        Key("lost games, nearest so far", draw.BLUE, "v"),
    ]
    figure, panels = draw.player_tiles(subject, found, 2.2)
    _plot([(axes, dict(zip(keys, own.values(), strict=True))) for axes, own in panels], "distance")
    columns = ("player", "ending", "step", "distance", "low", "high", "pairs", "games")
    return Drawn(figure, columns, _rows(found), keys)


@chart(
    "wrong-turns",
    "Where the wrong turns come",
    "A bar is as high as the share of games that make that click, and is divided by what the click did to the "
    "true distance.",
)
def wrong_turns(subject: Subject) -> Drawn:
    steps = range(last_step(subject))
    found = {}
    for side in subject.sides:
        own = shares(side.episodes, lambda game: enumerate(turns(game)))
        found[side.label] = np.array([[own[step, turn] for turn in range(len(TURNS))] for step in steps])
    edges = np.arange(len(steps) + 1) + 0.5
    figure, panels = draw.player_tiles(
        subject, found, 2.2, xlabel="click", ylabel="games", xlim=edges[[0, -1]]
    )
    for axes, parts in panels:
        for key, part, top in zip(TURNS, parts.T, parts.cumsum(axis=1).T, strict=True):
            axes.stairs(top, edges, baseline=top - part, fill=True, color=key.colour, linewidth=0)
        axes.set_ylim(0, 1)
        axes.yaxis.set_major_formatter(percents())
    rows: Rows = [(name, step + 1, *parts[step].tolist()) for name, parts in found.items() for step in steps]
    return Drawn(figure, ("player", "step", "closer", "no_closer", "further_away"), rows, TURNS)


@chart(
    "first-wrong-turn",
    "The first wrong turn",
    "A bar divides a player's games by their first click that did not bring the target closer. Games without a "
    "click are left out.",
    has_everyone=True,
)
def first_wrong_turn(subject: Subject) -> Drawn:
    each = {side.label: first_wrong_turns(side) for side in subject.sides}
    found = {name: own for name, own in each.items() if any(own)}
    if not found:
        raise Missing("No game has a click.")
    rows: Rows = [(name, *cell) for name, row in found.items() for cell in zip(FIRSTS, row, strict=True)]
    keys = [Key(f"click {n}", shade) for n, shade in zip(FIRSTS[:-1], draw.RAMP, strict=False)]
    keys.append(Key("never", draw.GREEN))
    return Drawn(draw.stacked(found, [key.colour for key in keys]), ("player", "step", "share"), rows, keys)
