"""Makes the calls of one run: from the journal if it can, else through the transport."""

import asyncio
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace

from harness.calls.asking import judged, with_instruction
from harness.calls.cap import Cap, CapError
from harness.calls.guard import Guard
from harness.calls.journal import CHECK, CONTROL, Journal
from harness.calls.retry import MOST_PATIENCE, with_retries
from harness.calls.throttle import Throttle
from harness.calls.transport import Transport
from harness.providers.failures import (
    BlockedError,
    FatalError,
    PromptError,
    ProviderError,
    RateLimitError,
    TooLongError,
    TransientError,
)
from harness.providers.prices import Prices
from harness.providers.question import MOVE, Question
from harness.providers.secrets import redact, safe_message, secrets_of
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
        self._keys = secrets_of(self._provider, only_its_own=True)
        self._control: asyncio.Task[bool] | None = None
        self._may_pass_cap = False
        self._answered: Question | None = None
        self._constraints: Counter[str | None] = Counter()
        self.schema_ignored = False
        self.failed_calls = self.in_flight = 0
        self.last_event = 0.0
        """When a call last began or ended."""
        cap.add(self)

    @property
    def estimated_usd(self) -> float:
        return self._journal.bill.estimated_usd(self.in_flight)

    @property
    def spent_usd(self) -> float:
        return self._journal.bill.measured_usd + self.estimated_usd

    @property
    def is_busy(self) -> bool:
        """Whether it waits for the provider."""
        return self.in_flight > 0

    @property
    def awaits_costs(self) -> bool:
        return self.is_busy and self.estimated_usd > 0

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
            await self._after_control(key)
            reply = await self._fetch(key, question)
        if question.options:
            self._guard.note_reply(reply, is_new)
            self._answered = question if reply.status == "ok" else self._answered
            if self._guard.suspects_server:
                await self.confirm(key, past_the_cap=False)
        elif reply.status in ("blocked", "context_full"):
            await self.confirm(key)
        return reply

    async def confirm(self, key: Key, past_the_cap: bool = True) -> None:
        """Raises `Pending` unless the server answers a control question. Those who ask together share one.

        One try may go past the cap, since a loss that a pause left unconfirmed would get a second chance.
        """
        if not self._provider.in_process:
            self._may_pass_cap = self._may_pass_cap or past_the_cap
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
            self._control, self._may_pass_cap = None, False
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
            self._guard.halt(error)
            raise Pending from None

    async def _attempt(self, key: Key, question: Question) -> Reply:
        began = await self._throttle.enter(self._guard.sleep)
        try:
            await self._check_cap()
            if key == CONTROL and self._may_pass_cap and isinstance(self._guard.stop, CapError):
                self._may_pass_cap = False
            elif self._guard.stop:
                raise Pending
            reply = self._cleaned(self._judged(question, await self._send(key, question, began)))
            self._journal.received(key, question.digest, reply)
        finally:
            self._throttle.leave()
        await self._journal.sync()
        return reply

    async def _check_cap(self) -> None:
        if not await self._cap.has_room():
            self._guard.halt(CapError(f"--max-cost {self._cap.limit:g} is spent. Raise it to go on."))

    async def _send(self, key: Key, question: Question, began: float) -> Reply:
        self._journal.sending(key)
        self.in_flight += 1
        self.last_event = time.monotonic()
        try:
            reply = await self.transport.send(question)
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
            reply = reply.replace(
                constraint="json_object"
            )  # It was held to a string, and not to the options.
        text = reply.text.rpartition("</think>")[2].strip()
        broke = text and (reply.status == "invalid" or (reply.status == "ok" and not text.startswith("{")))
        if reply.constraint == "json_schema" and (broke or self.schema_ignored):
            reply = reply.replace(constraint="none")
        elif reply.constraint is None:
            reply = reply.replace(constraint=self._provider.constraint)
        self._constraints[reply.constraint] += 1
        return reply

    def _cleaned(self, reply: Reply) -> Reply:
        """The reply with its price, and without a key that the server has echoed."""
        reply = self._prices.stamp(self._prices.believable(reply))
        names = ("text", "reasoning", "served", "tier", "raw")
        texts = [*(getattr(reply, name) for name in names), *(call.arguments for call in reply.tool_calls)]
        if any(key in text for key in self._keys for text in texts):
            reply = reply.replace(**{name: redact(getattr(reply, name), self._keys) for name in names})
            calls = (call.replace(arguments=redact(call.arguments, self._keys)) for call in reply.tool_calls)
            reply = reply.replace(tool_calls=tuple(calls))
        return reply
