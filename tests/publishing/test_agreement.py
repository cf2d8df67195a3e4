"""Every view of a run gives the same figures, also with unequal trials, several seeds and pending games."""

import csv
import html
import json
import re
from pathlib import Path
from statistics import fmean

import pytest

import harness
from harness.analysis.latex import escaped
from harness.leaderboard.boards import grouped
from harness.leaderboard.columns import main_cells
from harness.leaderboard.metrics import GAME_METRICS
from tests.publishing.test_live import get, viewing
from tests.support.boards import LINKS, PAIRS, RULES, edit_lines, rows_of, run_of
from tests.support.making import episodes, make_suite

PLAYER = "gpt-5-mini"
RUN = f"run --model {PLAYER} --suite ring --split easy --json"


def unequal_trials(cli):
    cli(RUN, *RULES, "--trials", "2")
    cli(RUN, *RULES, "--limit", "4", "--trials", "9")


def several_seeds(cli):
    cli(RUN, *RULES, "--seed", "1")
    cli(RUN, *RULES, "--trials", "3")


def pending_games(cli):
    cli(RUN, *RULES)
    edit_lines(run_of(PLAYER) / "episodes.jsonl", list.pop)


def cells_in(page):
    """The text of the player's row in an HTML table, in pieces."""
    row = next(row for row in re.findall(r"<tr.*?</tr>", page, re.DOTALL) if PLAYER in row)
    return [html.unescape(piece).strip() for piece in re.split(r"<[^>]*>", row)]


def line_in(text):
    return next(line for line in text.splitlines() if PLAYER in line and re.search("%|pending", line))


@pytest.fixture(autouse=True)
def ring():
    make_suite("ring", LINKS, PAIRS)


@pytest.mark.parametrize("play", [unequal_trials, several_seeds, pending_games])
def test_all_views_agree(cli, vendor, play):
    play(cli)
    terminal = cli("leaderboard runs --out site --partial").out
    cli("report runs --embedding-model none --out report")
    [flat] = map(json.loads, Path("site/leaderboard.jsonl").read_text().splitlines())
    [as_text] = csv.DictReader(Path("site/leaderboard.csv").read_text().splitlines())
    with viewing() as server:
        [watched] = csv.DictReader(get(server, "/leaderboard.csv")[1].splitlines())
        watched_page = get(server, "/")[1]

    names = [metric.name for metric in GAME_METRICS]
    figures = {name: rows_of()[PLAYER][name] for name in names}
    assert {name: flat[name] for name in names} == figures
    for row in (as_text, watched):
        assert {name: float(row[name]) if row[name] else None for name in names} == figures
    if play is not several_seeds:  # `results` has a row for each seed.
        for source in ("runs", "site"):
            [loaded] = harness.load(source).results.to_pylist()
            assert {name: loaded[name] for name in names} == figures
            assert loaded["success_low"] == flat["success_interval_low"]

    rate, interval = main_cells(GAME_METRICS[0], flat)
    others = [each.shown(flat) for each in GAME_METRICS[1:] if each.in_tables and figures[each.name]]
    report = Path("report/index.html").read_text("utf-8").partition('id="scores"')[2]
    pages = [Path("site/index.html").read_text("utf-8"), report]
    markdown = line_in(Path("site/leaderboard.md").read_text("utf-8").partition("|")[2]).replace("\\", "")
    assert len(others) >= 2
    for cells in (*map(cells_in, [*pages, watched_page]), [cell.strip() for cell in markdown.split("|")]):
        assert {rate, interval, *others} <= set(cells)
    assert all(text in line_in(terminal) for text in (rate, interval, *others))

    paper = interval if flat["pending"] else "{} {{\\scriptsize [{}, {}]}}".format(rate, *interval.split("–"))
    for latex in (harness.load("runs").latex(), Path("report/tables/results.tex").read_text("utf-8")):
        assert paper.replace("%", "") in latex
        assert all(f"& {escaped(text)} " in latex for text in others)


def test_a_run_prints_the_figures_that_it_publishes(cli, vendor):
    [result] = json.loads(cli(RUN, *RULES, "--trials", "3").out)["results"]
    cli("leaderboard runs --out site")
    for name in ("rank", "success_interval", *(metric.name for metric in GAME_METRICS)):
        assert result[name] == rows_of()[PLAYER][name]


def test_more_trials_give_a_task_no_more_weight(cli, vendor):
    unequal_trials(cli)
    cli("leaderboard runs --out site")
    games = episodes("runs")
    by_task = [fmean(game.spl for game in own) for own in grouped(games, lambda game: game.task_id)]
    assert rows_of()[PLAYER]["spl"] == pytest.approx(fmean(by_task)) != fmean(game.spl for game in games)
    assert harness.compare("runs", "site").a_spl == rows_of()[PLAYER]["spl"]


def test_a_twin_with_more_trials_ties_on_the_board_and_in_compare(cli):
    Path("twin.py").write_text("from harness.players.baselines import Random\nclass Twin(Random): pass\n")
    tasks = "--suite foldoc --split easy --limit 50"
    cli(f"run --model random --trials 30 {tasks}")
    cli(f"run --model twin.py:Twin {tasks}")
    cli("leaderboard runs --out site --limit 50")
    first, second = rows_of().values()
    assert first["rank"] == second["rank"] == 1
    assert first["lead"]["p"] == harness.compare("site:random", "site:twin.py:Twin").success_p > 0.05


def test_two_sets_of_rules_are_told_apart_in_every_name(cli):
    cli("run --model random --suite ring --max-links all")
    cli("run --model random --suite ring --max-links 2")
    printed = cli("leaderboard runs --out site").out
    with viewing() as server:
        cards = get(server, "/live/state.json")[1]
    cli("report runs --embedding-model none --out report")
    files = [Path(name).read_text("utf-8") for name in ("report/index.html", "site/leaderboard.md")]
    for text in (printed, cards, *files):
        assert re.search("max.links.all", text) and re.search("max.links.2", text) and "=None" not in text
    rows = csv.DictReader(Path("site/leaderboard.csv").read_text().splitlines())
    assert {json.loads(row["rules"])["max_links"] for row in rows} == {None, 2}
