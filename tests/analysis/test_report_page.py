"""The report in a real browser: many players, two seeds, two suites, pending games and every ending."""

import json
import re
import shutil
import subprocess
from pathlib import Path
from typing import get_args

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

import harness
from harness.analysis.report import page as report_page
from harness.analysis.report import subject, tables
from harness.cli.shell import invoke
from harness.players.embeddings import Embeddings
from harness.records import Outcome
from tests.support.boards import MARKUP
from tests.support.making import encoded, make_suite, people_play

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on PATH")]

TITLES = [
    MARKUP,
    "模型" * 20,
    *(f"A page with a title that is far too long for a figure, {n}" for n in range(10)),
]
LINKS = {title: [TITLES[(n + step) % 12] for step in (-1, 1, 2)] for n, title in enumerate(TITLES)}
PAIRS = [(TITLES[n], TITLES[(n + 6) % 12]) for n in range(12)]
FILE = "games-that-were-played-elsewhere-and-have-a-name-far-longer-than-a-phone-is-wide"
PLAYERS = 9
A4 = {"width": 718, "height": 1047}  # pixels, inside margins of 1 cm
# For each text in a figure: its size on the screen, and how far it sticks out of its picture or the page.
MEASURE = """() => [...document.querySelectorAll('.tiles text')].map(text => {
  const box = text.getBoundingClientRect(), tile = text.ownerSVGElement.getBoundingClientRect();
  const size = parseFloat(getComputedStyle(text).fontSize) * text.ownerSVGElement.getScreenCTM().a;
  const out = Math.max(tile.left - box.left, box.right - tile.right, tile.top - box.top, box.bottom - tile.bottom);
  return {text: text.textContent, size, out: Math.max(out, tile.right - innerWidth), figure: text.closest('figure').id};
})"""


def play(model, suite="ring", **settings):
    """Gives the run's file of games."""
    before = set(Path("runs").glob("*/episodes.jsonl"))
    harness.run(model, suite=suite, out="runs", progress=False, **settings)
    [file] = set(Path("runs").glob("*/episodes.jsonl")) - before
    return file


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("HARNESS_HOME", str(folder / "home"))
        patch.setattr(subject, "MOST_DRAWN", 2)  # Each tile takes time.
        patch.setattr(Embeddings, "of", lambda _, titles: np.eye(len(titles)) / 2 + 0.1)
        for suite in (make_suite("ring", LINKS, PAIRS), make_suite("twin", LINKS, PAIRS[:3], "other")):
            people_play(
                suite, [TITLES[n : n + 7 : 2] for n in (0, 0, 1, 2, 3, 4, 5)] + [TITLES[6::2] + TITLES[:1]]
            )
            (suite.folder / "categories.tsv").write_text(f"{encoded(TITLES[0])}\tsubject.Art\n")
        play("oracle", "twin")
        for steps in range(3, 7):
            play("random", max_steps=steps)
        play("random", max_steps=3, seed=1)
        paused = play("random", max_steps=20)
        paused.write_text("".join(paused.read_text("utf-8").splitlines(keepends=True)[:5]), "utf-8")
        varied = play("random", max_steps=2)
        games, losses = map(json.loads, varied.read_text("utf-8").splitlines()), get_args(Outcome)[1:] * 2
        ended = (json.dumps(game | {"outcome": loss}) for game, loss in zip(games, losses, strict=False))
        varied.write_text("\n".join(ended) + "\n")
        cut_off = [{"target": TITLES[goal], "path": TITLES[:n]} for goal, n in ((6, 2), (6, 3), (7, 2))]
        cut_off.append({"target": TITLES[6], "path": TITLES[:2] * 2})
        Path(f"{FILE}.json").write_text(json.dumps(cut_off))
        places = [
            {"source": a, "target": b, "x": 9 * len(a), "y": 30 * len(b)} for a in LINKS for b in LINKS[a]
        ]
        Path("places.json").write_text(json.dumps(places))
        command = f"runs {FILE}.json --link-positions places.json --embedding-model any --out report"
        assert invoke("report", command.split()) == 1
    return folder / "report"


@pytest.fixture(scope="module")
def browser(report):
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, report):
    page, faults = browser.new_page(viewport={"width": 390, "height": 844}), []
    page.on("console", faults.append)
    page.on("pageerror", faults.append)
    page.goto((report / "index.html").as_uri())
    yield page
    page.close()
    assert not faults


def test_seeds_pool_and_a_paused_run_has_no_score(page):
    expect(page.locator("h1")).to_have_text("WikiRace report: ring, twin")
    expect(page.locator("section").first).to_have_id("losses")
    expect(page.locator("#losses tbody tr")).to_have_count(PLAYERS)
    cells = page.locator("#scores tr", has_text="(max-steps 3)").locator("td").all_text_contents()
    assert cells[0] == "12" and cells[1].endswith("/24")
    expect(page.locator("#losses tr", has_text="(partial)").locator("[data-heading=Pending]")).to_have_text(
        "58.3%"
    )
    expect(page.locator("#scores tr", has_text="(partial)")).to_contain_text("7 pending")


def test_every_ending_is_named_and_a_file_never_gave_up(page):
    headings = {
        text.lower().replace(" ", "_") for text in page.locator("#losses thead th").all_text_contents()
    }
    assert headings >= set(tables.ENDINGS)
    expect(page.locator("#losses tr", has_text=FILE).locator("[data-heading='Ended short']")).to_have_text(
        "100%"
    )


def test_a_player_that_is_not_drawn_is_named_and_is_in_the_files(page, report):
    expect(page.get_by_text("Not drawn")).to_contain_text("random (max-steps 3)")
    assert "random (max-steps 3)" not in page.locator("#distance").text_content()
    assert "random (max-steps 3)" in (report / "figures/distance.csv").read_text("utf-8")


@pytest.mark.parametrize(("media", "width"), [("screen", 390), ("screen", 1280), ("print", A4["width"])])
def test_every_figure_is_whole_and_legible(page, media, width):
    page.set_viewport_size(A4 | {"width": width})
    page.emulate_media(media=media)
    texts = page.evaluate(MEASURE)
    assert len({text["figure"] for text in texts}) == len(
        [*report_page.OF_PLAYERS, *report_page.WITH_PEOPLE, *report_page.WITH_POSITIONS]
    )
    assert [text for text in texts if text["out"] > 1 or text["size"] < 10] == []
    boxes = page.locator("html, .table, .tiles, figure")
    assert (
        boxes.evaluate_all("all => all.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.className)")
        == []
    )
    assert max(page.locator(".tiles svg").evaluate_all("all => all.map(e => e.clientHeight)")) < A4["height"]


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
def test_a_print_has_every_figure(page):
    page.pdf(path="print.pdf", format="A4")
    text = subprocess.run(["pdftotext", "print.pdf", "-"], capture_output=True, encoding="utf-8").stdout
    titles = page.locator("figure:not(#task) h3").all_text_contents()
    assert titles and all(title in text for title in titles)


def test_the_keyboard_reaches_a_figure_and_its_file(page):
    page.locator("nav a").first.focus()
    for _ in range(page.locator("nav a").all_text_contents().index("The pages that trap")):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#traps")).to_be_in_viewport()
    page.keyboard.press("Tab")
    expect(page.locator(":focus")).to_have_attribute("href", "figures/traps.svg")


def test_the_list_has_every_figure_and_each_file_has_its_title(page, report):
    listed = page.locator("nav a").evaluate_all("all => all.map(a => [a.hash.slice(1), a.textContent])")
    assert {name for name, _ in listed} == {file.stem for file in (report / "figures").glob("*.svg")}
    for name, title in listed:
        texts = re.findall(r">([^<]+)</text>", (report / "figures" / f"{name}.svg").read_text("utf-8"))
        assert name == "task" or f"{title} (ring, twin)" in " ".join(texts)
