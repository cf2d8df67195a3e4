"""Figures of what happens along a path: the distance left, zooming out to a hub, and homing in."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from statistics import median

from harness.analysis.games import Pair, by_pair
from harness.analysis.report.chart import (
    BLUE,
    BROWN,
    GOLD,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    PURPLE,
    RED,
    TEAL,
    Axis,
    Chart,
)
from harness.analysis.report.means import FEW, means
from harness.analysis.report.subject import Subject
from harness.errors import InputError
from harness.players.embeddings import Embeddings, model_name
from harness.records import Episode

OPENING, LONGEST, TASK_CLICKS = 5, 8, 15  # the clicks that are drawn
CLICKS = Axis("step", "clicks so far")
BAND = f"A band is a 95% interval, where there are at least {FEW} pairs."
LENGTHS = ("won in 1–3", *(f"won in {clicks}" for clicks in range(4, LONGEST + 1)), f"won in {LONGEST + 1}+")
COLOURS = {"won": GREEN, "lost": RED, "lost, nearest so far": GREY}
COLOURS |= zip(LENGTHS, (PURPLE, BLUE, TEAL, GOLD, ORANGE, PINK, BROWN), strict=True)
SPIKE = 6  # times the median: a higher mean would flatten the rest on a linear scale


def distances(game: Episode) -> list[int | None]:
    """The distance to the target at the source, and after each move. None: no path is left."""
    return [game.shortest, *(step.distance for step in game.steps[: game.moves])]


def distance(subject: Subject) -> Chart:
    steps = subject.last_step + 1

    def values(game: Episode) -> Iterator[tuple[tuple[str, int], float]]:
        along = [far for far in distances(game) if far is not None]
        padded = (along + [along[-1]] * steps)[:steps]
        lines = (
            {"won": padded}
            if game.won
            else {"lost": along[:steps], "lost, nearest so far": [*accumulate(padded, min)]}
        )
        return (((name, step), far) for name, line in lines.items() for step, far in enumerate(line))

    return Chart(
        "distance",
        "True distance to the target",
        "The mean number of clicks that are still needed. A won game stays at 0 once it arrives. A lost one "
        f"counts while it lasts and has a path left, and its nearest so far counts to the end. {BAND}",
        ("player", "ending", "step", "distance", "low", "high", "pairs"),
        means(subject.sides, values),
        "line",
        CLICKS,
        Axis("distance", "clicks to the target"),
        colour="{ending}",
        colours=COLOURS,
    )


def first_clicks(subject: Subject) -> Chart:
    return Chart(
        "first-clicks",
        "Zooming out: the first clicks",
        f"The mean number of links on the page, in all games that are still going after so many clicks. {BAND}",
        ("player", "step", "links", "low", "high", "pairs"),
        means(
            subject.sides,
            lambda game: (((n,), step.link_count) for n, step in enumerate(game.steps[: OPENING + 1])),
        ),
        "line",
        CLICKS,
        Axis("links", "links on the page"),
        tile="",
        colour="{player}",
        colours=subject.colours,
    )


def link_count(subject: Subject) -> Chart:
    chart = _by_ending(
        subject,
        "link-count",
        "Zooming out: links along the path",
        Axis("links", "links on the page"),
        "The mean number of links on the page.",
        lambda game: [step.link_count for step in game.steps],
    )
    heights = [links for _, _, _, links, *_ in chart.rows]
    if heights and max(heights) > SPIKE * median(heights):
        return chart._replace(y=Axis("links", "links on the page (log scale)"), settings={"yscale": "log"})
    return chart


def similarity(subject: Subject) -> Chart:
    model, vectors, missing = subject.embedding_model, {}, ""
    if model:
        games = (game for side in subject.sides for game in side.episodes)
        titles = sorted({title for game in games for title in (game.target, *game.path[:LONGEST])})
        graph = subject.suite.graph.hash if subject.suite else subject.parts[0].run.graph
        try:
            vectors = dict(zip(titles, Embeddings(graph, model).of(titles), strict=True))
        except InputError as error:
            missing = str(error).replace("-o embedding_model", "--embedding-model")

    def along(game: Episode) -> list[float]:
        pages = game.path[: min(len(game.steps), LONGEST)]
        return [round(float(vectors[page] @ vectors[game.target]), 4) for page in pages if vectors]

    return _by_ending(
        subject,
        "similarity",
        "Homing in: similarity to the target",
        Axis("similarity", "cosine similarity"),
        f"The mean similarity of the page's title to the target's, by {model and model_name(model)}.",
        along,
        least=-1,
    )._replace(missing=missing)


def _by_ending(
    subject: Subject,
    name: str,
    title: str,
    y: Axis,
    caption: str,
    along: Callable[[Episode], Sequence[float]],
    least: float = 0,
) -> Chart:
    """A measure of each page before the target. Beside people, wins are split by length, as in their study."""

    def values(game: Episode) -> Iterator[tuple[tuple[str, int], float]]:
        won = LENGTHS[min(max(game.moves, 3), LONGEST + 1) - 3] if subject.people else "won"
        for step, value in enumerate(along(game)[:LONGEST]):
            yield (won if game.won else "lost", step), value

    return Chart(
        name,
        title,
        f"{caption} Every game counts, won or lost, with its first {LONGEST} pages before the target. {BAND}",
        ("player", "ending", "step", y.column, "low", "high", "pairs"),
        means(subject.sides, values, least),
        "line",
        CLICKS,
        y,
        colour="{ending}",
        colours=COLOURS,
    )


def task(subject: Subject) -> Chart:
    pair = subject.pair or _most_telling(subject)
    games = {side.label: _typical(some) for side in subject.sides if pair and (some := side.on({pair}))}
    rows = [
        (name, f"{'won in' if game.won else 'lost after'} {game.moves}", step, *place)
        for name, game in games.items()
        for step, place in enumerate(zip(game.path, distances(game), strict=True))
    ]
    for game in [*games.values()][:1]:
        best = enumerate(game.shortest_path)
        rows += [
            ("a shortest path", f"won in {game.shortest}", n, page, game.shortest - n) for n, page in best
        ]
    return Chart(
        "task",
        f"One task: {' → '.join(pair or ())}",
        f"Each player's median game, up to click {TASK_CLICKS}. A dot stands at the page's true distance from the "
        "target, and a page with no path left has none. Pick another task with --task.",
        ("player", "ending", "step", "page", "distance"),
        rows,
        "line",
        Axis("distance", "clicks to the target"),
        "{step}. {page}",
        tile="{player}\n{ending}",
        most=TASK_CLICKS + 1,
    )


def _most_telling(subject: Subject) -> Pair | None:
    """Of the tasks that a drawn player lost, one that most have played, and that best divides them."""
    results: dict[Pair, list[bool]] = {}
    for side in subject.drawn:
        for pair, games in by_pair(side.episodes).items():
            results.setdefault(pair, []).append(_typical(games).won)
    lost = sorted(pair for pair, won in results.items() if not all(won))
    return max(
        lost,
        key=lambda pair: (len(results[pair]), sum(results[pair]) * results[pair].count(False)),
        default=None,
    )


def _typical(games: Sequence[Episode]) -> Episode:
    """The median game from quickest win to loss, and of those like it the path that was taken most often."""
    started = [game for game in games if game.moves] or games
    middle = sorted((not game.won, game.moves) for game in started)[(len(started) - 1) // 2]
    alike = [game for game in started if (not game.won, game.moves) == middle]
    times = Counter(game.path for game in alike)
    return min(alike, key=lambda game: (-times[game.path], game.path))
