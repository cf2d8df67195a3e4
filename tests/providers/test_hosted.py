"""The real SDKs against the strict loopback vendor."""

import gzip
import json
import shutil
import ssl
import subprocess
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import product
from pathlib import Path

import pytest
from aiohttp import web

import harness
from harness.providers.chat import read_usage
from harness.providers.compatible import was_cut
from harness.providers.presets import PRESETS
from harness.records import Usage
from tests.conftest import NOWHERE
from tests.support.making import episodes, make_suite
from tests.support.playing import APIS, billed, play
from tests.support.vendor import KEY, Vendor, chat_body, error, events


@pytest.mark.parametrize(
    ("model", "prices"),  # USD per million: fresh input, cached, written to the cache, output
    [("gpt-5-mini", (0.25, 0.025, 0.25, 2)), ("claude-haiku-4-5", (1, 0.1, 1.25, 5))],
)
@pytest.mark.slow
def test_a_hundred_hard_games_cost_what_the_server_billed(model, prices, vendor, cli, foldoc):
    printed = cli(f"run --model {model} --suite foldoc --split hard --json")
    [result] = json.loads(printed.out)["results"]
    assert (printed.status, result["episodes"], result["pending"], result["no_answer"]) == (0, 100, 0, 0)
    assert Usage(**result["usage"]) == billed(vendor)
    bill = vendor.bill
    tokens = (
        bill["input"] - bill["cached_input"] - bill["cache_write"],
        bill["cached_input"],
        bill["cache_write"],
        bill["output"],
    )
    assert result["cost_usd"] == pytest.approx(
        sum(n * price for n, price in zip(tokens, prices, strict=True)) / 1e6
    )
    played, graph = episodes("runs"), foldoc.graph
    assert len(vendor.requests) == bill["calls"] == sum(game.moves for game in played)
    assert result["tokens_per_step"] == pytest.approx((bill["input"] + bill["output"]) / bill["calls"])
    for game in played:
        for page, following in zip(game.path, game.path[1:], strict=False):
            assert graph.page(following) in graph.links.of(graph.page(page))


@pytest.mark.parametrize("model", APIS)
@pytest.mark.parametrize("answer", ["number", "title"])
@pytest.mark.slow
def test_thousands_of_links_and_awkward_titles(model, answer, vendor):
    odd = '"Weird Al" Yankovic'
    make_suite(
        "s",
        {"Hub": [*(f"Page {n}" for n in range(3000)), "Łódź"], "Łódź": [odd], odd: ["Hub"]},
        [("Hub", "Łódź"), ("Łódź", odd)],
    )
    [result] = play(model, vendor, suite="s", max_links="all", answer=answer).results
    assert (result.successes, result.suboptimal_steps) == (2, 0)
    [step] = episodes("runs")[0].steps
    assert (step.offered, step.offered_count) == ((), 3001)


@pytest.mark.parametrize(
    ("model", "fault"),
    # Anthropic's API has no mark for a refusal in the model's own words.
    [*product(APIS, ["invalid", "cut_off"]), ("gpt-5-mini", "refused"), ("vllm/qwen", "refused")],
)
def test_a_bad_reply_is_asked_again_twice_and_never_replaced(model, fault, vendor):
    vendor.fault = lambda _, prompt: fault if "Target page: Netscape Navigator" in prompt else None
    summary = play(model, vendor)
    lost, other = episodes("runs")
    assert (lost.outcome, lost.path, other.outcome != "no_answer") == ("no_answer", (lost.source,), True)
    assert [reply.status for reply in lost.steps[0].replies] == [fault] * 3
    assert summary.results[0].no_answer == 1
    assert summary.spend.usage == billed(vendor)


def test_a_second_try_can_succeed(vendor):
    vendor.fault = lambda _, prompt: None if "last reply" in prompt else "invalid"
    play("gpt-5-mini", vendor, limit=1)
    assert [[reply.status for reply in step.replies] for step in episodes("runs")[0].steps] == [
        ["invalid", "ok"]
    ] * 3


def test_options_reach_the_request_and_nothing_else_does(vendor):
    play("gpt-5-mini", vendor)
    assert set(vendor.requests[-1]) == {"model", "input", "text", "store"}
    [result] = play("gpt-5-mini?effort=low", vendor, options={"max_tokens": 900}).results
    assert (vendor.requests[-1]["reasoning"], vendor.requests[-1]["max_output_tokens"]) == (
        {"effort": "low"},
        900,
    )
    assert result.model == "gpt-5-mini?effort=low&max_tokens=900"
    play("claude-haiku-4-5?effort=high&thinking_tokens=2000", vendor)
    assert set(vendor.requests[-1]["output_config"]) == {"effort", "format"}
    assert vendor.requests[-1]["thinking"] == {"type": "enabled", "budget_tokens": 2000}


def test_a_large_budget_streams_and_survives_an_overload_inside_the_stream(vendor):
    overloaded = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    vendor.fault = lambda number, _: events(overloaded) if number == 1 else None
    summary = play("claude-haiku-4-5?max_tokens=64000", vendor)
    assert summary.complete and vendor.requests[0]["stream"]
    assert summary.spend.usage == billed(vendor)


@pytest.mark.parametrize("name", PRESETS)
def test_a_preset_sends_its_own_key_and_no_other(name, vendor, monkeypatch):
    monkeypatch.setenv(PRESETS[name].key_variable, "own-key-123")
    for variable in ("OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(variable, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"authorization: Bearer {KEY}\nX-Gateway-Key: {KEY}")
    summary = play(f"{name}/m", vendor)
    assert summary.complete and summary.spend.usage == billed(vendor)
    assert {headers["Authorization"] for headers in vendor.headers} == {"Bearer own-key-123"}
    assert KEY not in str(vendor.headers)
    assert (
        vendor.requests[-1]["response_format"]["type"]
        == summary.results[0].constraint
        == PRESETS[name].constraint
    )


def test_a_server_without_a_key_gets_a_dummy(vendor):
    play("openai-compatible/m", vendor)
    assert {headers["Authorization"] for headers in vendor.headers} == {"Bearer none"}


def test_a_shared_base_url_draws_in_no_vendors_key(vendor):
    flags = {"suite": "foldoc", "limit": 1, "max_steps": 1, "base_url": f"{vendor.root}/elsewhere"}
    with pytest.raises(harness.InputError, match="several vendors' keys"):
        harness.run(["gpt-5-mini", "claude-haiku-4-5"], **flags)
    summary = harness.run(["gpt-5-mini", "vllm/m"], split="easy", **flags)
    assert {result.model: result.pending for result in summary.results} == {"gpt-5-mini": 0, "vllm/m": 1}


@pytest.mark.parametrize("flaw", ["enforces", "takes_schemas"])
def test_a_server_that_ignores_or_rejects_the_schema_is_reported(flaw, vendor):
    setattr(vendor, flaw, False)
    summary = play("openai-compatible/m", vendor)
    assert (summary.complete, summary.results[0].constraint) == (True, "none")
    assert "not constrained" in summary.notes[0]
    assert {reply.constraint for game in episodes("runs") for reply in game.replies} == {"none"}


def test_free_text_under_a_schema_is_noticed_without_a_check(vendor):
    vendor.answer = lambda *_: "1"
    assert "ignores" in play("gpt-5-mini", vendor).notes[0]


def test_the_server_check_is_made_once_and_billed_apart(vendor):
    play("vllm/m", vendor, limit=1)
    summary = play("vllm/m", vendor)
    assert sum('"99"' in str(request) for request in vendor.requests) == 1
    assert summary.spend.usage == billed(vendor)
    assert summary.results[0].usage.output == vendor.bill["output"] - 30


def test_step_by_step_reasons_first_and_then_chooses_under_the_schema(vendor):
    [result] = play(
        "gpt-5-mini", vendor, prompt="step-by-step", limit=1, max_steps=1, link_order="alphabetical"
    ).results
    first, second = vendor.requests
    assert "text" not in first and "text" in second
    assert second["input"][0]["content"].startswith(
        first["input"][0]["content"] + "\nI think that any link will do."
    )
    assert (result.model, result.usage) == ("gpt-5-mini?prompt=step-by-step", billed(vendor))


@pytest.mark.parametrize(
    ("usage", "output", "reasoning"),
    [
        ({"completion_tokens": 5, "total_tokens": 15}, 5, None),
        ({"completion_tokens": 5, "total_tokens": 115}, 105, 100),
        (
            {
                "completion_tokens": 5,
                "total_tokens": 115,
                "completion_tokens_details": {"reasoning_tokens": 100},
            },
            105,
            100,
        ),
        ({"completion_tokens": 50, "reasoning_tokens": 40}, 50, 40),
        ({"completion_tokens": 5, "completion_tokens_details": {"reasoning_tokens": 0}}, 5, 0),
        ({}, None, None),
    ],
)
def test_one_usage_rule_for_all_compatible_servers(usage, output, reasoning):
    assert read_usage(usage | {"prompt_tokens": 10}) == Usage(input=10, output=output, reasoning=reasoning)


@pytest.mark.parametrize(
    ("cached", "total", "reasoning", "counts"),
    [(8, 15, 0, (10, 5)), (8, 23, 0, (18, 5)), (90, None, 0, (100, 5)), (8, 23, 8, (10, 13))],
)
def test_cached_tokens_are_input_however_a_server_counts(cached, total, reasoning, counts):
    usage = read_usage(
        {
            "prompt_tokens": 10,
            "completion_tokens": 5,
            "total_tokens": total,
            "prompt_tokens_details": {"cached_tokens": cached},
            "completion_tokens_details": {"reasoning_tokens": reasoning},
        }
    )
    assert (usage.input, usage.output) == counts


@pytest.mark.parametrize(
    ("characters", "tokens", "cut"),
    [
        (20_000, 4096, True),
        (20_000, 4095, True),
        (12_000, 4096, False),
        (20_000, 4300, False),
        (50_000, 4300, True),
    ],
)
def test_a_cut_prompt_is_known_by_its_token_count(characters, tokens, cut):
    assert was_cut("x" * characters, tokens) == cut


def test_openrouter_keeps_its_routing_rule_and_goes_on_without_a_schema(vendor, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", KEY)
    refusal = "No endpoints found that can handle the requested parameters"
    vendor.fault = lambda *_: error(404, refusal) if "response_format" in vendor.requests[-1] else None
    summary = play('openrouter/a/b?extra_body={"provider":{"order":["x"]}}', vendor, concurrency=1)
    assert vendor.requests[0]["provider"] == {"require_parameters": True, "order": ["x"]}
    assert (summary.complete, summary.results[0].constraint) == (True, "none")


@pytest.mark.parametrize("model", APIS)
def test_a_request_gives_its_host_and_its_length(model, vendor):
    play(model, vendor)
    (_, body), headers = vendor.routes[-1], vendor.headers[-1]
    assert headers["Host"] == vendor.root.removeprefix("http://")
    assert headers["Content-Length"] == str(len(body))


def test_a_proxy_a_login_and_a_packed_reply_work(vendor, monkeypatch):
    monkeypatch.setenv("http_proxy", vendor.root)
    monkeypatch.setenv("no_proxy", "")
    monkeypatch.setenv("all_proxy", "socks://127.0.0.1:9")  # as some desktops set it
    reply = gzip.compress(json.dumps(chat_body('{"link": "1"}', Counter(input=50, output=5), None)).encode())
    vendor.fault = lambda *_: web.Response(body=reply, headers={"content-encoding": "gzip"})
    behind_it = NOWHERE.replace("://", "://ada:secret@") + "/v1"
    assert play(f"vllm/qwen?base_url={behind_it}", vendor).results[0].usage.output == 6 * 5
    assert vendor.headers[-1]["Authorization"] == "Basic YWRhOnNlY3JldA=="
    monkeypatch.setenv("http_proxy", "socks5://127.0.0.1:9")
    with pytest.raises(harness.InputError, match="SOCKS"):
        play("vllm/qwen", vendor)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl on PATH")
@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
def test_a_servers_certificate_is_checked(variable, monkeypatch):
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    subprocess.run([*make.split(), "-addext", "subjectAltName=IP:127.0.0.1"], check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain("cert.pem", "key.pem")
    with Vendor(tls) as vendor:
        with pytest.raises(harness.InputError, match=r"certificate is not trusted.*Set SSL_CERT_FILE"):
            play("vllm/qwen", vendor)
        Path("other.pem").write_text("No certificate")
        monkeypatch.setenv(variable, "other.pem")
        with pytest.raises(harness.InputError, match=f"{variable} can't be read"):
            play("vllm/qwen", vendor)
        monkeypatch.setenv(variable, "cert.pem")
        assert play("vllm/qwen", vendor).complete


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_that_wants_a_login_is_named(scheme, vendor, monkeypatch):
    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(407)

        do_CONNECT = do_GET

    with HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        monkeypatch.setenv(f"{scheme}_proxy", f"http://127.0.0.1:{proxy.server_port}")
        monkeypatch.setenv("no_proxy", "")
        with pytest.raises(harness.InputError, match=r"wants a login.*USER:PASSWORD@.*HTTPS_PROXY"):
            play(f"vllm/qwen?base_url={vendor.url.replace('http', scheme)}", vendor)


def test_openai_never_gets_the_admin_key(vendor, monkeypatch):
    monkeypatch.setenv("OPENAI_ADMIN_KEY", "sk-admin-0123456789")
    assert play("gpt-5-mini", vendor).complete
    assert {headers["Authorization"] for headers in vendor.headers} == {f"Bearer {KEY}"}
    assert "sk-admin" not in str(vendor.headers)


@pytest.mark.parametrize("model", [*APIS, "claude-haiku-4-5?max_tokens=32000"])
def test_a_cut_connection_may_have_been_billed(model, vendor):
    vendor.fault = lambda number, _: "cut" if number == 2 else None
    summary = play(model, vendor)
    assert (summary.complete, summary.spend.lost_calls) == (True, 1)


@pytest.mark.parametrize("model", APIS)
def test_a_redirect_is_not_followed(model, vendor):
    vendor.fault = lambda *_: web.Response(status=307, headers={"location": f"{vendor.routes[-1][0]}?moved"})
    with pytest.raises(harness.InputError, match="redirects"):
        play(model, vendor, limit=1)
    assert len(vendor.requests) <= 2  # the call, and a control question
    assert not any("moved" in path for path, _ in vendor.routes)


@pytest.mark.parametrize("model", APIS)
def test_half_a_character_can_go_back_in_a_conversation(model, vendor):
    vendor.answer = lambda *_: '{"link": "1", "note": "\ud83d"}'
    assert play(model, vendor, conversation=True).complete
