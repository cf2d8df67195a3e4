"""How fast calls may go to one endpoint."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable

GROWTH = 0.1  # the least that one success adds to the calls allowed at once


class Throttle:
    """The limit on calls to one endpoint.

    It obeys `rpm`, halves the calls at once on a rate limit, and wins them back.
    """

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
            turn = asyncio.get_running_loop().create_future()
            self._waiting.append(turn)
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
            turn = self._waiting.popleft()
            if not turn.done():
                self._active += 1
                turn.set_result(None)

    def succeeded(self) -> None:
        self.allowed = min(self._most, self.allowed + max(GROWTH, 1 / self.allowed))

    def rate_limited(self, began: float) -> None:
        if began >= self._last_cut:  # calls that were already under way tell nothing new
            self.allowed = max(1.0, self.allowed / 2)
            self._last_cut = time.monotonic()
