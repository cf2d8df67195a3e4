"""The files that people read. Publishing writes them, and `verify` makes them again."""

from collections.abc import Mapping, Sequence

from harness.leaderboard import hub, pages, tables
from harness.leaderboard.folder import CARD, INDEX, MARKDOWN
from harness.leaderboard.shapes import Leaderboard
from harness.suites import catalog


def make_views(
    leaderboard: Leaderboard, lists: Mapping[str, str], scripts: Sequence[str] = ()
) -> dict[str, str]:
    credits = _credits(leaderboard)
    return {
        **tables.flat_files(leaderboard),
        MARKDOWN: tables.markdown(leaderboard),
        CARD: hub.card(leaderboard, credits),
        INDEX: pages.index(leaderboard, lists, credits, scripts),
    }


def _credits(leaderboard: Leaderboard) -> dict[str, str]:
    """Who made each graph, by its hash."""
    credits = {
        b.graph: catalog.shipped_info(b.suite).credit for b in leaderboard.boards if b.suite in catalog.NAMES
    }
    entries = [(b.graph, entry) for b in leaderboard.boards for row in b.rows for entry in row.runs]
    own = {graph: entry.credit for graph, entry in entries if entry.credit}
    for board in leaderboard.puzzles:
        if board.built_in:
            credits[board.graph] = catalog.shipped_info(board.suite).credit
        own |= {row.run.graph: row.run.credit for row in board.rows if row.run.credit}
    return {graph: credit for graph, credit in (credits | own).items() if credit}
