"""Which folder a run belongs in, and how it differs from the runs beside it."""

import logging
import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.records import Header
from harness.store.folders import find_folders
from harness.store.kinds import GAMES, KINDS, kind_of
from harness.store.migrations import with_stored_keys

log = logging.getLogger(__name__)


def place(runs: Sequence[Header], out: Path) -> list[tuple[Header, Path]]:
    """Each run with its folder: that of an equal one, else a free one. Says why, where a run is new."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out} is a file. Give --out a folder.")
    if any((out / kind.header_file).exists() for kind in KINDS):
        raise InputError(f"{out} is itself a run. To go on with it, give its parent: --out {out.parent}")
    stored = _stored(out, runs)
    runs = [with_stored_keys(run, stored.values()) for run in runs]
    taken, folders = dict(stored), []
    for run in runs:
        folders.append(_folder(run, out, taken))
        taken.setdefault(folders[-1], run)
    others = {folder: old for folder, old in stored.items() if folder not in folders}
    for run, folder in zip(runs, folders, strict=True):
        if others and folder not in stored:
            log.info("%s is a new run. %s", run.label, _what_differs(run, others))
    return list(zip(runs, folders, strict=True))


def _stored(out: Path, runs: Sequence[Header]) -> dict[Path, Header]:
    """The runs of this kind in `out`. A damaged one is an error only if it may be ours, and so be paid for again."""
    readable = {}
    for folder in find_folders(out, [kind_of(runs[0])]):
        try:
            readable[folder.path] = folder.run
        except InputError:
            if any(run.hash[:8] in folder.path.name for run in runs):
                raise
    return readable


def _folder(run: Header, out: Path, taken: dict[Path, Header]) -> Path:
    for folder, old in taken.items():
        if old.hash == run.hash and not old.clashes(run):
            return folder
    words = [re.sub(r"[^\w.]+", "-", text).strip("-.")[:60] for text in (run.label, run.suite)]
    if kind_of(run) is not GAMES:
        words.append(kind_of(run).name)
    name = "-".join([*words, run.hash[:8]])
    folders = (out / (name if number == 1 else f"{name}-{number}") for number in count(1))
    return next(folder for folder in folders if folder not in taken)


def _what_differs(run: Header, others: dict[Path, Header]) -> str:
    """A sentence on how a run differs from the one that is most like it."""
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
