"""The site of a board that has everything, in a real browser: wide, on a phone, by keyboard and in print."""

import csv
import json
import random
import re
import shutil
from pathlib import Path
from typing import get_args

import pytest
from markdown_it import MarkdownIt
from playwright.sync_api import expect

import harness
from harness.cli.shell import invoke
from harness.leaderboard.formats import money, percent, tokens
from harness.leaderboard.statistics import paired_test
from harness.records import Outcome
from tests.support.boards import MARKUP
from tests.support.browser import PHONE, address, browser, names, needs_browser, row_of, tab  # noqa: F401
from tests.support.large_board import SCRIPTS, large_board

pytestmark = [pytest.mark.slow, needs_browser]
PAPER = {"width": 718, "height": 1040}  # A4 within its margins
DICE = MARKUP  # the display name of `random`


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return large_board(tmp_path_factory.getbasetemp() / "large")


@pytest.fixture
def page(site, tab):  # noqa: F811
    tab.goto(address(site))
    tab.wait_for_selector("#example p")
    button(section(tab, "maze").locator(".tabs"), "easy").click()
    return tab


def section(page, suite):
    return page.locator("section", has=page.locator(f"h2:text-is('{suite}')"))


def follow(part, name):
    """Clicks a link, and waits for its view."""
    page = getattr(part, "page", part)
    page.evaluate("document.title = ''")
    part.locator("a:visible", has_text=name).first.click()
    page.wait_for_function("document.title")


def button(part, name):
    """Finding one by its role takes seconds on a page of this size."""
    return part.locator("button:visible", has_text=name).first


def every_view(page):
    yield "home"
    section(page, "maze").locator("summary").click()
    yield "more figures"
    follow(section(page, "wide"), "See the paths")
    yield "tasks"
    follow(page, "easy-003")
    expect(page.locator(".paths .path")).to_have_count(100)
    yield "task"
    follow(page, "Leaderboard")
    follow(page, DICE)
    page.locator("#view .key > summary").click()
    yield "model"
    follow(page, "Compare with")
    yield "versus"
    follow(page, "Out of steps")
    yield "game"


def flat_rows(site):
    return list(csv.DictReader((site / "leaderboard.csv").read_text("utf-8").splitlines()))


def saved(page, name):
    with page.expect_download() as download:
        button(page, name).click()
    return list(csv.DictReader(Path(download.value.path()).read_text("utf-8").splitlines()))


def test_the_first_lines_say_what_the_game_is_and_who_leads(page, site):
    expect(page.locator("#about")).to_contain_text(re.compile("following links.*a split is.*the ceiling"))
    [leader] = (row for row in flat_rows(site) if row["suite"] == "wide" and row["lead_over"])
    lead = f"{leader['model']} leads with 100%, 50.0 points ahead of {leader['lead_over']}."
    expect(section(page, "wide").locator(".lead")).to_contain_text(lead)
    expect(section(page, "wide").locator(".lead")).to_contain_text(
        "Among this many players, that could be chance."
    )
    expect(section(page, "wide").locator(".key")).to_contain_text("p = 0.031 for the first two alone")


@pytest.mark.parametrize("split", ["easy", "hard"])
def test_the_columns_are_the_chosen_splits_figures_in_the_csv(page, site, split):
    maze = section(page, "maze")
    button(maze.locator(".tabs"), split).click()
    page.reload()
    [row] = (row for row in flat_rows(site) if "Scripted" in row["model"] and row["split"] == split)
    maze.locator("summary").click()
    headings = maze.locator("thead th").all_text_contents()
    cells = dict(zip(headings, row_of(maze, "Scripted").locator("> *").all_text_contents(), strict=True))
    assert cells.items() >= {
        ("Rank", row["rank"] + " shared"),
        ("Cost /game", money(float(row["cost_per_game_usd"]))),
        ("Tokens /step", tokens(float(row["tokens_per_step"]))),
        ("SPL", f"{float(row['spl']):.2f}"),
        ("Loops", percent(float(row["loop_rate"]))),
        ("Blocked", row["lost_blocked"]),
    }


def test_an_order_is_in_the_address_whatever_was_clicked_before(page):
    wide = section(page, "wide")
    wide.locator("summary").click()
    for heading in ("Cost", "Cost", "Loops"):  # Every row ties on loops.
        button(wide, heading).click()
    order, url = names(wide), page.url
    page.reload()
    assert names(wide) == order
    follow(wide, order[50])
    follow(page, "Leaderboard")
    assert (page.url, names(wide)) == (url, order)


def test_a_lists_filter_and_place_are_kept_by_next_the_crumb_and_back(page):
    follow(section(page, "maze"), DICE)
    button(page.locator("#view"), "all").click()
    button(page, "lost").click()
    button(page, "Steps").click()
    button(page, "Show more").click()
    links = page.locator(".games a")
    games = links.all_text_contents()
    links.nth(210).click()
    expect(page.locator(".onward")).to_contain_text(f"211 of {len(games)}")
    page.go_back()
    expect(links.nth(210)).to_be_focused()
    expect(links.nth(210)).to_be_in_viewport()

    page.go_forward()
    follow(page, "Next")
    page.reload()
    follow(page, DICE)
    expect(page.locator(":focus")).to_have_text(games[211])
    expect(page.locator(":focus")).to_be_in_viewport()
    assert links.all_text_contents() == games[:212]


def test_the_open_steps_of_a_replay_are_in_the_address(page):
    follow(page, "Scripted")
    follow(page, "easy-001")
    for step in (1, 2, 4):
        page.locator(f"#step-{step} summary").click()
    page.reload()
    expect(page.locator("details[open] .number")).to_have_text(["2", "4"])


def test_every_ending_has_its_words_and_its_replay(page):
    endings = page.evaluate("ENDINGS")
    assert {*SCRIPTS, "gave_up"} == set(get_args(Outcome))
    follow(page, "Scripted")
    button(page.locator("#view"), "all").click()
    follow(page, "easy-000")
    for outcome in SCRIPTS:
        expect(page.locator(".story dt", has_text="Why it lost")).to_have_count(int(outcome != "reached"))
        expect(page.locator(".numbers dd").first).to_have_text(endings[outcome])
        follow(page, "Next")
    follow(page, "See every player's path")
    follow(page.locator(".card", has_text="Quitter"), "Replay")
    expect(page.locator(".numbers dd").first).to_have_text("Gave up")


def test_a_task_shows_every_game_side_by_side(page):
    follow(section(page, "maze"), "See the paths")
    follow(page, "easy-001")
    cards = page.locator(".paths .card")
    expect(cards).to_have_count(
        25
    )  # Two players have one game, one has three, and `random` has two seeds of ten trials.
    expect(cards.filter(has_text="Scripted").locator(".title")).to_have_text(
        ["Start", *SCRIPTS["step_limit"]]
    )
    expect(page.locator(".best")).to_contain_text("Start → Hub → step_limit")
    expect(page.locator("#view")).to_contain_text("No finished game: betweenness.")
    assert cards.nth(0).bounding_box()["y"] == cards.nth(1).bounding_box()["y"]
    assert len(saved(page, "Save these games")) == 25
    follow(cards.filter(has_text="seed 1, trial 7"), "Replay")
    expect(page.locator(".crumbs")).to_contain_text("easy-001, seed 1, trial 7")


def test_a_head_to_head_agrees_with_the_downloads(page, site):
    follow(section(page, "maze"), "Compare two players")
    page.locator("#view summary").click()
    figures = saved(page, "Save these figures")[0]
    [row] = (r for r in flat_rows(site) if (r["suite"], r["split"]) == ("maze", "easy") and r["lead_over"])
    assert (figures["a"], figures["b"]) == (row["model"], row["lead_over"])
    assert float(figures["difference"]) == pytest.approx(float(row["lead_difference"]))
    assert float(figures["p"]) == pytest.approx(float(row["lead_p"]))
    page.locator("#result-a").click()
    expect(page.locator(".games tbody tr")).to_have_count(int(figures["a_better"]))


def test_the_browsers_test_is_pythons(page):
    chance = random.Random(0)
    for tasks, trials in [(1, 1), (9, 1), (300, 1), (40, 3), (30, 7), (25, 19)]:
        differences = [chance.randint(-trials, trials) / trials for _ in range(tasks)]
        assert page.evaluate("pairedTest", differences) == pytest.approx(paired_test(differences))


def test_pending_games_give_a_range_and_no_test(page):
    row = row_of(section(page, "maze"), "betweenness")
    expect(row).to_contain_text("2 pending")
    follow(row, "betweenness")
    follow(page, "Compare with")
    expect(page.locator(".verdicts dd").last).to_have_text("It is too early to say, with 1 game pending.")
    expect(page.locator("#view .scores")).not_to_contain_text("%")


def test_a_row_says_its_trials_and_a_long_note_leaves_it_low(page):
    row = row_of(section(page, "maze"), "Dice")
    expect(row).to_contain_text("7 tasks, 140 games")
    assert row.locator(".about").bounding_box()["height"] < 20
    expect(row_of(section(page, "maze"), "Quitter")).to_contain_text("7 tasks, 3 trials")


def test_rows_of_other_boards_can_be_compared_on_the_same_tasks_only(page):
    follow(section(page, "wide"), "Compare two players")
    side = page.locator("select").last
    side.select_option(label=f"{DICE} (random)")
    expect(page.locator("#view")).to_contain_text("no split in common")
    side.select_option(index=0)  # The oracle played the same tasks under other rules.
    page.reload()
    expect(page.locator("#view .verdicts")).to_contain_text("They are level.")
    expect(page.locator("#view")).to_contain_text(
        re.compile("Their rules differ. .*grade=100: at most 1 step,")
    )


def test_an_address_outlives_a_change_of_the_limit(site, tab):  # noqa: F811
    """Under the limit, `betweenness` has finished the hard split. Without it, it has not."""
    assert invoke("leaderboard", [str(site), "--limit", "3", "--partial", "--out", "few"]) == 0
    tab.goto(address("few"))
    maze = section(tab, "maze")
    expect(maze.locator(".lead:visible")).to_contain_text("Only the first 3 tasks")
    button(maze.locator(".tabs"), "hard").click()
    ranked = row_of(maze, "betweenness")
    expect(ranked).not_to_contain_text("pending")
    follow(ranked, "betweenness")
    follow(tab, "hard-001")
    assert "&split=hard&" in tab.url
    tab.goto(address(site) + tab.url[tab.url.index("#") :])
    expect(tab.locator(".crumbs")).to_contain_text("hard-001")


def test_a_page_opens_on_a_split_that_has_a_ranked_row(site, tab):  # noqa: F811
    flags = {"suite": site.parent / "maze", "out": "runs", "progress": False}
    harness.run("random", split="easy", limit=2, **flags)
    harness.run("random", split="hard", **flags)
    assert invoke("leaderboard", ["runs", "--partial", "--suite", str(flags["suite"]), "--out", "some"]) == 0
    tab.goto(address("some"))
    expect(tab.locator(".tabs [aria-pressed=true]").first).to_have_text("hard")


def test_a_display_name_never_hides_the_label(page):
    expect(section(page, "maze").locator(".lead:visible")).to_contain_text(f"{DICE} (random)")
    follow(section(page, "maze"), "See the paths")
    follow(page, "easy-001")
    expect(page.locator(".paths h3", has_text=DICE).first).to_contain_text(f"{DICE} (random)")


def test_a_replays_chart_stays_legible_when_the_window_narrows(page):
    follow(page, "Scripted")
    follow(page, "easy-001")
    page.set_viewport_size(PHONE)
    page.wait_for_function("document.querySelector('.steps text').getBoundingClientRect().height >= 12")
    assert page.locator("svg.steps").bounding_box()["width"] < PHONE["width"]


def test_each_board_has_a_link_at_the_top(page):
    follow(page.locator("#home nav"), "wide")
    page.reload()
    expect(page.locator("h2:focus")).to_have_text("wide")
    expect(page.locator("h2:focus")).to_be_in_viewport()
    follow(page.locator("#home nav"), "wide")  # The address is already this one.
    expect(page.locator("h2:focus")).to_be_in_viewport()


def test_the_published_table_stands_apart_and_sorts(page):
    table = page.locator("#published")
    button(table, "Hard").click()
    page.reload()
    rates = [float(text.rstrip("%")) for text in table.locator("td:nth-child(4)").all_text_contents()]
    assert len(rates) == 26
    assert rates == sorted(rates, reverse=True)
    expect(table.locator("tbody tr").first.locator("> *")).to_have_text(
        ["Gemini 3", "95.0%", "66.0%", "23.0%", "1,848"]
    )
    expect(page.locator("#reference")).to_contain_text("not ranked")


def test_the_maintainers_word_is_marked_and_stays_text(page, site):
    row = row_of(section(page, "maze"), "Dice")
    expect(row).to_contain_text(f"{DICE} baseline random")
    expect(row.locator(".about")).to_contain_text(
        "About =Dice [Ltd](x) · released 2026-03-31 · It rolls. # <b>"
    )
    expect(page.locator("#about")).to_contain_text("the maintainer's word")
    follow(row, DICE)
    link = page.locator(".card", has_text="What the maintainer says").locator("a")
    expect(link).to_have_attribute("href", "https://example.org/a_(b)?c=%22")
    assert page.locator("img, th b, dd b").count() == 0

    html = MarkdownIt("gfm-like", {"linkify": False}).render((site / "leaderboard.md").read_text("utf-8"))
    assert re.findall(r'<a href="(https://example[^"]*|x)"|<img|<b>', html) == [
        "https://example.org/a_%28b%29?c=%22"
    ]
    assert {row["about_organisation"] for row in flat_rows(site)} == {"", "'=Dice [Ltd](x)"}


def test_every_view_fits_a_phone(page):
    page.set_viewport_size(PHONE)
    for view in every_view(page):
        assert page.evaluate("document.documentElement.scrollWidth") == 390, view


def test_a_plot_is_legible_on_a_phone_and_its_dots_answer_to_touch_and_keys(page):
    page.set_viewport_size(PHONE)
    plot = section(page, "wide").locator("figure")
    svg = plot.locator("svg[viewBox='0 0 340 320']")
    expect(svg.locator("circle")).to_have_count(100)
    assert min(text.bounding_box()["height"] for text in svg.locator("text").all()) >= 12
    svg.press("ArrowRight")
    expect(plot.locator("a")).to_have_text(re.compile(r"grade=1\b"))
    best = min((dot.bounding_box() for dot in svg.locator("circle").all()), key=lambda box: box["y"])
    page.touchscreen.tap(best["x"] - 10, best["y"] + 15)  # beside it, as a finger does
    expect(plot.locator("a")).to_have_text(re.compile("grade=100"))


def test_the_focus_is_never_covered_on_a_phone(page):
    page.set_viewport_size(PHONE)
    maze = section(page, "maze")
    maze.locator("summary").click()
    maze.locator("thead button").last.focus()
    is_seen = """(focus) => {
        const { x, y, width, height } = focus.getBoundingClientRect();
        return [2, width - 2].some((across) => focus.contains(document.elementFromPoint(x + across, y + height / 2)));
    }"""
    for _ in maze.locator("thead button").all():
        assert page.locator(":focus").evaluate(is_seen)
        page.keyboard.press("Shift+Tab")


def test_every_view_prints_whole(page):
    page.set_viewport_size(PAPER)
    page.emulate_media(media="print", color_scheme="dark")
    cut = """[...document.querySelectorAll("main:not([hidden]) :is(table, svg, .card)")]
        .filter((part) => part.getBoundingClientRect().right > innerWidth + 1).length"""
    for view in every_view(page):
        assert page.evaluate(cut) == 0, view
    assert page.evaluate("getComputedStyle(document.body).color") == "rgb(27, 29, 34)"


def test_the_focus_never_falls_to_the_body(page):
    def press(control):
        control.focus()
        page.keyboard.press("Enter")

    focus, maze = page.locator(":focus"), section(page, "maze")
    press(button(maze.locator(".tabs"), "hard"))
    expect(focus).to_have_text("hard")
    press(maze.locator("a:visible", has_text="See the paths"))
    expect(focus).to_have_text("Tasks")
    press(button(page, "easy"))
    expect(page.locator(".games a").first).to_have_text("easy-000")
    expect(focus).to_have_text("easy")
    press(page.locator(".games a").first)
    expect(focus).to_have_text("Start → reached")
    press(page.locator("a:visible", has_text="Next"))
    expect(page.locator(".onward")).to_contain_text("2 of 7")
    expect(focus).to_have_text("Next →")
    page.evaluate("history.go(-3)")
    expect(focus).to_have_text("See the paths on 7 tasks")


def test_a_slow_replay_says_that_it_is_loading(page):
    # Playwright's routes don't always hold a file:// request, so the script waits outside the page.
    page.evaluate("() => { window.held = []; document.head.append = (script) => held.push(script); }")
    page.locator("a:visible", has_text="Quitter").click()
    expect(page.locator("#loading")).to_have_text("Loading the games…")
    page.evaluate("() => { delete document.head.append; document.head.append(...held); }")
    expect(page.locator(".games")).to_be_visible()
    expect(page.locator("#loading")).to_be_empty()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (Path.unlink, "did not arrive"),
        (lambda file: file.write_text(""), "is damaged"),
        (lambda file: file.write_text(f"arrived({json.dumps(file.stem)}, 'H4sIAAAA')"), "is damaged"),
    ],
)
def test_a_replay_that_fails_names_the_cause_and_can_be_tried_again(site, tab, spoil, cause):  # noqa: F811
    shutil.copytree(site, "site", ignore=shutil.ignore_patterns("data"))
    for file in Path("site/replays").iterdir():
        spoil(file)
    tab.goto(address("site"))
    follow(section(tab, "wide"), "grade=100")
    expect(tab.locator("#view")).to_contain_text(re.compile(rf"Could not loadreplays/\w+\.js {cause}"))
    shutil.copytree(site / "replays", "site/replays", dirs_exist_ok=True)
    button(tab, "Try again").click()
    expect(tab.locator(".games tbody tr")).to_have_count(12)
    tab.faults[:] = [fault for fault in tab.faults if "ERR_FILE_NOT_FOUND" not in str(fault)]
