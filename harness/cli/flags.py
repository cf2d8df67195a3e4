"""The flags that several commands share. Those that say what to run are made from the fields of its `Spec`."""

import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args, get_origin

from typer import Argument, Option

from harness.ingest.hints import Hints
from harness.records import Flag, Rules, flags_of
from harness.work.games import GamesSpec
from harness.work.spec import CALLS, GAMES, Spec

Command = TypeVar("Command", bound=Callable[..., Any])

RULES = "Rules (the suite's own by default)"

Study = Annotated[
    Path | None, Argument(metavar="[STUDY]", help="A TOML file that holds these options. Flags override it.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
DryRun = Annotated[
    bool, Option("--dry-run", help="Show the first prompt and the cost. It is free.", rich_help_panel=CALLS)
]
Limit = Annotated[int | None, Option(metavar="N", min=1, help="Only the first N tasks of each split.")]
FILE_HINTS = ("columns", "skip_bad_rows")
PANELS = (None, GAMES, RULES)  # These come first in --help.


def with_flags(
    spec: type[Spec] = GamesSpec, only: Collection[str] | None = None, without: Collection[str] = ()
) -> Callable[[Command], Command]:
    """Give a command a flag for each argument of `spec`. It gets them as keywords, with None for "not given"."""
    fields = {
        name: (flag, spec.model_fields[name].annotation, flag.panel) for name, flag in flags_of(spec).items()
    }
    fields |= {
        name: (flags_of(Rules)[name], Rules.model_fields[name].annotation, RULES) for name in spec.RULES
    }
    names = [name for name in fields if name not in without and (only is None or name in only)]
    names.sort(key=lambda name: PANELS.index(fields[name][2]) if fields[name][2] in PANELS else len(PANELS))
    added = [_parameter(name, *fields[name]) for name in names]

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
        # typer reads a command's flags from these two.
        vars(command)["__signature__"] = signature.replace(parameters=[*own, *added])
        command.__annotations__ |= {each.name: each.annotation for each in added}
        return command

    return decorate


def hints_of(given: dict[str, Any]) -> Hints:
    """What the flags of `FILE_HINTS` say about a user's files."""
    return Hints.of(given["columns"], bool(given["skip_bad_rows"]))


def _parameter(name: str, flag: Flag, annotation: Any, panel: str | None) -> inspect.Parameter:
    """A switch, a flag that may be repeated, or one of text. The spec checks the values."""
    kinds = {get_origin(each) or each for each in (annotation, *get_args(annotation))}
    if bool in kinds:
        kind: Any = bool
    else:
        kind = list[str] if kinds & {tuple, dict} else str
    spellings = flag.names or (f"--{name.replace('_', '-')}",)
    option = Option(
        *spellings, metavar=flag.metavar, help=flag.help, rich_help_panel=panel, show_default=False
    )
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind | None, option]
    )
