"""An HTTP client whose cost for each call does not grow with the calls in flight."""

from typing import Any

import httpx2


class Connections(httpx2.AsyncClient):
    """Lends each call a client of its own, since one shared pool scans all its connections on every call."""

    def __init__(self, timeout: httpx2.Timeout) -> None:
        # No redirects: they would carry a key that is not in the Authorization header to another host.
        self._settings: dict[str, Any] = {
            "timeout": timeout,
            "follow_redirects": False,
            "verify": httpx2.create_ssl_context(),  # slow to make, so they share one
        }
        super().__init__(**self._settings)
        self._all: list[httpx2.AsyncClient] = []
        self._idle: list[httpx2.AsyncClient] = []

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if not self._idle:
            self._idle.append(httpx2.AsyncClient(limits=httpx2.Limits(), **self._settings))
            self._all.append(self._idle[0])
        client = self._idle.pop()
        try:
            return await client.send(request, **options)
        finally:
            self._idle.append(client)

    async def aclose(self) -> None:
        for client in self._all:
            await client.aclose()
        await super().aclose()
