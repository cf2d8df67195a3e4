"""Going back and peeking, as a player of one's own meets them."""

import json
from pathlib import Path

import pytest

import harness
from harness import BACK, InputError, Player
from harness.records import Rules
from tests.conftest import ROOT
from tests.support.boards import edit_json, edit_lines
from tests.support.making import episodes, make_suite

LINKS = {"A": ["Sink", "B", "C"], "Sink": [], "B": ["A", "C", "Goal"], "C": ["Sink"], "Goal": ["A"]}


@pytest.fixture(autouse=True)
def suite():
    return make_suite("s", LINKS, [("A", "Goal")])


def play(*script, out="runs", **rules):
    """An entry of the script is a step's move, or a function of its turn that gives one."""

    class Scripted(Player):
        def choose(self, turn):
            entry = script[turn.step - 1]
            return entry(turn) if callable(entry) else entry

    harness.run(Scripted, suite="s", out=out, revision="1", progress=False, **rules)
    [episode] = episodes(out)
    return episode


def peeking(*titles, then):
    def step(turn):
        for title in titles:
            turn.peek(title)
        return then

    return step


def test_going_back_costs_a_step_and_leaves_a_dead_end():
    game = play("C", "Sink", BACK, BACK, "B", "Goal", back=True)
    assert game.path == ("A", "C", "Sink", "C", "A", "B", "Goal")
    assert [step.kind for step in game.steps] == ["link", "link", "back", "back", "link", "link"]
    assert game.spl == 2 / 6


@pytest.mark.parametrize(
    ("script", "rules", "outcome"),
    [
        (["Sink"], {"back": False}, "dead_end"),
        (["Sink", BACK], {"max_steps": 2}, "step_limit"),
        (["Sink", BACK, "Sink", BACK], {"stop_on_loop": True}, "loop"),
        (["Sink", BACK, "B", "Goal"], {"max_visits": 1}, "reached"),
        (["Sink", BACK, "C", BACK, "B", BACK], {"max_visits": 1}, "dead_end"),
    ],
)
def test_going_back_meets_the_other_rules(cli, script, rules, outcome):
    game = play(*script, **{"back": True} | rules)
    assert (game.outcome, game.moves) == (outcome, len(script))
    assert cli("verify runs").status == 0


@pytest.mark.parametrize(
    "rules", [{}, {"max_links": 2}, {"link_order": "shuffled", "seed": 3}, {"max_visits": 1}]
)
def test_a_peek_shows_the_very_list_that_the_link_brings(rules):
    lists = []
    game = play(
        lambda turn: lists.append(turn.peek("B")) or "B",
        lambda turn: lists.append(turn.links) or "Goal",
        peeks=1,
        **rules,
    )
    assert lists[0] == lists[1]
    assert game.steps[0].peeks[0].offered_digest == game.steps[1].offered_digest
    assert game.moves == 2


@pytest.mark.parametrize(
    ("script", "rules", "message"),
    [
        (["B", BACK], {}, "takes --back"),
        ([BACK], {"back": True}, "a page to go back to"),
        (["B", "back"], {"back": True}, "not on offer"),
        ([peeking("B", then="B")], {}, "--peeks 0"),
        ([peeking("B", "B", then="B"), peeking("C", then="Goal")], {"peeks": 2}, "--peeks 2"),
        ([peeking("Goal", then="B")], {"peeks": 2}, "'Goal', which is not on offer"),
        (
            [lambda turn: turn.memory.update(old=turn) or "B", lambda turn: turn.memory["old"].peek("C")],
            {"peeks": 2},
            "a turn that is over",
        ),
        ([], {"peeks": -1}, "--peeks"),
    ],
)
def test_what_the_rules_forbid_is_named(script, rules, message):
    with pytest.raises(InputError, match=message):
        play(*script, **rules)


def test_baselines_back_out_of_a_dead_end_and_the_oracle_needs_neither():
    summary = harness.run(["oracle", "random", "betweenness"], suite="s", back=True, peeks=2, trials=8)
    found = {result.model: episodes(result.run) for result in summary.results}
    assert {game.spl for game in found["oracle"]} == {1}
    assert any(step.kind == "back" for game in found["random"] for step in game.steps)
    assert all(game.outcome != "dead_end" for games in found.values() for game in games)


def test_each_rule_has_a_board_of_its_own(cli):
    for flags in ("", "--peeks 0", "--back", "--peeks 1"):
        cli(f"run --model oracle --suite s {flags}")
    assert cli("leaderboard runs --out site").status == 0
    boards = json.loads(Path("site/leaderboard.json").read_bytes())["boards"]
    assert sorted((b["rules"]["back"], b["rules"]["peeks"]) for b in boards) == [(0, 0), (0, 1), (1, 0)]


def test_a_suite_with_these_rules_says_todays_format_and_its_puzzles_are_single_choices(cli):
    info = json.loads(Path("s/suite.json").read_bytes())
    assert (info["version"], info["rules"]["peeks"]) == (3, 0)

    links = {f"P{n}": [f"P{(n * 7 + k * k) % 60}" for k in range(1, 8)] for n in range(60)}
    make_suite("wide", links, [("P0", "P1")])
    edit_json(Path("wide/suite.json"), lambda info: info["rules"].update(back=True, peeks=2))
    [result] = harness.puzzles("random", suite="wide", size=1).results
    assert Rules(**json.loads(Path(result.run, "puzzles.json").read_bytes())["rules"]) == Rules()


@pytest.mark.parametrize(
    ("change", "finding"),
    [
        (lambda e: e["steps"][0].update(kind="back", choice=None), "step 1: there is no page to go back to"),
        (lambda e: e["path"].__setitem__(2, "Goal"), "going back leads to 'A', but the path has 'Goal'"),
        (lambda e: e["steps"][1].update(choice=1), "step 2: choice is 1, but should be None"),
        (lambda e: e["steps"][2].update(peeks=e["steps"][0]["peeks"]), "step 3: a peek is one too many"),
        (lambda e: e["steps"][0]["peeks"][0].update(choice=4), "link 4 is not among the 3 on offer"),
        (lambda e: e["steps"][0]["peeks"][0].update(page="Goal"), "peeks[0].page is 'Goal'"),
        (lambda e: e["steps"][0]["peeks"][0].update(offered_digest="0"), "peeks[0].offered_digest is '0'"),
    ],
)
def test_verify_catches_a_forgery(cli, change, finding):
    play(peeking("B", "C", then="Sink"), BACK, "B", "Goal", back=True, peeks=2)
    assert cli("verify runs").status == 0
    edit_lines(next(Path("runs").glob("*/episodes.jsonl")), lambda rows: change(rows[0]))
    printed = cli("verify runs")
    assert printed.status == 1
    assert finding in " ".join((printed.out + printed.err).split())


def test_show_and_export_have_the_peeks_and_the_way_back(cli):
    play(peeking("B", then="Sink"), BACK, "B", "Goal", back=True, peeks=1)
    shown = cli("show runs").out
    assert "peeked at B, with 3 links" in shown
    assert "A  (back)" in shown
    cli("export runs --out chat.jsonl")
    rows = [json.loads(line) for line in Path("chat.jsonl").read_text().splitlines()]
    assert [(row["step"], row["messages"][1]["content"]) for row in rows] == [
        (1, "peek 2"),
        (1, "1"),
        (2, "back"),
        (3, "2"),
        (4, "3"),
    ]


def test_the_example_planner_sees_the_target_behind_a_link():
    pytest.importorskip("sentence_transformers")
    links = {"Start": ["Kitten", "Tax law"], "Kitten": ["Glue"], "Tax law": ["Cat"]}
    make_suite("pets", links, [("Start", "Cat")])
    model = f"{ROOT / 'examples' / 'look_ahead.py'}:LookAhead"
    for out, rules, path in [
        ("alone", {}, ("Start", "Kitten", "Glue")),
        ("peeks", {"peeks": 2}, ("Start", "Tax law", "Cat")),
    ]:
        harness.run(model, suite="pets", out=out, **rules)
        assert episodes(out)[0].path == path
