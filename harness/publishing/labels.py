"""A label is in no hash, so it is checked against its player: the model's name, and each changed setting."""

import re
from collections.abc import Iterator

from harness.players.lookup import BASELINES
from harness.players.prompts import NAMED, Template
from harness.players.settings import label_of
from harness.providers.registry import ADAPTERS, ALIASES, vendor_of
from harness.records import Header, PlayerInfo, Probe

# The defaults that are stored, and so may be missing from a label. Frozen, as `players.settings.FORMAT_1` is.
DEFAULTS = {"answer": "number", "constrain": True}
PROVIDER_DEFAULTS: dict[str, dict[str, object]] = {
    "anthropic": {"max_tokens": 16000},
    "hf": {
        "temperature": 0.0,
        "thinking_tokens": 1024,
        "think_start": "<think>",
        "think_end": "</think>",
        "dtype": "auto",
    },
}
BASELINE_DEFAULTS = {
    "samples": 512,
    "sample_seed": 0,
    "embedding_model": "sentence-transformers/all-MiniLM-L6-v2",
    "epsilon": 0.1,
    "hops": 3,
    "threshold": 0.25,
}


def right_label(run: Header) -> str:
    """The label of the run's player. Where it may be written in several ways, the run's own label chooses."""
    player, label = run.player, run.label
    names = list(_names(player.name))
    name = next((name for name in names if f"{label}?".startswith(f"{name}?")), names[-1])
    shown = {
        key: value
        for key, value in player.settings.items()
        if not _may_be_default(player, key) or _has(label, label_of("", {key: value})[1:])
    }
    prompt = _value(label, "prompt")
    if player.system is not None:
        shown["system"] = _value(label, "system") or "FILE"
    if isinstance(run, Probe):  # It keeps none of these, since a probe asks in its own words.
        asking = ("prompt", "answer", "system", "conversation")
        shown |= {key: value for key in asking if (value := _value(label, key))}
    elif player.prompt is not None and player.prompt != _default_prompt(player):
        named = next((name for name, text in NAMED.items() if text == player.prompt), "FILE")
        shown["prompt"] = prompt if prompt and prompt not in NAMED else named
    return label_of(name, shown)


def _names(name: str) -> Iterator[str]:
    """The ways to write a player's name: its provider may have an alias, or go without saying."""
    yield name
    parts = name.split("/")
    for place, provider in enumerate(parts[:-1][:2]):
        if provider in ADAPTERS:
            before, model = parts[:place], "/".join(parts[place + 1 :])
            yield from (
                "/".join([*before, alias, model]) for alias, meant in ALIASES.items() if meant == provider
            )
            yield name
            if "/" not in model and vendor_of(model) == provider:
                yield "/".join([*before, model])
            return


def _may_be_default(player: PlayerInfo, key: str) -> bool:
    """Whether a setting may be at its default. Any of a user's own code may, since those are not on record."""
    provider = player.name.partition("/")[0]
    if player.name in BASELINES:
        defaults = BASELINE_DEFAULTS
    elif provider in ADAPTERS:
        defaults = DEFAULTS | PROVIDER_DEFAULTS.get(provider, {})
    else:
        return True
    return key in defaults and defaults[key] == player.settings[key]


def _default_prompt(player: PlayerInfo) -> str:
    return Template.named("default", player.settings.get("answer", "number")).text


def _has(label: str, setting: str) -> bool:
    return f"&{setting}&" in f"&{label.partition('?')[2]}&"


def _value(label: str, key: str) -> str | None:
    found = re.search(rf"[?&]{key}=(.*?)(?=&\w+=|\Z)", label, re.DOTALL)
    return found[1] if found else None
