"""How fast, and how far, calls may go."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from harness.records import InputError

GROWTH = 0.1  # the least that one success adds to the calls allowed at once


@dataclass
class Budget:
    """One for a whole command. `spent` starts at what its runs had cost before."""

    limit: float | None = None
    spent: float = 0.0

    def add_earlier(self, cost: float | None, folder: object) -> None:
        if cost is None and self.limit is not None:
            raise InputError(f"Some replies in {folder} have no cost, so --max-cost can't hold. Drop it.")
        self.spent += cost or 0

    @property
    def used_up(self) -> bool:
        return self.limit is not None and self.spent >= self.limit


class Throttle:
    """Halves the calls at once on a rate limit, wins them back with each success, and obeys `rpm`."""

    def __init__(self, concurrency: int, rpm: float | None = None) -> None:
        self.allowed = float(concurrency)
        self._most = concurrency
        self._gap = 60 / rpm if rpm else 0.0
        self._active = 0
        self._waiting: deque[asyncio.Future[None]] = deque()
        self._pacing = asyncio.Lock()
        self._last_start = self._last_cut = float("-inf")

    async def enter(self, sleep: Callable[[float], Awaitable[None]]) -> float:
        """Wait for a turn, and return the time at which it began. `leave` must follow."""
        if self._waiting or self._active >= int(self.allowed):
            self._waiting.append(turn := asyncio.get_running_loop().create_future())
            await turn
        else:
            self._active += 1
        if self._gap:
            async with self._pacing:
                await sleep(self._last_start + self._gap - time.monotonic())
                self._last_start = time.monotonic()
        return time.monotonic()

    def leave(self) -> None:
        self._active -= 1
        while self._waiting and self._active < int(self.allowed):
            if not (turn := self._waiting.popleft()).done():
                self._active += 1
                turn.set_result(None)

    def succeeded(self) -> None:
        self.allowed = min(self._most, self.allowed + max(GROWTH, 1 / self.allowed))

    def rate_limited(self, began: float) -> None:
        if began >= self._last_cut:  # calls that were already under way tell nothing new
            self.allowed = max(1.0, self.allowed / 2)
            self._last_cut = time.monotonic()
