"""`harness status`, `harness resume` and `run --like`."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.conftest import HARNESS, ROOT, needs_posix
from tests.support.vendor import KEY, error

FEW = "--suite foldoc --split easy --limit 6 --max-steps 4"
PLAYER = """
from pathlib import Path
import harness
Path("imported").touch()
class First(harness.Player):
    async def choose(self, turn):
        return await turn.pick("Which?", turn.links)
"""


def status(cli, path="runs"):
    return json.loads(cli(f"status {path} --json").out)


def said(printed):
    return " ".join(printed.err.split())


def edit(pattern, change):
    [path] = Path().glob(pattern)
    stored = json.loads(path.read_text())
    change(stored)
    path.write_text(json.dumps(stored))


def pause(cli, vendor, command):
    """Run out of credit after a few calls."""
    last = len(vendor.requests) + 5
    vendor.fault = lambda number, prompt: error(402, "Insufficient Balance") if number > last else None
    assert cli(f"{command} --concurrency 1").status == 1
    vendor.fault = lambda number, prompt: None


def test_status_lists_each_run_with_its_whole_bill(cli, vendor):
    spent = json.loads(cli(f"run -m gpt-5-mini -m oracle {FEW} --max-cost 0.001 --json").out)["spend"]
    found = status(cli)
    model, oracle = found["runs"]
    assert found["cost_usd"] == model["cost_usd"] == spent["cost_usd"]
    assert (model["state"], model["done"] + model["pending"]) == ("stopped", 6)
    assert model["reason"].startswith("--max-cost")
    assert (oracle["state"], oracle["done"], oracle["reason"]) == ("finished", 6, None)
    assert "harness resume runs" in cli("status").err

    Path(oracle["folder"], "run.json").write_text("{")
    assert [run["model"] for run in status(cli)["runs"]] == ["gpt-5-mini"]
    assert status(cli)["cost_usd"] is None


@needs_posix
def test_a_run_is_alive_as_long_as_its_lock(cli, vendor):
    vendor.delay = 60
    with subprocess.Popen([*HARNESS, *f"run -m gpt-5-mini {FEW}".split()]) as process:
        vendor.wait_for(1)
        assert status(cli)["runs"][0]["state"] == "running"
        assert "Another process" in said(cli("resume runs"))
        process.kill()
    assert status(cli)["runs"][0]["state"] == "stopped"
    vendor.delay = 0
    assert cli("resume runs").status == 0
    assert status(cli)["runs"][0]["state"] == "finished"


@pytest.mark.parametrize(
    "command",
    [
        f"run -m gpt-5-mini?effort=low {FEW} --prompt p.txt --system s.txt --answer title --seed 3 --back",
        f"run -m claude-haiku-4-5 {FEW} --prompt step-by-step --conversation --trials 2 --max-links all",
        "run -m vllm/m?price_input=1&price_output=2 --base-url URL --suite foldoc --tasks pairs.csv --max-steps 9",
        "puzzles -m gpt-5-mini --suite foldoc --size 9 --max-links 7",
        "probe -m gpt-5-mini --suite foldoc --size 15",
    ],
)
def test_resume_goes_on_without_the_flags_or_the_files(cli, vendor, foldoc, command):
    files = {
        "p.txt": "Target: {target}\n{links}",
        "s.txt": "Be brief.",
        "pairs.csv": "source,target\nUnix,Lisp\nLisp,Ethernet\n",
    }
    for name, text in files.items():
        Path(name).write_text(text)
    command = command.replace("URL", vendor.url)
    cli(f"{command} --out clean")
    pause(cli, vendor, command)
    for name in files:
        Path(name).unlink()
    assert cli("resume runs").status == 0
    [clean], [resumed] = status(cli, "clean")["runs"], status(cli)["runs"]
    assert resumed == clean | {"folder": resumed["folder"]}
    assert resumed["cost_usd"] > 0
    assert "is finished" in cli("resume runs").err


def test_a_capped_run_stays_capped_and_a_shared_cap_counts_every_bill(cli, vendor):
    cli(f"run -m gpt-5?effort=low -m gpt-5 {FEW} --trials 3 --max-cost 0.02")
    cli("resume runs")
    before = status(cli)
    assert before["cost_usd"] < 0.025
    assert cli("resume runs").status == cli("resume", before["runs"][1]["folder"]).status == 1
    assert status(cli)["cost_usd"] < 0.025
    assert cli("resume runs --max-cost 0.03").status == cli("resume runs").status == 1
    assert before["cost_usd"] < status(cli)["cost_usd"] < 0.035
    assert cli("resume runs --max-cost 5").status == 0


def test_a_mistaken_command_leaves_the_cap(cli, vendor):
    cli(f"run -m gpt-5-mini {FEW} --max-cost 0.002")
    vendor.fault = lambda number, prompt: error(401, "Incorrect API key")
    cli(f"run -m gpt-5-mini {FEW}")
    vendor.fault = lambda number, prompt: None
    assert "--max-cost 0.002" in cli("resume runs").err


def test_resume_runs_no_file_unless_it_is_named(cli, vendor):
    Path("mine.py").write_text(PLAYER)
    pause(cli, vendor, f"run -m mine.py:First/gpt-5-mini {FEW}")
    shutil.copy("mine.py", "theirs.py")
    edit("runs/*/command.json", lambda launch: launch.update(model="theirs.py:First/gpt-5-mini"))
    Path("imported").unlink()
    refused = cli("resume runs")
    assert refused.status == 1
    assert "add -m theirs.py:First/gpt-5-mini" in said(refused)
    assert not Path("imported").exists()
    assert cli("resume runs -m mine.py:First/gpt-5-mini").status == 0


def test_resume_calls_no_foreign_address_unless_it_is_named(cli, same_address, monkeypatch):
    vendor = same_address
    pause(cli, vendor, f"run -m gpt-5-mini?base_url=http://other.invalid/v1 {FEW}")
    options = {"base_url": "http://other.invalid/v1"}
    edit("runs/*/command.json", lambda launch: launch.update(model="gpt-5-mini?base_url=x", options=options))
    calls, refused = len(vendor.requests), cli("resume runs")
    assert (refused.status, len(vendor.requests)) == (1, calls)
    assert "add --base-url http://other.invalid/v1" in said(refused)
    assert cli("resume runs --base-url http://other.invalid/v1").status == 0
    assert not any(KEY in path.read_text() for path in Path("runs").glob("*/*"))


def test_resume_starts_no_new_run(cli, vendor):
    pause(cli, vendor, f"run -m gpt-5-mini {FEW}")
    edit("runs/*/command.json", lambda launch: launch.update(model="gpt-5"))
    assert "has changed" in said(cli("resume runs"))
    assert len(status(cli)["runs"]) == 1


@pytest.mark.parametrize(
    ("version", "folder", "allowed"),
    [
        (
            1,
            "hosted/paused",
            "-m planner.py:Planner/gpt-5-mini --suite suite --base-url http://vendor.invalid/v1",
        ),
        (2, "paused", "-m scoring.py:Scoring/a"),
    ],
)
def test_a_paused_run_of_an_earlier_format_resumes(cli, same_address, version, folder, allowed):
    shutil.copytree(ROOT / "tests" / "fixtures" / f"format-{version}", ".", dirs_exist_ok=True)
    before = status(cli, folder)["runs"]
    assert {run["state"] for run in before} == {"stopped"}
    assert "Give a new one with --max-cost" in said(cli(f"resume {folder} {allowed}")) or version == 1
    resumed = cli(f"resume {folder} --max-cost 5 {allowed}")
    assert resumed.status == 0, resumed.err
    assert [(run["folder"], run["pending"]) for run in status(cli, folder)["runs"]] == [
        (run["folder"], 0) for run in before
    ]


def test_a_batch_is_waited_for(cli):
    shutil.copytree(ROOT / "tests" / "fixtures" / "format-2" / "batched", "runs")
    assert {run["state"] for run in status(cli)["runs"]} == {"waiting"}


def test_like_puts_a_new_row_on_the_board(cli, vendor):
    Path("p.txt").write_text("Target: {target}\n{links}")
    rules = "--suite foldoc --split easy --split hard --limit 3 --max-steps 4 --max-links all --seed 7"
    cli(f"run -m gpt-5-mini -m oracle {rules} --prompt p.txt --answer title --out old")
    cli("leaderboard old --out site --limit 3")
    Path("p.txt").unlink()
    assert cli("run -m gpt-5 --like site").status == 0
    assert cli("run -m gpt-5-nano --like site:gpt-5-mini?answer=title&prompt=p.txt").status == 0
    assert cli("leaderboard runs --out site").status == 0
    boards = json.loads(Path("site/leaderboard.json").read_text())["boards"]
    names = [
        "gpt-5",
        "gpt-5-mini?answer=title&prompt=p.txt",
        "gpt-5-nano?answer=title&prompt=p.txt",
        "oracle",
    ]
    assert [sorted(row["model"] for row in board["rows"]) for board in boards] == [names, names]
    assert {(row["episodes"], row["runs"][0]["seed"]) for board in boards for row in board["rows"]} == {
        (3, 7)
    }

    [result] = json.loads(cli("run -m random --like site --split hard --limit 5 --json").out)["results"]
    assert (result["split"], result["episodes"]) == ("hard", 5)
    assert "--split easy, hard" in said(cli("run -m random --like site --split medium"))
    cli("run -m oracle --suite foldoc --limit 1 --out old")
    assert "several suites or rules" in said(cli("run -m random --like old"))


def test_a_command_for_a_part_of_a_run_leaves_the_rest_capped(cli, vendor):
    cli(f"run -m gpt-5-mini {FEW} --max-cost 0.001")
    cli("run -m gpt-5-mini --suite foldoc --max-steps 4 --split hard --limit 1")
    calls = len(vendor.requests)
    assert (cli("resume runs").status, len(vendor.requests)) == (1, calls)


@needs_posix
def test_resume_writes_through_no_link(cli, vendor):
    pause(cli, vendor, f"run -m gpt-5-mini {FEW}")
    [journal] = Path().glob("runs/*/journal.jsonl")
    Path("mine.txt").write_text("mine")
    journal.unlink()
    journal.symlink_to(Path("mine.txt").absolute())
    assert "holds a link" in said(cli("resume runs"))
    assert Path("mine.txt").read_text() == "mine"


def test_a_stored_price_does_not_defeat_a_new_cap(cli, vendor):
    model = "gpt-5-mini?price_input=0.0&price_output=0.0"
    pause(cli, vendor, f"run -m {model} {FEW}")
    calls = len(vendor.requests)
    assert f"add -m 'openai/{model}'" in said(cli("resume runs --max-cost 0.0001"))
    assert len(vendor.requests) == calls
    assert cli(f"resume runs --max-cost 0.0001 -m openai/{model}").status == 0


def test_an_allowed_address_gets_no_vendors_key_unasked(cli, same_address, monkeypatch):
    monkeypatch.setenv("GEMINI_API_KEY", KEY)
    model = "gemini-2.5-flash?base_url=http://other.invalid/v1"
    pause(cli, same_address, f"run -m {model} {FEW}")
    assert "would send GEMINI_API_KEY" in said(cli("resume runs --base-url http://other.invalid/v1"))
    assert cli(f"resume runs -m {model}").status == 0


def test_it_works_inside_a_runs_folder(cli, vendor, monkeypatch):
    pause(cli, vendor, f"run -m gpt-5-mini {FEW}")
    monkeypatch.chdir(*Path("runs").iterdir())
    assert cli("resume .").status == 0
    assert "gpt-5-mini-foldoc" in cli("status .").out


def test_runs_of_different_sizes_resume_together(cli, vendor):
    pause(cli, vendor, f"run -m gpt-5-mini {FEW}")
    pause(cli, vendor, f"run -m gpt-5 {FEW} --limit 3")
    assert cli("resume runs").status == 0
    assert [run["done"] for run in status(cli)["runs"]] == [3, 6]
