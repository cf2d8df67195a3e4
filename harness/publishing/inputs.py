"""From the arguments of `harness leaderboard` to the parts that it publishes, each once."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from harness.errors import DamagedRecordError, InputError, VerificationError
from harness.leaderboard.boards import about_players, is_partial, player_id, ranked_tasks
from harness.leaderboard.folder import JSON, board_file
from harness.leaderboard.shapes import About, Leaderboard
from harness.publishing.graphs import Graphs
from harness.publishing.identity import check_identity
from harness.publishing.privacy import public_run
from harness.publishing.replacing import note_pooling, replaced
from harness.publishing.upkeep import Labels, Upkeep
from harness.records import FORMAT, Run
from harness.store.folders import find_folders
from harness.store.kinds import PROBES
from harness.store.parts import AnyPart, distinct, parts_in, parts_on, read_board
from harness.store.reader import nothing_in

log = logging.getLogger(__name__)


class Inputs(NamedTuple):
    """What a leaderboard is made of."""

    parts: list[AnyPart]
    limit: int | None
    about: dict[str, About]
    """The maintainer's word, by the player's id."""


def read_inputs(paths: Sequence[Path], out: Path, upkeep: Upkeep, graphs: Graphs) -> Inputs:
    """The runs at `paths`, with those of the leaderboard that is kept up.

    That is the one in `out`, or else the very first argument. Only its limit and its word on the players carry
    over, since any other may be a stranger's.
    """
    own_file = board_file(out / JSON) or (board_file(paths[0]) if paths else None)
    if not (paths or own_file):
        raise InputError(f"{out} holds no leaderboard yet. Name the runs to publish, such as runs/.")
    own = read_board(own_file) if own_file else None
    kept = _listed(own, own_file.parent) if own and own_file else []
    given: list[AnyPart] = []
    others: dict[Path, Leaderboard] = {}
    for path in paths:
        file, folders = board_file(path), find_folders(path)
        if not (file or folders):
            raise nothing_in(path)
        if file and own_file and file.resolve() == own_file.resolve():
            file = None
        if file:
            others[file.parent] = read_board(file)
            given += _listed(others[file.parent], file.parent)
        given += [_public(part, graphs) for folder in folders for part in parts_in(folder)]

    labels = Labels(own, kept + given)
    limit = _limit(upkeep, own, others)
    about = _about(upkeep, labels, own, others)
    # A removed player's files are never opened, so that a damaged row can be removed too.
    removed = labels.with_probes({labels.player(label, "--remove") for label in upkeep.remove})
    kept, given = (
        [part for part in parts if player_id(part.run.player) not in removed] for parts in (kept, given)
    )
    given = list(_finished_enough(given, limit, upkeep.partial))
    if upkeep.replace:
        kept, given, successors = replaced(kept, given, limit)
        about = {new: about[old] for old, new in successors.items() if old in about} | about
    else:
        note_pooling(kept, given)
    try:
        parts = distinct(kept + given)
    except DamagedRecordError as error:
        raise VerificationError(str(error).rstrip(".")) from None

    if all(part.kind is PROBES for part in parts):
        if upkeep.remove:
            raise InputError("--remove would leave no row. To have no leaderboard, delete its folder.")
        fix = (
            "Play some games first."
            if upkeep.partial
            else "Finish a run, or show it unranked with --partial."
        )
        raise InputError(f"There is no complete run to publish. {fix}")
    if given and (only_kept := {part.run.hash for part in kept} - {part.run.hash for part in given}):
        log.info(
            "Kept the runs that the leaderboard had (%d). To drop a player, use --remove.", len(only_kept)
        )
    return Inputs(parts, limit, about)


def _listed(leaderboard: Leaderboard, folder: Path) -> list[AnyPart]:
    return [replace(part, run=part.run.replace(version=FORMAT)) for part in parts_on(leaderboard, folder)]


def _public(part: AnyPart, graphs: Graphs) -> AnyPart:
    """A part of a run folder, with its header as it is published."""
    try:
        check_identity(part.run)
    except VerificationError as error:
        raise VerificationError(f"{part.folder}: {error}") from None
    graphs.find(part.run.graph, part.run.suite_folder)  # while its folder is still known
    return replace(part, run=public_run(part.run))


def _limit(upkeep: Upkeep, own: Leaderboard | None, others: dict[Path, Leaderboard]) -> int | None:
    if upkeep.limit is not None:
        return None if upkeep.limit == "all" else upkeep.limit
    limit = own.limit if own else None
    if limit:
        log.info("Kept the leaderboard's --limit %d. To rank on every task, add --limit all.", limit)
    for folder, other in others.items():
        if other.limit not in (None, limit):
            log.warning("Left out the --limit %d of %s. Give your own with --limit.", other.limit, folder)
    return limit


def _about(
    upkeep: Upkeep, labels: Labels, own: Leaderboard | None, others: dict[Path, Leaderboard]
) -> dict[str, About]:
    about = about_players(own) if own else {}
    about |= {labels.player(label, "--about"): each for label, each in upkeep.about.items()}
    for folder, other in others.items():
        if about_players(other).keys() - about.keys():
            log.warning("Left out what %s says about its players. Give your own word with --about.", folder)
    return about


def _finished_enough(parts: Sequence[AnyPart], limit: int | None, partial: bool) -> Iterator[AnyPart]:
    """The parts that can be published. It says why each other one is left out."""
    left_out = defaultdict(list)
    for part in parts:
        if part.is_published:
            yield part
            continue
        part = _without_closer_look(part, limit)
        is_games = isinstance(part.run, Run)
        ranked = (part.run.first(limit) if is_games else part.run).asked()
        done = len(ranked.among(part.finished))
        if not is_partial(part.run, ranked.size - done, limit) or (is_games and partial and done):
            yield part
        elif is_games:
            whole = part.run.first(limit).plan.replace(limit=ranked_tasks(part.run, limit)).size
            why = _why_left_out(part.run.plan.limit, done, ranked.size)
            left_out[part.run.label, why].append(f"{part.run.split} ({done:,} of {whole:,} games)")
        else:
            log.warning(
                "Left out the %s of %s: %d of %d answers.", part.kind.name, part.run.label, done, ranked.size
            )
    for (label, why), splits in left_out.items():
        log.warning("Left out of %s: %s. %s", label, ", ".join(splits), why)


def _without_closer_look(part: AnyPart, limit: int | None) -> AnyPart:
    """The part without unfinished extra trials of its first tasks, which must hold no ranking back."""
    run = part.run
    if not isinstance(run, Run) or is_partial(run, 0, limit) or not part.pending_within(limit):
        return part
    return replace(part, run=run.replace(splits={run.split: run.plan.replace(more_trials=())}))


def _why_left_out(tasks: int, done: int, asked: int) -> str:
    if done == asked > 0:
        return (
            f"It was run with --limit {tasks}. To rank every row on those tasks, add --limit {tasks} "
            "here too. To show it unranked, add --partial."
        )
    return f"It is incomplete: resume the run{', or add --partial to show it unranked' if done else ''}."
