"""The keys and values of recent prompts, for later prompts that start the same way.

Every step of a game shares its opening, and a return to a page shares that page's links too.
"""

import torch

from harness.providers.local.batch import BatchRow
from harness.providers.local.models import (
    shared_length,
)

TAIL = 32  # tokens: an old prompt that differs from a new one only in these is of no more use


class PrefixCache:
    """A prefix cache of bounded size, which drops the oldest row first."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self._episodes: dict[BatchRow, str] = {}  # least recently kept first
        self._bytes = 0

    def row_for(self, episode: str, tokens: list[int]) -> BatchRow:
        """A row for these tokens, with the longest cached prefix that its episode has."""
        # A new game still shares its first words with any other.
        candidates = self._of(episode) or list(self._episodes)[-1:]
        if not candidates:
            return BatchRow(tokens)
        best = max(candidates, key=lambda row: _shared(row, tokens))
        # The last token is always computed, since it gives the logits.
        return BatchRow(tokens, best.past, min(_shared(best, tokens), len(tokens) - 1))

    @torch.inference_mode()
    def keep(self, episode: str, row: BatchRow) -> None:
        if not row.past or not self._most_bytes:
            return
        for old in self._of(episode):
            if _shared(old, row.tokens) >= old.known - TAIL:
                self._drop(old)
        # A view would keep its whole batch in memory.
        kept = BatchRow(row.tokens, [(keys.clone(), values.clone()) for keys, values in row.past], row.known)
        self._episodes[kept] = episode
        self._bytes += _size(kept)
        while self._bytes > self._most_bytes:
            self._drop(next(iter(self._episodes)))

    def _of(self, episode: str) -> list[BatchRow]:
        return [row for row, owner in self._episodes.items() if owner == episode]

    def _drop(self, row: BatchRow) -> None:
        del self._episodes[row]
        self._bytes -= _size(row)


def _shared(row: BatchRow, tokens: list[int]) -> int:
    return min(row.known, shared_length(row.tokens, tokens))


def _size(row: BatchRow) -> int:
    return sum(half.nbytes for layer in row.past for half in layer)
