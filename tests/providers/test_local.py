"""Local models: the real SmolLM2 and RoBERTa, and tiny random models for other architectures."""

import asyncio
import copy
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import harness
from harness.providers.failures import FatalError, PromptError
from harness.providers.question import Question, numbers
from tests.conftest import SMOLLM
from tests.support.making import episodes, games

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from harness.providers.local import models  # noqa: E402
from harness.providers.local.batch import Batcher, BatchRow  # noqa: E402
from harness.providers.local.constraints import GrammarConstraint  # noqa: E402
from harness.providers.local.masked import MaskedDecoder  # noqa: E402
from harness.providers.local.prefixes import PrefixCache  # noqa: E402
from harness.providers.local.provider import Local, LocalOptions  # noqa: E402
from harness.providers.local.thoughts import marks_of  # noqa: E402

AWKWARD = (
    "York",
    "York City",
    "Łódź",
    '"Weird Al" Yankovic',
    "東京",
    "Nguyễn dynasty",
    "C++",
    "\\perp",
    "a|b (c)",
    "1",
    "10",
)
TINY = {
    "vocab_size": 49152,
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_hidden_layers": 2,
    "eos_token_id": 2,
}
HEADS = {"num_attention_heads": 2, "num_key_value_heads": 1}


@pytest.fixture(scope="module")
def smol():
    return Local(SMOLLM, LocalOptions()).load()


def variant(engine, **options):
    """The same weights and vocabulary under other options."""
    other = copy.copy(engine)
    other.options = LocalOptions(**options)
    other.marks = marks_of(other.tokenizer, other.options)
    other.prefixes = PrefixCache(other.options.cache_mb << 20)
    return other


def answer(engine, *questions):
    jobs = [engine.begin(question) for question in questions]
    while waiting := [job for job in jobs if job.reply is None]:
        engine.advance(waiting)
    return [job.reply for job in jobs]


def listed(options, target, **more):
    return Question(
        "".join(f"- {option}\n" for option in options) + f"\nReply with only: {target}",
        tuple(options),
        **more,
    )


@pytest.mark.parametrize("options", [AWKWARD, numbers(50)])
def test_exactly_the_options_are_reachable(smol, options):
    """Walks every path through the real masks."""
    reached, paths = set(), [[]]
    while paths:
        path, constraint = paths.pop(), GrammarConstraint(smol.vocabulary, options)
        for token in path:
            constraint.mask(np.zeros(49152, np.float32))
            constraint.take(token)
        if constraint.chosen is None:
            paths += [
                [*path, int(token)]
                for token in np.flatnonzero(constraint.mask(np.zeros(49152, np.float32)) == 0)
            ]
        else:
            reached.add(constraint.chosen)
    assert reached == set(options)


def test_the_real_model_picks_what_it_is_told_with_each_row_under_its_own_constraint(smol):
    asked = [
        (("Paris", "Łódź", "Rome"), "Łódź"),
        (("York", "York City", "Leeds"), "York City"),
        (("cat", "dog"), "dog"),
    ]
    replies = answer(smol, *(listed(options, target) for options, target in asked))
    assert [reply.text for reply in replies[:2]] == ["Łódź", "York City"]
    messages = [{"role": "user", "content": listed(*asked[2]).prompt}]
    prompt = smol.tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    logits = smol.batcher.model(torch.tensor([prompt])).logits[0, -1]
    assert replies[2].text == max(("cat", "dog"), key=lambda word: logits[smol.tokenizer.vocab[word]])
    assert (replies[2].usage.input, replies[2].usage.output) == (len(prompt), 2)


def test_thousands_of_titles_can_be_the_options(smol):
    options = tuple(f"Page {n} of the big list" for n in range(3000))
    assert answer(smol, Question("Name a page.", options))[0].text in options


def test_a_return_to_a_page_reuses_its_prompt(smol):
    engine = variant(smol)
    first, other, again = (
        Question(text, ("a", "b"), episode="e") for text in ("x y " * 30, "p q " * 30, "x y " * 30 + "z")
    )
    usage = [answer(engine, question)[0].usage for question in (first, other, again)]
    assert (
        usage[0].cached_input == 0
        and 0 < usage[1].cached_input < 30
        and usage[2].input - usage[2].cached_input < 10
    )


def test_a_prompt_beyond_the_context_is_an_error(smol):
    with pytest.raises(PromptError, match="context is 8,192"):
        smol.begin(Question("word " * 9000, ("a", "b")))


def test_sampling_follows_the_seed_and_not_the_batch(smol):
    engine = variant(smol, temperature=3)
    questions = [Question("Pick a digit.", numbers(9), seed, "e") for seed in range(6)]
    together = [reply.text for reply in answer(engine, *questions)]
    assert together == [answer(engine, question)[0].text for question in questions] and len(set(together)) > 1


def test_thinking_is_closed_at_its_budget_and_the_answer_is_constrained(smol):
    [reply] = answer(
        variant(smol, thinking=True, thinking_tokens=6), Question("Why is the sky blue?", ("air", "sea"))
    )
    assert reply.text in ("air", "sea") and reply.reasoning and "</think>" not in reply.reasoning
    assert 6 <= reply.usage.reasoning == reply.usage.output - 2


def test_a_model_that_opens_and_closes_its_own_thought_is_left_to(smol):
    engine = variant(smol, think_start="<reponame>")  # a special token that this vocabulary happens to have
    engine.think_token = engine.tokenizer.convert_tokens_to_ids("<reponame>")
    job = engine.begin(Question("Hm?", ("yes", "no")))
    for token in [engine.think_token, *engine._encode(" it is late</think>"), *engine._encode("no")]:
        assert job.reply is None
        engine._take(job, np.eye(1, 49152, token, np.float32)[0])
    assert (job.reply.text, job.reply.reasoning) == ("no", "it is late")


def test_free_reasoning_stops_at_its_budget(smol):
    [reply] = answer(variant(smol, thinking_tokens=5), Question("Tell a long story."))
    assert (reply.status, reply.usage.output, bool(reply.text)) == ("cut_off", 5, True)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("llama", HEADS),
        (
            "gemma3_text",
            HEADS
            | {"head_dim": 8, "sliding_window": 5, "layer_types": ["sliding_attention", "full_attention"]},
        ),
        ("mistral", HEADS | {"sliding_window": 5}),
        ("qwen3", HEADS | {"head_dim": 8}),
        ("gpt2", {"num_attention_heads": 2}),
        ("lfm2", HEADS | {"layer_types": ["conv", "full_attention"]}),
        ("mamba", {}),
    ],
)
def test_batches_and_caches_give_the_logits_of_a_plain_pass(kind, settings):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(
        kind, **TINY | settings | {"vocab_size": 64, "initializer_range": 0.5}
    )
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    batcher, chance = Batcher(model, 3), np.random.default_rng(0)
    rows = [BatchRow(chance.integers(3, 64, size).tolist()) for size in (9, 14, 11, 40)]
    while rows:
        for row, logits in batcher.step(rows):
            with torch.no_grad():
                plain = model(torch.tensor([row.tokens])).logits[0, -1].numpy()
            np.testing.assert_allclose(logits, plain, atol=2e-3)
            row.tokens += chance.integers(3, 64, chance.choice([1, 1, 1, 4])).tolist()
        rows = [row for row in rows if len(row.tokens) % 11 and len(row.tokens) < 50]


def test_the_batch_shrinks_when_memory_runs_out(smol, monkeypatch):
    engine, sizes = variant(smol), []
    engine.batcher = Batcher(smol.batcher.model, 8)
    forward = engine.batcher._forward

    def cramped(rows):
        sizes.append(len(rows))
        if len(rows) > room:
            raise torch.OutOfMemoryError("CUDA out of memory")
        return forward(rows)

    monkeypatch.setattr(engine.batcher, "_forward", cramped)
    room, question = 1, listed(("Paris", "Łódź", "Rome"), "Łódź")
    assert [reply.text for reply in answer(engine, *[question] * 4)] == ["Łódź"] * 4
    assert sizes[:3] == [4, 2, 1]
    room = 0
    with pytest.raises(FatalError, match="does not fit"):
        answer(engine, question)


def test_a_gpu_is_chosen(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert models.pick_device("auto").type == "cuda"


def test_smollm_plays_legal_games(cli, foldoc):
    printed = cli(
        f"run --model hf/{SMOLLM} --answer title --suite foldoc --split easy --limit 2 --max-steps 3 --json"
    )
    [result] = json.loads(printed.out)["results"]
    assert (result["episodes"], result["no_answer"], result["cost_usd"], result["constraint"]) == (
        2,
        0,
        0,
        "grammar",
    )
    assert all(
        game.path[1:] == tuple(step.replies[0].text for step in game.steps) for game in episodes("runs")
    )
    assert cli("verify runs").status == 0


def save_tiny(folder, seed=0):
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model("llama", **TINY | HEADS, initializer_range=1.0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    transformers.AutoTokenizer.from_pretrained(SMOLLM).save_pretrained(folder)
    return f"hf/{Path(folder).resolve()}"


@pytest.mark.slow
def test_a_folder_is_known_by_its_weights_and_plays_alike_at_any_concurrency(cli):
    flags = {"suite": "foldoc", "split": "easy", "limit": 4, "max_steps": 4, "options": {"temperature": 1}}
    model = save_tiny("tuned")
    assert (
        harness.run(model, concurrency=1, out="alone", **flags).results[0].model == "hf/tuned?temperature=1.0"
    )
    harness.run(model, **flags)
    assert [game[:3] for game in games("alone")] == [game[:3] for game in games("runs")]
    save_tiny("tuned", seed=1)
    assert harness.run(model, **flags).complete and len(list(Path("runs").iterdir())) == 2
    assert cli("provider check", f"{model}?thinking_tokens=4").status == 0


def test_remote_code_needs_an_opt_in_and_a_pin():
    Path("llada").mkdir()
    Path("llada/config.json").write_text(
        '{"model_type": "llada", "auto_map": {"AutoModel": "modeling.LLaDA"}}'
    )
    with pytest.raises(harness.InputError, match="trust_remote_code=true"):
        asyncio.run(Local("llada", LocalOptions()).open())
    with pytest.raises(harness.InputError, match="revision=COMMIT"):
        Local("some/repository", LocalOptions(trust_remote_code=True))


@pytest.fixture(scope="module")
def roberta():
    return Local("FacebookAI/roberta-base", LocalOptions()).load()


def test_a_real_masked_model_fills_in_the_answer(roberta):
    cities = ("Tokyo", "Paris", "Rome")
    replies = answer(
        roberta, *(Question(f"What is the capital of {land}?", cities) for land in ("France", "Japan"))
    )
    assert [reply.text for reply in replies] == ["Paris", "Tokyo"]
    with pytest.raises(PromptError, match="context is 512"):
        roberta.begin(Question("word " * 600, cities))


@pytest.mark.parametrize("kind", ["roberta", "Dream"])
def test_a_masked_model_can_reach_every_option_and_dream_reads_one_position_back(roberta, kind):
    tokenizer, shift = roberta.tokenizer, int(kind == "Dream")
    start = 1 + len(tokenizer.encode("Pick.\nAnswer:", add_special_tokens=False))

    class Certain:
        config, device = SimpleNamespace(model_type=kind, get_text_config=lambda: None), torch.device("cpu")

        def __call__(self, tokens):
            logits = torch.zeros(1, tokens.shape[1], len(tokenizer))
            for place, token in enumerate(
                [*tokenizer.encode(f" {wanted}", add_special_tokens=False), tokenizer.eos_token_id]
            ):
                logits[0, start + place - shift, token] = 9
            return SimpleNamespace(logits=logits)

    engine = MaskedDecoder(Certain(), tokenizer, LocalOptions())
    for wanted in AWKWARD:
        assert answer(engine, Question("Pick.", AWKWARD))[0].text == wanted
