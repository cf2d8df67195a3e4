"""The rows of the tables that `harness.load` gives. Unknown is null, and so is a rate while any item is pending."""

from collections.abc import Iterator
from typing import Any

from harness.leaderboard.scores import Figures, spend_columns
from harness.leaderboard.tally import Tally
from harness.records import Episode, Run, Spend
from harness.store.kinds import GAMES, Kind
from harness.store.parts import AnyPart, Part

Columns = dict[str, type]


def _of(kind: type, names: str) -> Columns:
    return dict.fromkeys(names.split(), kind)


SPEND = dict.fromkeys(spend_columns(Spend()), int) | {"cost_usd": float}
GAME = _of(str, "split task_id") | {"trial": int} | _of(str, "source target") | {"complete": bool}
GAME_COLUMNS = (
    GAME
    | {"outcome": str, "won": bool, "spl": float}
    | _of(int, "shortest moves revisits")
    | {"path": list, **SPEND}
)
STEP_COLUMNS = (
    GAME
    | {"step": int}
    | _of(str, "kind page next_page")
    | _of(int, "choice offered_count link_count distance_before distance calls")
    | {"reply": str, **SPEND}
)


def score_columns(kind: Kind[Any, Any]) -> Columns:
    """The columns of a kind's scores. With nothing played, each count is 0 and each other figure is no integer."""
    empty = _figures(kind, Tally(kind.metrics))
    own = {name: type(value) if isinstance(value, int) else float for name, value in empty.items()}
    asked: Columns = {"split": str, "tasks": int} if kind is GAMES else {"size": int}
    return asked | own | {"sees_graph": bool, "kind": str}


def score_rows(part: AnyPart) -> Iterator[Figures]:
    tasks, player = len(part.tally.asked), part.run.player
    about = {"split": part.run.split, "tasks": tasks, "size": tasks, "sees_graph": player.sees_graph}
    yield about | {"kind": player.kind} | _figures(part.kind, part.tally, player)


def _figures(kind: Kind[Any, Any], tally: Tally, player: Any = None) -> Figures:
    figures = {"pending": tally.pending} | kind.score.of(tally, player).columns() | spend_columns(tally.spend)
    return {name.replace("_interval_", "_"): value for name, value in figures.items()}


def game_rows(part: Part[Run, Episode]) -> Iterator[Figures]:
    names, complete = GAME_COLUMNS.keys() - {"complete", *SPEND}, not part.pending_within(None)
    for game in part.records():
        yield (
            {name: getattr(game, name) for name in names}
            | {"complete": complete}
            | spend_columns(Spend.sum([game]))
        )


def step_rows(part: Part[Run, Episode]) -> Iterator[Figures]:
    complete = not part.pending_within(None)
    for game in part.records():
        about = game.model_dump(include=set(GAME)) | {"complete": complete}
        distances = [game.shortest, *(step.distance for step in game.steps)]
        for place, step in enumerate(game.steps):
            yield {
                **about,
                **step.model_dump(include={"kind", "choice", "offered_count", "link_count", "distance"}),
                **spend_columns(Spend.sum(step.replies)),
                "step": place + 1,
                "page": game.path[place],
                "next_page": game.path[place + 1] if place < game.moves else None,
                "distance_before": distances[place],
                "calls": len(step.replies),
                "reply": step.replies[-1].text if step.replies else None,
            }
