"""From specs to planned runs: each with its player, its work and its folder. Pays for no call and writes nothing."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from harness.calls.batches import batch_api_of
from harness.engine.background import run_in_background
from harness.errors import InputError
from harness.graph import Distances
from harness.leaderboard.names import flat_settings, short_names
from harness.players.lookup import look_up
from harness.players.ready import ReadyPlayer, ready_players
from harness.providers.hosted import Hosted, NoSuchModelError
from harness.providers.prices import HOW_TO_PRICE, Prices
from harness.providers.retirement import announced
from harness.records import Header
from harness.store.folders import find_folders
from harness.store.kinds import GAMES
from harness.store.placing import place
from harness.suites import Suite, catalog, editions
from harness.work.base import Work
from harness.work.spec import PlayerSpec, Spec

log = logging.getLogger(__name__)

MOST_ITEMS = 10_000_000  # in one run
FALLBACK = (
    f"Playing the bundled {catalog.OFFLINE} suite: {catalog.DEFAULT} could not be downloaded. "
    "These scores are not the benchmark's."
)

Request = tuple[ReadyPlayer, Spec]  # one player, and what it is to do


class PlannedRun(NamedTuple):
    """A run that is ready to be opened."""

    player: ReadyPlayer
    work: Work[Any, Any]
    header: Header
    folder: Path


def requests_of(spec: Spec, left_out: Sequence[Any] = ()) -> list[Request]:
    """A request for each model. An option must fit one of them, or a model that is `left_out` and gets no run."""
    if not spec.model:
        raise InputError("There is no model to run. Name one with --model, or give a study file.")
    if (spec.asks or spec.revision) and all(isinstance(each, str) for each in spec.model):
        raise InputError(
            "`asks` and `revision` are for a Player or Provider that is given as an object. Drop them."
        )
    found = [look_up(each, spec.asks, spec.revision) for each in spec.model]
    players = ready_players(found, spec.options, spec.shared_options(), [*map(look_up, left_out)])
    for player in players:
        if spec.batch and player.provider and batch_api_of(player.provider) is None:
            raise InputError(
                f"{player.label} has no batch API: --batch is for OpenAI and Anthropic themselves. "
                "Run it in a command without --batch."
            )
    return [(player, spec) for player in players]


def plan_runs(requests: Sequence[Request], dry_run: bool = False) -> tuple[list[PlannedRun], list[str]]:
    """The runs, each once, and notes on them."""
    players, specs = zip(*requests, strict=True)
    if not dry_run:
        for request in requests:
            _check(*request)
    # With its suites at hand, a real run looks its model up only once it has a call to make.
    if dry_run or any(map(_must_download, specs)):
        run_in_background(_name_retired(players, specs[0].out, dry_run))
    suites, notes = _open_suites(specs, offline_allowed=all(player.is_local for player in players))
    names = [spec.model_dump_json(exclude=set(PlayerSpec.model_fields)) for spec in specs]
    opened = {
        name: spec.open(*suites[spec.suite]) for name, spec in dict(zip(names, specs, strict=True)).items()
    }
    for work in opened.values():
        if work.asked.size > MOST_ITEMS:
            raise InputError(
                f"That is {work.asked.size:,} {work.kind.item}s, and the limit is {MOST_ITEMS:,}. Ask for fewer."
            )
    works = [opened[name] for name in names]
    placed = place([work.header(player) for player, work in zip(players, works, strict=True)], specs[0].out)
    runs: dict[Path, PlannedRun] = {}
    for player, work, (header, folder) in zip(players, works, placed, strict=True):
        first = runs.setdefault(folder, PlannedRun(player.as_begun(header.player), work, header, folder))
        if first.header.widened(header) != first.header:
            raise InputError(
                f"Two parts of this command are the one run {folder}. Give each its own command."
            )
    return list(runs.values()), notes


def short_names_of(runs: Sequence[PlannedRun]) -> list[str]:
    """A name for each run, made of what varies among them."""
    return short_names([flat_settings(run.header) for run in runs])


def _check(player: ReadyPlayer, spec: Spec) -> None:
    if spec.ray is not None and player.has_instance:
        raise InputError(f"Each Ray worker makes its own {player.label}. Give the class, not an instance.")
    if player.provider is not None:
        player.provider.check_key()
        if spec.max_cost is not None and not Prices(player.provider).known:
            # A mistyped model has no price either.
            run_in_background(_name_retired([player], spec.out, dry_run=False))
            raise InputError(
                f"--max-cost needs a price, and that of {player.label} is unknown. {HOW_TO_PRICE}"
            )


def _must_download(spec: Spec) -> bool:
    name = spec.suite or catalog.DEFAULT
    return isinstance(name, str) and name in catalog.NAMES and not catalog.installed(name)


async def _name_retired(players: Sequence[ReadyPlayer], out: Path, dry_run: bool) -> None:
    """Warn of each model that has a shutdown date. Outside a dry run, raise if its server no longer has it."""
    stored = set()
    for folder in find_folders(out):
        with suppress(InputError):
            stored.add(folder.run.player.name)
    for player in {(each.info.name, each.info.endpoint): each for each in players}.values():
        provider, gone = player.provider, ""
        if not (isinstance(provider, Hosted) and announced(provider.price_list)):
            continue
        if player.info.name not in stored:  # A stored run may be finished, and then needs no server.
            try:
                provider.check_key()
                await provider.open()
            except NoSuchModelError as error:
                if not dry_run:
                    raise
                gone = str(error)
            except InputError:
                pass  # The run itself names any other mistake.
            finally:
                await provider.close()
        if note := gone or provider.retirement():
            log.warning(note)


def _open_suites(
    specs: Sequence[Spec], offline_allowed: bool
) -> tuple[dict[str | Path | None, tuple[Suite, Distances]], list[str]]:
    """The suites by the names that the specs give, and notes on any that stands in for another."""
    names, out, notes = {spec.suite: spec.suite for spec in specs}, specs[0].out, []
    if catalog.WIKISPEEDIA in names and editions.players_on(1, _played_in(out)):
        names[catalog.WIKISPEEDIA] = catalog.FIRST
        notes.append(editions.CONTINUED.format(out=out))
    suites = {}
    for asked, name in names.items():
        suite = catalog.default_suite(offline_allowed) if name is None else catalog.open_suite(name)
        suite.graph.check()
        suites[asked] = suite, Distances(suite.graph)
        if name is None and suite.name != catalog.DEFAULT:
            notes.append(FALLBACK)
    for note in notes:
        log.warning(note)
    return suites, notes


def _played_in(out: Path) -> Iterator[editions.Played]:
    for folder in find_folders(out, [GAMES]):
        with suppress(InputError):  # Placing names a damaged run, if it may be one of ours.
            yield from editions.played_in(folder.run)
