"""Lists of games, leaderboards, and the games that are not finished."""

import json
import shutil
from pathlib import Path

import pytest

from tests.conftest import ROOT
from tests.support.boards import RULES, contents, copies, played, rows_of, run_of  # noqa: F401
from tests.support.making import episodes
from tests.support.vendor import KEY

ONE = "--suite foldoc --split hard --limit 1 --max-steps 6"


def listed(cli, *arguments):
    return json.loads(cli("show --list --json", *arguments).out)["games"]


def fail_from(vendor, number, fault="bad_key"):
    vendor.fault = lambda n, _: fault if n >= number else None


def test_a_list_has_every_game_of_runs_and_leaderboards_alike(cli, copies):  # noqa: F811
    assert len(listed(cli, "runs")) == 48
    assert listed(cli, "site:random") == listed(cli, "runs:random")


@pytest.mark.parametrize(
    ("only", "count"),
    [
        ("won", lambda row: row["successes"]),
        ("lost", lambda row: sum(row["losses"].values())),
        ("looped", lambda row: round(row["loop_rate"] * row["episodes"])),
        ("no_answer", lambda row: row["losses"].get("no_answer", 0)),
    ],
)
def test_only_lists_what_the_leaderboard_counts(cli, copies, only, count):  # noqa: F811
    assert len(listed(cli, "site", "--only", only)) == sum(map(count, rows_of().values())) > 0


def test_a_list_is_narrowed_by_a_part_of_a_title(cli, copies):  # noqa: F811
    assert [game["source"] for game in listed(cli, "runs", "SÃO")] == ["São Paulo"] * 4
    assert "\x1b" not in cli("show runs --list").out


def test_a_game_of_a_leaderboard_prints_as_in_its_run_and_names_the_rules(cli, copies):  # noqa: F811
    shown = cli("show site:gpt-5-mini easy-004 --links").out
    assert shown == cli("show --links", run_of("gpt"), "easy-004").out
    assert shown.splitlines()[1] == "Rules: at most 5 steps, at most 3 links on offer. Seed 0, trial 0."


def test_a_task_picks_the_players_that_have_it(cli):
    cli(f"run --model oracle --model random {ONE}")
    cli("run --model betweenness --suite foldoc --split easy --limit 1")
    cli("leaderboard runs --limit 1 --out site")
    assert (
        "2 players with a game of hard-000. Name one: site:oracle, site:random."
        in cli("show site hard-000").err
    )
    assert "Try a task such as hard-000" in cli("show site hard-0").err


def test_a_seed_of_a_leaderboard_can_be_chosen(cli, copies):  # noqa: F811
    cli("run --model random --suite ring --seed 7", *RULES)
    cli("leaderboard runs --out site")
    assert "--seed takes any of 0, 7." in cli("show site:random").err
    assert "Seed 7," in cli("show site:random --seed 7").out


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        ("site", "Name one: "),
        ("site/index.html easy-002", "Or add --list"),
        ("site:random easy-7", "Try a task such as easy-007"),
        ("runs --only beaten", "Use won, lost, looped, pending, reached,"),
        ("runs --seed 3", "Give --seed one of these: 0."),
        ("runs --list --links", "are for one game"),
        ("runs:oracle easy-000 --trial 1", "Try a task such as easy-000"),
    ],
)
def test_a_mistake_gets_its_fix(cli, copies, arguments, fix):  # noqa: F811
    printed = cli(f"show {arguments}")
    assert printed.status == 2
    assert fix in printed.err


@pytest.mark.parametrize(
    "manner",
    [
        "",
        "--answer title --back --peeks 2",
        "--prompt step-by-step",
        "--answer tool --conversation",
    ],
)
def test_the_steps_of_a_pending_game_are_those_that_it_ends_with(cli, vendor, manner):
    command = f"run --model gpt-5-mini {ONE} {manner}"
    vendor.fault = lambda number, _: "bad_key" if number > 6 else "invalid" if number == 2 else None
    assert cli(command).status == 1  # after seven calls, and a control question
    before = contents("runs")
    printed = cli("show runs hard-000 --json")
    assert (printed.status, len(vendor.requests), contents("runs")) == (1, 8, before)
    game = json.loads(printed.out)
    assert game["usage"]["input"] == vendor.bill["input"]
    assert len(game["path"]) > 2

    vendor.fault = lambda *_: None
    assert cli(command).status == 0
    finished = episodes("runs")[0].model_dump(mode="json")
    assert game["steps"][:-1] == finished["steps"][: len(game["path"]) - 1]


def test_a_pending_game_has_its_last_error_without_the_key(cli, vendor):
    fail_from(vendor, 3)
    cli(f"run --model gpt-5-mini {ONE}")
    printed = cli("show runs --prompts")
    assert "Pending. Steps so far: 2.\nIts last error: " in printed.out
    assert "Incorrect API key" in printed.out
    assert printed.out.count("You are playing WikiRace") == 2
    assert "The run has stopped." in printed.err
    assert "Incorrect API key" in cli("show runs --only pending").out
    assert not any(KEY.encode() in file for file in contents("runs").values())


def test_an_error_is_forgotten_once_a_reply_has_come(cli, vendor):
    vendor.fault = lambda number, _: "500" if number == 1 else None
    cli(f"run --model 'gpt-5-mini?price_input=0&price_output=1e4' {ONE} --max-cost 0.5")
    printed = cli("show runs --json")
    assert json.loads(printed.out)["error"] == ""
    assert "--max-cost 0.5 is spent" in printed.err


def test_without_the_graph_a_pending_game_has_its_replies(cli):
    shutil.copytree(ROOT / "tests/fixtures/format-1/paused", "runs")
    [game] = [game for game in listed(cli, "runs", "--only", "pending") if game["cost_usd"] != 0][:1]
    shown = cli("show runs", game["task_id"], "--trial", game["trial"]).out
    assert "is not on this machine" in shown
    assert "reply: " in shown


def test_the_code_of_a_player_is_never_run(cli, vendor):
    shutil.copy(ROOT / "examples/planner.py", "planner.py")
    fail_from(vendor, 4)
    cli(f"run --model planner.py:Planner/gpt-5-mini {ONE}")
    Path("planner.py").unlink()
    shown = cli("show runs").out
    assert "Only the player's own code" in shown
    assert shown.count("reply: ") == 3
