"""Tell one version of a user's code from another, so that changed code is never taken for an earlier run."""

import dis
import hashlib
import importlib.util
import inspect
import re
import site
import sys
import sysconfig
from functools import cached_property
from pathlib import Path, PurePath
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

from pydantic import BaseModel

from harness.providers.base import Options, Provider
from harness.providers.secrets import without_keys
from harness.records import digest

IMPORTS = re.compile(rb"^\s*(from\s+\w+|import\s[\w ,.]+)", re.MULTILINE)
LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
BOOKKEEPING = re.compile(
    r"_abc_impl|__(module|doc|dict|weakref|annotat\w*|abstractmethods|firstlineno|slotnames)__"
)


class _OpaqueValueError(Exception):
    """A value whose state can't be read, such as a client or a lock."""


def file_revision(path: Path) -> str:
    """A hash of a file and of the files beside it that it imports: an edit to any may change the moves."""
    sha, files = hashlib.sha256(), [path]
    for file in files:
        source = file.read_bytes().removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")
        sha.update(source)
        words = re.findall(rb"\w+", b" ".join(IMPORTS.findall(source)))
        beside = (path.with_name(f"{word.decode()}.py") for word in dict.fromkeys(words))
        files += [other for other in beside if other.is_file() and other not in files]
    return sha.hexdigest()[:16]


def fingerprint(code: object) -> str | None:
    """A hash of a class or an instance, with the code and the plain data that it reaches. None if it can't be had.

    A provider that names its own revision answers for its state.
    """
    try:
        answers_for_itself = isinstance(code, Provider) and code.revision() is not None
        return digest(_described(type(code) if answers_for_itself else code, []))[:16]
    except (_OpaqueValueError, RecursionError, OSError, ValueError):
        return None


def _described(value: Any, path: list[int]) -> Any:
    """The value as JSON. `path` holds the values that lead to this one, which it may refer back to."""
    if (
        value is None
        or value is ...
        or isinstance(value, str | bytes | int | float | complex | range | PurePath)
    ):
        return repr(value)
    if id(value) in path:
        return path.index(id(value))
    if isinstance(value, set | frozenset):
        return sorted(digest(_described(item, path)) for item in value)
    return [_described(part, [*path, id(value)]) for part in _parts(value)]


def _parts(value: Any) -> list[Any]:
    """The values that this one is made of."""
    if isinstance(value, list | tuple | dict):
        return [type(value).__name__, *(value.items() if isinstance(value, dict) else value)]
    if isinstance(value, ModuleType):
        return [value.__name__, _is_library(value.__name__) or file_revision(Path(value.__file__ or ""))]
    if isinstance(value, type | FunctionType | BuiltinFunctionType) and _is_library(value.__module__):
        return [value.__module__, value.__qualname__, getattr(value, "__wrapped__", None)]
    if isinstance(value, type):
        if issubclass(value, BaseModel):
            methods = {name: each for name, each in vars(value).items() if inspect.isfunction(each)}
            # A later release may add a field to a base of ours, so only the class's own fields count.
            own = {name: value.model_fields.get(name) for name in inspect.get_annotations(value)}
            return [value.__bases__, repr(own), methods]
        return [value.__bases__, {k: v for k, v in vars(value).items() if not BOOKKEEPING.fullmatch(k)}]
    if isinstance(value, FunctionType):
        used = {name: value.__globals__[name] for name in _names(value.__code__) if name in value.__globals__}
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, used, enclosed]
    if isinstance(value, CodeType):
        imports = [step.argval for step in dis.get_instructions(value) if step.opname == "IMPORT_NAME"]
        if not all(map(_is_library, imports)):
            raise _OpaqueValueError
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, staticmethod | classmethod | property | cached_property):
        return [getattr(value, name, None) for name in ("__func__", "fget", "func")]
    if isinstance(value, re.Pattern):
        return [value.pattern, value.flags]
    if isinstance(value, Options):
        return [type(value), without_keys(value.model_dump(exclude_defaults=True))]
    is_ours = isinstance(value, BaseModel) or type(value).__module__.startswith("harness.")
    if hasattr(value, "__dict__") and (is_ours or not _is_library(type(value).__module__)):
        return [type(value), vars(value)]
    raise _OpaqueValueError


def _names(code: CodeType) -> list[str]:
    """The global and attribute names that a function's code uses."""
    return [
        *code.co_names,
        *(name for inner in code.co_consts if inspect.iscode(inner) for name in _names(inner)),
    ]


def _is_library(module: str | None) -> bool:
    """Whether a module is installed, and so does not change between two calls."""
    package = (module or "").partition(".")[0]
    if package in ("harness", *sys.stdlib_module_names):
        return True
    try:
        spec = importlib.util.find_spec(package)
    except ValueError:  # A notebook's module has no spec.
        return False
    return package != "__main__" and spec is not None and (spec.origin or "").startswith(LIBRARIES)
