"""What new runs do to those that a leaderboard has: they pool with them, or under --replace take their place."""

import logging
from collections.abc import Sequence

from harness.errors import InputError
from harness.leaderboard.boards import is_partial, player_id
from harness.leaderboard.formats import counted
from harness.store.kinds import GAMES
from harness.store.parts import AnyPart, copies_of

log = logging.getLogger(__name__)


def note_pooling(kept: Sequence[AnyPart], given: Sequence[AnyPart]) -> None:
    """Say where the games of a new seed join a row that the leaderboard has."""
    for new in (part for part in given if part.kind is GAMES):
        row = [old for old in _beside(new, kept) if old.run.player == new.run.player]
        if row and all(old.run.hash != new.run.hash for old in row):
            games, before = len(new.finished), sum(len(old.finished) for old in row)
            log.warning(
                f"{new}: the {games:,} games of seed {new.run.seed} pool into the existing row, which had {before:,}."
            )


def replaced(
    kept: Sequence[AnyPart], given: Sequence[AnyPart], limit: int | None
) -> tuple[list[AnyPart], list[AnyPart], dict[str, str]]:
    """The kept parts that stay, the given ones that count, and the id of each replaced player's successor."""

    def is_complete(part: AnyPart) -> bool:
        return not is_partial(part.run, part.pending_within(limit), limit)

    # Of two copies, a complete one counts, then the later one, and then the one that is named last.
    latest = [
        max(copies[::-1], key=lambda part: (is_complete(part), part.run.date)) for copies in copies_of(given)
    ]
    staying, counting, successors = list(kept), [], {}
    for new in latest:
        is_refused = False
        for old in (old for old in _predecessors(new, kept, latest) if old in staying):
            if is_complete(old) and not is_complete(new):
                log.warning("%s: an incomplete run does not replace a ranked one. Finish it first.", new)
                is_refused = old.run.hash == new.run.hash
            else:
                _check_and_report(old, new)
                staying.remove(old)
                successors[player_id(old.run.player)] = player_id(new.run.player)
        if not is_refused:
            counting.append(new)
    return staying, counting, successors


def _beside(part: AnyPart, others: Sequence[AnyPart]) -> list[AnyPart]:
    """Those of the others that stand in the same table."""
    return [other for other in others if other.kind is part.kind and other.run.protocol == part.run.protocol]


def _predecessors(new: AnyPart, kept: Sequence[AnyPart], given: Sequence[AnyPart]) -> list[AnyPart]:
    """What a new part replaces: its own run, else its player's other seeds, else another revision of its label."""
    table, hashes = _beside(new, kept), {part.run.hash for part in _beside(new, given)}
    if same := [old for old in table if old.run.hash == new.run.hash]:
        return same
    # A player whose published run is named again keeps all its runs.
    named_again = [old.run.player for old in table if old.run.hash in hashes]
    if new.run.player in named_again:
        return []
    if seeds := [old for old in table if old.run.player == new.run.player]:
        return seeds
    namesakes = [old for old in table if old.run.label == new.run.label and old.run.player not in named_again]
    players = len({player_id(old.run.player) for old in namesakes})
    if players > 1:
        raise InputError(f"--replace: {new} could take the place of {players} rows. Drop one with --remove.")
    return namesakes


def _check_and_report(old: AnyPart, new: AnyPart) -> None:
    """Refuse a replacement that has fewer tasks, and report one that changes anything."""
    before, after = (len({key[1] for key in part.finished}) for part in (old, new))
    if after < before:
        unit, flag = ("task", "--limit") if new.kind is GAMES else (new.kind.item, "--size")
        raise InputError(
            f"--replace: {new} has {counted(after, unit)}, and the published run has {before:,}. "
            f"Extend the run with {flag} {before}, or first drop the player with --remove."
        )
    if old.run.hash != new.run.hash or not (old.holds(new) and new.holds(old)):
        was, now = (counted(len(part.finished), part.kind.item) for part in (old, new))
        log.warning(
            f"{new}: replaced the run of {old.run.date} (seed {old.run.seed}, {was}) with one of {now}."
        )
