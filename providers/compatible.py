"""Any server that speaks OpenAI's Chat Completions."""

import logging
import os
from typing import Any, ClassVar

from pydantic import Field

from harness.errors import InputError
from harness.providers.chat import joined_stream, read_chat
from harness.providers.failures import PromptError
from harness.providers.hosted import JSON, Hosted, without_none
from harness.providers.openai import SamplingOptions, client_for_other_host
from harness.providers.presets import Preset
from harness.providers.question import Question
from harness.providers.turns import for_chat
from harness.records import Reply

log = logging.getLogger(__name__)

# Characters a token. No list of titles reaches the first, hardly any prose the second, and few lists the third.
IMPOSSIBLE_DENSITY, HIGH_DENSITY, UNLIKELY_DENSITY = 10, 6, 4.5
LOW_DENSITY = 3
SMALLEST_CONTEXT = 2048  # tokens


class CompatibleOptions(SamplingOptions):
    extra_body: dict[str, Any] | None = Field(None, description="More fields for each request, as JSON.")


class Compatible(Hosted):
    """The adapter for Chat Completions. `registry.adapter_class` makes a subclass of it for each preset."""

    Options = CompatibleOptions
    path = "/chat/completions"
    negotiable: ClassVar[dict[str, str]] = {
        "max_tokens": "max_completion_tokens",
        "reasoning_content": "reasoning_content",
        "cache_control": "cache_control",
    }
    preset: ClassVar[Preset]

    def __init__(self, model: str, options: CompatibleOptions, base_url: str | None = None) -> None:
        preset = self.preset
        url = base_url or preset.base_url
        if url is None:
            raise InputError(f"openai-compatible/{model} needs a server. Add --base-url http://HOST:PORT/v1.")
        super().__init__(model, options, url)
        self.dialect = preset.dialect
        self.price_list = preset.price_list
        self.reports_cost = preset.reports_cost
        self.constraint = preset.constraint if options.constrain else "none"
        self.check_schema = self.constraint == "json_schema"
        sends_key = os.getenv(preset.key_variable) or not preset.self_hosted
        self.key_variable = preset.key_variable if sends_key else None
        self._has_checked_thinking = False

    def connect(self) -> Any:
        return client_for_other_host(self, self.key if self.key_variable else "none")

    async def ask(self, question: Question) -> Reply:
        reply = await super().ask(question)
        if reply.constraint == "json_schema" and not self._has_checked_thinking:
            self._has_checked_thinking = True
            self._warn_of_lost_thinking(reply)
        if reply.usage.input and was_shortened(question, reply.usage.input):
            # This is a guess, so it is no TooLongError, which could lose the game.
            cause = "By its token counts, the server has cut the prompt. Raise its context length."
            raise PromptError(cause, reply=reply.replace(status="fault", raw=""))
        is_json = self.constraint == "json_object" and not question.tools
        return reply.replace(constraint="json_object") if is_json else reply

    def _warn_of_lost_thinking(self, reply: Reply) -> None:
        has_thought = reply.reasoning or reply.usage.reasoning or "</think>" in reply.text
        flag = self.preset.reasoning_flag
        if flag and not has_thought and not self._is_told_not_to_think():
            log.warning(
                f"{self.model} answered without thinking. If it is a thinking model, start the server with "
                f"{flag}: without that, the schema turns thinking off."
            )

    def _is_told_not_to_think(self) -> bool:
        template = (self.options.extra_body or {}).get("chat_template_kwargs") or {}
        switches = (template.get("enable_thinking"), template.get("thinking"))
        return self.options.effort == "none" or False in switches

    def request(self, question: Question, schema: JSON | None) -> JSON:
        options = self.options
        response_format: JSON | None = None
        if schema:
            response_format = {
                "type": "json_schema",
                "json_schema": {"name": "choice", "strict": True, "schema": schema},
            }
        wants_json = question.options and not question.tools and "json" in question.prompt.lower()
        if self.constraint == "json_object" and wants_json:
            response_format = {"type": "json_object"}
        switches_off = options.effort == "none" and self.preset.has_thinking_switch
        budget_field = "max_completion_tokens" if "max_tokens" in self.disputed else self.preset.budget_field
        # Claude caches nothing unasked, behind a gateway too.
        asks_for_cache = question.goes_on and "claude" in self.model and "cache_control" not in self.disputed
        request = without_none(
            model=self.model,
            # Some vendors reject a forced call while their model thinks.
            **for_chat(question, may_force=options.constrain and not self.dialect.in_prompt),
            response_format=response_format,
            reasoning_effort=None if switches_off else options.effort,
            thinking={"type": "disabled"} if switches_off else None,
            temperature=options.temperature,
            top_p=options.top_p,
            seed=question.seed if self.preset.self_hosted and self.preset.base_url else None,
            cache_control={"type": "ephemeral"} if asks_for_cache else None,
            **{budget_field: options.max_tokens},
        )
        if "reasoning_content" in self.disputed:  # A turn that broke off, or that a player wrote, has none.
            for message in request["messages"]:
                if message["role"] == "assistant":
                    message.setdefault("reasoning_content", "")
        return merged(merged(request, self.preset.extra_body), options.extra_body)

    def decode(self, text: str) -> JSON:
        try:
            return super().decode(text)
        except ValueError:
            return joined_stream(text)

    def read(self, body: JSON) -> Reply:
        return read_chat(body, self.reports_cost)


def merged(body: JSON, extra: JSON | None) -> JSON:
    """A deep merge, in which `extra` wins."""
    for name, value in (extra or {}).items():
        both_are_objects = isinstance(value, dict) and isinstance(body.get(name), dict)
        body = body | {name: merged(body[name], value) if both_are_objects else value}
    return body


def was_shortened(question: Question, tokens: int) -> bool:
    """Whether a prompt's token count shows that the server has cut it, or has dropped old messages."""
    # A chat template may leave out the model's earlier thinking, so its own turns prove nothing.
    said = [each.content for each in question.messages if each.role != "assistant"]
    if not question.has_grown:
        return was_cut("".join(said), tokens)
    if tokens + max(map(len, said)) / LOW_DENSITY < SMALLEST_CONTEXT:
        return False  # Any context had room for more, so the count only leaves out what was cached.
    has_not_grown = tokens < question.tokens_before + len(said[-1]) / HIGH_DENSITY
    return has_not_grown or was_cut("".join(said), tokens)


def was_cut(prompt: str, tokens: int) -> bool:
    """Whether the server seems to have cut the prompt, as Ollama silently does. A context is mostly a power of two."""
    fills_a_context = any((tokens + spare).bit_count() == 1 for spare in range(5))
    return len(prompt) > max(8000, tokens * (UNLIKELY_DENSITY if fills_a_context else IMPOSSIBLE_DENSITY))
