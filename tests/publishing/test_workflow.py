"""The shell steps of examples/leaderboard.yml, on the folders that its checkouts would leave."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.conftest import ROOT
from tests.support.boards import edit_lines, rows_of

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the workflow runs on Linux")

STEPS = yaml.safe_load((ROOT / "examples/leaderboard.yml").read_bytes())["jobs"]["verify"]["steps"]


def step(name):
    [script] = (each["run"] for each in STEPS if each.get("name") == name)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-eo", "pipefail", "-c", script]
    return subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)


@pytest.fixture
def repository(cli):
    """`accepted` has a board, and `proposed` adds a submission with another seed and another player."""
    for seed, board, more in ((0, "accepted/board", ""), (1, "proposed/submissions/ann", "-m oracle")):
        cli(f"run -m random {more} --suite foldoc --split easy --limit 3 --seed {seed} --out runs-{seed}")
        assert cli(f"leaderboard runs-{seed} --limit 3 --out {board}").status == 0
    Path("accepted/about.toml").write_text("")
    shutil.copytree("accepted", "proposed", dirs_exist_ok=True)


def test_a_pull_request_is_added_only_if_it_is_sound(repository):
    assert step("Publish").returncode == 0
    assert step("Verify").returncode == 0
    assert rows_of()["random"]["episodes"] == 6
    assert "pool into the existing row" in " ".join(step("Say what the submissions add").stderr.split())

    shutil.copytree("proposed/submissions/ann", "proposed/submissions/bob")
    games, _ = Path("proposed/submissions/bob/data").glob("games-*")
    edit_lines(games, lambda rows: rows[0].update(outcome="gave_up"))
    assert step("Publish").returncode == 1
    Path("proposed/submissions/link").symlink_to("ann")
    assert "no symbolic link" in step("Publish").stderr


def test_a_withdrawal_must_take_its_description_along(repository):
    shutil.rmtree("proposed/submissions")
    Path("proposed/about.toml").write_text('[oracle]\nname = "The ceiling"')
    assert "no player is called 'oracle'" in " ".join(step("Publish").stderr.split())


def test_a_pull_request_is_built_as_main_is_and_needs_no_sound_base():
    [publish] = (each for each in STEPS if each.get("name") == "Publish")
    assert "if" not in publish
    assert [each.get("continue-on-error") for each in STEPS if "accepted/" in each.get("run", "")] == [True]
