"""The file of --about: a TOML table for each player, with the maintainer's word on it."""

import datetime
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from harness.errors import InputError, explain
from harness.files import read_text
from harness.leaderboard.shapes import About

SPELLINGS = {"organization": "organisation"}
FORMS = {"release_date": "Write it as 2026-03-31, 2026-03 or 2026", "link": "Give an https:// address"}


def read_about(path: Path) -> dict[str, About]:
    """The descriptions in a file, by label."""
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give --about a TOML file with a table for each player.")
    try:
        tables = tomllib.loads(read_text(path))
        for key, value in tables.items():
            if not isinstance(value, dict):
                raise InputError(f'In {path}, {key} is in no table. Put a line such as ["LABEL"] above it.')
        return {label: _about(f"In {path}, [{label}]", table) for label, table in _by_label(tables)}
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f'{path} is not valid TOML ({error}). Text needs straight quotes around it, and so does a ["LABEL"].'
        ) from None


def _by_label(tables: Mapping[str, Any], before: str = "") -> Iterator[tuple[str, dict[str, Any]]]:
    """Each table with its label. To TOML, [gpt-5.1] without quotes is the table 1 inside the table gpt-5."""
    for key, table in tables.items():
        inner = {name: value for name, value in table.items() if isinstance(value, dict)}
        if not inner or len(inner) < len(table):
            yield before + key, {name: value for name, value in table.items() if name not in inner}
        yield from _by_label(inner, f"{before}{key}.")


def _about(place: str, table: Mapping[str, Any]) -> About:
    fields = {}
    for key, value in table.items():
        name = re.sub(r"[- ]", "_", key.strip().lower())
        name = SPELLINGS.get(name, name)
        if name not in About.model_fields:
            raise InputError(f"{place} has the key {key!r}. The keys are {', '.join(About.model_fields)}.")
        if name in fields:
            raise InputError(f"{place} has {name} twice. Keep one.")
        if name == "release_date" and isinstance(value, datetime.date | int):
            value = str(value)[:10]
        fields[name] = (value.strip() or None) if isinstance(value, str) else value
    try:
        return About(**fields)
    except ValidationError as error:
        name, _, problem = explain(error).partition(": ")
        raise InputError(
            f"{place} has a bad {name}, {fields[name]!r:.80}. {FORMS.get(name, problem)}."
        ) from None
