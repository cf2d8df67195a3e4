"""Mistakes that a user can fix, and how they are worded."""

import importlib.util
from collections.abc import Iterable

from pydantic import ValidationError

MOST_NAMED = 8  # in one message


class InputError(Exception):
    """A mistake that the user can fix. The message names the cause and the fix."""


class DamagedRecordError(InputError):
    """Stored JSON that does not have its shape."""


class VerificationError(Exception):
    """A stored record that contradicts the graph, the rules or another record."""


def require(extra: str, *modules: str) -> None:
    """Refuse, with the command that installs it, if an optional dependency is missing."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise InputError(f"This needs {module}. In the harness's folder, run: pip install '.[{extra}]'")


def some_of(names: Iterable[str]) -> str:
    """The first few in order, and how many more there are."""
    names = sorted(names)
    rest = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def explain(error: ValidationError) -> str:
    """The first problem, on one line."""
    problem = error.errors()[0]
    field = ".".join(str(part) for part in problem["loc"])
    message = problem["msg"].removeprefix("Value error, ")
    return f"{field}: {message}" if field else message


def bad_flag(error: ValidationError) -> InputError:
    """The error for a record whose fields are a command's flags."""
    name, _, problem = explain(error).partition(": ")
    other = ", or all" if name == "max_links" else ""
    return InputError(f"Bad {flag_of(name)}: {problem}{other}.")


def flag_of(field: str) -> str:
    return "--" + field.partition(".")[0].replace("_", "-")
