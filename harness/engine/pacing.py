"""Keeps runs abreast under one cap, so that a paused study can be compared on its first tasks."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from harness.calls.cap import RECHECK, Cap


class Pace(NamedTuple):
    """Where a run stands, in items."""

    size: int
    started: int
    """Done, under way, or left pending by this command."""
    under_way: int
    item_usd: float
    """What one is expected to cost."""
    under_way_usd: float
    """What the unfinished ones have cost so far."""

    @property
    def frontier(self) -> float:
        """The share of the run that needs no more calls from this command."""
        return (self.started - self.under_way) / self.size

    def cost_to(self, share: float) -> float:
        items = max(share * self.size - self.started, 0) + self.under_way
        return max(items * self.item_usd - self.under_way_usd, 0)


class Paced(Protocol):
    def pace(self) -> Pace | None:
        """Where the run stands. None once it has stopped, since it must then hold nobody back."""


class Pacer:
    """Holds a run back while the cap is needed to bring the others as far."""

    def __init__(self, cap: Cap, in_batches: bool, runs: Sequence[Paced]) -> None:
        self._cap, self._in_batches = cap, in_batches
        self._is_full = False
        is_needed = cap.limit is not None and (len(runs) > 1 or in_batches)
        self._runs = [run for run in runs if is_needed and (pace := run.pace()) and pace.item_usd]

    async def admit(self, run: Paced) -> bool:
        """Wait until the cap is expected to bring every run as far as this one's next item, or none is behind.

        In batches, a lone item may take days. So the rest of the cap is left, and the answer is then False.
        """
        while self._cap.limit is not None and run in self._runs and (own := run.pace()):
            paces = [pace for other in self._runs if (pace := other.pace())]
            needed = sum(pace.cost_to((own.started + 1) / own.size) for pace in paces)
            is_hindmost = own.started / own.size <= min(pace.frontier for pace in paces)
            if self._is_full or self._cap.spent + needed <= self._cap.limit:
                break
            if is_hindmost and not (self._in_batches and own.started):
                break
            self._is_full = is_hindmost and not any(pace.under_way for pace in paces)
            await asyncio.sleep(RECHECK)
        return not (self._is_full and run in self._runs)
