"""What a report is about: the players, their suite, and what to bear in mind."""

import logging
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from harness.analysis.effects import YARDSTICKS, Effect, effects
from harness.analysis.games import Pair
from harness.analysis.people import People, have_played
from harness.analysis.report.chart import PALETTE
from harness.analysis.settings import settings_of
from harness.analysis.sides import HUMANS, Side, Sides, pool, rule_note, told_apart
from harness.errors import InputError
from harness.graph.resolver import Resolver
from harness.ingest.hints import NO_HINTS, Hints
from harness.ingest.positions import Positions, read_positions
from harness.leaderboard.boards import grouped
from harness.leaderboard.names import short_names, without_provider
from harness.records import Run
from harness.store.parts import AnyPart, distinct
from harness.store.reader import player_key
from harness.suites import Suite

log = logging.getLogger(__name__)
Item = TypeVar("Item")

LONG_LABEL = 30  # characters
MOST_DRAWN = len(PALETTE)  # players
LAST_STEP = 30  # unless a run goes on for longer
QUIET = 3.0  # seconds between two lines of progress


@dataclass(frozen=True)
class Subject:
    sides: Sequence[Side]
    parts: Sequence[AnyPart]
    effects: Sequence[Effect]
    suite_name: str
    suite: Suite | None
    people: People | None
    """None unless they are among the sides, where they come first."""
    positions: Positions | None
    embedding_model: str | None
    pair: Pair | None
    """The task to draw, if one was asked for."""
    notes: Sequence[str]

    @cached_property
    def drawn(self) -> list[Side]:
        """The players in the figures.

        A yardstick is drawn only for want of a real player. Of too many players the baselines go first, and
        then some are taken at even steps.
        """
        sides = _without(self.sides, lambda run: run.label in YARDSTICKS)
        if len(sides) > MOST_DRAWN:
            sides = _without(sides, lambda run: run.player.kind == "baseline")
        step = max(1, (len(sides) - 1) / (MOST_DRAWN - 1))
        return [sides[round(n * step)] for n in range(min(len(sides), MOST_DRAWN))]

    @cached_property
    def colours(self) -> dict[str, str]:
        """The colour of each player that is drawn."""
        return {side.label: colour for side, colour in zip(self.drawn, PALETTE, strict=False)}

    @cached_property
    def last_step(self) -> int:
        return max([LAST_STEP, *(game.moves for side in self.sides if side.run for game in side.episodes)])


def _without(sides: Sequence[Side], is_dull: Callable[[Run], bool]) -> Sequence[Side]:
    """The sides without the dull runs, unless that leaves nobody but people."""
    kept = [side for side in sides if not (side.run and is_dull(side.run))]
    return kept if any(side.kind != "people" for side in kept) else sides


def tracked(items: Collection[Item], doing: str) -> Iterator[Item]:
    """Says how far the work is, if it takes a while."""
    said = time.monotonic()
    for done, item in enumerate(items):
        if time.monotonic() - said >= QUIET:
            log.info("%s: %s of %s done.", doing, done, len(items))
            said = time.monotonic()
        yield item


def prepare(
    names: Sequence[str],
    suite: str | None,
    positions: Path | None,
    task: str | None,
    embedding_model: str | None,
    hints: Hints = NO_HINTS,
    limit: int | None = None,
) -> Subject:
    given = Sides(names, suite, hints, limit)
    parts, notes = _parts(given, named=suite is not None)
    by_player = grouped(parts, lambda part: player_key(part.run))
    sides = _by_what_varies([side for own in tracked(by_player, "Reading players") for side in pool(own)])
    suites = sorted({part.run.suite for part in parts})
    if len(suites) > 1:
        notes.append("These suites share a graph, so their games are taken together.")
    sides += [
        side
        for name in dict.fromkeys(names)
        if name not in (HUMANS, *given.runs)
        for side in given.sides(name)
    ]
    notes += [f"{side.label} has finished no game, and is left out." for side in sides if not side.episodes]
    sides = [side for side in sides if side.episodes]
    sides.sort(key=lambda side: (bool(side.pending), -(side.tally.value("success_rate") or 0)))
    if not sides and HUMANS not in names:
        raise InputError(" ".join([*notes, "There is no game to report on."]))

    found = given.suite
    if HUMANS in names or (found and have_played(found)):
        pairs = {pair for side in sides for pair in side.pairs}
        humans = given.humans(pairs or None)
        if humans.episodes and (HUMANS in names or 2 * len(humans.pairs) >= len(pairs)):
            sides.insert(0, humans)
            if len(humans.pairs) < len(pairs):
                notes.append(f"People played only {len(humans.pairs):,} of these {len(pairs):,} pairs.")
        elif HUMANS in names:
            notes.append("People played none of these pairs. Play theirs with --split human --trials 30.")

    sides = _briefly(told_apart(sides))
    notes += filter(None, [rule_note(sides)])
    if len({frozenset(side.pairs) for side in sides if side.kind != "people" and not side.pending}) > 1:
        notes.append("The players did not all play the same pairs. Only comparisons keep to shared ones.")
    for side in sides:
        notes += side.notes
        if side.pending:
            notes.append(
                f"{side.label} is partial: {side.pending.total():,} games are pending. They are not counted "
                "as lost; but wins end early, so its finished games may flatter it."
            )
    if positions and not found:
        raise InputError(
            "--link-positions needs the graph, which is not on this machine. Name it with --suite."
        )
    if len(by_player) > 2 * MOST_DRAWN:
        log.info("Finding the effect of each setting among %s players.", len(by_player))
    return Subject(
        sides=[replace(side, label=f"{side.label} (partial)") if side.pending else side for side in sides],
        parts=parts,
        effects=effects(parts, "success"),
        suite_name=", ".join([found.name] if found and not suites else suites),
        suite=found,
        people=given.people if sides[0].kind == "people" else None,
        positions=read_positions(positions, found.graph, hints) if positions and found else None,
        embedding_model=embedding_model,
        pair=None if task is None else _asked_pair(task, sides, found),
        notes=list(dict.fromkeys(notes)),
    )


def _parts(given: Sides, named: bool) -> tuple[list[AnyPart], list[str]]:
    """The parts on one graph, and notes. With --suite, the runs on others are left out."""
    parts = distinct(part for found in given.runs.values() for part in found)
    parts.sort(key=lambda part: (part.run.label, part.run.seed, part.run.hash))
    if named and given.suite:
        graph = given.suite.info.graph
        others = [part.run for part in parts if part.run.graph != graph]
        notes = [f"{run.label} on {run.suite} is left out: its graph is another." for run in others]
        return [part for part in parts if part.run.graph == graph], notes
    suites = {part.run.graph: part.run.suite for part in parts}
    if len(suites) > 1:
        raise InputError(
            f"These runs are on several graphs ({', '.join(suites.values())}). Pick one with --suite."
        )
    return parts, []


def _by_what_varies(sides: list[Side]) -> list[Side]:
    """Where options make a label long, all runs go by their short names."""
    if not any("?" in side.label and len(side.label) > LONG_LABEL for side in sides):
        return sides
    runs = settings_of([side.run for side in sides if side.run], seeds=False)
    return [replace(side, label=name) for side, name in zip(sides, short_names(runs), strict=True)]


def _briefly(sides: Sequence[Side]) -> list[Side]:
    """A long label loses its provider and its owner, unless they are what tells it from another."""
    names = [without_provider(side.label) for side in sides]
    return [
        replace(side, label=name) if len(side.label) > LONG_LABEL and names.count(name) == 1 else side
        for side, name in zip(sides, names, strict=True)
    ]


def _asked_pair(task: str, sides: Sequence[Side], suite: Suite | None) -> Pair:
    pairs = {e.task_id: (e.source, e.target) for side in sides for e in side.episodes}
    if task in pairs:
        return pairs[task]
    source, arrow, target = (part.strip() for part in task.replace("→", "->").partition("->"))
    if arrow and suite:
        resolver, titles = Resolver(suite.graph), suite.graph.titles
        source, target = titles[resolver.page(source)], titles[resolver.page(target)]
    if (source, target) not in pairs.values():
        some, pair = min(pairs.items())
        raise InputError(
            f"Nobody here played {task!r}. Give --task an id such as {some!r}, or {' -> '.join(pair)!r}."
        )
    return source, target
