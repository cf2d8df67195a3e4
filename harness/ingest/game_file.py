"""A file of games that were recorded elsewhere, checked against a graph. Every mistake is named at once."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from harness.errors import InputError
from harness.game.recorded import Recording, Replayer
from harness.graph.resolver import Resolver
from harness.ingest.columns import PAIR, Columns, key, listed
from harness.ingest.game_row import STEP_WORDS, BadRowError, GameRows
from harness.ingest.hints import NO_HINTS, Hints
from harness.ingest.json_rows import GROUP
from harness.ingest.rows import MAX_LISTED, Problems, Row, skip_or_refuse
from harness.ingest.small_table import SmallTable
from harness.records import Episode

PATH_WORDS = (
    *("path", "pages", "route", "trajectory", "pathtaken", "visited", "visitedpages", "pagesvisited"),
    *("history", "articles", "steps", "moves", "clicks", "hops"),
)
PLAYER_WORDS = ("player", "agent", "model", "llm", "user", "method", "strategy", "algorithm")
NAMES = {
    **PAIR,
    "path": [word + ending for ending in ("", "titles", *STEP_WORDS) for word in PATH_WORDS],
    "kinds": ["stepskind", "stepstype"],
    "player": [*(word + ending for ending in ("", "name", "id") for word in PLAYER_WORDS), key(GROUP)],
    "won": ["won", "win", "success", "solved", "reached", "result", "outcome"],
}
COLUMNS = Columns(
    NAMES,
    unnamed=("source", "target", "path"),
    required=("target", "path"),
    nested=("source", "path", "player", "won"),
    unread_form="A row that is only a path, a page to a cell, is not read, since a lost game would have no "
    "target. Write the columns target and path, with ; between the pages.",
)
WINS = {"true", "1", "yes", "win", "won", "success", "reached"}
EVERYONE = "*"  # as the player of FILE:PLAYER
MAX_SHOWN = 8  # players or end markers in a note


class _Game(NamedTuple):
    row: Row
    recording: Recording
    marker: str | None

    @property
    def marked_won(self) -> bool:
        return str(self.row.cells.get("won")).lower() in WINS


def read_games(
    path: Path, suite: str, replayer: Replayer, hints: Hints = NO_HINTS, player: str | None = None
) -> tuple[list[Episode], tuple[str, ...]]:
    """The episodes in the file's order, of one player or of all, and notes on what is odd in them."""
    reader = GameRows(Resolver(replayer.graph))
    table = SmallTable(path, COLUMNS.given(hints))
    rows = table.rows_by_meaning({"source": reader.find, "target": reader.find, "path": reader.pages})
    if all(
        str(row.cells.get("path")).isdigit() and row.cells["path"] != row.cells.get("source") for row in rows
    ):
        raise InputError(
            f"{path} has counts of clicks, but no paths. Name their column with --column path=NAME."
        )
    if not hints.columns and 2 * sum(_is_only_a_path(row, reader) for row in rows) > len(rows):
        raise COLUMNS.missing(path, rows[0].header.names)
    rows, notes = _of_player(path, rows, player)
    if omits_source := reader.omit_their_source(rows):
        notes.append("its paths leave out the source, so each of their pages counts as a click.")

    games, problems = _games(rows, reader, replayer, omits_source)
    heading = f"{path} does not fit the graph of {suite}. Check --suite, or mend these rows:"
    skipped = [skip_or_refuse(path, heading, problems, len(rows), hints)] if problems else []
    if idle := len(rows) - len(games) - len(problems):
        notes.append(f"{idle:,} of {len(rows):,} games start on their target: left out.")
    if finished := _with_last_clicks(games, replayer):
        games = finished
        notes.append("the paths of its wins leave out the target, so that click is added.")
    episodes = list(replayer.episodes([game.recording for game in games]))
    notes += _notes(games, episodes)
    return episodes, (*skipped, *(f"{path.name}: {note}" for note in notes))


def _is_only_a_path(row: Row, reader: GameRows) -> bool:
    """Whether a row without a header has a third page where its path should be."""
    source, target, third = (reader.find(row.cells.get(column)) for column in COLUMNS.unnamed)
    return not row.header.named and third not in (None, source, target)


def _of_player(path: Path, rows: list[Row], player: str | None) -> tuple[list[Row], list[str]]:
    """The rows of one player, or on request all rows, with a note on who is pooled.

    A row's player is its cells in the columns of players that vary, joined by a slash.
    """
    cells = [{name: c for name, c in row.choices("player").items() if isinstance(c, str)} for row in rows]
    names = list(dict.fromkeys(name for each in cells for name in each))
    names = [name for name in names if len({each[name] for each in cells if name in each}) > 1] or names[:1]
    players = ["/".join(filter(None, map(each.get, names))) or "unnamed" for each in cells]
    counts = Counter(players)
    if player not in (None, EVERYONE):
        if player not in counts:
            fix = "Name their column with --column player=NAME."
            if names:
                fix = f"Choose among {_counted(counts)}."
            raise InputError(f"{path} has no games of a player {player!r}. {fix}")
        return [row for row, name in zip(rows, players, strict=True) if name == player], []
    if len(counts) == 1:
        return rows, []
    where = listed([name.replace(GROUP, "its keys") for name in names])
    several = f"the games of {len(counts):,} players, named in {where}"
    if player is None:
        raise InputError(
            f"{path} holds {several}: {_counted(counts)}. "
            f"Take one, as in '{path}:{players[0]}', or pool them with '{path}:{EVERYONE}'."
        )
    return rows, [f"{several}, are pooled: {_counted(counts)}."]


def _games(
    rows: Iterable[Row], reader: GameRows, replayer: Replayer, omits_source: bool
) -> tuple[list[_Game], Problems]:
    """The sound games and the problems of the others. A game that starts on its target is neither."""
    games = []
    problems: Problems = []
    for row in rows:
        try:
            recording, marker = reader.recording(row, omits_source, suggest=len(problems) < MAX_LISTED)
            if recording.source != recording.target:
                if fault := replayer.fault(recording):
                    raise BadRowError(fault)
                games.append(_Game(row, recording, marker))
        except BadRowError as error:
            problems.append((row.number, str(error)))
    cut_off = replayer.unreachable(game.recording for game in games)
    problems += [
        (game.row.number, "No path leads from its source to its target.")
        for game in games
        if game.recording[:2] in cut_off
    ]
    return [game for game in games if game.recording[:2] not in cut_off], problems


def _with_last_clicks(games: Sequence[_Game], replayer: Replayer) -> list[_Game]:
    """The games with a click on the target added to each win, if every win stops one link short. Else none."""
    finished = []
    for game in games:
        recording = game.recording
        if game.marked_won:
            recording = recording._replace(clicks=(*recording.clicks, recording.target))
            if recording.target in game.recording.clicks or replayer.fault(recording):
                return []
        finished.append(game._replace(recording=recording))
    return finished if any(game.marked_won for game in games) else []


def _notes(games: Sequence[_Game], episodes: Sequence[Episode]) -> Iterator[str]:
    if markers := Counter(game.marker[:40] for game in games if game.marker):
        yield f"these end markers are not counted as clicks: {_counted(markers)}."
    if lengths := Counter(episode.moves for episode in episodes if not episode.won):
        clicks = f"{min(lengths)} to {max(lengths)}"
        if len(lengths) < 4:
            clicks = " or ".join(map(str, sorted(lengths)))
        share = f"{lengths.total():,} of {len(episodes):,} games"
        yield f"{share} end short of the target, after {clicks} clicks: counted as lost."
    if false_wins := sum(game.marked_won and not e.won for game, e in zip(games, episodes, strict=True)):
        yield f"it marks {false_wins:,} of those as won. Check that its paths include their last page."
    if stays := sum(a == b for e in episodes for a, b in zip(e.path, e.path[1:], strict=False)):
        yield f"{stays:,} clicks stay on their page (a self-link): each counts as a click."


def _counted(counts: Counter[str]) -> str:
    shown = [f"{name} ({count:,})" for name, count in counts.most_common(MAX_SHOWN)]
    if len(counts) > MAX_SHOWN:
        shown.append(f"{len(counts) - MAX_SHOWN:,} more")
    return listed(shown)
