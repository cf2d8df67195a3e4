"""Knowledge or planning: a player's success as it is, with backlinks, with a map, and with a map of invented titles."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.analysis.games import Pair
from harness.analysis.settings import settings_of
from harness.analysis.sides import Side
from harness.leaderboard.boards import grouped
from harness.leaderboard.names import short_names
from harness.records import Run
from harness.store.reader import player_key

NO_AIDS = {"backlinks": 0, "map": 0, "titles": "real"}
SUCCESS = "success_rate"


class Condition(NamedTuple):
    """A row of a player's table. `difference` is its success minus that of `against`, if that was played."""

    name: str
    suite: str
    condition: str
    tasks: int
    pending: int
    success: float
    against: str | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None


class _Arm(NamedTuple):
    """A player under one set of rules."""

    side: Side
    run: Run
    condition: str
    against: str | None


def knowledge_tables(sides: Sequence[Side]) -> list[list[Condition]]:
    """A table for each player that has finished some task under two or more of the conditions.

    All its rows are of the same tasks. A side's seeds and splits pool.
    """
    arms = [_Arm(side, side.run, *named) for side in sides if side.run and (named := _condition(side.run))]
    arms.sort(key=lambda arm: (arm.run.rules.map, arm.run.rules.backlinks, arm.run.rules.titles != "real"))
    players = [own for own in grouped(arms, lambda arm: player_key(_unaided(arm.run))) if len(own) > 1]
    names = short_names(settings_of([_unaided(own[0].run) for own in players], seeds=False))
    tables = [list(_rows(name, own)) for name, own in zip(names, players, strict=True)]
    return sorted(filter(None, tables), key=lambda rows: (rows[0].suite, rows[0].name))


def _unaided(run: Run) -> Run:
    return run.replace(rules=run.rules.replace(**NO_AIDS))


def _condition(run: Run) -> tuple[str, str | None] | None:
    """The name of a run's row, and that of the row with one rule less. Other mixes of the rules have no row."""
    rules, plain = run.rules, "as it is"
    mapped = f"map of {rules.map}"
    if rules.titles == "invented":
        return (f"{mapped}, invented titles", mapped) if rules.map and not rules.backlinks else None
    if rules.backlinks:
        return None if rules.map else (f"backlinks, up to {rules.backlinks}", plain)
    return (mapped, plain) if rules.map else (plain, None)


def _settled(arm: _Arm) -> set[Pair]:
    """The first finished tasks of each split."""
    splits = ([(task.source, task.target) for task in plan.tasks] for plan in arm.run.splits.values())
    return {pair for pairs in splits for pair in arm.side.tally.first_finished(pairs)}


def _rows(name: str, arms: Sequence[_Arm]) -> Iterator[Condition]:
    shared = sorted(set.intersection(*map(_settled, arms)))
    tallies = {arm.condition: arm.side.tally.only(shared) for arm in arms}
    for side, run, condition, against in arms if shared else ():
        tally = tallies[condition]
        row = Condition(
            name, run.suite, condition, len(shared), side.pending.total(), tally.value(SUCCESS) or 0
        )
        if against in tallies:
            difference, (low, high), p = tally.minus(tallies[against], SUCCESS)
            row = row._replace(against=against, difference=difference, low=low, high=high, p=p)
        yield row
