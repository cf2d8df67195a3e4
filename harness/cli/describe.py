"""A suite in words and tables, for the terminal."""

from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from rich.console import RenderableType

from harness.graph import UNREACHABLE, Distances, Graph
from harness.graph.distances import shortest_path
from harness.graph.resolver import Resolver
from harness.graph.shape import degrees, histogram
from harness.graph.text import pages_without_text, text_hash
from harness.leaderboard.formats import number, percent
from harness.suites.suite import Suite
from harness.terminal import plain, table

if TYPE_CHECKING:
    from harness.graph.gather import Dropped

BAR = 40  # characters
FARTHEST = 20  # longer distances share a row


def sizes(suite: Suite) -> RenderableType:
    graph = suite.graph
    return plain(
        f"{suite.name}: {len(graph):,} pages and {graph.info.links:,} links, in {suite.folder}", "bold"
    )


def text(graph: Graph) -> Iterator[RenderableType]:
    if stored := text_hash(graph):
        without = pages_without_text(graph)
        yield plain(
            f"Text: {len(graph) - without:,} pages have some, and {without:,} got none ({stored[:12]})."
        )


def overview(suite: Suite) -> Iterator[RenderableType]:
    yield sizes(suite)
    if suite.info.description:
        yield plain(suite.info.description)
    if suite.info.credit:
        yield plain(f"Credit: {suite.info.credit}")
    yield plain(f"Graph hash: {suite.graph.hash}", "dim")
    yield from text(suite.graph)
    yield from ("", splits(suite), "", _degrees(suite.graph), "")
    yield from _distances(suite.graph)


def splits(suite: Suite) -> RenderableType:
    rows = []
    for name in suite.info.splits:
        tasks = suite.tasks(name)
        lengths = sorted(Counter(task.shortest for task in tasks).items())
        spread = ", ".join(f"{count:,} at {length}" for length, count in lengths)
        rows.append((name, number(len(tasks)), number(len({task.target for task in tasks})), spread or "-"))
    return table(("split", "tasks", "targets", "by distance"), rows, left=(0, 3))


def account(graph: Graph, dropped: "Dropped") -> RenderableType:
    """What was read is what was dropped and what was kept."""
    pages, links = len(graph), graph.info.links
    rows = [("read", number(pages + dropped.pages.total()), number(links + dropped.links.total()))]
    for reason in dict.fromkeys([*+dropped.links, *+dropped.pages]):
        lost_pages, lost_links = dropped.pages[reason] or None, dropped.links[reason] or None
        rows.append((f"dropped: {reason}", number(lost_pages), number(lost_links)))
    return table(("", "pages", "links"), [*rows, ("kept", number(pages), number(links))])


def path_between(graph: Graph, source: str, target: str) -> RenderableType:
    resolver = Resolver(graph)
    start, end = resolver.page(source), resolver.page(target)
    path = shortest_path(graph, Distances(graph).to(end), start)
    if not path:
        return plain(f"No path leads from {graph.titles[start]} to {graph.titles[end]}.")
    return plain(f"A shortest path takes {len(path) - 1}: {' -> '.join(graph.titles[page] for page in path)}")


def _degrees(graph: Graph) -> RenderableType:
    rows = [
        (name, number(d.least), f"{d.median:g}", number(d.mean, 1), number(d.most), graph.titles[d.most_page])
        for name, d in (("links out", degrees(graph.links)), ("links in", degrees(graph.backlinks)))
    ]
    return table(("degree", "least", "median", "mean", "most", "on the page"), rows, left=(0, 5))


def _distances(graph: Graph) -> Iterator[RenderableType]:
    pairs, targets = histogram(graph)
    rows: Counter[str] = Counter()
    for far in sorted(pairs, key=lambda far: (far == UNREACHABLE, far)):
        label = "no path" if far == UNREACHABLE else f"{FARTHEST}+" if far >= FARTHEST else str(far)
        rows[label] += pairs[far]
    total, most = rows.total(), max(rows.values(), default=1)
    lines = [(far, number(n), percent(n / total), "█" * round(BAR * n / most)) for far, n in rows.items()]
    yield table(("distance", "pairs", "share", ""), lines, left=(3,))
    yield plain(
        "All pairs." if targets == len(graph) else f"From every page to {targets} random targets.", "dim"
    )
