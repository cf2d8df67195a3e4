import pytest

from harness.calls.throttle import Throttle
from harness.providers.openai import OpenAIOptions
from tests.support.making import episodes
from tests.support.playing import play
from tests.support.vendor import error

FLEX = "gpt-6-luna?service_tier=flex"


def test_flex_costs_half(vendor):
    standard = play("gpt-6-luna", vendor, out="standard")
    assert play(FLEX, vendor).spend.cost_usd == pytest.approx(standard.spend.cost_usd / 2)


def test_a_run_goes_on_in_another_tier(vendor):
    play(FLEX, vendor, limit=1)
    summary = play("gpt-6-luna", vendor)
    assert [game.replies[0].tier for game in episodes("runs")] == ["flex", ""]
    assert summary.results[0].model == "gpt-6-luna"


def test_a_full_tier_is_waited_for_and_is_no_rate_limit(vendor, monkeypatch):
    slowed = []
    monkeypatch.setattr(Throttle, "rate_limited", lambda *_: slowed.append(True))
    soon = {"retry-after-ms": "1"}
    vendor.fault = lambda number, _: error(429, "Resource Unavailable", soon) if number <= 30 else None
    summary = play(FLEX, vendor, limit=1)
    assert (summary.complete, summary.spend.lost_calls, slowed) == (True, 0, [])


def test_flex_waits_longer_unless_told_otherwise():
    assert OpenAIOptions(service_tier="flex").timeout == 900
    assert OpenAIOptions(service_tier="flex", timeout=5).timeout == 5
