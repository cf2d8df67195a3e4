"""Which folder a run belongs in, and how it differs from the runs beside it."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.providers.secrets import without_keys
from harness.records import Header
from harness.store.reader import LAYOUTS, Layout

log = logging.getLogger(__name__)


def place(runs: Sequence[tuple[Layout[Any, Any], Header]], out: Path) -> list[tuple[Header, Path]]:
    """Each run with its folder: that of an equal one, else a free one. Says why, where a run is new."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    if any((out / layout.header_file).exists() for layout in LAYOUTS):
        raise InputError(f"{out} is itself a run. To go on with it, give its parent: --out {out.parent}")
    stored = _stored(out, runs)
    runs = [(layout, _as_stored(run, stored.values())) for layout, run in runs]
    taken = dict(stored)
    folders = []
    for layout, run in runs:
        folders.append(folder := _folder(layout, run, out, taken))
        taken.setdefault(folder, run)
    for (_, run), folder in zip(runs, folders, strict=True):
        others = {path: old for path, old in stored.items() if path not in folders and type(old) is type(run)}
        if others and folder not in stored:
            log.info("%s is a new run. %s", run.label, _what_differs(run, others))
    return [(run, folder) for (_, run), folder in zip(runs, folders, strict=True)]


def _as_stored(run: Header, stored: Iterable[Header]) -> Header:
    """Format 1 kept some keys in a run's settings, and so in its hash. Such a run must still be found."""
    for old in (old for old in stored if old.player.name == run.player.name):
        same = run.but(player=run.player.but(settings=old.player.settings))
        if without_keys(old.player.settings) == run.player.settings and same.rehashed().hash == old.hash:
            return same.rehashed()
    return run


def _stored(out: Path, runs: Sequence[tuple[Layout[Any, Any], Header]]) -> dict[Path, Header]:
    """A damaged run matters only if it may be one of ours: it would be paid for again."""
    readable = {}
    for stored in (stored for layout in {layout for layout, _ in runs} for stored in layout.find(out)):
        try:
            readable[stored.folder] = stored.run
        except InputError:
            if any(run.hash[:8] in stored.folder.name for _, run in runs):
                raise
    return readable


def _folder(layout: Layout[Any, Any], run: Header, out: Path, taken: dict[Path, Header]) -> Path:
    for folder, old in taken.items():
        if type(old) is type(run) and old.hash == run.hash and not old.clashes(run):
            return folder
    words = (re.sub(r"[^\w.]+", "-", text).strip("-.")[:60] for text in (run.label, run.suite))
    name = f"{'-'.join(words)}{layout.suffix}-{run.hash[:8]}"
    folders = (out / (name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(folder for folder in folders if folder not in taken)


def _what_differs(run: Header, others: dict[Path, Header]) -> str:
    """From the run that is most like it."""
    changes = {folder: list(_changes(old, run)) for folder, old in others.items()}
    nearest = min(
        others, key=lambda folder: (others[folder].player.name != run.player.name, len(changes[folder]))
    )
    return f"It differs from {nearest} in: {'; '.join(changes[nearest])}."


def _changes(old: Header, new: Header) -> Iterator[str]:
    before, after = old.player, new.player
    old_rules, new_rules = (run.identity().get("rules", {}) for run in (old, new))
    if before.name != after.name:
        yield f"model ({before.name} -> {after.name})"
    if old.graph != new.graph:
        yield f"graph ({old.suite} {old.graph[:8]} -> {new.suite} {new.graph[:8]})"
    elif old_rules == new_rules:
        yield from old.clashes(new)
    yield from _changed_values("rule ", old_rules, new_rules)
    yield from _changed_values("", {"seed": old.seed}, {"seed": new.seed})
    if before.name == after.name:
        yield from _changed_values("setting ", before.settings, after.settings)
        yield from _changed_values("the ", {"endpoint": before.endpoint}, {"endpoint": after.endpoint})
        if (before.prompt, before.wording) != (after.prompt, after.wording):
            yield "the prompt"
        if before.system != after.system:
            yield "the system message"
        if before.revision != after.revision:
            yield "the model's weights or code"


def _changed_values(kind: str, old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for key in old | new:
        if old.get(key) != new.get(key):
            yield f"{kind}{key} ({old.get(key, 'unset')} -> {new.get(key, 'unset')})"
