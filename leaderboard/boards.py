"""From games to rows, ranks and boards. Publishing and verifying both come through here."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from harness.leaderboard.folder import read_data
from harness.leaderboard.knowledge import Knowledge
from harness.leaderboard.puzzle_boards import ScoredPuzzles, puzzle_boards, rates_of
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
from harness.leaderboard.standings import Scored, standings
from harness.leaderboard.statistics import evened, mean_rate, success_interval
from harness.leaderboard.tally import Tally, ratio
from harness.records import Episode, PlayerInfo, Rules, Task, digest

SPLIT_ORDER = {"easy": 0, "medium": 1, "hard": 2}


@dataclass(frozen=True)
class Listing:
    """An entry, with what it shares with the rest of its row and board."""

    protocol: str
    graph: str
    rules: Rules
    tasks: DataFile
    player: PlayerInfo
    entry: Entry
    limit: int | None = None
    """Of its board."""

    @property
    def asked(self) -> Entry:
        """For the tasks that count."""
        return self.entry.first(self.limit or self.entry.limit)

    @property
    def pending(self) -> int:
        return self.asked.size - ((self.entry.counted or 0) if self.limit else self.entry.games.rows)

    @property
    def partial(self) -> bool:
        return self.pending > 0 or self.entry.limit < (self.limit or self.tasks.rows)

    def counts(self, folder: Path) -> Callable[[Episode], bool]:
        """Tells whether a game is on one of the tasks that count."""
        if self.limit is None:
            return lambda _: True
        first = {task.id for task in list(read_data(Task, folder, self.tasks))[: self.limit]}
        return lambda episode: episode.task_id in first


def limit_on(tasks: int, limit: int | None) -> int | None:
    """A leaderboard's limit, if it leaves out any of so many tasks."""
    return limit if limit and limit < tasks else None


def listings_of(leaderboard: Leaderboard) -> Iterator[Listing]:
    for board in leaderboard.boards:
        limit = limit_on(board.tasks.rows, leaderboard.limit)
        for row in board.rows:
            for entry in row.runs:
                yield Listing(board.protocol, board.graph, board.rules, board.tasks, row.player, entry, limit)


def rows_of(leaderboard: Leaderboard) -> Iterator[Row | PuzzleRow]:
    yield from (row for board in leaderboard.boards for row in board.rows)
    yield from (row for board in leaderboard.puzzles for row in board.rows)


def about_players(leaderboard: Leaderboard) -> dict[str, About]:
    """By the player's id."""
    return {player_id(row.player): row.about for row in rows_of(leaderboard) if row.about}


def described(leaderboard: Leaderboard, about: Mapping[str, About]) -> Leaderboard:
    """With the maintainer's word on every row of a player. One that says nothing is none."""
    said = {key: each for key, each in about.items() if each != About()}

    def with_about(board: Board | PuzzleBoard) -> Board | PuzzleBoard:
        return board.but(rows=tuple(row.but(about=said.get(player_id(row.player))) for row in board.rows))

    boards, puzzles = map(with_about, leaderboard.boards), map(with_about, leaderboard.puzzles)
    return leaderboard.but(boards=tuple(boards), puzzles=tuple(puzzles))


def with_id(label: str, key: str) -> str:
    """How players of one label are told apart."""
    return f"{label} ({key[:6]})"


def player_id(player: PlayerInfo) -> str:
    return digest(player.hashed())[:10]


def build(
    listings: Iterable[Listing],
    games: Callable[[Listing], Iterable[Episode] | Tally],
    probes: Iterable[PublishedProbe] = (),
    puzzles: Sequence[ScoredPuzzles] = (),
) -> Leaderboard:
    """The order of the arguments leaves no trace. `games` gives those of a listing that count, once."""
    listings = sorted(listings, key=lambda listing: (listing.entry.seed, listing.entry.hash))
    probes = sorted(probes, key=lambda p: (-p.probe.size, p.probe.seed, p.probe.hash))
    labels = _labels(
        [(each.entry.label, each.player) for each in listings]
        + [(p.run.label, p.run.player) for p in puzzles]
    )
    puzzled = puzzle_boards(puzzles, lambda player: labels[player_id(player)], partial(_knowledge, probes))
    by_protocol = defaultdict(list)
    for listing in listings:
        by_protocol[listing.protocol].append(listing)
    boards = [_board(alike, games, labels, probes, puzzled) for alike in by_protocol.values()]
    boards.sort(key=lambda b: (b.suite, SPLIT_ORDER.get(b.split, len(SPLIT_ORDER)), b.split, b.protocol))
    return Leaderboard(boards=tuple(boards), probes=tuple(probes), puzzles=puzzled)


def _knowledge(probes: Sequence[PublishedProbe], graph: str, player: PlayerInfo) -> Knowledge | None:
    return next((p.knowledge for p in probes if p.probe.graph == graph and p.probe.is_of(player)), None)


def _labels(players: Sequence[tuple[str, PlayerInfo]]) -> dict[str, str]:
    """One label for each player, and no two alike."""
    labels: dict[str, str] = {}
    for label, player in sorted(players, key=lambda pair: (len(pair[0]), pair[0])):
        labels.setdefault(player_id(player), label)
    uses = Counter(labels.values())
    return {key: label if uses[label] == 1 else with_id(label, key) for key, label in labels.items()}


def _board(
    listings: Sequence[Listing],
    games: Callable[[Listing], Iterable[Episode] | Tally],
    labels: dict[str, str],
    probes: Sequence[PublishedProbe],
    puzzles: Sequence[PuzzleBoard],
) -> Board:
    first = listings[0]
    pools = defaultdict(list)
    for listing in listings:
        pools[player_id(listing.player), listing.partial].append(listing)

    rows, scores = [], []
    for (key, _), pool in pools.items():
        tally = Tally()
        for listing in pool:
            if isinstance(found := games(listing), Tally):
                tally.merge(found)
            else:
                for episode in found:
                    tally.add(episode)
        row = _row(labels[key], pool, tally, _knowledge(probes, first.graph, pool[0].player))
        rows.append(row.but(puzzles=rates_of(row.player, first.graph, first.rules, puzzles)))
        scores.append(Scored(row.model, row.player, tally.by_task))

    full = [number for number, row in enumerate(rows) if not row.partial]
    for number, standing in zip(full, standings([scores[number] for number in full]), strict=True):
        rows[number] = rows[number].but(**standing._asdict())
    rows.sort(key=lambda row: (row.partial, -row.success_bounds[0], -(row.closer_rate or 0), row.model))
    suite, split = min((listing.entry.suite, listing.entry.split) for listing in listings)
    return Board(
        protocol=first.protocol,
        suite=suite,
        split=split,
        graph=first.graph,
        rules=first.rules,
        tasks=first.tasks,
        limit=first.limit,
        rows=tuple(rows),
    )


def _row(label: str, pool: Sequence[Listing], tally: Tally, knowledge: Knowledge | None) -> Row:
    pending = sum(listing.pending for listing in pool)
    asked, usage, cost = tally.episodes + pending, tally.spend.usage, tally.spend.cost_usd
    bounds, interval = (tally.successes / asked, (tally.successes + pending) / asked), tally.success_interval
    spl = tally.spl
    # More trials give a task no more weight.
    if not pending and any(listing.asked.more_trials for listing in pool):
        spl = tally.spl_by_task
        bounds, interval = (rate := mean_rate(tally.by_task), rate), success_interval(evened(tally.by_task))
    return Row(
        model=label,
        rank=None,
        partial=pool[0].partial,
        episodes=tally.episodes,
        pending=pending,
        successes=tally.successes,
        success_rate=None if pending else bounds[0],
        success_interval=None if pending else interval,
        success_bounds=bounds,
        spl=None if pending else spl,
        suboptimal_steps=tally.suboptimal_steps,
        loop_rate=tally.loop_rate,
        recovery_rate=tally.recovery_rate,
        closer_rate=tally.closer_rate,
        losses={outcome: n for outcome, n in sorted(tally.outcomes.items()) if outcome != "reached"},
        steps=tally.steps,
        moves=tally.moves,
        tokens_per_step=tally.tokens_per_step,
        input_tokens_per_step=ratio(usage.input, tally.steps),
        output_tokens_per_step=ratio(usage.output, tally.steps),
        reasoning_tokens_per_step=ratio(usage.reasoning, tally.steps),
        usage=usage,
        cost_usd=cost,
        cost_per_game_usd=ratio(cost, tally.episodes),
        cost_per_win_usd=ratio(cost, tally.successes),
        lost_calls=tally.spend.lost_calls,
        unconstrained_replies=tally.unconstrained_replies,
        served=tuple(sorted(tally.served)),
        knowledge=knowledge,
        player=pool[0].player,
        runs=tuple(listing.entry for listing in pool),
    )
