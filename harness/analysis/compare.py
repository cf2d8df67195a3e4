"""What `harness compare` finds: two sides, the games that they share, and what to bear in mind."""

from collections.abc import Iterator, Sequence
from typing import Literal

from pydantic import Field

from harness.analysis.games import Differences, differences
from harness.analysis.gate import Gate, gate_of
from harness.analysis.people import LONG, Census
from harness.analysis.puzzles import PuzzleComparison, are_puzzles, compare_puzzles
from harness.analysis.sides import HUMANS, Side, Sides, rule_note, told_apart
from harness.errors import InputError
from harness.ingest.hints import NO_HINTS, Hints
from harness.leaderboard.groups import WHY_APART
from harness.records import Episode, Record, Rules
from harness.suites import editions


class SideGames(Record):
    """One side's games on the pairs compared."""

    label: str
    kind: Literal["run", "file", "people"]
    rules: Rules | None = Field(description="Known only for a run.")
    games: int
    wins: int
    completion_rate: float = Field(description="Wins / games, so a much-played pair weighs more.")
    pending: int = Field(description="Games that have not ended, on pairs that both sides play.")


class Comparison(Differences):
    """What `harness compare` finds for two players' games."""

    a: SideGames
    b: SideGames
    complete: bool
    gate: Gate | None
    same_rules: bool | None = Field(description="None: a file does not say.")
    people: Census | None
    notes: tuple[str, ...]


def compare(
    name_a: str,
    name_b: str,
    suite: str | None = None,
    hints: Hints = NO_HINTS,
    limit: int | None = None,
    may_lose: float | None = None,
) -> Comparison | PuzzleComparison:
    """With `may_lose`, in points, a complete comparison gets a gate."""
    if name_a == name_b == HUMANS:
        raise InputError(f"Both sides are {HUMANS}. Make one a run or a file of games.")
    given = Sides([name_a, name_b], suite, hints, limit)
    if are_puzzles(given):
        return compare_puzzles(given, name_a, name_b, may_lose)
    found = {name: given.one_side(name) for name in (name_a, name_b) if name != HUMANS}
    if len(found) < len({name_a, name_b}):
        [other] = found.values()
        found[HUMANS] = given.humans(other.pairs | set(other.pending))
    a, b = told_apart([found[name_a], found[name_b]])
    graph_notes = list(_graph_notes(given, a, b, bool(suite)))

    asked = (a.pairs | set(a.pending)) & (b.pairs | set(b.pending))
    pairs = asked - set(a.pending) - set(b.pending)
    advice = editions.advice([each for side in (a, b) if side.run for each in editions.played_in(side.run)])
    if not pairs:
        raise InputError(" ".join(filter(None, [_nothing_shared(a, b, bool(asked)), advice])))
    games_a, games_b = a.on(pairs), b.on(pairs)
    if a.kind != "run" and b.kind == "run":
        games_a = _named_as(games_a, games_b)
    played = [_played(side, games, asked) for side, games in ((a, games_a), (b, games_b))]

    notes = [
        *graph_notes,
        *filter(None, [rule_note([a, b]), advice]),
        *(WHY_APART for side in (a, b) if side.run and side.run.player.is_outside),
        *(
            f"{side.label} is incomplete: {side.pending:,} games are pending. Their pairs are left out, not "
            "lost; but wins end early, so what is left may flatter it. Resume the run."
            for side in played
            if side.pending
        ),
        *(
            f"{len(alone):,} of the pairs that {side.label} played were not played by {other.label}: left out."
            for side, other in ((a, b), (b, a))
            if (alone := side.pairs - asked)
        ),
        *a.notes,
        *b.notes,
        *_people_notes({a.kind: games_a, b.kind: games_b}.get("people", [])),
    ]
    tested, complete = differences(games_a, games_b), not any(side.pending for side in played)
    leads = [pair.a.wins / pair.a.games - pair.b.wins / pair.b.games for pair in tested.by_pair]
    return Comparison(
        **dict(tested),
        a=played[0],
        b=played[1],
        complete=complete,
        gate=gate_of(leads, may_lose) if complete and may_lose is not None else None,
        same_rules=_same_rules(a, b),
        people=given.people.census if HUMANS in found else None,
        notes=tuple(dict.fromkeys(notes)),
    )


def _same_rules(a: Side, b: Side) -> bool | None:
    if "people" in (a.kind, b.kind):
        return False
    return a.rules == b.rules if a.rules and b.rules else None


def _graph_notes(given: Sides, a: Side, b: Side, named: bool) -> Iterator[str]:
    if a.run and b.run and not named:
        if a.run.graph != b.run.graph:
            yield f"The graphs differ ({a.run.suite} and {b.run.suite}): pairs are matched by their titles alone."
        return
    for run in filter(None, (a.run, b.run)):
        if given.suite and run.graph != given.suite.info.graph:
            raise InputError(
                f"{run.label} played on {run.suite}, and {given.suite.name} has another graph. Leave --suite out."
            )


def _nothing_shared(a: Side, b: Side, pending: bool) -> str:
    if pending:
        return f"{a.label} and {b.label} have not yet both finished any pair. Resume the runs first."
    people = "people" in (a.kind, b.kind)
    fix = "Play people's pairs: --split human --trials 30." if people else "Run both on the same split."
    return f"{a.label} and {b.label} have played no pair in common. {fix}"


def _named_as(games: Sequence[Episode], models: Sequence[Episode]) -> list[Episode]:
    """The games with the run's task ids, which `harness show` takes."""
    names = {(e.source, e.target): {"split": e.split, "task_id": e.task_id} for e in models}
    return [game.replace(**names[game.source, game.target]) for game in games]


def _played(side: Side, games: Sequence[Episode], asked: set[tuple[str, str]]) -> SideGames:
    wins = sum(game.won for game in games)
    return SideGames(
        label=side.label,
        kind=side.kind,
        rules=side.rules,
        games=len(games),
        wins=wins,
        completion_rate=wins / len(games),
        pending=sum(side.pending[pair] for pair in asked),
    )


def _people_notes(games: Sequence[Episode]) -> Iterator[str]:
    started, wins = sum(game.moves > 0 for game in games), sum(game.won for game in games)
    if 0 < started < len(games):
        yield (
            f"{len(games) - started:,} of people's games here ended without a click. "
            f"Of the rest they won {wins / started:.1%}."
        )
    if long := sum(game.won and game.moves > LONG for game in games):
        yield f"{long:,} of people's wins here took over {LONG} clicks."
