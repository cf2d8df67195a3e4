"""Makes the calls of one run: from the journal if it can, else through the transport."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import replace

from harness.calls.asking import judged, with_instruction
from harness.calls.cap import RECHECK, Cap, CapError
from harness.calls.guard import Guard
from harness.calls.journal import CHECK, CONTROL, Journal
from harness.calls.outages import is_error_message
from harness.calls.retry import MOST_PATIENCE, with_retries
from harness.calls.throttle import Throttle
from harness.calls.transport import Transport
from harness.leaderboard.formats import money
from harness.providers.failures import (
    BlockedError,
    FatalError,
    PromptError,
    ProviderError,
    RateLimitError,
    SetupError,
    TooLongError,
    TransientError,
    UnknownModelError,
    excerpt,
)
from harness.providers.prices import Prices
from harness.providers.question import FIELD, MOVE, Question
from harness.providers.secrets import keys_in_prose, redact, safe_message, secrets_of
from harness.providers.turns import fitted
from harness.records import Key, Reply, ServerCheck, Spend

CHECK_QUESTION = Question('Reply with exactly this JSON and nothing else: {"link": "99"}', ("1", "2"))
CONTROL_QUESTION = Question("Links:\n1. Sun\n2. Moon\n\nWhich link leads to the Moon?", ("1", "2"))
MOST_CHECKS = 2
LONGEST_MESSAGE = 500


class Pending(Exception):
    """A call brought no reply, so its item stays pending."""


class Caller:
    """Makes one run's calls under its cap, throttle and guard, and journals each."""

    def __init__(
        self,
        transport: Transport,
        journal: Journal,
        guard: Guard,
        cap: Cap,
        throttle: Throttle,
        count_blocked: bool,
    ) -> None:
        self.transport, self._journal, self._guard = transport, journal, guard
        self._cap, self._throttle, self._count_blocked = cap, throttle, count_blocked
        self._provider = transport.provider
        self._prices = Prices(self._provider)
        self._keys = secrets_of(self._provider, surely_keys=True)
        self._control: asyncio.Task[bool] | None = None
        self._server_texts: set[str] = set()
        self._counts_output = False  # The server has reported output tokens.
        self._answered: Question | None = None
        self._constraints: Counter[str | None] = Counter()
        self.enforces: bool | None = None if self._provider.check_schema else True
        """Whether the server holds replies to a schema that it is sent. None is unknown."""
        self.pace: Callable[[Key], Awaitable[bool]] | None = None
        """Waits until an item may make a call under the cap. False if it never will."""
        self.failed_calls = self.in_flight = 0
        self.last_event = 0.0
        """When a call last began or ended."""
        cap.add(self)

    @property
    def estimated_usd(self) -> float:
        return self._journal.bill.estimated_usd(self.in_flight)

    @property
    def spent_usd(self) -> float:
        return self._journal.bill.measured_usd + self._journal.bill.estimated_usd(self.in_flight)

    @property
    def reserved_usd(self) -> float:
        return self.in_flight * self._journal.bill.reserve() if self.in_flight else 0.0

    @property
    def is_busy(self) -> bool:
        """Whether it waits for the provider."""
        return self.in_flight > 0

    @property
    def mostly_unconstrained(self) -> bool:
        return self._constraints["none"] * 2 > self._constraints.total()

    @property
    def waits_for(self) -> str:
        """What takes so long, for the progress display."""
        return ""

    def notes(self) -> list[str]:
        """What a user should know of its calls when the command ends."""
        return []

    async def open(self) -> None:
        """Get ready for the first question."""

    def close(self) -> None:
        """Clean up after the last question."""

    async def ask(self, key: Key, question: Question) -> Reply:
        """A reply that is safe on disk. Raises `Pending` if there is none."""
        reply = self._journal.of(key).answers.get(question.digest)
        is_new = reply is None
        if reply is None:
            await self._after_pace(key)
            await self._after_control(key)
            reply = await self._fetch(key, question)
        if question.options:
            self._guard.note_reply(reply, is_new)
            self._answered = question if reply.status == "ok" else self._answered
            if self._guard.suspects_server:
                await self.confirm(key)
        elif reply.status in ("blocked", "context_full"):
            await self.confirm(key)
        return reply

    async def confirm(self, key: Key) -> None:
        """Raises `Pending` unless the server answers a control question. Those who ask together share one."""
        if not self._provider.in_process:
            self._control = self._control or asyncio.create_task(self._ask_controls())
            if not await asyncio.shield(self._control):
                raise Pending

    async def check_server(self) -> ServerCheck:
        """Find out whether the server enforces schemas, by asking for an answer that the schema forbids."""
        history = self._journal.of(CHECK)
        left = MOST_CHECKS - len(history.replies) - history.lost_calls
        if left > 0 and CHECK_QUESTION.digest not in history.answers:
            with suppress(TransientError, PromptError):  # A server that fails here gets its retries later.
                await self._retrying(CHECK, CHECK_QUESTION, left - 1)
        self._constraints.clear()
        history = self._journal.of(CHECK)
        # Any other reply may be the nonsense of an outage, which says nothing of schemas.
        told = [reply for reply in history.replies if reply.status == "ok" or "99" in reply.text]
        enforced = told[-1].constraint == "json_schema" if told else None
        return ServerCheck(enforced=enforced, replies=tuple(history.replies), lost_calls=history.lost_calls)

    async def _after_pace(self, key: Key) -> None:
        if self.pace and not await self.pace(key):
            raise Pending

    async def _after_control(self, key: Key) -> None:
        """Wait for a control question that is under way, so that no re-ask is spent on a server in doubt."""
        if self._control is not None:
            await asyncio.shield(self._control)

    async def _ask_controls(self) -> bool:
        """Whether the server answers. The control takes turns with a question that this model has answered."""
        try:
            for number in range(self._guard.control_tries):
                question = self._answered if number % 2 and self._answered else self._control_question()
                reply = await self._fetch(CONTROL, question)
                if reply.status == "ok" or "moon" in reply.text.lower():
                    self._guard.server_works()
                    return True
            self._guard.distrust()
        except Pending:
            pass
        finally:
            self._control = None
        return False

    def _control_question(self) -> Question:
        question = with_instruction(CONTROL_QUESTION, self._provider.constraint)
        return replace(question, seed=self._journal.bill.replies)

    async def _fetch(self, key: Key, question: Question) -> Reply:
        try:
            return await self._retrying(key, question, self._provider.options.retries)
        except TransientError as error:
            self._guard.ran_out_of_retries(error)
        except PromptError as error:
            self._guard.problems[str(error)] += 1
        raise Pending

    async def _retrying(self, key: Key, question: Question, retries: int) -> Reply:
        async def attempt() -> Reply:
            try:
                return await self._attempt(key, question)
            except ProviderError as error:
                self._journal.failed(key, str(error))
                raise

        try:
            return await with_retries(attempt, retries, self._guard.sleep)
        except FatalError as error:
            if key not in (CHECK, CONTROL) and self._may_be_one_items(error):
                await self.confirm(key)
                self._guard.refused(error)
            else:
                self._guard.halt(error)
            raise Pending from None

    def _may_be_one_items(self, error: FatalError) -> bool:
        """Whether it takes a control question to tell a wrong setting from a prompt that the server refuses."""
        is_refusal = isinstance(error, SetupError) and not isinstance(error, UnknownModelError)
        return is_refusal and not (error.maybe_billed or self._provider.in_process)

    async def _attempt(self, key: Key, question: Question) -> Reply:
        began = await self._throttle.enter(self._guard.sleep)
        try:
            await self._wait_for_room([question])
            reply = self._cleaned(self._judged(question, await self._send(key, question, began)))
            self._journal.received(key, question.digest, reply)
        finally:
            self._throttle.leave()
        await self._journal.sync()
        return reply

    async def _wait_for_room(self, questions: Iterable[Question], tier: str | None = None) -> None:
        """Wait until the cap admits a call. Raises `Pending` if it never will, or if the run has stopped."""
        bill, cap = self._journal.bill, self._cap
        if cap.is_set:
            bill.ceiling = max([bill.ceiling, *(self._prices.ceiling(each, tier) for each in questions)])
        while not (self._guard.stop or cap.admits(bill, self.in_flight)):
            if cap.is_busy:
                await asyncio.sleep(RECHECK)
            elif cap.left > 0 and bill.ceiling:
                self._guard.halt(
                    CapError(f"{cap.limit:g} has no room for a call that may cost {money(bill.ceiling)}")
                )
            else:
                self._guard.halt(CapError(f"{cap.limit:g} is spent"))
        if self._guard.stop:
            raise Pending

    async def _send(self, key: Key, question: Question, began: float) -> Reply:
        self._journal.sending(key)
        self.in_flight += 1
        self.last_event = time.monotonic()
        try:
            reply = await self.transport.send(question)
            self._check_author(question, reply)
        except ProviderError as error:
            if counted := self._as_reply(question, error):
                return counted
            self._book_failure(key, error, began)
            raise self._failed(error) from None
        finally:
            self.in_flight -= 1
            self.last_event = time.monotonic()
        self._throttle.succeeded()
        self._guard.got_reply()
        return reply

    def _check_author(self, question: Question, reply: Reply) -> None:
        """Raise unless the reply is the doing of the run's own model."""
        if self._provider.in_process:
            return
        text = reply.text.strip()
        if reply.status == "ok" and not reply.tool_calls and question.read(text) is None:
            is_held = reply.constraint == "json_schema" and self.enforces
            is_unwritten = self._counts_output and not reply.usage.output
            if (is_held or is_unwritten) and not FIELD.search(text):
                self._server_texts.add(text)  # Where no schema holds a reply, this text then gives it away.
            if text in self._server_texts or is_error_message(text, question.prompt):
                fix = ". If the server ignores schemas, add -o constrain=false" if is_held else ""
                raise TransientError(
                    f"The reply is the server's, not the model's: {excerpt(text)}{fix}", reply=reply
                )
        self._guard.check_served(reply)
        self._counts_output = self._counts_output or bool(reply.usage.output)

    def _as_reply(self, question: Question, error: ProviderError) -> Reply | None:
        """The reply that stands for a failure which counts against the player, or else None.

        A first prompt that is too long is a wrong setting, and no such failure.
        """
        if isinstance(error, TooLongError) and question.has_grown:
            status = "context_full"
        elif isinstance(error, BlockedError) and self._count_blocked:
            status = "blocked"
        else:
            return None
        return (error.reply or Reply(text="", usage=Spend().usage, cost_usd=0.0)).replace(status=status)

    def _book_failure(self, key: Key, error: ProviderError, began: float) -> None:
        if error.reply is not None:
            self._journal.received(key, "", self._cleaned(error.reply.replace(status="fault")))
        elif not error.maybe_billed:
            self._journal.unbilled(key)
        if isinstance(error, RateLimitError):
            self._throttle.rate_limited(began)

    def _failed(self, error: ProviderError) -> ProviderError:
        """The error as a user may see it."""
        self.failed_calls += 1
        message = safe_message(str(error), secrets_of(self._provider))
        if len(message) > LONGEST_MESSAGE:  # The end holds the fix.
            message = f"{message[: LONGEST_MESSAGE - 150]} ... {message[-150:]}"
        error.args = (message,)
        if (error.wait or 0) > MOST_PATIENCE:
            return FatalError(
                f"The provider asks for a wait of {error.wait:,.0f} s ({error}). Try again then."
            )
        return error

    def _judged(self, question: Question, reply: Reply) -> Reply:
        """Check the reply, and record what really held it to the options."""
        reply = fitted(question, reply)
        if not question.options:
            return reply.replace(constraint=None)
        reply = judged(question, reply)
        if question.tools or reply.status == "context_full":  # These say nothing of the server's schemas.
            is_held = reply.constraint is None and self._provider.constraint == "grammar"
            return reply.replace(constraint="grammar" if is_held else "none")
        if reply.constraint == "json_schema" and self._provider.schema(question) == MOVE.parameters:
            # It was held to a string, and not to the options.
            reply = reply.replace(constraint="json_object")
        text = reply.text.rpartition("</think>")[2].strip()
        broke = text and (reply.status == "invalid" or (reply.status == "ok" and not text.startswith("{")))
        if reply.constraint == "json_schema" and (broke or self.enforces is False):
            reply = reply.replace(constraint="none")
        elif reply.constraint is None:
            reply = reply.replace(constraint=self._provider.constraint)
        self._constraints[reply.constraint] += 1
        return reply

    def _cleaned(self, reply: Reply) -> Reply:
        """The reply with its price, and without a key that the server has echoed."""
        reply = self._prices.stamp(self._prices.believable(reply))
        if keys := keys_in_prose(f"{reply.said} {reply.reasoning} {reply.served} {reply.tier}", self._keys):
            names = ("text", "reasoning", "served", "tier", "raw")
            reply = reply.replace(**{name: redact(getattr(reply, name), keys) for name in names})
            calls = (call.replace(arguments=redact(call.arguments, keys)) for call in reply.tool_calls)
            reply = reply.replace(tool_calls=tuple(calls))
        return reply.replace(raw=redact(reply.raw, self._keys))
