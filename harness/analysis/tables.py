"""`harness.load` and `harness.compare`: results for a notebook or a paper."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from harness.analysis import columns, paper
from harness.analysis.columns import Columns
from harness.analysis.compare import Comparison
from harness.analysis.compare import compare as compare_sides
from harness.analysis.effects import Effect, effects
from harness.analysis.knowledge import Condition, knowledge_tables
from harness.analysis.puzzles import PuzzleComparison
from harness.analysis.settings import settings_of
from harness.analysis.sides import pool
from harness.errors import InputError
from harness.ingest.hints import Hints
from harness.leaderboard.names import short_names, spelled
from harness.leaderboard.scores import Figures
from harness.store.kinds import GAMES, KINDS, PROBES, PUZZLES
from harness.store.parts import AnyPart
from harness.store.reader import read_parts

log = logging.getLogger(__name__)

TYPES: dict[object, pa.DataType] = {
    str: pa.string(),
    int: pa.int64(),
    float: pa.float64(),
    bool: pa.bool_(),
    list: pa.list_(pa.string()),
    str | None: pa.string(),
    float | None: pa.float64(),
}


def load(path: str | Path, *more: str | Path) -> "Tables":
    """Open runs, folders of runs, leaderboards or PATH:LABEL. It needs no graph and no model."""
    return Tables(read_parts([path, *more]))


def compare(
    a: str | Path,
    b: str | Path,
    *,
    suite: str | Path | None = None,
    columns: Mapping[str, str] | None = None,
    skip_bad_rows: bool = False,
) -> Comparison | PuzzleComparison:
    """Test the difference between two players. The result has the fields of `harness compare --json`."""
    hints = Hints.of(columns, skip_bad_rows)
    return compare_sides(str(a), str(b), None if suite is None else str(suite), hints)


class Tables:
    """The results of some runs as pyarrow tables. Each is made when it is first used."""

    def __init__(self, parts: Sequence[AnyPart]) -> None:
        self._games, self._puzzles, self._probes = (
            [part for part in parts if part.kind is kind] for kind in KINDS
        )

    @cached_property
    def results(self) -> pa.Table:
        """A row for each run and split."""
        return _table(self._games, columns.score_columns(GAMES), columns.score_rows)

    @cached_property
    def games(self) -> pa.Table:
        """A row for each finished game."""
        self._warn_of_pending()
        return _table(self._games, columns.GAME_COLUMNS, columns.game_rows)

    @cached_property
    def steps(self) -> pa.Table:
        """A row for each step of a finished game."""
        self._warn_of_pending()
        return _table(self._games, columns.STEP_COLUMNS, columns.step_rows)

    @cached_property
    def tasks(self) -> pa.Table:
        """A row for each task, with its wins over all the players."""
        return pa.Table.from_pylist(list(columns.task_rows(self._games)), _schema(columns.TASK_COLUMNS))

    @cached_property
    def knowledge(self) -> pa.Table:
        """For each model, a row as it is, with backlinks, with a map, and with a map of invented titles."""
        rows = [row._asdict() for table in knowledge_tables(pool(self._games)) for row in table]
        return pa.Table.from_pylist(rows, _schema(Condition.__annotations__))

    @cached_property
    def puzzles(self) -> pa.Table:
        """A row for each run of puzzles."""
        return _table(self._puzzles, columns.score_columns(PUZZLES), columns.score_rows)

    @cached_property
    def probes(self) -> pa.Table:
        """A row for each probe."""
        return _table(self._probes, columns.score_columns(PROBES), columns.score_rows)

    @cached_property
    def effects(self) -> pa.Table:
        """A row for each two values of a setting that was varied."""
        rows = [effect._asdict() for effect in self._effects]
        return pa.Table.from_pylist(rows, _schema(Effect.__annotations__))

    def latex(self, table: Literal["results", "puzzles", "effects"] = "results") -> str:
        """A `table` environment with its caption, for each suite. It needs no package."""
        writers = {
            "results": lambda: paper.results_table(self._games),
            "puzzles": lambda: paper.puzzles_table(self._puzzles),
            "effects": lambda: paper.effects_table(self._effects),
        }
        if table not in writers:
            raise InputError(f"There is no table {table!r}. Use {', '.join(writers)}.")
        if text := writers[table]():
            return text
        if table == "effects":
            raise InputError("No two runs of a model differ in just one setting and share a finished task.")
        raise InputError(
            f"These runs hold no {'games' if table == 'results' else table}. Name another table."
        )

    def __repr__(self) -> str:
        counts = (
            len({part.run.hash for part in parts}) for parts in (self._games, self._puzzles, self._probes)
        )
        return "<Runs of games: {}, of puzzles: {}, of probes: {}>".format(*counts)

    @cached_property
    def _effects(self) -> list[Effect]:
        return effects(self._games, "success") + effects(self._puzzles, "solved")

    def _warn_of_pending(self) -> None:
        if pending := sum(part.pending_within(None) for part in self._games):
            log.warning(
                "%s games are pending, and have no rows. Wins end early: average only where `complete` is true.",
                f"{pending:,}",
            )


def _table(
    parts: Sequence[AnyPart], own: Columns, rows_of: Callable[[AnyPart], Iterable[Figures]]
) -> pa.Table:
    """A table in which each row begins with its run's names and settings."""
    keys = [(part.run.hash, part.run.suite) for part in parts]  # Two suites may share a graph, and so a hash.
    by_key = {key: part.run for key, part in zip(keys, parts, strict=True)}
    runs = list(by_key.values())
    settings = settings_of(runs)
    about = {
        "model": pa.array([each["model"] for each in settings], pa.string()),
        "name": pa.array(short_names(settings), pa.string()),
        "label": pa.array([run.label for run in runs], pa.string()),
        "run": pa.array([run.hash for run in runs], pa.string()),
    }
    for name in dict.fromkeys(name for each in settings for name in each if name != "model"):
        column = f"option_{name}" if name in about or name in own else name
        about[column] = _column([each.get(name) for each in settings])

    schema = _schema(own)
    pieces = [pa.Table.from_pylist(list(rows_of(part)), schema) for part in parts]
    owners = np.repeat(np.array([[*by_key].index(key) for key in keys], int), [len(rows) for rows in pieces])
    left, right = pa.table(about).take(owners), pa.concat_tables([schema.empty_table(), *pieces])
    return pa.table([*left.columns, *right.columns], names=[*about, *own])


def _schema(own: Columns) -> pa.Schema:
    return pa.schema({name: TYPES[kind] for name, kind in own.items()})


def _column(values: Sequence[Any]) -> pa.Array:
    """A column of a setting. Values of several kinds, such as 50 and "all", become text."""
    kinds = {type(value) for value in values if value is not None}
    is_exact = all(abs(value) < 2**53 for value in values if isinstance(value, int))
    if kinds == {bool} or (kinds <= {int, float} and is_exact):
        return pa.array(values, None if kinds else pa.int64())
    return pa.array([None if value is None else spelled(value) for value in values], pa.string())
