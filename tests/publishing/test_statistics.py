import math
from itertools import combinations, permutations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

from harness.leaderboard.standings import standings
from harness.leaderboard.statistics import (
    clustered_interval,
    difference_interval,
    holm,
    matched_t_test,
    mean_interval,
    paired_test,
    welch_test,
    wilson_interval,
)
from tests.support.making import entrant

pytestmark = pytest.mark.filterwarnings("error")

clicks = st.lists(st.integers(1, 30), min_size=2, max_size=12)


def success_interval(shares, trials=1):
    return clustered_interval(shares, [1] * len(shares), trials)


@pytest.mark.parametrize(
    ("wins", "games", "interval"),
    [
        (81, 263, (0.2553, 0.3662)),
        (15, 148, (0.0624, 0.1605)),
        (0, 20, (0, 0.1611)),
        (1, 29, (0.0061, 0.1718)),
    ],
)
def test_wilson_gives_the_textbook_values(wins, games, interval):
    """Newcombe, Statistics in Medicine 17, 1998, 857-872."""
    assert wilson_interval(wins / games, games) == approx(interval, abs=5e-5)


@given(st.integers(1, 500).flatmap(lambda games: st.tuples(st.integers(0, games), st.just(games))))
def test_one_trial_a_task_gives_scipys_wilson_interval(score):
    wins, games = score
    expected = stats.binomtest(wins, games).proportion_ci(method="wilson")
    assert success_interval([1] * wins + [0] * (games - wins)) == approx(tuple(expected))


@pytest.mark.parametrize("wins", [0, 7, 20])
def test_repeating_the_same_games_buys_no_certainty(wins):
    shares = [1] * wins + [0] * (20 - wins)
    assert success_interval(shares, trials=30) == approx(success_interval(shares))


def test_the_interval_covers_the_true_rate_when_tasks_differ_in_difficulty():
    random = np.random.default_rng(0)
    covered = naive = 0
    for _ in range(600):
        wins = random.binomial(10, random.beta(0.6, 0.9, 60))  # the true rate is 0.4
        low, high = success_interval(wins / 10, trials=10)
        covered += low <= 0.4 <= high
        low, high = wilson_interval(wins.sum() / 600, 600)
        naive += low <= 0.4 <= high
    assert 0.92 < covered / 600 < 0.98
    assert naive / 600 < 0.7


@pytest.mark.parametrize(
    ("only_a", "only_b"), [(0, 0), (1, 7), (9, 1), (6, 0), (5, 5), (150, 86), (700, 640)]
)
def test_with_one_game_a_task_the_paired_test_is_mcnemars(only_a, only_b):
    expected = stats.binomtest(only_a, only_a + only_b).pvalue if only_a else 1
    assert paired_test([1] * only_a + [-1] * only_b + [0] * 13) == approx(expected)


@given(st.lists(st.integers(-12, 12), min_size=1, max_size=8))
def test_the_paired_test_is_gaffkes_by_its_definition(twelfths):
    """The chance that a mean with random weights, and with one more task at the far end, falls beyond 0."""
    differences = np.array(twelfths) / 12
    weights = np.random.default_rng(0).dirichlet(np.ones(len(differences) + 1), 40_000)
    tails = [np.mean(weights @ [*(sign * differences), -1] <= 0) for sign in (1, -1)]
    assert paired_test(differences.tolist()) == approx(min(1, 2 * min(tails)), abs=0.02)


def shares(random, chances, trials, varies):
    """A player's share of wins on each task. One that never varies repeats its first game."""
    return random.binomial(trials, chances) / trials if varies else random.binomial(1, chances)


@pytest.mark.parametrize("rate", [0.01, 0.05, 0.5, 0.97])
@pytest.mark.parametrize("tasks", [10, 50])
@pytest.mark.parametrize(
    ("trials", "varies"),
    [((1, 1), True), ((30, 1), True), ((3, 1), True), ((30, 30), True), ((30, 30), False)],
)
def test_equal_players_are_told_apart_at_most_one_time_in_twenty(rate, tasks, trials, varies):
    """The first player always varies. Half of the studies have tasks of unlike difficulty."""
    random, false = np.random.default_rng(0), 0
    for study in range(300):
        chances = random.beta(2 * rate, 2 * (1 - rate), tasks) if study % 2 else np.full(tasks, rate)
        a, b = shares(random, chances, trials[0], True), shares(random, chances, trials[1], varies)
        false += paired_test((a - b).tolist()) < 0.05
    assert false / 300 <= 0.05


def test_two_players_that_never_vary_gain_nothing_by_their_trials():
    random, false = np.random.default_rng(0), 0
    for _ in range(100):
        a, b = random.binomial(1, 0.3, (2, 30))
        first, second = standings([entrant("a", a, trials=3), entrant("b", b)])
        assert first.lead.p == approx(paired_test(a - b))
        false += second.rank > 1
    assert false / 100 <= 0.05


def test_more_trials_find_a_smaller_difference():
    random = np.random.default_rng(0)

    def power(trials):
        studies = random.binomial(trials, [[0.3], [0.2]], (200, 2, 100)) / trials
        return np.mean([paired_test((a - b).tolist()) < 0.05 for a, b in studies])

    assert power(1) < 0.4 and power(10) > 0.9


def test_holm_on_a_worked_example():
    assert holm([0.01, 0.04, 0.03, 0.005]) == approx([0.03, 0.06, 0.06, 0.02])
    assert holm([]) == []


@given(st.lists(st.floats(0, 1), min_size=1, max_size=6))
def test_holm_is_the_closed_bonferroni_procedure(p_values):
    places = range(len(p_values))
    groups = [group for size in places for group in combinations(places, size + 1)]
    expected = [
        max(min(1, len(group) * min(p_values[n] for n in group)) for group in groups if place in group)
        for place in places
    ]
    assert holm(p_values) == approx(expected)


def test_ranks_are_tied_where_the_test_cannot_separate():
    def ranks(*counts):
        found = standings([entrant(str(count), [task < count for task in range(40)]) for count in counts])
        return {int(each.entrant.label): each.rank for each in found}

    assert ranks(2, 40, 20, 22, 0) == {40: 1, 22: 2, 20: 2, 2: 4, 0: 4}
    assert ranks(6, 0) == {6: 1, 0: 2}  # p = 0.031
    assert ranks(6, 0, 3) == {6: 1, 3: 1, 0: 1}  # the same p, but one of three
    assert (ranks(3), ranks()) == ({3: 1}, {})


@pytest.mark.parametrize(("only_a", "only_b", "agreed"), [(1, 7, 13), (30, 10, 160), (0, 0, 50), (5, 0, 0)])
def test_the_difference_interval_is_bonett_and_prices(only_a, only_b, agreed):
    size = only_a + only_b + agreed + 2
    ahead, behind = (only_a + 1) / size, (only_b + 1) / size
    reach = stats.norm.ppf(0.975) * math.sqrt((ahead + behind - (ahead - behind) ** 2) / size)
    expected = (ahead - behind - reach, min(1, ahead - behind + reach))
    assert difference_interval([1] * only_a + [-1] * only_b + [0] * agreed) == approx(expected)


@pytest.mark.parametrize(("ahead", "behind", "size"), [(0.2, 0.1, 100), (0.04, 0.0, 100), (0.5, 0.1, 20)])
def test_the_difference_interval_covers_the_true_difference(ahead, behind, size):
    draws = np.random.default_rng(0).choice([1, -1, 0], (600, size), p=[ahead, behind, 1 - ahead - behind])
    intervals = [difference_interval(draw.tolist()) for draw in draws]
    assert np.mean([low <= ahead - behind <= high for low, high in intervals]) > 0.92


def test_the_t_tests_give_the_values_for_students_sleep_data():
    """In tenths of an hour. R's t.test gives these for its `sleep` data."""
    first, second = [7, -16, -2, -12, -1, 34, 37, 8, 0, 20], [19, 8, 11, 1, -1, 44, 55, 16, 46, 34]
    assert welch_test(first, second) == approx(0.07939, abs=1e-5)
    found = matched_t_test([([a], [b]) for a, b in zip(first, second, strict=True)])
    assert (found.size, found.mean, found.t, found.p) == approx((10, -15.8, -4.0621, 0.002833), rel=1e-4)
    assert found.interval == approx((-24.598858, -7.001142))


@given(clicks)
def test_the_interval_of_a_mean_is_students(values):
    if len(set(values)) > 1:
        assert mean_interval(values) == approx(tuple(stats.ttest_1samp(values, 0).confidence_interval()))
    else:
        assert mean_interval(values) == (values[0], values[0])


def test_the_matched_t_test_is_the_average_over_every_way_to_match():
    pairs = [([3, 4, 9], [5, 6]), ([2], [2, 7, 8]), ([4, 4], [6, 11]), ([5], [])]

    def matchings(a, b):
        size = min(len(a), len(b))
        return [np.subtract(x, y) for x in permutations(a, size) for y in permutations(b, size)]

    samples = np.array(
        [np.concatenate(parts) for parts in product(*(matchings(*pair) for pair in pairs[:3]))]
    )
    mean, variance = samples.mean(), samples.var() * 5 / 4
    found = matched_t_test(pairs)
    assert (found.size, found.mean, found.t) == approx((5, mean, mean / math.sqrt(variance / 5)))


def test_too_little_or_no_spread_gives_no_number_rather_than_nan():
    assert matched_t_test([]) == (0, None, None, None, None)
    assert matched_t_test([([3], [5])]) == (1, -2, None, None, None)
    assert matched_t_test([([3, 3], [5, 5]), ([4], [6])]) == (3, -2, None, None, None)
    assert (mean_interval([4]), welch_test([3], [4, 5])) == (None, None)


def test_sides_that_never_vary_get_the_permutation_p():
    assert welch_test([3, 3], [3, 3, 3]) == 1
    assert welch_test([3, 3], [4, 4]) == approx(1 / 3)
    assert welch_test([3] * 5, [4] * 5) == approx(2 / 252)
    assert 0 < welch_test([3] * 5, [4, 4, 5]) < 1
    assert welch_test([3] * 900, [4] * 900) < 1e-300
