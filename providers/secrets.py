"""Keeps keys out of files and messages. Servers do echo them."""

import os
import re
from typing import Any
from urllib.parse import unquote

SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD)$", re.IGNORECASE)
SECRET_OPTION = re.compile(  # narrower, since sort_key and stop_token are settings
    r"^(key|token|authorization)$|(api|access|auth|secret|hf).?(key|token)$|(secret|password)$", re.IGNORECASE
)
KEY_SHAPE = re.compile(r"\bsk-[\w*-]{12,}|(?<=://)[^/@\s:]+:[^/@\s]+(?=@)")
SHORTEST = 8  # a dummy such as "none" or "ollama" is no secret, and may be a word in a reply


def secrets(*variables: str | None, url: str | None = None, only_these: bool = False) -> tuple[str, ...]:
    """The keys in these variables, in a base URL and, unless `only_these`, anywhere in the environment."""
    names = [
        name for name in os.environ if name in variables or (not only_these and SECRET_NAME.search(name))
    ]
    values = [os.environ[name] for name in names]
    values += [unquote(part) for part in re.findall(r"(?<=[:=])[^/@&=:]+(?=@|&|$)", url or "")]
    return tuple(sorted({v.strip() for v in values if len(v.strip()) >= SHORTEST}, key=len, reverse=True))


def without_keys(options: dict[str, Any]) -> dict[str, Any]:
    """An adapter may take a key as an option, or deep inside one."""
    return {
        name: without_keys(value) if isinstance(value, dict) else value
        for name, value in options.items()
        if not (isinstance(value, str) and SECRET_OPTION.search(name))
    }


def redact(text: str, known: tuple[str, ...]) -> str:
    for secret in known:
        text = text.replace(secret, "[key]")
    return text


def safe_message(text: str, known: tuple[str, ...] | None = None) -> str:
    """An error message without keys, whole or half masked."""
    return KEY_SHAPE.sub("[key]", redact(text, secrets() if known is None else known))
