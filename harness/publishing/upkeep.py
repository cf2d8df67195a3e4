"""What a maintainer asks for, beyond adding runs, and which player a label means."""

import difflib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from harness.errors import InputError, some_of
from harness.leaderboard.boards import player_id, rows_of, with_id
from harness.leaderboard.formats import visible
from harness.leaderboard.shapes import About, Leaderboard
from harness.records import PlayerInfo, Probe
from harness.store.parts import AnyPart


@dataclass(frozen=True)
class Upkeep:
    """The flags of `harness leaderboard` that say which runs count, and how."""

    partial: bool = False
    remove: Sequence[str] = ()
    replace: bool = False
    limit: int | Literal["all"] | None = None
    """None keeps the leaderboard's own."""
    about: Mapping[str, About] = field(default_factory=dict)
    """By label."""


class Labels:
    """Finds players by label. A label means the row that the leaderboard shows under it, or its only player."""

    def __init__(self, kept: Leaderboard | None, parts: Sequence[AnyPart]) -> None:
        self._probes = [part.run for part in parts if isinstance(part.run, Probe)]
        self._players: dict[str, PlayerInfo] = {}
        self._ids: dict[str, set[str]] = defaultdict(set)
        for run in (part.run for part in parts if not isinstance(part.run, Probe)):
            self._add(run.label, run.player)
        for probe in [probe for probe in self._probes if probe.label not in self._ids]:
            self._add(probe.label, probe.player)
        for row in rows_of(kept) if kept else ():
            self._ids[row.model] = {player_id(row.player)}

    def _add(self, label: str, player: PlayerInfo) -> None:
        self._players[player_id(player)] = player
        self._ids[label].add(player_id(player))

    def player(self, label: str, flag: str) -> str:
        """The id of the player with this label. The label may be written as the tables show it."""
        found = {
            key: with_id(name, key)
            for name, keys in self._ids.items()
            for key in keys
            if visible(label) in (visible(name), visible(with_id(name, key)))
        }
        if len(found) > 1:
            raise InputError(
                f"{flag}: {len(found)} players are called {label!r}. Name one: {some_of(map(repr, found.values()))}."
            )
        if not found:
            close = difflib.get_close_matches(label, self._ids, 1)
            fix = (
                f"Did you mean {close[0]!r}?" if close else f"The labels are {some_of(map(repr, self._ids))}."
            )
            raise InputError(f"{flag}: no player is called {label!r}. {fix}")
        return next(iter(found))

    def with_probes(self, removed: set[str]) -> set[str]:
        """The removed players and their probes. A probe leaves with the last player that it is a probe of."""
        found = set(removed)
        for probe in self._probes:
            users = {key for key, player in self._players.items() if probe.is_of(player)}
            if users and users <= removed:
                found.add(player_id(probe.player))
        return found
