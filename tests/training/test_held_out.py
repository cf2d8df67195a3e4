"""`harness suite create --hold-out`"""

from pathlib import Path

import pytest

import harness
from harness.store.folders import find_folders
from harness.store.kinds import PUZZLES
from harness.suites import open_suite

EVERY_TARGET = "--graph small --split train:9000:1-3"


def targets(suite):
    return {task.target for tasks in open_suite(suite).splits().values() for task in tasks}


@pytest.fixture(autouse=True)
def small(cli):
    cli("suite create small --graph foldoc --around Unix --max-pages 150 --split test:20:2")


@pytest.mark.parametrize("flags", ["", "--source Unix", "--per-source 200"])
def test_exactly_the_targets_of_a_suite_are_left_out(cli, flags):
    cli(f"suite create all {EVERY_TARGET} {flags}")
    assert cli(f"suite create train {EVERY_TARGET} {flags} --hold-out small --hold-out foldoc").status == 0
    assert targets("all") & targets("small")
    assert targets("train") == targets("all") - targets("small") - targets("foldoc")


def test_a_folder_holds_out_its_puzzles_and_the_whole_splits_of_its_runs(cli):
    harness.run("oracle", suite="small", limit=1, progress=False)
    harness.puzzles("oracle", suite="small", size=20, progress=False)
    cli(f"suite create all {EVERY_TARGET}")
    cli(f"suite create train {EVERY_TARGET} --hold-out runs")
    asked = {answer.target for stored in find_folders(Path("runs"), [PUZZLES]) for answer in stored.records()}
    assert asked - targets("small")
    assert targets("train") == targets("all") - targets("small") - asked


def test_pending_puzzles_are_refused_since_their_targets_would_get_in(cli):
    harness.puzzles("oracle", suite="small", size=5, progress=False)
    [path] = Path("runs").glob("*/puzzles.jsonl")
    path.write_text(path.read_text().splitlines(keepends=True)[0])
    assert "puzzles pending" in cli(f"suite create train {EVERY_TARGET} --hold-out runs").err


def test_holding_out_every_page_gives_an_empty_split_and_a_message(cli):
    cli(f"suite create all {EVERY_TARGET}")
    assert "train has 0 of" in cli(f"suite create train {EVERY_TARGET} --hold-out all").err


@pytest.mark.parametrize(
    ("flags", "message"),
    [("--hold-out nowhere", "holds no games or puzzles"), ("--hold-out small --tasks pairs.csv", "not both")],
)
def test_a_mistake_is_named_and_makes_no_suite(cli, flags, message):
    assert message in cli(f"suite create train --graph small {flags}").err
    assert not Path("train").exists()
