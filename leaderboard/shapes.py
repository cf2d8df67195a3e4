"""What leaderboard.json and the files beside it hold. leaderboard.schema.json is made from these.

Published folders must open and verify for ever. A new field needs a default, and belongs to the next `version`:
`verify` asks an earlier leaderboard only for the fields that it states. `harness.store.migrations` has the rest.
"""

import json
from typing import Self

from pydantic import Field, model_validator

from harness.leaderboard.metrics import GAME_METRICS, PROBE_METRICS, PUZZLE_METRICS
from harness.leaderboard.scores import Figures, GameScore, Knowledge, PuzzleRates, PuzzleScore, spend_columns
from harness.leaderboard.standings import Lead
from harness.records import (
    FORMAT,
    Constraint,
    Episode,
    Extent,
    Format,
    PlayerInfo,
    Probe,
    PuzzleAnswer,
    Puzzles,
    Record,
    Rules,
    ServerCheck,
    Spend,
)


class DataFile(Record):
    """Gzipped JSON Lines beside leaderboard.json."""

    path: str = Field(pattern=r"^data/[a-z0-9-]+\.jsonl\.gz$")
    rows: int = Field(ge=0)
    sha256: str = Field(description="Of the lines, since gzip's own bytes depend on its build.")


class PublishedEpisode(Episode):
    """A line of a file of games. It names its player, so that all the files load as one table."""

    model: str
    run: str = Field(description="The run's hash.")


class PublishedPuzzle(PuzzleAnswer):
    """A line of a file of puzzles."""

    model: str
    run: str = Field(description="The run's hash.")


class About(Record):
    """What a leaderboard's maintainer says of a player. It is their word: nothing checks it."""

    name: str | None = Field(None, max_length=200, description="To show beside the label.")
    organisation: str | None = Field(None, max_length=200)
    release_date: str | None = Field(
        None, pattern=r"^[0-9]{4}(-(0[1-9]|1[0-2])(-(0[1-9]|[12][0-9]|3[01]))?)?$"
    )
    link: str | None = Field(None, max_length=2000, pattern=r"^https?://[^\s<>\x00-\x1f]+$")
    note: str | None = Field(None, max_length=2000)


class Entry(Extent):
    """One split of one run: where a row's games come from."""

    hash: str = Field(description="Of the graph, the rules, the player as published, and the seed.")
    label: str
    suite: str
    credit: str = Field(description="For the graph of a suite that is not built in.")
    split: str
    seed: int
    constraint: Constraint | None
    check: ServerCheck | None = Field(description="Calls outside the games. They are in no figure.")
    versions: dict[str, str]
    date: str
    games: DataFile
    counted: int | None = Field(
        None, ge=0, description="Those of its games that the board's limit leaves in."
    )


class Ranked(Record):
    """A player's name and rank in a table."""

    model: str
    rank: int | None = Field(
        description="1 + the rows that are significantly better. None if it is partial, or sees the graph."
    )


class Row(GameScore, Ranked):
    """A player on a board, with its seeds and trials pooled."""

    about: About | None = None
    lead: Lead | None = Field(None, description="Only the leading row has one.")
    partial: bool = Field(description="Games are pending, or only the first tasks were asked for.")
    knowledge: Knowledge | None = Field(description="From this player's largest probe of this graph.")
    puzzles: PuzzleRates | None = Field(
        None, description="From this player's largest run of puzzles on this graph, under these rules."
    )
    player: PlayerInfo
    runs: tuple[Entry, ...] = Field(min_length=1, fail_fast=True)


class Board(Record):
    """The rows that share a protocol: the same graph, rules and tasks. Outside agents get a board of their own."""

    protocol: str
    suite: str
    split: str
    agents: bool = Field(False, description="Whether the rows are outside agents, which are ranked apart.")
    graph: str
    rules: Rules
    tasks: DataFile
    limit: int | None = Field(
        None, ge=1, description="The rows count only the first `limit` tasks. None if they count all."
    )
    own_tasks: bool | None = Field(
        None,
        description="Whether the tasks are the suite's own for this split. None if the suite was not at hand.",
    )
    built_in: bool = Field(False, description="Whether the suite's name is that of a built-in one.")
    edition: int | None = Field(None, description="Of the suite, where its editions differ in this split.")
    rows: tuple[Row, ...] = Field(min_length=1, fail_fast=True)


class PublishedProbe(Record):
    """A probe, with its score."""

    probe: Probe
    knowledge: Knowledge
    answers: DataFile


class PuzzleRow(Ranked):
    """A player's run of puzzles."""

    about: About | None = None
    score: PuzzleScore
    spend: Spend
    knowledge: Knowledge | None = Field(description="From this player's largest probe of this graph.")
    run: Puzzles
    answers: DataFile

    @property
    def player(self) -> PlayerInfo:
        return self.run.player

    def columns(self) -> Figures:
        """The row for a flat table."""
        f1 = self.knowledge.f1 if self.knowledge else None
        ranked = {"model": self.model, "rank": self.rank}
        return ranked | self.score.columns() | {"knowledge_f1": f1} | spend_columns(self.spend)


class PuzzleBoard(Record):
    """The players that were asked the same puzzles."""

    suite: str
    graph: str
    rules: Rules
    seed: int
    size: int = Field(description="The puzzles that the rows count.")
    limit: int | None = Field(None, ge=1, description="Set, to `size`, if a run has more puzzles than count.")
    built_in: bool = Field(description="Whether the suite is a built-in one.")
    rows: tuple[PuzzleRow, ...] = Field(min_length=1, fail_fast=True)


class Leaderboard(Record):
    """The contents of leaderboard.json."""

    version: Format = FORMAT
    limit: int | None = Field(
        None, ge=1, description="The maintainer's --limit. Each board says whether it leaves anything out."
    )
    boards: tuple[Board, ...] = Field(fail_fast=True, description="Empty if there are only puzzles.")
    probes: tuple[PublishedProbe, ...] = Field((), fail_fast=True)
    puzzles: tuple[PuzzleBoard, ...] = Field((), fail_fast=True)

    @model_validator(mode="after")
    def _has_rows(self) -> Self:
        if not (self.boards or self.puzzles):
            raise ValueError("boards or puzzles must have at least 1 item")
        return self


def schema() -> str:
    """The text of leaderboard.schema.json. A metric's meaning describes its field."""
    made = Leaderboard.model_json_schema()
    tables = {"Row": GAME_METRICS, "PuzzleRates": PUZZLE_METRICS, "PuzzleScore": PUZZLE_METRICS}
    for shape, metrics in (tables | {"Knowledge": PROBE_METRICS}).items():
        for metric in metrics:
            made["$defs"][shape]["properties"].get(metric.name, {})["description"] = metric.meaning
    return json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema"} | made, indent=2) + "\n"
