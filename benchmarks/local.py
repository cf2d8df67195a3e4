"""SmolLM2-135M with title answers, beside a plain Outlines call for each step, on the same prompts."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import Any
from unittest import mock

import harness
from benchmarks.measure import Figure

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GOALS = {"wikispeedia": 1.4, "foldoc": 3.0}
GAMES = {"wikispeedia": 4, "foldoc": 8}
SAMPLE = 16  # of those steps, for the slower ways


def local_model(scratch: Path) -> Iterator[Figure]:
    os.environ["TORCHDYNAMO_DISABLE"] = "1"  # spares Outlines the compiling of its mask kernel
    import outlines
    import torch

    from harness.providers.local import models
    from harness.providers.local.causal import CausalDecoder
    from harness.providers.local.constraints import GrammarConstraint

    for suite, goal in GOALS.items():
        constraint: list[float] = []
        begun: list[float] = []
        with (
            mock.patch.object(
                CausalDecoder, "begin", autospec=True, side_effect=CausalDecoder.begin
            ) as begin,
            _stopwatch(CausalDecoder, "begin", begun),
            _stopwatch(GrammarConstraint, "__init__", constraint),
            _stopwatch(GrammarConstraint, "mask", constraint),
            _stopwatch(GrammarConstraint, "take", constraint),
        ):
            out = mkdtemp(dir=scratch)
            harness.run(
                f"hf/{MODEL}",
                suite=suite,
                split="easy",
                limit=GAMES[suite],
                answer="title",
                out=out,
                progress=False,
            )
        seconds = time.perf_counter() - begun[0]  # from the first question, so without loading the model
        engine, questions = begin.call_args.args[0], [call.args[1] for call in begin.call_args_list]
        ours = seconds / len(questions)

        model, tokenizer = engine.batcher.model, engine.tokenizer
        plain = outlines.from_transformers(model, tokenizer)
        by_length = sorted(questions, key=lambda question: len(question.prompt))
        sample = [by_length[(2 * n + 1) * len(questions) // (2 * SAMPLE)] for n in range(SAMPLE)]
        began = time.perf_counter()
        for question in sample:
            plain(
                question.prompt,
                outlines.types.Choice(list(question.options)),
                max_new_tokens=64,
                do_sample=False,
            )
        theirs = (time.perf_counter() - began) / SAMPLE
        began = time.perf_counter()
        for question in sample:
            tokens = tokenizer(models.render(tokenizer, question), return_tensors="pt").to(model.device)
            with torch.inference_mode():
                model(**tokens, logits_to_keep=1).logits.cpu()
        forward = (time.perf_counter() - began) / SAMPLE

        detail = (
            f"{1 / ours:.2f} steps a second ({len(questions)} on {model.device}) against {1 / theirs:.2f}"
        )
        yield Figure(f"{suite}: faster than plain Outlines", detail, theirs / ours, at_least=goal)
        yield Figure(
            f"{suite}: faster than a bare forward pass", f"{1 / forward:.2f} passes a second", forward / ours
        )
        spent = sum(constraint[1::2]) - sum(constraint[::2])
        yield Figure(
            f"{suite}: the constraint",
            f"{spent / len(questions) * 1000:.1f} ms a step",
            spent / seconds * 100,
            "% of a step",
            at_most=3,
        )


@contextmanager
def _stopwatch(kind: type, name: str, times: list[float]) -> Iterator[None]:
    """Notes when each call of a method begins and ends."""
    method: Callable[..., Any] = getattr(kind, name)

    def watched(*arguments: Any) -> Any:
        times.append(time.perf_counter())
        result = method(*arguments)
        times.append(time.perf_counter())
        return result

    with mock.patch.object(kind, name, watched):
        yield
