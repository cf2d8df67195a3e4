"""The files that people read. Publishing writes them, and `verify` makes them again."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from harness.leaderboard import hub, pages, tables
from harness.leaderboard.boards import listings_of
from harness.leaderboard.folder import CARD, INDEX, MARKDOWN
from harness.leaderboard.replays import Offer, Replays
from harness.leaderboard.shapes import Entry, Leaderboard
from harness.records import Episode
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


def shown(games: Iterable[tuple[Episode, list[Offer]]], entry: Entry, replays: Replays) -> Iterator[Episode]:
    """Each game, which goes into the replays on its way."""
    with replays.of(entry) as add:
        for episode, offers in games:
            add(episode, offers)
            yield episode


def _credits(leaderboard: Leaderboard) -> dict[str, str]:
    """By graph."""
    credits = {
        b.graph: catalog.shipped_info(b.suite).credit for b in leaderboard.boards if b.suite in catalog.NAMES
    }
    own = {each.graph: each.entry.credit for each in listings_of(leaderboard) if each.entry.credit}
    for board in leaderboard.puzzles:
        if board.built_in:
            credits[board.graph] = catalog.shipped_info(board.suite).credit
        own |= {row.run.graph: row.run.credit for row in board.rows if row.run.credit}
    return {graph: credit for graph, credit in (credits | own).items() if credit}
