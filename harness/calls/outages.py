"""Tells a server's error message from a model's reply, where both come with the status 200."""

import json
import re
from contextlib import suppress
from http import HTTPStatus

LONGEST_MESSAGE = 300
ERROR_FIELDS = {"error", "type", "object", "code", "status", "message", "detail", "request_id"}
HTML_PAGE = re.compile(r"<(!doctype html|html)\b.*</\w+>", re.IGNORECASE | re.DOTALL)
OWN_WORDS = re.compile(
    r"\b(I|links?|target|options?|list|choose|choice|pick|answer|close(r|st)|related|because)\b",
    re.IGNORECASE,
)
PART = r"(api|backend|engine|gateway|model|provider|proxy|request|connection|server|service|upstream)"
FAILURES = (
    *(rf"{status.value}\W+{re.escape(status.phrase)}" for status in HTTPStatus if status >= 400),
    r"(http|status|error)( error| code)?\W+[45]\d\d",
    r"\w*(error|exception)(?=[:\]]|\W*$)",
    rf"(internal|unknown|unexpected|{PART})( \w+)? error(?=\s*[.:,(\]]|$)",
    r"(\w+ )?error (has )?occurred",
    rf"{PART}( is| was| has)?( currently| temporarily| too)? "
    r"(unavailable|not available|overloaded|busy|at capacity|timed out|timeout|failed|refused|reset)",
    r"(rate limit|quota) (exceeded|reached)",
    r"(please )?(try again|retry) later",
    r"overloaded(?=\W*$)",
    r"bad gateway|too many requests|no healthy upstream|upstream connect error|something went wrong",
)
# The words must open a clause. In the middle of one, they are talk about an error.
FAILURE = re.compile(rf"(?:^|[.:,;!\[\](]\s*)(?:the |an? )?({'|'.join(FAILURES)})\b", re.IGNORECASE)


def is_error_message(text: str, prompt: str) -> bool:
    """Whether a reply that names no option reads as a server's error. Words that the prompt has don't count."""
    text = text.strip()
    if HTML_PAGE.match(text):
        return True
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json.loads(text), dict):
            return bool(fields.get("error")) and fields.keys() <= ERROR_FIELDS
    if len(text) > LONGEST_MESSAGE or OWN_WORDS.search(text):
        return False
    return any(words[1].casefold() not in prompt.casefold() for words in FAILURE.finditer(text))
