"""What leaderboard.json and the files beside it hold. leaderboard.schema.json is made from these.

Published folders must open and verify for ever. A new field needs a default, and belongs to the next `version`:
`verify` asks an earlier leaderboard only for the fields that it states. No field changes how it is computed.
"""

import json
from typing import Self

from pydantic import Field, model_validator

from harness.leaderboard.knowledge import Knowledge
from harness.leaderboard.puzzles import PuzzleRates, PuzzleScore
from harness.leaderboard.statistics import Interval
from harness.records import (
    FORMAT,
    Constraint,
    Episode,
    Extent,
    Format,
    Outcome,
    PlayerInfo,
    Probe,
    PuzzleAnswer,
    Puzzles,
    Record,
    Rules,
    ServerCheck,
    Spend,
    Usage,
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


class Lead(Record):
    """How far the best row that has a place is ahead of the next."""

    over: str = Field(description="The next row's model.")
    difference: float = Field(description="In the success rate.")
    p: float = Field(description="Of the paired test, for these two alone.")
    adjusted_p: float = Field(description="After Holm's correction over all pairs of rows that have a place.")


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


class Row(Record):
    """A player on a board, with its seeds and trials pooled. None is unknown, or undefined."""

    model: str
    about: About | None = None
    rank: int | None = Field(description="1 + the rows that are significantly better. None if partial.")
    place: int | None = Field(None, description="The rank among the rows that don't see the graph.")
    lead: Lead | None = Field(None, description="Only the leading row has one.")
    partial: bool = Field(description="Games are pending, or only the first tasks were asked for.")
    episodes: int
    pending: int
    successes: int
    success_rate: float | None = Field(description="None while any is pending: wins end early, and flatter.")
    success_interval: Interval | None = Field(description="95%, Wilson's, with the task as the unit.")
    success_bounds: Interval = Field(description="If every pending game is lost, and if every one is won.")
    spl: float | None = Field(
        None, description="Shortest / steps for a win, else 0. None while any game is pending."
    )
    suboptimal_steps: float | None = Field(description="Steps beyond the shortest path, per game won.")
    loop_rate: float | None = Field(description="The share of games that revisit a page.")
    recovery_rate: float | None = Field(description="The share of those that are still won.")
    closer_rate: float | None = Field(description="The share of moves that got closer to the target.")
    losses: dict[Outcome, int]
    steps: int = Field(description="The moves, and the turns that ended a game without one.")
    moves: int
    tokens_per_step: float | None = Field(description="Input and output, re-asks included.")
    input_tokens_per_step: float | None
    output_tokens_per_step: float | None
    reasoning_tokens_per_step: float | None = Field(description="A part of the output.")
    usage: Usage
    cost_usd: float | None
    cost_per_game_usd: float | None
    cost_per_win_usd: float | None
    lost_calls: int = Field(description="Calls whose reply never came, and that may have been billed.")
    unconstrained_replies: int = Field(description="Replies that nothing held to the links on offer.")
    served: tuple[str, ...] = Field(description="The models that the server said it used.")
    knowledge: Knowledge | None = Field(description="From this player's largest probe of this graph.")
    puzzles: PuzzleRates | None = Field(
        None, description="From this player's largest run of puzzles on this graph, under these rules."
    )
    player: PlayerInfo
    runs: tuple[Entry, ...] = Field(min_length=1, fail_fast=True)


class Board(Record):
    """The rows that share a protocol: the same graph, rules and tasks."""

    protocol: str
    suite: str
    split: str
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
    probe: Probe
    knowledge: Knowledge
    answers: DataFile


class PuzzleRow(Record):
    model: str
    about: About | None = None
    rank: int = Field(description="1 + the rows that solved significantly more.")
    place: int | None = Field(None, description="The rank among the rows that don't see the graph.")
    score: PuzzleScore
    spend: Spend
    knowledge: Knowledge | None = Field(description="From this player's largest probe of this graph.")
    run: Puzzles
    answers: DataFile

    @property
    def player(self) -> PlayerInfo:
        return self.run.player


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
        if self.puzzles and self.version == 1:
            raise ValueError("format 1 has no puzzles")
        if self.limit and self.version == 1:
            raise ValueError("format 1 has no limit")
        return self


def schema() -> str:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | Leaderboard.model_json_schema(), indent=2) + "\n"
