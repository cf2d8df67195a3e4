"""The table of knowledge or planning, the causes of losses, and the table of tasks."""

import json
from pathlib import Path

import pytest

import harness
from harness.leaderboard.statistics import paired_difference
from tests.conftest import ROOT
from tests.support.making import make_suite
from tests.support.playing import play

STUDY = ROOT / "examples" / "knowledge_or_planning.toml"
LINKS = {"Far": ["Farther", "Three"], "Farther": ["Far"], "Three": ["Far", "Two"], "Two": ["Three", "One"]}
LINKS |= {"One": ["Two", "Goal"], "Pit's edge": ["Pit", "One"]}
ROUTES = {
    "Far": "Farther Far",
    "Three": "Two Three",
    "Two": "One Two",
    "One": "Goal",
    "Pit's edge": "Pit",
    "Farther": "Far Three",
}


class Scripted(harness.Player):
    def choose(self, turn):
        return ROUTES[turn.visited[0]].split()[turn.step - 1]


@pytest.mark.slow
def test_the_study_gives_a_table_for_each_model(cli):
    assert (
        cli("run --suite foldoc --limit 4 --max-steps 8 -m map-search -m oracle --out runs", STUDY).status
        == 0
    )
    rows = harness.load("runs").knowledge.to_pylist()
    assert [(row["name"], row["tasks"]) for row in rows] == [("map-search", 4)] * 4 + [("oracle", 4)] * 4
    assert [(row["condition"], row["success"], row["against"], row["difference"]) for row in rows[:4]] == [
        ("as it is", 0, None, None),
        ("backlinks, up to 5", 0, "as it is", 0),
        ("map of 200", 1, "as it is", 1),
        ("map of 200, invented titles", 1, "map of 200", 0),
    ]
    _, interval, p = paired_difference([1] * 4)
    assert ((rows[2]["low"], rows[2]["high"]), rows[2]["p"]) == (interval, p)

    assert cli("report runs --embedding-model none --limit 3 --out report").status == 0
    table = Path("report/index.html").read_text("utf-8").split('id="knowledge-1"')[1].split("</section>")[0]
    assert "Knowledge or planning: map-search" in table
    assert "On the 3 tasks" in table
    assert ">+100.0<" in table


def test_the_table_leaves_out_the_tasks_from_the_first_pending_one(cli):
    run = "run --suite foldoc --split hard --limit 4 --max-steps 8 -m map-search"
    cli(run)
    assert harness.load("runs").knowledge.num_rows == 0
    cli(f"{run} --map 20 --out more")
    cli(f"{run} --map 20 --max-steps 9 --out more")  # Other rules, so it is no row.
    for path in Path("more").glob("*/episodes.jsonl"):
        lines = path.read_text("utf-8").splitlines(keepends=True)
        path.write_text("".join(line for line in lines if '"hard-002"' not in line), "utf-8")
    rows = harness.load("runs", "more").knowledge.to_pylist()
    assert [(row["tasks"], row["pending"], row["success"]) for row in rows] == [(2, 0, 0), (2, 1, 1)]


@pytest.fixture
def scripted():
    make_suite("s", LINKS, [(source, "Goal") for source in ROUTES])
    harness.run(Scripted, suite="s", max_steps=2)


def test_every_loss_has_a_cause(cli, scripted):
    causes = {row["source"]: row["cause"] for row in harness.load("runs").games.to_pylist()}
    assert causes == {
        "Far": "never_near",
        "Farther": "never_near",
        "Three": "came_near",
        "Two": "missed_target",
        "One": None,
        "Pit's edge": "dead_end",
    }
    assert "The target was on offer, and was not taken." in cli("show runs easy-002").out
    [listed] = json.loads(cli("show runs --only came_near --json").out)["games"]
    assert (listed["source"], listed["cause"]) == ("Three", "came_near")
    assert "missed_target" in cli("show runs --only lost").out


def test_a_task_has_its_wins_over_the_players(scripted):
    harness.run("oracle", suite="s", limit=4, trials=2)
    rows = {row["source"]: row for row in harness.load("runs").tasks.to_pylist()}
    figures = ("shortest", "target_in_links", "players", "games", "wins", "pending")
    assert [[rows[source][name] for name in figures] for source in ("Far", "One", "Farther")] == [
        [4, 1, 2, 3, 2, 0],
        [1, 1, 2, 3, 3, 0],
        [5, 1, 1, 1, 0, 0],
    ]
    Path("s").rename("elsewhere")
    assert set(harness.load("runs").tasks["target_in_links"].to_pylist()) == {None}


def test_a_step_has_its_reasoning_and_its_links(vendor, scripted):
    assert set(harness.load("runs").steps["offered"].to_pylist()) == {None}
    play("gpt-5-mini", vendor, suite="s", limit=1, prompt="step-by-step", out="asked")
    first = harness.load("asked").steps.to_pylist()[0]
    assert first["offered"] == ["Farther", "Three"]
    assert "I think that any link will do." in first["reasoning"] and first["reply"] not in first["reasoning"]
