"""What the adapters for HTTP APIs share: their options, their connection and reading a 200."""

import asyncio
import json
import os
import re
import socket
import ssl
import urllib.request
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlsplit, urlunsplit

import httpx2
from pydantic import Field

from harness.errors import InputError
from harness.providers.base import Provider, ProviderOptions
from harness.providers.failures import (
    BAD_KEY,
    NetworkError,
    ProviderError,
    SampleError,
    SchemaError,
    SetupError,
    TransientError,
    UnknownModelError,
    UnreachableError,
    blocked,
    excerpt,
    from_body,
    from_exception,
    json_or_text,
)
from harness.providers.question import Dialect, Question
from harness.providers.retirement import Listing, advice, announced, listings_in
from harness.providers.secrets import safe_message, secrets_of, without_keys
from harness.records import Constraint, Reply, Usage

JSON = dict[str, Any]
CONNECT_TIMEOUT = 5
LOOKUP_TIMEOUT = 10
IDLE_TIMEOUT = 4  # seconds: less than uvicorn's, so that no call goes out on a closing connection
# A router forgets a connection that is silent for minutes, as in a long reasoning call. macOS uses the second name.
TCP_PROBES = {"TCP_KEEPIDLE": 60, "TCP_KEEPALIVE": 60, "TCP_KEEPINTVL": 60, "TCP_KEEPCNT": 5}
DECODER = json.JSONDecoder(strict=False)
COMMENTS = re.compile(r"\A(?:\s|:.*)*")
PARSE_ERRORS = (LookupError, TypeError, AttributeError, ValueError, RecursionError)
TOOL_CALL_ENDINGS = ("tool_calls", "tool_call", "tool_use", "function_call")
ENDINGS = {  # The first that is found in a reply's ending is its status.
    "fault": re.compile(r"error|fail|abort|cancel|insufficient|time.?out"),
    # Anthropic's ending `refusal` comes from a classifier, and not from the model.
    "filtered": re.compile(r"refus|filter|safety|sensitive|prohibited|block|recitation|guardrail|spii"),
    "cut_off": re.compile(r"length|max_?(\w+_)?tokens|context_window|token_limit"),
    "ok": re.compile(r"^$|stop|^eos|^end|^complete|^finish|^normal|^none$|^null$"),
}


class NoSuchModelError(InputError):
    """The server says, before any call, that the model is unknown or retired."""


class HostedOptions(ProviderOptions):
    """The options of every HTTP API. Only what the user sets is sent: each model rejects a different subset."""

    effort: str | None = Field(None, pattern="^(none|minimal|low|medium|high|xhigh|max)$")
    max_tokens: int | None = Field(None, ge=1, description="The output budget, reasoning included.")
    constrain: bool = Field(True, description="Send a schema.")


class Hosted(Provider):
    """An adapter for an HTTP API. It posts plain dicts, since the SDKs' typed methods refuse what others send."""

    constraint: Constraint = "json_schema"
    path: str
    models_path: str | None = "/models"
    """Lists the server's models, for free."""
    dialect = Dialect()
    negotiable: ClassVar[dict[str, str]] = {}
    """The fields on which servers differ, each with a pattern for an error that objects to our way with it."""
    client: Any

    def __init__(self, model: str, options: HostedOptions, base_url: str) -> None:
        super().__init__(model, options, check_url(base_url))
        self.constraint = "json_schema" if options.constrain else "none"
        self._served: dict[str, Listing] = {}
        self.took_a_schema = False
        self.disputed: set[str] = set()
        """The negotiable fields that this server wants the other way."""

    @abstractmethod
    def connect(self) -> Any:
        """The SDK's async client."""

    @abstractmethod
    def request(self, question: Question, schema: JSON | None) -> JSON:
        """The body of the request."""

    @abstractmethod
    def read(self, body: JSON) -> Reply:
        """The reply in the body of a response."""

    def schema(self, question: Question) -> JSON | None:
        return question.schema(self.dialect) if self.constraint == "json_schema" else None

    async def ask(self, question: Question) -> Reply:
        """Send the question. A rejected request is free, so it goes again in a form that the server may take."""
        schema, was_rejected = self.schema(question), False
        while True:
            untried = self.negotiable.keys() - self.disputed
            try:
                reply = await self.send(question, schema)
                break
            except SetupError as error:
                if fields := {name for name in untried if re.search(self.negotiable[name], str(error))}:
                    self.disputed |= fields
                elif schema and isinstance(error, SchemaError):
                    schema, was_rejected = None, True
                else:
                    raise
        if schema:
            self.took_a_schema = True
        elif was_rejected and not self.took_a_schema:  # It takes none at all, rather than not this one.
            self.constraint = "none"
        return reply

    async def send(self, question: Question, schema: JSON | None) -> Reply:
        try:
            # An earlier reply may hold half of a surrogate pair, which the SDKs can't encode.
            request = json.dumps(self.request(question, schema), ensure_ascii=False).encode(errors="replace")
            reply = self._reply_in(await self.post(json.loads(request)))
        except Exception as error:
            failure = await self._classify(error)
            if not (isinstance(failure, SampleError) and failure.sample):
                raise failure from None
            # It is the model's own, though it has no token counts to show that. A miss uses up a re-ask.
            sample = failure.sample.replace(constraint="none")
            is_miss = question.options and sample.status == "ok" and question.read(sample.text) is None
            return sample.replace(status="invalid") if is_miss else sample
        return reply.replace(constraint="json_schema" if schema else "none")

    async def post(self, request: JSON) -> str:
        """Send a request, and return the body of its 200."""
        response: httpx2.Response = await self.client.post(self.path, body=request, cast_to=httpx2.Response)
        # One reply for each pass of the event loop. Otherwise games whose replies came together wait for each
        # other, send together, and wait again at every step.
        async with self._turn:
            await asyncio.sleep(0)
        return response.content.decode("utf-8-sig", errors="replace")

    def _reply_in(self, text: str) -> Reply:
        try:
            return self.read(self.decode(text))
        except PARSE_ERRORS:
            raise unreadable_reply(text) from None

    def decode(self, text: str) -> JSON:
        """Parse the body of a 200. Gateways put comments before it to keep a line open, and an end marker after it."""
        body, _ = DECODER.raw_decode(COMMENTS.sub("", text, count=1))
        if not isinstance(body, dict):
            raise TypeError("The body is no JSON object.")
        return body

    def client_settings(self, sdk: Any) -> JSON:
        """The arguments that the client of either SDK takes. Call it inside the event loop."""
        import aiohttp

        url = httpx2.URL(self.base_url or "")
        proxy, tls = _proxy_for(url), _tls_context()
        # aiohttp refuses a login in a URL beside an Authorization header.
        login = (url.username, url.password) if url.userinfo else None
        # A redirect would carry a key that is not in the Authorization header to another host.
        http = sdk.DefaultAioHttpClient(auth=login, follow_redirects=False, trust_env=False)
        # The SDKs ignore `socket_options` on aiohttp, so TCP keep-alive needs a session of our own.
        connector = aiohttp.TCPConnector(
            limit=0,
            keepalive_timeout=IDLE_TIMEOUT,
            ssl=tls,
            socket_factory=_keep_alive_socket,
        )
        http._transport.client = aiohttp.ClientSession(connector=connector, proxy=proxy)
        return {
            "base_url": url.copy_with(userinfo=b""),
            "max_retries": 0,
            "timeout": httpx2.Timeout(self.options.timeout, connect=CONNECT_TIMEOUT),
            "http_client": http,
        }

    async def open(self) -> None:
        self.client, self._turn = self.connect(), asyncio.Lock()
        try:
            if path := self.lookup_path():
                await self._read_listings(path)
            if self._served.get(self.model, Listing()).stage == "retired":
                raise UnknownModelError("The server lists the model as retired.")
        except Exception as error:
            failure = from_exception(error)
            if isinstance(failure, UnreachableError):
                url = public_url(self.base_url or "")
                fix = "Check HTTPS_PROXY and" if _proxy_for(httpx2.URL(url)) else "Start the server, or check"
                raise InputError(
                    f"{failure} to {url}. {fix} --base-url. {self.retirement()}".strip()
                ) from None
            # Many servers lack this route, and a key may lack access to it, so only a clear error counts.
            is_clear = failure is error or isinstance(failure, NetworkError)
            if is_clear or self.is_setup_error(str(getattr(error, "body", ""))):
                kind = NoSuchModelError if isinstance(failure, UnknownModelError) else InputError
                message = f"{self.model}: {await self._classify(failure)}"
                raise kind(safe_message(message, secrets_of(self))) from None

    def check_key(self) -> None:
        try:
            super().check_key()
        except InputError as error:  # Nobody should fetch a key for a model that is gone.
            raise InputError(f"{error} {self.retirement()}".strip()) from None

    def retirement(self) -> str:
        """The model's shutdown date and successors, or "" if no date is known. Makes no call."""
        known = announced(self.price_list)
        has_date = any(each.get(self.model, Listing()).shutdown for each in (self._served, known))
        return advice(self.model, self._served, known) if has_date else ""

    async def close(self) -> None:
        if hasattr(self, "client"):
            await self.client.close()

    def lookup_path(self) -> str | None:
        """The path of a free request that shows whether the server is there, and perhaps the key and the model."""
        return self.models_path

    def is_setup_error(self, error: str) -> bool:
        """Whether this error of the lookup shows that the key or the model is wrong."""
        return bool(BAD_KEY.search(error.lower()))

    async def get(self, path: str, **query: object) -> httpx2.Response:
        response: httpx2.Response = await self.client.get(
            path, cast_to=httpx2.Response, options={"params": query}
        )
        return response

    async def _read_listings(self, path: str) -> None:
        response = await asyncio.wait_for(self.get(path), LOOKUP_TIMEOUT)
        self._served |= listings_in(response.json(), self.model)

    async def _classify(self, error: Exception) -> ProviderError:
        """Classify the error. For an unknown model, add its shutdown date and the nearest live models."""
        failure = from_exception(error)
        if not (isinstance(failure, UnknownModelError) and self.models_path):
            return failure
        with suppress(Exception):
            await self._read_listings(self.models_path)
        more = advice(self.model, self._served, announced(self.price_list))
        return UnknownModelError(f"{failure} {more}".strip())


def _proxy_for(url: httpx2.URL) -> str | None:
    """The proxy that the environment names. httpx would fail on an ALL_PROXY of socks://, even one not in use."""
    proxies = {} if urllib.request.proxy_bypass(url.netloc.decode()) else urllib.request.getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if proxy and proxy.startswith("socks"):
        raise InputError(
            "A SOCKS proxy can't be used. Set HTTPS_PROXY to an HTTP one, or add the host to NO_PROXY."
        )
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _tls_context() -> ssl.SSLContext:
    """The usual authorities, with those that the environment names for requests or curl."""
    name = "SSL_CERT_FILE"  # httpx reads this one itself.
    try:
        context = httpx2.create_ssl_context()
        for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
            if (path := Path(os.getenv(name, ""))).is_file():
                context.load_verify_locations(path)
    except OSError as error:
        raise InputError(
            f"{name} can't be read ({error.strerror}). Set it to a file of certificates."
        ) from None
    return context


def _keep_alive_socket(address: tuple[Any, ...]) -> socket.socket:
    connection = socket.socket(*address[:3])
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in TCP_PROBES.items():
        with suppress(AttributeError, OSError):  # Each system lacks some.
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return connection


def with_status(reply: Reply, ending: object, is_refusal: bool = False) -> Reply:
    """The reply with its status. Raises where the ending is the server's doing, and not the model's.

    `is_refusal` says that the model has declined in its own words.
    """
    status = "ok" if reply.tool_calls and ending in TOOL_CALL_ENDINGS else _status_of(ending, reply.text)
    if status == "filtered":
        is_billed = reply.usage.input or reply.usage.output
        raise blocked(f"HTTP 200: {ending}", reply.replace(status="fault") if is_billed else None)
    if status == "fault":
        raise failed_reply(reply, f"the reply ended with {ending}")
    return reply.replace(status="refused" if is_refusal else status)


def _status_of(ending: object, text: str) -> str:
    """The status for a finish reason, for which servers have many names. A whole answer is good under most."""
    name = text_of(ending.get("type") if isinstance(ending, dict) else ending).lower()
    status = next((status for status, words in ENDINGS.items() if words.search(name)), None)
    if status in ("cut_off", None) and is_json_object(text):  # A grammar may run on in white space.
        return "ok"
    return status or "fault"


def is_json_object(text: str) -> bool:
    return isinstance(json_or_text(text), dict)


def text_of(value: object) -> str:
    """The text in a string, a part or a list of parts."""
    if isinstance(value, list):
        return "".join(map(text_of, value))
    if isinstance(value, dict):
        return first_text(value, ("text", "refusal", "thinking", "summary", "content"))
    return value if isinstance(value, str) else ""


def first_text(fields: JSON, names: Sequence[str]) -> str:
    """The text of the first of these fields that holds any."""
    texts = (text_of(fields.get(name)) for name in names)
    return next(filter(None, texts), "")


def failed_reply(reply: Reply, error: object) -> Exception:
    """The failure for a 200 that holds an error or ends oddly. Its tokens are billed all the same."""
    failure = from_body(error)
    if reply.usage != Usage():
        failure.reply = reply.replace(status="fault")
    return failure


def unreadable_reply(text: str) -> TransientError:
    """The failure for a 200 that can't be read."""
    fix = ". If that lasts, check --base-url" if text.lstrip().startswith("<") else ""
    return TransientError(f"HTTP 200 without a reply: {excerpt(text) or 'blank'}{fix}", maybe_billed=True)


def count(usage: Any, *path: str) -> int | None:
    """A token count from nested JSON, or None where the server gives none that is a number."""
    for name in path:
        usage = usage.get(name) if isinstance(usage, dict) else None
    try:
        return int(usage) if int(usage) >= 0 and not isinstance(usage, bool) else None
    except (TypeError, ValueError, OverflowError):
        return None


def without_none(**fields: Any) -> JSON:
    return {name: value for name, value in fields.items() if value is not None}


def check_url(url: str) -> str:
    """The URL without a closing slash. Raises `InputError` if it is no HTTP URL."""
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.rstrip("/")
    except ValueError:
        pass
    raise InputError("The base URL is not a URL. Write it like http://localhost:8000/v1.")


def public_url(url: str) -> str:
    """The URL without the parts where people put a key."""
    parts = urlsplit(url)
    path = without_keys(parts.path.rstrip("/"))
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], path, "", ""))
