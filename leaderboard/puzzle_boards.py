"""From runs of puzzles to their rows and ranks."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from harness.leaderboard.knowledge import Knowledge
from harness.leaderboard.puzzles import PuzzleRates, PuzzleScore, puzzle_score
from harness.leaderboard.shapes import DataFile, Leaderboard, PuzzleBoard, PuzzleRow
from harness.leaderboard.standings import Scored, standings
from harness.leaderboard.statistics import TaskScores
from harness.records import PlayerInfo, PuzzleAnswer, Puzzles, Rules, Spend, digest


class PuzzleListing(NamedTuple):
    run: Puzzles
    answers: DataFile


class ScoredPuzzles(NamedTuple):
    run: Puzzles
    answers: DataFile
    built_in: bool
    score: PuzzleScore
    spend: Spend
    solved: TaskScores


def puzzle_listings_of(leaderboard: Leaderboard) -> Iterator[PuzzleListing]:
    return (PuzzleListing(row.run, row.answers) for board in leaderboard.puzzles for row in board.rows)


def first_puzzles(answers: Sequence[PuzzleAnswer], limit: int | None) -> Sequence[PuzzleAnswer]:
    if limit and limit < len(answers):
        return sorted(answers, key=lambda answer: (len(answer.id), answer.id))[:limit]  # Ids are numbered.
    return answers


def scored(
    listing: PuzzleListing, answers: Sequence[PuzzleAnswer], built_in: bool, limit: int | None = None
) -> ScoredPuzzles:
    answers = first_puzzles(answers, limit)
    solved = {answer.id: (int(answer.solved), 1) for answer in answers}
    score = puzzle_score(answers, listing.run.player)
    return ScoredPuzzles(*listing, built_in, score, Spend.sum(answers), solved)


def puzzle_boards(
    runs: Iterable[ScoredPuzzles],
    label_of: Callable[[PlayerInfo], str],
    knowledge_of: Callable[[str, PlayerInfo], Knowledge | None],
) -> tuple[PuzzleBoard, ...]:
    """The largest come first."""
    alike = defaultdict(list)
    for each in runs:
        run = each.run
        alike[-len(each.solved), run.seed, run.suite, run.graph, digest(run.rules.hashed())].append(each)
    boards = []
    for _, pool in sorted(alike.items()):
        scores = [Scored(label_of(each.run.player), each.run.player, each.solved) for each in pool]
        rows = [
            PuzzleRow(
                model=label_of(each.run.player),
                rank=standing.rank,
                place=standing.place,
                score=each.score,
                spend=each.spend,
                knowledge=knowledge_of(each.run.graph, each.run.player),
                run=each.run,
                answers=each.answers,
            )
            for each, standing in zip(pool, standings(scores), strict=True)
        ]
        rows.sort(key=lambda row: (-row.score.solved, -row.score.first_try, row.model))
        shared = {name: value for name, value in pool[0].run if name in PuzzleBoard.model_fields}
        size = shared["size"] = len(pool[0].solved)
        limit = size if any(each.run.size > size for each in pool) else None
        boards.append(PuzzleBoard(**shared, limit=limit, built_in=pool[0].built_in, rows=tuple(rows)))
    return tuple(boards)


def rates_of(
    player: PlayerInfo, graph: str, rules: Rules, boards: Sequence[PuzzleBoard]
) -> PuzzleRates | None:
    """Of the player's largest run under these rules. How a game ends is nothing to a puzzle."""
    for board in boards:
        endings = board.rules.model_dump(include={"max_steps", "stop_on_loop"})
        for row in board.rows:
            if (row.run.player, board.graph, board.rules) == (player, graph, rules.but(**endings)):
                return PuzzleRates(**{name: getattr(row.score, name) for name in PuzzleRates.model_fields})
    return None
