"""Wikispeedia's two editions: which one a result was played on, and what to tell a user who meets both."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from harness.records import Rules, Run, protocol_hash
from harness.suites import catalog
from harness.suites.catalog import FIRST, SECOND, WIKISPEEDIA
from harness.suites.suite import Suite

NAMES = {1: FIRST, 2: SECOND}
REDRAWN = ("medium", "hard")  # The other splits are the same in both.
CONTINUED = (
    f"{{out}} holds runs on edition 1 of {WIKISPEEDIA}, so this goes on with {FIRST}. "
    f"For the fairer medium and hard of edition 2, use a new --out, or --suite {SECOND}."
)


class Played(NamedTuple):
    """A player's games on one split."""

    label: str
    graph: str
    rules: Rules
    protocol: str


def played_in(run: Run) -> list[Played]:
    return [Played(run.label, run.graph, run.rules, plan.protocol) for plan in run.splits.values()]


@cache
def edition_of(graph: str, rules: Rules, protocol: str) -> int | None:
    """The edition that was played. None unless the tasks are a split that tells the editions apart."""
    for edition, name in NAMES.items():
        suite = Suite.at(catalog.shipped_folder(name))
        if graph == suite.info.graph and any(
            protocol == protocol_hash(graph, rules, suite.tasks(split)) for split in REDRAWN
        ):
            return edition
    return None


def players_on(edition: int, results: Iterable[Played]) -> set[str]:
    return {each.label for each in results if edition_of(each.graph, each.rules, each.protocol) == edition}


def advice(results: Sequence[Played]) -> str | None:
    """The name to use, where the editions keep players apart."""
    first, second = players_on(1, results), players_on(2, results)
    if not (first and second) or first == second:
        return None
    fixes = [
        f"To join edition {edition}, run {', '.join(sorted(missing))} with --suite {NAMES[edition]}."
        for edition, missing in ((1, second - first), (2, first - second))
        if missing
    ]
    return " ".join(
        [f"The editions of {WIKISPEEDIA} differ in medium and hard, so they are scored apart.", *fixes]
    )
