"""The HTTP client under the vendors' SDKs: httpx's interface on aiohttp, at a fraction of the CPU.

The SDKs' own aiohttp client reports a cut connection as one that was never made, which would hide a lost call.
"""

import asyncio
import base64
import socket
import time
import urllib.request
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import aiohttp
import httpx2

from harness.errors import InputError

BUSY = 0.85  # the share of a call's time spent on the CPU, above which the client is what limits a run
CONNECT_TIMEOUT = 5
KEEP_ALIVE = 4  # seconds: less than uvicorn's, so that no call goes out on a connection that is being closed
# A router forgets a connection that is silent for minutes, as in a long reasoning call. macOS uses the second name.
TCP_PROBES = {"TCP_KEEPIDLE": 60, "TCP_KEEPALIVE": 60, "TCP_KEEPINTVL": 60, "TCP_KEEPCNT": 5}
NEVER_SENT = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)


class Connections(httpx2.AsyncClient):
    """Make it inside the event loop. `silence` is how long a server may send nothing, in seconds."""

    def __init__(self, base_url: str, silence: float) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport())
        self._silence = silence
        self._turn = asyncio.Lock()
        proxy, tls = _proxy_for(httpx2.URL(base_url)), httpx2.create_ssl_context()
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0, keepalive_timeout=KEEP_ALIVE, ssl=tls, socket_factory=_probing_socket
            ),
            timeout=aiohttp.ClientTimeout(sock_connect=CONNECT_TIMEOUT, sock_read=silence),
            cookie_jar=aiohttp.DummyCookieJar(),
            proxy=proxy,
        )

    def build_request(self, method: str, url: httpx2.URL | str, **parts: Any) -> httpx2.Request:
        """This client has no defaults to merge in, and aiohttp works out the host and a body's length."""
        parts.pop("timeout", None)
        if not isinstance(parts.get("content"), bytes):
            return httpx2.Request(method, url, **parts)
        request = httpx2.Request(method, url, stream=httpx2.ByteStream(parts.pop("content")), **parts)
        request.read()  # Signing a request needs its content.
        return request

    async def send(self, request: httpx2.Request, *, stream: bool = False, **_: Any) -> httpx2.Response:
        url, headers = (
            request.url,
            {name.decode().title(): value.decode() for name, value in request.headers.raw},
        )
        if url.userinfo:
            login = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
            url, headers["Authorization"] = url.copy_with(userinfo=b""), f"Basic {login}"
        content = await request.aread()  # An upload is a stream.
        began, worked = time.perf_counter(), time.thread_time()
        with _as_httpx_errors(self._silence):
            # No redirects: they would carry a key that is not in the Authorization header to another host.
            response = await self._session.request(
                request.method, str(url), headers=headers, data=content or None, allow_redirects=False
            )
            body = _Body(response, self._silence) if stream else await response.read()
        # One reply for each pass of the event loop. Else games whose replies came together all wait for
        # each other, send together, and wait again at every step. A busy client has no idle time to spread
        # them over, and needs less CPU if it takes them together.
        if time.thread_time() - worked < BUSY * (time.perf_counter() - began):
            async with self._turn:
                await asyncio.sleep(0)
        unpacked = [pair for pair in response.raw_headers if pair[0].lower() != b"content-encoding"]
        if isinstance(body, bytes):
            return httpx2.Response(response.status, headers=unpacked, content=body, request=request)
        return httpx2.Response(response.status, headers=unpacked, stream=body, request=request)

    async def aclose(self) -> None:
        await self._session.close()
        await super().aclose()


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse, silence: float) -> None:
        self._response, self._silence = response, silence

    async def __aiter__(self) -> AsyncIterator[bytes]:
        with _as_httpx_errors(self._silence):
            async for chunk in self._response.content.iter_any():
                yield chunk

    async def aclose(self) -> None:
        self._response.release()


@contextmanager
def _as_httpx_errors(silence: float) -> Iterator[None]:
    try:
        yield
    except NEVER_SENT as error:
        raise httpx2.ConnectError(str(getattr(error, "os_error", "")) or type(error).__name__) from None
    except TimeoutError:
        raise httpx2.ReadTimeout(f"nothing for {silence:g} s; -o timeout sets that") from None
    except aiohttp.ClientError as error:
        raise httpx2.ReadError(type(error).__name__) from None


def _probing_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    made = socket.socket(*address[:3])
    made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in TCP_PROBES.items():
        with suppress(AttributeError, OSError):  # Each system lacks some.
            made.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return made


def _proxy_for(url: httpx2.URL) -> str | None:
    """From HTTPS_PROXY and its kin."""
    proxies = {} if urllib.request.proxy_bypass(url.netloc.decode()) else urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if proxy and proxy.startswith("socks"):
        raise InputError(
            "A SOCKS proxy can't be used. Set HTTPS_PROXY to an HTTP one, or add the host to NO_PROXY."
        )
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy
