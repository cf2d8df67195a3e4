"""Files that are made to exhaust the reader get a named fault."""

import gzip
import tracemalloc
from pathlib import Path

import pytest

from harness.leaderboard import folder
from harness.store import lines
from tests.publishing.test_verify import put
from tests.support.boards import copies, edit_json, edit_lines, played, run_of  # noqa: F401

pytestmark = pytest.mark.usefixtures("copies")
ENTRY = ("boards", 0, "rows", 0, "runs", 0)
DEEP = b"[" * 50_000


@pytest.fixture
def finding(cli):
    def of(path="site"):
        status, out, _ = cli("verify --suite ring", path)
        assert status == 1
        return out

    return of


def games():
    return next(Path("site/data").glob("games-easy-oracle*"))


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (put(*ENTRY, "trials", 10**9), "pending is 0, but should be 11999999988"),
        (put(*ENTRY, "trials", 10**400), "trials: Input should be less than"),
        (put(*ENTRY, "limit", 10**9), "as many distinct tasks"),
        (put(*ENTRY, "more_trials", [[1, 10**9]]), "pending is 0, but should be 999999999"),
        (put(*ENTRY, "more_trials", [[10**9, 10**9]]), "fewer tasks and more trials"),
        (put(*ENTRY, "more_trials", [[1, 1]]), "fewer tasks and more trials"),
        (put(*ENTRY, "more_trials", [[1, 2]] * 2000), "at most 1000 items"),
        (put(*ENTRY, "games", "rows", 0), "it lists no game"),
        (put("boards", 0, "rows", [{}] * 300_000), "too many values"),
        (put("probes", 0, "probe", "size", 10**12), "size: Input should be less than"),
        (put("probes", 0, "probe", "size", 1000), "no such pairs can be drawn"),
    ],
)
def test_in_leaderboard_json(finding, change, expected):
    edit_json("site/leaderboard.json", change)
    assert expected in finding()


@pytest.mark.parametrize("change", [{"trials": 10**9}, {"more_trials": [[1, 10**9]]}])
def test_in_a_run(cli, finding, change):
    edit_json(run_of("oracle") / "run.json", lambda run: run["splits"]["easy"].update(change))
    assert "games are missing: easy-000 (trial 1)" in finding("runs")
    assert cli("leaderboard --partial --out new", run_of("oracle")).status == 0


def test_a_gzip_bomb_is_not_unpacked(finding, monkeypatch):
    monkeypatch.setattr(folder, "LONGEST_RECORD", 1 << 20)
    games().write_bytes(gzip.compress(b" " * (1 << 20)) * 1000)
    tracemalloc.start()
    out, (_, peak) = finding(), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert "line 1, is over 1 MB" in out
    assert peak < 100 << 20


@pytest.mark.parametrize("name", ["games-easy-oracle", "tasks", "probe"])
def test_endless_copies_of_a_sound_line(cli, finding, name):
    file = next(Path("site/data").glob(f"{name}*"))
    line = gzip.decompress(file.read_bytes()).splitlines(keepends=True)[0]
    file.write_bytes(gzip.compress(line * 1000) * 1000)
    assert "repeats an earlier one" in finding()
    assert "repeats an earlier one" in cli("leaderboard site --out new").err


def test_a_line_of_a_million_empty_steps(finding):
    games().write_bytes(gzip.compress(b'{"steps":[' + b"{}," * 1_000_000 + b"{}]}\n"))
    assert "too many values" in finding()


def test_a_long_reply_is_not_taken_for_many_values():
    text = b'{"id":"' + b'\\"{,' * 2_000_000 + b'","source":"a","target":"b","shortest":1}'
    assert folder.within_limits(text, "") == text


def test_the_faults_that_are_listed_have_an_end(finding):
    edit_lines(games(), lambda rows: rows.extend(rows[0] | {"trial": n} for n in range(1, 1000)))
    assert "Failed: at least 200 problems" in finding()


@pytest.mark.parametrize(
    "pattern", ["runs/oracle*/episodes.jsonl", "probes/*/answers.jsonl", "site/leaderboard.jsonl"]
)
def test_deep_json_in_a_last_line(finding, pattern):
    file = next(Path().glob(pattern))
    file.write_bytes(file.read_bytes() + DEEP)
    assert "damaged" in finding(file.parent)


def test_an_endless_line_in_a_run(finding, monkeypatch):
    monkeypatch.setattr(lines, "LONGEST_RECORD", 1 << 20)
    (run_of("oracle") / "episodes.jsonl").write_bytes(bytes(2 << 20))
    assert "line 1, is over 1 MB" in finding("runs")


def test_a_token_count_that_no_float_holds(cli):
    def inflate(rows):
        rows[0]["usage"]["input"] += 10**400
        rows[0]["steps"][0]["replies"][0]["usage"]["input"] += 10**400

    edit_lines(run_of("gpt") / "episodes.jsonl", inflate)
    status, _, err = cli("leaderboard runs --out new")
    assert status == 1 and "a number is too large" in err
