"""What the calls of one run have cost."""

import math
from collections.abc import Callable, Iterable

from harness.records import Price, Reply, Spend

HALF_PRICE = ("batch", "flex")
# A call that is under way counts as this many of the dearest so far: after one reply, and after many.
FIRST_MARGIN, LEAST_MARGIN = 20, 3


class Bill:
    """The sum of a run's replies, and an estimate for the calls whose cost is not known."""

    def __init__(self, price: Price | None = None, guess: Callable[[], float] = lambda: 0.0) -> None:
        """`guess` gives the price of a call, for as long as no reply has had one."""
        self._price, self._guess = price, guess
        self._replied = Spend()
        self._unanswered = 0
        self._max_call_cost: float | None = None
        self._full_price = self._max_full_price = 0.0  # of the priced replies, as if none had been half price
        self.replies = self.unpriced = self.tokens = 0
        self.measured_usd = 0.0
        self.ceiling = 0.0
        """The most that a call can cost, where that is known."""

    def priced(self, reply: Reply) -> Reply:
        return self._price.applied(reply) if self._price else reply

    def add(self, replies: Iterable[Reply], unanswered: int = 0) -> None:
        """Count replies, and a change in the number of calls that were sent and have none."""
        self._unanswered += unanswered
        for reply in map(self.priced, replies):
            self._replied = Spend.sum([self._replied, reply])
            self.replies += 1
            self.tokens += reply.usage.total or 0
            if reply.cost_usd is None:
                self.unpriced += 1
                continue
            full_price = 2 * reply.cost_usd if reply.tier in HALF_PRICE else reply.cost_usd
            self.measured_usd += reply.cost_usd
            self._full_price += full_price
            if reply.status not in ("blocked", "context_full"):  # That says nothing of what an answer costs.
                self._max_call_cost = max(self._max_call_cost or 0, reply.cost_usd)
                self._max_full_price = max(self._max_full_price, full_price)

    @property
    def spend(self) -> Spend:
        """Its `lost_calls` include those in flight."""
        return self._replied.replace(lost_calls=self._unanswered)

    def estimated_usd(self, in_flight: int = 0) -> float:
        """For the lost calls and the unpriced replies. Each is taken to be as dear as the dearest that is known."""
        unknown = self.unpriced + self._unanswered - in_flight
        return unknown * max(self.ceiling, self.max_call_cost()) if unknown else 0.0

    def reserve(self, in_batch: bool = False) -> float:
        """What to set aside for a call that is under way. The fewer replies there are to go by, the more."""
        if self.ceiling:
            return max(self.ceiling, self.max_call_cost(in_batch) if self.replies else 0)
        margin = max(LEAST_MARGIN, FIRST_MARGIN / math.sqrt(self.replies or 1))
        return margin * self.max_call_cost(in_batch)

    def max_call_cost(self, in_batch: bool = False) -> float:
        """The cost of the dearest call so far, as it was made or as it would be in a batch."""
        if self._max_call_cost is None:
            return self._guess() / 2 if in_batch else self._guess()
        return self._max_full_price / 2 if in_batch else self._max_call_cost

    def mean_call_cost(self, in_batch: bool = False) -> float:
        priced = self.replies - self.unpriced
        if not priced:
            return self.max_call_cost(in_batch)
        return self._full_price / 2 / priced if in_batch else self.measured_usd / priced
