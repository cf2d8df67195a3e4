"""Two players on the same pairs: who wins more, and who needs fewer clicks."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any

from pydantic import Field

from harness.leaderboard.metrics import GAME_METRICS
from harness.leaderboard.statistics import ALPHA, Interval, holm, matched_t_test, mean_interval, welch_test
from harness.leaderboard.tally import Tally
from harness.records import Episode, Record

Pair = tuple[str, str]  # source, target


class PairScore(Record):
    """One side's games on one pair."""

    games: int
    wins: int
    spl: float
    clicks: float | None = Field(description="The mean over won games.")
    clicks_interval: Interval | None


class PairResult(Record):
    """Both sides on one pair."""

    split: str
    task_id: str
    source: str
    target: str
    shortest: int
    a: PairScore
    b: PairScore
    p: float | None = Field(description="Welch's test on clicks. None unless each side won twice.")
    p_corrected: float | None = Field(description="By Holm's method, over the pairs that have a p.")

    @property
    def extra_clicks(self) -> float | None:
        return None if self.a.clicks is None or self.b.clicks is None else self.a.clicks - self.b.clicks


class Success(Record):
    """Who wins more. Each pair counts once, however often it was played. Differences are A minus B."""

    pairs: int
    a_success: float
    b_success: float
    success_difference: float
    success_interval: Interval
    success_p: float
    a_spl: float = Field(description="Success weighted by path length.")
    b_spl: float
    spl_difference: float
    spl_interval: Interval
    spl_p: float


class Differences(Success):
    """All that is tested of two players' games."""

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


def by_pair(episodes: Iterable[Episode]) -> dict[Pair, list[Episode]]:
    found = defaultdict(list)
    for episode in episodes:
        found[episode.source, episode.target].append(episode)
    return dict(found)


def tally_by_pair(episodes: Iterable[Episode], asked: Mapping[Pair, int] | None = None) -> Tally:
    """A tally in which a task is its pair of pages, since games from elsewhere have no task ids."""
    tally = Tally(GAME_METRICS, asked)
    for episode in episodes:
        tally.add(episode, (episode.source, episode.target))
    return tally


def differences(a: Sequence[Episode], b: Sequence[Episode]) -> Differences:
    """The tests on the pairs that both played, of which there must be one. Tasks are named as A names them."""
    tallies = tally_by_pair(a), tally_by_pair(b)
    games_a, games_b = by_pair(a), by_pair(b)
    shared = sorted(games_a.keys() & games_b.keys(), key=lambda pair: (games_a[pair][0].task_id, pair))
    clicks = [(won_clicks(games_a[pair]), won_clicks(games_b[pair])) for pair in shared]
    p_values = [welch_test(*sides) for sides in clicks]
    corrected = iter(holm([p for p in p_values if p is not None]))
    results = [
        PairResult(
            **games_a[pair][0].model_dump(include={"split", "task_id", "source", "target", "shortest"}),
            a=_pair_score(games_a[pair]),
            b=_pair_score(games_b[pair]),
            p=p,
            p_corrected=None if p is None else next(corrected),
        )
        for pair, p in zip(shared, p_values, strict=True)
    ]
    splits = sorted({r.split for r in results}, key=lambda s: (_depth(results, s), s))
    matched = matched_t_test(clicks)
    by_means = matched_t_test(([fmean(a)], [fmean(b)]) for a, b in clicks if a and b)
    return Differences(
        **dict(_success(*tallies, results)),
        splits={split: _success(*tallies, (r for r in results if r.split == split)) for split in splits},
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
    """How many differences of this sign are significant. None if none could be tested."""
    made = [(difference, p) for difference, p in tests if difference is not None and p is not None]
    return sum(sign * difference > 0 and p < ALPHA for difference, p in made) if made else None


def _success(a: Tally, b: Tally, results: Iterable[PairResult]) -> Success:
    pairs = [(result.source, result.target) for result in results]
    a, b = a.only(pairs), b.only(pairs)
    fields: dict[str, Any] = {}
    for word, metric in (("success", "success_rate"), ("spl", "spl")):
        mean, interval, p = a.minus(b, metric)
        fields |= {f"a_{word}": a.value(metric), f"b_{word}": b.value(metric)}
        fields |= {f"{word}_difference": mean, f"{word}_interval": interval, f"{word}_p": p}
    return Success(pairs=len(pairs), **fields)


def won_clicks(games: Iterable[Episode]) -> list[int]:
    """The clicks of the games that were won. They are sorted, so that their order leaves no trace in a sum."""
    return sorted(game.moves for game in games if game.won)


def _pair_score(games: Sequence[Episode]) -> PairScore:
    clicks = won_clicks(games)
    return PairScore(
        games=len(games),
        wins=len(clicks),
        spl=fmean(game.spl for game in games),
        clicks=fmean(clicks) if clicks else None,
        clicks_interval=mean_interval(clicks),
    )
