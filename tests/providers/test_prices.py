import genai_prices
import pytest

from harness.providers.prices import Prices
from harness.providers.registry import adapter_class
from harness.records import Reply, Usage


def cost(name, tier, **options):
    vendor, model = name.split("/")
    adapter = adapter_class(vendor)
    reply = Reply(text="1", usage=Usage(input=10_000, output=1000), tier=tier)
    return Prices(adapter(model, adapter.Options(**options))).stamp(reply).cost_usd


@pytest.mark.parametrize(
    ("model", "tier", "usd"),
    [
        ("openai/gpt-6-luna", "", 0.0015),
        ("openai/gpt-6-luna", "default", 0.0015),
        ("openai/gpt-6-luna", "flex", 0.00075),
        ("openai/gpt-6-luna", "batch", 0.00075),
        ("openai/gpt-6-luna", "priority", 0.003),
        ("openai/gpt-5-mini", "priority", 0.0081),
        ("anthropic/claude-haiku-4-5", "standard", 0.015),
        ("anthropic/claude-haiku-4-5", "batch", 0.0075),
        ("anthropic/claude-opus-5-6", "standard", 0.06),
        ("openai/gpt-unlisted", "batch", None),
    ],
)
def test_a_reply_is_priced_by_the_tier_that_served_it(model, tier, usd):
    assert cost(model, tier) == pytest.approx(usd)


@pytest.mark.parametrize(
    ("model", "tier", "usd"),
    [
        ("openai/m", "", 0.012),
        ("openai/m", "batch", 0.006),
        ("openai/m", "priority", 0.024),
        ("vllm/m", "flex", 0.012),
    ],
)
def test_a_users_own_price_is_that_of_the_standard_tier(model, tier, usd):
    assert cost(model, tier, price_input=1, price_output=2) == pytest.approx(usd)


@pytest.mark.parametrize("fresh", [0, 9_500, 9_501, 300_000])
@pytest.mark.parametrize("name", ["openai/gpt-5.4", "openai/gpt-5-mini", "anthropic/claude-sonnet-4-5"])
def test_small_and_large_calls_cost_what_the_list_says(name, fresh):
    vendor, model = name.split("/")
    adapter = adapter_class(vendor)
    usage = Usage(input=fresh + 500, cached_input=400, cache_write=100, output=60_000)
    tokens = genai_prices.Usage(
        input_tokens=fresh + 500, cache_read_tokens=400, cache_write_tokens=100, output_tokens=60_000
    )
    listed = float(genai_prices.calc_price(tokens, model, provider_id=vendor).total_price)
    assert Prices(adapter(model, adapter.Options())).of(usage) == pytest.approx(listed, abs=1e-11)
