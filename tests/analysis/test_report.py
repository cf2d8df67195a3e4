import csv
import json
import re
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from pytest import approx

from harness.analysis.report import clicks, loops, outcomes, page, pages, paths, routes, subject
from harness.analysis.report.chart import Missing
from harness.analysis.report.drawing import styled
from harness.analysis.report.findings import findings
from harness.analysis.report.means import bounded_mean
from harness.analysis.report.subject import prepare
from harness.errors import InputError
from harness.ingest.positions import read_positions
from harness.players.embeddings import Embeddings
from tests.conftest import shared
from tests.support.boards import MARKUP, contents
from tests.support.making import make_suite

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
def one_figure(monkeypatch):
    """Drawing them all takes seconds."""
    monkeypatch.setattr(page, "MAIN", (outcomes.endings, clicks.click_map, paths.similarity))
    monkeypatch.setattr(page, "MORE", ())


def study_of(*names, suite="tiny", positions=None, task=None, embedding_model=None):
    return prepare(names or ["mine.jsonl"], suite, positions, task, embedding_model)


def data(chart, study, *columns, **where):
    with styled():
        drawn = chart.draw(study)
    rows = [dict(zip(drawn.columns, row, strict=True)) for row in drawn.rows]
    wanted = [[row[name] for name in columns] for row in rows if where.items() <= row.items()]
    return dict(wanted) if len(columns) == 2 else [value for [value] in wanted]


def test_wins_count_each_pair_once(tiny):
    study = study_of()
    assert data(outcomes.completed_by_step, study, "share_won")[:7] == approx(
        [0, 1 / 2, 1 / 2, 5 / 8, 6 / 8, 7 / 8, 7 / 8]
    )
    assert data(outcomes.endings, study, "outcome", "share") == {"reached": 7 / 8, "ended_short": 1 / 8}
    assert data(outcomes.length_by_pair, study, "source", "clicks") == {"Near": 1, "Start": 4}


def test_an_interval_of_length_is_one_that_wins_could_have(tiny):
    write_games([BEST, ["Start", *[HUB, "Far"] * 5, *BEST[1:]], ["Near", "Goal"]])
    assert data(outcomes.length_by_pair, study_of(), "source", "low") == {"Start": 3, "Near": None}
    assert data(outcomes.length_by_pair, study_of(), "source", "high") == {"Start": 30, "Near": None}


def test_a_few_values_that_agree_do_not_look_certain():
    widths = [high - low for _, low, high in (bounded_mean([5] * n, 1, (0, 99)) for n in (2, 4, 40))]
    assert widths[0] > widths[1] > widths[2] > 0


@pytest.mark.parametrize("chart", [paths.first_clicks, paths.link_count, paths.distance])
def test_every_mean_on_a_line_has_a_stroke_however_thin_its_data(tiny, chart):
    with styled():
        drawn = chart.draw(study_of())
    [axes] = drawn.figure.axes
    strokes = [end - start for each in axes.collections for (_, start), (_, end) in each.get_segments()]
    pairs = [row[drawn.columns.index("pairs")] for row in drawn.rows]
    assert len(strokes) == len(drawn.rows)
    assert all(
        stroke == approx(np.ptp(axes.get_ylim())) for stroke, n in zip(strokes, pairs, strict=True) if n == 1
    )


@pytest.mark.parametrize("path", [["Start"], ["Near", "Goal"], ["Start", "Pit"], ["Start", "Start"]])
def test_one_odd_game_breaks_no_figure_and_no_sentence(path):
    make_suite("tiny", LINKS | {"Start": [HUB, "Pit"]}, [("Start", "Goal")])
    write_games([path])
    study, cells = study_of(), []
    for chart in page.MAIN + page.MORE:
        with styled(), suppress(Missing):
            cells += [cell for row in chart.draw(study).rows for cell in row if isinstance(cell, float)]
    assert cells and np.isfinite(cells).all()
    assert not re.search(r"\b(nan|inf)\b", str(findings(study.sides)))


def test_the_nearest_approach_is_not_the_mean_distance(tiny):
    write_games([["Start", HUB, "Far"], ["Start", FORMULA, HUB]])
    assert data(paths.distance, study_of(), "distance", ending="lost") == [3, 2.5, 2.5]
    assert data(paths.distance, study_of(), "distance", ending="lost_nearest")[:4] == [3, 2.5, 2, 2]


def test_the_click_map_measures_what_is_off_it(tiny):
    write_games([["Start", HUB]] * 60 + [["Start", FORMULA]])
    Path("places.csv").write_text("source,target,x,y\n")
    with Path("places.csv").open("a", newline="") as file:
        csv.writer(file).writerows([("Start", HUB, 10, 50), ("Start", FORMULA, 10, 9000)])
    with styled():
        [axes] = clicks.click_map.draw(study_of(positions=Path("places.csv"))).figure.axes
    assert axes.get_xlabel() == "98% above the line, 1.6% below the map"


def test_progress_is_shown_once_it_takes_a_while(cli, tiny, one_figure, monkeypatch):
    monkeypatch.setattr(subject, "QUIET", 0)
    cli("run --model oracle --model random --suite tiny --out runs")
    err = cli(f"{REPORT} runs --out report").err
    assert "Reading players: 1 of 2 done." in err
    assert "Drawing figures: 2 of 3 done." in err


def test_links_distances_and_wrong_turns_along_the_path(tiny):
    study = study_of()
    assert data(paths.first_clicks, study, "links")[:2] == [1.5, 3]
    assert data(paths.link_count, study, "links", length="5") == [2, 4, 1, 4, 1]
    assert data(paths.distance, study, "distance", ending="lost") == [3, 3, 3, 3]
    assert data(paths.wrong_turns, study, "further_away")[:3] == [0, 1 / 8, 0]
    first = data(paths.first_wrong_turn, study, "step", "share")
    assert (first["1"], first["2"], first["never"]) == (2 / 8, 1 / 8, 5 / 8)


def test_similarity_is_the_cosine_to_the_target(tiny, monkeypatch):
    vectors = {"Goal": (1, 0), "Near": (0.8, 0.6), HUB: (0.6, 0.8)}
    monkeypatch.setattr(
        Embeddings, "of", lambda _, titles: np.array([vectors.get(t, (0, 1)) for t in titles])
    )
    assert data(paths.similarity, study_of(embedding_model="any"), "similarity", length="3") == [0, 0.6, 0.8]


def test_loops_and_hubs(tiny):
    study = study_of()
    assert data(loops.frequency, study, "measure", "rate") == {"loop rate": 1 / 4, "recovery rate": 1 / 2}
    assert data(loops.length, study, "share", length="2") == [1]
    assert data(loops.traps, study, "page", "share_of_games") == dict.fromkeys([HUB, FORMULA, "Start"], 1 / 8)
    hubs = data(pages.hubs, study, "page", "share_of_games")
    assert hubs == {HUB: 3 / 8, "Near": 3 / 8, FORMULA: 2 / 8, "Far": 1 / 8}
    assert data(pages.attempts, study, "attempts", "pairs_at_least") == {1: 2, 4: 1}


def test_a_random_player_has_no_position_bias(cli):
    cli("run --model random --suite foldoc --split hard --limit 60 --out runs")
    study = study_of("runs", suite=None)
    shares, chances = (data(clicks.position_bias, study, column) for column in ("share", "chance"))
    assert sum(chances) == approx(1) and shares == approx(chances, abs=0.03)


def test_clicks_on_the_page(tiny):
    study = study_of(positions=Path("places.csv"))
    assert data(clicks.high_and_low, study, "position", "links") == {"high": 4, "low": 1}
    assert data(clicks.click_map, study, "share", left=0, top=0) == approx([2 / 9])


def test_categories_where_the_suite_has_them(tiny):
    with pytest.raises(Missing, match="tiny has no categories"):
        pages.categories.draw(study_of())
    (tiny.folder / "categories.tsv").write_text("Start\tsubject.Art.Music\nStart\tsubject.Everyday_life\n")
    shares = data(pages.categories, study_of(), "category", "share_of_sources")
    assert shares == {"(none)": 1 / 2, "Art": 1 / 4, "Everyday life": 1 / 4}


@pytest.mark.parametrize(
    ("task", "typical"), [(None, GAMES[3]), ("easy-001", GAMES[4]), ("near -> goal", GAMES[4])]
)
def test_the_task_drawn_shows_a_typical_game(tiny, task, typical):
    assert data(routes.task, study_of(task=task), "page", player="mine") == typical


def test_the_page_has_each_figure_with_its_files_and_titles_stay_text(cli, tiny):
    cli("run --model oracle --suite tiny --out runs")
    status, out, _ = cli(f"{REPORT} runs --link-positions places.csv --out report")
    assert (status, out) == (0, f"{Path('report/index.html')}\n")
    html = Path("report/index.html").read_text("utf-8")
    names = {chart.name for chart in page.MAIN + page.MORE} - {
        "similarity",
        "categories",
        "effects",
    }
    assert set(re.findall(r'<figure id="([^"]+)"', html)) == names and html.count(">left out<") == 3
    assert set(contents("report/figures")) == {
        f"{name}.{kind}" for name in names for kind in ("svg", "pdf", "csv")
    }
    assert not any(b"/Type3" in file.read_bytes() for file in Path("report/figures").glob("*.pdf"))
    assert "<img" not in html and "<script" not in html and not re.search(r'(src|href)="http', html)
    texts = "".join(ElementTree.parse("report/figures/traps.svg").getroot().itertext())
    assert "The pages that trap (tiny)" in texts
    assert FORMULA in texts and "</script>" in texts
    assert f"mine,'{FORMULA},0.125" in Path("report/figures/traps.csv").read_text()


def test_a_report_replaces_its_own_files_only(cli, tiny, one_figure):
    cli(f"{REPORT} --link-positions places.csv --episodes --out report")
    assert len(Path("report/episodes/mine.jsonl").read_text().splitlines()) == len(GAMES)
    Path("report/figures/theirs.svg").write_text("theirs")
    assert "Left out: Clicks on the page" in cli(f"{REPORT} --out report").err
    cli(f"{REPORT} --out fresh")
    assert contents("report") == contents("fresh") | {"figures/theirs.svg": b"theirs"}

    Path("fresh/index.html").write_text("theirs")
    status, _, err = cli(f"{REPORT} --out fresh")
    assert status == 2 and "is not a report's" in err and Path("fresh/index.html").read_text() == "theirs"


def test_an_embedding_model_that_fails_costs_only_its_figure(cli, tiny, one_figure, monkeypatch):
    def fail(*_):
        raise InputError("Could not load it. Check -o embedding_model.")

    monkeypatch.setattr(Embeddings, "of", fail)
    status, _, err = cli("report mine.jsonl --suite tiny --out report")
    assert status == 0 and "Could not load it. Check --embedding-model." in err


def test_a_partial_run_has_no_success_rate(cli, tiny, one_figure):
    cli("run --model oracle --suite tiny --out runs")
    [file] = Path("runs").glob("*/episodes.jsonl")
    file.write_text(file.read_text().splitlines(keepends=True)[0])
    status, _, err = cli("report runs --embedding-model none --out report")
    assert status == 1 and "oracle is partial" in err and "1 pending" in Path("report/index.html").read_text()


def test_a_card_names_its_splits_and_a_note_is_plain_text(cli, one_figure):
    cli("run --model oracle --suite foldoc --limit 2 --out runs")
    cli("run --model random --suite foldoc --split hard --limit 1 --out runs")
    cli("report runs --embedding-model none --out report")
    text = Path("report/index.html").read_text("utf-8").partition("<main>")[2]
    assert "Splits, taken together: easy (2 pairs), medium (2 pairs), hard (2 pairs)." in text
    assert "Split: hard (1 pair)." in text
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
