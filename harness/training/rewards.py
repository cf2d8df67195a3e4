"""Reward functions for TRL's `GRPOTrainer`, on the rows of `harness export --format prompt-only`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from harness.errors import InputError
from harness.providers.question import Question

__all__ = ["closer_reward", "progress_reward"]

Completion = str | Sequence[Mapping[str, Any]]


def closer_reward(completions: Sequence[Completion], **columns: Any) -> list[float]:
    """1 for a move that leads closer to the target, 0 for any other option, and -1 for a reply that names none."""
    return [-1.0 if gain is None else float(gain > 0) for gain, _ in _gains(completions, columns)]


def progress_reward(completions: Sequence[Completion], **columns: Any) -> list[float]:
    """The links gained toward the target. A reply that names no option gets 1 less than the worst option."""
    return [float(worst - 1 if gain is None else gain) for gain, worst in _gains(completions, columns)]


def _gains(completions: Sequence[Completion], columns: Mapping[str, Any]) -> Iterator[tuple[int | None, int]]:
    """For each reply: the gain of the option that it names, and the least gain that it could have had."""
    if not columns.keys() >= {"options", "gains"}:
        raise InputError(
            "A reward needs the columns options and gains. Write the rows with "
            "`harness export --format prompt-only`, and keep those columns."
        )
    for completion, options, gains in zip(completions, columns["options"], columns["gains"], strict=True):
        text = completion if isinstance(completion, str) else completion[-1].get("content") or ""
        # A thought that was cut off may quote an answer, but has given none.
        is_cut_off = text.lstrip().startswith("<think>") and "</think>" not in text
        option = None if is_cut_off else Question("", tuple(options)).read(text)
        gain = None if option is None else gains[options.index(option)]
        yield gain, min(gains)
