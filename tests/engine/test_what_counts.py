"""The engine decides what counts, whatever a player or a provider does."""

import asyncio
import json
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import pytest

import harness
from harness.engine import watchdog
from harness.records import Extent
from tests.conftest import HARNESS
from tests.support.boards import rows_of
from tests.support.making import games, make_suite
from tests.support.playing import billed, play

EASY = {"suite": "foldoc", "split": "easy", "limit": 4, "max_steps": 3, "progress": False}


class Gathers(harness.Player):
    async def choose(self, turn):
        picks = await asyncio.gather(
            *(turn.pick("Which?", turn.links) for _ in range(3)), return_exceptions=True
        )
        return next((pick for pick in picks if isinstance(pick, str)), None)


class Groups(harness.Player):
    async def choose(self, turn):
        async with asyncio.TaskGroup() as group:
            picks = [group.create_task(turn.pick("Which?", turn.links)) for _ in range(3)]
        return picks[0].result()


class FallsBack(harness.Player):
    async def choose(self, turn):
        with suppress(BaseException):
            return await turn.pick("Which?", turn.links)
        return turn.links[0]


class NeverStopsAsking(harness.Player):
    async def choose(self, turn):
        for _ in range(10**9):
            with suppress(Exception, asyncio.CancelledError):
                return await turn.pick("Which?", turn.links)
        return None


@pytest.mark.parametrize("player", [Gathers, Groups, FallsBack, NeverStopsAsking])
def test_a_paused_call_leaves_its_game_pending_and_loses_no_reply(player, vendor):
    harness.run(player, asks="gpt-5-mini", out="clean", **EASY)
    needed = len(vendor.requests)
    vendor.bill.clear()
    paused = harness.run(player, asks="gpt-5-mini", max_cost=0.0002, concurrency=2, **EASY)
    assert paused.results[0].pending >= 3 and paused.results[0].no_answer == 0
    assert paused.spend.usage == billed(vendor)
    assert harness.run(player, asks="gpt-5-mini", **EASY).complete
    assert games("runs") == games("clean")
    assert len(vendor.requests) == 2 * needed


def test_a_reply_that_the_player_stopped_waiting_for_is_billed(vendor, cli):
    class Impatient(harness.Player):
        async def choose(self, turn):
            with suppress(TimeoutError):
                await asyncio.wait_for(turn.ask("Hello"), 0.001)
            return turn.links[0]

    vendor.delay = 0.05
    summary = harness.run(Impatient, asks="gpt-5-mini", **EASY)
    assert summary.results[0].usage == billed(vendor)
    assert cli("verify runs").status == 0


def test_nothing_that_a_player_does_to_its_turn_changes_the_move(cli):
    class Tidy(harness.Player):
        def choose(self, turn):
            return max(turn.links)

    class Meddles(harness.Player):
        sees_graph = True

        def choose(self, turn):
            turn.links, turn.visited, turn.target = sorted(turn.links, reverse=True), (), ""
            turn.game.offer = turn.game.offer[::-1]
            with suppress(ValueError):
                turn.game.offer.sort()
            return turn.links[0]

    harness.run(Tidy, out="tidy", link_order="shuffled", **EASY)
    harness.run(Meddles, link_order="shuffled", **EASY)
    assert games("runs") == games("tidy")


def test_a_smaller_command_does_not_shrink_a_paused_run(vendor, cli):
    play("gpt-5-mini", vendor, limit=100, max_cost=0.005)
    play("gpt-5-mini", vendor, limit=2)
    assert json.loads(next(Path("runs").glob("*/run.json")).read_text())["splits"]["easy"]["limit"] == 100
    assert not json.loads(cli("compare runs runs --json").out)["complete"]


def test_more_tasks_and_more_trials_all_count(cli):
    for flags in ("--limit 20 --trials 5", "--limit 21"):
        cli(f"run --model random --suite foldoc --split easy --max-steps 2 {flags}")
    assert json.loads(cli("compare runs runs --json").out)["a"]["games"] == 101
    cli("leaderboard runs --partial --out site")
    assert rows_of()["random"]["episodes"] == 101
    assert "101 games" in cli("verify site").out


def test_more_trials_give_a_task_no_more_weight_on_a_board(cli):
    make_suite("s", {"A": ["B"], "B": ["C"], "C": ["A"]}, [("A", "B"), ("A", "C")])
    for flags in ("--limit 1 --trials 9", ""):
        cli(f"run --model oracle --suite s --max-steps 1 {flags}")
    cli("leaderboard runs --out site")
    row = rows_of()["oracle"]
    assert (row["successes"], row["episodes"], row["success_rate"]) == (9, 10, 0.5)


def test_an_extent_holds_just_the_games_of_all_its_commands():
    asked = [(3, 2), (5, 1), (1, 4), (2, 2), (1, 3)]
    extent = Extent(limit=0, trials=1)
    for limit, trials in asked:
        extent = extent.widened(Extent(limit=limit, trials=trials))
    assert [extent.trials_at(place) for place in range(6)] == [4, 2, 2, 1, 1, 0]
    assert extent.size == 10


def test_a_mistaken_command_leaves_a_finished_run_as_it_was(vendor, cli):
    command = "run --model gpt-5-mini --suite foldoc --split easy --max-steps 2"
    cli(command, "--limit", 2)
    vendor.fault = lambda *_: "bad_key"
    assert cli(command, "--limit", 100).status == 1
    assert cli("verify runs").status == 0


def plugin(kind, body):
    Path("p.py").write_text(f"import asyncio, sys, time, harness\nclass P(harness.{kind}):\n    {body}\n")


@pytest.mark.parametrize(
    ("kind", "body", "cause"),
    [
        ("Provider", "def ask(self, question): sys.exit(3)", "SystemExit at p.py, line 3"),
        ("Provider", "async def ask(self, question): sys.exit()", "SystemExit at p.py, line 3"),
        ("Provider", "async def ask(self, question): raise asyncio.CancelledError", "CancelledError"),
        ("Provider", "def ask(self, question): next(iter(()))", "StopIteration"),
        ("Provider", "ask = None\n    async def open(self): sys.exit()", "SystemExit at p.py, line 4"),
        ("Provider", "ask = sys.exit()", "does not load"),
        ("Player", "def choose(self, turn): sys.exit()", "SystemExit at p.py, line 3"),
        ("Player", "def choose(self, turn): raise asyncio.CancelledError", "CancelledError"),
        ("Player", "choose = None\n    def prepare(self, graph): sys.exit()", "SystemExit at p.py, line 4"),
    ],
)
def test_a_plugin_that_exits_ends_the_command_with_the_cause(kind, body, cause, cli):
    plugin(kind, body)
    printed = cli("run --model p.py:P --suite foldoc --split easy --limit 2")
    assert printed.status != 0
    assert cause in printed.err


def test_an_ask_that_never_returns_does_not_keep_the_process_alive():
    plugin("Provider", "def ask(self, question): time.sleep(10**6)")
    command = "run --model p.py:P --suite foldoc --split easy --limit 2 -o timeout=0.1 -o retries=0"
    done = subprocess.run([*HARNESS, *command.split()], capture_output=True, text=True, timeout=120)
    assert done.returncode == 1
    assert "No reply in 0.1 s" in done.stderr


@pytest.mark.parametrize("hanging", ["choose", "awaited choose", "prepare", "ask", "local ask", "open"])
def test_a_plugin_that_hangs_stops_the_command(hanging, monkeypatch):
    monkeypatch.setattr(watchdog, "LEAST_PATIENCE", 0)
    release = threading.Event()

    def hang(at):
        if at == hanging:
            release.wait()

    class Hangs(harness.Player):
        def prepare(self, graph):
            hang("prepare")

        async def choose(self, turn):
            hang("choose")
            await asyncio.sleep(10**6 * (hanging == "awaited choose"))
            return await turn.ask("Hello")

    class Model(harness.Provider):
        in_process = hanging == "local ask"

        async def open(self):
            hang("open")

        async def ask(self, question):
            hang("ask")
            await asyncio.sleep(10**6)

    summary = harness.run(Hangs, asks=Model, revision="1", options={"timeout": 0.5}, **EASY)
    release.set()
    assert summary.results[0].pending == 4
    assert "no sign of life" in summary.notes[0]


@pytest.mark.parametrize(
    "command",
    [
        "run --model random --trials 1000000000",
        "run --model random --concurrency 100000000",
        "probe --model gpt-5-mini --concurrency 100000000",
        "probe --model gpt-5-mini --size 1000000000",
    ],
)
def test_an_absurd_size_is_refused(command, vendor, cli):
    assert cli(command, "--suite", "foldoc").status == 2
    assert not Path("runs").exists()


def test_a_flag_that_is_given_twice_gets_a_warning(cli):
    printed = cli("run -m oracle -m random --suite foldoc --limit 1 --seed 0 --seed=1")
    assert printed.err.count("Only the last counts") == 1


def test_each_line_of_a_journal_has_a_version(vendor):
    play("gpt-5-mini", vendor, max_cost=1e-9)
    lines = next(Path("runs").glob("*/journal.jsonl")).read_text().splitlines()
    assert {json.loads(line)["version"] for line in lines} == {3}
