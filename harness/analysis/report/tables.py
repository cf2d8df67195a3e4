"""The tables that open the report. The page shows whatever `tables` returns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from harness.analysis.games import by_pair
from harness.analysis.knowledge import knowledge_tables
from harness.analysis.report.subject import Subject
from harness.analysis.sides import Side
from harness.leaderboard.boards import grouped, split_order
from harness.leaderboard.columns import TableRow, capitalized, cells, legend, shown_metrics
from harness.leaderboard.formats import NONE, counted, number, p_value, percent
from harness.leaderboard.metrics import GAME_METRICS
from harness.leaderboard.scores import GameScore
from harness.leaderboard.statistics import ALPHA

# What can become of a game that was asked for, in the order of the columns.
ENDINGS = {
    "won": "",
    "missed_target": "the target was on offer, and it took another link",
    "came_near": "it came within two links of the target, and then ran out of steps or was stopped in a loop",
    "never_near": "it never came within two links of the target",
    "dead_end": "no link was left",
    "no_answer": "it gave no valid reply",
    "gave_up": "it chose to stop",
    "ended_short": "a path from a file stops before the target, and the file does not say why",
    "blocked": "a vendor's filter refused the prompt",
    "context_full": "the conversation outgrew the context",
    "pending": "not finished, so neither won nor lost",
}


class Table(NamedTuple):
    """A table of text. The first cell of a row names it."""

    name: str
    title: str
    caption: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


def tables(subject: Subject) -> list[Table]:
    """The tables in the order of the page. One without rows is left out."""
    sides = subject.sides
    found = (losses(sides), *knowledge_or_planning(sides), against_people(sides), scores(sides))
    return [table for table in found if table.rows]


def endings(side: Side) -> dict[str, float]:
    """The share of each of `ENDINGS` among the games asked for. Each pair counts once."""
    asked = side.tally.asked
    found = dict.fromkeys(ENDINGS, 0.0)
    for pair, games in by_pair(side.episodes).items():
        for game in games:
            ending = "ended_short" if game.cause and side.kind == "file" else game.cause or "won"
            found[ending] += 1 / asked[pair] / len(asked)
    found["pending"] = sum(games / asked[pair] for pair, games in side.pending.items()) / len(asked)
    return {ending: round(share, 12) for ending, share in found.items()}


def losses(sides: Sequence[Side]) -> Table:
    found = [endings(side) for side in sides]
    seen = [ending for ending in ENDINGS if any(own[ending] for own in found)]
    rows = []
    for side, own in zip(sides, found, strict=True):
        score = GameScore.of(side.tally)
        shares = (*(own[ending] for ending in seen), score.loop_rate, score.recovery_rate)
        rows.append([side.label, number(side.tally.asked.total()), *map(percent, shares)])
    names = {ending: ending.replace("_", " ").capitalize() for ending in seen}
    meanings = (f"{names[ending]}: {ENDINGS[ending]}." for ending in seen if ENDINGS[ending])
    loops = "Loops: it came back to a page. Recovery is the share of the games with a loop that it still won."
    headings = ["Player", "Games", *names.values(), "Loops", "Recovery"]
    return Table(
        "losses",
        "Why games are lost",
        " ".join(["Shares of the player's games.", *meanings, loops]),
        headings,
        rows,
    )


def knowledge_or_planning(sides: Sequence[Side]) -> Iterator[Table]:
    """A table for each player that has played with and without backlinks, a map or invented titles."""
    headings = ["Condition", "Success", "Against", "Difference", "95% interval", "p"]
    for place, conditions in enumerate(knowledge_tables(sides), 1):
        rows = [
            [
                capitalized(row.condition),
                percent(row.success),
                row.against or NONE,
                _points(row.difference),
                f"{_points(row.low)} to {_points(row.high)}" if row.against else NONE,
                p_value(row.p),
            ]
            for row in conditions
        ]
        caption = (
            f"On the {counted(conditions[0].tasks, 'task')} that every row has. Differences are in points."
        )
        yield Table(
            f"knowledge-{place}", f"Knowledge or planning: {conditions[0].name}", caption, headings, rows
        )


def _points(share: float | None) -> str:
    return NONE if share is None else f"{100 * share:+.1f}"


def against_people(sides: Sequence[Side]) -> Table:
    """Each finished player's success beside people's, by the test of `harness compare`."""
    people, *others = sides
    rows = []
    for side in others:
        pairs = side.pairs & people.pairs
        if people.kind == "people" and pairs and not side.pending:
            own, theirs = side.tally.only(pairs), people.tally.only(pairs)
            lead, _, p = own.minus(theirs, own.main)
            verdict = "too few pairs to tell"
            if p < ALPHA:
                verdict = "wins more often" if lead > 0 else "wins less often"
            rates = (percent(tally.value(tally.main)) for tally in (own, theirs))
            rows.append([side.label, number(len(pairs)), *rates, p_value(p), verdict])
    caption = (
        "The games won on the pairs that both played. Each row is tested by itself, as harness compare does."
    )
    headings = ["Player", "Pairs", "It won", "People won", "p", "Verdict"]
    return Table("people", "Against people", caption, headings, rows)


def scores(sides: Sequence[Side]) -> Table:
    """The leaderboard's columns. There are no ranks, since the players' tasks may differ."""
    figures = [GameScore.of(side.tally).columns() for side in sides]
    headings, lines = cells(GAME_METRICS, [TableRow("", "", own) for own in figures])
    rows = [[side.label, number(len(side.pairs)), *line[2:]] for side, line in zip(sides, lines, strict=True)]
    caption = legend(shown_metrics(GAME_METRICS, figures))
    runs = grouped((side for side in sides if side.run), _splits)
    for alike in runs:
        who = ", ".join(side.label for side in alike) if len(runs) > 1 else "each run"
        caption += f" The pairs of {who}: {_splits(alike[0])}."
    return Table("scores", "Scores", caption, ["Player", "Pairs", *map(capitalized, headings[2:])], rows)


def _splits(side: Side) -> str:
    """The pairs that a run has played, such as "20 easy, 5 hard"."""
    pairs = Counter(games[0].split for games in by_pair(side.episodes).values())
    return ", ".join(f"{pairs[split]:,} {split}" for split in sorted(pairs, key=split_order))
