"""The batches that a run has submitted, kept on disk until their results are in the journal."""

import json
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from harness.calls.guard import Guard
from harness.calls.journal import Journal
from harness.calls.transport import Transport
from harness.files import load, save
from harness.providers.anthropic import Anthropic
from harness.providers.anthropic_batches import AnthropicBatches
from harness.providers.base import Provider
from harness.providers.batches import BatchAPI, Ended, Outcome, UnreadableError, failures
from harness.providers.failures import (
    FatalError,
    PromptError,
    ProviderError,
    RateLimitError,
    TransientError,
)
from harness.providers.hosted import JSON
from harness.providers.openai import OpenAI
from harness.providers.openai_batches import OpenAIBatches
from harness.providers.question import Message, Question, Tool, numbers
from harness.providers.secrets import safe_message, secrets_of
from harness.records import Batch, BatchCall, OpenBatches, Reply

FIRST_POLL, LONGEST_POLL = 0.05, 60.0  # seconds
PATIENCE = 60.0  # seconds for a new batch to show at the vendor
MOST_UNREADABLE = 5  # answers in a row
KEPT = 29 * 24 * 3600  # seconds for which the vendors keep results

Book = Callable[[BatchCall, str, Question, Outcome], Outcome]
"""Journals the outcome of a call under its name, and returns it as the player may see it."""


class NoRoomError(Exception):
    """The vendor has no room for a batch of this size. Nothing was billed."""

    def __init__(self, cause: ProviderError) -> None:
        self.cause = cause


def batch_api_of(provider: Provider) -> BatchAPI | None:
    """The provider's batch API. A subclass has none: it calls another host, or has an `ask` of its own."""
    if type(provider) is OpenAI:
        return OpenAIBatches(provider)
    return AnthropicBatches(provider) if type(provider) is Anthropic else None


class Batches(Transport):
    """A run's open batches. Each is on disk before the vendor hears of it, so none is forgotten or paid for twice."""

    def __init__(self, api: BatchAPI, path: Path, journal: Journal, guard: Guard) -> None:
        super().__init__(api.provider)
        self.api, self._path, self._journal, self._guard = api, path, journal, guard
        self.submitted: dict[str, Batch] = {}  # by token
        self.trouble = ""
        """Why the last poll failed."""
        if path.exists():
            self.submitted = {batch.token: batch for batch in load(OpenBatches, path).batches}

    @property
    def waiting(self) -> int:
        """The calls that are submitted, and not yet in the journal."""
        names = (name for batch in self.submitted.values() for name, _ in _named(batch))
        return sum(name not in self._journal.batch_calls for name in names)

    async def open(self) -> None:
        await super().open()
        await self.api.check()

    async def submit(self, calls: Sequence[tuple[BatchCall, Question]]) -> Batch:
        """Submits as many of the first calls as one batch holds. Raises only if none was submitted."""
        token, size = secrets.token_hex(12), 0
        lines: list[JSON] = []
        for place, (_, question) in enumerate(calls[: self.api.most_calls]):
            line = self.api.line(f"{token}-{place}", question)
            size += len(json.dumps(line)) + 2
            if size > self.api.most_bytes and lines:
                break
            lines.append(line)
        try:
            with failures():
                body = await self.api.prepare(token, lines)
            batch = Batch(token=token, time=time.time(), calls=tuple(call for call, _ in calls[: len(lines)]))
            return await self._create(batch, body)
        except (RateLimitError, PromptError) as error:
            raise NoRoomError(error) from None
        except ProviderError as error:
            error.maybe_billed = False
            raise

    async def collect(self, batch: Batch, book: Book) -> list[Outcome]:
        """Wait for the batch, and book each of its calls once. Raises `FatalError` if it must stay open."""
        ended, outcomes = await self._wait_for(batch), []
        if not ended.outcomes and isinstance(ended.rest, RateLimitError):
            self._forget(batch)
            raise NoRoomError(ended.rest)
        for name, call in _named(batch):
            outcome = ended.outcomes.get(name, ended.rest)
            if name not in self._journal.batch_calls:
                question = _question_of(call)
                outcome = book(call, name, question, self._checked(question, outcome))
            outcomes.append(outcome)
        await self._journal.sync()
        self._forget(batch)
        return outcomes

    async def _create(self, batch: Batch, body: JSON) -> Batch:
        self._keep(batch)
        try:
            with failures():
                batch = batch.replace(id=await self.api.create(body))
        except ProviderError as error:
            if not error.maybe_billed:
                self._forget(batch)
                raise
            return batch  # It may exist all the same, so it will be looked for.
        self._keep(batch)
        return batch

    async def _wait_for(self, batch: Batch) -> Ended:
        pause, began = FIRST_POLL, time.monotonic()
        last_good, unreadable = began, 0
        while True:
            is_patient, age = time.monotonic() - began < PATIENCE, time.time() - batch.time
            try:
                with failures():
                    found = batch.id or await self.api.find(batch.token, len(batch.calls))
                    ended = await self.api.poll(found) if found else None
            except ProviderError as error:
                self.trouble = safe_message(str(error), secrets_of(self.provider))
                unreadable += isinstance(error, UnreadableError)
                if isinstance(error, TransientError) and unreadable <= MOST_UNREADABLE:
                    last_good = time.monotonic()
                elif time.monotonic() - last_good >= PATIENCE:
                    if age > KEPT:
                        return _gone()
                    raise FatalError(
                        f"The batch {batch.id or batch.token} can't be read ({self.trouble}). Use the key that "
                        f"submitted it, try again later, or delete {self._path} to pay for its calls again."
                    ) from None
            else:
                self.trouble, last_good, unreadable = "", time.monotonic(), 0
                if ended:
                    return ended
                if found and not batch.id:
                    batch = batch.replace(id=found)
                    self._keep(batch)
                if not (found or is_patient):
                    return _gone() if age > KEPT else Ended({}, TransientError("The batch was never created"))
            await self._guard.sleep(pause)
            if self._guard.stop:
                raise FatalError(str(self._guard.stop))
            pause = min(1.5 * pause, LONGEST_POLL)

    def _checked(self, question: Question, outcome: Outcome) -> Outcome:
        if not isinstance(outcome, Reply):
            return outcome
        try:
            return self.usable(
                outcome.replace(constraint="json_schema" if self.provider.schema(question) else "none")
            )
        except ProviderError as error:
            return error

    def _keep(self, batch: Batch) -> None:
        self._save(self.submitted | {batch.token: batch})

    def _forget(self, batch: Batch) -> None:
        self._save({token: other for token, other in self.submitted.items() if token != batch.token})

    def _save(self, batches: dict[str, Batch]) -> None:
        if batches:
            save(OpenBatches(batches=tuple(batches.values())), self._path)
        else:
            self._path.unlink(missing_ok=True)
        self.submitted = batches


def _named(batch: Batch) -> Iterator[tuple[str, BatchCall]]:
    return ((f"{batch.token}-{place}", call) for place, call in enumerate(batch.calls))


def _question_of(call: BatchCall) -> Question:
    """As much of a call's question as judging its reply takes."""
    return Question(
        "",
        numbers(call.options) if isinstance(call.options, int) else call.options,
        conversation=(Message("assistant", ""),) if call.has_grown else (),
        tools=tuple(Tool(name, "", {}) for name in call.tools),
        goes_on=call.goes_on,
    )


def _gone() -> Ended:
    return Ended({}, TransientError("The vendor no longer keeps the batch's results", maybe_billed=True))
