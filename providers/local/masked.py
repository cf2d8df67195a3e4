"""Diffusion and other masked models: fill in the answer's positions one by one, kept to the options."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from harness.errors import InputError
from harness.providers.failures import SetupError
from harness.providers.local.constraints import TokenConstraint
from harness.providers.local.models import (
    as_input,
    as_logits,
    check_fits,
    context_length,
    render,
    sample,
)
from harness.providers.local.provider import LocalOptions
from harness.providers.local.tokens import encode
from harness.providers.question import Question
from harness.records import Reply, Usage

MASK_IDS = {"llada": 126336, "dream": 151666}
SHIFTED = {"dream"}  # predicts position i at i - 1
END = -1  # stands after the last token of an option


def is_masked(config: dict[str, Any]) -> bool:
    names = config.get("architectures") or []
    return str(config.get("model_type")).lower() in MASK_IDS or any(n.endswith("ForMaskedLM") for n in names)


@dataclass(eq=False)
class MaskedRequest:
    """The state of one answer that is being filled in."""

    prompt: list[int]
    constraint: TokenConstraint
    rng: np.random.Generator
    filled: list[int]
    reply: Reply | None = None

    def fill(self, token: int) -> None:
        self.filled.append(token)
        self.constraint.take(token)

    def settle(self) -> None:
        """Fill the positions that offer no choice, and set `reply` once one option is left."""
        constraint = self.constraint
        while constraint.chosen is None and len(constraint.allowed) == 1:
            self.fill(constraint.allowed[0])
        if constraint.chosen is not None:
            output = len(self.filled) + constraint.tokens_left
            usage = Usage(input=len(self.prompt), cached_input=0, cache_write=0, output=output, reasoning=0)
            self.reply = Reply(text=constraint.chosen, usage=usage)


class MaskedDecoder:
    """The decoder for masked models."""

    def __init__(self, model: Any, tokenizer: Any, options: LocalOptions) -> None:
        self.model, self.tokenizer, self.options = model, tokenizer, options
        kind = model.config.model_type.lower()
        ids = (
            options.mask_id,
            getattr(model.config, "mask_token_id", None),
            MASK_IDS.get(kind),
            tokenizer.mask_token_id,
        )
        self.mask = next((mask for mask in ids if mask is not None), None)
        if self.mask is None:
            raise InputError("This model names no mask token. Give its id with -o mask_id=N.")
        self.shift = int(kind in SHIFTED)
        self.context = min(context_length(model), tokenizer.model_max_length)
        chat = bool(tokenizer.chat_template)
        self.opening = [] if chat or tokenizer.cls_token_id is None else [tokenizer.cls_token_id]
        self.closing = [] if chat or tokenizer.sep_token_id is None else [tokenizer.sep_token_id]
        self.stops = {*encode(tokenizer, "."), *tokenizer.all_special_ids} - {self.mask}

    def begin(self, question: Question) -> MaskedRequest:
        if not question.options:
            raise SetupError("A masked model can't reason in free text. Use the default --prompt.")
        if question.tools:
            raise SetupError("A masked model can't call a tool. Use --answer number or --answer title.")
        constraint = TokenConstraint(self.tokenizer, question.options, END)
        prompt = self.opening + encode(self.tokenizer, render(self.tokenizer, question))
        check_fits(len(prompt) + constraint.tokens_left + len(self.closing), self.context)
        request = MaskedRequest(prompt, constraint, np.random.default_rng(question.seed), [])
        request.settle()
        return request

    @torch.no_grad()  # LLaDA keeps tensors from a pass, and those of inference mode would break later training.
    def advance(self, requests: list[Any]) -> None:
        """Fill one position of the first request. These models' own code does not agree on how to mask a batch."""
        request: MaskedRequest = requests[0]
        start = request.prompt + request.filled
        tokens = start + [self.mask] * request.constraint.tokens_left + self.closing
        logits = as_logits(self.model(as_input(self.model, [tokens])).logits[0, len(start) - self.shift])

        allowed = request.constraint.allowed
        stop = max(logits[token] for token in self.stops.difference(allowed) if token < len(logits))
        scores = np.array([stop if token == END else logits[token] for token in allowed], np.float32)
        request.fill(allowed[sample(scores, self.options.temperature, request.rng)])
        request.settle()
