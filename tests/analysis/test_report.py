import csv
import json
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import get_args
from xml.etree import ElementTree

import numpy as np
import pytest
from pytest import approx

import harness
from harness.analysis.report import clicks, outcomes, page, pages, paths, subject, tables
from harness.analysis.report.subject import prepare
from harness.errors import InputError
from harness.ingest.positions import read_positions
from harness.players.embeddings import Embeddings
from harness.records import Outcome
from tests.conftest import shared
from tests.support.boards import MARKUP, contents, edit_lines, run_of
from tests.support.making import make_suite, people_play

HUB, FORMULA = MARKUP, "=$x^$"
LINKS = {
    "Start": [HUB, FORMULA],
    HUB: ["Start", FORMULA, "Near", "Far"],
    FORMULA: ["Start", HUB],
    "Near": ["Goal"],
    "Far": [HUB],
    "Goal": ["Start"],
}
BEST = ["Start", HUB, "Near", "Goal"]
GAMES = [
    BEST,
    ["Start", HUB, "Far", HUB, "Near", "Goal"],
    ["Start", FORMULA, "Start", FORMULA],
    ["Start", FORMULA, HUB, "Near", "Goal"],
    ["Near", "Goal"],  # a second pair, which weighs as much as the four games above
]
ODD = [["Start"], ["Near", "Goal"], ["Start", "Pit"], ["Start", "Start"]]
POSITIONS = [("Start", HUB, 10, 50), ("Near", "Goal", 900, 2500)]
REPORT = "report mine.jsonl --suite tiny --embedding-model none"


def write_games(games):
    rows = ({"source": path[0], "target": "Goal", "path": path} for path in games)
    Path("mine.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def tiny():
    write_games(GAMES)
    with Path("places.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("source", "target", "x", "y"), *POSITIONS])
    return make_suite("tiny", LINKS, [("Start", "Goal"), ("Near", "Goal")])


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing them all takes seconds."""
    monkeypatch.setattr(page, "OF_PLAYERS", (paths.similarity,))
    monkeypatch.setattr(page, "WITH_POSITIONS", (clicks.click_map,))


def study_of(*names, suite="tiny", positions=None, task=None, embedding_model=None):
    return prepare(names or ["mine.jsonl"], suite, positions, task, embedding_model)


def data(figure, study, *columns, **where):
    chart = figure(study)
    rows = [dict(zip(chart.columns, row, strict=True)) for row in chart.rows]
    wanted = [[row[name] for name in columns] for row in rows if where.items() <= row.items()]
    return dict(wanted) if len(columns) == 2 else [value for [value] in wanted]


def row_of(table, player):
    [row] = [row for row in table.rows if row[0] == player]
    return dict(zip(table.headings[1:], row[1:], strict=True))


def test_each_pair_counts_once(tiny):
    study = study_of()
    assert row_of(tables.losses(study.sides), "mine") == {
        "Games": "5",
        "Won": "87.5%",
        "Ended short": "12.5%",
        "Loops": "25.0%",
        "Recovery": "50.0%",
    }
    assert data(outcomes.completed_by_step, study, "share_won")[:7] == approx(
        [0, 1 / 2, 1 / 2, 5 / 8, 6 / 8, 7 / 8, 7 / 8]
    )
    assert data(outcomes.length_by_pair, study, "source", "clicks") == {"Near": 1, "Start": 4}


def test_the_first_table_has_the_cause_of_each_loss(cli, no_figures):
    cli("run --model random --suite foldoc --split easy --limit 40 --out runs")
    cli("report runs --embedding-model none --out report")
    study = study_of("runs", suite=None)
    causes = Counter(game.cause or "won" for game in study.sides[0].episodes)
    assert causes.keys() >= {"missed_target", "came_near", "never_near"}
    [row] = csv.DictReader(Path("report/tables/losses.csv").read_text().splitlines())
    assert {name: float(row[name]) for name in tables.ENDINGS} == {n: causes[n] / 40 for n in tables.ENDINGS}
    assert row_of(tables.tables(study)[0], "random")["Missed target"] == f"{causes['missed_target'] / 40:.1%}"
    assert set(get_args(Outcome)) - set(tables.ENDINGS) == {"reached", "step_limit", "loop"}


def test_a_partial_run_has_its_pending_share_and_no_line(cli, no_figures):
    cli("run --model oracle --suite foldoc --split easy --limit 30 --out runs")
    edit_lines(run_of("oracle") / "episodes.jsonl", lambda rows: rows.__delitem__(slice(12, None)))
    status, _, err = cli("report runs --embedding-model none --out report")
    assert (
        status == 1 and "oracle is partial" in err and "18 pending" in Path("report/index.html").read_text()
    )
    [row] = csv.DictReader(Path("report/tables/losses.csv").read_text().splitlines())
    assert (row["won"], row["pending"]) == ("0.4", "0.6")
    study = study_of("runs", suite=None)
    assert [*row_of(tables.losses(study.sides), "oracle (partial)").values()] == [
        "30",
        "40.0%",
        "60.0%",
        "–",
        "–",
    ]
    assert not outcomes.completed_by_step(study).rows and not pages.hubs(study).rows


@pytest.mark.parametrize(("pairs", "verdict"), [(4, "too few pairs to tell"), (6, "wins more often")])
def test_a_player_meets_people_on_shared_pairs_as_in_compare(pairs, verdict):
    starts = [f"Start {n}" for n in range(pairs + 1)]
    fan = make_suite("fan", dict.fromkeys(starts, ("Goal", "Far")), [(start, "Goal") for start in starts])
    people_play(fan, [[start, "Far"] for start in starts[:pairs]] * 50, "Goal")
    write_games([[start, "Goal"] for start in starts] * 50)
    people, mine = study_of(suite="fan").sides
    row = row_of(tables.against_people([people, mine]), "mine")
    p = harness.compare("mine.jsonl", "humans", suite="fan").success_p
    assert [*row.values()] == [str(pairs), "100%", "0.0%", f"{p:.3f}", verdict]
    assert not tables.against_people([people, replace(mine, pending=Counter({("Start 0", "Goal"): 1}))]).rows


def test_figures_of_people_and_their_data_need_their_games(tiny):
    of_people = {pages.attempts, pages.categories, pages.hubs, outcomes.length_by_pair}
    assert of_people.isdisjoint(page.figures_of(study_of()))
    people_play(tiny, GAMES, "Goal")
    study = study_of()
    assert of_people <= set(page.figures_of(study))
    assert data(pages.attempts, study, "attempts", "pairs_at_least") == {1: 2, 4: 1}
    assert data(paths.link_count, study, "links", player="mine", ending="won in 5") == [2, 4, 1, 4, 1]
    assert not pages.categories(study).rows
    (tiny.folder / "categories.tsv").write_text("Start\tsubject.Art.Music\nStart\tsubject.Everyday_life\n")
    shares = data(
        pages.categories, study, "category", "share", end="sources", sample="the pairs in this report"
    )
    assert shares == {"(none)": 1 / 2, "Art": 1 / 4, "Everyday life": 1 / 4}


def test_yardsticks_are_drawn_only_for_want_of_a_real_player(cli, tiny):
    cli("run --model oracle --model random --suite tiny --out runs")
    assert [*study_of("runs").colours] == ["oracle", "random"]
    assert [*study_of("runs", "mine.jsonl").colours] == ["mine"]


def test_an_interval_takes_five_values_and_stays_within_what_is_possible(tiny):
    write_games([*[BEST] * 4, ["Start", *[HUB, "Far"] * 5, *BEST[1:]], *[["Near", "Goal"]] * 4])
    assert data(outcomes.length_by_pair, study_of(), "source", "low") == {"Start": 3, "Near": None}
    assert data(outcomes.length_by_pair, study_of(), "high") == [approx(10.553, abs=0.001), None]
    assert set(data(paths.distance, study_of(), "low")) == {None}


@pytest.mark.parametrize("path", ODD)
def test_one_odd_game_breaks_no_figure_and_no_table(path):
    people_play(make_suite("tiny", LINKS | {"Start": [HUB, "Pit"]}, [("Start", "Goal")]), GAMES[::4])
    write_games([path])
    study = study_of()
    cells = [cell for figure in page.figures_of(study) for row in figure(study).rows for cell in row]
    assert np.isfinite([cell for cell in cells if isinstance(cell, float)]).all()
    assert cells and not re.search(r"\b(nan|inf)\b", str(tables.tables(study)))


@pytest.mark.slow
def test_players_of_one_odd_game_each_are_drawn(cli):
    make_suite("tiny", LINKS | {"Start": [HUB, "Pit"]}, [("Start", "Goal")])
    for number, path in enumerate(ODD):
        write_games([path])
        Path("mine.jsonl").rename(f"{number}.jsonl")
    status = cli(
        "report 0.jsonl 1.jsonl 2.jsonl 3.jsonl --suite tiny --embedding-model none --out report"
    ).status
    assert status == 0 and len([*Path("report/figures").glob("*.svg")]) == 6


def test_the_nearest_approach_is_not_the_mean_distance(tiny):
    write_games([["Start", HUB, "Far"], ["Start", FORMULA, HUB]])
    assert data(paths.distance, study_of(), "distance", ending="lost") == [3, 2.5, 2.5]
    assert data(paths.distance, study_of(), "distance", ending="lost, nearest so far")[:4] == [3, 2.5, 2, 2]


def test_progress_is_shown_once_it_takes_a_while(cli, tiny, no_figures, monkeypatch):
    monkeypatch.setattr(subject, "QUIET", 0)
    cli("run --model oracle --model random --suite tiny --out runs")
    err = cli(f"{REPORT} runs --out report").err
    assert "Reading players: 1 of 2 done." in err
    assert "Drawing figures: 0 of 1 done." in err


def test_links_and_distances_along_the_path(tiny):
    study = study_of()
    assert data(paths.first_clicks, study, "links")[:2] == [1.5, 3]
    assert data(paths.distance, study, "distance", ending="lost") == [3, 3, 3, 3]


def test_every_win_counts_along_the_path_however_long(tiny):
    games = [["Near", "Goal"], ["Start", *[HUB, "Far"] * 5, *BEST[1:]]]
    write_games(games)
    assert data(paths.link_count, study_of(), "pairs", ending="won") == [2, *[1] * 7]
    people_play(tiny, games)
    assert data(paths.link_count, study_of(), "ending", player="mine", step=0) == ["won in 1–3", "won in 9+"]


def test_similarity_is_the_cosine_to_the_target(tiny, monkeypatch):
    vectors = {"Goal": (1, 0), "Near": (0.8, 0.6), HUB: (0.6, 0.8)}
    monkeypatch.setattr(
        Embeddings, "of", lambda _, titles: np.array([vectors.get(t, (0, 1)) for t in titles])
    )
    write_games([BEST])
    assert data(paths.similarity, study_of(embedding_model="any"), "similarity") == [0, 0.6, 0.8]


def test_traps_and_hubs(tiny):
    study = study_of()
    assert data(pages.traps, study, "page", "share_of_games") == dict.fromkeys([HUB, FORMULA, "Start"], 1 / 8)
    hubs = data(pages.hubs, study, "page", "share_of_games")
    assert hubs == {HUB: 3 / 8, "Near": 3 / 8, FORMULA: 2 / 8, "Far": 1 / 8}


def test_a_random_player_has_no_position_bias(cli):
    cli("run --model random --suite foldoc --split hard --limit 60 --out runs")
    study = study_of("runs", suite=None)
    shares, chances = (
        data(clicks.position_bias, study, "share", kind=kind) for kind in ("chosen", "by chance")
    )
    assert sum(chances) == approx(1) and shares == approx(chances, abs=0.03)


def test_clicks_on_the_page(tiny):
    study = study_of(positions=Path("places.csv"))
    assert data(clicks.high_and_low, study, "position", "links") == {"high": 4, "low": 1}
    assert data(clicks.click_map, study, "share", left=0, top=0) == approx([2 / 9])


def test_the_click_map_has_a_scale_and_loses_no_low_click(tiny):
    write_games([["Start", HUB]] * 60 + [["Start", FORMULA]])
    with Path("places.csv").open("a", newline="") as file:
        csv.writer(file).writerow(("Start", FORMULA, 10, 9000))
    study = study_of(positions=Path("places.csv"))
    assert data(clicks.click_map, study, "top", "shade") == {0: "2% or more", clicks.LOWEST: "1–2%"}


@pytest.mark.parametrize(
    ("task", "typical"), [("easy-000", GAMES[3]), ("easy-001", GAMES[4]), ("near -> goal", GAMES[4])]
)
def test_the_task_drawn_shows_a_typical_game(tiny, task, typical):
    assert data(paths.task, study_of(task=task), "page", player="mine") == typical


def test_a_task_that_everyone_won_is_drawn_only_if_asked_for(tiny):
    assert not paths.task(study_of()).rows
    write_games([BEST, ["Near"]])
    assert data(paths.task, study_of(), "page", player="a shortest path") == ["Near", "Goal"]


def test_wins_are_not_drawn_where_there_is_none(tiny):
    write_games([GAMES[2]])
    assert not outcomes.completed_by_step(study_of()).rows


def test_the_page_has_each_figure_with_its_files_and_titles_stay_text(cli, tiny, monkeypatch):
    monkeypatch.setattr(page, "OF_PLAYERS", (outcomes.setting_effects, pages.traps, paths.task))
    status, out, _ = cli(REPORT, "--task", "easy-000", "--out", "report")
    assert (status, out) == (0, f"{Path('report/index.html')}\n")
    html = Path("report/index.html").read_text("utf-8")
    assert re.findall(r'<figure id="([^"]+)"', html) == ["traps", "task"] and ">left out<" not in html
    assert set(contents("report/figures")) == {
        f"{name}.{kind}" for name in ("traps", "task") for kind in ("svg", "pdf", "csv")
    }
    assert not any(b"/Type3" in file.read_bytes() for file in Path("report/figures").glob("*.pdf"))
    assert "<img" not in html and "<script" not in html and not re.search(r'(src|href)="http', html)
    texts = "".join(ElementTree.parse("report/figures/traps.svg").getroot().itertext())
    assert "The pages that trap (tiny)" in texts
    assert FORMULA in texts and "</script>" in texts
    assert f"mine,'{FORMULA},0.125" in Path("report/figures/traps.csv").read_text()


def test_a_report_replaces_its_own_files_only(cli, tiny, no_figures):
    for out in ("report", "again"):
        cli(f"{REPORT} --link-positions places.csv --episodes --out {out}")
    assert contents("report") == contents("again")
    assert len(Path("report/episodes/mine.jsonl").read_text().splitlines()) == len(GAMES)
    Path("report/figures/theirs.svg").write_text("theirs")
    cli(f"{REPORT} --out report")
    cli(f"{REPORT} --out fresh")
    assert contents("report") == contents("fresh") | {"figures/theirs.svg": b"theirs"}

    Path("fresh/index.html").write_text("theirs")
    status, _, err = cli(f"{REPORT} --out fresh")
    assert status == 2 and "is not a report's" in err and Path("fresh/index.html").read_text() == "theirs"


def test_an_embedding_model_that_fails_costs_only_its_figure(cli, tiny, no_figures, monkeypatch):
    def fail(*_):
        raise InputError("Could not load it. Check -o embedding_model.")

    monkeypatch.setattr(Embeddings, "of", fail)
    status, _, err = cli("report mine.jsonl --suite tiny --out report")
    assert status == 0 and "Could not load it. Check --embedding-model." in err


def test_the_scores_name_each_runs_splits_in_plain_text(cli, no_figures):
    cli("run --model oracle --suite foldoc --limit 2 --out runs")
    cli("run --model random --suite foldoc --split hard --limit 1 --out runs")
    cli("report runs --embedding-model none --out report")
    text = Path("report/index.html").read_text("utf-8").partition("<main>")[2]
    assert "The pairs of oracle: 2 easy, 2 medium, 2 hard. The pairs of random: 1 hard." in text
    assert "`" not in text


def test_mistakes_name_the_fix(cli, tiny):
    cli("run --model oracle --suite tiny --out runs")
    cli("run --model oracle --suite foldoc --limit 1 --out runs")
    for arguments, message in [
        ("runs", "several graphs"),
        ("mine.jsonl", "Name it with --suite"),
        ("mine.jsonl --suite tiny --task hard-007", "Give --task an id such as 'easy-000'"),
        ("mine.jsonl --suite tiny --link-positions mine.jsonl", "but no x and y"),
        ("humans --suite tiny", "tiny has no games by people"),
    ]:
        status, _, err = cli(f"report {arguments} --out report")
        assert status == 2 and message in err and not Path("report").exists(), arguments


@pytest.mark.parametrize("numbers", ["12.5;1371", "12,5;1.371 px", "12.5;1,371", "12,50;1 371,00"])
def test_link_positions_as_people_save_them(tiny, numbers):
    Path("a.csv").write_text(f"Source;Target;Left;Top\nnear;Goal;{numbers}\nNear;Goal;0;0\n", "utf-16")
    assert read_positions(Path("a.csv"), tiny.graph) == {("Near", "Goal"): (12.5, 1371)}


def test_link_positions_that_cannot_be_read(tiny):
    for numbers, message in [("12;1.371", "decimals or thousands"), ("1.5;2,5", "Use one kind")]:
        Path("a.csv").write_text(f"source;target;x;y\nNear;Goal;{numbers}\n")
        with pytest.raises(InputError, match=message):
            read_positions(Path("a.csv"), tiny.graph)
    Path("a.csv").write_text("source,target,x,y\nNear,Goal,-1,nan\nNeer,Goal,1,1\n")
    with pytest.raises(InputError, match=r"row 2: '-1' and 'nan'.*\n.*row 3: There is no page 'Neer'"):
        read_positions(Path("a.csv"), tiny.graph)


def test_people_move_to_a_hub_at_once(wikispeedia):
    study = study_of(str(shared("human-vs-ai/mistral-games.jsonl")), suite="wikispeedia")
    people, mistral = (data(paths.first_clicks, study, "links", player=side.label) for side in study.sides)
    assert [side.label for side in study.sides] == ["humans", "mistral-games"]
    assert people[1] > 1.5 * people[0] and people[1] > mistral[1] + 10 and people[5] < people[2]
