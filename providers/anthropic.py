"""Anthropic, through the Messages API."""

import asyncio
import json
import os
from typing import Any, Literal, Self
from urllib.parse import quote

from pydantic import Field, model_validator

from harness.providers.failures import TransientError
from harness.providers.hosted import (
    JSON,
    PARSE_ERRORS,
    Hosted,
    HostedOptions,
    count,
    failed_reply,
    text_of,
    unreadable_reply,
    with_status,
    without_none,
)
from harness.providers.question import Question
from harness.providers.turns import for_messages, tool_call
from harness.records import Reply, Usage

STREAM_ABOVE = 21_333  # a larger budget may outlast an idle connection


class AnthropicOptions(HostedOptions):
    effort: str | None = Field(None, pattern="^(low|medium|high|xhigh|max)$")
    max_tokens: int = Field(16_000, ge=1)
    thinking: Literal["adaptive", "between_tools", "disabled"] | None = None
    thinking_display: Literal["summarized", "omitted"] | None = None
    thinking_tokens: int | None = Field(None, ge=1024, description="A fixed budget, for models up to 4.6.")

    @model_validator(mode="after")
    def _check_thinking(self) -> Self:
        if self.thinking_tokens and (self.thinking or self.thinking_tokens >= self.max_tokens):
            raise ValueError("thinking_tokens must be below max_tokens, and excludes thinking")
        if self.thinking_display and not (self.thinking == "adaptive" or self.thinking_tokens):
            raise ValueError("thinking_display needs thinking=adaptive, or thinking_tokens")
        return self


class Anthropic(Hosted):
    """The adapter for Claude. It streams a reply whose budget is large."""

    Options = AnthropicOptions
    key_variable: str | None = "ANTHROPIC_API_KEY"
    price_list = "anthropic"
    path = "/v1/messages"
    models_path: str | None = "/v1/models?limit=1000"

    def __init__(self, model: str, options: AnthropicOptions, base_url: str | None = None) -> None:
        super().__init__(
            model, options, base_url or os.getenv("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"
        )
        self.streams = options.max_tokens > STREAM_ABOVE
        if os.getenv("ANTHROPIC_AUTH_TOKEN") and not os.getenv("ANTHROPIC_API_KEY"):
            self.key_variable = "ANTHROPIC_AUTH_TOKEN"

    def connect(self) -> Any:
        import anthropic

        credential: JSON = {"api_key" if self.key_variable == "ANTHROPIC_API_KEY" else "auth_token": self.key}
        return anthropic.AsyncAnthropic(**credential, **self.client_settings(anthropic))

    def request(self, question: Question, schema: JSON | None) -> JSON:
        options = self.options
        thinking = without_none(
            type="enabled" if options.thinking_tokens else options.thinking,
            budget_tokens=options.thinking_tokens,
            display=options.thinking_display,
        )
        output = without_none(effort=options.effort)
        if schema:
            output["format"] = {"type": "json_schema", "schema": schema}
        return without_none(
            model=self.model,
            system="\n\n".join(m.content for m in question.messages if m.role == "system") or None,
            **for_messages(question),
            max_tokens=options.max_tokens,
            thinking=thinking or None,
            output_config=output or None,
        )

    async def post(self, request: JSON) -> str:
        if not self.streams:
            return await super().post(request)
        # The SDK passes on no pings, so a stream of nothing else runs out of time.
        timeout, loop = self.options.timeout, asyncio.get_running_loop()
        try:
            async with asyncio.timeout(timeout) as limit, self.client.messages.stream(**request) as stream:
                async for _ in stream:
                    limit.reschedule(loop.time() + timeout)
                message = await stream.get_final_message()
        except TimeoutError:
            cause = f"The stream brought nothing for {timeout:g} s; -o timeout sets that"
            raise TransientError(cause, maybe_billed=True) from None
        except (AssertionError, RuntimeError, *PARSE_ERRORS):
            # The SDK raises these for missing or stray events.
            raise unreadable_reply("a stream that holds no message") from None
        if message.stop_reason is None:  # Its token counts are those of the start.
            raise unreadable_reply("a stream that broke off")
        return json.dumps(message.to_dict())

    def read(self, body: JSON) -> Reply:
        blocks = body.get("content") or []
        texts = [block["text"] for block in blocks if block["type"] == "text"]
        usage = body.get("usage")
        fresh = count(usage, "input_tokens")
        cached, written = count(usage, "cache_read_input_tokens"), count(usage, "cache_creation_input_tokens")
        reply = Reply(
            text=texts[-1] if texts else "",
            reasoning="\n".join(text_of(block) for block in blocks if block["type"] == "thinking"),
            tool_calls=tuple(
                tool_call(block["id"], block["name"], block["input"])
                for block in blocks
                if block["type"] == "tool_use"
            ),
            served=text_of(body.get("model")),
            tier=text_of(usage.get("service_tier")) if isinstance(usage, dict) else "",
            usage=Usage(
                input=None if fresh is None else fresh + (cached or 0) + (written or 0),
                cached_input=cached,
                cache_write=written,
                output=count(usage, "output_tokens"),
                reasoning=count(usage, "output_tokens_details", "thinking_tokens"),
            ),
        )
        ending = body.get("stop_reason")
        if body.get("error") or not (blocks or ending):
            raise failed_reply(reply, body.get("error") or body)
        return with_status(reply, ending).replace(raw=json.dumps(blocks))

    def lookup_path(self) -> str | None:
        return f"/v1/models/{quote(self.model, safe='')}"

    def is_setup_error(self, error: str) -> bool:
        return "authentication_error" in error or f"model: {self.model}" in error
