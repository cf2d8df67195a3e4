"""OpenAI, through the Responses API."""

import json
import logging
import os
from typing import Any, Literal
from urllib.parse import quote

from pydantic import Field, model_validator

from harness.providers.hosted import (
    JSON,
    Hosted,
    HostedOptions,
    count,
    failed_reply,
    text_of,
    with_status,
    without_none,
)
from harness.providers.question import Dialect, Question
from harness.providers.turns import for_responses, is_sealed, tool_call
from harness.records import Reply, Usage

log = logging.getLogger(__name__)

FLEX_DEFAULTS = {"timeout": 900, "retries": 60}  # A flex call may queue, or find no room, for 15 minutes.


class SamplingOptions(HostedOptions):
    temperature: float | None = Field(None, ge=0)
    top_p: float | None = Field(None, gt=0, le=1)


class OpenAIOptions(SamplingOptions):
    reasoning_summary: Literal["auto", "concise", "detailed"] | None = None
    service_tier: Literal["auto", "default", "flex", "priority"] | None = Field(None, exclude=True)

    @model_validator(mode="before")
    @classmethod
    def _wait_for_flex(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("service_tier") == "flex":
            return FLEX_DEFAULTS | given
        return given


class OpenAI(Hosted):
    Options = OpenAIOptions
    key_variable = "OPENAI_API_KEY"
    price_list = "openai"
    path = "/responses"
    dialect = Dialect(enum_values=1000, enum_characters=15_000)
    _has_warned = False

    def __init__(self, model: str, options: OpenAIOptions, base_url: str | None = None) -> None:
        super().__init__(
            model, options, base_url or os.getenv("OPENAI_BASE_URL") or "https://api.openai.com/v1"
        )

    def connect(self) -> Any:
        import openai

        return openai.AsyncOpenAI(api_key=self.key, **self.client_settings(openai))

    async def ask(self, question: Question) -> Reply:
        reply = await super().ask(question)
        if question.goes_on and not self._has_warned and not is_sealed(json.loads(reply.raw or "[]")):
            self._has_warned = True
            log.warning(
                f"The server does not encrypt the reasoning of {self.model}, so later calls leave it out."
            )
        return reply

    def request(self, question: Question, schema: JSON | None) -> JSON:
        options = self.options
        json_format = {"type": "json_schema", "name": "choice", "strict": True, "schema": schema}
        return without_none(
            model=self.model,
            **for_responses(question, may_force=options.constrain),
            text={"format": json_format} if schema else None,
            reasoning=without_none(effort=options.effort, summary=options.reasoning_summary) or None,
            max_output_tokens=options.max_tokens,
            temperature=options.temperature,
            top_p=options.top_p,
            service_tier=options.service_tier,
            store=False,
        )

    def read(self, body: JSON) -> Reply:
        items = body.get("output") or []
        answers = [
            item
            for item in items
            if item["type"] == "message" and item.get("phase") in (None, "final_answer")
        ]
        parts = answers[-1]["content"] if answers else []
        thoughts = [
            item.get("summary") or item.get("content") or [] for item in items if item["type"] == "reasoning"
        ]
        usage = body.get("usage")
        reply = Reply(
            text=text_of(parts),
            reasoning="\n".join(text_of(part) for thought in thoughts for part in thought),
            tool_calls=tuple(
                tool_call(item["call_id"], item["name"], item["arguments"])
                for item in items
                if item["type"] == "function_call"
            ),
            served=text_of(body.get("model")),
            tier=text_of(body.get("service_tier")),
            usage=Usage(
                input=count(usage, "input_tokens"),
                cached_input=count(usage, "input_tokens_details", "cached_tokens"),
                cache_write=count(usage, "input_tokens_details", "cache_write_tokens"),
                output=count(usage, "output_tokens"),
                reasoning=count(usage, "output_tokens_details", "reasoning_tokens"),
            ),
        )
        if body.get("error") or not (items or body.get("status")):
            raise failed_reply(reply, body.get("error") or body)
        ending = (body.get("incomplete_details") or {}).get("reason") or body.get("status")
        is_refusal = any(isinstance(part, dict) and part.get("type") == "refusal" for part in parts)
        return with_status(reply, ending, is_refusal).replace(raw=json.dumps(items))

    def lookup_path(self) -> str | None:
        return f"/models/{quote(self.model, safe=':')}"

    def is_setup_error(self, error: str) -> bool:
        return "invalid_api_key" in error or "model_not_found" in error


def client_for_other_host(provider: Hosted, key: str) -> Any:
    """An OpenAI client that sends none of the key, account and headers that the SDK finds in the environment."""
    import openai

    ambient = [line.partition(":")[0].strip() for line in os.getenv("OPENAI_CUSTOM_HEADERS", "").splitlines()]
    names = ["OpenAI-Organization", "OpenAI-Project", *(n for n in ambient if n.lower() != "authorization")]
    headers: JSON = dict.fromkeys(names, openai.omit) | {"Authorization": f"Bearer {key}"}
    return openai.AsyncOpenAI(api_key=key, default_headers=headers, **provider.client_settings(openai))
