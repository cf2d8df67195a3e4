"""Two players on the same pairs: who wins more, and who needs fewer clicks."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy import stats

from harness.leaderboard.statistics import ALPHA, Interval, Z, holm, paired_test
from harness.records import Episode, Record

Pair = tuple[str, str]  # source, target
# By pair: the mean, the mean square, and the number of different games. NaN where there is no game.
Table = NDArray[np.float64]

FINEST = 360  # steps into which the exact test divides a pair's share of wins


class Score(Record):
    """One side's games on one pair."""

    games: int
    wins: int
    spl: float
    clicks: float | None = Field(description="The mean over won games.")
    clicks_interval: Interval | None


class PairResult(Record):
    split: str
    task_id: str
    source: str
    target: str
    shortest: int
    a: Score
    b: Score
    p: float | None = Field(description="Welch's test on clicks. None unless each side won twice.")
    p_corrected: float | None = Field(description="By Holm's method, over the pairs that have a p.")

    @property
    def lead(self) -> float:
        """A's share of games won, minus B's."""
        return self.a.wins / self.a.games - self.b.wins / self.b.games

    @property
    def extra_clicks(self) -> float | None:
        return None if self.a.clicks is None or self.b.clicks is None else self.a.clicks - self.b.clicks


class Success(Record):
    """Each pair counts once, however often it was played. Differences are A minus B."""

    pairs: int
    a_success: float
    b_success: float
    success_difference: float
    success_interval: Interval
    success_p: float
    a_spl: float = Field(description="Success weighted by path length.")
    b_spl: float
    spl_difference: float
    spl_interval: Interval | None
    spl_p: float


class Differences(Success):
    splits: dict[str, Success]
    only_a: tuple[str, ...] = Field(description="The tasks that A won and B never did.")
    only_b: tuple[str, ...]
    matched_games: int
    mean_difference: float | None = Field(description="Clicks in won games, on matched samples.")
    mean_difference_interval: Interval | None
    mean_difference_t: float | None
    mean_difference_p: float | None
    pair_difference: float | None = Field(description="The same, with each pair counted once.")
    pair_difference_interval: Interval | None
    pair_difference_p: float | None
    a_faster: int | None = Field(description="Pairs, by Welch's test at 0.05. None without repeated trials.")
    b_faster: int | None
    a_faster_corrected: int | None
    b_faster_corrected: int | None
    by_pair: tuple[PairResult, ...]


class TTest(NamedTuple):
    size: int
    mean: float | None = None
    interval: Interval | None = None
    t: float | None = None
    p: float | None = None


def by_pair(episodes: Iterable[Episode]) -> dict[Pair, list[Episode]]:
    found = defaultdict(list)
    for episode in episodes:
        found[episode.source, episode.target].append(episode)
    return dict(found)


def differences(a: Iterable[Episode], b: Iterable[Episode]) -> Differences:
    """Over the pairs that both played, of which there must be one. Tasks are named as A names them."""
    games_a, games_b = by_pair(a), by_pair(b)
    shared = sorted(games_a.keys() & games_b.keys(), key=lambda pair: (games_a[pair][0].task_id, pair))
    clicks = [(won_clicks(games_a[pair]), won_clicks(games_b[pair])) for pair in shared]
    p_values = [welch(*sides) for sides in clicks]
    corrected = iter(holm([p for p in p_values if p is not None]))
    results = [
        PairResult(
            **games_a[pair][0].model_dump(include={"split", "task_id", "source", "target", "shortest"}),
            a=score(games_a[pair]),
            b=score(games_b[pair]),
            p=p,
            p_corrected=None if p is None else next(corrected),
        )
        for pair, p in zip(shared, p_values, strict=True)
    ]
    splits = sorted({r.split for r in results}, key=lambda s: (_depth(results, s), s))
    matched = matched_test(clicks)
    by_means = matched_test(([fmean(a)], [fmean(b)]) for a, b in clicks if a and b)
    return Differences(
        **dict(_success(results, games_a, games_b)),
        splits={
            split: _success([r for r in results if r.split == split], games_a, games_b) for split in splits
        },
        only_a=tuple(r.task_id for r in results if r.a.wins and not r.b.wins),
        only_b=tuple(r.task_id for r in results if r.b.wins and not r.a.wins),
        matched_games=matched.size,
        mean_difference=matched.mean,
        mean_difference_interval=matched.interval,
        mean_difference_t=matched.t,
        mean_difference_p=matched.p,
        pair_difference=by_means.mean,
        pair_difference_interval=by_means.interval,
        pair_difference_p=by_means.p,
        a_faster=_count(-1, [(r.extra_clicks, r.p) for r in results]),
        b_faster=_count(+1, [(r.extra_clicks, r.p) for r in results]),
        a_faster_corrected=_count(-1, [(r.extra_clicks, r.p_corrected) for r in results]),
        b_faster_corrected=_count(+1, [(r.extra_clicks, r.p_corrected) for r in results]),
        by_pair=tuple(results),
    )


def _depth(results: Sequence[PairResult], split: str) -> float:
    return fmean(result.shortest for result in results if result.split == split)


def _count(sign: int, tests: Sequence[tuple[float | None, float | None]]) -> int | None:
    made = [(difference, p) for difference, p in tests if difference is not None and p is not None]
    return sum(sign * difference > 0 and p < ALPHA for difference, p in made) if made else None


def sign_flip_p(leads: Sequence[float], steps: int = FINEST) -> float:
    """The exact test counts in whole steps, so each lead is rounded. That favours neither sign, so it stays exact."""
    rounded = {str(place): round(lead * steps) for place, lead in enumerate(leads)}
    _, p = paired_test(
        {pair: (max(lead, 0), steps) for pair, lead in rounded.items()},
        {pair: (max(-lead, 0), steps) for pair, lead in rounded.items()},
    )
    return p


def table_of(pairs: Sequence[Iterable[Episode]], value: Callable[[Episode], float | None]) -> Table:
    """Games with the same path count as one: they may be repeats of a player that leaves nothing to chance."""
    table = np.full((len(pairs), 3), np.nan)
    for row, games in zip(table, pairs, strict=True):
        if some := [(game.path, found) for game in games if (found := value(game)) is not None]:
            row[:] = fmean(v for _, v in some), fmean(v * v for _, v in some), len(dict(some))
    return table


def dealt_p(own: Table, others: Table) -> float:
    """The chance of so large a lead if each pair's games were dealt out at random. `others` has a table each.

    The sign-flip test takes both signs of a lead to be equally likely. They are not where one game meets the mean
    of many: at a rate of 10%, it falls short nine times in ten. This test then guards that one.
    """
    theirs, everyone = np.nanmean(others[:, :, 0], axis=0), np.concatenate([own[None], others])
    count, noise = (~np.isnan(others[:, :, 0])).sum(axis=0), np.nansum(1 / others[:, :, 2], axis=0)
    mean, square, _ = np.nanmean(everyone, axis=0).T
    of_a_game = (square - mean**2) / (1 - (1 / own[:, 2] + noise) / (count + 1) ** 2)
    variance = float(np.sum(of_a_game * (1 / own[:, 2] + noise / count**2)))
    return math.erfc(abs(np.sum(own[:, 0] - theirs)) / math.sqrt(2 * variance)) if variance > 0 else 1.0


def _success(results: Sequence[PairResult], *sides: Mapping[Pair, list[Episode]]) -> Success:
    def least_p(value: Callable[[Episode], float]) -> float:
        if all(result.a.games == result.b.games for result in results):
            return 0.0
        a, b = (table_of([side[r.source, r.target] for r in results], value) for side in sides)
        return dealt_p(a, b[None])

    games = math.lcm(*(side.games for result in results for side in (result.a, result.b)))
    leads = [result.lead for result in results]
    spl_leads = [result.a.spl - result.b.spl for result in results]
    return Success(
        pairs=len(results),
        a_success=fmean(result.a.wins / result.a.games for result in results),
        b_success=fmean(result.b.wins / result.b.games for result in results),
        success_difference=fmean(leads),
        success_interval=difference_interval(leads),
        success_p=max(sign_flip_p(leads, min(FINEST, games)), least_p(lambda game: game.won)),
        a_spl=fmean(result.a.spl for result in results),
        b_spl=fmean(result.b.spl for result in results),
        spl_difference=fmean(spl_leads),
        spl_interval=mean_interval(spl_leads),
        spl_p=max(sign_flip_p(spl_leads), least_p(lambda game: game.spl)),
    )


def won_clicks(games: Iterable[Episode]) -> list[int]:
    """Sorted, so that the order in which the games finished leaves no trace in a sum."""
    return sorted(game.moves for game in games if game.won)


def score(games: Sequence[Episode]) -> Score:
    clicks = won_clicks(games)
    return Score(
        games=len(games),
        wins=len(clicks),
        spl=fmean(game.spl for game in games),
        clicks=fmean(clicks) if clicks else None,
        clicks_interval=mean_interval(clicks),
    )


def mean_interval(values: Sequence[float]) -> Interval | None:
    """Student's 95% interval."""
    if len(values) < 2:
        return None
    return _around(fmean(values), float(np.std(values, ddof=1)) / math.sqrt(len(values)), len(values))


def _around(mean: float, error: float, size: int) -> Interval:
    reach = float(stats.t.ppf(1 - ALPHA / 2, size - 1)) * error
    return mean - reach, mean + reach


def difference_interval(leads: Sequence[float]) -> Interval:
    """Bonett and Price's 95% interval for paired proportions: Wald's, with a pair added for each side.

    The two added pairs keep it from shrinking to a point when the sides never disagree.
    """
    padded = np.array([*leads, 1, -1])
    reach = Z * padded.std() / math.sqrt(len(padded))
    return max(-1.0, float(padded.mean() - reach)), min(1.0, float(padded.mean() + reach))


def welch(a: Sequence[int], b: Sequence[int]) -> float | None:
    """The two-sided p for equal means."""
    if min(len(a), len(b)) < 2:
        return None
    spread_a, spread_b = np.std(a, ddof=1), np.std(b, ddof=1)
    if not spread_a and not spread_b:  # no t exists: the chance that shuffled games would part so cleanly
        return 1.0 if a[0] == b[0] else 2 / math.comb(len(a) + len(b), len(a))
    test = stats.ttest_ind_from_stats(fmean(a), spread_a, len(a), fmean(b), spread_b, len(b), equal_var=False)
    return float(test.pvalue)


def matched_test(pairs: Iterable[tuple[Sequence[float], Sequence[float]]]) -> TTest:
    """The paired t-test on as many games of each side, on each pair, as the smaller side has.

    No sample is drawn: the sum and the sum of squares are their averages over every possible matching.
    With one game a side, this is the ordinary paired t-test.
    """
    parts = [
        (min(len(a), len(b)), fmean(a) - fmean(b), float(np.var(a) + np.var(b))) for a, b in pairs if a and b
    ]
    size = sum(games for games, _, _ in parts)
    if not size:
        return TTest(0)
    mean = math.fsum(games * gap for games, gap, _ in parts) / size
    squares = math.fsum(games * (spread + (gap - mean) ** 2) for games, gap, spread in parts)
    if size < 2 or not squares:
        return TTest(size, mean)
    error = math.sqrt(squares / (size - 1) / size)
    t = mean / error
    return TTest(size, mean, _around(mean, error, size), t, float(2 * stats.t.sf(abs(t), size - 1)))
