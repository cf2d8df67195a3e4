"""What users stored in format 1 still opens. The fixtures are never made again."""

import json
import shutil
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.support.making import episodes

RUN = "run --suite suite --max-steps 4 --max-links 2 --model scripted.py:Scripted/a --json"


def games(folder):
    """Format 1 kept no calls."""
    return [
        (game.key, game.path, [step.replace(calls=()) for step in game.steps]) for game in episodes(folder)
    ]


@pytest.fixture(autouse=True)
def stored(tmp_path):
    shutil.copytree(ROOT / "tests" / "fixtures" / "format-1", tmp_path, dirs_exist_ok=True)


@pytest.mark.parametrize("path", ["runs", "leaderboard"])
def test_it_verifies(cli, path):
    printed = cli("verify --suite suite", path)
    assert printed.status == 0 and "2 runs, 8 games" in printed.out and "5 answers" in printed.out


def test_a_finished_run_is_found_again_and_plays_nothing(cli):
    before = {path: path.read_bytes() for path in Path("runs").glob("*/episodes.jsonl")}
    printed = cli(RUN)
    assert printed.status == 0 and "4 of 4 games are done already" in printed.err
    assert {path: path.read_bytes() for path in Path("runs").glob("*/episodes.jsonl")} == before


def test_a_paused_run_goes_on_from_its_journal(cli):
    resumed, finished = (json.loads(cli(RUN, "--out", out).out) for out in ("paused", "runs"))
    assert games("paused") == games(finished["results"][0]["run"])
    assert resumed["spend"] == finished["spend"]


def test_the_suite_gives_the_same_games(cli):
    assert cli(RUN, "--out", "new").status == 0
    assert games("new") == games(json.loads(cli(RUN).out)["results"][0]["run"])


def test_the_leaderboard_takes_a_new_run_and_keeps_its_rows(cli):
    def rows():
        [board] = json.loads(Path("leaderboard/leaderboard.json").read_bytes())["boards"]
        return {
            row["model"]: (row["successes"], row["cost_usd"], (row["knowledge"] or {}).get("accuracy"))
            for row in board["rows"]
        }

    before = rows()
    cli("run --suite suite --max-steps 4 --max-links 2 --model random --out new")
    assert cli("leaderboard new --out leaderboard").status == 0
    after = rows()
    assert after.pop("random") and after == before


GAMES = "--suite suite --max-steps 4 --max-links 2"
HOSTED = {
    "openai": f"run -m gpt-5-mini?effort=low {GAMES}",
    "anthropic": f"run -m claude-haiku-4-5 --answer title --prompt step-by-step {GAMES}",
    "compatible": f"run -m vllm/qwen --base-url http://vendor.invalid/v1 {GAMES}",
    "player": f"run -m planner.py:Planner/gpt-5-mini {GAMES}",
    "probe": "probe -m gpt-5-mini?effort=low --suite suite --size 5",
}
CALLS_LEFT = {"openai": 11 - 7, "anthropic": 31 - 7, "compatible": 12 - 7, "player": 15 - 7, "probe": 6 - 4}


@pytest.mark.parametrize("path", ["hosted/finished", "hosted/leaderboard"])
def test_hosted_runs_verify(cli, path):
    assert "Verified: 4 runs, 16 games" in cli("verify --suite suite", path).out


@pytest.mark.parametrize("name", HOSTED)
def test_a_finished_hosted_run_makes_no_call(name, cli, same_address):
    assert cli(HOSTED[name], "--out", "hosted/finished").status == 0
    assert not same_address.headers


@pytest.mark.parametrize("name", HOSTED)
def test_a_paused_hosted_run_repeats_no_call(name, cli, same_address):
    resumed, finished = (
        json.loads(cli(HOSTED[name], "--json", "--out", f"hosted/{state}").out)["results"][0]
        for state in ("paused", "finished")
    )
    assert len(same_address.requests) == CALLS_LEFT[name]
    folder = "folder" if name == "probe" else "run"
    assert resumed | {folder: ""} == finished | {folder: ""}
    assert cli("verify --suite suite", resumed[folder]).status == 0
