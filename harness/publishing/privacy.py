"""Takes local paths, private addresses and keys out of a record that is to be published."""

import ipaddress
import json
import re
from collections.abc import Iterable
from functools import cache, lru_cache, partial
from typing import Any, Literal
from urllib.parse import urlsplit

from harness.providers.presets import PRESETS
from harness.providers.secrets import HIDDEN, SECRET_OPTION, keys_in_prose, redact, safe_message
from harness.publishing.labels import right_label
from harness.records import FORMAT, Call, Episode, Finished, PlayerInfo, ProbeAnswer, Reply, digest
from harness.store.kinds import H

PRIVATE = "[private]"
URL = re.compile(r"\b(?!file:)[a-z][a-z0-9+.-]*://(?:[^/\s@\"]*@)?([^/\s?#&\"]*)[^\s&\"]*", re.IGNORECASE)
HOST = re.compile(
    r"(?<![\w.-])(?:(?P<ip>\d{1,3}(?:\.\d{1,3}){3})|localhost|[\w.-]+\.(?:local|internal|lan|corp)"
    r"|[\w.-]+\.[a-z]{2,}(?=:\d\d))(?::\d+)?(?![\w.-])"
)
# The folders of a path that starts at a root. They may hold spaces; the last part stays, as a model's name.
FOLDERS = re.compile(
    r"""(?:^|(?<=[\s=,"'(\[])|(?<=[^/:]/)|(?<=\w:)(?=/[^/]))(?:file://)?
    (?:(?:~\w*|\.\.?|[A-Za-z]:)[/\\](?:[^?&"\n]*[/\\])? | (?:/|\\\\)[^\s?&"<>][^?&"<>\n]*[/\\])
    (?P<name>[^/\\?&"\n]+)[/\\]?""",
    re.VERBOSE,
)
# A name can't tell a public server from someone's own, so only the vendors' addresses are published.
VENDORS = {"api.openai.com", "api.anthropic.com"} | {
    preset.base_url.split("/")[2] for preset in PRESETS.values() if preset.base_url and not preset.self_hosted
}
PUBLIC_HOST = re.compile(r"(\w+\.)*wikipedia\.org|" + "|".join(map(re.escape, VENDORS)))
PLAIN_ANSWER = re.compile(r'(\{"link": ?"\d{1,4}"\})?')  # Most replies are so, and need no search.
HOME = re.compile(r"(?:/home/|/Users/|[A-Za-z]:\\+Users\\+)[\w.-]+")


@lru_cache(maxsize=1024)
def public_text(text: str) -> str:
    text = URL.sub(_public_url, safe_message(text))
    text = HOST.sub(lambda host: host[0] if _is_global(host["ip"]) else PRIVATE, text)
    return FOLDERS.sub(r"\g<name>", text)


def public_prose(text: str, titles: Iterable[str] = (), endpoint: str | None = None) -> str:
    """A prompt, a reply or a thought without keys, private addresses and home folders.

    What stands in one of the `titles` stays, since a page may be called localhost and a reply must still name it.
    """

    def hidden(found: str) -> str:
        bare = found.replace("\\", "").casefold().rstrip(".,)}'`*")
        return found if any(bare in title.casefold() for title in titles) else PRIVATE

    text = redact(text, keys_in_prose(text))
    text = URL.sub(lambda url: url[0] if PUBLIC_HOST.fullmatch(url[1]) else hidden(url[0]), text)
    text = HOST.sub(lambda host: host[0] if _is_global(host["ip"]) else hidden(host[0]), text)
    own_host = urlsplit(endpoint or "").hostname or ""
    if "." in own_host and own_host not in VENDORS:
        text = text.replace(own_host, hidden(own_host))
    return HOME.sub(lambda folder: hidden(folder[0]), text)


def _public_url(url: re.Match[str]) -> str:
    """A vendor's URL without its user and its query, where keys are put. Any other is private."""
    if url[1] not in VENDORS:
        return PRIVATE
    scheme, rest = url[0].partition("://")[0], url.string[url.start(1) : url.end()]
    return f"{scheme}://{rest.partition('?')[0]}"


def _is_global(address: str | None) -> bool:
    try:
        return address is not None and ipaddress.ip_address(address).is_global
    except ValueError:  # such as a version number
        return True


def _public_value(value: Any, taken: dict[str, str], key: str = "") -> Any:
    """A setting as it is published. `taken` gets each text that changed, with what took its place."""
    if isinstance(value, dict):
        return {name: _public_value(inner, taken, name) for name, inner in value.items()}
    if isinstance(value, list):
        return [_public_value(inner, taken, key) for inner in value]
    if not isinstance(value, str):
        return value
    is_key = value and (SECRET_OPTION.search(key) or key.lower() == "cookie")
    public = HIDDEN if is_key else public_text(value)
    if public != value:
        taken[value] = public
    return public


def _public_player(player: PlayerInfo, label: str) -> tuple[PlayerInfo, str]:
    """A player and its label as they are published.

    Players that differed only in what is taken out stay apart, by 16 bits: too few to give it away.
    """
    taken: dict[str, str] = {}
    changes = _public_value(player.model_dump(exclude={"prompt", "system"}), taken)
    for name in ("prompt", "system"):
        if text := getattr(player, name):
            changes[name] = public_prose(safe_message(text), endpoint=player.endpoint)
            taken |= {} if changes[name] == safe_message(text) else {text: changes[name]}
    if taken:
        mark = f"private {digest(sorted(taken))[:4]}"
        changes["revision"] = ", ".join(filter(None, [changes["revision"], mark]))
    for private in sorted(taken, key=len, reverse=True):
        label = label.replace(private, taken[private]).replace(json.dumps(private)[1:-1], taken[private])
    return player.replace(**changes), public_text(label)


def public_run(run: H) -> H:
    """A header as it is published. Its hash is made anew, so that anyone can check it."""
    player, label = _public_player(run.player, run.label)
    check = run.check
    if check:
        replies = map(run.price.applied, check.replies) if run.price else check.replies
        check = check.replace(replies=tuple(_public_reply(each, (), run.player.endpoint) for each in replies))
    run = run.replace(version=FORMAT, label=label, suite_folder=None, price=None, player=player, check=check)
    return run.replace(label=public_text(right_label(run))).rehashed()


def public_record(record: Finished, endpoint: str | None = None) -> Finished:
    """A record as it is published. What its player sent stays in the run: nobody can read through packed text."""
    if isinstance(record, ProbeAnswer):
        return record.with_replies(lambda reply: _public_reply(reply, (), endpoint)).replace(version=FORMAT)
    chosen = record.path if isinstance(record, Episode) else record.tries
    titles = [
        *filter(None, chosen),
        record.target,
        *(peek.page for step in record.steps for peek in step.peeks),
    ]
    public = partial(_public_reply, titles=titles, endpoint=endpoint)
    steps = tuple(
        step.replace(
            replies=tuple(map(public, step.replies)),
            calls=tuple(_bare_call(call.purpose) for call in step.calls),
        )
        for step in record.steps
    )
    return record.replace(
        version=FORMAT, steps=steps, unused_replies=tuple(map(public, record.unused_replies))
    )


@cache
def _bare_call(purpose: Literal["ask", "pick", "re-ask"]) -> Call:
    return Call(purpose=purpose)


def _public_reply(reply: Reply, titles: Iterable[str], endpoint: str | None) -> Reply:
    def public(text: str) -> str:
        return text if PLAIN_ANSWER.fullmatch(text) else public_prose(text, titles, endpoint)

    is_bare = PLAIN_ANSWER.fullmatch(reply.text) and not (reply.reasoning or reply.tool_calls or reply.raw)
    if is_bare and reply.served == public_text(reply.served):
        return reply
    return reply.replace(
        text=public(reply.text),
        reasoning=public(reply.reasoning),
        tool_calls=tuple(call.replace(arguments=public(call.arguments)) for call in reply.tool_calls),
        served=public_text(reply.served),
        raw="",
    )
