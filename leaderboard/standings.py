"""Who stands where among the players of one table, and who leads."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

from pydantic import Field

from harness.leaderboard.statistics import ALPHA, holm, paired_test
from harness.leaderboard.tally import Tally
from harness.records import PlayerInfo, Record


class Lead(Record):
    """How far the best row that has a rank is ahead of the next."""

    over: str = Field(description="The next row's model.")
    difference: float = Field(description="In the success rate.")
    p: float = Field(description="Of the paired test, for these two alone.")
    adjusted_p: float = Field(description="After Holm's correction over all pairs of rows that have a rank.")


class Entrant(NamedTuple):
    """A player in a table. One that is `partial` lacks some of the table's games."""

    label: str
    player: PlayerInfo
    tally: Tally
    partial: bool


class Standing(NamedTuple):
    entrant: Entrant
    rank: int | None
    """1 + the players that did significantly better. None for one that is partial or sees the graph."""
    lead: Lead | None


def standings(entrants: Sequence[Entrant]) -> list[Standing]:
    """The entrants from the best to the worst, with the partial ones last."""
    ordered = sorted(entrants, key=_order)
    racing = [place for place, each in enumerate(ordered) if not (each.partial or each.player.sees_graph)]
    shares = {place: ordered[place].tally.by_task(ordered[place].tally.main) for place in racing}
    tests = {
        (a, b): paired_test([share - shares[b][task] for task, share in shares[a].items()])
        for a, b in combinations(racing, 2)
    }
    adjusted = dict(zip(tests, holm([*tests.values()]), strict=True))
    ranks = {b: 1 + sum(adjusted[a, b] < ALPHA for a in racing if a < b) for b in racing}
    leads = {}
    if len(racing) > 1:
        first, second = pair = racing[0], racing[1]
        difference = ordered[first].tally.bounds()[0] - ordered[second].tally.bounds()[0]
        leads[first] = Lead(
            over=ordered[second].label, difference=difference, p=tests[pair], adjusted_p=adjusted[pair]
        )
    return [Standing(each, ranks.get(place), leads.get(place)) for place, each in enumerate(ordered)]


def _order(entrant: Entrant) -> tuple[bool, float, float, str]:
    """The second metric, which is SPL for games, decides between equals."""
    tally = entrant.tally
    return entrant.partial, -tally.bounds()[0], -(tally.value([*tally.metrics][1]) or 0), entrant.label
