"""When providers are opened and closed."""

from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager

from harness.providers.base import Provider


@asynccontextmanager
async def servers_open(providers: Iterable[Provider | None]) -> AsyncIterator[None]:
    """Every server is tried first, so that a mistake in the last model costs nothing on the others."""
    async with _open(provider for provider in providers if provider and not provider.in_process):
        yield


@asynccontextmanager
async def model_loaded(provider: Provider | None) -> AsyncIterator[None]:
    """Local models take turns in memory."""
    async with _open([provider] if provider and provider.in_process else []):
        yield


@asynccontextmanager
async def _open(providers: Iterable[Provider]) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        for provider in providers:
            stack.push_async_callback(provider.close)
            await provider.open()
        yield
