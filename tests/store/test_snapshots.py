"""What programs read: each command's JSON on the stored fixtures, against the files in tests/snapshots.

After a change that is meant, run this with UPDATE_SNAPSHOTS=1 and read the diff.
"""

import json
import os
import shutil
from pathlib import Path

import pytest

import harness
from tests.conftest import ROOT

SNAPSHOTS = ROOT / "tests" / "snapshots"
FIRST, SECOND = "--suite suite --max-steps 4 --max-links 2", "--suite suite --max-steps 4"
COMMANDS = {
    "format-1": {
        "run": f"run -m scripted.py:Scripted/a -m oracle {FIRST}",
        "run-paused": f"run -m gpt-5-mini?effort=low {FIRST} --out hosted/paused --max-cost 0",
        "dry-run": f"run -m gpt-5-mini?effort=low {FIRST} --out hosted/paused --dry-run",
        "probe": "probe -m gpt-5-mini?effort=low --suite suite --size 5 --out hosted/finished",
        "show": "show runs:oracle easy-000",
        "show-list": "show hosted/paused:gpt-5-mini?effort=low --list",
        "compare": "compare leaderboard:oracle runs:scripted.py:Scripted/a",
    },
    "format-2": {
        "run": f"run -m gpt-5-mini -m gpt-5-mini?conversation=true {SECOND} --out finished",
        "dry-run": f"run -m gpt-5-mini {SECOND} --out paused --dry-run",
        "puzzles": "puzzles -m gpt-5-mini --suite suite --size 6 --out finished",
        "probe": "probe -m gpt-5-mini --suite suite --size 5 --out finished",
        "show": "show finished/gpt-5-mini-suite-ca2ddf2b easy-000",
        "show-puzzle": "show finished puzzle-0001",
        "show-list": "show leaderboard:gpt-5-mini?conversation=true --list",
        "compare": "compare finished/gpt-5-mini-suite-ca2ddf2b finished/gpt-5-mini-suite-f57ae1f1",
        "compare-puzzles": "compare finished/gpt-5-mini-suite-puzzles-a098d1aa leaderboard",
    },
}


def rounded(number):
    return float(f"{float(number):.9g}")


def assert_as_before(text, name):
    found = json.loads(text.replace("\\\\", "/") if os.name == "nt" else text, parse_float=rounded)
    file = SNAPSHOTS / f"{name}.json"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(found, indent=1, sort_keys=True) + "\n")
    assert found == json.loads(file.read_bytes())


@pytest.fixture
def fixture(tmp_path, request):
    shutil.copytree(ROOT / "tests" / "fixtures" / request.param, tmp_path, dirs_exist_ok=True)
    return request.param


@pytest.mark.parametrize(
    ("fixture", "name"), [(each, name) for each in COMMANDS for name in COMMANDS[each]], indirect=["fixture"]
)
def test_a_command(cli, same_address, fixture, name):
    assert_as_before(cli(COMMANDS[fixture][name], "--json").out, f"{fixture}/{name}")


@pytest.mark.parametrize("fixture", COMMANDS, indirect=True)
def test_the_tables_of_load(fixture):
    loaded = harness.load("leaderboard")
    tables = {name: getattr(loaded, name).to_pylist() for name in ("results", "puzzles", "probes", "effects")}
    tables |= {name: getattr(loaded, name).to_pylist()[:2] for name in ("games", "steps")}
    assert_as_before(json.dumps(tables), f"{fixture}/load")


@pytest.mark.parametrize("fixture", COMMANDS, indirect=True)
def test_a_leaderboard_that_is_published_again(cli, fixture):
    assert cli("leaderboard leaderboard --suite suite --out again").status == 0
    assert_as_before(Path("again/leaderboard.json").read_text("utf-8"), f"{fixture}/leaderboard")
    rows = Path("again/leaderboard.jsonl").read_text("utf-8").splitlines()
    assert_as_before(rows[0], f"{fixture}/flat-row")
