"""`harness play`, through a real pseudo-terminal."""

import io
import json
import os
from pathlib import Path

import pexpect
import pytest

from harness.cli.picker import matching
from tests.conftest import HARNESS
from tests.support.making import episodes, make_suite

LINKS = {
    "Start": ["Apple", "Łódź", "São Paulo"],
    "São Paulo": ["Start", "Goal"],
    "Apple": ["Start"],
    "Goal": ["Start"],
}


def terminal(flags="", size=(40, 120)):
    if os.name != "posix":
        pytest.skip("needs a pseudo-terminal")
    command = " ".join([*HARNESS, "play --suite s --name ada", flags])
    environment = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1", "NO_COLOR": "1"}
    return pexpect.spawn(command, env=environment, encoding="utf-8", timeout=120, dimensions=size)


def ends_with(game, status):
    game.expect(pexpect.EOF)
    game.close()
    assert game.exitstatus == status, game.before


def test_a_person_filters_leaves_comes_back_and_gives_up(cli):
    make_suite("s", LINKS, [("Start", "Goal"), ("Apple", "Goal")])
    cli("run --model oracle --suite s")
    game = terminal()
    game.expect("3 of 3 links")
    game.send("sao\r")
    game.expect("Step 2 of 30")
    game.sendintr()
    ends_with(game, 1)
    assert json.loads(cli("show runs:ada --json").out)["path"] == ["Start", "São Paulo"]

    game = terminal()
    game.expect("Step 2 of 30")
    game.send("\x1b[B\r")  # down, enter
    game.expect("Reached the target after 2 steps")
    game.expect("A shortest path takes 2: Start -> São Paulo -> Goal")
    game.expect(r"oracle +1/1 +2 steps")
    game.expect("Step 1 of 30")
    game.sendcontrol("g")
    game.expect("won 1 of 2 games")
    ends_with(game, 0)

    [folder] = Path("runs").glob("ada-*")
    assert [(game.path, game.outcome) for game in episodes(folder)] == [
        (("Start", "São Paulo", "Goal"), "reached"),
        (("Apple",), "gave_up"),
    ]
    assert cli("verify runs").status == 0


def test_any_pair_can_be_played():
    make_suite("s", LINKS, [("Start", "Goal")])
    game = terminal("--source Goal --target S%C3%A3o_Paulo")
    game.expect("1 of 1 links")
    game.send("\r")
    game.expect("Step 2 of 30")
    game.send("paulo\r")
    game.expect("won 1 of 1 game")
    ends_with(game, 0)


def test_play_needs_a_terminal(cli):
    assert "needs a terminal" in cli("play --suite foldoc").err


def test_the_closest_title_comes_first():
    assert matching(["New York", "York City", "york", "York", "Leeds"], "York") == [
        "York",
        "york",
        "York City",
        "New York",
    ]
    assert matching(["History of São Paulo", "Paulo Freire"], "paulo sao") == ["History of São Paulo"]


def test_a_person_peeks_and_goes_back(cli):
    make_suite("s", LINKS, [("Start", "Goal")])
    game = terminal("--back --peeks 1")
    game.expect(r"Tab peeks \(1 left\)")
    game.send("sao\t")
    game.expect(r"(?s)would offer:.*Start \| Goal")
    game.send("odz\r")
    game.expect("Ctrl-B goes back to Start")
    game.sendintr()
    ends_with(game, 1)

    game = terminal("--back --peeks 1")
    game.expect("0 of 0 links")
    game.send("\t\r\x02")  # Only the last key, Ctrl-B, does anything at a dead end.
    game.expect("Step 3 of 30")
    game.send("sao\t\r")
    game.expect("Step 4 of 30")
    game.send("goal\r")
    game.expect("peeked at São Paulo, with 2 links")
    ends_with(game, 0)
    assert episodes("runs")[0].path == ("Start", "Łódź", "Start", "São Paulo", "Goal")
    assert cli("verify runs").status == 0


def test_a_peek_that_is_too_long_for_the_screen_comes_in_parts():
    many = [f"Page number {n:03}" for n in range(70)]
    make_suite("s", {"Start": ["Hub"], "Hub": [*many, "Zanzibar"]}, [("Start", "Zanzibar")])
    game = terminal("--peeks 1 --max-links all --link-order alphabetical", size=(24, 80))
    game.expect("Tab peeks")
    game.send("\t")
    game.expect("Part 1 of 2. Ctrl-N shows the next.")
    game.expect("Page number 040")
    game.sendcontrol("n")
    game.expect("069")
    game.sendintr()
    ends_with(game, 1)


def test_a_person_gets_the_map_and_never_a_real_title():
    make_suite("s", LINKS, [("São Paulo", "Goal")])
    game = terminal("--map 9 --backlinks 1 --titles invented")
    game.logfile_read = screen = io.StringIO()
    game.expect(r"The map holds a route.*\n\w{9} ->")
    game.expect(r"It is linked from: \w{9}")
    game.expect("2 of 2 links")
    game.send("\x1b[B\r")
    game.expect("Reached the target after 1 step")
    ends_with(game, 0)
    assert not [title for title in LINKS if title in screen.getvalue()]
