"""A user's own provider or player."""

import json
import shutil
from pathlib import Path

import pytest

import harness
from harness.players.lookup import look_up
from tests.conftest import ROOT
from tests.support.making import episodes, games
from tests.support.playing import APIS, billed, play

MINE = f"{ROOT}/examples/my_provider.py:MyProvider/m"
PLANNER = f"{ROOT}/examples/planner.py:Planner/gpt-5-mini"


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "my-secret-key")


def test_the_example_adapter_gets_retries_validation_and_accounting(vendor):
    vendor.fault = lambda number, _: {2: "429", 3: "cut", 4: "invalid", 5: "blank", 6: "cut_off"}.get(number)
    summary = play(MINE, vendor)
    assert (summary.complete, summary.results[0].model) == (True, "my_provider.py:MyProvider/m")
    assert (summary.spend.usage.total, summary.spend.lost_calls) == (billed(vendor).total, 2)
    assert str(ROOT) not in next(Path("runs").glob("*/run.json")).read_text()


def test_a_filter_loses_the_example_adapter_no_game(vendor):
    vendor.fault = lambda _, prompt: "filtered" if "Netscape Navigator" in prompt else None
    summary = play(MINE, vendor)
    assert (summary.results[0].pending, summary.spend.usage.total) == (1, billed(vendor).total)
    assert play(MINE, vendor, count_blocked=True).results[0].blocked == 1


@pytest.mark.parametrize("model", [*APIS, MINE])
def test_adapters_pass_the_conformance_suite(model, vendor, cli):
    printed = cli(
        "provider check", model, *([] if model.startswith(("gpt", "claude")) else ["--base-url", vendor.url])
    )
    assert printed.status == 0, printed.out
    assert "pass  errors" in printed.out and "pass  2,000 options" in printed.out


@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        ("input=usage[", "input=0 * usage[", "FAIL  usage"),
        ("response.raise_for_status()", "response", "FAIL  errors"),
        ('text=choice["message"]["content"]', 'text=choice["message"]["content"][:5]', "FAIL  numbers"),
        (
            "        body = ",
            "        if response.is_error:\n            return Reply(text='1')\n        body = ",
            "became a reply",
        ),
    ],
)
def test_the_conformance_suite_finds_a_broken_adapter(old, new, finding, vendor, cli):
    Path("providers.py").write_text((ROOT / "examples/my_provider.py").read_text().replace(old, new))
    printed = cli("provider check providers.py:MyProvider/m --base-url", vendor.url)
    assert printed.status == 1 and finding in printed.out


def test_a_planner_with_memory_resumes_without_paying_again(vendor):
    flags = {"base_url": vendor.url, "suite": "foldoc", "split": "easy", "limit": 3, "max_steps": 5}
    harness.run(PLANNER, out="clean", **flags)
    needed = vendor.bill.pop("calls")
    assert needed == 3 + sum(game.moves for game in episodes("clean"))
    vendor.fault = lambda number, _: "quota" if number == needed + 9 else None
    assert not harness.run(PLANNER, **flags).complete
    assert harness.run(PLANNER, **flags).complete
    assert games("runs") == games("clean") and vendor.bill["calls"] == needed


def test_entry_points_add_providers_and_players(vendor, cli, monkeypatch, tmp_path):
    for name in ("my_provider.py", "planner.py"):
        shutil.copy(ROOT / "examples" / name, name)
    (info := Path("mine-1.2.dist-info")).mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1.2\n")
    (info / "entry_points.txt").write_text(
        "[harness.providers]\nmine = my_provider:MyProvider\nazure = my_provider:MyProvider\n"
        "[harness.players]\nplanner = planner:Planner\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    assert play("planner/mine/m", vendor).results[0].model == "planner/mine/m"
    assert (
        json.loads(next(Path("runs").glob("*/run.json")).read_text())["player"]["revision"]
        == "mine 1.2, mine 1.2"
    )
    assert look_up("azure/m").provider.__name__ == "Azure"
    listing = cli("provider list").out
    assert "MY_API_KEY (set)" in listing and "planner" in listing and "my-secret-key" not in listing


def player_file(body):
    Path("p.py").write_text(
        f"from harness import Player\nclass P(Player):\n    def choose(self, turn):\n        {body}\n"
    )
    return "run --model p.py:P --suite foldoc --split easy --limit 2"


def test_edited_code_is_a_new_run(cli):
    cli(player_file("return turn.links[0]"))
    assert "weights or code" in cli(player_file("return turn.links[-1]")).err


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("return turn.target", "not on offer"),
        ("return turn.game", "sees_graph"),
        ("return turn.ask('Hello')", "Name one after it"),
        ("return (", "does not load"),
        ("return turn.links[4000]", "IndexError at p.py, line 4"),
        ("return None\n    def __init__(self): pass", "needs __init__(self, options)"),
    ],
)
def test_a_players_mistake_is_named_and_scores_nothing(body, words, cli):
    printed = cli(player_file(body))
    assert printed.status == 2 and words in printed.err
    assert not list(Path().glob("runs/*"))


def test_an_edited_neighbour_is_a_new_run(cli):
    command = player_file("import json, p_helper; return turn.links[0]")
    Path("p_helper.py").write_text("from p_other import *")
    for value in "12":
        Path("p_other.py").write_text(f"value = {value}")
        assert cli(command).status == 0
    assert len(list(Path("runs").iterdir())) == 2


def test_calls_at_once_in_one_step_are_each_billed_once(vendor):
    Path("voter.py").write_text("""
import asyncio, harness
class Voter(harness.Player):
    async def choose(self, turn):
        return min(await asyncio.gather(*(turn.pick("Which?", turn.links) for _ in range(5))))
""")
    summary = play("voter.py:Voter/openai/gpt-5-mini", vendor)
    assert summary.spend.usage == billed(vendor)
    assert {len(step.replies) for game in episodes("runs") for step in game.steps} == {5}


def test_a_reply_that_the_provider_spoiled_is_retried(vendor):
    play(MINE, vendor, out="clean")
    vendor.fault = lambda number, _: "spoiled" if number % 5 else None
    play(MINE, vendor, concurrency=1)
    assert games("runs") == games("clean")


def test_an_option_is_hashed_unless_it_is_a_key(vendor):
    for word in ("a", "b"):
        body = json.dumps({"stop_token": word, "litellm": {"api_key": "hunter2hunter2"}})
        play(f"vllm/qwen?extra_body={body}", vendor)
    assert vendor.requests[-1]["litellm"] == {"api_key": "hunter2hunter2"}
    written = [str(path) + path.read_text() for path in Path("runs").glob("*/run.json")]
    assert len(written) == 2 and "hunter2" not in "".join(written)
