"""Who stands where on one board, and who leads. A player that sees the graph has a rank, but is in no race."""

from collections.abc import Sequence
from typing import NamedTuple

from harness.leaderboard.shapes import Lead
from harness.leaderboard.statistics import TaskScores, Tests, holm, mean_rate, paired_tests, ranks_from
from harness.records import PlayerInfo


class Scored(NamedTuple):
    label: str
    player: PlayerInfo
    scores: TaskScores


class Standing(NamedTuple):
    rank: int
    place: int | None
    lead: Lead | None


def standings(rows: Sequence[Scored]) -> list[Standing]:
    """Places and the lead come from the racing rows alone, so adding the oracle to a board changes neither."""
    tests = paired_tests([row.scores for row in rows])
    racing = [number for number, row in enumerate(rows) if not row.player.sees_graph]
    racing.sort(key=lambda number: (-mean_rate(rows[number].scores), rows[number].label))
    in_race = {pair: test for pair, test in tests.items() if set(pair).issubset(racing)}
    ranks, places = ranks_from(tests, len(rows)), ranks_from(in_race, len(rows))
    leads = {racing[0]: _lead(in_race, racing[0], racing[1], rows)} if len(racing) > 1 else {}
    return [Standing(ranks[n], places[n] if n in racing else None, leads.get(n)) for n in range(len(rows))]


def _lead(tests: Tests, first: int, second: int, rows: Sequence[Scored]) -> Lead:
    pair = min(first, second), max(first, second)
    adjusted = dict(zip(tests, holm([p for _, p in tests.values()]), strict=True))
    difference, p = tests[pair]
    return Lead(over=rows[second].label, difference=abs(difference), p=p, adjusted_p=adjusted[pair])
