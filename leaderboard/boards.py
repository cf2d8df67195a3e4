"""From scored runs to a leaderboard. Publishing, verifying and the viewer all come through here."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from harness.leaderboard.scores import GameScore, Knowledge, PuzzleRates, PuzzleScore
from harness.leaderboard.shapes import (
    About,
    Board,
    DataFile,
    Entry,
    Leaderboard,
    PublishedProbe,
    PuzzleBoard,
    PuzzleRow,
    Row,
)
from harness.leaderboard.standings import Entrant, standings
from harness.leaderboard.tally import Tally
from harness.records import Header, PlayerInfo, Probe, Puzzles, Run, digest

Item = TypeVar("Item")

SPLIT_ORDER = {"easy": 0, "medium": 1, "hard": 2}


class Origin(NamedTuple):
    """Where the tasks of a run come from. `Board` says what each field means."""

    built_in: bool
    own_tasks: bool | None = None
    edition: int | None = None


class Listing(NamedTuple):
    """One part of a run, ready for a leaderboard."""

    run: Any
    """The part's header: a `Run` of one split, `Puzzles` or a `Probe`."""
    data: DataFile
    tasks: DataFile | None
    """The file of a split's tasks."""
    tally: Tally
    """Of the items that the leaderboard's limit leaves in."""
    origin: Origin


def grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> list[list[Item]]:
    """The items in lists that share a key, in the order of their first items."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def split_order(name: str) -> tuple[int, str]:
    """A key that sorts easy, medium and hard before any other split."""
    return SPLIT_ORDER.get(name, len(SPLIT_ORDER)), name


def player_id(player: PlayerInfo) -> str:
    return digest(player.hashed())[:10]


def with_id(label: str, key: str) -> str:
    """The label of a player that shares it with another."""
    return f"{label} ({key[:6]})"


def ranked_tasks(run: Run, limit: int | None) -> int:
    """How many of a split's tasks a row must have played to be ranked."""
    return min(len(run.plan.tasks), limit or len(run.plan.tasks))


def is_partial(run: Header, pending: int, limit: int | None) -> bool:
    """Whether a part lacks any game that a leaderboard with this limit ranks on."""
    return pending > 0 or (isinstance(run, Run) and run.plan.limit < ranked_tasks(run, limit))


def rows_of(leaderboard: Leaderboard) -> Iterator[Row | PuzzleRow]:
    yield from (row for board in leaderboard.boards for row in board.rows)
    yield from (row for board in leaderboard.puzzles for row in board.rows)


def about_players(leaderboard: Leaderboard) -> dict[str, About]:
    """What the maintainer says, by the player's id."""
    return {player_id(row.player): row.about for row in rows_of(leaderboard) if row.about}


def build(listings: Iterable[Listing], limit: int | None, about: Mapping[str, About]) -> Leaderboard:
    """The leaderboard of these listings, whatever their order. `about` is by the player's id."""
    listings = sorted(listings, key=lambda each: (each.run.seed, each.run.hash))
    games, puzzles, probes = (
        [each for each in listings if isinstance(each.run, kind)] for kind in (Run, Puzzles, Probe)
    )
    players = _Players([each.run for each in games + puzzles], probes, about)
    puzzles.sort(key=lambda each: (-each.tally.finished, each.run.seed, each.run.suite, each.run.protocol))
    samples = grouped(puzzles, lambda each: (each.tally.finished, each.run.suite, each.run.protocol))
    puzzle_boards = [_puzzle_board(alike, players) for alike in samples]
    splits = grouped(games, lambda each: (each.run.protocol, each.run.player.is_outside))
    boards = [_board(alike, limit, players, puzzle_boards) for alike in splits]
    boards.sort(key=lambda board: (board.agents, board.suite, split_order(board.split), board.protocol))
    return Leaderboard(limit=limit, boards=boards, probes=players.probes, puzzles=puzzle_boards)


class _Players:
    """What a leaderboard says of a player in each of its rows: its label, its description and its knowledge."""

    def __init__(self, runs: Sequence[Header], probes: Sequence[Listing], about: Mapping[str, About]) -> None:
        self._about = {key: each for key, each in about.items() if each != About()}
        self._labels: dict[str, str] = {}
        for run in sorted(runs, key=lambda run: (len(run.label), run.label)):
            self._labels.setdefault(player_id(run.player), run.label)
        self._uses = Counter(self._labels.values())
        self.probes = [
            PublishedProbe(probe=each.run, knowledge=Knowledge.of(each.tally), answers=each.data)
            for each in sorted(probes, key=lambda each: -each.run.size)
        ]

    def label(self, player: PlayerInfo) -> str:
        """No two players get the same."""
        label = self._labels[player_id(player)]
        return label if self._uses[label] == 1 else with_id(label, player_id(player))

    def fields(self, run: Header) -> dict[str, Any]:
        probes = (
            each for each in self.probes if each.probe.graph == run.graph and each.probe.is_of(run.player)
        )
        return {
            "model": self.label(run.player),
            "about": self._about.get(player_id(run.player)),
            "knowledge": next((each.knowledge for each in probes), None),
        }


def _board(
    listings: Sequence[Listing], limit: int | None, players: _Players, puzzles: Sequence[PuzzleBoard]
) -> Board:
    """The seeds of one player pool into a row, and its partial runs into another."""
    first = min(listings, key=lambda each: (each.run.suite, each.run.split))
    limit = limit if ranked_tasks(first.run, limit) < len(first.run.plan.tasks) else None
    pools = defaultdict(list)
    for each in listings:
        pools[players.label(each.run.player), is_partial(each.run, each.tally.pending, limit)].append(each)
    entrants = [
        Entrant(label, pool[0].run.player, Tally.pooled([each.tally for each in pool]), partial)
        for (label, partial), pool in pools.items()
    ]
    rows = []
    for (label, player, tally, partial), rank, lead in standings(entrants):
        pool = pools[label, partial]
        row = Row.from_fields(
            GameScore.of(tally),
            players.fields(pool[0].run),
            rank=rank,
            lead=lead,
            partial=partial,
            puzzles=_puzzle_rates(pool[0].run, puzzles),
            player=player,
            runs=[_entry(each, limit) for each in pool],
        )
        rows.append(row)
    place = {"protocol": first.run.protocol, "split": first.run.split, "tasks": first.tasks}
    agents = first.run.player.is_outside
    return Board.from_fields(first.run, place, first.origin._asdict(), agents=agents, limit=limit, rows=rows)


def _entry(listing: Listing, limit: int | None) -> Entry:
    run, counted = listing.run, listing.tally.finished if limit else None
    return Entry.from_fields(run, run.plan, split=run.split, games=listing.data, counted=counted)


def _puzzle_board(listings: Sequence[Listing], players: _Players) -> PuzzleBoard:
    by_label = {players.label(each.run.player): each for each in listings}
    entrants = [Entrant(label, each.run.player, each.tally, False) for label, each in by_label.items()]
    rows = [
        PuzzleRow(
            **players.fields(by_label[label].run),
            rank=rank,
            score=PuzzleScore.of(tally, player),
            spend=tally.spend,
            run=by_label[label].run,
            answers=by_label[label].data,
        )
        for (label, player, tally, _), rank, _ in standings(entrants)
    ]
    first, size = listings[0], listings[0].tally.finished
    limit = size if any(each.run.size > size for each in listings) else None
    return PuzzleBoard.from_fields(
        first.run, size=size, limit=limit, built_in=first.origin.built_in, rows=rows
    )


def _puzzle_rates(run: Run, boards: Sequence[PuzzleBoard]) -> PuzzleRates | None:
    """The player's largest run of puzzles under these rules, whatever they say of how a game ends."""
    for board in boards:
        rules = run.rules.replace(**board.rules.model_dump(include={"max_steps", "stop_on_loop"}))
        for row in board.rows:
            if (row.player, board.graph, board.rules) == (run.player, run.graph, rules):
                return PuzzleRates.from_fields(row.score)
    return None
