"""Spends a cap on whole items, and on the same first tasks in every run, so that a pause can be ranked."""

import asyncio
import math
from collections.abc import Sequence

from harness.calls.cap import RECHECK, Cap, CapError
from harness.engine.open_run import OpenRun
from harness.records import Key


class Pace:
    """How far a run has come, and what it would cost to go further. A share is of the run's items."""

    def __init__(self, run: OpenRun, in_batches: bool) -> None:
        self.run, self.in_batches = run, in_batches
        self.size = run.work.asked.size
        self.started = run.done
        """The items that are done, under way, or left pending by this command."""
        self.under_way: dict[Key, int] = {}
        """Each with its place among those."""

    def start(self, key: Key) -> None:
        self.under_way[key] = self.started
        self.started += 1

    def place_of(self, key: Key) -> int:
        return self.under_way.get(key, self.started)

    @property
    def frontier(self) -> float:
        """The share that needs no more calls from this command. Infinite once that is all of it."""
        place = self.run.done if self.run.guard.stop else next(iter(self.under_way.values()), self.started)
        return place / self.size if place < self.size else math.inf

    def cost_to(self, share: float, roughly: bool = False) -> float:
        """The expected cost of finishing so many first items. `roughly` gives a quick bound from above."""
        run, items = self.run, math.ceil(round(share * self.size, 6))
        longest = run.work.steps(next(iter(run.work.asked)))[1]
        # Wins end early, so the longest item counts as one more that has finished.
        mean = (run.calls + longest) / (run.done + 1)
        if run.guard.stop:
            calls = max(items - run.done, 0) * mean
        elif roughly:
            calls = (max(items - self.started, 0) + len(self.under_way)) * max(mean, 1)
        else:
            made = (
                len(run.journal.of(key).replies) for key, place in self.under_way.items() if place < items
            )
            left = (max(1, min(mean, max(longest, mean) - each)) for each in made)
            calls = max(items - self.started, 0) * mean + sum(left)
        return calls * run.bill.mean_call_cost(self.in_batches)


class Pacer:
    """Holds an item back while the cap is needed to finish those before it, in any run.

    A run that has stopped keeps its share, so that it can catch up later.
    """

    def __init__(self, cap: Cap, paces: Sequence[Pace]) -> None:
        self._cap = cap
        self._paces = [pace for pace in paces if cap.is_set and pace.cost_to(1)]
        self._change: asyncio.Task[None] | None = None
        self._is_full = False

    async def admit(self, pace: Pace, key: Key) -> bool:
        """Wait until an item may make its next call. False if the cap will not finish it."""
        while pace in self._paces and not pace.run.guard.stop:
            if self._may_go(pace, key):
                break
            going = (each.frontier for each in self._paces if not each.run.guard.stop)
            self._is_full = self._is_full or pace.place_of(key) / pace.size <= min(going)
            if self._is_full:
                return False
            if self._change is None or self._change.done():  # Thousands may wait, so they share one poll.
                self._change = asyncio.create_task(self._until_change(self._state()))
            await asyncio.shield(self._change)
        return True

    def halt_if_full(self, pace: Pace) -> None:
        if self._is_full and pace in self._paces and pace.run.pending:
            items = f"{pace.run.work.kind.item}s"
            pace.run.guard.halt(CapError(f"{self._cap.limit:g} would finish no more {items}"))

    def _affords(self, share: float, roughly: bool = False) -> bool:
        unusable = max(each.run.bill.ceiling for each in self._paces)
        return sum(each.cost_to(share, roughly) for each in self._paces) + unusable <= self._cap.left

    def _may_go(self, pace: Pace, key: Key) -> bool:
        place = pace.place_of(key)
        if not (pace.run.bill.replies or pace.in_batches) and place / pace.size > pace.frontier:
            return False  # The first reply will show what an item costs.
        share = (place + 1) / pace.size
        if self._affords(share, roughly=True) or self._affords(share):
            return True
        # The hindmost item gets what is left. In batches a lone item takes days, so none is begun on that.
        is_hindmost = place / pace.size <= min(each.frontier for each in self._paces)
        return is_hindmost and bool(not pace.in_batches or place == 0 or pace.run.journal.of(key).replies)

    def _state(self) -> object:
        runs = [
            (each.frontier, len(each.under_way), each.run.bill.replies, each.run.guard.stop)
            for each in self._paces
        ]
        return self._is_full, runs

    async def _until_change(self, state: object) -> None:
        while self._state() == state:
            await asyncio.sleep(RECHECK)
