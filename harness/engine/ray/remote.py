"""What the driver holds in place of a provider or a player that is on the workers."""

from contextlib import suppress

from harness.calls.caller import Pending
from harness.calls.item_calls import ItemCalls
from harness.calls.transport import Transport
from harness.engine.open_run import OpenRun
from harness.engine.pacing import Pacer
from harness.engine.ray.nodes import Cluster
from harness.engine.ray.pool import Pool
from harness.engine.ray.worker import CallWorker, ItemWorker, ProviderRecipe
from harness.engine.runner import Runner
from harness.providers.base import Provider
from harness.providers.failures import TransientError
from harness.providers.question import Question
from harness.records import Finished, Reply
from harness.work.base import Item

MOST_DEATHS = 5  # of workers under one item


class RayTransport(Transport):
    """Sends each call to a worker that holds the provider."""

    def __init__(self, provider: Provider, cluster: Cluster, concurrency: int) -> None:
        super().__init__(provider)
        self._pool = Pool(cluster, CallWorker, provider.in_process, concurrency, ProviderRecipe.of(provider))

    async def open(self) -> None:
        await self._pool.open()

    async def close(self) -> None:
        self._pool.close()

    async def send(self, question: Question) -> Reply:
        reply: Reply = await self._pool.call(question.episode, question)
        return reply


class RayRunner(Runner):
    """A runner whose items are played on the workers, for a player without a provider.

    The workers get the graph through Ray's object store.
    """

    def __init__(self, run: OpenRun, at_once: int, cluster: Cluster) -> None:
        super().__init__(run, None, at_once)
        self._cluster = cluster

    async def prepare(self) -> None:
        """Do nothing: each worker prepares its own player."""

    async def play(self, pacer: Pacer) -> None:
        files = {
            path.name: path.read_bytes() for path in self.run.work.graph.folder.iterdir() if path.is_file()
        }
        player = self.run.player.player
        self._pool = Pool(self._cluster, ItemWorker, False, self.at_once, files, type(player), player.options)
        try:
            await self._pool.open()
            await super().play(pacer)
        finally:
            self._pool.close()

    async def do(self, item: Item, calls: ItemCalls | None) -> Finished:
        for _ in range(MOST_DEATHS):
            with suppress(TransientError):
                record: Finished = await self._pool.call(str(item.key), item)
                return record
        raise Pending
