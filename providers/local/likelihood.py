"""The log-probability of options after their prompts, in as few tokens as the architecture allows."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import torch

from harness.providers.failures import FatalError
from harness.providers.local.models import (
    KEY_VALUE_LAYERS,
    as_input,
    cache_layers,
    context_length,
    forward_arguments,
    input_device,
    is_out_of_memory,
)

log = logging.getLogger(__name__)

Tokens = tuple[int, ...]
Scores = dict[tuple[Tokens, Tokens], float]  # by prompt and option

MOST_LOGITS = 2048  # places in one pass, each as wide as the vocabulary
WINDOWS = ("sliding_window", "window_size", "attention_chunk_size")


class PromptOptions(NamedTuple):
    """A prompt, and the options to score after it."""

    prompt: Tokens
    options: Sequence[Tokens]


class PrefixTree:
    """A prefix tree of texts, laid out as one sequence in which a shared start stands once."""

    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.parents: list[int] = []
        self._places: dict[tuple[int, int], int] = {}
        self.paths: dict[tuple[Tokens, Tokens], list[int]] = {}
        """For a prompt and an option: the place that predicts each token of the option."""

    def add(self, wanted: PromptOptions, most: int) -> None:
        """Add a prompt with its first option, and as many more as fit in `most` tokens."""
        end = self._grow(-1, wanted.prompt)[-1]
        for number, option in enumerate(wanted.options):
            if number and len(self.tokens) + len(option) > most:
                return
            # An option's last token predicts nothing, so the model need not read it.
            self.paths[wanted.prompt, option] = [end, *self._grow(end, option[:-1])]

    def _grow(self, place: int, tokens: Tokens) -> list[int]:
        path = []
        for token in tokens:
            if (place, token) not in self._places:
                self._places[place, token] = len(self.tokens)
                self.tokens.append(token)
                self.parents.append(place)
            place = self._places[place, token]
            path.append(place)
        return path

    def visible(self) -> torch.Tensor:
        """The attention mask: a token sees itself and what comes before it in its own text."""
        sees = np.eye(len(self.tokens), dtype=bool)
        for place, parent in enumerate(self.parents):
            if parent >= 0:
                sees[place] |= sees[parent]
        return torch.from_numpy(sees)


class Likelihood:
    """Scores options with one model: in a tree where the model allows it, and else in a row for each."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self._tensor = partial(as_input, model)
        # Attention costs the square of a tree's size, which a CPU feels soon.
        self._usual_tokens = 320 if input_device(model).type == "cpu" else 2048
        self._most_logits = MOST_LOGITS
        # A window may count places in the sequence, so a tree must fit in it whole.
        windows = [getattr(model.config.get_text_config(), name, None) for name in WINDOWS]
        self._longest = min([context_length(model), *(n for n in windows if isinstance(n, int) and n > 0)])
        self._accepts = forward_arguments(model)

    @torch.inference_mode()
    def score_some(self, wanted: Iterable[PromptOptions]) -> Scores:
        """Score what fits in one pass. It starts on the first prompt, and takes in others while there is room."""
        first, *others = wanted
        width = len(first.prompt) + max(map(len, first.options))
        while True:
            try:
                if self.takes_trees and width <= self._longest:
                    return self._by_tree(self._tree_of(first, others))
                return self._by_rows(first.prompt, first.options[: max(1, self._most_logits // width)])
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error):
                    raise
            # Outside the handler, whose traceback would keep the failed pass's tensors alive.
            if self._most_logits == 1:
                raise FatalError("One prompt does not fit in memory. Use a shorter one, or a smaller model.")
            self._most_logits //= 2
            log.warning("Out of memory: a pass shrinks to %d tokens of options.", self._most_logits)
            torch.cuda.empty_cache()

    @cached_property
    def takes_trees(self) -> bool:
        """Whether a mask keeps the options apart. A recurrent state or a bias by distance would mix them."""
        if self.model.config.is_encoder_decoder or "position_ids" not in self._accepts:
            return False
        # Flash attention reads any mask as padding. On CUDA, the bad index that follows ends the process.
        if self.model.config.get_text_config()._attn_implementation not in ("sdpa", "eager"):
            return False
        if not cache_layers(self.model) <= KEY_VALUE_LAYERS:
            return False
        # No setting says whether a model heeds a mask and positions of ours, so it is tried.
        sample = PromptOptions((11, 12, 13), [(14, 15, 16, 17, 18), (14, 19, 20), (21, 22, 23)])
        tree = PrefixTree()
        tree.add(sample, self._longest)
        try:
            found = self._by_tree(tree)
        except (RuntimeError, ValueError, TypeError, IndexError, AttributeError, AssertionError):
            return False
        right = self._by_rows(*sample)
        error = max(1e-4, 2 * torch.finfo(self.model.dtype).eps)
        return all(abs(score - right[key]) <= error * abs(right[key]) for key, score in found.items())

    def _tree_of(self, first: PromptOptions, others: Sequence[PromptOptions]) -> PrefixTree:
        tree = PrefixTree()
        tree.add(first, min(self._longest, len(first.prompt) + self._most_logits))
        room = min(self._longest, self._usual_tokens, self._most_logits)
        for wanted in others:
            if len(tree.tokens) + len(wanted.prompt) + sum(map(len, wanted.options)) <= room:
                tree.add(wanted, room)
        return tree

    def _by_tree(self, tree: PrefixTree) -> Scores:
        visible, dtype = tree.visible().to(input_device(self.model)), self.model.dtype
        mask = torch.zeros_like(visible, dtype=dtype).masked_fill_(~visible, torch.finfo(dtype).min)
        places = sorted({place for path in tree.paths.values() for place in path})
        logits = self._logits(
            places,
            input_ids=self._tensor([tree.tokens]),
            attention_mask=mask[None, None],
            position_ids=visible.sum(1)[None] - 1,
        )
        rows = {place: row for row, place in enumerate(places)}
        return _summed(logits[0], {key: [rows[place] for place in path] for key, path in tree.paths.items()})

    def _by_rows(self, prompt: Tokens, options: Sequence[Tokens]) -> Scores:
        """Score with a row for each option, padded on the right, where no token that counts can see it."""
        width = max(map(len, options))
        padded = [option + (0,) * (width - len(option)) for option in options]
        if self.model.config.is_encoder_decoder:
            state = self.model.get_encoder()(input_ids=self._tensor([prompt]))
            state.last_hidden_state = state.last_hidden_state.expand(len(options), -1, -1)
            logits = self.model(encoder_outputs=state, labels=self._tensor(padded), use_cache=False).logits
        else:
            places = list(range(len(prompt) - 1, len(prompt) - 1 + width))
            logits = self._logits(places, input_ids=self._tensor([prompt + row[:-1] for row in padded]))
        paths = {
            (prompt, option): range(row * width, row * width + len(option))
            for row, option in enumerate(options)
        }
        return _summed(logits.flatten(0, 1), paths)

    def _logits(self, places: list[int], **inputs: torch.Tensor) -> Any:
        """The logits at these places. Unlike a tensor, a list indexes on whichever device has the last layer."""
        if "logits_to_keep" in self._accepts:
            return self.model(**inputs, use_cache=False, logits_to_keep=places).logits
        return self.model(**inputs, use_cache=False).logits[:, places]


def _summed(logits: torch.Tensor, paths: Mapping[tuple[Tokens, Tokens], Sequence[int]]) -> Scores:
    """Each option's summed log-probability. `paths` has the row of `logits` that predicts each of its tokens."""
    rows = [row for path in paths.values() for row in path]
    tokens = [token for _, option in paths for token in option]
    # A few rows at a time stay in the processor's cache, and need no second copy of the whole.
    parts = torch.split(logits, 8 if logits.is_cpu else 256)
    totals = torch.cat([part.float().logsumexp(1) for part in parts])
    each = iter((logits[rows, tokens].float() - totals[rows]).tolist())
    return {key: sum(next(each) for _ in path) for key, path in paths.items()}
