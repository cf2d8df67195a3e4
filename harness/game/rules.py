"""The rules, pure and written once. Runs, replays, imported games and the RL environment all use them."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.game.invented import invented_title
from harness.graph import UNREACHABLE, DistancesTo, Graph
from harness.graph.store import Pages
from harness.graph.text import read_text
from harness.records import Outcome, Rules, Task

LOOP_VISITS = 3  # under stop_on_loop, this visit to a page ends the game


class Chance(NamedTuple):
    """All chance in an episode. It is a hash, not a generator, so that old runs verify for ever."""

    seed: int
    task_id: str
    trial: int

    def words(self, step: int, purpose: str, count: int) -> NDArray[np.uint64]:
        """SHAKE-256 of "seed:task:trial:step:purpose", read as little-endian 64-bit numbers."""
        text = f"{self.seed}:{self.task_id}:{self.trial}:{step}:{purpose}"
        return np.frombuffer(hashlib.shake_256(text.encode()).digest(8 * count), "<u8")

    def fraction(self, step: int, purpose: str) -> float:
        """Uniform in [0, 1), from the first word."""
        return (int(self.words(step, purpose, 1)[0]) >> 11) / (1 << 53)

    def call_seed(self, step: int, call: int) -> int:
        """For a provider that samples. Small enough for every API, with room to add the re-asks."""
        return int(self.fraction(step, f"call{call}") * (1 << 30))


class Loops(NamedTuple):
    """How often a path returns to a page."""

    revisits: int
    first_loop_step: int | None
    most_visits: int


def loops(path: Sequence[Any]) -> Loops:
    visits: dict[Any, int] = {}
    first = None
    for step, page in enumerate(path):
        if first is None and page in visits:
            first = step
        visits[page] = visits.get(page, 0) + 1
    return Loops(len(path) - len(visits), first, max(visits.values()))


@dataclass(frozen=True, slots=True)
class Setup:
    """What stays the same for a whole episode."""

    graph: Graph
    rules: Rules
    target: int
    distances: DistancesTo
    chance: Chance
    _invented: dict[int, str] = field(default_factory=dict, init=False, compare=False)

    def shown_title(self, page: int) -> str:
        """The title that the player sees."""
        if self.rules.titles == "real":
            return self.graph.titles[page]
        if page not in self._invented:
            self._invented[page] = invented_title(self.graph, self.chance.seed, page)
        return self._invented[page]

    def shown_titles(self, pages: Pages) -> tuple[str, ...]:
        if self.rules.titles == "real":
            return tuple(self.graph.titles.of(pages))
        return tuple(map(self.shown_title, pages.tolist()))

    def alphabetical(self, pages: Pages) -> Pages:
        """The pages in the order of their shown titles."""
        keys = [(title.casefold(), title) for title in self.shown_titles(pages)]
        return pages[sorted(range(len(keys)), key=keys.__getitem__)]

    def nearest(self, links: Pages) -> Pages:
        """The links that `max_links` leaves, in page order."""
        most = self.rules.max_links
        if most is None or len(links) <= most:
            return links
        distances = self.distances[links].astype(np.uint32)  # Unsigned, UNREACHABLE sorts last.
        return np.sort(links[distances.argsort(kind="stable")[:most]])

    def offer(self, path: tuple[int, ...]) -> Pages:
        """The links on offer at the end of `path`, in the order shown."""
        rules = self.rules
        links = self.graph.links.of(path[-1])
        if rules.max_visits is not None:
            hidden = [page for page, visits in Counter(path).items() if visits >= rules.max_visits]
            links = links[~np.isin(links, hidden)]

        kept = self.nearest(links)
        if rules.link_order == "alphabetical":
            return self.alphabetical(kept)
        if len(kept) < len(links) or rules.link_order == "shuffled":
            return kept[self.chance.words(len(path), "order", len(kept)).argsort(kind="stable")]
        return kept


class Game:
    """A position. A move returns a new one."""

    def __init__(self, setup: Setup, path: tuple[int, ...], history: tuple[int, ...] = ()) -> None:
        """`history` holds the pages that the back button leads to, the nearest last."""
        self.setup, self.path, self._history = setup, path, history
        distance = int(setup.distances[self.page])
        self.distance = None if distance == UNREACHABLE else distance
        self.offer = setup.offer(path)
        self.outcome = self._judge()

    @classmethod
    def start(
        cls, graph: Graph, rules: Rules, task: Task, distances: DistancesTo, seed: int = 0, trial: int = 0
    ) -> "Game":
        setup = Setup(graph, rules, graph.page(task.target), distances, Chance(seed, task.id, trial))
        return cls(setup, (graph.page(task.source),))

    @property
    def page(self) -> int:
        return self.path[-1]

    @property
    def step(self) -> int:
        """The number of the step to be taken next, from 1."""
        return len(self.path)

    @property
    def back_to(self) -> int | None:
        """The page that going back leads to, where that is a move."""
        return self._history[-1] if self._history and self.setup.rules.back else None

    @property
    def text(self) -> str | None:
        """The opening of the page, read from disk. None where the rules show no text."""
        rules = self.setup.rules
        return read_text(self.setup.graph, self.page, rules.text, rules.text_hash) if rules.text else None

    def follow(self, choice: int) -> "Game":
        """Take the link at place `choice` of the offer, from 1."""
        if not 1 <= choice <= len(self.offer):
            raise ValueError(f"link {choice} is not among the {len(self.offer)} on offer")
        return self._move(int(self.offer[choice - 1]), (*self._history, self.page))

    def back(self) -> "Game":
        """Go back, as a browser does. It counts as a step and as a visit, and reaches a hidden page too."""
        if not self.setup.rules.back:
            raise ValueError("the rules allow no going back")
        if not self._history:
            raise ValueError("there is no page to go back to")
        return self._move(self._history[-1], self._history[:-1])

    def stay(self) -> "Game":
        """Follow a page's link to itself, which only recorded games have. It counts as a step."""
        return self._move(self.page, (*self._history, self.page))

    def _move(self, page: int, history: tuple[int, ...]) -> "Game":
        if self.outcome is not None:
            raise ValueError(f"the game is over ({self.outcome})")
        return Game(self.setup, (*self.path, page), history)

    def _judge(self) -> Outcome | None:
        rules, path = self.setup.rules, self.path
        if self.page == self.setup.target:
            return "reached"
        if rules.stop_on_loop and path.count(self.page) >= LOOP_VISITS:
            return "loop"
        if len(path) > rules.max_steps:
            return "step_limit"
        if len(self.offer) == 0 and self.back_to is None:
            return "dead_end"
        return None
