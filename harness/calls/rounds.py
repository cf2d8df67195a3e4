"""Plays a run in rounds: once every item waits for a reply, their calls go out together as a batch."""

import asyncio
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, NamedTuple

from harness.calls.barrier import Barrier
from harness.calls.batches import FIRST_POLL, LONGEST_POLL, Batches, NoRoomError
from harness.calls.caller import Caller, Pending
from harness.calls.cap import RECHECK
from harness.calls.journal import CONTROL
from harness.leaderboard.formats import counted
from harness.providers.batches import TIER, Outcome
from harness.providers.failures import FatalError, ProviderError, RateLimitError
from harness.providers.question import Question, numbers
from harness.records import Batch, BatchCall, Key, Reply

LONGEST_STRAGGLE = 60.0  # seconds for which a round waits for an item that neither asks nor ends


class _Queued(NamedTuple):
    """A call that waits for the next round."""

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


class Collector(Caller):
    """A caller that first collects the batches which an earlier command submitted."""

    def __init__(self, batches: Batches, *arguments: Any) -> None:
        super().__init__(batches, *arguments)
        self._batches = batches
        self._is_collecting = False
        self._submitting = 0  # calls that are about to be in a batch
        self._was_answered = False  # The last round brought a valid answer.

    @property
    def estimated_usd(self) -> float:
        return super().estimated_usd + self._batches.waiting * self._journal.bill.max_call_cost(in_batch=True)

    @property
    def reserved_usd(self) -> float:
        calls = self._batches.waiting + self._submitting
        return super().reserved_usd + calls * self._journal.bill.reserve(in_batch=True)

    @property
    def is_busy(self) -> bool:
        return self._is_collecting or super().is_busy

    @property
    def waits_for(self) -> str:
        submitted = list(self._batches.submitted.values())
        if self._guard.stop or not submitted:
            return ""
        calls = counted(sum(len(batch.calls) for batch in submitted), "call")
        what = "a batch" if len(submitted) == 1 else f"{len(submitted)} batches"
        text = f"{what} of {calls}, sent {datetime.fromtimestamp(submitted[0].time):%a %H:%M}"
        return f"{text} ({self._batches.trouble})" if self._batches.trouble else text

    def notes(self) -> list[str]:
        if not self._batches.waiting:
            return []
        waiting = counted(self._batches.waiting, "call waits", "calls wait")
        return [f"{waiting} in a batch, which goes on without this command. The next one collects it."]

    async def open(self) -> None:
        """Put the results of earlier batches into the journal, where the items will find them."""
        with self._collecting():
            for batch in list(self._batches.submitted.values()):
                with suppress(NoRoomError):
                    await self._collect(batch)

    async def _collect(self, batch: Batch) -> list[Outcome]:
        try:
            return await self._batches.collect(batch, self._book)
        except FatalError as error:
            self._guard.halt(error)
            raise Pending from None

    def _book(self, call: BatchCall, name: str, question: Question, outcome: Outcome) -> Outcome:
        try:
            if isinstance(outcome, Reply):
                self._check_author(question, outcome)
        except ProviderError as error:
            outcome = error
        if isinstance(outcome, ProviderError):
            loss = self._as_reply(question, outcome)
            if loss is None:
                if outcome.reply or outcome.maybe_billed:
                    spoiled = self._cleaned(outcome.reply.replace(status="fault")) if outcome.reply else None
                    self._journal.collected(call.key, name, "", spoiled)
                return self._failed(outcome)
            outcome = loss
        reply = self._cleaned(self._judged(question, outcome))
        self._journal.collected(call.key, name, call.question, reply)
        self._guard.got_reply()
        self._was_answered |= bool(question.options) and reply.status == "ok"
        return reply

    @contextmanager
    def _collecting(self) -> Iterator[None]:
        self._was_answered, self._is_collecting = False, True
        try:
            yield
        finally:
            self._is_collecting = False


class Rounds(Collector):
    """A caller whose attempts wait for the next batch."""

    def __init__(self, batches: Batches, *arguments: Any) -> None:
        super().__init__(batches, *arguments)
        self.barrier = Barrier()
        self._queue: list[_Queued] = []
        self._driver: asyncio.Task[None] | None = None
        self._most = math.inf  # calls that the vendor's queue is thought to take
        self._pause = 0.0  # seconds, while that queue is full

    @property
    def waits_for(self) -> str:
        is_full = self._pause and not self._guard.stop
        return super().waits_for or ("room in the vendor's queue" if is_full else "")

    def close(self) -> None:
        if self._driver:
            self._driver.cancel()

    async def confirm(self, key: Key) -> None:
        """A valid answer in the same round shows that the server worked, so a loss needs no round of its own."""
        if self._was_answered:
            self._guard.server_works()
        else:
            with self.barrier.waiting(key):
                await super().confirm(key)

    def _may_be_one_items(self, error: FatalError) -> bool:
        return self._was_answered and super()._may_be_one_items(error)

    async def _after_pace(self, key: Key) -> None:
        with self.barrier.waiting(key):
            await super()._after_pace(key)

    async def _after_control(self, key: Key) -> None:
        if self._is_re_ask(key):  # Any other call would miss a round for nothing.
            with self.barrier.waiting(key):
                await super()._after_control(key)

    async def _attempt(self, key: Key, question: Question) -> Reply:
        if self._guard.stop:
            raise Pending
        queued = _Queued.of(key, question)
        self._queue.append(queued)
        if self._driver is None or self._driver.done():
            self._driver = asyncio.create_task(self._drive())
        with self.barrier.waiting(key):
            outcome = await queued.outcome
        if isinstance(outcome, Exception):
            raise outcome.with_traceback(None)  # Many calls may share it.
        return outcome

    def _is_re_ask(self, key: Key) -> bool:
        replies = self._journal.of(key).replies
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
        """Wait until every item is blocked on a call. It checks twice, since a player may be about to ask again."""
        seen, since, quiet = -1, 0.0, 0
        while quiet < 2 and not self._guard.stop:
            await asyncio.sleep(RECHECK / 2)
            if len(self._queue) != seen:
                seen, since = len(self._queue), time.monotonic()
            elif self.barrier.all_wait or time.monotonic() - since > LONGEST_STRAGGLE:
                quiet += 1
                continue
            quiet = 0

    async def _take(self) -> list[_Queued]:
        """The calls that the cap and the vendor's queue have room for. The earliest items go first."""
        await self._wait_for_room([queued.question for queued in self._queue], TIER)
        room = int(min(len(self._queue) + 1, self._most, self._cap.round_size(self._journal.bill)))
        self._queue.sort(key=lambda queued: self.barrier.places.get(queued.call.key, -1))
        keys = {queued.call.key for queued in self._queue[: room - 1]}
        if CONTROL not in keys and any(map(self._is_re_ask, keys)):  # A loss may have to be confirmed.
            control = _Queued.of(CONTROL, self._control_question())
            control.outcome.cancel()  # Nobody waits for it.
            self._queue.insert(0, control)
        taken, self._queue = self._queue[:room], self._queue[room:]
        return taken

    async def _play(self, taken: Sequence[_Queued]) -> list[tuple[_Queued, Outcome]]:
        """Play one round. What the vendor has no room for goes back into the queue."""
        told: list[tuple[_Queued, Outcome]] = []
        sent: list[tuple[Batch, Sequence[_Queued]]] = []
        left, self._most = taken, 2 * self._most
        try:
            self._submitting = len(left)
            while left:
                batch = await self._batches.submit([(each.call, each.question) for each in left])
                sent.append((batch, left[: len(batch.calls)]))
                left = left[len(batch.calls) :]
                self._submitting = len(left)
        except NoRoomError as refusal:
            told += self._refused(left, refusal.cause)
        except ProviderError as error:
            told += [(queued, self._failed(error)) for queued in left]
        finally:
            self._submitting = 0
        for batch, calls in sent:
            try:
                told += zip(calls, await self._collect(batch), strict=True)
            except NoRoomError as refusal:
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


def _tell(queued: _Queued, outcome: Outcome | Exception) -> None:
    if not queued.outcome.done():
        queued.outcome.set_result(outcome)
