"""The sentences that open the report."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

import harness
from harness.analysis.report.chart import share
from harness.analysis.report.findings import difference, findings
from harness.analysis.report.subject import prepare
from harness.analysis.sides import Side
from harness.game.recorded import Recording, Replayer
from tests.support.making import make_suite

STARTS = [f"Start {n}" for n in range(30)]
LINKS = {start: ["Near", "Far"] for start in STARTS} | {"Near": ["Goal", "Far"], "Far": ["Away"]}
LINKS |= {"Away": ["Far", "Near"], "Goal": STARTS}
QUICK, SLOW, LOST = ["Near", "Goal"], ["Far", "Away", "Near", "Goal"], ["Near", "Far", "Away", "Far"]


@pytest.fixture
def side():
    """Makes a player that clicks each path from a start of its own, so many times."""
    suite = make_suite("fan", LINKS, [(start, "Goal") for start in STARTS])
    replayer, page = Replayer(suite.graph, suite.splits()), suite.graph.page

    def make(label, paths, kind="file", times=1):
        games = [
            Recording(page(STARTS[n]), page("Goal"), (*map(page, path),)) for n, path in enumerate(paths)
        ]
        return Side(label, kind, list(replayer.episodes(games * times)))

    return make


def said(*sides):
    """About the first."""
    found = findings(sides)[sides[0].label]
    return {heading: [each.claim + each.rest for each in some] for heading, some in found.items()}


def test_it_says_where_games_are_lost(side):
    assert said(side("a", [QUICK, LOST, LOST, ["Far"]])) == {
        "": [
            "It won 25% of its games (95% interval: 5% to 70%), while 75% ended short.",
            "Its first wrong turn came by click 2 in 75% of its games with a click.",
            "Its lost games began 2.0 clicks from the target on average, and were 1.3 from it at their nearest.",
        ]
    }


def test_nothing_is_said_of_losses_or_clicks_that_never_happened(side):
    assert said(side("a", [QUICK]))[""] == ["It won 100% of its games (95% interval: 21% to 100%)."]
    assert not any("wrong turn" in text for text in said(side("a", [[]]))[""])


def test_people_and_the_others_are_compared_apart_and_on_shared_pairs(side):
    people = side("humans", [SLOW] * 20 + [LOST] * 2, "people")
    found = said(side("a", [QUICK] * 30), side("b", [LOST] * 30), side("c", [LOST] * 30), people)
    assert found["Against the mean of 2 others, on 30 pairs:"] == [
        "It won more often (100% against 0%).",
        "It revisited a page less often (0% against 100%).",
    ]
    assert found["Against people, on 22 pairs:"] == [
        "Its wins took fewer clicks (2.0 against 4.0, on 20 of the pairs).",
        "It began with a wrong turn less often (0% against 91%).",
        "Its first click led to pages with more links (2.0 against 1.1).",
    ]


def test_a_heading_counts_the_others_that_played_each_pair(side):
    found = said(side("a", [QUICK] * 30), side("b", [LOST] * 30), side("c", [LOST] * 10))
    assert "Against the mean of the others that played each pair (1 to 2 of 2), on 30 pairs:" in found


def test_a_share_that_is_not_of_all_games_says_so(side):
    people = side("humans", [QUICK, LOST], "people")
    people = replace(people, episodes=[*people.episodes, *people.episodes[:1] * 8])
    assert said(people)[""][0].startswith("They won 50% of their games with each pair counted once (")


def test_many_trials_of_a_few_pairs_prove_nothing(side):
    found = said(side("a", [QUICK] * 4, times=50), side("b", [LOST] * 4, times=50))
    assert found["Against b, on 4 pairs:"] == []


def test_a_difference_must_outlast_the_correction(side):
    """Six pairs to none has a p of 0.03."""
    assert said(side("a", [QUICK] * 6), side("b", [LOST] * 6))["Against b, on 6 pairs:"] == []


def test_a_partial_run_and_the_oracle_are_compared_with_nobody(side):
    harness.run("oracle", suite="fan", out="runs", progress=False)
    [oracle] = prepare(["runs"], None, None, None, None).sides
    partial = replace(side("partial", [QUICK] * 29), pending=Counter({(STARTS[-1], "Goal"): 1}))
    found = findings([oracle, partial, side("a", [LOST] * 30)])
    assert [[*headings] for headings in found.values()] == [[""]] * 3
    assert "%" not in str(found["partial"])


def table(wins, games):
    return dict(enumerate(wins / games))


@pytest.mark.parametrize(
    ("pairs", "chance", "others", "their_games"),
    [(20, 0.1, 50, 1), (20, 0.1, 1, 100), (60, 0.5, 1, 1), (60, 0.9, 4, 3)],
)
def test_equal_players_are_seldom_told_apart(pairs, chance, others, their_games):
    """In the first two, one game meets the mean of many, which misleads the sign-flip test."""
    random, false = np.random.default_rng(0), 0
    for _ in range(200):
        own = table(random.binomial(1, chance, pairs), 1)
        theirs = [table(each, their_games) for each in random.binomial(their_games, chance, (others, pairs))]
        false += difference(own, theirs).p < 0.05
    assert false / 200 <= 0.06


def test_with_one_game_a_pair_the_test_is_mcnemars():
    own, other = np.array([1] * 9 + [0] * 11), np.array([0] * 9 + [1] * 6 + [0] * 5)
    assert difference(table(own, 1), [table(other, 1)]).p == approx(0.60724, abs=1e-5)


def test_rounding_never_makes_some_into_none_or_all():
    assert [*map(share, (0, 0.004, 0.5, 0.996, sum([0.1] * 10)))] == ["0%", "<1%", "50%", ">99%", "100%"]
