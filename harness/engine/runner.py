"""Plays one run: many items at once. A failure leaves an item pending, never lost."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from harness.calls.caller import Caller, Pending
from harness.calls.item_calls import ItemCalls
from harness.calls.journal import CHECK
from harness.calls.rounds import Rounds
from harness.engine.background import first_of
from harness.engine.open_run import OpenRun
from harness.engine.pacing import Pace, Pacer
from harness.engine.watchdog import Watchdog
from harness.errors import InputError
from harness.providers.failures import FatalError, describe
from harness.providers.hosted import Hosted
from harness.providers.local.provider import Local
from harness.providers.secrets import safe_message, secrets_of
from harness.records import Finished, Key
from harness.work.base import Item

MOST_IN_A_ROUND = 50_000  # items
ROUND_BYTES = 2 << 30  # An item may hold a byte for each page: its distance to the target.
STUCK = 3  # calls in a row without a reply
LONGEST_STREAM = 3600.0  # seconds, for a plug-in whose timeout is only for silence
ENDED = "The command has ended. The same command goes on from here."


class Progress(NamedTuple):
    """A run at one moment, for a display."""

    label: str
    done: int
    total: int
    tokens: int
    cost_usd: float | None
    failed_calls: int
    unit: str
    waits_for: str


class Runner:
    """Starts the pending items of a run, `at_once` at a time, and stores those that finish."""

    def __init__(self, run: OpenRun, caller: Caller | None, at_once: int) -> None:
        self.run, self.caller, self.at_once = run, caller, at_once
        self.guard = run.guard
        self.watchdog = Watchdog(run.player.timeout)
        self.on_record: Callable[[Any], None] = lambda record: None
        self._item_calls: set[ItemCalls] = set()
        self._held: list[Finished] = []  # Finished, but not stored until losses may count.
        self._mistakes: list[BaseException] = []
        self.pace = Pace(run, in_batches=isinstance(caller, Rounds))
        self._is_held_back = False

    async def prepare(self) -> None:
        """Do the player's slow work before the first item."""
        await asyncio.to_thread(self.run.player.player.prepare, self.run.work.graph)

    async def play(self, pacer: Pacer) -> None:
        """Play until nothing is pending, or the guard stops the run."""
        journal, guard = self.run.journal, self.guard
        # A loss that is in no record was never confirmed, so it is asked afresh. But a cap must give no second chance.
        if not journal.stop.startswith("--max-cost"):
            journal.void(least_failures=self.run.work.rules.re_asks + 1)
        journal.stopped("")
        if self.caller is None:
            await self._start_all(pacer)
        else:
            with suppress(Pending), closing(self.caller):
                self.caller.pace = partial(pacer.admit, self.pace)
                await self.caller.open()
                await self._check_server(self.caller)
                await self._start_all(pacer)
        guard.check_refusals()
        if not (guard.may_score or guard.stop):
            guard.distrust()
        if guard.doubts_replies:
            journal.void(least_failures=0)
        elif self.caller and self.caller.mostly_unconstrained:
            self.run.writer.update(constraint="none")
        if self._mistakes:
            raise self._mistakes[0]
        self._store_held()

    async def do(self, item: Item, calls: ItemCalls | None) -> Finished:
        return await item.do(self.run.work.graph, self.watchdog.watched(self.run.player.player), calls)

    def check_alive(self) -> None:
        """Tell the watchdog that a run which waits is alive, unless a plug-in has kept its calls beyond their time."""
        provider, caller = self.run.player.provider, self.caller
        if caller and caller.in_flight and provider and not isinstance(provider, Hosted | Local):
            limit = max(provider.options.timeout, LONGEST_STREAM if provider.streams else 0)
            is_alive = time.monotonic() - caller.last_event < limit
        else:
            is_alive = bool(caller and caller.is_busy) or any(calls.is_busy for calls in self._item_calls)
        if is_alive or (self._is_held_back and not self.pace.under_way):
            self.watchdog.reset()

    def progress(self, label: str) -> Progress:
        """Safe to call from another thread."""
        run, caller = self.run, self.caller
        return Progress(
            label=label,
            done=run.done,
            total=run.work.asked.size,
            tokens=run.bill.tokens,
            cost_usd=run.bill.spend.cost_usd,
            failed_calls=caller.failed_calls if caller else 0,
            unit=f"{run.work.kind.item}s",
            waits_for=caller.waits_for if caller else "",
        )

    def notes(self) -> Iterator[str]:
        """What a user should know about the run, beginning with why items are pending."""
        if self.run.pending and self.guard.stop:
            yield f"Stopped. {self.guard.stop}"
        elif self.run.pending:
            yield from (
                f"{items} pending. {problem}" for problem, items in self.guard.problems.most_common(3)
            )
        yield from self.caller.notes() if self.caller else ()
        yield from self.run.notes()

    def close(self, compact: bool) -> None:
        provider = self.run.player.provider
        reason = safe_message(str(self.guard.stop or ENDED), secrets_of(provider) if provider else None)
        self.run.close(reason, compact)

    async def _check_server(self, caller: Caller) -> None:
        writer = self.run.writer
        if caller.transport.provider.check_schema and writer.run.check is None:
            writer.update(check=await caller.check_server())
            self.run.journal.settle(CHECK)
        if writer.run.check:
            caller.enforces = writer.run.check.enforced
        if caller.enforces is False:
            writer.update(constraint="none")

    async def _start_all(self, pacer: Pacer) -> None:
        async with asyncio.TaskGroup() as group:
            await self._start_items(group, pacer)
        pacer.halt_if_full(self.pace)

    async def _start_items(self, group: asyncio.TaskGroup, pacer: Pacer) -> None:
        """Start each item as it gets a place, and as the cap allows."""
        places = asyncio.Semaphore(self.at_once)
        async for item in self._items():
            if not await self._admit(item, places, pacer) or self.guard.stop:
                break
            self.pace.start(item.key)
            group.create_task(self._try(item)).add_done_callback(lambda _: places.release())

    async def _admit(self, item: Item, places: asyncio.Semaphore, pacer: Pacer) -> bool:
        await places.acquire()
        self._is_held_back = True
        has_room = await pacer.admit(self.pace, item.key)
        self._is_held_back = False
        return has_room

    async def _items(self) -> AsyncIterator[Item]:
        """The pending items. The next batch is made ready while this one is played."""
        asked, finished = self.run.work.asked, self.run.writer.finished
        # Items whose calls kept failing go last, so that they can't keep the others from their turn.
        stuck = {key for key, history in self.run.journal.histories.items() if history.failures > STUCK}
        keys: Iterator[Key] = (key for key in asked if key not in finished and key not in stuck)
        loop, batches = asyncio.get_running_loop(), self.run.work.items(chain(keys, asked.among(stuck)))
        coming = loop.run_in_executor(None, next, batches, None)
        while batch := await coming:
            coming = loop.run_in_executor(None, next, batches, None)
            for item in batch:
                yield item

    async def _try(self, item: Item) -> None:
        try:
            if not self.guard.stop:
                self._held.append(await self._finish(item))
            self._store_held()
        except Pending:
            pass
        except Exception as error:  # The other items' calls are paid for, so let them land first.
            self._mistakes.append(error)
            self.guard.halt(FatalError(str(error)))
        del self.pace.under_way[item.key]
        self.watchdog.reset()

    async def _finish(self, item: Item) -> Finished:
        """The item's record, unless one of its calls has failed, whatever the player has made of that."""
        constraint = self.run.asked_header.constraint or "none"
        calls = ItemCalls(self.caller, item.key, constraint) if self.caller else None
        doing = asyncio.create_task(self.do(item, calls))
        try:
            if calls:
                self._item_calls.add(calls)
                await first_of(doing, calls.failure)
                await calls.close()
                if calls.failure.done():
                    raise calls.failure.result()
            else:
                await asyncio.wait([doing])
        finally:
            doing.cancel()
            if calls:
                calls.cancel()
                self._item_calls.remove(calls)
        error = asyncio.CancelledError() if doing.cancelled() else doing.exception()
        if error and not isinstance(error, Exception):
            raise InputError(
                f"{self.run.player.label} raised {describe(error) or repr(error)}. Mend its code."
            )
        return doing.result()

    def _store_held(self) -> None:
        while self._held and self.guard.may_score:
            self.on_record(self.run.add(self._held.pop(0)))


class BatchRunner(Runner):
    """A runner whose items advance together. It tells the rounds who is at work, and who only waits."""

    def __init__(self, run: OpenRun, rounds: Rounds) -> None:
        super().__init__(run, rounds, min(MOST_IN_A_ROUND, ROUND_BYTES // len(run.work.graph)))
        self._barrier = rounds.barrier

    async def _start_items(self, group: asyncio.TaskGroup, pacer: Pacer) -> None:
        with self._barrier.joined(self):  # A round waits for the items that are still being made.
            await super()._start_items(group, pacer)

    async def _admit(self, item: Item, places: asyncio.Semaphore, pacer: Pacer) -> bool:
        with self._barrier.waiting(self):
            if self.run.journal.of(item.key).replies:  # These may finish it, at no cost.
                return await places.acquire()
            return await super()._admit(item, places, pacer)

    async def _finish(self, item: Item) -> Finished:
        with self._barrier.joined(item.key):
            return await super()._finish(item)
