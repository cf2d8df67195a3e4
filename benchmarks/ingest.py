"""How fast `harness suite create` turns a generated dump into a suite, and in how much memory.

usage: python -m benchmarks.ingest [LINKS ...] [--format FORMAT ...] [--scratch DIR]
"""

import argparse
import multiprocessing
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

FORMATS = ("wikilinkgraphs", "sql", "sql-old", "csv")
UNITS = {"k": 10**3, "m": 10**6}


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_bytes: int


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.ingest", description=__doc__.splitlines()[0])
    parser.add_argument("links", nargs="*", type=count, default=[2 * 10**6], help="such as 20M (2M)")
    parser.add_argument("--format", action="append", choices=FORMATS, help="may be repeated (all)")
    parser.add_argument("--scratch", type=Path, help="keeps the generated files for the next time")
    flags = parser.parse_args(argv)
    with tempfile.TemporaryDirectory(
        dir=flags.scratch if flags.scratch and flags.scratch.exists() else None
    ) as work:
        print(
            f"{'format':<15}{'link rows':>12}{'wall s':>9}{'CPU s':>8}{'peak GB':>9}{'rows/s':>12}",
            flush=True,
        )
        for links in flags.links:
            for name in flags.format or FORMATS:
                source = generated(name, links, flags.scratch or Path(work))
                wall, cpu, peak = measure(source, Path(work, "suite"))
                figures = f"{wall:>9.1f}{cpu:>8.1f}{peak / 1e9:>9.2f}{links / wall:>12,.0f}"
                print(f"{name:<15}{links:>12,}{figures}", flush=True)


def count(text: str) -> int:
    unit = UNITS.get(text[-1:].lower())
    return int(float(text[:-1]) * unit) if unit else int(text)


def generated(name: str, links: int, scratch: Path) -> Path:
    folder = scratch / f"{name}-{links}"
    if not folder.exists():
        print(f"Generating {folder}", file=sys.stderr)
        # In a process of its own: a child's peak memory starts from that of its parent.
        writer = multiprocessing.get_context("spawn").Process(target=_generate, args=(name, links, folder))
        writer.start()
        writer.join()
        if writer.exitcode:
            raise SystemExit(f"Could not generate {folder}.")
    return folder


def _generate(name: str, links: int, folder: Path) -> None:
    from benchmarks.made_up_wiki import WRITERS, Wiki
    from harness.files import replacing_folder

    with replacing_folder(folder) as draft:
        WRITERS[name](Wiki(links), draft)


def measure(source: Path, suite: Path) -> Cost:
    """The whole command, from its start to a suite with sampled splits. Its own output goes to stderr."""
    command = [sys.executable, "-m", "harness", "suite", "create", str(suite), "--graph", str(source)]
    start = time.perf_counter()
    child = os.posix_spawn(command[0], command, os.environ, file_actions=[(os.POSIX_SPAWN_DUP2, 2, 1)])
    _, status, used = os.wait4(child, 0)
    wall = time.perf_counter() - start
    if status:
        raise SystemExit(f"harness suite create failed on {source}.")
    shutil.rmtree(suite)
    return Cost(
        wall, used.ru_utime + used.ru_stime, used.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    )


if __name__ == "__main__":
    main()
