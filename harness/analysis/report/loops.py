"""Loops: how often they come, how long they are, where, and whether a player gets out."""

from bisect import bisect_right
from collections.abc import Iterator

from harness.analysis.report import chart as draw
from harness.analysis.report.chart import Drawn, Key, Missing, Rows, chart, keys_of
from harness.analysis.report.drawing import MUTED, percents
from harness.analysis.report.means import commonest, rate, shares
from harness.analysis.report.subject import Subject
from harness.records import Episode

LENGTHS = {1: "1", 2: "2", 3: "3", 4: "4", 5: "5", 6: "6-10", 11: "11+"}  # by the least in each column
TRAPS = 8
NO_LOOPS = "No game revisits a page."


def looped(game: Episode) -> bool:
    return game.revisits > 0


def returns(game: Episode) -> Iterator[tuple[str, int]]:
    """Each page revisited, with the clicks since it was last seen."""
    seen: dict[str, int] = {}
    for step, page in enumerate(game.path):
        if page in seen:
            yield page, step - seen[page]
        seen[page] = step


@chart(
    "loops",
    "Loops and recovery",
    "The loop rate is the share of games that revisit a page, by a link or by going back. The recovery rate is "
    "the share of those that are still won. The lines are 95% intervals.",
    has_everyone=True,
)
def frequency(subject: Subject) -> Drawn:
    titles = ("loop rate", "recovery rate")
    figure, places = draw.row_tiles([side.label for side in subject.sides], titles)
    rows: Rows = []
    for side, *row in zip(subject.sides, places[::2], places[1::2], strict=True):
        rates = (rate(side.tally, "loop_rate"), rate(side.tally, "recovery_rate"))
        for (axes, y), title, found in zip(row, titles, rates, strict=True):
            if found:
                draw.interval(axes, y, found.mean, found.low, found.high, draw.share(found.mean))
                rows.append((side.label, title, *found))
            else:
                axes.text(0, y + 0.05, "no loops", va="center", color=MUTED)
    return Drawn(figure, ("player", "measure", "rate", "low", "high", "pairs", "games"), rows)


@chart(
    "loop-length",
    "The length of loops",
    "A bar divides a player's revisits by the clicks since it last saw that page. Two clicks are there and "
    "straight back, and one is a self-link.",
    has_everyone=True,
)
def length(subject: Subject) -> Drawn:
    def lengths(game: Episode) -> Iterator[int]:
        return (bisect_right([*LENGTHS], clicks) - 1 for _, clicks in returns(game))

    each = {side.label: shares(side.episodes, lengths) for side in subject.sides}
    found = {
        name: [own[n] / sum(own.values()) for n in range(len(LENGTHS))] for name, own in each.items() if own
    }
    if not found:
        raise Missing(NO_LOOPS)
    rows: Rows = [
        (name, *cell) for name, row in found.items() for cell in zip(LENGTHS.values(), row, strict=True)
    ]
    keys = map(Key, LENGTHS.values(), draw.RAMP)
    return Drawn(draw.stacked(found, draw.RAMP), ("player", "length", "share"), rows, [*keys])


@chart(
    "traps",
    "The pages that trap",
    "The pages that a player most often comes back to, each with the share of its games in which it does.",
)
def traps(subject: Subject) -> Drawn:
    def revisited(game: Episode) -> Iterator[str]:
        return (page for page, _ in returns(game))

    tops = {side.label: top for side in subject.sides if (top := commonest(side.episodes, revisited, TRAPS))}
    if not tops:
        raise Missing(NO_LOOPS)
    rows: Rows = [(name, *trap) for name, top in tops.items() for trap in top]
    return Drawn(draw.top_pages(subject, tops), ("player", "page", "share_of_games"), rows)


@chart(
    "loops-and-success",
    "Loop rate against success",
    "A mark for each player with no pending game. The lines through it are 95% intervals.",
)
def against_success(subject: Subject) -> Drawn:
    whole = {side.label: side.tally for side in subject.sides if not side.pending}
    if len(whole) < 2:
        raise Missing("It takes two players with no pending game.")
    limits = (-0.04, 1.04)
    figure, [axes] = draw.tiles(
        [""], 3.4, xlim=limits, ylim=limits, xlabel="loop rate", ylabel="success rate"
    )
    keys = {name: key for name, key in keys_of(subject.drawn).items() if name in whole}
    rows: Rows = []
    for name, tally in whole.items():
        loops, wins = rate(tally, "loop_rate"), rate(tally, "success_rate")
        assert loops and wins, "each side has a game"
        rows.append((name, *loops[:3], *wins[:3]))
        if key := keys.get(name):
            axes.hlines(wins.mean, loops.low, loops.high, color=key.colour, linewidth=1, alpha=0.6)
            axes.vlines(loops.mean, wins.low, wins.high, color=key.colour, linewidth=1, alpha=0.6)
            axes.plot(loops.mean, wins.mean, key.marker, color=key.colour, markersize=7)
    axes.set_xticks([0, 0.25, 0.5, 0.75, 1])
    axes.xaxis.set_major_formatter(percents())
    axes.yaxis.set_major_formatter(percents())
    columns = ("player", "loop_rate", "loop_low", "loop_high", "success_rate", "success_low", "success_high")
    return Drawn(figure, columns, rows, keys.values())
