"""The players that an analysis is about: runs, leaderboards, files of games, and people."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from harness.analysis.games import Pair, tally_by_pair
from harness.analysis.people import People
from harness.errors import InputError
from harness.game.recorded import OPEN_RULES, Replayer
from harness.ingest.game_file import EVERYONE, read_games
from harness.ingest.hints import NO_HINTS, Hints
from harness.leaderboard.boards import grouped
from harness.leaderboard.formats import as_flags
from harness.leaderboard.tally import Tally
from harness.records import Episode, Rules, Run
from harness.store.parts import AnyPart, distinct
from harness.store.reader import is_source, limit_notes, open_source, path_and_label, player_key
from harness.suites import Suite, catalog

HUMANS, THEIR_SUITE = "humans", "wikispeedia"
# How people played: where a run's rule differs from theirs, and whatever its rules.
THEIR_RULES = {
    "max_steps": "no step limit",
    "max_links": "every link",
    "max_visits": "no page hidden",
    "stop_on_loop": "no end at a loop",
    "back": "a back button",
    "peeks": "no peeks",
    "backlinks": "no backlinks",
    "map": "no map",
    "titles": "real titles",
}
THEIR_WAYS = "the whole page with its links in place, and free to give up"


@dataclass(frozen=True)
class Side:
    """One player's games, from wherever they come."""

    label: str
    kind: Literal["run", "file", "people"]
    episodes: Sequence[Episode]
    run: Run | None = None
    pending: Counter[Pair] = field(default_factory=Counter)
    """Games that were asked for and have not ended."""
    notes: tuple[str, ...] = ()
    place: str = ""
    """The folder or file that holds the games."""

    @cached_property
    def pairs(self) -> set[Pair]:
        return {(episode.source, episode.target) for episode in self.episodes}

    @cached_property
    def tally(self) -> Tally:
        return tally_by_pair(
            self.episodes, self.pending + Counter((e.source, e.target) for e in self.episodes)
        )

    @property
    def rules(self) -> Rules | None:
        return self.run.rules if self.run else None

    def on(self, pairs: set[Pair]) -> list[Episode]:
        return [episode for episode in self.episodes if (episode.source, episode.target) in pairs]


class Sides:
    """What the names on a command line stand for. The graph is looked for only if it is needed."""

    def __init__(
        self, names: Sequence[str], suite: str | None, hints: Hints = NO_HINTS, limit: int | None = None
    ) -> None:
        self._asked_suite = None if suite is None else catalog.open_suite(suite)
        self._names, self._hints = names, hints
        self.sources = {
            name: open_source(name).as_ranked(limit) for name in names if name != HUMANS and is_source(name)
        }
        for name in names:
            if name != HUMANS and not path_and_label(name)[0].exists():
                raise InputError(
                    f"There is no {name}. Give a run's folder, a leaderboard, a file of games, or the word {HUMANS}."
                )

    @cached_property
    def runs(self) -> dict[str, list[AnyPart]]:
        return {name: source.need_games() for name, source in self.sources.items()}

    @cached_property
    def suite(self) -> Suite | None:
        runs = [part.run for parts in self.runs.values() for part in parts]
        if self._asked_suite:
            return self._asked_suite
        if runs and (found := catalog.find_by_graph(runs[0].graph, runs[0].suite_folder)):
            return found
        theirs = catalog.shipped_info(THEIR_SUITE).graph
        if HUMANS in self._names and all(run.graph == theirs for run in runs):
            return catalog.open_suite(THEIR_SUITE)
        return None

    @cached_property
    def people(self) -> People:
        return People(self._suite_for(HUMANS))

    def humans(self, pairs: set[Pair] | None) -> Side:
        return Side(HUMANS, "people", self.people.episodes(pairs))

    def one_side(self, name: str) -> Side:
        if name not in self.runs:
            return self.sides(name)[0]
        runs = self.on_suite(self.runs[name])
        self.sources[name].need_one_player(runs)
        return replace(_side_of(runs), place=name)

    def on_suite(self, parts: list[AnyPart]) -> list[AnyPart]:
        """The parts on the graph of --suite, if there are any, or else all."""
        graph = self._asked_suite.info.graph if self._asked_suite else None
        return [part for part in parts if part.run.graph == graph] or parts

    def sides(self, name: str) -> list[Side]:
        """The players of a file, or of a source, which may hold several."""
        if name in self.runs:
            return pool(self.runs[name])
        (path, player), suite = path_and_label(name), self._suite_for(name)
        replayer = Replayer(suite.graph, suite.splits())
        episodes, notes = read_games(path, suite.name, replayer, self._hints, player)
        label = player if player and player != EVERYONE else path.stem
        return [Side(label, "file", episodes, notes=notes, place=name)]

    def _suite_for(self, name: str) -> Suite:
        if self.suite is None:
            raise InputError(f"The games of {name} are checked against a graph. Name it with --suite.")
        return self.suite


def pool(parts: Iterable[AnyPart]) -> list[Side]:
    """A side for each player and set of rules. Seeds pool, as on the leaderboard."""
    return [_side_of(own) for own in grouped(parts, lambda part: player_key(part.run))]


def _side_of(parts: Sequence[AnyPart]) -> Side:
    parts = sorted(distinct(parts), key=lambda part: (part.run.seed, part.run.protocol))
    episodes = sorted(
        (_bare(game) for part in parts for game in part.records()), key=lambda game: game.task_id
    )
    asked: Counter[Pair] = Counter()
    for plan in (part.run.plan for part in parts):
        for place, task in enumerate(plan.tasks):
            asked[task.source, task.target] += plan.trials_at(place)
    pending = asked - Counter((game.source, game.target) for game in episodes)
    run = parts[0].run.replace(splits={part.run.split: part.run.plan for part in parts})
    return Side(parts[0].label, "run", episodes, run, pending, limit_notes(parts), parts[0].folder.name)


def _bare(episode: Episode) -> Episode:
    """The game without its replies, which are most of a run's size and no part of an analysis."""
    if not episode.replies:
        return episode
    return episode.replace(
        steps=tuple(step.replace(replies=(), calls=(), offered=()) for step in episode.steps),
        unused_replies=(),
    )


def told_apart(sides: Sequence[Side]) -> list[Side]:
    """The sides, of which those that share a label get the rules in which they differ, or else their folders."""
    named = []
    for side in sides:
        twins = [other.rules for other in sides if other.label == side.label and other.rules]
        changes = as_flags(side.rules, *twins) if side.rules else ""
        named.append(f"{side.label} ({changes})" if changes else side.label)
    labels = with_places(named, [side.place for side in sides])
    return [replace(side, label=label) for side, label in zip(sides, labels, strict=True)]


def with_places(labels: Sequence[str], places: Sequence[str]) -> list[str]:
    """The labels, of which equal ones get their folder or file. No two are alike."""
    named = [
        f"{label} in {place}" if labels.count(label) > 1 else label
        for label, place in zip(labels, places, strict=True)
    ]
    return [name + ", again" * named[:n].count(name) for n, name in enumerate(named)]


def _people_against(others: Sequence[Rules]) -> str:
    """What sets people's rules apart from those of these runs. Against a file, all of them."""
    apart = [
        text
        for name, text in THEIR_RULES.items()
        if any(getattr(other, name) != getattr(OPEN_RULES, name) for other in others or [Rules()])
    ]
    return ", ".join([*apart, THEIR_WAYS])


def rule_note(sides: Sequence[Side]) -> str | None:
    """How the sides' rules differ, if they do or may."""
    rules = [side.rules for side in sides if side.rules]
    kinds = {side.kind for side in sides}
    if len(sides) < 2 or kinds == {"people"} or (kinds == {"run"} and len(set(rules)) == 1):
        return None
    limits = [OPEN_RULES] if kinds != {"run"} else []
    told: dict[str, list[str]] = defaultdict(list)
    for side in sides:
        if side.rules:
            text = as_flags(side.rules, *rules, *limits)
        elif side.kind == "people":
            text = _people_against(rules)
        else:
            text = "rules that the file does not record"
        told[text].append(side.label)
    verdict = (
        "The rules may differ." if kinds <= {"run", "file"} and len(set(rules)) < 2 else "The rules differ."
    )
    return " ".join([verdict, *(f"{', '.join(labels)}: {text}." for text, labels in told.items())])
