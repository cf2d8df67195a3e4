"""`harness view` on real runs: what it serves, and the page in a real browser."""

import json
import re
import shlex
import shutil
import subprocess
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from harness.publishing.live import site
from harness.publishing.live.server import Server
from harness.store import lines
from tests.conftest import HARNESS, ROOT, needs_posix
from tests.support.boards import MARKUP, RULES, contents, copies, played, rows_of, run_of  # noqa: F401
from tests.support.browser import CHROMIUM, address
from tests.support.making import episodes, make_suite
from tests.support.vendor import KEY, error

RUN = "run --model gpt-5-mini --suite foldoc --split hard --limit 3 --max-steps 8 --concurrency 1"
PRICED = RUN.replace("gpt-5-mini", "'gpt-5-mini?price_input=0&price_output=1e4'")  # 30 cents a call


@pytest.fixture(autouse=True)
def no_rest(monkeypatch):
    monkeypatch.setattr(site, "REST", 0)


@contextmanager
def viewing(path="runs"):
    with Server(site.Site(path), 0) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def get(server, path, **headers):
    connection = HTTPConnection(*server.server_address)
    connection.request("GET", path, headers=headers)
    response = connection.getresponse()
    return response.status, response.read().decode()


def runs_on(server):
    return json.loads(get(server, "/live/state.json")[1])["runs"]


def fail_from(vendor, number, fault="bad_key"):
    vendor.fault = lambda n, _: fault if n >= number else None


def test_its_rows_are_those_that_publishing_gives(cli, copies):  # noqa: F811
    cli("run --model random --suite ring --seed 1", *RULES)
    shutil.copytree("probes", "runs", dirs_exist_ok=True)
    shutil.copytree(run_of("oracle"), "runs/a copy")
    cli("leaderboard runs --out board")
    with viewing() as server:
        assert get(server, "/leaderboard.csv")[1] == Path("board/leaderboard.csv").read_bytes().decode()


def test_the_spend_is_the_vendors_bill_at_every_stage(cli, vendor):
    cli(f"{PRICED} --max-cost 1")
    with viewing() as server:
        for cap in (1, 4, 100):
            cli(f"{PRICED} --max-cost {cap}")
            [run] = runs_on(server)
            assert run["tokens"] == vendor.bill["input"] + vendor.bill["output"]
            assert run["cost"] == pytest.approx(0.3 * vendor.bill["calls"])
            assert run["done"] == len(episodes("runs"))
            assert ("is spent" in run["stop"]) == (run["state"] == "stopped") == (cap < 100)
            pending = json.loads(get(server, f"/live/pending.json?run={run['id']}")[1])["games"]
            assert all(game["cost"] == pytest.approx(0.3 * game["moves"]) for game in pending)


def test_a_new_price_a_wider_plan_and_a_new_run_are_noticed(cli, vendor):
    cli(RUN)
    with viewing() as server:
        runs_on(server)
        cli(PRICED)
        assert runs_on(server)[0]["cost"] == pytest.approx(0.3 * vendor.bill["calls"])
        cli(f"{PRICED} --trials 2")
        cli(RUN.replace("gpt-5-mini", "oracle"))
        assert [(run["done"], run["size"]) for run in runs_on(server)] == [(6, 6), (3, 3)]


def test_a_look_reads_only_what_is_new(cli, monkeypatch):
    cli("run --model random --suite foldoc --split easy --limit 5")
    path = next(Path("runs").glob("*/episodes.jsonl"))
    whole = path.read_bytes()
    path.write_bytes(whole[:-100])  # The last line is still being written.
    with viewing() as server:
        assert runs_on(server)[0]["done"] == 4
        parsed, parse = [], lines.parse
        monkeypatch.setattr(lines, "parse", lambda *given: parsed.append(given) or parse(*given))
        with path.open("ab") as file:
            file.write(whole[-100:])
        assert runs_on(server)[0]["done"] == 5
        assert get(server, "/")[0] == 200
        assert len(parsed) == 1


def test_it_changes_nothing_calls_nobody_and_shows_no_secret(cli, vendor):
    message = f"{KEY} is no key of http://10.1.2.3:8000/v1"
    vendor.fault = lambda number, _: error(401, message) if number >= 12 else None
    cli(RUN.replace("gpt-5-mini", "vllm/qwen"), "--base-url", vendor.url)
    before, calls = contents("."), len(vendor.requests)
    with viewing() as server:
        [run] = runs_on(server)
        game = f"/live/game.json?run={run['id']}&split=hard&task=hard-001&trial=0"
        paths = ["/", "/leaderboard.json", "/live/state.json", f"/live/pending.json?run={run['id']}", game]
        served = [get(server, path) for path in paths]
    assert {status for status, _ in served} == {200}
    assert "is no key of [private]" in served[-1][1]
    for private in (KEY, "10.1.2.3", vendor.root.removeprefix("http://"), str(Path.cwd())):
        assert not any(private in text for _, text in served)
    assert (contents("."), len(vendor.requests)) == (before, calls)


def test_it_serves_nothing_else_and_to_no_other_site(cli):
    cli("run --model oracle --suite foldoc --split easy --limit 1")
    with viewing() as server:
        assert server.server_address[0] == "127.0.0.1"
        [run], folder = runs_on(server), run_of("oracle").name
        for path in (
            f"/{folder}/run.json",
            f"/replays/../{folder}/run.json",
            "/README.md",
            "/replays/",
            "/live/pending.json",
            f"/live/game.json?run={run['id']}&split=easy&task=easy-001&trial=0",
            f"/live/game.json?run={run['id']}&split=easy&task=easy-000&trial=x",
        ):
            assert get(server, path)[0] == 404, path
        assert get(server, "/", Host="another.example")[0] == 403
        assert get(server, "/", Host="localhost:8000")[0] == 200


def test_a_fault_of_the_server_is_not_called_a_wrong_address(copies, monkeypatch):  # noqa: F811
    monkeypatch.setattr(site, "leaderboard_of", lambda *_: {}["missing"])
    with viewing() as server:
        assert get(server, "/")[0] == 500


def test_a_damaged_run_hides_no_other(copies):  # noqa: F811
    (run_of("oracle") / "episodes.jsonl").write_text("{}\n")
    (run_of("random") / "run.json").write_text("{")
    with viewing() as server:
        state = json.loads(get(server, "/live/state.json")[1])
    assert "run.json" in state["problems"][0]
    assert [(run["done"], "line 1" in run["problem"]) for run in state["runs"]].count((12, False)) == 2
    assert "line 1" in next(run["problem"] for run in state["runs"] if run["label"] == "oracle")


def test_a_run_of_the_first_format_opens():
    with viewing(str(ROOT / "tests/fixtures/format-1/hosted/paused")) as server:
        run = next(run for run in runs_on(server) if run["unit"] == "game" and run["done"] < run["size"])
        assert json.loads(get(server, f"/live/pending.json?run={run['id']}")[1])["begun"] > 0
        assert get(server, "/")[0] == 200


def test_mistakes_name_the_fix(cli, copies):  # noqa: F811
    assert "Open its index.html" in cli("view site").err
    with viewing() as server:
        assert "Give another --port" in cli("view runs --port", server.server_address[1]).err


@needs_posix
def test_the_command_prints_its_address_and_ends_quietly(copies):  # noqa: F811
    with subprocess.Popen([*HARNESS, "view", "runs:oracle"], stdout=subprocess.PIPE, text=True) as viewer:
        try:
            connection = HTTPConnection(viewer.stdout.readline().split("/")[2])
            connection.request("GET", "/live/state.json")
            assert [run["label"] for run in json.load(connection.getresponse())["runs"]] == ["oracle"]
        finally:
            viewer.terminate()
    assert viewer.returncode == 0


@pytest.fixture
def browser(vendor):
    """The vendor starts first, since Playwright takes this thread's event loop."""
    if not CHROMIUM:
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    """A phone, whose waits are a tenth as long. Any error in the script fails the test."""
    page, faults = browser.new_page(viewport={"width": 390, "height": 500}), []
    page.add_init_script("const wait = setTimeout; window.setTimeout = (f, ms) => wait(f, ms / 10)")
    page.on("pageerror", lambda fault: faults.append(fault))
    yield page
    page.close()
    assert not faults


class Gate:
    """Plays a run in another process, and holds back each call beyond the number that is let through."""

    def __init__(self, vendor):
        self._changed, self._most, self._fault = threading.Condition(), 0, lambda: None
        vendor.fault = self._wait

    def _wait(self, number, _):
        with self._changed:
            self._changed.wait_for(lambda: number <= self._most, 100)
            return self._fault()

    def let(self, most, fault=lambda: None):
        with self._changed:
            self._most, self._fault = most, fault
            self._changed.notify_all()


@contextmanager
def started(command):
    with subprocess.Popen([*HARNESS, *shlex.split(command)]) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def playing(vendor):
    gate = Gate(vendor)
    with started(PRICED):
        try:
            vendor.wait_for(1)
            yield gate
        finally:
            gate.let(10_000)


def test_a_reader_follows_a_game_to_its_end_and_keeps_their_place(page, vendor):
    with playing(vendor) as gate, viewing() as server:
        gate.let(3)
        page.goto(server.url)
        expect(page.locator(".run")).to_contain_text("running")
        page.locator(".run a").click()
        expect(page.locator("#view td.steps")).to_have_text("3")
        page.locator("#find").press_sequentially("hrd")
        page.keyboard.press("ArrowLeft")
        page.keyboard.press("ArrowLeft")
        gate.let(4)
        expect(page.locator("#view .run")).to_contain_text("cost $1.20")
        page.keyboard.type("a")
        expect(page.locator("#find")).to_have_value("hard")

        page.get_by_role("link", name="hard-000").click()
        page.locator("#step-2 summary").click()
        page.locator("#step-2").evaluate("step => step.scrollIntoView()")
        top = page.locator("#step-2").bounding_box()["y"]
        gate.let(6)
        expect(page.locator(".replay details")).to_have_count(7)
        expect(page.locator("#step-7 .title")).to_have_text("Waiting for the reply")
        assert page.locator("#step-2").bounding_box()["y"] == pytest.approx(top, abs=1)
        expect(page.locator("#step-2 summary")).to_be_focused()

        gate.let(9)
        expect(page.locator("#view .numbers")).to_contain_text("Out of steps")
        assert page.locator("#step-2").bounding_box()["y"] == pytest.approx(top, abs=1)
        assert page.locator(".replay .title").all_text_contents() == list(episodes("runs")[0].path)
        expect(page.locator("#step-2 .links .chosen")).to_have_text(
            f"{episodes('runs')[0].steps[1].choice}{episodes('runs')[0].path[2]}"
        )
        assert page.evaluate("document.documentElement.scrollWidth") == 390

        page.locator(".crumbs").get_by_role("link", name="gpt-5-mini").click()
        expect(page.locator("#view .lede")).to_have_text("hard: 2 pending")
        gate.let(10_000)
        expect(page.locator("#view .games tbody tr")).to_have_count(3)


def test_a_run_that_fails_says_why_and_the_table_stays_put(page, vendor):
    with playing(vendor) as gate, viewing() as server:
        gate.let(10)
        page.goto(server.url)
        expect(page.locator(".run")).to_contain_text("1 of 3 games finished")
        table = page.locator(".standings").first
        table.evaluate("table => table.scrollIntoView()")
        top = table.bounding_box()["y"]
        vendor.wait_for(11)
        gate.let(10_000, lambda: error(401, f"Unknown: {KEY}"))
        expect(page.locator(".run .tag")).to_have_text("stopped")
        assert table.bounding_box()["y"] == pytest.approx(top, abs=1)
        expect(page.locator(".run .trouble")).to_contain_text("Unknown: [key]")
        page.locator(".run a").click()
        page.get_by_role("link", name="hard-001").click()
        expect(page.locator("#view > .trouble")).to_contain_text("This game's last error")
        expect(page.locator(".replay details")).to_have_count(3)
    expect(page.locator("#lost")).to_contain_text("harness view does not answer")


@pytest.mark.slow
def test_a_running_game_has_the_time_left_and_the_estimated_spend(page, vendor):
    with playing(vendor) as gate, viewing() as server:
        page.goto(server.url)
        expect(page.locator(".run")).to_contain_text("The time left is known once another game ends")
        gate.let(12)  # one game of 8 steps, and half of the next
        page.locator(".run a").click()
        page.get_by_role("link", name="hard-001").click()
        expect(page.locator("#step-5 .title")).to_have_text("Waiting for the reply")
        card = page.locator("#view .run")
        expect(card).to_contain_text(
            re.compile(r"About \d+ minutes? left. The whole run may cost about \$7.20")
        )
        expect(card).not_to_contain_text("won")


@pytest.mark.slow
def test_the_viewer_waits_for_a_run_and_sees_that_it_was_killed(page, vendor):
    vendor.fault = lambda number, _: "hang" if number > 2 else None
    with viewing() as server:
        page.goto(server.url)
        expect(page.locator("#runs")).to_contain_text("Waiting for the first run")
        with started(RUN):
            vendor.wait_for(3)
            expect(page.locator(".run .tag")).to_have_text("running")
            expect(page.locator(".resume")).to_have_count(0)
        expect(page.locator(".run .tag")).to_have_text("stopped")
        assert shlex.split(page.locator(".resume code").inner_text()) == [
            "harness",
            "resume",
            str(run_of("gpt")),
        ]


@pytest.mark.slow
def test_one_model_stops_while_another_plays_on(page, vendor):
    def fault(number, _):
        return "quota" if "claude" in vendor.requests[number - 1]["model"] else "hang"

    vendor.fault = fault
    with started(f"{RUN} --model claude-haiku-4-5"), viewing() as server:
        vendor.wait_for(2)
        page.goto(server.url)
        stopped, going = (page.locator(".run", has_text=name) for name in ("claude", "gpt-5-mini"))
        expect(stopped.locator(".tag")).to_have_text("stopped")
        expect(stopped.locator(".trouble")).to_contain_text("quota")
        expect(stopped.locator(".resume")).to_contain_text("harness resume")
        expect(going.locator(".tag")).to_have_text("running")
        expect(going.locator(".trouble, .resume")).to_have_count(0)


@pytest.mark.slow
def test_a_batch_is_waited_for_and_needs_a_command_to_collect_it(page, vendor):
    vendor.batches.is_held = lambda batch: True
    with viewing() as server:
        with started(f"{RUN} --batch"):
            vendor.wait_for(3)
            page.goto(server.url)
            expect(page.locator(".run .tag")).to_have_text("waiting for a batch")
            expect(page.locator(".resume")).to_have_count(0)
        expect(page.locator(".resume")).to_contain_text("harness resume")
        expect(page.locator(".run .tag")).to_have_text("waiting for a batch")


def test_a_blocked_game_is_pending_or_else_lost_with_its_cause(page, vendor, cli, copies):  # noqa: F811
    vendor.fault = lambda _, prompt: (
        error(400, "The prompt was flagged.") if "Target page: Page 5\n" in prompt else None
    )
    for out, flags in (("open", []), ("counted", ["--count-blocked"])):
        cli("run --model gpt-5-mini --suite ring --out", out, *RULES, *flags)
        cli("leaderboard --partial --out", f"{out}-site", out)
    page.goto(address("open-site"))
    wins = sum(game.won for game in episodes("open"))
    bounds = f"{100 * wins / 12:.1f}–{(wins + 1) / 12:.1%}".replace("100.0", "100")
    expect(page.locator(".score")).to_have_text(f"{bounds} 1 pending")
    expect(page.locator(".part")).to_contain_text("Not ranked")

    page.goto(address("counted-site"))
    page.get_by_text("More figures").click()
    expect(page.get_by_role("button", name="Blocked")).to_be_visible()
    for name in ("gpt-5-mini", "easy-002"):
        page.get_by_role("link", name=name, exact=True).click()
    expect(page.locator(".story")).to_contain_text("The vendor's filter blocked the prompt.")


def test_puzzles_alone_show_their_progress_and_then_their_table(page, vendor, cli):
    command = "puzzles --model gpt-5-mini --suite foldoc --size 3 --concurrency 1"
    fail_from(vendor, 4, "quota")
    cli(command)
    with viewing() as server:
        page.goto(server.url)
        expect(page.locator(".run")).to_contain_text("of 3 puzzles finished")
        fail_from(vendor, 10_000)
        cli(command)
        expect(page.locator(".standings")).to_contain_text("gpt-5-mini")


def test_without_the_graph_a_pending_game_shows_its_replies(page, vendor, cli):
    make_suite("s", {MARKUP: ["B"], "B": ["C"]}, [(MARKUP, "C")])
    fail_from(vendor, 2)
    cli("run --model gpt-5-mini --suite s")
    shutil.rmtree("s")
    with viewing() as server:
        page.goto(server.url)
        page.locator(".run a").click()
        page.get_by_role("link", name="easy-000").click()
        expect(page.locator("#view h1")).to_contain_text(MARKUP)
        expect(page.locator(".replies")).to_contain_text("is not on this machine")
        expect(page.locator(".replies pre").last).to_have_text('{"link": "1"}')
