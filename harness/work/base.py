"""What the engine and the verifier need from a kind of work."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Generic, Protocol

from harness.calls.asking import Model
from harness.graph import Distances, DistancesTo, Graph
from harness.graph.distances import BATCH
from harness.leaderboard.replays import Offer
from harness.players.base import Player
from harness.players.ready import ReadyPlayer
from harness.providers.prices import Prices
from harness.records import Finished, Key, Rules
from harness.store.kinds import H, Kind, R, kind_of
from harness.work.prompt_check import PromptCheck


class Item(Protocol):
    """One game, puzzle or pair, with all that it needs. It may be sent to another machine."""

    @property
    def key(self) -> Key: ...

    async def do(self, graph: Graph, player: Player, model: Model | None) -> Finished: ...

    def check(self, graph: Graph, record: Any, prompts: PromptCheck) -> list[Offer]:
        """Replay a stored record of this item, and give the links on offer at each step of a game.

        Raises `VerificationError` at the first thing that can't have happened.
        """


class Work(ABC, Generic[H, R]):
    """The items that a header asks for, on their graph. It is the same for every player."""

    def __init__(self, run: H, distances: Distances, graph: Graph | None = None) -> None:
        """`graph` is the one with the pages' text, where that of `distances` may lack it."""
        self.run, self.distances, self.graph = run, distances, graph or distances.graph
        self.kind: Kind[H, R] = kind_of(run)
        self.rules: Rules = getattr(run, "rules", Rules())
        self.asked = run.asked()
        self.tasks = dict(zip(self.asked.trials, self.find_tasks(), strict=True))
        """By split and id, in the order of play."""
        self._places = {name: place for place, name in enumerate(self.tasks)}
        self._targets = [task.target for task in self.tasks.values()]

    @abstractmethod
    def find_tasks(self) -> Iterable[Any]:
        """Each task that the header asks for, in its order. A task has an `id`, a `source` and a `target`."""

    @abstractmethod
    def item(self, key: Key) -> Item:
        """It may have to search the graph, so the engine calls it in a thread."""

    @abstractmethod
    def header(self, player: ReadyPlayer) -> H:
        """The run of this player. Raises `InputError` for a player that can't do this work."""
        constraint = player.provider.constraint if player.provider else None
        price = Prices(player.provider).own if player.provider else None
        return self.run.replace(
            label=player.label, player=player.info, constraint=constraint, price=price
        ).rehashed()

    def items(self, keys: Iterable[Key]) -> Iterator[list[Item]]:
        """The items in batches."""
        remaining = iter(keys)
        while batch := [self.item(key) for key in islice(remaining, BATCH)]:
            yield batch

    def distances_for(self, key: Key) -> DistancesTo:
        """The distances to an item's target. One search finds those of the tasks after it too."""
        place = self._places[key[:2]]
        target = self.graph.page(self._targets[place])
        if self.distances.known(target) is None:
            self.distances.to_each(map(self.graph.page, self._targets[place : place + BATCH]))
        return self.distances.to(target)

    def describe(self, key: Key) -> str:
        task = self.tasks[key[:2]]
        return f"{task.id}: {task.source} -> {task.target}"

    def steps(self, key: Key) -> tuple[int, int]:
        """The fewest decisions that an item may take, and the most."""
        return 1, 1

    def told_once(self, key: Key) -> int:
        """The characters of an item's first prompt that the later ones of a conversation leave out."""
        return 0

    def extra_titles(self) -> int:
        """How many more titles a later prompt may hold than a first one."""
        return 0
