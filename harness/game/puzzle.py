"""A puzzle: one decision, and two more tries that show whether a player can leave a loop."""

import numpy as np
from numpy.typing import NDArray

from harness.game.rules import Game
from harness.game.session import Follow, Move, Session
from harness.graph.detour import detour
from harness.records import PuzzleAnswer, Spend, Task

TRIES = 3


def leads_closer(game: Game) -> NDArray[np.bool_]:
    """For each link on offer."""
    distances = game.setup.distances
    closer: NDArray[np.bool_] = distances[game.offer] == distances[game.page] - 1
    return closer


class Puzzle:
    """Act once in `session`, then call `go_on`, until `session` is None. Runs and replays both do."""

    def __init__(self, game: Game, task: Task) -> None:
        self._start, self._task = game, task
        self._first = Session(game, "puzzles", task)
        self.session: Session | None = self._first
        self._moves: list[Move] = []
        self._named = [game.page, game.setup.target, *game.offer[leads_closer(game)].tolist()]
        self._tries: list[str | None] = []
        self._solved = False

    def go_on(self) -> None:
        """After a wrong link, the history shows it and a shortest way back which avoids the target."""
        assert self.session is not None, "the puzzle is over"
        game, setup, [move] = self.session.game, self._start.setup, self.session.moves
        self._moves.append(move)
        self._named.append(game.page)
        self._tries.append(setup.graph.titles[game.page] if isinstance(move.action, Follow) else None)
        self._solved = move.distance == self._task.shortest - 1
        self.session = None
        if self._solved or self._tries[-1] is None or len(self._tries) == TRIES:
            return
        if way := detour(setup.graph, game.page, self._start.page, avoid=setup.target):
            again = Game(setup, (*game.path, *way[1:]))
            # With --max-visits, the way back may have used up every right link.
            if not again.outcome and leads_closer(again).any():
                self.session = Session(again, "puzzles", self._task)

    def answer(self) -> PuzzleAnswer:
        start, task, right = self._start, self._task, leads_closer(self._start)
        steps = tuple(map(self._first.step_of, self._moves))
        spend = Spend.sum(reply for step in steps for reply in step.replies)
        scores = steps[0].replies[-1].scores if steps[0].replies else ()
        odds = np.exp(np.subtract(scores, max(scores))) if len(scores) == len(right) else None
        return PuzzleAnswer(
            id=task.id,
            source=task.source,
            target=task.target,
            distance=task.shortest,
            right_links=tuple(start.setup.graph.titles.of(start.offer[right])),
            tries=tuple(self._tries),
            solved=self._solved,
            probability=None if odds is None else float(odds[right].sum() / odds.sum()),
            usage=spend.usage,
            cost_usd=spend.cost_usd,
            steps=steps,
            invented=self._first.invented(self._named, self._moves),
        )
