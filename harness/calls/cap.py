"""`--max-cost`: one limit on what all the runs of a command have cost."""

import math
from typing import Protocol

from harness.calls.bill import Bill
from harness.providers.failures import FatalError

RECHECK = 0.05  # seconds
BATCH_LEEWAY = 0.1  # of the cap: what a round may pass it by, so that the last rounds are not tiny
SURPRISE = 50  # A round outgrows its evidence only if the cap could bear calls this many times as dear.


class CapError(FatalError):
    """The cap has no room for more."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"--max-cost {cause}. Raise it to go on.")


class Spender(Protocol):
    """The calls of one run, as the cap sees them."""

    @property
    def spent_usd(self) -> float:
        """With what it cost before this command, and what may have been billed unseen."""

    @property
    def reserved_usd(self) -> float:
        """What is set aside for its calls that are under way."""

    @property
    def is_busy(self) -> bool:
        """Whether it waits for replies."""


class Cap:
    """The limit, in dollars, and the runs that share it. Without a limit there is always room."""

    def __init__(self, limit: float | None, spent_elsewhere: float = 0) -> None:
        self._spent_elsewhere = spent_elsewhere
        self.limit = math.inf if limit is None else limit
        self._spenders: list[Spender] = []

    def add(self, spender: Spender) -> None:
        self._spenders.append(spender)

    @property
    def is_set(self) -> bool:
        return self.limit < math.inf

    @property
    def left(self) -> float:
        return round(self.limit - self._spent_elsewhere - sum(each.spent_usd for each in self._spenders), 12)

    @property
    def room(self) -> float:
        """What is neither spent nor set aside."""
        return round(self.left - sum(each.reserved_usd for each in self._spenders), 12)

    @property
    def is_busy(self) -> bool:
        """Whether replies are awaited that may free some room."""
        return any(each.is_busy for each in self._spenders)

    def admits(self, bill: Bill, in_flight: int) -> bool:
        """Whether a run may make one more call. Until it knows what one costs, it makes one at a time."""
        if not self.is_set:
            return True
        if in_flight and not (bill.replies or bill.ceiling) and bill.reserve():
            return False
        return self.room > 0 and self.room >= bill.ceiling

    def round_size(self, bill: Bill) -> float:
        """How many calls a run that the cap admits may put into one batch."""
        dearest, reserve = bill.max_call_cost(in_batch=True), bill.reserve(in_batch=True)
        if not (self.is_set and reserve):
            return math.inf
        if bill.ceiling:
            return max(1, self.room // reserve)
        affordable = min(self.room / dearest, (self.room + BATCH_LEEWAY * self.limit) / reserve)
        evidence = max(bill.replies, self.room / (SURPRISE * dearest))
        return max(1, min(affordable, evidence))
