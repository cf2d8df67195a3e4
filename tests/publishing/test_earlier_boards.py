"""A leaderboard of an earlier format, as later releases add to what a leaderboard holds."""

import shutil
from pathlib import Path

import pytest

from harness.leaderboard import boards
from tests.conftest import ROOT
from tests.support.boards import contents, edit_json

BOARD = "hosted/leaderboard"


@pytest.fixture(autouse=True)
def stored(tmp_path):
    shutil.copytree(ROOT / "tests/fixtures/format-1", tmp_path, dirs_exist_ok=True)


@pytest.fixture
def later_field(monkeypatch):
    """`more_trials` is a field that format 1 lacks. Here a later release computes a value for it."""

    entry = boards._entry
    monkeypatch.setattr(boards, "_entry", lambda *given: entry(*given).replace(more_trials=((1, 2),)))


def test_a_field_that_it_does_not_state_is_not_asked_of_it(cli, later_field):
    assert cli("verify --suite suite", BOARD).status == 0


def test_a_later_field_that_it_does_state_is_checked(cli, later_field):
    edit_json(
        f"{BOARD}/leaderboard.json", lambda b: b["boards"][0]["rows"][0]["runs"][0].update(more_trials=[])
    )
    assert "runs[0].more_trials[0] is None" in cli("verify --suite suite", BOARD).out


@pytest.mark.parametrize("name", ["successes", "loop_rate", "tokens_per_step"])
def test_its_figures_are_checked(cli, name):
    edit_json(f"{BOARD}/leaderboard.json", lambda b: b["boards"][0]["rows"][0].update({name: 77}))
    status, out, _ = cli("verify --suite suite", BOARD)
    assert status == 1 and f"{name} is 77" in out


def test_a_figure_that_follows_an_older_method_is_noted(cli):
    edit_json(f"{BOARD}/leaderboard.json", lambda b: b["boards"][0]["rows"][0].update(rank=3))
    for view in ("leaderboard.csv", "leaderboard.jsonl"):
        Path(BOARD, view).unlink()
    status, _, err = cli("verify --suite suite", BOARD)
    assert status == 0 and "By today's methods, these figures differ: rank." in " ".join(err.split())


def test_published_again_it_is_what_its_runs_give_today(cli):
    assert "differ" not in cli("leaderboard hosted/finished --suite suite --out", BOARD).err
    cli("leaderboard hosted/finished --suite suite --out fresh")
    assert contents(BOARD) == contents("fresh")


def test_datasets_opens_it_with_a_new_run(cli, monkeypatch, tmp_path):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    cli("run --suite suite --max-steps 4 --max-links 2 --model scripted.py:Scripted/b --out new")
    assert cli("leaderboard new --out", BOARD).status == 0
    opened = {
        name: datasets.load_dataset(BOARD, name, split="train", cache_dir=str(tmp_path / "cache"))
        for name in ("games", "results", "tasks", "probes")
    }
    assert [len(table) for table in opened.values()] == [20, 5, 4, 5]
