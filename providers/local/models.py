"""The few facts about a model, its device and its prompt that every decoder needs."""

import inspect
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
import torch
from jinja2 import TemplateError
from numpy.typing import NDArray
from transformers import DynamicCache

from harness.providers.failures import FatalError, SetupError, TooLongError
from harness.providers.local.tokens import as_text
from harness.providers.question import Message, Question
from harness.providers.turns import JSON, chat_message, chat_tools

Logits = NDArray[np.float32]

KEY_VALUE_LAYERS = {"DynamicLayer", "DynamicSlidingWindowLayer"}  # as opposed to a recurrent state
# Some chat templates state the date, and the real one would change a run's games overnight.
TEMPLATE_DATE = datetime(2026, 1, 1)
READS_CLOCK = re.compile(r"""strftime_now\(\s*(['"])(?P<format>.*?)\1\s*\)""")
NO_TOOLS = "The model has no chat template that takes tools. Use --answer number, or another model."


def pick_device(name: str) -> torch.device:
    if name != "auto":
        return torch.device(name)
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def input_device(model: Any) -> torch.device:
    """The device for the model's input. An offloaded layer has none until it runs, and fetches its own input."""
    return torch.device("cpu" if model.device.type == "meta" else model.device)


def as_input(model: Any, values: Sequence[Any]) -> torch.Tensor:
    return torch.tensor(values, device=input_device(model))


def as_logits(tensor: torch.Tensor) -> Logits:
    return tensor.float().cpu().numpy()


def forward_arguments(model: Any) -> set[str]:
    return set(inspect.signature(model.forward).parameters)


def cache_name(model: Any) -> str:
    """The argument that takes the model's cache, which varies with the model and with transformers. Empty if none."""
    arguments = forward_arguments(model)
    return next((name for name in ("cache", "past_key_values", "cache_params") if name in arguments), "")


def cache_layers(model: Any) -> set[str]:
    """The kinds of layer in the model's cache."""
    return {type(layer).__name__ for layer in DynamicCache(config=model.config).layers}


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    """The length of the longest common prefix."""
    most = min(len(first), len(second))
    return next((place for place in range(most) if first[place] != second[place]), most)


def render(tokenizer: Any, question: Question, **template_options: Any) -> str:
    """The prompt for `encode`: in the model's chat template, or followed by a cue if it has none."""
    if not tokenizer.chat_template:
        if question.tools:
            raise SetupError(NO_TOOLS)
        return f"{as_text(tokenizer, question.prompt)}\nAnswer:"
    tools = chat_tools(question.tools) or None
    template = tokenizer.get_chat_template(tools=tools)
    template = READS_CLOCK.sub(lambda call: repr(TEMPLATE_DATE.strftime(call["format"])), template)
    settings = {"chat_template": template, "tokenize": False, "add_generation_prompt": True}
    messages = [_for_template(tokenizer, message) for message in question.messages]
    # The templates of some models that also read images pass over a message that is a plain string.
    if "WikiRace" not in tokenizer.apply_chat_template([{"role": "user", "content": "WikiRace"}], **settings):
        messages = [each | {"content": [{"type": "text", "text": each["content"]}]} for each in messages]
    try:
        text = str(tokenizer.apply_chat_template(messages, tools=tools, **settings | template_options))
    except TemplateError as error:
        raise SetupError(
            f"The model's chat template rejects these messages ({error}). Go without --system or tools."
        ) from None
    # A template passes over what it does not know, and the model would play without it.
    if tools and text == tokenizer.apply_chat_template(messages, **settings | template_options):
        raise SetupError(NO_TOOLS)
    first = question.messages[0]
    if first.role == "system" and as_text(tokenizer, first.content).strip() not in text:
        raise SetupError("The model's chat template leaves out a system message. Put its text in --prompt.")
    return text


def _for_template(tokenizer: Any, message: Message) -> JSON:
    # A template looks for the tags of a thought in the model's own turn.
    content = as_text(tokenizer, message.content, keep_tags=message.role == "assistant")
    calls = tuple(call.replace(arguments=as_text(tokenizer, call.arguments)) for call in message.tool_calls)
    return chat_message(message._replace(content=content, tool_calls=calls), parsed=True)


def context_length(model: Any) -> int:
    config = model.config.get_text_config()
    names = ["max_position_embeddings", "max_sequence_length"]
    # T5 states a length, but its positions have no end.
    if not hasattr(config, "relative_attention_num_buckets"):
        names.append("n_positions")
    lengths = (getattr(config, name, None) for name in names)
    return int(next(filter(None, lengths), 1 << 30))


def check_fits(tokens: int, context: int) -> None:
    if tokens > context:
        raise TooLongError(
            f"The prompt and its answer take {tokens:,} tokens, and the model's context is {context:,}. "
            "Lower --max-links, or use a model with a longer context."
        )


def sample(logits: Logits, temperature: float, rng: np.random.Generator) -> int:
    """Sample a token by the Gumbel-max trick. At temperature 0, take the likeliest."""
    if np.isnan(logits).any() or logits.max() == -np.inf:
        raise FatalError("The model gave no usable logits. Try -o dtype=float32.")
    if temperature:
        logits = (logits / temperature + rng.gumbel(size=len(logits))).astype(np.float32)
    return int(logits.argmax())


def is_out_of_memory(error: Exception) -> bool:
    text = str(error).lower()
    return (
        isinstance(error, MemoryError | torch.OutOfMemoryError)
        or "out of memory" in text
        or "allocate memory" in text
    )
