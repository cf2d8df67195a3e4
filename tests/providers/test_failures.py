import asyncio
import json
import time
from email.utils import formatdate

import pytest

from harness.providers import failures
from harness.providers.failures import (
    FatalError,
    PromptError,
    RateLimitError,
    SchemaError,
    SetupError,
    TooLongError,
    TransientError,
    UnknownModelError,
)
from harness.providers.question import Question
from harness.providers.registry import adapter_class


def body(message="", **fields):
    return {"error": {"message": message, **fields}}


@pytest.mark.parametrize(
    ("status", "content", "kind"),
    [
        (429, body(code="rate_limit_exceeded"), RateLimitError),
        (429, body(code="slow_down"), RateLimitError),
        (
            429,
            [body("You exceeded your current quota, please retry in 20s", status="RESOURCE_EXHAUSTED")],
            RateLimitError,
        ),
        (529, body(type="overloaded_error"), RateLimitError),
        (400, body("Grammar compilation rate limit exceeded for your organization"), RateLimitError),
        *[(status, "<html>", TransientError) for status in (408, 409, 500, 502, 503, 504)],
        (429, body(type="insufficient_quota"), FatalError),
        *[
            (429, body(code=code), FatalError)
            for code in (
                "credit_balance_exhausted",
                "organization_spend_limit_exceeded",
                "project_spend_limit_exceeded",
                "organization_usage_limit_exceeded",
            )
        ],
        (
            429,
            body(type="rate_limit_error", details={"error_code": "enforced_spend_limit_reached"}),
            FatalError,
        ),
        (402, body(type="billing_error"), FatalError),
        (400, body("You have reached your specified API usage limits"), FatalError),
        (400, body("Your credit balance is too low"), FatalError),
        (401, body(), SetupError),
        (400, [body("API key not valid")], SetupError),
        (404, body(code="model_not_found"), UnknownModelError),
        (400, body("The model `m` has been decommissioned"), UnknownModelError),
        (400, body("Model Not Exist"), UnknownModelError),
        (400, {"message": "The provided model identifier is invalid."}, UnknownModelError),
        (400, body("`top_k` is deprecated for this model", param="top_k"), SetupError),
        (400, body("The parameter seed is deprecated for model m"), SetupError),
        (400, body("response_format is no longer supported by this model"), SchemaError),
        (
            400,
            {"detail": [{"msg": "Extra inputs", "input": "1. Context window 2. Credit balance"}]},
            SetupError,
        ),
        (400, body(code="json_validate_failed", failed_generation="Credit balance"), failures.SampleError),
        (400, body(code="data_inspection_failed"), failures.BlockedError),
        (400, {"message": "Input is too long for requested model."}, TooLongError),
        *[(status, "", SetupError) for status in (403, 405, 501)],
        (407, "", failures.NetworkError),
        (403, body("Failed check: SAFETY_CHECK_TYPE_BIO"), failures.BlockedError),
        (402, body(code="in_flight_budget_exhausted"), RateLimitError),
        (429, body("Resource Unavailable"), TransientError),
        (400, body("Unsupported parameter: temperature"), SetupError),
        (400, body("This response_format type is unavailable now"), SchemaError),
        (400, body(code="context_length_exceeded"), TooLongError),
        (400, body(code="invalid_prompt"), failures.BlockedError),
    ],
)
def test_each_failure_has_its_kind(status, content, kind):
    assert type(failures.from_status(status, content, {})) is kind


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        ({"code": 402, "message": "No credit"}, FatalError),
        ({"code": 429}, RateLimitError),
        ({"type": "insufficient_quota"}, FatalError),
        ("aborted", TransientError),
        ("Unexpected endpoint or method.", SetupError),
        ({"code": 500, "msg": "404 NOT_FOUND"}, SetupError),
        ("Invalid API key", SetupError),
        ("model 'm' not found", UnknownModelError),
        ("Context length exceeded", TooLongError),
    ],
)
def test_an_error_inside_a_200_has_its_kind_and_says_200(content, kind):
    failure = failures.from_body(content)
    assert type(failure) is kind
    assert "HTTP 200" in str(failure)


@pytest.mark.parametrize("piece", ["<a ", "<a", "[", "model ", "flex "])
def test_a_huge_error_page_gives_a_short_message(piece):
    assert len(str(failures.from_status(500, piece * 200_000, {}))) < 5000


def test_a_gateways_error_shows_the_upstreams_words():
    content = body("Provider returned error", metadata={"raw": "top_p must be 1"})
    assert "top_p must be 1" in str(failures.from_status(400, content, {}))


def test_x_should_retry_overrides_the_status_but_not_an_empty_account():
    assert type(failures.from_status(400, body(), {"x-should-retry": "true"})) is TransientError
    assert type(failures.from_status(500, body(), {"x-should-retry": "false"})) is PromptError
    assert (
        type(failures.from_status(429, body(code="insufficient_quota"), {"x-should-retry": "true"}))
        is FatalError
    )


def test_retry_headers_are_read_in_order():
    assert failures.retry_after({"retry-after-ms": "1500", "retry-after": "9"}) == 1.5
    assert failures.retry_after({"retry-after": "9"}) == 9
    assert 90 < failures.retry_after({"retry-after": formatdate(time.time() + 100, usegmt=True)}) <= 100
    assert failures.retry_after({"retry-after": "soon"}) is None
    assert failures.from_status(400, body("Grammar compilation rate limit exceeded"), {}).wait == 60


def test_plain_exceptions():
    assert not failures.from_exception(ConnectionRefusedError()).maybe_billed
    for lost in (TimeoutError(), ConnectionResetError(), json.JSONDecodeError("", "", 0)):
        failure = failures.from_exception(lost)
        assert isinstance(failure, TransientError) and failure.maybe_billed
    assert type(failures.from_exception(KeyError("choices"))) is FatalError


@pytest.mark.parametrize("vendor", ["openai", "anthropic"])
@pytest.mark.parametrize(
    "answer", [b"", b"no HTTP\r\n\r\n", b"HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{", None]
)
def test_a_call_may_be_billed_unless_no_connection_was_made(vendor, answer, monkeypatch):
    """With None for an answer, nothing listens."""
    adapter = adapter_class(vendor)
    monkeypatch.setenv(adapter.key_variable, "dummy-key")

    async def respond(reader, writer):
        await reader.read(1 << 16)
        writer.write(answer)
        writer.close()

    async def ask():
        async with await asyncio.start_server(respond, "127.0.0.1", 0) as server:
            provider = adapter(
                "m", adapter.Options(), f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
            )
            provider.client = provider.connect()
            if answer is None:
                server.close()
            try:
                await provider.ask(Question("Hello"))
            finally:
                await provider.close()

    with pytest.raises(TransientError) as failure:
        asyncio.run(ask())
    assert failure.value.maybe_billed == (answer is not None)
