"""Many episodes of one run, at once. A failure leaves an episode pending, never lost."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from harness import episode
from harness.calls import server_check
from harness.calls.caller import Caller, Interrupted
from harness.calls.limits import Budget, Throttle
from harness.game import Game
from harness.graph import Distances, DistancesTo
from harness.graph.distances import BATCH
from harness.players.base import Model
from harness.players.entrant import Entrant
from harness.providers.failures import FatalError
from harness.records import Episode, EpisodeKey, InputError, Run, Task
from harness.writer import RunWriter

STUCK = 3  # calls in a row without a reply


class Ticket(NamedTuple):
    """An episode that is still to be played."""

    split: str
    task: Task
    trial: int

    @property
    def key(self) -> EpisodeKey:
        return (self.split, self.task.id, self.trial)

    def start(self, run: Run, distances: Distances, known: DistancesTo | None = None) -> Game:
        graph, task = distances.graph, self.task
        to_target = distances.to(graph.page(task.target)) if known is None else known
        game = Game.start(graph, run.rules, task, to_target, run.seed, self.trial)
        if game.distance != task.shortest:
            raise InputError(
                f"Task {task.id} gives {task.shortest} as its shortest path, and the graph gives "
                f"{game.distance}. Correct the task file."
            )
        return game


def tickets(run: Run) -> Iterator[Ticket]:
    for split, plan in run.splits.items():
        for task in plan.tasks[: plan.limit]:
            for trial in range(plan.trials):
                yield Ticket(split, task, trial)


class Runner:
    def __init__(
        self, entrant: Entrant, writer: RunWriter, distances: Distances, budget: Budget, throttle: Throttle
    ) -> None:
        self.entrant, self.writer, self.distances = entrant, writer, distances
        self.concurrency = int(throttle.allowed)
        provider = entrant.provider
        self.caller = Caller(provider, writer.journal, budget, throttle) if provider else None
        self.spent_before = writer.spend()
        self.on_episode: Callable[[Episode], None] = lambda episode: None
        self._held: list[Episode] = []

    @property
    def pending(self) -> int:
        asked = sum(plan.limit * plan.trials for plan in self.writer.asked.splits.values())
        return asked - sum(tally.episodes for tally in self.writer.tallies.values())

    async def prepare(self) -> None:
        await asyncio.to_thread(self.entrant.player.prepare, self.distances.graph)
        if self.caller:
            _ = self.caller.prices.known  # the price list is slow to load, and every game would wait for it

    async def run(self) -> None:
        if self.caller is None:
            await self.play_all()
            return
        self.caller.answered = self.writer.whole.moves > 0
        with suppress(Interrupted):
            await self._check_server(self.caller)
            await self.play_all()
        if self.caller.settle():
            self._release_held()
        if self.caller.constraints["none"] * 2 > self.caller.constraints.total():
            self.writer.update(constraint="none")

    async def play(self, ticket: Ticket, game: Game) -> Episode:
        model = None
        if self.caller is not None:
            constraint = self.writer.asked.constraint or "none"
            model = Model(partial(self.caller.ask, ticket.key), constraint, ":".join(map(str, ticket.key)))
        return await episode.play(game, ticket.split, ticket.task, self.entrant.player, model)

    async def _check_server(self, caller: Caller) -> None:
        if caller.provider.check_schema and self.writer.run.check is None:
            self.writer.update(check=await server_check.check_server(caller))
            del caller.journal.accounts[server_check.KEY]
            caller.constraints.clear()
        if self.writer.run.check and self.writer.run.check.enforced is False:
            caller.schema_ignored = True
            self.writer.update(constraint="none")

    async def play_all(self) -> None:
        queue: asyncio.Queue[tuple[Ticket, DistancesTo] | None] = asyncio.Queue(BATCH // 2)
        workers = min(self.concurrency, self.pending)
        failures: list[Exception] = []

        def stopped() -> bool:
            return bool(failures or (self.caller and self.caller.stop))

        async def work() -> None:
            while item := await queue.get():
                try:
                    if not stopped():
                        ticket, known = item
                        self._finish(
                            await self.play(ticket, ticket.start(self.writer.run, self.distances, known))
                        )
                except Interrupted:
                    pass
                except Exception as error:  # the other games' calls are paid for, so let them land first
                    failures.append(error)
                    if self.caller:
                        self.caller.halt(FatalError(str(error)))
                await asyncio.sleep(0)  # a baseline never waits, and Ctrl-C needs a turn

        async with asyncio.TaskGroup() as group:
            for _ in range(workers):
                group.create_task(work())
            for batch in self._batches():
                if stopped():
                    break
                known = await asyncio.to_thread(self.distances.to_each, [target for _, target in batch])
                for ticket, target in batch:
                    await queue.put((ticket, known[target]))
            for _ in range(workers):
                await queue.put(None)
        if failures:
            raise failures[0]

    def _batches(self) -> Iterator[list[tuple[Ticket, int]]]:
        """What is left to play, with the ids of the targets, in batches that share one search."""
        batch: list[tuple[Ticket, int]] = []
        targets: set[int] = set()
        # Games whose calls kept failing go last, so that they can't keep the others from their turn.
        stuck = {key for key, account in self.writer.journal.accounts.items() if account.unanswered > STUCK}
        for late in (False, True):
            for ticket in tickets(self.writer.asked):
                if ticket.key not in self.writer.finished and (ticket.key in stuck) == late:
                    target = self.distances.graph.page(ticket.task.target)
                    if target not in targets and len(targets) == BATCH:
                        yield batch
                        batch, targets = [], set()
                    batch.append((ticket, target))
                    targets.add(target)
        yield batch

    def _finish(self, played: Episode) -> None:
        """Until the model has named one option, a `no_answer` may be a wrong setting and not a loss."""
        self._held.append(played)
        if not (self.caller and self.caller.bad_start()):
            self._release_held()

    def _release_held(self) -> None:
        while self._held:
            self.writer.add(played := self._held.pop(0))
            self.on_episode(played)
