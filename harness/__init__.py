"""Measure how well LLMs plan, by racing them across Wikipedia's links.

`__all__` is the public API. Everything else may change.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from harness.analysis.tables import compare, load
    from harness.api import decide, puzzles, run
    from harness.engine.summary import Result, Summary
    from harness.errors import InputError
    from harness.players.base import BACK, Player, Turn
    from harness.providers.base import Provider
    from harness.providers.failures import FatalError, RateLimitError, TransientError
    from harness.providers.local.memory import from_transformers
    from harness.providers.question import Question
    from harness.records import Reply, Usage

__all__ = [
    "BACK",
    "FatalError",
    "InputError",
    "Player",
    "Provider",
    "Question",
    "RateLimitError",
    "Reply",
    "Result",
    "Summary",
    "TransientError",
    "Turn",
    "Usage",
    "compare",
    "decide",
    "from_transformers",
    "load",
    "puzzles",
    "run",
]

_HOMES = (
    "errors",
    "records",
    "providers.failures",
    "providers.base",
    "players.base",
    "api",
    "analysis.tables",
    "providers.local.memory",
)


def __getattr__(name: str) -> object:
    """Import on first use, from the lightest module up."""
    if name in __all__:
        for home in _HOMES:
            if found := getattr(import_module(f"harness.{home}"), name, None):
                return found
    raise AttributeError(f"module 'harness' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
