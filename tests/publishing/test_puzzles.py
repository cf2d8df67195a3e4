"""Puzzles: verified, published and shown."""

import csv
import json
import shutil
from pathlib import Path

import pytest

from harness.cli.shell import invoke
from harness.store.folders import find_folders
from harness.store.kinds import PUZZLES
from tests.support.boards import contents, edit_json, edit_lines, rows_of
from tests.support.vendor import KEY, Vendor

ASK = "puzzles --suite foldoc --size 12"
MODEL = "gpt-5-mini"


@pytest.fixture(scope="module")
def asked(tmp_path_factory):
    """`puzzles` of a model and two baselines, the model's `probes`, and `site`, of both."""
    folder = tmp_path_factory.mktemp("asked")
    with Vendor() as vendor, pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setenv("HARNESS_HOME", str(folder / "home"))
        patch.setenv("OPENAI_BASE_URL", vendor.url)
        patch.setenv("OPENAI_API_KEY", KEY)
        for command in (
            f"{ASK} -m {MODEL} -m oracle -m random --out puzzles",
            f"probe --suite foldoc --size 8 -m {MODEL} --out probes",
            "leaderboard puzzles probes --out site",
        ):
            name, *flags = command.split()
            assert invoke(name, flags) == 0
    return folder


@pytest.fixture(autouse=True)
def copies(asked, tmp_path):
    shutil.copytree(asked, tmp_path, dirs_exist_ok=True)


def stored(label=MODEL):
    return next(each for each in find_folders(Path("puzzles"), [PUZZLES]) if each.run.label == label)


def puzzle_rows(site="site"):
    boards = json.loads(Path(site, "leaderboard.json").read_bytes())["puzzles"]
    return {row["model"]: row for row in boards[0]["rows"]}


def test_runs_and_a_board_without_games_verify(cli):
    assert "3 runs, 36 puzzles" in cli("verify puzzles").out
    assert "3 runs, 36 puzzles" in cli("verify site").out
    assert "1 run, 12 puzzles" in cli("verify", stored().path / "puzzles.json").out


def swap_ids(rows):
    rows[0]["id"], rows[3]["id"] = rows[3]["id"], rows[0]["id"]


def lost(rows):
    return next(row for row in rows if len(row["tries"]) == 3 and not row["solved"])


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (swap_ids, "not the puzzle that the seed draws"),
        (list.pop, "1 puzzle is missing: puzzle-0011. If the run was stopped"),
        (lambda rows: rows.append(rows[0]), "this puzzle is there twice"),
        (lambda rows: lost(rows).update(solved=True), "solved is True"),
        (lambda rows: lost(rows).update(probability=0.9), "probability is 0.9"),
        (lambda rows: lost(rows).update(right_links=[]), "right_links[0] is None"),
        (lambda rows: lost(rows).update(cost_usd=0), "cost_usd is 0"),
        (lambda rows: lost(rows).update(tries=["No page"]), "try 1: 'No page' is not a link"),
        (lambda rows: lost(rows)["steps"].pop(), "stops after try 2"),
        (lambda rows: lost(rows)["steps"].append(rows[0]["steps"][0]), "try 4: the puzzle was already over"),
        (lambda rows: lost(rows)["steps"][1]["replies"][0].update(text="none"), "try 2: the reply is 'none'"),
        (lambda rows: lost(rows)["steps"][0].update(calls=rows[-1]["steps"][0]["calls"]), "call 1"),
    ],
)
def test_an_edited_puzzle_is_named(cli, change, problem):
    edit_lines(stored().records_path, change)
    found = cli("verify", stored().path)
    assert found.status == 1
    assert problem in found.out


@pytest.mark.parametrize(
    ("change", "problem"), [({"seed": 1}, "hash is not that of"), ({"label": "gpt-6"}, "the label")]
)
def test_an_edited_header_is_not_published(cli, change, problem):
    edit_json(stored().path / "puzzles.json", lambda run: run.update(change))
    assert problem in cli("leaderboard puzzles --out new").err
    assert not Path("new").exists()


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda rows: rows[-1]["score"].update(solved=1), "solved is 1"),
        (lambda rows: rows[-1].update(rank=2), "rank is 2"),
        (lambda rows: rows[-1].update(answers=rows[0]["answers"]), "of another run"),
        (lambda rows: rows.append(rows[0]), "twice"),
    ],
)
def test_an_edited_board_fails(cli, change, problem):
    edit_json("site/leaderboard.json", lambda board: change(board["puzzles"][0]["rows"]))
    assert problem in cli("verify site").out


@pytest.mark.parametrize("name", ["leaderboard-puzzles.csv", "leaderboard.md", "index.html"])
def test_an_edited_view_fails(cli, name):
    path = Path("site", name)
    path.write_bytes(path.read_bytes().replace(b"oracle", b"gpt-6"))
    assert name in cli("verify site").out


def test_a_row_has_the_score_of_its_run_and_the_probe(cli):
    [result] = json.loads(cli(f"{ASK} -m random --out puzzles --json").out)["results"]
    rows = puzzle_rows()
    assert rows["random"]["score"].items() <= result.items()
    assert [rows[name]["rank"] for name in ("oracle", "random")] == [None, 1]
    assert rows[MODEL]["knowledge"]["questions"] == 8
    flat = list(csv.DictReader(Path("site/leaderboard-puzzles.csv").read_text().splitlines()))
    assert [float(row["solved"]) for row in flat] == [row["score"]["solved"] for row in rows.values()]


def test_games_join_their_players_puzzles_under_the_same_rules(cli):
    play = "run --suite foldoc --split easy --limit 3 -m random"
    cli(f"{play} --max-steps 5 --out shorter")
    cli(f"{play} --max-links 5 --out narrower")
    for name in ("shorter", "narrower"):
        cli(f"leaderboard site {name} --partial --out {name}-site")
    assert (
        rows_of("shorter-site")["random"]["puzzles"]["solved"] == puzzle_rows()["random"]["score"]["solved"]
    )
    assert rows_of("narrower-site")["random"]["puzzles"] is None
    assert cli("verify shorter-site").status == 0


def test_a_board_keeps_its_puzzles_and_a_larger_run_takes_their_place(cli):
    before = contents("site")
    cli("leaderboard site --out site")
    assert contents("site") == before
    cli("puzzles --suite foldoc --size 15 -m random --out larger")
    cli("leaderboard larger --out site")
    boards = json.loads(Path("site/leaderboard.json").read_bytes())["puzzles"]
    assert [(board["size"], len(board["rows"])) for board in boards] == [(15, 1), (12, 2)]


def test_unfinished_puzzles_are_left_out(cli):
    edit_lines(stored().records_path, list.pop)
    assert f"Left out the puzzles of {MODEL}: 11 of 12" in cli("leaderboard puzzles --out new").err
    assert set(puzzle_rows("new")) == {"oracle", "random"}


def test_datasets_opens_the_puzzles(monkeypatch, tmp_path):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    opened = [
        datasets.load_dataset("site", name, split="train", cache_dir=str(tmp_path / "cache"))
        for name in (None, "puzzle_results")
    ]
    assert [len(table) for table in opened] == [36, 3]


def test_show_prints_a_puzzle(cli):
    answer = next(answer for answer in stored().records() if len(answer.tries) == 3)
    shown = cli("show --prompts", stored().path, answer.id).out
    for text in (*answer.tries, *answer.right_links, f"Target page: {answer.target}"):
        assert text in shown
    assert json.loads(cli("show puzzles --json").out)["id"] == "puzzle-0000"
    assert "such as puzzle-0000" in cli("show puzzles easy-000").err
