"""What a reply costs: the provider's own figure, else the user's price, else the list price."""

from functools import cached_property

from harness.errors import InputError
from harness.providers.base import Provider
from harness.providers.question import Question
from harness.records import Price, Reply, Usage, is_other_model

MOST_TOKENS = 100_000_000  # in one call
GUESSED_INPUT, LONG_REPLY = 1000, 2000  # tokens
HIDDEN_INPUT = 1000  # tokens that a vendor may add, to explain a schema or tools
CLAUDE_CACHE = (0.1, 1.25)  # what reading and writing cost, as multiples of the input price
GUESSED_CALL_COST = 0.1  # USD, for a model whose price only its replies tell
HOW_TO_PRICE = "Give it as 'MODEL?price_input=USD&price_output=USD', per million tokens."
# A service tier's price as a multiple of the standard one, for where the price list has no figure.
OPENAI_TIERS = {"batch": 0.5, "flex": 0.5, "priority": 2.0, "fast": 2.0}
TIERS = {"openai": OPENAI_TIERS, "azure": OPENAI_TIERS, "anthropic": {"batch": 0.5}}


class Prices:
    """The prices of one provider's model, in USD."""

    def __init__(self, provider: Provider) -> None:
        self._provider = provider
        self._tiers = TIERS.get(provider.price_list or "", {})

    @cached_property
    def own(self) -> Price | None:
        """The user's price. Unless they say otherwise, the cache costs the same share of it as on the vendor's list."""
        options = self._provider.options
        if options.price_input is None or options.price_output is None:
            if (options.price_input, options.price_output, options.price_cached_input) != (None, None, None):
                raise InputError(f"A price needs both input and output. {HOW_TO_PRICE}")
            return None
        fresh, *cache = (
            self._list_price(Usage(input=1000, output=0, **part))
            for part in ({}, {"cached_input": 1000}, {"cache_write": 1000})
        )
        read, write = CLAUDE_CACHE if "claude" in self._provider.model else (1, 1)
        if fresh:
            read, write = ((part or 0) / fresh for part in cache)
        cached = options.price_cached_input
        return Price(
            input=options.price_input,
            cached_input=read * options.price_input if cached is None else cached,
            cache_write=write * options.price_input,
            output=options.price_output,
            tiers=self._tiers,
        )

    @property
    def is_discounted(self) -> bool:
        """Whether the user's price is below the list's, for input or for output."""
        usages = (Usage(input=1000, output=0), Usage(input=0, output=1000))
        return any(
            self.own and (self.own.of(each, "") or 0) < (self._list_price(each) or 0) for each in usages
        )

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
        """A new reply with its cost, where that can be known. What the vendor reports stays."""
        if reply.cost_usd is not None:
            return reply
        served = reply.served if is_other_model(self._provider.model, reply.served) else ""
        cost = self.of(reply.usage, reply.tier, served) if served else None
        return reply.replace(cost_usd=self.of(reply.usage, reply.tier) if cost is None else cost)

    def ceiling(self, question: Question, tier: str | None = None) -> float:
        """The most that a call can cost where the user has set `max_tokens`, and else 0. A token is at least a byte."""
        if "max_tokens" not in self._provider.options.model_fields_set:
            return 0.0
        parts = [
            question.prompt,
            *(each.raw for each in question.messages),
            str(self._provider.schema(question)),
        ]
        tokens = sum(len(part.encode(errors="replace")) for part in parts) + HIDDEN_INPUT
        return self.of(Usage(input=tokens, cache_write=tokens, output=self.long_reply), tier) or 0.0

    def of(self, usage: Usage, tier: str | None = None, model: str = "") -> float | None:
        """The price of one call, by default in the tier that is asked for. Size matters, so never pass a sum."""
        tier = self.asked_tier if tier is None else tier
        if self.own:
            return self.own.of(usage, tier)
        if self._provider.in_process:
            return 0.0
        standard = self._list_price(usage, model=model)
        if standard is None:
            return None
        listed = standard if tier in ("", "default", "standard") else self._list_price(usage, tier, model)
        cost = standard * self._tiers.get(tier, 1) if listed in (None, standard) else listed or 0
        return round(cost * self._provider.surcharge, 12)

    def _list_price(self, usage: Usage, tier: str = "", model: str = "") -> float | None:
        """The price in genai-prices, or None for a model that it does not list."""
        provider = self._provider
        if provider.price_list is None or usage.input is None or usage.output is None:
            return None
        import genai_prices

        _, cached, written = usage.input_parts()
        tokens = genai_prices.Usage(
            input_tokens=usage.input,
            cache_read_tokens=cached,
            cache_write_tokens=written,
            output_tokens=usage.output,
        )
        context = {"service_tier": tier} if tier else None
        try:
            price = genai_prices.calc_price(
                tokens, model or provider.model, provider_id=provider.price_list, price_context=context
            )
        except LookupError:
            return None
        return float(price.total_price)
