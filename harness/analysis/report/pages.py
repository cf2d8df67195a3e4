"""Figures of pages and pairs: traps, hubs, and what people chose to play."""

from collections import defaultdict

from harness.analysis.report.chart import Axis, Chart, percent
from harness.analysis.report.means import at_least, commonest
from harness.analysis.report.subject import Subject
from harness.ingest import wikispeedia
from harness.records import Episode

TRAPS, HUBS = 8, 10
CATEGORIES = "categories.tsv"
GAMES = Axis("share_of_games", "games", percent)


def traps(subject: Subject) -> Chart:
    def revisited(game: Episode) -> set[str]:
        return {page for step, page in enumerate(game.path) if page in game.path[:step]}

    return Chart(
        "traps",
        "The pages that trap",
        "The pages that a player most often comes back to, each with the share of its games in which it does.",
        ("player", "page", "share_of_games"),
        commonest(subject.sides, revisited, TRAPS),
        "bar",
        GAMES,
        "{page}",
    )


def hubs(subject: Subject) -> Chart:
    assert subject.suite
    graph = subject.suite.graph
    passed = commonest(subject.sides, lambda game: set(game.path) - {game.source, game.target}, HUBS)
    return Chart(
        "hubs",
        "The most visited pages",
        "The share of a player's games that pass through a page, apart from those that start or end there. "
        "The page's number of links is in brackets.",
        ("player", "page", "links", "share_of_games"),
        [(player, page, len(graph.links.of(graph.page(page))), share) for player, page, share in passed],
        "bar",
        GAMES,
        "{page} ({links})",
    )


def attempts(subject: Subject) -> Chart:
    assert subject.people
    counts = [*subject.people.attempts.values()]
    return Chart(
        "attempts",
        "How often people played a pair",
        "The number of pairs that people played at least so many times, over all their recorded games.",
        ("attempts", "pairs_at_least"),
        [(times, round(share * len(counts))) for times, share in at_least(counts)],
        "line",
        Axis("attempts", "attempts (log scale)"),
        Axis("pairs_at_least", "pairs (log scale)"),
        tile="",
        settings={"xscale": "log", "yscale": "log"},
    )


def categories(subject: Subject) -> Chart:
    assert subject.people
    topics = _topics(subject)
    samples = {
        "the pairs in this report": dict.fromkeys(
            sorted(pair for side in subject.sides for pair in side.pairs), 1
        ),
        "all of people's games": subject.people.attempts,
    }
    found: dict[tuple[str, str, str], float] = defaultdict(float)
    for sample, pairs in samples.items():
        total = sum(pairs.values())
        for pair, games in pairs.items():
            for end, page in zip(("sources", "targets"), pair, strict=True):
                own = topics.get(page, {"(none)"})
                for topic in own:
                    found[end, topic, sample] += games / total / len(own)
    return Chart(
        "categories",
        "The categories of sources and targets",
        "The share of sources or targets in a category. A page in several categories is divided among them.",
        ("end", "category", "sample", "share"),
        [(*key, share) for key, share in sorted(found.items()) if topics],
        "bar",
        Axis("share", "pages", percent),
        "{category}",
        tile="{end}",
        colour="{sample}",
    )


def _topics(subject: Subject) -> dict[str, set[str]]:
    """By page: its top categories, such as Science for `subject.Science.Biology`. A suite may have none."""
    assert subject.suite
    found: dict[str, set[str]] = defaultdict(set)
    path = subject.suite.folder / CATEGORIES
    if path.is_file():
        with path.open("rb") as file:
            for page, *names in wikispeedia.rows(file):
                tops = (name.removeprefix("subject.").partition(".")[0] for name in names)
                found[wikispeedia.decode_title(page)].update(map(wikispeedia.decode_title, tops))
    return found
