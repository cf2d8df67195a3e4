import shutil
from pathlib import Path

import pytest

from harness.files import load
from harness.graph import distances
from harness.records import Run, Task, protocol_hash
from harness.store import lines
from harness.work import games
from tests.support.boards import (  # noqa: F401
    LINKS,
    PAIRS,
    copies,
    edit_json,
    edit_lines,
    played,
    rows_of,
    run_of,
)
from tests.support.making import make_suite

pytestmark = pytest.mark.usefixtures("copies")


def put(*place_and_value):
    *place, last, value = place_and_value

    def change(stored):
        for key in place:
            stored = stored[key]
        stored[last] = value(stored[last]) if callable(value) else value

    return change


def test_honest_records_pass(cli):
    assert cli("verify runs").out.startswith("Verified: 4 runs, 48 games,")
    assert cli("verify", run_of("oracle")).out == "Verified: 1 run, 12 games, 36 steps.\n"
    assert cli("verify probes --suite ring").out == "Verified: 8 answers.\n"
    for path in ("site", "site/leaderboard.json"):
        status, out, _ = cli("verify --suite ring", path)
        assert status == 0 and "48 games" in out and "8 answers" in out
    assert rows_of()["gpt-5-mini"]["losses"]["no_answer"] == 1  # so a lost turn was replayed too


@pytest.mark.parametrize(
    "rules",
    ["--stop-on-loop", "--max-visits 1 --link-order shuffled", "--max-links all --link-order alphabetical"],
)
def test_any_rules_seeds_and_trials_pass(cli, rules):
    cli(f"run --model random --suite ring --out more --seed 7 --trials 2 {rules}")
    assert cli("verify more").out.startswith("Verified: 1 run, 24 games")


@pytest.mark.parametrize(
    ("label", "change", "finding"),
    [
        ("oracle", put(0, "path", 1, "Page 9"), "easy-000, trial 0: step 1: 'Page 9' is not a link of"),
        ("oracle", put(0, "path", 1, "Page 15"), "step 1: 'Page 15' was not on offer at"),
        ("oracle", put(0, "path", 0, "Page 9"), "path[0] is 'Page 9'"),
        ("oracle", put(0, "steps", 1, "choice", 9), "step 2: link 9 is not among the 3 on offer"),
        ("oracle", put(0, "steps", 1, "choice", lambda n: n % 3 + 1), "but the path has 'São Paulo'"),
        ("oracle", put(0, "steps", 1, "kind", "back"), "the rules allow no going back"),
        ("oracle", put(0, "steps", 0, "distance", 1), "step 1: distance is 1, but should be 2"),
        ("oracle", put(0, "steps", 0, "link_count", 3), "link_count is 3, but should be 4"),
        ("oracle", put(0, "steps", 0, "offered_count", 4), "offered_count is 4"),
        ("oracle", put(0, "steps", 0, "offered_digest", "0"), "offered_digest is '0'"),
        ("oracle", put(0, "steps", lambda steps: steps[:2]), "stops after 2 steps"),
        ("oracle", put(0, "steps", lambda steps: steps + steps[:1]), "step 4: the game was already over"),
        ("oracle", put(0, "shortest", 4), "shortest is 4, but should be 3"),
        ("oracle", put(0, "shortest_path", 1, "Page 9"), "shortest_path[1] is 'Page 9'"),
        ("oracle", put(0, "target", "Nowhere"), "easy-000"),
        ("oracle", put(0, "target", "Page 4"), "easy-000"),
        ("oracle", put(0, "revisits", 1), "revisits is 1"),
        ("oracle", put(0, "recovered", True), "recovered is True"),
        ("oracle", put(0, "outcome", "step_limit"), "outcome is 'step_limit', but should be 'reached'"),
        ("oracle", put(0, "outcome", "won"), "line 1, is damaged"),
        ("oracle", put(0, "task_id", "easy-999"), "has no such task"),
        ("oracle", lambda rows: rows.pop(4), "1 game is missing: easy-004 (trial 0)"),
        ("oracle", lambda rows: rows.append(rows[4]), "easy-004, trial 0: this game is there twice"),
        ("gpt", put(0, "steps", 0, "offered", 0, "Page 9"), "offered[0] is 'Page 9'"),
        ("gpt", put(0, "steps", 0, "replies", 0, "text", "Hm"), "the reply is 'Hm', but link"),
        ("gpt", put(0, "steps", 0, "replies", lambda r: r + r), "asked again after a valid reply"),
        ("gpt", put(0, "steps", 0, "replies", 0, "usage", "output", 1), "usage.output is"),
        ("gpt", put(0, "cost_usd", 0.0), "cost_usd is 0.0, but should be 0.000"),
        ("gpt", put(2, "steps", 0, "replies", lambda r: r[:1]), "before its re-asks were used up"),
        ("gpt", put(2, "steps", 0, "replies", lambda r: r + r), "asked 6 times"),
        ("gpt", put(2, "outcome", "gave_up"), "should be 'no_answer'"),
        ("openai-c", put(0, "steps", 0, "replies", 1, "text", "Page 9"), "the reply is 'Page 9'"),
    ],
)
def test_an_edited_game_fails_with_its_place(cli, label, change, finding):
    folder = run_of(label)
    edit_lines(folder / "episodes.jsonl", change)
    status, out, _ = cli("verify", folder)
    assert status == 1 and finding in out and str(folder) in out


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        (put("seed", 1), "the run's hash"),
        (put("graph", "0" * 64), "the run's hash"),
        (put("player", "name", "gpt-9"), "the run's hash"),
        (put("splits", "easy", "tasks", lambda tasks: tasks[:-1]), "the protocol hash of 'easy'"),
        (put("splits", "easy", "trials", 2), "12 games are missing"),
        (put("splits", "easy", "limit", 13), "as many distinct tasks"),
    ],
)
def test_an_edited_run_fails(cli, change, finding):
    edit_json(run_of("oracle") / "run.json", change)
    status, out, _ = cli("verify runs")
    assert status == 1 and finding in out and "Failed: 1 problem." in out


@pytest.mark.parametrize("task", [0, 11])
def test_a_false_shortest_fails_even_if_hashed_and_unplayed(cli, task):
    cli("run --model oracle --suite ring --out more --limit 1")
    file = run_of("oracle", "more") / "run.json"
    rules = load(Run, file).rules

    def change(run):
        plan = run["splits"]["easy"]
        plan["tasks"][task]["shortest"] = 7
        plan["protocol"] = protocol_hash(run["graph"], rules, [Task(**each) for each in plan["tasks"]])

    edit_json(file, change)
    status, out, _ = cli("verify more")
    assert status == 1 and f"easy-{task:03}" in out and "shortest is 7, but the graph gives 3" in out


def test_games_beyond_those_asked_for_are_replayed_too(cli):
    folder = run_of("oracle")
    edit_json(folder / "run.json", put("splits", "easy", "limit", 2))
    assert "12 games" in cli("verify", folder).out


def test_each_figure_of_a_leaderboard_is_recomputed(cli):
    row = rows_of()["gpt-5-mini"]
    place = list(rows_of()).index("gpt-5-mini")
    figures = [name for name, value in row.items() if type(value) in (int, float)]
    assert {"rank", "success_rate", "tokens_per_step", "cost_per_game_usd", "spl"} < set(figures)
    nested = [("success_interval", 0), ("losses", "no_answer"), ("usage", "input"), ("knowledge", "f1")]
    for keys in [*((name,) for name in figures), *nested]:
        edit_json("site/leaderboard.json", put("boards", 0, "rows", place, *keys, lambda value: value + 1))
    status, out, _ = cli("verify site --suite ring")
    assert status == 1
    for name in [*figures, "success_interval[0]", "losses.no_answer", "usage.input", "knowledge.f1"]:
        assert f"easy, gpt-5-mini: {name} is " in out


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        (put("boards", 0, "rows", 0, "model", "gpt-9"), "model is 'gpt-9', but should be 'oracle'"),
        (put("boards", 0, "rows", 0, "runs", 0, "label", "gpt-9"), "but its player is 'oracle'"),
        (put("boards", 0, "rows", 0, "player", "sees_graph", False), "the run's hash"),
        (put("boards", 0, "rows", 0, "runs", lambda runs: runs * 2), "twice"),
        (put("boards", 0, "rows", 0, "runs", 0, "limit", 3), "not among the games asked for"),
        (put("boards", 0, "rows", 0, "runs", 0, "games", "path", "../runs/x.jsonl.gz"), "is damaged"),
        (put("boards", 0, "rows", lambda rows: rows[::-1]), "boards[0].rows[0].model is"),
        (put("boards", 0, "rules", "max_steps", 9), "the run's hash"),
        (put("boards", 0, "suite", "llm-wikirace"), "suite is 'llm-wikirace', but should be 'ring'"),
        (put("probes", 0, "knowledge", "f1", 0.99), "probes[0].knowledge.f1 is 0.99"),
    ],
)
def test_an_edited_leaderboard_fails(cli, change, finding):
    edit_json("site/leaderboard.json", change)
    status, out, _ = cli("verify site --suite ring")
    assert status == 1 and finding in out


@pytest.mark.parametrize(
    ("files", "change", "finding"),
    [
        (
            "games-easy-oracle",
            put(3, "path", 1, "Page 9"),
            "easy-003, trial 0: step 1: 'Page 9' is not a link",
        ),
        ("games-easy-oracle", lambda rows: rows.pop(3), "1 game is missing: easy-003"),
        (
            "games-easy-oracle",
            lambda rows: rows.append(rows[3]),
            "easy-003, trial 0: this game is there twice",
        ),
        ("games-easy-gpt", put(0, "steps", 0, "replies", 0, "reasoning", "Aha"), "SHA-256"),
        ("tasks", put(0, "shortest", 2), "SHA-256"),
    ],
)
def test_edited_data_files_fail(cli, files, change, finding):
    edit_lines(next(Path("site/data").glob(f"{files}*")), change)
    status, out, _ = cli("verify site --suite ring")
    assert status == 1 and finding in out


def test_lost_and_torn_files_are_all_named(cli):
    lost, torn = (next(Path("site/data").glob(f"games-easy-{name}*")) for name in ("oracle", "random"))
    lost.unlink()
    torn.write_bytes(torn.read_bytes()[:200])
    status, out, _ = cli("verify site --suite ring")
    assert status == 1 and f"{lost.name} is missing" in out and f"{torn.name} is damaged" in out


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        (
            put(0, "kind", lambda kind: "link" if kind != "link" else "reversed"),
            "not the pair that the seed draws",
        ),
        (put(0, "answer", lambda answer: not answer), "but the reply is"),
        (put(0, "replies", []), "but no reply"),
        (lambda rows: rows[0].update(rows[1] | {"id": rows[0]["id"]}), "not the pair that the seed draws"),
        (lambda rows: rows.pop(), "1 pair is missing"),
    ],
)
def test_an_edited_probe_fails(cli, change, finding):
    edit_lines(next(Path("probes").glob("*/answers.jsonl")), change)
    status, out, _ = cli("verify probes --suite ring")
    assert status == 1 and finding in out


def test_what_cannot_be_checked_is_bad_input(cli):
    make_suite("other", LINKS | {"Extra": ["Page 3"]}, PAIRS)
    for command, message in [
        ("verify nowhere", "There is no such folder: nowhere"),
        ("verify ring", "There is no run in ring"),
        ("verify site", "Give its folder with --suite DIR"),
        ("verify runs --suite other", "None of these games was played on the graph of other"),
        ("verify runs --suite wikispeedia", "Run `harness suite fetch wikispeedia`"),
    ]:
        status, _, err = cli(command)
        assert status == 2 and message in err
    assert not Path("home/suites").exists()

    edit_json("site/leaderboard.json", put("version", 4))
    edit_lines(run_of("oracle") / "episodes.jsonl", put(0, "version", 4))
    for command in ("verify site", "verify runs", "leaderboard site --out again"):
        status, _, err = cli(command)
        assert status == 2 and "newer format" in err


def test_a_changed_graph_is_refused(cli):
    file = Path("ring/graph/titles.npy")
    file.write_bytes(file.read_bytes().replace(b"Page 9", b"Page X"))
    status, _, err = cli("verify runs --suite ring")
    assert status == 2 and "do not match its hash" in err


def test_tasks_and_rules_that_are_not_the_suites_own_are_pointed_out(cli):
    shutil.rmtree("ring")
    make_suite("ring", LINKS, PAIRS[:5])
    status, _, err = cli("verify runs --suite ring")
    assert status == 0 and "differs from ring's own split" in err and "ring's own rules" in err


def test_a_rule_that_is_not_the_suites_own_is_named(cli):
    cli("run --model oracle --suite foldoc --split easy --limit 1 --max-steps 3 --max-links all --out short")
    said = " ".join(cli("verify short").err.split())
    assert "foldoc's own rules: max-steps 3 instead of 30, max-links all instead of 50." in said


def test_another_graph_under_a_known_name_is_pointed_out(cli):
    edit_json(run_of("oracle") / "run.json", put("suite", "llm-wikirace"))
    assert "listed under llm-wikirace were played on the graph of ring" in cli("verify runs").err


def test_games_share_their_searches(cli, monkeypatch):
    cli("run --model oracle --suite foldoc --split easy --out more")
    search, batches = distances.search, []
    monkeypatch.setattr(distances, "search", lambda *given: batches.append(given) or search(*given))
    assert "200 games" in cli("verify more").out
    assert len(batches) <= 4


def test_games_stream(cli, monkeypatch):
    parse, check, events = lines.parse, games.check_game, []
    monkeypatch.setattr(lines, "parse", lambda *given: events.append("read") or parse(*given))
    monkeypatch.setattr(games, "check_game", lambda *given: events.append("checked") or check(*given))
    cli("verify", run_of("oracle"))
    assert events == ["read", "checked"] * 12
