"""What a reply costs: the user's price, else the provider's own figure, else the list price."""

import time
from functools import cached_property, lru_cache

from harness.errors import InputError
from harness.providers.base import Provider
from harness.records import Reply, Usage

MOST_TOKENS = 100_000_000  # in one call
GUESSED_INPUT, LONG_REPLY = 1000, 2000  # tokens
DEAR_CALL = 0.1  # USD, for a model whose price only its replies tell
SMALL = 10_000  # input tokens, well below the 32,000 at which the first listed prices rise
HOW_TO_PRICE = "Give it as 'MODEL?price_input=USD&price_output=USD', per million tokens."
# A service tier's price as a multiple of the standard one, for where the price list has no figure.
OPENAI_TIERS = {"batch": 0.5, "flex": 0.5, "priority": 2.0, "fast": 2.0}
TIERS = {"openai": OPENAI_TIERS, "azure": OPENAI_TIERS, "anthropic": {"batch": 0.5}}


class Prices:
    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        options = provider.options
        given = (options.price_input, options.price_output)
        self._own = given != (None, None) or options.price_cached_input is not None
        if self._own and None in given:
            raise InputError(f"A price needs both input and output. {HOW_TO_PRICE}")

    @cached_property
    def known(self) -> bool:
        return self._provider.reports_cost or self.of(Usage(input=1, output=1)) is not None

    @cached_property
    def guess(self) -> float:
        """A high price for one call, for as long as no reply has shown a real one."""
        price = self.of(Usage(input=GUESSED_INPUT, output=min(self.long_reply, LONG_REPLY)))
        return price if price is not None else DEAR_CALL if self._provider.reports_cost else 0.0

    @property
    def asked_tier(self) -> str:
        return getattr(self._provider.options, "service_tier", None) or ""

    @property
    def long_reply(self) -> int:
        """In tokens."""
        return getattr(self._provider.options, "max_tokens", None) or LONG_REPLY

    def believable(self, reply: Reply) -> Reply:
        """A count that can't be true is unknown."""
        usage = reply.usage
        wrong = [name for name, count in vars(usage).items() if count and count > MOST_TOKENS]
        if (
            usage.input == 0
            and reply.status not in ("blocked", "context_full")
            and not self._provider.in_process
        ):
            wrong += ["input"] if usage.output else ["input", "output"]
        if usage.output is not None and usage.output < (usage.reasoning or 0) <= MOST_TOKENS:
            wrong.append("output")
        return reply.but(usage=usage.but(**dict.fromkeys(wrong))) if wrong else reply

    def stamp(self, reply: Reply) -> Reply:
        """The reply with its cost, where that can be known."""
        if reply.cost_usd is not None and not self._own:
            return reply
        cost = self.of(reply.usage, reply.tier)
        return reply if cost in (None, reply.cost_usd) else reply.but(cost_usd=cost)

    def of(self, usage: Usage, tier: str | None = None) -> float | None:
        """The price of one call, by default in the tier that is asked for. Size matters, so never pass a sum."""
        provider = self._provider
        if provider.in_process and not self._own:
            return 0.0
        tier = self.asked_tier if tier is None else tier
        if usage.input is None or usage.output is None:
            return None
        cached = min(usage.cached_input or 0, usage.input)
        written = min(usage.cache_write or 0, usage.input - cached)
        tokens = (usage.input - cached - written, cached, written, usage.output)
        standard = self._own_price(*tokens) if self._own else self._list_price(tokens)
        if standard is None:
            return None
        if not self._own and tier not in ("", "default", "standard"):
            listed = self._list_price(tokens, tier)
            if listed != standard:
                return listed
        return round(standard * TIERS.get(provider.price_list or "", {}).get(tier, 1), 12)

    def _own_price(self, fresh: int, cached: int, written: int, output: int) -> float:
        options = self._provider.options
        cached_price = (
            options.price_input if options.price_cached_input is None else options.price_cached_input
        )
        cost = (fresh + written) * options.price_input + cached * cached_price
        return float(cost + output * options.price_output) / 1e6

    def _list_price(self, tokens: tuple[int, int, int, int], tier: str = "") -> float | None:
        provider = self._provider
        if provider.price_list is None:
            return None
        listing = (provider.price_list, provider.model, tier)
        if (small := _small_rates(*listing, minute=int(time.time() // 60))) is None:
            return None
        if sum(tokens[:3]) > SMALL:
            return list_price(*listing, *tokens)
        fee, rates = small
        return round(fee + sum(rate * count for rate, count in zip(rates, tokens, strict=True)), 12)


def list_price(
    price_list: str, model: str, tier: str, fresh: int, cached: int, written: int, output: int
) -> float:
    import genai_prices

    usage = genai_prices.Usage(
        input_tokens=fresh + cached + written,
        cache_read_tokens=cached,
        cache_write_tokens=written,
        output_tokens=output,
    )
    price = genai_prices.calc_price(
        usage, model, provider_id=price_list, price_context={"service_tier": tier} if tier else None
    )
    return float(price.total_price)


@lru_cache(maxsize=64)
def _small_rates(price_list: str, model: str, tier: str, minute: int) -> tuple[float, list[float]] | None:
    """A call's fee, and the price of a token of each kind. Some change with the time of day.

    None for a model that is not listed. Asking the list about each call would be an eighth of its CPU.
    """
    try:
        fee = list_price(price_list, model, tier, 0, 0, 0, 0)
    except LookupError:
        return None
    only = ([SMALL * (place == kind) for place in range(4)] for kind in range(4))
    return fee, [(list_price(price_list, model, tier, *tokens) - fee) / SMALL for tokens in only]
