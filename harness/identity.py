"""Which folder a run belongs in, and how it differs from the runs beside it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from itertools import count
from pathlib import Path
from typing import Any

from harness.records import InputError, Run
from harness.runs import StoredRun, runs_in

LIBRARIES = ("wikirace-harness", "openai", "anthropic", "genai-prices", "transformers", "torch")


def today() -> str:
    return datetime.now(UTC).date().isoformat()


def versions() -> dict[str, str]:
    found = {}
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def folder_name(label: str, suite: str, run_hash: str) -> str:
    words = (re.sub(r"[^\w.]+", "-", text).strip("-.")[:60] for text in (label, suite))
    return "-".join([*words, run_hash[:8]])


def neighbours(out: Path, hashes: Sequence[str]) -> list[StoredRun]:
    """The runs in `out`. A damaged one matters only if it may be one of ours: it would be paid for again."""
    readable = []
    for stored in runs_in(out):
        try:
            _ = stored.run
            readable.append(stored)
        except InputError:
            if any(run_hash[:8] in stored.folder.name for run_hash in hashes):
                raise
    return readable


def folder_for(run: Run, out: Path, others: Sequence[StoredRun]) -> Path:
    """The folder of an equal run, else a free one."""
    for stored in others:
        if stored.run.hash == run.hash and not _changed_splits(stored.run, run):
            return stored.folder
    name = folder_name(run.label, run.suite, run.hash)
    taken = {stored.folder.name for stored in others}
    return out / next(n for n in (name if i == 1 else f"{name}-{i}" for i in count(1)) if n not in taken)


def what_differs(run: Run, others: Sequence[StoredRun]) -> str | None:
    """How a new run differs from the one most like it."""
    if not others:
        return None
    nearest = min(
        others, key=lambda o: (o.run.player.name != run.player.name, len(list(_changes(o.run, run))))
    )
    changes = list(_changes(nearest.run, run))
    if nearest.run.player.name != run.player.name:
        changes = [change for change in changes if not change.startswith(("setting", "the "))]
    return f"It differs from {nearest.folder} in: {'; '.join(changes)}."


def _changes(old: Run, new: Run) -> Iterator[str]:
    if old.player.name != new.player.name:
        yield f"model ({old.player.name} -> {new.player.name})"
    if old.graph != new.graph:
        yield f"graph ({old.suite} {old.graph[:8]} -> {new.suite} {new.graph[:8]})"
    elif old.rules == new.rules:
        yield from (f"tasks of the split {split}" for split in _changed_splits(old, new))
    yield from _changed_values("rule ", old.rules.model_dump(), new.rules.model_dump())
    yield from _changed_values("setting ", old.player.settings, new.player.settings)
    yield from _changed_values("", {"seed": old.seed}, {"seed": new.seed})
    yield from _changed_values("the ", {"endpoint": old.player.endpoint}, {"endpoint": new.player.endpoint})
    if old.player.prompt != new.player.prompt:
        yield "the prompt"
    if old.player.revision != new.player.revision:
        yield "the model's weights or code"


def _changed_values(kind: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for key in old | new:
        if old.get(key) != new.get(key):
            yield f"{kind}{key} ({old.get(key, 'unset')} -> {new.get(key, 'unset')})"


def _changed_splits(old: Run, new: Run) -> list[str]:
    return [name for name, plan in new.splits.items() if old.splits.get(name, plan).protocol != plan.protocol]
