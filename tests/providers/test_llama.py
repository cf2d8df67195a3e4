"""The compatible adapter against a real llama-server."""

import shutil
import socket
import subprocess
import time
from pathlib import Path

import httpx2
import pytest

import harness
from tests.conftest import SMOLLM
from tests.support.making import episodes

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("llama-server"), reason="needs llama.cpp's llama-server on PATH"),
]


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    pytest.importorskip("transformers")
    from tests.support.gguf_model import convert

    convert(SMOLLM, model := tmp_path_factory.mktemp("gguf") / "smollm.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["llama-server", "-m", model, *f"--host 127.0.0.1 --port {port} -c 512 -np 1 -t 1".split()]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            while not is_ready(port):
                assert server.poll() is None, "llama-server did not start"
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
            model.unlink()


def is_ready(port):
    try:
        return httpx2.get(f"http://127.0.0.1:{port}/health").is_success
    except httpx2.TransportError:
        return False


@pytest.mark.parametrize("answer", ["number", "title"])
def test_real_games_are_constrained_and_counted(llama, answer, cli):
    flags = {
        "suite": "foldoc",
        "split": "easy",
        "limit": 2,
        "max_steps": 2,
        "max_links": 12,
        "answer": answer,
    }
    summary = harness.run("llama.cpp/smollm?temperature=0&max_tokens=64", base_url=llama, **flags)
    [result] = summary.results
    assert (result.episodes, result.no_answer, result.constraint) == (2, 0, "json_schema")
    replies = [reply for game in episodes("runs") for reply in game.replies]
    assert len(replies) == 4 and all(reply.usage.input > 80 and reply.usage.output > 2 for reply in replies)
    assert cli("verify runs").status == 0


def test_a_conversation_is_cached_and_ends_when_it_fills_the_context(llama, cli):
    Path("system.txt").write_text("You plan well.")
    flags = {"suite": "foldoc", "split": "hard", "limit": 1, "max_links": 12, "system": "system.txt"}
    harness.run("llama.cpp/smollm?temperature=0&max_tokens=64", base_url=llama, conversation=True, **flags)
    [game] = episodes("runs")
    assert game.outcome == "context_full"
    assert game.replies[1].usage.cached_input >= game.replies[0].usage.input - 1
    assert cli("verify runs").status == 0
