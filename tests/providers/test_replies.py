"""A usable reply is used, however a server wraps it or names its ending."""

import asyncio
import json
import socket

import pytest
from aiohttp import web

import harness
from harness.providers import hosted
from harness.providers.chat import joined_stream, read_chat, read_cost
from harness.providers.failures import BlockedError, TransientError
from harness.providers.question import Question
from harness.providers.registry import adapter_class
from tests.support.making import episodes
from tests.support.playing import APIS, play
from tests.support.vendor import KEY, error, events, messages_body, stream_of

ANSWER = '{"link": "2"}'
USAGE = {"prompt_tokens": 400, "completion_tokens": 10}


def chat(content=ANSWER, ending="stop", usage=USAGE, **message):
    return {
        "choices": [{"message": {"content": content, **message}, "finish_reason": ending}],
        "usage": usage,
    }


def chunks(*items):
    return "".join(f"data: {json.dumps(item)}\n\n" for item in items)


def delta(ending=None, **message):
    return {"choices": [{"delta": message, "finish_reason": ending}]}


@pytest.fixture
def ask(vendor):
    """The reply that an adapter makes of a body."""

    async def once(name):
        adapter = adapter_class(name)
        provider = adapter("m", adapter.Options(), vendor.url)
        await provider.open()
        try:
            return await provider.ask(Question("Which link?", ("1", "2")))
        finally:
            await provider.close()

    def ask(body, name="openai-compatible"):
        vendor.fault = lambda *_: web.Response(text=body if isinstance(body, str) else json.dumps(body))
        return asyncio.run(once(name))

    return ask


@pytest.mark.parametrize(
    "body",
    [
        *(chat(ending=ending) for ending in (None, "", "STOP", "end_turn", "eos_token", "unheard_of")),
        chat(ending={"type": "stop", "matched": 2}),
        chat(ANSWER + "\n" * 500, "length"),
        chat("", reasoning_content=ANSWER),
        chat({"link": "2"}),
        chat([{"type": "text", "text": ANSWER}]),
        chat(None, "tool_calls", tool_calls=[{"function": {"name": "choice", "arguments": ANSWER}}]),
        chat(usage={"input_tokens": "400", "output_tokens": 10.0}),
        {"choices": [{"text": ANSWER}], "usage": USAGE},
        {"success": True, "data": chat()},
        f"\ufeff: PROCESSING\n\n{json.dumps(chat())}\ndata: [DONE]",
        chunks(delta(content=ANSWER[:5]), delta("stop", content=ANSWER[5:]), {"choices": [], "usage": USAGE}),
    ],
    ids=lambda body: str(body)[:90],
)
def test_a_whole_answer_is_used(body, ask):
    reply = ask(body)
    assert (reply.status, reply.text.strip(), reply.usage.total) == ("ok", ANSWER, 410)


@pytest.mark.parametrize(
    "body",
    [
        chat(reasoning="Hmm."),
        chat(reasoning={"content": "Hmm."}),
        chat(reasoning_details=[{"type": "reasoning.text", "text": "Hmm."}]),
        chat([{"type": "thinking", "thinking": [{"text": "Hmm."}]}, {"type": "text", "text": ANSWER}]),
        chat([{"type": "reasoning", "summary": [{"text": "Hmm."}]}, {"type": "text", "text": ANSWER}]),
        chat(f'<thought>Hmm. {{"link": "1"}}?</thought>{ANSWER}'),
        chat(f"<|channel|>analysis<|message|>Hmm.<|end|><|channel|>final<|message|>{ANSWER}"),
        chunks(delta(reasoning_content="Hm"), delta(reasoning_content="m."), delta("stop", content=ANSWER)),
    ],
)
def test_reasoning_is_kept_apart_from_the_answer(body, ask):
    reply = ask(body)
    assert reply.text == ANSWER
    assert "Hmm." in reply.reasoning


def test_a_gateway_to_the_responses_api_may_give_raw_reasoning_and_no_status(ask):
    thought = {"type": "reasoning", "content": [{"type": "reasoning_text", "text": "Hmm."}]}
    message = {"type": "message", "content": [{"type": "output_text", "text": ANSWER}]}
    reply = ask({"output": [thought, message]}, "openai")
    assert (reply.status, reply.text, reply.reasoning) == ("ok", ANSWER, "Hmm.")


@pytest.mark.parametrize("ending", ["MAX_TOKENS", "model_length"])
def test_an_ending_by_another_name(ending, ask):
    assert ask(chat('{"li', ending)).status == "cut_off"


@pytest.mark.parametrize(
    "body",
    [
        chat(ending="abort"),
        chat('{"li', "unheard_of"),
        chat("", reasoning=f"Perhaps {ANSWER}, or"),
        chunks(delta(content='{"link": 1')),
        {"choices": "none"},
        "[" * 100_000,
    ],
    ids=lambda body: str(body)[:90],
)
def test_what_is_no_answer_is_the_servers_fault(body, ask):
    with pytest.raises(TransientError):
        ask(body)


@pytest.mark.parametrize("written", [None, '{"li'])
@pytest.mark.parametrize("ending", ["content_filter: RECITATION", "sensitive", "refusal"])
def test_a_filters_ending_has_blocked_the_prompt(ending, written, ask):
    with pytest.raises(BlockedError) as raised:
        ask(chat(written, ending, USAGE | {"completion_tokens": len(written or "")}))
    assert raised.value.reply.usage.input == 400


@pytest.mark.parametrize("tokens", [10**400, float("inf"), float("nan"), -1, "many", [1]], ids=type)
def test_an_impossible_count_is_unknown_and_the_answer_is_used(tokens, vendor):
    vendor.fault = lambda *_: web.json_response(chat(usage=USAGE | {"completion_tokens": tokens}))
    summary = play("vllm/m?price_input=1&price_output=1", vendor)
    assert (summary.complete, summary.results[0].usage.output) == (True, None)


@pytest.mark.parametrize(
    ("usage", "usd"),
    [
        ({"cost": 0.01, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.05}}, 0.06),
        ({"cost": 0.05, "is_byok": False, "cost_details": {"upstream_inference_cost": 0.05}}, 0.05),
        ({"cost": 0, "is_byok": True}, None),
        ({"cost": -1}, None),
        ({"cost": 10**400}, None),
    ],
)
def test_a_gateways_cost_includes_what_the_upstream_bills_apart(usage, usd):
    assert read_cost(usage) == pytest.approx(usd)


def test_a_sample_that_the_server_rejects_uses_up_a_re_ask(vendor):
    rejection = {"code": "json_validate_failed", "failed_generation": "Link 3"}
    vendor.fault = lambda number, _: (
        error(400, "Failed to generate JSON", **rejection) if number == 2 else None
    )
    assert play("openai-compatible/m", vendor, limit=1).complete
    first, second = episodes("runs")[0].steps[0].replies
    assert (first.status, first.text, second.status) == ("invalid", "Link 3", "ok")


def test_the_budget_goes_in_the_field_that_the_server_asks_for(vendor):
    words = "'max_tokens' is not supported. Use 'max_completion_tokens'."
    vendor.fault = lambda *_: error(400, words) if "max_tokens" in vendor.requests[-1] else None
    assert play("openai-compatible/m?max_tokens=900", vendor).complete
    assert {request.get("max_completion_tokens") for request in vendor.requests[1:]} == {900}


def test_a_wrong_address_that_answers_200_stops_at_the_first_call(vendor):
    vendor.fault = lambda *_: web.json_response({"error": "Unexpected endpoint or method."})
    with pytest.raises(harness.InputError, match=r"HTTP 200.*--base-url"):
        play("openai-compatible/m", vendor)
    assert len(vendor.requests) == 1


@pytest.mark.parametrize("fault", ["pings", "broken"])
def test_a_stream_that_never_ends_its_message_is_a_lost_call(fault, vendor):
    counts = dict.fromkeys(["input", "cached_input", "cache_write", "output", "reasoning"], 0)
    start = stream_of(messages_body(ANSWER, counts, None) | {"model": "m"})[:3]
    vendor.fault = lambda number, _: None if number > 1 else fault if fault == "pings" else events(*start)
    summary = play("claude-haiku-4-5?max_tokens=32000&timeout=1", vendor, limit=1)
    assert (summary.complete, summary.spend.lost_calls) == (True, 1)


def test_a_stream_may_outlast_the_timeout_while_it_brings_something(vendor):
    vendor.fault = lambda *_: "slow_stream"
    assert play(
        "claude-haiku-4-5?max_tokens=32000&timeout=1.2&retries=0", vendor, limit=1, max_steps=1
    ).complete


@pytest.mark.parametrize("model", APIS)
@pytest.mark.parametrize("by_proxy", [False, True])
def test_connections_are_kept_alive(model, by_proxy, vendor, monkeypatch):
    if by_proxy:
        monkeypatch.setenv("http_proxy", vendor.root)
        monkeypatch.setenv("no_proxy", "")
    make, seen = hosted._keep_alive_socket, []

    def watched(address):
        made = make(address)
        seen.append(bool(made.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)))
        return made

    monkeypatch.setattr(hosted, "_keep_alive_socket", watched)
    play(model, vendor)
    assert set(seen) == {True}


@pytest.mark.parametrize(
    ("model", "reasoning", "warnings"),
    [
        ("vllm/m", None, 1),
        ("vllm/m", "Hmm.", 0),
        ("vllm/m?constrain=false", None, 0),
        ('vllm/m?extra_body={"chat_template_kwargs":{"enable_thinking":false}}', None, 0),
        ("openrouter/m", None, 0),
    ],
)
def test_a_schema_that_may_turn_thinking_off_gets_one_warning(
    model, reasoning, warnings, vendor, cli, monkeypatch
):
    monkeypatch.setenv("OPENROUTER_API_KEY", KEY)
    vendor.fault = lambda *_: web.json_response(chat(reasoning=reasoning))
    printed = cli(
        "run --suite foldoc --split easy --limit 2 --max-steps 2 -m", model, "--base-url", vendor.url
    )
    assert printed.err.count("--reasoning-parser") == warnings


def test_a_call_that_is_streamed_in_pieces_is_joined():
    first = {"index": 0, "id": "a", "function": {"name": "move", "arguments": ANSWER[:5]}}
    rest = {"index": 0, "function": {"arguments": ANSWER[5:]}}
    stream = chunks(delta(tool_calls=[first]), delta("tool_calls", tool_calls=[rest]))
    [call] = read_chat(joined_stream(stream), with_cost=False).tool_calls
    assert (call.id, call.name, call.arguments) == ("a", "move", ANSWER)
