"""Constrained decoding: hold one row of a batch to its own options."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import outlines
from outlines.backends.llguidance import LLGuidanceBackend

from harness.providers.failures import PromptError
from harness.providers.local.models import Logits
from harness.providers.local.tokens import as_text, encode


class Vocabulary:
    """A model's tokens, prepared for constraints. It is built once, since that takes about a second."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self.backend: Any
        try:
            # Outlines' default backend can't reach York City after York, nor spell Łódź.
            self.backend = LLGuidanceBackend(outlines.from_transformers(model, tokenizer))
            self.backend.tensor_library_name = "numpy"  # its torch kernel needs a C++ compiler
            self.end: int = self.backend.llg_tokenizer.eos_token
        except ValueError:
            self.backend, self.end = None, tokenizer.eos_token_id
        ends = model.generation_config.eos_token_id
        if isinstance(ends, int):
            ends = [ends]
        self.stops = {self.end, *(ends or [])}
        if not tokenizer.chat_template:
            self.stops.update(encode(tokenizer, "\n")[-1:])

    def constraint(self, options: Sequence[str]) -> "GrammarConstraint | TokenConstraint":
        # Where an option spells a control token, llguidance forces that very token.
        if self.backend and all(as_text(self.tokenizer, option) == option for option in options):
            return GrammarConstraint(self, options)
        return TokenConstraint(self.tokenizer, options, self.end)

    def bytes_of(self, tokens: Sequence[int]) -> bytes:
        return bytes(self.backend.llg_tokenizer.decode_bytes(list(tokens)))


class GrammarConstraint:
    """A constraint by Outlines' llguidance backend.

    `chosen` is set as soon as one option is left, so the rest is never computed.
    """

    def __init__(self, vocabulary: Vocabulary, options: Sequence[str]) -> None:
        self._vocabulary = vocabulary
        self._left = [option.encode() for option in options]
        self._tokens: list[int] = []
        self.chosen = options[0] if len(options) == 1 else None
        if self.chosen is None:
            # The space is for tokenizers that start every word with one.
            pattern = " ?(" + "|".join(map(_escape, options)) + ")"
            self._processor = vocabulary.backend.get_regex_logits_processor(pattern)

    def mask(self, logits: Logits) -> Logits:
        """The logits with -inf for every token that is not allowed. Call it once for each token."""
        masked: Logits = self._processor.process_logits(np.array([self._tokens[-1:]]), logits[None])[0]
        return masked

    def take(self, token: int) -> None:
        ended = token == self._vocabulary.end
        if not ended:
            self._tokens.append(token)
        text = self._vocabulary.bytes_of(self._tokens).removeprefix(b" ")
        self._left = [
            option for option in self._left if (option == text if ended else option.startswith(text))
        ]
        if not self._left:
            raise RuntimeError(f"the grammar let {text!r} through, which starts no option")
        if len(self._left) == 1:
            self.chosen = self._left[0].decode()


class TokenConstraint:
    """A constraint that allows an option only as the tokenizer spells it.

    It serves masked models, and tokenizers that llguidance can't read, such as T5's.
    """

    def __init__(self, tokenizer: Any, options: Sequence[str], end: int) -> None:
        """`end` follows the tokens of each option, so that York is no prefix of York City."""
        space = "" if tokenizer.chat_template else " "
        self._left = {
            (*encode(tokenizer, as_text(tokenizer, space + option)), end): option for option in options
        }
        if len(self._left) < len(options):
            raise PromptError("The tokenizer can't tell two of the titles apart. Use --answer number.")

    @property
    def chosen(self) -> str | None:
        return next(iter(self._left.values())) if len(self._left) == 1 else None

    @property
    def allowed(self) -> list[int]:
        """The tokens that may come next."""
        return sorted({tokens[0] for tokens in self._left})

    @property
    def tokens_left(self) -> int:
        """The most tokens that the answer may still take, with its end."""
        return max(map(len, self._left))

    def mask(self, logits: Logits) -> Logits:
        masked = np.full_like(logits, -np.inf)
        masked[self.allowed] = logits[self.allowed]
        return masked

    def take(self, token: int) -> None:
        self._left = {tokens[1:]: option for tokens, option in self._left.items() if tokens[0] == token}


def _escape(option: str) -> str:
    return re.sub(r"[^\w\x80-\U0010ffff]", lambda match: f"\\x{ord(match[0]):02x}", option)
