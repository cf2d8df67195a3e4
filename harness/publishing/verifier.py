"""The one verifier. It replays stored games, puzzles and probes against their graph, and lists what is wrong."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from harness.errors import DamagedRecordError, InputError, VerificationError
from harness.graph import Distances
from harness.leaderboard.boards import Listing
from harness.leaderboard.folder import read_data
from harness.leaderboard.formats import counted, differing_rules, rule_values
from harness.leaderboard.replays import Offer, Piece, ReplayWriter
from harness.leaderboard.shapes import DataFile
from harness.publishing.graphs import Graphs, NoGraphError, built_in_name
from harness.publishing.identity import check_identity
from harness.records import FORMAT, Episode, Finished, Header, Key, Probe, Puzzles, Run
from harness.store.folders import RunFolder
from harness.store.kinds import kind_of, new_tally
from harness.store.parts import AnyPart
from harness.suites import catalog
from harness.work.base import Work
from harness.work.games import Games
from harness.work.probe import Probing
from harness.work.prompt_check import PromptCheck
from harness.work.puzzles import Puzzling

LONGEST_PROBLEM = 1000  # characters
WORKS: dict[type[Header], type[Work[Any, Any]]] = {Run: Games, Puzzles: Puzzling, Probe: Probing}


class TooManyProblemsError(Exception):
    """Ends the checking, since a hostile file can hold any number of faults."""


class Verifier:
    """Checks runs, and keeps its findings: `problems` are faults, and `notes` are what a reader should know."""

    def __init__(self, graphs: Graphs, needs_graph: bool = True, most_problems: int = 200) -> None:
        """Unless it `needs_graph`, records whose graph is elsewhere are counted but not replayed."""
        self.graphs, self._needs_graph, self.most_problems = graphs, needs_graph, most_problems
        self.problems: list[str] = []
        self.notes: list[str] = []
        self.counts: Counter[str] = Counter()
        """What has been replayed, by the word for one."""
        self.pieces: dict[str, list[Piece]] = {}
        """The site's replays, by the path of the games that they show."""
        self._sound_splits: set[str] = set()

    @contextmanager
    def at(self, place: object) -> Iterator[None]:
        """Make a problem of a wrong or damaged record within the block. What can't be checked here still raises."""
        try:
            yield
        except DamagedRecordError as error:
            self.fault(str(error))
        except VerificationError as error:
            self.fault(f"{place}: {error}.")
        except OverflowError:
            self.fault(f"{place}: a number is too large to be true.")

    def fault(self, text: str) -> None:
        half = LONGEST_PROBLEM // 2
        self.problems.append(text if len(text) <= LONGEST_PROBLEM else f"{text[:half]}...{text[-half:]}")
        if len(self.problems) >= self.most_problems:
            raise TooManyProblemsError

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def check_folder(self, folder: RunFolder[Any, Any]) -> None:
        """Check a run as its command left it, with the prompts that it sent."""
        with self.at(folder.path / folder.kind.header_file):
            seen: set[Key] = set()
            for _ in self._replayed(folder.run, folder.records(), folder.path, seen, published=False):
                pass
            asked = folder.run.asked()
            if extra := sum(key not in asked for key in seen):
                self.note(
                    f"{folder.path} has {extra:,} games beyond its --limit or --trials. No score counts them."
                )
            self._check_complete(
                folder.run, seen, folder.path, " If the run was stopped, its command resumes it."
            )

    def check_part(
        self, part: AnyPart, limit: int | None, version: int = FORMAT, replays: Path | None = None
    ) -> Listing:
        """Check a part of a leaderboard, and score what its `limit` leaves in. `replays` gets the site's pieces."""
        run, data, place = part.run, part.source, part.records_path
        assert isinstance(data, DataFile)
        asked, ranked = run.asked(), run.first(limit).asked()
        tally, writer, seen = new_tally(run.first(limit)), ReplayWriter(replays), set[Key]()
        with self.at(f"{run.label}, {run.split}"):
            if not data.rows:
                raise VerificationError(f"it lists no {part.kind.item}")
            records = read_data(part.kind.published, part.folder, data)
            for record, offers in self._replayed(run, records, place, seen, published=True):
                with self.at(_place_of(record, place)):
                    _check_belongs(record, run, record.key in asked, version)
                    if record.key in ranked:
                        tally.add(record)
                    if record.key in ranked and isinstance(record, Episode):
                        writer.add(record, offers)
        if seen and (data.rows >= asked.size or not isinstance(run, Run)):  # Only games may be partial.
            self._check_complete(run, seen, place)
        if isinstance(run, Run):
            self.pieces[data.path] = writer.finish()
        return Listing(run, data, part.tasks, tally, self.graphs.origin(run, part.own_tasks))

    def _replayed(
        self, run: Header, records: Iterable[Finished], place: Path, seen: set[Key], published: bool
    ) -> Iterator[tuple[Finished, list[Offer]]]:
        """Each sound record, with the offer at each step of a game. `seen` gets the key of every record."""
        check_identity(run)
        work = self._work_of(run, with_text=not published)
        lacks_text = work is not None and work.rules != getattr(run, "rules", work.rules)
        for record in records:
            offers = None
            with self.at(_place_of(record, place)):
                if record.key in seen:
                    raise VerificationError(f"this {kind_of(run).item} is there twice")
                seen.add(record.key)
                has_calls = not published and (record.version > 1 or isinstance(run, Puzzles))
                prompts = PromptCheck(run.player, has_calls, lacks_text)
                offers = self._replay(work, record, prompts) if work else []
            if offers is not None:
                yield record, offers
        self._note_origin(run)

    def _replay(self, work: Work[Any, Any], record: Finished, prompts: PromptCheck) -> list[Offer]:
        if record.key[:2] not in work.tasks:
            raise VerificationError(f"the split {record.key[0]!r} has no such task")
        offers = work.item(record.key).check(work.graph, record, prompts)
        self.counts.update({work.kind.item: 1, "step": len(getattr(record, "steps", ()))})
        return offers

    def _work_of(self, run: Any, with_text: bool) -> Work[Any, Any] | None:
        """The work of a stored run, with all the tasks of its splits. None if its graph is elsewhere."""
        try:
            distances = self.graphs.distances(run.graph, run.suite, run.suite_folder)
        except NoGraphError as error:
            if self._needs_graph:
                raise
            self.note(
                f"{error} Its games were not checked, and replays list only the links that were stored."
            )
            return None
        graph = None
        if not isinstance(run, Probe) and run.rules.text:
            graph = self.graphs.with_text(run.graph, run.rules.text_hash) if with_text else None
            if with_text and graph is None:
                self.note(
                    f"The page text of {run.suite} ({run.rules.text_hash!s:.12}) is not on this machine, or has "
                    "changed. The moves were checked, but not the prompts."
                )
            run = run if graph else run.replace(rules=run.rules.replace(text=0))
        if isinstance(run, Run):
            run = run.replace(
                splits={name: plan.replace(limit=len(plan.tasks)) for name, plan in run.splits.items()}
            )
            self._check_tasks(run, distances)
        try:
            return WORKS[type(run)](run, distances, graph)
        except InputError:
            raise VerificationError(f"no such {kind_of(run).item}s can be drawn on this graph") from None

    def _check_tasks(self, run: Run, distances: Distances) -> None:
        """Check each task's shortest path, also where it was not played."""
        graph = distances.graph
        for plan in (plan for plan in run.splits.values() if plan.protocol not in self._sound_splits):
            for task in plan.tasks:
                for page in (page for page in (task.source, task.target) if graph.titles.find(page) is None):
                    raise VerificationError(f"{task.id}: the graph has no page {page!r}")
            for batch in distances.batches(plan.tasks, lambda task: task.target):
                for task, to_target in batch:
                    shortest = int(to_target[graph.page(task.source)])
                    if shortest != task.shortest:
                        found = "no path" if shortest < 1 else shortest
                        raise VerificationError(
                            f"{task.id}: shortest is {task.shortest}, but the graph gives {found}"
                        )
            self._sound_splits.add(plan.protocol)

    def _check_complete(self, run: Header, seen: set[Key], place: Path, fix: str = "") -> None:
        asked, item = run.asked(), kind_of(run).item
        count = asked.size - len(asked.among(seen))
        if count:
            some = [_name_of(key, run) for key in islice((key for key in asked if key not in seen), 3)]
            missing = counted(count, f"{item} is", f"{item}s are")
            self.fault(
                f"{place}: {missing} missing: {', '.join(some if count <= 3 else [*some, '...'])}.{fix}"
            )

    def _note_origin(self, run: Header) -> None:
        """Easier tasks or rules under a known name are no fault in the records, but a reader should know."""
        name, items = built_in_name(run.suite) or run.suite, f"{kind_of(run).item}s"
        for split, plan in run.splits.items() if isinstance(run, Run) else ():
            own = self.graphs.are_own(run.suite, split, run.graph, plan.tasks)
            if own is None:
                self.note(
                    f"The suite {run.suite} was not found, so it is unchecked that the tasks are its own. "
                    "If you have it, give its folder with --suite."
                )
            elif not own:
                tasks = counted(len(plan.tasks), "task")
                self.note(
                    f"The list of {tasks} under {split!r} differs from {name}'s own split of that name."
                )
        suite = self.graphs.suites.get(run.graph)
        if suite and name in catalog.NAMES and name != suite.name:
            self.note(
                f"{items.title()} that are listed under {run.suite} were played on the graph of {suite.name}."
            )
        elif (
            suite and name == suite.name and isinstance(run, Run | Puzzles) and run.rules != suite.info.rules
        ):
            own_rules, changed = rule_values(suite.info.rules), differing_rules(run.rules, suite.info.rules)
            changes = ", ".join(
                f"{rule} {value} instead of {own_rules[rule]}" for rule, value in changed.items()
            )
            self.note(f"Some {items} were not played by {suite.name}'s own rules: {changes}.")


def _check_belongs(record: Finished, run: Header, is_asked: bool, version: int) -> None:
    """Check that a leaderboard's record is one of this run's. A probe's answers do not name their run."""
    item, model = kind_of(run).item, getattr(record, "model", run.label)
    if record.version > version:
        raise VerificationError(
            f"it has format {record.version}, but the leaderboard claims format {version}"
        )
    if not is_asked:
        raise VerificationError(f"it is not among the {item}s asked for")
    if (model, getattr(record, "run", run.hash)) != (run.label, run.hash):
        raise VerificationError(f"it is a {item} of another run, of {model}")


def _name_of(key: Key, run: Header) -> str:
    return f"{key[1]} (trial {key[2]})" if isinstance(run, Run) else key[1]


def _place_of(record: Finished, file: Path) -> str:
    return (
        f"{file}, {record.task_id}, trial {record.trial}"
        if isinstance(record, Episode)
        else f"{file}, {record.id}"
    )
