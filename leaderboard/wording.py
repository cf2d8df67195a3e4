"""What the site, the Markdown and the terminal say about a board, in the same words."""

from collections.abc import Sequence

from harness.leaderboard.boards import SPLIT_ORDER, rows_of
from harness.leaderboard.formats import NONE, p_equals, percent, visible
from harness.leaderboard.groups import name_of
from harness.leaderboard.names import without_provider
from harness.leaderboard.shapes import About, Board, Leaderboard, PuzzleRow, Row
from harness.leaderboard.standings import Lead
from harness.leaderboard.statistics import ALPHA
from harness.records import PlayerInfo

GAME = (
    "A player starts on one page and must reach another by following links, within a limit of steps. "
    "Each such pair of pages is a task, and a split is a set of tasks that every player gets."
)
SPLITS = "From easy to hard, the shortest path grows longer."
ORACLE = "The oracle is no model: it looks up a shortest path, so it is the ceiling and not the winner."
SEEING = "A player that sees the graph of links is there for reference, and is not in the race."
RANKS = (
    "A rank (#) is 1 plus the number of players that did significantly better on the same tasks, so two "
    "players of different ranks may still be too close to call. A player that sees the graph has no rank."
)
MAINTAINERS_WORD = (
    "Display names, organisations, dates, links and notes are the maintainer's word. Nothing checks them."
)


def is_oracle(player: PlayerInfo) -> bool:
    return (player.kind, player.name) == ("baseline", "oracle")


def introduction(leaderboard: Leaderboard) -> str:
    """What a reader who knows nothing needs, and no more than holds for this leaderboard."""
    players = [row.player for row in rows_of(leaderboard)]
    has_levels = any(board.own_tasks and board.split in SPLIT_ORDER for board in leaderboard.boards)
    others_see = any(player.sees_graph and not is_oracle(player) for player in players)
    holds = {GAME: True, SPLITS: has_levels, ORACLE: any(map(is_oracle, players)), SEEING: others_see}
    return " ".join(sentence for sentence in holds if holds[sentence])


def shown_rank(rank: int | None, player: PlayerInfo) -> str:
    if rank:
        return f"#{rank}"
    return "ceiling" if is_oracle(player) else NONE


def titled(row: Row | PuzzleRow, tags: Sequence[str] = ()) -> str:
    """A row's name with its tags. A display name never hides the label, which is what `verify` checks."""
    label = visible(row.model)
    marks = [label, *tags] if name_of(row) != label else tags
    return f"{name_of(row)} ({', '.join(marks)})" if marks else label


def who_leads(board: Board, with_p: bool = True) -> str:
    """A sentence on who leads, by how much, and whether that is more than chance."""
    racing = [row for row in board.rows if row.rank]
    if not racing:
        if all(row.partial for row in board.rows):
            return "Nobody leads yet: no player has finished every task."
        return "Nobody leads: every player that has finished sees the graph."
    leader = racing[0]
    name, rate = titled(leader), percent(leader.success_rate)
    if not (lead := leader.lead):
        if any(row.model != leader.model and not row.player.sees_graph for row in board.rows):
            return f"{name} wins {rate} of its games. No rival has finished every task yet."
        return f"{name} wins {rate} of its games, and has no rival yet."
    second = racing[1]
    if lead.difference:
        margin = f"{100 * lead.difference:.1f} points ahead of {titled(second)}"
        chance = _chance(lead) if with_p else f"{_chance(lead).partition(' (')[0]}."
        words = f"{name} leads with {rate}, {margin}. {chance}"
    elif (others := sum(row.success_rate == leader.success_rate for row in racing) - 1) > 1:
        words = f"{name} and {others} others share the lead, with {rate}."
    else:
        words = f"{name} and {titled(second)} share the lead, with {rate}."
    return words + _best_model([leader, second], racing)


def _chance(lead: Lead) -> str:
    if lead.adjusted_p < ALPHA:
        return f"That is more than chance ({p_equals(lead.adjusted_p)})."
    if lead.p < ALPHA:
        both = f"{p_equals(lead.adjusted_p)}, or {p_equals(lead.p)} for these two alone"
        return f"Among this many players, that could be chance ({both})."
    return f"That could be chance ({p_equals(lead.p)})."


def _best_model(named: Sequence[Row], racing: Sequence[Row]) -> str:
    """A sentence on the best language model, where baselines lead: a reader came for the models."""
    models = [row for row in racing if row.player.kind == "llm"]
    if not models or any(row in models for row in named):
        return ""
    rate = models[0].success_rate
    if sum(row.success_rate == rate for row in models) > 1:
        return f" No language model wins more than {percent(rate)}."
    best, label = titled(models[0]), visible(models[0].model)
    return f" The best language model, {without_provider(label) if best == label else best}, wins {percent(rate)}."


def abouts(leaderboard: Leaderboard) -> dict[str, About]:
    """What the maintainer says of each player, by label."""
    return {row.model: row.about for row in rows_of(leaderboard) if row.about}


def about_in_words(about: About) -> str:
    """A description on one line, without its name and its link."""
    released = f"released {about.release_date}" if about.release_date else None
    return visible(
        " · ".join(filter(None, [about.organisation, released, " ".join((about.note or "").split())]))
    )
