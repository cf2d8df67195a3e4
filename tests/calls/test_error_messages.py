import pytest

from harness.calls.outages import is_error_message

PROMPT = "Target page: Unix\n1. error correction\n2. overloading\n3. 404 Not Found\n4. parity error"


@pytest.mark.parametrize(
    "text",
    [
        "Error: upstream unavailable",
        "503 Service Unavailable",
        "The server is overloaded, try again later",
        "Internal Server Error",
        "An error occurred while processing your request.",
        "[ERROR] Rate limit exceeded",
        "APIConnectionError: no route",
        "<!DOCTYPE html><html><body>" + "Sorry. " * 100 + "</body></html>",
        '{"error": {"message": "No.", "code": 529}}',
    ],
)
def test_a_servers_error_is_known(text):
    assert is_error_message(text, PROMPT)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "503",
        "Hmm.",
        "<html>",
        "error correction",
        "Overloading.",
        "404 Not Found",
        "Error: parity error",
        "Error: the target is not among the links.",
        "I can't decide. Please try again later.",
        "Unix reports when a server is overloaded.",
        '{"link": "9", "error": "none fits"}',
    ],
)
def test_a_models_words_are_no_error(text):
    assert not is_error_message(text, PROMPT)
