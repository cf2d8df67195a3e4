"""Games that were played elsewhere, replayed under the rules into ordinary episodes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from harness.game.rules import Game
from harness.game.session import Action, Follow, GiveUp, Move, Session
from harness.graph import Distances, DistancesTo, Graph
from harness.records import Episode, Rules, Step, Task

BACK = -1  # among the clicks
OPEN_RULES = Rules(max_steps=1_000_000, max_links=None, back=True)
NO_SPLIT = "recorded"  # for a pair that is in none of the suite's splits


class Recording(NamedTuple):
    """A game as page ids. A click is the page that it leads to, or `BACK`."""

    source: int
    target: int
    clicks: tuple[int, ...]


class Replayer:
    """Turns recordings into episodes. A game whose pair is in `splits` gets that task's name."""

    def __init__(self, graph: Graph, splits: Mapping[str, Sequence[Task]]) -> None:
        self.graph, self.distances = graph, Distances(graph)
        self._names = {(t.source, t.target): (split, t.id) for split, tasks in splits.items() for t in tasks}
        self._places: dict[int, dict[int, int]] = {}
        self._steps: dict[tuple[int, Action, int | None], Step] = {}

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
        distances = self.distances.to_each(target for _, target in pairs)
        return {(source, target) for source, target in pairs if distances[target][source] < 0}

    def episodes(self, games: Sequence[Recording]) -> Iterator[Episode]:
        """The episodes of games that have no fault and a reachable target. One that ends short of it gave up."""
        distances = self.distances.to_each(game.target for game in games)
        replayed: dict[Recording, Episode] = {}  # many people take the very same path
        trials: Counter[tuple[int, int]] = Counter()
        for recording in games:
            if recording not in replayed:
                replayed[recording] = self._replay(recording, distances[recording.target])
            pair = (recording.source, recording.target)
            yield replayed[recording].replace(trial=trials[pair])
            trials[pair] += 1

    def _replay(self, recording: Recording, distances: DistancesTo) -> Episode:
        source, target = self.graph.titles[recording.source], self.graph.titles[recording.target]
        split, task_id = self._names.get((source, target), (NO_SPLIT, f"{source} -> {target}"))
        task = Task(id=task_id, source=source, target=target, shortest=int(distances[recording.source]))
        session = Session(Game.start(self.graph, OPEN_RULES, task, distances), split, task)
        for click in recording.clicks:
            choice = self.places(session.game.page).get(click)
            if choice:
                session.act(Follow(choice))
            else:
                session.act("back" if click == BACK else "stay")
        if session.outcome != "reached":
            session.act(GiveUp("gave_up"))
        return session.episode([self._step(session, move) for move in session.moves])

    def _step(self, session: Session, move: Move) -> Step:
        """The record of a move. Most clicks recur in many games, which then share one."""
        key = (move.page, move.action, move.distance)
        if key not in self._steps:
            self._steps[key] = session.step_of(move)
        return self._steps[key]
