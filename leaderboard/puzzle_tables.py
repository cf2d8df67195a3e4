"""For display: a table for each set of puzzles, which Markdown, the terminal and the site all show."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from harness.leaderboard.formats import counted, in_words, money, percent, span, visible
from harness.leaderboard.groups import NOT_BUILT_IN, tags_of
from harness.leaderboard.puzzles import PuzzleRates
from harness.leaderboard.shapes import Leaderboard, PuzzleBoard, PuzzleRow
from harness.leaderboard.wording import about_record, place_of, titled

PUZZLE_LEGEND = (
    "A puzzle is one move, the same for every player. Solved is within three tries. The first try is also shown "
    "by the distance to the target, and repeats are second tries that take the same wrong link again."
)
DIAGNOSIS = (
    "They say why a player loses its games. With a low F1 in the probe, it doesn't know the graph. With a good F1 and "
    "a poor first try, it chooses badly. With many repeats, it can't leave a loop."
)


class Cell(NamedTuple):
    value: float | None
    text: str


class PuzzleTable(NamedTuple):
    board: PuzzleBoard

    @property
    def title(self) -> str:
        board = self.board
        puzzles = "the first " * bool(board.limit) + counted(board.size, "puzzle")
        return visible(f"{board.suite}: {puzzles}") + f", seed {board.seed}" * bool(board.seed)

    @property
    def terms(self) -> str:
        chance = percent(self.board.rows[0].score.chance)
        terms = f"Rules: {in_words(self.board.rules)}. A random link is right {chance} of the time."
        return terms if self.board.built_in else f"{terms} {NOT_BUILT_IN}"

    @property
    def columns(self) -> dict[str, list[Cell]]:
        """Those after the model and its share solved. One that no row has a value for is left out."""
        rows = [dict(_cells(row)) for row in self.board.rows]
        columns = {name: [row[name] for row in rows] for name in rows[0]}
        return {
            name: cells for name, cells in columns.items() if any(c.text not in ("–", "free") for c in cells)
        }

    def cells(self) -> tuple[list[str], list[list[str]]]:
        """The headers and rows, as plain text."""
        columns, rows = self.columns, []
        for place, row in enumerate(self.board.rows):
            name = titled(row, tags_of(row.run.player))
            solved = f"{percent(row.score.solved)} ({span(row.score.solved_interval)})"
            solved = f"{place_of(row.place, row.run.player)} {solved}".strip()
            rows.append([name, solved, *(cells[place].text for cells in columns.values())])
        return ["model", "solved", *columns], rows


def puzzle_tables(leaderboard: Leaderboard) -> list[PuzzleTable]:
    return [PuzzleTable(board) for board in leaderboard.puzzles]


def _cells(row: PuzzleRow) -> Iterator[tuple[str, Cell]]:
    score, known, cost = row.score, row.knowledge, row.spend.cost_usd
    yield "first try", Cell(score.first_try, percent(score.first_try))
    for distance, rates in score.by_distance.items():
        yield f"at {distance}", Cell(rates.first_try, percent(rates.first_try, 0))
    yield "probability", Cell(score.probability, percent(score.probability))
    repeats = percent(score.repeat_rate, 0) if score.shows_history else "no history"
    yield "repeats", Cell(score.repeat_rate, repeats)
    yield "F1", Cell(known.f1, f"{known.f1:.2f}") if known else Cell(None, "–")
    yield "cost", Cell(cost, money(cost))


def puzzle_records(leaderboard: Leaderboard) -> list[dict[str, object]]:
    """A flat record for each run of puzzles."""
    return [_flat(board, row) for board in leaderboard.puzzles for row in board.rows]


def _flat(board: PuzzleBoard, row: PuzzleRow) -> dict[str, object]:
    flat: dict[str, object] = {"suite": board.suite, "model": row.model, "rank": row.rank}
    for name in PuzzleRates.model_fields:
        value = getattr(row.score, name)
        if name.endswith("_interval"):
            flat[f"{name}_low"], flat[f"{name}_high"] = value or (None, None)
        else:
            flat[name] = value
    for distance in (1, 2, 3):
        rates = row.score.by_distance.get(distance)
        flat[f"first_try_at_{distance}"] = rates and rates.first_try
    return flat | {
        "shows_history": row.score.shows_history,
        "knowledge_f1": row.knowledge and row.knowledge.f1,
        **{f"{part}_tokens": count for part, count in row.spend.usage},
        "cost_usd": row.spend.cost_usd,
        "kind": row.run.player.kind,
        "sees_graph": row.run.player.sees_graph,
        "settings": json.dumps(row.run.player.settings, sort_keys=True),
        "rules": board.rules.model_dump_json(),
        "seed": board.seed,
        "date": row.run.date,
        "built_in": board.built_in,
        "place": row.place,
        "limit": board.limit,
        **about_record(row.about),
    }
