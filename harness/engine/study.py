"""A study file: the arguments of `harness.run` in TOML, with lists under [vary] that multiply the runs."""

import difflib
import math
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from harness.engine.planning import Request, requests_of
from harness.engine.stored import arguments_like
from harness.errors import InputError
from harness.files import read_text
from harness.players.lookup import relative_to
from harness.players.prompts import NAMED
from harness.suites import catalog
from harness.work.games import GamesSpec
from harness.work.probe import ProbeSpec
from harness.work.puzzles import PuzzlesSpec
from harness.work.spec import CommandSpec, Spec, as_tuple

MOST_RUNS = 1000
# One file serves games, puzzles and the probe. Each reads the keys that it knows.
KEYS = {name for kind in (GamesSpec, PuzzlesSpec, ProbeSpec) for name in kind.argument_names()}
# These say how much of one run is played, or hold for the whole command.
FIXED = {"split", "limit", "trials", "size", "options", *CommandSpec.model_fields}
PATHS = ("out", "tasks", "system", "like")
KEY_OR_TEXT = re.compile(r"""(?P<key>[\w-]+)["']?\s*=|(?P<quote>["'])(?P<text>.*?)(?P=quote)(?!\s*=)|#.*""")


class Study:
    """A study file that has been read and checked."""

    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise InputError(
                f"There is no study file {path}. Give a TOML file, or name a model with --model."
            )
        self.path, self._text = path, read_text(path)
        try:
            table = {key.replace("-", "_"): value for key, value in tomllib.loads(self._text).items()}
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(
                f"{path} is not valid TOML ({error}). Text needs straight quotes around it."
            ) from None
        table.pop("progress", None)  # That is for whoever runs the study to choose.
        with self.locating():
            self._vary = _checked_vary(table.pop("vary", {}))
            if "model" in self._vary:  # Models are checked together, since they share options and URLs.
                table["model"] = self._vary.pop("model")
            self._arguments = {"out": "runs", **_checked_arguments(table)}

    def requests(self, kind: type[Spec], overrides: Mapping[str, Any]) -> list[Request]:
        """The runs that it asks for. An override also takes the place of a list under [vary]."""
        options = {**self._arguments.get("options", {}), **overrides.get("options", {})}
        written = {key: self._resolved(key, value) for key, value in self._arguments.items()}
        fixed, overridden = written | dict(overrides), (*overrides, *overrides.get("options", ()))
        if "model" not in fixed:
            raise InputError(f'{self.path} names no model. Add a line such as model = ["gpt-6-luna"].')
        vary = {key: values for key, values in self._vary.items() if key not in overridden}
        # The file's options and URL were meant for its own models, also when a flag names others.
        is_replaced = "model" in written and "model" in overrides and "base_url" not in overridden
        left_out = as_tuple(written["model"]) if is_replaced else ()
        requests = []
        for values in product(*vary.values()):
            chosen = {key: self._resolved(key, value) for key, value in zip(vary, values, strict=True)}
            arguments = fixed | {key: value for key, value in chosen.items() if key in KEYS}
            arguments["options"] = options | {key: value for key, value in chosen.items() if key not in KEYS}
            requests += _requests_of(kind, arguments, left_out)
        return requests

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Adds to a mistake the line of the key or the text that its message names first."""
        try:
            yield
        except InputError as error:
            mentions = sorted(self._mentions(str(error)))
            if not mentions:
                raise
            raise InputError(f"{self.path}, line {-mentions[0][1]}: {error}") from None

    def _mentions(self, message: str) -> Iterator[tuple[int, int]]:
        """For each key or text of the file that a message names: where it does, and the line's number negated."""
        for number, line in enumerate(self._text.split("\n"), 1):
            if header := re.fullmatch(r"\s*\[+([\w-]+)\]+\s*", line):
                line = f"{header[1]} ="
            for part in KEY_OR_TEXT.finditer(line):
                if part["key"]:
                    word = re.sub("[-_]", "[-_]", part["key"])
                    pattern = rf"'{word}'|Bad --{word}:|: {word}[:.]"
                else:
                    texts = "|".join(
                        re.escape(text) for text in re.split(r"[?&=]|(?<=\.py):", part["text"] or "") if text
                    )
                    named = rf"['/]({texts})'|^({texts}): |(file|\w/) ?({texts})\. |: ({texts}): "
                    pattern = named if texts else ""
                if pattern and (found := re.search(pattern, message)):
                    yield found.start(), -number  # Of equal keys, the later one is under [vary].

    def _resolved(self, key: str, value: Any) -> Any:
        """A value of the file, with any path made relative to the file."""
        if isinstance(value, list):
            return [self._resolved(key, each) for each in value]
        if not isinstance(value, str):
            return value
        folder = self.path.parent
        if key == "model":
            return relative_to(folder, value)
        is_named = value in {"suite": catalog.NAMES, "prompt": NAMED}.get(key, ())
        if key in PATHS or (key in ("suite", "prompt") and not is_named and (folder / value).exists()):
            path = folder / Path(value).expanduser()
            return path if key == "suite" else str(path)
        return value


def _checked_arguments(table: dict[str, Any]) -> dict[str, Any]:
    for key in table:
        if key not in KEYS:
            close = difflib.get_close_matches(key, [*KEYS, "vary"], 1)
            fix = (
                f"Did you mean {close[0]}?" if close else "A player's option goes under [options] or [vary]."
            )
            raise InputError(f"{key!r} is no argument of harness.run. {fix}")
    if not isinstance(table.get("options", {}), dict):
        raise InputError("'options' must be a table. Write a line [options], and KEY = VALUE below it.")
    return table


def _checked_vary(vary: object) -> dict[str, list[Any]]:
    if not isinstance(vary, dict):
        raise InputError("'vary' must be a table. Write a line [vary], and KEY = [VALUES] below it.")
    lists = {key.replace("-", "_"): values for key, values in vary.items()}
    for key, values in lists.items():
        if key in FIXED:
            raise InputError(f"{key!r} can't vary, since it makes no run of its own. Set it above [vary].")
        if not isinstance(values, list) or not values:
            raise InputError(
                f"{key!r} is under [vary], so it needs a list of values. Or set it above [vary]."
            )
    if math.prod(map(len, lists.values())) > MOST_RUNS:
        raise InputError(f"'vary' makes over {MOST_RUNS:,} runs of each model, the limit. Divide the study.")
    return lists


def _requests_of(
    kind: type[Spec], arguments: Mapping[str, Any], left_out: Sequence[Any] = ()
) -> list[Request]:
    if "like" not in arguments or kind is not GamesSpec:
        return requests_of(kind.of(arguments), left_out)
    with TemporaryDirectory() as scratch:
        return requests_of(
            kind.of(arguments_like(str(arguments["like"]), arguments, Path(scratch))), left_out
        )


@contextmanager
def requested(kind: type[Spec], arguments: Mapping[str, Any], path: Path | None) -> Iterator[list[Request]]:
    """The runs that the arguments ask for, on top of a study file if there is one. A value of None is not given."""
    arguments = {name: value for name, value in arguments.items() if value is not None}
    if path is None:
        yield _requests_of(kind, arguments)
        return
    study = Study(path)
    with study.locating():
        yield study.requests(kind, arguments)
