"""What runs on a Ray worker. Errors are returned, not raised, so that they reach the driver as they are."""

import asyncio
import os
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from harness.calls.transport import Transport
from harness.errors import InputError
from harness.graph import Graph
from harness.players.base import Player
from harness.providers.base import Provider
from harness.providers.failures import FatalError, ProviderError
from harness.providers.question import Question
from harness.records import Finished, Reply
from harness.work.base import Item


class ProviderRecipe(NamedTuple):
    """All that a worker needs to make the same provider."""

    kind: type[Provider]
    model: str
    options: Any
    base_url: str | None
    revision: str | None
    environment: dict[str, str]
    """The key. It travels as an argument, since Ray logs a runtime environment."""

    @classmethod
    def of(cls, provider: Provider) -> "ProviderRecipe":
        key = {provider.key_variable: provider.key} if provider.key_variable else {}
        return cls(
            type(provider), provider.model, provider.options, provider.base_url, provider.revision(), key
        )


class CallWorker:
    """Holds a provider, and makes its calls."""

    def __init__(self, recipe: ProviderRecipe) -> None:
        self._recipe = recipe
        self._provider: Provider | None = None
        self._opening = asyncio.Lock()

    async def open(self) -> str | None:
        """Make the provider, and return what is wrong, if anything."""
        recipe = self._recipe
        async with self._opening:
            if self._provider is None:
                os.environ.update(recipe.environment)
                try:
                    provider = recipe.kind(recipe.model, recipe.options, recipe.base_url)
                    if provider.revision() != recipe.revision:
                        return f"{recipe.model} has other weights here. Pin them with -o revision=COMMIT."
                    await provider.open()
                except InputError as error:
                    return str(error)
                self._provider = provider
        return None

    async def call(self, question: Question) -> Reply | ProviderError:
        mistake = await self.open()
        if self._provider is None:
            return FatalError(f"On a Ray worker: {mistake}")
        try:
            return await Transport(self._provider).send(question)
        except ProviderError as error:
            return error


class ItemWorker:
    """Holds a graph and a player, and plays whole items."""

    def __init__(self, files: dict[str, bytes], kind: type[Player], options: Any) -> None:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            for name, data in files.items():
                Path(folder, name).write_bytes(data)
            # The mapped files outlive their names, so even a kill leaves nothing behind.
            self._graph = Graph(Path(folder))
        self._player = kind(options)
        self._prepared = False

    async def open(self) -> str | None:
        try:
            if not self._prepared:
                self._player.prepare(self._graph)
        except InputError as error:
            return str(error)
        self._prepared = True
        return None

    async def call(self, item: Item) -> Finished | InputError:
        if mistake := await self.open():
            return InputError(f"On a Ray worker: {mistake}")
        try:
            return await item.do(self._graph, self._player, None)
        except InputError as error:
            return error
