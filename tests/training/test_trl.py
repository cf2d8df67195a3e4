"""A few real steps of TRL's trainers, on files that `harness export` wrote."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

import harness
from harness.providers.question import Question
from harness.training.rewards import closer_reward, progress_reward
from tests.conftest import ROOT, SMOLLM

pytestmark = pytest.mark.trl

STEPS = 3
CHAT = (
    "{% for message in messages %}{{ message.role }}:{{ message.content }}<eos>{% endfor %}"
    "{% if add_generation_prompt %}assistant:{% endif %}"
)


@pytest.fixture(autouse=True)
def no_telemetry(monkeypatch):
    """Another test may have imported the Hub's client, which reads the variable only once."""
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)


@pytest.fixture
def tokenizer(request):
    """Single bytes, unless a test names a real one, whose vocabulary makes a long prompt slow."""
    from transformers import AutoTokenizer

    from tests.support import tiny

    words = (
        AutoTokenizer.from_pretrained(request.param) if hasattr(request, "param") else tiny.tokenizer(CHAT)
    )
    words.pad_token = words.eos_token
    return words


@pytest.fixture
def train(cli, tokenizer):
    """Gives the trainer, after its steps on a tiny model."""
    import datasets
    import trl

    from tests.support import tiny

    def run(method, flags, settings=None, **arguments):
        cli("run --model oracle --suite foldoc --split easy --limit 2 --max-links 9")
        assert cli(f"export runs --out rows.jsonl {flags}").status == 0
        rows = datasets.Dataset.from_json("rows.jsonl", cache_dir="cache")
        model = tiny.model(vocab_size=len(tokenizer), initializer_range=0.02)
        settings = {"per_device_train_batch_size": len(rows), **(settings or {})}
        schedule = {"max_steps": STEPS, "learning_rate": 1e-2, "logging_steps": 1, "save_strategy": "no"}
        config = getattr(trl, f"{method}Config")("out", use_cpu=True, bf16=False, **schedule, **settings)
        trainer = getattr(trl, f"{method}Trainer")(
            str(tiny.save(Path("tiny"), model, tokenizer)), args=config, train_dataset=rows, **arguments
        )
        trainer.train()
        return trainer

    return run


def logged(trainer, key):
    return [entry[key] for entry in trainer.state.log_history[:STEPS]]


def learned(trainer):
    """Of each row: the tokens that only condition, and those that count in the loss."""
    for row in trainer.train_dataset:
        start = row["labels"].count(-100)
        yield row, tuple(row["input_ids"][:start]), tuple(row["labels"][start:])


def test_sft_learns_the_answer_and_not_the_list_of_links(train, tokenizer):
    trainer = train("SFT", "--format prompt-completion")
    for row, _, tokens in learned(trainer):
        assert tokenizer.decode(tokens, skip_special_tokens=True).strip() == row["completion"][0]["content"]
    first, *_, last = logged(trainer, "loss")
    assert last < first


@pytest.mark.parametrize("tokenizer", [SMOLLM], indirect=True)
def test_sft_learns_the_very_tokens_that_likelihood_scores(train, tokenizer):
    from harness.providers.local.scoring import ScoringDecoder

    trainer = train("SFT", "--format prompt-completion --answer likelihood")
    decoder = ScoringDecoder(harness.from_transformers(trainer.model, tokenizer).load())
    for row, prompt, tokens in learned(trainer):
        title = row["completion"].removesuffix(tokenizer.eos_token).strip()
        scored = decoder.begin(Question(row["prompt"], (title,), scored=True))
        assert (prompt, tokens) == (scored.prompt.tokens, (*scored.options[0], tokenizer.eos_token_id))


@pytest.mark.parametrize("answer", ["number", "likelihood"])
def test_dpo_comes_to_prefer_the_chosen_moves(train, answer):
    trainer = train("DPO", f"--format preference --answer {answer}")
    assert logged(trainer, "rewards/margins")[-1] > 1e-3


def test_grpo_gets_rewards_that_differ_and_a_gradient(train, tokenizer):
    # A random model would write nothing but garbage, and a group of equal rewards gives no gradient.
    bias = [[tokenizer.encode(word), 20.0] for word in ("1", "2", "3", "x")]
    sampling = {"max_completion_length": 1, "generation_kwargs": {"sequence_bias": bias}}
    trainer = train(
        "GRPO",
        "--format prompt-only",
        {"per_device_train_batch_size": 16, "num_generations": 8, **sampling},
        reward_funcs=[closer_reward, progress_reward],
    )
    assert all(logged(trainer, "rewards/closer_reward/std"))
    assert all(logged(trainer, "rewards/progress_reward/std"))
    assert all(logged(trainer, "grad_norm"))


def test_the_example_runs_at_a_small_size_and_on_another_seed():
    code = (ROOT / "examples" / "fine_tune.py").read_text()
    for large, small in {"size=600": "size=3", "limit=50": "limit=1", ":640:": ":4:", "=SEED": "=0"}.items():
        assert large in code
        code = code.replace(large, small)
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert re.search(r"A is \S+after\S+, B is \S+before\S+, on 3 puzzles", done.stdout)
