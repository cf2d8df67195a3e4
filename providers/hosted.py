"""What the adapters for HTTP APIs share: their options, their connection and reading a 200."""

import asyncio
import difflib
import json
import re
from abc import abstractmethod
from typing import Any, ClassVar
from urllib.parse import urlsplit, urlunsplit

import httpx2
from pydantic import Field

from harness.errors import InputError
from harness.providers.base import Provider, ProviderOptions
from harness.providers.failures import (
    BAD_KEY,
    ProviderError,
    SampleError,
    TransientError,
    UnknownModelError,
    UnreachableError,
    blocked,
    excerpt,
    from_body,
    from_exception,
)
from harness.providers.question import Dialect, Question
from harness.providers.secrets import safe_message, secrets_of, without_keys
from harness.records import Constraint, Reply, Usage

JSON = dict[str, Any]
LOOKUP_TIMEOUT = 10
DECODER, COMMENTS = json.JSONDecoder(strict=False), re.compile(r"\A(?:\s|:.*)*")
MISSHAPEN = (LookupError, TypeError, AttributeError, ValueError, RecursionError)
CALLED = ("tool_calls", "tool_call", "tool_use", "function_call")
ENDINGS = {  # The first that is found in a reply's ending is its status.
    "fault": re.compile(r"error|fail|abort|cancel|insufficient|time.?out"),
    "refused": re.compile(r"refus"),
    "filtered": re.compile(r"filter|safety|sensitive|prohibited|block|recitation|guardrail|spii"),
    "cut_off": re.compile(r"length|max_?(\w+_)?tokens|context_window|token_limit"),
    "ok": re.compile(r"^$|stop|^eos|^end|^complete|^finish|^normal|^none$|^null$"),
}


class HostedOptions(ProviderOptions):
    """Nothing is sent that the user did not set: each model rejects a different subset."""

    effort: str | None = Field(None, pattern="^(none|minimal|low|medium|high|xhigh|max)$")
    max_tokens: int | None = Field(None, ge=1, description="The output budget, reasoning included.")
    constrain: bool = Field(True, description="Send a schema.")


class Hosted(Provider):
    """Posts plain dicts through a vendor's SDK, whose typed methods would refuse what other servers send."""

    constraint: Constraint = "json_schema"
    path: str
    models_path: str | None = "/models"
    """Lists the server's models, for free."""
    dialect = Dialect()
    request_options: ClassVar[JSON] = {"headers": {}, "params": {}, "max_retries": 0}
    """At each call, the SDKs would copy a default for any of these that is left out."""
    client: Any

    def __init__(self, model: str, options: HostedOptions, base_url: str) -> None:
        super().__init__(model, options, check_url(base_url))
        self.constraint = "json_schema" if options.constrain else "none"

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
        return await self.send(question, self.schema(question))

    async def send(self, question: Question, schema: JSON | None) -> Reply:
        try:
            reply = self._reply_in(await self.post(self.request(question, schema)))
        except Exception as error:
            failure = await self._explained(error)
            if not (isinstance(failure, SampleError) and failure.sample):
                raise failure from None
            reply = failure.sample  # It is the model's own, so it uses up a re-ask like any other.
        return reply.but(constraint="json_schema" if schema else "none")

    def _reply_in(self, body: JSON) -> Reply:
        try:
            return self.read(body)
        except MISSHAPEN:
            raise garbled(json.dumps(body)) from None

    def addressed(self, request: JSON) -> JSON:
        """A whole URL and ready bytes spare the SDK work at each call. It must join a base that has a query."""
        url = f"{self.base_url}{self.path}"
        return {"path": self.path if "?" in url else url, "content": json.dumps(request).encode()}

    async def post(self, request: JSON) -> JSON:
        response = await self.client.post(
            **self.addressed(request), cast_to=httpx2.Response, options=self.request_options
        )
        text = response.content.decode("utf-8-sig", errors="replace")
        try:
            return self.decode(text)
        except MISSHAPEN:
            raise garbled(text) from None

    def decode(self, text: str) -> JSON:
        """The body of a 200. Gateways put comments before it to keep a line open, and an end marker after it."""
        body, _ = DECODER.raw_decode(COMMENTS.sub("", text, count=1))
        if not isinstance(body, dict):
            raise TypeError("The body is no JSON object.")
        return body

    def client_settings(self) -> JSON:
        from harness.providers.connections import Connections

        timeout = self.options.timeout
        http = Connections(self.base_url or "", timeout)
        return {"base_url": self.base_url, "max_retries": 0, "timeout": timeout, "http_client": http}

    async def open(self) -> None:
        self.client = self.connect()
        try:
            if path := self.lookup_path():
                await self._get(path)
        except Exception as error:
            if isinstance(failure := from_exception(error), UnreachableError):
                url = public_url(self.base_url or "")
                raise InputError(f"{failure} to {url}. Start the server, or check --base-url.") from None
            # Many servers lack this route, and a key may lack access to it, so only a plain verdict counts.
            if self.is_verdict(str(getattr(error, "body", ""))):
                message = f"{self.model}: {await self._explained(failure)}"
                raise InputError(safe_message(message, secrets_of(self))) from None

    async def close(self) -> None:
        if hasattr(self, "client"):
            await self.client.close()

    def lookup_path(self) -> str | None:
        """A free request that shows whether the server is there, and perhaps the key and the model."""
        return self.models_path

    def is_verdict(self, error: str) -> bool:
        return bool(BAD_KEY.search(error.lower()))

    async def _get(self, path: str) -> Any:
        async with asyncio.timeout(LOOKUP_TIMEOUT):
            return await self.client.get(path, cast_to=httpx2.Response, options=self.request_options)

    async def _explained(self, error: Exception) -> ProviderError:
        """For an unknown model, the failure names the nearest that the server lists."""
        failure = from_exception(error)
        if not (isinstance(failure, UnknownModelError) and self.models_path):
            return failure
        try:
            listed = (await self._get(self.models_path)).json()["data"]
            names = {model["id"].removeprefix("models/") for model in listed} - {self.model}
        except Exception:
            return failure
        near = difflib.get_close_matches(self.model, names, cutoff=0)
        return (
            UnknownModelError(f"{failure} The nearest names there: {', '.join(near)}.") if near else failure
        )


def ended(reply: Reply, ending: object) -> Reply:
    """The reply with its status. Raises where the ending is the server's doing, and not the model's."""
    status = "ok" if reply.tool_calls and ending in CALLED else _status_of(ending, reply.text)
    if status == "fault":
        raise spoiled(reply, f"the reply ended with {ending}")
    if status == "filtered" and not (reply.text or reply.usage.output):
        raise blocked(f"HTTP 200: {ending}", reply.but(status="fault") if reply.usage.input else None)
    return (
        reply if status == reply.status else reply.but(status="refused" if status == "filtered" else status)
    )


def _status_of(ending: object, text: str) -> str:
    """Servers have many names for a reply's ending, or give none. A whole answer is good under most."""
    name = text_of(ending.get("type") if isinstance(ending, dict) else ending).lower()
    status = next((status for status, words in ENDINGS.items() if words.search(name)), None)
    if status in ("cut_off", None) and is_json_object(text):  # A grammar may run on in white space.
        return "ok"
    return status or "fault"


def is_json_object(text: str) -> bool:
    try:
        return isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False


def text_of(value: object) -> str:
    """The text in a string, a part or a list of parts."""
    if isinstance(value, list):
        return "".join(map(text_of, value))
    if isinstance(value, dict):
        names = ("text", "refusal", "thinking", "summary", "content")
        return next((text for name in names if (text := text_of(value.get(name)))), "")
    return value if isinstance(value, str) else ""


def spoiled(reply: Reply, error: object) -> Exception:
    """The failure for a 200 that holds an error or ends oddly. Its tokens are billed all the same."""
    failure = from_body(error)
    if reply.usage != Usage():
        failure.reply = reply.but(status="fault")
    return failure


def garbled(text: str) -> TransientError:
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
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url.rstrip("/")
    except ValueError:
        pass
    raise InputError("The base URL is not a URL. Write it like http://localhost:8000/v1.")


def public_url(url: str) -> str:
    """Without the parts where people put a key."""
    parts = urlsplit(url)
    path = without_keys(parts.path.rstrip("/"))
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], path, "", ""))
