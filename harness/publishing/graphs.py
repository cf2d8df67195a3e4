"""The suites on this machine: the graph of a record, and whether its tasks are its suite's own."""

import re
import unicodedata
from collections.abc import Sequence

from harness.errors import InputError
from harness.graph import Distances, Graph
from harness.graph.text import text_hash
from harness.leaderboard.boards import Origin
from harness.records import Header, Run, Task
from harness.suites import Suite, catalog, editions


class NoGraphError(InputError):
    """The graph of a record is not on this machine."""


class Graphs:
    """Finds graphs by their hash, among the suites given and then those installed. Never downloads."""

    def __init__(self, suites: Sequence[str] = ()) -> None:
        self.unused = {name: _on_this_machine(name) for name in suites}
        self.suites: dict[str, Suite] = {}
        self._given = list(self.unused.values())
        self._hinted: set[Suite] = set()  # Several may share a graph.
        self._distances: dict[str, Distances] = {}

    def find(self, graph: str, hint: str | None = None) -> Suite | None:
        if hint is not None and (hinted := catalog.find_by_graph(graph, hint)):
            self._hinted.add(hinted)
        if graph not in self.suites:
            given = [self.unused.pop(name) for name, s in list(self.unused.items()) if s.info.graph == graph]
            if suite := given[0] if given else catalog.find_by_graph(graph, hint):
                suite.graph.check()
                suite.graph.titles.hold()
                self.suites[graph], self._distances[graph] = suite, Distances(suite.graph)
        return self.suites.get(graph)

    def distances(self, graph: str, name: str, hint: str | None = None) -> Distances:
        if self.find(graph, hint) is None:
            fetchable = name in catalog.INSTALLERS and not catalog.installed(name)
            fix = f"Run `harness suite fetch {name}`" if fetchable else "Give its folder with --suite DIR"
            raise NoGraphError(f"The graph of {name} ({graph[:12]}) is not on this machine. {fix}.")
        return self._distances[graph]

    def with_text(self, graph: str, text: str | None) -> Graph | None:
        """The graph with this text. Suites that share a graph may differ in it. Call `find` first."""
        for suite in (*self._given, *self._hinted, catalog.find_by_graph(graph)):
            if suite and suite.info.graph == graph and text_hash(suite.graph) == text:
                suite.graph.check()
                return suite.graph
        return None

    def refuse_unused(self) -> None:
        for name in self.unused:
            raise InputError(f"None of these games was played on the graph of {name}. Check --suite.")

    def origin(self, part: Header, stated: bool | None = None) -> Origin:
        """Where a part's tasks come from. If its suite is not here to say, what a leaderboard has `stated` stands."""
        is_built_in = part.suite in catalog.NAMES
        if not isinstance(part, Run):
            return Origin(is_built_in and catalog.shipped_info(part.suite).graph in (None, part.graph))
        own = self.are_own(part.suite, part.split, part.graph, part.plan.tasks)
        edition = editions.edition_of(part.graph, part.rules, part.protocol) if own else None
        return Origin(is_built_in, stated if own is None else own, edition)

    def are_own(self, suite: str, split: str, graph: str, tasks: Sequence[Task]) -> bool | None:
        """Whether the suite of that name has exactly these tasks in that split. None if it is not here."""
        if (name := built_in_name(suite)) is None:
            given, hinted = (
                [each for each in suites if (each.name, each.info.graph) == (suite, graph)]
                for suites in (self._given, self._hinted)
            )
            alike = given or hinted
            found = (split in each.info.splits and each.tasks(split) == list(tasks) for each in alike)
            return any(found) if alike else None
        if built_in := catalog.built_in_split(graph, tasks):
            return (built_in.suite, built_in.split) == (suite, split)
        on_graph = self.suites.get(graph)
        is_another = suite != name or (on_graph is not None and on_graph.name != name)
        return False if is_another or catalog.with_tasks(name) else None


def built_in_name(suite: str) -> str | None:
    """The built-in suite that a reader would take this name for, such as foldoc for FOLDOC."""
    return next((name for name in catalog.NAMES if _letters(name) == _letters(suite)), None)


def _letters(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", unicodedata.normalize("NFKD", name.partition("@")[0]).casefold())


def _on_this_machine(name: str) -> Suite:
    if name in catalog.NAMES and catalog.installed(name) is None:
        raise InputError(f"{name} is not installed. Run `harness suite fetch {name}` first.")
    return catalog.open_suite(name)
