"""--remove, --replace, --limit and --about, on boards of games and of puzzles, in both formats."""

import json
import shutil
from pathlib import Path

import pytest

import harness
from harness.analysis.report.subject import prepare
from harness.leaderboard.boards import rows_of as every_row
from harness.leaderboard.formats import visible
from harness.publishing.about import read_about
from harness.records import Extent
from harness.store.parts import read_board
from tests.conftest import ROOT
from tests.support.boards import (  # noqa: F401
    MODEL,
    RULES,
    contents,
    copies,
    edit_json,
    edit_lines,
    played,
    rows_of,
    run_of,
)
from tests.support.making import episodes

PUZZLES = "puzzles --suite foldoc"
ABOUT = """\
[random]
name = "Dice <b>"
organisation = "São Paulo"
release_date = 2026-03-31
link = "https://example.org/dice"
note = "Rolls."
"""

pytestmark = pytest.mark.usefixtures("copies")


@pytest.fixture
def publish(cli):
    """Publishes, verifies the result, and returns the messages."""

    def run(flags, *more, out="site", suite="--suite ring"):
        status, _, err = cli(f"leaderboard {flags} --out {out} {suite}", *more)
        assert status == 0, err
        status, problems, _ = cli(f"verify {out} {suite}")
        assert status == 0, problems
        return " ".join(err.split())

    return run


@pytest.fixture
def refused(cli):
    def run(flags, *more):
        before = contents("site")
        status, _, err = cli(f"leaderboard {flags} --out site --suite ring", *more)
        assert status == 2
        assert contents("site") == before
        return " ".join(err.split())

    return run


def board(site="site"):
    return read_board(Path(site, "leaderboard.json"))


def record(site):
    return Path(site, "leaderboard.json").read_bytes()


def planner(cli, move, out):
    """Each `move` gives another revision of one label."""
    Path("mine.py").write_text(f"from harness import Player\nclass Mine(Player):\n    {move}\n")
    status, _, err = cli(f"run --model mine.py:Mine --suite ring --out {out}", *RULES)
    assert status == 0, err


def first_link(out, cli):
    planner(cli, "async def choose(self, turn): return turn.links[0]", out)


def last_link(out, cli):
    planner(cli, "async def choose(self, turn): return turn.links[-1]", out)


def rerun(label, folder):
    """Another copy of a model's run, of the same day, in which one reply cost more."""

    def change(games):
        games[0]["steps"][0]["replies"][0]["served"] = "again"
        for paid in (games[0], games[0]["steps"][0]["replies"][0]):
            paid["cost_usd"] += 1

    shutil.copytree(run_of(label), folder)
    edit_lines(f"{folder}/episodes.jsonl", change)


def test_a_removed_player_leaves_no_trace(publish):
    publish("--remove gpt-5-mini --remove random")
    publish("", run_of("oracle"), run_of("openai-compatible"), out="never")
    assert contents("site") == contents("never")


def test_a_label_may_be_copied_from_a_table(publish):
    [label] = (label for label in rows_of() if label.startswith(MODEL))
    publish("", "--remove", visible(label))
    assert set(rows_of()) == {"oracle", "random", "gpt-5-mini"}


def test_a_row_whose_games_are_lost_can_be_removed(publish, refused):
    Path("site", rows_of()["random"]["runs"][0]["games"]["path"]).unlink()
    assert "--remove the row" in refused("")
    publish("--remove random")
    assert "random" not in rows_of()


def test_a_wrong_label_and_an_empty_board_are_refused(refused):
    assert "Did you mean 'random'?" in refused("--remove rnadom")
    assert "would leave no row" in refused("", *(f"--remove={label}" for label in rows_of()))


def test_namesakes_are_removed_by_the_labels_that_the_board_shows(cli, publish, refused):
    first_link("one", cli)
    last_link("two", cli)
    publish("one two")
    labels = sorted(label for label in rows_of() if "Mine" in label)
    bare = labels[0].rpartition(" ")[0]
    assert f"Name one: {labels[0]!r}, {labels[1]!r}" in refused("", "--remove", bare)
    stays = rows_of()[labels[1]]["player"]
    publish("", "--remove", labels[0])
    assert rows_of()[bare]["player"] == stays


def test_a_second_copy_counts_only_with_replace(publish, refused):
    rerun("gpt", "again")
    assert "in site (12 games) and in again (12 games)" in refused("again") and "--replace" in refused(
        "again"
    )
    assert "replaced the run of" in publish("again --replace")
    assert "again" in rows_of()["gpt-5-mini"]["served"]
    assert "two copies that differ" in refused("runs")


def test_another_seed_pools_and_says_so_or_replaces(cli, publish):
    cli("run --model random --suite ring --out more --seed 1", *RULES)
    publish("site more --replace", out="replaced")
    assert [run["seed"] for run in rows_of("replaced")["random"]["runs"]] == [1]
    assert "the 12 games of seed 1 pool into the existing row, which had 12" in publish("more")
    assert rows_of()["random"]["episodes"] == 24
    assert "pool" not in publish("more")


def test_a_rerun_of_one_seed_replaces_only_that_seed(cli, publish):
    cli("run --model random --suite ring --out more --seed 1 --trials 2", *RULES)
    cli("run --model random --suite ring --out fewer --seed 1", *RULES)
    publish("more")
    assert "(seed 1, 24 games) with one of 12 games" in publish("fewer --replace")
    assert [(run["seed"], run["trials"]) for run in rows_of()["random"]["runs"]] == [(0, 1), (1, 1)]


def test_a_new_revision_takes_the_row_and_its_description(cli, publish):
    first_link("one", cli)
    last_link("two", cli)
    publish("one")
    [label] = (label for label in rows_of() if "Mine" in label)
    Path("about.toml").write_text(f'["{label}"]\nname = "Mine"')
    publish("--about about.toml")
    before = rows_of()[label]["player"]
    publish("two --replace")
    assert rows_of()[label]["player"] != before
    assert rows_of()[label]["about"]["name"] == "Mine"


@pytest.mark.parametrize("seed", [0, 1])
def test_an_incomplete_run_replaces_no_ranked_one(cli, publish, seed):
    cli(f"run --model random --suite ring --out more --limit 3 --seed {seed}", *RULES)
    assert "does not replace a ranked one" in publish("more --replace --partial")
    assert [row.episodes for row in every_row(board()) if row.model == "random" and row.rank] == [12]


@pytest.mark.parametrize("seed", [0, 1])
def test_a_run_of_fewer_tasks_replaces_no_larger_one(cli, refused, seed):
    cli(f"run --model random --suite ring --out more --limit 5 --trials 3 --seed {seed}", *RULES)
    assert "has 5 tasks, and the published run has 12" in refused("more --replace --limit 5")


def test_more_games_on_fewer_tasks_displace_no_published_game(cli, publish, refused):
    cli("run --model random --suite ring --out more --limit 5 --trials 3", *RULES)
    assert "(15 games) and in site (12 games)" in refused("more --limit 5")
    cli("run --model random --suite ring --out more", *RULES)
    publish("more")
    assert rows_of()["random"]["episodes"] == 22


def test_of_two_copies_the_one_that_holds_the_other_counts(cli, publish):
    for folder, lost in (("first", [0, 1]), ("other", [5]), ("resumed", [0])):
        shutil.copytree(run_of("random"), folder)
        edit_lines(f"{folder}/episodes.jsonl", lambda rows, lost=lost: [rows.pop(n) for n in lost[::-1]])
    for folder, games in (("first", 10), ("resumed", 11), ("first", 11)):
        publish(f"{folder} --partial", out="new")
        assert rows_of("new")["random"]["episodes"] == games
    assert harness.load("first", "resumed").results["episodes"].to_pylist() == [11]
    assert cli("leaderboard other --partial --out new").status == 2


@pytest.mark.parametrize("command", ["leaderboard --out new", "report --out new", "export --out new.jsonl"])
def test_two_different_runs_of_one_player_seed_and_day_are_an_error(cli, command):
    rerun("gpt", "again")
    status, _, err = cli(command, "runs", "again")
    assert status == 2 and "two copies that differ" in err and "--replace" in err
    with pytest.raises(harness.InputError, match="--replace"):
        harness.load("again", "runs")


def test_a_limit_gives_the_figures_of_the_first_tasks_and_loses_no_game(cli, publish):
    publish("")
    before = contents("site")
    publish("--limit 5")
    first = [game for game in episodes(run_of("random")) if game.task_id < "easy-005"]
    row = rows_of()["random"]
    assert (row["episodes"], row["moves"]) == (5, sum(game.moves for game in first))
    for view in ("leaderboard.md", "index.html", "README.md"):
        assert "first 5 of 12 tasks" in Path("site", view).read_text("utf-8")
    publish("--limit all")
    assert contents("site") == before


def test_a_limited_run_is_told_of_the_limit_and_ranked_under_it(cli, publish):
    cli("run --model betweenness --suite ring --out more --limit 5", *RULES)
    assert "It was run with --limit 5. To rank every row on those tasks, add --limit 5" in publish("more")
    publish("--limit 5")
    assert "Kept the leaderboard's --limit 5" in publish("more")
    assert not rows_of()["betweenness"]["partial"]
    publish("--limit 6")
    assert rows_of()["betweenness"]["partial"]


@pytest.mark.parametrize(("lost", "pending"), [(11, 0), (2, 1)])
def test_only_games_within_the_limit_are_pending(publish, lost, pending):
    edit_lines(run_of("random") / "episodes.jsonl", lambda rows: rows.pop(lost))
    publish("runs --partial --limit 5", out="direct")
    assert rows_of("direct")["random"]["pending"] == pending
    publish("runs --partial", out="later")
    publish("--limit 5", out="later")
    assert record("later") == record("direct")


def test_a_row_may_have_no_game_within_the_limit(publish):
    edit_lines(run_of("random") / "episodes.jsonl", lambda rows: rows.pop(0))
    publish("runs --partial", out="new")
    publish("--limit 1", out="new")
    assert rows_of("new")["random"]["episodes"] == 0


@pytest.mark.parametrize(
    "change",
    [
        lambda b: b.update(limit=None),
        lambda b: b.update(limit=4),
        lambda b: b["boards"][0].update(limit=None),
        lambda b: b["boards"][0]["rows"][0]["runs"][0].update(counted=4),
        lambda b: b["boards"][0]["rows"][0]["runs"][0].update(counted=None),
    ],
)
def test_an_edited_limit_fails(cli, change):
    cli("leaderboard --limit 5 --out site --suite ring")
    for view in Path("site").glob("[!.]*.*"):
        if view.name != "leaderboard.json":
            view.unlink()
    edit_json("site/leaderboard.json", change)
    assert cli("verify site --suite ring").status == 1


def test_a_game_beyond_the_limit_is_verified_too(cli):
    cli("leaderboard --limit 5 --out site --suite ring")
    games = Path("site", rows_of()["random"]["runs"][0]["games"]["path"])
    edit_lines(games, lambda rows: rows[9].update(revisits=9))
    assert "easy-009, trial 0: revisits is 9" in cli("verify site --suite ring").out


@pytest.mark.parametrize("limit", ["0", "-1", "half", "2.5"])
def test_a_bad_limit_is_refused(refused, limit):
    assert "Give a number of tasks from 1, or all" in refused(f"--limit={limit}")


def test_the_first_tasks_of_an_extent():
    extent = Extent(limit=10, trials=1, more_trials=((6, 2), (3, 5)))
    for tasks in range(1, 12):
        assert Extent(**dict(extent.first(tasks))).size == sum(map(extent.trials_at, range(tasks)))


def test_a_description_stays_until_it_is_changed(publish):
    plain = record("site")
    Path("about.toml").write_text(ABOUT, "utf-8")
    publish("--about about.toml")
    Path("about.toml").write_text('[oracle]\nnote = "The ceiling."')
    publish("runs --about about.toml --limit 5")
    publish("site runs", out="new")
    assert record("new") == record("site")
    assert rows_of()["random"]["about"]["release_date"] == "2026-03-31"
    assert rows_of()["oracle"]["about"]["note"] == "The ceiling."
    Path("about.toml").write_text("[oracle]\n[random]")
    publish("--about about.toml --limit all")
    assert record("site") == plain


def test_a_submission_sets_neither_a_description_nor_a_limit(publish):
    before = record("site")
    Path("about.toml").write_text(ABOUT, "utf-8")
    publish("runs --about about.toml --limit 5", out="theirs")
    assert "Left out what theirs says about its players" in publish("theirs")
    assert record("site") == before
    assert "Left out the --limit 5 of theirs" in publish("runs probes theirs", out="new")
    assert record("new") == before


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[rnadom]\nname = "x"', "Did you mean 'random'?"),
        ('name = "x"', "name is in no table"),
        ('[random]\nurl = "x"', "The keys are name, organisation, release_date, link, note"),
        ('[random]\nlink = "javascript:alert(1)"', "Give an https:// address"),
        ('[random]\nrelease_date = "01/02/2026"', "Write it as 2026-03-31"),
        ("[random]\nname = [1]", "has a bad name"),
        ("[random]\nname = “x”", "line 2"),
    ],
)
def test_a_bad_description_is_refused(refused, text, message):
    Path("about.toml").write_text(text, "utf-8")
    assert message in refused("--about about.toml")


def test_a_description_as_people_write_it():
    Path("clean.toml").write_text(ABOUT.replace("[random]", '["gpt-5.1"]'), "utf-8")
    typed = ABOUT.replace("random", "gpt-5.1").replace("organis", "Organiz").replace("e_d", "e-d")
    Path("typed.toml").write_text(typed.replace("2026-03-31", '" 2026-03-31"'), "utf-16", newline="\r\n")
    assert read_about(Path("typed.toml")) == read_about(Path("clean.toml"))


def test_compare_and_report_count_what_a_limited_board_ranks(cli, publish):
    expected = json.loads(cli("compare --json runs:oracle runs:random").out)["by_pair"]
    edit_lines(run_of("random") / "episodes.jsonl", list.pop)
    publish("runs --limit 5", out="new")
    found = harness.compare("new:oracle", "new:random")
    assert found.complete
    assert {pair.task_id for pair in found.by_pair} == set(sorted(p["task_id"] for p in expected)[:5])
    assert found.notes == ("The leaderboard has --limit 5, so only its first 5 tasks count here too.",)
    subject = prepare(["new"], "ring", None, None, None)
    assert (
        [len(side.episodes) for side in subject.sides]
        == [len(part.finished) for part in subject.parts]
        == [5] * 4
    )
    assert subject.notes.count(found.notes[0]) == 1
    assert harness.load("new:oracle").results["episodes"].to_pylist() == [12]


def test_the_upkeep_of_puzzles(cli, publish):
    def keep(flags):
        publish(flags, out="puzzled", suite="")
        return [(table.size, table.limit, len(table.rows)) for table in board("puzzled").puzzles]

    cli(f"{PUZZLES} --size 9 -m oracle -m random --out nine")
    cli(f"{PUZZLES} --size 6 -m random --out six")
    cli("leaderboard six --out alone")
    Path("about.toml").write_text(ABOUT, "utf-8")
    assert keep("nine --limit 6 --about about.toml") == [(6, 6, 2)]
    assert "the first 6 puzzles" in Path("puzzled/leaderboard.md").read_text("utf-8")
    assert board("puzzled").puzzles[0].rows[1].score == board("alone").puzzles[0].rows[0].score
    compared = harness.compare("puzzled:oracle", "puzzled:random")
    assert (compared.puzzles, compared.b.solved) == (6, board("alone").puzzles[0].rows[0].score.solved)
    assert compared.notes == ("The leaderboard has --limit 6, so only its first 6 puzzles count here too.",)
    assert keep("six --limit all") == [(9, None, 2)]
    refusal = cli("leaderboard six --replace --out puzzled").err
    assert "has 6 puzzles, and the published run has 9" in " ".join(refusal.split())
    assert keep("--remove oracle") == [(9, None, 1)]
    assert board("puzzled").puzzles[0].rows[0].about.name == "Dice <b>"


def test_the_upkeep_of_a_board_of_format_1(cli, publish):
    shutil.copytree(ROOT / "tests/fixtures/format-1", "old")
    site = {"out": "old/hosted/leaderboard", "suite": "--suite old/suite"}
    gone, *others = rows_of(site["out"])
    Path("about.toml").write_text(f'[{json.dumps(others[0])}]\nname = "Kept"')
    publish("--limit 2 --about about.toml", "--remove", gone, **site)
    rows = rows_of(site["out"])
    assert {label: row["episodes"] for label, row in rows.items()} == dict.fromkeys(others, 2)
    assert rows[others[0]]["about"]["name"] == "Kept"
    assert "replaced" not in publish("old/hosted/finished --replace", **site)
    assert gone in rows_of(site["out"])
