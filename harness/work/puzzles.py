"""Puzzles: single decisions that are the same for every player."""

from functools import lru_cache
from typing import Annotated, Any

from pydantic import Field

from harness.calls.asking import Model
from harness.game.puzzle import TRIES, Puzzle
from harness.graph import Distances, Graph
from harness.leaderboard.replays import Offer
from harness.players.base import Player
from harness.players.ready import ReadyPlayer
from harness.records import MOST_PUZZLES, Flag, Key, PuzzleAnswer, Puzzles, Task
from harness.suites import Suite
from harness.suites.puzzles import sample_puzzles
from harness.work.base import Work
from harness.work.checks import check_puzzle
from harness.work.games import GameItem, GamesSpec, check_template
from harness.work.playing import Playing
from harness.work.prompt_check import PromptCheck
from harness.work.spec import GAMES, Spec

# A puzzle is one choice among links, so the rules on how a game goes on or ends are not for it.
ONLY_FOR_GAMES = ("max_steps", "stop_on_loop", "back", "peeks")

_sampled = lru_cache(maxsize=1)(sample_puzzles)  # The players of a leaderboard share one sample.


class PuzzlesSpec(Spec):
    """The arguments of `harness puzzles`."""

    RULES = tuple(name for name in GamesSpec.RULES if name not in ONLY_FOR_GAMES)

    size: Annotated[int, Flag("N", "Puzzles to ask (600).", GAMES)] = Field(600, ge=1, le=MOST_PUZZLES)

    def open(self, suite: Suite, distances: Distances) -> "Puzzling":
        rules = self.rules_on(suite).replace(back=False, peeks=0)
        return Puzzling(
            Puzzles(**self.header_fields(suite), rules=rules, size=self.size), distances, suite.graph
        )


class PuzzleItem(GameItem):
    """One puzzle."""

    async def do(self, graph: Graph, player: Player, model: Model | None) -> PuzzleAnswer:
        puzzle, playing = Puzzle(self.start(graph), self.task), Playing(player, model)
        while puzzle.session:
            await playing.step(puzzle.session)
            puzzle.go_on()
        return puzzle.answer()

    def check(self, graph: Graph, record: Any, prompts: PromptCheck) -> list[Offer]:
        check_puzzle(Puzzle(self.start(graph), self.task), self.task, record, prompts)
        return []


class Puzzling(Work[Puzzles, PuzzleAnswer]):
    def find_tasks(self) -> list[Task]:
        return _sampled(self.distances, self.rules, self.run.size, self.run.seed)

    def item(self, key: Key) -> PuzzleItem:
        return PuzzleItem(key, self.tasks[key[:2]], self.rules, self.run.seed, self.distances_for(key))

    def header(self, player: ReadyPlayer) -> Puzzles:
        check_template(player, self.rules)
        return super().header(player)

    def steps(self, key: Key) -> tuple[int, int]:
        return 1, TRIES
