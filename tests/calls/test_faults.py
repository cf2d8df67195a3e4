"""A provider's failure never moves a score."""

import json
import random
from pathlib import Path

import pytest
from aiohttp import web

from tests.support.making import episodes, games
from tests.support.playing import APIS, billed, play
from tests.support.vendor import KEY, error

PASSING = ["429", "500", "502", "529", "grammar", "html", "blank", "error_body", "cut", "spoiled"]
LOST = {"html", "blank", "error_body", "cut", "hang"}


@pytest.mark.parametrize("model", APIS)
def test_every_passing_fault_is_retried(model, vendor):
    flags = {"limit": 4, "options": {"timeout": 2}}
    play(model, vendor, out="clean", **flags)
    vendor.bill.clear()
    faults = dict(enumerate([*PASSING, "hang"], len(vendor.requests) + 2))
    vendor.fault = lambda number, _: faults.get(number)
    summary = play(model, vendor, **flags)
    assert games("runs") == games("clean")
    assert (summary.spend.usage, summary.spend.lost_calls) == (billed(vendor), len(LOST))
    assert "5 calls lost their reply, and are possibly billed" in " ".join(summary.notes)


def test_one_lost_call_is_singular(vendor):
    vendor.fault = lambda number, _: "html" if number == 2 else None
    summary = play(next(iter(APIS)), vendor, limit=2)
    assert "1 call lost its reply, and is possibly billed" in " ".join(summary.notes)


@pytest.mark.slow
def test_450_games_with_a_fifth_of_the_calls_failing_equal_a_clean_run(vendor):
    flags = {"split": "all", "limit": None, "max_steps": 8, "concurrency": 32}
    clean = play("gpt-5-mini", vendor, out="clean", **flags)
    vendor.bill.clear()
    chance, injected = random.Random(0), []

    def fault(*_):
        injected.append(chance.choice(PASSING) if chance.random() < 0.2 else None)
        return injected[-1]

    vendor.fault = fault
    faulty = play("gpt-5-mini", vendor, **flags)
    assert len(games("runs")) == 450 and games("runs") == games("clean")
    assert [r.success_rate for r in faulty.results] == [r.success_rate for r in clean.results]
    assert set(injected) == {*PASSING, None}
    assert (faulty.spend.usage, faulty.spend.lost_calls) == (billed(vendor), sum(f in LOST for f in injected))


@pytest.mark.parametrize(
    ("fault", "words"), [("quota", "out of credit"), ("bad_key", "key was refused"), ("retired", "retired")]
)
def test_a_lasting_fault_stops_the_run_and_leaves_games_pending(fault, words, vendor, cli):
    command = (
        "run --model gpt-5-mini --suite foldoc --split easy --limit 8 --max-steps 4 --concurrency 2 --json"
    )
    cli(command, "--out", "clean")
    good = len(vendor.requests) + 13
    vendor.fault = lambda number, _: fault if number > good else None
    printed = cli(command)
    [result] = json.loads(printed.out)["results"]
    assert (printed.status, result["success_rate"], result["episodes"] + result["pending"]) == (1, None, 8)
    assert result["success_bounds"] == [
        result["successes"] / 8,
        (result["successes"] + result["pending"]) / 8,
    ]
    assert words in printed.err and len(vendor.requests) <= good + 3  # two in flight, and a control
    assert KEY not in printed.err + printed.out

    vendor.fault = lambda *_: None
    assert cli(command).status == 0
    assert games("runs") == games("clean")


@pytest.mark.parametrize("fault", ["500", "too_long"])
def test_one_game_that_always_fails_stays_pending_while_the_others_finish(fault, vendor):
    vendor.fault = lambda _, prompt: fault if "Netscape Navigator" in prompt else None
    summary = play("gpt-5-mini", vendor, limit=5, concurrency=1)
    assert (summary.results[0].episodes, summary.results[0].pending) == (4, 1)
    assert "1 pending" in summary.notes[0]


def test_a_server_that_is_down_stops_the_run_soon(vendor):
    vendor.fault = lambda *_: "500"
    summary = play("gpt-5-mini", vendor, limit=100, concurrency=1, options={"retries": 1})
    assert (summary.results[0].pending, len(vendor.requests)) == (100, 6)
    assert "keeps failing" in summary.notes[0]


@pytest.mark.parametrize(("fault", "setting"), [("cut_off", "max_tokens"), ("invalid", "--answer")])
@pytest.mark.parametrize("limit", [1, 100])
def test_a_bad_start_names_the_setting_and_scores_nothing(fault, setting, limit, vendor):
    vendor.fault = lambda *_: fault
    summary = play("gpt-5-mini", vendor, limit=limit, concurrency=2, max_steps=1)
    assert (summary.results[0].episodes, summary.results[0].success_rate) == (0, None)
    assert setting in summary.notes[0] and len(vendor.requests) <= 14

    vendor.fault = lambda *_: None  # the server's owner mends it
    summary = play("gpt-5-mini", vendor, limit=limit, max_steps=1)
    assert (summary.complete, summary.results[0].no_answer, summary.spend.usage) == (True, 0, billed(vendor))


def test_a_retry_header_is_obeyed(vendor):
    vendor.fault = lambda number, _: error(429, "Slow down", {"retry-after": "0.4"}) if number == 1 else None
    play("gpt-5-mini", vendor, limit=1)
    assert vendor.times[1] - vendor.times[0] >= 0.4


def test_a_wait_of_hours_stops_the_run(vendor):
    vendor.fault = lambda *_: error(429, "Daily limit", {"retry-after": "7200"})
    assert "7,200 s" in play("gpt-5-mini", vendor).notes[0]


def test_concurrency_backs_off_and_recovers(vendor):
    vendor.delay, seen = 0.02, []

    def fault(number, _):
        seen.append(vendor.active)
        return "429" if number < 60 and vendor.active > 2 else None

    vendor.fault = fault
    assert play("gpt-5-mini", vendor, limit=40, max_steps=10, concurrency=12).complete
    assert max(seen[35:55]) <= 5 and max(seen[200:]) >= 7


def test_rpm_spaces_the_calls(vendor):
    play("gpt-5-mini", vendor, limit=8, max_steps=1, rpm=300)
    assert vendor.times[-1] - vendor.times[0] > 1


def test_an_echoed_key_reaches_no_file(vendor):
    vendor.answer = lambda prompt, schema: f'{KEY} {{"link": "1"}}'
    url = vendor.url.replace("://", "://user:hunter2hunter2@")
    play(f"gpt-5-mini?base_url={url}", vendor)
    written = "".join(path.read_text() + str(path) for path in Path("runs").rglob("*.json*"))
    assert KEY not in written and "hunter2" not in written
    assert episodes("runs")[0].steps[0].replies[0].text == '[key] {"link": "1"}'


def test_blank_replies_without_a_token_are_the_providers_fault(vendor):
    blank = {
        "choices": [{"message": {"content": ""}, "finish_reason": "stop"}],
        "usage": {"completion_tokens": 0},
    }
    vendor.fault = lambda number, _: web.json_response(blank) if number > 2 else None
    [result] = play("vllm/qwen", vendor, options={"retries": 3}).results
    assert (result.pending, result.no_answer) == (2, 0)


def test_a_stream_without_a_message_is_retried(vendor):
    vendor.fault = lambda number, _: {1: "html", 2: "blank"}.get(number)
    summary = play("claude-haiku-4-5?max_tokens=30000", vendor)
    assert (summary.complete, summary.spend.lost_calls) == (True, 2)


def test_a_pause_after_one_refusal_buys_nothing_twice(vendor):
    vendor.fault = lambda number, _: "refused" if number == 1 else None
    assert not play("gpt-5-mini", vendor, limit=1, max_cost=1e-9).complete
    assert play("gpt-5-mini", vendor, limit=1).complete
    [game] = episodes("runs")
    assert [reply.status for reply in game.steps[0].replies] == ["refused", "ok"] and not game.unused_replies


def test_a_later_players_mistake_costs_nothing(vendor, cli):
    Path("broken.py").write_text("""
import harness
class Broken(harness.Player):
    choose = None
    def prepare(self, graph):
        raise harness.InputError("Install something.")
""")
    printed = cli("run --suite foldoc -m gpt-5-mini -m broken.py:Broken --limit 1")
    assert (printed.status, vendor.requests) == (2, [])
