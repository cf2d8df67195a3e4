"""An outage is never a score, and the cap holds on what the vendor may bill."""

import json
import random
import re
import subprocess
import zlib

import pytest
from aiohttp import web

from tests.conftest import HARNESS
from tests.support.making import moves
from tests.support.playing import billed, play
from tests.support.vendor import INVALID, chat_body, choose, error

CENT = {"price_input": 0, "price_output": 10_000 / 30}  # A call of 30 output tokens costs a cent.
NONSENSE = {"blank": "", "error page": "<!DOCTYPE html><h1>Sign in</h1>", "words": "Service degraded."}


def by_position(prompt, schema):
    """A move that no re-ask changes. The model can't answer about one target in five."""
    position = re.sub(r"\n\n(Your last reply|This is only).*", "", prompt)
    target = re.search(r"Target page: .*", prompt)
    return INVALID if target and zlib.crc32(target[0].encode()) % 5 == 0 else choose(position, schema)


@pytest.mark.parametrize("concurrency", [1, 16])
@pytest.mark.parametrize("nonsense", NONSENSE)
def test_a_server_that_goes_bad_loses_no_game(nonsense, concurrency, vendor):
    flags = {"limit": 20, "max_steps": 4, "concurrency": concurrency}
    play("gpt-5-mini", vendor, out="clean", **flags)
    good = len(vendor.requests) + 40
    vendor.bill.clear()
    vendor.answer = lambda *asked: NONSENSE[nonsense] if len(vendor.requests) > good else choose(*asked)
    [result] = play("gpt-5-mini", vendor, options={"retries": 1}, **flags).results
    assert (result.no_answer, result.success_rate) == (0, None)

    vendor.answer = choose
    assert play("gpt-5-mini", vendor, **flags).spend.usage == billed(vendor)
    assert moves("runs") == moves("clean")


def test_a_stretch_of_nonsense_that_ends_by_itself_loses_no_game(vendor):
    vendor.fault = lambda number, _: "invalid" if 40 < number < 48 else None
    assert play("gpt-5-mini", vendor, limit=20, max_steps=4, concurrency=1).results[0].no_answer == 0


@pytest.mark.parametrize("concurrency", [1, 16])
def test_the_losses_of_a_model_that_often_fails_count(concurrency, vendor):
    vendor.fault = lambda number, _: "cut_off" if random.Random(number).random() < 0.4 else None
    summary = play("gpt-5-mini", vendor, limit=30, max_steps=5, concurrency=concurrency)
    assert summary.complete
    assert summary.results[0].no_answer > 0
    assert summary.spend.usage == billed(vendor)


def test_a_loss_that_was_never_confirmed_is_asked_afresh(vendor):
    vendor.fault = lambda number, _: "invalid" if 1 < number < 5 else "quota" if number == 5 else None
    assert not play("gpt-5-mini", vendor, limit=1).complete
    assert play("gpt-5-mini", vendor, limit=1).results[0].no_answer == 0


def test_a_prompt_that_is_always_blocked_can_be_counted_as_lost(vendor, cli):
    blocked = "Target page: Netscape Navigator"
    vendor.fault = lambda _, prompt: (
        error(400, "Flagged", code="invalid_prompt") if blocked in prompt else None
    )
    command = "run --model gpt-5-mini --suite foldoc --split easy --limit 5 --max-steps 2"
    assert "--count-blocked" in cli(command).err
    [result] = json.loads(cli(command, "--count-blocked", "--json").out)["results"]
    assert (result["pending"], result["blocked"], result["no_answer"]) == (0, 1, 0)
    assert cli("verify runs").status == 0


def test_a_filter_that_blocks_everything_loses_no_game(vendor):
    vendor.fault = lambda number, _: error(400, "Flagged", code="invalid_prompt") if number > 2 else None
    assert play("gpt-5-mini", vendor, count_blocked=True).results[0].blocked == 0


def test_lost_calls_count_toward_the_cap(vendor):
    vendor.fault = lambda number, _: "cut" if number % 5 != 1 else None
    summary = play("gpt-5-mini", vendor, limit=50, max_cost=0.2, options=CENT, concurrency=2)
    assert 20 <= len(vendor.requests) <= 22
    assert summary.measured_cost_usd + summary.estimated_cost_usd == pytest.approx(len(vendor.requests) / 100)


def without_counts(prompt, counts):
    body = chat_body(
        by_position(prompt, None),
        dict.fromkeys(("input", "cached_input", "cache_write", "output", "reasoning"), 0),
        None,
    )
    return web.json_response(body | {"usage": counts})


@pytest.mark.parametrize(
    "counts",
    [None, {"prompt_tokens": 10**400, "completion_tokens": 1}, {"prompt_tokens": 0, "completion_tokens": 0}],
)
def test_one_reply_without_believable_counts_is_estimated(counts, vendor):
    vendor.fault = lambda number, prompt: without_counts(prompt, counts) if number == 3 else None
    for _ in range(2):
        summary = play("vllm/m", vendor, options=CENT, max_cost=1)
        assert (summary.complete, summary.spend.cost_usd) == (True, None)
        assert summary.estimated_cost_usd == pytest.approx(0.01)


class Weather:
    """Random faults, stretches in which nothing or only a part works, blocked games, and kills."""

    PASSING = ("429", "500", "502", "html", "blank", "error_body", "cut", "spoiled", "no counts")
    FREE = ("429", "500", "502", "quota")

    def __init__(self, seed):
        self.chance, self.process = random.Random(seed), None
        self.billable = self.stretch = 0
        self.nonsense, self.share = None, 1

    def fault(self, number, prompt):
        chance, fault = self.chance, None
        if self.process and chance.random() < 0.03:
            self.process.kill()
        if not self.stretch and chance.random() < 0.03:
            self.stretch, self.nonsense = chance.randint(25, 60), chance.choice([*NONSENSE.values(), None])
            self.share = chance.choice([1, 1 / 3])
        target = re.search(r"Target page: .*", prompt)
        if target and zlib.crc32(target[0].encode()) % 7 == 1:
            if chance.random() < 0.3:
                self.billable += 1
                return "filtered"
            return error(chance.choice([400, 403]), chance.choice(["flagged", "Not this one"]))
        if self.stretch:
            self.stretch -= 1
            fault = chance.choice(["500", "quota"]) if self.nonsense is None else None
        elif chance.random() < 0.2:
            fault = chance.choice(self.PASSING)
        self.billable += fault not in self.FREE
        return without_counts(prompt, None) if fault == "no counts" else fault

    def answer(self, prompt, schema):
        is_out = self.stretch and self.nonsense is not None and self.chance.random() < self.share
        return self.nonsense if is_out else by_position(prompt, schema)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.slow
def test_any_mix_of_faults_and_kills_ends_in_the_clean_games_and_keeps_the_cap(seed, vendor, cli):
    at_once = 4
    command = (
        f"run --model vllm/m --base-url {vendor.url} --suite foldoc --split easy --limit 16 --max-steps 5 "
        f"--concurrency {at_once} -o price_input=0 -o price_output={CENT['price_output']} -o retries=2"
    )
    vendor.answer = by_position
    cli(command, "--out", "clean")
    assert "no_answer" in [outcome for *_, outcome in moves("clean")]

    weather = Weather(seed)
    vendor.fault, vendor.answer = weather.fault, weather.answer
    for cents in range(20, 140, 20):
        capped = f"{command} --max-cost {cents / 100}"
        if cents == 20 + 20 * (seed % 3):
            weather.process = subprocess.Popen(
                [*HARNESS, *capped.split()], stdout=subprocess.PIPE, stderr=subprocess.PIPE
            )
            weather.process.communicate()
            weather.process = None
        else:
            cli(capped)
        assert weather.billable <= cents + 1

    vendor.fault, vendor.answer = lambda *_: None, by_position
    assert cli(command).status == 0
    assert moves("runs") == moves("clean")
    assert cli("verify runs").status == 0


def test_a_model_that_cant_do_our_control_question_still_finishes(vendor):
    vendor.answer = lambda prompt, schema: INVALID if "1. Sun" in prompt else by_position(prompt, schema)
    [result] = play("gpt-5-mini", vendor, limit=16, concurrency=2).results
    assert (result.pending, result.no_answer > 0) == (0, True)


def test_a_pause_just_before_the_control_question_gives_no_second_chance(vendor):
    vendor.fault = lambda number, _: "invalid" if 1 < number < 5 else None
    play("gpt-5-mini", vendor, limit=1, max_cost=0.04, options=CENT)
    assert play("gpt-5-mini", vendor, limit=1).results[0].no_answer == 1
