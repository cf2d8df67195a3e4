"""Who leads a board, and the words for it."""

from pathlib import Path

import pytest

from harness.leaderboard.formats import in_words
from harness.leaderboard.groups import groups
from harness.leaderboard.standings import standings
from harness.leaderboard.tables import board_cells
from harness.leaderboard.wording import who_leads
from harness.records import Rules
from harness.store.parts import read_board
from tests.support.boards import RULES, copies, played  # noqa: F401
from tests.support.making import entrant

TASKS = 40


def scored(label, wins):
    kind = "llm" if label.startswith("gpt") else "baseline"
    return entrant(label, [task < wins for task in range(TASKS)], kind=kind, sees_graph=label == "oracle")


@pytest.fixture
def leaderboard(played):  # noqa: F811
    return read_board(played / "site/leaderboard.json")


def test_the_oracle_has_no_rank_and_changes_no_other_rank_and_no_lead():
    racing = [scored("a", 6), scored("b", 0)]
    oracle, *others = standings([scored("oracle", TASKS), *racing])
    assert (oracle.rank, oracle.lead) == (None, None)
    assert [each.rank for each in others] == [1, 2]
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
        ({"a": 1, "b": 3}, "b leads with 7.5%, 5.0 points ahead of a. That could be chance (p = 0.500)."),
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
        board.rows[0].replace(
            model=label, player=player, success_rate=wins[label] / TASKS, rank=rank, lead=lead
        )
        for (label, player, *_), rank, lead in standings(players)
    ]
    assert who_leads(board.replace(rows=tuple(rows))).endswith(words)


def test_one_of_a_thing_is_singular():
    words = in_words(Rules(max_steps=1, max_links=1, max_visits=1, re_asks=1))
    assert words == "at most 1 step, at most 1 link on offer, a page is hidden after 1 visit, 1 re-ask"


def test_a_title_has_only_the_start_of_a_texts_hash(leaderboard):
    board = leaderboard.boards[0]
    with_text = board.replace(rules=board.rules.replace(text=100, text_hash="0123456789abcdef" * 4))
    other = with_text.replace(rules=with_text.rules.replace(text_hash="f" * 64))
    titles = [group.title for group in groups(leaderboard.replace(boards=(other, with_text)))]
    assert sum("text-hash 01234567)" in title for title in titles) == 1


def test_a_title_says_only_what_tells_boards_apart(leaderboard):
    board = leaderboard.boards[0].replace(rules=Rules())

    def titles(other):
        return {group.title for group in groups(leaderboard.replace(boards=(board, other)))}

    assert titles(board.replace(rules=Rules(max_steps=8))) == {"ring (max-steps 30)", "ring (max-steps 8)"}
    assert "ring (graph abcdef)" in titles(board.replace(graph="abcdef01"))


def test_a_rival_that_is_still_playing_is_a_rival_and_has_no_bill_yet(leaderboard):
    board = leaderboard.boards[0]
    leader, rival = [row for row in board.rows if row.rank][:2]
    rival = rival.replace(rank=None, partial=True, episodes=0, tokens_per_step=None, cost_per_game_usd=None)
    board = board.replace(rows=(leader.replace(lead=None), rival))
    assert who_leads(board).endswith("No rival has finished every task yet.")
    assert board_cells(board)[1][1][-2:] == ["–", "–"]


def test_a_limit_is_said_in_every_view(cli, copies):  # noqa: F811
    printed = cli("leaderboard site --limit 1 --out new --suite ring")
    texts = [Path("new", name).read_text("utf-8") for name in ("leaderboard.md", "README.md", "index.html")]
    for text in (printed.out, *texts):
        assert "easy (first 1 of 12 tasks)" in text
    assert "4 games ·" in texts[-1]
    assert "paths on 1 task<" in texts[-1]
    assert '"limit": 1,' in Path("new/leaderboard.jsonl").read_text("utf-8")
