"""Each format of thinking, played by a script that stands in for the model's logits."""

import numpy as np
import pytest

from harness.providers.local.provider import LocalOptions
from harness.providers.question import Question
from tests.support import tiny

pytest.importorskip("outlines")

from harness.providers.local.causal import CausalDecoder

GPT_OSS = tiny.tokenizer(
    "{% for m in messages %}{% if m.role == 'assistant' %}<|channel|>final{% endif %}"
    "<|start|>{{ m.role }}<|message|>{{ m.content }}<|end|>{% endfor %}<|start|>assistant",
    ["<|start|>", "<|channel|>", "<|message|>", "<|end|>"],
)
GEMMA_4 = tiny.tokenizer(
    "{% if enable_thinking %}<|think|>{% endif %}{{ messages[0].content }}<|turn>model"
    "{% if enable_thinking is false %}<|channel>thought\n<channel|>{% endif %}",
    ["<|think|>", "<|turn>", "<|channel>", "<channel|>"],
)
ANALYSIS = "<|channel|>analysis<|message|>"
FINAL = "<|channel|>final<|message|>"
THEN_FINAL = f"<|end|><|start|>assistant{FINAL}"


def play(tokenizer, script, choices=("yes", "no"), **options):
    """The reply, and all that the model read."""
    decoder = CausalDecoder(tiny.model(), tokenizer, LocalOptions(**options))
    request = decoder.begin(Question("Hm?", choices))
    for token in tokenizer.encode(script):
        if request.reply is None:
            decoder._take(request, np.eye(1, 272, token, np.float32)[0])
    return request.reply, tokenizer.decode(request.row.tokens)


@pytest.mark.parametrize(
    ("tokenizer", "options", "script", "thought", "ending"),
    [
        (GPT_OSS, {}, "late<|end|>no", "late", f"assistant{ANALYSIS}late{THEN_FINAL}n"),
        (GPT_OSS, {"thinking_tokens": 3}, "latno", "lat", f"assistant{ANALYSIS}lat{THEN_FINAL}n"),
        (GPT_OSS, {"thinking": False}, "no", "", f"Hm?<|end|><|start|>assistant{FINAL}n"),
        (
            GEMMA_4,
            {},
            "<|channel>thought\nlate<channel|>no",
            "late",
            "model<|channel>thought\nlate<channel|>n",
        ),
        (GEMMA_4, {}, "no", "", "modeln"),
        (GEMMA_4, {"thinking": False}, "no", "", "model<|channel>thought\n<channel|>n"),
        (
            GEMMA_4,
            {"thinking": True, "thinking_tokens": 3},
            "latno",
            "lat",
            "<|think|>Hm?<|turn>model<|channel>thought\nlat\n<channel|>n",
        ),
        (GEMMA_4, {"thinking": True, "think_start": "[", "think_end": "]"}, "a]no", "a", "model[\na]\n\nn"),
    ],
    ids=range(8),
)
def test_the_answer_follows_the_thought_in_the_models_own_format(tokenizer, options, script, thought, ending):
    reply, read = play(tokenizer, script, **options)
    assert (reply.text, reply.reasoning, read[-len(ending) :]) == ("no", thought, ending)


@pytest.mark.parametrize(
    ("tokenizer", "script"),
    [(GPT_OSS, "late<|end|>Go home.<eos>"), (GEMMA_4, "<|channel>thought\nlate<channel|>Go home.<eos>")],
    ids=["gpt-oss", "gemma-4"],
)
def test_free_text_is_kept_apart_from_the_thought(tokenizer, script):
    reply, _ = play(tokenizer, script, choices=())
    assert (reply.text, reply.reasoning) == ("Go home.", "late")
    assert reply.usage.output - reply.usage.reasoning == len("Go home.") + 1
