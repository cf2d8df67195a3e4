"""The built-in suites: finding one by name, and installing it on first use."""

import logging
import shutil
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from harness.errors import InputError
from harness.files import home, load, replacing_folder
from harness.graph import Graph, text
from harness.records import SuiteInfo, Task
from harness.suites.suite import Suite

log = logging.getLogger(__name__)

DEFAULT, WIKISPEEDIA, OFFLINE = "llm-wikirace", "wikispeedia", "foldoc"
FIRST, SECOND = f"{WIKISPEEDIA}@1", f"{WIKISPEEDIA}@2"  # Editions share a graph. The bare name is the second.
INSTALLERS = {DEFAULT: "harness.suites.llm_wikirace", WIKISPEEDIA: "harness.suites.wikispeedia"}
LISTED = (*INSTALLERS, FIRST, OFFLINE)
NAMES = (*LISTED, SECOND)


class UnavailableError(InputError):
    """A built-in suite is not installed, and downloading it failed."""


class BuiltInSplit(NamedTuple):
    suite: str
    """Without an edition, as runs store it."""
    split: str
    name: str
    """What `--suite` takes to play it: `suite`, or an earlier edition such as wikispeedia@1."""


def without_edition(name: str) -> str:
    return name.partition("@")[0]


def shipped_folder(name: str) -> Path:
    return Path(import_module("harness.tasks").__path__[0], WIKISPEEDIA if name == SECOND else name)


def shipped_info(name: str) -> SuiteInfo:
    return load(SuiteInfo, shipped_folder(name) / "suite.json")


def installed(name: str) -> Suite | None:
    shipped, bare = shipped_folder(name), without_edition(name)
    folder = home() / "suites" / bare if bare in INSTALLERS else shipped
    if not (folder / "suite.json").exists():
        return None
    return Suite(folder, shipped if (shipped / "easy.jsonl").exists() else folder)


def with_tasks(name: str) -> Suite | None:
    """A built-in suite whose tasks can be read without a download, though its graph may be absent."""
    shipped = shipped_folder(name)
    return Suite.at(shipped) if (shipped / "easy.jsonl").exists() else installed(name)


def built_in_split(graph: str, tasks: Sequence[Task]) -> BuiltInSplit | None:
    """The split of a built-in suite, in any edition, that is exactly these tasks on this graph.

    It needs no graph. Only llm-wikirace, whose tasks are downloaded, must be installed to be recognised.
    """
    for name in LISTED:
        if (suite := with_tasks(name)) and suite.info.graph == graph:
            for split in suite.info.splits:
                if suite.tasks(split) == list(tasks):
                    return BuiltInSplit(suite.name, split, name)
    return None


def whole(name: str) -> Suite | None:
    """The installed suite, if all of it reads as it should."""
    with suppress(InputError):
        if name in NAMES and (suite := installed(name)):
            suite.graph.check()
            text.text_hash(suite.graph)
            return suite if all(suite.tasks(split) for split in suite.info.splits) else None
    return None


def fetch(name: str, source: Path | None = None) -> Suite:
    """Download a built-in suite, or install it from `source`. A failure changes nothing."""
    from harness.suites.download import DownloadError

    if name not in NAMES:
        raise InputError(f"There is no suite {name!r} to fetch. Use {' or '.join(INSTALLERS)}.")
    bare = without_edition(name)
    if bare in INSTALLERS:
        try:
            with replacing_folder(home() / "suites" / bare) as folder:
                import_module(INSTALLERS[bare]).install(shipped_info(bare), folder, source)
                _keep_text(home() / "suites" / bare / "graph" / text.FILE, folder / "graph")
        except DownloadError as error:
            fix = f"Try again, or install it from a copy: harness suite fetch {name} --from PATH"
            raise UnavailableError(f"{error} {fix}") from None
    return open_suite(name)


def _keep_text(old: Path, graph: Path) -> None:
    """Carry the text over to a newly fetched graph, unless it is damaged."""
    if old.is_file():
        shutil.copyfile(old, graph / text.FILE)
        try:
            text.text_hash(Graph(graph))
        except InputError:
            (graph / text.FILE).unlink()


def open_suite(name: str | Path) -> Suite:
    """A built-in suite, fetched if need be, or the suite in a folder."""
    if isinstance(name, str) and name in NAMES:
        if suite := installed(name):
            return suite
        log.info("Downloading the %s suite to %s", name, home())
        return fetch(name)
    folder = Path(name).expanduser()
    if not (folder / "suite.json").is_file():
        raise InputError(
            f"There is no suite {str(name)!r}. Use {', '.join(LISTED)}, or a folder with a suite.json."
        )
    return Suite.at(folder.resolve())


def default_suite(offline_allowed: bool) -> Suite:
    """The benchmark. Only a player that costs nothing may get the bundled suite in its place."""
    try:
        return open_suite(DEFAULT)
    except UnavailableError as error:
        if not offline_allowed:
            raise InputError(f"{error}. To play the bundled graph instead, add --suite {OFFLINE}.") from None
        return open_suite(OFFLINE)


def find_by_graph(graph: str, hint: str | Path | None = None) -> Suite | None:
    """The suite on this machine whose graph has this hash. Never downloads."""
    suites = [installed(name) for name in LISTED]
    if hint is not None and Path(hint, "suite.json").is_file():
        suites.insert(0, Suite.at(Path(hint)))
    return next((suite for suite in suites if suite and suite.info.graph == graph), None)
