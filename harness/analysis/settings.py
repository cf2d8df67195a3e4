"""The settings of some runs side by side, with all that tells two runs of one model apart."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from harness.leaderboard.names import flat_settings
from harness.records import Header, digest


def settings_of(runs: Sequence[Header], seeds: bool = True) -> list[dict[str, Any]]:
    """Each run's flat settings, and whatever else differs, so that unlike runs are never taken for alike."""
    found = [flat_settings(run) if seeds else flat_settings(run) | {"seed": None} for run in runs]
    unlabelled = [_unlabelled(run, settings) for run, settings in zip(runs, found, strict=True)]
    distinct = {(name, *each) for facts in unlabelled for name, each in facts.items()}
    versions = Counter((name, owner) for name, owner, _ in distinct)
    for settings, facts in zip(found, unlabelled, strict=True):
        for name, (owner, value) in facts.items():
            if versions[name, owner] > 1:
                settings[name] = value
    return found


def _unlabelled(run: Header, settings: dict[str, Any]) -> dict[str, tuple[object, object]]:
    """By a setting's name: the runs that are expected to share a value, and this run's value."""
    player, model, prompt = run.player, settings["model"], settings.get("prompt")
    return {
        "endpoint": (model, player.endpoint),
        "revision": (model, player.revision),
        "wording": (model, player.wording),
        "graph": (run.suite, run.graph[:6]),
        "prompt": ((prompt, settings.get("answer")), f"{prompt}-{digest(player.prompt)[:6]}"),
    }
