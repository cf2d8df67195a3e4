"""All that data of an earlier format needs, beyond the defaults of the fields that it lacks.

Format 2 only added fields. Format 3 changed how a leaderboard's ranks and some of its figures are worked out.
"""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from pydantic_core import to_json

from harness.leaderboard.shapes import PuzzleRow, Row
from harness.leaderboard.tally import Tally
from harness.providers.secrets import without_keys
from harness.records import Header, JournalEntry, Record


def upgraded_board(text: bytes) -> bytes:
    """The JSON of a leaderboard with today's fields. Damaged JSON stays as it is, for the parser to name."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        leaderboard = json.loads(text)
        if leaderboard["version"] < 3:
            for board in (*leaderboard["boards"], *leaderboard.get("puzzles", ())):
                board["rows"] = [upgraded_row(row) for row in board["rows"]]
            return json.dumps(leaderboard).encode()
    return text


def upgraded_row(row: dict[str, Any]) -> dict[str, Any]:
    """A row of an earlier leaderboard or of its flat files. What it called `place` is today's `rank`."""
    kept = {name: value for name, value in row.items() if name not in ("place", "closer_rate")}
    return kept | {"rank": row["place"]} if "place" in row else kept


def older_methods(row: Row | PuzzleRow, tallies: Mapping[str, Tally]) -> set[str]:
    """The fields of a row that follow a method of formats 1 and 2. `tallies` are by their file of games."""
    fields = {"rank", "lead", "probability_interval"}
    if isinstance(row, Row):
        # Each game weighed alike, where today each task does, and most rates were given while games were pending.
        tally = Tally.pooled([tallies[entry.games.path] for entry in row.runs])
        games = tally.as_one_task()
        fields |= {
            name for name in games.metrics if _rounded(getattr(row, name)) == _rounded(games.value(name))
        }
        # Replies that an outage spoiled counted as the model's.
        divisors = {"cost_per_game_usd": row.episodes, "cost_per_win_usd": row.successes}
        for name, metric in tally.metrics.items():
            spent, divisor = metric.is_spend and metric.value(tally.spend), divisors.get(name, row.steps)
            if spent and divisor and _rounded(getattr(row, name)) == _rounded(spent / divisor):
                fields.add(name)
        if any(entry.more_trials for entry in row.runs):
            fields.add("success_interval")
    return fields


def as_stated(expected: Any, stored: Any, older: set[str], differing: set[str]) -> Any:
    """`expected`, with what `stored` has in each field that its release lacked or that is one of the `older`.

    `differing` gets the names of the older fields in which the two differ.
    """
    if isinstance(expected, Record) and type(stored) is type(expected):
        checked = {}
        for name in stored.model_fields_set:
            if name not in older:
                checked[name] = as_stated(getattr(expected, name), getattr(stored, name), older, differing)
            elif _rounded(getattr(expected, name)) != _rounded(getattr(stored, name)):
                differing.add(name)
        return stored.replace(**checked)
    if isinstance(expected, dict) and isinstance(stored, dict):
        return {key: as_stated(value, stored.get(key), older, differing) for key, value in expected.items()}
    if isinstance(expected, tuple) and isinstance(stored, tuple) and len(expected) == len(stored):
        return tuple(as_stated(*pair, older, differing) for pair in zip(expected, stored, strict=True))
    return expected


def _rounded(value: object) -> object:
    return json.loads(to_json(value), parse_float=lambda text: round(float(text), 9))


def older_note(version: int, differing: set[str]) -> str:
    """What `verify` says of a leaderboard of an earlier format."""
    changed = (
        f" By today's methods, these figures differ: {', '.join(sorted(differing))}." if differing else ""
    )
    return (
        f"This leaderboard has format {version}. Its games were replayed, but its pages were not checked, and its "
        f"ranks follow an older method.{changed} Publish it again to renew them."
    )


def with_stored_keys(run: Header, stored: Iterable[Header]) -> Header:
    """The header under which a run was begun. Format 1 kept some keys in its settings, and so in its hash.

    A run by likelihood keeps its wording, which says whether it takes a target that is on offer.
    """
    for old in stored:
        if old.player.name == run.player.name and without_keys(old.player.settings) == run.player.settings:
            player = run.player.replace(settings=old.player.settings)
            if player.settings.get("answer") == "likelihood":
                player = player.replace(wording=old.player.wording)
            same = run.replace(player=player).rehashed()
            if same.hash == old.hash:
                return same
    return run


def voids(entry: JournalEntry, question: str) -> bool:
    """Whether a `void` entry is about this question. In format 1 it named none, and meant them all."""
    return entry.question in ("", question)
