"""When models are retired, by a server's list of them or by the vendor's SDK."""

import difflib
import re
from collections.abc import Mapping
from datetime import date, datetime
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, NamedTuple

SNAPSHOT = re.compile(r"-\d{4}-?\d\d-?\d\d$")


class Listing(NamedTuple):
    """What a list says of one model."""

    stage: Literal["active", "deprecated", "retired"] = "active"
    shutdown: str = ""
    """An ISO date, if one is known."""


def listings_in(body: dict[str, Any], model: str) -> dict[str, Listing]:
    """The listings in a server's list of models, or in its entry for this one."""
    listings = {}
    for entry in body.get("data", [body | {"id": model}]):
        listing = _ending_on(str(entry.get("shutdown_date") or entry.get("retires_at") or "")[:10])
        # Anthropic may serve a model past its date, so its word on the stage comes first.
        if entry.get("lifecycle") in ("active", "deprecated", "retired"):
            listing = listing._replace(stage=entry["lifecycle"])
        listings[entry["id"].removeprefix("models/")] = listing
    return listings


@cache
def announced(vendor: str | None) -> Mapping[str, Listing]:
    """The models that a vendor's SDK names. It reads the SDK's source, since OpenAI's dates are in a docstring."""
    if vendor == "openai":
        names, _, notes = _source(vendor, "types/shared/chat_model.py").partition("Deprecated values:")
        listings = dict.fromkeys(_quoted(names), Listing())
        for note in notes.split("\n- "):
            day = re.search(r"date:\s+(\d{4}-\d\d-\d\d)", note)
            listings |= dict.fromkeys(_quoted(note), _ending_on(day[1]) if day else Listing("deprecated"))
        return listings
    if vendor == "anthropic":
        listings = dict.fromkeys(_quoted(_source(vendor, "types/model.py")), Listing())
        notes = _source(vendor, "_data/deprecated_models.py")
        for name, day, year in re.findall(r'"(\S+)": "(\w+ \d+)\w*, (\d{4})"', notes):
            listings[name] = _ending_on(str(datetime.strptime(f"{day} {year}", "%B %d %Y").date()))
        return listings
    return {}


def advice(model: str, served: Mapping[str, Listing], known: Mapping[str, Listing]) -> str:
    """Sentences on a model's shutdown, if it has a date, and on the nearest models that have none.

    `served` is the server's list, which may be empty, and `known` is the SDK's.
    """
    ending = {name: each for name, each in (*known.items(), *served.items()) if each.stage != "active"}
    sentences = []
    if model in ending and ending[model].shutdown:
        verb = "was retired" if ending[model].stage == "retired" else "is due to be retired"
        sentences.append(f"{model} {verb} on {ending[model].shutdown}.")
    live = (served.keys() - {model} or known.keys() - {model}) - ending.keys()
    names = [name for name in live if not (SNAPSHOT.search(name) and SNAPSHOT.sub("", name) in live)]
    if near := difflib.get_close_matches(model, names, cutoff=0):
        sentences.append(f"The nearest live models: {', '.join(near)}.")
    return " ".join(sentences)


def _ending_on(day: str) -> Listing:
    if not day:
        return Listing()
    return Listing("retired" if day < date.today().isoformat() else "deprecated", day)


def _quoted(source: str) -> list[str]:
    return re.findall(r'"([a-z][\w.-]+)"', source)


def _source(package: str, path: str) -> str:
    """A file of an SDK, without the slow import. It is empty if a later release has moved it."""
    spec = find_spec(package)
    file = Path(spec.origin if spec and spec.origin else "").parent / path
    return file.read_text(encoding="utf-8") if file.is_file() else ""
