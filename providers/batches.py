"""What the vendors' batch APIs share: many calls go in together, and their results come back within a day."""

import json
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple
from urllib.parse import quote

import httpx2

from harness.errors import InputError
from harness.providers.failures import ProviderError, TransientError, from_exception
from harness.providers.hosted import JSON, PARSE_ERRORS, Hosted, public_url
from harness.providers.question import Question
from harness.records import Reply

TIER = "batch"
NO_ROUTE = (404, 405, 501)

Outcome = Reply | ProviderError


class UnreadableError(TransientError):
    """The vendor has answered, but not with what a batch route gives."""


class Ended(NamedTuple):
    """The results of a batch."""

    outcomes: Mapping[str, Outcome]
    """By the name of the call."""
    rest: ProviderError = TransientError("The batch ended before this call was made")
    """What became of the calls that are not among them."""


class BatchAPI(ABC):
    """One vendor's batch API. Call its methods inside `failures`, while the provider is open."""

    path: str
    most_calls: int
    most_bytes = 190_000_000  # OpenAI takes 200 MB, and Anthropic 256.

    def __init__(self, provider: Hosted) -> None:
        self.provider = provider

    @abstractmethod
    def line(self, name: str, question: Question) -> JSON:
        """One call of a batch."""

    @abstractmethod
    async def prepare(self, token: str, lines: Sequence[JSON]) -> JSON:
        """The body for `create`. Nothing is billed yet. The name of each line must start with `token`."""

    @abstractmethod
    async def find(self, token: str, calls: int) -> str | None:
        """The id of the batch with this token, if it was created. Raises while it is too soon to tell."""

    @abstractmethod
    async def poll(self, batch_id: str) -> Ended | None:
        """The batch's results, or None while it is still running."""

    async def create(self, body: JSON) -> str:
        """Create the batch and return its id. After a failure that is `maybe_billed`, it may exist all the same.

        A full queue is a `RateLimitError`, here or as the `rest` of the batch.
        """
        try:
            response = await self.provider.client.post(self.path, body=body, cast_to=httpx2.Response)
        except Exception as error:
            failure = from_exception(error)
            failure.maybe_billed |= getattr(error, "status_code", 0) >= 500
            raise failure from None
        return str(response.json()["id"])

    async def check(self) -> None:
        """Raise `InputError` if the server has no batch API. Many gateways pass on only the live routes."""
        try:
            await self.provider.get(self.path, limit=1)
        except Exception as error:
            if getattr(error, "status_code", None) in NO_ROUTE:
                url = public_url(self.provider.base_url or "")
                raise InputError(f"The server at {url} has no batch API. Drop --batch.") from None

    async def listed(self, cursor: str, limit: int) -> AsyncIterator[JSON]:
        """Each batch of the account. `cursor` is the parameter for the next page."""
        after: JSON = {}
        while True:
            page = (await self.provider.get(self.path, limit=limit, **after)).json()
            for batch in page["data"]:
                yield batch
            if not page.get("has_more"):
                return
            after = {cursor: page["data"][-1]["id"]}

    def path_of(self, batch_id: str) -> str:
        return f"{self.path}/{quote(batch_id, safe='')}"

    async def download(self, path: str, least: int) -> list[JSON]:
        """The rows of a JSON Lines file, of which there must be at least `least`."""
        rows = [
            json.loads(line) for line in (await self.provider.get(path)).content.splitlines() if line.strip()
        ]
        if len(rows) < least:
            raise UnreadableError(f"Only {len(rows):,} of {least:,} results came")
        return rows

    def request(self, question: Question) -> JSON:
        return self.provider.request(question, self.provider.schema(question))

    def outcome(self, body: Any) -> Outcome:
        """The outcome of a call that got a 200. The tier is set here, since neither vendor is sure to name it."""
        try:
            with failures():
                return self.provider.read(body).replace(tier=TIER)
        except ProviderError as error:
            if error.reply:
                error.reply = error.reply.replace(tier=TIER)
            return error


@contextmanager
def failures() -> Iterator[None]:
    """Turn any exception into a `ProviderError`."""
    try:
        yield
    except PARSE_ERRORS:
        raise UnreadableError("The vendor's answer has another shape", maybe_billed=True) from None
    except Exception as error:
        raise from_exception(error) from None


def unbilled(error: ProviderError) -> ProviderError:
    """Mark the failure as free, since a batch bills only the calls that succeed."""
    error.maybe_billed = False
    return error
