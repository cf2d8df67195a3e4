"""What `harness view` serves: the published site's own pages and replays, and the state of each run."""

import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from harness.errors import InputError
from harness.game.rules import Game
from harness.game.session import Session, action_of
from harness.graph import Distances
from harness.leaderboard import pages
from harness.leaderboard.folder import CARD, INDEX, JSON
from harness.leaderboard.replays import Offer, piece_of, script_of
from harness.leaderboard.shapes import Leaderboard
from harness.publishing.graphs import Graphs, NoGraphError
from harness.publishing.live.board import leaderboard_of
from harness.publishing.live.watched import Watched
from harness.publishing.privacy import public_text
from harness.publishing.replay import offer_at
from harness.publishing.views import make_views
from harness.records import Episode, Key, Puzzles, Run, Task, digest
from harness.store.reader import Stored
from harness.store.sources import Listed, open_source
from harness.work.pending import PendingGame, PendingGames

REST = 0.5  # seconds in which a look is good for every reader
MOST_PENDING = 200  # games that are listed, since each is replayed
SCRIPTS, STYLE = ("live.js", "refresh.js"), "live.css"

Json = dict[str, Any]
Value = TypeVar("Value")


class NotFoundError(Exception):
    """An address that names nothing in these runs."""


def named(name: str, among: Mapping[str, Value]) -> Value:
    if name not in among:
        raise NotFoundError(name)
    return among[name]


class Site:
    """One thread at a time may use it. A name that it does not know raises `NotFoundError`."""

    def __init__(self, name: str) -> None:
        self._name, self._graphs = name, Graphs()
        self._runs: dict[Path, Watched[Any, Any]] = {}
        self._problems: list[str] = []
        self._looked = -REST
        self._files: tuple[str, dict[str, str]] = ("", {})
        self._summaries: dict[tuple[str, Key, int, int], Json] = {}
        self._find_runs()
        if not self._runs:
            raise InputError(self._problems[0])

    def look(self) -> None:
        if time.monotonic() - self._looked >= REST:
            try:
                self._find_runs()
            except (InputError, OSError) as error:
                self._problems = [str(error)]
            for watched in self._runs.values():
                watched.look()
            self._looked = time.monotonic()

    def _find_runs(self) -> None:
        source, runs, self._problems = open_source(self._name), {}, []
        found: list[Stored[Any, Any]] = [*source.games, *source.puzzles, *source.probes]
        for stored in found:
            if isinstance(stored, Listed):
                raise InputError(
                    f"{source.path} is a leaderboard. Open its {INDEX}, or give a folder of runs."
                )
            try:
                runs[stored.records_path] = self._runs.get(stored.records_path) or Watched(stored)
            except InputError as error:  # One damaged run hides no other.
                self._problems.append(str(error))
        self._runs = runs

    @property
    def version(self) -> str:
        """Changes with anything that the leaderboard shows."""
        return digest([(each.reading, len(each.finished)) for each in self._runs.values()])[:16]

    def file(self, name: str) -> str:
        """The page, or one of its downloads."""
        self.look()
        if self._files[0] != self.version:
            self._files = self.version, self._views()
        return named(name, self._files[1])

    def _views(self) -> dict[str, str]:
        leaderboard, lists = leaderboard_of([*self._runs.values()], self._graphs)
        if leaderboard is None:
            views = {INDEX: pages.index(Leaderboard.model_construct(boards=()), {}, {}, SCRIPTS)}
        else:
            views = make_views(leaderboard, lists, SCRIPTS) | {JSON: leaderboard.model_dump_json(indent=2)}
            del views[CARD]
        more = f'<meta name="version" content="{self.version}"><style>{pages.site_file(STYLE)}</style></head>'
        return views | {INDEX: views[INDEX].replace("</head>", more, 1)}

    def replay(self, name: str) -> bytes:
        """A list of games, or one game. Each is made when it is asked for."""
        reading, kind, number, *_ = [*name.split("-"), "", ""]
        watched = named(
            reading, {each.reading: each for each in self._runs.values() if isinstance(each.header, Run)}
        )
        if kind == "list":
            split = named(number, {str(n): split for n, split in enumerate(watched.header.splits)})
            facts = watched.splits[split].facts
            games = [[*each, place, 0] for place, each in enumerate(facts.values())]
            return script_of(name, {"games": games, "pieces": [f"{reading}-game-{at}" for at in facts]})
        if not (number.isdecimal() and any(int(number) in each.facts for each in watched.splits.values())):
            raise NotFoundError(name)
        return script_of(name, self._piece(watched.header, watched.records.at(int(number))))

    def state(self) -> Json:
        self.look()
        runs = sorted(map(_state_of, self._runs.values()), key=lambda run: (run["label"], run["id"]))
        return {"version": self.version, "runs": runs, "problems": list(map(public_text, self._problems))}

    def pending(self, run: str) -> Json:
        """The games of a run that have begun. Those with an error come first."""
        watched = self._with_id(run)
        ledger, games = watched.ledger, self._pending_games(watched)
        begun = sorted(filter(watched.asks_for, ledger.pending()), key=lambda key: not ledger.error_of(key))
        known, self._summaries = self._summaries, {}
        for key in islice(begun, MOST_PENDING):
            mark = (watched.reading, key, len(ledger.calls_of(key)[0]), len(ledger.answers_of(key)))
            summary = known.get(mark) or _summary(games.game(key))
            self._summaries[mark] = summary | {"error": public_text(ledger.error_of(key))}
        return {"begun": len(begun), "games": [*self._summaries.values()]}

    def pending_game(self, run: str, key: Key) -> Json:
        watched = self._with_id(run)
        if not watched.asks_for(key):
            raise NotFoundError(key)
        if key in watched.finished:
            return {"game": None}
        game = self._pending_games(watched).game(key)
        return {"game": _summary(game), "piece": self._piece(watched.header, game)}

    def _with_id(self, run: str) -> Watched[Run, Episode]:
        self.look()
        return named(
            run, {_id_of(each): each for each in self._runs.values() if isinstance(each.header, Run)}
        )

    def _distances(self, run: Run) -> Distances | None:
        with suppress(NoGraphError):
            return self._graphs.distances(run.graph, run.suite, run.suite_folder)
        return None

    def _pending_games(self, watched: Watched[Run, Episode]) -> PendingGames:
        return PendingGames(watched.header, watched.ledger, self._distances(watched.header))

    def _piece(self, run: Run, game: Episode) -> Json:
        distances = self._distances(run) if game.shortest_path else None
        return piece_of(game, list(_offers(run, game, distances)) if distances else [])


def _offers(run: Run, game: Episode, distances: Distances) -> Iterator[Offer]:
    """At each step."""
    task = Task(id=game.task_id, source=game.source, target=game.target, shortest=game.shortest)
    to_target = distances.to(distances.graph.page(task.target))
    start = Game.start(distances.graph, run.rules, task, to_target, run.seed, game.trial)
    session = Session(start, game.split, task)
    for step in game.steps:
        yield offer_at(session, step)
        session.act(action_of(step, game.outcome))


def _id_of(watched: Watched[Any, Any]) -> str:
    """It lasts as long as the folder does, and tells nothing of its name."""
    return digest([watched.stored.folder.name, watched.stored.layout.suffix])[:10]


def _state_of(watched: Watched[Any, Any]) -> Json:
    run, spend, done = watched.public, watched.spend(), len(watched.finished)
    return {
        "id": _id_of(watched),
        "hash": run.hash,
        "label": run.label,
        "suite": run.suite,
        "seed": run.seed,
        "unit": "game" if isinstance(run, Run) else "puzzle" if isinstance(run, Puzzles) else "question",
        "protocols": {name: plan.protocol for name, plan in getattr(run, "splits", {}).items()},
        "size": watched.size,
        "done": done,
        "won": watched.won,
        "tokens": spend.usage.total,
        "cost": spend.cost_usd,
        "unanswered": spend.lost_calls,
        "stop": public_text(watched.ledger.stop) if done < watched.size else "",
        "error": public_text(next(filter(None, map(watched.ledger.error_of, watched.ledger.pending())), "")),
        "problem": watched.problem,
        "batch": watched.waits_for_batch,
        "written": watched.written,
    }


def _summary(game: PendingGame) -> Json:
    return {
        "split": game.split,
        "task": game.task_id,
        "page": game.path[-1],
        "tokens": game.usage.total,
        "cost": game.cost_usd,
        "error": public_text(game.error),
        **{
            name: getattr(game, name)
            for name in ("trial", "source", "target", "shortest", "outcome", "moves", "revisits", "note")
        },
    }
