"""OpenAI's Batch API: a file goes up, and two come back."""

import json
from collections.abc import Sequence
from urllib.parse import quote

from harness.providers.batches import BatchAPI, Ended, Outcome, unbilled
from harness.providers.failures import RateLimitError, from_body, from_status
from harness.providers.hosted import JSON, count
from harness.providers.question import Question

ENDPOINT = "/v1/responses"
TOKEN = "harness_token"  # its name in a batch's metadata


class OpenAIBatches(BatchAPI):
    path = "/batches"
    most_calls = 50_000

    def line(self, name: str, question: Question) -> JSON:
        body = self.request(question)
        body.pop("service_tier", None)  # A batch is a tier of its own.
        return {"custom_id": name, "method": "POST", "url": ENDPOINT, "body": body}

    async def prepare(self, token: str, lines: Sequence[JSON]) -> JSON:
        content = "".join(f"{json.dumps(line)}\n" for line in lines).encode()
        file = await self.provider.client.files.create(file=(f"{token}.jsonl", content), purpose="batch")
        return {
            "input_file_id": file.id,
            "endpoint": ENDPOINT,
            "completion_window": "24h",
            "metadata": {TOKEN: token},
        }

    async def find(self, token: str, calls: int) -> str | None:
        async for batch in self.listed("after", 100):  # The list has no filter, and no documented order.
            if (batch.get("metadata") or {}).get(TOKEN) == token:
                return str(batch["id"])
        return None

    async def poll(self, batch_id: str) -> Ended | None:
        batch = (await self.provider.get(self.path_of(batch_id))).json()
        if batch["status"] == "failed":
            errors = (batch.get("errors") or {}).get("data") or []
            if any(error.get("code") == "token_limit_exceeded" for error in errors):
                return Ended({}, RateLimitError("The queue is full"))
            return Ended({}, from_status(400, errors, {}, sent_as=200))
        if batch["status"] not in ("completed", "expired", "cancelled"):
            return None
        rows = []
        for name, least in (("output", count(batch, "request_counts", "completed")), ("error", 0)):
            if file := batch.get(f"{name}_file_id"):
                rows += await self.download(f"/files/{quote(file, safe='')}/content", least or 0)
            elif least:  # The file is still being written.
                return None
        return Ended({row["custom_id"]: self._outcome_of(row) for row in rows})

    def _outcome_of(self, row: JSON) -> Outcome:
        if not (response := row.get("response")):
            return unbilled(from_body(row.get("error")))
        if response["status_code"] != 200:
            return unbilled(from_status(response["status_code"], response.get("body"), {}))
        return self.outcome(response["body"])
