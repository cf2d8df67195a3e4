"""`--answer likelihood`: score every option as the prompt's next words, and take the best."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from harness.providers.failures import FatalError, SetupError
from harness.providers.local.likelihood import Likelihood, PromptOptions, Tokens
from harness.providers.local.masked import MaskedDecoder
from harness.providers.local.models import check_fits, context_length
from harness.providers.local.tokens import as_text, encode
from harness.providers.local.worker import Decoder, Request
from harness.providers.question import Question, best
from harness.records import Reply, Usage

KEPT_PROMPTS = 1024
KEPT_OPTIONS = 1 << 16
DECIMALS = 4  # The digits after these vary with what else is in the pass.
LEAD = "See:"  # Some tokenizers split the start of a text in another way than its middle.


class ScoredPrompt(NamedTuple):
    """A prompt, and the options that have been scored after it so far."""

    tokens: Tokens
    scores: dict[Tokens, float]


@dataclass(eq=False)
class ScoringRequest:
    """The state of one question whose options are being scored."""

    question: Question
    prompt: ScoredPrompt
    options: list[Tokens]
    cached_tokens: int
    reply: Reply | None = None

    def missing(self) -> list[Tokens]:
        return [option for option in self.options if option not in self.prompt.scores]


class ScoringDecoder:
    """A decoder for the questions that ask for scores. It leaves the others to the decoder that writes."""

    def __init__(self, writer: Any) -> None:
        """`writer` is a `Decoder` that has its `model` and `tokenizer`."""
        self._writer: Decoder = writer
        self._tokenizer, self._likelihood = writer.tokenizer, Likelihood(writer.model)
        self._context = context_length(writer.model)
        self._has_encoder = writer.model.config.is_encoder_decoder
        # The default prompt is the same at every step of a game, so most of its options come up again.
        self._prompt = lru_cache(KEPT_PROMPTS)(lambda text: ScoredPrompt(self._prompt_tokens(text), {}))
        self._option = lru_cache(KEPT_OPTIONS)(self._option_tokens)

    def begin(self, question: Question) -> Request:
        if not question.scored:
            return self._writer.begin(question)
        if isinstance(self._writer, MaskedDecoder):
            raise SetupError("A masked model gives no likelihood of a title. Use --answer title.")
        prompt = self._prompt(question.prompt)
        options = [self._option(each) for each in question.options]
        check_fits(len(prompt.tokens) + max(map(len, options)), self._context)
        known = [option for option in options if option in prompt.scores]
        cached = sum(map(len, known))
        if len(known) == len(options):
            cached += len(prompt.tokens)
        request = ScoringRequest(question, prompt, options, cached)
        _finish_if_scored(request)
        return request

    def advance(self, requests: list[Any]) -> None:
        scoring = [request for request in requests if isinstance(request, ScoringRequest)]
        if not scoring:
            self._writer.advance(requests)
            return
        wanted = (PromptOptions(request.prompt.tokens, request.missing()) for request in scoring)
        found = self._likelihood.score_some(wanted)
        if not all(map(math.isfinite, found.values())):
            raise FatalError("The model gave no usable logits. Try -o dtype=float32.")
        for request in scoring:
            for option in request.missing():
                score = found.get((request.prompt.tokens, option))
                if score is not None:
                    request.prompt.scores[option] = round(score, DECIMALS)
            _finish_if_scored(request)

    def _prompt_tokens(self, text: str) -> Tokens:
        tokenizer = self._tokenizer
        # A prompt may bring the opening token itself, for a tokenizer that adds none.
        opening = tokenizer.bos_token if tokenizer.bos_token and text.startswith(tokenizer.bos_token) else ""
        text = opening + as_text(tokenizer, text.removeprefix(opening))
        tokens = tuple(encode(tokenizer, text, add_special_tokens=not opening))
        # Some tokenizers close every text, but this one goes on.
        is_closed = tokens[-1] == tokenizer.eos_token_id
        return tokens[:-1] if is_closed and not self._has_encoder else tokens

    def _option_tokens(self, option: str) -> Tokens:
        """An option's tokens with its ending, without which a title would always beat a longer one that starts so."""
        if self._has_encoder:
            if (text := as_text(self._tokenizer, option)) != option:
                return tuple(encode(self._tokenizer, text, add_special_tokens=True))
            return tuple(self._tokenizer(text_target=option)["input_ids"])
        lead, whole = self._encode(LEAD), self._encode(f"{LEAD} {option}\n")
        tokens = whole[len(lead) :] if whole[: len(lead)] == lead else self._encode(f" {option}\n")
        drops_newlines = self._encode(f"{LEAD}\n") == lead
        end = self._tokenizer.eos_token_id
        return (*tokens, end) if drops_newlines and end is not None else tokens

    def _encode(self, text: str) -> Tokens:
        return tuple(encode(self._tokenizer, as_text(self._tokenizer, text)))


def _finish_if_scored(request: ScoringRequest) -> None:
    if request.missing():
        return
    scores = tuple(request.prompt.scores[option] for option in request.options)
    usage = Usage(
        input=len(request.prompt.tokens) + sum(map(len, request.options)),
        cached_input=request.cached_tokens,
        cache_write=0,
        output=0,
        reasoning=0,
    )
    request.reply = Reply(text=request.question.options[best(scores)], usage=usage, scores=scores)
