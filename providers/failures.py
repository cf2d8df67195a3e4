"""The failures of a call, classified by what to do next. None of them is ever a lost game."""

import http.client
import json
import math
import re
import time
import traceback
import urllib.error
from collections.abc import Iterator, Mapping
from email.utils import parsedate_to_datetime
from pathlib import Path
from typing import Any

import httpx2

from harness.records import Reply


class ProviderError(Exception):
    """A call brought no usable reply.

    `wait` is how long the server wants to be left alone, in seconds. `reply` is a spoiled reply that was
    billed, and `maybe_billed` says that one may have been lost on the way.
    """

    def __init__(
        self, message: str, wait: float | None = None, maybe_billed: bool = False, reply: Reply | None = None
    ) -> None:
        super().__init__(message)
        self.wait, self.maybe_billed, self.reply = wait, maybe_billed, reply


class TransientError(ProviderError):
    """A failure that may pass: try again."""


class UnreachableError(TransientError):
    """No connection was made, so nothing was billed."""


class RateLimitError(TransientError):
    """A rate limit: try again, with fewer calls at once."""


class SampleError(TransientError):
    """The server threw away what the model wrote, and says so with an error. `sample` stands for that reply."""

    def __init__(self, message: str, sample: Reply | None = None) -> None:
        super().__init__(message, maybe_billed=True)
        self.sample = sample


class PromptError(ProviderError):
    """This prompt can't be answered, though others can. Its game stays pending."""


class TooLongError(PromptError):
    """The prompt does not fit the model's context."""


class BlockedError(PromptError):
    """The vendor's filter won't take this prompt."""


class FatalError(ProviderError):
    """No call can succeed until the user acts. The run stops."""


class SetupError(FatalError):
    """The key, the model's name or an option is wrong."""


class UnknownModelError(SetupError):
    """The server has no such model, or has it no longer."""


class NetworkError(SetupError):
    """A proxy or a certificate keeps every call from the server."""


class SchemaError(SetupError):
    """The server rejects the schema, or schemas as such."""


USER_MODULE = "harness_plugin_"  # starts the name under which a user's file is loaded
GRAMMAR_WAIT = 60.0
NO_CREDIT = re.compile(
    r"insufficient.(quota|balance|credit)|credit.balance|(spend|usage)_limit_(exceeded|reached)"
    r"|specified (workspace )?api usage limits|billing_error|billing_hard_limit|exceeded_current_quota"
)
BAD_KEY = re.compile(r"api.key.(not valid|invalid)|(invalid|incorrect).(x-)?api.key|authentication_error")
NO_MODEL = re.compile(
    r"model_(not_found|decommissioned)|(not a valid|unknown|invalid|no such) model|model identifier is invalid"
    r"|\bmodel:? (\S+ )?(is |was |does )?not (found|exist)"
)
RETIRED = re.compile(r"decommissioned|deprecated|retired|no longer (available|supported)|end of (its )?life")
OPTION = re.compile(
    r"parameter|argument|\bfield|\"param\": \"(?!model)|temperature|top_p|max_\w*tokens|effort|thinking|_format"
)
NO_ROUTE = re.compile(r"unexpected endpoint|(unknown|invalid|unrecognized) (request )?url|404.not.found")
NO_CAPACITY = re.compile(r"resource.unavailable|\bflex\b.{0,80}(capacity|resources)")
BAD_SAMPLE = re.compile(r"(json_validate|tool_use|output_parse)_failed")
TOO_LONG = re.compile(
    r"context.(length|window|size)|(prompt|input) is too long|maximum (context|prompt|model)|too many tokens"
    r"|input token count|model token limit"
)
BLOCKED = re.compile(
    r"invalid_prompt|content.(policy|filter|management)|flagged|exists risk|data_inspection_failed"
    r"|(prohibited|inappropriate|sensitive).content|safety.(check|system|filter)|usage.(guidelines|polic)"
    r"|(bio|cyber)_policy"
)
SCHEMA = re.compile(r"schema|response.format|text\.format|output.format|config\.format|grammar|structured")
TOOLS = re.compile(r"\btools\b|tool.(choice|use|call)|function.call")
ECHOED_FIELDS = ("failed_generation", "flagged_input", "input")  # They may hold a title or a reply.
LONGEST_ERROR = 4000  # characters of an error that are read
# These three are searched for in the class names of an exception and of its causes.
NEVER_SENT = re.compile(r"ConnectError|ConnectTimeout|ConnectionRefused|gaierror|ClientHttpProxyError")
NEVER_SENT_BY_AIOHTTP = re.compile(r"ClientConnectorError|ConnectionTimeoutError")
LOST = re.compile(r"Timeout|Connection|TransportError|URLError|Chunked|Payload|HttpProcessing")
RETRYABLE = (408, 409, 424, 425, 429, 498, 499)
# For errors that come inside a 200, and so have no status of their own.
STATUSES = {
    "rate_limit_exceeded": 429,
    "rate_limit_error": 429,
    "slow_down": 429,
    "invalid_prompt": 400,
    "invalid_request_error": 400,
    "invalid_api_key": 401,
    "authentication_error": 401,
    "permission_error": 403,
    "model_not_found": 404,
    "not_found_error": 404,
    "request_too_large": 413,
    "throttlingException": 429,
    "validationException": 400,
}


def from_status(status: int, body: object, headers: Mapping[str, str], sent_as: int = 0) -> ProviderError:
    """Classify an HTTP error. Vendors disagree about statuses, so the body comes first.

    `sent_as` is the real status of an error that only stands for `status`.
    """
    text, message = _searchable(body), f"HTTP {sent_as or status}: {_message(body)}"
    should_retry, wait = headers.get("x-should-retry"), retry_after(headers)

    if status == 402 and (wait is not None or "in_flight" in text):  # The calls in flight hold the credit.
        return RateLimitError(message, wait)
    if status == 402 or (status < 500 and NO_CREDIT.search(text)):
        return FatalError(f"The account is out of credit ({message}). Add credit or raise its limit.")
    if "grammar compilation rate limit" in text:
        return RateLimitError(message, GRAMMAR_WAIT if wait is None else wait)
    if BAD_SAMPLE.search(text):
        return SampleError(message, _sample(body))
    if status in (429, 498) and NO_CAPACITY.search(text):  # Fewer calls at once would not help.
        return TransientError(f"{message}. The service tier is full; a run can go on in another", wait)
    is_retryable = status in RETRYABLE or (status >= 500 and status not in (501, 505))
    if should_retry == "true" or (is_retryable and should_retry != "false"):
        if status in (429, 529):
            return RateLimitError(message, wait)
        return TransientError(message, wait, maybe_billed=status in (408, 499, 504, 524))
    if is_retryable:
        return PromptError(f"{message} (the server says not to try again)")
    if status == 413 or TOO_LONG.search(text):
        # A bare 413 is some proxy's limit, and says nothing of the model.
        kind = TooLongError if TOO_LONG.search(text) else PromptError
        return kind(f"The prompt is too long ({message}). Lower --max-links or max_tokens.")
    if status != 401 and BLOCKED.search(text):
        return blocked(message)
    return _setup_error(status, text, message)


def blocked(message: str, billed: Reply | None = None) -> BlockedError:
    cause = f"The provider's filter blocks this prompt ({message}). --count-blocked counts its game as lost."
    return BlockedError(cause, reply=billed)


def _setup_error(status: int, text: str, message: str) -> SetupError:
    if status < 400:
        return SetupError(f"The server redirects elsewhere (HTTP {status}). Give its real --base-url.")
    if status == 407:
        # A whole URL would lose its login when keys are taken out of the message.
        return NetworkError(
            f"The proxy wants a login ({message}). Put USER:PASSWORD@ before the host in HTTPS_PROXY."
        )
    if status in (401, 403) or BAD_KEY.search(text):
        return SetupError(f"The key was refused ({message}). Check the key, and its access to the model.")
    if "can handle the requested parameters" in text:  # OpenRouter's 404
        return SchemaError(f"No upstream takes this request ({message}). Check the options that -o sets.")
    if status in (405, 501, 505) or NO_ROUTE.search(text):
        return SetupError(f"The server has no such route ({message}). Check --base-url (most end in /v1).")
    is_retired = RETIRED.search(text) and "model" in text and not OPTION.search(text)
    if status in (404, 410) or NO_MODEL.search(text) or is_retired:
        return UnknownModelError(
            f"The model is unknown or retired ({message}). Check --model and --base-url (most end in /v1)."
        )
    if TOOLS.search(text):
        return SetupError(f"The tools were rejected ({message}). Turn them on in the server, or go without.")
    if SCHEMA.search(text):
        return SchemaError(f"The schema was rejected ({message}). Add -o constrain=false to go without one.")
    return SetupError(f"The request was rejected ({message}). Check the options that -o sets.")


def from_body(error: object) -> ProviderError:
    """Classify an error that came with HTTP 200. An unknown one is taken to be transient."""
    fields = error if isinstance(error, dict) else {}
    text = _searchable(error)
    code = str(fields.get("code") or fields.get("status"))
    if NO_ROUTE.search(text):
        status = 404
    elif re.fullmatch(r"[45]\d\d", code):
        status = int(code)
    else:
        permanent = (NO_CREDIT, BAD_KEY, NO_MODEL, TOO_LONG, BLOCKED)
        guess = 400 if any(words.search(text) for words in permanent) else 500
        status = STATUSES.get(code) or STATUSES.get(str(fields.get("type"))) or guess
    failure = from_status(status, {"error": error}, {}, sent_as=200)
    failure.maybe_billed |= status >= 500  # it may have come halfway through the reply
    return failure


def from_exception(error: BaseException) -> ProviderError:
    """Classify what an SDK, httpx, aiohttp, requests or urllib raises, so that an adapter need not."""
    if isinstance(error, ProviderError):
        return error
    if isinstance(error, urllib.error.HTTPError):
        headers = {name.lower(): value for name, value in error.headers.items()}
        return from_status(error.code, json_or_text(error.read().decode(errors="replace")), headers)
    # aiohttp also gives the status 400 to a response that it can't parse, and then names a cause.
    status = getattr(error, "status", 0) if hasattr(error, "request_info") else 0
    if status >= 300 and not error.__cause__:
        return from_status(status, getattr(error, "message", ""), getattr(error, "headers", None) or {})
    response: Any = getattr(error, "response", None)
    if isinstance(getattr(response, "status_code", None), int):
        body = getattr(error, "body", None) or json_or_text(_text(response))
        if response.status_code == 200:
            return from_body(error_in(body))
        return from_status(response.status_code, body, response.headers)
    return _without_response(error)


def _without_response(error: BaseException) -> ProviderError:
    """Classify an exception by the class names of itself and its causes, so that no client need be imported."""
    chain = list(_causes(error))
    names = " ".join(kind.__name__ for cause in chain for kind in type(cause).__mro__)
    detail = excerpt(str(getattr(chain[-1], "message", chain[-1]))) or type(chain[-1]).__name__
    if any(getattr(cause, "status", None) == 407 for cause in chain):
        return _setup_error(407, "", "HTTP 407")
    if "SSLCertVerificationError" in names:
        return NetworkError(
            f"The server's certificate is not trusted ({detail}). "
            "Set SSL_CERT_FILE to a file with the certificate of the authority that signed it."
        )
    # The SDKs call any failure of an aiohttp connection a failure to connect, even if the request went out.
    never_sent = NEVER_SENT_BY_AIOHTTP if "ClientConnectionError" in names else NEVER_SENT
    if never_sent.search(names):
        return UnreachableError(f"No connection ({detail})")
    if "SocketTimeoutError" in names:
        detail = "the server was silent for too long; -o timeout sets that"
    if LOST.search(names) or isinstance(
        error, json.JSONDecodeError | http.client.HTTPException | httpx2.RequestError
    ):
        return TransientError(f"The reply was lost ({detail})", maybe_billed=True)
    if re.search(r"BotoCoreError|GoogleAuthError", names):
        return SetupError(f"The cloud's login has failed ({detail}). Log in again.")
    return FatalError(f"The adapter raised {describe(error) or repr(error)}", maybe_billed=True)


def describe(error: BaseException) -> str | None:
    """The error with its file and line, if it came through a user's own file."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_globals.get("__name__", "").startswith(USER_MODULE):
            return f"{type(error).__name__} at {Path(frame.f_code.co_filename).name}, line {line}: {error}"
    return None


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds, from `retry-after-ms`, or `retry-after` as seconds or as a date."""
    for name, scale in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        try:
            seconds = float(headers.get(name, "")) * scale
        except ValueError:
            continue
        if not math.isnan(seconds):
            return max(0.0, seconds)
    try:
        return max(0.0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    except ValueError:
        return None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        reason = getattr(error, "reason", None)
        error = error.__cause__ or (reason if isinstance(reason, BaseException) else None)


def _text(response: Any) -> str:
    try:
        return str(response.text)
    except (AttributeError, RuntimeError):  # a stream that was never read
        return ""


def json_or_text(text: str) -> object:
    """The value that the text holds as JSON, or else the text itself."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text


def error_in(body: object) -> object:
    """The error in a body, which may or may not wrap it in `{"error": ...}`."""
    return body.get("error", body) if isinstance(body, dict) else body


def _searchable(body: object) -> str:
    """The text of an error in lower case, without what it echoes of the request or the reply."""
    text = body if isinstance(body, str) else json.dumps(_without_echoes(body), default=str)
    return text[:LONGEST_ERROR].lower()


def _without_echoes(body: object, depth: int = 8) -> object:
    if not depth and isinstance(body, dict | list):
        return None
    if isinstance(body, dict):
        return {k: _without_echoes(v, depth - 1) for k, v in body.items() if k not in ECHOED_FIELDS}
    if isinstance(body, list):
        return [_without_echoes(inner, depth - 1) for inner in body]
    return body


def _sample(body: object) -> Reply:
    """The model's reply, from an error that rejects it."""
    fields = error_in(body)
    text = str(fields.get("failed_generation") or "") if isinstance(fields, dict) else ""
    if "max completion tokens reached" in text:
        return Reply(text="", status="cut_off")
    return Reply(text=text, status="ok" if text.strip() else "invalid")


def _message(body: object) -> str:
    """The innermost message in the body of an error."""
    upstream = ""
    while isinstance(body, dict | list) and body:
        # OpenRouter puts the cause in `metadata`.
        if isinstance(body, dict) and isinstance(body.get("metadata"), dict):
            upstream = body["metadata"].get("raw") or ""
        names = ("error", "message", "detail", "msg")
        inner = body[0] if isinstance(body, list) else next(filter(None, map(body.get, names)), None)
        if not inner:
            break
        body = inner
    return excerpt(f"{body}: {upstream}" if upstream else str(body)).rstrip(".") or "no message"


def excerpt(text: str) -> str:
    """The start of a server's text, on one line and without markup. No word is cut, since half a key would show."""
    words = re.sub(r"</?\w[^<>]*>", " ", text[:LONGEST_ERROR]).split()
    return " ".join(words[:-1] if len(text) > LONGEST_ERROR else words)
