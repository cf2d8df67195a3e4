"""Notices a plug-in that hangs. Another thread does the looking, so a blocked event loop is caught too."""

import time
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager

from harness.players.base import Choice, Player, Turn

LEAST_PATIENCE = 20.0  # seconds, since an import or another run may hold up the process for a while


class Watchdog:
    """The signs of life of one run. Without a `limit`, in seconds, it never counts as hung."""

    def __init__(self, limit: float | None) -> None:
        self.limit = None if limit is None else max(limit, LEAST_PATIENCE)
        self._last: float | None = None  # None while the run waits for its turn, and once it is over

    @property
    def has_expired(self) -> bool:
        last, limit = self._last, self.limit
        return last is not None and limit is not None and time.monotonic() - last > limit

    @contextmanager
    def active(self) -> Iterator[None]:
        """Watch the run for the length of a block."""
        before, self._last = self._last, time.monotonic()
        try:
            yield
        finally:
            self._last = None if before is None else time.monotonic()

    def reset(self) -> None:
        """Note a sign of life."""
        if self._last is not None:
            self._last = time.monotonic()

    def watched(self, player: Player) -> Player:
        """The player, which shows a sign of life at each of its turns."""
        return player if self.limit is None else _Watched(player, self)


class _Watched(Player):
    def __init__(self, player: Player, watchdog: Watchdog) -> None:
        self._player, self._watchdog = player, watchdog
        vars(self)["sees_graph"] = player.sees_graph

    def choose(self, turn: Turn) -> Choice | Awaitable[Choice]:
        self._watchdog.reset()
        return self._player.choose(turn)
