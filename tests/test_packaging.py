"""A wheel and a git install, used outside the checkout."""

import json
import os
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from tests.conftest import ROOT

PACKAGED = ("harness", "providers", "leaderboard", "tasks")

pytestmark = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")


def sh(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def use(requirement):
    """Install into a new environment that borrows only the dependencies from this one."""
    venv.create("env")
    python = Path("env/bin/python").absolute()
    sh(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", requirement)
    (next(Path("env/lib").glob("*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    for name in ("tasks.py", "providers.py", "leaderboard.py"):
        Path(name).write_text("raise SystemExit('the user\\'s own module was imported')")
    mine = {"env": os.environ | {"PYTHONPATH": "."}}
    assert sh(python, "-c", "import harness; print(harness.__file__)", **mine).startswith(
        str(Path("env").absolute())
    )
    out = sh(
        "env/bin/harness",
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
    sh("env/bin/harness", "leaderboard", "runs", "--out", "site", **mine)
    assert Path("site/index.html").exists()


def test_the_wheel_holds_every_file_and_runs():
    sh("git", "clone", "--quiet", ROOT, "clone")
    sh(sys.executable, "-m", "build", "--outdir", "dist", "clone")
    [wheel] = Path("dist").glob("*.whl")
    tracked = [
        name
        for name in sh("git", "-C", "clone", "ls-files", *PACKAGED).splitlines()
        if not Path("clone", name).is_symlink()
    ]
    held = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert held == {name if name.startswith("harness/") else f"harness/{name}" for name in tracked}
    use(wheel)


def test_an_install_from_a_git_url_runs():
    use(f"git+{ROOT.as_uri()}")
