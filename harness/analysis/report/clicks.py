"""Figures of which links get clicked: by their place in the list, and by their place on the page."""

from bisect import bisect_right
from collections import Counter, defaultdict
from itertools import pairwise

from harness.analysis.report.chart import BLUE, GREY, Axis, Chart, percent
from harness.analysis.report.means import at_least, shares
from harness.analysis.report.subject import Subject
from harness.records import Episode

PLACES = {1: "1", 2: "2", 3: "3-5", 6: "6-10", 11: "11-20", 21: "21+"}  # by the first place in each
STARTS = tuple(PLACES)
TOP = 1000  # pixels: above this is the top of the page, as in the Human vs AI study
WIDE, TALL, LOWEST = 100, 250, 4000  # pixels: a cell of the map, and the top of its last row
SHADES = {0: "under 0.2%", 0.002: "0.2–0.5%", 0.005: "0.5–1%", 0.01: "1–2%", 0.02: "2% or more"}
UNPLACED = "The file of link positions has none of the links that were clicked."


def position_bias(subject: Subject) -> Chart:
    rows = []
    for side in subject.sides:
        steps = (step for game in side.episodes for step in game.steps if side.kind != "people")
        made = Counter(
            (step.choice, step.offered_count) for step in steps if step.choice and step.offered_count > 1
        )
        chosen, lists, chance = Counter[str](), Counter[int](), defaultdict[str, float](float)
        for (choice, offered), times in made.items():
            chosen[_place(choice, offered)] += times
            lists[offered] += times
        for offered, times in lists.items():
            for blind in range(1, offered + 1):
                chance[_place(blind, offered)] += times / offered
        for place in (*PLACES.values(), "last") if made else ():
            rows.append((side.label, place, "chosen", chosen[place] / made.total()))
            rows.append((side.label, place, "by chance", chance[place] / made.total()))
    return Chart(
        "position-bias",
        "The place chosen in the list of links",
        "The share of a player's choices that fell on those places, beside that of blind choices from lists of "
        "the same lengths. Good links may gather in some places unless a run has --link-order shuffled. "
        "A file of games is taken to list them in page order.",
        ("player", "place", "kind", "share"),
        rows,
        "bar",
        Axis("share", "choices", percent),
        "{place}",
        colour="{kind}",
        colours={"chosen": BLUE, "by chance": GREY},
    )


def _place(choice: int, offered: int) -> str:
    return "last" if choice == offered else PLACES[STARTS[bisect_right(STARTS, choice) - 1]]


def _placed(subject: Subject) -> tuple[dict[str, list[tuple[float, float, str, float]]], str]:
    """By player: the x, y, page and share of each click with a known position. And a sentence on how many those are."""

    def followed(game: Episode) -> list[tuple[str, str]]:
        return [
            link for link, step in zip(pairwise(game.path), game.steps, strict=False) if step.kind == "link"
        ]

    places, placed, known = subject.positions or {}, {}, []
    for side in subject.sides:
        links = shares(side.episodes, followed)
        if total := sum(weight for link, weight in links.items() if link in places):
            placed[side.label] = [
                (*places[link], link[1], weight / total) for link, weight in links.items() if link in places
            ]
            known.append(total / sum(links.values()))
    return (
        placed,
        f"Only clicks with a known position count: {min(known, default=0):.0%} or more of a player's.",
    )


def click_map(subject: Subject) -> Chart:
    placed, known = _placed(subject)
    rows = []
    for player, clicks in placed.items():
        cells: dict[tuple[float, float], float] = defaultdict(float)
        for x, y, _, share in clicks:
            cells[x // WIDE * WIDE, min(y // TALL * TALL, LOWEST)] += share
        for (left, top), share in sorted(cells.items()):
            shade = SHADES[max(least for least in SHADES if least <= share)]
            rows.append((player, left, left + WIDE, top, top + TALL, share, shade))
    return Chart(
        "click-map",
        "Clicks on the page",
        "Where the clicked links stand on their pages. A cell's shade is its share of a player's clicks, and the "
        f"last row has all that lie lower. A model that is given a list does not see these places. {known}",
        ("player", "left", "right", "top", "bottom", "share", "shade"),
        rows,
        "cell",
        Axis("left", "pixels from the left"),
        Axis("top", "pixels from the top"),
        colour="{shade}",
        colours=dict(
            zip(SHADES.values(), (f"{BLUE}22", f"{BLUE}55", f"{BLUE}88", f"{BLUE}bb", BLUE), strict=True)
        ),
        settings={"ylim": (LOWEST + TALL, 0)},
        missing=UNPLACED,
    )


def high_and_low(subject: Subject) -> Chart:
    assert subject.suite
    graph, (placed, known) = subject.suite.graph, _placed(subject)
    rows = []
    for player, clicks in placed.items():
        for position in ("high", "low"):
            some = [(page, share) for _, y, page, share in clicks if (y < TOP) == (position == "high")]
            links = [len(graph.links.of(graph.page(page))) for page, _ in some]
            if some:
                rows += [
                    (player, position, *point) for point in at_least(links, [share for _, share in some])
                ]
    return Chart(
        "high-and-low-links",
        "Where high and low links lead",
        f"For clicks above and below {TOP:,} pixels: the share that lead to a page with at least so many "
        f"links. {known}",
        ("player", "position", "links", "share_at_least"),
        rows,
        "line",
        Axis("links", "links on the page reached"),
        Axis("share_at_least", "clicks", percent),
        colour="{position} links",
    )
