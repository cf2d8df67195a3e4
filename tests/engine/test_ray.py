"""A real two-node Ray cluster on loopback."""

import logging
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

import harness
from harness.engine.ray.nodes import private_start
from tests.conftest import NOWHERE, ROOT, needs_posix
from tests.support.making import games
from tests.support.playing import billed

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on any system: loopback only
ray = pytest.importorskip("ray")
pytestmark = [pytest.mark.slow, needs_posix]

FLAGS = {"suite": "foldoc", "split": "easy", "limit": 12, "max_steps": 6, "concurrency": 4, "progress": False}


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    from ray.cluster_utils import Cluster

    node = {"num_cpus": 1, "object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
    with private_start(tmp_path_factory.mktemp("ray")):
        cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
        cluster.add_node(**node)
    cluster.wait_for_nodes()
    yield cluster.address
    cluster.shutdown()


def workers(kind):
    return [
        int(pid)
        for pid in subprocess.run(["pgrep", "-f", f"^ray::{kind}"], capture_output=True).stdout.split()
    ]


def wait_until_gone(kind):
    """Ray ends a worker some time after it is told to."""
    deadline = time.monotonic() + 60
    while workers(kind):
        assert time.monotonic() < deadline, "A run has left its workers behind."
        time.sleep(0.1)


def test_a_models_games_survive_a_pause_and_a_killed_worker(address, vendor, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "only-the-driver-has-this")
    model = (
        f"{ROOT}/examples/my_provider.py:MyProvider/m?base_url={vendor.url}&price_input=0&price_output=1000"
    )
    harness.run(model, out="clean", **FLAGS)
    vendor.requests.clear()
    vendor.bill.clear()

    paused = harness.run(model, ray=address, max_cost=0.3, **FLAGS)
    assert not paused.complete and 0.3 <= round(paused.spend.cost_usd, 6) <= 0.3 + 4 * 0.03
    wait_until_gone("CallWorker")
    killed, moment = [], len(vendor.requests) + 20

    def kill_one(number, _):
        if number == moment:
            killed.extend(workers("CallWorker"))
            os.kill(killed[0], signal.SIGKILL)

    vendor.fault = kill_one
    summary = harness.run(model, ray=address, **FLAGS)
    assert len(killed) == 2 and summary.spend.lost_calls > 0
    assert games("runs") == games("clean")
    assert 0 <= billed(vendor).output - summary.spend.usage.output <= 30 * summary.spend.lost_calls


def test_a_baseline_plays_on_both_nodes_without_the_drivers_files(address):
    Path("walker.py").write_text(f"""
import os, pathlib, ray, harness

class Walker(harness.Player):
    def choose(self, turn):
        if ray.is_initialized():
            notes = pathlib.Path({str(Path.cwd())!r})
            (notes / f"node-{{ray.get_runtime_context().get_node_id()}}").touch()
            if len(list(notes.glob("node-*"))) == 2 and turn.step == 3 and not (notes / "died").exists():
                (notes / "died").touch()
                os._exit(1)
        return turn.links[int(turn.random() * len(turn.links))]
""")
    harness.run("walker.py:Walker", out="clean", **FLAGS)
    assert harness.run("walker.py:Walker", ray=address, **FLAGS).complete
    assert games("runs") == games("clean")
    assert len(list(Path().glob("node-*"))) == 2 and Path("died").exists()


def test_a_local_model_has_a_copy_on_each_node(address, caplog):
    from tests.providers.test_local import save_tiny

    model = save_tiny("tiny") + "?temperature=1"
    harness.run(model, out="clean", **FLAGS)
    with caplog.at_level("INFO", "harness"):
        logging.getLogger("harness").propagate = True
        assert harness.run(model, ray=address, **FLAGS).complete
    assert "Starting 2 Ray workers" in caplog.text
    assert [game[:3] for game in games("runs")] == [game[:3] for game in games("clean")]


def test_a_cluster_that_is_not_there_is_bad_input(cli):
    printed = cli("run --model random --suite foldoc --ray", NOWHERE.removeprefix("http://"))
    assert printed.status == 2 and "--ray local" in printed.err
