"""Next-token logits for one row at a time, for the models that a batch can't hold."""

from collections.abc import Sequence
from typing import Any

import torch

from harness.providers.local.batch import BatchRow
from harness.providers.local.models import (
    Logits,
    as_input,
    as_logits,
    cache_name,
)


class Uncached:
    """Runs a model that returns no cache, such as RecurrentGemma, on the whole row for each token."""

    def __init__(self, model: Any) -> None:
        self.model = model

    @torch.inference_mode()
    def step(self, rows: Sequence[BatchRow]) -> list[tuple[BatchRow, Logits]]:
        output = self.model(input_ids=as_input(self.model, [rows[0].tokens]), use_cache=False)
        return [(rows[0], as_logits(output.logits[0, -1]))]


class EncoderDecoder:
    """Runs an encoder-decoder. The tokens that a row starts with are the encoder's, and later ones the decoder's."""

    def __init__(self, model: Any) -> None:
        self.model = model
        settings = model.generation_config
        first = settings.decoder_start_token_id
        first = settings.bos_token_id if first is None else first
        self._start = [token for token in (first, settings.forced_bos_token_id) if token is not None]

    @torch.inference_mode()
    def step(self, rows: Sequence[BatchRow]) -> list[tuple[BatchRow, Logits]]:
        model, row = self.model, rows[0]
        fresh = row.tokens[row.known :]
        if not row.state:
            row.state["encoder_outputs"] = model.get_encoder()(input_ids=as_input(model, [fresh]))
            fresh = self._start
        output = model(decoder_input_ids=as_input(model, [fresh]), use_cache=True, **row.state)
        row.state[cache_name(model)] = output[cache_name(model)]
        row.known = len(row.tokens)
        return [(row, as_logits(output.logits[0, -1]))]
