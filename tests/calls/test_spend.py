import json
from pathlib import Path

import pytest
from aiohttp import web

import harness
from harness.providers.clouds import Vertex
from harness.providers.prices import Prices
from tests.support.making import episodes, games
from tests.support.playing import play
from tests.support.vendor import chat_body

CENT = {"price_input": 0, "price_output": 10_000 / 30}  # a call of 30 output tokens costs a cent


def test_max_cost_pauses_the_whole_command_and_counts_resumed_spend(vendor):
    models, flags = (
        ["gpt-5-mini", "gpt-5-nano"],
        {"suite": "foldoc", "split": "easy", "limit": 6, "max_steps": 5},
    )
    flags |= {"options": CENT, "concurrency": 3, "progress": False}
    for limit in (0.10, 0.10, 0.45):
        summary = harness.run(models, max_cost=limit, **flags)
        assert not summary.complete and "--max-cost" in summary.notes[0]
        assert limit <= summary.spend.cost_usd + 1e-9 <= limit + 0.031
        assert summary.spend.cost_usd == pytest.approx(len(vendor.requests) / 100)
    summary = harness.run(models, max_cost=5, **flags)
    assert summary.complete and summary.spend.lost_calls == 0
    harness.run(models[0], out="clean", **flags)
    assert games(next(Path("runs").glob("gpt-5-mini*"))) == games("clean")


def test_an_unknown_price_is_unknown_until_the_user_gives_one(vendor, cli):
    printed = cli("run --model gpt-99 --suite foldoc --split easy --limit 2 --max-steps 3")
    assert "unknown" in printed.out and "$" not in printed.out
    with pytest.raises(harness.InputError, match="price_input"):
        play("gpt-99", vendor, max_cost=1)
    calls = len(vendor.requests)
    summary = play("gpt-99", vendor, limit=3, max_cost=calls / 100 - 0.001, options=CENT)
    assert len(vendor.requests) == calls and summary.spend.cost_usd == pytest.approx(calls / 100)
    assert sum(game.cost_usd for game in episodes("runs")) == pytest.approx(calls / 100)


def reply_with(usage):
    counts = dict.fromkeys(harness.Usage.model_fields, 0)
    return lambda *_: web.json_response(chat_body('{"link": "1"}', counts, None) | {"usage": usage})


def test_openrouters_own_figure_is_the_cost(vendor, monkeypatch):
    monkeypatch.setenv("OPENROUTER_API_KEY", "k")
    vendor.fault = reply_with({"prompt_tokens": 100, "completion_tokens": 1, "cost": 0.5})
    summary = play("openrouter/some/model", vendor, max_cost=100)
    assert summary.spend.cost_usd == 0.5 * len(vendor.requests)
    assert vendor.requests[0]["provider"] == {"require_parameters": True}


def test_missing_token_counts_are_unknown_and_the_cap_holds_on_an_estimate(vendor):
    vendor.fault = reply_with(None)
    [result] = play("vllm/m", vendor, options=CENT).results
    assert (result.usage.input, result.tokens_per_step, result.cost_usd) == (None, None, None)
    calls = len(vendor.requests)
    summary = play("vllm/other", vendor, options=CENT | {"max_tokens": 30}, max_cost=0.03, concurrency=1)
    assert (len(vendor.requests) - calls, summary.measured_cost_usd) == (3, 0)
    assert summary.estimated_cost_usd == pytest.approx(0.03)


def test_a_prompt_that_the_server_cut_decides_no_move(vendor):
    vendor.fault = reply_with({"prompt_tokens": 512, "completion_tokens": 1})
    Path("long.txt").write_text("Think hard. " * 1000 + "{target} {links}")
    summary = play("ollama/m", vendor, prompt="long.txt")
    assert summary.results[0].pending == 2 and "context length" in summary.notes[0]


def test_a_dry_run_shows_the_real_first_call_and_brackets_the_cost(vendor, cli, monkeypatch):
    command = "run --model gpt-5-mini --suite foldoc --split hard --limit 3 --concurrency 1"
    with monkeypatch.context() as without_key:
        without_key.delenv("OPENAI_API_KEY")
        [preview] = json.loads(cli(command, "--dry-run", "--json").out)["runs"]
        assert preview["prompt"] in cli(command, "--dry-run").out
    assert not vendor.headers and not Path("runs").exists()

    [result] = json.loads(cli(command, "--json").out)["results"]
    assert preview["prompt"] == vendor.requests[0]["input"][0]["content"]
    assert preview["json_schema"] == vendor.requests[0]["text"]["format"]["schema"]
    assert preview["cost_interval"][0] < result["cost_usd"] < preview["cost_interval"][1]
    assert (preview["games"], preview["run"]) == ({"hard": 3}, result["run"])
    assert json.loads(cli(command, "--dry-run", "--json").out)["cost_usd"] == pytest.approx(
        result["cost_usd"]
    )


def test_a_price_is_applied_on_reading_and_rewrites_nothing(vendor):
    flags = {"suite": "foldoc", "split": "easy", "limit": 1, "max_steps": 2, "progress": False}
    first = harness.run("gpt-5-mini", **flags).spend.cost_usd
    [file] = Path("runs").glob("*/episodes.jsonl")
    stored = file.read_bytes()
    for options, cost in ((CENT, 0.02), ({}, first)):
        assert harness.run("gpt-5-mini", options=options, **flags).spend.cost_usd == pytest.approx(cost)
        assert harness.load("runs").results["cost_usd"].to_pylist() == [pytest.approx(cost)]
    assert len(vendor.requests) == 2 and file.read_bytes() == stored


@pytest.mark.parametrize("more", [{}, {"price_cached_input": 0.1}])
def test_the_true_price_of_a_listed_model_gives_its_bill(vendor, more):
    listed = play("claude-haiku-4-5", vendor, out="listed").spend.cost_usd
    own = play(
        "claude-haiku-4-5", vendor, options={"price_input": 1, "price_output": 5} | more
    ).spend.cost_usd
    assert own == pytest.approx(listed)


def test_a_region_of_vertex_costs_a_tenth_more(monkeypatch):
    def price(region):
        monkeypatch.setenv("CLOUD_ML_REGION", region)
        return Prices(Vertex("claude-haiku-4-5", Vertex.Options())).of(harness.Usage(input=1000, output=100))

    assert (price("global"), price("us-east5")) == pytest.approx((0.0015, 0.00165))
