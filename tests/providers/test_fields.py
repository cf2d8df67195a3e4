"""The fields of a request on which vendors differ."""

import json

import pytest
from aiohttp import web

import harness
from harness.providers.presets import PRESETS
from tests.support.playing import play
from tests.support.vendor import KEY, error

OFF = {"type": "disabled"}


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for name in ("AZURE_OPENAI_API_KEY", *(preset.key_variable for preset in PRESETS.values())):
        monkeypatch.setenv(name, KEY)


@pytest.mark.parametrize(
    ("model", "fields"),
    [
        ("gpt-6-luna?reasoning_summary=auto", {"reasoning": {"summary": "auto"}}),
        ("gpt-6-luna?reasoning_summary=auto&effort=low", {"reasoning": {"summary": "auto", "effort": "low"}}),
        ("claude-opus-5-6", {"thinking": None}),
        ("claude-opus-5-6?thinking=between_tools", {"thinking": {"type": "between_tools"}}),
        (
            "claude-opus-5-6?thinking=adaptive&thinking_display=summarized",
            {"thinking": {"type": "adaptive", "display": "summarized"}},
        ),
        ("kimi/m?effort=none", {"thinking": OFF, "reasoning_effort": None}),
        ("deepseek/m?effort=none", {"thinking": OFF, "reasoning_effort": None}),
        ("deepseek/m?effort=high", {"thinking": None, "reasoning_effort": "high"}),
        ("grok/m?effort=none", {"thinking": None, "reasoning_effort": "none"}),
        ("ollama/m", {"truncate": False, "shift": False}),
        ("openrouter/anthropic/claude-x", {"cache_control": None}),
        ("openrouter/anthropic/claude-x?conversation=true", {"cache_control": {"type": "ephemeral"}}),
        ("azure/m", {"include": None}),
        ("azure/m?conversation=true", {"include": ["reasoning.encrypted_content"]}),
    ],
)
def test_an_option_goes_in_the_vendors_own_field(model, fields, vendor):
    assert play(model, vendor, limit=1, max_steps=1).complete
    assert {name: vendor.requests[-1].get(name) for name in fields} == fields


def test_a_display_of_no_thinking_is_refused(vendor):
    with pytest.raises(harness.InputError, match="needs thinking=adaptive"):
        play("claude-opus-5-6?thinking_display=summarized", vendor)


def lacks_reasoning(request):
    return any(m["role"] == "assistant" and "reasoning_content" not in m for m in request["messages"])


@pytest.mark.parametrize(
    ("model", "is_rejected", "words"),
    [
        ("azure/m", lambda request: "include" in request, "Encrypted content is not supported here"),
        ("openai-compatible/claude", lambda request: "cache_control" in request, "Unknown: cache_control"),
        ("deepseek/m", lacks_reasoning, "Every earlier turn needs its reasoning_content"),
    ],
)
def test_a_field_that_the_server_wants_the_other_way_is_rejected_once(model, is_rejected, words, vendor):
    vendor.fault = lambda *_: error(400, words) if is_rejected(vendor.requests[-1]) else None
    assert play(model, vendor, conversation=True, concurrency=1).complete
    assert sum(map(is_rejected, vendor.requests)) == 1


def test_reasoning_that_cannot_go_back_gets_one_warning(vendor, cli):
    said = {"type": "message", "content": [{"type": "output_text", "text": '{"link": "1"}'}]}
    body = {"output": [{"type": "reasoning", "id": "rs_1", "summary": []}, said]}
    vendor.fault = lambda *_: web.json_response(body)
    printed = cli("run -m gpt-6-luna --suite foldoc --split easy --limit 2 --max-steps 2 --conversation")
    assert (printed.status, printed.err.count("does not encrypt")) == (0, 1)
    assert "rs_1" not in json.dumps(vendor.requests)
