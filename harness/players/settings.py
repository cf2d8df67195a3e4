"""The options of a player and its provider, as they are stored, hashed and shown in its label."""

import inspect
import json
from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from pydantic import ValidationError

from harness.errors import InputError, explain
from harness.providers.base import Options
from harness.providers.failures import json_or_text
from harness.providers.secrets import without_keys

Kind = TypeVar("Kind", bound=Options)

# The options of ours that format 1 stored even at their default, by the class that declares them. This table is
# frozen: any other option of ours is stored only where it was changed, so a new one leaves every hash alone.
FORMAT_1 = {
    "LLMOptions": {"answer"},
    "HostedOptions": {"constrain"},
    "AnthropicOptions": {"max_tokens"},
    "LocalOptions": {"temperature", "thinking_tokens", "think_start", "think_end", "dtype"},
    "BetweennessOptions": {"samples", "sample_seed"},
    "SemanticOptions": {"embedding_model"},
    "SemanticEpsilon.Options": {"epsilon"},
    "BetweennessThenSemantic.Options": {"hops"},
    "SemanticFallback.Options": {"threshold"},
}


def options_of(kind: type[Kind], values: Mapping[str, Any], label: str) -> Kind:
    """Make options of this class from those of the values that it has a field for."""
    try:
        return kind(**{key: _parsed(value) for key, value in values.items() if key in kind.model_fields})
    except ValidationError as error:
        raise InputError(f"Bad option for {label}: {explain(error)}.") from None


def settings_of(chosen: Sequence[Options]) -> tuple[dict[str, Any], dict[str, Any]]:
    """What is stored, and the part of that which is not at its default."""
    stored, changed = {}, {}
    for options in chosen:
        kind = type(options)
        for name, value in options.model_dump(mode="json", exclude_none=True).items():
            field = kind.model_fields.get(name)
            if field and getattr(options, name) != field.get_default(call_default_factory=True):
                stored[name] = changed[name] = value
            elif _is_always_stored(kind, name):
                stored[name] = value
    return without_keys(stored), without_keys(changed)


def label_of(name: str, changed: Mapping[str, Any]) -> str:
    query = "&".join(f"{key}={_spelled(value)}" for key, value in sorted(changed.items()))
    return f"{name}?{query}".rstrip("?")


def _is_always_stored(kind: type[Options], name: str) -> bool:
    """Whether an option is stored at its default. A user's own are: an edit to their class is a new run anyway."""
    owner = next((base for base in kind.__mro__ if name in inspect.get_annotations(base)), kind)
    return not owner.__module__.startswith("harness.") or name in FORMAT_1.get(owner.__qualname__, ())


def _parsed(value: Any) -> Any:
    """The object or list that a text holds as JSON. Pydantic itself reads only numbers and booleans from text."""
    return json_or_text(value) if isinstance(value, str) and value.startswith(("{", "[")) else value


def _spelled(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
