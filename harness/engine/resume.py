"""Going on with runs from what they have stored.

A folder may be a stranger's. So it never decides what code runs, which file is read or where a key is sent.
"""

import json
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from harness.calls.journal import Journal
from harness.engine.command import Command
from harness.engine.planning import Request, plan_runs
from harness.engine.stored import asking_of, spec_of, suite_of
from harness.errors import InputError
from harness.leaderboard.boards import grouped
from harness.players.lookup import Named, look_up
from harness.players.ready import ReadyPlayer, is_loopback, ready_players
from harness.providers.hosted import public_url
from harness.providers.prices import Prices
from harness.providers.secrets import HIDDEN
from harness.records import Header, Launch
from harness.store.folders import RunFolder, runs_at
from harness.store.kinds import BATCHES
from harness.store.states import is_alive
from harness.work.games import GamesSpec
from harness.work.spec import CommandSpec

NEVER_TAKEN = ("base_url", "prompt", "system", "trust_remote_code")  # options, from a run's files


class _Paused(NamedTuple):
    request: Request
    limits: CommandSpec
    shares_cap: frozenset[str]


class Resumption:
    """The unfinished runs at a path. `given` holds the flags of `harness resume`."""

    def __init__(self, path: Path, given: GamesSpec) -> None:
        self._given, self._models = given, [look_up(model) for model in given.model]
        self._paused: list[_Paused] = []
        self.refusals: list[str] = []
        """Why each of the other unfinished runs can't go on."""
        for folder in runs_at(path):
            try:
                if folder.pending:
                    self._paused.append(self._reopen(folder))
            except InputError as error:
                self.refusals.append(f"{folder.path}: {error}")

    def commands(self) -> Iterator[Command]:
        """A command for each set of runs that have the same limits. Execute each before taking the next."""
        paused = self._paused
        if self._given.max_cost is not None:  # A new cap is one cap for them all.
            everyone = frozenset(name for run in paused for name in run.shares_cap)
            paused = [run._replace(shares_cap=everyone) for run in paused]
        for runs in grouped(
            paused, lambda run: (run.limits, run.limits.max_cost is not None and run.shares_cap)
        ):
            command = Command([run.request for run in runs], shares_cap=runs[0].shares_cap)
            if runs[0].limits.is_round:
                command.notes.append(
                    "That was only one round of a decision. Give `harness decide` again for its verdict."
                )
            yield command

    def _reopen(self, folder: RunFolder[Any, Any]) -> _Paused:
        run, launch, cap = folder.run, folder.launch(), self._given.max_cost
        if any(file.is_symlink() for file in folder.path.iterdir()):
            raise InputError(
                "It holds a link to another file, which playing could change. Copy that file in its place."
            )
        if is_alive(folder.path):
            raise InputError("Another process is playing it.")
        if launch is None:  # Formats 1 and 2 stored no cap, only that it was reached.
            if cap is None and Journal.of_folder(folder).stop.startswith("--max-cost"):
                raise InputError("It has reached its cap. Give a new one with --max-cost.")
            launch = Launch(model=run.player.name, batch=(folder.path / BATCHES).exists())
        limits = CommandSpec.from_fields(
            launch, {} if cap is None else {"max_cost": cap}, out=folder.path.parent
        )
        request = self._player_of(run, launch), spec_of(run, limits, suite_of(run, self._given.suite))
        [planned], _ = plan_runs([request])
        if planned.folder != folder.path or planned.header.identity() != run.identity():
            raise InputError("Its model, code or suite has changed. Restore that, or start a new run.")
        return _Paused(request, limits, frozenset({folder.path.name, *launch.shares_cap}))

    def _player_of(self, run: Header, launch: Launch) -> ReadyPlayer:
        allowed = next((named for named in self._models if named.name == run.player.name), None)
        named = allowed or _look_up_safely(run, launch)
        stored = {
            key: value
            for key, value in (run.player.settings | launch.options).items()
            if key not in NEVER_TAKEN
        }
        with TemporaryDirectory() as scratch:
            asking = {key: str(value) for key, value in asking_of(run, Path(scratch)).items()}
            options = stored | asking | (allowed.options if allowed else {})
            if hidden := [key for key, value in options.items() if HIDDEN in json.dumps(value)]:
                raise InputError(
                    f"Its option {hidden[0]} held a key. Add -m '{run.player.name}?{hidden[0]}=VALUE'."
                )
            player = self._at_endpoint(replace(named, options=options), run.player.endpoint)
        has_stored_price = "price_input" not in (allowed.options if allowed else {})
        if (
            self._given.max_cost
            and has_stored_price
            and player.provider
            and Prices(player.provider).is_discounted
        ):
            price = "&".join(f"{key}={value}" for key, value in stored.items() if key.startswith("price_"))
            raise InputError(
                f"Its price is below the list's. To count the cap at it, add -m '{named.name}?{price}'"
            )
        return replace(player, label=run.label)

    def _at_endpoint(self, named: Named, endpoint: str | None) -> ReadyPlayer:
        """The player at a stored address, if that is its vendor's own, on this machine, or named by the user."""
        url = self._given.base_url
        if not (url and public_url(url) == endpoint):
            url = endpoint if endpoint and is_loopback(endpoint) else None
        has_server = url or "base_url" in named.options or not named.preset or named.preset.base_url
        # As a flag, the address passes the check that no vendor's key goes astray.
        players = ready_players([named], {}, {"base_url": url}) if has_server else []
        if not players or players[0].info.endpoint != endpoint:
            raise InputError(
                f"It calls {endpoint}. To allow that, add --base-url {shlex.quote(endpoint or '')}"
            )
        return players[0]


def _look_up_safely(run: Header, launch: Launch) -> Named:
    if command := {"person": "play", "agent": "mcp"}.get(run.player.kind):
        raise InputError(f"Go on with the `harness {command}` command that began it.")
    if not launch.model:
        raise InputError("Its player is a Python object. Go on with the call that began it.")
    if ".py:" in launch.model:
        raise InputError(f"It runs the code of a file. To allow that, add -m {shlex.quote(launch.model)}")
    if launch.options.get("trust_remote_code"):
        flag = shlex.quote(f"{launch.model}?trust_remote_code=true")
        raise InputError(f"It runs the code that comes with its model. To allow that, add -m {flag}")
    return look_up(launch.model)
