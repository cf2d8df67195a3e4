"""Batched runs, through the real SDKs: the games of a live run, at half its price, and nothing paid twice."""

import asyncio
import json
import random
import subprocess
import sys
import time
from pathlib import Path

import pytest
from aiohttp import web

import harness
from harness import progress
from harness.calls import batches
from harness.providers.batches import BatchAPI
from harness.providers.failures import FatalError
from tests.calls.test_outages import CENT, by_position, moves
from tests.support.batches import refuse
from tests.support.making import episodes
from tests.support.playing import billed, play
from tests.support.vendor import error

MODELS = ["gpt-5-mini", "claude-haiku-4-5"]
GAMES = {"limit": 8, "max_steps": 4}
IMPATIENT = "from harness.calls import batches; batches.PATIENCE = 0.2; import harness.__main__"

both = pytest.mark.parametrize("model", MODELS)


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(batches, "PATIENCE", 0.2)


def live(model, vendor, **flags):
    """Plays into live/, and starts the bill afresh."""
    summary = play(model, vendor, out="live", **GAMES | flags)
    vendor.requests.clear()
    vendor.bill.clear()
    return summary


def batched(model, vendor, **flags):
    return play(model, vendor, **{"batch": True} | GAMES | flags)


def check_equal(summary, reference, vendor):
    assert moves("runs") == moves("live")
    assert billed(vendor) == summary.spend.usage == reference.spend.usage
    assert summary.spend.cost_usd == pytest.approx(vendor.batches.usd)
    assert summary.spend.lost_calls == summary.estimated_cost_usd == 0
    assert not list(Path("runs").glob("*/batches.json"))


def at(route, faults):
    """The faults of a route's requests, in turn."""
    faults = iter(faults)
    return lambda asked: next(faults, None) if asked == route else None


def interrupt(model, vendor, monkeypatch, held=1, **flags):
    """Ctrl-C, while the vendor has the batch at place `held`. Returns what the user is told."""

    def show(_, statuses):
        if vendor.batches.made[held:] and statuses[0].waits_for:
            raise KeyboardInterrupt

    vendor.batches.is_held = lambda batch: batch in vendor.batches.made[held:]
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt) as stopped:
        patch.setattr(progress.Display, "show", show)
        batched(model, vendor, progress=True, **flags)
    vendor.batches.is_held = lambda batch: False
    return stopped.value.summary


@both
def test_batched_games_are_the_live_ones_at_half_the_price(model, vendor, cli):
    reference = live(model, vendor, limit=20)
    summary = batched(model, vendor, limit=20, concurrency=2)
    check_equal(summary, reference, vendor)
    assert summary.spend.cost_usd == pytest.approx(reference.spend.cost_usd / 2)
    steps = [len(game.steps) for game in episodes("runs")]
    assert [batch.size for batch in vendor.batches.made] == [
        sum(n > step for n in steps) for step in range(4)
    ]
    assert [run.name for run in Path("runs").iterdir()] == [run.name for run in Path("live").iterdir()]
    assert cli("verify runs").status == 0


def test_puzzles_take_three_rounds_and_the_probe_one(vendor, cli):
    assert cli("puzzles --model gpt-5-mini --suite foldoc --size 30 --batch").status == 0
    assert len(vendor.batches.made) == 3
    assert cli("probe --model claude-haiku-4-5 --suite foldoc --size 40 --batch").status == 0
    assert [batch.size for batch in vendor.batches.made[3:]] == [40]


@both
def test_a_loss_adds_no_round_beyond_its_re_asks(model, vendor):
    vendor.answer = by_position
    live(model, vendor, limit=30, max_steps=2)
    summary = batched(model, vendor, limit=30, max_steps=2)
    assert summary.results[0].no_answer > 1
    assert moves("runs") == moves("live")
    assert len(vendor.batches.made) == 3
    assert summary.spend.usage == billed(vendor)


def test_batches_of_nonsense_lose_no_game(vendor):
    live("gpt-5-mini", vendor)
    vendor.fault = lambda *_: "invalid" if vendor.batches.made else None
    [result] = batched("gpt-5-mini", vendor).results
    assert (result.no_answer, result.success_rate) == (0, None)
    vendor.fault = lambda *_: None
    assert batched("gpt-5-mini", vendor).spend.usage == billed(vendor)
    assert moves("runs") == moves("live")


@both
def test_expired_errored_and_spoiled_calls_are_asked_again(model, vendor):
    live(model, vendor)
    vendor.batches.expires = lambda batch, place: len(vendor.batches.made) < 2 and place % 3 == 0
    vendor.fault = lambda number, _: {2: "500", 4: "429", 7: "spoiled"}.get(number)
    summary = batched(model, vendor)
    assert moves("runs") == moves("live")
    assert (summary.spend.usage, summary.spend.lost_calls) == (billed(vendor), 0)
    assert summary.spend.cost_usd == pytest.approx(vendor.batches.usd)


def test_a_prompt_that_is_always_blocked_can_be_counted_as_lost(vendor):
    blocked = error(400, "Flagged", code="invalid_prompt")
    vendor.fault = lambda _, prompt: blocked if "Target page: Netscape Navigator" in prompt else None
    [result] = batched("gpt-5-mini", vendor, max_steps=2, count_blocked=True).results
    assert (result.pending, result.blocked, result.no_answer) == (0, 1, 0)


@both
def test_a_rejected_option_stops_the_run_after_one_batch(model, vendor):
    vendor.fault = lambda *_: error(400, "Unsupported parameter: effort")
    with pytest.raises(harness.InputError, match="Unsupported parameter: effort"):
        batched(model, vendor)
    assert len(vendor.batches.made) == 1


@both
def test_a_creation_without_a_reply_is_paid_once(model, vendor):
    reference = live(model, vendor)
    vendor.batches.fault = at("create", [None, "lost", "cut", refuse(500, "Oops"), "lost"])
    check_equal(batched(model, vendor), reference, vendor)


def test_a_lost_batch_is_told_from_others_of_its_size(vendor):
    model = "claude-haiku-4-5"
    reference = live(model, vendor, max_steps=2)
    vendor.batches.fault = lambda route: "lost" if route == "create" else None
    models = [model, *(f"{model}?max_tokens={n}" for n in range(100, 104))]
    summary = harness.run(
        models, suite="foldoc", split="easy", limit=8, max_steps=2, batch=True, progress=False
    )
    assert summary.complete
    assert billed(vendor).output == summary.spend.usage.output == 5 * reference.spend.usage.output


@both
@pytest.mark.parametrize("hours", [-2, 2])
def test_a_batch_without_an_id_is_found_whatever_the_clock_says(model, hours, vendor, monkeypatch):
    reference = live(model, vendor)
    interrupt(model, vendor, monkeypatch)
    [file] = Path("runs").glob("*/batches.json")
    stored = json.loads(file.read_text())
    stored["batches"][0] |= {"id": "", "time": time.time() - 3600 * hours}
    file.write_text(json.dumps(stored))
    check_equal(batched(model, vendor), reference, vendor)


@both
def test_polls_that_fail_for_a_while_stop_nothing(model, vendor):
    reference = live(model, vendor)
    polls = at("poll", ["cut", "cut", "cut", refuse(503, "Down"), None, refuse(404, "Not yet")])
    results = at("results", [refuse(200, "Half a file")])
    vendor.batches.fault = lambda route: polls(route) or results(route)
    check_equal(batched(model, vendor, options={"retries": 0}), reference, vendor)


@both
@pytest.mark.parametrize("limit", ["queue", "server's size", "known size"])
def test_a_round_that_is_too_large_goes_in_parts(model, limit, vendor, monkeypatch):
    reference = live(model, vendor, max_steps=2)
    if limit == "queue":
        vendor.batches.room = 3
    elif limit == "server's size":
        vendor.batches.most_bytes = 5000
    else:
        monkeypatch.setattr(BatchAPI, "most_bytes", 5000)
    check_equal(batched(model, vendor, max_steps=2, options={"retries": 0}), reference, vendor)
    assert max(len(batch.results) for batch in vendor.batches.made) < 8


@both
@pytest.mark.parametrize("batch", [True, False])
def test_a_submitted_batch_is_found_again_with_or_without_the_flag(model, batch, vendor, monkeypatch):
    reference = live(model, vendor)
    paused = interrupt(model, vendor, monkeypatch)
    assert paused.spend.lost_calls == 0 < paused.estimated_cost_usd
    assert any("8 calls wait in a batch" in note for note in paused.notes)

    summary = batched(model, vendor, batch=batch)
    assert moves("runs") == moves("live")
    assert billed(vendor) == summary.spend.usage == reference.spend.usage
    assert len(vendor.batches.made) == (4 if batch else 2)


def test_a_batch_that_the_key_cannot_see_is_kept_until_it_is_too_old(vendor, monkeypatch):
    interrupt("gpt-5-mini", vendor, monkeypatch)
    vendor.batches.made[1].api = "of another account"
    assert "Use the key that submitted it" in batched("gpt-5-mini", vendor).notes[0]
    assert len(vendor.batches.made) == 2
    monkeypatch.setattr(batches, "KEPT", 0)
    summary = batched("gpt-5-mini", vendor)
    assert (summary.complete, summary.spend.lost_calls) == (True, 8)


def test_results_that_stay_unreadable_stop_the_run_and_keep_the_batch(vendor, monkeypatch):
    monkeypatch.setattr(batches, "LONGEST_POLL", 0.05)
    vendor.batches.fault = lambda route: web.Response(text="not json") if route == "results" else None
    assert "can't be read" in batched("gpt-5-mini", vendor, max_steps=1).notes[0]
    vendor.batches.fault = lambda route: None
    assert batched("gpt-5-mini", vendor, max_steps=1).complete
    assert len(vendor.batches.made) == 1


@pytest.mark.parametrize(("cap", "sizes"), [(100, [40]), (0.2, [1])])
def test_the_first_round_is_small_unless_the_cap_is_roomy(vendor, cap, sizes):
    batched("gpt-5-mini", vendor, limit=40, max_steps=1, max_cost=cap)
    assert [batch.size for batch in vendor.batches.made][:1] == sizes


def test_a_stop_halfway_through_the_results_books_each_once(vendor, monkeypatch):
    reference, checked, seen = live("gpt-5-mini", vendor), batches.Batches._checked, []

    def fail_at_the_fifth(self, question, outcome):
        seen.append(outcome)
        if len(seen) == 5:
            raise FatalError("The power is cut.")
        return checked(self, question, outcome)

    monkeypatch.setattr(batches.Batches, "_checked", fail_at_the_fifth)
    assert not batched("gpt-5-mini", vendor).complete
    check_equal(batched("gpt-5-mini", vendor), reference, vendor)


@both
@pytest.mark.slow
def test_kill_9_at_random_points_pays_for_nothing_twice(model, vendor):
    reference, chance = live(model, vendor, max_steps=8), random.Random(model)
    command = f"run --model {model} --suite foldoc --split easy --limit 8 --max-steps 8 --batch".split()
    for fatal_route in chance.sample(["create", "create", "poll", "results"], 3):
        process = subprocess.Popen([sys.executable, "-c", IMPATIENT, *command], stderr=subprocess.DEVNULL)
        turns = iter(range(chance.randint(0, 1), -1, -1))

        def kill(route, process=process, fatal_route=fatal_route, turns=turns):
            if route == fatal_route and next(turns, None) == 0:
                process.kill()
                return chance.choice(["lost", "lost", "cut"])
            return None

        vendor.batches.fault = kill
        process.wait()
        assert next(turns, None) is None
    vendor.batches.fault = lambda route: None
    check_equal(batched(model, vendor, max_steps=8), reference, vendor)


def test_a_capped_run_finishes_its_first_games_and_keeps_the_cap(vendor):
    flags = {"limit": 40, "options": CENT | {"max_tokens": 30}}
    summary = batched("gpt-5-mini", vendor, max_cost=0.2, **flags)  # That is 40 calls, or 10 long games.
    assert len(vendor.requests) == 40
    assert summary.spend.cost_usd == pytest.approx(0.2)
    assert vendor.batches.made[0].size == 10
    assert len(episodes("runs")) >= 10
    assert "--max-cost" in summary.notes[0]


def test_a_capped_run_that_is_resumed_finishes_the_games_that_it_began(vendor, monkeypatch):
    flags = {"split": "hard", "limit": 40, "max_cost": 0.2, "options": CENT | {"max_tokens": 30}}
    batched("gpt-5-mini", vendor, **flags | {"limit": 1})
    interrupt("gpt-5-mini", vendor, monkeypatch, held=7, **flags)
    summary = batched("gpt-5-mini", vendor, **flags)
    assert len(episodes("runs")) == 10
    assert summary.spend.cost_usd == pytest.approx(0.2)


class Crowd(harness.Player):
    """Makes far more calls in a step than it is admitted for."""

    async def choose(self, turn):
        await asyncio.gather(*(turn.ask(f"Guess {number}.") for number in range(15)))
        return turn.links[0]


class OtherCrowd(Crowd):
    pass


def test_the_cap_counts_the_batches_that_are_not_back(vendor):
    vendor.batches.is_held = lambda batch: len(vendor.batches.made) < 2
    flags = {"suite": "foldoc", "split": "hard", "limit": 1, "max_steps": 2, "progress": False}
    options = CENT | {"max_tokens": 30}
    harness.run([Crowd, OtherCrowd], asks="gpt-5-mini", batch=True, max_cost=0.1, options=options, **flags)
    assert [batch.size for batch in vendor.batches.made] == [15, 5]


class Panel(harness.Player):
    """Asks for two views at once, dawdles, and then picks."""

    async def choose(self, turn):
        views = await asyncio.gather(turn.ask(f"Describe {turn.page}."), turn.ask(f"Describe {turn.target}."))
        await asyncio.sleep(0.1 * (len(turn.page) % 3))
        return await turn.pick(f"{views[0]} {turn.page}", turn.links)


def test_a_custom_player_with_several_calls_at_once_takes_a_round_for_each_wait(vendor):
    flags = {
        "suite": "foldoc",
        "split": "easy",
        "limit": 5,
        "max_steps": 2,
        "asks": "gpt-5-mini",
        "progress": False,
    }
    harness.run(Panel, out="live", **flags)
    assert harness.run(Panel, batch=True, **flags).complete
    assert moves("runs") == moves("live")
    assert [batch.size for batch in vendor.batches.made] == [10, 5, 10, 5]


def test_a_provider_without_batches_is_refused_before_anything_is_spent(vendor, cli):
    command = "run --model gpt-5-mini --suite foldoc --limit 1 --max-steps 1 --batch --model"
    refused = cli(command, f"vllm/m?base_url={vendor.url}")
    assert (refused.status, "has no batch API" in refused.err) == (2, True)
    assert cli(command, f"vllm/m?base_url={vendor.url}", "--dry-run").err == refused.err
    vendor.batches.fault = lambda route: refuse(404, "Not found")
    refused = cli(command, "oracle")
    assert (refused.status, "has no batch API" in refused.err) == (2, True)
    assert not vendor.requests

    vendor.batches.fault = lambda route: None
    assert len(json.loads(cli(command, "oracle", "--json").out)["results"]) == 6


def test_the_display_says_what_it_waits_for(vendor, cli):
    polls = []
    vendor.batches.is_held = lambda batch: polls.append(batch) or len(polls) < 7
    printed = cli("run --model gpt-5-mini --suite foldoc --split easy --limit 3 --max-steps 1 --batch")
    assert printed.err.count("waiting for a batch of 3 calls, sent ") == 1
