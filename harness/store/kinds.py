"""The kinds of work, as they are stored and scored."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from harness.leaderboard.metrics import GAME_METRICS, PROBE_METRICS, PUZZLE_METRICS, Metric
from harness.leaderboard.scores import GameScore, Knowledge, PuzzleScore, Score
from harness.leaderboard.shapes import PublishedEpisode, PublishedPuzzle
from harness.leaderboard.tally import Tally
from harness.records import Episode, Finished, Header, Probe, ProbeAnswer, PuzzleAnswer, Puzzles, Run

JOURNAL, BATCHES, LAUNCH = "journal.jsonl", "batches.json", "command.json"

H = TypeVar("H", bound=Header)
R = TypeVar("R", bound=Finished)


@dataclass(frozen=True)
class Kind(Generic[H, R]):
    """A kind of work: its header, its record of a finished item, their files, and its metrics."""

    name: str
    item: str
    """What one item is called."""
    header: type[H]
    header_file: str
    record: type[R]
    records_file: str
    published: type[R]
    """The record as a leaderboard holds it."""
    metrics: tuple[Metric, ...]
    score: type[Score]


GAMES = Kind(
    "games", "game", Run, "run.json", Episode, "episodes.jsonl", PublishedEpisode, GAME_METRICS, GameScore
)
PUZZLES = Kind(
    "puzzles",
    "puzzle",
    Puzzles,
    "puzzles.json",
    PuzzleAnswer,
    "puzzles.jsonl",
    PublishedPuzzle,
    PUZZLE_METRICS,
    PuzzleScore,
)
PROBES = Kind(
    "probe", "pair", Probe, "probe.json", ProbeAnswer, "answers.jsonl", ProbeAnswer, PROBE_METRICS, Knowledge
)
KINDS: tuple[Kind[Any, Any], ...] = (GAMES, PUZZLES, PROBES)
FILE_NAMES = {
    JOURNAL,
    BATCHES,
    LAUNCH,
    *(name for kind in KINDS for name in (kind.header_file, kind.records_file)),
}


def kind_of(run: Header) -> Kind[Any, Any]:
    return next(kind for kind in KINDS if isinstance(run, kind.header))


def new_tally(part: Header) -> Tally:
    """An empty tally for one part of a run, in which all that it asks for is pending."""
    return Tally(kind_of(part).metrics, {task: trials for (_, task), trials in part.asked().trials.items()})
