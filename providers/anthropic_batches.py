"""Anthropic's Message Batches."""

import time
from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from email.utils import parsedate_to_datetime

from harness.providers.batches import BatchAPI, Ended, Outcome, unbilled
from harness.providers.failures import TransientError, error_in, from_body
from harness.providers.hosted import JSON, Hosted
from harness.providers.question import Question

CREATION_WINDOW = 3600  # the most seconds between our sending a batch and the server's creating it


class AnthropicBatches(BatchAPI):
    path = "/v1/messages/batches"
    most_calls = 100_000

    def __init__(self, provider: Hosted) -> None:
        super().__init__(provider)
        self._first_names: dict[str, str] = {}  # the name of the first call, by the id of an ended batch

    def line(self, name: str, question: Question) -> JSON:
        return {"custom_id": name, "params": self.request(question)}

    async def prepare(self, token: str, lines: Sequence[JSON]) -> JSON:
        return {"requests": list(lines)}

    async def find(self, token: str, calls: int, age: float) -> str | None:
        """Find the batch by its size and the names in its results, since it has no metadata."""
        alike = [batch async for batch in self._created_about(age) if _size(batch) == calls]
        for batch in alike:
            if batch["processing_status"] == "ended" and not batch.get("archived_at"):
                if batch["id"] not in self._first_names:
                    self._first_names[batch["id"]] = (await self._results(batch))[0]["custom_id"]
                if self._first_names[batch["id"]].startswith(token):
                    return str(batch["id"])
        if any(batch["processing_status"] != "ended" for batch in alike):
            raise TransientError("A batch that may be this one has not ended")
        return None

    async def poll(self, batch_id: str) -> Ended | None:
        batch = (await self.provider.get(self.path_of(batch_id))).json()
        if batch["processing_status"] != "ended":
            return None
        rows = await self._results(batch)
        return Ended({row["custom_id"]: self._outcome_of(row["result"]) for row in rows})

    async def _created_about(self, age: float) -> AsyncIterator[JSON]:
        """The batches that were created about `age` seconds ago."""
        async for batch, headers in self.listed("after_id", 1000):  # The newest come first.
            date = headers.get("date")
            now = parsedate_to_datetime(date).timestamp() if date else time.time()  # Our clock may be wrong.
            late = datetime.fromisoformat(batch["created_at"]).timestamp() - (now - age)
            if late < -CREATION_WINDOW:
                return
            if late < CREATION_WINDOW:
                yield batch

    async def _results(self, batch: JSON) -> list[JSON]:
        """Download a batch's results. Its `results_url` would take a gateway's key to another host."""
        return await self.download(f"{self.path_of(batch['id'])}/results", _size(batch))

    def _outcome_of(self, result: JSON) -> Outcome:
        if result["type"] == "succeeded":
            return self.outcome(result["message"])
        if result["type"] == "errored":
            return unbilled(from_body(error_in(result["error"])))
        return TransientError(f"The batch has this call as {result['type']}")


def _size(batch: JSON) -> int:
    return sum(batch["request_counts"].values())
