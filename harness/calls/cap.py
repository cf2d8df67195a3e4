"""`--max-cost`: one limit on what all the runs of a command have cost."""

import asyncio
import math
from typing import Protocol

from harness.providers.failures import FatalError

RECHECK = 0.05  # seconds


class CapError(FatalError):
    """The cap is spent."""


class Spender(Protocol):
    """The calls of one run, as the cap sees them."""

    @property
    def spent_usd(self) -> float:
        """With what it cost before this command, and what may have been billed unseen."""

    @property
    def awaits_costs(self) -> bool:
        """Whether calls are under way whose replies may correct an estimate."""


class Cap:
    """The limit, in dollars, and the runs that share it. Without a limit there is always room."""

    def __init__(self, limit: float | None) -> None:
        self.limit = limit
        self._spenders: list[Spender] = []

    def add(self, spender: Spender) -> None:
        self._spenders.append(spender)

    @property
    def spent(self) -> float:
        return round(sum(spender.spent_usd for spender in self._spenders), 12)

    async def has_room(self) -> bool:
        """Whether a call may be made. Where only an estimate fills the cap, it waits for the real figure."""
        while self.limit is not None and self.spent >= self.limit:
            if not any(spender.awaits_costs for spender in self._spenders):
                return False
            await asyncio.sleep(RECHECK)
        return True

    def room_for(self, call_usd: float) -> float:
        """How many more calls of this price fill it."""
        if self.limit is None or not call_usd:
            return math.inf
        return math.ceil(round((self.limit - self.spent) / call_usd, 9)) or 1
