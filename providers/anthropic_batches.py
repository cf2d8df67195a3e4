"""Anthropic's Message Batches."""

from collections.abc import Sequence

from harness.providers.batches import BatchAPI, Ended, Outcome, unbilled
from harness.providers.failures import TransientError, error_in, from_body
from harness.providers.hosted import JSON, Hosted
from harness.providers.question import Question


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

    async def find(self, token: str, calls: int) -> str | None:
        """Find the batch by its size and the names in its results, since it has no metadata.

        Its time is no guide: our clock may have been set since it was sent.
        """
        may_be_running = False
        async for batch in self.listed("after_id", 1000):
            if batch.get("archived_at"):  # The newest come first, so the rest have no results either.
                break
            if _size(batch) != calls:
                continue
            if batch["processing_status"] != "ended":
                may_be_running = True
                continue
            if batch["id"] not in self._first_names:
                self._first_names[batch["id"]] = (await self._results(batch))[0]["custom_id"]
            if self._first_names[batch["id"]].startswith(token):
                return str(batch["id"])
        if may_be_running:
            raise TransientError("A batch that may be this one has not ended")
        return None

    async def poll(self, batch_id: str) -> Ended | None:
        batch = (await self.provider.get(self.path_of(batch_id))).json()
        if batch["processing_status"] != "ended":
            return None
        rows = await self._results(batch)
        return Ended({row["custom_id"]: self._outcome_of(row["result"]) for row in rows})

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
