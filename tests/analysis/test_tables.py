import json
import shutil
from pathlib import Path

import pytest
from pytest import approx

import harness
from harness.errors import InputError
from tests.conftest import ROOT
from tests.support.boards import MODEL, copies, edit_json, edit_lines, played, rows_of, run_of

__all__ = ["copies", "played"]

FORMAT_1 = ROOT / "tests" / "fixtures" / "format-1"


def by_label(table):
    return {row["label"]: row for row in table.to_pylist()}


@pytest.mark.parametrize("source", ["runs", "site", "site/leaderboard.json"])
def test_results_are_the_leaderboards(copies, source):
    rows, published = by_label(harness.load(source).results), rows_of()
    assert rows.keys() == published.keys()
    for label, row in rows.items():
        assert [row["success_low"], row["success_high"]] == approx(published[label]["success_interval"])
        for name in ("success_rate", "episodes", "loop_rate", "tokens_per_step", "cost_usd"):
            assert row[name] == published[label][name], name


def test_a_leaderboard_has_the_games_and_steps_of_its_runs(copies):
    runs, site = harness.load("runs"), harness.load("site")
    assert runs.games.drop("run") == site.games.drop("run")
    assert runs.steps.drop("run") == site.steps.drop("run")


def test_each_setting_is_a_column(copies):
    tables = harness.load("runs")
    for table in (tables.results, tables.games, tables.steps):
        assert {(r["model"], r["prompt"], r["answer"], r["max_steps"]) for r in table.to_pylist()} == {
            ("oracle", None, None, 5),
            ("random", None, None, 5),
            ("gpt-5-mini", "default", "number", 5),
            (MODEL, "step-by-step", "title", 5),
        }


def test_steps_add_up_to_their_games(copies):
    tables = harness.load("runs")
    steps = tables.steps.to_pylist()
    assert "no_answer" in tables.games["outcome"].to_pylist()
    for game in tables.games.to_pylist():
        own = [s for s in steps if (s["run"], s["task_id"]) == (game["run"], game["task_id"])]
        assert [own[0]["page"], *(s["next_page"] for s in own if s["next_page"])] == game["path"]
        assert sum(s["input_tokens"] for s in own) == game["input_tokens"]


def test_a_pending_game_leaves_no_rate(copies, caplog):
    edit_lines(run_of("oracle") / "episodes.jsonl", lambda rows: rows.pop())
    tables = harness.load("runs")
    row = by_label(tables.results)["oracle"]
    assert (row["episodes"], row["pending"]) == (11, 1)
    assert {row[name] for name in ("success_rate", "success_low", "spl", "loop_rate")} == {None}
    assert {game["label"] for game in tables.games.to_pylist() if not game["complete"]} == {"oracle"}
    assert "1 games are pending" in caplog.text
    assert "& 1 pending &" in tables.latex()


def test_a_run_with_no_game_yet_has_all_columns(copies):
    whole = harness.load(run_of("oracle")).steps.schema
    (run_of("oracle") / "episodes.jsonl").write_text("")
    assert harness.load(run_of("oracle")).steps == whole.empty_table()


def test_of_two_copies_the_fuller_counts(copies):
    shutil.copytree("runs", "again")
    edit_lines(run_of("oracle") / "episodes.jsonl", lambda rows: rows.pop())
    assert harness.load("runs", "again").games == harness.load("again").games


def test_odd_settings_keep_their_own_columns(copies):
    edit_json(run_of("oracle") / "run.json", lambda run: run["rules"].update(max_links=None))
    settings = {"model": "m", "seed": 7, "split": True, "body": {"a": 1}, "big": 2**70}
    edit_json(run_of("oracle") / "run.json", lambda run: run["player"].update(settings=settings))
    row = by_label(harness.load("runs").results)["oracle"]
    assert (row["model"], row["seed"], row["split"], row["max_links"]) == ("oracle", 0, "easy", "all")
    assert (row["option_model"], row["option_seed"], row["option_split"]) == ("m", 7, True)
    assert (row["body"], row["big"]) == ('{"a":1}', str(2**70))


def test_probe_and_puzzle_scores(copies, cli):
    [probe] = harness.load("site").probes.to_pylist()
    assert probe["f1"] == rows_of()["gpt-5-mini"]["knowledge"]["f1"]
    [result] = harness.puzzles("random", suite="foldoc", size=12, out="puzzles", progress=False).results
    [row] = harness.load("puzzles").puzzles.to_pylist()
    assert (row["solved"], row["solved_low"], row["solved_high"]) == (result.solved, *result.solved_interval)
    cli("leaderboard puzzles --out board")
    assert harness.load("board").puzzles.to_pylist() == [row]
    edit_lines(Path(result.run, "puzzles.jsonl"), lambda rows: rows.pop())
    [row] = harness.load("puzzles").puzzles.to_pylist()
    assert (row["pending"], row["solved"]) == (1, None)


@pytest.mark.parametrize("source", ["runs", "leaderboard", "hosted/finished", "hosted/leaderboard"])
def test_format_1_opens_whole(source):
    tables = harness.load(FORMAT_1 / source)
    board = json.loads((FORMAT_1 / source).with_name("leaderboard").joinpath("leaderboard.json").read_bytes())
    rows = board["boards"][0]["rows"]
    assert {label: row["success_rate"] for label, row in by_label(tables.results).items()} == {
        row["model"]: row["success_rate"] for row in rows
    }
    assert len(tables.steps) == sum(row["steps"] for row in rows)
    assert tables.probes["f1"].to_pylist() == [probe["knowledge"]["f1"] for probe in board["probes"]]


def test_compare_is_its_command(copies, cli):
    a, b = run_of("oracle"), run_of("random")
    assert harness.compare(a, b).model_dump(mode="json") == json.loads(cli("compare --json", a, b).out)


def test_mistakes_name_the_fix(copies):
    with pytest.raises(InputError, match="no such folder: nowhere"):
        harness.load("nowhere")
    for table, message in [("effect", "Use results"), ("effects", "No two runs"), ("puzzles", "no puzzles")]:
        with pytest.raises(InputError, match=message):
            harness.load("runs").latex(table)
    next(Path("site/data").glob("games-*")).unlink()
    with pytest.raises(InputError, match=r"is missing\. Restore"):
        harness.load("site").latex()
