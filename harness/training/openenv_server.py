"""`WikiRaceText-v0` as an OpenEnv server. Each WebSocket has a game of its own."""

from copy import deepcopy
from functools import partial
from typing import Any

from openenv.core.env_server import Action, Environment, Observation, State, create_app
from pydantic import Field

from harness.training.base_env import Info
from harness.training.text_env import WikiRaceText

MOST_CLIENTS = 1024


class ReplyAction(Action):  # type: ignore[misc]
    reply: str = Field(description="What the model wrote.")


class PromptObservation(Observation):  # type: ignore[misc]
    """The prompt and nothing else, since some trainers show a model the whole observation."""

    prompt: str


class ServedGame(Environment):  # type: ignore[misc]
    """One client's game, in a copy of the environment that shares its suite and its distances."""

    SUPPORTS_CONCURRENT_SESSIONS = True

    def __init__(self, template: WikiRaceText) -> None:
        super().__init__()
        self._env, self._state = deepcopy(template), State()

    def reset(
        self, seed: int | None = None, episode_id: str | None = None, **options: Any
    ) -> PromptObservation:
        prompt, info = self._env.reset(seed=seed, options=options)
        self._note(info, episode_id, steps=0)
        return PromptObservation(prompt=prompt)

    def step(self, action: ReplyAction, timeout_s: float | None = None, **_: Any) -> PromptObservation:
        prompt, reward, terminated, truncated, info = self._env.step(action.reply)
        self._note(info, self._state.episode_id, self._state.step_count + 1)
        return PromptObservation(prompt=prompt, reward=reward, done=terminated or truncated)

    @property
    def state(self) -> State:
        return self._state

    def _note(self, info: Info, episode_id: str | None, steps: int) -> None:
        self._state = State(episode_id=episode_id, step_count=steps, **info)


def app_of(env: WikiRaceText) -> Any:
    factory = partial(ServedGame, env)
    return create_app(
        factory, ReplyAction, PromptObservation, env_name="wikirace", max_concurrent_envs=MOST_CLIENTS
    )
