"""Reads a Chat Completions reply, in the many shapes that servers give it."""

import json
import math
import re
from typing import Any

from harness.providers.failures import TransientError
from harness.providers.hosted import (
    JSON,
    count,
    failed_reply,
    first_text,
    is_json_object,
    text_of,
    with_status,
)
from harness.providers.turns import tool_call
from harness.records import Reply, Usage

ENVELOPES = ("data", "result", "response")
REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_text", "thinking", "reasoning_details")
# `<think>` is not among these. It stays in the text, where `Question.read` passes over it.
END_OF_THOUGHT = re.compile(
    r"</(?:thought|thinking|reasoning|seed:think)>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>"
)


def read_chat(body: JSON, with_cost: bool) -> Reply:
    """The reply in a body. With `with_cost`, the server's own figure for its cost is read too."""
    if "choices" not in body:
        inner = (body.get(name) for name in ENVELOPES)
        body = next((each for each in inner if isinstance(each, dict) and "choices" in each), body)
    choice = (body.get("choices") or [{}])[0]
    message = choice.get("message") or choice.get("delta") or {"content": choice.get("text")}
    text, reasoning = _answer_and_reasoning(message)
    usage = body["usage"] if isinstance(body.get("usage"), dict) else {}
    reply = Reply(
        text=text,
        reasoning=reasoning,
        tool_calls=tuple(
            tool_call(call.get("id"), call["function"].get("name"), call["function"].get("arguments"))
            for call in message.get("tool_calls") or []
        ),
        served=text_of(body.get("model")),
        tier=text_of(body.get("service_tier")),
        usage=read_usage(usage),
        cost_usd=read_cost(usage) if with_cost else None,
    )
    error = body.get("error") or choice.get("error")
    if error or not choice:
        raise failed_reply(reply, error or body)
    reply = with_status(reply, choice.get("finish_reason"), is_refusal=bool(message.get("refusal")))
    if reply.status == "ok" and reasoning and not (text.strip() or reply.tool_calls):
        cause = "The reply holds only reasoning. If that lasts, add -o constrain=false"
        raise TransientError(cause, reply=reply.replace(status="fault"))
    # Servers write empty fields that they would not take. An answer that we had to dig out goes back as text.
    turn = {name: value for name, value in message.items() if value not in (None, [])}
    is_whole = reply.tool_calls or (turn.get("content") and not isinstance(turn["content"], dict))
    if not is_whole:
        return reply
    return reply.replace(raw=json.dumps({"content": None, **turn, "role": "assistant"}))


def joined_stream(text: str) -> JSON:
    """The one body that a stream's chunks add up to. Some gateways stream unasked."""
    lines = [line.removeprefix("data:").strip() for line in text.split("\n") if line.startswith("data:")]
    body: JSON = {}
    deltas, ending = [], None
    for chunk in (json.loads(line) for line in lines if line != "[DONE]"):
        body |= {name: value for name, value in chunk.items() if value}
        for choice in chunk.get("choices") or []:
            deltas.append(choice.get("delta") or choice.get("message") or {})
            ending = choice.get("finish_reason") or ending
    if not body or not (ending or "[DONE]" in lines or "error" in body):
        raise ValueError("The stream broke off.")
    names = ("content", "refusal", *REASONING_FIELDS)
    texts = {name: "".join(text_of(delta.get(name)) for delta in deltas) for name in names}
    message = {name: text for name, text in texts.items() if text} | {"tool_calls": _joined_calls(deltas)}
    return body | {"choices": [{"message": message, "finish_reason": ending}]}


def _joined_calls(deltas: list[JSON]) -> list[JSON]:
    """Join the pieces of streamed tool calls. A call's first piece holds all but the rest of its arguments."""
    calls: dict[object, JSON] = {}
    for piece in (piece for delta in deltas for piece in delta.get("tool_calls") or []):
        call = calls.setdefault(piece.pop("index", len(calls)), piece)["function"]
        if call is not piece["function"]:
            call["arguments"] = (call.get("arguments") or "") + (piece["function"].get("arguments") or "")
    return list(calls.values())


def read_usage(usage: JSON) -> Usage:
    """The token counts. Gemini and Grok leave reasoning out of `completion_tokens`; it shows only in the total."""
    usage = {
        "prompt_tokens": usage.get("input_tokens"),
        "completion_tokens": usage.get("output_tokens"),
    } | usage
    prompt, completion = count(usage, "prompt_tokens"), count(usage, "completion_tokens")
    whole = count(usage, "total_tokens")
    cached = count(usage, "prompt_tokens_details", "cached_tokens")
    if cached is None:
        cached = count(usage, "prompt_cache_hit_tokens")
    written = count(usage, "prompt_tokens_details", "cache_write_tokens")
    in_cache = (cached or 0) + (written or 0)
    reasoning = count(usage, "completion_tokens_details", "reasoning_tokens")
    # Some servers leave the cache's tokens out of the prompt's.
    is_in_total = whole == (prompt or 0) + in_cache + (completion or 0) and in_cache != reasoning
    if prompt is not None and (in_cache > prompt or is_in_total):
        prompt += in_cache
    output = completion if prompt is None or whole is None else max(completion or 0, whole - prompt)
    surplus = output - completion if output is not None and completion is not None else 0
    if not reasoning:  # older SGLang builds say 0 whatever happened
        reasoning = count(usage, "reasoning_tokens") or surplus or reasoning
    return Usage(input=prompt, cached_input=cached, cache_write=written, output=output, reasoning=reasoning)


def read_cost(usage: JSON) -> float | None:
    """The cost in USD that a gateway reports.

    With the user's own key at the upstream, `cost` is only the gateway's fee, and the upstream bills too.
    """
    try:
        parts = [float(usage["cost"])]
        if usage.get("is_byok"):
            parts.append(float(usage["cost_details"]["upstream_inference_cost"]))
    except (KeyError, TypeError, ValueError, OverflowError):
        return None
    return sum(parts) if min(parts) >= 0 and math.isfinite(sum(parts)) else None


def _answer_and_reasoning(message: JSON) -> tuple[str, str]:
    content = message.get("content") or message.get("refusal")
    thoughts = [first_text(message, REASONING_FIELDS)]
    if isinstance(content, list):
        thoughts += [text_of(part) for part in content if _is_thought(part)]
        content = [part for part in content if not _is_thought(part)]
    elif isinstance(content, dict) and "text" not in content:  # the answer, already parsed
        content = json.dumps(content)
    text = text_of(content)
    if not text.strip() and message.get("tool_calls"):  # a gateway's way to enforce a schema
        arguments = message["tool_calls"][0]["function"].get("arguments")
        text = tool_call("", "", arguments).arguments
    end = max((mark.end() for mark in END_OF_THOUGHT.finditer(text)), default=0)
    if end and text[end:].strip():
        thoughts.append(text[:end])
        text = text[end:].strip()
    reasoning = "\n".join(filter(None, thoughts))
    # Under a schema a model can't end its thinking, so a server may take the whole answer for a thought.
    if not text.strip() and is_json_object(reasoning):
        return reasoning, ""
    return text, reasoning


def _is_thought(part: Any) -> bool:
    return isinstance(part, dict) and bool(
        part.get("thought") or re.search("think|reason", str(part.get("type")))
    )
