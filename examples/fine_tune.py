"""Teach SmolLM2 the oracle's moves on a CPU, and test it on targets that it was not trained on."""

import subprocess
import sys

from datasets import load_dataset
from transformers import AutoModelForCausalLM, AutoTokenizer
from trl import SFTConfig, SFTTrainer

import harness

NAME, SEED = "HuggingFaceTB/SmolLM2-135M-Instruct", 7
model = AutoModelForCausalLM.from_pretrained(NAME, dtype="float32")
tokenizer = AutoTokenizer.from_pretrained(NAME)


def command(line: str) -> None:
    subprocess.run([sys.executable, "-m", "harness", *line.split()], check=True)


def evaluate(when: str) -> None:
    player = harness.from_transformers(model, tokenizer, name=when)
    harness.puzzles(player, suite="foldoc", size=600, seed=SEED, answer="likelihood", out=f"{when}/puzzles")
    harness.run(player, suite="foldoc", split="easy", limit=50, answer="likelihood", out=f"{when}/games")


evaluate("before")

command("suite create train --graph foldoc --split train:640:2-3 --hold-out foldoc --hold-out before/puzzles")
command("run --model oracle --suite train --out oracle")
command("export oracle --format prompt-completion --answer likelihood --out moves.jsonl")
moves = load_dataset("json", data_files="moves.jsonl", split="train")

model.requires_grad_(False)  # Only the last 8 of the 30 layers learn, which saves time.
model.model.layers[-8:].requires_grad_(True)
schedule = {"num_train_epochs": 1, "per_device_train_batch_size": 16, "learning_rate": 3e-4}
speed = {"bf16": False, "activation_checkpointing": False, "train_sampling_strategy": "group_by_length"}
settings = SFTConfig("checkpoints", use_cpu=True, warmup_steps=5, save_only_model=True, **schedule, **speed)
SFTTrainer(model, settings, train_dataset=moves, processing_class=tokenizer).train()

evaluate("after")
command("compare after/puzzles before/puzzles")
command("compare after/games before/games")
