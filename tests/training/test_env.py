import copy
import pickle
import warnings

import numpy as np
import pytest

from harness.calls.asking import instructed
from harness.providers.question import numbers
from tests.support.making import episodes, make_suite
from tests.support.playing import play

gymnasium = pytest.importorskip("gymnasium")

ID = "harness.env:WikiRace-v0"
LINKS = {"A": ["B", "Sink"], "B": ["A", "C"], "C": ["A"]}


def small(**settings):
    make_suite("s", LINKS, [("A", "C")])
    env = gymnasium.make(ID, suite="s", **settings)
    env.reset(seed=0)
    return env


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"max_links": "all", "reward": "progress", "prompt": None},
        {"backlinks": 3, "map": 20, "titles": "invented"},
    ],
)
def test_gymnasiums_checker_has_no_complaint(settings):
    from gymnasium.utils.env_checker import check_env

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gymnasium.make(ID, suite="foldoc", **settings).unwrapped)


def test_it_replays_a_run_with_the_runs_own_prompts(vendor):
    play("gpt-5-mini", vendor, limit=1, max_steps=12, seed=3, max_links=5)
    [game], env = episodes("runs"), gymnasium.make(ID, suite="foldoc", max_steps=12, max_links=5)
    bare, in_json = (instructed("?", numbers(2), kind) for kind in ("grammar", "json_schema"))
    observation, info = env.reset(options={"task_id": game.task_id, "seed": 3})
    for step, request in zip(game.steps, vendor.requests, strict=True):
        assert info["prompt"].replace(bare, in_json) == request["input"][0]["content"]
        assert (info["titles"], observation["action_mask"].sum()) == (step.offered, step.offered_count)
        observation, *_, info = env.step(step.choice - 1)
    assert info["outcome"] == game.outcome


@pytest.mark.parametrize(
    ("settings", "actions", "rewards", "ending"),
    [
        ({}, [0, 1], [0, 1], (True, False, "reached")),
        ({"reward": "progress"}, [0, 0, 0, 1], [1, -1, 1, 1], (True, False, "reached")),
        ({"max_steps": 2}, [0, 0], [0, 0], (False, True, "step_limit")),
        ({"max_steps": 2}, [0, 1], [0, 1], (True, False, "reached")),
        ({"reward": "progress"}, [1], [-28], (True, False, "dead_end")),
        ({}, [7], [0], (True, False, "no_answer")),
        ({"reward": "progress"}, [7], [-28], (True, False, "no_answer")),
    ],
)
def test_rewards_and_endings(settings, actions, rewards, ending):
    env = small(**settings)
    steps = [env.step(action) for action in actions]
    assert [step[1] for step in steps] == rewards
    assert (*steps[-1][2:4], steps[-1][4]["outcome"]) == ending
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)


def test_vector_environments_agree_and_share_the_graph():
    seen = {}
    for mode, more in {"sync": {}, "async": {"context": "spawn"}}.items():
        envs = gymnasium.make_vec(ID, 2, mode, more, suite="foldoc", max_steps=5)
        _, info = envs.reset(seed=1)
        seen[mode] = [envs.step(np.zeros(2, int))[4]["prompt"].tolist() for _ in range(14)]
        if mode == "sync":
            first, second = (env.unwrapped for env in envs.envs)
            assert (
                first._pool.distances is second._pool.distances
                and not first._pool.graph.links.pages.flags.owndata
            )
        envs.close()
    assert seen["sync"] == seen["async"] and info["task_id"][0] != info["task_id"][1]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_as_the_original(duplicate):
    env = small()
    env.step(0)
    assert duplicate(env).step(1)[4]["prompt"] == env.step(1)[4]["prompt"]


def test_the_cache_of_distances_is_bounded():
    env = gymnasium.make(ID, suite="foldoc", cache_mb=0).unwrapped
    tasks = {env.reset(seed=0 if n == 0 else None)[1]["task_id"] for n in range(450)}
    assert (len(tasks), len(env._pool.distances._known)) == (450, 64)


def test_going_back_and_peeking_come_after_the_links():
    env = small(back=True, peeks=1, max_links=2)
    assert env.unwrapped.action_masks().tolist() == [1, 1, 0, 1, 1]
    observation, _, over, _, info = env.step(3)
    assert env.observation_space.contains(observation)
    assert (observation["peeks_left"], observation["steps_left"], over) == (0, 30, False)
    assert "You peeked at B. It would offer: A | C" in info["prompt"]
    observation, _, over, _, _ = env.step(1)
    assert (observation["action_mask"].tolist(), over) == ([0, 0, 1, 0, 0], False)
    assert env.step(2)[0]["steps_left"] == 28
    assert env.step(3)[4]["outcome"] == "no_answer"


def test_the_map_and_the_backlinks_are_observed_as_ids():
    observation, info = small(map=4, backlinks=2, max_links=2).reset()
    a, b, c, sink = range(4)
    assert observation["backlinks"].tolist() == [b, -1]
    assert observation["map"][:5].tolist() == [[a, b, sink], [b, a, c], [c, a, -1], [sink, -1, -1], [-1] * 3]
    assert "\nA -> B | Sink\nB -> A | C\nC -> A\nSink ->\n" in info["prompt"]
