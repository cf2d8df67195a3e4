"""From a `--model`, or an object that is given in its place, to the code that it names."""

import difflib
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from urllib.parse import unquote

from harness.errors import InputError
from harness.players import plugins
from harness.players.base import Player
from harness.players.llm import LLM
from harness.providers.base import Provider
from harness.providers.presets import Preset
from harness.providers.registry import ADAPTERS, ALIASES, adapter_class, vendor_of

BASELINES = {
    "oracle": "baselines:Oracle",
    "random": "baselines:Random",
    "map-search": "baselines:MapSearch",
    "betweenness": "navigators:Betweenness",
    "betweenness-unvisited": "navigators:ByBetweenness",
    "semantic": "navigators:Semantic",
    "semantic-unvisited": "navigators:BySimilarity",
    "semantic-epsilon": "navigators:SemanticEpsilon",
    "betweenness-then-semantic": "navigators:BetweennessThenSemantic",
    "semantic-fallback": "navigators:SemanticFallback",
}
ModelName = str | type[Player] | Player | type[Provider] | Provider
IN_FILE = re.compile(r"(.+?\.py):(\w+)(?:/(.*))?")


@dataclass(frozen=True)
class Named:
    """What a `--model` names: a player, and the provider that it asks.

    `label` is the model as the user wrote it, and `name` in full. Neither holds a local path.
    """

    label: str
    name: str
    player: type[Player] | Player = LLM
    provider: type[Provider] | Provider | None = None
    model: str = ""
    code: tuple[str, ...] = ()
    """The revisions of a user's own classes."""
    options: dict[str, Any] = field(default_factory=dict)
    typed: str = ""
    """What names it again from any folder. Empty for an object."""

    @property
    def option_names(self) -> list[str]:
        classes = [part for part in (self.player, self.provider) if isinstance(part, type)]
        names = [name for kind in classes for name in kind.Options.model_fields]
        if self.is_hosted:
            names.append("base_url")
        if self.code and not self.provider:
            names.append("timeout")
        return names

    @property
    def has_instance(self) -> bool:
        return isinstance(self.player, Player) or isinstance(self.provider, Provider)

    @property
    def is_hosted(self) -> bool:
        """Whether it can be given a server."""
        return isinstance(self.provider, type) and not self.provider.in_process

    @property
    def preset(self) -> Preset | None:
        return getattr(self.provider, "preset", None)


def look_up(model: ModelName, asks: ModelName | None = None, revision: str | None = None) -> Named:
    """Find the code for a model.

    `asks` is the model of a player that is an object, and `revision` stands for an object's fingerprint.
    """
    if isinstance(model, str):
        text, _, query = model.strip().partition("?")
        options = key_values([unquote(pair) for pair in query.split("&") if pair])
        return replace(_find(text), options=options, typed=relative_to(Path.cwd(), text))
    plugin = plugins.from_object(model, revision)
    return _of_plugin(plugin, model.model if isinstance(model, Provider) else "", asks, revision)


def relative_to(folder: Path, model: str) -> str:
    """A `--model`, with the path of its file or its weights taken to start from `folder`."""
    if model.startswith("hf/") and (folder / model[3:].partition("?")[0]).is_dir():
        return f"hf/{folder / model[3:]}"
    if plugin := IN_FILE.match(model.partition("?")[0]):
        return f"{folder / Path(plugin[1]).expanduser()}{model[plugin.end(1) :]}"
    return model


def key_values(pairs: list[str]) -> dict[str, Any]:
    options = {}
    for pair in pairs:
        if "=" not in pair:
            raise InputError(f"The option {pair!r} has no value. Write it as KEY=VALUE.")
        key, _, value = pair.partition("=")
        options[key.strip().replace("-", "_")] = value
    return options


def _find(text: str) -> Named:
    if text in BASELINES:
        return Named(text, text, resolve_name(f"harness.players.{BASELINES[text]}"))
    if match := IN_FILE.fullmatch(text):
        return _of_plugin(plugins.from_file(match[1], match[2]), match[3] or "", match[3] or None)

    head, slash, model = text.partition("/")
    provider = ALIASES.get(head, head)
    if provider not in ADAPTERS and (point := plugins.entry_points().get(head)):
        return _of_plugin(plugins.from_entry_point(point), model, model or None)
    if not slash and (vendor := vendor_of(text)):
        return Named(text, f"{vendor}/{text}", provider=adapter_class(vendor), model=text)
    if provider not in ADAPTERS:
        raise _unknown(text, head)
    if not model:
        raise InputError(f"{head} is a provider. Add the model: --model {head}/MODEL.")
    shown = _without_path(model, provider)
    return Named(f"{head}/{shown}", f"{provider}/{shown}", provider=adapter_class(provider), model=model)


def _of_plugin(
    plugin: plugins.Plugin, model: str, asks: ModelName | None, revision: str | None = None
) -> Named:
    """A plug-in that is a provider serves `model`. One that is a player may ask the model `asks`."""
    name, code = plugin.name, (plugin.revision,)
    if plugin.is_provider:
        name = f"{name}/{model}".rstrip("/")
        return Named(name, name, provider=plugin.code, model=model, code=code)
    if asks is None:
        return Named(name, name, plugin.code, code=code)
    asked = look_up(asks, revision=revision)
    if asked.provider is None:
        raise InputError(
            f"{asked.label} is a player, and {name} can only ask a model. Name one, such as gpt-6-luna."
        )
    return replace(
        asked,
        label=f"{name}/{asked.label}",
        name=f"{name}/{asked.name}",
        player=plugin.code,
        code=code + asked.code,
        typed="",
    )


def _without_path(model: str, provider: str) -> str:
    """The model as it may be shown: a local folder by its name alone."""
    path = Path(model).expanduser()
    return path.resolve().name if provider == "hf" and path.is_dir() else model


def _unknown(text: str, head: str) -> InputError:
    close = difflib.get_close_matches(head, [*BASELINES, *ADAPTERS, *plugins.entry_points()], 1, 0.6)
    guess = f" Did you mean {close[0]}?" if close else ""
    return InputError(
        f"Unknown model {text!r}.{guess} Write PROVIDER/MODEL (see `harness provider list`), "
        "hf/REPO for a local model, or a baseline such as oracle."
    )
