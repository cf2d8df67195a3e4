"""`WikiRaceText-v0`: the observation is the prompt, and the action is the model's reply."""

from collections import Counter
from numbers import Integral
from pathlib import Path
from typing import Any, Literal

from gymnasium import spaces

from harness.errors import InputError
from harness.training.base_env import BaseEnv, Info, endings, game_over, info_of
from harness.training.gains import Reward, gain, miss_penalty
from harness.training.pool import Pool, Start
from harness.training.saving import Played, save_games, unnamed_player
from harness.training.text_game import TextGame


class AnyText(spaces.Space[str]):
    """The space of all strings. Gymnasium's own Text needs a list of characters and a longest length."""

    def contains(self, x: object) -> bool:
        return isinstance(x, str)

    def sample(self, mask: None = None, probability: None = None) -> str:
        """A number that may name a link."""
        return str(self.np_random.integers(1, 10))

    @property
    def is_np_flattenable(self) -> bool:
        return False

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AnyText)

    def __repr__(self) -> str:
        return "AnyText()"


class WikiRaceText(BaseEnv[str, str]):
    """The game with a run's prompts as observations, and a model's replies as actions."""

    def __init__(
        self,
        suite: str | Path = "llm-wikirace",
        split: str | list[str] = "all",
        *,
        tasks: str | Path | None = None,
        reward: Reward = "win",
        answer: Literal["number", "title"] = "number",
        prompt: str | Path = "default",
        record: bool = False,
        cache_mb: int = 256,
        **rules: Any,
    ) -> None:
        pool = Pool.of(suite, cache_mb, split=split, tasks=tasks, **rules)
        super().__init__(pool, reward, answer)
        self._player, self._prompter = unnamed_player(str(prompt), answer)
        self._prompter.template.check_rules(pool.rules)
        pool.graph.titles.hold()
        self.observation_space, self.action_space = AnyText(), AnyText()
        self._game: TextGame | None = None
        self._plays: Counter[str] = Counter()  # by task
        self._played: list[Played] | None = [] if record else None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[str, Info]:
        """Start a game.

        The nth play of a task has the shuffles of a run with the seed n. A `seed` starts that count afresh.
        """
        options = options or {}
        trial = _whole_number(options, "trial", 0)
        if trial and self._played is not None:
            raise InputError("A game that is recorded is trial 0. For other shuffles, give another seed.")
        split, task = self._next_task(seed, options)
        # Leaving a game loses it. Otherwise a run could hold only the games that went well.
        if self._game and self._game.replies and self._game.session.outcome is None:
            self._end(self._game)
        self._game = None
        if seed is not None:
            self._plays.clear()
        start = Start(split, task, _whole_number(options, "seed", self._plays[task.id]), trial)
        game = self._game = TextGame(self._pool, self._prompter, start)
        return game.prompt, _info(game)

    def step(self, action: str) -> tuple[str, float, bool, bool, Info]:
        game = self._game
        if game is None or game.session.outcome is not None:
            raise game_over()
        if not isinstance(action, str):
            raise InputError(f"The action is {type(action).__name__}. Give the text of the model's reply.")
        before = game.session.game
        made = game.read(action)
        outcome = game.session.outcome
        if self._reward == "win":
            reward = float(outcome == "reached")
        elif made:
            reward = float(gain(before, made))
        else:
            reward = float(miss_penalty(before) if game.misses else 0)
        if outcome:
            self._end(game)
        return game.prompt, reward, *endings(game.session), _info(game)

    def save(self, out: str | Path, model: str) -> list[Path]:
        """Write the games that ended since the last save as new runs of `model`, one for each seed."""
        if self._played is None:
            raise InputError("This environment keeps no games. Make it with record=True.")
        if not self._played:
            raise InputError("No game has ended since the last save. Play one to its end first.")
        folders = save_games(self._pool, self._player, model, self._played, Path(out).expanduser())
        self._played = []
        return folders

    def _end(self, game: TextGame) -> None:
        self._plays[game.start.task.id] += 1
        if self._played is not None:
            self._played.append(Played(game.start, tuple(game.replies)))


def _whole_number(options: Info, name: str, default: int) -> int:
    value = options.get(name, default)
    if not isinstance(value, Integral):
        raise InputError(f"The {name} of reset() is {value!r}. Give it as a whole number.")
    return int(value)


def _info(game: TextGame) -> Info:
    info = info_of(game.session)
    info["titles"] = game.seen.links
    if game.system:
        info["system"] = game.system
    info["options"] = () if game.wants_reasoning else game.options
    return info
