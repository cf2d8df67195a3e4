"""Next-token logits for many rows at once, computing only the tokens that no cache covers."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from transformers import DynamicCache

from harness.providers.failures import FatalError
from harness.providers.local.models import (
    KEY_VALUE_LAYERS,
    Logits,
    as_input,
    as_logits,
    cache_layers,
    cache_name,
    forward_arguments,
    input_device,
    is_out_of_memory,
)

log = logging.getLogger(__name__)

Layers = list[tuple[torch.Tensor, torch.Tensor]]  # keys and values, each (heads, tokens, width)


@dataclass(eq=False)
class BatchRow:
    """One sequence of tokens. `past` holds the keys and values of at least the first `known`."""

    tokens: list[int]
    past: Layers = field(default_factory=list)
    known: int = 0
    state: dict[str, Any] = field(default_factory=dict)
    """For an encoder-decoder: what its next pass takes over from the last."""

    @property
    def fresh(self) -> int:
        """The number of tokens that are still to be computed."""
        return len(self.tokens) - self.known


@torch.inference_mode()
def returns_cache(model: Any) -> bool:
    """Whether the model returns its cache, as a `Batcher` needs. Only a pass can tell."""
    if not (name := cache_name(model)):
        return False
    return getattr(model(input_ids=as_input(model, [[0]]), use_cache=True), name, None) is not None


class Batcher:
    """Continuous batching for a decoder-only model."""

    def __init__(self, model: Any, batch_size: int) -> None:
        self.model = model
        self.batch_size = batch_size
        on_cpu = input_device(model).type == "cpu"
        self._most_tokens = 640 if on_cpu else 32_768
        self._spare_tokens = 12 if on_cpu else 256  # padding that costs less than a pass of its own
        self._accepts = forward_arguments(model)
        # A recurrent state can't be cut at a token or moved to another batch; plain keys and values can.
        self._can_slice_cache = cache_layers(model) <= KEY_VALUE_LAYERS
        self._attends = cache_layers(model) != {"LinearAttentionLayer"}
        self._cache_name = cache_name(model)
        self._last: tuple[list[BatchRow], Any] = ([], None)

    def step(self, rows: Sequence[BatchRow]) -> list[tuple[BatchRow, Logits]]:
        """One pass over the longest-waiting row, and those that are about as much work."""
        while True:
            batch = self._batch_for(rows)
            try:
                return list(zip(batch, self._forward(batch), strict=True))
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
            # Outside the handler, whose traceback would keep the failed batch's tensors alive.
            if len(batch) == 1:
                raise FatalError("One prompt does not fit in memory. Lower --max-links or -o cache_mb.")
            self.batch_size = len(batch) // 2
            log.warning("Out of memory: the batch shrinks to %d.", self.batch_size)
            for row in rows:
                row.past, row.known = [], 0
            torch.cuda.empty_cache()

    def _batch_for(self, rows: Sequence[BatchRow]) -> list[BatchRow]:
        unfinished = [row for row in self._last[0] if row in rows]
        if unfinished and not self._can_slice_cache:
            return unfinished
        # A pass for one more token is cheap only when shared, so rows at that stage wait for each other.
        prompts = [row for row in rows if row.fresh > 1]
        if 2 * len(prompts) < len(rows):
            return [row for row in rows if row.fresh == 1][: self.batch_size]
        batch: list[BatchRow] = []
        for row in sorted(prompts, key=lambda row: abs(row.fresh - prompts[0].fresh)):
            widths = [member.fresh for member in (*batch, row)]
            padded = max(widths) * len(widths)
            too_big = len(batch) == self.batch_size or padded > self._most_tokens
            if batch and (too_big or padded - sum(widths) > self._spare_tokens + padded // 16):
                break
            batch.append(row)
        return batch

    @torch.inference_mode()
    def _forward(self, rows: list[BatchRow]) -> list[Logits]:
        """One pass, padded on the left. A row with less to do recomputes cached tokens, which leaves no gaps."""
        last_rows, cache = self._last
        self._last = ([], None)
        continues = rows == last_rows and all(row.fresh == 1 for row in rows)
        length = max(len(row.tokens) for row in rows)
        width = max(row.fresh for row in rows) if continues or self._can_slice_cache else length
        pads = [length - len(row.tokens) for row in rows]
        if not continues:
            cache = _stack(rows, pads, length - width) if self._can_slice_cache else None

        tokens = [([0] * pad + row.tokens)[-width:] for row, pad in zip(rows, pads, strict=True)]
        positions = (
            torch.arange(length, device=input_device(self.model)) - as_input(self.model, pads)[:, None]
        )
        optional = {
            "position_ids": positions[:, -width:].clamp(min=0),
            "logits_to_keep": 1,
            self._cache_name: cache,
        }
        output = self.model(
            input_ids=as_input(self.model, tokens),
            attention_mask=(positions >= 0).long()[:, 0 if self._attends else -width :],
            use_cache=True,
            **{name: value for name, value in optional.items() if name in self._accepts},
        )
        cache = output[self._cache_name]
        for place, (row, pad) in enumerate(zip(rows, pads, strict=True)):
            row.known = len(row.tokens)
            if self._can_slice_cache:
                row.past = [
                    (layer.keys[place, :, pad:], layer.values[place, :, pad:]) for layer in cache.layers
                ]
        self._last = (rows, cache)
        return list(as_logits(output.logits[:, -1]))


def _stack(rows: list[BatchRow], pads: list[int], columns: int) -> Any:
    """One cache for a batch, from the first `columns` of its padded rows."""
    cache = DynamicCache()
    fullest = max(rows, key=lambda row: len(row.past))
    for number, layer in enumerate(fullest.past if columns else []):
        halves = [half.new_zeros(len(rows), half.shape[0], columns, half.shape[2]) for half in layer]
        for place, (row, pad) in enumerate(zip(rows, pads, strict=True)):
            if pad < columns:
                for stacked, own in zip(halves, row.past[number], strict=True):
                    stacked[place, :, pad:] = own[:, : columns - pad]
        cache.update(*halves, number)
    return cache
