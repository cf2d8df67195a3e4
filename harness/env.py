"""WikiRace as a Gymnasium environment: `gymnasium.make("harness.env:WikiRace-v0", suite="foldoc")`.

Importing this also registers `WikiRaceText-v0`, the same game in text.
"""

from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from harness.errors import require
from harness.game.session import Action, Follow, GiveUp, PeekAt
from harness.graph.store import Pages
from harness.players.prompts import Prompter, Template
from harness.training.gains import Reward, gain
from harness.training.pool import Pool, Start

require("gym", "gymnasium")
import gymnasium  # noqa: E402
from gymnasium import spaces  # noqa: E402

from harness.training.base_env import BaseEnv, Info, endings, game_over, info_of  # noqa: E402

ArrayObservation = dict[str, Any]


class WikiRace(BaseEnv[ArrayObservation, np.int64]):
    """The game with page ids as observations, and the place of a link as the action.

    Action `i` follows link `i + 1` of the prompt. One that is masked out ends the game as `no_answer`.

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
        pool = Pool.of(suite, cache_mb, split=split, tasks=tasks, **rules)
        super().__init__(pool, reward, answer)
        graph, self._rules = pool.graph, pool.rules
        # The prompt is the one that a local model gets.
        self._prompter = None if prompt is None else Prompter(Template.named(str(prompt)), answer, "grammar")
        if self._prompter:
            self._prompter.template.check_rules(self._rules)
            pool.graph.titles.hold()
        self._is_over = True

        width = self._width = self._rules.max_links or int(np.diff(graph.links.offsets).max())
        self._actions: list[Action] = [Follow(choice) for choice in range(1, width + 1)]
        by_rule: dict[str, Any] = {}
        if self._rules.back:
            self._actions.append("back")
        if self._rules.peeks:
            self._actions += [PeekAt(choice) for choice in range(1, width + 1)]
            by_rule["peeked"] = spaces.Box(-1, len(graph) - 1, (width,), np.int32)
            by_rule["peeks_left"] = spaces.Discrete(self._rules.peeks + 1)
        if self._rules.backlinks:
            by_rule["backlinks"] = spaces.Box(-1, len(graph) - 1, (self._rules.backlinks,), np.int32)
        if self._rules.map:
            # A map holds a whole shortest path, however few pages were asked for.
            self._map_rows = max(self._rules.map, self._rules.max_steps + 1)
            by_rule["map"] = spaces.Box(-1, len(graph) - 1, (self._map_rows, 1 + width), np.int32)
        self.action_space = spaces.Discrete(len(self._actions))
        self.observation_space = spaces.Dict(
            page=spaces.Discrete(len(graph)),
            target=spaces.Discrete(len(graph)),
            links=spaces.Box(-1, len(graph) - 1, (width,), np.int32),
            action_mask=spaces.MultiBinary(len(self._actions)),
            steps_left=spaces.Discrete(self._rules.max_steps + 1),
            **by_rule,
        )

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[ArrayObservation, Info]:
        """Start a game. `options` may fix the task, and the `seed` and `trial` of a run, for the same shuffles."""
        options = options or {}
        split, task = self._next_task(seed, options)
        run_seed = options.get("seed", int(self.np_random.integers(1 << 31)))
        self._session = self._pool.session(Start(split, task, run_seed, options.get("trial", 0)))
        return self._observe()

    def step(self, action: np.int64) -> tuple[ArrayObservation, float, bool, bool, Info]:
        if self._is_over:
            raise game_over()
        session, place = self._session, int(action)
        before = session.game
        is_legal = 0 <= place < len(self._mask) and self._mask[place]
        chosen = self._actions[place] if is_legal else GiveUp("no_answer")
        session.act(chosen)
        reward = float(session.outcome == "reached" if self._reward == "win" else gain(before, chosen))
        observation, info = self._observe(chosen)
        return observation, reward, *endings(session), info

    def action_masks(self) -> NDArray[np.bool_]:
        """Which actions are legal, under the name that MaskablePPO looks for."""
        return self._mask.copy()

    def _map(self) -> Pages:
        """A row for each page of the map: the page, and then its links."""
        rows = np.full((self._map_rows, 1 + self._width), -1, np.int32)
        for row, (page, links) in zip(rows, self._session.map.items(), strict=False):
            row[0], row[1 : 1 + len(links)] = page, links
        return rows

    def _observe(self, last: Action | None = None) -> tuple[ArrayObservation, Info]:
        session, rules = self._session, self._rules
        game = session.game
        self._is_over = session.outcome is not None
        links = _padded(game.offer, self._width)
        observation = {
            "page": np.int64(game.page),
            "target": np.int64(game.setup.target),
            "links": links,
            "steps_left": np.int64(rules.max_steps + 1 - game.step),
        }
        is_legal = links >= 0
        if rules.back:
            is_legal = np.append(is_legal, game.back_to is not None)
        if rules.peeks:
            is_legal = np.append(is_legal, (links >= 0) & (session.peeks_left > 0))
            observation["peeks_left"] = np.int64(session.peeks_left)
            observation["peeked"] = _padded(
                game.follow(last.choice).offer if isinstance(last, PeekAt) else [], self._width
            )
        if rules.backlinks:
            observation["backlinks"] = _padded(session.backlinks, rules.backlinks)
        if rules.map:
            observation["map"] = self._map()
        self._mask = is_legal
        observation["action_mask"] = is_legal.astype(np.int8)
        info = info_of(session)
        info["action_mask"] = is_legal.astype(np.int8)
        if self._prompter is not None:
            seen = session.observe()
            info["titles"], info["prompt"] = seen.links, self._prompter.as_sent(seen)
        if rules.text:
            info["text"] = game.text
        return observation, info


def _padded(pages: Pages | list[int], size: int) -> Pages:
    padded = np.full(size, -1, np.int32)
    padded[: len(pages)] = pages
    return padded


# Gymnasium's checker of the first calls breaks every later step if the first reset is refused.
gymnasium.register("WikiRace-v0", "harness.env:WikiRace", disable_env_checker=True)
gymnasium.register("WikiRaceText-v0", "harness.training.text_env:WikiRaceText", disable_env_checker=True)
