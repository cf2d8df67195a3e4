"""Runs, leaderboards and PATH:LABEL, through every command that takes them."""

import json
import ntpath
import os
import re
import shutil
from pathlib import Path

import pytest

import harness
from harness.store.kinds import GAMES
from harness.store.reader import open_source, path_and_label
from tests.conftest import ROOT, needs_posix
from tests.support.boards import RULES, contents, copies, played, rows_of, run_of  # noqa: F401

pytestmark = pytest.mark.usefixtures("copies")

RELEASED = ROOT / "tests/fixtures/format-1"


def compared(cli, a, b, *more):
    printed = cli("compare --json", a, b, *more)
    assert printed.status == 0, printed.err
    return json.loads(printed.out)


@pytest.mark.parametrize("path", ["runs", "site", "site/leaderboard.json", "site/renamed.json"])
def test_a_player_compares_alike_wherever_it_is_kept(cli, path):
    shutil.copy("site/leaderboard.json", "site/renamed.json")
    expected = compared(cli, run_of("gpt"), run_of("random"))
    assert compared(cli, f"{path}:gpt-5-mini", f"{path}:random") == expected
    assert harness.compare(f"{path}:gpt-5-mini", f"{path}:random").model_dump(mode="json") == expected


def test_every_row_of_a_leaderboard_opens_by_its_label():
    for label, row in rows_of().items():
        assert harness.load(f"site:{label}").results["successes"].to_pylist() == [row["successes"]]


def test_a_leaderboard_exports_what_its_runs_do(cli):
    for name in ("runs", "site"):
        assert cli(f"export {name}:gpt-5-mini --suite ring --out {name}.jsonl").status == 0
    ours, published = (sorted(Path(f"{name}.jsonl").read_bytes().splitlines()) for name in ("runs", "site"))
    assert published == ours


def test_an_export_never_replaces_a_file_of_the_leaderboard(cli):
    before = contents("site")
    assert cli("export site --suite ring --out site/leaderboard.jsonl").status == 2
    assert contents("site") == before


def test_a_report_takes_players_of_a_leaderboard_without_their_graph(cli):
    shutil.rmtree("ring")
    assert cli("report site:oracle site:random --embedding-model none --out report").status == 0
    table = Path("report/tables/results.tex").read_text("utf-8")
    assert [name for name in ("oracle", "random", "gpt-5-mini") if name in table] == ["oracle", "random"]


def test_a_released_leaderboard_opens(cli):
    board, runs = RELEASED / "leaderboard", RELEASED / "runs"
    [other] = set(rows_of(board)) - {"oracle"}
    assert compared(cli, f"{board}:oracle", f"{board}:{other}") == compared(
        cli, f"{runs}:oracle", f"{runs}:{other}"
    )
    assert cli("export --out chat.jsonl --suite", RELEASED / "suite", board).status == 0


def test_seeds_pool_and_other_rules_need_a_key(cli):
    cli("run --model random --suite ring --seed 1", *RULES)
    assert compared(cli, "runs:random", "runs:oracle")["a"]["games"] == 24
    cli("run --model random --suite ring --max-steps 7")
    cli("leaderboard runs --out site")
    said = cli("compare site:random site:oracle").err
    named = dict(re.findall(r"(site:random@\w+) \(ring, at most (\d) steps", said))
    assert sorted(named.values()) == ["5", "7"]
    for name, steps in named.items():
        assert compared(cli, name, "site:oracle")["a"]["rules"]["max_steps"] == int(steps)


def test_players_that_differ_only_in_their_code_are_told_apart_by_folder(cli):
    for edit in ("", "# edited"):
        Path("copy.py").write_text(
            f"from harness.players.baselines import Oracle\nclass Copy(Oracle): pass\n{edit}"
        )
        cli("run --model copy.py:Copy --suite ring --out edits", *RULES)
    said = cli("compare edits:copy.py:Copy runs:oracle").err
    folders = re.findall(r", in (edits[^)]+)\)", said)
    assert sorted(map(Path, folders)) == sorted(Path("edits").glob("copy*"))
    assert len(folders) == 2


def test_suite_picks_among_graphs(cli):
    cli("run --model oracle --model random --suite foldoc --split easy --limit 3")
    assert compared(cli, "runs:oracle", "runs:random", "--suite", "foldoc")["pairs"] == 3


def test_puzzles_on_a_leaderboard_compare(cli):
    cli("puzzles --model oracle --model random --suite foldoc --size 6 --out puzzles")
    cli("leaderboard puzzles --out board")
    assert compared(cli, "board:oracle", "board:random") == compared(cli, "puzzles:oracle", "puzzles:random")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("site", "site holds 4 players. Name one: "),
        ("runs:orcale", "runs has no player 'orcale'. Name one of these: "),
        ("site:", "site:oracle, site:random"),
        ("nowhere:oracle", "There is no nowhere:oracle."),
        ("ring:oracle", "There is no run in ring, and no leaderboard."),
        ("probes", "probes holds a probe, but no games."),
        (f"runs:{'x' * 5000}", "runs has no player"),
    ],
    ids=lambda value: value[:20],
)
def test_a_wrong_name_gets_the_fix(cli, name, message):
    printed = cli("compare site:oracle", name)
    assert printed.status == 2
    assert message in printed.err


def test_a_leaderboard_without_its_data_says_so(cli):
    shutil.rmtree("site/data")
    assert "Restore the leaderboard's data/ folder." in cli("compare site:oracle site:random").err


@needs_posix
def test_a_path_and_a_label_may_both_hold_colons():
    Path("runs").rename("runs:12:30")
    Path("runs").mkdir()
    assert len(open_source("runs:12:30").of(GAMES)) == 4
    assert path_and_label("runs:12:30:ollama/qwen3:8b") == (Path("runs:12:30"), "ollama/qwen3:8b")


def test_the_colon_of_a_drive_starts_no_label(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "splitdrive", ntpath.splitdrive)
        patch.setattr(os.path, "exists", {"C", r"C:\runs"}.__contains__)
        found = [path_and_label(name) for name in (r"C:\runs:ollama/qwen3:8b", r"C:\gone")]
    assert found == [(Path(r"C:\runs"), "ollama/qwen3:8b"), (Path(r"C:\gone"), None)]
