"""What a reply costs: the user's price, else the provider's own figure, else the list price."""

from functools import cached_property

from harness.errors import InputError
from harness.providers.base import Provider
from harness.records import Reply, Usage

MOST_TOKENS = 100_000_000  # in one call
GUESSED_INPUT, LONG_REPLY = 1000, 2000  # tokens
GUESSED_CALL_COST = 0.1  # USD, for a model whose price only its replies tell
HOW_TO_PRICE = "Give it as 'MODEL?price_input=USD&price_output=USD', per million tokens."
# A service tier's price as a multiple of the standard one, for where the price list has no figure.
OPENAI_TIERS = {"batch": 0.5, "flex": 0.5, "priority": 2.0, "fast": 2.0}
TIERS = {"openai": OPENAI_TIERS, "azure": OPENAI_TIERS, "anthropic": {"batch": 0.5}}


class Prices:
    """The prices of one provider's model, in USD."""

    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        options = provider.options
        given = (options.price_input, options.price_output)
        self._has_own_price = given != (None, None) or options.price_cached_input is not None
        if self._has_own_price and None in given:
            raise InputError(f"A price needs both input and output. {HOW_TO_PRICE}")

    @cached_property
    def known(self) -> bool:
        """Whether a reply will have a cost."""
        return self._provider.reports_cost or self.of(Usage(input=1, output=1)) is not None

    @cached_property
    def guess(self) -> float:
        """A high price for one call, for as long as no reply has shown a real one."""
        price = self.of(Usage(input=GUESSED_INPUT, output=min(self.long_reply, LONG_REPLY)))
        if price is not None:
            return price
        return GUESSED_CALL_COST if self._provider.reports_cost else 0.0

    @property
    def asked_tier(self) -> str:
        return getattr(self._provider.options, "service_tier", None) or ""

    @property
    def long_reply(self) -> int:
        """The output tokens of a long reply."""
        return getattr(self._provider.options, "max_tokens", None) or LONG_REPLY

    def believable(self, reply: Reply) -> Reply:
        """The reply with None for each token count that can't be true."""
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
        return reply.replace(usage=usage.replace(**dict.fromkeys(wrong)))

    def stamp(self, reply: Reply) -> Reply:
        """The reply with its cost, where that can be known."""
        if reply.cost_usd is not None and not self._has_own_price:
            return reply
        cost = self.of(reply.usage, reply.tier)
        return reply if cost is None else reply.replace(cost_usd=cost)

    def of(self, usage: Usage, tier: str | None = None) -> float | None:
        """The price of one call, by default in the tier that is asked for. Size matters, so never pass a sum."""
        provider = self._provider
        if provider.in_process and not self._has_own_price:
            return 0.0
        tier = self.asked_tier if tier is None else tier
        if usage.input is None or usage.output is None:
            return None
        cached = min(usage.cached_input or 0, usage.input)
        written = min(usage.cache_write or 0, usage.input - cached)
        billed = usage.replace(cached_input=cached, cache_write=written)
        standard = (
            self._own_price(usage.input - cached, cached, usage.output)
            if self._has_own_price
            else self._list_price(billed)
        )
        if standard is None:
            return None
        if not self._has_own_price and tier not in ("", "default", "standard"):
            listed = self._list_price(billed, tier)
            if listed != standard:
                return listed
        return round(standard * TIERS.get(provider.price_list or "", {}).get(tier, 1), 12)

    def _own_price(self, fresh: int, cached: int, output: int) -> float:
        options = self._provider.options
        cached_price = (
            options.price_input if options.price_cached_input is None else options.price_cached_input
        )
        cost = fresh * options.price_input + cached * cached_price
        return float(cost + output * options.price_output) / 1e6

    def _list_price(self, usage: Usage, tier: str = "") -> float | None:
        """The price in genai-prices, or None for a model that it does not list."""
        provider = self._provider
        if provider.price_list is None:
            return None
        import genai_prices

        tokens = genai_prices.Usage(
            input_tokens=usage.input,
            cache_read_tokens=usage.cached_input,
            cache_write_tokens=usage.cache_write,
            output_tokens=usage.output,
        )
        context = {"service_tier": tier} if tier else None
        try:
            price = genai_prices.calc_price(
                tokens, provider.model, provider_id=provider.price_list, price_context=context
            )
        except LookupError:
            return None
        return float(price.total_price)
