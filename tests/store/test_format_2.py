"""What users stored in format 2 still opens. The fixtures are never made again."""

import json
import shutil
from pathlib import Path

import pytest

import harness
from tests.conftest import ROOT
from tests.support.batches import Batch
from tests.support.making import episodes

GAMES = "--suite suite --max-steps 4"
COMMANDS = {
    "plain": f"run -m gpt-5-mini {GAMES}",
    "conversation": f"run -m claude-haiku-4-5 --conversation --answer tool --system coach.txt {GAMES}",
    "reasoning": f"run -m gpt-5-mini --conversation {GAMES}",
    "rules": f"run -m gpt-5-mini --back --peeks 1 --text 30 {GAMES}",
    "likelihood": f"run -m scoring.py:Scoring/a --answer likelihood {GAMES}",
    "puzzles": "puzzles -m gpt-5-mini --suite suite --size 6",
    "probe": "probe -m gpt-5-mini --suite suite --size 5",
}
BATCHED = f"run -m claude-haiku-4-5 {GAMES}"


@pytest.fixture(autouse=True)
def stored(tmp_path):
    shutil.copytree(ROOT / "tests" / "fixtures" / "format-2", tmp_path, dirs_exist_ok=True)


def result(cli, command, out):
    """Without the folder, which differs."""
    printed = json.loads(cli(command, "--json", "--out", out).out)
    return printed["results"][0] | {"run": "", "folder": "", "total": printed["spend"]}


@pytest.mark.parametrize(("path", "runs"), [("finished", 6), ("leaderboard", 6), ("saved", 1)])
def test_it_verifies(cli, path, runs):
    assert f"Verified: {runs} run" in cli("verify --suite suite", path).out


@pytest.mark.parametrize("name", COMMANDS)
def test_a_finished_run_makes_no_call(name, cli, same_address):
    assert "are done already" in cli(COMMANDS[name], "--out", "finished").err
    assert not same_address.headers


@pytest.mark.parametrize("name", COMMANDS)
def test_a_paused_run_goes_on_and_repeats_no_call(name, cli, same_address):
    assert result(cli, COMMANDS[name], "paused") == result(cli, COMMANDS[name], "finished")
    assert len(same_address.requests) == json.loads(Path("calls-left.json").read_text())[name]


def test_an_open_batch_is_collected_and_not_paid_again(cli, same_address):
    batch = Batch(**json.loads(Path("batch-at-the-vendor.json").read_text()))
    same_address.batches.made.append(batch)
    assert cli(BATCHED, "--out", "batched").status == 0
    replies = sum(len(game.replies) for game in episodes("batched"))
    assert len(same_address.requests) == replies - batch.size


def test_what_was_sent_unpacks(cli):
    assert "Think of hubs." in cli("show --prompts", *Path("finished").glob("claude*"), "easy-000").out


def test_the_leaderboard_takes_a_new_run_and_keeps_all_else(cli):
    def board():
        return json.loads(Path("leaderboard/leaderboard.json").read_bytes())

    before, games = board(), harness.load("leaderboard").games.num_rows
    cli(f"run -m random {GAMES} --out new")
    assert cli("leaderboard new --out leaderboard --suite suite").status == 0
    assert board()["limit"] == before["limit"] == 3
    assert "Acme" in Path("leaderboard/leaderboard.md").read_text("utf-8")
    assert harness.load("leaderboard").games.num_rows > games


@pytest.mark.parametrize("name", ["success_rate", "spl", "loop_rate"])
def test_no_figure_of_its_leaderboard_passes_as_one_of_an_older_method(cli, name):
    original = Path("leaderboard/leaderboard.json").read_text("utf-8")
    for place in range(len(json.loads(original)["boards"][0]["rows"])):
        edited = json.loads(original)
        edited["boards"][0]["rows"][place][name] = 0.987
        Path("leaderboard/leaderboard.json").write_text(json.dumps(edited))
        assert f"{name} is 0.987" in cli("verify leaderboard --suite suite").out
