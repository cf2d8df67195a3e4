import asyncio
import importlib.util
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest
from rich.console import Console

import harness
from harness import terminal
from harness.cli import COMMANDS
from tests.conftest import HARNESS, NOWHERE, needs_posix
from tests.support.making import episodes, games, make_suite

FEW = "--suite foldoc --split easy --limit 3"


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        ("--model orakel", "Did you mean oracle?"),
        ("--model openai", "openai/MODEL"),
        ("--model gpt-retired", "unknown or retired"),
        ("--model gpt-5-mini --model claude-retired", "unknown or retired"),
        ("--model gemini-3", "Set GEMINI_API_KEY"),
        ("--model openai-compatible/m", "--base-url"),
        (f"--model gpt-5-mini --model vllm/m --base-url {NOWHERE}", "Start the server"),
        ("--model vllm/m --base-url localhost:8000", "like http://"),
        ("--model nofile.py:A/m", "no file"),
        ("--model oracle --suite nope", "foldoc"),
        ("--model oracle --split tough", "easy, medium, hard"),
        ("--model gpt-5-mini -o efort=low", "effort"),
        ("--model gpt-5-mini -o effort=extreme", "minimal"),
        ("--model gpt-5-mini -o effort", "KEY=VALUE"),
        ("--model gpt-5-mini -o price_input=1", "price_output"),
        ("-m gpt-5-mini -m vllm/x -o price_input=0 -o price_output=0", "several providers"),
        ("-m google/gemma-3 --base-url https://router.invalid/v1 --dry-run", "would send GEMINI_API_KEY"),
        ("-m hf/a/b --base-url http://127.0.0.1:9/v1", "openai-compatible/a/b"),
        ("--model claude-haiku-4-5 -o temperature=1", "no option"),
        ("--model oracle?effort=low", "Leave it out"),
        ("--model gpt-5-mini --answer letter", "'number', 'title'"),
        ("--model gpt-5-mini --prompt nope.txt", "step-by-step"),
        ("--model oracle --max-links lots", "or all"),
        ("--model oracle --link-order random", "shuffled"),
        ("--model oracle --trials 0", "--trials"),
        ("--model oracle --max-cost nan", "--max-cost"),
        ("--model oracle --limit x", "--limit"),
        ("--model oracle --frobnicate", "--help"),
        ("", "--model"),
    ],
)
def test_bad_input_is_one_line_with_the_fix_before_anything_is_spent(arguments, fix, vendor, cli):
    printed = cli(f"run {FEW} {arguments}")
    lines = [line for line in printed.err.splitlines() if "Only the last counts" not in line]
    assert (printed.status, printed.out, len(lines)) == (2, "", 1)
    assert fix in printed.err
    assert not vendor.requests and not list(Path().glob("runs/*"))


def test_a_key_that_fails_at_the_first_call_is_bad_input(vendor, cli):
    vendor.fault = lambda *_: "bad_key"
    assert cli(f"run {FEW} --model gpt-5-mini").status == 2


def test_a_missing_extra_gives_the_command_that_installs_it(cli, monkeypatch):
    find = importlib.util.find_spec
    monkeypatch.setattr(
        importlib.util, "find_spec", lambda name, *rest: None if name == "torch" else find(name, *rest)
    )
    assert "pip install '.[local]'" in cli(f"run {FEW} --model hf/some/model").err


@pytest.mark.parametrize("name", ["foldoc", "wikispeedia"])
def test_the_oracle_wins_every_game_by_a_shortest_path(name, request):
    request.getfixturevalue(name)
    harness.run("oracle", suite=name, progress=False)
    assert [(game.outcome, game.moves) for game in episodes("runs")] == [
        ("reached", g.shortest) for g in episodes("runs")
    ]
    assert len(episodes("runs")) == 450


def test_several_models_end_in_one_ranked_table(cli):
    printed = cli("run --model random --model oracle --suite foldoc --split easy --limit 12")
    rows = [line.split() for line in printed.out.splitlines() if "/12" in line]
    assert [row[:5] for row in rows] == [
        ["–", "oracle*", "12/12", "100%", "75.8–100%"],
        ["1", "random", "0/12", "0.0%", "0.0–24.2%"],
    ]


def test_games_depend_on_the_seed_and_not_on_concurrency(cli):
    for out, flags in {"a": "--concurrency 1", "b": "--concurrency 9", "c": "--seed 1"}.items():
        cli(f"run --model random {FEW} --trials 2 --out {out} {flags}")
    assert games("a") == games("b") != games("c")
    assert episodes("a")[0].path != episodes("a")[1].path


def test_the_api_works_inside_a_notebooks_event_loop(cli):
    async def cell():
        return harness.run("random", suite="foldoc", split="easy", limit=3, max_links="all")

    summary = asyncio.run(cell())
    assert summary.model_dump(mode="json") == json.loads(
        cli(f"run --model random {FEW} --max-links all --json").out
    )
    assert all(getattr(harness, name).__name__ == name for name in {*harness.__all__} - {"BACK"})


@pytest.mark.parametrize("command", ["run --split easy --limit 1", "puzzles --size 1"])
def test_show_says_which_of_several_runs_it_picked(cli, command):
    cli(f"{command} --suite foldoc --model oracle --out both")
    assert cli("show both").err == ""
    cli(f"{command} --suite foldoc --model random --out both")
    oracle, random = (next(Path("both").glob(f"{model}-*")) for model in ("oracle", "random"))
    said = " ".join(cli("show both").err.split())
    assert said.startswith(f"This is {random},")
    assert said.endswith(f"holds 1 more. To see another, give its folder, such as {oracle}.")


def test_show_prints_a_game_with_titles_and_replies_as_text(vendor, cli):
    odd = "[bold]:smile: \x1b[31m"
    make_suite("s", {"A": ["B"], "B": [odd]}, [("A", odd)])
    vendor.answer = lambda *_: '{"link": "1"} [red]\x1b]0;owned\x07'
    cli("run --model gpt-5-mini --suite s")
    out = cli("show runs easy-000 --links").out
    assert "2         0  [bold]:smile: \\x1b[31m  (link 1 of 1)" in out
    assert 'reply: {"link": "1"} [red]\\x1b]0;owned\\x07' in out and "\x1b" not in out
    assert "easy-000" in cli("show runs nope").err


@needs_posix
@pytest.mark.slow
def test_a_terminal_gets_a_live_display_and_a_pipe_gets_lines(vendor, cli):
    vendor.delay = 0.05
    command = f"run --model gpt-5-mini {FEW} --max-steps 12 --concurrency 1"
    piped = cli(command).err
    assert "/3 games" in piped and "\x1b" not in piped
    screen = pexpect.run(
        " ".join([*HARNESS, command, "--out", "live"]),
        timeout=120,
        encoding="utf-8",
        env=os.environ | {"TERM": "xterm"},
    )
    assert all(part in screen for part in ("━", "tokens", "$0.", "left", "95%"))
    assert "%" not in piped  # Wins end early, so a rate would flatter.


def test_episodes_open_with_datasets(vendor, cli):
    datasets = pytest.importorskip("datasets")
    cli(f"run --model gpt-5-mini {FEW}")
    rows = datasets.Dataset.from_json(str(next(Path("runs").glob("*/episodes.jsonl"))), cache_dir="cache")
    assert sorted(row["path"] for row in rows) == sorted(list(game.path) for game in episodes("runs"))


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, cli):
    printed = cli(f"{command} --help")
    assert printed.status == 0 and f"harness {command}" in printed.out


def test_heavy_libraries_wait_until_they_are_used():
    code = "import sys, harness.cli; print(*sys.modules); import harness.cli.run; print(*sys.modules)"
    at_help, at_run = (
        set(line.split())
        for line in subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    )
    assert not at_help & {"pydantic", "numpy", "typer"}
    assert not at_run & {"openai", "anthropic", "torch", "scipy", "ray", "genai_prices"}


def test_a_remote_model_gets_no_fallback_suite(cli):
    printed = cli("run --model openai-compatible/m --base-url http://models.invalid/v1 --dry-run")
    assert printed.status == 2 and "--suite foldoc" in printed.err


def test_a_runs_own_folder_is_no_place_for_runs(cli):
    command = "run --model oracle --suite foldoc --limit 1"
    cli(command)
    printed = cli(command, "--out", *Path("runs").iterdir())
    assert printed.status == 2 and "--out runs" in printed.err


def test_a_narrow_terminal_splits_no_number(monkeypatch):
    narrow = Console(width=80, file=io.StringIO())
    monkeypatch.setattr(terminal, "console", lambda: narrow)
    row = [
        "1",
        "claude-haiku-4-5",
        "100/200",
        "50.0-100.0%",
        "100 pending",
        "0.25",
        "10.25",
        "100%",
        "12",
        "1,234",
        "$0.0137",
    ]
    headers = [
        "#",
        "model",
        "won",
        "success",
        "95% interval",
        "SPL",
        "extra steps",
        "loops",
        "no answer",
        "tokens /step",
        "cost /game",
    ]
    narrow.print(terminal.table(headers, [row], left=(1,)))
    assert all(cell in narrow.file.getvalue() for cell in [*row[2:], "interval"])
