"""`harness run`, `puzzles` and `decide`, for Python."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness.engine import decide as deciding
from harness.engine.command import Command
from harness.engine.planning import Request
from harness.engine.study import requested
from harness.engine.summary import PuzzleResult, Result, Summary, summarize
from harness.errors import InputError
from harness.players.lookup import ModelName
from harness.players.plugins import watching_for_change
from harness.progress import Display
from harness.work.games import GamesSpec
from harness.work.puzzles import PuzzlesSpec
from harness.work.spec import Spec, as_tuple

__all__ = ["Result", "Stopped", "Summary", "decide", "puzzles", "run"]

Models = ModelName | Sequence[ModelName] | Path


class Stopped(KeyboardInterrupt):
    """Ctrl-C, with the state in which it left the runs."""

    def __init__(self, summary: Summary[Any]) -> None:
        super().__init__("Stopped. Every reply so far is saved: the same call goes on from here.")
        self.summary = summary


def run(model: Models, *, progress: bool = True, **arguments: Any) -> Summary[Result]:
    """Play, or go on with, a run for each model.

    The arguments are the flags of `harness run`, such as `suite="foldoc"` and `max_steps=10`, with `options` as a
    dict. None stands for the value in the study file, or else for the default of the flag.

    In place of the models may stand the path of a study file. A model may also be a `Player` or a `Provider`, as
    a class or an instance. `asks` is the model that such a player asks, and `revision` names the version of an
    object in place of its fingerprint.

    Raises `InputError` for a mistake in them. A provider's failure raises nothing: its games stay
    pending, `complete` is false, and `notes` says why.
    """
    return _execute(GamesSpec, model, arguments, progress)


def puzzles(model: Models, *, progress: bool = True, **arguments: Any) -> Summary[PuzzleResult]:
    """Ask, or go on with, puzzles for each model. The other arguments are those of `run` that fit puzzles."""
    return _execute(PuzzlesSpec, model, arguments, progress)


def decide(
    model: Models,
    *,
    margin: float = deciding.MARGIN,
    puzzles: bool = False,
    progress: bool = True,
    **arguments: Any,
) -> deciding.Decision:
    """Play only until it is settled which model is best, to within `margin` points. See `run` for the arguments."""
    kind, arguments = deciding.kind_and_arguments(puzzles, arguments)
    with _requested(kind, model, arguments) as (requests, is_study):
        return deciding.decide(requests, margin, Display().execute if progress else Command.execute, is_study)


def _execute(kind: type[Spec], model: Models, arguments: dict[str, Any], progress: bool) -> Summary[Any]:
    with _requested(kind, model, arguments) as (requests, is_study):
        command = Command(requests, short_names=is_study)
        if progress:
            Display().execute(command)
        else:
            command.execute()
    if command.was_interrupted:
        raise Stopped(summarize(command))
    return summarize(command)


@contextmanager
def _requested(
    kind: type[Spec], model: Models, arguments: dict[str, Any]
) -> Iterator[tuple[list[Request], bool]]:
    """The runs that a call asks for, and whether they come from a study file."""
    if unknown := arguments.keys() - kind.argument_names():
        raise InputError(
            f"There is no argument {min(unknown)!r}. Use {', '.join(sorted(kind.argument_names()))}."
        )
    study, objects = None, []
    if isinstance(model, Path) or (isinstance(model, str) and model.endswith(".toml")):
        study = Path(model)
    else:
        arguments["model"] = as_tuple(model)
        objects = [] if arguments.get("revision") else [*arguments["model"], arguments.get("asks")]
    with requested(kind, arguments, study) as requests, watching_for_change(objects):
        yield requests, study is not None
