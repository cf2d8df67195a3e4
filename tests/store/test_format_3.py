"""What users stored in format 3 still opens. The fixtures are never made again."""

import json
import shutil
from pathlib import Path

import pytest

import harness
from tests.conftest import ROOT
from tests.support.making import games

GAMES = "--suite suite --max-steps 4"
COMMANDS = {
    "priced": f"run -m gpt-5-mini?price_input=1&price_output=4 {GAMES}",
    "aided": f"run -m gpt-5?revision=a --prompt benchmark --map 8 --backlinks 2 --titles invented {GAMES}",
    "puzzles": "puzzles -m claude-haiku-4-5 --suite suite --size 6 --titles invented",
    "probe": "probe -m gpt-5-mini --suite suite --size 5",
}


@pytest.fixture(autouse=True)
def stored(tmp_path):
    shutil.copytree(ROOT / "tests" / "fixtures" / "format-3", tmp_path, dirs_exist_ok=True)


def bills(cli, folder):
    runs = json.loads(cli("status --json", folder).out)["runs"]
    return {run["model"] + run["splits"][0]: (run["done"], run["cost_usd"]) for run in runs}


@pytest.mark.parametrize("path", ["finished", "agent", "leaderboard"])
def test_it_verifies(cli, path):
    printed = cli("verify --suite suite", path)
    assert printed.status == 0, printed.out


@pytest.mark.parametrize("name", COMMANDS)
def test_a_finished_run_makes_no_call(name, cli, same_address):
    assert "are done already" in cli(COMMANDS[name], "--out", "finished").err
    assert not same_address.headers


def test_paused_runs_keep_their_cap_and_then_repeat_no_call(cli, same_address):
    assert (cli("resume paused").status, same_address.requests) == (1, [])
    assert cli("resume paused --max-cost 5").status == 0
    assert bills(cli, "paused") == bills(cli, "finished")
    assert len(same_address.requests) == json.loads(Path("calls-left.json").read_text())
    for run in Path("finished").glob("*/run.json"):
        assert games(Path("paused", run.parent.name)) == games(run.parent)


def test_the_leaderboard_takes_a_new_run_and_keeps_all_else(cli):
    before = harness.load("leaderboard").games.num_rows
    cli(f"run -m random {GAMES} --out new")
    assert cli("leaderboard new --out leaderboard --suite suite").status == 0
    assert harness.load("leaderboard").games.num_rows == before + harness.load("new").games.num_rows
    assert "outside agents" in Path("leaderboard/leaderboard.md").read_text("utf-8")
