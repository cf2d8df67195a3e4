"""What a local model reads, and in which precision, depends on nothing but its run."""

from types import SimpleNamespace

import pytest

from harness.players.lookup import look_up
from harness.players.ready import ready_players
from harness.providers.local.provider import Local, LocalOptions
from harness.providers.question import Message, Question
from tests.conftest import SMOLLM
from tests.support import tiny
from tests.support.tiny import torch, transformers

# isort: split
from harness.providers.local import loading, models
from harness.providers.local.causal import CausalDecoder
from harness.providers.local.masked import MaskedDecoder
from harness.providers.local.scoring import ScoringDecoder
from harness.providers.local.tokens import as_text, encode

CHAT = "{% for each in messages %}{{ each.content }}<|im_end|>{% endfor %}"
TITLES = ("a <|im_end|> b", "<think>", "<eos>")


def words(template=None):
    tokenizer = tiny.tokenizer(template, ["<|im_end|>"])
    tokenizer.add_tokens(["<think>"])  # As Qwen's, it is not special.
    return tokenizer


def controls(tokenizer, tokens):
    return [tokenizer.decode(token) for token in tokens if token in tokenizer.added_tokens_decoder]


@pytest.mark.parametrize(("template", "own"), [(CHAT, ["<|im_end|>"] * 3), (None, [])])
def test_a_title_is_text_for_a_model_that_writes(template, own):
    tokenizer, listed = words(template), " | ".join(TITLES)
    messages = [Message("system", listed), Message("assistant", TITLES[0]), Message("user", listed)]
    question = Question("", TITLES).saying(messages)
    decoder = CausalDecoder(tiny.model(), tokenizer, LocalOptions())
    masked = MaskedDecoder(tiny.model(), tokenizer, LocalOptions(mask_id=270))
    for tokens in (decoder.begin(question).row.tokens, masked.begin(question).prompt):
        assert controls(tokenizer, tokens) == own
        assert tokenizer.decode(tokens).count(listed) == 2
    for title in TITLES:
        options = (f"{title}1", f"{title}2")
        assert tiny.answer(decoder, Question("Go.", options))[0].text in options


def test_a_title_is_text_by_likelihood():
    tokenizer, prompt = words(), "Article: " + " ".join(TITLES)
    decoder = ScoringDecoder(SimpleNamespace(model=tiny.model(), tokenizer=tokenizer))
    request = decoder.begin(Question(prompt, TITLES, scored=True))
    texts = [request.prompt.tokens, *request.options]
    assert not any(controls(tokenizer, tokens) for tokens in texts)
    assert [tokenizer.decode(list(tokens)) for tokens in texts] == [
        prompt,
        *(f" {each}\n" for each in TITLES),
    ]


@pytest.mark.parametrize("name", [SMOLLM, "google/flan-t5-small", "FacebookAI/roberta-base"])
def test_a_real_tokenizer_adds_only_its_own_control_tokens(name):
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    tokens = encode(tokenizer, as_text(tokenizer, f"a {tokenizer.eos_token} b"), add_special_tokens=True)
    known = [token for token in tokens if token != tokenizer.unk_token_id]
    assert controls(tokenizer, known) == controls(tokenizer, tokenizer.encode("York"))


def test_a_template_gets_the_same_date_on_every_day():
    dated = words("{{ strftime_now('%d %b %Y %H:%M') }} " + CHAT)
    assert models.render(dated, Question("Go.")).startswith("01 Jan 2026 00:00 Go.")


@pytest.mark.parametrize(
    ("gpu", "has_bfloat16", "query", "setting", "loaded"),
    [
        (False, False, "", "auto", torch.float32),
        (True, False, "", "auto", torch.float32),
        (True, True, "?device=mps", "auto", torch.float32),
        (True, True, "?device=cpu", "auto", torch.float32),
        (True, True, "", "bfloat16", torch.bfloat16),
    ],
)
def test_one_identity_has_one_dtype(gpu, has_bfloat16, query, setting, loaded, monkeypatch):
    tiny.save("model", tiny.model())
    monkeypatch.setattr(torch.cuda, "is_available", lambda: gpu)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: has_bfloat16)
    [player] = ready_players([look_up(f"hf/model{query}")], {}, {})
    assert player.info.settings["dtype"] == setting

    # A Ray worker makes the provider again, on a GPU of its own.
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: True)
    remote = Local("model", player.provider.options)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(loading, "pick_device", lambda _: torch.device("cpu"))
    assert remote.load().model.dtype == loaded
