"""A wheel and a git install, used outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from pathlib import Path

import pytest

from tests.conftest import ROOT

PACKAGED = ("harness", "providers", "leaderboard", "tasks")
FRAMEWORKS = {"trl", "openenv", "inspect"}
SYMLINK = "120000"  # git's mode for one, also where the checkout has a plain file instead

pytestmark = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")


def sh(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def use(requirement):
    """Install into a new environment that borrows only the dependencies from this one."""
    venv.create("env")
    paths = sysconfig.get_paths("venv", {"base": str(Path("env").absolute())})
    python, harness = shutil.which("python", path=paths["scripts"]), Path(paths["scripts"], "harness")
    sh(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", requirement)
    Path(paths["purelib"], "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    for name in ("tasks.py", "providers.py", "leaderboard.py"):
        Path(name).write_text("raise SystemExit('the user\\'s own module was imported')")
    mine = {"env": os.environ | {"PYTHONPATH": "."}}
    assert sh(python, "-c", "import harness; print(harness.__file__)", **mine).startswith(
        str(Path("env").absolute())
    )
    out = sh(
        harness,
        "run",
        "--model",
        "oracle",
        "--suite",
        "foldoc",
        "--split",
        "hard",
        "--json",
        **mine,
    )
    assert json.loads(out)["results"][0]["successes"] == 100
    sh(harness, "leaderboard", "runs", "--out", "site", **mine)
    assert Path("site/index.html").exists()


def test_all_is_every_extra_but_the_frameworks():
    """pip only warns of an extra that does not exist, and its tests are then skipped."""
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    [named] = extras.pop("all")
    assert set(named.removesuffix("]").partition("[")[2].split(",")) == set(extras) - FRAMEWORKS


@pytest.mark.slow
def test_the_wheel_holds_every_file_and_runs():
    sh("git", "clone", "--quiet", ROOT, "clone")
    sh(sys.executable, "-m", "build", "--outdir", "dist", "clone")
    [wheel] = Path("dist").glob("*.whl")
    listed = sh("git", "-C", "clone", "ls-files", "--stage", *PACKAGED).splitlines()
    tracked = [line.split("\t")[1] for line in listed if not line.startswith(SYMLINK)]
    held = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert held == {name if name.startswith("harness/") else f"harness/{name}" for name in tracked}
    use(wheel)


@pytest.mark.slow
def test_an_install_from_a_git_url_runs():
    use(f"git+{ROOT.as_uri()}")
