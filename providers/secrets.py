"""Keeps keys out of files, names and messages. Servers do echo them."""

import base64
import json
import os
import re
from typing import Any
from urllib.parse import unquote

from harness.providers.base import Provider

HIDDEN = "[key]"
SECRET_VARIABLE = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|TOKEN_BEDROCK)$", re.IGNORECASE)
SECRET_OPTION = re.compile(  # narrower, since sort_key and stop_token are settings
    r"^(key|token|authorization)$|(api|access|auth|secret|hf).?(key|token)$|(secret|password)$", re.IGNORECASE
)
# These names hold a key only where the value looks like one. Hiding a setting would move its run's hash.
PERHAPS_SECRET = re.compile(
    r"^(key|token|sig|code)$|(subscription|private|virtual|master|license|functions|account|app).?key$"
    r"|(session|security|bearer|refresh|ad).?token$|(auth|authorization|cookie|credentials?|signature)$",
    re.IGNORECASE,
)
LIKE_A_KEY = re.compile(r"[A-Za-z0-9]{16}|[0-9a-f]{4}-[0-9a-f]{12}|^(Bearer|Basic) \S")
KEY_PREFIX = re.compile(r"(sk-|gsk_|xai-|hf_|AIza|AKIA|ya29\.)")
WORD = re.compile(r"[\w.-]{20,}")
LOGIN = re.compile(r"(?<=://)[^/@\s]+(?=@)")
BEARER = re.compile(r"(?<=\bBearer )(?=[\w.~+/=-]{0,40}\d)[\w.~+/=-]{8,}")
IN_QUERY = re.compile(r"(?<=[?&])([\w-]+)=([^\s&\"']+)")
IN_HEADER = re.compile(r"(?<![\w-])([\w-]+): ?((?:Bearer |Basic )?[^\s;,\"']+)")
MASKED = re.compile(r"\bsk-[\w*-]{12,}")
SHORTEST = 8  # a dummy such as "none" or "ollama" is no secret, and may be a word in a reply


def secrets_of(provider: Provider, surely_keys: bool = False) -> tuple[str, ...]:
    """The keys that a provider was given by any route, and those in the environment.

    With `surely_keys`, none of the environment that may be a plain word, and so a part of an answer.
    """
    found = [os.getenv(provider.key_variable or "", "")]
    without_keys(dict(provider.options), found)
    url = provider.base_url or ""
    _text_without_keys(f"{url} {provider.model}", found)
    found += re.findall(r"(?<==)[^&]+", url.partition("?")[2])
    for name, value in os.environ.items():
        if name.endswith("_CUSTOM_HEADERS"):  # The SDKs send these.
            found += [word for word in value.split() if LIKE_A_KEY.search(word)]
    return _longest_first(found + (_surely_keys(_in_environment()) if surely_keys else _in_environment()))


def without_keys(value: Any, found: list[str] | None = None, in_list: bool = False) -> Any:
    """Options as they may be stored, however deep a key lies in them. `found` gets what was taken out."""
    found = [] if found is None else found
    if isinstance(value, str):
        return _text_without_keys(value, found)
    if isinstance(value, list | tuple):
        if len(value) == 2 and _is_header_with_key(*value):
            found.append(value[1])
            return [value[0], HIDDEN]
        return [without_keys(inner, found, in_list=True) for inner in value]
    if not isinstance(value, dict):
        return value
    kept = {}
    for name, inner in value.items():
        called = value.get("name", value.get("key")) if name == "value" else name
        # Format 1 left out every such name outside a list, whatever text it held.
        by_name_alone = not in_list and isinstance(inner, str) and SECRET_OPTION.search(str(name))
        singular = str(name).removesuffix("s")
        if _is_key(called, inner) or by_name_alone:
            found.append(inner)
        elif isinstance(inner, list) and inner and all(_is_key(singular, item) for item in inner):
            found += inner
        else:
            kept[name] = without_keys(inner, found, in_list)
    return kept


def redact(text: str, known: tuple[str, ...]) -> str:
    for secret in known:
        text = text.replace(secret, HIDDEN)
    return text


def safe_message(text: str, known: tuple[str, ...] | None = None) -> str:
    """An error message without keys, whole or half masked."""
    text = redact(text, _longest_first(_in_environment()) if known is None else known)
    return MASKED.sub(HIDDEN, redact(text, _longest_first(_keys_in(text))))


def keys_in_prose(text: str, known: tuple[str, ...] | None = None) -> tuple[str, ...]:
    """The keys in a prompt or a reply: what looks like one, and the `known` ones or else the environment's."""
    known = tuple(_surely_keys(_in_environment())) if known is None else known
    return _longest_first([*(key for key in known if key in text), *_surely_keys(_keys_in(text))])


def _surely_keys(candidates: list[str]) -> list[str]:
    return [each for each in candidates if re.fullmatch(r"(?=.*\d)[\w.~+/=:-]{16,}", each.rpartition(" ")[2])]


def _is_key(name: object, value: object) -> bool:
    if not (isinstance(name, str) and isinstance(value, str)):
        return False
    if PERHAPS_SECRET.search(name):
        return bool(LIKE_A_KEY.search(value))
    return bool(SECRET_OPTION.search(name))


def _is_header_with_key(name: Any, value: Any) -> bool:
    """Whether a name and a value are a header that holds a key. Plain words may follow "secret:" too."""
    return _is_key(name, value) and len(value) >= SHORTEST and not value.rstrip(".!?").isalpha()


def _text_without_keys(text: str, found: list[str]) -> str:
    if text.startswith(("{", "[")):
        try:
            inside: list[str] = []
            cleaned = without_keys(json.loads(text), inside, in_list=True)
        except (ValueError, RecursionError):
            pass
        else:
            found += inside
            return json.dumps(cleaned) if inside else text
    keys = _keys_in(text)
    keys += [key for key in _in_environment(SECRET_OPTION) if key in text and LIKE_A_KEY.search(key)]
    found += keys
    for login in LOGIN.findall(text):
        found += [login.rpartition(":")[2], base64.b64encode(unquote(login).encode()).decode()]
    return redact(
        LOGIN.sub(lambda login: HIDDEN if login[0] in keys else login[0], text), _longest_first(keys)
    )


def _keys_in(text: str) -> list[str]:
    """The keys in a text that show by their place in a URL or a header, or by how they start."""
    return [
        *(login for login in LOGIN.findall(text) if ":" in login or LIKE_A_KEY.search(login)),
        *BEARER.findall(text),
        *(value for name, value in IN_QUERY.findall(text) if _is_key(name, value)),
        *(value for name, value in IN_HEADER.findall(text) if _is_header_with_key(name, value)),
        *(word for word in WORD.findall(text) if KEY_PREFIX.match(word) and LIKE_A_KEY.search(word)),
    ]


def _in_environment(names: re.Pattern[str] = SECRET_VARIABLE) -> list[str]:
    return [value.strip() for name, value in os.environ.items() if names.search(name)]


def _longest_first(keys: list[str]) -> tuple[str, ...]:
    """The keys in each form in which a server may echo them, longest first."""
    forms = {form for key in keys for form in (key.strip(), unquote(key), *key.split()[-1:])}
    return tuple(sorted((form for form in forms if len(form) >= SHORTEST), key=len, reverse=True))
