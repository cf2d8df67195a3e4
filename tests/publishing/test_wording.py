"""Who leads a board, and the words for it."""

from pathlib import Path

import pytest

from harness.leaderboard.folder import read_board
from harness.leaderboard.formats import in_words
from harness.leaderboard.groups import groups
from harness.leaderboard.standings import Scored, standings
from harness.leaderboard.tables import cells
from harness.leaderboard.wording import who_leads
from harness.records import PlayerInfo, Rules
from tests.support.boards import RULES, copies, played  # noqa: F401

TASKS = 40


def scored(label, wins):
    kind = "llm" if label.startswith("gpt") else "baseline"
    player = PlayerInfo(name=label, kind=kind, sees_graph=label == "oracle")
    return Scored(label, player, {str(task): (int(task < wins), 1) for task in range(TASKS)})


@pytest.fixture
def leaderboard(played):  # noqa: F811
    return read_board(played / "site/leaderboard.json")


def test_the_oracle_has_a_rank_but_changes_no_place_and_no_lead():
    racing = [scored("a", 6), scored("b", 0)]
    oracle, *others = standings([scored("oracle", TASKS), *racing])
    assert oracle == (1, None, None)
    assert [each.rank for each in others] == [2, 3]
    assert [each[1:] for each in others] == [each[1:] for each in standings(racing)]


@pytest.mark.parametrize(
    ("wins", "words"),
    [
        ({"oracle": 40}, "Nobody leads: every player that has finished sees the graph."),
        ({"oracle": 40, "a": 4}, "a wins 10.0% of its games, and has no rival yet."),
        (
            {"a": 6, "b": 0},
            "a leads with 15.0%, 15.0 points ahead of b. That is more than chance (p = 0.031).",
        ),
        ({"a": 1, "b": 3}, "b leads with 7.5%, 5.0 points ahead of a. That could be chance (p = 0.50)."),
        ({"a": 6, "b": 0, "c": 0}, "that could be chance (p = 0.094, or p = 0.031 for these two alone)."),
        (
            {"a": 4, "b": 4, "gpt": 2},
            "a and b share the lead, with 10.0%. The best language model, gpt, wins 5.0%.",
        ),
        ({"a": 4, "b": 4, "c": 4}, "a and 2 others share the lead, with 10.0%."),
        ({"a": 4, "b": 4, "gpt-1": 2, "gpt-2": 2}, "No language model wins more than 5.0%."),
    ],
)
def test_who_leads(leaderboard, wins, words):
    board, players = leaderboard.boards[0], [scored(*each) for each in wins.items()]
    rows = [
        board.rows[0].but(model=label, player=player, success_rate=wins[label] / TASKS, **standing._asdict())
        for (label, player, _), standing in zip(players, standings(players), strict=True)
    ]
    assert who_leads(board.but(rows=tuple(rows))).endswith(words)


def test_one_of_a_thing_is_singular():
    words = in_words(Rules(max_steps=1, max_links=1, max_visits=1, re_asks=1))
    assert words == "at most 1 step, at most 1 link on offer, a page is hidden after 1 visit, 1 re-ask"


def test_a_title_has_only_the_start_of_a_texts_hash(leaderboard):
    board = leaderboard.boards[0]
    with_text = board.but(rules=board.rules.but(text=100, text_hash="0123456789abcdef" * 4))
    titles = [group.title for group in groups(leaderboard.but(boards=(board, with_text)))]
    assert sum("text_hash=01234567)" in title for title in titles) == 1


def test_a_title_says_only_what_tells_boards_apart(leaderboard):
    board = leaderboard.boards[0].but(rules=Rules())

    def titles(other):
        return {group.title for group in groups(leaderboard.but(boards=(board, other)))}

    assert titles(board.but(rules=Rules(max_steps=8))) == {"ring (default rules)", "ring (max_steps=8)"}
    assert "ring (graph abcdef)" in titles(board.but(graph="abcdef01"))


def test_a_rival_that_is_still_playing_is_a_rival_and_has_no_bill_yet(leaderboard):
    board = leaderboard.boards[0]
    leader, rival = [row for row in board.rows if row.place][:2]
    rival = rival.but(place=None, partial=True, episodes=0, tokens_per_step=None, cost_per_game_usd=None)
    board = board.but(rows=(leader.but(lead=None), rival))
    assert who_leads(board).endswith("No rival has finished every task yet.")
    [group] = groups(leaderboard.but(boards=(board,)))
    assert cells(group, "easy")[1][1][-2:] == ["–", "–"]


def test_a_limit_is_said_in_every_view(cli, copies):  # noqa: F811
    printed = cli("leaderboard site --limit 1 --out new --suite ring")
    texts = [Path("new", name).read_text("utf-8") for name in ("leaderboard.md", "README.md", "index.html")]
    for text in (printed.out, *texts):
        assert "easy (first 1 of 12 tasks)" in text
    assert "4 games ·" in texts[-1]
    assert "paths on 1 task<" in texts[-1]
    assert '"limit": 1,' in Path("new/leaderboard.jsonl").read_text("utf-8")
