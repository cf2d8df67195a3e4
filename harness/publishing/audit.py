"""Check stored games, tasks and answers against their graph, and keep a list of what is wrong."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from harness.errors import DamagedRecordError
from harness.game.rules import Game
from harness.game.session import Session
from harness.graph import Distances, Graph
from harness.leaderboard.boards import Listing
from harness.leaderboard.folder import Mismatch, read_data
from harness.leaderboard.knowledge import knowledge
from harness.leaderboard.replays import Offer
from harness.leaderboard.shapes import Board, PublishedEpisode, PublishedProbe
from harness.publishing.graphs import Graphs, NoGraphError, built_in_name
from harness.publishing.identity import check_identity, check_label
from harness.publishing.quick import QuickReplay
from harness.publishing.replay import check_answer, check_task, replay, with_distances
from harness.publishing.sent import Sent
from harness.records import (
    FORMAT,
    Episode,
    Extent,
    Key,
    Probe,
    ProbeAnswer,
    Puzzles,
    Rules,
    Run,
    SplitPlan,
    Task,
)
from harness.suites import catalog, editions
from harness.suites.pairs import sample_pairs

LONGEST_PROBLEM = 1000  # characters


class EnoughError(Exception):
    """Ends the checking: a hostile file can hold any number of faults."""


@dataclass
class Audit:
    """What has been checked so far, and what was wrong with it."""

    graphs: Graphs
    graph_needed: bool = True
    """Without it, games whose graph is elsewhere are counted but not replayed."""
    most_problems: int = 200
    problems: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    views_ahead: list[str] = field(default_factory=list)
    """Those that show the leaderboard of an unfinished publish, and not leaderboard.json."""
    _sound_tasks: set[tuple[str, Task]] = field(default_factory=set)
    _quick: dict[str, QuickReplay] = field(default_factory=dict)

    def at(self, place: object, game: Episode | None = None) -> "_Place":
        """A record that is wrong or damaged is a finding. One that can't be checked here is not."""
        return _Place(self, place, game)

    def fault(self, text: str) -> None:
        half = LONGEST_PROBLEM // 2
        self.problems.append(text if len(text) <= LONGEST_PROBLEM else f"{text[:half]}...{text[-half:]}")
        if len(self.problems) >= self.most_problems:
            raise EnoughError

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def games(
        self, run: Run, episodes: Iterable[Episode], place: object, published: bool = False
    ) -> Iterator[tuple[Episode, list[Offer]]]:
        """Each sound game, with the offer at each of its steps. Raises if the run itself is wrong."""
        check_identity(run)
        tasks = {(split, task.id): task for split, plan in run.splits.items() for task in plan.tasks}
        distances = self.distances(run.graph, run.suite, run.suite_folder)
        with_text = self.with_text(run) if run.rules.text and distances and not published else None
        rules = run.rules if with_text else run.rules.but(text=0)
        lacks_text = rules != run.rules
        seen: set[Key] = set()
        checked = None  # the last task
        if distances:
            self._quick.setdefault(run.graph, QuickReplay(distances.graph))
            _find_ahead(distances, tasks.values())
        pairs = with_distances(episodes, distances) if distances else ((e, None) for e in episodes)
        for episode, to_target in pairs:
            offers: list[Offer] | None = None
            with self.at(place, episode):
                if (key := episode.key) in seen:
                    raise Mismatch("this game is there twice")
                if (task := tasks.get((episode.split, episode.task_id))) is None:
                    raise Mismatch(f"the split {episode.split!r} has no such task")
                seen.add(key)
                if distances is None:
                    offers = []
                else:
                    if task is not checked or episode.target != task.target:
                        check_task(distances.graph, task, to_target)
                        self._sound_tasks.add((run.graph, checked := task))
                    assert to_target is not None
                    graph = with_text or distances.graph
                    start = Game.start(graph, rules, task, to_target, run.seed, episode.trial)
                    if run.player.kind != "llm":
                        offers = self._quick[run.graph].offers(start, task, episode)
                    if offers is None:
                        sent = Sent(run.player, episode.version > 1 and not published, lacks_text)
                        offers = replay(Session(start, episode.split, task), episode, run.player, sent)
                    self.counts["games"] += 1
                    self.counts["steps"] += len(offers)
            if offers is not None:
                yield episode, offers
        if distances is not None:
            played = {key[:2] for key in seen}
            self._check_tasks(
                run, [task for key, task in tasks.items() if key not in played], distances, place
            )

    def distances(self, graph: str, suite: str, hint: str | None = None) -> Distances | None:
        try:
            return self.graphs.distances(graph, suite, hint)
        except NoGraphError as error:
            if self.graph_needed:
                raise
            self.note(
                f"{error} Its games were not checked, and replays list only the links that were stored."
            )
            return None

    def with_text(self, run: Run | Puzzles) -> Graph | None:
        graph = self.graphs.with_text(run.graph, run.rules.text_hash)
        if graph is None:
            self.note(
                f"The page text of {run.suite} ({run.rules.text_hash!s:.12}) is not on this machine, or has "
                "changed. The moves were checked, but not the prompts."
            )
        return graph

    def _check_tasks(self, run: Run, tasks: Sequence[Task], distances: Distances, place: object) -> None:
        unchecked = (task for task in tasks if (run.graph, task) not in self._sound_tasks)
        for task, to_target in with_distances(unchecked, distances):
            with self.at(f"{place}, {task.id}"):
                check_task(distances.graph, task, to_target)
                self._sound_tasks.add((run.graph, task))

    def answers(self, probe: Probe, answers: Sequence[ProbeAnswer], place: object) -> None:
        if len({answer.id for answer in answers}) != len(answers) or len(answers) != probe.size:
            distinct = len({answer.id for answer in answers})
            raise Mismatch(f"it has {len(answers)} answers to {distinct} of its {probe.size} questions")
        if probe.hash != probe.rehashed().hash:
            raise Mismatch("its hash is not that of its graph, player and seed")
        check_label(probe)
        if distances := self.distances(probe.graph, probe.suite, probe.suite_folder):
            sample = {pair.id: pair for pair in sample_pairs(distances.graph, probe.size, probe.seed)}
            for answer, to_target in with_distances(answers, distances):
                with self.at(f"{place}, {answer.id}"):
                    check_answer(distances.graph, answer, to_target)
                    if answer.but(version=FORMAT, answer=None, replies=(), lost_calls=0) != sample.get(
                        answer.id
                    ):
                        raise Mismatch("this is not the pair that the seed draws")
                    self.counts.update(answers=1)

    def listed_games(
        self, listing: Listing, folder: Path, version: int = FORMAT
    ) -> Iterator[tuple[Episode, list[Offer]]]:
        """As `games`, for those of a leaderboard, which holds what was asked for and nothing else.

        All are checked, but only those within its limit come out.
        """
        entry, place = listing.entry, folder / listing.entry.games.path
        with self.at(f"{entry.label}, {entry.split}"):
            if not entry.games.rows:
                raise Mismatch("it lists no game")
            tasks = tuple(read_data(Task, folder, listing.tasks))
            extent = entry.model_dump(include=set(Extent.model_fields))
            plan = SplitPlan(**extent, protocol=listing.protocol, tasks=tasks)
            run = Run(
                **entry.model_dump(include={"hash", "label", "suite", "seed", "date"}),
                graph=listing.graph,
                rules=listing.rules,
                player=listing.player,
                splits={entry.split: plan},
            )
            places = {(entry.split, task.id): number for number, task in enumerate(tasks)}
            seen: set[Key] = set()

            def episodes() -> Iterator[Episode]:
                try:
                    for episode in read_data(PublishedEpisode, folder, entry.games):
                        if episode.version > version:
                            raise Mismatch(
                                f"its games have format {episode.version}, but it claims format {version}"
                            )
                        with self.at(place, episode):
                            if episode.trial >= plan.trials_at(places.get(episode.key[:2], plan.limit)):
                                raise Mismatch("it is not among the games asked for")
                            seen.add(episode.key)
                            if (episode.model, episode.run) != (entry.label, entry.hash):
                                raise Mismatch(f"it is a game of another run, of {episode.model}")
                        yield episode
                except Mismatch:
                    if seen and entry.games.rows >= entry.size:
                        self.missing(run, seen, place)
                    raise

            counts, counted, before = listing.counts(folder), 0, len(self.problems)
            for episode, offers in self.games(run, episodes(), place, published=True):
                if counts(episode):
                    counted += 1
                    yield episode, offers
            if entry.counted != (right := listing.limit and counted) and len(self.problems) == before:
                raise Mismatch(f"counted is {entry.counted}, but should be {right}")
            self.compare_tasks(run)

    def missing(self, run: Run, seen: set[Key], place: object, fix: str = "") -> None:
        """`seen` are among the games asked for. The others are counted, since they may be too many to list."""
        if count := sum(plan.size for plan in run.splits.values()) - len(seen):
            keys = (key for split, plan in run.splits.items() for key in plan.keys(split) if key not in seen)
            some = ", ".join(f"{task_id} (trial {trial})" for _, task_id, trial in islice(keys, 3))
            games = "1 game is" if count == 1 else f"{count:,} games are"
            self.fault(f"{place}: {games} missing: {some}{', ...' * (count > 3)}.{fix}")

    def compare_tasks(self, run: Run) -> None:
        """Easier tasks or rules under a known name are no fault in the records, but a reader should know."""
        name = built_in_name(run.suite) or run.suite
        for split, plan in run.splits.items():
            own = self.graphs.are_own(run.suite, split, run.graph, plan.tasks)
            if own is None:
                self.note(
                    f"The suite {run.suite} was not found, so it is unchecked that the tasks are its own. "
                    "If you have it, give its folder with --suite."
                )
            elif not own:
                self.note(f"The tasks of {split!r} ({len(plan.tasks):,}) are not one of {name}'s own splits.")
        self.compare_suite(run, "games")

    def compare_suite(self, run: Run | Puzzles, items: str) -> None:
        name = built_in_name(run.suite) or run.suite
        if suite := self.graphs.suites.get(run.graph):
            if name in catalog.NAMES and name != suite.name:
                self.note(
                    f"{items.capitalize()} that are listed under {run.suite} were played on the graph of {suite.name}."
                )
            elif name == suite.name and run.rules != suite.info.rules:
                changes = ", ".join(_changes(run.rules, suite.info.rules))
                self.note(f"Some {items} were not played by {suite.name}'s own rules: {changes}.")

    def with_origin(self, board: Board, folder: Path, stated: bool | None) -> Board:
        """Says whether its tasks are the suite's own. Where the suite is not here to say, `stated` stands."""
        own = self.graphs.are_own(
            board.suite, board.split, board.graph, list(read_data(Task, folder, board.tasks))
        )
        return board.but(
            own_tasks=stated if own is None else own,
            built_in=board.suite in catalog.NAMES,
            edition=editions.edition_of(board.graph, board.rules, board.protocol) if own else None,
        )

    def listed_probe(self, published: PublishedProbe, folder: Path) -> PublishedProbe:
        """With its score worked out again."""
        place = f"The probe of {published.probe.label}"
        with self.at(place):
            answers = list(read_data(ProbeAnswer, folder, published.answers))
            self.answers(published.probe, answers, place)
            return published.but(knowledge=knowledge(answers))
        return published


@dataclass(slots=True)
class _Place:
    """A class, since a generator and the words of a place would cost as much as a step of each game."""

    audit: Audit
    place: object
    game: Episode | None

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        if error is None or not isinstance(error, Mismatch | DamagedRecordError | OverflowError):
            return False
        place = f"{self.place}, {self.game.task_id}, trial {self.game.trial}" if self.game else self.place
        cause = "a number is too large to be true" if isinstance(error, OverflowError) else error
        self.audit.fault(str(error) if isinstance(error, DamagedRecordError) else f"{place}: {cause}.")
        return True


def _changes(rules: Rules, own: Rules) -> Iterator[str]:
    for name, value in rules:
        usual = getattr(own, name)
        if name == "text_hash":
            if value != usual and rules.text == own.text:
                yield "another text of the pages"
        elif value != usual:
            unset = "all" if name == "max_links" else "any"
            played, meant = (unset if each is None else str(each).lower() for each in (value, usual))
            yield f"{name} {played} instead of {meant}"


def _find_ahead(distances: Distances, tasks: Iterable[Task]) -> None:
    """A task's trials follow one another, so the games' own order would search for few targets at a time."""
    targets = (distances.graph.titles.find(task.target) for task in tasks)
    distances.to_each(islice((page for page in targets if page is not None), distances.capacity))
