"""Plays a run in rounds: once every item waits for a reply, their calls go out together as a batch."""

import asyncio
import itertools
import math
import time
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from harness.calls.asking import with_instruction
from harness.calls.batches import FIRST_POLL, LONGEST_POLL, Batches, Refused
from harness.calls.caller import CONTROL, CONTROL_QUESTION, Caller, Pending
from harness.calls.guard import Guard
from harness.calls.ledger import Ledger
from harness.calls.limits import RECHECK, Budget, Throttle
from harness.providers.batches import Outcome
from harness.providers.failures import FatalError, ProviderError, RateLimitError
from harness.providers.question import Question, numbers
from harness.records import Batch, BatchCall, Key, Reply

LONGEST_STRAGGLE = 60.0  # seconds for which a round waits for an item that neither asks nor ends
MOST_ON_A_GUESS = 16  # calls under a cap, until a reply has shown what one costs


class _Queued(NamedTuple):
    call: BatchCall
    question: Question
    outcome: "asyncio.Future[Outcome | Exception]"

    @classmethod
    def of(cls, key: Key, question: Question) -> "_Queued":
        count = len(question.options)
        call = BatchCall(
            key=key,
            question=question.digest,
            options=count if question.options == numbers(count) else question.options,
            tools=tuple(tool.name for tool in question.tools),
            goes_on=question.goes_on,
            has_grown=question.has_grown,
        )
        return cls(call, question, asyncio.Future())


class Roll:
    """Who is at work, and so may yet add a call to the round."""

    def __init__(self) -> None:
        self.places: dict[Hashable, int] = {}  # in the order of joining
        self._waits: Counter[Hashable] = Counter()
        self._next = itertools.count()

    @property
    def all_wait(self) -> bool:
        return all(self._waits[member] for member in self.places)

    @contextmanager
    def joined(self, member: Hashable) -> Iterator[None]:
        self.places[member] = next(self._next)
        try:
            yield
        finally:
            del self.places[member]
            self._waits.pop(member, None)

    @contextmanager
    def waiting(self, member: Hashable) -> Iterator[None]:
        self._waits[member] += 1
        try:
            yield
        finally:
            self._waits[member] -= 1


class Rounds(Caller):
    """A caller whose attempts wait for the next batch. Without `submits`, it only collects earlier ones."""

    def __init__(
        self,
        batches: Batches,
        ledger: Ledger,
        guard: Guard,
        budget: Budget,
        throttle: Throttle,
        count_blocked: bool,
        roll: Roll,
        submits: bool,
    ) -> None:
        super().__init__(batches, ledger, guard, budget, throttle, count_blocked)
        self._batches, self._roll, self._submits = batches, roll, submits
        self._queue: list[_Queued] = []
        self._driver: asyncio.Task[None] | None = None
        self._most = math.inf  # calls that the vendor's queue is thought to take
        self._pause = 0.0  # seconds, while that queue is full
        self._was_answered = False  # The last round brought a valid answer.

    @property
    def waits_for(self) -> str:
        if self._guard.stop:
            return ""
        if not (submitted := list(self._batches.submitted.values())):
            return "room in the vendor's queue" if self._pause else ""
        calls = sum(len(batch.calls) for batch in submitted)
        what = "a batch" if len(submitted) == 1 else f"{len(submitted)} batches"
        text = f"{what} of {calls:,} call{'s' * (calls > 1)}, sent {datetime.fromtimestamp(submitted[0].time):%a %H:%M}"
        return f"{text} ({trouble})" if (trouble := self._batches.trouble) else text

    async def open(self) -> None:
        """What an earlier command submitted goes into the journal first, where the items will find it."""
        with self._collecting():
            for batch in list(self._batches.submitted.values()):
                with suppress(Refused):
                    await self._collect(batch)

    def close(self) -> None:
        if self._driver:
            self._driver.cancel()

    async def confirm(self, key: Key, past_the_cap: bool = True) -> None:
        """A valid answer in the same round shows that the server worked, so a loss needs no round of its own."""
        if self._was_answered and self._submits:
            self._guard.server_works()
        else:
            with self._roll.waiting(key):
                await super().confirm(key, past_the_cap)

    async def _after_control(self, key: Key) -> None:
        if not self._submits or self._is_re_ask(key):  # Any other call would miss a round for nothing.
            with self._roll.waiting(key):
                await super()._after_control(key)

    async def _attempt(self, key: Key, question: Question) -> Reply:
        if not self._submits or (key == CONTROL and not await self._budget.has_room()):
            return await super()._attempt(key, question)
        if self._guard.stop:
            raise Pending
        self._queue.append(queued := _Queued.of(key, question))
        if self._driver is None or self._driver.done():
            self._driver = asyncio.create_task(self._drive())
        with self._roll.waiting(key):
            outcome = await queued.outcome
        if isinstance(outcome, Exception):
            raise outcome.with_traceback(None)  # Many calls may share it.
        return outcome

    def _is_re_ask(self, key: Key) -> bool:
        replies, _ = self._ledger.calls_of(key)
        return bool(replies) and replies[-1].status not in ("ok", "fault")

    async def _drive(self) -> None:
        taken: list[_Queued] = []
        try:
            while self._queue:
                await self._until_all_wait()
                taken = await self._take()
                with self._collecting():
                    outcomes = await self._play(taken)
                for queued, outcome in outcomes:
                    _tell(queued, outcome)
                if self._pause:
                    await self._guard.sleep(self._pause)
        except Exception as error:  # Each item passes it on, as it would from a live call.
            left, self._queue = taken + self._queue, []
            for queued in left:
                _tell(queued, error)

    async def _until_all_wait(self) -> None:
        """They must be seen to wait twice, since a player may be about to ask one more question."""
        seen, since, quiet = -1, 0.0, 0
        while quiet < 2 and not self._guard.stop:
            await asyncio.sleep(RECHECK / 2)
            if len(self._queue) != seen:
                seen, since = len(self._queue), time.monotonic()
            elif self._roll.all_wait or time.monotonic() - since > LONGEST_STRAGGLE:
                quiet += 1
                continue
            quiet = 0

    async def _take(self) -> list[_Queued]:
        """The calls that the cap and the vendor's queue have room for. The earliest items go first."""
        await self._check_cap()
        if self._guard.stop:
            raise Pending
        affordable = self._budget.room_for(self._ledger.dear_batch_call_usd)
        if self._budget.limit is not None and not self._ledger.replies:
            affordable = min(affordable, MOST_ON_A_GUESS)
        room = int(min(len(self._queue) + 1, self._most, affordable))
        self._queue.sort(key=lambda queued: self._roll.places.get(queued.call.key, -1))
        keys = {queued.call.key for queued in self._queue[: room - 1]}
        if CONTROL not in keys and any(map(self._is_re_ask, keys)):  # A loss may have to be confirmed.
            question = with_instruction(CONTROL_QUESTION, self._provider.constraint)
            self._queue.insert(
                0, control := _Queued.of(CONTROL, replace(question, seed=self._ledger.replies))
            )
            control.outcome.cancel()  # Nobody waits for it.
        taken, self._queue = self._queue[:room], self._queue[room:]
        return taken

    async def _play(self, taken: Sequence[_Queued]) -> list[tuple[_Queued, Outcome]]:
        """One round. What the vendor has no room for goes back into the queue."""
        told: list[tuple[_Queued, Outcome]] = []
        sent: list[tuple[Batch, Sequence[_Queued]]] = []
        left, self._most = taken, 2 * self._most
        try:
            self._ledger.reserved = len(left)
            while left:
                batch = await self._batches.submit([(each.call, each.question) for each in left])
                sent.append((batch, left[: len(batch.calls)]))
                left = left[len(batch.calls) :]
                self._ledger.reserved = len(left)
        except Refused as refusal:
            told += self._refused(left, refusal.cause)
        except ProviderError as error:
            told += [(queued, self._failed(error)) for queued in left]
        finally:
            self._ledger.reserved = 0
        for batch, calls in sent:
            try:
                told += zip(calls, await self._collect(batch), strict=True)
            except Refused as refusal:
                told += self._refused(calls, refusal.cause)
        if told:
            self._pause = 0
        return told

    def _refused(self, calls: Sequence[_Queued], cause: ProviderError) -> list[tuple[_Queued, Outcome]]:
        if len(calls) == 1 and not isinstance(cause, RateLimitError):
            return [(calls[0], self._failed(cause))]
        self._queue += [queued for queued in calls if not queued.outcome.done()]
        self._most = max(len(calls) // 2, 1)
        self._pause = min(max(2 * self._pause, FIRST_POLL, cause.wait or 0), LONGEST_POLL)
        return []

    async def _collect(self, batch: Batch) -> list[Outcome]:
        try:
            return await self._batches.collect(batch, self._book)
        except FatalError as error:
            self._guard.halt(error)
            raise Pending from None

    def _book(self, call: BatchCall, name: str, question: Question, outcome: Outcome) -> Outcome:
        if isinstance(outcome, ProviderError):
            if (counted := self._as_reply(question, outcome)) is None:
                if outcome.reply or outcome.maybe_billed:
                    spoiled = outcome.reply and self._cleaned(outcome.reply.but(status="fault"))
                    self._ledger.collected(call.key, name, "", spoiled)
                return self._failed(outcome)
            outcome = counted
        reply = self._cleaned(self._judged(question, outcome))
        self._ledger.collected(call.key, name, call.question, reply)
        self._guard.got_reply()
        self._was_answered |= bool(question.options) and reply.status == "ok"
        return reply

    @contextmanager
    def _collecting(self) -> Iterator[None]:
        self._was_answered, self._ledger.is_collecting = False, True
        try:
            yield
        finally:
            self._ledger.is_collecting = False


def _tell(queued: _Queued, outcome: Outcome | Exception) -> None:
    if not queued.outcome.done():
        queued.outcome.set_result(outcome)
