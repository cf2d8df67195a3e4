"""Makes the calls of one run: from the journal if it can, else from the provider."""

import asyncio
import hashlib
import inspect
from collections import Counter
from contextlib import suppress
from functools import partial

from harness.calls.asking import judged
from harness.calls.journal import Journal
from harness.calls.limits import Budget, Throttle
from harness.calls.retry import MOST_PATIENCE, with_retries
from harness.providers.base import Provider
from harness.providers.failures import (
    FatalError,
    PromptError,
    ProviderError,
    RateLimitError,
    SetupError,
    TransientError,
    from_exception,
)
from harness.providers.prices import Prices
from harness.providers.question import Question
from harness.providers.secrets import redact, safe_message, secrets
from harness.records import EpisodeKey, Reply, total

GIVE_UPS = 3  # calls in a row that ran out of retries: the server is down
BAD_START = 12  # replies without one valid answer: a setting is wrong
LONGEST_MESSAGE = 500
ADVICE = {
    "cut_off": "were all cut off. Raise -o max_tokens, or lower -o effort",
    "refused": "were all refusals. Try another --prompt",
    "invalid": "named no option. Try the other --answer, another --prompt, or a server that enforces schemas",
}


class Interrupted(BaseException):
    """A call brought no reply, so its episode stays pending. No player's `except` may swallow this."""


async def call_once(provider: Provider, question: Question) -> Reply:
    """One attempt. Whatever goes wrong comes out as a `ProviderError`."""
    limit = provider.options.timeout
    try:
        async with asyncio.timeout(None if provider.in_process or provider.streams else limit):
            is_async = inspect.iscoroutinefunction(provider.ask)
            result = provider.ask(question) if is_async else await asyncio.to_thread(provider.ask, question)
            reply: object = await result if inspect.isawaitable(result) else result
    except TimeoutError:
        raise TransientError(f"No reply in {limit:g} s; -o timeout sets that", maybe_billed=True) from None
    except Exception as error:
        raise from_exception(error) from None
    if not isinstance(reply, Reply):
        raise SetupError(
            f"The adapter returned {type(reply).__name__}. Return a harness.Reply.", maybe_billed=True
        )
    # A server's model that chooses to say nothing still spends a token on it.
    blank = reply.status == "ok" and not (reply.text.strip() or reply.usage.output or provider.in_process)
    if blank or reply.status == "fault":
        cause = "The reply is blank" if blank else "The provider spoiled the reply"
        raise TransientError(cause, maybe_billed=True, reply=reply if reply.usage.input else None)
    return reply


class Caller:
    def __init__(self, provider: Provider, journal: Journal, budget: Budget, throttle: Throttle) -> None:
        self.provider, self.journal, self.budget, self.throttle = provider, journal, budget, throttle
        self.prices = Prices(provider)
        self.stop: ProviderError | None = None
        """Why no more calls are made."""
        self.problems: Counter[str] = Counter()
        """Why episodes were left pending."""
        self.answered = False
        """Some reply of this run has named an option."""
        self.schema_ignored = False
        self.constraints: Counter[str | None] = Counter()
        self.received = self.tokens = self.retried = 0
        self.cost_usd: float | None = 0.0
        self._bad_start: Counter[str] = Counter()
        self._give_ups = 0
        self._stopped = asyncio.Event()
        self._keys = secrets(provider.key_variable, url=provider.base_url, only_these=True)
        self._secrets = secrets(provider.key_variable, url=provider.base_url)

    async def ask(self, key: EpisodeKey, question: Question) -> Reply:
        """A reply that is safe on disk. Raises `Interrupted` if there is none."""
        digest = _digest(question)
        if (reply := self.journal.recall(key, digest)) is None:
            try:
                await self.fetch(key, question, self.provider.options.retries)
            except TransientError as error:
                self._give_ups += 1
                if self._give_ups >= GIVE_UPS:
                    self.halt(FatalError(f"The provider keeps failing ({error}). Try again later."))
                self.problems[f"A call ran out of retries ({error})."] += 1
                raise Interrupted from None
            except PromptError as error:
                self.problems[str(error)] += 1
                raise Interrupted from None
            reply = self.journal.recall(key, digest)
            assert reply is not None
        if question.options:
            self._watch(reply)
        return reply

    async def fetch(self, key: EpisodeKey, question: Question, retries: int) -> Reply:
        try:
            return await with_retries(partial(self._attempt, key, question), retries, self._sleep)
        except FatalError as error:
            self.halt(error)
            raise Interrupted from None

    def halt(self, reason: ProviderError) -> None:
        """Start no more calls. Those in flight are paid for, so they may land."""
        self.stop = self.stop or reason
        self._stopped.set()

    def bad_start(self) -> FatalError | None:
        """The reason not to score this run, if none of its replies has named an option."""
        if self.answered or not self._bad_start:
            return None
        advice = ADVICE[self._bad_start.most_common(1)[0][0]]
        return FatalError(f"The first {self._bad_start.total()} replies {advice}.")

    def settle(self) -> bool:
        """After the last call: whether the replies may be scored."""
        reason = self.bad_start()
        if reason and (self.stop is None or self._bad_start.total() >= BAD_START):  # not just a pause
            # The fault may be the server's, so these replies must not decide a game later on.
            self.halt(reason)
            self.journal.void()
        return reason is None

    async def _attempt(self, key: EpisodeKey, question: Question) -> Reply:
        began = await self.throttle.enter(self._sleep)
        try:
            if self.budget.used_up:
                self.halt(FatalError(f"--max-cost {self.budget.limit:g} is spent. Raise it to go on."))
            if self.stop:
                raise Interrupted
            self.journal.sending(key)
            try:
                reply = await call_once(self.provider, question)
            except ProviderError as error:
                raise await self._failed(key, error, began) from None
            self.throttle.succeeded()
            self._give_ups = 0
            reply = self._charge(self._judge(question, reply))
        finally:
            self.throttle.leave()
        await self.journal.received(key, _digest(question), reply)
        return reply

    async def _failed(self, key: EpisodeKey, error: ProviderError, began: float) -> ProviderError:
        self.retried += 1
        if error.reply is not None:
            await self.journal.received(key, "", self._charge(error.reply.but(status="fault")))
        elif not error.maybe_billed:
            self.journal.unbilled(key)
        if isinstance(error, RateLimitError):
            self.throttle.rate_limited(began)
        message = safe_message(str(error), self._secrets)
        if len(message) > LONGEST_MESSAGE:  # the end holds the fix
            message = f"{message[: LONGEST_MESSAGE - 150]} ... {message[-150:]}"
        error.args = (message,)
        if (error.wait or 0) > MOST_PATIENCE:
            return FatalError(
                f"The provider asks for a wait of {error.wait:,.0f} s ({error}). Try again then."
            )
        return error

    def _judge(self, question: Question, reply: Reply) -> Reply:
        """Check the reply, and record what really held it to the options."""
        if not question.options:
            return reply.but(constraint=None)
        reply = judged(question, reply)
        text = reply.text.rpartition("</think>")[2].strip()
        broke = text and (reply.status == "invalid" or (reply.status == "ok" and not text.startswith("{")))
        if reply.constraint == "json_schema" and (broke or self.schema_ignored):
            reply = reply.but(constraint="none")
        elif reply.constraint is None:
            reply = reply.but(constraint=self.provider.constraint)
        self.constraints[reply.constraint] += 1
        return reply

    def _charge(self, reply: Reply) -> Reply:
        reply = self.prices.stamp(reply)
        if self._keys:
            texts = {
                name: redact(getattr(reply, name), self._keys) for name in ("text", "reasoning", "served")
            }
            reply = reply.but(**texts)
        self.received += 1
        self.tokens += reply.usage.total or 0
        self.cost_usd = total([self.cost_usd, reply.cost_usd])
        self.budget.spent += reply.cost_usd or 0
        if reply.cost_usd is None and self.budget.limit is not None:
            self.halt(
                FatalError("A reply came without a cost or token counts, so --max-cost can't hold. Drop it.")
            )
        return reply

    def _watch(self, reply: Reply) -> None:
        if reply.status == "ok":
            self.answered = True
        elif not self.answered:
            self._bad_start[reply.status if reply.status in ADVICE else "invalid"] += 1
            if self._bad_start.total() >= BAD_START and (reason := self.bad_start()):
                self.halt(reason)

    async def _sleep(self, seconds: float) -> None:
        """Ends early when the run stops."""
        if seconds > 0:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopped.wait(), seconds)


def _digest(question: Question) -> str:
    text = "\n".join((str(question.seed), question.prompt, *question.options))
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
