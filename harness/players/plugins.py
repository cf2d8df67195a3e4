"""A user's own provider or player: in a file, or behind an entry point."""

import hashlib
import importlib.metadata
import importlib.util
import inspect
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

from harness.players.base import Player
from harness.providers.base import Provider
from harness.providers.failures import USER_MODULE
from harness.records import InputError

IMPORTS = re.compile(rb"^\s*(from\s+\w+|import\s[\w ,.]+)", re.MULTILINE)
GROUPS = ("harness.providers", "harness.players")


class Plugin(NamedTuple):
    kind: Any  # a subclass of Provider or of Player
    revision: str


def from_file(name: str, class_name: str) -> Plugin:
    path = Path(name).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"There is no file {name}. Write the model as path/to/file.py:Class/MODEL.")
    source = path.read_bytes()
    revision = _revision(path)
    # A name of its own, since the file may well be called providers.py or openai.py.
    spec = importlib.util.spec_from_file_location(USER_MODULE + revision, path)
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for its neighbours; last, so that they shadow nothing
    try:
        # Not through the loader, whose cache can miss a quick edit.
        exec(compile(source, path, "exec"), module.__dict__)
    except Exception as error:
        raise InputError(f"{name} does not load ({type(error).__name__}: {error}). Fix the file.") from None
    return Plugin(_checked(getattr(module, class_name, None), f"{name}:{class_name}"), revision)


def _revision(path: Path) -> str:
    """A hash of a file and of the files beside it that it imports: an edit to any may change the moves."""
    sha, files = hashlib.sha256(), [path]
    for file in files:
        source = file.read_bytes().removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
        sha.update(source)
        words = re.findall(rb"\w+", b" ".join(IMPORTS.findall(source)))
        beside = (path.with_name(f"{word.decode()}.py") for word in dict.fromkeys(words))
        files += [other for other in beside if other.is_file() and other not in files]
    return sha.hexdigest()[:16]


def entry_points() -> dict[str, importlib.metadata.EntryPoint]:
    return {point.name: point for group in GROUPS for point in importlib.metadata.entry_points(group=group)}


def from_entry_point(point: importlib.metadata.EntryPoint) -> Plugin:
    try:
        kind = point.load()
    except Exception as error:
        raise InputError(
            f"{point.value} does not load ({type(error).__name__}: {error}). Reinstall it."
        ) from None
    return Plugin(
        _checked(kind, point.value), f"{point.dist.name} {point.dist.version}" if point.dist else ""
    )


def _checked(kind: object, place: str) -> Any:
    if not (isinstance(kind, type) and issubclass(kind, Provider | Player)):
        raise InputError(
            f"{place} is not a class based on harness.Provider or harness.Player. Check its name."
        )
    if inspect.isabstract(kind):
        raise InputError(f"{place} needs the method {', '.join(sorted(kind.__abstractmethods__))}.")
    is_provider = issubclass(kind, Provider)
    arguments = ("model", "options", "base_url") if is_provider else ("options",)
    try:
        inspect.signature(kind).bind(*arguments)
    except TypeError:
        raise InputError(f"{place} needs __init__(self, {', '.join(arguments)}), or none.") from None
    for name in ("open", "close") if is_provider else ():
        if not inspect.iscoroutinefunction(getattr(kind, name)):
            raise InputError(f"{place} has a plain {name}(). Make it `async def {name}`.")
    return kind
