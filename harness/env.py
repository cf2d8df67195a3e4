"""WikiRace as a Gymnasium environment: `gymnasium.make("harness.env:WikiRace-v0", suite="foldoc")`.

Importing this also registers `WikiRaceText-v0`, the same game in text.
"""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from harness.errors import require
from harness.game.session import Action, Follow, GiveUp, PeekAt
from harness.players.prompts import Prompter, Template
from harness.training.gains import Reward, gain
from harness.training.pool import Pool, Start

require("gym", "gymnasium")
import gymnasium  # noqa: E402
from gymnasium import spaces  # noqa: E402

from harness.training.base_env import Environment, Info, game_over, info_of  # noqa: E402

Observation = dict[str, Any]


class WikiRace(Environment[Observation, np.int64]):
    """Action `i` follows link `i + 1` of the prompt. One that is masked out ends the game as `no_answer`.

    Where the rules allow them, going back comes after the links, and then a peek for each link.
    """

    def __init__(
        self,
        suite: str | Path = "llm-wikirace",
        split: str | list[str] = "all",
        *,
        tasks: str | Path | None = None,
        reward: Reward = "win",
        answer: Literal["number", "title"] = "number",
        prompt: str | Path | None = "default",
        cache_mb: int = 256,
        **rules: Any,
    ) -> None:
        super().__init__(pool := Pool.of(suite, cache_mb, split=split, tasks=tasks, **rules), reward, answer)
        graph, self._rules = pool.graph, pool.rules
        # The prompt is the one that a local model gets.
        self._prompter = None if prompt is None else Prompter(Template.named(str(prompt)), answer, "grammar")
        if self._prompter:
            self._prompter.template.check_text(self._rules.text)
            pool.graph.titles.hold()
        self._is_over, self._max_steps = True, np.int64(self._rules.max_steps)

        width = self._rules.max_links or int(np.diff(graph.links.offsets).max())
        self._no_links = np.full(width, -1, np.int32)
        self._ones_and_zeros = np.repeat(np.array([1, 0], np.int8), width)
        self._actions: list[Action] = [Follow(choice) for choice in range(1, width + 1)]
        peeking: dict[str, Any] = {}
        if self._rules.back:
            self._actions.append("back")
        if self._rules.peeks:
            self._actions += [PeekAt(choice) for choice in range(1, width + 1)]
            peeking["peeked"] = spaces.Box(-1, len(graph) - 1, (width,), np.int32)
            peeking["peeks_left"] = spaces.Discrete(self._rules.peeks + 1)
        self.action_space = spaces.Discrete(len(self._actions))
        self.observation_space = spaces.Dict(
            page=spaces.Discrete(len(graph)),
            target=spaces.Discrete(len(graph)),
            links=spaces.Box(-1, len(graph) - 1, (width,), np.int32),
            action_mask=spaces.MultiBinary(len(self._actions)),
            steps_left=spaces.Discrete(self._rules.max_steps + 1),
            **peeking,
        )

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        """`options` may fix the task, and the `seed` and `trial` of a run, for the same shuffles."""
        options = options or {}
        split, task = self._next_task(seed, options)
        run_seed = options.get("seed", int(self.np_random.integers(1 << 31)))
        self._session = self._pool.session(Start(split, task, run_seed, options.get("trial", 0)))
        self._target = np.int64(self._session.game.setup.target)
        return self._observe()

    def step(self, action: np.int64) -> tuple[Observation, float, bool, bool, Info]:
        if self._is_over:
            raise game_over()
        session, place = self._session, int(action)
        before = session.game
        is_legal = 0 <= place < len(self._mask) and self._mask.item(place)
        session.act(chosen := self._actions[place] if is_legal else GiveUp("no_answer"))
        session.moves.clear()  # Nothing here asks for the episode.
        outcome = session.outcome
        reward = float(outcome == "reached" if self._reward == "win" else gain(before, chosen))
        observation, info = self._observe(chosen)
        return observation, reward, outcome not in (None, "step_limit"), outcome == "step_limit", info

    def action_masks(self) -> NDArray[np.bool_]:
        """Under the name that MaskablePPO looks for."""
        return self._mask.astype(np.bool_)

    def _legal(self, count: int) -> NDArray[np.int8]:
        """1 for each action that a position with so many links allows."""
        session, width = self._session, len(self._no_links)
        links = self._ones_and_zeros[width - count : 2 * width - count]
        if len(self._actions) == width:
            return links
        back = [[session.game.back_to is not None]] * self._rules.back
        peeks = [links * (session.peeks_left > 0)] * (self._rules.peeks > 0)
        return np.concatenate([links, *back, *peeks], dtype=np.int8)

    def _observe(self, last: Action | None = None) -> tuple[Observation, Info]:
        session, rules = self._session, self._rules
        game, self._is_over = session.game, session.outcome is not None
        mask = self._mask = self._legal(count := len(game.offer))
        links = self._no_links.copy()
        links[:count] = game.offer
        observation = {
            "page": np.int64(game.path[-1]),
            "target": self._target,
            "links": links,
            "action_mask": mask.copy(),
            "steps_left": self._max_steps + 1 - len(game.path),
        }
        if rules.peeks:
            observation["peeks_left"] = np.int64(session.peeks_left)
            observation["peeked"] = peeked = self._no_links.copy()
            if isinstance(last, PeekAt):
                offer = game.follow(last.choice).offer
                peeked[: len(offer)] = offer
        info = info_of(session)
        info["action_mask"] = mask.copy()
        if self._prompter is not None:
            seen = session.observe()
            info["titles"], info["prompt"] = seen.links, self._prompter.as_sent(seen)
        if rules.text:
            info["text"] = game.text
        return observation, info


# Gymnasium's checker of the first calls breaks every later step if the first reset is refused.
gymnasium.register("WikiRace-v0", "harness.env:WikiRace", disable_env_checker=True)
gymnasium.register("WikiRaceText-v0", "harness.training.text_env:WikiRaceText", disable_env_checker=True)
