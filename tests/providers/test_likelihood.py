"""Scores of options: tiny random models of many architectures, each against a plain pass for each option."""

from types import SimpleNamespace

import pytest

from harness.providers.failures import FatalError, PromptError
from harness.providers.question import Question
from tests.conftest import SMOLLM

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from harness.providers.local.scoring import ScoringDecoder  # noqa: E402

TITLES = ("York", "York City", "York City F.C.", "Łódź", "東京", "C++", "1", "10", "<|im_end|>")
TINY = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "initializer_range": 0.5}
LLAMA = {"intermediate_size": 16, "num_key_value_heads": 1}
WINDOWED = {"head_dim": 8, "sliding_window": 24, "layer_types": ["sliding_attention", "full_attention"]}


@pytest.fixture(scope="module")
def tokenizer():
    return transformers.AutoTokenizer.from_pretrained(SMOLLM)


def tiny(tokenizer, kind="llama", settings=LLAMA):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, **TINY | settings, vocab_size=len(tokenizer))
    return transformers.AutoModelForCausalLM.from_config(config).eval()


def scoring(model, tokenizer):
    return ScoringDecoder(SimpleNamespace(model=model, tokenizer=tokenizer))


def asked(target, titles=TITLES):
    return Question(f"Wikipedia article: {target}\nSee also:", titles, scored=True)


def answer(engine, *questions):
    requests = [engine.begin(question) for question in questions]
    while waiting := [request for request in requests if request.reply is None]:
        engine.advance(waiting)
    return [request.reply for request in requests]


def plain_scores(model, tokenizer, question):
    start, scores = len(tokenizer.encode(question.prompt)), []
    for title in question.options:
        tokens = tokenizer.encode(f"{question.prompt} {title}\n", split_special_tokens=True)
        with torch.no_grad():
            table = model(torch.tensor([tokens]), use_cache=False).logits[0].log_softmax(1)
        scores.append(sum(table[place - 1, tokens[place]].item() for place in range(start, len(tokens))))
    return pytest.approx(scores, abs=1e-3)


def passes_of(model):
    """Gets the shape of the tokens of each pass from now on."""
    shapes = []
    model.get_input_embeddings().register_forward_pre_hook(lambda _, given: shapes.append(given[0].shape))
    return shapes


@pytest.mark.parametrize(
    ("kind", "settings", "shares_the_prompt"),
    [
        ("llama", LLAMA, True),
        ("llama", LLAMA | {"attn_implementation": "eager"}, True),
        ("gpt2", {}, True),
        ("opt", {"ffn_dim": 16, "word_embed_proj_dim": 16, "init_std": 0.5}, True),
        ("mixtral", LLAMA | {"num_local_experts": 2}, True),
        ("gemma3_text", LLAMA | WINDOWED, True),
        ("gpt_neo", {"attention_types": [[["global", "local"], 1]], "window_size": 24}, True),
        ("mistral", LLAMA | {"sliding_window": 5}, False),
        ("bloom", {}, False),
        ("falcon", {"alibi": True}, False),
        ("roberta", {"intermediate_size": 16, "is_decoder": True}, False),
        ("lfm2", LLAMA | {"layer_types": ["conv", "full_attention"]}, False),
        ("mamba", {}, False),
    ],
)
def test_scores_are_those_of_a_plain_pass(tokenizer, kind, settings, shares_the_prompt):
    model = tiny(tokenizer, kind, settings)
    engine, questions = scoring(model, tokenizer), [asked("Paris"), asked("Paris Opera", TITLES[::-2])]
    questions.append(asked("a title that is longer than a window " * 3, TITLES[:3]))
    for question, reply in zip(questions, answer(engine, *questions), strict=True):
        assert list(reply.scores) == plain_scores(model, tokenizer, question)
        assert reply.scores[question.options.index(reply.text)] == max(reply.scores)

    passes = passes_of(model)
    answer(engine, asked("Rome", TITLES[:3]))
    assert [rows for rows, _ in passes] == [1 if shares_the_prompt else 3]


def test_an_encoder_decoder_scores_a_title_as_its_whole_reply():
    tokenizer = transformers.AutoTokenizer.from_pretrained("google/flan-t5-small")
    torch.manual_seed(0)
    sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
    config = transformers.T5Config(**sizes, decoder_start_token_id=0)
    model, question = transformers.T5ForConditionalGeneration(config).eval(), asked("Paris", TITLES[:3])
    expected = []
    for title in question.options:
        given = tokenizer(question.prompt, text_target=title, return_tensors="pt")
        expected.append(-model(**given).loss.item() * given["labels"].shape[1])
    assert answer(scoring(model, tokenizer), question)[0].scores == pytest.approx(expected, abs=1e-3)


def test_a_tokenizer_that_closes_texts_and_drops_newlines_ends_the_title_and_not_the_prompt():
    tokenizer = transformers.AutoTokenizer.from_pretrained("google/flan-t5-small")
    model, question = tiny(tokenizer), asked("Paris", ("York",))
    tokens = tokenizer.encode(f"{question.prompt} York")
    table = model(torch.tensor([tokens])).logits[0].log_softmax(1)
    expected = (table[-3, tokens[-2]] + table[-2, tokenizer.eos_token_id]).item()
    assert answer(scoring(model, tokenizer), question)[0].scores == pytest.approx([expected], abs=1e-3)


def test_several_games_share_one_pass_in_which_each_common_start_stands_once(tokenizer):
    engine = scoring(model := tiny(tokenizer), tokenizer)
    answer(engine, asked("Warm"))
    passes = passes_of(model)
    answer(engine, asked("Paris", TITLES[:2]), asked("Rome", TITLES[:2]))
    opening, rest = (
        len(tokenizer.encode(text)) for text in ("Wikipedia article:", " Rome\nSee also: York City")
    )
    assert passes == [(1, opening + 2 * rest)]


def test_a_score_is_reused_and_only_the_cached_count_shows_it(tokenizer):
    model = tiny(tokenizer)
    [cold] = answer(scoring(model, tokenizer), asked("Paris"))
    engine = scoring(model, tokenizer)
    answer(engine, asked("Paris", TITLES[:2]))
    [warm] = answer(engine, asked("Paris"))
    passes = passes_of(model)
    [again] = answer(engine, asked("Paris"))

    assert passes == []
    assert again.scores == pytest.approx(cold.scores, abs=2e-4)
    cached = [reply.usage.cached_input for reply in (cold, warm, again)]
    assert cached == [0, len(tokenizer.encode(" York\n York City\n")), cold.usage.input]
    assert {reply.usage.replace(cached_input=0) for reply in (warm, again)} == {cold.usage}


def test_more_options_than_fit_in_the_context_take_several_passes(tokenizer):
    model = tiny(tokenizer, "gpt2", {"n_positions": 32})
    engine, question = scoring(model, tokenizer), asked("Paris", tuple(f"{n} BC" for n in range(40)))
    assert list(answer(engine, question)[0].scores) == plain_scores(model, tokenizer, question)
    with pytest.raises(PromptError, match="context is 32"):
        engine.begin(asked("word " * 32))


def test_a_pass_shrinks_when_memory_runs_out(tokenizer):
    model, question, room = tiny(tokenizer), asked("Paris"), 24
    expected = plain_scores(model, tokenizer, question)

    def cramped(_, given):
        if given[0].numel() > room:
            raise torch.OutOfMemoryError("CUDA out of memory")

    model.get_input_embeddings().register_forward_pre_hook(cramped)
    engine = scoring(model, tokenizer)
    assert list(answer(engine, question)[0].scores) == expected
    room = 0
    with pytest.raises(FatalError, match="does not fit"):
        answer(engine, asked("Rome"))


def test_broken_weights_make_no_move(tokenizer):
    model = tiny(tokenizer)
    model.lm_head.weight.data.fill_(torch.nan)
    with pytest.raises(FatalError, match="no usable logits"):
        answer(scoring(model, tokenizer), asked("Paris"))


def test_the_places_to_keep_are_on_no_device(tokenizer):
    model, kept = tiny(tokenizer), []
    model.register_forward_pre_hook(
        lambda _, __, given: kept.append(given["logits_to_keep"]), with_kwargs=True
    )
    answer(scoring(model, tokenizer), asked("Paris"))
    assert {type(each) for each in kept} == {list}


def test_no_mask_is_tried_under_another_attention(tokenizer):
    transformers.AttentionInterface.register("other", transformers.AttentionInterface()["sdpa"])
    model, masks = tiny(tokenizer, settings=LLAMA | {"attn_implementation": "other"}), []
    model.register_forward_pre_hook(
        lambda _, __, given: masks.append(given.get("attention_mask")), with_kwargs=True
    )
    [reply] = answer(scoring(model, tokenizer), asked("Paris"))
    assert all(mask is None for mask in masks)
    assert list(reply.scores) == plain_scores(model, tokenizer, asked("Paris"))
