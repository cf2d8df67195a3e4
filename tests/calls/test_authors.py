"""Only the model's own doing is a score, and a run is one model."""

import json
from pathlib import Path

import pytest
from aiohttp import web

import harness
from tests.support.boards import rows_of
from tests.support.making import episodes, moves
from tests.support.playing import APIS, billed, play
from tests.support.vendor import choose, error

GAMES = {"suite": "foldoc", "split": "easy", "limit": 8, "max_steps": 6, "progress": False}
FLAGS = "--suite foldoc --split easy --max-steps 3"


def in_part(vendor, text):
    vendor.answer = lambda prompt, schema: text if len(vendor.requests) % 3 == 0 else choose(prompt, schema)


@pytest.mark.parametrize(
    ("model", "text"),
    [
        ("gpt-5-mini", "Bitte später noch einmal."),
        ("claude-haiku-4-5", '{"detail": "no upstream"}'),
        ("gpt-5-mini?constrain=false", "Error: the upstream service is unavailable."),
        ("gpt-5-mini?prompt=step-by-step", "The server is overloaded. Try again later."),
    ],
)
def test_a_server_that_fails_one_call_in_three_changes_no_game(vendor, model, text):
    [clean] = harness.run(model, out="clean", **GAMES).results
    calls = len(vendor.requests)
    in_part(vendor, text)
    [result] = harness.run(model, **GAMES).results

    assert moves("runs") == moves("clean")
    # The spoiled replies are on the bill, but not in the model's figures.
    assert result.usage.output == 30 * (len(vendor.requests) - calls) > clean.usage.output
    assert (result.tokens_per_step, result.cost_per_game_usd) == (
        clean.tokens_per_step,
        clean.cost_per_game_usd,
    )


@pytest.mark.parametrize("status", [400, 403])
@pytest.mark.parametrize("concurrency", [1, 16])
def test_an_error_that_belongs_to_some_games_leaves_the_others_playing(vendor, foldoc, status, concurrency):
    targets = [f"Target page: {task.target}\n" for task in foldoc.tasks("easy")[:4]]
    vendor.fault = lambda _, prompt: error(status, "No, never") if any(t in prompt for t in targets) else None
    for _ in range(2):
        summary = harness.run("gpt-5-mini", concurrency=concurrency, **GAMES)
        assert summary.results[0].pending == 4
    assert "No, never" in summary.notes[0] and "key" not in summary.notes[0]


FILTERS = [
    *((model, lambda: "filtered") for model in (*APIS, "claude-haiku-4-5?max_tokens=30000")),
    ("claude-haiku-4-5?prompt=step-by-step", lambda: "filtered"),
    ("gpt-5-mini", lambda: error(400, "Flagged", code="invalid_prompt")),
    (
        "vllm/grok",
        lambda: error(403, "Content violates usage guidelines. Failed check: SAFETY_CHECK_TYPE_BIO"),
    ),
]


@pytest.mark.parametrize(("model", "block"), FILTERS)
def test_every_vendors_filter_blocks_one_game_and_loses_none(model, block, vendor):
    vendor.fault = lambda _, prompt: block() if "Netscape Navigator" in prompt else None
    summary = play(model, vendor)
    assert (summary.results[0].pending, summary.results[0].episodes) == (1, 1)
    assert "--count-blocked" in summary.notes[0]

    summary = play(model, vendor, count_blocked=True)
    assert (summary.complete, summary.results[0].blocked, summary.results[0].no_answer) == (True, 1, 0)
    assert summary.spend.usage == billed(vendor)


def test_a_filter_on_all_free_reasoning_is_named(vendor):
    vendor.fault = lambda _, prompt: None if "JSON" in prompt else "filtered"
    summary = play("claude-haiku-4-5?prompt=step-by-step", vendor)
    assert summary.results[0].pending == 2 and "filter blocks" in summary.notes[0]


def test_credit_that_the_calls_in_flight_hold_is_waited_for(vendor):
    held = {"headers": {"retry-after-ms": "1"}, "code": "in_flight_budget_exhausted"}
    vendor.fault = lambda number, _: error(402, "Budget", **held) if number % 2 else None
    assert play("vllm/m", vendor).complete


def serve(vendor, name):
    def reply(_, prompt):
        usage = {"input_tokens": 1000, "output_tokens": 100}
        message = {"type": "message", "content": [{"type": "output_text", "text": choose(prompt, None)}]}
        return web.json_response({"model": name, "status": "completed", "usage": usage, "output": [message]})

    vendor.fault = reply


def test_a_run_stops_when_the_model_behind_its_name_changes(vendor, cli):
    serve(vendor, "gpt-5-mini-2025-08-07")
    cli(f"run -m gpt-5-mini --limit 2 {FLAGS}")
    serve(vendor, "gpt-5-mini-2026-10-01")
    status, _, err = cli(f"run -m gpt-5-mini --limit 4 {FLAGS}")
    assert status == 1 and "revision=NAME" in err and len(episodes("runs")) == 2
    assert cli(f"run -m gpt-5-mini -o revision=october --limit 4 {FLAGS} --out new").status == 0

    cli(f"run -m gpt-5-mini --limit 2 --seed 1 {FLAGS} --out seed")
    status, _, err = cli("leaderboard runs seed --limit 2 --out site")
    assert status == 2 and "2026-10-01 with seed 1" in " ".join(err.split())


def test_another_model_under_a_retired_name_is_named_and_priced(vendor, cli):
    serve(vendor, "gpt-5")
    printed = cli(f"run -m gpt-5-nano --limit 1 {FLAGS} --json")
    assert json.loads(printed.out)["spend"]["cost_usd"] == pytest.approx(len(vendor.requests) * 0.00225)
    assert "gpt-5-nano (served as gpt-5)" in cli("leaderboard runs --limit 1 --out site").out
    assert "served as gpt-5<" in Path("site/index.html").read_text("utf-8")
    assert rows_of()["gpt-5-nano"]["served"] == ["gpt-5"]
