"""What `harness view` serves: the published site's own pages and replays, and the state of each run."""

import shlex
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

from harness.errors import InputError
from harness.game.replay import replay, session_of
from harness.graph import Distances
from harness.leaderboard import pages
from harness.leaderboard.folder import CARD, INDEX, JSON, board_file
from harness.leaderboard.formats import as_flags
from harness.leaderboard.replays import piece_of, script_of
from harness.leaderboard.shapes import Leaderboard
from harness.publishing.graphs import Graphs, NoGraphError
from harness.publishing.live.board import leaderboard_of
from harness.publishing.live.watched import Watched
from harness.publishing.privacy import public_text
from harness.publishing.views import make_views
from harness.records import Episode, Key, Run, digest
from harness.store.folders import find_folders
from harness.store.reader import is_called, path_and_label
from harness.store.states import is_alive, state_of
from harness.work.checks import offer_at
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
    """The site of some run folders. One thread at a time may use it. An unknown name raises `NotFoundError`."""

    def __init__(self, name: str) -> None:
        self._name, self._graphs = name, Graphs()
        self._runs: dict[Path, Watched[Any, Any]] = {}
        self._problems: list[str] = []
        self._conflicts: list[str] = []
        self._looked = -REST
        self._files: tuple[str, dict[str, str]] = ("", {})
        self._summaries: dict[tuple[str, Key, int, int], Json] = {}
        self._find_runs()

    @property
    def is_empty(self) -> bool:
        """Whether there is no run yet. The viewer then waits for one."""
        return not self._runs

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
        (path, label), runs, self._problems = path_and_label(self._name), {}, []
        folders = find_folders(path)
        if not folders and board_file(path):
            raise InputError(f"{path} is a leaderboard. Open its {INDEX}, or give a folder of runs.")
        for folder in folders:
            try:
                watched = self._runs.get(folder.records_path) or Watched(folder)
            except InputError as error:  # One damaged run hides no other.
                self._problems.append(str(error))
                continue
            if label is None or is_called(label, watched.header, watched.header.label):
                runs[folder.records_path] = watched
        self._runs = runs

    @property
    def version(self) -> str:
        """A name that changes with anything that the leaderboard shows."""
        return digest([(each.reading, len(each.finished)) for each in self._runs.values()])[:16]

    def file(self, name: str) -> str:
        """The page, or one of its downloads."""
        self.look()
        if self._files[0] != self.version:
            self._files = self.version, self._views()
        return named(name, self._files[1])

    def _views(self) -> dict[str, str]:
        self._conflicts = []
        leaderboard, lists = leaderboard_of([*self._runs.values()], self._graphs, self._conflicts)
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
            facts = watched.facts[split]
            games = [[*each, place, 0] for place, each in enumerate(facts.values())]
            return script_of(name, {"games": games, "pieces": [f"{reading}-game-{at}" for at in facts]})
        if not (number.isdecimal() and any(int(number) in each for each in watched.facts.values())):
            raise NotFoundError(name)
        return script_of(
            name, self._piece(watched.header, watched.header.priced(watched.records.at(int(number))))
        )

    def state(self) -> Json:
        self.look()
        everyone = [*self._runs.values()]
        runs = sorted(
            (_card_of(each, everyone) for each in self._runs.values()),
            key=lambda run: (run["label"], run["id"]),
        )
        return {
            "version": self.version,
            "runs": runs,
            "problems": [public_text(each) for each in (*self._problems, *self._conflicts)],
        }

    def pending(self, run: str) -> Json:
        """The games of a run that have begun. Those with an error come first."""
        watched = self._with_id(run)
        histories, games = watched.journal.histories, self._pending_games(watched)
        begun = sorted(watched.asked.among(histories), key=lambda key: not histories[key].error)
        known, self._summaries = self._summaries, {}
        for key in islice(begun, MOST_PENDING):
            history = histories[key]
            mark = (watched.reading, key, len(history.replies), len(history.answers))
            summary = known.get(mark) or _summary(watched.header.priced(games.game(key)))
            self._summaries[mark] = summary | {"error": public_text(history.error)}
        return {"begun": len(begun), "games": [*self._summaries.values()]}

    def pending_game(self, run: str, key: Key) -> Json:
        watched = self._with_id(run)
        if key not in watched.asked:
            raise NotFoundError(key)
        if key in watched.finished:
            return {"game": None}
        game = watched.header.priced(self._pending_games(watched).game(key))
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
        return PendingGames(watched.header, watched.journal, self._distances(watched.header))

    def _piece(self, run: Run, game: Episode) -> Json:
        distances = self._distances(run) if game.shortest_path else None
        steps = replay(session_of(run, game, distances), game) if distances else ()
        return piece_of(game, [offer_at(decisions[0], step) for step, decisions in steps])


def _id_of(watched: Watched[Any, Any]) -> str:
    """An id that lasts as long as the folder does, and tells nothing of its name."""
    return digest([watched.folder.path.name, watched.folder.kind.name])[:10]


def _card_of(watched: Watched[Any, Any], everyone: Sequence[Watched[Any, Any]]) -> Json:
    """What the page says of a run. It has no count of wins, which end early and would flatter."""
    folder, pending = watched.folder.path, watched.asked.size - len(watched.finished)
    state = state_of(folder, pending)
    needs_resume = state == "stopped" or (state == "waiting" and not is_alive(folder))
    run, spend = watched.public, watched.spend()
    twins = [
        each.public for each in everyone if type(each.public) is type(run) and each.public.label == run.label
    ]
    marks = as_flags(run.rules, *(twin.rules for twin in twins)) if hasattr(run, "rules") else ""
    return {
        "id": _id_of(watched),
        "hash": run.hash,
        "label": f"{run.label} ({marks})" if marks else run.label,
        "suite": run.suite,
        "seed": run.seed,
        "unit": watched.folder.kind.item,
        "protocols": {name: plan.protocol for name, plan in getattr(run, "splits", {}).items()},
        "size": watched.asked.size,
        "done": len(watched.finished),
        "state": state,
        "resume": shlex.join(["harness", "resume", str(folder)]) if needs_resume else "",
        "seconds_left": watched.seconds_left(state == "running"),
        "final_cost": watched.final_cost(spend.cost_usd),
        "tokens": spend.usage.total,
        "cost": spend.cost_usd,
        "unanswered": spend.lost_calls,
        "stop": public_text(watched.journal.stop) if needs_resume else "",
        "error": public_text(watched.journal.newest_error),
        "problem": watched.problem,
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
