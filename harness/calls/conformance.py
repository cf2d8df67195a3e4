"""The checks that every adapter must pass. They take five small real calls, and any re-asks."""

import asyncio
import threading
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from harness.calls.asking import judged, until_valid, with_instruction
from harness.calls.retry import with_retries
from harness.calls.transport import Transport
from harness.errors import InputError
from harness.providers.base import Provider
from harness.providers.failures import FatalError, ProviderError, RateLimitError, TransientError
from harness.providers.prices import Prices
from harness.providers.question import Question, numbers
from harness.providers.secrets import safe_message, secrets_of
from harness.records import Reply

AWKWARD = (
    "York",
    "York City",
    "Łódź",
    '"Weird Al" Yankovic',
    "Red meat",
    "Red Meat",
    "C:\\",
    "東京",
    "1984",
    "NaN",
)
RE_ASKS = 2
FAILURES = {429: RateLimitError, 503: TransientError, 401: FatalError}
QUESTIONS = {
    "one option": Question("There is one link.\n1. Moon\n\nWhich link do you follow?", numbers(1)),
    "numbers": Question(
        "".join(f"{n}. Page {n}\n" for n in numbers(12)) + "\nFollow the link to Page 10.", numbers(12)
    ),
    "awkward titles": Question(
        "".join(f"- {title}\n" for title in AWKWARD) + "\nFollow the link to Łódź.", AWKWARD
    ),
    "2,000 options": Question("The links are numbered from 1 to 2000. Follow link 1987.", numbers(2000)),
    "free text": Question("Name the capital of France, in one word."),
}


class Finding(NamedTuple):
    """The result of one check."""

    check: str
    passed: bool | None  # None: worth knowing, but no fault
    detail: str


async def check_provider(provider: Provider) -> AsyncIterator[Finding]:
    known = secrets_of(provider)
    replies: list[Reply] = []
    provider.check_key()
    try:
        await provider.open()
        for name, question in QUESTIONS.items():
            finding = await _answers(provider, name, question, replies)
            yield finding._replace(detail=safe_message(finding.detail, known))
    finally:
        await provider.close()
    yield _usage(replies)
    priced = replies and all(Prices(provider).stamp(reply).cost_usd is not None for reply in replies)
    yield (
        Finding("price", True, "known")
        if priced
        else Finding("price", None, "unknown: --max-cost will refuse")
    )
    yield await _errors(provider)


async def _answers(provider: Provider, name: str, question: Question, replies: list[Reply]) -> Finding:
    async def ask(asked: Question) -> Reply:
        retries = min(provider.options.retries, 3)
        reply = await with_retries(partial(Transport(provider).send, asked), retries, asyncio.sleep)
        replies.append(reply)
        return judged(asked, reply)

    try:
        if not question.options:
            reply = await ask(question)
            return Finding(name, True if reply.text.strip() else None, repr(reply.text[:60]))
        answer, tried = await until_valid(ask, with_instruction(question, provider.constraint), RE_ASKS)
    except ProviderError as error:
        return Finding(name, False if question.options else None, str(error))
    if answer is None:
        return Finding(
            name,
            False,
            f"no valid answer; the last reply was {tried[-1].reply.status}: {tried[-1].reply.text[:80]!r}",
        )
    return Finding(
        name, True, f"chose {answer!r}" + (f" after {len(tried) - 1} re-asks" if tried[1:] else "")
    )


def _usage(replies: list[Reply]) -> Finding:
    if not replies:
        return Finding("usage", False, "no reply to check")
    for usage in (reply.usage for reply in replies):
        if usage.input is None or usage.output is None:
            return Finding("usage", False, "a reply has no token counts: return Usage(input=..., output=...)")
        if usage.input == 0:
            return Finding("usage", False, "a prompt counts 0 tokens: an unknown count must be None")
        if (usage.cached_input or 0) + (usage.cache_write or 0) > usage.input:
            return Finding("usage", False, "input must include the cached tokens")
        if (usage.reasoning or 0) > usage.output:
            return Finding("usage", False, "output must include the reasoning tokens")
    return Finding(
        "usage", True, f"{sum(reply.usage.total or 0 for reply in replies):,} tokens in {len(replies)} calls"
    )


async def _errors(provider: Provider) -> Finding:
    """Point a copy of the adapter at a failing server of our own. A failure must never become a reply."""
    if provider.in_process:
        return Finding("errors", None, "not tried: the model runs in this process")
    wrong = []
    for status, expected in FAILURES.items():
        with failing_server(status) as server:
            copy = type(provider)(provider.model, provider.options, server.url)
            try:
                with suppress(InputError):
                    await copy.open()
                server.requests = 0
                await Transport(copy).send(with_instruction(QUESTIONS["one option"], copy.constraint))
                outcome: object = None
            except ProviderError as error:
                outcome = error
            finally:
                await copy.close()
        if not server.requests:
            return Finding("errors", None, "not tried: the adapter does not use self.base_url")
        if outcome is None:
            wrong.append(f"HTTP {status} became a reply: raise instead")
        elif not isinstance(outcome, expected):
            wrong.append(f"HTTP {status} must raise {expected.__name__}, or a known HTTP library's error")
        elif server.requests > 1:
            wrong.append(f"HTTP {status} was retried by the adapter: turn its retries off")
    return Finding("errors", not wrong, "; ".join(wrong) or "429, 503 and 401 are handled correctly")


@contextmanager
def failing_server(status: int) -> Iterator["_Server"]:
    with _Server(("127.0.0.1", 0), _Handler) as server:
        server.status = status
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


class _Server(ThreadingHTTPServer):
    status = requests = 0

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_port}"


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_POST(self) -> None:
        self.server.requests += 1
        self.rfile.read(int(self.headers.get("content-length", 0)))
        body = b'{"error": {"message": "a failure made by harness provider check"}}'
        self.send_response(self.server.status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_POST

    def log_message(self, *_: object) -> None:
        pass
