"""A user's own provider or player: in a file, behind an entry point, or as an object."""

import importlib.metadata
import importlib.util
import inspect
import logging
import sys
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from harness.errors import InputError
from harness.players.base import Player
from harness.players.fingerprint import file_revision, fingerprint
from harness.providers.base import Options, Provider
from harness.providers.failures import USER_MODULE

log = logging.getLogger(__name__)

GROUPS = ("harness.providers", "harness.players")


class Plugin(NamedTuple):
    """A user's code, with the revision that tells it from another version."""

    name: str
    code: Any
    """A subclass of `Provider` or of `Player`, or an instance of one."""
    revision: str

    @property
    def is_provider(self) -> bool:
        return issubclass(_class_of(self.code), Provider)


def from_file(name: str, class_name: str) -> Plugin:
    path = Path(name).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"There is no file {name}. Write the model as path/to/file.py:Class/MODEL.")
    source = path.read_bytes()
    revision = file_revision(path)
    # A name of its own, since the file may well be called providers.py or openai.py.
    spec = importlib.util.spec_from_file_location(USER_MODULE + revision, path)
    assert spec is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for its neighbours; last, so that they shadow nothing
    try:
        # Not through the loader, whose cache can miss a quick edit.
        exec(compile(source, path, "exec"), module.__dict__)
    except (Exception, SystemExit) as error:
        raise InputError(f"{name} does not load ({type(error).__name__}: {error}). Fix the file.") from None
    return Plugin(
        f"{Path(name).name}:{class_name}",
        _checked(getattr(module, class_name, None), f"{name}:{class_name}"),
        revision,
    )


def entry_points() -> dict[str, importlib.metadata.EntryPoint]:
    return {point.name: point for group in GROUPS for point in importlib.metadata.entry_points(group=group)}


def from_entry_point(point: importlib.metadata.EntryPoint) -> Plugin:
    try:
        kind = point.load()
    except (Exception, SystemExit) as error:
        raise InputError(
            f"{point.value} does not load ({type(error).__name__}: {error}). Reinstall it."
        ) from None
    return Plugin(
        point.name,
        _checked(kind, point.value),
        f"{point.dist.name} {point.dist.version}" if point.dist else "",
    )


def from_object(code: object, revision: str | None) -> Plugin:
    name = _class_of(code).__name__
    if not isinstance(code, Provider | Player):
        _checked(code, name if isinstance(code, type) else f"The {name} that is given as a model")
    elif not hasattr(code, "options"):  # Its own __init__ did not call ours.
        own = dict(vars(code))
        (Provider if isinstance(code, Provider) else Player).__init__(code)  # type: ignore[arg-type]
        vars(code).update(own)
    elif not isinstance(code.options, Options):
        raise InputError(
            f"{name}.options must be a {name}.Options(...). Pass that, or give an attribute of yours another name."
        )
    if revision is None:
        revision = fingerprint(code)
    if revision is None:
        log.warning(
            "%s holds something that can't be fingerprinted, so this is a new run that no later call resumes. "
            "To make it resumable, give harness.run a `revision`, and change that whenever %s changes.",
            name,
            name,
        )
    return Plugin(name, code, revision or f"unknown {uuid.uuid4().hex[:16]}")


def _class_of(code: object) -> type:
    return code if isinstance(code, type) else type(code)


def _checked(kind: object, place: str) -> Any:
    """The class, if it can serve as a plug-in. Otherwise raises `InputError`."""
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
    for name in ("open", "close"):
        if is_provider and not inspect.iscoroutinefunction(getattr(kind, name)):
            raise InputError(f"{place} has a plain {name}(). Make it `async def {name}`.")
    return kind


@contextmanager
def watching_for_change(models: Sequence[object]) -> Iterator[None]:
    """Warn if a run changes an object, whose new fingerprint would make the next call pay again."""
    before = [(model, fingerprint(model)) for model in models if not isinstance(model, str)]
    try:
        yield
    finally:
        for model, old in before:
            if old != fingerprint(model):
                log.warning(
                    "%s changed while it played, so the same call would start a new run. To go on with this one, "
                    "give harness.run revision=%r.",
                    _class_of(model).__name__,
                    old,
                )
