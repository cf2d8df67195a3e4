"""Runs in, a published folder out. The graph, where it is at hand, checks each game and supplies its links."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from harness.leaderboard.boards import build, described
from harness.leaderboard.folder import CARD, JSON, Mismatch, drafting, install
from harness.leaderboard.replays import Replays
from harness.leaderboard.shapes import Leaderboard
from harness.publishing.audit import Audit, EnoughError
from harness.publishing.gather import Gathered, gather
from harness.publishing.graphs import Graphs
from harness.publishing.inputs import Inputs
from harness.publishing.puzzles import listed_puzzles
from harness.publishing.upkeep import Upkeep
from harness.publishing.views import make_views, shown

log = logging.getLogger(__name__)


class Published(NamedTuple):
    leaderboard: Leaderboard
    files: list[str]
    card: str
    """The dataset card, which is in the folder unless the user has a README.md of their own there."""


def publish(
    paths: Sequence[Path],
    out: Path,
    suites: Sequence[str] = (),
    partial: bool = False,
    upkeep: Upkeep | None = None,
) -> Published:
    """Raises `Mismatch` for a record that `harness verify` would fail. Any failure leaves `out` as it was."""
    audit = Audit(Graphs(suites), graph_needed=False, most_problems=1)
    with drafting(out) as draft:
        gathered = gather(Inputs(paths, out), draft, audit.graphs, partial, upkeep or Upkeep())
        replays = Replays(draft)
        try:
            with audit.at("The runs"):
                leaderboard = _build(gathered, draft, audit, replays)
        except EnoughError:
            problem = audit.problems[0].replace(f"{draft}/", "").replace(f"{draft}\\", "")
            raise Mismatch(problem.rstrip(".")) from None
        audit.graphs.refuse_unused()

        texts = make_views(leaderboard, replays.lists)
        texts |= {JSON: leaderboard.model_dump_json(indent=2) + "\n", ".nojekyll": ""}
        for name, text in texts.items():
            (draft / name).write_bytes(text.encode(errors="replace"))
        files = install(draft, out)
    for note in audit.notes:
        log.warning("%s", note)
    return Published(leaderboard, files, texts[CARD])


def _build(gathered: Gathered, draft: Path, audit: Audit, replays: Replays) -> Leaderboard:
    listings, limit = gathered.listings, gathered.limit
    puzzles = [found for each in gathered.puzzles if (found := listed_puzzles(audit, each, draft, limit))]
    if listings:
        log.info("Replaying %s games", f"{sum(each.entry.games.rows for each in listings):,}")
    probes = [audit.listed_probe(probe, draft) for probe in gathered.probes]
    built = build(
        listings, lambda each: shown(audit.listed_games(each, draft), each.entry, replays), probes, puzzles
    )
    boards = (
        audit.with_origin(b, draft, gathered.stated.get((b.protocol, b.suite, b.split))) for b in built.boards
    )
    return described(built.but(boards=tuple(boards), limit=limit), gathered.about)
