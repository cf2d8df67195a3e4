"""The site, from disk, in a real browser."""

import re
import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect

import harness
from harness.game.session import GiveUp
from harness.leaderboard import replays
from harness.leaderboard.formats import visible
from harness.records import SuiteInfo, Task
from harness.suites.suite import write_suite
from tests.conftest import ROOT
from tests.support.boards import MARKUP, MODEL, RULES, copies, played, rows_of, run_of  # noqa: F401
from tests.support.browser import PHONE, address, browser, names, needs_browser, row_of, tab  # noqa: F401
from tests.support.making import episodes, make_graph, make_suite

pytestmark = [needs_browser, pytest.mark.usefixtures("copies")]


@pytest.fixture
def page(tab):  # noqa: F811
    tab.goto(address("site"))
    return tab


def open_game(page, model, task):
    page.locator(".standings").get_by_role("link", name=model).first.click()
    page.get_by_role("link", name=task).first.click()
    expect(page.locator(".replay")).to_be_visible()


def test_a_phones_first_screen_has_the_game_a_real_race_and_success_beside_cost(page):
    page.set_viewport_size(PHONE)
    expect(page.locator("header .lede")).to_contain_text(re.compile("language models.*Wikipedia"))
    route = page.locator("#example .route")
    expect(route).to_be_in_viewport(ratio=1)
    assert len(page.loaded) == 3  # the page, and the list and the piece of that one race
    won = [list(game.path) for model in ("gpt", "openai") for game in episodes(run_of(model)) if game.won]
    shown = route.locator("bdi").all_text_contents()
    assert shown in won
    for heading in ("Success", "Cost /game"):
        expect(page.get_by_role("button", name=heading)).to_be_in_viewport(ratio=1)
    for cell in page.locator(".standings tbody tr:has(th)").first.locator("td:visible").all():
        expect(cell).to_be_in_viewport(ratio=0.99)
    page.get_by_role("link", name="Replay it").click()
    expect(page.locator(".replay .title")).to_have_text(shown)


def test_jargon_is_a_click_away_with_its_meaning_and_fits_a_wide_screen(page):
    assert not re.search(r"p [=<]|SPL|F1|#\d", page.locator("#home").inner_text())
    page.get_by_text("More figures").click()
    for word in ("SPL", "F1"):
        expect(page.locator(".key dt", has_text=word)).to_be_visible()
        expect(page.get_by_role("button", name=word)).to_be_visible()
    lead = next(row["lead"] for row in rows_of().values() if row["lead"])
    expect(page.locator(".key")).to_contain_text(f"p = {lead['p']:.3f} for the first two alone")
    assert page.locator(".standings").evaluate("frame => frame.scrollWidth <= frame.clientWidth")


def test_the_table_sorts_and_its_order_has_a_link(page):
    rates = {visible(name): row["success_rate"] for name, row in rows_of().items() if row["rank"]}
    assert names(page) == [*rates, "oracle"]
    page.get_by_role("button", name="Success").click()
    assert [rates[name] for name in names(page)[:-1]] == sorted(rates.values())
    page.get_by_role("button", name="Player").click()
    page.reload()
    assert names(page) == [*sorted(rates), "oracle"]

    page.get_by_text("More figures").click()
    page.get_by_role("button", name="Tokens /step").click()
    page.reload()
    assert names(page)[:2] == ["random", "gpt-5-mini"]
    expect(page.get_by_role("button", name="Tokens /step")).to_be_visible()
    expect(page.get_by_role("button", name="SPL")).to_be_hidden()


def test_the_page_opens_on_the_split_that_separates_the_players_and_keeps_the_one_chosen(page, cli):
    class Sprinter(harness.Player):
        def choose(self, turn):
            return turn.links[0] if turn.target == "C" or turn.page == "B" else GiveUp("gave_up")

    class Walker(harness.Player):
        def choose(self, turn):
            return turn.links[0]

    graph = make_graph("line/graph", {"A": ["B"], "B": ["C"], "C": ["D"]})
    splits = {
        split: [Task(id=f"{split}-{n}", source="A", target=target, shortest=steps) for n in range(8)]
        for split, target, steps in (("easy", "C", 2), ("medium", "D", 3), ("hard", "C", 2))
    }
    write_suite(Path("line"), SuiteInfo(name="line"), graph, splits)
    harness.run([Sprinter, Walker], suite="line", out="more", revision="1", progress=False)
    cli("leaderboard more --out new")
    page.set_viewport_size(PHONE)
    page.goto(address("new"))
    chosen, ranks = (
        page.locator("main:visible .tabs [aria-pressed=true]").first,
        page.locator("td.rank:visible"),
    )
    expect(chosen).to_have_text("medium")
    expect(ranks).to_have_text(["1", "2 no wins"])

    page.get_by_role("button", name="Success").click()
    assert "Sprinter" in names(page)[0]
    page.get_by_role("button", name="hard").click()
    expect(ranks).to_have_text(["1 shared"] * 2)
    row_of(page, "Walker").locator("a").click()
    expect(page.locator(".games a")).to_have_text([f"hard-{n}" for n in range(8)])
    page.get_by_role("link", name="Leaderboard").click()
    expect(page.locator("#home")).to_be_visible()
    expect(chosen).to_have_text("hard")


def test_the_one_plot_has_a_choice_of_axis_and_its_dots_lead_to_their_players(page):
    plot = page.locator("figure")
    expect(plot.locator(".tabs button")).to_have_text(["cost", "tokens", "loops", "knowledge"])
    plot.get_by_role("button", name="tokens").click()
    expect(plot.locator("circle")).to_have_count(3)  # `random` too, which takes none
    expect(plot.locator("text", has_text="<b>$x^$")).to_be_visible()
    plot.get_by_role("button", name="knowledge").click()
    page.reload()
    plot.locator("circle").click()
    expect(page.locator("#view h1")).to_have_text("gpt-5-mini")


def test_an_unknown_price_is_never_shown_as_free(page):
    expect(row_of(page, "openai-compatible").locator("td:visible").last).to_have_text("unknown")
    expect(row_of(page, "random").locator("td:visible").last).to_have_text("$0")
    expect(page.locator("figure circle")).to_have_count(2)
    expect(page.locator("figure")).to_contain_text("It leaves out 1 player for whom this figure is unknown")
    for _ in ("ascending", "descending"):
        page.get_by_role("button", name="Cost /game").click()
        assert names(page)[2].startswith(visible(MODEL))
    row_of(page, "openai-compatible").locator("a").click()
    expect(page.locator("td.cost")).to_have_text(["unknown"] * 12)
    page.locator(".games a").first.click()
    expect(page.locator(".numbers dd").last).to_have_text("unknown")


def test_the_site_works_under_a_sub_path(tab):  # noqa: F811
    shutil.copytree("site", "www/project/board")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory="www")) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/project/board/"
        tab.goto(url)
        tab.get_by_role("link", name="About this page").click()
        expect(tab.locator("#about h2")).to_be_in_viewport()
        files = tab.locator("#about a").evaluate_all("links => links.map((a) => a.href)")
        assert len(files) == 4 and all(tab.request.get(file).ok for file in files)
        tab.get_by_role("link", name="See where the others went").click()
        expect(tab.locator(".paths .path")).to_have_count(4)
        tab.get_by_role("link", name="Replay oracle").click()
        tab.reload()
        expect(tab.locator("#step-1 .chosen")).to_be_visible()
        server.shutdown()
    assert all(each.startswith(url) for each in [*files, *tab.loaded])


def test_a_task_leads_to_its_players_and_their_head_to_head(page):
    page.get_by_role("link", name="See where the others went").click()
    page.get_by_role("link", name="Compare random").click()
    expect(page.locator("select").first.locator(":checked")).to_have_text("random")
    rival = page.locator("select").last.locator(":checked").text_content()
    expect(page.locator(".games thead button")).to_have_text(["Task", "random", rival, "Race", "Shortest"])
    page.go_back()
    page.locator(".paths h3").get_by_role("link", name="random").click()
    expect(page.locator(".games tbody tr").first).to_be_in_viewport()
    expect(page.get_by_text("Versions")).to_be_hidden()


def test_a_search_takes_words_in_any_order_and_without_accents(page, cli):
    pairs = [("Björn Borg", "Tennis"), ("Bjørn Dæhlie", "Skiing")]
    make_suite("north", {source: [target] for source, target in pairs}, pairs)
    cli("run --model random --suite north --out north-runs")
    cli("leaderboard north-runs --out new")
    page.goto(address("new"))
    page.get_by_role("link", name="See the paths").click()
    for words, count in {"Bjorn": 2, "tennis  BJORN": 1, "tennis skiing": 0, "daehlie": 1, "ø": 2}.items():
        page.get_by_role("searchbox").fill(words)
        expect(page.locator(".games tbody tr")).to_have_count(count)


def test_a_replay_gives_pythons_cause_and_the_first_wrong_move(page, cli):
    cli("run --model random --suite foldoc --split easy --limit 60 --max-links 3 --max-steps 6 --out more")
    cli("leaderboard more --limit 60 --out new")
    games = {game.task_id: game for game in episodes("more")}
    assert {game.cause for game in games.values()} >= {"missed_target", "came_near", "never_near"}
    page.goto(address("new"))
    causes = page.evaluate("""async () => {
        const games = await gamesOn(DATA.groups[0].lines);
        const piece = await load(games[0].piece);
        return Object.fromEntries(games.map((game) => [game.task, causeOf(game, stopsOf(game, piece))]));
    }""")
    assert causes == {task: game.cause or "reached" for task, game in games.items()}

    game = next(game for game in games.values() if game.cause == "missed_target")
    wrong = next(n for n, step in enumerate(game.steps, 1) if step.distance != game.shortest - n)
    open_game(page, "random", game.task_id)
    expect(page.locator(".story dd").first).to_contain_text("The target was on offer")
    expect(page.locator(".story dd").last).to_contain_text(
        f"At step {wrong} it went from {game.path[wrong - 1]} to {game.path[wrong]},"
    )
    page.locator(".story dd a").first.click()
    expect(page.locator("details[open] .closer bdi")).to_have_text(game.target)


def test_a_copied_address_opens_at_the_step_that_was_opened_last(page, cli):
    cli("run --model random --suite foldoc --split hard --limit 1 --out more")
    cli("leaderboard more --limit 1 --out new")
    page.goto(address("new"))
    open_game(page, "random", "hard-000")
    page.locator("#step-22 summary").click()
    copied = page.url
    page.goto("about:blank")
    page.goto(copied)
    expect(page.locator("#step-22 .chosen")).to_be_in_viewport()


def test_a_models_games_can_be_filtered_and_sorted(page):
    games = episodes(run_of("gpt"))
    page.locator(".standings").get_by_role("link", name="gpt-5-mini").click()
    rows = page.locator(".games tbody tr")
    expect(rows).to_have_count(12)
    page.get_by_role("button", name="Steps").click()
    steps = rows.locator("td:nth-child(4)").all_text_contents()
    assert list(map(int, steps)) == sorted((game.moves for game in games), reverse=True)
    page.get_by_role("button", name="lost").click()
    expect(rows).to_have_count(sum(not game.won for game in games))
    page.get_by_role("searchbox").fill("são")
    page.reload()
    expect(rows).to_have_count(1)
    rows.locator("td").last.click()
    expect(page.locator(".replay")).to_contain_text("No move")
    expect(page.locator(".inside .tag")).to_have_text(["invalid"] * 3)
    page.go_back()
    expect(rows).to_have_count(1)


def test_a_replay_shows_the_game_and_has_a_link(page):
    game = next(game for game in episodes(run_of("gpt")) if game.revisits)
    open_game(page, "gpt-5-mini", game.task_id)
    page.get_by_role("button", name="Open all").click()
    page.reload()
    expect(page.locator(".replay .title")).to_have_text(list(game.path))
    expect(page.locator(".shortest .title")).to_have_text(list(game.shortest_path))
    expect(page.locator(".replay .distance")).to_contain_text(["3", *(str(s.distance) for s in game.steps)])
    for marks in (".replay .tag.warn", "circle.loop"):
        expect(page.locator(marks)).to_have_count(game.revisits)
    expect(page.locator("#step-2 .links bdi")).to_have_text(list(game.steps[1].offered))
    expect(page.locator("#step-2 .chosen bdi")).to_have_text(game.path[2])
    expect(page.locator("#step-2 pre")).to_have_text(game.steps[1].replies[0].text)


def test_a_baselines_links_come_from_the_graph_if_there_is_one(page, cli):
    open_game(page, "oracle", "easy-000")
    expect(page.locator("#step-1 .links li")).to_have_text(["=1+1", "Page 13", "Page 14"])
    expect(page.locator("#step-1 .closer")).to_have_text("=1+1")

    status, _, err = cli("leaderboard site --out bare")
    assert status == 0 and "is not on this machine" in err
    page.goto(address("bare"))
    open_game(page, "oracle", "easy-000")
    expect(page.locator("#step-1")).to_contain_text("built without the graph")


def test_names_titles_and_replies_stay_text(page):
    open_game(page, "openai-compatible", "easy-000")
    page.get_by_role("button", name="Open all").click()
    expect(page.locator("#view h1")).to_contain_text(MARKUP)
    expect(page.locator(".crumbs")).to_contain_text(visible(MODEL))
    assert page.locator("img, a b").count() == 0


def test_partial_rows_seeds_and_many_pieces(page, cli, monkeypatch):
    monkeypatch.setattr(replays, "PIECE", 1000)
    cli("run --model random --suite ring --out more --seed 1 --trials 2", *RULES)
    cli("run --model oracle --suite ring --out more --limit 2", *RULES)
    cli("leaderboard more --partial --out new", run_of("random"))
    page.goto(address("new"))
    expect(row_of(page, "oracle")).to_contain_text("2 tasks")
    expect(row_of(page, "random")).to_contain_text("12 tasks, 36 games")
    expect(page.locator("tbody", has_text="oracle")).to_contain_text("played only a part")
    open_game(page, "random", "easy-011 (seed 1, trial 1)")
    expect(page.locator(".replay .title")).to_have_text(list(episodes(run_of("random", "more"))[-1].path))


def test_a_dead_link_says_so(page):
    page.goto(address("site") + "#board=constructor&model=x")
    expect(page.locator("#view")).to_contain_text("no such board")


def test_each_view_fits_a_phone_and_follows_the_dark_theme(page):
    page.set_viewport_size({"width": 360, "height": 700})
    fill = "getComputedStyle(document.querySelector('figure text')).fill"
    expect(page.locator("figure text").first).to_be_visible()
    light = page.evaluate(fill)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(fill) != light
    open_game(page, "openai-compatible", "easy-000")
    for part in (".replay", ".games", ".standings"):
        expect(page.locator(part)).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.go_back()


def test_a_replay_shows_peeks_and_going_back(page, cli):
    make_suite("small", {"A": ["Sink", "B"], "Sink": [], "B": [MARKUP, "Goal"]}, [("A", "Goal")])
    answers = iter(["peek 2", "1", "back", "2", "2"])

    class Scripted(harness.Provider):
        def ask(self, question):
            return harness.Reply(text=next(answers))

    harness.run(Scripted, suite="small", back=True, peeks=1, out="agents", revision="1")
    cli("leaderboard agents --out agents-site")
    assert cli("verify agents-site --suite small").status == 0
    page.goto(address("agents-site"))
    open_game(page, "Scripted", "easy-000")
    expect(page.locator("#step-2 summary")).to_contain_text("back")
    expect(page.locator("#step-1 summary")).to_contain_text("1 peek")
    expect(page.locator("#step-1")).to_contain_text(f"Peeked at B, which would offer 2 links.{MARKUP}Goal")


def test_the_pareto_front(page):
    points = [[4, 0.9], [3, 0.5], [2, 0.5], [1, 0.1], [0, 0.2]]
    script = "(points) => pareto(points.map(([x, y]) => ({x, y}))).map(({x, y}) => [x, y])"
    assert page.evaluate(script, points) == [[0, 0.2], [2, 0.5], [4, 0.9]]


def test_a_board_of_the_first_format_gets_todays_site(page, cli):
    shutil.copytree(ROOT / "tests/fixtures/format-1", "old")
    cli("leaderboard old/hosted/leaderboard --suite old/suite --out new")
    page.goto(address("new"))
    page.get_by_role("link", name="See the paths").first.click()
    page.locator(".games a").first.click()
    page.get_by_role("link", name="Replay").first.click()
    expect(page.locator("details[open] .chosen")).to_be_visible()


def test_a_replay_shows_the_titles_backlinks_and_numbers_that_the_model_saw(tab, cli, vendor):  # noqa: F811
    rules = "--titles invented --backlinks 2 --prompt benchmark --max-steps 2"
    cli(f"run -m gpt-5 --suite foldoc --split hard --limit 1 {rules} --out aided")
    cli("leaderboard aided --limit 1 --out aided-site")
    [game] = episodes("aided")
    shown = {title.real: title.shown for title in game.invented}
    tab.goto(address("aided-site"))
    open_game(tab, "gpt-5", game.task_id)
    expect(tab.locator(".replay .title")).to_have_text([f"{shown[page]} ({page})" for page in game.path])
    expect(tab.locator(".story")).to_contain_text(game.backlinks[0])
    expect(tab.locator(".story")).to_contain_text("It never came within two links")
    expect(tab.locator(".links small").first).to_have_text("0")
