"""`harness decide`, the gate, and the ranking that a cap leaves."""

import json
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import harness
from benchmarks import decide as benchmark
from harness.analysis.gate import gate_of
from harness.engine.contest import mixed
from harness.players.baselines import MapSearch
from tests.conftest import HARNESS, needs_posix
from tests.support.vendor import error

GENTLE = "--suite foldoc --max-steps 6 --max-links 3"


class Twin(MapSearch):
    pass


@pytest.mark.parametrize("name", benchmark.CASES)
def test_the_rule_is_seldom_wrong_and_saves_games(name):
    case, random = benchmark.CASES[name], np.random.default_rng(1)
    outcomes = [benchmark.simulated(case, random) for _ in range(100)]
    assert sum(outcome.is_wrong for outcome in outcomes) <= 5
    assert 100 * np.median([outcome.share_played for outcome in outcomes]) <= (case.goal or 100)


def test_every_beginning_of_the_order_has_the_splits_in_proportion():
    order = mixed(benchmark.SIZES)
    for tasks in range(1, 451):
        counts = Counter(split for split, _ in order[:tasks])
        assert all(abs(counts[split] - tasks * size / 450) < 1 for split, size in benchmark.SIZES.items())


def test_it_stops_early_and_its_games_are_an_ordinary_run(cli, vendor):
    command = f"decide -m gpt-5-mini -m oracle -m random {GENTLE} --json"
    found = json.loads(cli(command).out)
    assert (found["verdict"], found["best"]) == ("best", "oracle")
    assert all(10 <= player["games"] <= 40 for player in found["players"])
    assert found["cost_usd"] == json.loads(cli("status --json").out)["cost_usd"] > 0

    calls = len(vendor.requests)
    assert json.loads(cli(command).out) == found
    assert cli(f"run -m gpt-5-mini {GENTLE} --limit 2").status == 0
    assert len(vendor.requests) == calls
    assert cli("leaderboard runs --out site --limit 2").status == cli("verify site").status == 0


def test_a_few_tasks_are_too_few_to_call_a_split_too_hard(cli):
    asked = "decide -m random -m map-search --suite foldoc --split hard --max-steps 8 --limit"
    assert "lose nearly every game" not in " ".join(cli(asked, "2").err.split())
    assert "lose nearly every game" in " ".join(cli(asked, "10").err.split())


def test_a_beaten_player_stops_and_the_others_play_on(cli):
    Path("copy.py").write_text("from harness.players.baselines import Oracle\nclass Copy(Oracle): pass\n")
    status, out, err = cli(
        "decide -m random -m oracle -m copy.py:Copy --suite foldoc --split easy --margin 20"
    )
    assert status == 0
    assert "oracle is at most 20 points behind the best of 3 players" in " ".join(out.split())
    assert "beaten after 10 tasks" in out
    assert "After 10 tasks, still in: oracle 100%, copy.py:Copy 100%." in err
    assert "--split hard" in " ".join(err.split())
    done = {run["model"]: run["done"] for run in json.loads(cli("status --json").out)["runs"]}
    assert done["random"] == 10 < done["oracle"] == done["copy.py:Copy"] < 200


def test_players_that_are_dropped_at_different_times_share_a_summary():
    players = ["random", "map-search", Twin]
    found = harness.decide(players, suite="foldoc", split="easy", map=20, margin=20, progress=False)
    assert [player.beaten for player in found.players] == [False, False, True]
    assert found.players[0].games > found.players[2].games


def test_it_is_undecided_when_the_tasks_run_out_or_the_cap_is_reached(cli, vendor):
    both = f"decide -m gpt-5-mini -m gpt-5 {GENTLE} --json"
    status, out, _ = cli(f"{both} --limit 2 --out few")
    assert (status, json.loads(out)["verdict"]) == (0, "undecided")
    cap = 2.5 * json.loads(out)["cost_usd"]
    status, out, err = cli(f"{both} --max-cost {cap}")
    assert (status, json.loads(out)["verdict"]) == (1, "undecided")
    assert 0.8 * cap < json.loads(out)["cost_usd"] < 1.05 * cap
    assert "--max-cost" in err
    assert "harness resume runs --max-cost" in cli("status").err
    assert "Give `harness decide` again" in " ".join(cli("resume runs --max-cost 9").err.split())


def test_no_task_counts_after_one_that_is_pending(cli, vendor, foldoc):
    target = f"Target page: {foldoc.tasks('easy')[3].target}\n"
    vendor.fault = lambda number, prompt: error(500, "down") if target in prompt else None
    status, out, _ = cli(f"decide -m gpt-5-mini?retries=0 -m oracle {GENTLE} --split easy --json")
    found = json.loads(out)
    assert (status, found["verdict"]) == (1, "undecided")
    assert [(player["tasks"], player["games"]) for player in found["players"]] == [(3, 10), (3, 9)]
    out = cli(f"run -m gpt-5-mini?retries=0 -m random {GENTLE} --split easy --limit 10").out
    assert "1 pending" in out
    assert "ranked on the first 3 tasks" in out


def test_from_python_on_puzzles_and_from_a_study():
    found = harness.decide(["random", "oracle"], suite="foldoc", puzzles=True, progress=False)
    assert (found.verdict, found.best) == ("best", "oracle")
    assert found.players[0].games < 60
    assert harness.decide(["random", "oracle"], suite="foldoc", puzzles=True, limit=3).players[0].games == 3
    Path("study.toml").write_text('model = "random"\nsuite = "foldoc"\n[vary]\nmax_links = [1, 50]\n')
    found = harness.decide("study.toml", progress=False)
    assert found.verdict == "best"
    assert found.players[0].success_rate == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-m oracle", "only one player"),
        ("-m oracle -m random --margin 100", "--margin"),
        ("-m oracle -m random --puzzles --split hard", "--split is for games"),
    ],
)
def test_mistakes_are_named(cli, arguments, cause):
    status, _, err = cli(f"decide --suite foldoc {arguments}")
    assert status == 2
    assert cause in err
    assert not Path("runs").exists()


@needs_posix
@pytest.mark.slow
def test_it_reaches_the_same_verdict_after_a_kill(cli, vendor):
    command = f"decide -m gpt-5-mini -m oracle {GENTLE} --split easy --concurrency 2 --json"
    clean, calls = json.loads(cli(f"{command} --out clean").out), len(vendor.requests)
    vendor.delay = 0.02
    with subprocess.Popen([*HARNESS, *command.split()]) as process:
        vendor.wait_for(calls + calls // 2)
        process.kill()
    assert json.loads(cli(command).out)["sentence"] == clean["sentence"]
    assert len(vendor.requests) <= 2 * calls + 2


@pytest.mark.parametrize(
    ("differences", "outcome", "needed"),
    [
        ([0] * 100, "pass", None),
        ([0] * 20, "too_few_tasks", 54),  # 1.96 * sqrt(2) / (54 + 2) < 0.05
        ([-1] * 14 + [0] * 6, "fail", None),
        ([-1] * 100 + [0] * 9900, "pass", None),  # surely worse, but by less than is allowed
    ],
)
def test_the_gate(differences, outcome, needed):
    gate = gate_of(differences, 5)
    assert (gate.outcome, gate.tasks_needed) == (outcome, needed)


def test_the_gate_sets_the_exit_status(cli, vendor):
    cli("run -m oracle -m random --suite foldoc --split easy --limit 30")
    cli("run -m gpt-5-mini --suite foldoc --split easy --limit 30 --max-cost 0.02")
    cli("puzzles -m oracle -m random --suite foldoc --size 30 --out puzzles")
    gate = "--fail-if-worse 5"
    assert cli(f"compare runs:oracle runs:random {gate}").status == 0
    assert cli(f"compare runs:random runs:oracle {gate}").status == 3
    assert cli(f"compare puzzles:random puzzles:oracle {gate}").status == 3
    assert cli(f"compare runs:gpt-5-mini runs:random {gate}").status in (1, 2)
    status, out, err = cli(f"compare runs:random runs:oracle {gate} --limit 2 --json")
    found = json.loads(out)
    assert (status, found["pairs"], found["gate"]["outcome"]) == (4, 2, "too_few_tasks")
    assert f"About {found['gate']['tasks_needed']} tasks" in " ".join(err.split())


def test_a_revision_tells_checkpoints_apart(cli, vendor):
    command = f"run -m vllm/policy --base-url {vendor.url} {GENTLE} --split easy --limit 1"
    assert "revision" not in cli(command).err
    assert "-o revision=NAME" in " ".join(cli(command).err.split())
    calls = len(vendor.requests)
    assert "vllm/policy?revision=step-2" in cli(f"{command} -o revision=step-2").out
    assert len(vendor.requests) > calls


@pytest.mark.slow
def test_a_cap_ends_in_a_ranking_on_the_tasks_that_all_have_finished(cli, vendor):
    command = (
        f"run -m gpt-5 -m gpt-5-mini -m gpt-5-nano -m claude-haiku-4-5 {GENTLE} --split easy --max-cost 0.3"
    )
    status, out, _ = cli(f"{command} --json")
    found = json.loads(out)
    shared, finished = found["shared"], sum(result["episodes"] for result in found["results"])
    assert status == 1
    assert len(shared) == 4
    assert all(row["rank"] for row in shared)
    assert sum(row["tasks"] for row in shared) >= 0.85 * finished

    tasks = shared[0]["tasks"]
    whole = json.loads(cli(f"{command} --limit {tasks} --json").out)["results"]
    fields = ("model", "rank", "success_rate", "success_interval")
    assert [[row[name] for name in fields] for row in shared] == [
        [row[name] for name in fields] for row in whole
    ]
    out = cli(f"{command} --max-cost 0").out
    assert f"ranked on the first {tasks} tasks" in out
    assert f"{whole[0]['successes']}/{tasks}" in out
