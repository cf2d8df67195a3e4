"""Left-to-right models: think freely up to a budget, then answer under the constraint."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from harness.providers.local.batch import Batcher, BatchRow, returns_cache
from harness.providers.local.calling import CallForm, call_form, move
from harness.providers.local.constraints import GrammarConstraint, TokenConstraint, Vocabulary
from harness.providers.local.models import Logits, check_fits, context_length, render, sample
from harness.providers.local.prefixes import PrefixCache
from harness.providers.local.provider import LocalOptions
from harness.providers.local.single import EncoderDecoder, Uncached
from harness.providers.local.thoughts import OWN_MARKS, marks_of
from harness.providers.local.tokens import as_text, encode
from harness.providers.question import MOVE, Question
from harness.records import Reply, Usage

CLOSING_TOKENS = 16  # room kept for closing a thought


@dataclass(eq=False)
class CausalRequest:
    """The state of one reply that is being written."""

    question: Question
    row: BatchRow
    stage: Literal["undecided", "thinking", "answering"]
    budget: int
    rng: np.random.Generator
    prompt_tokens: int
    cached_tokens: int
    options: tuple[str, ...]
    """What the answer is held to."""
    form: CallForm
    constraint: GrammarConstraint | TokenConstraint | None = None
    thought: str = ""
    thought_tokens: int = 0
    reply: Reply | None = None

    @property
    def written(self) -> list[int]:
        return self.row.tokens[self.prompt_tokens :]


class CausalDecoder:
    """The decoder for models that write from left to right."""

    def __init__(self, model: Any, tokenizer: Any, options: LocalOptions) -> None:
        self.model, self.tokenizer, self.options = model, tokenizer, options
        self._encode = partial(encode, tokenizer)
        self.vocabulary = Vocabulary(model, tokenizer)
        self.batcher = _batcher_for(model, options.batch_size)
        self.prefixes = PrefixCache(options.cache_mb << 20)
        self.context = context_length(model)
        self.marks = marks_of(tokenizer, options)
        self.think_token: int | None = tokenizer.get_added_vocab().get(self.marks.opener or self.marks.start)

    def begin(self, question: Question) -> CausalRequest:
        text, thinking = self._render(question)
        # A chat template writes its own opening token, and a second one would confuse the model.
        tokens = self._encode(text, add_special_tokens=not self.tokenizer.chat_template)
        longest = max(question.options, key=lambda option: len(option.encode()), default="")
        # A model that has other tools to choose from must write its call itself.
        options = question.options if question.tools in ((), (MOVE,)) else ()
        form = self._call_form if options and question.tools else CallForm()
        answer = form.before + as_text(self.tokenizer, longest) + form.after
        needed = len(tokens) + len(self._encode(answer)) + CLOSING_TOKENS
        check_fits(needed, self.context)

        row = self.prefixes.row_for(question.episode, tokens)
        budget = min(self.options.thinking_tokens, self.context - needed)
        request = CausalRequest(
            question=question,
            row=row,
            stage="answering",
            budget=budget,
            rng=np.random.default_rng(question.seed),
            prompt_tokens=len(tokens),
            cached_tokens=row.known,
            options=options,
            form=form,
        )
        # Free text may hold a thought in tags, but a model's own marks would turn into stray words there.
        if question.options or self.marks in OWN_MARKS:
            if thinking:
                request.stage = "thinking"
            elif self.think_token is not None and self.options.thinking is None:
                request.stage = "undecided"
            else:
                self._start_answer(request)
        return request

    @cached_property
    def _call_form(self) -> CallForm:
        return call_form(self.tokenizer, self.marks.end)

    def advance(self, requests: list[Any]) -> None:
        by_row: dict[BatchRow, CausalRequest] = {request.row: request for request in requests}
        for row, logits in self.batcher.step(list(by_row)):
            request = by_row[row]
            self._take(request, logits)
            if request.reply is not None:
                self.prefixes.keep(request.question.episode, row)

    def _render(self, question: Question) -> tuple[str, bool]:
        """The prompt, and whether it ends inside a thought."""
        marks, thinking = self.marks, self.options.thinking
        switch = {} if thinking is None else {"enable_thinking": thinking}
        text = render(self.tokenizer, question, **switch)
        if marks.no_thought:
            return (text + marks.no_thought, False) if thinking is False else (text + marks.opening, True)
        opened = text.rstrip().endswith(marks.start)
        if thinking and (question.options or marks in OWN_MARKS) and not opened:
            return text + marks.opening, True
        if thinking is False and opened:
            return text + marks.closing, False
        return text, opened

    def _take(self, request: CausalRequest, logits: Logits) -> None:
        """Sample the request's next token, and go on to its next stage where one ends."""
        if request.stage == "undecided":
            if logits.argmax() == self.think_token:
                request.stage = "thinking"
                request.row.tokens.append(int(logits.argmax()))
                return
            self._start_answer(request)
            # Where a call's opening was added, these logits are for the place before it.
            if request.form.before or request.reply:
                return

        if request.constraint:
            self._choose(request, request.constraint, logits)
            return
        token = sample(logits, self.options.temperature, request.rng)
        stopped = token in self.vocabulary.stops
        if not stopped:
            request.row.tokens.append(token)
        if request.stage == "thinking":
            closed = self.marks.end in self.tokenizer.decode(request.written[-CLOSING_TOKENS:])
            if closed or stopped or len(request.written) >= request.budget:
                self._close_thought(request, closed)
        elif stopped or len(request.written) >= request.budget:
            answer = request.written[request.thought_tokens :]
            text = self.tokenizer.decode(answer, skip_special_tokens=True).strip()
            self._finish(request, text, len(request.written) + stopped, "ok" if stopped else "cut_off")

    def _choose(
        self, request: CausalRequest, constraint: GrammarConstraint | TokenConstraint, logits: Logits
    ) -> None:
        end = self.vocabulary.end
        if request.form.end is not None:
            logits[end] = logits[request.form.end]
        # The constraint knows one end token, and chat models often end their turn with another.
        logits[end] = logits[list(self.vocabulary.stops)].max()
        token = sample(constraint.mask(logits), self.options.temperature, request.rng)
        constraint.take(token)
        request.row.tokens.append(token)
        self._finish_if_chosen(request, constraint)

    def _close_thought(self, request: CausalRequest, closed: bool) -> None:
        marks = self.marks
        text = self.tokenizer.decode(request.written).partition(marks.end)[0]
        request.thought = text.removeprefix(marks.start).strip()
        request.row.tokens += self._encode(marks.after_end if closed else marks.closing)
        request.thought_tokens = len(request.written)
        # Free text after a thought has a budget of its own.
        room = self.context - request.prompt_tokens
        request.budget = min(request.thought_tokens + self.options.thinking_tokens, room)
        self._start_answer(request)

    def _start_answer(self, request: CausalRequest) -> None:
        request.stage = "answering"
        if request.options:
            request.row.tokens += self._encode(request.form.before)
            endings = [option + request.form.after for option in request.options]
            request.constraint = self.vocabulary.constraint(endings)
            self._finish_if_chosen(request, request.constraint)

    def _finish_if_chosen(
        self, request: CausalRequest, constraint: GrammarConstraint | TokenConstraint
    ) -> None:
        if constraint.chosen is not None:
            # The forced end of an answer is not computed, but it counts, as it would on any server.
            answer = request.form.before + as_text(self.tokenizer, constraint.chosen)
            output = request.thought_tokens + len(self._encode(answer)) + 1
            self._finish(request, constraint.chosen.removesuffix(request.form.after), output, "ok")

    def _finish(
        self, request: CausalRequest, text: str, output: int, status: Literal["ok", "cut_off"]
    ) -> None:
        usage = Usage(
            input=request.prompt_tokens,
            cached_input=request.cached_tokens,
            cache_write=0,
            output=output,
            reasoning=request.thought_tokens,
        )
        request.reply = Reply(text=text, usage=usage, status=status, reasoning=request.thought)
        if request.options and request.question.tools:
            request.reply = request.reply.replace(text="", tool_calls=(move(text),))
        elif request.question.tools:
            request.reply = request.reply.replace(constraint="none")


def _batcher_for(model: Any, batch_size: int) -> Batcher | EncoderDecoder | Uncached:
    if model.config.is_encoder_decoder:
        return EncoderDecoder(model)
    return Batcher(model, batch_size) if returns_cache(model) else Uncached(model)
