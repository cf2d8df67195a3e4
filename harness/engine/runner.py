"""One run: many items at once. A failure leaves an item pending, never lost."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import closing, nullcontext, suppress
from typing import Any, NamedTuple

from harness.calls.batches import Batches, batch_api_of
from harness.calls.caller import CHECK, Caller, CapError, Pending
from harness.calls.guard import Guard
from harness.calls.ledger import Ledger
from harness.calls.limits import Budget, Throttle
from harness.calls.line import Line
from harness.calls.rounds import Roll, Rounds
from harness.calls.transport import Transport
from harness.engine.background import first_of
from harness.engine.notes import notes_on
from harness.engine.pacing import Pace, Pacer
from harness.engine.specs import PlacedRun, Settings
from harness.engine.watchdog import Pulse
from harness.errors import InputError
from harness.providers.failures import FatalError, describe
from harness.providers.hosted import Hosted
from harness.providers.local.provider import Local
from harness.providers.prices import Prices
from harness.providers.secrets import safe_message, secrets_of
from harness.records import Finished, Key, Reply
from harness.store.reader import BATCHES, JOURNAL
from harness.store.writer import Writer
from harness.work.base import Item, RunState

log = logging.getLogger(__name__)

SMALL_GRAPH = 100_000  # pages. A run reads too few titles to be worth the memory for more.
MOST_IN_A_ROUND = 50_000  # items
ROUND_BYTES = 2 << 30  # An item may hold a byte for each page: its distance to the target.

ENDED = "The command has ended. The same command goes on from here."
LONGEST_STREAM = 3600.0  # seconds, for a plug-in whose timeout is only for silence


class Status(NamedTuple):
    label: str
    done: int
    total: int
    successes: int
    tokens: int
    cost_usd: float | None
    failed_calls: int
    unit: str
    success_word: str
    waits_for: str


class Runner:
    """Making one locks the run's folder, and `close` must follow."""

    def __init__(self, placed: PlacedRun, at_once: int) -> None:
        self.player, self.work, self._asked, self.folder = placed
        self.at_once = at_once
        self._prices = Prices(self.player.provider) if self.player.provider else None
        self._ledger = Ledger(self.folder / JOURNAL, lambda: self._prices.guess if self._prices else 0.0)
        self._writer: Writer[Any, Any] = Writer(self.work.layout, self.folder, self._asked)
        self.guard, self._score = Guard(), self.work.score()
        self.on_record: Callable[[Any], None] = lambda record: None
        self.pulse = Pulse(self.player.timeout)
        self._player = self.pulse.watched(self.player.player)
        self._caller: Caller | None = None
        self._roll, self._in_batches = Roll(), False
        self._lines: set[Line] = set()
        self._held: list[Finished] = []
        self._mistakes: list[BaseException] = []
        self._served: set[str] = set()
        self._counts: Counter[str] = Counter()
        self._at_first, self._is_held_back = (0, 0), False

    @property
    def pending(self) -> int:
        return self.work.size - self._counts["done"]

    @property
    def has_begun(self) -> bool:
        """Whether a call of this run may have been billed, in this command or an earlier one."""
        return bool(self._ledger.replies or self._ledger.lost_calls) or (self.folder / BATCHES).exists()

    @property
    def has_progressed(self) -> bool:
        """Whether this command has got a reply or finished an item."""
        return (self._ledger.replies, self._counts["done"]) != self._at_first

    def open(self, budget: Budget) -> None:
        """Read what the folder holds already."""
        stamp = self._prices.stamp if self._prices else lambda reply: reply
        for record in self._writer.recover(stamp):
            self._ledger.add_earlier(record.replies, record.lost_calls)
            self._count(record)
            self.guard.add_earlier(record.replies)
        if check := self._writer.run.check:
            self._ledger.add_earlier(check.replies, check.lost_calls)
        self._ledger.open(self._writer.finished | ({CHECK} if check else set()), stamp)
        budget.ledgers.append(self._ledger)
        self._at_first = (self._ledger.replies, self._counts["done"])
        if done := self._counts["done"]:
            log.info(
                "%s",
                f"{self.player.label}: {done:,} of {self.work.size:,} {self.work.unit} are done already.",
            )

    async def prepare(self) -> None:
        graph = self.work.suite.graph
        if len(graph) <= SMALL_GRAPH:
            graph.titles.hold()
        await asyncio.to_thread(self.player.player.prepare, graph)
        if self._prices:
            _ = self._prices.known  # The price list is slow to load, and every item would wait for it.

    def connect(
        self, transport: Transport, budget: Budget, throttle: Throttle, settings: Settings
    ) -> Transport:
        """Returns the transport to open, which is another one where there are batches to submit or collect."""
        parts = (self._ledger, self.guard, budget, throttle, settings.count_blocked)
        api, path = batch_api_of(transport.provider), self.folder / BATCHES
        if api and (settings.batch or path.exists()):
            transport = Batches(api, path, self._ledger, self.guard)
            self._caller = Rounds(transport, *parts, self._roll, submits=settings.batch)
        else:
            self._caller = Caller(transport, *parts)
        if settings.batch:
            self._in_batches = True
            self.at_once = min(MOST_IN_A_ROUND, ROUND_BYTES // len(self.work.suite.graph))
        return transport

    async def run(self, pacer: Pacer) -> None:
        self._ledger.stopped("")
        # These losses were never confirmed, or they would be in a record.
        self._ledger.void(least_failures=self.work.re_asks + 1)
        with suppress(Pending), closing(self._caller) if self._caller else nullcontext():
            if self._caller:
                await self._caller.open()
            await self._check_server()
            await self._do_all(pacer)
        if not (self.guard.may_score or self.guard.stop):
            self.guard.distrust()
        if self.guard.doubts_replies:
            self._ledger.void(least_failures=0)
        elif self._caller and self._caller.mostly_unconstrained:
            self._writer.update(constraint="none")
        if self._mistakes:
            raise self._mistakes[0]
        self._release_held()

    async def do(self, item: Item, line: Line | None) -> Finished:
        return await item.do(self.work.suite.graph, self._player, line)

    def check_calls(self) -> None:
        """A run that waits for a call is alive, unless a plug-in has kept its calls beyond their time."""
        provider, ledger = self.player.provider, self._ledger
        if ledger.in_flight and provider and not isinstance(provider, Hosted | Local):
            limit = max(provider.options.timeout, LONGEST_STREAM * provider.streams)
            is_alive = self._caller is not None and time.monotonic() - self._caller.last_event < limit
        else:
            is_alive = (
                bool(ledger.in_flight) or ledger.is_collecting or any(line.is_busy for line in self._lines)
            )
        if is_alive or (self._is_held_back and not self._counts["under_way"]):
            self.pulse.beat()

    def pace(self) -> Pace | None:
        counts, ledger = self._counts, self._ledger
        started = self._at_first[1] + counts["tried"] + counts["under_way"]
        if self.guard.stop or (started == self.work.size and not counts["under_way"]):
            return None
        # Wins end early, so the longest item counts as one more that has finished.
        calls = (counts["calls"] + self.work.steps(next(self.work.keys()))[1]) / (counts["done"] + 1)
        call_usd = ledger.batch_call_usd if self._in_batches else ledger.call_usd
        under_way_usd = call_usd * ledger.open_replies if counts["under_way"] else 0
        return Pace(self.work.size, started, counts["under_way"], calls * call_usd, under_way_usd)

    def status(self) -> Status:
        """Safe to call from another thread."""
        ledger, counts, work = self._ledger, self._counts, self.work
        cost = None if ledger.unpriced else ledger.measured_usd
        failed, waits_for = (self._caller.failed_calls, self._caller.waits_for) if self._caller else (0, "")
        figures = (counts["done"], work.size, counts["won"], ledger.tokens, cost, failed)
        return Status(self.player.label, *figures, work.unit, work.success_word, waits_for)

    def state(self) -> RunState[Any, Any]:
        ledger, run = self._ledger, self._writer.run
        notes = notes_on(
            self.player,
            run,
            self.guard if self.pending else None,
            ledger,
            self._served,
            self._counts["unconstrained"],
        )
        return RunState(
            work=self.work,
            label=self.player.label,
            run=run,
            folder=self.folder,
            score=self._score,
            pending=self.pending,
            pending_spend={key: spend for key, spend in ledger.pending().items() if self.work.has(key)},
            spend=ledger.spend(),
            measured_usd=ledger.measured_usd,
            estimated_usd=ledger.estimated_usd,
            notes=tuple(notes),
        )

    def undo(self) -> None:
        """Leave no trace of a command that was a mistake, unless it has got something."""
        if not self.has_progressed:
            self._ledger.close()
            self._writer.undo(is_empty=not self.has_begun)

    def close(self, compact: bool) -> None:
        if self.pending:
            reason, provider = str(self.guard.stop or ENDED), self.player.provider
            with suppress(OSError):  # The disk may be full, and a command that was undone leaves no trace.
                self._ledger.stopped(safe_message(reason, secrets_of(provider) if provider else None))
        if self._writer.flush() and compact:
            # The last item's calls stay, in case its line is ever torn. A full disk only delays this.
            with suppress(OSError):
                self._ledger.compact(also_keep=self._writer.last)
        self._ledger.close()
        self._writer.close()

    async def _check_server(self) -> None:
        caller, provider = self._caller, self.player.provider
        if caller and provider and provider.check_schema and self._writer.run.check is None:
            self._writer.update(check=await caller.check_server())
            self._ledger.settle(CHECK)
        if caller and (check := self._writer.run.check):
            caller.schema_ignored = check.enforced is False
            if caller.schema_ignored:
                self._writer.update(constraint="none")

    async def _do_all(self, pacer: Pacer) -> None:
        places, has_room = asyncio.Semaphore(self.at_once), True
        async with asyncio.TaskGroup() as group:
            with self._roll.joined(self):  # A round waits for the items that are still being made.
                async for item in self._items():
                    with self._roll.waiting(self):
                        await places.acquire()
                        has_room = await self._admit(item, pacer)
                    if self.guard.stop or not has_room:
                        break
                    self._counts.update(under_way=1)
                    group.create_task(self._try(item)).add_done_callback(lambda _: places.release())
        if not has_room:
            cause = f"What is left of --max-cost would finish no more {self.work.unit}. Raise it to go on."
            self.guard.halt(CapError(cause))

    async def _admit(self, item: Item, pacer: Pacer) -> bool:
        if self._in_batches and self._ledger.calls_of(item.key)[0]:  # An earlier command has admitted it.
            return True
        self._is_held_back = True
        has_room = await pacer.admit(self)
        self._is_held_back = False
        return has_room

    async def _items(self) -> AsyncIterator[Item]:
        """The next batch is made ready while this one is played."""
        loop, batches = asyncio.get_running_loop(), self.work.items(self._keys_left(self._ledger.stuck()))
        coming = loop.run_in_executor(None, next, batches, None)
        while batch := await coming:
            coming = loop.run_in_executor(None, next, batches, None)
            for item in batch:
                yield item

    def _keys_left(self, stuck: set[Key]) -> Iterator[Key]:
        """Items whose calls kept failing go last, so that they can't keep the others from their turn."""
        yield from (key for key in self.work.keys() if key not in self._writer.finished and key not in stuck)  # noqa: SIM118
        yield from sorted(filter(self.work.has, stuck))

    async def _try(self, item: Item) -> None:
        try:
            if not self.guard.stop:
                with self._roll.joined(item.key):
                    self._held.append(await self._watched(item))
            if self.guard.may_score:
                self._release_held()
        except Pending:
            pass
        except Exception as error:  # The other items' calls are paid for, so let them land first.
            self._mistakes.append(error)
            self.guard.halt(FatalError(str(error)))
        self._counts.update(under_way=-1, tried=1)
        self.pulse.beat()

    async def _watched(self, item: Item) -> Finished:
        """The item's record, unless one of its calls has failed, whatever the player has made of that."""
        line = Line(self._caller, item.key, self._asked.constraint or "none") if self._caller else None
        doing = asyncio.create_task(self.do(item, line))
        try:
            if line:
                self._lines.add(line)
                await first_of(doing, line.failure)
                await line.close()
                if line.failure.done():
                    raise line.failure.result()
            else:
                await asyncio.wait([doing])
        finally:
            doing.cancel()
            if line:
                line.cancel()
                self._lines.remove(line)
        error = asyncio.CancelledError() if doing.cancelled() else doing.exception()
        if error and not isinstance(error, Exception):
            raise InputError(f"{self.player.label} raised {describe(error) or repr(error)}. Mend its code.")
        return doing.result()

    def _release_held(self) -> None:
        while self._held and self.guard.may_score:
            record = self._held.pop(0)
            replies, lost_calls = self._ledger.calls_of(record.key)
            if replies or lost_calls:
                used = set(map(id, record.replies))
                record = record.billed([reply for reply in replies if id(reply) not in used], lost_calls)
            self._writer.add(record)
            self._ledger.settle(record.key)
            self._count(record)
            self.on_record(record)

    def _count(self, record: Finished) -> None:
        replies: list[Reply] = [reply for reply in record.replies if reply.status != "fault"]
        self._served.update(reply.served for reply in replies if reply.served)
        self._counts["unconstrained"] += sum(reply.constraint in ("none", "json_object") for reply in replies)
        if self.work.has(record.key):
            self._score.add(record)
            self._counts.update(done=1, won=record.won, calls=len(record.replies) + record.lost_calls)
