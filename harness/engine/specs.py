"""What is asked for, as a list of run specs. Flags, study files and `harness.run` all compile to it."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from pydantic import Field, ValidationError

from harness.calls.batches import batch_api_of
from harness.errors import InputError, bad_flag
from harness.graph import Distances
from harness.leaderboard.names import flat_settings, short_names
from harness.players.lookup import look_up
from harness.players.ready import ReadyPlayer, ready_players
from harness.records import Header, Record, Rules
from harness.store.placing import place
from harness.store.reader import GAMES
from harness.suites import Suite, catalog, editions
from harness.work.base import Work, WorkSpec
from harness.work.games import changed_rules

log = logging.getLogger(__name__)

Part = TypeVar("Part", bound=Record)

MOST_ITEMS = 10_000_000  # in one run
MOST_AT_ONCE = 100_000
# These are options that need not fit any player.
PLAYER_FLAGS = ("answer", "prompt", "system", "conversation", "base_url")
FALLBACK = (
    f"Playing the bundled {catalog.OFFLINE} suite: {catalog.DEFAULT} could not be downloaded. "
    "These scores are not the benchmark's."
)


class Settings(Record):
    """What holds for a whole command. None of it is in a run's hash."""

    out: Path = Path("runs")
    concurrency: int | None = Field(None, ge=1, le=MOST_AT_ONCE)
    rpm: float | None = Field(None, gt=0, allow_inf_nan=False)
    max_cost: float | None = Field(None, ge=0, allow_inf_nan=False)
    count_blocked: bool = False
    batch: bool = False
    ray: str | None = None


class RunSpec(NamedTuple):
    """One player, and what it is to do."""

    player: ReadyPlayer
    work: WorkSpec
    settings: Settings


class PlacedRun(NamedTuple):
    """A spec, with its suite read and its folder found."""

    player: ReadyPlayer
    work: Work[Any]
    header: Header
    folder: Path


def short_names_of(runs: Sequence[PlacedRun]) -> dict[str, str]:
    """By the run's folder."""
    headers = [run.header for run in runs]
    settings = [flat_settings(h.label, h.player, h.suite, getattr(h, "rules", None), h.seed) for h in headers]
    return dict(zip((str(run.folder) for run in runs), short_names(settings), strict=True))


def compile_specs(
    kind: type[WorkSpec], arguments: Mapping[str, Any], left_out: Sequence[str] = ()
) -> list[RunSpec]:
    """From the arguments of `harness.run`, which are the flags by their Python names. None is "not given".

    An option must fit one of the models, or one of those that are `left_out` and so get no run.
    """
    work, settings = part_of(kind, arguments), part_of(Settings, arguments)
    models = models_of(arguments)
    asks, revision = arguments.get("asks"), arguments.get("revision")
    if (asks or revision) and all(isinstance(each, str) for each in models):
        raise InputError(
            "`asks` and `revision` are for a Player or Provider that is given as an object. Drop them."
        )
    flags = {name: str(arguments[name]) for name in PLAYER_FLAGS if arguments.get(name) is not None}
    found, options = [look_up(each, asks, revision) for each in models], arguments.get("options") or {}
    players = ready_players(found, options, flags, [look_up(each, None, None) for each in left_out])
    for player in players:
        if settings.batch and player.provider and batch_api_of(player.provider) is None:
            raise InputError(
                f"{player.label} has no batch API: --batch is for OpenAI and Anthropic themselves. "
                "Run it in a command without --batch."
            )
    return [RunSpec(player, work, settings) for player in players]


def models_of(arguments: Mapping[str, Any]) -> list[Any]:
    model = arguments.get("model")
    models: list[Any] = list(model) if isinstance(model, Iterable) and not isinstance(model, str) else [model]
    if not models or model is None:
        raise InputError("There is no model to run. Name one with --model, or give a study file.")
    return models


def argument_names(kind: type[WorkSpec]) -> list[str]:
    """All that `compile_specs` reads for this kind of work."""
    own = [name for name in kind.model_fields if name not in ("rules", "pair")]
    return ["model", "options", "asks", "revision", *PLAYER_FLAGS, *own, *kind.RULES, *Settings.model_fields]


def part_of(kind: type[Part], arguments: Mapping[str, Any]) -> Part:
    """A record of those arguments that are its fields. The rules among them go into its field `rules`."""
    given = {name: value for name, value in arguments.items() if value not in (None, ())}
    if isinstance(given.get("split"), str):
        given["split"] = (given["split"],)
    given["rules"] = {name: given[name] for name in getattr(kind, "RULES", ()) if name in given}
    changed_rules(Rules(), given["rules"])  # A typo should not wait for a download.
    try:
        return kind(**{name: value for name, value in given.items() if name in kind.model_fields})
    except ValidationError as error:
        raise bad_flag(error) from None


def place_specs(specs: Sequence[RunSpec]) -> tuple[list[PlacedRun], list[str]]:
    """The runs, and notes on them. Makes no call and writes nothing."""
    offline_allowed = all(spec.player.is_local for spec in specs)
    names, out = {spec.work.suite: spec.work.suite for spec in specs}, specs[0].settings.out
    notes = []
    if catalog.WIKISPEEDIA in names and editions.players_on(1, _played_in(out)):
        names[catalog.WIKISPEEDIA] = catalog.FIRST
        notes.append(editions.CONTINUED.format(out=out))
    suites = {asked: _open_suite(name, offline_allowed) for asked, name in names.items()}
    if None in suites and suites[None][0].name != catalog.DEFAULT:
        notes.append(FALLBACK)
    for note in notes:
        log.warning(note)
    opened: dict[str, Work[Any]] = {}
    for spec in specs:
        if repr(spec.work) not in opened:
            opened[repr(spec.work)] = work = spec.work.open(*suites[spec.work.suite])
            if work.size > MOST_ITEMS:
                raise InputError(
                    f"That is {work.size:,} {work.unit}, and the limit is {MOST_ITEMS:,}. Ask for fewer."
                )
    works = [opened[repr(spec.work)] for spec in specs]
    headers = [work.header(spec.player) for spec, work in zip(specs, works, strict=True)]
    placed = place([(work.layout, header) for work, header in zip(works, headers, strict=True)], out)
    runs: dict[Path, PlacedRun] = {}
    for run in map(PlacedRun, (spec.player for spec in specs), works, *zip(*placed, strict=True)):
        if runs.setdefault(run.folder, run).header.widened(run.header) != runs[run.folder].header:
            raise InputError(
                f"Two parts of this command are the one run {run.folder}. Give each its own command."
            )
    return list(runs.values()), notes


def _played_in(out: Path) -> Iterator[editions.Played]:
    for stored in GAMES.find(out):
        with suppress(InputError):  # Placing names a damaged run, if it may be one of ours.
            yield from editions.played_in(stored.run)


def _open_suite(name: str | Path | None, offline_allowed: bool) -> tuple[Suite, Distances]:
    suite = catalog.default_suite(offline_allowed) if name is None else catalog.open_suite(name)
    suite.graph.check()
    return suite, Distances(suite.graph)
