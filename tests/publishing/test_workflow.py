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


def step(name):
    steps = yaml.safe_load((ROOT / "examples/leaderboard.yml").read_bytes())["jobs"]["verify"]["steps"]
    [script] = (each["run"] for each in steps if each.get("name") == name)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-eo", "pipefail", "-c", script]
    return subprocess.run(command, env=os.environ | {"PATH": path}, capture_output=True, text=True)


def test_a_pull_request_is_added_only_if_it_is_sound(cli):
    for seed, board in enumerate(["accepted/board", "proposed/submissions/ann"]):
        cli(f"run -m random --suite foldoc --split easy --limit 3 --seed {seed} --out runs-{seed}")
        assert cli(f"leaderboard runs-{seed} --limit 3 --out {board}").status == 0
    Path("accepted/about.toml").write_text("")
    assert step("Publish what is accepted").returncode == 0
    assert "pool into the existing row" in " ".join(step("Add what is proposed").stderr.split())
    assert step("Verify").returncode == 0
    assert rows_of()["random"]["episodes"] == 6

    shutil.copytree("proposed/submissions/ann", "proposed/submissions/bob")
    [games] = Path("proposed/submissions/bob/data").glob("games-*")
    edit_lines(games, lambda rows: rows[0].update(outcome="gave_up"))
    assert step("Add what is proposed").returncode == 1
    Path("proposed/submissions/link").symlink_to("ann")
    assert "no symbolic link" in step("Add what is proposed").stderr
