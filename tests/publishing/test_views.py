"""All that a reader of a leaderboard sees is made again and compared."""

import base64
import csv
import gzip
import json
import re
import shutil
from itertools import count
from pathlib import Path
from typing import get_args

import pytest

from harness.leaderboard import pages
from harness.leaderboard.folder import READY, STAMP, VIEWS
from harness.records import Outcome
from harness.suites import catalog
from tests.conftest import ROOT
from tests.support.boards import RULES, contents, copies, edit_json, edit_lines, played, run_of  # noqa: F401
from tests.support.vendor import error

pytestmark = pytest.mark.usefixtures("copies")
VERIFY = "verify site --suite ring"


def edit(name, old, new):
    file = Path("site", name)
    text, changes = re.subn(old, new, file.read_text("utf-8"), count=1)
    assert changes
    file.write_bytes(text.encode())


@pytest.mark.parametrize(
    ("name", "old", "new", "finding"),
    [
        ("leaderboard.md", r"\Z", "gpt-9 | #1 100% | 0% | – | – |\n", "gpt-9"),
        ("leaderboard.md", "## ring", "## llm-wikirace", "has '## llm-wikirace', but should have '## ring'"),
        ("leaderboard.md", "at most 5", "at most 2", "at most 2"),
        ("leaderboard.csv", "oracle,,12,0,12", "oracle,,12,0,11", "line 2: successes is '11'"),
        ("leaderboard.csv", r"(?s).*", "model\n", "line 2: suite is None"),
        ("leaderboard.jsonl", '"successes": 12', '"successes": 11', "line 1: successes is 11"),
        ("leaderboard.jsonl", '"own_tasks": true, ', "", "line 1 has"),
        ("README.md", "every figure", "no figure", "no figure"),
        ("index.html", "<b>100%", "<b>99%", "<b>99%"),
        ("index.html", "<h2>ring", "<h2>foldoc", "<h2>foldoc"),
        ("index.html", '"successes": 12', '"successes": 11', '"successes": 11'),
        ("index.html", "Out of steps", "Won", "Won"),
        ("index.html", "</style>", ".tag{display:none}</style>", "display:none"),
        ("index.html", "ahead of", "behind", "behind"),
        ("index.html", f"<!-- {STAMP} -->", "", "line 2 has"),
        ("index.html", r"format \d+", "format 1", "format 1"),
        ("leaderboard.md", r"format \d+", "format 99", "format 99"),
    ],
)
def test_an_edited_view_fails(cli, name, old, new, finding):
    edit(name, old, new)
    status, out, _ = cli(VERIFY)
    assert status == 1 and name in out and finding in out


def test_a_board_cannot_pass_for_an_earlier_one(cli):
    edit_json("site/leaderboard.json", lambda board: board.update(version=1))
    assert "it has format 3, but the leaderboard claims format 1" in cli(VERIFY).out


def test_an_earlier_layout_is_noted_and_its_csv_is_still_checked(cli):
    shutil.copytree(ROOT / "tests/fixtures/format-1", "old")
    command = "verify old/hosted/leaderboard --suite old/suite"
    status, _, err = cli(command)
    assert status == 0 and "its pages were not checked" in err
    edit("../old/hosted/leaderboard/leaderboard.csv", "vllm/qwen", "gpt-9")
    assert "model is 'gpt-9'" in cli(command).out


def test_other_line_ends_are_no_fault(cli):
    for file in filter(
        Path.exists, [*(Path("site", name) for name in VIEWS), *Path("site/replays").iterdir()]
    ):
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert cli(VERIFY).status == 0


def repacked(script, change):
    head, packed, tail = script.rsplit(b'"', 2)
    data = change(gzip.decompress(base64.b64decode(packed)))
    return b'"'.join([head, base64.b64encode(gzip.compress(data, 1)), tail])


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (lambda script: repacked(script, lambda data: data), 0),
        (lambda script: repacked(script, lambda data: data.replace(b"Page 5", b"Page 6")), 1),
        (lambda script: script + b"alert(1)", 1),
        (lambda _: b"", 1),
    ],
)
def test_replays_are_compared_by_what_they_hold(cli, change, status):
    for file in Path("site/replays").iterdir():
        file.write_bytes(change(file.read_bytes()))
    printed = cli(VERIFY)
    assert (printed.status, printed.out.count("does not show the games")) == (status, 8 * status)


def test_a_lost_replay_is_named(cli):
    (lost := next(Path("site/replays").iterdir())).unlink()
    assert f"{lost.name} is missing" in cli(VERIFY).out


def test_a_site_that_was_made_without_the_graph_verifies(cli):
    cli("leaderboard site --out new")
    status, _, err = cli("verify new --suite ring")
    assert status == 0 and "made without the graph" in err


def two_easy_games_as_hard(cli, suite="foldoc"):
    tasks = catalog.open_suite("foldoc").tasks("easy")[:2]
    rows = [{"source": task.source, "target": task.target, "split": "hard"} for task in tasks]
    Path("two.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    cli("run --model oracle --suite foldoc --tasks two.jsonl --out more")
    edit_json(run_of("oracle", "more") / "run.json", lambda run: run.update(suite=suite))
    return cli("leaderboard more --out new")


@pytest.mark.parametrize("suite", ["foldoc", "FOLDOC", "llm-wikirace"])
def test_other_tasks_are_marked_in_every_view(cli, suite):
    printed = two_easy_games_as_hard(cli, suite)
    texts = [Path("new", name).read_text("utf-8") for name in ("leaderboard.md", "README.md", "index.html")]
    for text in (printed.out, *texts):
        assert "hard (2 tasks, not the suite's)" in " ".join(text.replace("&#39;", "'").split())
    [row] = csv.DictReader(Path("new/leaderboard.csv").read_text("utf-8").splitlines())
    assert (row["tasks"], row["own_tasks"]) == ("2", "False")
    status, _, err = cli("verify new")
    assert status == 0 and "2 tasks under 'hard' differs from" in err


def test_the_mark_cannot_be_taken_off(cli):
    two_easy_games_as_hard(cli)
    edit_json("new/leaderboard.json", lambda board: board["boards"][0].update(own_tasks=True))
    assert "own_tasks is True, but should be False" in cli("verify new").out


def test_a_suites_own_tasks_are_not_marked_but_a_suite_that_is_not_built_in_is(cli):
    cli("run --model oracle --suite foldoc --split hard --out more")
    cli("leaderboard more site --out new")
    foldoc, ring = Path("new/leaderboard.md").read_text("utf-8").split("## ring")
    assert "**hard:**" in foldoc and "not built in" not in foldoc
    assert "**easy:**" in ring and "This suite is not built in." in ring


def test_blocked_games_get_a_column(cli, vendor):
    assert "blocked" not in Path("site/leaderboard.md").read_text("utf-8")
    vendor.fault = lambda _, prompt: (
        error(400, "The prompt was flagged.") if "Target page: Page 5\n" in prompt else None
    )
    cli("run --model gpt-5-mini --suite ring --out more --count-blocked", *RULES)
    assert cli("verify more").status == 0
    cli("leaderboard more --out new", run_of("oracle"))
    head, _, *rows = (
        line.split(" | ") for line in Path("new/leaderboard.md").read_text("utf-8").splitlines()[-4:]
    )
    assert [line[head.index("blocked")] for line in (head, *rows)] == ["blocked", "0", "1"]
    assert ">Blocked</button>" in Path("new/index.html").read_text("utf-8")
    assert cli("verify new --suite ring").status == 0


def test_the_site_names_every_ending():
    endings = re.search(r"ENDINGS = \{(.*?)\}", pages.site_file("basics.js"), re.DOTALL)[1]
    assert re.findall(r"(\w+):", endings) == list(get_args(Outcome))


@pytest.fixture
def renames(cli, monkeypatch):
    """The boards `old` and `new`, and a way to publish the one over the other, with a step before each rename."""
    cli("leaderboard --out old", run_of("oracle"))
    cli("leaderboard --out new", run_of("oracle"), run_of("random"))
    replace = Path.replace

    def publish_with(step):
        shutil.rmtree("site")
        shutil.copytree("old", "site")
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", lambda path, target: step() or replace(path, target))
            return cli("leaderboard --out site", run_of("random")).status

    return publish_with


def board_in(folder):
    return {name: text for name, text in contents(folder).items() if name in (*VIEWS, "leaderboard.json")}


def test_a_kill_at_any_rename_leaves_every_view_and_a_board_that_verifies(cli, renames):
    moments = []
    renames(lambda: moments.append(shutil.copytree("site", f"killed-{len(moments)}")))
    old, new = board_in("old"), board_in("new")
    assert any(board_in(folder) not in (old, new) for folder in moments)
    for folder in moments:
        assert board_in(folder).keys() == new.keys()
        assert board_in(folder).items() <= old.items() | new.items()
        assert cli("verify --suite ring", folder).status == 0
    cli("leaderboard --suite ring --out", moments[-3])
    assert contents(moments[-3]) == contents("new")


@pytest.mark.parametrize("view", ["leaderboard.md", "README.md"])
def test_a_view_is_checked_after_a_kill_too(cli, renames, view):
    moments = []
    renames(lambda: moments.append(shutil.copytree("site", f"killed-{len(moments)}")))
    with Path(moments[-3], view).open("a") as file:
        file.write("random is best\n")
    assert view in cli("verify --suite ring", moments[-3]).out


@pytest.mark.parametrize("from_end", [7, 4, 1])
def test_a_failed_rename_puts_the_old_views_back(renames, from_end):
    calls = count(1)
    renames(lambda: next(calls) and None)
    failing, calls = next(calls) - from_end, count(1)

    def step():
        if next(calls) == failing:
            raise OSError(28, "No space left on device")

    assert renames(step) == 2
    assert board_in("site") == board_in("old")
    assert not Path("site", READY).exists()


def test_the_verdict_names_the_views_of_another_board(cli, renames):
    shutil.copytree("new", "mixed")
    Path("mixed", READY).mkdir(parents=True)
    Path("mixed/leaderboard.json").rename(Path("mixed", READY, "leaderboard.json"))
    shutil.copy("old/leaderboard.json", "mixed")
    verdict = " ".join(cli("verify mixed --suite ring").out.split())
    assert verdict.startswith("Verified only in part")
    assert "not of leaderboard.json, but of another leaderboard, in .publishing/ready: index.html" in verdict


def test_a_recovery_that_fails_can_be_tried_again(cli, renames, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    moments = []
    renames(lambda: moments.append(shutil.copytree("site", f"killed-{len(moments)}")))
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", full)
        assert cli("leaderboard --suite ring --out", moments[-3]).status == 2
    assert cli("verify --suite ring", moments[-3]).status == 0
    cli("leaderboard --suite ring --out", moments[-3])
    assert contents(moments[-3]) == contents("new")


def test_a_reader_without_scripts_is_sent_to_the_markdown():
    assert re.search(
        r'<noscript>.*href="leaderboard.md".*</noscript>', Path("site/index.html").read_text("utf-8")
    )
