"""harness show"""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Annotated, Any, get_args

from typer import Argument, Option

from harness.calls.journal import Journal
from harness.cli import flags
from harness.cli.shell import INCOMPLETE, new_app, say
from harness.cli.steps import CAUSES, print_episode, print_puzzle
from harness.errors import InputError
from harness.leaderboard.formats import counted, money
from harness.records import Episode, Key, Outcome, PuzzleAnswer, Puzzles
from harness.store.folders import RunFolder
from harness.store.kinds import GAMES, PUZZLES
from harness.store.parts import AnyPart, Part
from harness.store.reader import Source, open_source
from harness.terminal import console, plain, table
from harness.work.pending import PendingGame, PendingGames

app = new_app()

KINDS: dict[str, Callable[[Episode], bool]] = {
    "won": lambda game: game.won,
    "lost": lambda game: not (game.won or isinstance(game, PendingGame)),
    "looped": lambda game: game.revisits > 0,
    "pending": lambda game: isinstance(game, PendingGame),
}
COLOURS = {"reached": "green", "pending": "yellow"}
FACTS = (
    "split",
    "task_id",
    "trial",
    "source",
    "target",
    "outcome",
    "cause",
    "moves",
    "shortest",
    "revisits",
    "cost_usd",
)


@app.command()
def show(
    run: Annotated[
        str, Argument(metavar="RUN", help="A run, a folder of runs, a leaderboard, or PATH:LABEL.")
    ] = "runs",
    task: Annotated[
        str | None,
        Argument(
            metavar="TASK",
            help="A task's id, such as hard-007 or puzzle-0007. For a list, any part of an id or a title.",
        ),
    ] = None,
    as_list: Annotated[bool, Option("--list", help="List the games, of every run.")] = False,
    only: Annotated[
        str | None,
        Option(metavar="KIND", help=f"List only these: {', '.join(KINDS)}, an outcome or a cause."),
    ] = None,
    trial: Annotated[int | None, Option(metavar="N", help="Which trial, from 0.")] = None,
    seed: Annotated[int | None, Option(metavar="N", help="Which of a player's seeds.")] = None,
    links: Annotated[bool, Option("--links", help="List the links on offer too.")] = False,
    prompts: Annotated[bool, Option("--prompts", help="Print what the player sent too.")] = False,
    as_json: flags.Json = False,
) -> int:
    """Print one game or puzzle step by step, with the distances and the model's replies. Or list the games."""
    source = open_source(run)
    if as_list or only is not None:
        if links or prompts:
            raise InputError("--links and --prompts are for one game. Drop them, or drop --list and --only.")
        _list(_of_seed(source.need_games(), seed), task or "", only, trial, as_json)
        return 0
    if source.of(PUZZLES) and ((task or "").startswith("puzzle-") or not source.of(GAMES)):
        part = _one_run(source, _of_seed(source.of(PUZZLES), seed))[0]
        answer = _puzzle(part, task)
        if as_json:
            print(answer.model_dump_json(indent=2))
        else:
            print_puzzle(console(), part.run, answer, links, prompts)
        return 0
    parts = _one_run(source, _with_task(_of_seed(source.need_games(), seed), task, source), task)
    game, stop = _game(parts, task, trial or 0)
    if as_json:
        print(game.model_dump_json(indent=2))
    else:
        print_episode(console(), parts[0].run, game, links, prompts)
    if stop:
        say(f"The run has stopped. {stop}", "yellow")
    return INCOMPLETE if isinstance(game, PendingGame) else 0


def _of_seed(parts: Sequence[AnyPart], seed: int | None) -> list[AnyPart]:
    if found := [part for part in parts if seed in (None, part.run.seed)]:
        return found
    raise InputError(f"No run here has the seed {seed}. Give --seed one of these: {_seeds(parts)}.")


def _seeds(parts: Sequence[AnyPart]) -> str:
    return ", ".join(map(str, sorted({part.run.seed for part in parts})))


def _with_task(parts: Sequence[AnyPart], task: str | None, source: Source) -> list[AnyPart]:
    if found := [part for part in parts if task is None or task in _task_ids(part)]:
        return found
    raise InputError(f"{source.path} has no game {task}. {_try_another(parts, task)}")


def _task_ids(part: AnyPart) -> set[str]:
    return {task for _, task in part.run.asked().trials}


def _try_another(parts: Sequence[AnyPart], task: str | None) -> str:
    """A sentence that names the ids that are most like the one given, whatever their leading zeros."""

    def bare(name: str) -> str:
        return re.sub(r"\b0+(?=\d)", "", name.casefold())

    ids = sorted({name for part in parts for name in _task_ids(part)})
    ids.sort(key=lambda name: -SequenceMatcher(a=bare(name), b=bare(task or "")).ratio())
    return f"Try a task such as {', '.join(ids[:3])}, or --list."


def _one_run(source: Source, found: Sequence[AnyPart], task: str | None = None) -> list[AnyPart]:
    """The parts of one run: in a folder, the one that was played last, and on a leaderboard its only player's."""
    if found[0].is_published:
        hint = " Or add --list, to list their games." if found[0].kind is GAMES else ""
        source.need_one_player(found, f" with a game of {task}" if task else "", hint)
        seed = min(part.run.seed for part in found)
        parts = _of_seed(found, seed)
        if len(parts) < len(found):
            say(f"This is seed {seed}. --seed takes any of {_seeds(found)}.", "dim")
        return parts
    latest = max(found, key=_last_played)
    if others := sorted({part.folder for part in found} - {latest.folder}):
        say(
            f"This is {latest.folder}, the run that was played last. {source.path} holds {len(others):,} more. "
            f"To see another, give its folder, such as {others[0]}.",
            "dim",
        )
    return [part for part in found if part.folder == latest.folder]


def _last_played(part: AnyPart) -> int:
    path = part.records_path
    return path.stat().st_mtime_ns if path.exists() and path.stat().st_size else 0


def _puzzle(part: Part[Puzzles, PuzzleAnswer], name: str | None) -> PuzzleAnswer:
    answer = min((a for a in part.records() if name in (None, a.id)), key=lambda a: a.id, default=None)
    if answer is None:
        first = min((answer.id for answer in part.records()), default=None)
        fix = f"Try one such as {first}." if first else "Run it first."
        raise InputError(f"{part.folder} has no finished puzzle {name or 'at all'}. {fix}")
    return answer


def _game(parts: Sequence[AnyPart], task: str | None, trial: int) -> tuple[Episode, str]:
    """A finished game if there is any, or else a pending one with the reason for which its run stopped."""

    def is_wanted(key: Key) -> bool:
        return key[2] == trial and task in (None, key[1])

    finished = (game for part in parts for game in part.records() if is_wanted(game.key))
    if game := min(finished, key=lambda game: game.task_id, default=None):
        return game, ""
    for part in parts:
        journal = _journal(part)
        for key in filter(is_wanted, part.run.asked()):
            return PendingGames(part.run, journal).game(key), journal.stop
    raise InputError(
        f"{parts[0].folder} has no game {task or 'at all'} (trial {trial}). {_try_another(parts, task)}"
    )


def _journal(part: AnyPart) -> Journal:
    """The run's journal. That of a leaderboard is empty."""
    return Journal.of_folder(part.source) if isinstance(part.source, RunFolder) else Journal(part.folder)


def _list(parts: Sequence[AnyPart], text: str, only: str | None, trial: int | None, as_json: bool) -> None:
    known = [*KINDS, *get_args(Outcome), *CAUSES]
    if only not in (None, *known):
        raise InputError(f"--only can't be {only!r}. Use {', '.join(known)}.")
    is_of_kind = KINDS.get(only or "", lambda game: only in (None, game.outcome, game.cause))
    rows: list[dict[str, Any]] = [
        {"model": part.label, "seed": part.run.seed, "run": part.run.hash}
        | {name: getattr(game, name) for name in FACTS}
        | {"error": game.error if isinstance(game, PendingGame) else ""}
        for part in parts
        for game in _games(part, text.casefold(), trial, only in (None, "looped", "pending"))
        if is_of_kind(game)
    ]
    splits = list(dict.fromkeys(split for part in parts for split in part.run.splits))
    rows.sort(key=lambda r: (splits.index(r["split"]), r["task_id"], r["model"], r["seed"], r["trial"]))
    if as_json:
        print(json.dumps({"games": rows}, indent=2))
    elif rows:
        _print_list(rows)
    say(f"{counted(len(rows), 'game')}.", "dim")


def _games(part: AnyPart, text: str, trial: int | None, pending_too: bool) -> Iterator[Episode]:
    """A part's games of this trial that have `text` in their id or a title."""

    def is_wanted(key: Key, source: str, target: str) -> bool:
        return trial in (None, key[2]) and any(text in each.casefold() for each in (key[1], source, target))

    yield from (game for game in part.records() if is_wanted(game.key, game.source, game.target))
    if pending_too and part.pending_within(None):
        finished = set(part.finished)
        pending = PendingGames(part.run, _journal(part))
        for key in pending.keys(finished):
            task = pending.tasks[key[:2]]
            if is_wanted(key, task.source, task.target):
                yield pending.game(key)


def _nearness(row: dict[str, Any]) -> str:
    """The cause of a loss, where it says more than the outcome."""
    return row["cause"] if row["cause"] in CAUSES else ""


def _print_list(rows: Sequence[dict[str, Any]]) -> None:
    """Print the games as a table. A column that says the same in every row is left out."""

    def varies(name: str) -> bool:
        return len({row[name] for row in rows}) > 1

    has_twins = len({row["run"] for row in rows}) > len({(row["model"], row["seed"]) for row in rows})
    columns: dict[str, tuple[bool, Callable[[dict[str, Any]], object]]] = {
        "task": (True, lambda row: row["task_id"]),
        "model": (varies("model"), lambda row: row["model"]),
        "run": (has_twins, lambda row: row["run"][:8]),
        "seed": (varies("seed"), lambda row: row["seed"]),
        "trial": (varies("trial"), lambda row: row["trial"]),
        "pair": (True, lambda row: f"{row['source']} -> {row['target']}"),
        "outcome": (True, lambda row: plain(row["outcome"], COLOURS.get(row["outcome"], "red"))),
        "cause": (any(map(_nearness, rows)), _nearness),
        "steps": (True, lambda row: row["moves"]),
        "shortest": (True, lambda row: row["shortest"]),
        "revisits": (True, lambda row: row["revisits"]),
        "cost": (any(row["cost_usd"] for row in rows), lambda row: money(row["cost_usd"])),
        "last error": (any(row["error"] for row in rows), lambda row: row["error"]),
    }
    shown = {name: cell for name, (is_shown, cell) in columns.items() if is_shown}
    left = [place for place, name in enumerate(shown) if name in ("model", "pair", "last error")]
    cells = ([cell(row) for cell in shown.values()] for row in rows)
    console().print(table(list(shown), cells, left), soft_wrap=False)
