"""The pages and the pairs: hubs, attempts and categories."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import numpy as np
from matplotlib.ticker import NullFormatter

from harness.analysis.games import Pair
from harness.analysis.report import chart as draw
from harness.analysis.report.chart import BLUE, GREY, Drawn, Key, Missing, Rows, chart, fitted, keys_of
from harness.analysis.report.drawing import percents
from harness.analysis.report.means import commonest
from harness.analysis.report.subject import Subject
from harness.ingest.wikispeedia import decode_title, rows
from harness.records import Episode

HUBS, MOST_CATEGORIES = 10, 20
CATEGORIES = "categories.tsv"
EVERYONE = "all people's games"


@chart(
    "hubs",
    "The most visited pages",
    "The share of a player's games that pass through a page, apart from those that start or end there. "
    "The page's number of links is in brackets.",
)
def hubs(subject: Subject) -> Drawn:
    def passed(game: Episode) -> set[str]:
        return set(game.path[: len(game.steps)]) - {game.source}

    games = (game for side in subject.sides for game in side.episodes)
    links = {
        page: step.link_count for game in games for page, step in zip(game.path, game.steps, strict=False)
    }
    tops = {side.label: top for side in subject.sides if (top := commonest(side.episodes, passed, HUBS))}
    if not tops:
        raise Missing("No game passes through a page between its source and its target.")
    data: Rows = [(name, page, links[page], share) for name, top in tops.items() for page, share in top]
    return Drawn(draw.top_pages(subject, tops, links), ("player", "page", "links", "share_of_games"), data)


@chart(
    "attempts",
    "How attempts spread over pairs",
    "A point is the number of pairs that were played at least so many times. Both scales are logarithmic.",
)
def attempts(subject: Subject) -> Drawn:
    found = {EVERYONE: subject.people.attempts} if subject.people else {}
    for side in subject.sides:
        if side.kind != "people":
            found[side.label] = Counter((game.source, game.target) for game in side.episodes)
    if all(len(set(counts.values())) == 1 for counts in found.values()):
        raise Missing("Each player played all its pairs equally often.")
    figure, [axes] = draw.tiles([""], 3.2, xscale="log", yscale="log", xlabel="attempts", ylabel="pairs")
    people = {side.label for side in subject.sides if side.kind == "people"}
    keys = keys_of(
        dict.fromkeys([*(EVERYONE if name in people else name for name in subject.drawn), EVERYONE])
    )
    data: Rows = []
    for name, counts in found.items():
        times, pairs = np.unique(list(counts.values()), return_counts=True)
        at_least = pairs[::-1].cumsum()[::-1]
        data += [(name, *map(int, row)) for row in zip(times, pairs, at_least, strict=True)]
        if key := keys.get(name):
            axes.plot(times, at_least, color=key.colour, marker=key.marker, linewidth=1)
    axes.set(xlim=(0.8, max(axes.get_xlim()[1], 12)), ylim=(0.8, max(axes.get_ylim()[1], 12)))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter("{x:,.0f}")
        axis.set_minor_formatter(NullFormatter())
    shown = [key for key in keys.values() if key.name in found]
    return Drawn(figure, ("player", "attempts", "pairs", "pairs_at_least"), data, shown)


@chart(
    "categories",
    "The categories of sources and targets",
    "A bar is the share of sources or targets in a category. A page in several categories is divided among them.",
    has_everyone=True,
)
def categories(subject: Subject) -> Drawn:
    subjects = _subjects(subject)
    samples: dict[str, Mapping[Pair, int]] = {}
    if any(side.kind != "people" for side in subject.sides):
        samples["these pairs"] = dict.fromkeys(
            sorted({pair for side in subject.sides for pair in side.pairs}), 1
        )
    if subject.people:
        samples[EVERYONE] = subject.people.attempts
    shares: dict[tuple[str, int], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for name, pairs in samples.items():
        total = sum(pairs.values())
        for pair, games in pairs.items():
            for end, page in enumerate(pair):
                for topic in (found := subjects.get(page, ["(none)"])):
                    shares[name, end][topic] += games / total / len(found)
    every = {subject for found in shares.values() for subject in found}
    order = sorted(every, key=lambda s: (-round(sum(found.get(s, 0) for found in shares.values()), 9), s))
    shown = order[:MOST_CATEGORIES]

    right = 1.05 * max(share for found in shares.values() for share in found.values())
    figure, tiles = draw.tiles(("sources", "targets"), 0.7 + 0.22 * len(shown), xlim=(0, right))
    keys, thickness = [*map(Key, samples, (BLUE, GREY))], 0.76 / len(samples)
    for end, axes in enumerate(tiles):
        for place, key in enumerate(keys):
            heights = np.arange(len(shown)) + (place + 0.5) * thickness - 0.38
            axes.barh(heights, [shares[key.name, end].get(s, 0) for s in shown], thickness, color=key.colour)
        draw.name_rows(axes, [fitted(name, 24, 0) for name in shown], len(shown))
        axes.locator_params(axis="x", nbins=4, integer=False)
        axes.xaxis.set_major_formatter(percents())
    data: Rows = [
        (name, s, shares[name, 0].get(s, 0.0), shares[name, 1].get(s, 0.0)) for name in samples for s in order
    ]
    return Drawn(figure, ("sample", "category", "share_of_sources", "share_of_targets"), data, keys)


def _subjects(subject: Subject) -> dict[str, list[str]]:
    """By page: its top categories, such as Science for `subject.Science.Biology`."""
    if subject.suite is None:
        raise Missing("The suite is not on this machine. Name it with --suite.")
    if not (subject.suite.folder / CATEGORIES).is_file():
        raise Missing(f"{subject.suite.name} has no categories.")
    found = defaultdict(set)
    with (subject.suite.folder / CATEGORIES).open("rb") as file:
        for page, *names in rows(file):
            for name in names:
                found[decode_title(page)].add(decode_title(name.removeprefix("subject.").partition(".")[0]))
    return {page: sorted(subjects) for page, subjects in found.items()}
