"""A player that is ready to run: its options set, its provider made, and its identity known."""

import copy
import ipaddress
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from harness.calls.asking import WORDING
from harness.errors import InputError
from harness.players.base import Player
from harness.players.llm import LLM, TAKES_TARGET
from harness.players.lookup import Named
from harness.players.prompts import Template
from harness.players.settings import label_of, options_of, settings_of
from harness.providers.base import Provider, ProviderOptions
from harness.providers.hosted import check_url, public_url
from harness.providers.local.provider import Local
from harness.providers.prices import HOW_TO_PRICE
from harness.providers.secrets import without_keys
from harness.records import PlayerInfo

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ReadyPlayer:
    label: str
    info: PlayerInfo
    player: Player
    provider: Provider | None = None
    timeout: float | None = None
    """For a plug-in: the seconds for which it may show no sign of life."""
    has_instance: bool = False
    typed: str = ""
    """The `--model` that names it, if one does."""

    @property
    def unhashed_options(self) -> dict[str, Any]:
        """Those of its provider that were set and change no reply, but for a plug-in's own, which may be secrets."""
        if self.provider is None:
            return {}
        options = self.provider.options
        ours = type(options) if type(options).__module__.startswith("harness.") else ProviderOptions
        names = (name for name, field in ours.model_fields.items() if field.exclude)
        return {name: getattr(options, name) for name in names if name in options.model_fields_set}

    @property
    def is_local(self) -> bool:
        """Whether it plays on this machine, and so costs nothing."""
        provider = self.provider
        return provider is None or provider.in_process or is_loopback(provider.base_url or "")

    def as_begun(self, stored: PlayerInfo) -> "ReadyPlayer":
        """The player for a stored run, which goes on by the rule that it began with."""
        if not isinstance(self.player, LLM) or stored.wording >= TAKES_TARGET:
            return self
        player = copy.copy(self.player)
        player.takes_target = False
        return replace(self, player=player)


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def ready_players(
    found: Sequence[Named],
    options: Mapping[str, Any],
    flags: Mapping[str, Any],
    left_out: Sequence[Named] = (),
) -> list[ReadyPlayer]:
    """`options` must each fit some model, if only one that is `left_out`. `flags` are options too, but may fit none."""
    shared = {**{key: value for key, value in flags.items() if value is not None}, **options}
    for named in found:
        _refuse_unknown(named.options, [named])
    takers = [*found, *left_out]
    _refuse_unknown(options, takers)
    if any(key.startswith("price_") for key in options) and len(_providers(takers)) > 1:
        raise InputError(f"One price can't be right for several providers. {HOW_TO_PRICE}")
    served = _served_by(takers, shared["base_url"]) if "base_url" in shared else []

    players: list[ReadyPlayer] = []
    for named in found:
        own = {key: value for key, value in shared.items() if key != "base_url" or named in served}
        player = _ready(named, own | named.options)
        if named.provider and (unused := sorted(flags.keys() - {*named.option_names, "base_url"})):
            log.warning(
                "%s asks its model in its own way, so --%s has no effect on it.", named.label, unused[0]
            )
        if all(player.info != other.info for other in players):
            players.append(player)
        elif named.has_instance:
            raise InputError(
                f"Two of these are {player.label} at one revision. Run each with a revision of its own."
            )
    return players


def _refuse_unknown(options: Mapping[str, Any], found: Sequence[Named]) -> None:
    known = list(dict.fromkeys(name for named in found for name in named.option_names))
    for key in options:
        if key not in known:
            fix = f"Use one of {', '.join(known)}." if known else "Leave it out."
            if any(named.has_instance for named in found):
                fix = "An instance keeps its options. Make it with options=ITS_CLASS.Options(...), or pass the class."
            raise InputError(f"{key!r} is no option of {' or '.join(named.label for named in found)}. {fix}")


def _providers(found: Sequence[Named]) -> set[str]:
    return {named.provider.__name__ for named in found if isinstance(named.provider, type)}


def _served_by(found: Sequence[Named], url: str) -> list[Named]:
    """The models that a shared base URL is for. It must not draw in some other vendor's key."""
    hosted = [named for named in found if named.is_hosted and "base_url" not in named.options]
    if not hosted and (local := [named for named in found if named.provider and named.provider.in_process]):
        raise InputError(
            f"{local[0].label} runs in this process. For a server, write openai-compatible/{local[0].model}."
        )
    if own := [named for named in hosted if named.preset and named.preset.self_hosted]:
        return own
    if len(_providers(hosted)) > 1:
        raise InputError("--base-url would get several vendors' keys. Set it for one: 'MODEL?base_url=URL'.")
    host = urlsplit(check_url(url)).hostname
    for named in hosted:
        # A router's model ids, such as google/gemma-3, look just like ours.
        if named.preset and host != urlsplit(named.preset.base_url).hostname and not is_loopback(url):
            raise InputError(
                f"{named.label} would send {named.preset.key_variable} to {host}. Write openai-compatible/"
                f"{named.label}, or, for a proxy that should get this key, '{named.label}?base_url=URL'."
            )
    return hosted


def _ready(named: Named, values: Mapping[str, Any]) -> ReadyPlayer:
    provider = named.provider
    if isinstance(provider, type):
        provider = provider(
            named.model, options_of(provider.Options, values, named.label), values.get("base_url")
        )
        if isinstance(provider, Local):
            provider.settle_dtype()  # Here and not in the constructor, which each Ray worker runs again.
    player = named.player
    options: Any = (
        options_of(player.Options, values, named.label) if isinstance(player, type) else player.options
    )
    if provider and player is LLM:
        if options.answer == "likelihood" and not provider.gives_scores:
            raise InputError(
                f"{named.label} can't score links: --answer likelihood needs a model that runs in this process. "
                "Name one as hf/REPO, or set the answer for one model alone: 'hf/REPO?answer=likelihood'."
            )
        player = LLM(options, provider.constraint)
    elif isinstance(player, type):
        player = player(options)

    settings, changed = settings_of([options, *([provider.options] if provider else [])])
    prompt = player.prompter.template.text if isinstance(player, LLM) else None
    if prompt is not None and prompt != Template.named("default", options.answer).text:
        changed["prompt"] = Path(options.prompt).name
    if system := player.prompter.system if isinstance(player, LLM) else None:
        changed["system"] = Path(options.system).name
    revisions = [*(named.code or [player.revision]), provider.revision() if provider else None]
    wording = WORDING if provider else 1
    if named.player is LLM and options.answer == "likelihood":
        wording += 1  # It takes a target that is on offer, which the runs of wording 1 did not.
    info = PlayerInfo(
        name=without_keys(named.name),
        kind="llm" if named.player is LLM else "custom" if named.code else "baseline",
        sees_graph=player.sees_graph,
        settings=settings,
        prompt=prompt,
        system=system,
        endpoint=public_url(provider.base_url) if provider and provider.base_url else None,
        revision=", ".join(filter(None, revisions)) or None,
        wording=wording,
    )
    timeout = None
    if named.code:
        timeout = (provider.options if provider else options_of(ProviderOptions, values, named.label)).timeout
    label = label_of(without_keys(named.label), changed)
    return ReadyPlayer(label, info, player, provider, timeout, named.has_instance, without_keys(named.typed))
