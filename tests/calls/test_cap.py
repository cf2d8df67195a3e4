"""The cap's rule on simulated costs, and the cap in real runs."""

import heapq
import itertools

import numpy as np
import pytest
from aiohttp import web

import harness
from harness.calls.bill import Bill
from harness.calls.cap import Cap
from tests.support.making import episodes
from tests.support.vendor import choose, messages_body, responses_body

COSTS = {
    "steady": lambda random, call: random.uniform(0.8, 1.2),
    "rising": lambda random, call: (1 + call / 10) * random.uniform(0.8, 1.2),
    "heavy-tailed": lambda random, call: random.lognormal(0, 1.25),
}
GAMES = {"suite": "foldoc", "split": "hard", "progress": False}


class Simulated:
    """A run under a cap, whose calls are only their costs."""

    def __init__(self, costs, seed):
        self.random, self.bill, self.in_flight = np.random.default_rng(seed), Bill(guess=lambda: 1.0), 0
        self.cap = Cap(self.random.uniform(50, 600))
        self.cap.add(self)
        self.costs = (COSTS[costs](self.random, call) for call in itertools.count())

    spent_usd = property(lambda self: self.bill.measured_usd)
    reserved_usd = property(lambda self: self.in_flight * self.bill.reserve())

    def pay(self, cost, tier=""):
        self.bill.add([harness.Reply(text="", cost_usd=cost, tier=tier)])


@pytest.mark.parametrize("costs", COSTS)
def test_a_live_run_passes_the_cap_by_at_most_its_dearest_call(costs):
    within = 0
    for seed in range(100):
        run, flying, now = Simulated(costs, seed), [], 0
        while flying or run.cap.admits(run.bill, 0):
            while run.in_flight < 16 and run.cap.admits(run.bill, run.in_flight):
                cost = next(run.costs)
                heapq.heappush(flying, (now + cost, cost))  # A dear reply is a slow one.
                run.in_flight += 1
            now, cost = heapq.heappop(flying)
            run.in_flight -= 1
            run.pay(cost)
        assert run.cap.left <= 0
        within += -run.cap.left <= run.bill.max_call_cost()
    assert within >= 95


@pytest.mark.parametrize("costs", COSTS)
def test_a_batched_run_passes_the_cap_by_at_most_a_tenth(costs):
    within = 0
    for seed in range(100):
        run = Simulated(costs, seed)
        while run.cap.admits(run.bill, 0):
            for cost in list(itertools.islice(run.costs, int(run.cap.round_size(run.bill)))):
                run.pay(cost, "batch")
        within += -run.cap.left <= run.cap.limit / 10
    assert within >= 95


def replies_of(vendor, output, body=responses_body):
    """Has the vendor bill `output(number)` tokens for each reply."""

    def reply(number, prompt):
        usage = {"input": 500, "cached_input": 0, "cache_write": 0, "output": output(number), "reasoning": 0}
        return web.json_response(body(choose(prompt, None), usage, None))

    vendor.fault = reply


def test_long_replies_pass_the_cap_by_one_call(vendor):
    replies_of(vendor, lambda _: 8000, messages_body)
    vendor.delay = 0.05
    cost = harness.run("claude-opus-4-5", max_cost=0.5, **GAMES).spend.cost_usd
    assert len(vendor.requests) == 3 and cost == pytest.approx(3 * 0.2025)


@pytest.mark.parametrize("batch", [False, True])
def test_with_max_tokens_it_is_never_passed(vendor, batch):
    replies_of(vendor, lambda number: 10 if number < 20 else 5000)
    summary = harness.run("gpt-5-mini?max_tokens=5000", max_cost=0.1, batch=batch, max_steps=4, **GAMES)
    assert 0.05 < summary.spend.cost_usd <= 0.1


def test_a_cap_below_one_call_of_max_tokens_says_so(vendor):
    summary = harness.run("gpt-5-mini?max_tokens=100000", max_cost=0.1, **GAMES)
    assert not vendor.requests and "no room for a call that may cost $0.20" in summary.notes[0]


def test_a_round_grows_only_as_fast_as_the_evidence(vendor):
    replies_of(vendor, lambda number: 200 if number <= 16 else 4000)
    summary = harness.puzzles("gpt-5-mini", suite="foldoc", batch=True, max_cost=0.3, progress=False)
    assert 0.2 < summary.spend.cost_usd <= 0.33


@pytest.mark.parametrize("batch", [False, True])
def test_money_that_is_spent_finishes_games(vendor, batch):
    replies_of(vendor, lambda _: 4000)
    cap = 0.09 if batch else 0.18  # four games and a half
    summary = harness.run("gpt-5-mini", max_cost=cap, batch=batch, max_steps=5, **GAMES)
    assert len(episodes("runs")) >= 3
    assert sum(game.cost_usd for game in episodes("runs")) >= 0.7 * summary.spend.cost_usd


def test_a_roomy_cap_holds_back_only_the_first_call(vendor):
    vendor.delay = 0.2
    harness.run("gpt-5-mini", max_cost=5, limit=16, max_steps=2, **GAMES)
    first, *second = vendor.times[:17]
    assert second[0] - first >= 0.2 and vendor.most_active == 16


def test_runs_under_one_cap_finish_the_same_first_tasks(vendor):
    models = ["gpt-5-nano", "gpt-5-mini", "gpt-5"]
    summary = harness.run(models, max_cost=0.1, max_steps=4, **GAMES)
    tasks = [{game.task_id for game in episodes(result.run)} for result in summary.results]
    assert 3 * len(set.intersection(*tasks)) >= 0.85 * sum(map(len, tasks)) > 20
