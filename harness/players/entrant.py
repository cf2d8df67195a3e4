"""A player that is ready to run: its options set, its provider made, and its identity known."""

import ipaddress
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from pydantic import ValidationError

from harness.players.base import Player
from harness.players.llm import LLM
from harness.players.lookup import Spec, look_up
from harness.players.prompts import NAMED
from harness.providers.base import Options, Provider
from harness.providers.hosted import check_url, public_url
from harness.providers.prices import HOW_TO_PRICE
from harness.providers.secrets import without_keys
from harness.records import InputError, PlayerInfo, explain

Kind = TypeVar("Kind", bound=Options)


@dataclass(frozen=True)
class Entrant:
    label: str
    info: PlayerInfo
    player: Player
    provider: Provider | None = None

    @property
    def is_local(self) -> bool:
        """Whether it plays on this machine, and so costs nothing."""
        provider = self.provider
        return provider is None or provider.in_process or _is_loopback(provider.base_url or "")


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def enter(models: Sequence[str], options: Mapping[str, Any], flags: Mapping[str, Any]) -> list[Entrant]:
    """`options` must each fit some model. `flags` are options too, but may fit none."""
    specs = [look_up(model) for model in models]
    shared = {**{key: value for key, value in flags.items() if value is not None}, **options}
    for spec in specs:
        _refuse_unknown(spec.options, [spec])
    _refuse_unknown(options, specs)
    if any(key.startswith("price_") for key in options) and len(_providers(specs)) > 1:
        raise InputError(f"One price can't be right for several providers. {HOW_TO_PRICE}")
    served = _served_by(specs, shared["base_url"]) if "base_url" in shared else []

    entrants: list[Entrant] = []
    for spec in specs:
        own = {key: value for key, value in shared.items() if key != "base_url" or spec in served}
        entrant = _enter(spec, own | spec.options)
        if all(entrant.info != other.info for other in entrants):
            entrants.append(entrant)
    return entrants


def _refuse_unknown(options: Mapping[str, Any], specs: Sequence[Spec]) -> None:
    known = list(dict.fromkeys(name for spec in specs for name in spec.option_names))
    for key in options:
        if key not in known:
            fix = f"Use one of {', '.join(known)}." if known else "Leave it out."
            raise InputError(f"{key!r} is no option of {' or '.join(spec.label for spec in specs)}. {fix}")


def _providers(specs: Sequence[Spec]) -> set[str]:
    return {spec.provider.__name__ for spec in specs if spec.provider}


def _served_by(specs: Sequence[Spec], url: str) -> list[Spec]:
    """The models that a shared base URL is for. It must not draw in some other vendor's key."""
    hosted = [spec for spec in specs if spec.is_hosted and "base_url" not in spec.options]
    if not hosted and (local := [spec for spec in specs if spec.provider and not spec.is_hosted]):
        raise InputError(
            f"{local[0].label} runs in this process. For a server, write openai-compatible/{local[0].model}."
        )
    if own := [spec for spec in hosted if spec.preset and spec.preset.self_hosted]:
        return own
    if len(_providers(hosted)) > 1:
        raise InputError("--base-url would get several vendors' keys. Set it for one: 'MODEL?base_url=URL'.")
    host = urlsplit(check_url(url)).hostname
    for spec in hosted:
        # A router's model ids, such as google/gemma-3, look just like ours.
        if spec.preset and host != urlsplit(spec.preset.base_url).hostname and not _is_loopback(url):
            raise InputError(
                f"{spec.label} would send {spec.preset.key_variable} to {host}. Write openai-compatible/"
                f"{spec.label}, or, for a proxy that should get this key, '{spec.label}?base_url=URL'."
            )
    return hosted


def _enter(spec: Spec, values: Mapping[str, Any]) -> Entrant:
    chosen: list[Options] = [_options(spec.player.Options, values, spec.label)]
    provider = None
    if spec.provider is not None:
        chosen.append(_options(spec.provider.Options, values, spec.label))
        provider = spec.provider(spec.model, chosen[1], values.get("base_url"))
    options: Any = chosen[0]
    player = LLM(options, provider.constraint) if provider and spec.player is LLM else spec.player(options)

    settings = _settings(chosen)
    changed = {name for options in chosen for name in _changed(options)}
    shown = {name: value for name, value in settings.items() if name in changed}
    prompt = player.template.text if isinstance(player, LLM) else None
    if prompt is not None and prompt != NAMED["default"]:
        shown["prompt"] = Path(options.prompt).name
    revisions = [*spec.code, provider.revision() if provider else None]
    info = PlayerInfo(
        name=spec.name,
        kind="llm" if spec.player is LLM else "custom" if spec.code else "baseline",
        sees_graph=player.sees_graph,
        settings=settings,
        prompt=prompt,
        endpoint=public_url(provider.base_url) if provider and provider.base_url else None,
        revision=", ".join(filter(None, revisions)) or None,
    )
    query = "&".join(f"{key}={_spell(value)}" for key, value in sorted(shown.items()))
    return Entrant(f"{spec.label}?{query}".rstrip("?"), info, player, provider)


def _options(kind: type[Kind], values: Mapping[str, Any], label: str) -> Kind:
    try:
        return kind(**{key: _parsed(value) for key, value in values.items() if key in kind.model_fields})
    except ValidationError as error:
        raise InputError(f"Bad option for {label}: {explain(error)}.") from None


def _parsed(value: Any) -> Any:
    """Pydantic reads numbers and booleans from text, but not objects and lists."""
    try:
        return json.loads(value) if isinstance(value, str) and value.startswith(("{", "[")) else value
    except ValueError:
        return value


def _settings(chosen: Sequence[Options]) -> dict[str, Any]:
    dumps = (options.model_dump(mode="json", exclude_none=True) for options in chosen)
    return without_keys({name: value for dump in dumps for name, value in dump.items()})


def _changed(options: Options) -> list[str]:
    fields = type(options).model_fields
    return [name for name, value in options if value != fields[name].get_default(call_default_factory=True)]


def _spell(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
