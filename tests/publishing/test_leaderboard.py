import csv
import gzip
import json
import shutil
from collections import Counter
from pathlib import Path

import jsonschema
import pytest
from markdown_it import MarkdownIt
from scipy.stats import binomtest

from harness.files import load
from harness.leaderboard.formats import visible
from harness.leaderboard.shapes import Leaderboard, schema
from harness.publishing.privacy import public_run, public_text
from harness.records import Run
from tests.conftest import ROOT, SHARED
from tests.support.boards import (  # noqa: F401
    LINKS,
    MODEL,
    PAIRS,
    RULES,
    contents,
    copies,
    edit_json,
    edit_lines,
    played,
    rows_of,
    run_of,
)
from tests.support.making import episodes, make_suite

pytestmark = pytest.mark.usefixtures("copies")


def data(site):
    return {name: text for name, text in contents(site).items() if name != "index.html"}


def variant(label, folder, **changes):
    """A copy of a run, by a player that differs."""
    shutil.copytree(run_of(label), folder)
    run = load(Run, Path(folder, "run.json"))
    player = run.player.replace(**changes)
    run = run.replace(player=player, label=changes.get("name", run.label)).rehashed()
    Path(folder, "run.json").write_text(run.model_dump_json())


def test_the_json_fits_the_committed_schema():
    committed = (ROOT / "leaderboard/leaderboard.schema.json").read_text()
    assert json.loads(committed) == json.loads(schema()), "write shapes.schema() to that file"
    jsonschema.validate(json.loads(Path("site/leaderboard.json").read_bytes()), json.loads(committed))


def test_the_figures_are_those_of_the_games():
    games, row = episodes(run_of("gpt")), rows_of()["gpt-5-mini"]
    won, steps = [game for game in games if game.won], sum(len(game.steps) for game in games)
    replies = [reply for game in games for reply in game.replies]
    cost = sum(reply.cost_usd for reply in replies)
    expected = {
        "episodes": 12,
        "success_rate": len(won) / 12,
        "suboptimal_steps": sum(len(game.path) - 4 for game in won) / len(won),
        "loop_rate": sum(len(set(game.path)) < len(game.path) for game in games) / 12,
        "spl": sum(game.shortest / game.moves for game in games if game.won) / len(games),
        "tokens_per_step": sum(reply.usage.input + 30 for reply in replies) / steps,
        "reasoning_tokens_per_step": 20 * len(replies) / steps,
        "cost_per_game_usd": cost / 12,
        "cost_per_win_usd": cost / len(won),
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    assert row["success_interval"] == pytest.approx(binomtest(len(won), 12).proportion_ci(method="wilson"))
    assert row["losses"] == {"no_answer": 1, "step_limit": 11 - len(won)}
    assert (row["served"], row["runs"][0]["constraint"]) == (["gpt-5-mini-2026"], "json_schema")
    assert row["knowledge"]["questions"] == 8 and rows_of()["oracle"]["knowledge"] is None


def test_ranks_are_tied_unless_a_test_separates_them(cli):
    for name in ("a", "b"):
        variant("oracle", f"twins/{name}", name=name, sees_graph=False)
    cli("leaderboard twins --out new", run_of("oracle"), run_of("random"))
    assert [row["rank"] for row in rows_of("new").values()] == [1, 1, None, 3]


def test_the_same_runs_give_the_same_bytes_in_any_order_and_count_once(cli):
    shutil.copytree("runs", "moved")
    for file in Path("moved").glob("*/episodes.jsonl"):
        edit_lines(file, list.reverse)
    folders = sorted(Path("moved").iterdir(), reverse=True)
    status, _, err = cli("leaderboard probes runs site --out new", *folders)
    assert status == 0 and "differ" not in err
    assert data("new") == data("site")


def test_a_board_is_rebuilt_from_its_compact_part(cli):
    shutil.copytree("site/data", "compact/data")
    shutil.copy("site/leaderboard.json", "compact")
    assert cli("verify compact --suite ring").status == 0
    assert cli("leaderboard compact --out new --suite ring").status == 0
    assert data("new") == data("site")


@pytest.mark.parametrize("old", [["new"], ["new/leaderboard.json"], []])
def test_runs_are_added_in_place_without_the_old_folders(cli, old):
    shutil.move(run_of("gpt"), "latest")
    cli("leaderboard runs probes --out new")
    shutil.rmtree("runs")
    shutil.rmtree("probes")
    assert cli("leaderboard latest --out new", *old).status == 0
    assert data("new") == data("site")


def test_seeds_and_trials_pool_and_namesakes_do_not(cli):
    cli("run --model random --suite ring --out more --seed 1 --trials 2", *RULES)
    variant("oracle", "more/twin", revision="2")
    cli("leaderboard more --out new", run_of("oracle"), run_of("random"))
    rows = rows_of("new")
    assert rows["random"]["episodes"] == 36 and [run["seed"] for run in rows["random"]["runs"]] == [0, 1]
    assert len(rows) == 3 and sum(label.startswith("oracle (") for label in rows) == 2
    assert cli("verify new --suite ring").status == 0


def test_unlike_protocols_are_never_ranked_together(cli):
    make_suite("elsewhere/ring", LINKS, PAIRS[:5])
    cli("run --model random --suite ring --out more --max-steps 3")
    cli("run --model random --suite elsewhere/ring --out more", *RULES)
    out = cli("leaderboard more --out new", run_of("oracle")).out
    boards = load(Leaderboard, Path("new/leaderboard.json")).boards
    assert [[row.rank for row in board.rows] for board in boards] == [[None], [1], [1]]
    assert "ring (max-steps 3, max-links 50)" in out and out.count("easy (") == 2


def test_incomplete_runs_are_left_out_or_shown_unranked(cli):
    cli("run --model oracle --suite ring --out more --limit 4 --seed 1", *RULES)
    edit_lines(run_of("random") / "episodes.jsonl", list.pop)
    status, _, err = cli("leaderboard more --out new")
    assert status == 2 and "easy (4 of 12 games)" in err and not Path("new").exists()
    assert "Left out of random" in cli("leaderboard runs more --out new").err
    assert "random" not in rows_of("new") and rows_of("new")["oracle"]["episodes"] == 12

    cli("leaderboard runs more --out new --partial")
    cli("leaderboard new --out again --suite ring")
    *full, limited, stopped = load(Leaderboard, Path("again/leaderboard.json")).boards[0].rows
    assert all(row.rank for row in full[1:]) and limited.rank is stopped.rank is None
    assert (limited.model, limited.episodes, limited.success_rate) == ("oracle", 4, 1)
    assert (stopped.pending, stopped.success_rate, stopped.success_interval) == (1, None, None)
    assert cli("verify again --suite ring").status == 0


def test_a_finished_run_takes_the_place_of_its_partial_row(cli):
    for limit in (3, 12):
        cli(f"run --model oracle --suite ring --out more --limit {limit}")
        cli("leaderboard more --out new --partial")
    assert [(row["episodes"], row["partial"]) for row in rows_of("new").values()] == [(12, False)]
    cli("leaderboard more --out fresh")
    assert contents("new") == contents("fresh")


def test_an_incomplete_probe_is_left_out(cli):
    edit_lines(next(Path("probes").glob("*/answers.jsonl")), list.pop)
    assert "7 of 8 answers" in cli("leaderboard runs probes --out new").err
    assert rows_of("new")["gpt-5-mini"]["knowledge"] is None


def test_other_peoples_files_survive(cli):
    theirs = {".git/HEAD": b"x", "CNAME": b"y", "README.md": b"Mine", "data/mine.jsonl.gz": b"z"}
    for name, text in theirs.items():
        Path("new", name).parent.mkdir(parents=True, exist_ok=True)
        Path("new", name).write_bytes(text)
    assert cli("leaderboard runs --out new").status == cli("leaderboard probes new --out new").status == 0
    assert theirs.items() <= contents("new").items()

    Path("blog").mkdir()
    Path("blog/index.html").write_text("Mine")
    status, _, err = cli("leaderboard runs --out blog")
    assert status == 2 and "is not a leaderboard's" in err and contents("blog") == {"index.html": b"Mine"}


def test_a_failed_publish_leaves_the_old_board_whole(cli, monkeypatch):
    before = contents("site")
    variant("oracle", "twin", name="twin")
    variant("oracle", "false", name="false")
    edit_lines("false/episodes.jsonl", lambda rows: rows[2]["path"].insert(1, "Page 9"))
    status, _, err = cli("leaderboard false --out site")
    assert status == 1 and "easy-002, trial 0: step 1" in err and contents("site") == before

    def full(path, target):
        if Path(target).name == "leaderboard.json":
            raise OSError(28, "No space left on device")
        return replace(path, target)

    replace = Path.replace
    monkeypatch.setattr(Path, "replace", full)
    assert cli("leaderboard twin --out site").status == 2
    assert before.items() <= contents("site").items()


def test_nothing_private_is_published(cli, vendor, played):  # noqa: F811
    body = json.dumps({"lora": "/home/ann/lora/v2", "api_key": "hunter2hunter2", "peer": "http://gpu7:81/x"})
    for place in ("home/ann/a", "home/ann/b"):
        model = f"openai-compatible//{place}/llama.gguf"
        options = ["--base-url", vendor.url, "-o", f"extra_body={body}", *RULES]
        assert cli("run --suite ring --out more --model", model, *options).status == 0
    assert cli("leaderboard more site --out new").status == 0
    for name, text in contents("new").items():
        text = gzip.decompress(text) if name.endswith(".gz") else text
        for private in ("home/ann", "hunter2", "gpu7", "127.0.0.1", str(played), str(Path.cwd())):
            assert private.encode() not in text and private not in name, (name, private)
    own = [row for label, row in rows_of("new").items() if label.startswith("openai-compatible/llama.gguf")]
    assert [row["served"] for row in own] == [["llama.gguf-2026"]] * 2
    assert cli("verify new --suite ring").status == 0


def test_a_run_with_nothing_private_keeps_its_hash():
    run = load(Run, run_of("oracle") / "run.json")
    assert public_run(run).hash == run.hash


def test_private_text():
    for text, public in {
        "/Users/Ann Lee/models/a.gguf": "a.gguf",
        "vllm//srv/models/qwen/": "vllm/qwen",
        "vllm/~/ann/qwen?temperature=1": "vllm/qwen?temperature=1",
        "vllm/../ann/qwen": "vllm/qwen",
        r"llama.cpp/C:\Users\ann\a.gguf": "llama.cpp/a.gguf",
        r"\\nas\ann\a.gguf": "a.gguf",
        "file:///home/ann/a.gguf": "a.gguf",
        "semantic?encoder=/home/ann/mini&epsilon=0.1": "semantic?encoder=mini&epsilon=0.1",
        "http://[::1]:8000/v1": "[private]",
        "https://ann:secret@gpu.example.edu/v1?key=1": "[private]",
        "https://ann:secret@api.openai.com/v1?key=1": "https://api.openai.com/v1",
        "10.0.0.5:8000": "[private]",
        "box.internal:80": "[private]",
    }.items():
        assert public_text(text) == public == public_text(public)
    for text in ("hf/org/model-1.5", "</think>", "/no_think", "a / b / c", "https://api.x.ai/v1", "qwen3:8b"):
        assert public_text(text) == text


def test_names_stay_text_in_csv_markdown_and_the_terminal(cli):
    variant("random", "runs/formula", name="=SUM(1,2)\n# *x*")
    out = cli("leaderboard runs --out new").out
    assert "\x1b" not in out and visible(MODEL) in out
    with Path("new/leaderboard.csv").open(encoding="utf-8", newline="") as file:
        assert "'=SUM(1,2)\\n# *x*" in [row["model"] for row in csv.DictReader(file)]
    tokens = MarkdownIt().enable("table").parse(Path("new/leaderboard.md").read_text("utf-8"))
    parts = [part for token in tokens for part in token.children or []]
    # Only the split's name is bold.
    assert [part.type for part in parts if part.type != "text"] == ["strong_open", "strong_close"]
    assert any(part.content.startswith(visible(MODEL)) for part in parts)
    cells = Counter(token.type for token in tokens)
    assert cells["td_open"] == 5 * cells["th_open"]


def test_the_benchmarks_results_stand_apart_on_its_own_board_only(cli):
    assert "as published" not in Path("site/index.html").read_text("utf-8")
    edit_json(run_of("oracle") / "run.json", lambda run: run.update(suite="llm-wikirace"))
    cli("leaderboard --out new", run_of("oracle"))
    for name in ("index.html", "leaderboard.md"):
        ours, theirs = Path("new", name).read_text("utf-8").split("as published")
        assert "Gemini 3" not in ours and "Gemini 3" in theirs and "Ziomek" in theirs
    assert list(rows_of("new")) == ["oracle"]


def test_the_benchmarks_results_are_the_papers():
    paper = SHARED.parent / "papers/llm-wikirace.txt"
    if not paper.exists():
        pytest.skip("needs the third-party text in ../shared/papers")
    results = json.loads((ROOT / "leaderboard/reference.json").read_text())["results"]
    line = "| {model} | {easy:.1%} | {medium:.1%} | {hard:.1%} | {tokens_per_step} |"
    assert len({line.format(**row) for row in results} & set(paper.read_text("utf-8").splitlines())) == 26


def test_a_run_that_played_the_same_tasks_under_two_names_is_published_once(cli):
    shutil.copy("ring/easy.jsonl", "mine.jsonl")
    cli("run --model random --suite ring --tasks mine.jsonl", *RULES)
    assert cli("leaderboard runs --out new").status == 0
    assert rows_of("new")["random"]["episodes"] == 12
