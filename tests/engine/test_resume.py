"""Real processes, stopped the hard way."""

import errno
import json
import os
import random
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest

from tests.conftest import HARNESS, needs_posix
from tests.support.making import episodes, games, make_suite
from tests.support.playing import billed, play

AT_ONCE = 8
COMMAND = f"run --model gpt-5-mini --suite foldoc --split easy --limit 24 --max-steps 10 --concurrency {AT_ONCE} --json"


def launch(*more, **options):
    # A shell's background job ignores Ctrl-C, and its children would too, unless it has a handler.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    return subprocess.Popen(
        [*HARNESS, *COMMAND.split(), *more],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


@pytest.fixture
def needed(vendor, cli):
    """The calls of an unbroken run, which is left in clean/."""
    cli(COMMAND, "--out", "clean")
    calls = len(vendor.requests)
    vendor.requests.clear()
    vendor.bill.clear()
    return calls


def finish(cli, vendor, needed, stops):
    printed = cli(COMMAND)
    spend = json.loads(printed.out)["spend"]
    assert printed.status == 0 and games("runs") == games("clean")
    assert spend["usage"]["output"] == 30 * needed
    assert len(vendor.requests) - needed <= spend["lost_calls"] <= stops * AT_ONCE
    return spend


@pytest.mark.slow
def test_kill_9_at_random_points_repeats_only_the_calls_in_flight(vendor, cli, needed):
    vendor.delay = 0.01
    for point in sorted(random.Random(1).sample(range(1, needed - 20), 4)):
        process = launch()
        vendor.wait_for(max(point, len(vendor.requests) + 1))
        process.kill()
        process.communicate()
    assert finish(cli, vendor, needed, stops=4)["lost_calls"] > 0


@needs_posix
def test_one_ctrl_c_loses_no_paid_reply(vendor, cli, needed):
    vendor.delay = 1
    process = launch()
    vendor.wait_for(AT_ONCE)
    process.send_signal(signal.SIGINT)
    assert "Waiting for 8 paid replies" in process.communicate(timeout=30)[1]
    vendor.delay = 0
    finish(cli, vendor, needed, stops=0)


@pytest.mark.slow
def test_a_run_that_stops_is_free_to_resume_while_another_plays_on(vendor, cli):
    vendor.fault = lambda number, _: "hang" if "claude" in vendor.requests[number - 1]["model"] else "quota"
    process = launch("--model", "claude-haiku-4-5")
    try:
        vendor.wait_for(AT_ONCE)
        while not any(
            "out of credit" in file.read_text() and '"stopped"' in file.read_text()
            for file in Path("runs").glob("*/journal.jsonl")
        ):
            assert process.poll() is None
            time.sleep(0.02)
        vendor.fault = lambda *_: None
        assert cli(COMMAND).status == 0 and process.poll() is None
    finally:
        process.kill()
        process.communicate()


def test_a_file_system_without_locks_is_named(cli, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, os.strerror(errno.ENOLCK))

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    assert "has no locks. Choose another --out" in cli("run --model oracle --suite foldoc --limit 1").err


@needs_posix
def test_a_second_ctrl_c_does_not_wait_for_slow_calls_and_a_second_process_is_refused(vendor, cli, needed):
    vendor.fault = lambda number, _: "hang" if number > 100 else None
    process = launch()
    vendor.wait_for(100 + AT_ONCE)
    second = cli(COMMAND)
    assert second.status == 2 and "Another process" in second.err

    process.send_signal(signal.SIGINT)
    assert any("Ctrl-C again" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    out, err = process.communicate(timeout=30)  # the calls hang for 60 s
    assert process.returncode == 1 and "same command resumes" in err and "Traceback" not in err
    assert json.loads(out)["results"][0]["success_rate"] is None
    vendor.fault = lambda *_: None
    assert finish(cli, vendor, needed, stops=1)["lost_calls"] == AT_ONCE


def test_a_full_disk_stops_the_run_and_loses_nothing(vendor, cli, needed, monkeypatch):
    resource = pytest.importorskip("resource")
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # the limit would tear those files too
    process = launch(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)))
    _, err = process.communicate()
    assert process.returncode == 1 and "Could not write" in err and "Traceback" not in err
    assert 0 < len(vendor.requests) < needed
    finish(cli, vendor, needed, stops=1)


def test_a_torn_last_episode_comes_back_from_the_journal(vendor, cli, needed):
    cli(COMMAND)
    [path] = Path("runs").glob("*/episodes.jsonl")
    path.write_bytes(path.read_bytes()[:-200])
    finish(cli, vendor, needed, stops=0)


def test_damage_in_the_middle_is_named_and_left_alone(vendor, cli):
    cli(COMMAND)
    [path] = Path("runs").glob("*/episodes.jsonl")
    path.write_bytes(damaged := path.read_bytes().replace(b"\n", b"\n{oops\n", 1))
    printed = cli(COMMAND)
    assert (printed.status, path.read_bytes()) == (2, damaged) and "line 2" in printed.err


def test_only_what_is_new_is_played(vendor):
    for more in (
        {},
        {},
        {"limit": 3},
        {"limit": 3, "trials": 2},
        {"split": "all", "limit": 1},
        {"concurrency": 1, "rpm": 9000},
    ):
        summary = play("gpt-5-mini", vendor, **more)
    assert Counter(game.split for game in episodes("runs")) == {"easy": 6, "medium": 1, "hard": 1}
    assert len(vendor.requests) == sum(game.moves for game in episodes("runs"))
    assert (summary.results[0].episodes, summary.spend.usage) == (2, billed(vendor))


def test_a_finished_run_does_not_even_reach_for_the_server(vendor):
    play("gpt-5-mini", vendor)
    vendor.headers.clear()
    assert play("openai/gpt-5-mini", vendor).complete and not vendor.headers


def test_a_quick_look_does_not_shrink_a_finished_run(cli):
    cli("run --model oracle --suite foldoc --split hard")
    cli("run --model oracle --suite foldoc --split hard --limit 2")
    assert json.loads(next(Path("runs").glob("*/run.json")).read_text())["splits"]["hard"]["limit"] == 100


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("--model gpt-5-nano", "model (openai/gpt-5-mini -> openai/gpt-5-nano)"),
        ("--model gpt-5-mini -o effort=low", "setting effort (unset -> low)"),
        ("--model gpt-5-mini --prompt step-by-step", "the prompt"),
        ("--model gpt-5-mini --max-links 9", "rule max_links (50 -> 9)"),
        ("--model gpt-5-mini --seed 1", "seed (0 -> 1)"),
        ("tasks", "tasks of the split easy"),
        ("graph", "graph (s "),
    ],
)
def test_any_change_is_a_new_run_that_says_what_differs(change, words, vendor, cli):
    links = {"A": ["B"], "B": ["C"], "C": ["A"]}
    make_suite("s", links, [("A", "C")])
    cli("run --suite s --model gpt-5-mini")
    if change in ("tasks", "graph"):
        make_suite(
            "s",
            links | ({"C": ["A", "B"]} if change == "graph" else {}),
            [("A", "C" if change == "graph" else "B")],
        )
    calls = len(vendor.requests)
    printed = cli("run --suite s " + (change if change.startswith("--") else "--model gpt-5-mini"))
    assert words in printed.err
    assert len(list(Path("runs").iterdir())) == 2 and len(vendor.requests) > calls
