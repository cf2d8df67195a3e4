"""What the two Gymnasium environments share: which game comes next, and what `info` says of it."""

from typing import Any, TypeVar

import gymnasium

from harness.errors import InputError
from harness.game.session import Session
from harness.records import Task
from harness.training.gains import Reward
from harness.training.pool import Pool, TaskOrder

Info = dict[str, Any]
ObsType = TypeVar("ObsType")
ActType = TypeVar("ActType")

NAMES = ("task_id", "source", "target")
OPTIONS = (*NAMES, "seed", "trial")


class BaseEnv(gymnasium.Env[ObsType, ActType]):
    def __init__(self, pool: Pool, reward: Reward, answer: str) -> None:
        if reward not in ("win", "progress"):
            raise InputError(f"There is no reward {reward!r}. Use win or progress.")
        if answer not in ("number", "title"):
            raise InputError(f"An environment takes no answer {answer!r}. Use number or title.")
        self._pool, self._reward = pool, reward
        self._order = TaskOrder()

    def _next_task(self, seed: int | None, options: Info) -> tuple[str, Task]:
        """The task that `options` name, with its split. Otherwise every task comes once, in random order."""
        _check(options)
        gymnasium.Env.reset(self, seed=seed)
        if seed is not None:
            self._order.places = []
        if "task_id" in options:
            return self._pool.named(options["task_id"])
        if "source" in options:
            return self._pool.pair(options["source"], options["target"])
        if not self._order.places:
            self._order.places = self.np_random.permutation(len(self._pool.tasks)).tolist()
        return self._pool.pop(self._order)


def info_of(session: Session) -> Info:
    distance = session.game.distance
    return {
        "task_id": session.task.id,
        "distance": -1 if distance is None else distance,
        "outcome": session.outcome or "",
    }


def endings(session: Session) -> tuple[bool, bool]:
    """Gymnasium's `terminated` and `truncated`."""
    return session.outcome not in (None, "step_limit"), session.outcome == "step_limit"


def game_over() -> Exception:
    return gymnasium.error.ResetNeeded("No game is under way. Call reset().")


def _check(options: Info) -> None:
    for name, value in options.items():
        if name not in OPTIONS:
            raise InputError(f"reset() has no option {name!r}. Use {', '.join(OPTIONS)}.")
        if name in NAMES and not isinstance(value, str):
            raise InputError(f"The {name} of reset() is {value!r}. Give it as text.")
    if ("source" in options) != ("target" in options) or {"source", "task_id"} <= options.keys():
        raise InputError("reset() takes a task_id, or else both a source and a target.")
