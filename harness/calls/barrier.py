"""Tells when every item of a run is blocked on a call, so that their calls can go out as one batch."""

import itertools
from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import contextmanager


class Barrier:
    """Its members are those at work, each of which may yet add a call to the round."""

    def __init__(self) -> None:
        self.places: dict[Hashable, int] = {}
        """The order in which the members joined."""
        self._waits: Counter[Hashable] = Counter()
        self._next = itertools.count()

    @property
    def all_wait(self) -> bool:
        return all(self._waits[member] for member in self.places)

    @contextmanager
    def joined(self, member: Hashable) -> Iterator[None]:
        self.places[member] = next(self._next)
        try:
            yield
        finally:
            del self.places[member]
            self._waits.pop(member, None)

    @contextmanager
    def waiting(self, member: Hashable) -> Iterator[None]:
        self._waits[member] += 1
        try:
            yield
        finally:
            self._waits[member] -= 1
