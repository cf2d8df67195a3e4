"""What the driver holds in place of a provider or a player that is on the workers."""

from contextlib import suppress
from dataclasses import replace

from harness.calls.caller import Interrupted
from harness.calls.limits import Budget, Throttle
from harness.cluster.nodes import Cluster
from harness.cluster.pool import Pool
from harness.cluster.worker import CallWorker, EpisodeWorker, ProviderRecipe
from harness.game import Game
from harness.graph import Distances
from harness.players.entrant import Entrant
from harness.providers.base import Provider
from harness.providers.failures import TransientError
from harness.providers.question import Question
from harness.records import Episode, Reply
from harness.runner import Runner, Ticket
from harness.writer import RunWriter

MOST_DEATHS = 5  # of workers under one episode


def runner_on(
    cluster: Cluster,
    entrant: Entrant,
    writer: RunWriter,
    distances: Distances,
    budget: Budget,
    throttle: Throttle,
) -> Runner:
    if entrant.provider is None:
        runner = RemoteRunner(entrant, writer, distances, budget, throttle)
        runner.cluster = cluster
        return runner
    remote = RemoteProvider(entrant.provider, cluster, int(throttle.allowed))
    return Runner(replace(entrant, provider=remote), writer, distances, budget, throttle)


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
            "streams",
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

    async def prepare(self) -> None:
        """The workers do it."""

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
