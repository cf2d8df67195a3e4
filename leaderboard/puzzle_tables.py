"""For display: a table for each set of puzzles, which Markdown, the terminal and the site all show."""

from dataclasses import replace
from typing import NamedTuple

from harness.leaderboard.formats import counted, in_words, percent, visible
from harness.leaderboard.groups import NOT_BUILT_IN
from harness.leaderboard.metrics import PROBE_METRICS, PUZZLE_METRICS
from harness.leaderboard.shapes import Leaderboard, PuzzleBoard

# Beside the puzzles stands the probe of the same model, since the two together say why it loses.
COLUMNS = (*PUZZLE_METRICS, replace(PROBE_METRICS[0], name="knowledge_f1"))
PUZZLE_LEGEND = (
    "A puzzle is one move, the same for every player. Solved is within three tries. The first try is also shown "
    "by the distance to the target, and repeats are second tries that take the same wrong link again."
)
DIAGNOSIS = (
    "They say why a player loses its games. With a low F1 in the probe, it doesn't know the graph. With a good F1 and "
    "a poor first try, it chooses badly. With many repeats, it can't leave a loop."
)


class PuzzleTable(NamedTuple):
    board: PuzzleBoard

    @property
    def title(self) -> str:
        board = self.board
        first, seed = "the first " if board.limit else "", f", seed {board.seed}" if board.seed else ""
        return visible(f"{board.suite}: {first}{counted(board.size, 'puzzle')}{seed}")

    @property
    def terms(self) -> str:
        chance = percent(self.board.rows[0].score.chance)
        terms = f"Rules: {in_words(self.board.rules)}. A random link is right {chance} of the time."
        return terms if self.board.built_in else f"{terms} {NOT_BUILT_IN}"


def puzzle_tables(leaderboard: Leaderboard) -> list[PuzzleTable]:
    return [PuzzleTable(board) for board in leaderboard.puzzles]
