"""The site, from disk, in a real browser."""

import shutil

import pytest
from playwright.sync_api import expect

import harness
from harness.leaderboard import replays
from harness.leaderboard.formats import visible
from tests.conftest import ROOT
from tests.support.boards import MARKUP, MODEL, RULES, copies, played, rows_of, run_of  # noqa: F401
from tests.support.browser import address, browser, names, needs_browser, tab  # noqa: F401
from tests.support.making import episodes, make_suite

pytestmark = [needs_browser, pytest.mark.usefixtures("copies")]


@pytest.fixture
def page(tab):  # noqa: F811
    tab.goto(address("site"))
    return tab


def open_game(page, model, task):
    page.locator(".standings").get_by_role("link", name=model).first.click()
    page.get_by_role("link", name=task).first.click()
    expect(page.locator(".replay")).to_be_visible()


def test_the_table_sorts_and_its_order_has_a_link(page):
    rates = {visible(name): row["success_rate"] for name, row in rows_of().items()}
    assert len(page.loaded) == 1  # no game is loaded until it is asked for
    heading = page.locator(".standings").get_by_role("button", name="games won")
    assert [rates[name] for name in names(page)] == sorted(rates.values(), reverse=True)
    heading.click()
    assert [rates[name] for name in names(page)] == sorted(rates.values())
    page.get_by_role("button", name="Tokens").click()
    assert set(names(page)[:2]) == {"oracle", "random"} and names(page)[2] == "gpt-5-mini"
    page.get_by_role("button", name="Model").click()
    page.reload()
    assert names(page) == sorted(rates)
    expect(page.locator("tr", has_text="oracle")).to_contain_text("sees the graph")


def test_the_figures_name_their_points_and_lead_to_them(page):
    against = ("tokens", "loops", "cost")  # only one model has a price
    titles = [*(f"Success against {name}" for name in against), "The planning gap"]
    assert page.locator("figure h3").all_text_contents() == [f"{title} easy" for title in titles]
    expect(page.locator("figure text", has_text="<b>$x^$").first).to_be_visible()
    gap = page.locator("figure", has_text="planning gap")
    gap.locator("circle").click()
    expect(page.locator("#view h1")).to_have_text("gpt-5-mini")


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
    page.locator("#step-2 summary").click()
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
    expect(page.locator(".standings").last).to_contain_text("2 games")
    expect(page.locator(".standings").last).not_to_contain_text("#")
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
    page.get_by_text("1 peek", exact=True).click()
    expect(page.locator("#step-1")).to_contain_text(f"Peeked at B, which would offer 2 links.{MARKUP}Goal")


def test_the_pareto_front(page):
    """The last point sees the graph."""
    points = [[4, 0.9], [3, 0.5], [2, 0.5], [1, 0.1], [1, 0.2], [1, 1.0]]
    script = """(points) => pareto(points.map(([x, y]) => ({x, y, line: {player: {sees_graph: y === 1}}})))
        .map(({x, y}) => [x, y])"""
    assert page.evaluate(script, points) == [[1, 0.2], [2, 0.5], [4, 0.9]]


def test_a_board_of_the_first_format_gets_todays_site(page, cli):
    shutil.copytree(ROOT / "tests/fixtures/format-1", "old")
    cli("leaderboard old/hosted/leaderboard --suite old/suite --out new")
    page.goto(address("new"))
    page.get_by_role("link", name="See the paths").first.click()
    page.locator(".games a").first.click()
    page.get_by_role("link", name="Replay of").first.click()
    expect(page.locator("#step-1 .chosen")).to_be_visible()
