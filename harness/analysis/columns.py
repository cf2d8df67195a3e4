"""The rows of the tables that `harness.load` gives. Unknown is null, and so is a rate while any item is pending."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from harness.leaderboard.boards import grouped
from harness.leaderboard.scores import Figures, spend_columns
from harness.leaderboard.tally import Tally
from harness.records import Episode, Run, Spend, Step, Task
from harness.store.kinds import GAMES, Kind
from harness.store.parts import AnyPart, Part
from harness.store.reader import player_key
from harness.suites import catalog

Columns = dict[str, type]


def _of(kind: type, names: str) -> Columns:
    return dict.fromkeys(names.split(), kind)


SPEND = dict.fromkeys(spend_columns(Spend()), int) | {"cost_usd": float}
GAME = _of(str, "split task_id") | {"trial": int} | _of(str, "source target") | {"complete": bool}
GAME_COLUMNS = (
    GAME
    | {"outcome": str, "cause": str, "won": bool, "spl": float}
    | _of(int, "shortest moves revisits")
    | {"path": list, **SPEND}
)
STEP_COLUMNS = (
    GAME
    | {"step": int}
    | _of(str, "kind page next_page")
    | _of(int, "choice offered_count link_count distance_before distance calls")
    | {"offered": list, "reply": str, "reasoning": str, **SPEND}
)
TASK_COLUMNS = _of(str, "suite split task_id source target") | _of(
    int, "shortest target_in_links players games wins pending"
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
                "offered": step.offered if len(step.offered) == step.offered_count else None,
                "reply": step.replies[-1].text if step.replies else None,
                "reasoning": _reasoning(step),
            }


def _reasoning(step: Step) -> str | None:
    """The model's thinking, and what it wrote freely before its last reply."""
    texts = []
    for reply, call in zip_longest(step.replies, step.calls[: len(step.replies) - 1]):
        texts += [reply.reasoning, reply.text if call and call.purpose == "ask" else ""]
    return "\n\n".join(filter(None, texts)) or None


def task_rows(parts: Sequence[Part[Run, Episode]]) -> Iterator[Figures]:
    """A row for each task that was asked for, over all its players and rules."""
    for alike in grouped(parts, lambda part: (part.run.suite, part.run.graph, part.run.split)):
        run = alike[0].run
        suite = catalog.find_by_graph(run.graph, run.suite_folder)
        counts: defaultdict[Task, Counter[str]] = defaultdict(Counter)
        players = defaultdict(set)
        for part in alike:
            tally = part.tally
            shares = tally.by_task(tally.main)
            for task in part.run.plan.tasks[: part.run.plan.limit]:
                games = tally.played[task.id]
                wins = round(shares.get(task.id, 0) * games)
                counts[task].update(games=games, wins=wins, pending=tally.asked[task.id] - games)
                players[task].add(player_key(part.run))
        for task, count in counts.items():
            target = suite.graph.titles.find(task.target) if suite else None
            in_links = suite.graph.backlinks.count_of(target) if suite and target is not None else None
            about = {"suite": run.suite, "split": run.split, "task_id": task.id, "target_in_links": in_links}
            yield {**about, **dict(task), **count, "players": len(players[task])}
