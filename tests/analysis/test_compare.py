import itertools
import json
import random
import shutil
from pathlib import Path

import pytest
from pytest import approx
from scipy import stats

from harness.analysis.games import differences
from harness.game.recorded import Replayer
from harness.ingest.game_file import read_games
from tests.support.making import episodes, game, make_suite

pytestmark = pytest.mark.filterwarnings("error")

LINKS = {
    "Start": ["São Paulo", "Washington, D.C."],
    "São Paulo": ["Goal", "Start"],
    "Washington, D.C.": ["São Paulo", "1984"],
    "1984": ["Goal"],
    "Goal": ["Start", "[red]Sink"],
}
QUICK = ["Start", "São Paulo", "Goal"]
SLOW = ["Start", "Washington, D.C.", "1984", "Goal"]


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def play(cli, model, flags="--split easy --limit 12", out=None):
    out = out or model
    assert cli(f"run --model {model} --suite foldoc {flags} --out {out}").status == 0
    return next(Path(out).glob("*/run.json")).parent


def write_games(name, paths, target="Goal"):
    rows = [{"source": path[0], "target": target, "path": path} for path in paths]
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


@pytest.fixture
def tiny():
    return make_suite("tiny", LINKS, [("Start", "Goal"), ("1984", "Start")])


def test_two_runs_are_paired_by_task(cli):
    oracle, random = (play(cli, model, "--limit 6") for model in ("oracle", "random"))
    lost = [episode.task_id for episode in episodes(random) if not episode.won]
    printed = cli("compare --json", oracle, random)
    found = strict(printed.out)
    assert (printed.status, printed.err, found["pairs"], found["same_rules"]) == (0, "", 18, True)
    assert found["success_difference"] == approx(len(lost) / 18)
    assert found["success_p"] == approx(stats.binomtest(0, len(lost)).pvalue)
    assert found["success_interval"][0] < found["success_difference"] <= found["success_interval"][1]
    assert (found["only_a"], found["only_b"]) == (lost, [])
    assert (found["a_faster"], found["b_faster"]) == (None, None)
    assert list(found["splits"]) == ["easy", "medium", "hard"]

    mirrored = strict(cli("compare --json", random, oracle).out)
    assert (mirrored["success_difference"], mirrored["only_b"]) == (-found["success_difference"], lost)
    text = cli("compare", oracle, random).out
    assert [task for task in lost if task in text] == lost[:10]
    assert f"And {len(lost) - 10} more, which --json lists." in text
    assert "Significantly more wins: oracle" in text


def test_a_run_against_itself_has_no_spread_and_no_nan(cli):
    oracle = play(cli, "oracle", "--split easy --limit 3 --trials 2")
    found = strict(cli("compare --json", oracle, oracle).out)
    assert (found["success_difference"], found["success_p"], found["mean_difference"]) == (0, 1, 0)
    assert (found["mean_difference_p"], found["a_faster"], found["b_faster"]) == (None, 0, 0)
    assert found["success_interval"][0] < 0 < found["success_interval"][1]
    assert "does not vary" in cli("compare", oracle, oracle).out


def test_no_wins_and_other_rules(cli):
    one, two = (play(cli, "random", f"--split hard --limit 3 --max-steps {n}", f"r{n}") for n in (1, 2))
    printed = cli("compare --json", one, two)
    found = strict(printed.out)
    assert (found["mean_difference"], found["success_p"], found["same_rules"]) == (None, 1, False)
    assert [found[side]["label"] for side in "ab"] == ["random (max-steps 1)", "random (max-steps 2)"]
    assert "The rules differ" in printed.err
    assert "No pair was won by both" in cli("compare", one, two).out


def test_pending_games_are_not_losses(cli):
    whole = play(cli, "oracle", "--split easy --limit 4 --trials 2")
    cut = Path(shutil.copytree(whole, "cut"))
    (cut / "episodes.jsonl").write_text("".join(e.model_dump_json() + "\n" for e in episodes(whole)[:5]))
    printed = cli("compare --json", whole, cut)
    found = strict(printed.out)
    assert (printed.status, found["complete"], found["pairs"]) == (1, False, 2)
    assert (found["b"]["pending"], found["success_difference"], found["only_a"]) == (3, 0, [])
    assert "3 games are pending" in printed.err

    (cut / "episodes.jsonl").write_text("")
    assert "Resume the runs" in cli("compare", whole, cut).err


def test_seeds_pool_and_a_copy_counts_once(cli):
    for seed in (0, 1):
        first = play(cli, "oracle", f"--split easy --limit 3 --seed {seed}")
    shutil.copytree(first, "oracle/copy")
    found = strict(cli("compare --json oracle", first).out)
    assert (found["a"]["games"], found["b"]["games"]) == (6, 3)


def test_mistakes_name_the_fix(cli, tiny):
    easy, hard = (
        play(cli, "oracle", "--split easy --limit 2", "a"),
        play(cli, "random", "--split hard --limit 2", "b"),
    )
    play(cli, "oracle", "--split hard --limit 2", "b")
    write_games("games.jsonl", [QUICK])
    for arguments, message in [
        (f"{easy} {hard}", "no pair in common"),
        (f"{easy} b", "holds 2 players"),
        (f"{easy} nowhere", "There is no nowhere"),
        (f"{easy} tiny", "There is no run in tiny"),
        (f"{easy} humans", "foldoc has no games by people"),
        ("humans humans", "Both sides"),
        ("games.jsonl games.jsonl", "Name it with --suite"),
        (f"{easy} games.jsonl --suite tiny", "another graph"),
    ]:
        printed = cli(f"compare {arguments}")
        assert (printed.status, printed.out) == (2, "") and message in printed.err, arguments


def test_a_file_meets_a_run_by_source_and_target(cli, tiny):
    cli("run --model oracle --suite tiny --trials 6 --out runs")
    write_games("mine.jsonl", [SLOW] * 5 + [["Start", *SLOW], ["Start"], SLOW[:2]])
    printed = cli("compare mine.jsonl runs --json")
    found = strict(printed.out)
    [pair] = found["by_pair"]
    assert (pair["task_id"], pair["a"]["wins"], pair["a"]["games"]) == ("easy-000", 6, 8)
    assert (found["success_difference"], found["mean_difference"]) == approx((-0.25, 7 / 6))
    assert (found["a_faster"], found["b_faster"], found["b_faster_corrected"]) == (0, 1, 1)
    assert found["same_rules"] is None
    for note in ("may differ", "2 of 8 games end short", "self-link", "not played by mine"):
        assert note in printed.err


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.json",
            json.dumps([{"Source": "start", "Target": "Goal", "Path": p} for p in (QUICK, SLOW)], indent=1),
        ),
        (
            "a.csv",
            'source,target,path\nStart,Goal,Start;São_Paulo;Goal\nStart,Goal,"Start;Washington,_D.C.;1984;Goal"\n',
        ),
        ("a.csv", f',source,target,path\n0,Start,Goal,"{QUICK}"\n1,Start,Goal,"{SLOW}"\n'),
        (
            "a.csv",
            "source;target;path\r\nStart;Goal;Start, São Paulo, Goal\r\n\r\nStart;Goal;" + " → ".join(SLOW),
        ),
        (
            "a.tsv",
            "source\ttarget\tpath\nStart\tGoal\tStart -> S%C3%A3o_Paulo -> Goal\nStart\tGoal\t"
            + "|".join(SLOW),
        ),
        (
            "a.jsonl",
            "".join(
                json.dumps({"source": "Start", "target": "Goal", "path": p}) + "\n"
                for p in (QUICK, [*SLOW[:2], 1984, "Goal"])
            ),
        ),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_people_save_them(tiny, name, text, encoding):
    Path(name).write_bytes(text.encode(encoding))
    games, notes = read_games(Path(name), tiny.name, Replayer(tiny.graph, tiny.splits()))
    assert ([list(game.path) for game in games], notes) == ([QUICK, SLOW], ())


def test_every_bad_row_is_named_in_one_message(cli, tiny):
    rows = [
        ("Start", "Goal", QUICK),
        ("Start", "Goal", ["Start", "Goal"]),
        ("Start", "Goal", ["Start", "Sao Paolo"]),
        ("Start", "Goal", QUICK[1:]),
        ("Start", "Goal", [*QUICK, "Start"]),
        ("Start", "Goal", ["Start", "<"]),
        ("Start", "Start", ["Start"]),
        ("[red]Sink", "Goal", ["[red]Sink"]),
        ("Start", "Goal", []),
        ("Start", "Goal", ["Start", None]),
    ]
    Path("bad.jsonl").write_text(
        "\n".join(json.dumps({"source": s, "target": t, "path": p}) for s, t, p in rows)
    )
    printed = cli("compare bad.jsonl bad.jsonl --suite tiny")
    assert printed.status == 2
    assert [line.strip() for line in printed.err.splitlines()[1:]] == [
        "row 2: 'Start' has no link to 'Goal'.",
        "row 3: There is no page 'Sao Paolo'. Nearest: 'São Paulo'.",
        "row 4: Its path starts at 'São Paulo', not at its source.",
        "row 5: Its path goes on after the target, 'Goal'.",
        "row 6: A back-click has no page to go back to.",
        "row 8: No path leads from its source to its target.",
        "row 9: It has no path.",
        "row 10: None is not a title.",
    ]


def test_titles_stay_text(cli, tiny):
    write_games("won.jsonl", [["Goal", "[red]Sink"]], "[red]Sink")
    write_games("lost.jsonl", [["Goal"]], "[red]Sink")
    assert "Goal -> [red]Sink" in cli("compare won.jsonl lost.jsonl --suite tiny").out


def test_unequal_attempts_keep_the_exact_test_small(cli):
    """Their least common multiple has 13 digits."""
    primes = (2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37)
    make_suite("star", {f"P{n}": ["Goal"] for n in primes}, [("P2", "Goal")])
    write_games("a.jsonl", [[f"P{n}", "Goal"][: 2 if game else 1] for n in primes for game in range(n)])
    write_games("b.jsonl", [[f"P{n}", "Goal"] for n in primes])
    found = strict(cli("compare a.jsonl b.jsonl --suite star --json").out)
    assert found["success_difference"] == approx(-sum(1 / n for n in primes) / 12)
    assert (
        found["success_p"] > 0.1
    )  # A player like A wins twelve single games this often, though each sign is B's.


def test_every_game_that_was_asked_for_counts(cli):
    play(cli, "oracle", "--split easy --limit 4")
    folder = play(cli, "oracle", "--split easy --limit 2 --trials 3")
    play(cli, "oracle", "--split easy --limit 1 --trials 5")
    assert json.loads(cli("compare --json", folder, folder).out)["a"]["games"] == 5 + 3 + 1 + 1


def test_repeating_the_same_games_adds_no_evidence_by_pair(cli):
    found = []
    for trials in (1, 5):
        flags = f"--split easy --limit 40 --trials {trials}"
        Path("slow.py").write_text(DAWDLER)
        sides = play(cli, "oracle", flags, f"a{trials}"), play(cli, "slow.py:Slow", flags, f"b{trials}")
        found.append(json.loads(cli("compare --json", *sides).out))
    assert found[0]["mean_difference_p"] == found[0]["pair_difference_p"]
    assert found[1]["pair_difference_p"] == approx(found[0]["pair_difference_p"])
    assert found[1]["mean_difference_p"] < found[1]["pair_difference_p"]


DAWDLER = """
from harness.players.baselines import Oracle

class Slow(Oracle):
    def choose(self, turn):
        return min(turn.links) if turn.step == 1 else super().choose(turn)
"""


@pytest.mark.parametrize(
    ("command", "size"), [("run --max-steps 4 --split easy --limit", 5), ("puzzles --size", 5)]
)
def test_the_p_decides_where_the_interval_disagrees(cli, command, size):
    for model in ("oracle", "random"):
        cli(f"{command} {size} --suite foldoc --model {model} --out {model}")
    assert "The p decides" in cli("compare oracle random").out
    assert "The p decides" not in cli("compare oracle oracle").out


@pytest.mark.parametrize("command", ["run --split easy --limit 2", "puzzles --size 2"])
def test_sides_with_one_label_go_by_their_folders(cli, command):
    for out in ("old", "new"):
        cli(f"{command} --suite foldoc --model oracle --out {out}")
    assert "A is oracle in old, B is oracle in new" in cli("compare old new").out
    assert "A is oracle in old, B is oracle in old, again" in cli("compare old old").out


def test_games_are_not_compared_with_puzzles(cli):
    play(cli, "oracle", "--split easy --limit 1", out="games")
    cli("puzzles --size 1 --suite foldoc --model oracle --out puzzles")
    said = " ".join(cli("compare games puzzles").err.split())
    assert "games holds no puzzles, but the other side holds only puzzles. Compare puzzles with" in said


def test_one_game_against_many_finds_no_more_differences_than_chance_allows():
    """Equal players win a tenth of their games. The sign-flip test alone finds about 10% here."""
    chance = random.Random(0)

    def side(trials):
        made = []
        for pair, trial in itertools.product(range(20), range(trials)):
            outcome = "reached" if chance.random() < 0.1 else "step_limit"
            names = {"split": "easy", "task_id": str(pair), "source": str(pair), "target": "Goal"}
            made.append(game(outcome).replace(**names, trial=trial))
        return made

    found = [differences(side(1), side(30)).success_p < 0.05 for _ in range(150)]
    assert sum(found) <= 150 * 0.05
