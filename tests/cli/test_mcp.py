"""`harness mcp`, played by the SDK's own client."""

import asyncio
import csv
import errno
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import httpx2
import pytest

import harness
from harness.engine.open_run import OpenRun
from harness.engine.outside import OutsideRun, agent
from harness.engine.planning import plan_runs
from harness.graph import Distances
from harness.leaderboard.groups import WHY_APART
from harness.work.games import GamesSpec
from tests.conftest import HARNESS, needs_posix
from tests.support.making import episodes, make_suite

pytest.importorskip("mcp.server.mcpserver")

from mcp import Client, StdioServerParameters

from harness.engine.mcp_server import server_of

LINKS = {
    "Start": ["Apple", "Back", "São Paulo", "null"],
    "São Paulo": ["Start", "Goal"],
    "Apple": ["Start"],
    "Back": ["Start", "Back room"],
    "null": ["Start", "1984"],
    "1984": ["Start"],
    "Goal": ["Start"],
}


@pytest.fixture
def suite():
    return make_suite("s", LINKS, [("Start", "Goal"), ("Apple", "Goal"), ("null", "Goal")])


class Agent:
    """A client that keeps the text of its last result."""

    def __init__(self, client):
        self.client = client

    async def call(self, tool, game=None, link=None, is_error=False):
        given = {name: value for name, value in {"game": game, "link": link}.items() if value is not None}
        result = await self.client.call_tool(tool, given)
        self.text = result.content[0].text
        assert result.is_error == is_error, self.text
        return result.structured_content

    async def walk(self, game, *links):
        return [await self.call("follow", game, link) for link in links][-1]

    async def finish(self, seen, choose):
        while seen["outcome"] is None:
            seen = await self.call("follow", seen["game"], choose(seen))
        return seen


def play(script, name="bot", **given):
    """Run a script against a server in this process, which then stops."""
    [planned], _ = plan_runs([(agent(name), GamesSpec.of({"suite": "s"} | given))])
    run = OpenRun(planned)

    async def connect():
        async with Client(server_of(OutsideRun(run))) as client:
            return await script(Agent(client))

    try:
        return asyncio.run(connect())
    finally:
        run.close("", compact=True)


def nearest(suite):
    distances, page = Distances(suite.graph), suite.graph.page

    def choose(seen):
        to_target = distances.to(page(seen["target"]))
        closer = to_target[page(seen["page"])] - 1
        return next(link for link in seen["links"] if to_target[page(link)] == closer)

    return choose


def all_games(choose):
    async def script(bot):
        while (seen := await bot.call("next_game"))["game"]:
            await bot.finish(seen, choose)

    return script


@pytest.mark.parametrize(
    ("rules", "added"), [({}, set()), ({"back": True}, {"back"}), ({"peeks": 1}, {"peek"})]
)
def test_the_tools_are_those_of_the_rules(suite, rules, added):
    tools = play(lambda bot: bot.client.list_tools(), **rules).tools
    assert {tool.name for tool in tools} == {"next_game", "follow", "give_up"} | added
    assert all(tool.description and "steps_left" in tool.output_schema["properties"] for tool in tools)


def test_a_result_has_the_position_and_nothing_of_the_task(suite):
    async def script(bot):
        seen = await bot.call("next_game")
        assert (seen["page"], seen["target"], seen["steps_left"]) == ("Start", "Goal", 30)
        assert sorted(seen["links"]) == LINKS["Start"]
        assert all(f"- {link}\n" in bot.text for link in seen["links"]) and seen["game"] in bot.text
        assert not re.search("easy|distance|shortest", bot.text + json.dumps(seen))
        seen = await bot.walk(seen["game"], "null", 1984, "Start", "são paulo", "Goal")
        assert seen["visited"] == ["Start", "null", "1984", "Start", "São Paulo", "Goal"]
        assert (seen["outcome"], seen["steps_left"], seen["links"]) == ("reached", 25, [])

    play(script)
    [game] = episodes("runs")
    assert (game.usage.input, game.usage.output, game.cost_usd, game.lost_calls) == (None, None, None, 0)


def test_a_wrong_link_uses_up_a_re_ask_that_no_new_server_gives_back(suite, cli):
    async def first(bot):
        game = (await bot.call("next_game"))["game"]
        for link in ("Goal", ""):
            await bot.call("follow", game, link, is_error=True)
        await bot.walk(game, "Apple")
        await bot.call("follow", game, "x" * 100_000, is_error=True)
        assert "2 tries left" in bot.text and "- Start\n" in bot.text
        await bot.call("follow", game, "Goal", is_error=True)
        return game

    async def second(bot):
        assert (await bot.call("follow", game, "Goal", is_error=True))["outcome"] == "no_answer"
        assert (await bot.call("next_game"))["game"] is None

    game = play(first, limit=1)
    assert json.loads(cli("show runs --json").out)["path"] == ["Start", "Apple"]
    play(second, limit=1)
    [stored] = episodes("runs")
    assert [[call.purpose for call in step.calls] for step in stored.steps] == [
        ["pick", "re-ask", "re-ask"]
    ] * 2
    assert cli("verify runs").status == 0


def test_a_call_that_names_no_open_game_costs_nothing(suite):
    async def script(bot):
        over, game = [(await bot.call("next_game"))["game"] for _ in range(2)]
        assert (await bot.call("give_up", over))["outcome"] == "gave_up"
        for handle, cause in ((over, "is over"), ("nope", "no such game")):
            await bot.call("follow", handle, "Start", is_error=True)
            assert cause in bot.text and game in bot.text
        await bot.call("follow", game, is_error=True)
        assert "link" in bot.text
        await bot.call("back", game, is_error=True)
        await bot.walk(game, "Start", "São Paulo", "Goal")

    play(script)
    assert [(game.outcome, len(game.replies)) for game in episodes("runs")] == [
        ("gave_up", 1),
        ("reached", 3),
    ]


def test_going_back_and_peeking_resume_and_verify(suite, cli):
    async def first(bot):
        game = (await bot.call("next_game"))["game"]
        await bot.call("back", game, is_error=True)
        assert (await bot.walk(game, "Back"))["back_to"] == "Start"
        await bot.walk(game, "Start")
        assert (await bot.call("back", game))["page"] == "Back"
        assert (await bot.call("back", game))["page"] == "Start"
        await bot.call("peek", game, "Goal", is_error=True)
        return await bot.call("peek", game, "São Paulo")

    async def second(bot):
        assert await bot.call("next_game") == seen
        await bot.call("peek", seen["game"], "Apple", is_error=True)
        await bot.walk(seen["game"], "São Paulo", "Goal")

    rules = {"back": True, "peeks": 1, "limit": 1}
    seen = play(first, **rules)
    assert (seen["peeked"], seen["peeks_left"]) == ({"São Paulo": ["Start", "Goal"]}, 0)
    assert json.loads(cli("show runs --json").out)["path"] == seen["visited"]
    play(second, **rules)
    [game] = episodes("runs")
    assert [step.kind for step in game.steps] == ["link", "link", "back", "back", "link", "link"]
    assert cli("verify runs").status == 0


@pytest.mark.parametrize(
    ("rules", "path", "outcome"),
    [
        ({"max_steps": 1}, ["Apple"], "step_limit"),
        ({"stop_on_loop": True}, ["Apple", "Start"] * 2, "loop"),
        ({"max_visits": 1}, ["Apple"], "dead_end"),
    ],
)
def test_the_rules_end_a_game(suite, cli, rules, path, outcome):
    async def script(bot):
        return await bot.walk((await bot.call("next_game"))["game"], *path)

    assert play(script, limit=1, **rules)["outcome"] == outcome
    assert cli("verify runs").status == 0


def test_the_text_of_a_page_is_shown(cli):
    async def script(bot):
        seen = await bot.call("next_game")
        assert 0 < len(seen["text"]) <= 80 and seen["text"] in bot.text
        await bot.call("give_up", seen["game"])

    play(script, suite="foldoc", split="easy", limit=1, text=80)
    assert cli("verify runs").status == 0


def test_an_invented_map_is_enough_to_win_and_no_real_title_gets_out(suite, cli):
    said = []

    async def first(bot):
        seen = await bot.call("next_game")
        [last] = seen["backlinks"]
        assert seen["target"] in seen["map"][last] and f"{last} -> " in bot.text
        said.extend([await bot.call("follow", seen["game"], "São Paulo", is_error=True), bot.text])
        said.extend([await bot.call("peek", seen["game"], last), bot.text])
        return await bot.walk(seen["game"], last)

    async def second(bot):
        assert await bot.call("next_game") == seen
        said.extend([seen, bot.text, await bot.walk(seen["game"], seen["target"]), bot.text])

    rules = {"titles": "invented", "map": 5, "backlinks": 3, "back": True, "peeks": 1, "limit": 1}
    seen = play(first, **rules)
    assert json.loads(cli("show runs --json").out)["path"] == ["Start", "São Paulo"]
    play(second, **rules)
    assert not re.search("Start|Apple|Paulo|Goal", str(said))
    assert [game.path for game in episodes("runs")] == [("Start", "São Paulo", "Goal")]
    assert cli("verify runs").status == 0


def test_games_that_are_left_open_stay_pending_and_come_back_first(suite, cli):
    async def first(bot):
        won, looked_at, begun = [(await bot.call("next_game"))["game"] for _ in range(3)]
        await bot.walk(won, "São Paulo", "Goal")
        await bot.walk(begun, "Start")
        last = await bot.call("next_game")
        assert (last["game"], last["unfinished"]) == (None, [looked_at, begun])
        assert "Current page: Apple" in bot.text

    async def second(bot):
        return [(await bot.call("next_game"))["visited"] for _ in range(3)]

    play(first)
    assert play(second) == [["null", "Start"], ["Apple"], []]
    [row] = harness.load("runs").results.to_pylist()
    assert (row["success_rate"], row["pending"]) == (None, 2)
    assert cli("leaderboard runs --out site").status != 0


def test_a_last_move_whose_record_was_never_written_counts(suite):
    play(all_games(nearest(suite)), limit=1)
    before = episodes("runs")
    next(Path("runs").glob("*/episodes.jsonl")).write_text("")
    assert play(lambda bot: bot.call("next_game"), limit=1)["game"] is None
    assert episodes("runs") == before


def test_a_full_disk_is_named_and_loses_no_move(suite, monkeypatch):
    def fail(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    async def script(bot):
        game = (await bot.call("next_game"))["game"]
        await bot.walk(game, "São Paulo")
        for writes in ("harness.calls.journal.Journal.sending", "harness.store.writer.Writer.add"):
            with monkeypatch.context() as patch:
                patch.setattr(writes, fail)
                await bot.call("follow", game, "Goal", is_error=True)
                assert "No space left" in bot.text

    play(script)
    play(lambda bot: bot.call("next_game"))
    assert [game.path for game in episodes("runs")] == [("Start", "São Paulo", "Goal")]


@pytest.mark.slow
def test_agents_are_ranked_apart_and_marked_in_every_view(suite, cli):
    play(all_games(nearest(suite)), "good")
    play(all_games(lambda seen: seen["links"][0]), "poor one")
    cli("run -m random --suite s")
    printed = cli("leaderboard runs --out site").out
    models, agents = json.loads(Path("site/leaderboard.json").read_text())["boards"]
    assert (models["agents"], [row["model"] for row in models["rows"]]) == (False, ["random"])
    assert (agents["agents"], [row["model"] for row in agents["rows"]]) == (
        True,
        ["agent/good", "agent/poor one"],
    )
    assert (models["rows"][0]["rank"], agents["rows"][0]["lead"]["over"]) == (1, "agent/poor one")
    assert (agents["rows"][0]["tokens_per_step"], agents["rows"][0]["cost_usd"]) == (None, None)

    for text in (printed, *(Path("site", name).read_text() for name in ("leaderboard.md", "index.html"))):
        assert "s (outside agents)" in text and "may have tools" in text
    assert "s (outside agents), easy" in Path("site/README.md").read_text()
    kinds = {"random": "baseline", "agent/good": "agent", "agent/poor one": "agent"}
    for rows in (
        csv.DictReader(Path("site/leaderboard.csv").read_text().splitlines()),
        harness.load("site").results.to_pylist(),
    ):
        assert {row["model"]: row["kind"] for row in rows} == kinds
    first, second = harness.load("site").latex().split(r"\begin{table}")[1:]
    assert "agent" not in first and "random" not in second and WHY_APART in second
    assert WHY_APART in harness.compare("site:agent/good", "site:random").notes

    assert cli("verify site --suite s").status == 0
    board = Path("site/leaderboard.json")
    board.write_text(board.read_text().replace('"agents": true', '"agents": false'))
    assert cli("verify site --suite s").status == 1


def test_a_rules_effect_on_agents_is_not_pooled_with_its_effect_on_others(suite, cli):
    for steps in (1, 30):
        play(all_games(nearest(suite)), max_steps=steps)
        cli("run -m oracle --suite s --max-steps", steps)
    effects = harness.load("runs").effects.to_pylist()
    assert [(each["suite"], each["models"]) for each in effects] == [("s", 1), ("s (outside agents)", 1)]


@pytest.mark.parametrize("name", ["", "a?b=c", "a:b", " a", "x" * 61])
def test_a_bad_name_is_refused(cli, name):
    printed = cli("mcp --suite foldoc --name", name)
    assert (printed.status, printed.out) == (2, "") and "Bad --name" in printed.err


@asynccontextmanager
async def over_stdio(*flags, **options):
    """A server that the client starts. It leaves its process id in the file `pid`."""
    start = "import os, harness.cli; open('pid', 'w').write(str(os.getpid())); harness.cli.main()"
    command = StdioServerParameters(
        command=sys.executable, args=["-c", start, "mcp", *flags], env=dict(os.environ)
    )
    async with Client(command, **options) as client:
        yield Agent(client)


@contextmanager
def over_http(*flags):
    with subprocess.Popen([*HARNESS, "mcp", "--port=0", *flags], stderr=subprocess.PIPE, text=True) as server:
        try:
            found = (re.search(r"http://127\.0\.0\.1:\d+/mcp", line) for line in server.stderr)
            yield next(filter(None, found))[0]
        finally:
            server.terminate()
        assert "Traceback" not in server.communicate(timeout=60)[1]


@needs_posix
@pytest.mark.slow
def test_20_games_across_a_kill_and_32_at_once_stand_beside_a_model(foldoc, vendor, cli):
    choose, flags = nearest(foldoc), ("--suite=foldoc", "--split=easy")

    async def across_a_kill():
        async with over_stdio("--name=stdio", "--limit=20", *flags) as bot:
            for _ in range(7):
                await bot.finish(await bot.call("next_game"), choose)
            begun = [await bot.call("next_game") for _ in range(3)]
            begun = [await bot.walk(seen["game"], choose(seen)) for seen in begun]
            os.kill(int(Path("pid").read_text()), signal.SIGKILL)
        async with over_stdio("--name=stdio", "--limit=20", *flags, mode="legacy") as bot:
            for seen in begun:
                assert await bot.call("next_game") == seen
                await bot.finish(seen, choose)
            await all_games(choose)(bot)

    async def one_of_many(url, everyone):
        async with Client(url) as client:
            bot = Agent(client)
            seen = await bot.call("next_game")
            await everyone.wait()
            return (await bot.finish(seen, choose))["game"]

    async def at_once(url):
        everyone = asyncio.Barrier(32)
        return await asyncio.gather(*(one_of_many(url, everyone) for _ in range(32)))

    asyncio.run(across_a_kill())
    with over_http("--name=http", "--limit=32", *flags) as url:
        assert len(set(asyncio.run(at_once(url)))) == 32
    for name, games in (("stdio", 20), ("http", 32)):
        stored = episodes(next(Path("runs").glob(f"agent-{name}-*")))
        assert [game.spl for game in stored] == [1] * games

    assert cli("run -m gpt-6-luna --limit 20", *flags).status == 0
    assert cli("verify runs").status == 0
    assert cli("leaderboard runs --limit 20 --out site").status == 0
    boards = json.loads(Path("site/leaderboard.json").read_text())["boards"]
    assert [[row["player"]["kind"] for row in board["rows"]] for board in boards] == [["llm"], ["agent"] * 2]
    assert cli("verify site").status == 0


@pytest.mark.slow
def test_http_refuses_a_foreign_host_or_origin_and_a_second_server(suite, cli):
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    with over_http("--name=bot", "--suite=s") as url, httpx2.Client(trust_env=False) as web:
        for headers, status in (
            ({}, 200),
            ({"Host": "example.invalid"}, 421),
            ({"Origin": "http://example.invalid"}, 403),
        ):
            accepted = {"Accept": "application/json, text/event-stream"}
            assert web.post(url, json=ping, headers=accepted | headers).status_code == status
        assert "Give another --port" in cli("mcp --name other --suite s --port", httpx2.URL(url).port).err
        assert "Another process is playing" in cli("mcp --name bot --suite s").err
    assert len(list(Path("runs").iterdir())) == 1


@needs_posix
@pytest.mark.parametrize("stop", [lambda server: server.stdin.close(), subprocess.Popen.terminate])
@pytest.mark.slow
def test_stdout_has_only_the_protocol_however_the_server_is_stopped(suite, stop):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*HARNESS, "mcp", "--name=bot", "--suite=s"], text=True, **pipes) as server:
        print('not JSON\n{"jsonrpc": "2.0", "id": 1, "method": "ping"}', file=server.stdin, flush=True)
        while json.loads(server.stdout.readline()).get("id") != 1:
            pass
        stop(server)
        assert server.wait(timeout=60) == 1
        assert server.stdout.read() == ""
        assert server.stderr.read().endswith("Games left: 3. The same command goes on from this step.\n")
