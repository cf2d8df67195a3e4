"""The sentences that open the report: how each player's games end, and how it differs from others."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import accumulate
from statistics import fmean
from typing import NamedTuple

from harness.analysis.games import Pair, by_pair
from harness.analysis.report.chart import share
from harness.analysis.report.loops import looped
from harness.analysis.report.means import means, rate
from harness.analysis.report.outcomes import ENDINGS, ending_shares
from harness.analysis.report.paths import distances, first_wrong_turns, turns
from harness.analysis.report.subject import tracked
from harness.analysis.sides import Side
from harness.leaderboard.formats import counted
from harness.leaderboard.statistics import ALPHA, holm, paired_test
from harness.leaderboard.wording import is_oracle
from harness.records import Episode

PLURALS = {"It": "They", "Its": "Their", "its": "their"}


class Finding(NamedTuple):
    claim: str
    figure: str = ""
    rest: str = "."
    """What follows the claim in its sentence."""


class Measure(NamedTuple):
    figure: str
    words: str
    """With a place for "more", or else for "less" if it is a share of games and "fewer" if it is a count."""
    value: Callable[[Episode], float | None]
    is_share: bool = True


class Difference(NamedTuple):
    own: float
    theirs: float
    pairs: int
    p: float


def _wrong_start(game: Episode) -> float | None:
    return turns(game)[0] > 0 if game.moves else None


def _links_after_one(game: Episode) -> float | None:
    return game.steps[1].link_count if len(game.steps) > 1 else None


MEASURES = (
    Measure("endings", "It won {} often", lambda game: game.won),
    Measure(
        "length-by-pair", "Its wins took {} clicks", lambda game: game.moves if game.won else None, False
    ),
    Measure("first-wrong-turn", "It began with a wrong turn {} often", _wrong_start),
    Measure("loops", "It revisited a page {} often", looped),
    Measure("first-clicks", "Its first click led to pages with {} links", _links_after_one, False),
)


def findings(sides: Sequence[Side]) -> dict[str, dict[str, list[Finding]]]:
    """By player: its sentences, under headings."""
    found = {side.label: {"": [*_described(side)]} for side in sides}
    compared = [side for side in sides if not side.pending and not _is_ceiling(side)]
    tables = [[_by_pair(side, each) for each in MEASURES] for side in tracked(compared, "Measuring players")]
    tests = []
    for place, side in enumerate(tracked(compared, "Comparing players")):
        met = [n for n, other in enumerate(compared) if n != place and not side.pairs.isdisjoint(other.pairs)]
        people = [n for n in met if compared[n].kind == "people"]
        for others in filter(None, ([n for n in met if n not in people], people)):
            rivals = Counter(pair for n in others for pair in side.pairs & compared[n].pairs)
            heading = _against([compared[n] for n in others], rivals)
            own, shared = found[side.label].setdefault(heading, []), len(rivals)
            for n, measure in enumerate(MEASURES):
                if test := difference(tables[place][n], [tables[other][n] for other in others]):
                    tests.append((own, _worded(measure, test, shared), test.p))
    for (own, finding, _), p in zip(tests, holm([p for *_, p in tests]), strict=True):
        if p < ALPHA:
            own.append(finding)
    for side in sides:
        if side.kind == "people":
            found[side.label] = {
                heading: [*map(_plural, some)] for heading, some in found[side.label].items()
            }
    return found


def _against(others: Sequence[Side], rivals: Counter[Pair]) -> str:
    """`rivals` counts the others that played each shared pair."""
    pairs, fewest, most = counted(len(rivals), "pair"), min(rivals.values()), max(rivals.values())
    if len(others) == 1:
        return f"Against {'people' if others[0].kind == 'people' else others[0].label}, on {pairs}:"
    if fewest == len(others):
        return f"Against the mean of {len(others)} others, on {pairs}:"
    each = f"{fewest} to {most}" if fewest < most else most
    return f"Against the mean of the others that played each pair ({each} of {len(others)}), on {pairs}:"


def _plural(finding: Finding) -> Finding:
    return Finding(*(" ".join(PLURALS.get(word, word) for word in part.split(" ")) for part in finding))


def _is_ceiling(side: Side) -> bool:
    return side.run is not None and is_oracle(side.run.player)


def _described(side: Side) -> Iterator[Finding]:
    if side.pending:
        yield Finding(
            f"It has {side.pending.total():,} of its games pending, so it has no score and is not compared"
        )
        return
    wins, ends = rate(side.tally, "success_rate"), ending_shares(side)
    assert wins, "each side has a game"
    ways = sorted(ends.keys() - {"reached"}, key=lambda name: (-ends[name], name))
    losses = " and ".join(
        ", ".join(f"{share(ends[way])} {ENDINGS[way].name}" for way in ways).rsplit(", ", 1)
    )
    is_uneven = len({len(games) for games in by_pair(side.episodes).values()}) > 1
    rest = f"{' with each pair counted once' * is_uneven} (95% interval: {share(wins.low)} to {share(wins.high)})"
    rest += f", while {losses}." if losses else "."
    yield Finding(f"It won {share(wins.mean)} of its games", "endings", rest)
    if _is_ceiling(side):
        yield Finding("It is told a shortest path, so it is the ceiling and is not compared")
    strayed = enumerate(accumulate(first_wrong_turns(side)[:5]), 1)
    if most := next(((click, part) for click, part in strayed if part >= 0.5), None):
        when = "at click 1" if most[0] == 1 else f"by click {most[0]}"
        rest = f" in {share(most[1])} of its games with a click."
        yield Finding(f"Its first wrong turn came {when}", "first-wrong-turn", rest)
    lost = (game for game in side.episodes if not game.won)
    if far := means(lost, lambda game: enumerate((game.shortest, min(distances(game))))):
        rest = f" on average, and were {far[1].mean:.1f} from it at their nearest."
        yield Finding(f"Its lost games began {far[0].mean:.1f} clicks from the target", "distance", rest)


def _by_pair(side: Side, measure: Measure) -> dict[Pair, float]:
    """The measure's mean on each pair where it has a value."""
    found = {pair: [*map(measure.value, games)] for pair, games in by_pair(side.episodes).items()}
    known = {pair: [value for value in values if value is not None] for pair, values in found.items()}
    return {pair: fmean(values) for pair, values in known.items() if values}


def difference(own: Mapping[Pair, float], others: Sequence[Mapping[Pair, float]]) -> Difference | None:
    """A player against the mean of the others, pair by pair."""
    rivals = {pair: [other[pair] for other in others if pair in other] for pair in own}
    theirs = {pair: fmean(values) for pair, values in rivals.items() if values}
    if not theirs:
        return None
    leads = [round(own[pair] - mean, 9) for pair, mean in theirs.items()]
    scale = max(1, *map(abs, leads))  # The test takes differences between -1 and 1.
    p = paired_test([lead / scale for lead in leads])
    return Difference(fmean(own[pair] for pair in theirs), fmean(theirs.values()), len(leads), p)


def _worded(measure: Measure, test: Difference, shared: int) -> Finding:
    way = "more" if test.own > test.theirs else "less" if measure.is_share else "fewer"
    own, theirs = (share(value) if measure.is_share else f"{value:,.1f}" for value in test[:2])
    among = f", on {test.pairs:,} of the pairs" * (test.pairs < shared)
    return Finding(measure.words.format(way), measure.figure, f" ({own} against {theirs}{among}).")
