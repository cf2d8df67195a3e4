"""Joining or starting a Ray cluster, and where on it workers go."""

import logging
import os
import site
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness.errors import InputError, require
from harness.files import home
from harness.providers.failures import USER_MODULE


class Cluster:
    """A connection to Ray, which it starts if need be."""

    def __init__(self, address: str) -> None:
        require("ray", "ray")
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        if address == "local":
            os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # on any system: loopback only
        import ray

        self.ray = ray
        self._ours = not ray.is_initialized()
        if self._ours:
            _check_reachable(address)
            quiet = {"logging_level": logging.ERROR, "log_to_driver": False}
            try:
                if address == "local":
                    with private_start(home() / "ray"):
                        ray.init(address, include_dashboard=False, **quiet)
                else:
                    ray.init(address, **quiet)
            except (OSError, ValueError, RuntimeError) as error:
                raise InputError(f"No Ray cluster at {address} ({error}). Check --ray.") from None
        for name, module in list(sys.modules.items()):
            if name.startswith(USER_MODULE):  # a user's file is not on the workers
                ray.cloudpickle.register_pickle_by_value(module)

    def places(self, local_model: bool) -> list[dict[str, Any]]:
        """Where workers go: a local model on each GPU, or else on each node; anything else on each core."""
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        nodes = [node for node in self.ray.nodes() if node["Alive"]]
        gpus = local_model and any(node["Resources"].get("GPU", 0) >= 1 for node in nodes)
        places = []
        for node in nodes:
            cores = int(node["Resources"].get("CPU", 0))
            count = int(node["Resources"].get("GPU", 0)) if gpus else min(cores, 1) if local_model else cores
            needs = {"num_gpus": 1, "num_cpus": 0} if gpus else {"num_cpus": cores if local_model else 0}
            # Ray puts a worker that asks for nothing on a random node, so each asks for a little memory.
            strategy = NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
            places += [needs | {"memory": 1 << 20, "scheduling_strategy": strategy}] * count
        if not places:
            raise InputError("The Ray cluster has no node with a CPU. Start a worker node.")
        return places

    def close(self) -> None:
        if self._ours:
            self._ours = False
            self.ray.shutdown()


@contextmanager
def private_start(folder: Path) -> Iterator[None]:
    """Start Ray inside this, and it asks no cloud's metadata service where it runs.

    It does so even with usage statistics off, unless its home folder holds a cluster file. So it gets a
    home of its own, while the caches and packages that workers need stay where they are.
    """
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "ray_bootstrap_config.yaml").write_text("{}\n")
    stay = {"XDG_CACHE_HOME": str(Path.home() / ".cache"), "PYTHONUSERBASE": site.getuserbase()}
    before = dict(os.environ)
    os.environ.update(stay | before | {"HARNESS_HOME": str(home()), "HOME": str(folder)})
    try:
        yield
    finally:
        for name in (*stay, "HARNESS_HOME", "HOME"):
            os.environ.pop(name)
        os.environ.update(before)


def _check_reachable(address: str) -> None:
    """Refuse an address at which nothing listens. Ray itself would keep trying for many minutes."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if host and port.isdecimal():
        try:
            socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
        except (OSError, OverflowError) as error:
            raise InputError(
                f"No Ray cluster at {address} ({error}). Start it, or use --ray local."
            ) from None
    elif address not in ("local", "auto"):
        raise InputError(f"{address!r} is no Ray address. Use HOST:PORT, auto or local.")
