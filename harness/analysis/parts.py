"""Runs in one shape, whether they lie in folders or on a leaderboard. A part is one split of one run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from harness.analysis.statistics import Pair
from harness.leaderboard.names import flat_settings
from harness.leaderboard.tally import Tally
from harness.records import (
    Episode,
    Header,
    Probe,
    ProbeAnswer,
    PuzzleAnswer,
    Puzzles,
    Run,
    SplitPlan,
    digest,
)
from harness.store.reader import StoredRun
from harness.store.sources import open_source

Answer = TypeVar("Answer", ProbeAnswer, PuzzleAnswer)


@dataclass(frozen=True)
class Part:
    run: Run
    split: str
    read: Callable[[], Iterable[Episode]]

    @property
    def plan(self) -> SplitPlan:
        return self.run.splits[self.split]

    def games(self) -> Iterator[Episode]:
        """Streams those that were asked for, each once."""
        waiting = set(self.plan.keys(self.split))
        for game in self.read():
            if game.key in waiting:
                waiting.remove(game.key)
                yield game

    @cached_property
    def tally(self) -> Tally:
        tally = Tally()
        for game in self.games():
            tally.add(game)
        return tally

    @property
    def finished(self) -> int:
        return self.tally.episodes

    @property
    def pending(self) -> int:
        return self.plan.size - self.finished

    def settled(self) -> Iterator[tuple[Pair, float]]:
        """The share won of each task before the first pending one. Wins end early, so later ones flatter."""
        for place, task in enumerate(self.plan.tasks[: self.plan.limit]):
            wins, games = self.tally.by_task.get(task.id, (0, 0))
            if games < self.plan.trials_at(place):
                return
            yield (task.source, task.target), wins / games


@dataclass(frozen=True)
class Answered(Generic[Answer]):
    """A probe, or a run of puzzles."""

    run: Probe | Puzzles
    answers: Sequence[Answer]

    @property
    def finished(self) -> int:
        return len(self.answers)

    @property
    def pending(self) -> int:
        return max(0, self.run.size - self.finished)

    def settled(self) -> Iterator[tuple[Pair, float]]:
        if not self.pending:
            yield from (((answer.source, answer.target), answer.won) for answer in self.answers)


Kind = TypeVar("Kind", bound=Part | Answered[Any])


class Found(NamedTuple):
    games: list[Part]
    puzzles: list[Answered[PuzzleAnswer]]
    probes: list[Answered[ProbeAnswer]]


def find(names: Iterable[str | Path]) -> Found:
    sources = [open_source(name) for name in names]
    return Found(
        parts_of(stored for source in sources for stored in source.games),
        _once(Answered(each.run, list(each.records())) for source in sources for each in source.puzzles),
        _once(Answered(each.run, list(each.records())) for source in sources for each in source.probes),
    )


def parts_of(runs: Iterable[StoredRun]) -> list[Part]:
    return _once(Part(stored.run, split, stored.records) for stored in runs for split in stored.run.splits)


def _once(parts: Iterable[Kind]) -> list[Kind]:
    """Of two copies, the fuller one counts. They come in the order of their labels."""
    copies = defaultdict(list)
    for part in parts:
        copies[part.run.hash, part.plan.protocol if isinstance(part, Part) else ""].append(part)
    kept = [max(alike, key=lambda part: part.finished) for alike in copies.values()]
    return sorted(kept, key=lambda part: (part.run.label, part.run.seed, part.run.hash))


def settings_of(runs: Sequence[Header]) -> list[dict[str, Any]]:
    """With whatever else tells two runs of a model apart, so that unlike runs are never taken for alike."""
    found = [
        flat_settings(run.label, run.player, run.suite, getattr(run, "rules", None), run.seed) for run in runs
    ]
    unlabelled = [_unlabelled(run, settings) for run, settings in zip(runs, found, strict=True)]
    distinct = {(name, *each) for facts in unlabelled for name, each in facts.items()}
    versions = Counter((name, owner) for name, owner, _ in distinct)
    for settings, facts in zip(found, unlabelled, strict=True):
        for name, (owner, value) in facts.items():
            if versions[name, owner] > 1:
                settings[name] = value
    return found


def _unlabelled(run: Header, settings: dict[str, Any]) -> dict[str, tuple[object, object]]:
    """By a setting's name: the runs that are expected to share a value, and this run's value."""
    player, model, prompt = run.player, settings["model"], settings.get("prompt")
    return {
        "endpoint": (model, player.endpoint),
        "revision": (model, player.revision),
        "wording": (model, player.wording),
        "graph": (run.suite, run.graph[:6]),
        "prompt": ((prompt, settings.get("answer")), f"{prompt}-{digest(player.prompt)[:6]}"),
    }
