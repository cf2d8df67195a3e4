"""Put a new suite in a folder's place, and lose nothing there but the old suite itself."""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.errors import InputError
from harness.files import load, replacing_folder
from harness.graph import redirects, text
from harness.records import SuiteInfo

ARRAYS = ("titles", "title_offsets", "title_order", "links", "link_offsets", "backlinks", "backlink_offsets")
GRAPH_FILES = ("graph.json", redirects.FILE, text.FILE, *(f"{name}.npy" for name in ARRAYS))


def suite_files(folder: Path) -> set[Path]:
    """The files that belong to the suite in a folder. Refuses a folder that holds something else instead."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a new folder for the suite.")
    if Path.cwd().is_relative_to(folder):  # it is swapped whole, which would strand the user's shell
        raise InputError(
            f"{folder} is, or holds, the current folder. Name a new folder, or run from outside it."
        )
    if not folder.exists() or not any(folder.iterdir()):
        return set()
    try:
        info = load(SuiteInfo, folder / "suite.json")
    except (OSError, InputError):
        info = None
    if info is None or info.graph is None:
        raise InputError(
            f"{folder} is not a suite and is not empty, so it stays as it is. Name a new folder."
        )
    names = ["suite.json", *(f"{split}.jsonl" for split in info.splits), *(f"graph/{f}" for f in GRAPH_FILES)]
    return {folder / name for name in names}


@contextmanager
def replacing_suite(folder: Path, inputs: Collection[Path]) -> Iterator[Path]:
    """An empty folder whose suite replaces the one in `folder`. Other files there are kept, and so are `inputs`."""
    folder = folder.resolve()
    with replacing_folder(folder) as new:
        yield new
        if folder.exists():
            _carry_over(folder, new, suite_files(folder) - {path.resolve() for path in inputs})


def _carry_over(old: Path, new: Path, obsolete: set[Path]) -> None:
    for path in old.iterdir():
        twin = new / path.name
        if path in obsolete:
            continue
        if path.is_dir() and not path.is_symlink() and not twin.is_file():
            twin.mkdir(exist_ok=True)
            _carry_over(path, twin, obsolete)
        elif not twin.exists():
            _link(path, twin)
        elif not (path.is_file() and twin.is_file() and path.read_bytes() == twin.read_bytes()):
            raise InputError(f"The new suite would overwrite {path}. Move that file, or name a new folder.")


def _link(path: Path, twin: Path) -> None:
    """Make a hard link, or else a copy. A link costs no space, and a run that is being written goes on."""
    try:
        os.link(path, twin, follow_symlinks=False)
    except (OSError, NotImplementedError):
        shutil.copy2(path, twin, follow_symlinks=False)
