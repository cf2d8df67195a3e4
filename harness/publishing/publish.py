"""`harness leaderboard`: read the runs, check each one, score them, and write the folder."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from harness.errors import DamagedRecordError, InputError, VerificationError
from harness.leaderboard.boards import Listing, build, grouped, player_id
from harness.leaderboard.folder import CARD, JSON, drafting, install, write_data
from harness.leaderboard.shapes import Leaderboard
from harness.publishing.graphs import Graphs
from harness.publishing.inputs import read_inputs
from harness.publishing.privacy import public_record
from harness.publishing.upkeep import Upkeep
from harness.publishing.verifier import TooManyProblemsError, Verifier
from harness.publishing.views import make_views
from harness.records import Run
from harness.store.folders import RunFolder
from harness.store.parts import AnyPart

log = logging.getLogger(__name__)


class Published(NamedTuple):
    """A leaderboard, and the names of its files."""

    leaderboard: Leaderboard
    files: list[str]
    card: str
    """The dataset card, which is in the folder unless the user has a README.md of their own there."""


def publish(paths: Sequence[Path], out: Path, suites: Sequence[str], upkeep: Upkeep) -> Published:
    """Raises `VerificationError` for a record that `harness verify` would fail. Any failure leaves `out` as it was."""
    verifier = Verifier(Graphs(suites), needs_graph=False, most_problems=1)
    with drafting(out) as draft:
        parts, limit, about = read_inputs(paths, out, upkeep, verifier.graphs)
        try:
            listings = []
            for part in parts:
                log.info("Replaying %s, %s", part.run.label, part.run.split)
                listings.append(verifier.check_part(_copied(part, draft), limit, replays=draft))
        except DamagedRecordError as error:
            raise VerificationError(str(error).rstrip(".")) from None
        except TooManyProblemsError:
            problem = verifier.problems[0].replace(f"{draft}/", "").replace(f"{draft}\\", "")
            raise VerificationError(problem.rstrip(".")) from None
        verifier.graphs.refuse_unused()

        _refuse_mixed_models(listings, {part.run.hash for part in parts if not part.is_published})
        leaderboard = build(listings, limit, about)
        texts = make_views(leaderboard, {path: pieces[-1].name for path, pieces in verifier.pieces.items()})
        texts |= {JSON: leaderboard.model_dump_json(indent=2) + "\n", ".nojekyll": ""}
        for name, text in texts.items():
            (draft / name).write_bytes(text.encode(errors="replace"))
        files = install(draft, out)
    for note in verifier.notes:
        log.warning("%s", note)
    return Published(leaderboard, files, texts[CARD])


def _refuse_mixed_models(listings: Sequence[Listing], new: set[str]) -> None:
    """Refuse a new run that would pool into the row of another model, which was served under the same name."""
    for row in grouped(listings, lambda each: (player_id(each.run.player), each.run.protocol)):
        for one, other in permutations(row, 2):
            run, own, theirs = one.run, one.tally.served, other.tally.served
            if run.hash in new and own and theirs and own.isdisjoint(theirs):
                raise InputError(
                    f"{run.label} was {min(own)} with seed {run.seed}, and {min(theirs)} with "
                    f"seed {other.run.seed}. Publish only one, or play one again with -o revision=NAME."
                )


def _copied(part: AnyPart, draft: Path) -> AnyPart:
    """The part in the draft's data files, in today's format, so that all files of a kind load as one table."""
    run, kind = part.run, part.kind
    if not part.records_path.is_file():
        raise InputError(
            f"{part.records_path} is missing. Restore the leaderboard's data/ folder, or --remove the row."
        )
    endpoint = part.source.run.player.endpoint if isinstance(part.source, RunFolder) else None
    named = {"model": run.label, "run": run.hash}
    records = (
        kind.published.from_fields(named, public_record(record, endpoint)) for record in part.records()
    )
    if isinstance(run, Run):
        data, tasks = (
            write_data(draft, f"games-{run.split}-{run.label}", records),
            write_data(draft, "tasks", run.plan.tasks),
        )
    else:
        data, tasks = (
            write_data(draft, f"{kind.name}-{run.label}", sorted(records, key=lambda each: each.id)),
            None,
        )
    return replace(part, folder=draft, source=data, tasks=tasks)
