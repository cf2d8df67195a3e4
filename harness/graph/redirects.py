"""Other names of pages. They are stored beside a graph, but are no part of it or of its hash."""

import bisect
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.errors import InputError

FILE = "redirects.arrow"

ArrowTable = Any  # of pyarrow. That of redirects has the columns `name` and `page`.


def write_redirects(folder: Path, redirects: ArrowTable) -> None:
    import pyarrow as pa

    with pa.ipc.new_file(str(folder / FILE), redirects.schema) as writer:
        writer.write_table(redirects.sort_by("name").combine_chunks())


def read_redirects(folder: Path) -> ArrowTable | None:
    """The redirects of the graph in a folder, if it has any: memory-mapped, and sorted by name."""
    if not (folder / FILE).exists():
        return None
    import pyarrow as pa

    try:
        return pa.ipc.open_file(pa.memory_map(str(folder / FILE))).read_all()
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{folder / FILE} is damaged ({error}). Create its suite again.") from None


def only_to(redirects: ArrowTable, keep: NDArray[np.bool_]) -> ArrowTable:
    """The redirects to the pages that are kept, with those pages' new ids."""
    pages = redirects["page"].to_numpy()
    renumbered = (np.cumsum(keep, dtype=np.int32) - 1)[pages]
    return redirects.set_column(1, "page", [renumbered]).filter(keep[pages])


def follow(redirects: ArrowTable, name: str) -> int | None:
    names = redirects["name"]
    place = bisect.bisect_left(names, name, key=lambda scalar: scalar.as_py())
    found = place < len(names) and names[place].as_py() == name
    return int(redirects["page"][place].as_py()) if found else None
