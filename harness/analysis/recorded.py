"""Games that were played elsewhere, replayed under the rules into ordinary episodes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from harness.episode import record_episode, record_step
from harness.game import Game
from harness.graph import Distances, DistancesTo
from harness.records import Episode, Rules, Step, Task
from harness.suites import Suite

BACK = -1  # among the clicks
OPEN_RULES = Rules(max_steps=1_000_000, max_links=None)
NO_SPLIT = "recorded"  # for a pair that is in none of the suite's splits


class Recording(NamedTuple):
    """Pages by id. A click is the page that it leads to, or `BACK`."""

    source: int
    target: int
    clicks: tuple[int, ...]


class Replayer:
    def __init__(self, suite: Suite) -> None:
        self.suite = suite
        self.graph = suite.graph
        self.distances = Distances(suite.graph)
        self._places: dict[int, dict[int, int]] = {}
        self._offers: dict[int, list[str]] = {}
        self._steps: dict[tuple[int, int, int | None], Step] = {}

    def places(self, page: int) -> dict[int, int]:
        """The place of each of a page's links under the open rules, from 1."""
        if page not in self._places:
            links = self.graph.links.of(page).tolist()
            self._places[page] = {link: place for place, link in enumerate(links, 1)}
        return self._places[page]

    def fault(self, game: Recording) -> str | None:
        """What makes the clicks impossible. The graph keeps no self-links, so any page may have one."""
        titles, trail = self.graph.titles, [game.source]
        for click in game.clicks:
            page = trail[-1]
            if page == game.target:
                return f"Its path goes on after the target, {titles[page]!r}."
            if click == BACK:
                trail.pop()
                if not trail:
                    return "A back-click has no page to go back to."
            elif click == page or click in self.places(page):
                trail.append(click)
            else:
                return f"{titles[page]!r} has no link to {titles[click]!r}."
        return None

    def unreachable(self, games: Iterable[Recording]) -> set[tuple[int, int]]:
        """The sources and targets among them that no path joins."""
        pairs = {(game.source, game.target) for game in games}
        far = self.distances.to_each(target for _, target in pairs)
        return {(source, target) for source, target in pairs if far[target][source] < 0}

    def episodes(self, games: Sequence[Recording]) -> Iterator[Episode]:
        """Of games without a fault, whose target can be reached. One that ends short of it gave up."""
        far = self.distances.to_each(game.target for game in games)
        starts: dict[tuple[int, int], tuple[Game, str, Task]] = {}
        replayed: dict[Recording, Episode] = {}  # many people take the very same path
        trials: Counter[tuple[int, int]] = Counter()
        for recording in games:
            pair = (recording.source, recording.target)
            if pair not in starts:
                starts[pair] = self._start(*pair, far[recording.target])
            if recording not in replayed:
                replayed[recording] = self._replay(*starts[pair], recording.clicks)
            episode = replayed[recording]
            yield episode.but(trial=trials[pair]) if trials[pair] else episode
            trials[pair] += 1

    def _start(self, source: int, target: int, far: DistancesTo) -> tuple[Game, str, Task]:
        titles = (self.graph.titles[source], self.graph.titles[target])
        split, task_id = self._names.get(titles, (NO_SPLIT, " -> ".join(titles)))
        task = Task(id=task_id, source=titles[0], target=titles[1], shortest=int(far[source]))
        return Game.start(self.graph, OPEN_RULES, task, far), split, task

    @cached_property
    def _names(self) -> dict[tuple[str, str], tuple[str, str]]:
        splits = self.suite.info.splits
        return {(t.source, t.target): (split, t.id) for split in splits for t in self.suite.tasks(split)}

    def _replay(self, game: Game, split: str, task: Task, clicks: Sequence[int]) -> Episode:
        steps = []
        for click in clicks:
            choice = self.places(game.page).get(click)
            after = game.follow(choice) if choice else game.back() if click == BACK else game.stay()
            steps.append(self._step(game, after, click, choice))
            game = after
        if game.outcome == "reached":
            return record_episode(game, split, task, "reached", steps)
        return record_episode(game, split, task, "gave_up", [*steps, self._step(game, game, game.page, None)])

    def _step(self, before: Game, after: Game, click: int, choice: int | None) -> Step:
        """Most clicks recur in many games, which then share one record."""
        key = (before.page, click, after.distance)
        if key not in self._steps:
            if before.page not in self._offers:
                self._offers[before.page] = self.graph.titles.of(before.offer)
            step = record_step(before, after, choice, self._offers[before.page])
            self._steps[key] = step.but(kind="back") if click == BACK else step
        return self._steps[key]
