import copy
import json
import pickle
import pkgutil
import random
import warnings
from itertools import count
from pathlib import Path

import pytest

import harness
from harness.errors import InputError
from harness.store.folders import find_folders
from harness.store.kinds import GAMES
from tests.support.making import episodes, make_suite

gymnasium = pytest.importorskip("gymnasium")

ID = "harness.env:WikiRaceText-v0"
RULES = [
    {},
    {"answer": "title", "max_links": 5, "link_order": "shuffled", "max_visits": 1},
    {"prompt": "step-by-step", "back": True, "peeks": 2, "text": 80, "stop_on_loop": True},
]


def make(**settings):
    return gymnasium.make(ID, **{"suite": "foldoc", "split": "easy", "max_steps": 4} | settings)


def finish(env, info, seed=0):
    """Plays at random, with some garbage, and returns all that the steps gave."""
    chance, steps = random.Random(seed), []
    while not info["outcome"]:
        reply = chance.choice(info["options"]) if info["options"] and chance.random() < 0.7 else "Hmm."
        steps.append(env.step(reply))
        info = steps[-1][4]
    return steps


def test_gymnasiums_checker_has_no_complaint():
    from gymnasium.utils.env_checker import check_env

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(make().unwrapped)


@pytest.mark.parametrize("settings", RULES)
def test_a_run_sends_the_same_prompts_and_plays_the_same_games(settings):
    asked = []

    class Model(harness.Provider):
        constraint, in_process = "grammar", True

        def ask(self, question):
            chance = random.Random(question.prompt)
            forms = ["{}", "{}.", '{{"link": "{}"}}', "<think>3</think>{}", "No idea."]
            text = chance.choice(forms).format(chance.choice(question.options or ["Let me see."]))
            asked.append((question.episode, question.prompt, text))
            return harness.Reply(text=text)

    harness.run(Model, suite="foldoc", split="easy", limit=6, max_steps=4, seed=3, progress=False, **settings)
    env = make(**settings)
    for game in episodes("runs"):
        prompt, info = env.reset(options={"task_id": game.task_id, "seed": 3})
        for _, sent, reply in (call for call in asked if game.task_id in call[0]):
            assert prompt == sent
            prompt, *_, info = env.step(reply)
        assert info["outcome"] == game.outcome


def test_an_invalid_reply_is_asked_again_twice_and_then_loses():
    env = make()
    first, _ = env.reset(seed=0)
    steps = [env.step("Hmm.") for _ in range(3)]
    assert steps[0][0] == f"{first}\n\nYour last reply was not one of the options."
    assert [(step[2], step[4]["outcome"]) for step in steps] == [
        (False, ""),
        (False, ""),
        (True, "no_answer"),
    ]
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step("1")


@pytest.mark.parametrize("name", ["WikiRace-v0", "WikiRaceText-v0"])
@pytest.mark.parametrize("reward", ["win", "progress"])
@pytest.mark.parametrize("max_steps", [1, 3, 30])
def test_an_illegal_action_never_earns_more_than_legal_play(name, reward, max_steps):
    """From A, one link leads closer, one much farther than the step limit, and one to no path at all."""
    chain = {f"Far {n}": [f"Far {n - 1}" if n else "A"] for n in range(5)}
    make_suite("s", {"A": ["B", "Far 4", "Sink"], "B": ["A", "C"], "C": ["A"], **chain}, [("A", "C")])
    env = gymnasium.make(f"harness.env:{name}", suite="s", reward=reward, max_steps=max_steps)
    legal, illegal = (["1", "2", "3"], "4") if "Text" in name else ([0, 1, 2], 3)
    earned = {}
    for action in [*legal, illegal]:
        env.reset(seed=0)
        earned[action] = env.step(action)[1]
    assert earned[illegal] == min(earned.values())
    assert reward == "win" or earned[legal[2]] < earned[legal[1]] == -5


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("settings", RULES)
def test_a_copy_goes_on_as_the_original_and_apart_from_it(duplicate, settings):
    env = make(**settings)
    _, info = env.reset(seed=1)
    for _ in range(2):
        info = env.step(info["options"][-1] if info["options"] else "Let me see.")[4]
    info = env.step("Hmm.")[4]
    twin = duplicate(env)
    assert finish(twin, info) == finish(env, info)
    assert twin.reset() == env.reset()


def test_a_miss_costs_one_more_than_the_worst_move_and_the_last_one_loses_the_way():
    make_suite("s", {"A": ["B", "Far"], "B": ["C"], "Far": ["A"], "C": ["A"]}, [("A", "C")])
    env = gymnasium.make(ID, suite="s", reward="progress")
    env.reset()
    assert [env.step("Hmm.")[1] for _ in range(3)] == [-2, -2, 2 - 30]


def test_a_refused_reset_spoils_nothing():
    env = make(render_mode=None)
    with pytest.raises(InputError):
        env.reset(options={"task_id": "nope"})
    env.reset(options={"task_id": "easy-001"})
    assert env.step("1")[4]["task_id"] == "easy-001"


def test_a_pickle_holds_no_graph():
    env = make()
    env.reset(seed=0)
    assert len(pickle.dumps(env)) < 20_000


def test_any_pair_is_found_as_people_write_it():
    env = make()
    prompt, info = env.reset(options={"source": "unix", "target": "Lisp"})
    assert "Target page: Lisp\nCurrent page: Unix" in prompt
    assert info["distance"] > 0


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"source": "Unix"}, "both a source and a target"),
        ({"source": "Unix", "target": "Lispp"}, "Nearest: 'Lisp'"),
        ({"source": "Unix", "target": "Unix"}, "no path to play"),
        ({"task_id": "easy-999"}, "no task 'easy-999'"),
        ({"trial": 1}, "give another seed"),
        ({"seed": "3"}, "a whole number"),
        ({"page": "Unix"}, "no option 'page'"),
    ],
)
def test_a_wrong_option_is_named(options, cause):
    with pytest.raises(InputError, match=cause):
        make(record=True).reset(options=options)


@pytest.mark.parametrize("settings", RULES)
def test_saved_games_verify(settings, cli):
    env, outcomes = make(record=True, **settings), []
    pair = {"source": "Unix", "target": "Lisp"}
    resets = [(0, {}), (None, {}), (0, {}), (None, pair), (None, pair), (None, {"seed": 5}), (7, {})]
    for number, (seed, options) in enumerate(resets):
        outcomes.append(finish(env, env.reset(seed=seed, options=options)[1], number)[-1][4]["outcome"])
    env.reset()
    folders = env.unwrapped.save("runs", "my-policy")
    saved = [game for stored in find_folders(folders[0].parent, [GAMES]) for game in stored.records()]
    assert sorted(game.outcome for game in saved) == sorted(outcomes)
    assert {game.usage.input for game in saved} == {None}
    assert "Verified: 3 runs, 7 games" in cli("verify runs").out


def test_a_whole_split_is_ranked_with_a_run_of_it(cli):
    make_suite("s", {"A": ["B"], "B": ["A", "C"], "C": ["A"]}, [("A", "C"), ("B", "A"), ("C", "B")])
    env = gymnasium.make(ID, suite="s", record=True)
    for game in range(6):
        finish(env, env.reset()[1], game)
    env.unwrapped.save("runs", "my-policy")
    harness.run("random", suite="s", progress=False)
    *ours, theirs = (stored.run for stored in find_folders(Path("runs"), [GAMES]))
    assert sorted((run.seed, run.splits == theirs.splits) for run in ours) == [(0, True), (1, True)]
    assert cli("leaderboard runs --out site").status == 0


def test_each_save_is_a_run_of_its_own_and_a_refused_one_loses_nothing(cli):
    env = make(record=True)
    for _ in range(2):
        finish(env, env.reset(options={"task_id": "easy-007"})[1])
        with pytest.raises(InputError, match="can't name a model"):
            env.unwrapped.save("runs", " ")
        env.unwrapped.save("runs", "my-policy")
    assert "Verified: 2 runs, 2 games" in cli("verify runs").out


@pytest.mark.parametrize("settings", RULES)
def test_a_game_that_is_left_is_lost(settings, cli):
    env = make(record=True, **settings)
    for replies in (1, 2, 3, 0):
        _, info = env.reset(options={"task_id": f"easy-00{replies}"})
        for _ in range(replies):
            info = env.step(info["options"][-1] if info["options"] and replies != 2 else "Hmm.")[4]
    env.unwrapped.save("runs", "my-policy")
    assert [game.outcome for game in episodes("runs")] == ["gave_up"] * 3
    assert cli("verify runs").status == 0


@pytest.mark.parametrize("settings", RULES[:2])
def test_saved_games_are_exported_with_the_prompts_that_were_seen(settings, cli):
    env = make(record=True, max_steps=1, **settings)
    prompt, info = env.reset(seed=0)
    env.step(info["options"][0])
    env.unwrapped.save("runs", "my-policy")
    cli("export runs --out chat.jsonl")
    messages = json.loads(Path("chat.jsonl").read_text("utf-8"))["messages"]
    assert [message["content"] for message in messages] == [prompt, info["options"][0]]


def test_saving_needs_record():
    with pytest.raises(InputError, match="record=True"):
        make().unwrapped.save("runs", "my-policy")


def test_vector_environments_agree():
    seen = []
    for mode, more in {"sync": {}, "async": {"context": "spawn", "shared_memory": False}}.items():
        envs = gymnasium.make_vec(ID, 2, mode, more, suite="foldoc", max_steps=2)
        envs.reset(seed=1)
        seen.append([envs.step(("1", "1"))[0] for _ in range(5)])
        envs.close()
    assert seen[0] == seen[1]


@pytest.mark.parametrize("failing", ["harness.store.writer.Writer.add", "harness.training.saving.move"])
def test_a_failed_save_leaves_nothing_and_can_be_repeated(failing, cli, monkeypatch):
    env = make(record=True)
    for _ in range(2):
        finish(env, env.reset(options={"task_id": "easy-007"})[1])
    real, calls = pkgutil.resolve_name(failing), count()

    def full_at_the_second(*arguments):
        if next(calls) == 1:
            raise OSError("No space left on device")
        real(*arguments)

    monkeypatch.setattr(failing, full_at_the_second)
    with pytest.raises(OSError, match="No space"):
        env.unwrapped.save("all/runs", "my-policy")
    assert not Path("all").exists()
    assert sorted(env.unwrapped.save("all/runs", "my-policy")) == sorted(Path("all/runs").iterdir())
    assert "Verified: 2 runs, 2 games" in cli("verify all/runs").out
