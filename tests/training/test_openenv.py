import asyncio
import re
import signal
import subprocess

import pytest

from tests.conftest import HARNESS

pytestmark = pytest.mark.openenv

FLAGS = ["--suite=foldoc", "--split=easy", "--max-steps=6", "--reward=progress"]


@pytest.fixture(scope="module")
def url():
    with subprocess.Popen(
        [*HARNESS, "openenv", "--port=0", *FLAGS], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", server.stderr.readline())[0]
        finally:
            server.send_signal(signal.SIGINT)
        assert server.communicate(timeout=60)[1].strip() == "Stopped."


def client(url):
    from openenv.core import GenericEnvClient

    return GenericEnvClient(base_url=url, connect_timeout_s=120)


def reply_to(step):
    return "Hmm." if step == 2 else "1"


def test_32_games_at_once_are_those_of_the_text_environment(url):
    import gymnasium

    async def play(number, everyone):
        async with client(url) as env:
            seen = [await env.reset(seed=number)]
            await everyone.wait()
            while not seen[-1].done:
                seen.append(await env.step({"reply": reply_to(len(seen))}))
            return [(each.observation["prompt"], each.reward) for each in seen], (await env.state())[
                "outcome"
            ]

    async def play_all():
        everyone = asyncio.Barrier(32)
        return await asyncio.gather(*(play(number, everyone) for number in range(1, 33)))

    env = gymnasium.make(
        "harness.env:WikiRaceText-v0", suite="foldoc", split="easy", max_steps=6, reward="progress"
    )
    for number, served in enumerate(asyncio.run(play_all()), 1):
        prompt, info = env.reset(seed=number)
        seen = [(prompt, None)]
        while not info["outcome"]:
            prompt, reward, *_, info = env.step(reply_to(len(seen)))
            seen.append((prompt, reward))
        assert served == (seen, info["outcome"])


def test_an_observation_gives_nothing_away(url):
    with client(url).sync() as env:
        observation = env.reset(source="Unix", target="Lisp").observation
        assert [name for name, value in observation.items() if value] == ["prompt"]


def test_a_mistake_is_named_and_the_client_goes_on(url):
    with client(url).sync() as env:
        with pytest.raises(RuntimeError, match="no task 'nope'"):
            env.reset(task_id="nope")
        assert env.reset(seed=1).observation == env.reset(seed=1).observation


def test_a_port_in_use_is_refused(url, cli):
    assert "Give another --port" in cli("openenv --port", url.rpartition(":")[2], *FLAGS).err
