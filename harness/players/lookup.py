"""From the text of a `--model` to the classes that it names."""

import difflib
import re
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from harness.players import plugins
from harness.players.base import Player
from harness.players.llm import LLM
from harness.providers.base import Provider
from harness.providers.presets import Preset
from harness.providers.registry import ADAPTERS, ALIASES, adapter_class, vendor_of
from harness.records import InputError

BASELINES = {
    "oracle": "baselines.Oracle",
    "random": "baselines.Random",
    "betweenness": "navigators.Betweenness",
    "betweenness-unvisited": "navigators.ByBetweenness",
    "semantic": "navigators.Semantic",
    "semantic-unvisited": "navigators.BySimilarity",
    "semantic-epsilon": "navigators.SemanticEpsilon",
    "betweenness-then-semantic": "navigators.BetweennessThenSemantic",
    "semantic-fallback": "navigators.SemanticFallback",
}
IN_FILE = re.compile(r"(.+?\.py):(\w+)(?:/(.*))?")


@dataclass(frozen=True)
class Spec:
    """`label` is the model as the user wrote it, and `name` in full. Neither holds a local path."""

    label: str
    name: str
    player: type[Player] = LLM
    provider: type[Provider] | None = None
    model: str = ""
    code: tuple[str, ...] = ()
    """The revisions of a user's own classes."""
    options: dict[str, Any] = field(default_factory=dict)

    @property
    def option_names(self) -> list[str]:
        of_provider = self.provider.Options.model_fields if self.provider else {}
        return [*self.player.Options.model_fields, *of_provider, *["base_url"] * self.is_hosted]

    @property
    def is_hosted(self) -> bool:
        return self.provider is not None and not self.provider.in_process

    @property
    def preset(self) -> Preset | None:
        return getattr(self.provider, "preset", None)


def look_up(text: str) -> Spec:
    model, _, query = text.strip().partition("?")
    return replace(_find(model), options=key_values([unquote(pair) for pair in query.split("&") if pair]))


def key_values(pairs: list[str]) -> dict[str, Any]:
    for pair in pairs:
        if "=" not in pair:
            raise InputError(f"The option {pair!r} has no value. Write it as KEY=VALUE.")
    return {key.strip().replace("-", "_"): value for key, _, value in (pair.partition("=") for pair in pairs)}


def _find(text: str) -> Spec:
    if text in BASELINES:
        module, _, name = BASELINES[text].partition(".")
        return Spec(text, text, getattr(import_module(f"harness.players.{module}"), name))
    if match := IN_FILE.fullmatch(text):
        return _plugin(
            plugins.from_file(match[1], match[2]), f"{Path(match[1]).name}:{match[2]}", match[3] or ""
        )

    head, slash, model = text.partition("/")
    provider = ALIASES.get(head, head)
    if provider not in ADAPTERS and (point := plugins.entry_points().get(head)):
        return _plugin(plugins.from_entry_point(point), head, model)
    if not slash and (vendor := vendor_of(text)):
        return Spec(text, f"{vendor}/{text}", provider=adapter_class(vendor), model=text)
    if provider not in ADAPTERS:
        raise _unknown(text, head)
    if not model:
        raise InputError(f"{head} is a provider. Add the model: --model {head}/MODEL.")
    shown = _without_path(model, provider)
    return Spec(f"{head}/{shown}", f"{provider}/{shown}", provider=adapter_class(provider), model=model)


def _plugin(plugin: plugins.Plugin, name: str, model: str) -> Spec:
    if issubclass(plugin.kind, Provider):
        name = f"{name}/{_without_path(model)}".rstrip("/")
        return Spec(name, name, provider=plugin.kind, model=model, code=(plugin.revision,))
    if not model:
        return Spec(name, name, plugin.kind, code=(plugin.revision,))
    inner = _find(model)
    if inner.provider is None:
        raise InputError(
            f"{model} is a player, and {name} can only ask a model. Name one, such as gpt-5-mini."
        )
    code = (plugin.revision, *inner.code)
    return replace(
        inner, label=f"{name}/{inner.label}", name=f"{name}/{inner.name}", player=plugin.kind, code=code
    )


def _without_path(model: str, provider: str = "") -> str:
    path = Path(model).expanduser()
    return path.resolve().name if provider == "hf" and path.is_dir() else model


def _unknown(text: str, head: str) -> InputError:
    close = difflib.get_close_matches(head, [*BASELINES, *ADAPTERS, *plugins.entry_points()], 1, 0.6)
    guess = f" Did you mean {close[0]}?" if close else ""
    return InputError(
        f"Unknown model {text!r}.{guess} Write PROVIDER/MODEL (see `harness provider list`), "
        "hf/REPO for a local model, or a baseline such as oracle."
    )
