"""`--ray`: spread a run's episodes over a Ray cluster. Workers write nothing and share no disk.

An episode of a model sends all its calls to one worker, which keeps its cached prefix useful. The journal
and the budget stay with the driver, so they hold just as in one process. Other players play whole episodes
on the workers.
"""

import asyncio
import logging
import os
import site
import socket
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.calls.caller import Interrupted
from harness.calls.limits import Budget, Throttle
from harness.cluster_worker import CallWorker, EpisodeWorker, ProviderRecipe
from harness.files import home
from harness.game import Game
from harness.graph import Distances
from harness.players.entrant import Entrant
from harness.providers.base import Provider
from harness.providers.failures import ProviderError, TransientError
from harness.providers.question import Question
from harness.records import Episode, InputError, Reply, require
from harness.runner import Runner, Ticket
from harness.writer import RunWriter

log = logging.getLogger(__name__)

MOST_CALLS = 10_000  # at once on a worker; the driver's --concurrency is the real limit
MOST_DEATHS = 5  # of workers under one episode


class Cluster:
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
            if name.startswith("harness_plugin_"):  # a user's file is not on the workers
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
            places += [
                needs | {"scheduling_strategy": NodeAffinitySchedulingStrategy(node["NodeID"], True)}
            ] * count
        if not places:
            raise InputError("The Ray cluster has no node with a CPU. Start a worker node.")
        return places

    def runner(
        self, entrant: Entrant, writer: RunWriter, distances: Distances, budget: Budget, throttle: Throttle
    ) -> Runner:
        if entrant.provider is None:
            runner = RemoteRunner(entrant, writer, distances, budget, throttle)
            runner.cluster = self
            return runner
        remote = RemoteProvider(entrant.provider, self, int(throttle.allowed))
        return Runner(replace(entrant, provider=remote), writer, distances, budget, throttle)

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
    """Ray itself keeps trying for many minutes."""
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


class Pool:
    """Workers of one kind. One that dies is dropped, and all are started again if none is left."""

    def __init__(self, cluster: Cluster, kind: type, local_model: bool, most: int, *arguments: Any) -> None:
        self._cluster, self._kind, self._local_model, self._most = cluster, kind, local_model, most
        self._arguments = [cluster.ray.put(argument) for argument in arguments]
        self._workers: list[Any] = []

    def _start(self) -> None:
        remote = self._cluster.ray.remote(max_concurrency=MOST_CALLS)(self._kind)
        places = self._cluster.places(self._local_model)[: self._most]
        self._workers = [remote.options(**place).remote(*self._arguments) for place in places]

    async def open(self) -> None:
        self._start()
        log.info("Starting %d Ray workers.", len(self._workers))
        try:
            for mistake in await asyncio.gather(*(worker.open.remote() for worker in self._workers)):
                if mistake:
                    raise InputError(f"On a Ray worker: {mistake}")
        except self._cluster.ray.exceptions.RayError as error:
            cause = str(error).strip().splitlines()[-1]
            raise InputError(
                f"A Ray worker did not start ({cause}). Install the harness on every node."
            ) from None

    async def call(self, episode_name: str, *arguments: Any) -> Any:
        if not self._workers:
            self._start()
        worker = self._workers[zlib.crc32(episode_name.encode()) % len(self._workers)]
        try:
            result = await worker.call.remote(*arguments)
        except self._cluster.ray.exceptions.RayActorError:
            with suppress(ValueError):
                self._workers.remove(worker)
                log.warning("A Ray worker died. Its games move to the others.")
            raise TransientError("A Ray worker died", maybe_billed=True) from None
        if isinstance(result, ProviderError | InputError):  # returned, since Ray wraps what is raised
            raise result
        return result

    def close(self) -> None:
        while self._workers:
            self._cluster.ray.kill(self._workers.pop())


class RemoteProvider(Provider):
    """Stands in for a provider whose copies are on the workers."""

    def __init__(self, provider: Provider, cluster: Cluster, concurrency: int) -> None:
        super().__init__(provider.model, provider.options, provider.base_url)
        for name in (
            "constraint",
            "key_variable",
            "price_list",
            "reports_cost",
            "in_process",
            "check_schema",
        ):
            setattr(self, name, getattr(provider, name))
        self._pool = Pool(cluster, CallWorker, provider.in_process, concurrency, ProviderRecipe.of(provider))

    async def open(self) -> None:
        await self._pool.open()

    async def close(self) -> None:
        self._pool.close()

    async def ask(self, question: Question) -> Reply:
        reply: Reply = await self._pool.call(question.episode, question)
        return reply


class RemoteRunner(Runner):
    """For a player without a provider. The workers get the graph through Ray's object store."""

    cluster: Cluster

    async def run(self) -> None:
        files = {
            path.name: path.read_bytes() for path in self.distances.graph.folder.iterdir() if path.is_file()
        }
        player = self.entrant.player
        self._pool = Pool(
            self.cluster, EpisodeWorker, False, self.concurrency, files, type(player), player.options
        )
        try:
            await self._pool.open()
            await self.play_all()
        finally:
            self._pool.close()

    async def play(self, ticket: Ticket, game: Game) -> Episode:
        board = game.board
        for _ in range(MOST_DEATHS):
            with suppress(TransientError):
                played: Episode = await self._pool.call(
                    str(ticket.key), ticket, board.rules, board.chance.seed, board.distances
                )
                return played
        raise Interrupted
